//! Comparators, from the names of their Java classes.

use bytes::Bytes;
use grampus_model::{BitOperator, Comparator, CompareOperator, Comparison, Error, Result};

use crate::{decode, enumeration, pb};

/// The Java package of HBase's filters and comparators.
pub(crate) const PACKAGE: &str = "org.apache.hadoop.hbase.filter.";

/// The flags of `java.util.regex.Pattern` that can also be written inside a pattern.
const INLINE_FLAGS: [(i32, char); 7] =
    [(1, 'd'), (2, 'i'), (4, 'x'), (8, 'm'), (32, 's'), (64, 'u'), (256, 'U')];
const LITERAL: i32 = 16;
const CANON_EQ: i32 = 128;
/// Of the flags, the engine JONI knows only `i`, `m` and `s`.
const JONI_CHOICES: i32 = 2 | 8 | 32;
/// It always behaves as with `d` and `U`.
const JONI_HABITS: i32 = 1 | 256;

pub(crate) fn comparison(operator: i32, comparator: pb::Comparator) -> Result<Comparison> {
    let operator = match enumeration(operator, "comparison operator")? {
        pb::CompareType::Less => CompareOperator::Less,
        pb::CompareType::LessOrEqual => CompareOperator::LessOrEqual,
        pb::CompareType::Equal => CompareOperator::Equal,
        pb::CompareType::NotEqual => CompareOperator::NotEqual,
        pb::CompareType::GreaterOrEqual => CompareOperator::GreaterOrEqual,
        pb::CompareType::Greater => CompareOperator::Greater,
        pb::CompareType::NoOp => CompareOperator::NoOp,
    };
    Ok(Comparison { operator, comparator: comparator.try_into()? })
}

impl TryFrom<pb::Comparator> for Comparator {
    type Error = Error;

    fn try_from(comparator: pb::Comparator) -> Result<Self> {
        let encoded = comparator.serialized_comparator.unwrap_or_default();
        Ok(match comparator.name.strip_prefix(PACKAGE) {
            Some("BinaryComparator") => Self::Binary(operand(encoded)?),
            Some("BinaryPrefixComparator") => Self::BinaryPrefix(operand(encoded)?),
            Some("BinaryComponentComparator") => {
                let pb::BinaryComponentComparator { value, offset } = decode(encoded)?;
                Self::BinaryComponent { value, offset }
            }
            Some("LongComparator") => match operand(encoded)?.first_chunk() {
                Some(bytes) => Self::Long(i64::from_be_bytes(*bytes)),
                None => return Err(Error::invalid("a LongComparator's operand needs 8 bytes")),
            },
            Some("BigDecimalComparator") => {
                let number = operand(encoded)?;
                let problem = || Error::invalid("a BigDecimalComparator's operand has no scale");
                let scale = i32::from_be_bytes(*number.first_chunk().ok_or_else(problem)?);
                Self::BigDecimal { unscaled: number.slice(4..), scale }
            }
            Some("BitComparator") => bit(decode(encoded)?)?,
            Some("NullComparator") => Self::Null,
            Some("SubstringComparator") => {
                Self::Substring(decode::<pb::SubstringComparator>(encoded)?.substr)
            }
            Some("RegexStringComparator") => regex(decode(encoded)?)?,
            _ => return Err(unknown("comparator", &comparator.name)),
        })
    }
}

fn operand(encoded: Bytes) -> Result<Bytes> {
    Ok(decode::<pb::BinaryComparator>(encoded)?.comparable.value.unwrap_or_default())
}

fn bit(bit: pb::BitComparator) -> Result<Comparator> {
    let operator = match enumeration(bit.bitwise_op, "bitwise operator")? {
        pb::bit_comparator::BitwiseOp::And => BitOperator::And,
        pb::bit_comparator::BitwiseOp::Or => BitOperator::Or,
        pb::bit_comparator::BitwiseOp::Xor => BitOperator::Xor,
    };
    Ok(Comparator::Bit { mask: bit.comparable.value.unwrap_or_default(), operator })
}

/// Writes the flags, and what the engine implies, into the pattern.
fn regex(regex: pb::RegexStringComparator) -> Result<Comparator> {
    let flags = match regex.engine.as_deref() {
        None | Some("JAVA") => regex.pattern_flags,
        Some("JONI") => (regex.pattern_flags & JONI_CHOICES) | JONI_HABITS,
        Some(other) => return Err(unknown("regular expression engine", other)),
    };
    if flags & CANON_EQ != 0 {
        return Err(unknown("regular expression flag", "CANON_EQ"));
    }
    let mut pattern = regex.pattern;
    if flags & LITERAL != 0 {
        pattern = format!(r"\Q{}\E", pattern.replace(r"\E", r"\E\\E\Q"));
    }
    let set = INLINE_FLAGS.iter().filter(|(flag, _)| flags & flag != 0);
    let letters: String = set.map(|(_, letter)| letter).collect();
    if !letters.is_empty() {
        pattern = format!("(?{letters}){pattern}");
    }
    Ok(Comparator::Regex { pattern, charset: regex.charset })
}

pub(crate) fn unknown(what: &str, name: &str) -> Error {
    Error::unsupported(format!("Grampus does not support the {what} {name:.300}"))
}
