//! Time series and oplogs, from the dump to verified tables.

use bson::doc;

use crate::harness::Workdir;

fn rows(dir: &Workdir, out: &str, table: &str) -> u64 {
    let manifest = dir.manifest(out);
    let tables = manifest["targets"]["duckdb"]["tables"].as_array().unwrap();
    tables.iter().find(|found| found["name"] == table).unwrap()["rows"]
        .as_u64()
        .unwrap()
}

#[test]
fn a_time_series_has_a_row_for_each_measurement() {
    let dir = Workdir::with_fixtures();
    dir.ok("convert dumps/archives/all.archive.gz --include metrics.* -o out");
    assert_eq!(
        ["scalars", "runs", "no_data"].map(|table| rows(&dir, "out", table)),
        [140, 1100, 0]
    );
    dir.ok("verify out dumps/archives/all.archive.gz");
}

#[test]
fn the_oplog_is_replayed_unless_it_is_declined() {
    let dir = Workdir::with_fixtures();
    let summary = dir.ok("convert dumps/oplog/dump -o replayed");
    assert!(summary.contains("2027-01-01 05:32:10 UTC"), "{summary}");
    dir.ok("convert dumps/oplog/dump --no-oplog -o dumped");
    for (out, jobs) in [("replayed", 150), ("dumped", 155)] {
        assert_eq!(rows(&dir, out, "jobs"), jobs);
        dir.ok(&format!("verify {out} dumps/oplog/dump"));
    }
}

#[test]
fn writes_can_take_every_document_out_of_a_file() {
    let dir = Workdir::new();
    for name in ["emptied", "rewritten"] {
        dir.write_bson(
            &format!("dump/db/{name}.bson"),
            [doc! {"_id": 1, "tags": ["a"]}],
        );
    }
    let oplog = [
        doc! {"op": "d", "ns": "db.emptied", "o": {"_id": 1}},
        doc! {"op": "u", "ns": "db.rewritten", "o2": {"_id": 1}, "o": {"$set": {"tags.1": "b"}}},
    ];
    dir.write_bson("dump/oplog.bson", oplog);
    for format in ["parquet", "csv"] {
        dir.ok(&format!("convert dump --format {format} -o {format}"));
        assert_eq!(
            ["emptied", "rewritten", "rewritten_tags"].map(|table| rows(&dir, format, table)),
            [0, 1, 2]
        );
        dir.ok(&format!("verify {format} dump"));
    }
}
