//! What writes are refused, and what those that read first come to.

use grampus_model::cluster::Epoch;
use grampus_model::*;
use grampus_store::{NONCE_LIFETIME, Region};

use crate::fixture::*;

fn conditional(operator: CompareOperator, operand: &str, mutation: Mutation) -> Write {
    let comparison =
        Comparison { operator, comparator: Comparator::Binary(operand.to_owned().into()) };
    let check = Check::Column { family: "f".into(), qualifier: "x".into(), comparison };
    let condition = Condition { row: mutation.row.clone(), check, time_range: TimeRange::ALL };
    let mut write = Write::from(mutation);
    write.conditions.push(condition);
    write
}

#[test]
fn a_bad_write_fails_alone_and_says_why() {
    with_region(&[], async |test| {
        let mut foreign = put("other", "f:x=a");
        foreign.row = "r".into();
        let big = format!("f:x={}", "v".repeat(MAX_CELL_BYTES));
        let cases = [
            (put("r", "h:x=a"), ErrorKind::NoSuchFamily, "family h"),
            (put("r", ".nonces:x=a"), ErrorKind::NoSuchFamily, "family .nonces"),
            (put("zzz", "f:x=a"), ErrorKind::WrongRegion, "row zzz"),
            (put("", "f:x=a"), ErrorKind::InvalidArgument, "empty"),
            (put(&"r".repeat(MAX_ROW_BYTES + 1), "f:x=a"), ErrorKind::InvalidArgument, "32767"),
            (put("r", ""), ErrorKind::InvalidArgument, "no cells"),
            (put("r", "f:x@-1=a"), ErrorKind::InvalidArgument, "negative"),
            (put("r", &big), ErrorKind::InvalidArgument, "exceeds limit"),
            (foreign, ErrorKind::InvalidArgument, "another row"),
        ];
        for (bad, kind, words) in cases {
            let batch = [put("r", "f:a@1=a"), bad, put("r", "f:b@1=b")].map(Write::from);
            let outcomes = test.region.write(&test.log, &batch).await.unwrap();
            let error = outcomes[1].as_ref().unwrap_err();
            assert!(*error.kind() == kind && error.message().contains(words), "{error:?}");
            assert!(outcomes[0].is_ok() && outcomes[2].is_ok());
        }
        assert_eq!(test.raw().await, "f:a@1=a f:b@1=b");
    });
}

#[test]
fn a_put_may_carry_delete_markers() {
    with_region(&[], async |test| {
        test.write(put("r", "f:x@1=a f:y@1=b")).await;
        test.write(mutation(MutationKind::Put, CellKind::DeleteColumn, "r", "f:x")).await;
        assert_eq!(test.get("r").await, "f:y@1=b");
    });
}

#[test]
fn a_condition_has_the_given_value_on_the_left_and_takes_empty_for_absent() {
    use CompareOperator::*;
    with_region(&[], async |test| {
        test.write(put("empty", "f:x=")).await;
        test.write(put("m", "f:x=m")).await;
        for (operator, operand, expected) in [
            (Equal, "", [true, true, false]),
            (NotEqual, "", [false, false, true]),
            (NotEqual, "x", [false, true, true]),
            (Less, "a", [false, false, true]),
        ] {
            for (row, expected) in ["absent", "empty", "m"].into_iter().zip(expected) {
                let outcome = test.write(conditional(operator, operand, put(row, "g:y=1"))).await;
                assert_eq!(outcome.applied, expected, "{operand:?} {operator:?} {row}");
            }
        }
    });
}

#[test]
fn increments_and_checked_puts_land_on_top_of_a_cell_from_the_future() {
    with_region(&[], async |test| {
        let ahead = test.now_ms() + 3_600_000;
        test.write(increment("a", &format!("f:x@{ahead}=5"))).await;
        test.write(increment("a", "f:x=1")).await;
        test.write(increment("a", "f:x=1")).await;
        assert_eq!(number(&test.cells("a", Query::default()).await), 7);
        test.write(put("b", &format!("f:x@{ahead}=old"))).await;
        test.write(conditional(CompareOperator::Equal, "old", put("b", "f:x=new"))).await;
        assert_eq!(test.get("b").await, format!("f:x@{ahead}=new"));
    });
}

#[test]
fn an_increment_of_what_is_no_number_writes_no_column() {
    with_region(&[], async |test| {
        test.write(put("r", "f:x@1=7")).await;
        let error = test.try_write(increment("r", "f:a=1 f:x=1")).await.unwrap_err();
        assert!(error.message().contains("1 bytes wide"), "{error}");
        assert_eq!(test.get("r").await, "f:x@1=7");
    });
}

#[test]
fn a_nonce_gives_the_first_result_after_flush_compaction_and_replay_until_it_expires() {
    with_region(&[], async |test| {
        let mut write = Write::from(increment("r", "f:x=1"));
        write.nonce = Some(Nonce { group: 7, value: 8 });
        assert_eq!(number(&test.write(write.clone()).await.cells), 1);
        test.write(increment("r", "f:x=10")).await;
        assert_eq!(number(&test.write(write.clone()).await.cells), 1);
        test.flush().await;
        test.compact(0).await;
        assert_eq!(number(&test.write(write.clone()).await.cells), 1);

        let mut assignment = test.assignment.clone();
        assignment.epoch = Epoch(2);
        let recovered = Region::open(&test.engine, &assignment).unwrap();
        for (sequence, edit) in test.log.edits.lock().iter() {
            recovered.replay(*sequence, edit).unwrap();
        }
        let mut repeat = recovered.write(&test.log, &[write.clone()]).await.unwrap();
        assert_eq!(number(&repeat.remove(0).unwrap().cells), 1);
        assert_eq!(number(&recovered.get(&Get::new("r")).await.unwrap()), 11);

        test.world.sleep(NONCE_LIFETIME * 2).await;
        assert_eq!(number(&test.write(write).await.cells), 12);
    });
}

#[test]
fn only_writes_that_skip_the_log_are_missing_from_it() {
    with_region(&[], async |test| {
        let batch =
            [Durability::SkipWal, Durability::AsyncWal, Durability::UseDefault].map(|level| {
                let mut mutation = put("r", &format!("f:{level:?}@1"));
                mutation.durability = level;
                Write::from(mutation)
            });
        test.region.write(&test.log, &batch).await.unwrap();
        let edits = test.log.edits.lock().clone();
        let cells = |edit: &[u8]| Cells::parse(edit[size_of::<i64>()..].to_vec().into()).unwrap();
        let logged = edits.iter().map(|(_, edit)| show(&cells(edit)));
        assert_eq!(logged.collect::<Vec<_>>(), ["f:AsyncWal@1=", "f:UseDefault@1="]);
        assert_eq!(test.get("r").await, "f:AsyncWal@1= f:SkipWal@1= f:UseDefault@1=");
    });
}

#[test]
fn a_batch_whose_results_pass_the_limit_is_told_to_send_the_rest_again() {
    with_region(&[], async |test| {
        let cells = format!("f:x={}", "v".repeat(200_000));
        let append = Write::from(mutation(MutationKind::Append, CellKind::Put, "r", &cells));
        let outcomes = test.region.write(&test.log, &vec![append; 5]).await.unwrap();
        let refusals: Vec<_> =
            outcomes.iter().map(|each| each.as_ref().err().map(Error::kind)).collect();
        assert_eq!(refusals, [None, None, None, Some(&ErrorKind::Busy), Some(&ErrorKind::Busy)]);
        assert_eq!(test.cells("r", Query::default()).await.value("f", "x").unwrap().len(), 600_000);
    });
}
