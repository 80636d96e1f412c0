//! A way to something in the memory cache that spares the search for it.
//!
//! A get asks every file of its store, and each search of a large cache waits for memory several
//! times. A shortcut keeps nothing alive, so the cache still decides what stays.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// The cache sees this many uses of what is new to it, and then one in so many.
const SAMPLING: u32 = 8;

pub(super) struct Shortcut<T>(Mutex<Way<T>>);

struct Way<T> {
    target: Weak<T>,
    uses: u32,
}

impl<T> Default for Shortcut<T> {
    fn default() -> Self {
        Self(Mutex::new(Way { target: Weak::new(), uses: 0 }))
    }
}

impl<T> Shortcut<T> {
    /// What `search` finds, which must always be the same thing.
    #[inline]
    pub fn get(&self, search: impl FnOnce() -> Option<Arc<T>>) -> Option<Arc<T>> {
        let Some(mut way) = self.0.try_lock() else { return search() };
        let known = way.target.upgrade();
        way.uses = if known.is_some() { way.uses.wrapping_add(1) } else { 0 };
        if way.uses > SAMPLING && !way.uses.is_multiple_of(SAMPLING) {
            return known;
        }
        let found = search();
        way.target = found.as_ref().map_or_else(Weak::new, Arc::downgrade);
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_sees_the_first_uses_and_some_others_and_may_evict() {
        let (shortcut, mut searches) = (Shortcut::default(), 0);
        let mut get = |cached: &Option<Arc<u8>>| {
            let found = shortcut.get(|| {
                searches += 1;
                cached.clone()
            });
            (found.map(|found| *found), searches)
        };
        let mut cached = Some(Arc::new(1));
        (1..=9).for_each(|count| assert_eq!(get(&cached), (Some(1), count)));
        (1..80).for_each(|_| assert_eq!(get(&cached).0, Some(1)));
        assert_eq!(get(&cached), (Some(1), 19));
        cached = None;
        assert_eq!(get(&cached), (None, 20));
    }
}
