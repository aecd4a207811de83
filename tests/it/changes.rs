//! `--track` and `--since`: what an output of changes holds, and what it refuses.
//!
//! A load is played here on the Parquet files, as docs/changes.md describes it. The loads of the
//! real databases are tested in tests/databases.

use std::collections::BTreeMap;
use std::fs::{self, File};

use bson::{Bson, Document, doc};
use fastrand::Rng;
use parquet::file::reader::SerializedFileReader;
use parquet::record::Field;
use serde_json::{Value, json};

use crate::harness::Workdir;

/// The values of a row that are not NULL.
type Row = BTreeMap<String, String>;

/// Each table's rows by their keys, under its collection and its name.
#[derive(Default, Debug, PartialEq)]
struct Warehouse(BTreeMap<(String, String), BTreeMap<Vec<String>, Row>>);

fn texts(list: &Value) -> Vec<String> {
    let items = list.as_array().into_iter().flatten();
    items.map(|it| it.as_str().unwrap().into()).collect()
}

fn rows(dir: &Workdir, out: &str, files: &Value, key: &[String]) -> Vec<(Vec<String>, Row)> {
    let mut rows = Vec::new();
    for name in texts(files) {
        let file = File::open(dir.path(&format!("{out}/{name}"))).unwrap();
        for row in SerializedFileReader::new(file).unwrap() {
            let mut cells = row.unwrap().into_columns();
            cells.retain(|(_, value)| *value != Field::Null);
            let row: Row = (cells.into_iter().map(|(name, it)| (name, it.to_string()))).collect();
            rows.push((key.iter().map(|name| row[name].clone()).collect(), row));
        }
    }
    rows
}

impl Warehouse {
    fn of(dir: &Workdir, out: &str) -> Self {
        let mut warehouse = Self::default();
        warehouse.load(dir, out);
        warehouse
    }

    fn load(&mut self, dir: &Workdir, out: &str) {
        let manifest = dir.manifest(out);
        let target = &manifest["targets"]["duckdb"];
        let tables = target["tables"].as_array().unwrap();
        for table in tables {
            let collection = table["collection"].as_str().unwrap();
            let key = texts(&table["key"]);
            let own = rows(dir, out, &table["files"], &key);
            if table["role"] == "root" {
                let changes = changes_of(&manifest, collection);
                let mut leaving = rows(dir, out, &changes["deleted_files"]["duckdb"], &key);
                leaving.extend(own.clone());
                for (_, earlier) in self.0.iter_mut().filter(|(it, _)| it.0 == collection) {
                    earlier.retain(|key, _| {
                        changes["extent"] == "changes"
                            && !leaving.iter().any(|(root, _)| key.starts_with(root))
                    });
                }
            }
            let name = (collection.into(), table["name"].as_str().unwrap().into());
            for (key, row) in own {
                let earlier = self.0.entry(name.clone()).or_default().insert(key, row);
                assert_eq!(earlier, None, "{name:?}");
            }
        }
        self.0.retain(|_, rows| !rows.is_empty());
    }
}

fn changes_of(manifest: &Value, collection: &str) -> Value {
    let mut all = manifest["tracked"]["changes"]
        .as_array()
        .into_iter()
        .flatten();
    let found = all.find(|it| it["name"] == collection);
    found.cloned().unwrap_or_default()
}

fn counts(dir: &Workdir, out: &str, collection: &str) -> Value {
    let changes = changes_of(&dir.manifest(out), collection);
    json!([
        changes["extent"],
        changes["new"],
        changes["changed"],
        changes["deleted"]
    ])
}

fn order(id: i32) -> Document {
    doc! { "_id": id, "total": id, "card": "4111", "items": [{ "sku": "pen" }, { "sku": "ink" }] }
}

/// Monday is converted with `options`. On Tuesday order 1 has changed, 2 is gone and 9 is new.
fn two_nights(options: &str) -> Workdir {
    let dir = Workdir::new();
    dir.write_bson("monday/shop/orders.bson", (0..5).map(order));
    let mut later = [0, 1, 3, 4, 9].map(order);
    later[1].insert("total", 100);
    dir.write_bson("tuesday/shop/orders.bson", later);
    for night in ["monday", "tuesday"] {
        dir.write_bson(&format!("{night}/shop/users.bson"), [doc! { "_id": "ada" }]);
    }
    dir.write(
        "drop.toml",
        "[collections.\"*\".fields]\ncard = { drop = true }",
    );
    dir.ok(&format!("convert monday -o mon --track {options}"));
    dir
}

#[test]
fn only_the_changes_are_written_and_the_earlier_data_is_not_needed() {
    let dir = two_nights("");
    let mut warehouse = Warehouse::of(&dir, "mon");
    for gone in ["monday", "mon/parquet"] {
        fs::remove_dir_all(dir.path(gone)).unwrap();
    }
    let summary = dir.ok("convert tuesday -o tue --since mon");
    assert!(summary.contains("1 new, 1 changed, 1 deleted"), "{summary}");
    assert_eq!(counts(&dir, "tue", "orders"), json!(["changes", 1, 1, 1]));
    assert_eq!(counts(&dir, "tue", "users"), json!(["changes", 0, 0, 0]));
    let items = &dir.manifest("tue")["targets"]["duckdb"]["tables"];
    let mut tables = items.as_array().unwrap().iter();
    assert_eq!(
        tables.find(|it| it["name"] == "orders_items").unwrap()["rows"],
        4
    );

    warehouse.load(&dir, "tue");
    dir.ok("convert tuesday -o full --mapping tue/mapping.toml");
    assert_eq!(warehouse, Warehouse::of(&dir, "full"));
}

#[test]
fn an_output_can_follow_itself_and_depends_on_no_limit() {
    let dir = two_nights("-t all");
    dir.ok("convert tuesday -o tue --since mon");
    dir.ok("convert tuesday -o mon --since mon --overwrite --threads 1 --memory 1MB");
    assert_eq!(dir.manifest("mon"), dir.manifest("tue"));
    dir.ok("verify mon tuesday");
}

#[test]
fn a_dropped_field_neither_counts_as_a_change_nor_reaches_the_state() {
    let dir = two_nights("--mapping drop.toml");
    let mut later: Vec<_> = (0..5).map(order).collect();
    later[0].insert("card", "5500");
    later[1].remove("card");
    dir.write_bson("tuesday/shop/orders.bson", later);
    dir.ok("convert tuesday -o tue --since mon --mapping drop.toml");
    assert_eq!(counts(&dir, "tue", "orders"), json!(["changes", 0, 0, 0]));
    dir.ok("verify tue tuesday");
}

#[test]
fn masks_and_filters_are_taken_over_and_need_the_same_key() {
    let dir = Workdir::new();
    let user = |id: i32, plan: &str| doc! { "_id": format!("user{id}@example.com"), "plan": plan };
    dir.write_bson(
        "monday/app/users.bson",
        [user(1, "a"), user(2, "a"), user(3, "a")],
    );
    dir.write_bson(
        "tuesday/app/users.bson",
        [user(1, "a"), user(2, "secret"), user(4, "a")],
    );
    dir.write(
        "m.toml",
        "[collections.users.fields]\n_id = { mask = \"hash\" }",
    );
    dir.write("key", "a key that is long enough for a mask");
    dir.write("other", "another key that is long enough");
    let filter = "--where users:{plan:{$ne:'secret'}}";
    dir.ok(&format!(
        "convert monday -o mon --track --mapping m.toml --mask-key-file key {filter}"
    ));
    dir.fails(
        "convert tuesday -o tue --since mon --mask-key-file other",
        1,
        "another key",
    );
    dir.ok("convert tuesday -o tue --since mon --mask-key-file key");
    assert_eq!(counts(&dir, "tue", "users"), json!(["changes", 1, 0, 2]));
    dir.ok("verify tue tuesday --mask-key-file key");
    dir.ok(&format!(
        "convert tuesday -o wed --since tue --mask-key-file key {filter}"
    ));
    for file in ["state.json", "documents.bin"] {
        let stored = String::from_utf8_lossy(&dir.read(&format!("tue/tracked/{file}"))).to_string();
        assert!(!stored.contains("example.com") && !stored.contains("secret"));
    }
}

#[test]
fn a_key_that_gets_a_mask_is_not_written_among_the_deleted() {
    let dir = Workdir::new();
    dir.write_bson("dump/app/users.bson", [doc! { "_id": "ada@example.com" }]);
    dir.write("key", "a key that is long enough for a mask");
    dir.ok("convert dump -o mon --track");
    let mask = b"[collections.\"*\".fields]\n_id = { mask = \"hash\" }\n";
    dir.write(
        "mon/mapping.toml",
        [&dir.read("mon/mapping.toml")[..], mask].concat(),
    );
    dir.ok("convert dump -o tue --since mon --mask-key-file key");
    assert_eq!(counts(&dir, "tue", "users"), json!(["whole", 1, 0, 0]));
    dir.write_bson("dump/app/users.bson", [doc! { "_id": "bob@example.com" }]);
    dir.ok("convert dump -o wed --since tue --mask-key-file key");
    assert_eq!(counts(&dir, "wed", "users"), json!(["changes", 1, 0, 1]));
}

/// `testdata/tracked-1.tar.gz` holds two backups, and the output of changes of the first, with a
/// state of version 1. It must never be written again by a later release.
#[test]
fn a_state_of_version_1_still_opens() {
    let dir = Workdir::unpacked(include_bytes!("../../testdata/tracked-1.tar.gz"));
    dir.ok("verify tue tuesday");
    dir.ok("convert wednesday -o wed --since tue");
    dir.ok("verify wed wednesday");
    // One of the changed orders is that of a tenant which Tuesday's backup lacks.
    assert_eq!(counts(&dir, "wed", "orders"), json!(["changes", 1, 2, 3]));
    assert_eq!(counts(&dir, "wed", "users"), json!(["changes", 0, 0, 1]));
    assert_eq!(counts(&dir, "wed", "log"), json!(["whole", 1, 0, 0]));
    let [tue, wed] = ["tue", "wed"].map(|out| dir.manifest(out));
    assert_eq!(wed["tracked"]["since"], tue["tracked"]["state"]);
    assert!(wed["targets"]["postgres"].is_object());
}

#[test]
fn a_collection_is_replaced_whole_only_where_unchanged_rows_would_differ() {
    let with = |id: i32, value: Bson| doc! { "_id": id, "total": 1, "more": value };
    let cases = [
        // A new field, a new table, and a type that the column holds already.
        (with(0, "a".into()), doc! { "_id": 1, "gift": true }, ""),
        (with(0, "a".into()), doc! { "_id": 1, "tags": [1] }, ""),
        (with(0, 1.5.into()), with(1, 2.into()), ""),
        (
            with(0, 1.into()),
            with(1, 2.5.into()),
            "orders.more has another type",
        ),
        // An empty array needs a count, which the other arrays then have too.
        (
            with(0, vec![1].into()),
            with(1, Bson::Array(Vec::new())),
            "did not change have other values",
        ),
        (
            doc! { "total": 1 },
            doc! { "total": 2 },
            "keyed by row number",
        ),
        (with(0, 1.into()), with(0, 2.into()), "keyed by row number"),
    ];
    for (old, new, reason) in cases {
        let dir = Workdir::new();
        dir.write_bson("monday/shop/orders.bson", [old.clone()]);
        dir.write_bson(
            "tuesday/shop/orders.bson",
            [old, new.clone(), doc! { "_id": 2 }],
        );
        dir.ok("convert monday -o mon --track");
        dir.ok("convert tuesday -o tue --since mon");
        let changes = changes_of(&dir.manifest("tue"), "orders");
        let told = changes["reason"].as_str().unwrap_or_default();
        assert!(
            told.contains(reason) && told.is_empty() == reason.is_empty(),
            "{new}: {changes}"
        );
    }
}

#[test]
fn an_edit_of_the_saved_mapping_that_changes_values_replaces_the_collection() {
    let dir = Workdir::new();
    dir.write_bson("dump/shop/orders.bson", [doc! { "_id": 1, "a": 1, "b": 2 }]);
    dir.ok("convert dump -o mon --track");
    let mapping = String::from_utf8(dir.read("mon/mapping.toml")).unwrap();
    let swapped =
        (mapping.replace("\"a\"", "\"c\"").replace("\"b\"", "\"a\"")).replace("\"c\"", "\"b\"");
    dir.write("mon/mapping.toml", swapped);
    dir.ok("convert dump -o tue --since mon");
    assert_eq!(counts(&dir, "tue", "orders"), json!(["whole", 1, 0, 0]));
}

#[test]
fn an_absent_collection_keeps_its_state_until_it_is_back() {
    let dir = two_nights("");
    fs::rename(
        dir.path("tuesday/shop/orders.bson"),
        dir.path("orders.bson"),
    )
    .unwrap();
    for (out, since) in [("tue", "mon"), ("wed", "tue")] {
        let outcome = dir.run(&format!("convert tuesday -o {out} --since {since}"));
        assert_eq!(outcome.status, Some(3), "{outcome:?}");
        assert!(outcome.stdout.contains("shop.orders is not in the backup"));
        dir.ok(&format!("verify {out} tuesday"));
    }
    fs::rename(
        dir.path("orders.bson"),
        dir.path("tuesday/shop/orders.bson"),
    )
    .unwrap();
    dir.ok("convert tuesday -o thu --since wed");
    assert_eq!(counts(&dir, "thu", "orders"), json!(["changes", 1, 1, 1]));
}

#[test]
fn a_tenant_that_is_absent_keeps_its_rows_and_one_that_is_new_needs_no_edit() {
    let dir = Workdir::new();
    for tenant in ["acme", "globex"] {
        dir.write_bson(
            &format!("monday/tenant_{tenant}/orders.bson"),
            (0..3).map(order),
        );
    }
    for tenant in ["acme", "hooli"] {
        dir.write_bson(
            &format!("tuesday/tenant_{tenant}/orders.bson"),
            (1..3).map(order),
        );
    }
    dir.ok("convert monday -o mon --track --union tenant_*");
    let outcome = dir.run("convert tuesday -o tue --since mon");
    assert_eq!(outcome.status, Some(3), "{outcome:?}");
    assert!(
        outcome
            .stdout
            .contains("tenant_globex.orders is not in the backup")
    );
    assert_eq!(counts(&dir, "tue", "orders"), json!(["changes", 2, 0, 1]));
    dir.ok("verify tue tuesday");

    let wider = doc! { "_id": 1, "total": 1.5 };
    dir.write_bson("tuesday/tenant_hooli/orders.bson", [wider]);
    dir.fails(
        "convert tuesday -o wed --since tue",
        1,
        "would delete the rows of tenant_globex",
    );

    dir.write_bson("tuesday/tenant_hooli/orders.bson", (1..3).map(order));
    dir.write_bson("tuesday/tenant_globex/orders.bson", (0..2).map(order));
    dir.ok("convert tuesday -o wed --since tue");
    assert_eq!(counts(&dir, "wed", "orders"), json!(["changes", 0, 0, 1]));
    dir.ok("verify wed tuesday");
    let mut warehouse = Warehouse::of(&dir, "mon");
    warehouse.load(&dir, "tue");
    warehouse.load(&dir, "wed");
    dir.ok("convert tuesday -o full --union tenant_* --mapping wed/mapping.toml");
    assert_eq!(warehouse, Warehouse::of(&dir, "full"));
}

/// A backup with a line of JSON for each document of each `database/collection`.
fn write_night(dir: &Workdir, night: &str, collections: &[(&str, &str)]) {
    for (name, documents) in collections {
        let parsed = documents.lines().map(|line| {
            let value: Value = serde_json::from_str(line).unwrap();
            Document::try_from(value.as_object().unwrap().clone()).unwrap()
        });
        dir.write_bson(&format!("{night}/{name}.bson"), parsed);
    }
}

/// Converts `nights` in a chain, each with its exit status, and compares the end with a full load.
fn assert_chain(dir: &Workdir, options: &str, nights: &[(&str, i32)]) {
    let mut warehouse = Warehouse::default();
    let mut start = format!("--track {options}");
    for (number, (night, status)) in nights.iter().enumerate() {
        let outcome = dir.run(&format!("convert {night} -o out{number} {start}"));
        assert_eq!(outcome.status, Some(*status), "{outcome:?}");
        dir.ok(&format!("verify out{number} {night}"));
        warehouse.load(dir, &format!("out{number}"));
        start = format!("--since out{number}");
    }
    let (night, last) = (nights[nights.len() - 1].0, nights.len() - 1);
    dir.ok(&format!(
        "convert {night} -o full --mapping out{last}/mapping.toml {options}"
    ));
    assert_eq!(warehouse, Warehouse::of(dir, "full"));
}

const ONE: &str = r#"{"_id": 1}"#;

#[test]
fn a_tenant_that_was_absent_when_a_column_appeared_fills_it_on_return() {
    let dir = Workdir::new();
    let absent = ("t_b/c", r#"{"_id": 1, "a": [{"x": 1}, {"x": 2}]}"#);
    let later = ("t_a/c", "{\"_id\": 1}\n{\"_id\": 2, \"a\": []}");
    write_night(&dir, "n0", &[("t_a/c", ONE), absent]);
    write_night(&dir, "n1", &[later]);
    write_night(&dir, "n2", &[later, absent]);
    assert_chain(
        &dir,
        "--union t_*",
        &[("n0", 0), ("n1", 3), ("n1", 3), ("n2", 0)],
    );
}

#[test]
fn no_new_table_takes_the_name_of_an_absent_one() {
    let with_notes = "{\"_id\": 1}\n{\"_id\": 2, \"notes\": [{\"y\": 1}]}";
    for new in [("s/orders", with_notes), ("s/ordersNotes", ONE)] {
        let dir = Workdir::new();
        let (orders, absent) = (("s/orders", ONE), ("s/orders_notes", ONE));
        write_night(&dir, "n0", &[orders, absent]);
        write_night(&dir, "n1", &[orders, new]);
        write_night(&dir, "n2", &[orders, new, absent]);
        assert_chain(&dir, "", &[("n0", 0), ("n1", 3), ("n2", 0)]);
    }
}

#[test]
fn a_pattern_that_was_taken_over_need_not_match_every_night() {
    for (options, status) in [
        ("--exclude c", 0),
        ("--include c --include d", 3),
        ("--where c:{_id:1}", 3),
        ("--union t_*", 3),
    ] {
        let dir = Workdir::new();
        write_night(&dir, "n0", &[("t_a/c", ONE), ("s/d", ONE)]);
        write_night(&dir, "n1", &[("s/d", ONE)]);
        assert_chain(&dir, options, &[("n0", 0), ("n1", status), ("n0", 0)]);
    }
}

#[test]
fn other_options_are_refused_by_name_and_the_same_are_taken() {
    let options = "-t postgres --include shop.* --nested tables --mapping drop.toml";
    let dir = two_nights(options);
    dir.write("other.toml", "");
    for (option, message) in [
        ("--salvage", "refuses --salvage"),
        ("--include orders", "--include is not as it was"),
        ("--exclude users", "--exclude is not as it was"),
        ("--where orders:{}", "--where is not as it was"),
        ("-t mysql", "--target is not as it was"),
        ("--compression gzip", "--compression is not as it was"),
        ("--keep-document", "--keep-document is not as it was"),
        (
            "--mapping other.toml",
            "takes its mapping from mon/mapping.toml",
        ),
        ("--part 1/2 --work work", "--since needs one machine"),
    ] {
        dir.fails(
            &format!("convert tuesday -o tue --since mon {option}"),
            2,
            message,
        );
    }
    dir.fails(
        "profile monday -o out --track --part 1/2 --work work",
        2,
        "--track needs one",
    );
    dir.ok(&format!(
        "convert tuesday -o again --since mon --track --evolve {options}"
    ));
    dir.ok("convert tuesday -o tue --since mon");
    assert_eq!(dir.manifest("again"), dir.manifest("tue"));
}

#[test]
fn a_missing_damaged_or_mismatched_earlier_output_is_named() {
    let dir = two_nights("");
    let fails = |since: &str, message: &str| {
        dir.fails(
            &format!("convert tuesday -o tue --since {since}"),
            1,
            message,
        );
        assert!(!dir.path("tue").exists());
    };
    fails("nowhere", "there is no such folder");
    fails("monday", "it has no manifest.json");
    dir.ok("convert monday -o plain");
    fails("plain", "written without --track");
    dir.write_bson("blog/blog/posts.bson", [doc! { "_id": 1 }]);
    dir.ok("convert blog -o posts --track");
    fails(
        "posts",
        "none of the collections of posts, such as blog.posts",
    );

    let flipped = |mut bytes: Vec<u8>| {
        bytes[30] ^= 1;
        bytes
    };
    let [state, ledgers] = ["state.json", "documents.bin"].map(|it| format!("mon/tracked/{it}"));
    let later = String::from_utf8(dir.read(&state))
        .unwrap()
        .replacen(":1,", ":2,", 1);
    for (file, content, message) in [
        (
            &state,
            flipped(dir.read(&state)),
            "state.json cannot be used",
        ),
        (
            &state,
            dir.read("posts/tracked/state.json"),
            "belongs to another output",
        ),
        (
            &ledgers,
            flipped(dir.read(&ledgers)),
            "documents.bin cannot be used",
        ),
        (
            &ledgers,
            dir.read(&ledgers)[..20].into(),
            "documents.bin cannot be used",
        ),
        (&state, later.into(), "format version 2; upgrade unbson"),
    ] {
        let sound = dir.read(file);
        dir.write(file, content);
        fails("mon", message);
        assert_eq!(dir.run("verify mon").status, Some(1));
        fs::remove_file(dir.path(file)).unwrap();
        fails("mon", "it is missing");
        dir.write(file, sound);
    }
    fs::remove_file(dir.path("mon/mapping.toml")).unwrap();
    fails("mon", "its mapping.toml is missing");
}

#[test]
fn verify_finds_what_the_changes_miss() {
    let dir = two_nights("");
    dir.ok("convert tuesday -o tue --since mon");
    assert!(dir.ok("verify tue tuesday").contains("6 documents"));
    let differs = |message: &str| {
        let outcome = dir.run("verify tue tuesday");
        assert!(
            outcome.status == Some(1) && outcome.stdout.contains(message),
            "{outcome:?}"
        );
    };
    let sound = dir.read("tuesday/shop/orders.bson");
    for (index, message) in [(0, "takes for unchanged are not"), (4, "total")] {
        let mut later = [0, 1, 3, 4, 9].map(order);
        later[1].insert("total", 100);
        later[index].insert("total", -1);
        dir.write_bson("tuesday/shop/orders.bson", later);
        differs(message);
    }

    // The keys of another run, which has deleted order 3.
    dir.write_bson("tuesday/shop/orders.bson", [0, 1, 2, 4].map(order));
    dir.ok("convert tuesday -o other --since mon");
    dir.write("tuesday/shop/orders.bson", sound);
    let keys = "deleted/parquet/shop/orders/part-00000.parquet";
    dir.write(&format!("tue/{keys}"), dir.read(&format!("other/{keys}")));
    differs("row 1 is not the deleted key");
}

/// A value whose type and shape are the more often unusual, the higher `wildness` is.
fn random_value(random: &mut Rng, field: &str, wildness: u32) -> Bson {
    let usual = u32::from(field.as_bytes()[0]) % 8;
    let shape = if random.u32(..100) < wildness {
        random.u32(..14)
    } else {
        usual
    };
    let number = random.i32(0..50);
    match shape {
        0 => number.into(),
        1 => format!("text {number}").into(),
        2 => (f64::from(number) / 4.0).into(),
        3 => bson::DateTime::from_millis(1_700_000_000_000 + i64::from(number)).into(),
        4 => (0..number % 3 + 1).collect::<Vec<_>>().into(),
        5 => doc! { "a": random_value(random, "a", wildness) }.into(),
        6 => vec![doc! { "h": random_value(random, "h", wildness), "d": [number] }].into(),
        7 => random.bool().into(),
        8 => Bson::Null,
        9 => Bson::Array(Vec::new()),
        10 => number.to_string().into(),
        11 => "n/a".into(),
        12 => "2026-01-02T03:04:05+02:00".into(),
        _ => (i64::from(number) << 40).into(),
    }
}

fn random_document(random: &mut Rng, id: Bson, wildness: u32) -> Document {
    let mut document = doc! { "_id": id };
    for field in ["a", "b", "c", "d", "e", "f", "g", "h"] {
        document.insert(field, random_value(random, field, wildness));
    }
    if random.u32(..100) < 4 * wildness {
        let field = format!("{}_new", random.lowercase());
        document.insert(field.clone(), random_value(random, &field, 0));
    }
    document
}

#[test]
fn a_chain_of_random_nights_gives_the_tables_of_a_full_load() {
    let mut extents = BTreeMap::<String, usize>::new();
    for seed in 0..12 {
        let random = &mut Rng::with_seed(seed);
        let options = ["", "--nested tables", "--mixed split", "--nested json"][seed as usize % 4];
        let dir = Workdir::new();
        let mut collections: [Vec<Document>; 3] = Default::default();
        let mut warehouse = Warehouse::default();
        for night in 0..5 {
            for (number, documents) in collections.iter_mut().enumerate() {
                let wildness = [0, 0, 2, 6][random.usize(..4)];
                documents.retain(|_| random.u32(..6) > 0);
                for document in documents.iter_mut() {
                    if random.u32(..5) == 0 {
                        let id = document.get("_id").unwrap().clone();
                        *document = random_document(random, id, wildness);
                    }
                }
                for index in 0..random.i32(0..8) {
                    let serial = 10 * night + index;
                    let ids = [
                        serial.into(),
                        format!("k{serial}").into(),
                        doc! { "n": serial }.into(),
                    ];
                    let id: &Bson = &ids[number];
                    documents.push(random_document(random, id.clone(), wildness));
                }
                if random.u32(..4) == 0 {
                    random.shuffle(documents);
                }
                dir.write_bson(&format!("dump/shop/c{number}.bson"), documents.clone());
            }
            let out = format!("out{night}");
            let start = match night {
                0 => format!("--track {options}"),
                _ => format!("--since out{}", night - 1),
            };
            dir.ok(&format!("convert dump -o {out} {start}"));
            dir.ok(&format!("verify {out} dump"));
            warehouse.load(&dir, &out);
            dir.ok(&format!(
                "convert dump -o full --overwrite --mapping {out}/mapping.toml"
            ));
            assert_eq!(
                warehouse,
                Warehouse::of(&dir, "full"),
                "seed {seed}, night {night}"
            );
            for changes in dir.manifest(&out)["tracked"]["changes"]
                .as_array()
                .into_iter()
                .flatten()
            {
                *extents.entry(changes["extent"].to_string()).or_default() += 1;
            }
        }
    }
    let [changes, whole] = ["\"changes\"", "\"whole\""].map(|extent| extents[extent]);
    assert!(changes > 60 && whole > 15, "{extents:?}");
}
