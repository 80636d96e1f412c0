//! Namespaces, and the schemas of tables and families.

use std::collections::BTreeMap;

use grampus_model::{Attributes, Error, FamilySchema, Namespace, Printable, Result, TableSchema};

use super::convert_all;
use crate::v1;

type TextAttributes = BTreeMap<String, String>;

fn split(attributes: Attributes) -> (TextAttributes, Vec<v1::BinaryAttribute>) {
    let (mut text, mut binary) = (TextAttributes::new(), Vec::new());
    for (name, value) in attributes {
        if let (Ok(name), Ok(value)) = (str::from_utf8(&name), str::from_utf8(&value)) {
            text.insert(name.to_owned(), value.to_owned());
        } else {
            binary.push(v1::BinaryAttribute { name, value });
        }
    }
    (text, binary)
}

fn join(text: TextAttributes, binary: Vec<v1::BinaryAttribute>) -> Result<Attributes> {
    let mut all: Attributes =
        text.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
    for attribute in binary {
        if all.insert(attribute.name.clone(), attribute.value).is_some() {
            let name = Printable::brief(&attribute.name);
            return Err(Error::invalid(format!("the attribute {name} is given twice")));
        }
    }
    Ok(all)
}

impl From<Namespace> for v1::Namespace {
    fn from(namespace: Namespace) -> Self {
        Self { name: namespace.name, configuration: namespace.configuration }
    }
}

impl From<v1::Namespace> for Namespace {
    fn from(namespace: v1::Namespace) -> Self {
        Self { name: namespace.name, configuration: namespace.configuration }
    }
}

impl From<FamilySchema> for v1::FamilySchema {
    fn from(family: FamilySchema) -> Self {
        let FamilySchema { name, attributes, configuration } = family;
        let (attributes, binary_attributes) = split(attributes);
        Self { name, attributes, binary_attributes, configuration }
    }
}

impl TryFrom<v1::FamilySchema> for FamilySchema {
    type Error = Error;

    fn try_from(family: v1::FamilySchema) -> Result<Self> {
        let attributes = join(family.attributes, family.binary_attributes)?;
        Ok(Self { name: family.name, attributes, configuration: family.configuration })
    }
}

impl From<TableSchema> for v1::TableSchema {
    fn from(schema: TableSchema) -> Self {
        let (attributes, binary_attributes) = split(schema.attributes);
        let families = schema.families.into_iter().map(Into::into).collect();
        Self { name: schema.name.to_string(), families, attributes, binary_attributes }
    }
}

impl TryFrom<v1::TableSchema> for TableSchema {
    type Error = Error;

    fn try_from(message: v1::TableSchema) -> Result<Self> {
        let mut schema = Self::new(message.name.parse()?, convert_all(message.families)?);
        schema.attributes = join(message.attributes, message.binary_attributes)?;
        Ok(schema)
    }
}
