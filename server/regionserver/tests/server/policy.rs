//! Which files a minor compaction takes.

use grampus_regionserver::{select_minor, select_routine};

type Policy = fn(&[u64]) -> Vec<usize>;

fn select_by(policy: Policy, mebibytes: &[u64]) -> Vec<usize> {
    let mut chosen = policy(&mebibytes.iter().map(|size| size << 20).collect::<Vec<_>>());
    chosen.sort_unstable();
    chosen
}

#[test]
fn on_request_three_to_ten_files_of_about_one_size_are_merged() {
    let select = |mebibytes: &[u64]| select_by(select_minor, mebibytes);
    assert_eq!(select(&[64, 64]), [0usize; 0]);
    assert_eq!(select(&[64, 60, 70]), [0, 1, 2]);
    assert_eq!(select(&[1000, 64, 200, 64]), [0usize; 0]);
    assert_eq!(select(&[1000, 64, 400, 64, 64]), [1, 3, 4]);
    assert_eq!(select(&[0, 1, 0]), [0, 1, 2]);
    assert_eq!(select(&[5; 30]).len(), 10);
}

#[test]
fn unasked_it_takes_five_unless_the_files_are_tiny_or_many() {
    let select = |mebibytes: &[u64]| select_by(select_routine, mebibytes);
    assert_eq!(select(&[64, 60, 70, 64]), [0usize; 0]);
    assert_eq!(select(&[64, 60, 300, 70, 64, 50]), [0, 1, 3, 4, 5]);
    assert_eq!(select(&[0, 64, 0, 0]), [0, 2, 3]);
    assert_eq!(select(&[6400, 6400, 6400, 640, 640, 640, 64, 64, 64]), [0usize; 0]);
    assert!(!select(&[6400, 6400, 6400, 640, 640, 640, 64, 64, 64, 64]).is_empty());
}

#[test]
fn files_and_rewrites_grow_with_the_logarithm_of_the_data() {
    const FLUSH: u64 = 64;
    let (mut files, mut rewritten) = (Vec::new(), 0);
    for flushes in 1..=2187u64 {
        files.push(FLUSH);
        while let chosen @ [_, ..] = &select_by(select_routine, &files)[..] {
            let merged: u64 = chosen.iter().rev().map(|&index| files.remove(index)).sum();
            rewritten += merged;
            files.push(merged);
        }
        assert!(files.len() <= 12, "{files:?}");
        let rewrites = rewritten as f64 / (flushes * FLUSH) as f64;
        assert!(rewrites <= (flushes as f64).log(3.5), "{rewrites} after {flushes}");
    }
}
