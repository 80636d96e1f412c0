//! The Rust client over gRPC, on rows like YCSB's, with keys chosen evenly.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures::TryStreamExt;
use futures::future::join_all;
use grampus_client::{Client, FamilySchema, Get, Put, Scan, Table, TableSchema};

use super::driver::{BATCH_THREADS, ROWS_PER_BATCH, Stretch};
use super::{MEMORY_BYTES, Plan, REGIONS};
use crate::{Comparison, Server, Usage, block_on};

const FIELDS: usize = 10;

pub(super) fn over_grpc(plan: &Plan) -> Comparison {
    let grampus = plan.grampus(MEMORY_BYTES).started();
    let client = block_on(Client::connect(grampus.grpc_address())).expect("a client");
    let schema = TableSchema::new("t".parse().expect("a name"), [FamilySchema::new("f")]);
    let splits: Vec<_> =
        (1..REGIONS).map(|at| format!("user{:019}", u64::MAX / 2 / REGIONS * at)).collect();
    block_on(client.admin().create_table_with_splits(schema, splits)).expect("a new table");
    let (table, usage) = (&client.table("t").expect("a name"), grampus.process().usage());

    let loaded = AtomicU64::new(0);
    let load = async || {
        let first = loaded.fetch_add(ROWS_PER_BATCH, Relaxed);
        if first >= plan.rows {
            return None;
        }
        let puts = (first..first + ROWS_PER_BATCH).map(|row| put(row, FIELDS));
        for outcome in table.batch(puts).await {
            outcome.expect("a write");
        }
        Some(ROWS_PER_BATCH)
    };
    let (start, cpu_before) = (Instant::now(), usage.cpu_time());
    let load = run("load", usage, BATCH_THREADS, load);
    block_on(client.admin().flush_table("t")).expect("a flush");
    let (elapsed, server_cpu) = (start.elapsed(), usage.cpu_time() - cpu_before);
    let mut figures = Vec::from(Stretch { elapsed, server_cpu, ..load }.figures());

    for workload in ["get", "multi-get", "short-scan", "put"] {
        let tasks = if workload == "multi-get" { BATCH_THREADS } else { plan.threads };
        let run_for = |duration: Duration| {
            let end = Instant::now() + duration;
            run(workload, usage, tasks, async || match Instant::now() < end {
                true => Some(call(table, workload, plan.rows).await),
                false => None,
            })
        };
        // Only the cache needs a warm-up.
        run_for(plan.measured / 4);
        figures.extend(run_for(plan.measured).figures());
    }
    Comparison(vec![("Grampus", figures)])
}

/// Makes one call, and says how many operations that was.
async fn call(table: &Table, workload: &str, rows: u64) -> u64 {
    let any_row = || fastrand::u64(0..rows);
    match workload {
        "get" => assert!(table.get(Get::new(key(any_row()))).await.expect("a read").is_some()),
        "multi-get" => {
            let gets = (0..ROWS_PER_BATCH).map(|_| Get::new(key(any_row())));
            let found = table.get_many(gets).await;
            assert!(found.into_iter().all(|row| row.expect("a read").is_some()));
            return ROWS_PER_BATCH;
        }
        "short-scan" => {
            let scan = Scan::range(key(any_row())..).limit(fastrand::u64(1..=100));
            let found: Vec<_> = table.scan(scan).try_collect().await.expect("a scan");
            assert!(!found.is_empty());
        }
        _ => table.put(put(any_row(), 1)).await.expect("a write"),
    }
    1
}

/// Has each task make calls until one gives `None`.
fn run(workload: &str, server: Usage, tasks: u32, call: impl AsyncFn() -> Option<u64>) -> Stretch {
    let (start, cpu_before) = (Instant::now(), server.cpu_time());
    let task = async |_| {
        let (mut calls, mut since) = (Vec::new(), Instant::now());
        while let Some(operations) = call().await {
            calls.push((std::mem::replace(&mut since, Instant::now()).elapsed(), operations));
        }
        calls
    };
    let mut calls = block_on(join_all((0..tasks).map(task))).concat();
    let (elapsed, server_cpu) = (start.elapsed(), server.cpu_time() - cpu_before);
    calls.sort();
    let [p99, p999] = [990, 999].map(|thousandths| calls[calls.len() * thousandths / 1000].0);
    let operations = calls.iter().map(|(_, operations)| operations).sum();
    Stretch { workload: workload.to_owned(), operations, elapsed, server_cpu, p99, p999 }
}

/// Keys are scattered, as YCSB's are.
fn key(row: u64) -> String {
    format!("user{:019}", row.wrapping_mul(0x9E37_79B9_7F4A_7C15) / 2)
}

fn put(row: u64, fields: usize) -> Put {
    (0..fields).fold(Put::new(key(row)), |put, field| {
        let mut value = vec![0; 100];
        fastrand::fill(&mut value);
        put.column("f", format!("field{field}"), value)
    })
}
