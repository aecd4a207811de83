//! `unbson verify` passes what was converted, and names whatever has changed since.

use std::fs::{self, File};

use arrow_array::{RecordBatch, new_null_array};
use bson::doc;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};

use crate::harness::Workdir;
use crate::output;

/// Between them they fill every sort of table and column.
const DOCUMENTS: &str = r#"
{"_id":1,"n":1.5,"s":"a","sub":{"x":true},"tags":["p","q"],"days":{"2026-03-01":4,"2026-03-02":9},"at":{"$date":{"$numberLong":"20000000000000000"}},"raw":{"$binary":{"base64":"AP8=","subType":"00"}}}
{"_id":2,"n":2.5,"s":"NULL","sub":{"x":false},"tags":"r","price":{"$numberDecimal":"0.30"},"at":{"$date":"2026-01-02T03:04:05.006Z"},"re":{"$minKey":1},"items":[]}
{"_id":3,"sub":{},"price":{"$numberDecimal":"NaN"},"raw":{"$binary":{"base64":"AQ==","subType":"80"}},"items":[{"k":[1,2]},{"k":[3]}]}
"#;

/// Values that are read from other spellings, placeholders, typed copies, a tree and keys that are
/// data.
const RESPELLED: &str = r#"
{"_id":1,"n":1.5,"at":"2026-03-01T08:00:00.000001+02:00","day":"2026-03-01","on":true,"mixed":4,"cost":"$1.005","seen":1709280000,"meta":"[1]","talk":[{"say":"a","talk":[{"say":"b"},{"say":"c","talk":[{"say":"d"}]}]}],"a@example.com":1}
{"_id":2,"n":"2.50","at":"2026-03-01T08:00:00.000002-01:00","day":"2026-03-02","on":"false","mixed":"5 kg","cost":2.5,"seen":1709280001,"meta":"[2]","talk":[{"say":"e"}],"b@example.com":2}
{"_id":3,"n":"n/a","on":1,"mixed":6}
{"_id":4,"n":"","mixed":true}
{"_id":5,"n":7}
"#;

const RESPELLING: &str = r#"
[collections.t.fields]
cost = { type = "decimal(9,2)", parse = ["money"], round = true }
seen = { parse = ["epoch_s"] }
meta = { type = "json" }
"#;

fn converted(options: &str) -> Workdir {
    let dir = Workdir::new();
    dir.write("t.json", DOCUMENTS);
    dir.ok(&format!("convert t.json -o out {options}"));
    dir
}

/// The differences that name a document or a collection, and not merely a file.
#[track_caller]
fn differences(dir: &Workdir, input: &str) -> Vec<Value> {
    let outcome = dir.run(&format!("verify out {input} --json"));
    assert_eq!(outcome.status, Some(1), "{outcome:?}");
    let report: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    report["differences"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| !it["collection"].is_null())
        .cloned()
        .collect()
}

#[track_caller]
fn places(dir: &Workdir, input: &str) -> Vec<(u64, String)> {
    let place = |it: &Value| Some((it["document"].as_u64()?, it["path"].as_str()?.to_owned()));
    differences(dir, input).iter().filter_map(place).collect()
}

/// Writes the rows as another tool would, in row groups of its own.
fn rewrite(dir: &Workdir, file: &str, rows: &[RecordBatch]) {
    let properties = WriterProperties::builder()
        .set_max_row_group_row_count(Some(2))
        .build();
    let mut writer = ArrowWriter::try_new(
        File::create(dir.path(file)).unwrap(),
        rows[0].schema(),
        Some(properties),
    )
    .unwrap();
    rows.iter().for_each(|row| writer.write(row).unwrap());
    writer.close().unwrap();
}

/// Applies each of the changes that `changed` makes of a table's rows, and expects a document to be
/// named.
fn tamper(options: &str, changed: impl Fn(&[RecordBatch]) -> Vec<Vec<RecordBatch>>) {
    tamper_with(converted(options), &changed);
    if options.is_empty() {
        let dir = Workdir::new();
        dir.write("t.json", RESPELLED);
        dir.write("m.toml", RESPELLING);
        dir.ok("convert t.json -o out --mapping m.toml");
        dir.ok("verify out t.json");
        tamper_with(dir, &changed);
    }
}

fn tamper_with(dir: Workdir, changed: impl Fn(&[RecordBatch]) -> Vec<Vec<RecordBatch>>) {
    let mut tried = 0;
    for file in output::tables(&dir).iter().flat_map(output::files) {
        let (original, rows) = (dir.read(&file), output::rows(&dir, &file));
        for rows in changed(&rows)
            .into_iter()
            .filter(|changed| *changed != rows && !changed.is_empty())
        {
            rewrite(&dir, &file, &rows);
            assert_ne!(places(&dir, "t.json"), [], "{file} as {rows:?}");
            tried += 1;
        }
        dir.write(&file, original);
    }
    assert!(tried > 5);
}

/// The rows with one cell replaced, for each cell that can be.
fn with_each_cell(
    rows: &[RecordBatch],
    new: impl Fn(usize, usize) -> arrow_array::ArrayRef,
) -> Vec<Vec<RecordBatch>> {
    let cells =
        (0..rows.len()).flat_map(|row| (0..rows[0].num_columns()).map(move |column| (row, column)));
    let changed = cells.filter_map(|(row, column)| {
        let (mut rows, mut cells) = (rows.to_vec(), rows[row].columns().to_vec());
        cells[column] = new(row, column);
        rows[row] = RecordBatch::try_new(rows[row].schema(), cells).ok()?;
        Some(rows)
    });
    changed.collect()
}

#[test]
fn any_cell_that_is_altered_or_filled_is_named() {
    for options in ["", "--nested native --keep-document", "--nested json"] {
        // Any reason that the table may give is as good as another.
        let neighbour = |rows: &[RecordBatch], row: usize, column: usize| {
            let shift = usize::from(rows[0].schema().field(column).name() != "reason");
            rows[(row + shift) % rows.len()].column(column).clone()
        };
        tamper(options, |rows| {
            with_each_cell(rows, |row, column| neighbour(rows, row, column))
        });
    }
}

#[test]
fn a_change_to_a_sparse_column_is_named() {
    let (dir, file) = (Workdir::new(), "out/parquet/t/part-00000.parquet");
    let wide: bson::Decimal128 = "-12345678901234567890.5".parse().unwrap();
    let rare = doc! {"_id": 70, "b": true, "d": 0.5, "s": "x", "at": bson::DateTime::from_millis(-1), "wide": wide};
    dir.write_bson(
        "t.bson",
        (0..100).map(|id| {
            if id == 70 {
                rare.clone()
            } else {
                doc! {"_id": id}
            }
        }),
    );
    dir.ok("convert t.bson -o out");
    dir.ok("verify out t.bson");
    let mut rows = output::rows(&dir, file);
    for (column, path) in (1..).zip(["/b", "/d", "/s", "/at", "/wide"]) {
        let (before, mut cells) = (rows[63].clone(), rows[63].columns().to_vec());
        cells[column] = rows[70].column(column).clone();
        rows[63] = RecordBatch::try_new(before.schema(), cells).unwrap();
        rewrite(&dir, file, &rows);
        assert_eq!(places(&dir, "t.bson"), [(64, path.into())]);
        rows[63] = before;
    }
}

#[test]
fn any_cell_that_is_emptied_is_named() {
    tamper("", |rows| {
        with_each_cell(rows, |row, column| {
            new_null_array(rows[row].column(column).data_type(), 1)
        })
    });
}

#[test]
fn any_row_that_is_dropped_added_or_swapped_is_named() {
    tamper("", |rows| {
        let each = (0..rows.len()).flat_map(|row| {
            let mut swapped = rows.to_vec();
            swapped.swap(row, (row + 1) % rows.len());
            [
                [&rows[..row], &rows[row + 1..]].concat(),
                [&rows[..=row], &rows[row..]].concat(),
                swapped,
            ]
        });
        each.collect()
    });
}

#[test]
fn a_change_to_csv_is_named_by_its_document_and_path_alone() {
    let dir = converted("--format csv");
    let changes = [
        ("t", "2.5", "2.6", &[(2, "/n")][..]),
        ("t", "\"NULL\"", "NULL", &[(2, "/s")]),
        ("t", "3,NULL,NULL", "3,NULL,\"NULL\"", &[(3, "/s")]),
        ("t", "0.30", "0.301", &[(2, "/price")]),
        ("t", "05.006", "05.007", &[(2, "/at")]),
        (
            "t_tags",
            "1,0,\"p\"\n1,1,\"q\"",
            "1,0,\"q\"\n1,1,\"p\"",
            &[(1, "/tags/0"), (1, "/tags/1")],
        ),
        ("t_tags", "1,1,\"q\"\n", "", &[(1, "/tags/1")]),
        (
            "t_tags",
            "1,1,\"q\"\n",
            "1,1,\"q\"\n1,2,\"z\"\n",
            &[(1, "/tags/2")],
        ),
        ("t_days", "03-02", "03-03", &[(1, "/days/2026-03-02")]),
        ("t_items_k", "3,1,0,3", "3,1,0,4", &[(3, "/items/1/k/0")]),
        ("t_overflow", "NaN", "Infinity", &[(3, "/price")]),
        (
            "t_overflow",
            "date out of range",
            "repeated key",
            &[(1, "/at")],
        ),
    ];
    for (table, old, new, expected) in changes {
        let file = format!("out/csv/{table}/part-00000.csv");
        let original = String::from_utf8(dir.read(&file)).unwrap();
        assert_eq!(original.matches(old).count(), 1, "{old} in {original}");
        dir.write(&file, original.replace(old, new));
        let expected: Vec<_> = expected
            .iter()
            .map(|(document, path)| (*document, path.to_string()))
            .collect();
        assert_eq!(places(&dir, "t.json"), expected, "{old} as {new}");
        dir.write(&file, original);
    }
    assert!(
        dir.ok("verify out t.json")
            .starts_with("Verified 3 documents")
    );
}

#[test]
fn a_change_to_the_input_is_named() {
    let dir = converted("-t all --nested tables");
    for (old, new, document, path) in [
        (r#""n":1.5"#, r#""n":1.5,"new":0"#, 1, "/new"),
        (r#""n":1.5"#, r#""n":1.5,"n":1.5"#, 1, "/n"),
        (r#""s":"a","#, "", 1, "/s"),
        (r#""tags":"r""#, r#""tags":["r"]"#, 2, "/tags"),
        (r#","items":[]"#, "", 2, "/items"),
        (r#""sub":{},"#, "", 3, "/sub"),
        (r#""subType":"80""#, r#""subType":"81""#, 3, "/raw"),
    ] {
        dir.write("other/t.json", DOCUMENTS.replace(old, new));
        let mut places = places(&dir, "other/t.json");
        places.dedup();
        assert_eq!(places, [(document, path.into())], "{old} as {new}");
    }
}

#[test]
fn a_missing_field_does_not_pass_for_an_empty_array() {
    let dir = Workdir::new();
    dir.write_bson(
        "t.bson",
        [doc! {"_id": 1, "a": [1]}, doc! {"_id": 2, "a": []}],
    );
    dir.write_bson("other/t.bson", [doc! {"_id": 1, "a": [1]}, doc! {"_id": 2}]);
    dir.ok("convert t.bson -o out");
    assert_eq!(places(&dir, "other/t.bson"), [(2, "/a".into())]);
}

#[test]
fn a_lone_value_that_overflows_still_has_its_row() {
    let dir = Workdir::new();
    let days = doc! {"2026-03-01": 1};
    dir.write_bson(
        "t.bson",
        [doc! {"_id": 1, "a": [&days]}, doc! {"_id": 2, "a": &days}],
    );
    dir.write("mapping.toml", dir.ok("plan t.bson"));
    dir.write_bson(
        "t.bson",
        [doc! {"_id": 1, "a": {}}, doc! {"_id": 2, "a": [null]}],
    );
    assert_eq!(
        dir.run("convert t.bson -o out --mapping mapping.toml")
            .status,
        Some(3)
    );
    dir.ok("verify out t.bson");
}

#[test]
fn other_documents_and_collections_are_differences() {
    let dir = Workdir::new();
    ["a", "b"].iter().for_each(|name| {
        dir.write_bson(
            &format!("in/{name}.bson"),
            [doc! {"_id": 1}, doc! {"_id": 2}],
        )
    });
    dir.ok("convert in -o out");
    let problems = |input| {
        differences(&dir, input)
            .iter()
            .map(|it| it["problem"].to_string())
            .collect::<String>()
    };
    assert!(problems("in/a.bson").contains("the input lacks this collection"));
    dir.write_bson("in/a.bson", [doc! {"_id": 1}]);
    dir.write_bson(
        "in/b.bson",
        [doc! {"_id": 1}, doc! {"_id": 2}, doc! {"_id": 2}],
    );
    dir.write_bson("in/c.bson", [doc! {"_id": 1}]);
    let problems = problems("in");
    for problem in [
        "no tables for this",
        "row 2 is accounted for by nothing",
        "row is missing",
        "has the same key",
    ] {
        assert!(problems.contains(problem), "{problem} in {problems}");
    }
}

#[test]
fn a_repeated_key_is_found_wherever_the_keys_stop_ascending() {
    let dir = Workdir::new();
    let write = |files: [[i32; 2]; 3]| {
        for (name, ids) in ["a", "b", "c"].iter().zip(files) {
            dir.write_bson(&format!("{name}.bson"), ids.map(|id| doc! {"_id": id}));
        }
    };
    write([[1, 2], [3, 4], [5, 6]]);
    dir.ok("convert a.bson b.bson c.bson --collection t -o out");
    for (files, repeats) in [
        ([[1, 2], [2, 4], [5, 6]], &[3][..]),
        ([[1, 2], [3, 4], [1, 4]], &[5, 6]),
        ([[1, 2], [4, 1], [5, 6]], &[4]),
        ([[2, 1], [3, 4], [4, 6]], &[5]),
        ([[5, 6], [3, 4], [1, 2]], &[]),
    ] {
        write(files);
        let mut found = differences(&dir, "a.bson b.bson c.bson");
        found.retain(|it| it["problem"].to_string().contains("has the same key"));
        assert_eq!(
            found
                .iter()
                .map(|it| it["document"].as_u64().unwrap())
                .collect::<Vec<_>>(),
            repeats,
            "{files:?}"
        );
    }
}

#[test]
fn without_an_input_sizes_and_digests_are_checked() {
    let (dir, file) = (converted(""), "out/parquet/t_tags/part-00000.parquet");
    assert!(dir.ok("verify out").contains("the size and digest of"));
    let mut bytes = dir.read(file);
    bytes[20] ^= 1;
    for (changed, problem) in [
        (Some(&bytes[..]), "digest is not"),
        (Some(&bytes[1..]), "bytes, and"),
        (None, "is missing"),
    ] {
        changed.map_or_else(
            || fs::remove_file(dir.path(file)).unwrap(),
            |bytes| dir.write(file, bytes),
        );
        let outcome = dir.run("verify out");
        assert!(
            outcome.status == Some(1) && outcome.stdout.contains(problem),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_foreign_data_file_and_a_listed_file_that_is_gone_are_differences() {
    let dir = converted("");
    let own = output::files(&output::tables(&dir)[0]).remove(0);
    let foreign = own.replace("part-00000", "part-00001");
    dir.write(&own.replace("part-00000.parquet", ".DS_Store"), "");
    dir.ok("verify out t.json");

    dir.write(&foreign, dir.read(&own));
    fs::remove_file(dir.path("out/duckdb/schema.sql")).unwrap();
    for input in ["", "t.json"] {
        let outcome = dir.run(&format!("verify out {input} --json"));
        assert_eq!(outcome.status, Some(1));
        let found: Value = serde_json::from_str(&outcome.stdout).unwrap();
        let files: Vec<_> = found["differences"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["file"].as_str().unwrap())
            .collect();
        assert_eq!(files, ["duckdb/schema.sql", &foreign["out/".len()..]]);
    }
}

#[test]
fn a_damaged_file_is_a_difference_and_no_crash() {
    for options in ["", "--format csv", "--format csv --compression gzip"] {
        let dir = converted(options);
        let file = &output::files(&output::tables(&dir)[0])[0];
        let original = dir.read(file);
        for at in (0..original.len()).step_by(original.len() / 25) {
            let mut bytes = original.clone();
            bytes[at] ^= 0x55;
            dir.write(file, bytes);
            differences(&dir, "t.json");
        }
        dir.write(file, &original[..original.len() / 2]);
        assert!(
            dir.run("verify out t.json")
                .stdout
                .contains("cannot be read as its table")
        );
    }
}

#[test]
fn files_must_have_the_manifests_columns() {
    for options in ["", "--format csv"] {
        let dir = converted(options);
        let mut manifest = dir.manifest("out");
        manifest["targets"]["duckdb"]["tables"][0]["columns"][1]["name"] = json!("other");
        dir.write("out/manifest.json", manifest.to_string());
        assert!(
            differences(&dir, "t.json")[0]["problem"]
                .to_string()
                .contains("of the manifest")
        );
        let mut routes = dir.routes("out");
        routes["routes"][0]["tables"][0]["sources"][1] = json!({"cell": 999});
        dir.write("out/routes.json", routes.to_string());
        dir.fails("verify out t.json", 1, "contradicts itself");
    }
}

#[test]
fn what_was_left_out_is_listed() {
    let dir = Workdir::new();
    dir.write_bson(
        "t.bson",
        [
            doc! {"_id": 1, "pin": 7},
            doc! {"_id": 1.0, "n": 2},
            doc! {"_id": 2, "pin": [8]},
        ],
    );
    dir.write("t.bson", [dir.read("t.bson"), b"damage".into()].concat());
    dir.write("mapping.toml", "collections.t.fields.pin.drop = true");
    assert_eq!(
        dir.run("convert t.bson -o out --duplicates first --salvage --mapping mapping.toml")
            .status,
        Some(3)
    );
    let report = dir.ok("verify out t.bson");
    for line in [
        "Verified 2 documents",
        "t: 1 duplicate left out",
        "t: the dropped field pin",
        "6 bytes of damage",
    ] {
        assert!(report.contains(line), "{line} in {report}");
    }
}

#[test]
fn duplicates_are_found_when_keys_outgrow_the_memory() {
    let dir = Workdir::new();
    dir.write_bson(
        "t.bson",
        (0..40_000).map(|number| doc! {"_id": number % 30_000, "n": number}),
    );
    dir.ok("convert t.bson -o out --duplicates first");
    assert!(
        dir.ok("verify out t.bson --memory 1MB")
            .contains("10,000 duplicates left out")
    );
}

#[test]
fn the_same_data_in_another_form_verifies_across_chunks() {
    let (dir, filler) = (Workdir::new(), "\"".repeat(9000));
    let documents =
        || (0..2200).map(|id| doc! {"_id": id, "text": &filler, "list": vec![id; id as usize % 3]});
    dir.write_bson("t.bson", documents());
    let json: String = documents()
        .map(|document| serde_json::to_string(&document).unwrap() + "\n")
        .collect();
    dir.write("t.json", &json);
    dir.write("other/t.json", json.replace("[2198,2198]", "[2198,0]"));
    dir.ok("convert t.bson -o out");
    assert!(
        dir.groups("out", &output::tables(&dir)[0]["files"][0])
            .len()
            > 1
    );
    assert_eq!(dir.ok("verify out t.bson"), dir.ok("verify out t.json"));
    assert_eq!(places(&dir, "other/t.json"), [(2199, "/list/1".into())]);
}

#[test]
fn the_real_tools_dumps_verify_for_every_target() {
    let dir = Workdir::with_fixtures();
    for options in [
        "-t all",
        "-t all --format csv --nested flatten",
        "-t all --nested native",
    ] {
        dir.ok(&format!("convert dumps/dump -o out --overwrite {options}"));
        assert!(
            dir.ok("verify out dumps/dump")
                .starts_with("Verified 1,880 documents")
        );
    }
    dir.ok("verify out dumps/dump-gzip");
}

#[test]
fn a_flat_document_must_have_its_rows_values_and_no_others() {
    let dir = Workdir::new();
    let write = |second: bson::RawDocumentBuf| {
        let first = bson::rawdoc! {"_id": 1, "n": 5, "m": 5, "s": "a", "gap": true};
        dir.write("t.bson", [first.as_bytes(), second.as_bytes()].concat());
    };
    write(bson::rawdoc! {"_id": 2, "n": 7, "m": 7, "s": "b"});
    dir.ok("convert t.bson -o out");
    write(bson::rawdoc! {"s": "b", "gap": null, "m": 7_i64, "n": 7, "_id": 2});
    dir.ok("verify out t.bson");
    for other in [
        bson::rawdoc! {"_id": 2, "n": 7, "m": 7, "s": "c"},
        bson::rawdoc! {"_id": 3, "n": 7, "m": 7, "s": "b"},
        bson::rawdoc! {"_id": 2, "n": 7, "s": "b"},
        bson::rawdoc! {"_id": 2, "n": 7, "n": 7, "s": "b"},
        bson::rawdoc! {"_id": 2, "n": 7, "m": true, "s": "b"},
        bson::rawdoc! {"_id": 2, "n": 7, "m": 7, "s": "b", "gap": false},
        bson::rawdoc! {"_id": 2, "n": 7, "m": 7, "s": "b", "new": 1},
        bson::rawdoc! {"n": 7, "m": 7, "s": "b"},
    ] {
        write(other);
        let outcome = dir.run("verify out t.bson");
        assert!(outcome.stdout.contains("document 2"), "{outcome:?}");
    }
}
