//! Who a caller has proved to be.

use std::sync::Arc;

use crate::{Error, MAX_NAME_BYTES, Quoted, Result};

/// The group whose members may do everything, with no grant.
pub const ADMINISTRATORS: &str = "grampus:admins";
/// The group of a cluster's own servers. They may do everything, call each other, and pass on a
/// call in another user's name.
pub const SERVERS: &str = "grampus:servers";

/// A user and their groups, from a certificate that the cluster trusts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Identity {
    user: Arc<str>,
    groups: Vec<String>,
}

impl Identity {
    /// Checks the names.
    pub fn new(user: &str, groups: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        let groups: Vec<String> = groups.into_iter().map(Into::into).collect();
        groups.iter().map(String::as_str).chain([user]).try_for_each(check_name)?;
        Ok(Self { user: user.into(), groups })
    }

    /// The user's name.
    pub fn user(&self) -> &Arc<str> {
        &self.user
    }

    /// The names of their groups.
    pub fn groups(&self) -> &[String] {
        &self.groups
    }

    /// Whether this is one of the [`SERVERS`].
    pub fn is_server(&self) -> bool {
        self.groups.iter().any(|group| group == SERVERS)
    }

    /// Whether no grant is needed for anything.
    pub fn is_administrator(&self) -> bool {
        self.is_server() || self.groups.iter().any(|group| group == ADMINISTRATORS)
    }

    /// The names under which grants apply: the user's, and each group's after an `@`.
    pub fn grantees(&self) -> impl Iterator<Item = String> {
        let groups = self.groups.iter().map(|group| format!("@{group}"));
        [self.user.to_string()].into_iter().chain(groups)
    }
}

/// Refuses what is neither a user's name, nor a group's after an `@`.
pub fn check_grantee(grantee: &str) -> Result<()> {
    check_name(grantee.strip_prefix('@').unwrap_or(grantee))
}

fn check_name(name: &str) -> Result<()> {
    let is_valid = (1..=MAX_NAME_BYTES).contains(&name.len())
        && !name.starts_with('@')
        && name.trim() == name
        && !name.contains(|letter: char| letter == ',' || letter.is_control());
    is_valid.then_some(()).ok_or_else(|| {
        Error::invalid(format!(
            "{} cannot name a user or a group: a name has 1 to {MAX_NAME_BYTES} bytes, no \
             comma, no @ at its start and no space at its ends",
            Quoted(name)
        ))
    })
}
