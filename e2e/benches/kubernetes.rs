//! `e2e/run bench-kubernetes`: what an installation takes, and how long its writers pause.

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use clap::{Parser, ValueEnum};
use grampus_e2e::Figure;
use grampus_e2e::installation::{
    CONFIG_MAP, Installation, Kubectl, Load, OPERATOR, await_leader, image, items,
};
use grampus_e2e::wait_for;
use k8s_openapi::serde_json::{self, Value, json};

/// A kubelet's figures are up to 15 s old.
const IDLE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The memory of the idle cluster and its operator.
    Memory,
    /// From three region servers to four, and back.
    Scale,
    /// A new image for all servers.
    Upgrade,
    /// `kubectl drain` of the active master's node, and that node's return.
    Drain,
    /// `kubectl delete` of a region server's claim.
    Volume,
    /// The loss of power at the active master's node.
    Death,
}

/// Installs the chart and a cluster with default settings, and prints the figures.
#[derive(Parser)]
#[command(bin_name = "e2e/run bench-kubernetes")]
struct Arguments {
    /// The parts to run [default: all]
    #[arg(value_name = "PART")]
    parts: Vec<Part>,

    /// Cargo passes this to every benchmark.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let Arguments { parts, bench } = Arguments::parse();
    // `cargo test --all-targets` runs benchmarks too, without that flag.
    let Some(kubectl) = Kubectl::from_environment().filter(|_| bench) else { return };
    let mut it = Installation::new(kubectl);
    println!("{}", Figure::HEADER);
    println!("{}", Figure::seconds("from kubectl apply to Ready", it.time_to_ready));
    for part in Part::value_variants() {
        if parts.is_empty() || parts.contains(part) {
            measure(&mut it, *part);
        }
    }
    it.remove();
}

fn measure(it: &mut Installation, part: Part) {
    if part == Part::Memory {
        return memory(it);
    }
    // One connection for each load, so that a step waits for a dead server only once.
    let loads = [CONFIG_MAP, &it.demo.quorum()].map(|kind| it.client.start_load(kind, "blocking"));
    loads.iter().for_each(|load| _ = it.client.await_progress(load));
    let (pods, node) = (it.demo.pods(), it.victim());
    match part {
        Part::Memory => unreachable!("it has no load"),
        Part::Scale => {
            it.demo.scale(4);
            it.demo.await_ready();
            let new = it.demo.host("demo-regionserver-3");
            wait_for("the new server to get regions of both tables", || {
                loads
                    .iter()
                    .all(|load| it.client.about(load, "owners").contains(&new))
                    .then_some(())
            });
            report(it, &loads, "scale out");
            it.demo.scale(3);
            it.demo.await_ready();
            report(it, &loads, "scale in");
        }
        Part::Upgrade => {
            it.demo.change(json!({"image": image("grampus:next")}));
            it.demo.await_ready();
            report(it, &loads, "rolling upgrade");
        }
        Part::Drain => {
            it.drain(&node);
            it.kubectl.run(&format!("uncordon {node}"));
            let evicted: Vec<_> = pods.into_iter().filter(|pod| pod.node == node).collect();
            it.demo.await_replacements(&evicted);
            report(it, &loads, "node drain");
        }
        Part::Volume => {
            let server = it.demo.pods_of("regionserver").remove(1);
            it.kubectl.run(&format!("delete persistentvolumeclaim {} --wait=false", server.name));
            it.demo.await_replacements(&[server]);
            report(it, &loads, "volume replacement");
        }
        Part::Death => {
            let mut victims = "a region server".to_owned();
            for (pod, name) in [
                (it.demo.active_master(), "active master"),
                (await_leader(&it.kubectl), "operator"),
            ] {
                if pod.node == node {
                    victims += &format!(", {name}");
                }
            }
            it.fault("kill-node", &node);
            report(it, &loads, &format!("dead node ({victims})"));
            // The default client would stall on its old connection once the server is back.
            loads.iter().for_each(|load| it.client.finish(load));
            it.fault("start-node", &node);
            return it.demo.await_replacements(&[]);
        }
    }
    loads.iter().for_each(|load| it.client.finish(load));
}

fn report(it: &mut Installation, loads: &[Load; 2], operation: &str) {
    for (load, client) in loads.iter().zip(["ConfigMap", "default"]) {
        let pause = it.client.await_progress(load);
        println!("{}", Figure::seconds(format!("{operation}: pause, {client} client"), pause));
    }
}

/// The working set is what `kubectl top` shows, and what counts against a limit.
fn memory(it: &Installation) {
    thread::sleep(IDLE);
    let mut totals = BTreeMap::new();
    for pod in [it.demo.pods(), it.kubectl.pods(OPERATOR)].concat() {
        let summary =
            it.kubectl.get_text(&format!("/api/v1/nodes/{}/proxy/stats/summary", pod.node));
        let summary: Value = serde_json::from_str(&summary.expect("a node")).expect("JSON");
        let stats = items(&summary["pods"]).iter().find(|it| it["podRef"]["uid"] == pod.uid);
        let bytes = stats.and_then(|stats| stats["memory"]["workingSetBytes"].as_u64());
        let group = match pod.component.as_str() {
            "master" => "2 masters",
            "regionserver" => "3 region servers",
            _ => "2 operators",
        };
        *totals.entry(group).or_default() += bytes.expect("the kubelet reports the pod's memory");
    }
    totals.insert("all 7 pods", totals.values().sum());
    for (group, bytes) in totals {
        println!("{}", Figure::mebibytes(format!("idle working set of {group}"), bytes));
    }
}
