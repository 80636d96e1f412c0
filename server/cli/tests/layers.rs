//! The crates build on each other as docs/architecture.md says.

#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

use std::fs;
use std::path::Path;

#[test]
fn each_crate_builds_on_just_what_the_manual_lists() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let manual = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let folders = ["proto", "server"].map(|folder| fs::read_dir(root.join(folder)).unwrap());
    let crates = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    for folder in crates.chain([root.join("operator")]) {
        let name = folder.strip_prefix(&root).unwrap().display().to_string();
        let row = manual.lines().find(|line| line.starts_with(&format!("| `{name}` |")));
        let listed = row.unwrap_or_else(|| panic!("{name} is not listed")).rsplit('|').nth(1);
        let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
        let lines = manifest.lines().skip_while(|line| *line != "[dependencies]").skip(1);
        let mut used: Vec<_> = lines
            .take_while(|line| !line.starts_with('['))
            .filter_map(|line| line.strip_prefix("grampus-")?.split(['.', ' ']).next())
            .filter(|used| *used != "model" || name == "server/env")
            .collect();
        used.sort_unstable();
        let listed = listed.unwrap().trim();
        assert!(listed == "any" || listed == used.join(", "), "{name} builds on {used:?}");
    }
}
