//! Chooses the files for a minor compaction.
//!
//! Files are merged with others of about their size. So a merge multiplies the size of the file that
//! each cell is in, a cell is rewritten a logarithmic number of times, and a store has a logarithmic
//! number of files. Their age does not matter, since every cell carries its sequence number.

/// More would need too many buffers.
pub(super) const MAX_FILES: usize = 10;
/// Files below this size count as equal, since merging them costs next to nothing.
const SMALL_FILE_BYTES: u64 = 1 << 20;
/// With this many files, a store's reads cost more than eager merges do.
const CROWDED_FILES: usize = 10;
/// With this many, they suffer so much that compaction is no longer throttled.
pub(super) const URGENT_FILES: usize = 16;

/// What a group of files must be like to be merged.
struct Rule {
    min_files: usize,
    /// The most that the largest may have, in percent of the others together.
    largest_percent: u64,
    max_file_bytes: u64,
}

const EAGER: Rule = Rule { min_files: 3, largest_percent: 75, max_file_bytes: u64::MAX };
/// Files of one block are not worth keeping apart.
const TINY: Rule = Rule { max_file_bytes: 64 << 10, ..EAGER };
/// It rewrites each cell about two thirds as often.
const PATIENT: Rule = Rule { min_files: 5, largest_percent: 33, ..EAGER };

/// Given the sizes of a store's files, the indexes of those to merge when someone asks, or none.
pub fn select_minor(sizes: &[u64]) -> Vec<usize> {
    select(sizes, &EAGER).unwrap_or_default()
}

/// The same when nobody asks.
pub fn select_routine(sizes: &[u64]) -> Vec<usize> {
    let otherwise = if sizes.len() < CROWDED_FILES { &TINY } else { &EAGER };
    select(sizes, &PATIENT).or_else(|| select(sizes, otherwise)).unwrap_or_default()
}

fn select(sizes: &[u64], rule: &Rule) -> Option<Vec<usize>> {
    let eligible = sizes.iter().zip(0..).filter(|(size, _)| **size <= rule.max_file_bytes);
    let mut by_size: Vec<_> =
        eligible.map(|(&size, index)| (size.max(SMALL_FILE_BYTES), index)).collect();
    by_size.sort_unstable();
    let is_even = |group: &&[(u64, usize)]| match group {
        [others @ .., (largest, _)] => {
            100 * largest <= rule.largest_percent * others.iter().map(|(size, _)| size).sum::<u64>()
        }
        [] => false,
    };
    // The most files, and of those the smallest.
    let mut groups = (rule.min_files..=MAX_FILES).rev().flat_map(|count| by_size.windows(count));
    Some(groups.find(is_even)?.iter().map(|(_, index)| *index).collect())
}
