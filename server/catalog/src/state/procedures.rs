//! What the state says about procedures, their nonces, their children and their locks.

use std::sync::Arc;

use grampus_model::{Nonce, ProcedureId, RegionId, TableName};
use imbl::{OrdMap, OrdSet};

use crate::groups::Groups;
use crate::{Lock, Procedure, Region, State};

/// The procedures, with their indexes.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Procedures {
    pub all: OrdMap<ProcedureId, Arc<Procedure>>,
    nonces: OrdMap<Nonce, ProcedureId>,
    running: OrdSet<ProcedureId>,
    running_children: Groups<ProcedureId, ProcedureId>,
    /// By whether they are the master's own, and then by when they ended.
    ended: Groups<bool, (i64, ProcedureId)>,
    table_locks: OrdMap<TableName, ProcedureId>,
    table_sharers: Groups<TableName, ProcedureId>,
    region_locks: OrdMap<RegionId, ProcedureId>,
}

impl State {
    /// All procedures, running or ended, by id.
    pub fn procedures(&self) -> impl Iterator<Item = &Procedure> {
        self.procedures.all.values().map(Arc::as_ref)
    }

    /// The procedures that were begun since `earlier`, running or ended.
    pub fn procedures_since(&self, earlier: &Self) -> impl Iterator<Item = &Procedure> {
        let first = ProcedureId(earlier.counters.procedure_id + 1);
        self.procedures.all.range(first..).map(|(_, procedure)| procedure.as_ref())
    }

    /// One procedure.
    pub fn procedure(&self, id: ProcedureId) -> Option<&Procedure> {
        self.procedures.all.get(&id).map(Arc::as_ref)
    }

    /// The procedures that have not ended.
    pub fn running_procedures(&self) -> impl Iterator<Item = &Procedure> {
        self.procedures.running.iter().filter_map(|id| self.procedure(*id))
    }

    /// How many procedures have not ended.
    pub fn running_count(&self) -> usize {
        self.procedures.running.len()
    }

    /// The children of a procedure that have not ended.
    pub fn running_children(&self, parent: ProcedureId) -> impl Iterator<Item = &Procedure> {
        self.procedures.running_children.members(&parent).filter_map(|(id, ())| self.procedure(*id))
    }

    /// The master's own procedures that have ended, or else the clients', each after the time of
    /// its end, earliest first.
    pub fn ended_procedures(&self, is_own: bool) -> impl Iterator<Item = (i64, ProcedureId)> {
        self.procedures.ended.members(&is_own).map(|(key, ())| *key)
    }

    pub(crate) fn ended_count(&self, is_own: bool) -> usize {
        self.procedures.ended.len(&is_own)
    }

    /// The procedure that the request with this nonce started.
    pub fn procedure_of(&self, nonce: Nonce) -> Option<ProcedureId> {
        self.procedures.nonces.get(&nonce).copied()
    }

    /// The procedure that has locked a whole table.
    pub fn lock_holder(&self, table: &TableName) -> Option<&Procedure> {
        self.procedure(*self.procedures.table_locks.get(table)?)
    }

    /// The procedure that has locked a region by itself, and not with its whole table.
    pub fn region_lock_holder(&self, region: RegionId) -> Option<&Procedure> {
        self.procedure(*self.procedures.region_locks.get(&region)?)
    }

    /// Whether a procedure has locked a region, or its whole table.
    pub fn is_locked(&self, region: &Region) -> bool {
        self.lock_holder(&region.info.table).or(self.region_lock_holder(region.id)).is_some()
    }

    /// A procedure whose lock is in the way of `lock`.
    pub fn conflict(&self, lock: &Lock) -> Option<&Procedure> {
        match lock {
            Lock::Table(table) => self.lock_holder(table).or_else(|| {
                self.procedure(*self.procedures.table_sharers.members(table).next()?.0)
            }),
            Lock::Regions(table, regions) => self
                .lock_holder(table)
                .or_else(|| regions.iter().find_map(|region| self.region_lock_holder(*region))),
        }
    }
}

impl Procedures {
    pub fn put(&mut self, procedure: Arc<Procedure>) {
        let id = procedure.id;
        self.remove(id);
        if let Some(nonce) = procedure.nonce {
            self.nonces.insert(nonce, id);
        }
        if let Some(ended_ms) = procedure.ended_ms() {
            self.ended.insert(procedure.is_own, (ended_ms, id), ());
        } else {
            self.running.insert(id);
            if let Some(parent) = procedure.parent {
                self.running_children.insert(parent, id, ());
            }
        }
        match &procedure.lock {
            Some(Lock::Table(table)) => _ = self.table_locks.insert(table.clone(), id),
            Some(Lock::Regions(table, regions)) => {
                self.table_sharers.insert(table.clone(), id, ());
                self.region_locks.extend(regions.iter().map(|region| (*region, id)));
            }
            None => {}
        }
        self.all.insert(id, procedure);
    }

    pub fn remove(&mut self, id: ProcedureId) {
        let Some(procedure) = self.all.remove(&id) else { return };
        if let Some(nonce) = &procedure.nonce {
            self.nonces.remove(nonce);
        }
        if let Some(ended_ms) = procedure.ended_ms() {
            self.ended.remove(&procedure.is_own, &(ended_ms, id));
        }
        self.running.remove(&id);
        if let Some(parent) = &procedure.parent {
            self.running_children.remove(parent, &id);
        }
        match &procedure.lock {
            Some(Lock::Table(table)) => _ = self.table_locks.remove(table),
            Some(Lock::Regions(table, regions)) => {
                self.table_sharers.remove(table, &id);
                for region in regions {
                    self.region_locks.remove(region);
                }
            }
            None => {}
        }
    }
}
