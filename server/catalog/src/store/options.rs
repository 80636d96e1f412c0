//! Who opens a catalog, and what they expect to find.

use std::fmt;
use std::str::FromStr;

use grampus_model::cluster::{ClusterId, Leader};
use grampus_model::{Error, Quoted, Result};

use crate::Owner;

/// A master's identity, and its conditions for using a catalog.
#[derive(Clone, Debug)]
pub struct CatalogOptions {
    /// The master.
    pub writer: Leader,
    /// The Kubernetes resource that it belongs to. A catalog of another owner is refused.
    pub owner: Option<Owner>,
    /// The one other owner whose catalog it takes for its own.
    pub adopt_from: Option<Adoption>,
    /// The cluster that it is known to belong to. With this, no catalog is created.
    pub expected_cluster: Option<ClusterId>,
    /// The latest version that it has heard of. An older head is refused.
    pub minimum_version: u64,
    /// The size at which the head's commits move into a delta.
    pub head_limit_bytes: usize,
}

impl CatalogOptions {
    /// For a master that has no owner, and knows nothing of the catalog.
    pub fn new(writer: Leader) -> Self {
        Self {
            writer,
            owner: None,
            adopt_from: None,
            expected_cluster: None,
            minimum_version: 0,
            head_limit_bytes: 16 << 10,
        }
    }
}

/// The present owner of a catalog that is to change hands. As text it is `standalone`, or
/// `NAMESPACE/NAME`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Adoption {
    /// A standalone server.
    Standalone,
    /// A Kubernetes resource, whatever its uid.
    Cluster {
        /// Its namespace.
        namespace: String,
        /// Its name.
        name: String,
    },
}

impl Adoption {
    /// Part of the message of each refusal of another owner's catalog.
    pub const ADVICE: &str = "give this server a prefix of its own, or stop that owner and start a master with \
         --adopt-from";

    pub(super) fn of(owner: Option<&Owner>) -> Self {
        owner.map_or(Self::Standalone, |Owner { namespace, name, .. }| Self::Cluster {
            namespace: namespace.clone(),
            name: name.clone(),
        })
    }
}

impl FromStr for Adoption {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split('/').collect::<Vec<_>>()[..] {
            ["standalone"] => Ok(Self::Standalone),
            [namespace, name] if !namespace.is_empty() && !name.is_empty() => {
                Ok(Self::Cluster { namespace: namespace.to_owned(), name: name.to_owned() })
            }
            _ => Err(Error::invalid(format!(
                "{} names no owner of a catalog: write `standalone` or NAMESPACE/NAME",
                Quoted(text)
            ))),
        }
    }
}

impl fmt::Display for Adoption {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Standalone => formatter.write_str("standalone"),
            Self::Cluster { namespace, name } => write!(formatter, "{namespace}/{name}"),
        }
    }
}
