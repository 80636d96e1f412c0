//! `MasterService`: describing and listing namespaces and tables, `hbase:meta` among them.

use bytes::Bytes;
use std::collections::BTreeSet;

use grampus_hbase_proto::pb;
use grampus_model::{
    Error, ErrorKind, Namespace, Printable, Result, SYSTEM_NAMESPACE, TableDescription, TableName,
    TableState,
};
use regex::Regex;

use super::Call;
use crate::meta;
use crate::rpc::{Request, Response};

const MAX_PATTERN_BYTES: usize = 64 << 10;

/// Answers the call, if its method is one of this module's.
pub(super) async fn call(call: &Call<'_>, request: &Request) -> Result<Option<Response>> {
    Ok(Some(match request.method() {
        "GetNamespaceDescriptor" => {
            let message: pb::GetNamespaceDescriptorRequest = request.message()?;
            let namespace_descriptor = (&namespace(call, &message.namespace_name).await?).into();
            Response::of(&pb::GetNamespaceDescriptorResponse { namespace_descriptor })
        }
        "ListNamespaces" => {
            let namespaces = call.admin().namespaces(&call.context).await?;
            let namespace_name = namespaces.into_iter().map(|namespace| namespace.name).collect();
            Response::of(&pb::ListNamespacesResponse { namespace_name })
        }
        "ListNamespaceDescriptors" => {
            let namespaces = call.admin().namespaces(&call.context).await?;
            let namespace_descriptor = namespaces.iter().map(Into::into).collect();
            Response::of(&pb::ListNamespaceDescriptorsResponse { namespace_descriptor })
        }
        "GetTableDescriptors" => schemas(&select(call, request.message()?).await?),
        "GetTableNames" => {
            let pb::GetTableNamesRequest { regex, include_sys_tables, namespace } =
                request.message()?;
            let table_names = Vec::new();
            let selection = pb::GetTableDescriptorsRequest {
                table_names,
                regex,
                include_sys_tables,
                namespace,
            };
            names(&select(call, selection).await?)
        }
        "ListTableDescriptorsByNamespace" => schemas(&by_namespace(call, request).await?),
        "ListTableNamesByNamespace" => names(&by_namespace(call, request).await?),
        "ListTableDescriptorsByState" => schemas(&by_state(call, request).await?),
        "ListTableNamesByState" => names(&by_state(call, request).await?),
        "GetTableState" => {
            let table_state = named_table(call, request).await?.state.into();
            Response::of(&pb::GetTableStateResponse { table_state })
        }
        "GetSchemaAlterStatus" => {
            let table = named_table(call, request).await?;
            Response::of(&pb::GetSchemaAlterStatusResponse {
                yet_to_update_regions: Some(table.regions_to_update),
                total_regions: Some(table.regions),
            })
        }
        _ => return Ok(None),
    }))
}

fn schemas(tables: &[TableDescription]) -> Response {
    let table_schema = tables.iter().map(|table| (&*table.schema).into()).collect();
    Response::of(&pb::GetTableDescriptorsResponse { table_schema })
}

fn names(tables: &[TableDescription]) -> Response {
    let table_names = tables.iter().map(|table| (&table.schema.name).into()).collect();
    Response::of(&pb::GetTableNamesResponse { table_names })
}

async fn namespace(call: &Call<'_>, name: &str) -> Result<Namespace> {
    let namespaces = call.admin().namespaces(&call.context).await?;
    namespaces.into_iter().find(|namespace| namespace.name == name).ok_or_else(|| {
        Error::new(ErrorKind::NamespaceNotFound, format!("there is no namespace {name:.300}"))
    })
}

async fn table(call: &Call<'_>, name: &TableName) -> Result<TableDescription> {
    match name.as_str() {
        meta::TABLE => meta::description(),
        _ => call.admin().table(&call.context, name).await,
    }
}

async fn named_table(call: &Call<'_>, request: &Request) -> Result<TableDescription> {
    let message: pb::GetTableStateRequest = request.message()?;
    table(call, &message.table_name.try_into()?).await
}

/// Refuses families that the table does not have.
pub(super) async fn check_families(
    call: &Call<'_>,
    name: &TableName,
    families: &[Bytes],
) -> Result<()> {
    let schema = table(call, name).await?.schema;
    match families.iter().find(|family| schema.family(family).is_none()) {
        None => Ok(()),
        Some(family) => {
            let family = Printable::brief(family);
            Err(Error::new(ErrorKind::NoSuchFamily, format!("table {name} has no family {family}")))
        }
    }
}

async fn by_namespace(call: &Call<'_>, request: &Request) -> Result<Vec<TableDescription>> {
    let message: pb::GetNamespaceDescriptorRequest = request.message()?;
    list(call, &message.namespace_name, true).await
}

async fn by_state(call: &Call<'_>, request: &Request) -> Result<Vec<TableDescription>> {
    let message: pb::ListTableNamesByStateRequest = request.message()?;
    let state = if message.is_enabled { TableState::Enabled } else { TableState::Disabled };
    let mut tables = list(call, "", false).await?;
    tables.retain(|table| table.state == state);
    Ok(tables)
}

/// The tables of one namespace, or of all if its name is empty.
async fn list(
    call: &Call<'_>,
    in_namespace: &str,
    with_system_tables: bool,
) -> Result<Vec<TableDescription>> {
    if !in_namespace.is_empty() {
        namespace(call, in_namespace).await?;
    }
    let mut tables = call.admin().tables(&call.context).await?;
    let place = tables.partition_point(|table| table.schema.name.as_str() < meta::TABLE);
    tables.insert(place, meta::description()?);
    tables.retain(|table| {
        let namespace = table.schema.name.namespace();
        (in_namespace.is_empty() || namespace == in_namespace)
            && (with_system_tables || namespace != SYSTEM_NAMESPACE)
    });
    Ok(tables)
}

async fn select(
    call: &Call<'_>,
    selection: pb::GetTableDescriptorsRequest,
) -> Result<Vec<TableDescription>> {
    let mut tables = Vec::new();
    if selection.table_names.is_empty() {
        tables = list(call, selection.namespace(), selection.include_sys_tables()).await?;
    }
    // A schema can be large, so a name that is given twice is answered once.
    let mut seen = BTreeSet::new();
    for name in selection.table_names {
        let name: TableName = name.try_into()?;
        if !seen.insert(name.clone()) {
            continue;
        }
        match table(call, &name).await {
            Err(error) if *error.kind() == ErrorKind::TableNotFound => {}
            table => tables.push(table?),
        }
    }
    if let Some(pattern) = selection.regex {
        let pattern = compile(&pattern)?;
        tables.retain(|table| {
            let name = &table.schema.name;
            pattern.is_match(name.as_str())
                || pattern.is_match(&format!("{}:{}", name.namespace(), name.qualifier()))
        });
    }
    Ok(tables)
}

/// A Java pattern that must match a whole name. What `Pattern.quote` writes, `\Q…\E`, is the one
/// common form that the `regex` crate lacks.
fn compile(pattern: &str) -> Result<Regex> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(Error::invalid(format!("a pattern may have {MAX_PATTERN_BYTES} bytes")));
    }
    let (mut translated, mut rest) = (String::new(), pattern);
    while let Some((plain, escaped)) = rest.split_once('\\') {
        translated.push_str(plain);
        if let Some(quoted) = escaped.strip_prefix('Q') {
            let (literal, after) = quoted.split_once("\\E").unwrap_or((quoted, ""));
            translated.push_str(&regex::escape(literal));
            rest = after;
        } else {
            let mut characters = escaped.chars();
            translated.extend(['\\'].into_iter().chain(characters.next()));
            rest = characters.as_str();
        }
    }
    translated.push_str(rest);
    // Checked by itself first, or a stray bracket could close the group around it.
    Regex::new(&translated)
        .and_then(|_| Regex::new(&format!("^(?:{translated})$")))
        .map_err(|error| Error::invalid(format!("cannot match table names: {error}")))
}
