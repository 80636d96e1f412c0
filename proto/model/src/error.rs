//! The one error that crosses every interface: a kind to act on, and a message to read.

use std::fmt;

use crate::ServerName;

/// The result of a call to Grampus.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. There is a kind wherever a caller would act differently.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The request is malformed, or past a limit.
    InvalidArgument,
    /// The request asks for something that Grampus does not do.
    Unsupported,
    /// The table has no such family.
    NoSuchFamily,
    /// A change of schema adds a family that exists, or changes one that does not.
    InvalidFamilyOperation,
    /// There is no such table.
    TableNotFound,
    /// The table already exists.
    TableExists,
    /// The table must be disabled first.
    TableNotDisabled,
    /// The table must be enabled first.
    TableNotEnabled,
    /// There is no such namespace.
    NamespaceNotFound,
    /// The namespace already exists.
    NamespaceExists,
    /// The namespace is reserved, or still has tables.
    Constraint,
    /// There is no such snapshot.
    SnapshotNotFound,
    /// A snapshot of that name exists already, or is being taken.
    SnapshotExists,
    /// The snapshot has outlived its TTL.
    SnapshotExpired,
    /// No table has such a region.
    UnknownRegion,
    /// The table is read-only.
    ReadOnly,
    /// A row that had to be returned whole is past the limit for that.
    RowTooBig,
    /// The row lies outside the region that was named. Locate it again.
    WrongRegion,
    /// This server does not serve the region now. Locate it again.
    NotServingRegion,
    /// The region has moved to `server`.
    RegionMoved {
        /// Its new owner.
        server: ServerName,
        /// Orders this location against others of the same region.
        open_sequence: u64,
    },
    /// The server is out of memory or log space for now, and did nothing. Wait and try again.
    Busy,
    /// The server has too many calls waiting, and did nothing. Wait and try again.
    Overloaded,
    /// Only the active master answers this call, and this server did nothing. Find that master.
    NotActiveMaster,
    /// A procedure was aborted, and has rolled back.
    Aborted,
    /// A switch, a table's attribute or an observer forbids the change.
    Refused,
    /// The server wants TLS or a certificate, and the caller has come without.
    Unauthenticated,
    /// The caller lacks a grant, which the message names.
    AccessDenied,
    /// Something that the call needs is out of reach. It may or may not have taken effect.
    Unavailable,
    /// The call's deadline passed. It may or may not have taken effect.
    DeadlineExceeded,
    /// Stored data is damaged or missing. The message names the file.
    Corrupt,
    /// A fault in Grampus itself.
    Internal,
}

/// An error, with a message that names its cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(ErrorKind, String)>);

impl Error {
    /// An error of the given kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new((kind, message.into())))
    }

    /// An [`ErrorKind::InvalidArgument`].
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    /// An [`ErrorKind::Unsupported`].
    pub fn unsupported(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// An [`ErrorKind::Unavailable`].
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    /// An [`ErrorKind::Corrupt`].
    pub fn corrupt(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Corrupt, message)
    }

    /// There is no snapshot of this name.
    pub fn no_snapshot(name: &str) -> Self {
        Self::new(ErrorKind::SnapshotNotFound, format!("there is no snapshot {name:.300}"))
    }

    /// What kind of error this is.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.0
    }

    /// The cause, in words.
    pub fn message(&self) -> &str {
        &self.0.1
    }

    /// Whether the caller's idea of where the region lives is out of date.
    pub fn needs_relocation(&self) -> bool {
        use ErrorKind::{NotServingRegion, RegionMoved, WrongRegion};
        matches!(self.kind(), WrongRegion | NotServingRegion | RegionMoved { .. })
    }

    /// Whether the same call may succeed later.
    pub fn is_retryable(&self) -> bool {
        use ErrorKind::{Busy, DeadlineExceeded, NotActiveMaster, Overloaded, Unavailable};
        let kind = self.kind();
        self.needs_relocation()
            || matches!(kind, Busy | Overloaded | NotActiveMaster | Unavailable | DeadlineExceeded)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.message())
    }
}

impl std::error::Error for Error {}
