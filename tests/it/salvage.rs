//! `--salvage` gives the sound documents, and nothing that was not a document.

use bson::{Document, doc};

use crate::harness::{Workdir, encode};

fn order(id: i32) -> Document {
    let items: Vec<_> = (1..4)
        .map(|n| doc! {"_id": 100 * n + id, "sku": "a"})
        .collect();
    doc! {"_id": id, "total": 5, "items": items, "to": {"_id": 900 + id, "city": "x"}}
}

/// The `_id` of each root row that salvage makes of a file.
#[track_caller]
fn salvaged(name: &str, bytes: impl AsRef<[u8]>) -> Vec<i32> {
    let dir = Workdir::new();
    dir.write(name, bytes);
    let outcome = dir.run(&format!("convert {name} -o out --salvage --format csv"));
    assert_eq!(outcome.status, Some(3), "{outcome:?}");
    let rows = String::from_utf8(dir.read("out/csv/t/part-00000.csv")).unwrap();
    rows.lines()
        .skip(1)
        .map(|row| row.split(',').next().unwrap().parse().unwrap())
        .collect()
}

/// Without `--salvage`, the text must fail with all these parts in its message.
#[track_caller]
fn assert_refused(text: &str, parts: &[&str]) {
    let dir = Workdir::new();
    dir.write("t.json", text);
    parts
        .iter()
        .for_each(|part| dir.fails("convert t.json -o out", 1, part));
}

fn texts() -> Vec<String> {
    (0..4)
        .map(|id| serde_json::to_string(&order(id)).unwrap())
        .collect()
}

#[test]
fn a_cut_bson_file_gives_no_subdocument() {
    let (whole, size) = (encode((0..3).map(order)), encode([order(0)]).len());
    let first_item = memchr::memmem::find(&whole[2 * size..], b"a\0\0").unwrap() + 3;
    for len in [whole.len() - 1, 2 * size + first_item] {
        assert_eq!(salvaged("t.bson", &whole[..len]), [0, 1]);
        assert_eq!(
            salvaged(
                "t.bson",
                [&whole[..len], &encode((5..7).map(order))].concat()
            ),
            [0, 1, 5, 6]
        );
    }
}

#[test]
fn json_without_its_head_gives_no_subdocument_and_loses_no_document() {
    let texts = texts();
    for start in [
        r#"{"_id":100"#,
        r#"[{"_id":100"#,
        r#"{"_id":900"#,
        r#"ku":"#,
    ] {
        let rest = &texts[0][texts[0].find(start).unwrap()..];
        let (lines, list) = (texts[1..].join("\n"), texts[1..].join(","));
        assert_eq!(
            salvaged("t.json", format!("{rest},{list}]")),
            [1, 2, 3],
            "{start}"
        );
        assert_eq!(
            salvaged("t.json", format!("{rest}\n{lines}")),
            [1, 2, 3],
            "{start}"
        );
        assert_eq!(
            salvaged("t.json", format!("{}\n{rest}\n{lines}", texts[0])),
            [0, 1, 2, 3],
            "{start}"
        );
        assert_eq!(
            salvaged("t.json", format!("[{},{rest},{list}]", texts[0])),
            [0, 1, 2, 3],
            "{start}"
        );
        assert_refused(&format!("{rest},{list}]"), &["after 0 sound documents"]);
        assert_refused(
            &format!("{lines}\n{rest}"),
            &["line 4", "after 3 sound documents"],
        );
    }
}

#[test]
fn a_stray_quote_in_unindented_json_gives_no_subdocument() {
    let unindented = |id| {
        serde_json::to_string_pretty(&order(id))
            .unwrap()
            .replace(' ', "")
            + "\n"
    };
    for damaged in 0..3 {
        let quoted =
            |id| unindented(id).replace("total", if id == damaged { "to\"tal" } else { "total" });
        let sound: Vec<i32> = (0..3).filter(|id| *id != damaged).collect();
        assert_eq!(
            salvaged("t.json", (0..3).map(quoted).collect::<String>()),
            sound
        );
    }
}

#[test]
fn a_fault_in_json_has_its_own_line_and_remedy() {
    for cut in ["{\"a\":1,", "{\"a\":", "{\"a\":[", "{\"a\":{\"b\":1}"] {
        for rest in ["\n{\"a\":3}\n{\"a\":4}\n", "\n{\"a\":3}\n", "\n"] {
            assert_refused(
                &format!("{{\"a\":1}}\n{cut}{rest}"),
                &["t.json: line 2 ", "get a good copy"],
            );
        }
    }
    assert_refused(
        "{a: new Date(2024, 0, 15)}",
        &["time zone", "; correct the text, or pass --salvage"],
    );
}

#[test]
fn a_block_without_its_header_goes_to_the_collection_that_lacks_it() {
    let dir = Workdir::with_fixtures();
    let archive = dir.read("dumps/archives/all.archive");
    dir.ok("convert dumps/archives/all.archive -o whole");
    let tables = |out| dir.manifest(out)["targets"]["duckdb"]["tables"].clone();
    // Users and roles must stay out even so.
    for (database, collection) in [("shop", "orders"), ("admin", "system.users")] {
        let header =
            encode([doc! {"db": database, "collection": collection, "EOF": false, "CRC": 0i64}]);
        let at = memchr::memmem::find(&archive, &header).unwrap();
        for zeroed in [at..at + header.len(), at + 4..at + 20] {
            let mut damaged = archive.clone();
            damaged[zeroed].fill(0);
            dir.write("t.archive", damaged);
            let outcome = dir.run("convert t.archive -o out --salvage --overwrite");
            let note = format!("damaged in 1 place; {} bytes were skipped", header.len());
            assert!(
                outcome.status == Some(3) && outcome.stdout.contains(&note),
                "{outcome:?}"
            );
            assert!(tables("out") == tables("whole"), "{collection}");
        }
    }
}

#[test]
fn an_empty_file_is_no_compressed_collection() {
    let dir = Workdir::new();
    dir.write_bson("in/db/a.bson", [order(0)]);
    for name in ["in/db/t.bson.gz", "t.bson.zst", "t.json.gz"] {
        dir.write(name, "");
        let input = name.split('/').next().unwrap();
        dir.fails(
            &format!("convert {input} -o out"),
            1,
            &format!("{name}: at offset 0 the data is cut"),
        );
    }
    dir.ok("convert in -o rest --exclude t");
    assert_eq!(dir.run("convert in -o out --salvage").status, Some(3));
    assert_eq!(
        dir.manifest("out")["input"]["damaged"][0]["file"],
        "db/t.bson.gz"
    );
}
