//! What release 0.1.0 stored still opens: its output folders and its mappings, both of version 1.
//!
//! `testdata/version-1.tar.zst` holds an input, and the outputs that 0.1.0 made of it. It must
//! never be written again by a later release.

use serde_json::{Value, json};

use crate::harness::Workdir;
use crate::output;

/// Each output folder. They cover all layouts and codecs, and eight targets.
const OUTPUTS: [&str; 5] = ["tables", "flatten", "json", "native", "mapped"];

fn stored() -> Workdir {
    let dir = Workdir::new();
    let packed = include_bytes!("../../testdata/version-1.tar.zst");
    let tar = zstd::Decoder::new(&packed[..]).unwrap();
    tar::Archive::new(tar).unpack(dir.path("")).unwrap();
    dir
}

/// The options of `convert` that give an old output again, but for the mapping.
fn options_of(old: &Value) -> String {
    let targets = old["targets"].as_object().unwrap();
    let names: Vec<_> = targets.keys().map(String::as_str).collect();
    let mut options = format!("--target {}", names.join(","));
    let compression = targets["duckdb"]["compression"].as_str().unwrap();
    if compression != "snappy" {
        options += &format!(" --compression {compression}");
    }
    for pattern in old["selection"]["include"].as_array().unwrap() {
        options += &format!(" --include {}", pattern.as_str().unwrap());
    }
    options
}

/// Every target's tables with their rows. A pinned mapping adds empty overflow tables.
fn tables(dir: &Workdir, out: &str) -> Vec<(Value, Vec<String>)> {
    let mut found = Vec::new();
    for (target, entry) in dir.manifest(out)["targets"].as_object().unwrap() {
        for table in entry["tables"].as_array().unwrap() {
            if table["role"] == "overflow" && table["rows"] == 0 {
                continue;
            }
            let columns = table["columns"].as_array().unwrap().iter();
            let columns: Vec<_> = columns
                .map(|it| json!([it["name"], it["type"], it["sql_type"]]))
                .collect();
            let shape = json!([
                target,
                table["schema"],
                table["name"],
                table["parent"],
                table["key"],
                table["rows"],
                columns
            ]);
            let file = format!("{out}/{}", table["files"][0].as_str().unwrap());
            found.push((shape, contents(dir, &file)));
        }
    }
    found
}

/// What a data file holds, however it is encoded.
fn contents(dir: &Workdir, file: &str) -> Vec<String> {
    if file.ends_with(".parquet") {
        let rows = output::rows(dir, file);
        return rows
            .iter()
            .map(|row| format!("{:?}", row.columns()))
            .collect();
    }
    let bytes = dir.read(file);
    if file.ends_with(".gz") {
        let text = flate2::read::MultiGzDecoder::new(&bytes[..]);
        return vec![std::io::read_to_string(text).unwrap()];
    }
    vec![String::from_utf8(bytes).unwrap()]
}

#[track_caller]
fn assert_same_tables(dir: &Workdir, old: &str, mapping: &str, more_options: &str) {
    let options = options_of(&dir.manifest(old));
    dir.ok(&format!(
        "convert input -o new --overwrite --mapping {mapping} {options} {more_options}"
    ));
    let (expected, found) = (tables(dir, old), tables(dir, "new"));
    for (expected, found) in expected.iter().zip(&found) {
        assert_eq!(expected, found, "{old}");
    }
    assert_eq!(expected.len(), found.len(), "{old}");
}

#[test]
fn old_outputs_still_verify() {
    let dir = stored();
    for out in OUTPUTS {
        assert_eq!(dir.manifest(out)["format_version"], 1);
        let proof = dir.ok(&format!("verify {out} input --json"));
        let proof: Value = serde_json::from_str(&proof).unwrap();
        assert!(proof["values"].as_u64().unwrap() > 1000, "{out}: {proof}");
    }
    dir.write("tables/csv/shop/orders/part-00000.csv", "");
    assert_eq!(dir.run("verify tables").status, Some(1));
}

#[test]
fn an_old_output_can_be_overwritten() {
    let dir = stored();
    dir.ok("convert input -o native --overwrite");
    assert!(!dir.path("native/postgres").exists());
}

#[test]
fn saved_mappings_give_the_same_tables() {
    let dir = stored();
    for out in OUTPUTS {
        assert_same_tables(&dir, out, &format!("{out}/mapping.toml"), "");
    }
}

#[test]
fn a_small_mapping_keeps_its_old_defaults() {
    let dir = stored();
    let small = [b"format_version = 1\n", &dir.read("small.toml")[..]].concat();
    dir.write("versioned.toml", small);
    assert_same_tables(&dir, "mapped", "versioned.toml", "--duplicates first");
}
