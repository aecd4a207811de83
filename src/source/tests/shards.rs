//! The backups of shards give what the cluster holds, or the run fails with the remedies.

use ::bson::Bson;

use super::*;

fn sharded() -> Selection {
    Selection {
        shards: true,
        ..Selection::default()
    }
}

/// The shard `a` owns the `_id`s of `db.c` below 3, and has an orphan. `db.whole` is not sharded.
fn cluster() -> Scratch {
    let scratch = Scratch::new();
    for (shard, own) in [("a", [1, 2, 3]), ("b", [3, 4, 5])] {
        scratch.write(&format!("all/{shard}/db/c.bson"), numbered(own));
        scratch.write(&format!("all/{shard}/db/whole.bson"), numbered([own[0]]));
    }
    let range = |least: Bson, shard| doc! {"ns": "db.c", "min": {"_id": least}, "shard": shard};
    let config = [
        (
            "shards",
            vec![
                doc! {"_id": "a", "host": "a/a:1"},
                doc! {"_id": "second", "host": "b/b:1"},
            ],
        ),
        ("databases", vec![doc! {"_id": "db", "primary": "second"}]),
        ("collections", vec![doc! {"_id": "db.c", "key": {"_id": 1}}]),
        (
            "chunks",
            vec![range(2.5.into(), "second"), range(Bson::MinKey, "a")],
        ),
    ];
    for (name, documents) in config {
        scratch.write(&format!("all/cfg/config/{name}.bson"), encode(documents));
    }
    scratch
}

#[test]
fn with_the_config_server_orphans_are_left_out() {
    let scratch = cluster();
    for inputs in [&["all"][..], &["all/cfg", "all/a", "all/b"]] {
        let (contents, input) = scratch.read_with(inputs, &sharded()).unwrap();
        assert_eq!(ids(&contents["db.c"]), [1, 2, 3, 4, 5]);
        assert_eq!(ids(&contents["db.whole"]), [3]);
        assert_says(&input.report().notes.concat(), &["2 orphans were left out"]);
    }
    assert_says(
        &scratch.error_with(&["all/cfg", "all/a"], &sharded()),
        &["second is a shard", "--salvage"],
    );
    assert_says(&scratch.error("all"), &["both hold db.c", "--shards"]);
}

#[test]
fn without_the_config_server_an_id_in_two_shards_fails() {
    let scratch = cluster();
    let error = scratch.error_with(&["all/a", "all/b"], &sharded());
    assert_says(
        &error,
        &["1 _id of db.c", "config server", "mongos", "--collection c"],
    );
    let delete = doc! {"op": "d", "ns": "db.c", "o": {"_id": 3}, "fromMigrate": true};
    scratch.write("all/a/oplog.bson", encode([delete]));
    let contents = scratch
        .read_with(&["all/a", "all/b"], &sharded())
        .unwrap()
        .0;
    assert_eq!(ids(&contents["db.c"]), [1, 2, 3, 4, 5]);
}

#[test]
fn a_prepared_transaction_counts_if_another_shard_has_committed_it() {
    let scratch = cluster();
    let step =
        |id: i32, o: Document| doc! {"op": "c", "ns": "admin.$cmd", "o": o, "lsid": {"id": id}};
    let prepare = |session, id| {
        step(
            session,
            doc! {"applyOps": [insert_at(0, id)], "prepare": true},
        )
    };
    scratch.write("all/a/oplog.bson", encode([prepare(1, -1), prepare(2, -2)]));
    scratch.write(
        "all/b/oplog.bson",
        encode([prepare(1, 6), step(1, doc! {"commitTransaction": 1})]),
    );
    let contents = scratch.read_with(&["all"], &sharded()).unwrap().0;
    assert_eq!(ids(&contents["db.c"]), [1, 2, 3, 4, 5, -1, 6]);
}

/// `scripts/differential/cluster.py` made the dumps, with keys of every type, ranged and hashed.
#[test]
fn the_dumps_of_a_real_cluster_give_what_its_router_does() {
    let scratch = Scratch::unpacked(include_bytes!("../../../testdata/cluster.tar.gz"));
    // mongodump has left the time series out of the second shard's dump.
    assert_says(
        &scratch.error_with(&["cluster/dumps"], &sharded()),
        &["dumps/b lacks live.series", "mongos"],
    );
    let selection = Selection {
        exclude: vec!["series".into()],
        ..sharded()
    };
    let (found, input) = scratch.read_with(&["cluster/dumps"], &selection).unwrap();
    let mut expected = scratch.read("cluster/expected");
    expected.remove("live.series");
    assert!(found.keys().eq(expected.keys()));
    for (name, chunks) in found {
        let (found, expected) = (chunks.concat(), expected[&name].concat());
        assert!(
            super::timeseries::unordered(&found) == super::timeseries::unordered(&expected),
            "{name}"
        );
    }
    assert_says(&input.report().notes.concat(), &["orphans were left out"]);
}
