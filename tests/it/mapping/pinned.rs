//! A full mapping gives the same tables, whatever the next dump holds.

use serde_json::{Value, json};

use super::{ORDER, pin};
use crate::harness::Workdir;

#[test]
fn an_unedited_mapping_gives_the_same_tables_with_or_without_the_data() {
    let dir = Workdir::with_fixtures();
    for layout in ["auto", "tables", "flatten", "json", "native"] {
        dir.ok(&format!(
            "convert dumps/dump -o plain --overwrite --nested {layout}"
        ));
        assert_eq!(
            dir.ok(&format!("plan dumps/dump --nested {layout}"))
                .as_bytes(),
            dir.read("plain/mapping.toml")
        );
        dir.ok("convert dumps/dump -o pinned --overwrite --mapping plain/mapping.toml");
        let tables = |out| -> Vec<Value> {
            let tables = dir.manifest(out)["targets"]["duckdb"]["tables"]
                .as_array()
                .unwrap()
                .clone();
            let is_real = |table: &Value| table["role"] != "overflow" || table["rows"] != 0;
            tables
                .into_iter()
                .filter(is_real)
                .map(|table| {
                    let file = dir.read(&format!("{out}/{}", table["files"][0].as_str().unwrap()));
                    json!([table["name"], table["columns"], file])
                })
                .collect()
        };
        assert!(tables("plain") == tables("pinned"), "{layout}");
        assert_eq!(
            dir.ok("ddl --mapping plain/mapping.toml").as_bytes(),
            dir.read("pinned/duckdb/schema.sql")
        );
    }
}

#[test]
fn a_layout_can_be_changed_in_a_full_mapping() {
    let dir = Workdir::new();
    dir.write("t.json", ORDER);
    for (from, to, tables) in [
        ("tables", "json", 3),
        ("json", "tables", 4),
        ("native", "flatten", 2),
        ("flatten", "native", 3),
    ] {
        let full = dir
            .ok(&format!("plan t.json --nested {from}"))
            .replace(r#"buyer = { layout = "flatten" }"#, "buyer = {  }");
        let edited = full
            .replace("\nbuyer = { ", &format!("\nbuyer = {{ layout = \"{to}\", "))
            .replace(",  }", " }");
        dir.write("m.toml", edited);
        dir.ok("convert t.json -o out --overwrite --strict --mapping m.toml");
        dir.ok("verify out t.json");
        assert_eq!(
            dir.manifest("out")["targets"]["duckdb"]["tables"]
                .as_array()
                .unwrap()
                .len(),
            tables,
            "{from} to {to}"
        );
    }
}

#[test]
fn an_unedited_mapping_keeps_an_embedding_beside_flattened_subdocuments() {
    let dir = Workdir::new();
    dir.write_bson(
        "t.bson",
        [
            bson::doc! {"_id": 1, "a": vec![0.5; 64]},
            bson::doc! {"_id": 2, "a": {"b": 1}},
        ],
    );
    dir.write("m.toml", dir.ok("plan t.bson --nested flatten"));
    let ddl = dir.ok("ddl t.bson --mapping m.toml");
    assert!(
        ddl.contains("DOUBLE[]") && ddl.contains("\"a_b\"") && !ddl.contains("\"t_a\""),
        "{ddl}"
    );
}

#[test]
fn a_key_gives_way_only_where_the_mapping_says_so() {
    let dir = Workdir::new();
    dir.write("old/t.json", r#"{"_id":"a","no":"b "}"#);
    dir.write("t.json", r#"{"_id":"a ","no":"b"}"#);
    pin(&dir, "old", "");
    dir.ok("ddl t.json -t postgres --mapping m.toml");
    dir.fails(
        "convert t.json -o out -t all --mapping m.toml",
        1,
        "sqlserver cannot have this primary key",
    );

    let updated = dir.run("plan t.json --mapping m.toml");
    assert!(
        updated
            .stderr
            .contains(r#"~ t: row_number_for = ["sqlserver", "redshift"]"#),
        "{updated:?}"
    );
    assert_eq!(updated.stdout, dir.ok("plan t.json"));
    dir.write("m.toml", updated.stdout);
    for input in ["t.json", "old", ""] {
        assert!(
            dir.ok(&format!("ddl {input} -t sqlserver --mapping m.toml"))
                .contains("[_row]"),
            "{input}"
        );
    }

    dir.write("chosen.toml", "[collections.t]\nprimary_key = ['no']");
    dir.write("m.toml", dir.ok("plan old --mapping chosen.toml"));
    for mapping in ["chosen.toml", "m.toml"] {
        dir.fails(
            &format!("ddl old -t sqlserver --mapping {mapping}"),
            1,
            "end in a space",
        );
    }
}

#[test]
fn a_pinned_type_that_falls_back_has_been_outgrown() {
    let dir = Workdir::new();
    dir.write("old/t.json", r#"{"_id":1,"a":[0.5]}"#);
    let cases = [
        ("mysql", r#"{"_id":1,"a":[2083.0322947900847]}"#),
        ("clickhouse", r#"{"_id":1,"a":[0.5]} {"_id":2}"#),
    ];
    for (target, documents) in cases {
        dir.write("t.json", documents);
        pin(&dir, "old --nested native", "");
        let convert =
            |input| format!("convert {input} -o out --overwrite -t {target} --mapping m.toml");
        dir.ok(&convert("old"));
        let outcome = dir.run(&convert("t.json"));
        assert!(
            outcome.status == Some(3) && outcome.stdout.contains("t: a has another type"),
            "{outcome:?}"
        );
        let changed = dir.read(&format!("out/{target}/schema.sql"));
        dir.write("m.toml", dir.ok("plan t.json --mapping m.toml"));
        for input in ["t.json", "old"] {
            dir.ok(&convert(input));
            assert_eq!(dir.read(&format!("out/{target}/schema.sql")), changed);
        }
    }
}

#[test]
fn pinned_tables_stay_in_their_schema() {
    let dir = Workdir::new();
    dir.write("in/shop/t.json", r#"{"_id":1}"#);
    pin(&dir, "in", "");
    dir.write("in/depot/t.json", r#"{"_id":1}"#);
    let ddl = dir.ok("ddl in --mapping m.toml -t postgres");
    assert!(
        ddl.contains(r#"TABLE "t" "#) && ddl.contains(r#"TABLE "depot"."t" "#),
        "{ddl}"
    );
    assert!(
        dir.ok("ddl in --mapping m.toml")
            .contains("RESET schema;\nCREATE TABLE \"t\" ")
    );
    pin(&dir, "in", "");
    assert!(
        dir.ok("ddl in --include shop.t --mapping m.toml -t postgres")
            .contains(r#"TABLE "shop"."t" "#)
    );
}

#[test]
fn an_absent_collection_is_reported_and_keeps_its_entry() {
    let dir = Workdir::new();
    dir.write("in/shop/a.json", ORDER);
    dir.write("in/shop/b.json", ORDER);
    pin(&dir, "in", "");
    std::fs::remove_file(dir.path("in/shop/b.json")).unwrap();
    assert!(
        dir.ok("convert in -o out --mapping m.toml")
            .contains("shop.b is in the mapping, but was not")
    );
    assert_eq!(dir.read("out/mapping.toml"), dir.read("m.toml"));
}
