//! A grant: what a user or a group may do, and where.

use std::fmt;
use std::ops::{BitOr, Sub};
use std::str::FromStr;

use bytes::Bytes;

use crate::{Error, Printable, Result, TableName};

/// A set of HBase's five actions. It is written and parsed as their letters, such as `RW`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Actions(u8);

impl Actions {
    /// Nothing.
    pub const NONE: Self = Self(0);
    /// `R`: get and scan.
    pub const READ: Self = Self(1);
    /// `W`: put and delete.
    pub const WRITE: Self = Self(2);
    /// `X`: kept as HBase keeps it. No call needs it.
    pub const EXECUTE: Self = Self(4);
    /// `C`: create, change and drop tables.
    pub const CREATE: Self = Self(8);
    /// `A`: administer regions, snapshots and grants.
    pub const ADMIN: Self = Self(16);
    /// All five.
    pub const ALL: Self = Self(31);

    /// Whether all of `other` are among these.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Whether any of `other` is among these.
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }
}

const LETTERS: [(char, Actions); 5] = [
    ('R', Actions::READ),
    ('W', Actions::WRITE),
    ('X', Actions::EXECUTE),
    ('C', Actions::CREATE),
    ('A', Actions::ADMIN),
];

impl BitOr for Actions {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Sub for Actions {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl FromStr for Actions {
    type Err = Error;

    fn from_str(letters: &str) -> Result<Self> {
        letters.chars().try_fold(Self::NONE, |actions, letter| {
            let found = LETTERS.iter().find(|(known, _)| known.eq_ignore_ascii_case(&letter));
            let unknown = || Error::invalid(format!("{letter:?} is none of R, W, X, C and A"));
            Ok(actions | found.ok_or_else(unknown)?.1)
        })
    }
}

impl fmt::Display for Actions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut held = LETTERS.iter().filter(|(_, action)| self.contains(*action));
        held.try_for_each(|(letter, _)| write!(formatter, "{letter}"))
    }
}

/// Where a grant applies. It applies to all that lies within, too.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// Everywhere.
    Cluster,
    /// To a namespace.
    Namespace(String),
    /// To a table.
    Table(TableName),
    /// To one family of a table.
    Family(TableName, Bytes),
}

impl Scope {
    /// The scope that this one lies directly within.
    pub fn parent(&self) -> Option<Self> {
        match self {
            Self::Cluster => None,
            Self::Namespace(_) => Some(Self::Cluster),
            Self::Table(table) => Some(Self::Namespace(table.namespace().to_owned())),
            Self::Family(table, _) => Some(Self::Table(table.clone())),
        }
    }

    /// Whether `other` is this scope, or lies within it.
    pub fn covers(&self, other: &Self) -> bool {
        self == other || other.parent().is_some_and(|parent| self.covers(&parent))
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cluster => write!(formatter, "the cluster"),
            Self::Namespace(namespace) => write!(formatter, "namespace {namespace:.300}"),
            Self::Table(table) => write!(formatter, "table {table}"),
            Self::Family(table, family) => {
                let family = Printable::brief(family);
                write!(formatter, "family {family} of table {table}")
            }
        }
    }
}

/// What one user or group may do in one scope.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    /// A user's name, or a group's after an `@`.
    pub grantee: String,
    /// Where.
    pub scope: Scope,
    /// What.
    pub actions: Actions,
}

/// What becomes of the actions that a grantee has in exactly one scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GrantChange {
    /// They are replaced.
    Set,
    /// They gain some.
    Add,
    /// They lose some.
    Remove,
}
