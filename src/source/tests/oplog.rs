//! An oplog brings a dump to one moment, or the run fails and says which entry cannot be applied.

use ::bson::{Binary, Bson, Timestamp, spec::BinarySubtype};

use super::timeseries::{EPOCH, METADATA, REPEAT_120, SIX, bucket, column, unordered};
use super::*;

fn uuid(number: u8) -> Binary {
    Binary {
        subtype: BinarySubtype::Uuid,
        bytes: vec![number; 16],
    }
}

fn entry(op: &str, ns: &str, o: Document) -> Document {
    doc! {"op": op, "ns": ns, "o": o, "ts": Timestamp { time: 86_400, increment: 7 }}
}

fn with(mut entry: Document, more: Document) -> Document {
    entry.extend(more);
    entry
}

fn insert(document: Document) -> Document {
    entry("i", "db.c", document)
}

fn delete(id: impl Into<Bson>) -> Document {
    entry("d", "db.c", doc! {"_id": id.into()})
}

fn update(id: i32, update: Document) -> Document {
    with(entry("u", "db.c", update), doc! {"o2": {"_id": id}})
}

fn diff(id: i32, diff: Document) -> Document {
    update(id, doc! {"$v": 2, "diff": diff})
}

fn command(command: Document) -> Document {
    entry("c", "db.$cmd", command)
}

/// A dump in `d` whose collection `db.c` has the UUID 1.
fn dump(
    documents: impl IntoIterator<Item = Document>,
    oplog: impl IntoIterator<Item = Document>,
) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("d/db/c.bson", encode(documents));
    scratch.write(
        "d/db/c.metadata.json",
        format!(r#"{{"uuid": "{}"}}"#, "01".repeat(16)),
    );
    scratch.write("d/oplog.bson", encode(oplog));
    scratch
}

fn decode(chunks: &[Vec<u8>]) -> Vec<Document> {
    documents(&chunks.concat())
        .map(|document| Document::from_reader(document.unwrap().bytes()).unwrap())
        .collect()
}

fn replayed(scratch: &Scratch) -> Vec<(String, Vec<Document>)> {
    scratch
        .read("d")
        .into_iter()
        .map(|(name, chunks)| (name, decode(&chunks)))
        .collect()
}

/// Replay must end at the last state, field order included, whichever state the dump caught.
#[track_caller]
fn assert_converges(states: &[Document], oplog: &[Document]) {
    for state in states {
        let result = dump([state.clone()], oplog.to_vec()).documents("d");
        assert!(
            result == encode(states.last().cloned()),
            "from {state}: {:?}",
            decode(&[result])
        );
    }
}

#[test]
fn the_fixture_equals_its_restored_state() {
    let scratch = Scratch::with_fixtures();
    let (contents, input) = scratch
        .read_with(&["dumps/oplog/dump"], &Selection::default())
        .unwrap();
    assert_eq!(contents.len(), 6);
    for (name, chunks) in &contents {
        let expected = scratch.documents(&format!(
            "dumps/oplog/expected/{}.json",
            &name["live.".len()..]
        ));
        let sorted = |bytes: &[u8]| {
            let mut all: Vec<_> = documents(bytes)
                .map(|document| document.unwrap().bytes().to_vec())
                .collect();
            all.sort();
            all
        };
        assert_eq!(sorted(&chunks.concat()), sorted(&expected), "{name}");
    }
    assert_says(
        &input.report().notes[0],
        &["103 entries", "2027-01-01 05:32:10 UTC", "1798781530:667"],
    );

    scratch.write("d.tar.gz", gzip(&scratch.tar("dumps/oplog/dump")));
    assert_eq!(scratch.read("d.tar.gz"), contents);
    let globbed = ["dumps/oplog/dump/live", "dumps/oplog/dump/oplog.bson"];
    assert_eq!(
        scratch
            .read_with(&globbed, &Selection::default())
            .unwrap()
            .0,
        contents
    );

    let (dumped, input) = scratch
        .read_with(
            &["dumps/oplog/dump"],
            &Selection {
                no_oplog: true,
                ..Selection::default()
            },
        )
        .unwrap();
    assert_eq!(
        (dumped.len(), count(&dumped["live.jobs"].concat())),
        (5, 155)
    );
    assert!(
        input
            .report()
            .skipped
            .iter()
            .any(|skipped| skipped.name == "oplog")
    );
}

/// The cases are folders that `scripts/differential/run.py` has kept.
#[test]
fn dumps_taken_during_random_writes_equal_the_server() {
    let scratch = Scratch::unpacked(include_bytes!("../../../testdata/differential.tar.gz"));
    let cases: Vec<_> = fs::read_dir(scratch.path(""))
        .unwrap()
        .map(|case| case.unwrap().file_name())
        .collect();
    assert!(!cases.is_empty());
    for case in cases {
        let [found, expected] =
            ["dump", "expected"].map(|name| scratch.read(&format!("{}/{name}", case.display())));
        assert!(found.keys().eq(expected.keys()), "{case:?}");
        for (name, chunks) in found {
            assert!(
                unordered(&chunks.concat()) == unordered(&expected[&name].concat()),
                "{case:?}: {name}"
            );
        }
    }
}

#[test]
fn diffs_converge_from_every_state() {
    let states = [
        doc! {"_id": 1, "a": {"x": 1}, "list": [{"n": 1}, 2], "z": 1},
        doc! {"_id": 1, "a": {"x": 2}, "list": [{"n": 5}, 2, null, 4], "z": 1},
        doc! {"_id": 1, "a": 7, "list": [{"n": 5}], "new": 1},
        doc! {"_id": 1, "a": 7, "new": 1, "z": 2},
    ];
    let oplog = [
        diff(
            1,
            doc! {"sa": {"u": {"x": 2}}, "slist": {"a": true, "s0": {"u": {"n": 5}}, "u3": 4}},
        ),
        diff(
            1,
            doc! {"d": {"z": false}, "u": {"a": 7}, "i": {"new": 1}, "slist": {"a": true, "l": 1}},
        ),
        diff(1, doc! {"d": {"list": false}, "i": {"z": 2}}),
    ];
    assert_converges(&states, &oplog);
    assert_converges(&states[..3], &oplog[..2]);
    assert_converges(&states[..2], &oplog[..1]);
}

#[test]
fn set_and_unset_converge_from_every_state() {
    let states = [
        doc! {"_id": 1, "a": {"x": 1}, "list": [1, 2]},
        doc! {"_id": 1, "a": {"x": 1, "y": {"z": 2}}, "list": [null, 2, null, {"k": 3}]},
        doc! {"_id": 1, "a": 5, "list": [null, 2, null, {}]},
    ];
    let oplog = [
        update(
            1,
            doc! {"$v": 1, "$set": {"a.y.z": 2, "list.3.k": 3}, "$unset": {"list.0": true, "no.such": true}},
        ),
        update(1, doc! {"$set": {"a": 5}, "$unset": {"list.3.k": true}}),
    ];
    assert_converges(&states, &oplog);
    assert_converges(&states[..2], &oplog[..1]);
}

#[test]
fn each_id_is_left_once_however_it_is_spelled() {
    let dumped = [
        doc! {"_id": 1},
        doc! {"_id": 2, "n": 1},
        doc! {"_id": "1"},
        doc! {"_id": 1.0},
        doc! {"_id": 2, "n": 2},
    ];
    let more = [doc! {"_id": {"k": 3}}, doc! {"_id": 4}];
    let oplog = [
        delete(1i64),
        insert(doc! {"_id": 1.0, "again": true}),
        diff(2, doc! {"i": {"seen": true}}),
        delete(doc! {"k": 3.0}),
        update(4, doc! {"_id": 4, "replaced": true}),
        diff(9, doc! {"u": {"deleted": "before the dump came by"}}),
        delete(9),
    ];
    let expected = [
        doc! {"_id": "1"},
        doc! {"_id": 1.0, "again": true},
        doc! {"_id": 2, "n": 1, "seen": true},
        doc! {"_id": 4, "replaced": true},
    ];
    assert_eq!(
        dump(dumped.into_iter().chain(more), oplog).documents("d"),
        encode(expected)
    );
}

#[test]
fn a_transaction_counts_only_once_committed() {
    let part = |number: i32, o: Document| {
        with(
            entry("c", "admin.$cmd", o),
            doc! {"lsid": {"id": number}, "txnNumber": 1i64},
        )
    };
    let batch = |id: i32| doc! {"applyOps": [insert(doc! {"_id": id})]};
    let oplog = [
        part(1, with(batch(1), doc! {"partialTxn": true})),
        part(2, with(batch(2), doc! {"prepare": true})),
        part(3, with(batch(3), doc! {"prepare": true})),
        part(
            4,
            doc! {"applyOps": [command(doc! {"create": "never"}), delete(0)], "partialTxn": true},
        ),
        part(1, batch(4)),
        part(2, doc! {"abortTransaction": 1}),
        part(3, doc! {"commitTransaction": 1}),
    ];
    assert_eq!(
        dump([doc! {"_id": 0}], oplog).documents("d"),
        encode([0, 1, 4, 3].map(|id| doc! {"_id": id}))
    );
}

#[test]
fn collections_are_created_dropped_and_renamed() {
    let on = |number, entry| with(entry, doc! {"ui": uuid(number)});
    let (old, new) = (doc! {"_id": "old"}, doc! {"_id": "new"});
    let create = |number, name: &str| on(number, command(doc! {"create": name}));
    let write = |number, ns| on(number, entry("i", ns, new.clone()));
    let rename = |number, from: &str, to: &str, target: Bson| {
        on(
            number,
            command(doc! {"renameCollection": from, "to": to, "dropTarget": target}),
        )
    };
    let (both, only_new) = (vec![old.clone(), new.clone()], vec![new.clone()]);
    let cases = [
        (
            vec![
                on(1, command(doc! {"drop": "c"})),
                create(2, "c"),
                write(2, "db.c"),
            ],
            "db.c",
            &only_new,
        ),
        (
            vec![
                command(doc! {"dropDatabase": 1}),
                create(2, "e"),
                write(2, "db.e"),
            ],
            "db.e",
            &only_new,
        ),
        (
            vec![rename(1, "db.c", "db.e", false.into()), write(1, "db.e")],
            "db.e",
            &both,
        ),
        (
            vec![
                create(2, "t"),
                write(2, "db.t"),
                rename(2, "db.t", "db.c", uuid(1).into()),
            ],
            "db.c",
            &only_new,
        ),
        // The dump holds the collection as it was after these.
        (
            vec![
                write(1, "db.was"),
                rename(1, "db.was", "db.c", uuid(9).into()),
            ],
            "db.c",
            &both,
        ),
        (
            vec![
                write(9, "db.c"),
                on(9, command(doc! {"drop": "c"})),
                create(1, "c"),
                write(1, "db.c"),
            ],
            "db.c",
            &both,
        ),
    ];
    for (oplog, name, expected) in cases {
        assert_eq!(
            replayed(&dump([old.clone()], oplog.clone())),
            [(name.into(), expected.clone())],
            "{oplog:?}"
        );
    }
    let lacking = dump(
        [old.clone()],
        [rename(2, "db.unseen", "db.c", uuid(1).into())],
    );
    assert_says(
        &lacking.error("d"),
        &["db.c", "another collection of this name", "--no-oplog"],
    );
}

#[test]
fn indexes_follow_the_oplog() {
    let oplog = [
        command(doc! {"createIndexes": "c", "v": 2, "key": {"a": 1}, "name": "a_1"}),
        command(doc! {"commitIndexBuild": "c", "indexes": [{"key": {"b": 1}, "name": "b_1"}]}),
        command(doc! {"dropIndexes": "c", "index": "a_1"}),
    ];
    let (_, input) = dump([], oplog)
        .read_with(&["d"], &Selection::default())
        .unwrap();
    assert_eq!(
        input.collections()[0].indexes,
        [serde_json::json!({"key": {"b": 1}, "name": "b_1"})]
    );
}

#[test]
fn system_data_and_what_is_left_out_are_ignored() {
    let secret = doc! {"_id": "secret"};
    let oplog = [
        entry("i", "admin.system.users", secret.clone()),
        entry("c", "config.$cmd", doc! {"create": "transactions"}),
        entry("i", "config.transactions", secret.clone()),
        entry("i", "db.system.views", secret.clone()),
        entry(
            "c",
            "admin.$cmd",
            doc! {"renameCollection": "admin.system.users", "to": "db.users"},
        ),
        entry("i", "db.removed_from_the_dump", secret.clone()),
        command(doc! {"create": "late"}),
        entry("i", "db.late", secret.clone()),
        entry("?", "db.late", secret.clone()),
    ];
    let scratch = dump([doc! {"_id": 1}], oplog);
    scratch.write("d/admin/system.users.bson", encode([secret]));
    let selection = Selection {
        exclude: vec!["late".into()],
        ..Selection::default()
    };
    let (contents, input) = scratch.read_with(&["d"], &selection).unwrap();
    assert_eq!(only(contents), encode([doc! {"_id": 1}]));
    let skipped: Vec<_> = input
        .report()
        .skipped
        .into_iter()
        .map(|skipped| skipped.name)
        .collect();
    assert_eq!(
        skipped,
        [
            "a part of the input (1 collection)",
            "admin.system.users",
            "db.removed_from_the_dump",
            "db.users"
        ]
    );
}

#[test]
fn what_cannot_be_applied_exactly_fails_the_run() {
    let cases = [
        (
            diff(2, doc! {"u": {"a": 1}}),
            "neither the dump nor the oplog holds",
        ),
        (diff(1, doc! {"sa": {"u": {"x": 1}}}), "do not fit"),
        (
            diff(1, doc! {"slist": {"a": true, "l": i32::MAX}}),
            "over 64 MiB",
        ),
        (diff(1, doc! {"q": {"a": 1}}), "unknown form"),
        (update(1, doc! {"$inc": {"a": 1}}), "unknown form"),
        (insert(doc! {"a": 1}), "no _id"),
        (command(doc! {"emptycapped": "c"}), "command is unknown"),
        (doc! {"op": "i"}, "lacks"),
    ];
    let offset = format!("offset {} ", encode([delete(7)]).len());
    for (faulty, cause) in cases {
        let scratch = dump([doc! {"_id": 1, "a": 1, "list": []}], [delete(7), faulty]);
        assert_says(
            &scratch.error("d"),
            &["oplog.bson", &offset, cause, "--no-oplog"],
        );
    }
    let scratch = dump([], []);
    scratch.write("d/oplog.bson", &encode([delete(7), delete(8)])[..70]);
    assert_says(
        &scratch.error("d"),
        &["oplog.bson", &offset, "--salvage", "--no-oplog"],
    );
}

#[test]
fn each_oplog_applies_to_its_own_dump() {
    let scratch = dump([doc! {"_id": 1}, doc! {"_id": 2}], [delete(1)]);
    scratch.write("e/db/c.bson", scratch.bytes("d/db/c.bson"));
    scratch.write("e/oplog.bson", encode([delete(2)]));
    scratch.write("apart/oplog.bson", encode([delete(1)]));
    let as_one = Selection {
        collection: Some("c".into()),
        ..Selection::default()
    };
    let read = |names: &[&str]| {
        scratch
            .read_with(names, &as_one)
            .map(|(contents, _)| only(contents))
    };
    assert_eq!(
        read(&["d", "e"]).unwrap(),
        encode([doc! {"_id": 2}, doc! {"_id": 1}])
    );
    assert_eq!(
        read(&["e/db", "apart/oplog.bson"]).unwrap(),
        encode([doc! {"_id": 2}])
    );
    assert_says(
        &read(&["e", "apart/oplog.bson"]).unwrap_err().to_string(),
        &["apart", "several"],
    );
}

#[test]
fn buckets_are_replayed_before_they_are_unpacked() {
    let grow = |id: i32, key: &str, bytes: &[u8]| {
        let at = if key == "t" { EPOCH.len() } else { SIX.len() } + REPEAT_120.len();
        let data = doc! {"b": {key: {"o": at as i32, "d": binary([bytes, &[0]].concat())}}};
        with(
            diff(id, doc! {"scontrol": {"u": {"count": 122}}, "sdata": data}),
            doc! {"ns": "db.system.buckets.c"},
        )
    };
    let plain = |id| bucket(id, column(&[SIX, REPEAT_120]));
    let oplog = [
        grow(0, "t", EPOCH),
        grow(0, "v", SIX),
        entry("i", "db.system.buckets.c", plain(1)),
    ];
    let scratch = dump([plain(0)], oplog.clone());
    scratch.write("d/db/c.metadata.json", METADATA);
    let measurement = |m: i32| doc! {"t": ::bson::DateTime::from_millis(0), "m": m, "v": 6};
    let expected = encode((0..243).map(|n| measurement(i32::from(n >= 122))));
    assert_eq!(unordered(&scratch.documents("d")), unordered(&expected));
    scratch.write("d/oplog.bson", encode([oplog[0].clone()]));
    assert_says(&scratch.error("d"), &["cannot be unpacked", "--no-oplog"]);
}

#[test]
fn an_oplog_larger_than_memory_gives_the_same_chunks() {
    let document = |id: i32, n: i32| doc! {"_id": id, "n": n, "text": "x".repeat(9000)};
    let oplog = (0..6000).map(|n| match n % 3000 {
        id if id % 3 == 0 => diff(id, doc! {"u": {"n": n}}),
        id if id % 3 == 1 => insert(document(id, n)),
        id => delete(id),
    });
    let scratch = dump((0..4000).map(|id| document(id, 0)), oplog);
    let contents = scratch.read("d");
    let written = (0..3000)
        .filter(|id| id % 3 != 2)
        .map(|id| document(id, id + 3000));
    assert!(
        contents["db.c"].concat() == encode((3000..4000).map(|id| document(id, 0)).chain(written))
    );
    assert!(
        contents["db.c"]
            .iter()
            .all(|chunk| chunk.len() < CHUNK_BYTES + 10_000)
    );

    let mut input = open(&scratch, 1 << 16);
    // A pass that ends early leaves nothing behind that would spoil the next.
    input
        .scan(|_, _| Ok(()), |()| Ok(ControlFlow::Break(())))
        .unwrap();
    assert!(scan(&mut input, 2).unwrap() == contents);
}

#[test]
fn a_sample_leaves_the_replay_whole() {
    let large = (0..5).map(|id| insert(doc! {"_id": id, "text": "x".repeat(1 << 20)}));
    let other = [
        command(doc! {"create": "other"}),
        entry("i", "db.other", doc! {"_id": 1}),
    ];
    let scratch = dump([], large.chain(other));
    let (contents, mut input) = (scratch.read("d"), open(&scratch, 1 << 30));
    let mut sampled = 0;
    input
        .scan_head(2, |chunk| {
            sampled += count(chunk.bytes);
            Ok(())
        })
        .unwrap();
    assert_eq!(sampled, 3);
    assert!(scan(&mut input, 2).unwrap() == contents);
}

fn open(scratch: &Scratch, memory: usize) -> Input {
    let resources = Resources {
        memory,
        temp_dir: scratch.path(""),
        cancel: Arc::default(),
        progress: Arc::default(),
    };
    Input::open(&[scratch.path("d")], &Selection::default(), &resources).unwrap()
}

#[test]
fn the_bytes_of_a_damaged_entry_are_not_saved() {
    let mut entries = encode([
        entry("i", "admin.system.users", doc! {"storedKey": "SECRET"}),
        delete(7),
    ]);
    entries[4] = 0x55;
    let scratch = dump([doc! {"_id": 1}], []);
    scratch.write("d/oplog.bson", entries);
    let (_, input) = scratch.salvage("d");
    input.write_salvage(&scratch.path("salvage"), true).unwrap();
    assert!(input.report().is_damaged() && scratch.bytes("salvage/skipped.bin").is_empty());
}
