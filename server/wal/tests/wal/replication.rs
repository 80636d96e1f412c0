//! Appends to a majority, and members that are slow, away, damaged or in doubt.

use futures::FutureExt;
use futures::future::join_all;
use grampus_env::sim;
use grampus_model::ErrorKind;
use grampus_model::cluster::{Append, Appended, PageEnd};

use super::cluster::{Cluster, Server, behind, ensemble};
use super::*;

/// Seals a replica, and checks that it has every entry without a doubt.
async fn assert_whole(holder: &Server, writer: &Server) {
    holder.volume.seal_log(writer.log.id()).await.unwrap();
    let page = page(&holder.volume, writer.log.id()).await.unwrap();
    assert_eq!((page.next, page.end), (writer.log.end(), PageEnd::End));
}

fn large(number: u64, size_bytes: usize) -> LogEntry {
    LogEntry { payload: vec![number as u8 + 1; size_bytes].into(), ..entry(number) }
}

#[test]
fn nothing_is_taken_until_a_majority_of_the_seats_is_filled() {
    sim::run(1, |world| async move {
        let cluster = Cluster::new(&world, true);
        let (a, b) = (cluster.start("a").await, cluster.start("b").await);
        assert!(write(&a.log, &entry(0)).await.unwrap_err().is_retryable());
        cluster.register(&a, 3);
        assert!(write(&a.log, &entry(0)).await.unwrap_err().is_retryable());
        assert!(!a.log.has_grant());
        cluster.change(&a, ensemble(2, &[&a, &b])).await;
        write_all(&a.log, 0..3).await;
        assert!(a.log.has_grant());
    });
}

#[test]
fn one_member_that_is_dead_frozen_or_slow_stalls_nothing() {
    let faults: [fn(&[Server; 3]); 4] = [
        |[_, b, _]| b.machine.kill(),
        |[_, b, _]| b.machine.pause(),
        |[_, b, _]| b.machine.set_disk_delay_ms(Some(9000..=9000)),
        |[a, _, _]| a.machine.set_disk_delay_ms(Some(9000..=9000)),
    ];
    for fault in faults {
        sim::run(1, |world| async move {
            let mut cluster = Cluster::new(&world, true);
            cluster.options.segment_bytes = 64 << 10;
            let servers = cluster.three().await;
            let a = &servers[0];
            write_all(&a.log, 0..1).await;
            fault(&servers);
            for number in 1..30 {
                let entry = entry(number);
                let written = a.env.timeout(Duration::from_millis(50), write(&a.log, &entry));
                assert!(written.await.unwrap().is_ok() && a.log.has_grant());
                world.sleep(Duration::from_millis(200)).await;
                a.log.health();
            }
            assert_eq!(behind(a).len(), 1);
        });
    }
}

#[test]
fn the_peers_share_one_batch_and_writers_share_a_call() {
    sim::run(1, |world| async move {
        let cluster = Cluster::new(&world, true);
        let [a, ..] = cluster.three().await;
        world.sleep(Duration::from_millis(100)).await;
        let mut room = a.log.reserve(1000, 10).await.unwrap();
        for number in 0..10 {
            a.log.append(&mut room, RegionId(1), Sequence(number), &[1; 100], false);
        }
        cluster.caught_up(&a).await;
        let appends = cluster.facts.lock().appends.clone();
        let batches = appends.iter().map(|(_, it)| &it.bytes).filter(|bytes| !bytes.is_empty());
        let places: Vec<_> = batches.map(|bytes| bytes.as_ptr_range()).collect();
        assert!(places.len() == 2 && places[0] == places[1], "{places:?}");
    });
}

#[test]
fn a_member_that_the_majority_did_not_need_gets_fewer_appends_and_all_entries() {
    sim::run(1, |world| async move {
        let cluster = Cluster::new(&world, true);
        let [a, _b, c] = cluster.three().await;
        write_all(&a.log, 0..300).await;
        cluster.caught_up(&a).await;
        let appends = cluster.facts.lock().appends.clone();
        let with_entries = appends.iter().filter(|(_, append)| !append.bytes.is_empty()).count();
        assert!((300..520).contains(&with_entries), "{with_entries}");
        assert_whole(&c, &a).await;
    });
}

#[test]
fn without_a_majority_writes_are_refused_and_those_that_were_taken_commit_later() {
    sim::run(1, |world| async move {
        let cluster = Cluster::new(&world, true);
        let [a, ..] = cluster.three().await;
        world.partition("a", "b");
        world.partition("a", "c");
        let place = append(&a.log, &entry(0), false).await.unwrap();
        world.sleep(Duration::from_secs(4)).await;
        let error = a.log.reserve(1, 1).await.err().unwrap();
        assert!(error.is_retryable() && error.message().contains("b does not answer"), "{error}");
        assert!(a.log.wait(place.end).now_or_never().is_none());
        world.heal("a", "c");
        a.log.wait(place.end).await.unwrap();
        write_all(&a.log, 1..2).await;
    });
}

#[test]
fn closing_gives_up_without_a_majority() {
    sim::run(1, |world| async move {
        let cluster = Cluster::new(&world, true);
        let [a, b, c] = cluster.three().await;
        [b, c].iter().for_each(|peer| peer.machine.pause());
        let place = append(&a.log, &entry(0), false).await.unwrap();
        let (waited, closed) = futures::join!(a.log.wait(place.end), a.log.close());
        assert!(waited.is_err() && closed.is_err());
    });
}

#[test]
fn the_run_ends_if_entries_wait_for_full_disks_for_ever() {
    sim::run(1, |world| async move {
        let cluster = Cluster::new(&world, true);
        let [a, b, c] = cluster.three().await;
        [&b, &c].iter().for_each(|peer| peer.machine.set_disk_capacity(Some(0)));
        assert!(write(&a.log, &entry(1)).await.unwrap_err().message().contains("stayed full"));
        cluster.stop(&a, Machine::kill);
        assert_eq!(cluster.replay(&b, &cluster.close(&a)).await.unwrap(), []);
    });
}

#[test]
fn a_member_that_returns_is_caught_up_from_the_disk_in_bounded_calls() {
    sim::run(1, |world| async move {
        let mut cluster = Cluster::new(&world, false);
        cluster.options.segment_bytes = 1 << 20;
        let [a, b, _] = cluster.three().await;
        write_all(&a.log, 0..3).await;
        cluster.stop(&b, Machine::kill);
        world.sleep(Duration::from_secs(4)).await;
        let sizes = [3 << 19, 3 << 19, 3 << 19, 5 << 20, 100];
        let written: Vec<_> = (3..).zip(sizes).map(|(number, size)| large(number, size)).collect();
        for result in join_all(written.iter().map(|entry| write(&a.log, entry))).await {
            result.unwrap();
        }
        let b = cluster.start("b").await;
        cluster.caught_up(&a).await;
        for (_, append) in &cluster.facts.lock().appends {
            assert!(append.bytes.len() <= 4 << 20 || append.bytes.len() == (5 << 20) + 52);
        }

        cluster.stop(&a, Machine::kill);
        let source = source(a.log.id(), START, alone(&b.volume));
        let mut found = cluster.replay(&b, &source).await.unwrap();
        found.sort_by_key(|entry| entry.sequence);
        assert!(found == [entries(0..3), written].concat());
    });
}

#[test]
fn members_trim_and_one_that_ends_before_the_trim_point_starts_anew() {
    sim::run(1, |world| async move {
        let cluster = Cluster::new(&world, true);
        let [a, b, c] = cluster.three().await;
        write_all(&a.log, 0..10).await;
        cluster.stop(&c, Machine::lose_power);
        let places = write_all(&a.log, 10..100).await;
        let (start, before) = (places[70].start, segments_of(&b.machine, a.log.id()).len());
        a.log.trim(start).await.unwrap();
        let c = cluster.start("c").await;
        cluster.caught_up(&a).await;
        cluster.stop(&a, Machine::kill);
        for peer in [b, c] {
            assert!(segments_of(&peer.machine, a.log.id()).len() < before / 2);
            let peer = cluster.restart(&peer, Machine::lose_power).await;
            let found = replay(&peer.env, &peer.volume, a.log.id(), start).await;
            assert_eq!(found.unwrap(), entries(80..100));
            assert!(replay(&peer.env, &peer.volume, a.log.id(), START).await.is_err());
        }
    });
}

#[test]
fn the_writer_repairs_a_replica_that_restarts_with_damage() {
    let harms: [fn(&Machine, LogId); 4] = [
        |machine, log| damage(machine, log, 5000),
        |machine, log| machine.remove_file(&segments_of(machine, log)[0]),
        |machine, log| machine.write_file(&segments_of(machine, log)[2], b"short"),
        |machine, log| segments_of(machine, log).iter().for_each(|it| machine.remove_file(it)),
    ];
    for harm in harms {
        sim::run(1, |world| async move {
            let cluster = Cluster::new(&world, true);
            let [a, b, _] = cluster.three().await;
            write_all(&a.log, 0..41).await;
            // The mark at the end is not synced, and a torn one would be a doubt of its own.
            assert!(a.log.end().0 % 512 < 400, "the mark must lie within one sector");
            cluster.stop(&b, Machine::kill);
            harm(&b.machine, a.log.id());
            let b = cluster.start("b").await;
            world.sleep(Duration::from_secs(4)).await;
            cluster.caught_up(&a).await;
            cluster.stop(&a, Machine::kill);
            assert_whole(&cluster.restart(&b, Machine::lose_power).await, &a).await;
        });
    }
}

#[test]
fn a_replica_that_lost_power_without_syncing_is_in_doubt_until_it_is_made_whole() {
    for is_made_whole in [false, true] {
        sim::run(1, |world| async move {
            let cluster = Cluster::new(&world, false);
            let [a, b, c] = cluster.three().await;
            world.partition("a", "c");
            write_all(&a.log, 0..20).await;
            world.partition("a", "b");
            let b = cluster.restart(&b, Machine::lose_power).await;
            let b = cluster.restart(&b, Machine::kill).await;
            if is_made_whole {
                world.heal("a", "b");
                world.sleep(Duration::from_secs(10)).await;
                assert_eq!(behind(&a), [c.volume.id()]);
                return assert_whole(&b, &a).await;
            }
            let error = cluster.replay(&b, &cluster.close(&a)).await.unwrap_err();
            assert!(error.message().contains("may have lost entries"), "{error}");
            world.heal_all();
            assert_eq!(cluster.replay(&b, &cluster.close(&a)).await.unwrap(), entries(0..20));
        });
    }
}

#[test]
fn a_late_answer_to_an_old_doubt_does_not_lift_a_new_one() {
    sim::run(1, |world| async move {
        let cluster = Cluster::new(&world, false);
        let [a, b, _] = cluster.three().await;
        write_all(&a.log, 0..5).await;
        cluster.caught_up(&a).await;
        let b = cluster.restart(&b, Machine::lose_power).await;
        world.sleep(Duration::from_secs(5)).await;
        write_all(&a.log, 5..10).await;
        cluster.caught_up(&a).await;
        cluster.stop(&a, Machine::kill);
        let b = cluster.restart(&b, Machine::lose_power).await;
        let appends = cluster.facts.lock().appends.clone();
        let (_, late) = appends.into_iter().rfind(|(_, it)| it.whole_at.is_some()).unwrap();
        let answer = b.volume.append(late).await.unwrap();
        assert!(matches!(answer, Appended::Open { doubt: Some(_), .. }), "{answer:?}");
    });
}

#[test]
fn a_replica_skips_what_it_has_and_takes_nothing_damaged_misplaced_or_for_another() {
    sim::run(1, |world| async move {
        let cluster = Cluster::new(&world, true);
        let [a, ..] = cluster.three().await;
        world.partition("a", "c");
        let places = write_all(&a.log, 1..3).await;
        let mut appends = cluster.facts.lock().appends.clone();
        appends.retain(|(to, append)| to == "b" && !append.bytes.is_empty());
        let d = cluster.start("d").await;
        let [first, second] =
            [0, 1].map(|index| Append { volume: d.volume.id(), ..appends[index].1.clone() });
        let open = |end| Ok(Appended::Open { end, doubt: None });

        assert!(d.volume.append(appends[0].1.clone()).await.is_err());
        assert_eq!(d.volume.append(second.clone()).await, open(START));
        let cut = Append { bytes: first.bytes.slice(..100), ..first.clone() };
        for bad in [cut, Append { position: START, ..second.clone() }] {
            assert_eq!(*d.volume.append(bad).await.unwrap_err().kind(), ErrorKind::Corrupt);
        }
        assert!(d.volume.append(first.clone()).now_or_never().is_none());
        let both = [first.bytes.clone(), second.bytes].concat().into();
        let both = Append { bytes: both, ..first.clone() };
        assert_eq!(d.volume.append(both).await, open(places[1].end));
        assert_eq!(d.volume.append(first).await, open(places[1].end));
        assert_whole(&d, &a).await;
    });
}

#[test]
fn damage_to_the_writers_own_copy_ends_the_run_and_does_not_spread() {
    sim::run(1, |world| async move {
        let cluster = Cluster::new(&world, true);
        let [a, b, _] = cluster.three().await;
        write_all(&a.log, 0..20).await;
        cluster.caught_up(&a).await;
        damage(&a.machine, a.log.id(), 3000);
        let d = cluster.start("d").await;
        a.log.guide(ensemble(3, &[&a, &b, &d])).unwrap();
        assert!(a.log.failed().await.message().contains("is damaged"));
        assert_eq!(cluster.replay(&d, &cluster.close(&a)).await.unwrap(), entries(0..20));
    });
}
