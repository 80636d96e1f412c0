//! Filters, from the names of their Java classes.

use std::ops::Bound;

use bytes::Bytes;
use grampus_model::filter::{MAX_FILTER_DEPTH, SingleColumnValue};
use grampus_model::{Comparator, CompareOperator, Comparison, Error, Filter, Result, RowRange};

use crate::comparator::{PACKAGE, comparison, unknown};
use crate::{MAX_INNER_FIELDS, decode, enumeration, pb};

/// The test that nothing passes.
const NEVER: Comparison =
    Comparison { operator: CompareOperator::NoOp, comparator: Comparator::Null };

impl TryFrom<pb::Filter> for Filter {
    type Error = Error;

    fn try_from(filter: pb::Filter) -> Result<Self> {
        nested(filter, 0, &mut 0)
    }
}

/// A filter that lies inside `depth` others. Each is a message of its own, with its own limit on
/// fields, so `items` counts what all of them hold.
fn nested(filter: pb::Filter, depth: usize, items: &mut usize) -> Result<Filter> {
    if depth > MAX_FILTER_DEPTH {
        return Err(Error::invalid(format!(
            "filters are nested deeper than the limit of {MAX_FILTER_DEPTH}"
        )));
    }
    let encoded = filter.serialized_filter.unwrap_or_default();
    let mut wrapped =
        |encoded| nested(decode::<pb::FilterWrapper>(encoded)?.filter, depth + 1, items);
    match filter.name.strip_prefix(PACKAGE) {
        Some("FilterList") => list(decode(encoded)?, depth + 1, items),
        Some("FilterWrapper") => wrapped(encoded),
        Some("SkipFilter") => Ok(Filter::Skip(Box::new(wrapped(encoded)?))),
        Some("WhileMatchFilter") => Ok(Filter::WhileMatch(Box::new(wrapped(encoded)?))),
        _ => {
            let leaf = leaf(&filter.name, encoded)?;
            add_items(items, listed_items(&leaf)).map(|()| leaf)
        }
    }
}

fn list(list: pb::FilterList, depth: usize, items: &mut usize) -> Result<Filter> {
    add_items(items, list.filters.len())?;
    let members = list.filters.into_iter().map(|member| nested(member, depth, items));
    let members = members.collect::<Result<_>>()?;
    Ok(match enumeration(list.operator, "filter list operator")? {
        pb::filter_list::Operator::MustPassAll => Filter::All(members),
        pb::filter_list::Operator::MustPassOne => Filter::Any(members),
    })
}

fn listed_items(leaf: &Filter) -> usize {
    match leaf {
        Filter::MultiRowRange(ranges) => ranges.len(),
        Filter::FuzzyRow(patterns) => patterns.len(),
        Filter::Timestamps(timestamps) => timestamps.len(),
        Filter::ColumnPrefix(names) | Filter::FirstKeyValueMatchingQualifiers(names) => names.len(),
        _ => 0,
    }
}

fn add_items(items: &mut usize, count: usize) -> Result<()> {
    *items += count;
    if *items > MAX_INNER_FIELDS {
        return Err(Error::invalid(format!(
            "a filter may list {MAX_INNER_FIELDS} filters, ranges and values in all"
        )));
    }
    Ok(())
}

fn leaf(class: &str, encoded: Bytes) -> Result<Filter> {
    Ok(match class.strip_prefix(PACKAGE).unwrap_or_default() {
        "PrefixFilter" => {
            Filter::Prefix(decode::<pb::PrefixFilter>(encoded)?.prefix.unwrap_or_default())
        }
        "RowFilter" => Filter::Row(test(encoded)?),
        "MultiRowRangeFilter" => {
            let ranges = decode::<pb::MultiRowRangeFilter>(encoded)?.row_range_list;
            Filter::MultiRowRange(ranges.into_iter().map(row_range).collect::<Result<_>>()?)
        }
        "FuzzyRowFilter" => {
            let filter: pb::FuzzyRowFilter = decode(encoded)?;
            let pattern = |pair| fuzzy_pattern(pair, filter.is_mask_v2);
            Filter::FuzzyRow(filter.fuzzy_keys_data.iter().map(pattern).collect::<Result<_>>()?)
        }
        "InclusiveStopFilter" => Filter::InclusiveStop(
            decode::<pb::InclusiveStopFilter>(encoded)?.stop_row_key.unwrap_or_default(),
        ),
        "RandomRowFilter" => {
            let chance = f64::from(decode::<pb::RandomRowFilter>(encoded)?.chance);
            Filter::RandomRow { per_billion: (chance.clamp(0.0, 1.0) * 1e9).round() as u32 }
        }
        "PageFilter" => Filter::Page(count(decode::<pb::PageFilter>(encoded)?.page_size, class)?),
        "SingleColumnValueFilter" => Filter::SingleColumnValue(single_column(decode(encoded)?)?),
        "SingleColumnValueExcludeFilter" => {
            let filter: pb::SingleColumnValueExcludeFilter = decode(encoded)?;
            Filter::SingleColumnValueExclude(single_column(filter.single_column_value_filter)?)
        }

        "FamilyFilter" => Filter::Family(test(encoded)?),
        "QualifierFilter" => Filter::Qualifier(test(encoded)?),
        "ValueFilter" => Filter::Value(test(encoded)?),
        // HBase's PerformanceEvaluation tool sends this one, to read cells without getting any.
        "FilterAllFilter" => Filter::Value(NEVER),
        "ColumnValueFilter" => {
            let pb::ColumnValueFilter { family, qualifier, compare_op, comparator } =
                decode(encoded)?;
            let comparison = comparison(compare_op, comparator)?;
            Filter::ColumnValue { family, qualifier, comparison }
        }
        "ColumnPrefixFilter" => {
            Filter::ColumnPrefix(vec![decode::<pb::ColumnPrefixFilter>(encoded)?.prefix])
        }
        "MultipleColumnPrefixFilter" => {
            Filter::ColumnPrefix(decode::<pb::MultipleColumnPrefixFilter>(encoded)?.sorted_prefixes)
        }
        "ColumnRangeFilter" => column_range(decode(encoded)?),
        "TimestampsFilter" => {
            Filter::Timestamps(decode::<pb::TimestampsFilter>(encoded)?.timestamps)
        }
        "DependentColumnFilter" => dependent_column(decode(encoded)?)?,

        "FirstKeyOnlyFilter" => Filter::FirstKeyOnly,
        "FirstKeyValueMatchingQualifiersFilter" => Filter::FirstKeyValueMatchingQualifiers(
            decode::<pb::FirstKeyValueMatchingQualifiersFilter>(encoded)?.qualifiers,
        ),
        "ColumnCountGetFilter" => {
            let limit = decode::<pb::ColumnCountGetFilter>(encoded)?.limit;
            Filter::ColumnCountGet(count(limit.into(), class)?)
        }
        "ColumnPaginationFilter" => {
            let page: pb::ColumnPaginationFilter = decode(encoded)?;
            let (limit, offset) = (count(page.limit.into(), class)?, page.offset().into());
            match page.column_offset {
                Some(qualifier) => Filter::ColumnPaginationFrom { limit, qualifier },
                None => Filter::ColumnPagination { limit, offset: count(offset, class)? },
            }
        }
        "KeyOnlyFilter" => {
            Filter::KeyOnly { length_as_value: decode::<pb::KeyOnlyFilter>(encoded)?.len_as_val }
        }
        _ => return Err(unknown("filter", class)),
    })
}

fn count<T: TryFrom<i64>>(number: i64, class: &str) -> Result<T> {
    T::try_from(number).map_err(|_| Error::invalid(format!("{class} cannot count {number}")))
}

/// The comparison of a filter that has nothing else.
fn test(encoded: Bytes) -> Result<Comparison> {
    let test = decode::<pb::RowFilter>(encoded)?.compare_filter;
    match test.comparator {
        Some(comparator) => comparison(test.compare_op, comparator),
        None if test.compare_op == i32::from(pb::CompareType::NoOp) => Ok(NEVER),
        None => Err(Error::invalid("a filter that compares has no comparator")),
    }
}

fn row_range(range: pb::RowRange) -> Result<RowRange> {
    let (start, stop) = (range.start_row(), range.stop_row());
    if !stop.is_empty() && start > stop {
        return Err(Error::invalid("a range of a MultiRowRangeFilter stops before its start"));
    }
    let border = |row: &[u8], is_after_row: bool| match is_after_row && !row.is_empty() {
        true => [row, &[0]].concat().into(),
        false => Bytes::copy_from_slice(row),
    };
    let start = border(start, !range.start_row_inclusive());
    Ok(RowRange { start, end: border(stop, range.stop_row_inclusive()) })
}

/// Users mark a fixed byte with 0 and a free one with 1. Java clients send 0xFF and 2 for these,
/// or 0xFF and 0 in the first version of masks. Many clients do not say which they send.
fn fuzzy_pattern(pair: &pb::BytesBytesPair, is_mask_v2: Option<bool>) -> Result<Vec<Option<u8>>> {
    let pb::BytesBytesPair { first: key, second: mask } = pair;
    if key.len() != mask.len() {
        return Err(Error::invalid("a key of a FuzzyRowFilter is not as long as its mask"));
    }
    let is_zero_fixed = mask.contains(&1) || is_mask_v2.unwrap_or(!mask.contains(&0xFF));
    let byte = |(&byte, &mark): (&u8, &u8)| match mark {
        0xFF => Ok(Some(byte)),
        0 if is_zero_fixed => Ok(Some(byte)),
        0..=2 => Ok(None),
        _ => Err(Error::invalid(format!("the mask of a FuzzyRowFilter has the byte {mark}"))),
    };
    key.iter().zip(mask.iter()).map(byte).collect()
}

fn single_column(test: pb::SingleColumnValueFilter) -> Result<SingleColumnValue> {
    Ok(SingleColumnValue {
        filter_if_missing: test.filter_if_missing(),
        latest_version_only: test.latest_version_only(),
        family: test.column_family.unwrap_or_default(),
        qualifier: test.column_qualifier.unwrap_or_default(),
        comparison: comparison(test.compare_op, test.comparator)?,
    })
}

fn column_range(range: pb::ColumnRangeFilter) -> Filter {
    let bound = |qualifier, is_inclusive: Option<bool>| match qualifier {
        Some(qualifier) if is_inclusive == Some(true) => Bound::Included(qualifier),
        Some(qualifier) => Bound::Excluded(qualifier),
        None => Bound::Unbounded,
    };
    Filter::ColumnRange {
        from: bound(range.min_column, range.min_column_inclusive),
        to: bound(range.max_column, range.max_column_inclusive),
    }
}

fn dependent_column(filter: pb::DependentColumnFilter) -> Result<Filter> {
    let drop_column = filter.drop_dependent_column();
    let pb::CompareFilter { compare_op, comparator } = filter.compare_filter;
    Ok(Filter::DependentColumn {
        family: filter.column_family.unwrap_or_default(),
        qualifier: filter.column_qualifier.unwrap_or_default(),
        comparison: comparator.map(|comparator| comparison(compare_op, comparator)).transpose()?,
        drop_column,
    })
}
