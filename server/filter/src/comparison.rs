//! Puts stored bytes to a comparison, for filters and conditions.

use std::cmp::Ordering;

use bytes::Bytes;
use grampus_model::{BitOperator, Comparator, CompareOperator, Comparison, Error, Result};

use crate::decimal::Decimal;
use crate::regex::Pattern;

/// A [`Comparison`] that is ready to be used on many values.
pub struct Test {
    operator: CompareOperator,
    operand: Operand,
}

enum Operand {
    Whole(Bytes),
    Component { value: Bytes, offset: usize },
    Long(i64),
    Decimal(Decimal),
    Bit(Bytes, BitOperator),
    Null,
    LowerCaseSubstring(String),
    Pattern(Box<Pattern>),
}

impl Test {
    /// Refuses an operand that is malformed or past a limit.
    pub fn new(comparison: &Comparison) -> Result<Self> {
        let operand = match comparison.comparator.clone() {
            Comparator::Binary(value) => Operand::Whole(value),
            Comparator::BinaryPrefix(value) => Operand::Component { value, offset: 0 },
            Comparator::BinaryComponent { value, offset } => {
                Operand::Component { value, offset: offset as usize }
            }
            Comparator::Long(number) => Operand::Long(number),
            Comparator::BigDecimal { unscaled, scale } => {
                Operand::Decimal(Decimal::new(&unscaled, scale)?)
            }
            Comparator::Bit { mask, operator } => Operand::Bit(mask, operator),
            Comparator::Null => Operand::Null,
            Comparator::Substring(text) => Operand::LowerCaseSubstring(text.to_lowercase()),
            Comparator::Regex { pattern, charset } => {
                Operand::Pattern(Box::new(Pattern::new(&pattern, &charset)?))
            }
            other => return Err(Error::unsupported(format!("unknown comparator {other:?}"))),
        };
        Ok(Self { operator: comparison.operator, operand })
    }

    /// As a filter reads it: "stored value OPERATOR operand".
    #[inline]
    pub fn passes(&mut self, stored: &[u8]) -> Result<bool> {
        // The commonest test. Most values fail it by their first bytes, which spares them a call.
        if let (CompareOperator::Equal, Operand::Whole(value)) = (self.operator, &self.operand) {
            return Ok(value.first_chunk::<8>() == stored.first_chunk() && value[..] == *stored);
        }
        Ok(self.operator != CompareOperator::NoOp
            && holds(self.operator, self.operand.compare(stored)?.reverse()))
    }

    /// As a condition reads it: "operand OPERATOR stored value", where the column may be absent.
    pub fn is_met_by(&mut self, stored: Option<&[u8]>) -> Result<bool> {
        if self.operand.stands_for_absence() {
            let is_absent = stored.is_none_or(<[u8]>::is_empty);
            return Ok(is_absent != (self.operator == CompareOperator::NotEqual));
        }
        match stored {
            Some(stored) => Ok(holds(self.operator, self.operand.compare(stored)?)),
            None => Ok(false),
        }
    }
}

/// Whether the operator holds when the left side is `ordering` to the right.
fn holds(operator: CompareOperator, ordering: Ordering) -> bool {
    match operator {
        CompareOperator::Less => ordering.is_lt(),
        CompareOperator::LessOrEqual => ordering.is_le(),
        CompareOperator::Equal => ordering.is_eq(),
        CompareOperator::NotEqual => ordering.is_ne(),
        CompareOperator::GreaterOrEqual => ordering.is_ge(),
        CompareOperator::Greater => ordering.is_gt(),
        CompareOperator::NoOp => false,
    }
}

impl Operand {
    /// How the operand is ordered against `stored`.
    #[inline]
    fn compare(&mut self, stored: &[u8]) -> Result<Ordering> {
        let equal_if = |matches| if matches { Ordering::Equal } else { Ordering::Greater };
        Ok(match self {
            Self::Whole(value) => value[..].cmp(stored),
            Self::Component { value, offset } => {
                let rest = stored.get(*offset..).unwrap_or_default();
                value[..].cmp(&rest[..rest.len().min(value.len())])
            }
            Self::Long(number) => match stored.first_chunk() {
                Some(bytes) => (*number).cmp(&i64::from_be_bytes(*bytes)),
                None => {
                    let length = stored.len();
                    return Err(Error::invalid(format!(
                        "LongComparator needs 8 bytes, and met a value of {length}"
                    )));
                }
            },
            Self::Decimal(number) => number.compare(&Decimal::decode(stored)?),
            Self::Bit(mask, operator) => {
                let has_bit = |(mask, stored): (&u8, &u8)| match operator {
                    BitOperator::And => mask & stored != 0,
                    BitOperator::Or => mask | stored != 0,
                    BitOperator::Xor => mask != stored,
                };
                equal_if(mask.len() == stored.len() && mask.iter().zip(stored).any(has_bit))
            }
            Self::Null => Ordering::Greater,
            Self::LowerCaseSubstring(text) => {
                equal_if(String::from_utf8_lossy(stored).to_lowercase().contains(text.as_str()))
            }
            Self::Pattern(pattern) => equal_if(pattern.is_found_in(stored)?),
        })
    }

    /// In a condition, an operand without bytes stands for an absent column.
    fn stands_for_absence(&self) -> bool {
        match self {
            Self::Whole(value) | Self::Component { value, .. } | Self::Bit(value, _) => {
                value.is_empty()
            }
            Self::LowerCaseSubstring(text) => text.is_empty(),
            Self::Long(_) | Self::Decimal(_) | Self::Pattern(_) => false,
            Self::Null => true,
        }
    }
}
