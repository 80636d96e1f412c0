//! Which names and schemas are taken, and what their attributes come to.

use grampus_model::*;

fn table(family: FamilySchema) -> TableSchema {
    TableSchema::new("t".parse().expect("a name"), [family])
}

fn family() -> FamilySchema {
    FamilySchema::new("f")
}

#[test]
fn a_refusal_names_the_attribute() {
    for (schema, words) in [
        (table(family().with("VERSIONS", 0)), "VERSIONS of family f"),
        (table(family().with("MIN_VERSIONS", 2)), "MIN_VERSIONS"),
        (table(family().with("TTL", "soon")), "TTL"),
        (table(family().with("COMPRESSION", "ZIP")), "one of NONE, GZ"),
        (table(family().with("BLOCKSIZE", 256)), "BLOCKSIZE"),
        (table(family().with("REPLICATION_SCOPE", 9)), "REPLICATION_SCOPE"),
        (table(family().with("NEW_VERSION_BEHAVIOR", true)), "NEW_VERSION_BEHAVIOR"),
        (table(family()).with("MEMSTORE_FLUSHSIZE", 1000), "MEMSTORE_FLUSHSIZE of table t"),
        (table(family()).with("MAX_FILESIZE", 1000), "MAX_FILESIZE"),
        (table(family()).with("REGION_REPLICATION", 0), "REGION_REPLICATION"),
        (table(family()).with("coprocessor$1", "|org.example.Observer||"), "org.example.Observer"),
        (table(FamilySchema::new("a:b")), "colon"),
    ] {
        let error = schema.normalized().unwrap_err();
        assert!(error.message().contains(words), "{error}");
    }
}

#[test]
fn a_table_may_ask_for_the_built_in_coprocessor() {
    let class = "org.apache.hadoop.hbase.coprocessor.MultiRowMutationEndpoint";
    for stated in [class.to_owned(), format!("| {class} |1073741823|")] {
        let schema = table(family()).with("coprocessor$1", stated);
        assert!(schema.clone().normalized().is_ok());
        assert!(
            schema
                .with("COPROCESSOR$2", format!("{class}|org.example.Other"))
                .normalized()
                .is_err()
        );
    }
}

#[test]
fn split_policies_shorten_borders_or_forbid_them() {
    let policy = |name: &str| {
        table(family()).with("SPLIT_POLICY", format!("org.apache.hadoop.hbase.regionserver.{name}"))
    };
    let restriction = |key: &str| format!("hbase.regionserver.region.split_restriction.{key}");
    let restricted = |kind| table(family()).with(&restriction("type"), kind);
    let delimited = policy("DelimitedKeyPrefixRegionSplitPolicy");
    for (schema, expected) in [
        (policy("ConstantSizeRegionSplitPolicy"), "user__7__x"),
        (delimited.clone(), "user__7__x"),
        (delimited.with("DelimitedKeyPrefixRegionSplitPolicy.delimiter", "__"), "user"),
        (restricted("KeyPrefix").with(&restriction("prefix_length"), 2), "us"),
        (restricted("DelimitedKeyPrefix").with(&restriction("delimiter"), "7"), "user__"),
    ] {
        let mut border = "user__7__x".into();
        SplitPolicy::of(&schema).restrict(&mut border);
        assert_eq!(border, expected);
        assert!(TableSettings::parse(&schema).unwrap().split_enabled);
    }
    assert!(!TableSettings::parse(&policy("DisabledRegionSplitPolicy")).unwrap().split_enabled);
}

#[test]
fn without_sanity_checks_small_flushes_and_blocks_are_honoured() {
    let schema = table(family().with("BLOCKSIZE", 256)).with("MEMSTORE_FLUSHSIZE", 1000);
    let schema = schema.with("hbase.table.sanity.checks", false).normalized().unwrap();
    assert_eq!(TableSettings::parse(&schema).unwrap().flush_bytes, 1000);
    assert_eq!(FamilySettings::parse(&schema.families[0]).unwrap().block_bytes, 256);
}

#[test]
fn values_are_read_in_any_case_and_returned_as_given() {
    let schema = table(family().with("KEEP_DELETED_CELLS", "true").with("own", " As Is "));
    let family = schema.normalized().unwrap().families.remove(0);
    assert_eq!(FamilySettings::parse(&family).unwrap().keep_deleted_cells, KeepDeletedCells::True);
    assert_eq!(family.attributes[&b"own"[..]], " As Is ");
    assert_eq!(family.attributes[&b"VERSIONS"[..]], "1");
}

#[test]
fn no_table_name_can_leave_its_folder() {
    for name in ["", "..", "a/b", "..:t", "a:b:c", "a,b", "a b", "-t", &"t".repeat(256)] {
        assert!(name.parse::<TableName>().is_err(), "{name}");
    }
    let names = ["default:t.1", "ns:t-2", "größe"].map(|name| name.parse::<TableName>().unwrap());
    assert_eq!(names.map(|name| name.to_string()), ["t.1", "ns:t-2", "größe"]);
}

#[test]
fn a_refusal_quotes_only_the_start_of_a_long_text() {
    let long = "é\u{1f}".repeat(100_000);
    let twice = [(); 2].map(|()| FamilySchema::new(long.clone()));
    let errors = [
        long.parse::<TableName>().unwrap_err(),
        long.parse::<RegionId>().unwrap_err(),
        table(family().with("TTL", &long)).normalized().unwrap_err(),
        TableSchema::new("t".parse().unwrap(), twice).normalized().unwrap_err(),
    ];
    for error in errors {
        assert!(error.message().len() < 2000, "{:.100}", error.message());
    }
}
