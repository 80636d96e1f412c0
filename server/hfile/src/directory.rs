//! Narrows a search among sorted keys before it looks at any of them.
//!
//! A cached block is seldom in the processor's cache, so each step of a binary search over its keys
//! waits for memory. A directory has one word for each row, side by side: a few bytes of the row,
//! and the position of its first key.

use std::cmp::Ordering;
use std::ops::Range;

/// The most of the rows' common start that is passed over.
const MAX_SHARED_BYTES: usize = 39;
/// No block of [`MAX_BLOCK_BYTES`](crate::frame::MAX_BLOCK_BYTES) has more keys than this counts.
const POSITION_BITS: u32 = 24;
const POSITION_MASK: u64 = (1 << POSITION_BITS) - 1;
/// To look at so many words waits for memory once, and to bisect them several times.
const LINEAR_WORDS: usize = 64;

pub(crate) struct Directory {
    shared: [u8; MAX_SHARED_BYTES],
    shared_bytes: u8,
    /// Each distinct [`digest`] of what follows `shared`, plus the first position that has it.
    words: Box<[u64]>,
}

/// The first five bytes, as a number that sorts as they do and leaves room for a position.
#[inline]
fn digest(bytes: &[u8]) -> u64 {
    let padded = bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 8];
        padded[..bytes.len()].copy_from_slice(bytes);
        padded
    });
    u64::from_be_bytes(padded) & !POSITION_MASK
}

impl Directory {
    /// Takes ascending rows, each with the position of its first key.
    pub fn new(rows: &[(&[u8], usize)]) -> Self {
        let [first, last] = [rows.first(), rows.last()].map(|row| row.map_or(&[][..], |row| row.0));
        let pairs = first.iter().zip(last).take(MAX_SHARED_BYTES);
        let shared_bytes = pairs.take_while(|(first, last)| first == last).count();
        let mut shared = [0; MAX_SHARED_BYTES];
        shared[..shared_bytes].copy_from_slice(&first[..shared_bytes]);
        let word = |(row, position): &(&[u8], usize)| {
            digest(row.get(shared_bytes..).unwrap_or_default()) | *position as u64
        };
        let mut words: Vec<_> = rows.iter().map(word).collect();
        words.dedup_by_key(|word| *word & !POSITION_MASK);
        Self { shared, shared_bytes: shared_bytes as u8, words: words.as_slice().into() }
    }

    /// Of `count` keys, those before this range have lower rows, and those after it higher ones.
    #[inline]
    pub fn narrow(&self, row: &[u8], count: usize) -> Range<usize> {
        let shared = &self.shared[..self.shared_bytes.into()];
        let (start, rest) = row.split_at(shared.len().min(row.len()));
        match start.cmp(shared) {
            Ordering::Less => return 0..0,
            Ordering::Greater => return count..count,
            Ordering::Equal => {}
        }
        let sought = digest(rest);
        let index = self.count_below(sought);
        let is_found = self.words.get(index).is_some_and(|word| word & !POSITION_MASK == sought);
        let position =
            |index: usize| self.words.get(index).map_or(count, |word| (word & POSITION_MASK) as _);
        position(index)..position(index + usize::from(is_found))
    }

    #[inline]
    fn count_below(&self, sought: u64) -> usize {
        let mut range = 0..self.words.len();
        while range.len() > LINEAR_WORDS {
            let middle = range.start + range.len() / 2;
            range =
                if self.words[middle] < sought { middle..range.end } else { range.start..middle };
        }
        range.start + self.words[range].iter().filter(|word| **word < sought).count()
    }

    /// What it holds beyond its own size.
    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.words)
    }
}
