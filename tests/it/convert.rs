//! The output folder: its bytes, its summary, and what is left of a run that fails.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use bson::{Document, doc};

use crate::harness::{Workdir, encode};

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let below = |path: PathBuf| {
        let name = PathBuf::from(path.file_name().unwrap());
        match path.is_dir() {
            true => contents(&path)
                .into_iter()
                .map(|(inner, bytes)| (name.join(inner), bytes))
                .collect(),
            false => vec![(name, fs::read(path).unwrap())],
        }
    };
    entries.flat_map(below).collect()
}

fn names(dir: &Workdir) -> Vec<String> {
    let mut names: Vec<_> = fs::read_dir(dir.path(""))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

/// Three chunks' worth, with keys out of order.
fn large() -> impl Iterator<Item = Document> {
    (0..4000).map(|n| doc! { "_id": n * 7919 % 4000, "text": format!("{n} ").repeat(2000), "tags": [n % 3, n % 5] })
}

#[test]
fn bytes_depend_on_neither_threads_nor_memory_nor_the_order_of_targets() {
    let dir = Workdir::new();
    dir.write_bson("t.bson", large());
    dir.ok("convert t.bson -o one --threads 1 --memory 1MB -t duckdb,postgres");
    dir.ok("convert t.bson -o many --threads 5 -t postgres,duckdb");
    assert!(contents(&dir.path("one")) == contents(&dir.path("many")));
    assert_eq!(
        dir.groups(
            "one",
            &dir.manifest("one")["targets"]["duckdb"]["tables"][0]["files"][0]
        )
        .len(),
        3
    );
}

#[test]
fn a_repeated_key_is_found_when_the_keys_wait_on_disk() {
    let dir = Workdir::new();
    dir.write_bson(
        "t.bson",
        (0..50_000)
            .chain([17])
            .map(|n| doc! { "_id": format!("k{n}") }),
    );
    assert!(
        dir.ok("convert t.bson -o all --memory 1MB")
            .contains("document 50001 repeats an earlier `_id` (1 in all)")
    );
    dir.ok("convert t.bson -o first --memory 1MB --duplicates first");
    let root = &dir.manifest("first")["targets"]["duckdb"]["tables"][0];
    assert_eq!(
        (&root["key"][0], &root["rows"]),
        (&"_id".into(), &50_000.into())
    );
}

#[test]
fn numbers_are_duplicates_only_if_their_exact_values_are_equal() {
    let dir = Workdir::new();
    let ids = [
        "0.1",
        r#"{"$numberDecimal":"0.1"}"#,
        r#"{"$numberLong":"9223372036854775807"}"#,
        r#"{"$numberDouble":"9223372036854775808"}"#,
        "0.5",
        // Each of the rest equals an earlier one.
        r#"{"$numberDecimal":"0.50"}"#,
        r#"{"$numberDecimal":"9223372036854775808"}"#,
    ];
    dir.write(
        "t.json",
        ids.map(|id| format!("{{\"_id\":{id}}}\n")).concat(),
    );
    assert!(
        dir.ok("convert t.json -o out --duplicates first")
            .contains("2 documents left out")
    );
    assert_eq!(
        dir.manifest("out")["targets"]["duckdb"]["tables"][0]["rows"],
        5
    );
    dir.ok("verify out t.json");
}

#[test]
fn messages_count_the_duplicates_among_the_documents() {
    let dir = Workdir::new();
    dir.write("missing.json", "{_id: 1} {_id: 1} {x: 1}");
    dir.write(
        "repeated.json",
        "{_id: 1, k: 1} {_id: 1, k: 1} {_id: 2, k: 2} {_id: 3, k: 2}",
    );
    dir.write("m.toml", "[collections.repeated]\nprimary_key = ['k']");
    let summary = dir.ok("convert missing.json -o out --duplicates first");
    assert!(summary.contains("document 3 has no `_id`"), "{summary}");
    dir.fails(
        "convert repeated.json -o other --duplicates first --mapping m.toml",
        1,
        "document 4 repeats an earlier `k` (1 in all)",
    );
}

#[test]
fn a_string_is_no_duplicate_of_the_number_that_it_spells() {
    let dir = Workdir::new();
    dir.write_bson(
        "t.bson",
        [doc! { "_id": 1 }, doc! { "_id": "1" }, doc! { "_id": 1.0 }],
    );
    dir.ok("convert t.bson -o out --duplicates first --mixed split --format csv");
    assert_eq!(
        dir.read("out/csv/t/part-00000.csv"),
        b"\"_row\",\"_id\",\"_id_string\"\n0,1,NULL\n1,NULL,\"1\"\n"
    );
}

#[test]
fn duplicates_are_those_that_a_server_would_refuse() {
    let dir = Workdir::new();
    let (first, again) = (
        [doc! { "_id": null }, doc! { "_id": { "n": 1 } }],
        [doc! { "_id": { "n": 1.0 } }],
    );
    let distinct = [doc! {}, doc! {}, doc! { "_id": { "m": 1 } }];
    let documents = first
        .iter()
        .chain(&distinct)
        .chain(&first)
        .chain(&again)
        .cloned();
    dir.write_bson(
        "t.bson",
        documents
            .zip(0..)
            .map(|(id, code)| id.into_iter().chain(doc! { "code": code }).collect()),
    );
    dir.write("mapping.toml", "collections.t.primary_key = ['code']");
    for options in ["", "--mapping mapping.toml"] {
        dir.ok(&format!(
            "convert t.bson -o out --overwrite --duplicates first {options}"
        ));
        assert_eq!(
            dir.manifest("out")["targets"]["duckdb"]["tables"][0]["rows"],
            5
        );
        assert!(
            dir.ok("verify out t.bson")
                .contains("3 duplicates left out")
        );
    }
}

#[test]
fn every_codec_reads_back() {
    let dir = Workdir::with_fixtures();
    for codec in ["snappy", "zstd", "none", "gzip"] {
        dir.ok(&format!(
            "convert dumps/dump/shop -o {codec} --compression {codec}"
        ));
        dir.ok(&format!("verify {codec} dumps/dump/shop"));
    }
    assert!(dir.path("gzip/csv/shop/orders/part-00000.csv.gz").exists());
}

#[test]
fn targets_share_files_and_do_not_change_each_other() {
    let dir = Workdir::new();
    dir.write_bson("t.bson", [doc! { "_id": 1, "n": f64::NAN }]);
    dir.write_bson("u.bson", [doc! { "_id": 1, "n": 1.5 }]);
    dir.ok("convert t.bson u.bson -o alone -t duckdb");
    dir.ok("convert t.bson u.bson -o all -t all");
    let (alone, all) = (dir.manifest("alone"), dir.manifest("all"));
    assert_eq!(alone["targets"]["duckdb"], all["targets"]["duckdb"]);
    let last_files = |target: &str| {
        all["targets"][target]["tables"]
            .as_array()
            .unwrap()
            .last()
            .unwrap()["files"]
            .clone()
    };
    assert_eq!(last_files("duckdb"), last_files("snowflake"));
    assert_eq!(last_files("postgres"), last_files("mariadb"));
}

#[test]
fn a_misfit_deep_in_a_long_array_overflows() {
    let dir = Workdir::new();
    let document = |id: i32| {
        let mut samples: Vec<_> = (0..150 + id % 7).map(|n| Some(f64::from(n))).collect();
        if id == 290 {
            (samples[120], samples[140]) = (Some(f64::NAN), None);
        }
        doc! { "_id": id, "samples": samples }
    };
    dir.write_bson("t.bson", (0..300).map(document));
    dir.ok("convert t.bson -o out -t mysql");
    dir.ok("verify out t.bson");
    let manifest = dir.manifest("out");
    let tables = manifest["targets"]["mysql"]["tables"].as_array().unwrap();
    let rows: Vec<_> = tables.iter().map(|table| table["rows"].clone()).collect();
    assert_eq!(rows, [300, 45_897, 1]);
}

#[test]
fn the_summary_is_also_json() {
    let dir = Workdir::with_fixtures();
    let text = dir.ok("convert dumps/variants/one-collection -o text");
    assert!(
        text.contains("orders_items")
            && text.contains("MB/s")
            && text.contains("text/duckdb/load.sh"),
        "{text}"
    );
    let summary: serde_json::Value =
        serde_json::from_str(&dir.ok("convert dumps/variants/one-collection -o out --json"))
            .unwrap();
    assert_eq!(
        (&summary["documents"], &summary["tables"][1]["rows"]),
        (&60.into(), &117.into())
    );
}

#[test]
fn a_failed_run_leaves_nothing() {
    let dir = Workdir::new();
    let sound = encode([
        doc! { "_id": 1, "at": bson::DateTime::MAX },
        doc! { "_id": 2 },
    ]);
    dir.write("cut.bson", &sound[..sound.len() - 3]);
    dir.write("t.bson", &sound);
    dir.fails("convert cut.bson -o new/out", 1, "cut.bson");
    dir.fails(
        "convert t.bson -o new/out --strict",
        1,
        "`at` does not fit its column in duckdb (date out of range)",
    );
    dir.fails(
        "convert t.bson -o new/out -t postgres --format parquet",
        2,
        "postgres cannot load parquet",
    );
    assert_eq!(names(&dir), ["cut.bson", "t.bson"]);
}

#[test]
fn overwrite_replaces_only_an_earlier_output() {
    let dir = Workdir::new();
    dir.write_bson("t.bson", [doc! { "_id": 1 }]);
    dir.write("cut.bson", [9, 0, 0]);
    fs::create_dir(dir.path("out")).unwrap();
    dir.ok("convert t.bson -o out");
    let first = contents(&dir.path("out"));
    dir.fails("convert t.bson -o out", 1, "is not empty");
    assert_eq!(
        dir.run("convert cut.bson -o out --overwrite").status,
        Some(1)
    );
    assert!(contents(&dir.path("out")) == first);

    dir.ok("convert t.bson -o out --overwrite --format csv");
    assert!(dir.path("out/csv").exists() && !dir.path("out/parquet").exists());
    dir.write("out/duckdb/mine.duckdb", "precious");
    dir.fails(
        "convert t.bson -o out --overwrite",
        1,
        "holds duckdb/mine.duckdb, which unbson did not write",
    );
}

#[test]
fn overwrite_keeps_an_edited_mapping_unless_the_run_uses_it() {
    let dir = Workdir::new();
    dir.write_bson("t.bson", [doc! { "_id": 1, "n": 2 }]);
    dir.write("other.toml", "");
    dir.ok("convert t.bson -o out");
    let edited = String::from_utf8(dir.read("out/mapping.toml"))
        .unwrap()
        .replace("\"n\"", "\"number\"");
    dir.write("out/mapping.toml", &edited);
    dir.fails(
        "convert t.bson -o out --overwrite",
        1,
        "pass --mapping out/mapping.toml to use it",
    );
    dir.fails(
        "convert t.bson -o out --overwrite --mapping other.toml",
        1,
        "holds an edited mapping.toml",
    );
    assert_eq!(dir.read("out/mapping.toml"), edited.as_bytes());
    dir.ok("convert t.bson -o out --overwrite --mapping out/mapping.toml");
    assert_eq!(
        dir.manifest("out")["targets"]["duckdb"]["tables"][0]["columns"][1]["name"],
        "number"
    );
}

#[test]
fn no_name_leaves_the_output_folder() {
    let dir = Workdir::new();
    dir.write_bson(
        "t.bson",
        [doc! { "_id": 1, "/../../x": [1], "CON": [1], "con": [2] }],
    );
    dir.ok("convert t.bson -o out --case preserve");
    dir.ok("verify out t.bson");
    assert_eq!(names(&dir), ["out", "t.bson"]);
    assert_eq!(fs::read_dir(dir.path("out/parquet")).unwrap().count(), 4);
}

#[cfg(unix)]
mod on_unix {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn a_full_disk_leaves_nothing() {
        let dir = Workdir::new();
        dir.write_bson("t.bson", large().take(500));
        let limited = r#"ulimit -f 100; exec "$0" convert t.bson -o out --format csv"#;
        let output = Command::new("sh")
            .args(["-c", limited, env!("CARGO_BIN_EXE_unbson")])
            .current_dir(dir.path(""))
            .output()
            .unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && message.contains("free some space"),
            "{output:?}"
        );
        assert_eq!(names(&dir), ["t.bson"]);
    }

    #[test]
    fn ctrl_c_while_writing_leaves_nothing() {
        let dir = Workdir::new();
        dir.write_bson("t.bson", large());
        let mut command = Command::new(env!("CARGO_BIN_EXE_unbson"));
        command.args([
            "convert",
            "t.bson",
            "-o",
            "out",
            "-t",
            "all",
            "--threads",
            "1",
        ]);
        let mut child = command
            .current_dir(dir.path(""))
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(120);
        while !names(&dir)[0].starts_with(".unbson-") {
            assert_eq!(child.try_wait().unwrap(), None, "it ended before it wrote");
            assert!(
                std::time::Instant::now() < deadline,
                "it never started to write"
            );
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        // Writing takes seconds. Stopped, it cannot finish while the signal is on its way.
        let signals = format!("kill -STOP {0}; kill -INT {0}; kill -CONT {0}", child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &signals])
                .status()
                .unwrap()
                .success()
        );
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.code() == Some(1)
                && String::from_utf8_lossy(&output.stderr).contains("interrupted"),
            "{output:?}"
        );
        assert_eq!(names(&dir), ["t.bson"]);
    }
}

#[test]
fn no_script_or_report_states_a_date() {
    let dir = Workdir::new();
    dir.write(
        "t.json",
        r#"{"_id":1,"born":{"$date":"2001-02-03T00:00:00Z"}}"#,
    );
    dir.ok("convert t.json -o out -t all");
    let manifest = dir.manifest("out");
    let others = manifest["other_files"].as_array().unwrap().iter();
    for file in others
        .map(|file| file.as_str().unwrap())
        .chain(["manifest.json"])
    {
        let text = String::from_utf8(dir.read(&format!("out/{file}"))).unwrap();
        // The date, its days since 1970 and its seconds.
        for spelling in ["2001-02-0", " 11356", ":11356", "981158400", "date_sum"] {
            assert!(!text.contains(spelling), "{file} holds {spelling}");
        }
    }
}

#[test]
fn the_summary_lists_the_tables_of_every_target() {
    let dir = Workdir::new();
    dir.write("t.json", r#"{"_id":1,"text":"a\u0000"}"#);
    let summary = dir.ok("convert t.json -o out -t duckdb,postgres");
    let tables: Vec<_> = summary
        .lines()
        .filter(|line| line.starts_with("t ") || line.starts_with("t_"))
        .collect();
    assert!(
        matches!(tables[..], [all, one] if all.ends_with('B') && one.ends_with("(postgres)")),
        "{summary}"
    );
}
