//! Where a cursor is sent, and how that picks an entry in each index block on the way.

use grampus_model::{CellKind, Key};

use crate::index::IndexBlock;

/// The cell that a seek looks for.
#[derive(Clone, Copy, Debug)]
pub enum Target<K> {
    /// The first cell.
    First,
    /// The first cell that is not before a key.
    From(K),
    /// The last cell that is before a key.
    Before(K),
    /// The last cell.
    Last,
}

impl<K> Target<K> {
    fn map<'a, T>(&'a self, convert: impl FnOnce(&'a K) -> T) -> Target<T> {
        match self {
            Self::First => Target::First,
            Self::From(key) => Target::From(convert(key)),
            Self::Before(key) => Target::Before(convert(key)),
            Self::Last => Target::Last,
        }
    }
}

impl Target<&Key<'_>> {
    /// A copy that can wait for a read.
    pub fn save(&self) -> SavedTarget {
        SavedTarget(self.map(|key| SavedKey {
            parts: [key.row, key.family, key.qualifier].map(Box::from),
            timestamp: key.timestamp,
            kind: key.kind,
        }))
    }

    /// The entry below which the target is, unless it is just beyond the end of that entry's cells.
    #[inline]
    pub(crate) fn choose(&self, index: &IndexBlock) -> usize {
        // Cells with equal keys may lie on both sides of an entry with that key, so the search
        // starts before it. No cell equals a shortened key, which saves a get that read.
        let found = match *self {
            Self::First => None,
            Self::From(key) if key.kind == CellKind::Maximum => {
                index.last_near(key.row, |entry| entry <= *key)
            }
            Self::From(key) | Self::Before(key) => index.last_near(key.row, |entry| entry < *key),
            Self::Last => index.len().checked_sub(1),
        };
        found.unwrap_or(0)
    }
}

/// A [`Target`] that owns its key.
pub struct SavedTarget(Target<SavedKey>);

/// Not the encoded form, since the key of a seek may be past the limits of that.
struct SavedKey {
    parts: [Box<[u8]>; 3],
    timestamp: i64,
    kind: CellKind,
}

impl SavedTarget {
    /// Calls `seek` with the target.
    pub fn with<T>(&self, seek: impl FnOnce(Target<&Key<'_>>) -> T) -> T {
        let target = self.0.map(|saved| {
            let [row, family, qualifier] = &saved.parts;
            Key { row, family, qualifier, timestamp: saved.timestamp, kind: saved.kind }
        });
        seek(target.map(|key| key))
    }
}
