//! `hbase:meta`, the table in which clients look up regions. It is stored nowhere: its rows are
//! made from the catalog as they are read.

mod key;
mod rows;
mod scanner;
mod walk;

use std::sync::Arc;

use async_trait::async_trait;
use grampus_env::Env;
use grampus_model::{
    Admin, Cells, Context, Data, Error, ErrorKind, FamilySchema, Get, Outcome, Printable, RegionId,
    Result, Scan, Scanner, TableDescription, TableSchema, TableState, Write,
};

use scanner::MetaScanner;

pub(crate) const TABLE: &str = "hbase:meta";
const REGION_FAMILY: &str = "info";
const TABLE_FAMILY: &str = "table";
/// HBase's families. The one for replication is always empty.
const FAMILIES: [&str; 3] = [REGION_FAMILY, "rep_barrier", TABLE_FAMILY];

/// `hbase:meta` as a table.
pub(crate) fn description() -> Result<TableDescription> {
    let schema = TableSchema::new(TABLE.parse()?, FAMILIES.map(FamilySchema::new));
    let schema = schema.with("IS_META", true).normalized()?;
    Ok(TableDescription::new(Arc::new(schema), TableState::Enabled, 1))
}

/// The rows of `hbase:meta`. It has one region, so the id that a call gives does not matter.
pub(crate) struct Meta {
    pub env: Env,
    pub admin: Arc<dyn Admin>,
}

impl Meta {
    fn scanner(&self, scan: Scan) -> Result<MetaScanner> {
        let mut families = scan.query.families.iter().map(|selection| &selection.family);
        if let Some(family) = families.find(|family| !FAMILIES.iter().any(|name| family == name)) {
            let family = Printable::brief(family);
            let message = format!("table {TABLE} has no family {family}");
            return Err(Error::new(ErrorKind::NoSuchFamily, message));
        }
        MetaScanner::new(&self.env, self.admin.clone(), scan)
    }
}

#[async_trait]
impl Data for Meta {
    async fn get(&self, context: &Context, _: RegionId, get: &Get) -> Result<Cells> {
        if get.row.is_empty() {
            return Err(Error::invalid("a row key cannot be empty"));
        }
        let mut scan = Scan::default();
        (scan.start_row, scan.stop_row) = (get.row.clone(), get.row.clone());
        scan.include_stop_row = true;
        scan.query = get.query.clone();
        Ok(self.scanner(scan)?.next_row(context).await?.unwrap_or_default())
    }

    async fn write(&self, _: &Context, _: RegionId, _: &[Write]) -> Result<Vec<Result<Outcome>>> {
        Err(Error::new(ErrorKind::ReadOnly, format!("{TABLE} is a read-only view of the catalog")))
    }

    async fn scan(&self, _: &Context, _: RegionId, scan: Scan) -> Result<Box<dyn Scanner>> {
        Ok(Box::new(self.scanner(scan)?))
    }
}
