//! What each read, write and change needs. `docs/security.md` has the same as a table.

use std::fmt;

use bytes::Bytes;
use grampus_model::cluster::Grants;
use grampus_model::{
    Actions, Change, Check, FamilySelection, Identity, MutationKind, Query, RegionId, Scope,
    TableName, TableSchema, Write,
};

/// Any one of some actions, in all of a scope.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Need {
    pub any_of: Actions,
    pub scope: Scope,
}

/// What a change needs.
pub(crate) enum ChangeNeed {
    One(Need),
    /// Any one of these actions on the table of each of these regions.
    OfRegions(Actions, Vec<RegionId>),
    /// Only to own the snapshot, which the master checks in the transaction that uses it.
    Ownership,
}

impl Need {
    pub const CLUSTER_ADMIN: Self = Self { any_of: Actions::ADMIN, scope: Scope::Cluster };

    pub fn on_table(any_of: Actions, table: &TableName) -> Self {
        Self { any_of, scope: Scope::Table(table.clone()) }
    }

    pub fn check(&self, grants: &Grants, identity: &Identity) -> Result<(), Self> {
        match grants.actions(identity, &self.scope).intersects(self.any_of) {
            true => Ok(()),
            false => Err(self.clone()),
        }
    }
}

impl fmt::Display for Need {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letters: Vec<_> = self.any_of.to_string().chars().map(String::from).collect();
        match self.any_of {
            Actions::ALL => write!(formatter, "any grant on {}", self.scope),
            _ => write!(formatter, "{} on {}", letters.join(" or "), self.scope),
        }
    }
}

pub(crate) fn create_or_admin() -> Actions {
    Actions::CREATE | Actions::ADMIN
}

/// To have any grant on a table, or on a part of it.
pub(crate) fn see(grants: &Grants, identity: &Identity, table: &TableName) -> Result<(), Need> {
    let need = Need::on_table(Actions::ALL, table);
    if grants.is_visible(identity, &need.scope) { Ok(()) } else { Err(need) }
}

/// The families to which a read must be narrowed, or `None` if it may see all. The store then opens
/// no other family, so a filter has nothing of one to test.
pub(crate) fn read(
    grants: &Grants,
    identity: &Identity,
    table: &TableName,
    query: &Query,
) -> Result<Option<Vec<FamilySelection>>, Need> {
    let Err(whole) = Need::on_table(Actions::READ, table).check(grants, identity) else {
        return Ok(None);
    };
    let readable = grants.families(identity, table, Actions::READ);
    let mut families = query.families.clone();
    families.retain(|selection| readable.contains(&selection.family));
    match query.families.first() {
        None if readable.is_empty() => Err(whole),
        None => Ok(Some(readable.into_iter().map(|it| FamilySelection::new(it, vec![])).collect())),
        Some(first) if families.is_empty() => Err(of_family(Actions::READ, table, &first.family)),
        Some(_) => Ok(Some(families)),
    }
}

/// To go on with a scan that was narrowed to `families`, or that was not.
pub(crate) fn read_on(
    grants: &Grants,
    identity: &Identity,
    table: &TableName,
    families: &[FamilySelection],
) -> Result<(), Need> {
    let whole = Need::on_table(Actions::READ, table).check(grants, identity);
    if whole.is_ok() || families.is_empty() {
        return whole;
    }
    let mut needs = families.iter().map(|it| of_family(Actions::READ, table, &it.family));
    needs.try_for_each(|need| need.check(grants, identity))
}

/// Whatever a write's answer could reveal needs `R`: a condition, and an increment or an append.
pub(crate) fn write(
    grants: &Grants,
    identity: &Identity,
    table: &TableName,
    writes: &[Write],
) -> Result<(), Need> {
    let on_table = grants.actions(identity, &Scope::Table(table.clone()));
    if on_table.contains(Actions::READ | Actions::WRITE) {
        return Ok(());
    }
    let [readable, writable] =
        [Actions::READ, Actions::WRITE].map(|action| grants.families(identity, table, action));
    let require = |action, family: Option<&[u8]>| {
        let granted = if action == Actions::READ { &readable } else { &writable };
        match family {
            _ if on_table.contains(action) => Ok(()),
            Some(family) if granted.iter().any(|granted| granted == family) => Ok(()),
            Some(family) => Err(of_family(action, table, family)),
            None => Err(Need::on_table(action, table)),
        }
    };
    for write in writes {
        if write.conditions.is_empty() && write.mutations.is_empty() {
            require(Actions::WRITE, None)?;
        }
        for condition in &write.conditions {
            match &condition.check {
                Check::Column { family, .. } => require(Actions::READ, Some(family))?,
                _ => require(Actions::READ, None)?,
            }
        }
        for mutation in &write.mutations {
            if mutation.cells.is_empty() {
                require(Actions::WRITE, None)?;
            }
            for cell in mutation.cells.iter() {
                require(Actions::WRITE, Some(cell.family()))?;
                if let MutationKind::Increment | MutationKind::Append = mutation.kind {
                    require(Actions::READ, Some(cell.family()))?;
                }
            }
        }
    }
    Ok(())
}

fn of_family(any_of: Actions, table: &TableName, family: &[u8]) -> Need {
    Need { any_of, scope: Scope::Family(table.clone(), Bytes::copy_from_slice(family)) }
}

/// A kind of change that is not named here is for the cluster's administrators alone.
pub(crate) fn change(change: &Change) -> ChangeNeed {
    let of_region = |actions, region: &RegionId| ChangeNeed::OfRegions(actions, vec![*region]);
    ChangeNeed::One(match change {
        Change::CreateTable { schema: TableSchema { name: table, .. }, .. }
        | Change::CloneSnapshot { table, .. } => {
            Need { any_of: create_or_admin(), scope: Scope::Namespace(table.namespace().into()) }
        }
        Change::ModifyTable(TableSchema { name: table, .. })
        | Change::AddFamily { table, .. }
        | Change::DisableTable(table)
        | Change::EnableTable(table)
        | Change::TruncateTable { table, .. }
        | Change::DeleteTable(table)
        | Change::FlushTable(table)
        | Change::CompactTable { table, .. } => Need::on_table(create_or_admin(), table),
        Change::ModifyFamily { table, family } => of_family(create_or_admin(), table, &family.name),
        Change::DeleteFamily { table, family } => of_family(create_or_admin(), table, family),
        Change::TakeSnapshot { table, .. } | Change::RestoreSnapshot { table, .. } => {
            Need::on_table(Actions::ADMIN, table)
        }
        Change::DeleteSnapshot(_) => return ChangeNeed::Ownership,
        Change::SplitRegion { region, .. }
        | Change::MoveRegion { region, .. }
        | Change::UnassignRegion(region)
        | Change::AssignRegion(region) => return of_region(Actions::ADMIN, region),
        Change::TruncateRegion(region) => return of_region(create_or_admin(), region),
        Change::MergeRegions(regions) => {
            return ChangeNeed::OfRegions(Actions::ADMIN, regions.clone());
        }
        _ => Need::CLUSTER_ADMIN,
    })
}
