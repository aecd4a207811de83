//! A backup that is incomplete fails with its cause, and `--salvage` converts the rest.

use super::*;

/// A dump in `d` with the collections `shop.users` and `shop.orders`.
fn shop() -> Scratch {
    let scratch = Scratch::new();
    for name in ["users", "orders"] {
        scratch.write(&format!("d/shop/{name}.bson"), numbered([1]));
        scratch.write(
            &format!("d/shop/{name}.metadata.json"),
            r#"{"indexes": []}"#,
        );
    }
    scratch
}

#[track_caller]
fn assert_incomplete(scratch: &Scratch, says: &[&str], rest: &[&str]) {
    assert_says(&scratch.error("d"), says);
    let (contents, input) = scratch.salvage("d");
    assert!(
        contents.keys().eq(rest) && input.report().is_damaged(),
        "{says:?}"
    );
}

#[test]
fn metadata_without_its_data_fails_unless_the_collection_is_left_out() {
    let scratch = shop();
    fs::remove_file(scratch.path("d/shop/orders.bson")).unwrap();
    assert_incomplete(
        &scratch,
        &["shop.orders", "did not finish", "--salvage"],
        &["shop.users"],
    );
    let selection = Selection {
        exclude: vec!["orders".into()],
        ..Selection::default()
    };
    let (contents, input) = scratch.read_with(&["d"], &selection).unwrap();
    assert!(contents.keys().eq(["shop.users"]) && !input.report().is_damaged());
}

#[test]
fn a_file_that_may_hold_documents_is_never_a_stray() {
    let archive = Scratch::with_fixtures().bytes("dumps/archives/all.archive");
    let cases: [(&str, &[u8], &str); 9] = [
        ("more.archive", b"", "is empty"),
        ("more.archive.gz", &gzip(b""), "is empty"),
        ("more.gz", &gzip(&archive)[..12], "is cut"),
        ("more", &archive[..200], "list of collections is cut"),
        ("more.archive", &[7; 99], "is not BSON"),
        (
            "more",
            &[b"writing shop\n", &archive[..]].concat(),
            "log lines",
        ),
        ("shop/more.bson.7z", b"7z\xBC\xAF\x27\x1C", "7z"),
        ("shop/more.json.gpg", b"\x85\x01\x0C\x03", "encrypted"),
        ("shop/more.bson.zip", b"PK\x03\x04", "an input of its own"),
    ];
    for (name, bytes, cause) in cases {
        let scratch = shop();
        scratch.write(&format!("d/{name}"), bytes);
        assert_incomplete(&scratch, &[name, cause], &["shop.orders", "shop.users"]);
    }
}

#[test]
fn a_dump_of_recent_tools_without_its_prelude_gets_a_note() {
    let scratch = Scratch::with_fixtures();
    let notes = |name| {
        let input = scratch.read_with(&[name], &Selection::default()).unwrap().1;
        let mut notes = input.report().notes;
        notes.retain(|note| !note.contains("GridFS"));
        notes.concat()
    };
    assert_eq!(
        notes("dumps/dump") + &notes("dumps/dump/shop") + &notes("dumps/old/tools-4.0/dump"),
        ""
    );
    fs::remove_file(scratch.path("dumps/dump/prelude.json")).unwrap();
    assert_says(&notes("dumps/dump"), &["no prelude.json", "interrupted"]);
    scratch.write("other/db/c.bson", numbered([1]));
    scratch.write("other/db/c.metadata.json", r#"{"type": "collection"}"#);
    let both = scratch.read_with(&["dumps/dump", "other"], &Selection::default());
    assert_eq!(both.unwrap().1.report().doubts.len(), 1);
}

#[test]
fn an_empty_archive_fails_and_an_empty_collection_does_not() {
    let scratch = Scratch::new();
    for (name, bytes) in [
        ("a.archive", vec![]),
        ("a.archive.gz", gzip(b"")),
        ("backup", gzip(b"")),
    ] {
        scratch.write(name, bytes);
        assert_says(&scratch.error(name), &[name, "is empty"]);
    }
    for (name, bytes) in [
        ("a.bson", vec![]),
        ("a.json", vec![]),
        ("a.json.gz", gzip(b"")),
    ] {
        scratch.write(name, bytes);
        assert!(scratch.documents(name).is_empty());
    }
}

#[test]
fn exports_beside_bson_files_are_read_but_notes_and_twins_are_not() {
    let scratch = shop();
    scratch.write("d/shop/pets.json", "{_id: 1}");
    scratch.write("d/events.ndjson", "{a: 1}\n{a: 2}\n");
    scratch.write("d/shop/users.json", "{_id: 1}");
    scratch.write("d/settings.json", "{host: 'db'}");
    scratch.write(
        "d/dump.log",
        "2024-03-01T08:00:00.000+0000\twriting shop.users\n",
    );
    scratch.write(
        "d/shop/users.bson.md5",
        "d41d8cd98f00b204e9800998ecf8427e  users.bson\n",
    );
    let (contents, input) = scratch.read_with(&["d"], &Selection::default()).unwrap();
    assert!(
        contents
            .keys()
            .eq(["events", "shop.orders", "shop.pets", "shop.users"])
    );
    let skipped = input
        .report()
        .skipped
        .into_iter()
        .map(|skipped| skipped.name);
    assert!(skipped.eq([
        "dump.log",
        "settings.json",
        "shop/users.bson.md5",
        "shop/users.json"
    ]));
}

#[test]
fn what_is_known_and_not_read_gets_its_name_and_a_remedy() {
    let scratch = Scratch::with_fixtures();
    let archive = scratch.bytes("dumps/archives/all.archive");
    let logged = |archive: &[u8]| {
        [
            b"2024-03-01T08:00:00.000+0000\twriting shop.pets\n",
            archive,
        ]
        .concat()
    };
    let through_terminal = |bytes: &[u8]| {
        bytes
            .split(|byte| *byte == b'\n')
            .collect::<Vec<_>>()
            .join(&b"\r\n"[..])
    };
    let as_utf16 = |bytes: &[u8]| {
        [0xFF, 0xFE]
            .into_iter()
            .chain(bytes.iter().flat_map(|byte| [*byte, 0]))
            .collect::<Vec<u8>>()
    };
    let cases: [(&str, &[u8], &[&str]); 15] = [
        ("a", b"id,name\n1,x\n", &["CSV", "mongodump"]),
        (
            "a",
            b"A\xD8\x01\0\x01\0\0\0",
            &["WiredTiger", "whole data folder"],
        ),
        ("a", b"\x89PNG", &["not BSON"]),
        ("a", b"Rar!\x1A\x07\x01\0", &["rar", "unpack"]),
        ("a.bson", b"Salted__\x01\0\x03", &["encrypted", "decrypt"]),
        (
            "a.json.gz",
            b"version https://git-lfs.github.com/spec/v1\n",
            &["git lfs pull"],
        ),
        (
            "a.json",
            b"<?xml version=\"1.0\"?>\n<Error/>",
            &["failed download"],
        ),
        (
            "a.js",
            b"/* a */\ndb.pets.insert([\n{_id: 1}\n]);",
            &["script", "mongodump"],
        ),
        ("a.archive.aa", &archive[..5000], &["split", "cat"]),
        (
            "a.archive.gz.002",
            &gzip(&archive)[900..],
            &["split", "cat"],
        ),
        ("a", &logged(&gzip(&archive)), &["log lines", "--quiet"]),
        (
            "a",
            &through_terminal(&logged(&archive)),
            &["terminal", "-t"],
        ),
        ("a", &through_terminal(&archive), &["terminal", "-t"]),
        ("a", &as_utf16(&archive), &["PowerShell", "--archive=FILE"]),
        (
            "a",
            &as_utf16(&gzip(&archive)),
            &["PowerShell", "--archive=FILE"],
        ),
    ];
    for (name, bytes, says) in cases {
        scratch.write(name, bytes);
        assert_says(&scratch.error(name), says);
    }
    scratch.write("old/shop.ns", [0; 64]);
    scratch.write("old/shop.0", [4; 64]);
    assert_says(&scratch.error("old"), &["MMAPv1", "mongod 4.0"]);
}

#[test]
fn password_hashes_and_keys_stay_out_under_any_name() {
    let scratch = Scratch::new();
    let account =
        doc! {"_id": "admin.a", "user": "a", "db": "admin", "credentials": {"SCRAM-SHA-1": {}}};
    let key = doc! {"_id": 1, "keyMaterial": binary(vec![1]), "masterKey": {"provider": "local"}};
    let cases = [
        ("oplog.rs.bson", numbered([1]), "an oplog"),
        ("oplog.bson", encode([insert_at(1, 1)]), "an oplog"),
        (
            "slice.json",
            br#"{ts: Timestamp(1, 1), op: "n", ns: ""}"#.to_vec(),
            "an oplog",
        ),
        ("admin.system.users.gz", gzip(&numbered([1])), "credentials"),
        ("admin.pbmConfig.gz", gzip(&numbered([1])), "credentials"),
        ("users.bson", encode([account]), "credentials"),
        ("keys.bson", encode([key]), "encryption"),
        ("__keyVault.bson", numbered([1]), "encryption"),
        ("enxcol_.patients.esc.bson", numbered([1]), "encryption"),
    ];
    for (name, bytes, what) in cases {
        scratch.write(name, bytes);
        assert_says(&scratch.error(name), &["no collection to read", what]);
    }
    let selection = Selection {
        include: vec!["users".into()],
        ..Selection::default()
    };
    assert_eq!(
        count(&only(
            scratch.read_with(&["users.bson"], &selection).unwrap().0
        )),
        1
    );
}

#[test]
fn what_a_pattern_leaves_out_is_counted_and_not_named() {
    let scratch = shop();
    for name in ["orders.bson", "system.js.bson", "notes.txt"] {
        scratch.write(&format!("d/secret/{name}"), []);
    }
    let selection = Selection {
        include: vec!["shop.*".into()],
        exclude: vec!["users".into()],
        ..Selection::default()
    };
    let skipped = scratch
        .read_with(&["d"], &selection)
        .unwrap()
        .1
        .report()
        .skipped;
    let counts = ["1 collection", "1 file", "2 collections"];
    let names: Vec<_> = skipped.into_iter().map(|skipped| skipped.name).collect();
    assert_eq!(
        names,
        counts.map(|what| format!("a part of the input ({what})"))
    );
}
