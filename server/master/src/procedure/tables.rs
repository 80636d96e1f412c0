//! The first steps of the changes of namespaces and tables.

use bytes::Bytes;
use grampus_catalog::{State, Step, Table, Transaction};
use grampus_model::{
    Change, DEFAULT_NAMESPACE, Error, ErrorKind, Printable, Result, SYSTEM_NAMESPACE, TableName,
    TableSchema, TableState,
};

use super::begin::{Next, unknown_change};
use super::checks::normalized_schema;

/// A view of the catalog, and no part of it.
pub(super) const META_TABLE: &str = "hbase:meta";

pub(super) fn change_namespace(transaction: &mut Transaction, name: &str, change: &Change) -> Next {
    let refuse = |kind, problem: &str| Err(Error::new(kind, format!("namespace {name} {problem}")));
    match change {
        Change::CreateNamespace(_) if transaction.namespace(name).is_ok() => {
            return refuse(ErrorKind::NamespaceExists, "exists already");
        }
        Change::CreateNamespace(namespace) => transaction.put_namespace(namespace.clone()),
        Change::ModifyNamespace(namespace) => {
            transaction.namespace(name)?;
            transaction.put_namespace(namespace.clone());
        }
        Change::DeleteNamespace(_) => {
            transaction.namespace(name)?;
            if [DEFAULT_NAMESPACE, SYSTEM_NAMESPACE].contains(&name) {
                return refuse(ErrorKind::Constraint, "is reserved, and cannot be deleted");
            }
            // Tables that are still being created count too.
            let tables = transaction.tables().filter(|it| it.schema.name.namespace() == name);
            if let count @ 1.. = tables.count() {
                let problem = format!("is not empty: delete its {count} table(s) first");
                return refuse(ErrorKind::Constraint, &problem);
            }
            transaction.remove_namespace(name);
        }
        _ => return Err(unknown_change()),
    }
    Ok(None)
}

fn change_meta(change: &Change) -> Next {
    let (kind, problem) = match change {
        // It has no MemStore and no files, so it is as flushed and compact as can be.
        Change::FlushTable(_) | Change::CompactTable { .. } => return Ok(None),
        Change::CreateTable { .. } => (ErrorKind::TableExists, "exists already"),
        Change::EnableTable(_) => (ErrorKind::TableNotDisabled, "is always enabled"),
        _ => (ErrorKind::Constraint, "is a view of the catalog, and cannot be changed or disabled"),
    };
    Err(Error::new(kind, format!("table {META_TABLE} {problem}")))
}

pub(super) fn change_table(
    transaction: &mut Transaction,
    name: &TableName,
    change: &Change,
) -> Next {
    match change {
        _ if name.as_str() == META_TABLE => change_meta(change),
        Change::CreateTable { schema, split_keys } => {
            check_free(transaction, name)?;
            transaction.create_table(schema.clone(), split_keys);
            Ok(Some(Step::AwaitOpen))
        }
        Change::DisableTable(_) => {
            enabled_table(transaction, name)?;
            transaction.set_table_state(name, TableState::Disabling)?;
            Ok(Some(Step::AwaitClosed))
        }
        Change::EnableTable(_) => {
            check_disabled(transaction, name)?;
            transaction.set_table_state(name, TableState::Enabling)?;
            Ok(Some(Step::AwaitOpen))
        }
        Change::TruncateTable { preserve_splits, .. } => {
            check_disabled(transaction, name)?;
            transaction.truncate_table(name, *preserve_splits)?;
            transaction.set_table_state(name, TableState::Enabling)?;
            Ok(Some(Step::AwaitOpen))
        }
        Change::DeleteTable(_) => {
            check_disabled(transaction, name)?;
            transaction.remove_table(name)?;
            Ok(None)
        }
        Change::FlushTable(_) => enabled_table(transaction, name).map(|_| Some(Step::Flush)),
        Change::CompactTable { family, major, .. } => {
            let schema = &enabled_table(transaction, name)?.schema;
            if let Some(family) = family.as_ref().filter(|family| schema.family(family).is_none()) {
                return Err(family_error(ErrorKind::NoSuchFamily, name, family, "does not exist"));
            }
            Ok(Some(Step::Compact { family: family.clone(), major: *major }))
        }
        _ => {
            let table = transaction.table(name)?;
            let schema = normalized_schema(altered(&table.schema, change)?)?;
            if schema == *table.schema {
                return Ok(None);
            }
            let is_served = table.is_served();
            transaction.set_schema(schema)?;
            Ok(is_served.then_some(Step::AwaitOpen))
        }
    }
}

fn altered(old: &TableSchema, change: &Change) -> Result<TableSchema> {
    let refuse = |family, problem| {
        Err(family_error(ErrorKind::InvalidFamilyOperation, &old.name, family, problem))
    };
    let (name, replacement, must_exist) = match change {
        Change::ModifyTable(schema) => return Ok(schema.clone()),
        Change::AddFamily { family, .. } => (&family.name, Some(family), false),
        Change::ModifyFamily { family, .. } => (&family.name, Some(family), true),
        Change::DeleteFamily { family, .. } => (family, None, true),
        _ => return Err(unknown_change()),
    };
    if old.family(name).is_some() != must_exist {
        return refuse(name, if must_exist { "does not exist" } else { "exists already" });
    }
    let mut schema = old.clone();
    schema.families.retain(|family| family.name != name);
    schema.families.extend(replacement.cloned());
    if schema.families.is_empty() {
        return refuse(name, "is its only one, and cannot be deleted");
    }
    Ok(schema)
}

fn family_error(kind: ErrorKind, table: &TableName, family: &Bytes, problem: &str) -> Error {
    let family = Printable::brief(family);
    Error::new(kind, format!("family {family} of table {table} {problem}"))
}

/// Whether a table of this name may be added.
pub(super) fn check_free(state: &State, name: &TableName) -> Result<()> {
    state.namespace(name.namespace())?;
    if name.as_str() == META_TABLE || state.table(name).is_ok() {
        return Err(Error::new(ErrorKind::TableExists, format!("table {name} exists already")));
    }
    Ok(())
}

pub(super) fn enabled_table<'a>(state: &'a State, name: &TableName) -> Result<&'a Table> {
    let table = Some(state.table(name)?).filter(|table| table.state == TableState::Enabled);
    table.ok_or_else(|| Error::new(ErrorKind::TableNotEnabled, format!("table {name} is disabled")))
}

pub(super) fn check_disabled(state: &State, name: &TableName) -> Result<()> {
    if state.table(name)?.state != TableState::Disabled {
        return Err(Error::new(
            ErrorKind::TableNotDisabled,
            format!("table {name} is not disabled"),
        ));
    }
    Ok(())
}
