//! What the default rules make of shapes that once gave too many tables, or exposed data as names.

use serde_json::{Map, Value, json};

use crate::harness::Workdir;
use crate::output;

/// Converts the documents as the collection `t`, verifies the result, and gives the summary too.
fn converted(documents: impl IntoIterator<Item = Value>, options: &str) -> (Workdir, String) {
    let dir = Workdir::new();
    write_lines(&dir, "t.json", documents);
    let summary = dir.ok(&format!("convert t.json -o out {options}"));
    dir.ok("verify out t.json");
    (dir, summary)
}

fn write_lines(dir: &Workdir, name: &str, documents: impl IntoIterator<Item = Value>) {
    let lines: Vec<_> = documents.into_iter().map(|it| it.to_string()).collect();
    dir.write(name, lines.join("\n"));
}

fn table_names(dir: &Workdir) -> Vec<String> {
    let tables = output::tables(dir);
    output::names(&tables)
        .into_iter()
        .map(String::from)
        .collect()
}

/// The names of the root table's columns.
fn column_names(dir: &Workdir, target: &str) -> Vec<String> {
    let manifest = dir.manifest("out");
    let columns = manifest["targets"][target]["tables"][0]["columns"].as_array();
    output::names(columns.unwrap())
        .into_iter()
        .map(String::from)
        .collect()
}

fn binary_tree(depth: u32) -> Value {
    if depth == 0 {
        return json!({ "weight": 1 });
    }
    json!({ "weight": depth, "left": binary_tree(depth - 1), "right": binary_tree(depth - 1) })
}

#[test]
fn a_shape_that_repeats_is_json_and_leaves_its_siblings_alone() {
    // At 14 levels the paths would pass the profile's limit.
    for depth in [7, 14] {
        let document = json!({ "_id": 1, "tree": binary_tree(depth), "owner": { "name": "a" } });
        let (dir, _) = converted([document], "");
        assert_eq!(table_names(&dir), ["t"]);
        let columns = column_names(&dir, "duckdb");
        assert!(columns.len() < 12, "{columns:?}");
        assert!(columns.contains(&"owner_name".into()), "{columns:?}");
    }
}

#[test]
fn a_wide_subdocument_gets_a_table() {
    let fields = |count| -> Map<_, _> { (0..count).map(|n| (format!("f{n}"), json!(n))).collect() };
    let (dir, _) = converted([json!({ "_id": 1, "a": fields(40), "b": fields(41) })], "");
    assert_eq!(table_names(&dir), ["t", "t_b"]);
}

#[test]
fn a_collection_keeps_to_twenty_tables() {
    let mut document = json!({ "_id": 1, "tags": ["x", "y"] });
    for n in 0..25 {
        document[format!("part{n}")] = json!(vec![json!({ format!("f{n}"): n }); 30 - n]);
    }
    document["friend_ids"] = (0..50).collect();
    let (dir, _) = converted([document], "");
    let tables = table_names(&dir);
    assert_eq!(tables.len(), 20, "{tables:?}");
    for (name, is_table) in [
        ("friend_ids", true),
        ("part0", true),
        ("tags", false),
        ("part24", false),
    ] {
        assert_eq!(tables.contains(&format!("t_{name}")), is_table, "{name}");
    }
}

#[test]
fn keys_that_are_data_stand_in_no_name_in_any_layout() {
    let keys = [
        "zq@example.com",
        "zq@example\u{ff0e}com",
        "+15550100977",
        "65a1b2c3d4e5f60718290977",
    ];
    for key in keys {
        let mut documents: Vec<_> = (0..30)
            .map(|id| json!({ "_id": id, "rare": { "a": id } }))
            .collect();
        documents
            .push(json!({ "_id": 30, key: 1, "rare": { key: 2 }, "seen": { key: { "n": 3 } } }));
        for layout in ["auto", "tables", "flatten", "native"] {
            let (dir, summary) = converted(documents.clone(), &format!("--nested {layout}"));
            let mut texts = vec![summary];
            for file in [
                "manifest.json",
                "routes.json",
                "mapping.toml",
                "duckdb/schema.sql",
            ] {
                texts.push(String::from_utf8(dir.read(&format!("out/{file}"))).unwrap());
            }
            for text in texts {
                assert!(
                    !text.contains("zq") && !text.contains("0977"),
                    "{key}, {layout}: {text}"
                );
            }
        }
    }
}

#[test]
fn a_name_that_the_target_would_evaluate_gains_an_underscore() {
    let (dir, _) = converted([json!({ "_id": 1, "user": "a" })], "-t postgres,mysql");
    assert_eq!(column_names(&dir, "postgres"), ["_id", "user_"]);
    assert_eq!(column_names(&dir, "mysql"), ["_id", "user"]);

    dir.write("full.toml", dir.read("out/mapping.toml"));
    dir.ok("convert t.json -o out --overwrite -t postgres --mapping full.toml");
    assert_eq!(column_names(&dir, "postgres"), ["_id", "user_"]);

    dir.write(
        "chosen.toml",
        "collections.t.fields.user = { column = 'user' }",
    );
    dir.ok("convert t.json -o out --overwrite -t postgres --mapping chosen.toml");
    assert_eq!(column_names(&dir, "postgres"), ["_id", "user"]);
}

#[test]
fn a_chosen_name_does_not_displace_a_collections_own() {
    let dir = Workdir::new();
    write_lines(&dir, "in/a.json", [json!({ "_id": 1 })]);
    write_lines(&dir, "in/b.json", [json!({ "_id": 2 })]);
    dir.write("m.toml", "collections.a.table = 'b'");
    dir.fails(
        "convert in -o out --mapping m.toml",
        1,
        "`b` is already the table of b",
    );
    dir.write(
        "m.toml",
        "collections.a.table = 'b'\ncollections.b.table = 'a'",
    );
    dir.ok("convert in -o out --mapping m.toml");
    assert_eq!(table_names(&dir), ["b", "a"]);
}

#[test]
fn a_drop_holds_at_every_depth_of_a_tree() {
    let reply = |below: Value| json!([{ "body": "b", "email": "secret", "replies": below }]);
    let dir = Workdir::new();
    write_lines(
        &dir,
        "t.json",
        [json!({ "_id": 1, "replies": reply(reply(reply(json!([])))) })],
    );
    dir.write(
        "m.toml",
        "collections.t.fields.'replies[].email'.drop = true",
    );
    dir.ok("convert t.json -o out --format csv --keep-document --mapping m.toml");
    dir.ok("verify out t.json");
    assert_eq!(table_names(&dir), ["t", "t_replies"]);
    for file in output::tables(&dir).iter().flat_map(output::files) {
        let text = String::from_utf8(dir.read(&file)).unwrap();
        assert!(!text.contains("secret"), "{text}");
    }
}

#[test]
fn the_summarys_entry_gives_one_typed_column_when_pasted() {
    let totals = [json!(12), json!(30.5), json!("$1,005.59")];
    let documents = (1..)
        .zip(totals)
        .map(|(id, total)| json!({ "_id": id, "total": total }));
    let (dir, summary) = converted(documents, "");
    assert!(!column_names(&dir, "duckdb").contains(&"total".into()));

    let entry: Vec<_> = summary
        .lines()
        .filter(|it| it.starts_with("    "))
        .collect();
    dir.write("m.toml", entry.join("\n"));
    dir.ok("convert t.json -o out --overwrite --format csv --mapping m.toml");
    let text = String::from_utf8(dir.read("out/csv/t/part-00000.csv")).unwrap();
    assert!(
        text.ends_with("1,12.00\n2,30.50\n3,1005.59\n"),
        "{summary}{text}"
    );
}

#[test]
fn the_summary_joins_like_notes_below_the_worst_and_lists_collections() {
    let dir = Workdir::new();
    for n in 0..35 {
        write_lines(&dir, &format!("in/c{n}x.json"), [json!({ "tags": ["a"] })]);
    }
    let values = [json!(1), json!(2), json!("3 kg")];
    let mixed = (1..)
        .zip(values)
        .map(|(id, it)| json!({ "_id": id, "weight": it }));
    write_lines(&dir, "in/z.json", mixed);
    let summary = dir.ok("convert in -o out");
    assert!(
        summary.starts_with("collection") && !summary.contains("c0x_tags"),
        "{summary}"
    );
    let notes: Vec<_> = summary.lines().filter(|it| it.starts_with("- ")).collect();
    assert_eq!(notes.len(), 2, "{summary}");
    assert!(
        notes[0].contains("weight") && notes[1].contains("row number"),
        "{summary}"
    );
}

#[test]
fn the_sizes_of_tables_add_up_over_several_targets() {
    let (_, summary) = converted([json!({ "_id": 1, "tags": ["a"] })], "-t all --json");
    let summary: Value = serde_json::from_str(&summary).unwrap();
    let tables = summary["tables"].as_array().unwrap();
    let sum: u64 = tables.iter().map(|it| it["bytes"].as_u64().unwrap()).sum();
    assert_eq!(sum, summary["output_bytes"]);
}

#[test]
fn a_field_with_no_lone_values_keeps_its_column() {
    let mut documents: Vec<_> = (0..20)
        .map(|id| json!({ "_id": id, "email": "a" }))
        .collect();
    documents.push(json!({ "_id": 20, "email": ["b", "c"] }));
    let (dir, _) = converted(documents, "");
    assert_eq!(column_names(&dir, "duckdb"), ["_id", "email"]);
    dir.write("m.toml", "collections.t.fields.email.lone = []");
    dir.ok("convert t.json -o out --overwrite --mapping m.toml");
    assert_eq!(column_names(&dir, "duckdb"), ["_id", "email"]);
}

/// Documents whose field `name` has these values in turn.
fn with_values(name: &str, values: &Value) -> Vec<Value> {
    let numbered = (0..).zip(values.as_array().unwrap());
    numbered
        .map(|(id, it)| json!({ "_id": id, name: it }))
        .collect()
}

#[test]
fn values_that_a_pinned_column_would_misread_give_status_3_until_the_mapping_is_updated() {
    let date = json!({ "$date": "2024-03-01T08:00:00Z" });
    let cases = [
        (json!([date, 1_700_000_000_000_i64]), json!([date, 0])),
        (
            json!(["2024-03-01T12:00:00Z"]),
            json!(["2024-03-01T23:30:00-08:00"]),
        ),
        (json!(["2024-03-01"]), json!(["2024-03-01T16:00:00-08:00"])),
        (json!([1, 2, "n/a"]), json!(["high", "low", 3])),
        (json!([true, 0]), json!([true, 2])),
    ];
    for (before, after) in cases {
        let (dir, _) = converted(with_values("f", &before), "");
        dir.write("old.toml", dir.read("out/mapping.toml"));
        write_lines(&dir, "t.json", with_values("f", &after));
        let outcome = dir.run("convert t.json -o out --overwrite --mapping old.toml");
        assert_eq!(outcome.status, Some(3), "{after}: {outcome:?}");
        dir.ok("verify out t.json");
        dir.write("new.toml", dir.ok("plan t.json --mapping old.toml"));
        dir.ok("convert t.json -o out --overwrite --mapping new.toml");
    }
}

#[test]
fn a_pinned_date_reads_later_numbers_in_their_own_unit() {
    let values = json!([{ "$date": "2024-03-01T08:00:00Z" }, 1_700_000_000_000_i64]);
    let (dir, _) = converted(with_values("at", &values), "");
    dir.write("m.toml", dir.read("out/mapping.toml"));
    write_lines(&dir, "t.json", with_values("at", &json!([1_709_280_000])));
    dir.ok("convert t.json -o out --overwrite --format csv --mapping m.toml");
    dir.ok("verify out t.json");
    let text = String::from_utf8(dir.read("out/csv/t/part-00000.csv")).unwrap();
    assert!(text.contains("2024-03-01 08:00:00"), "{text}");
}

#[test]
fn a_tiny_double_does_not_turn_decimals_into_text_under_their_name() {
    let values = json!([{ "$numberDecimal": "1500000.00" }, 5.551115123125783e-17]);
    let (dir, _) = converted(with_values("sum", &values), "");
    let mut columns = column_names(&dir, "duckdb");
    columns.sort();
    assert_eq!(columns, ["_id", "sum_decimal", "sum_double", "sum_text"]);
}

#[test]
fn versions_and_codes_stay_text_and_are_offered_as_text() {
    for name in ["versionNumber", "release", "zip"] {
        let (dir, summary) = converted(with_values(name, &json!([1, 2, 3, "1.10", "1.1"])), "");
        assert!(column_names(&dir, "duckdb")[1].ends_with("_text"), "{name}");
        assert!(summary.contains(r#"{ type = "string" }"#), "{summary}");
    }
    let versions = json!([{"name": 1.1}, {"name": 2}, {"name": "1.10"}]);
    let (dir, _) = converted(with_values("version", &versions), "");
    assert_eq!(column_names(&dir, "duckdb")[1], "version_name_text");
}
