//! What a running filter says about a row or a cell.

use bytes::Bytes;
use grampus_model::Cell;

/// What a filter makes of a row's key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RowVerdict {
    /// Look at its cells.
    Read,
    /// Go to the next row.
    Skip,
    /// No row passes before this border. A forward scan goes on at the first row from there, and
    /// a reversed one at the last row below it.
    SkipTo(Bytes),
    /// No more rows pass.
    Done,
}

/// How much a scan may pass over, starting with the cell that it is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skip {
    /// That cell.
    Cell,
    /// The rest of its column.
    Column,
    /// The rest of its family in this row.
    Family,
}

/// What becomes of a cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// Whether it is in the result.
    pub include: bool,
    /// Where the scan goes on.
    pub skip: Skip,
}

impl Verdict {
    /// Takes the cell, and goes on with the next.
    pub const INCLUDE: Self = Self { include: true, skip: Skip::Cell };

    /// Leaves the cell out.
    pub const fn exclude(skip: Skip) -> Self {
        Self { include: false, skip }
    }

    /// What both verdicts allow.
    #[must_use]
    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self { include: self.include && other.include, skip: self.skip.max(other.skip) }
    }

    /// What either verdict allows.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self { include: self.include || other.include, skip: self.skip.min(other.skip) }
    }
}

/// What a filter makes of a cell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CellVerdict {
    /// Take it or leave it.
    Judged(Verdict),
    /// No cell of this row and family passes before this qualifier, which is above the cell's.
    SkipTo(Bytes),
}

impl CellVerdict {
    pub(crate) const INCLUDE: Self = Self::Judged(Verdict::INCLUDE);
    pub(crate) const INCLUDE_ONE_VERSION: Self =
        Self::Judged(Verdict { include: true, skip: Skip::Column });

    pub(crate) const fn exclude(skip: Skip) -> Self {
        Self::Judged(Verdict::exclude(skip))
    }

    pub(crate) const fn include_if(passes: bool, otherwise: Skip) -> Self {
        if passes { Self::INCLUDE } else { Self::exclude(otherwise) }
    }

    #[inline]
    pub(crate) fn includes(&self) -> bool {
        matches!(self, Self::Judged(verdict) if verdict.include)
    }

    /// Whether this verdict, given on a column, also passes over a later cell of the row.
    pub(crate) fn covers(&self, family: &[u8], qualifier: &[u8], later: Cell<'_>) -> bool {
        let is_within_reach = match self {
            Self::Judged(Verdict { skip: Skip::Cell, .. }) => false,
            Self::Judged(Verdict { skip: Skip::Column, .. }) => later.qualifier() == qualifier,
            Self::Judged(Verdict { skip: Skip::Family, .. }) => true,
            Self::SkipTo(border) => later.qualifier() < &border[..],
        };
        is_within_reach && later.family() == family
    }

    /// The verdict of a scan that steps to the next cell in place of seeking.
    #[inline]
    pub(crate) fn without_seek(&self) -> Verdict {
        match self {
            Self::Judged(verdict) => *verdict,
            Self::SkipTo(_) => Verdict::exclude(Skip::Cell),
        }
    }
}
