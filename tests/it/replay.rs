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

#[test]
fn a_later_oplog_is_replayed_to_a_moment_and_verify_takes_it_too() {
    let dir = Workdir::new();
    let insert = |time: u32| {
        let ts = bson::Timestamp { time, increment: 1 };
        doc! {"ts": ts, "op": "i", "ns": "db.c", "o": {"_id": time}}
    };
    dir.write_bson("dump/db/c.bson", [doc! {"_id": 1}]);
    dir.write_bson("dump/oplog.bson", [insert(10)]);
    dir.write_bson("private/later.bson", [10, 20, 30].map(insert));
    let options = "--oplog private/later.bson --until 1970-01-01T00:00:25Z";
    let summary = dir.ok(&format!("convert dump {options} -o out"));
    assert!(summary.contains("1970-01-01 00:00:25 UTC"), "{summary}");
    assert_eq!(rows(&dir, "out", "c"), 3);
    assert!(!dir.manifest("out").to_string().contains("private"));
    dir.ok("verify out dump --oplog private/later.bson");
    dir.fails("verify out dump", 2, "made with --oplog later.bson");
    dir.fails(
        "convert dump --no-oplog --until 10:1 -o no",
        2,
        "--no-oplog",
    );

    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let private = std::fs::Permissions::from_mode(0o600);
        std::fs::set_permissions(dir.path("private/later.bson"), private).unwrap();
        dir.ok(&format!("convert dump {options} -o closed"));
        assert_eq!(
            dir.path("closed").metadata().unwrap().permissions().mode() & 0o077,
            0
        );
    }

    let job = format!("dump {options} -o joined --work work");
    for step in ["profile", "convert"] {
        for part in ["1/2", "2/2"] {
            dir.ok(&format!("{step} {job} --part {part}"));
        }
        dir.ok(&format!(
            "{} {job}",
            if step == "profile" {
                "merge-profiles"
            } else {
                "merge-parts"
            }
        ));
    }
    assert_eq!(rows(&dir, "joined", "c"), 3);
}
