//! A server's data folder, from its files to verified tables.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::harness::Workdir;

fn folders() -> Workdir {
    Workdir::unpacked(include_bytes!("../../testdata/data-folders.tar.gz"))
}

/// Every file and folder below `folder`, with its time of change and its bytes.
fn stamps(folder: &Path) -> Vec<(PathBuf, SystemTime, Option<Vec<u8>>)> {
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        let (time, bytes) = (path.metadata().unwrap().modified(), fs::read(&path));
        found.push((path, time.unwrap(), bytes.ok()));
    }
    found
}

#[test]
fn a_crashed_folder_converts_and_verifies_and_is_left_as_it_was() {
    let dir = folders();
    for (case, moment) in [
        ("killed-member-8.3", "the tables show 20"),
        ("killed-standalone-8.3", "writes that its journal has since"),
    ] {
        let before = stamps(&dir.path(case));
        let summary = dir.ok(&format!("convert {case}/data -o out-{case}"));
        assert!(summary.contains(moment), "{summary}");
        dir.ok(&format!("verify out-{case} {case}/data"));
        assert!(stamps(&dir.path(case)) == before);
    }
}

#[test]
fn a_folder_without_its_journal_fails_or_is_salvaged() {
    let dir = folders();
    fs::remove_dir_all(dir.path("killed-member-8.3/data/journal")).unwrap();
    dir.fails("convert killed-member-8.3/data -o out", 1, "WiredTigerLog");
    let salvaged = dir.run("convert killed-member-8.3/data -o out --salvage");
    assert_eq!(salvaged.status, Some(3), "{}", salvaged.stderr);
}
