//! Peak resident memory stays within `--memory`, whatever the size of the data.

use grampus_e2e::{Grampus, Java, Server, is_full};

fn run(class: &str, budget_mebibytes: u64) {
    let grampus = Grampus::new().flag("--memory", format!("{budget_mebibytes}MiB"));
    let grampus = grampus.flag("--wal-sync", "never").started();
    let peak_mebibytes = || grampus.process().usage().peak_memory_bytes().div_ceil(1 << 20);
    let java = Java::junit(&[class]).property("budget.bytes", budget_mebibytes << 20);
    java.against(&grampus).run_answering(|note| println!("{note}: {} MiB", peak_mebibytes()));

    let peak = peak_mebibytes();
    println!("{class}: a peak of {peak} MiB, with a budget of {budget_mebibytes} MiB");
    assert!(peak <= budget_mebibytes, "the peak is past the budget");
}

#[test]
fn table_ten_times_the_budget() {
    run("memory.LargeTableTest", if is_full() { 256 } else { 128 });
}

#[test]
fn row_of_a_million_columns() {
    run("memory.WideRowTest", 128);
}
