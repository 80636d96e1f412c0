//! When the balancer runs, and how it moves regions.

use grampus_catalog::ProcedureKind;
use grampus_model::{Admin, Balanced, Switch};

use crate::cluster::*;

#[test]
fn a_new_server_gets_its_share_of_each_table_within_seconds_by_few_moves_at_a_time() {
    run(1, async |cluster| {
        cluster.start(&["a", "b", "c"]).await;
        cluster.create_table("t", 120).await;
        cluster.create_table("u", 24).await;
        let (new, start) = (cluster.start_server("d"), cluster.world.elapsed());
        cluster.world.until(|| new.region_count() > 0).await;
        while new.region_count() < 36 {
            let catalog = cluster.catalog().await;
            let running = catalog.running_procedures();
            assert!(running.filter(|it| it.kind == ProcedureKind::MoveRegion).count() <= 16);
            assert!(cluster.world.elapsed() - start < seconds(12));
        }
        cluster.world.sleep(seconds(400)).await;
        assert_eq!(*cluster.opens.lock(), 144 + 36);
        assert_eq!(cluster.catalog().await.share_of(&"u".parse().unwrap(), new.log), 6);
    });
}

#[test]
fn the_switch_stops_all_but_a_dry_run_and_a_request_is_carried_out_at_once() {
    run(1, async |cluster| {
        cluster.start(&["a", "b", "c"]).await;
        cluster.create_table("t", 120).await;
        let (master, context) = (cluster.active(), context());
        master.set_switch(&context, Switch::Balancer, false).await.unwrap();
        let new = cluster.start_server("d");
        cluster.world.sleep(seconds(100)).await;
        assert_eq!(master.balance(&context, false).await, Ok(Balanced::default()));
        let planned = Balanced { has_run: true, moves_planned: 30, moves_started: 0 };
        assert_eq!(master.balance(&context, true).await, Ok(planned));
        assert_eq!(new.region_count(), 0);

        master.set_switch(&context, Switch::Balancer, true).await.unwrap();
        let started = master.balance(&context, false).await.unwrap();
        assert_eq!(started, Balanced { moves_started: 16, ..planned });
        assert!(cluster.time_until(|| new.region_count() == 30).await < seconds(3));
    });
}

#[test]
fn hot_regions_are_spread_and_then_left_alone() {
    run(3, async |cluster| {
        cluster.start(&["a", "b", "c"]).await;
        cluster.create_table("t", 12).await;
        let hot: Vec<_> = cluster.server("a").state.lock().regions.keys().copied().collect();
        for _ in 0..300 {
            let rate = |region: &_| (*region, 500 + cluster.world.random_below(1000) as u32);
            *cluster.rates.lock() = hot.iter().map(rate).collect();
            cluster.world.sleep(seconds(1)).await;
        }
        for server in cluster.running_servers() {
            let regions = &server.state.lock().regions;
            let count = hot.iter().filter(|region| regions.contains_key(region)).count();
            assert!((1..=2).contains(&count) && regions.len() == 4);
        }
        assert_eq!(*cluster.opens.lock(), 12 + 4);
    });
}
