//! The custom resources. Their doc comments are their manual, in `kubectl explain` and in
//! `docs/resources.md`. Fields may be added here, and never changed or removed.

mod backup;
mod cluster;
mod cluster_status;
mod pods;
mod schema;
mod table;
mod user;

pub use backup::{
    BackupPlan, BackupSpec, BackupStatus, GrampusBackup, GrampusBackupSchedule, RestoreFrom,
    ScheduleSpec,
};
pub use cluster::{
    Clients, ClusterSpec, Gateway, GrampusCluster, Masters, RegionServers, Security, Storage,
    Volume,
};
pub use cluster_status::ClusterStatus;
pub use pods::{MANAGED_FLAGS, PodSettings};
pub use schema::Scalar;
pub use table::{DeletionPolicy, Family, GrampusTable, TableSpec, TableStatus};
pub use user::{GrampusUser, UserGrant, UserSpec, UserStatus};
