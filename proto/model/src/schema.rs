//! Table and family schemas, as the attributes that clients send.
//!
//! Every attribute is kept and returned as it was given. Those that have an effect are read by
//! [`TableSettings`] and [`FamilySettings`].

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::{Error, FamilySettings, MAX_FAMILY_BYTES, Printable, Result, TableName, TableSettings};

/// Named settings, such as `VERSIONS`. Nearly all are text.
pub type Attributes = BTreeMap<Bytes, Bytes>;

/// The attributes that HBase 2.6 gives a family that does not state them.
const FAMILY_DEFAULTS: [(&str, &str); 12] = [
    ("BLOCKCACHE", "true"),
    ("BLOCKSIZE", "65536"),
    ("BLOOMFILTER", "ROW"),
    ("COMPRESSION", "NONE"),
    ("DATA_BLOCK_ENCODING", "NONE"),
    ("INDEX_BLOCK_ENCODING", "NONE"),
    ("IN_MEMORY", "false"),
    ("KEEP_DELETED_CELLS", "FALSE"),
    ("MIN_VERSIONS", "0"),
    ("REPLICATION_SCOPE", "0"),
    ("TTL", "2147483647"),
    ("VERSIONS", "1"),
];

/// A column family.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FamilySchema {
    /// Its name.
    pub name: Bytes,
    /// Its attributes.
    pub attributes: Attributes,
    /// HBase settings for this family alone. They are kept and returned, and have no effect.
    pub configuration: BTreeMap<String, String>,
}

impl FamilySchema {
    /// A family with default settings.
    pub fn new(name: impl Into<Bytes>) -> Self {
        Self { name: name.into(), attributes: Attributes::new(), configuration: BTreeMap::new() }
    }

    /// Sets an attribute.
    #[must_use]
    pub fn with(mut self, attribute: &str, value: impl ToString) -> Self {
        self.attributes.insert(attribute.to_owned().into(), value.to_string().into());
        self
    }

    fn check_name(&self) -> Result<()> {
        let is_forbidden = |byte: &u8| byte.is_ascii_control() || b":\\/".contains(byte);
        let problem = match &self.name[..] {
            [] => "it is empty",
            [b'.', ..] => "it starts with a period",
            name if name.len() > MAX_FAMILY_BYTES => "it is longer than 127 bytes",
            name if name.iter().any(is_forbidden) => "it has a colon, slash or control character",
            _ => return Ok(()),
        };
        let name = Printable::brief(&self.name);
        Err(Error::invalid(format!("\"{name}\" is not a valid family name: {problem}")))
    }
}

/// A table's name, families and attributes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableSchema {
    /// Its name.
    pub name: TableName,
    /// Its families.
    pub families: Vec<FamilySchema>,
    /// Its attributes.
    pub attributes: Attributes,
}

impl TableSchema {
    /// A table with default settings.
    pub fn new(name: TableName, families: impl IntoIterator<Item = FamilySchema>) -> Self {
        Self { name, families: families.into_iter().collect(), attributes: Attributes::new() }
    }

    /// Sets an attribute.
    #[must_use]
    pub fn with(mut self, attribute: &str, value: impl ToString) -> Self {
        self.attributes.insert(attribute.to_owned().into(), value.to_string().into());
        self
    }

    /// The family of this name.
    pub fn family(&self, name: &[u8]) -> Option<&FamilySchema> {
        self.families.iter().find(|family| family.name == name)
    }

    /// Checks the schema, sorts its families and fills in their default attributes. Only a
    /// schema that has been through this is stored.
    pub fn normalized(mut self) -> Result<Self> {
        if self.families.is_empty() {
            return Err(Error::invalid(format!("table {} needs at least one family", self.name)));
        }
        TableSettings::parse(&self)?;
        self.families.sort_by(|left, right| left.name.cmp(&right.name));
        if let Some(pair) = self.families.windows(2).find(|pair| pair[0].name == pair[1].name) {
            let name = Printable::brief(&pair[0].name);
            return Err(Error::invalid(format!("family {name} is given twice")));
        }
        for family in &mut self.families {
            family.check_name()?;
            for (attribute, value) in FAMILY_DEFAULTS {
                family.attributes.entry(attribute.into()).or_insert(value.into());
            }
            FamilySettings::parse(family)?;
        }
        crate::settings::check_sanity(&self)?;
        Ok(self)
    }
}
