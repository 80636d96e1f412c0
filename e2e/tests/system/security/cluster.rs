//! A cluster with mutual TLS between its servers, that authenticates its clients.

use std::fs;

use grampus_client::{Client, Increment, Scan};
use grampus_e2e::{Authority, Cluster, Gateway, Java, Site, block_on, wait_for};

use super::{ROWS, denied, https, shell};
use crate::python::pytest;

fn with_cluster(test: impl FnOnce(&Cluster, &Authority)) {
    Site::take_turn(|site| {
        let authority = Authority::default();
        let cluster = Cluster::new(site, 2, 3).secured_by(&authority).started();
        shell(&authority, &cluster.masters()[0].grpc_address(), "root", ROWS).ok();
        test(&cluster, &authority);
    });
}

#[test]
fn only_servers_reach_the_peer_port_and_a_revocation_reaches_every_server() {
    with_cluster(|cluster, authority| {
        let methods =
            ["LogHost/Append", "LogHost/AppendEach", "LogHost/Seal", "Coordinator/Commit"];
        for (node, method) in cluster.nodes().iter().flat_map(|it| methods.map(|path| (it, path))) {
            let (port, path) =
                (node.port("--peer-port"), format!("/grampus.internal.v1.peer.{method}"));
            assert_eq!(port.http_status(&path), Some(403));
            let (status, answer) = https(port, &path, &authority.folder("root"), &["--data", ""]);
            assert!(
                status == 403 && answer.contains("only for the group grampus:servers"),
                "{answer}"
            );
            assert_eq!(https(port, &path, &authority.folder("server"), &["--data", ""]).0, 200);
        }

        let address = cluster.masters()[0].grpc_address();
        let run = |user, script| shell(authority, &address, user, script).ok();
        run("root", "grant 'ada', 'C', '@default'");
        // Its creator's grant is there for the very first write, on each server.
        run("ada", "create 'u', 'f', SPLITS => ['b', 'c', 'd', 'e', 'f']; put 'u', 'a', 'f:q', 1");
        let table = authority.connect(&address, "ada").unwrap().table("u").unwrap();
        let rows = ["a", "b", "c", "d", "e", "f"];
        rows.iter().for_each(|row| _ = block_on(table.get(*row)).unwrap());
        cluster.active_master().kill();
        cluster.settle();
        block_on(
            cluster
                .client()
                .admin()
                .revoke("ada", grampus_client::Scope::Table(table.name().clone())),
        )
        .unwrap();
        for row in rows {
            denied::<()>(Err(wait_for("a denial", || block_on(table.get(row)).err())));
        }
        let page = |user| {
            https(
                cluster.region_servers()[0].port("--http-port"),
                "/",
                &authority.folder(user),
                &[],
            )
            .0
        };
        wait_for("the page", || (page("root") == 200).then_some(()));
        assert_eq!(page("ada"), 403);
    });
}

#[test]
fn certificates_and_their_authority_are_replaced_with_no_restart_and_no_failed_call() {
    with_cluster(|cluster, old| {
        let (new, address) = (Authority::default(), cluster.masters()[0].grpc_address());
        let options = old.options("root").max_retries(0);
        let table = block_on(Client::connect_with(&address, options)).unwrap().table("t").unwrap();
        let read = |authority: &Authority, file: &str| fs::read(authority.folder(file)).unwrap();
        let both = [old, &new].map(|authority| read(authority, "authority/ca.crt")).concat();
        let mut count = 0;
        let mut await_everywhere = |what, is_done: &dyn Fn(&grampus_e2e::Node) -> bool| {
            wait_for(what, || {
                count += 1;
                let row = block_on(table.increment(Increment::new("a").column("f", "n", 1)));
                assert_eq!(row.unwrap().counter("f", "n"), Some(count));
                cluster.nodes().iter().all(is_done).then_some(())
            });
        };
        let is_in = |node: &grampus_e2e::Node, authority: &Authority| {
            https(node.port("--http-port"), "/metrics", &authority.folder("root"), &[]).0 == 200
        };

        for folder in [old.folder("server"), old.folder("root"), new.folder("root")] {
            fs::write(folder.join("ca.crt"), &both).unwrap();
        }
        await_everywhere("both to be trusted", &|node| is_in(node, &new));
        fs::write(new.folder("root/ca.crt"), read(&new, "authority/ca.crt")).unwrap();
        for file in ["server/tls.key", "server/tls.crt"] {
            fs::write(old.folder(file), read(&new, file)).unwrap();
        }
        await_everywhere("the new certificate", &|node| is_in(node, &new));
        fs::write(old.folder("server/ca.crt"), read(&new, "authority/ca.crt")).unwrap();
        await_everywhere("the old authority to be refused", &|node| !is_in(node, old));
        assert!(cluster.nodes().iter().all(|node| node.restarts() == 0));

        // A server that comes back connects to all the others anew.
        cluster.region_servers()[0].kill();
        cluster.region_servers()[0].start();
        let client = new.connect(&address, "root").unwrap();
        let row = block_on(client.table("t").unwrap().scan(Scan::all()).next_row());
        assert_eq!(row.unwrap().unwrap().counter("f", "n"), Some(count));
        wait_for("a healthy cluster", || {
            block_on(client.admin().cluster_health()).ok().filter(|it| it.problems().is_empty())
        });
    });
}

#[test]
fn a_gateway_passes_each_call_on_in_its_users_name() {
    with_cluster(|cluster, authority| {
        let address = cluster.masters()[0].grpc_address();
        let tls = format!("--tls={}", authority.folder("server").display());
        let gateway = Gateway::start_with(&address, &[&tls, "--clients=authenticated"]);
        ["ada", "nobody"]
            .into_iter()
            .for_each(|user| _ = authority.issue(user, &["--group=staff"]));
        let certificates = authority.folder("").display().to_string();
        let java = || Java::junit(&["security.AccessTest"]).property("certificates", &certificates);
        java().against(&gateway).run();
        java().against_cluster(cluster).property("registry", "rpc").run();
        shell(authority, &gateway.grpc_address(), "root", "grant 'ada', 'R', 't', 'f'").ok();
        pytest(Some("test_security.py"), &gateway.thrift, &[("CERTIFICATES", &certificates)]);
        let page = |user| https(&gateway.http, "/", &authority.folder(user), &[]).0;
        assert_eq!(["root", "ada"].map(page), [200, 403]);
    });
}
