//! The checks of a change that need no catalog.

use std::collections::BTreeMap;

use bytes::Bytes;
use grampus_model::{
    Attributes, Change, Error, ErrorKind, MAX_ROW_BYTES, Namespace, Printable, Quoted, Result,
    TableName, TableSchema, check_namespace, check_snapshot_name,
};

/// The most regions with which a table can be created.
pub const MAX_REGIONS_PER_CREATE: usize = 20_000;
/// The most that the split keys of one creation may add up to.
pub const MAX_SPLIT_KEYS_BYTES: usize = 8 << 20;
/// The most that the names and values in a table's schema or a namespace may add up to.
pub const MAX_SCHEMA_BYTES: usize = 1 << 20;
/// The most regions that one change may name.
const MAX_REGIONS_PER_CHANGE: usize = 20_000;
/// What a region's name has beside its table and first row: two commas, a time of 13 digits, and an
/// id of 32 between two periods.
const REGION_NAME_EXTRA_BYTES: usize = 49;

/// The change as it will be stored: defaults filled in, and split keys sorted.
pub(super) fn normalized(mut change: Change) -> Result<Change> {
    match &mut change {
        Change::CreateNamespace(namespace) | Change::ModifyNamespace(namespace) => {
            check_configuration(namespace)?;
        }
        Change::CreateTable { schema, split_keys } => {
            *schema = normalized_schema(schema.clone())?;
            sort_split_keys(&schema.name, split_keys)?;
        }
        Change::TakeSnapshot { snapshot, .. } => check_snapshot_name(snapshot)?,
        // The copy keeps the catalog from pinning the buffer of a whole request.
        Change::SplitRegion { row, .. } => {
            *row = row.as_deref().filter(|row| !row.is_empty()).map(Bytes::copy_from_slice);
        }
        Change::MergeRegions(regions) | Change::AbandonEdits(regions)
            if !(1..=MAX_REGIONS_PER_CHANGE).contains(&regions.len()) =>
        {
            return Err(Error::invalid(format!(
                "the change names {} regions, and must name 1 to {MAX_REGIONS_PER_CHANGE}",
                regions.len()
            )));
        }
        _ => {}
    }
    Ok(change)
}

pub(super) fn normalized_schema(schema: TableSchema) -> Result<TableSchema> {
    let schema = schema.normalized()?;
    check_size(schema.name.as_str(), schema_bytes(&schema))?;
    Ok(schema)
}

/// What the names and values in a schema add up to.
pub(crate) fn schema_bytes(schema: &TableSchema) -> usize {
    let families = schema.families.iter().map(|family| {
        family.name.len() + attribute_bytes(&family.attributes) + text_bytes(&family.configuration)
    });
    attribute_bytes(&schema.attributes) + families.sum::<usize>()
}

fn attribute_bytes(attributes: &Attributes) -> usize {
    attributes.iter().map(|(name, value)| name.len() + value.len()).sum()
}

fn text_bytes(configuration: &BTreeMap<String, String>) -> usize {
    configuration.iter().map(|(name, value)| name.len() + value.len()).sum()
}

fn check_size(name: &str, bytes: usize) -> Result<()> {
    if bytes > MAX_SCHEMA_BYTES {
        return Err(Error::invalid(format!(
            "the settings of {name} take {bytes} bytes, and the limit is {MAX_SCHEMA_BYTES}"
        )));
    }
    Ok(())
}

fn check_configuration(Namespace { name, configuration }: &Namespace) -> Result<()> {
    check_namespace(name)?;
    check_size(name, text_bytes(configuration))?;
    for quota in ["hbase.namespace.quota.maxregions", "hbase.namespace.quota.maxtables"] {
        let value = configuration.get(quota).filter(|value| !value.is_empty());
        if let Some(value) = value.filter(|value| !value.parse::<i64>().is_ok_and(|n| n > 0)) {
            let message = format!("{quota} of {name} is {}, and must be above zero", Quoted(value));
            return Err(Error::new(ErrorKind::Constraint, message));
        }
    }
    Ok(())
}

pub(super) fn check_split_key(table: &TableName, key: &[u8]) -> Result<()> {
    // A region's name holds its first row, and is itself a row of `hbase:meta`.
    let longest = MAX_ROW_BYTES - table.as_str().len() - REGION_NAME_EXTRA_BYTES;
    if key.is_empty() || key.len() > longest {
        let message = format!("a split key has {} bytes, and must have 1 to {longest}", key.len());
        return Err(Error::invalid(message));
    }
    Ok(())
}

fn sort_split_keys(table: &TableName, keys: &mut [Bytes]) -> Result<()> {
    if keys.len() >= MAX_REGIONS_PER_CREATE {
        return Err(Error::invalid(format!(
            "a table can be created with at most {MAX_REGIONS_PER_CREATE} regions, not {}",
            keys.len() + 1
        )));
    }
    keys.iter().try_for_each(|key| check_split_key(table, key))?;
    let bytes: usize = keys.iter().map(Bytes::len).sum();
    if bytes > MAX_SPLIT_KEYS_BYTES {
        return Err(Error::invalid(format!(
            "the split keys take {bytes} bytes, and the limit is {MAX_SPLIT_KEYS_BYTES}"
        )));
    }
    keys.sort_unstable();
    if let Some([key, _]) = keys.windows(2).find(|pair| pair[0] == pair[1]) {
        let key = Printable::brief(key);
        return Err(Error::invalid(format!("the split key \"{key}\" is given twice")));
    }
    Ok(())
}
