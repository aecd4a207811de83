//! `--oplog` and `--until` carry a backup forward to one moment, or say why they cannot.

use super::*;

/// A dump in `d` that ends in second 20, where the entry of second n inserts the `_id` n.
fn dump() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("d/db/c.bson", numbered([1]));
    scratch.write("d/oplog.bson", entries(&[10, 20]));
    scratch
}

fn entries(seconds: &[u32]) -> Vec<u8> {
    encode(
        seconds
            .iter()
            .map(|second| insert_at(*second, *second as i32)),
    )
}

fn replay(scratch: &Scratch, files: &[&str], until: Option<&str>) -> Result<Vec<i64>, String> {
    let selection = Selection {
        oplog: files.iter().map(|file| scratch.path(file)).collect(),
        until: until.map(String::from),
        ..Selection::default()
    };
    match scratch.read_with(&["d"], &selection) {
        Ok((contents, _)) => Ok(ids(&contents["db.c"])),
        Err(error) => Err(error.to_string()),
    }
}

#[test]
fn slices_are_replayed_in_order_and_each_entry_once() {
    let scratch = dump();
    // The dump has seen the entry of second 5, and all that became of its document.
    scratch.write("later/b.bson", entries(&[5, 10, 20, 30, 40]));
    scratch.write("later/a.gz", gzip(&entries(&[40, 50])));
    scratch.write("later/notes.txt", "taken every hour");
    for files in [&["later"][..], &["later/a.gz", "later/b.bson"]] {
        assert_eq!(
            replay(&scratch, files, None).unwrap(),
            [1, 10, 20, 30, 40, 50]
        );
    }
    let stops = [
        ("20:1", 3),
        ("1970-01-01T00:00:30Z", 3),
        ("30:1", 4),
        ("1970-01-01 00:00:41", 5),
        ("1970-01-01T01:00:45+01:00", 5),
    ];
    for (until, documents) in stops {
        assert_eq!(
            replay(&scratch, &["later"], Some(until)).unwrap().len(),
            documents,
            "{until}"
        );
    }
}

#[test]
fn a_gap_or_a_moment_out_of_reach_is_an_error() {
    let scratch = dump();
    scratch.write("a.bson", entries(&[20, 30]));
    scratch.write("b.bson", entries(&[40, 50]));
    let error = |files: &[&str], until| replay(&scratch, files, until).unwrap_err();
    assert_says(
        &error(&["b.bson"], None),
        &["gap", "b.bson", "20:1", "40:1"],
    );
    assert_says(
        &error(&["a.bson", "b.bson"], Some("35:0")),
        &["gap", "30:1"],
    );
    assert_eq!(
        replay(&scratch, &["a.bson", "b.bson"], Some("25:0")).unwrap(),
        [1, 10, 20]
    );
    assert_says(
        &error(&["a.bson"], Some("15:0")),
        &["no moment before", "20:1"],
    );
    assert_says(&error(&["a.bson"], Some("31:0")), &["ends at", "30:1"]);
    assert_says(&error(&[], Some("yesterday")), &["is no moment"]);
    assert_says(&error(&["d/db/c.bson"], None), &["holds no oplog"]);
    fs::remove_file(scratch.path("d/oplog.bson")).unwrap();
    assert_says(
        &error(&["a.bson"], None),
        &["--oplog needs", "mongodump --oplog"],
    );
    assert_says(&error(&[], Some("30:1")), &["--until needs"]);
}

#[test]
fn a_transaction_counts_once_the_moment_has_its_commit() {
    let scratch = dump();
    let step = |time, command: Document| {
        let mut entry = insert_at(time, 0);
        entry.extend(doc! {"op": "c", "ns": "admin.$cmd", "o": command, "lsid": {"id": 1}});
        entry
    };
    let prepare = step(20, doc! {"applyOps": [insert_at(0, 7)], "prepare": true});
    scratch.write("d/oplog.bson", encode([prepare.clone()]));
    scratch.write(
        "a.bson",
        encode([prepare, step(30, doc! {"commitTransaction": 1})]),
    );
    assert_eq!(replay(&scratch, &["a.bson"], Some("25:0")).unwrap(), [1]);
    assert_eq!(replay(&scratch, &["a.bson"], None).unwrap(), [1, 7]);
}
