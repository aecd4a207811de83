//! Atlas exports and Percona backups, as their vendors describe them.

use serde_json::json;

use super::timeseries::{METADATA, REPEAT_120, SIX, bucket, column};
use super::*;

const EXPORT: &str = "in/exported_snapshots/org/project/cluster/2026-06-02T1611/1780430470";

/// `shop.orders` has one document in each of eleven files.
fn atlas() -> Scratch {
    let scratch = Scratch::new();
    for name in ["orders", "config", "empty"] {
        let metadata = json!({"collectionName": name, "indexes": [{"key": {"_id": 1}}]});
        scratch.write(
            &format!("{EXPORT}/shop/{name}/metadata.json"),
            metadata.to_string(),
        );
    }
    for id in 0..11 {
        let text = format!(r#"{{"_id": {{"$numberInt": "{id}"}}}}"#);
        scratch.write(
            &format!("{EXPORT}/shop/orders/rs-0.{id}.json.gz"),
            gzip(text.as_bytes()),
        );
    }
    scratch.write(&format!("{EXPORT}/shop/config/rs-0.0.json"), "{_id: 1}");
    scratch.write(&format!("{EXPORT}/.complete"), r#"{"totalFiles": 15}"#);
    scratch
}

#[test]
fn an_atlas_export_is_read_from_any_of_its_folders() {
    let scratch = atlas();
    scratch.write("in.tar.gz", gzip(&scratch.tar("in")));
    for input in ["in", "in.tar.gz", EXPORT, &format!("{EXPORT}/shop")] {
        let (contents, opened) = scratch.read_with(&[input], &Selection::default()).unwrap();
        assert!(
            contents
                .keys()
                .eq(["shop.config", "shop.empty", "shop.orders"]),
            "{input}"
        );
        assert!(ids(&contents["shop.orders"]).into_iter().eq(0..11));
        assert!(
            opened
                .collections()
                .iter()
                .all(|found| found.indexes.len() == 1)
        );
        assert_eq!(opened.report(), InputReport::default());
    }
    assert!(
        scratch
            .read(&format!("{EXPORT}/shop/orders"))
            .keys()
            .eq(["shop.orders"])
    );
}

#[test]
fn an_atlas_export_that_lacks_a_file_is_incomplete() {
    let cases = [
        (&[".complete"][..], "without its .complete"),
        (
            &[
                ".complete",
                "shop/orders/metadata.json",
                "shop/config/metadata.json",
            ],
            "did not finish",
        ),
        (
            &["shop/orders/rs-0.10.json.gz"],
            "of 15 files, but holds 14",
        ),
    ];
    for (files, cause) in cases {
        let scratch = atlas();
        for file in files {
            fs::remove_file(scratch.path(&format!("{EXPORT}/{file}"))).unwrap();
        }
        assert_says(&scratch.error("in"), &[cause, "--salvage"]);
        let (contents, input) = scratch.salvage("in");
        assert!(ids(&contents["shop.orders"]).len() >= 10 && input.report().is_damaged());
    }
    let scratch = atlas();
    fs::remove_file(scratch.path(&format!("{EXPORT}/shop/orders/rs-0.4.json.gz"))).unwrap();
    assert_says(
        &scratch.error(&format!("{EXPORT}/shop")),
        &["rs-0.4.json.gz is missing"],
    );
}

#[test]
fn an_exported_time_series_can_be_buckets_or_measurements() {
    let scratch = atlas();
    let metadata = format!(
        r#"{{"collectionName": "s", "type": "timeseries", {}"#,
        &METADATA[1..]
    );
    scratch.write(&format!("{EXPORT}/shop/s/metadata.json"), metadata);
    let buckets =
        ::bson::Bson::from(bucket(1, column(&[SIX, REPEAT_120]))).into_canonical_extjson();
    for (text, measurements) in [(buckets.to_string(), 121), ("{t: Date(0), m: 1}".into(), 1)] {
        scratch.write(&format!("{EXPORT}/shop/s/rs-0.0.json"), text);
        assert_eq!(count(&scratch.read("in")["shop.s"].concat()), measurements);
    }
}

fn slice_name(from: u32, to: u32) -> String {
    format!("197001010000{from}-1.197001010000{to}-1")
}

/// A backup whose oplog runs from `start` for ten seconds, and inserts the `_id` of its last.
fn write_percona(scratch: &Scratch, name: &str, start: u32, orders: &[u8]) {
    let namespace = |db: &str, collection: &str, bytes: &[u8]| {
        let crc = crc_fast::checksum(crc_fast::CrcAlgorithm::Crc64Xz, bytes) as i64;
        if !bytes.is_empty() {
            scratch.write(&format!("in/{name}/rs0/{db}.{collection}.gz"), gzip(bytes));
        }
        json!({
            "db": db, "collection": collection, "metadata": r#"{"indexes": []}"#,
            "size": bytes.len(), "crc": {"$numberLong": crc.to_string()},
        })
    };
    let namespaces = [
        namespace("db", "c", orders),
        namespace("db", "a.b", &[]),
        namespace("admin", "pbmConfig", orders),
    ];
    let metadata = json!({"concurrent_collections": 2, "namespaces": namespaces});
    scratch.write(
        &format!("in/{name}/rs0/metadata.json"),
        metadata.to_string(),
    );
    let end = start + 10;
    let oplog = encode([insert_at(end, end as i32), insert_at(end + 1, -1)]);
    scratch.write(
        &format!("in/{name}/rs0/oplog/{}.gz", slice_name(start, end + 1)),
        gzip(&oplog),
    );
    let description = json!({
        "type": "logical", "status": "done", "last_write_ts": {"T": end, "I": 1},
        "replsets": [{"name": "rs0", "first_write_ts": {"T": start, "I": 1}}],
    });
    scratch.write(&format!("in/{name}.pbm.json"), description.to_string());
}

/// The backups `old`, of second 20, and `new`, of second 50, with the oplog between them.
fn percona() -> Scratch {
    let scratch = Scratch::new();
    write_percona(&scratch, "old", 10, &numbered([1, 2]));
    write_percona(&scratch, "new", 40, &numbered([3]));
    for (from, to) in [(21, 30), (30, 45)] {
        let name = format!("in/pbmPitr/rs0/19700101/{}.oplog", slice_name(from, to));
        scratch.write(&name, encode([insert_at(from + 3, from as i32 + 3)]));
    }
    scratch
}

#[test]
fn a_percona_backup_shows_its_end_or_the_moment_that_is_asked_for() {
    let scratch = percona();
    scratch.write("in.tar.gz", gzip(&scratch.tar("in")));
    let cases: [(&str, Selection, &[i64]); 6] = [
        ("in", Selection::default(), &[3, 50]),
        ("in.tar.gz", Selection::default(), &[3, 50]),
        ("in/old", Selection::default(), &[1, 2, 20]),
        ("in/old.pbm.json", until("25:0"), &[1, 2, 20, -1, 24]),
        ("in", until("44:0"), &[1, 2, 20, -1, 24, 33]),
        ("in", until("51:1"), &[3, 50, -1]),
    ];
    for (input, selection, expected) in cases {
        let contents = scratch.read_with(&[input], &selection).unwrap().0;
        assert!(contents.keys().eq(["db.a.b", "db.c"]));
        assert_eq!(ids(&contents["db.c"]), expected, "{input} {selection:?}");
    }
    fs::remove_file(scratch.path(&format!(
        "in/pbmPitr/rs0/19700101/{}.oplog",
        slice_name(21, 30)
    )))
    .unwrap();
    assert_says(&scratch.error_with(&["in"], &until("44:0")), &["gap"]);
}

#[test]
fn a_backup_that_is_still_running_gives_way_to_the_last_that_is_done() {
    let scratch = percona();
    scratch.write("in/.pbm.init", "2.8.0");
    fs::remove_file(scratch.path("in/new.pbm.json")).unwrap();
    let (contents, input) = scratch.read_with(&["in"], &Selection::default()).unwrap();
    assert_eq!(ids(&contents["db.c"]), [1, 2, 20]);
    assert!(
        input
            .report()
            .skipped
            .iter()
            .any(|skipped| skipped.name == "new")
    );
}

#[test]
fn a_percona_file_can_go_on_in_further_parts() {
    let scratch = percona();
    let whole = scratch.bytes("in/old/rs0/db.c.gz");
    scratch.write("in/old/rs0/db.c.gz", &whole[..20]);
    scratch.write("in/old/rs0/db.c.gz.pbmpart.1", &whole[20..25]);
    scratch.write("in/old/rs0/db.c.gz.pbmpart.2", &whole[25..]);
    assert_eq!(ids(&scratch.read("in/old")["db.c"]), [1, 2, 20]);
    fs::remove_file(scratch.path("in/old/rs0/db.c.gz.pbmpart.1")).unwrap();
    assert_says(
        &scratch.error("in/old"),
        &["pbmpart.2 goes on from a file that is missing"],
    );
}

#[test]
fn a_percona_backup_that_lacks_anything_is_incomplete() {
    let oplog = format!("new/rs0/oplog/{}.gz", slice_name(40, 51));
    let running = r#"{"status": "running", "replsets": [{"name": "rs0"}]}"#;
    let cases: [(&str, Option<Vec<u8>>, &str); 6] = [
        ("new/rs0/db.c.gz", None, "db.c is missing"),
        ("new/rs0/db.c.gz", Some(gzip(&numbered([4]))), "checksum"),
        ("new/rs0/db.c.gz", Some(gzip(&[])), "0 bytes do not match"),
        (&oplog, None, "lacks the oplog"),
        ("new.pbm.json", None, "NAME.pbm.json is not in the input"),
        ("new.pbm.json", Some(running.into()), "did not finish"),
    ];
    for (file, content, cause) in cases {
        let scratch = percona();
        match content {
            Some(bytes) => scratch.write(&format!("in/{file}"), bytes),
            None => fs::remove_file(scratch.path(&format!("in/{file}"))).unwrap(),
        }
        assert_says(&scratch.error("in/new"), &[cause, "--salvage"]);
        assert!(scratch.salvage("in/new").1.report().is_damaged(), "{cause}");
    }
    let scratch = percona();
    scratch.write(
        "in/new.pbm.json",
        r#"{"status": "done", "type": "incremental"}"#,
    );
    assert_says(
        &scratch.error("in/new"),
        &["incremental", "restore it with pbm"],
    );
}

#[test]
fn the_oldest_layouts_of_percona_are_read() {
    let scratch = percona();
    fs::remove_dir_all(scratch.path("in/new/rs0/oplog")).unwrap();
    scratch.write(
        "in/new/rs0/local.oplog.rs.bson.gz",
        gzip(&encode([insert_at(45, 45)])),
    );
    assert_eq!(ids(&scratch.read("in/new")["db.c"]), [3, 45]);

    let scratch = Scratch::with_fixtures();
    let description =
        json!({"status": "done", "last_write_ts": {"T": 9, "I": 1}, "replsets": [{"name": "rs0"}]});
    let mut insert = insert_at(5, 5);
    insert.insert("ns", "shop.returns");
    scratch.write("in/v1.pbm.json", description.to_string());
    scratch.write(
        "in/v1_rs0.dump.gz",
        scratch.bytes("dumps/archives/all.archive.gz"),
    );
    scratch.write("in/v1_rs0.oplog.gz", gzip(&encode([insert])));
    let (mut found, mut expected) = (scratch.read("in"), scratch.read("dumps/dump"));
    assert_eq!(ids(&found.remove("shop.returns").unwrap()), [5]);
    expected.remove("shop.returns");
    assert!(found == expected);
}

#[test]
fn a_percona_backup_of_several_replica_sets_is_a_cluster() {
    let scratch = percona();
    let mut description: serde_json::Value =
        serde_json::from_slice(&scratch.bytes("in/old.pbm.json")).unwrap();
    description["replsets"] = json!([{"name": "rs0"}, {"name": "rs1"}]);
    scratch.write("in/old.pbm.json", description.to_string());
    write_percona(&scratch, "other", 10, &numbered([7]));
    fs::rename(scratch.path("in/other/rs0"), scratch.path("in/old/rs1")).unwrap();
    assert_says(&scratch.error("in/old"), &["1 _id of db.c"]);
    scratch.write(
        &format!("in/old/rs1/oplog/{}.gz", slice_name(10, 21)),
        gzip(&[]),
    );
    assert_eq!(ids(&scratch.read("in/old")["db.c"]), [1, 2, 7, 20]);
}

/// The files of a real server, compressed one by one into Percona's layout.
#[test]
fn a_physical_backup_is_a_data_folder_that_stops_at_its_last_write() {
    let scratch = Scratch::unpacked(include_bytes!("../../../testdata/data-folders.tar.gz"));
    let folder = "killed-member-8.3/data";
    let mut listed = Vec::new();
    for entry in walkdir::WalkDir::new(scratch.path(folder))
        .into_iter()
        .flatten()
    {
        if let Ok(bytes) = fs::read(entry.path()) {
            let name = entry
                .path()
                .strip_prefix(scratch.path(folder))
                .unwrap()
                .display();
            let mut packed = Vec::new();
            std::io::copy(&mut snap::read::FrameEncoder::new(&bytes[..]), &mut packed).unwrap();
            scratch.write(&format!("in/b/rs0/{name}.s2"), packed);
            listed.push(doc! {"filename": name.to_string()});
        }
    }
    scratch.write("in/b/rs0/filelist.pbm", encode(listed));
    let (whole, input) = scratch.read_with(&[folder], &Selection::default()).unwrap();
    let notes = input.report().notes.concat();
    let (seconds, count) = notes.rsplit(' ').next().unwrap().split_once(':').unwrap();
    let (seconds, count): (u32, u32) = (seconds.parse().unwrap(), count.parse().unwrap());
    let earlier = scratch
        .read_with(&[folder], &until(&format!("{seconds}:{}", count - 3)))
        .unwrap()
        .0;
    assert!(earlier != whole);
    for (count, expected) in [(count, whole), (count - 3, earlier)] {
        let description = json!({
            "type": "physical", "status": "done", "replsets": [{"name": "rs0"}],
            "last_write_ts": {"T": seconds, "I": count},
        });
        scratch.write("in/b.pbm.json", description.to_string());
        assert!(scratch.read("in") == expected);
    }
    fs::remove_dir_all(scratch.path("in/b/rs0/journal")).unwrap();
    assert_says(
        &scratch.error("in"),
        &["journal/WiredTigerLog", "is missing"],
    );
}
