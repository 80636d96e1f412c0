//! What requests become in the data model, and what is refused.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail the test")]

use bytes::Bytes;
use grampus_hbase_proto::pb::mutation_proto::column_value::QualifierValue;
use grampus_hbase_proto::pb::mutation_proto::{ColumnValue, DeleteType, MutationType};
use grampus_hbase_proto::{Target, pb};
use grampus_model::filter::MAX_FILTER_DEPTH;
use grampus_model::*;
use prost::Message;

fn filter(class: &str, message: &impl Message) -> pb::Filter {
    let name = format!("org.apache.hadoop.hbase.filter.{class}");
    pb::Filter { name, serialized_filter: Some(message.encode_to_vec().into()) }
}

fn list(member: pb::Filter) -> pb::Filter {
    filter("FilterList", &pb::FilterList { operator: 2, filters: vec![member] })
}

fn attribute(name: &str, value: &[u8]) -> Vec<pb::NameBytesPair> {
    vec![pb::NameBytesPair { name: name.into(), value: Some(Bytes::copy_from_slice(value)) }]
}

fn mutation(kind: MutationType, column: QualifierValue) -> pb::MutationProto {
    pb::MutationProto {
        row: Some("row".into()),
        mutate_type: Some(kind.into()),
        timestamp: Some(5),
        column_value: vec![ColumnValue { family: "f".into(), qualifier_value: vec![column] }],
        ..Default::default()
    }
}

fn column() -> QualifierValue {
    QualifierValue { qualifier: Some("q".into()), value: Some("v".into()), ..Default::default() }
}

fn resolve(message: pb::MutationProto) -> Result<Mutation> {
    Ok(message.resolve(Cells::default(), None)?.mutation)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let error = result.unwrap_err();
    assert!(error.message().contains(words) && !error.is_retryable(), "{error}");
}

#[test]
fn columns_inside_a_message_become_cells() {
    let marker = |kind: DeleteType| QualifierValue { delete_type: Some(kind.into()), ..column() };
    let now = LATEST_TIMESTAMP;
    for (kind, column, expected) in [
        (MutationType::Put, column(), "row/f:q/5/Put=v".to_owned()),
        (MutationType::Put, marker(DeleteType::DeleteFamily), "row/f:/5/DeleteFamily=".into()),
        (MutationType::Append, column(), format!("row/f:q/{now}/Put=v")),
        (MutationType::Delete, column(), format!("row/f:q/{now}/DeleteVersion=")),
        (
            MutationType::Delete,
            QualifierValue { timestamp: Some(3), ..marker(DeleteType::DeleteMultipleVersions) },
            "row/f:q/3/DeleteColumn=".into(),
        ),
    ] {
        let cells = resolve(mutation(kind, column)).unwrap().cells;
        assert_eq!(format!("{cells:?}"), format!("[{expected}]"));
    }
}

#[test]
fn a_mutation_keeps_its_time_to_live_and_refuses_what_would_be_lost() {
    let put = || mutation(MutationType::Put, column());
    let with = |name, value| pb::MutationProto { attribute: attribute(name, value), ..put() };
    let ttl = 9_i64.to_be_bytes();
    assert_eq!(resolve(with("_ttl", &ttl)).unwrap().ttl_ms, Some(9));
    assert_refused(resolve(with("_ttl", b"9")), "_ttl");
    assert_refused(resolve(with("VISIBILITY", b"secret")), "visibility");
    let tagged = QualifierValue { tags: Some(vec![0; 1 << 16].into()), ..column() };
    assert_refused(resolve(mutation(MutationType::Put, tagged)), "tags");
    assert_refused(resolve(mutation(MutationType::Put, QualifierValue::default())), "no value");
    assert_refused(resolve(pb::MutationProto { mutate_type: Some(9), ..put() }), "mutation type");
    let long_row = |bytes| pb::MutationProto { row: Some(vec![0; bytes].into()), ..put() };
    assert_refused(resolve(long_row(70_000)), "row key of 70000 bytes");
    let mut wide = long_row(30_000);
    wide.column_value[0].qualifier_value = vec![column(); 10_000];
    assert_refused(resolve(wide), "the limit is 268435456");
}

#[test]
fn a_scan_keeps_its_options_and_refuses_what_cannot_be_honoured() {
    let one_row = pb::Scan {
        start_row: Some("a".into()),
        stop_row: Some("a".into()),
        attribute: attribute("_raw_", &[0xFF]),
        store_limit: Some(2),
        cf_time_range: vec![pb::ColumnFamilyTimeRange {
            column_family: "f".into(),
            time_range: pb::TimeRange { from: Some(4), to: None },
        }],
        ..Default::default()
    };
    let scan = Scan::try_from(one_row.clone()).unwrap();
    assert!(scan.raw && scan.include_start_row && scan.include_stop_row);
    assert_eq!(scan.query.family_limit, Some(2));
    assert_eq!(scan.query.family_time_ranges[&b"f"[..]], TimeRange { from: 4, to: i64::MAX });
    let no_row = pb::Scan { include_stop_row: Some(false), ..one_row };
    assert!(Scan::try_from(no_row).unwrap().range().is_empty());

    let plain = pb::Scan::default;
    assert_eq!(Scan::try_from(plain()), Ok(Scan::default()));
    let backwards = Some(pb::TimeRange { from: Some(4), to: Some(3) });
    for (scan, words) in [
        (pb::Scan { query_metrics_enabled: Some(true), ..plain() }, "query metrics"),
        (pb::Scan { max_versions: Some(0), ..plain() }, "0 versions"),
        (pb::Scan { time_range: backwards, ..plain() }, "[4, 3)"),
    ] {
        assert_refused(Scan::try_from(scan), words);
    }
}

#[test]
fn the_parts_of_a_filter_share_one_limit() {
    let row_range_list = vec![pb::RowRange::default(); 300_000];
    let ranges = filter("MultiRowRangeFilter", &pb::MultiRowRangeFilter { row_range_list });
    let all = |count| pb::FilterList { operator: 2, filters: vec![ranges.clone(); count] };
    assert!(Filter::try_from(filter("FilterList", &all(2))).is_ok());
    let error = Filter::try_from(filter("FilterList", &all(3))).map(drop).unwrap_err();
    assert!(error.message().contains("may list 700000"), "{error}");
}

#[test]
fn unknown_filters_and_comparators_are_refused_by_name_at_any_depth() {
    assert_refused(Filter::try_from(list(filter("MagicFilter", &()))), "filter.MagicFilter");
    let comparator = pb::Comparator { name: "my.Comparator".into(), serialized_comparator: None };
    let test = pb::SingleColumnValueFilter { comparator, ..Default::default() };
    assert_refused(Filter::try_from(filter("SingleColumnValueFilter", &test)), "my.Comparator");

    let page = filter("PageFilter", &pb::PageFilter { page_size: 3 });
    assert_eq!(list(page.clone()).try_into(), Ok(Filter::Any(vec![Filter::Page(3)])));
    let deepest = (0..MAX_FILTER_DEPTH).fold(page, |member, _| list(member));
    assert!(Filter::try_from(deepest.clone()).is_ok());
    assert_refused(Filter::try_from(list(deepest.clone())), "nested deeper");
    let wrapped = filter("SkipFilter", &pb::FilterWrapper { filter: deepest });
    assert_refused(Filter::try_from(wrapped), "nested deeper");
}

#[test]
fn fuzzy_masks_mean_the_same_from_every_client() {
    let fuzzy = |mask: &'static [u8], is_mask_v2| {
        let fuzzy_keys_data = vec![pb::BytesBytesPair { first: "ab".into(), second: mask.into() }];
        let message = pb::FuzzyRowFilter { fuzzy_keys_data, is_mask_v2 };
        Filter::try_from(filter("FuzzyRowFilter", &message))
    };
    let second_is_fixed = Ok(Filter::FuzzyRow(vec![vec![None, Some(b'b')]]));
    assert_eq!(fuzzy(&[2, 0xFF], Some(true)), second_is_fixed);
    for mask in [&[1, 0], &[2, 0xFF], &[0, 0xFF]] {
        assert_eq!(fuzzy(mask, None), second_is_fixed);
    }
    assert_eq!(fuzzy(&[0, 0], None), Ok(Filter::FuzzyRow(vec![vec![Some(b'a'), Some(b'b')]])));
    assert_eq!(fuzzy(&[0, 0], Some(false)), Ok(Filter::FuzzyRow(vec![vec![None, None]])));
    assert_refused(fuzzy(&[0], None), "as long as its mask");
    assert_refused(fuzzy(&[0, 9], None), "the byte 9");
}

#[test]
fn a_region_is_found_by_either_of_its_names() {
    let range = RowRange { start: Bytes::from_static(b"a,.\xFF"), end: Bytes::new() };
    let info = RegionInfo { table: "ns:t".parse().unwrap(), range, created_ms: 1 };
    let encoded = |name: String| pb::RegionSpecifier { r#type: 2, value: name.into() }.target();
    assert_eq!(pb::RegionSpecifier::from(&info).target(), Ok(Target::Region(info.id())));
    assert_eq!(encoded(info.id().to_string()), Ok(Target::Region(info.id())));
    assert_eq!(encoded("1588230740".into()), Ok(Target::Meta));
    assert!(encoded("abc".into()).unwrap_err().needs_relocation());
}

#[test]
fn a_schema_comes_back_as_it_was_sent() {
    let mut family = FamilySchema::new("f").with("VERSIONS", 3);
    family.configuration.insert("key".into(), "value".into());
    let schema = TableSchema::new("ns:t".parse().unwrap(), [family]).with("OWNER", "me");
    assert_eq!(pb::TableSchema::from(&schema).try_into(), Ok(schema));
}
