//! Every form of a backup converts to the same tables, and a damaged one says where.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use bson::doc;

use crate::harness::{Workdir, encode};

/// Every file in the folder, by its path there.
fn files(dir: &Workdir, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
    let root = dir.path(folder);
    let found = walkdir::WalkDir::new(&root)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    found
        .map(|entry| {
            (
                entry.path().strip_prefix(&root).unwrap().into(),
                fs::read(entry.path()).unwrap(),
            )
        })
        .collect()
}

fn convert_from_pipe(dir: &Workdir, bytes: &[u8], out: &str) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_unbson"));
    command
        .args(["convert", "-", "-o"])
        .arg(dir.path(out))
        .stdin(Stdio::piped())
        .stdout(Stdio::null());
    let mut child = command.stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(bytes).unwrap();
    assert!(child.wait().unwrap().success());
}

#[test]
fn every_form_of_a_dump_gives_the_same_tables() {
    let dir = Workdir::with_fixtures();
    let mut tar = tar::Builder::new(Vec::new());
    tar.append_dir_all("dump", dir.path("dumps/dump")).unwrap();
    let tar = tar.into_inner().unwrap();
    dir.write("dump.tar", &tar);
    dir.ok("convert dumps/dump -o expected");
    let expected = files(&dir, "expected/parquet");
    assert!(expected.len() > 50);
    let forms = [
        "dumps/dump-gzip",
        "dumps/archives/all.archive",
        "dumps/archives/all.archive.gz",
        "dump.tar",
    ];
    for (number, form) in forms.iter().enumerate() {
        dir.ok(&format!(
            "convert {form} -o out{number} --threads {}",
            number + 1
        ));
    }
    convert_from_pipe(&dir, &dir.read("dumps/archives/all.archive.gz"), "out4");
    convert_from_pipe(&dir, &zstd::encode_all(&tar[..], 1).unwrap(), "out5");
    for number in 0..6 {
        assert!(
            files(&dir, &format!("out{number}/parquet")) == expected,
            "form {number}"
        );
    }
}

#[test]
fn credentials_stay_out_unless_named() {
    let dir = Workdir::with_fixtures();
    let users =
        bson::Document::from_reader(&dir.read("dumps/dump/admin/system.users.bson")[..]).unwrap();
    let scram = users
        .get_document("credentials")
        .unwrap()
        .get_document("SCRAM-SHA-256")
        .unwrap();
    let leaks = |arguments: &str| {
        dir.ok(&format!(
            "convert {arguments} -o out --overwrite --format csv"
        ));
        let holds =
            |bytes: &Vec<u8>, text: &str| memchr::memmem::find(bytes, text.as_bytes()).is_some();
        files(&dir, "out").values().any(|bytes| {
            holds(bytes, scram.get_str("storedKey").unwrap()) || holds(bytes, "fixture_user")
        })
    };
    for input in [
        "dump",
        "dump-gzip",
        "archives/all.archive.gz",
        "variants/db-users-and-roles",
        "oplog/dump",
    ] {
        assert!(!leaks(&format!("dumps/{input}")), "{input}");
    }
    assert!(!leaks("dumps/dump --include *"));
    assert!(leaks("dumps/dump --include admin.system.users"));
}

#[test]
fn every_export_converts_and_verifies_or_names_what_it_lost() {
    let dir = Workdir::with_fixtures();
    let layouts = ["canonical", "relaxed", "array", "pretty", "array-pretty"]
        .map(|name| format!("export/{name}"));
    let others = ["old/tools-4.0/export", "old/shell-4.2 --exclude all_types"].map(String::from);
    for input in layouts.iter().chain(&others) {
        dir.ok(&format!("convert dumps/{input} -o out --overwrite"));
        dir.ok(&format!(
            "verify out dumps/{}",
            input.split(' ').next().unwrap()
        ));
    }
    dir.fails(
        "convert dumps/old/shell-4.2 -o lost",
        1,
        "all_types.json: line 80 (offset 1921), field min",
    );
}

#[test]
fn a_cut_file_fails_and_salvage_converts_the_rest() {
    let dir = Workdir::new();
    let whole = encode((0..10).map(|n| doc! {"_id": n}));
    dir.write("t.bson", [&whole[..45], &whole[56..]].concat());
    dir.fails(
        "convert t.bson -o out",
        1,
        "t.bson: the document at offset 42 is damaged",
    );
    assert!(!dir.path("out").exists());

    let outcome = dir.run("convert t.bson -o out --salvage");
    assert!(
        outcome.status == Some(3) && outcome.stdout.contains("t.bson is damaged in 1 place"),
        "{outcome:?}"
    );
    assert_eq!(
        dir.manifest("out")["targets"]["duckdb"]["tables"][0]["rows"],
        9
    );
    assert_eq!(dir.read("out/salvage/skipped.bin"), whole[42..45]);

    dir.write("t.bson", whole);
    dir.ok("convert t.bson -o out --salvage --overwrite");
    assert!(!dir.path("out/salvage").exists());
}

#[test]
fn a_shell_s_star_gives_what_the_folder_does() {
    let dir = Workdir::with_fixtures();
    dir.ok("convert dumps/oplog/dump -o folder");
    let inputs = ["admin", "live", "oplog.bson", "prelude.json"]
        .map(|name| format!("dumps/oplog/dump/{name}"));
    dir.ok(&format!("convert {} -o star", inputs.join(" ")));
    assert!(files(&dir, "star/parquet") == files(&dir, "folder/parquet"));
}

#[test]
fn mistakes_are_named() {
    let dir = Workdir::with_fixtures();
    dir.write("people.csv", "id,name\n1,x\n");
    dir.write("failed.json", "");
    dir.fails("convert people.csv -o out", 1, "people.csv looks like CSV");
    dir.fails("convert absent.bson -o out", 1, "cannot read absent.bson");
    dir.fails("convert - -o out", 1, "stdin is empty");
    dir.fails(
        "convert dumps/dump --include shop.order -o out",
        2,
        "matches no collection",
    );
    assert!(
        dir.ok("convert failed.json -o out")
            .contains("failed.json is empty")
    );
}

#[test]
fn a_wrong_argument_gets_its_remedy() {
    let dir = Workdir::with_fixtures();
    dir.fails(
        "inspect --sample dumps/dump",
        2,
        "put a bare --sample after INPUT",
    );
    dir.fails("inspect dumps/dump --threads 0", 2, "give 1 or more");
    dir.fails(
        "inspect dumps/dump --exclude fs.*",
        2,
        "the nearest are shop.fs.files, shop.fs.chunks",
    );
    dir.fails("inspect dumps/dump --exclude fs.*", 2, "as in '*.fs.*'");
    dir.write(
        "packed/dumps.tgz",
        include_bytes!("../../testdata/dumps.tar.gz"),
    );
    dir.fails("inspect packed", 1, "so give packed/dumps.tgz");
    dir.ok("convert dumps/variants/one-collection -o out");
    dir.fails(
        "verify dumps/variants/one-collection out",
        2,
        "unbson verify out dumps/variants/one-collection",
    );
}

#[test]
fn an_output_within_the_input_is_not_read() {
    let dir = Workdir::new();
    dir.write("in/t.json", "{_id: 1}");
    dir.write("in/app/manifest.json", "{_id: 1, format_version: 1}");
    dir.ok("convert in -o in/out -t all");
    let first = dir.manifest("in/out")["collections"].clone();
    assert_eq!(first.as_array().unwrap().len(), 2);
    assert!(
        dir.ok("convert in -o in/out -t all --overwrite")
            .contains("an output of unbson")
    );
    assert_eq!(dir.manifest("in/out")["collections"], first);
    dir.ok("verify in/out in");
    assert!(
        dir.ok("convert in/t.json in/out -o star")
            .contains("an output of unbson")
    );
    dir.fails(
        "convert in/out -o again",
        1,
        "in/out is an output of unbson",
    );
}

#[test]
fn a_typed_json_value_is_exact_or_refused() {
    let dir = Workdir::new();
    let refused = [
        (r#"{"$numberDouble":"1e999"}"#, "no valid $numberDouble"),
        (r#"{"$numberDouble":"-1e-999"}"#, "no valid $numberDouble"),
        (r#"{"$date":"2016-12-31T23:59:60Z"}"#, "no valid $date"),
        ("ISODate('20161231T235960Z')", "leap seconds"),
        (
            "ISODate('2024-01-15T10:15:00+01:00[Europe/Paris]')",
            "named time zones",
        ),
    ];
    for (value, message) in refused {
        dir.write("t.json", format!("{{v: {value}}}"));
        dir.fails("convert t.json -o out", 1, message);
    }
    dir.write(
        "basic/t.json",
        "{a: ISODate('20240115T101500Z'), b: {$date: '20240115T051500.5-0500'}}",
    );
    dir.write(
        "usual/t.json",
        "{a: ISODate('2024-01-15T10:15:00Z'), b: {$date: '2024-01-15T10:15:00.500Z'}}",
    );
    dir.ok("convert basic -o one");
    dir.ok("convert usual -o other");
    assert!(files(&dir, "one/parquet") == files(&dir, "other/parquet"));
}

#[cfg(unix)]
#[test]
fn an_error_holds_no_control_characters_of_the_input() {
    let dir = Workdir::new();
    dir.write("in/\u{1B}[2J.json", "{a: tru}");
    dir.fails("convert in -o out", 1, "\u{FFFD}[2J.json: line 1");
}

#[test]
fn salvage_saves_nothing_under_a_mapping_that_drops() {
    let dir = Workdir::new();
    dir.write("t.json", "{_id: 1, pin: 1}\n{_id: 2, pin: SECRET(1)}\n");
    dir.write("m.toml", "[collections.t.fields]\npin.drop = true");
    let outcome = dir.run("convert t.json -o out --salvage --mapping m.toml");
    assert!(
        outcome.status == Some(3) && outcome.stdout.contains("listed but not saved"),
        "{outcome:?}"
    );
    assert!(dir.path("out/salvage/skipped.jsonl").exists());
    assert!(
        files(&dir, "out")
            .values()
            .all(|bytes| memchr::memmem::find(bytes, b"SECRET").is_none())
    );
}

#[test]
fn salvage_saves_nothing_of_what_may_be_a_renamed_collection_with_drops() {
    let dir = Workdir::new();
    dir.write("t.json", "{_id: 1, pin: 1}\n");
    dir.write("drop.toml", "[collections.t.fields]\npin.drop = true");
    dir.write("m.toml", dir.ok("plan t.json --mapping drop.toml"));
    dir.write("renamed.json", "{_id: 1}\n{_id: 2, pin: SECRET(1)}\n");
    assert_eq!(
        dir.run("convert renamed.json -o out --salvage --mapping m.toml")
            .status,
        Some(3)
    );
    assert!(
        files(&dir, "out")
            .values()
            .all(|bytes| memchr::memmem::find(bytes, b"SECRET").is_none())
    );
}

/// A cut raises the signal only while a worker reads the very page, so the test sends it itself.
#[cfg(unix)]
#[test]
fn the_signal_of_an_input_that_was_cut_ends_in_a_message() {
    let dir = Workdir::new();
    let mut command = Command::new(env!("CARGO_BIN_EXE_unbson"));
    command.args(["convert", "-", "-o"]).arg(dir.path("out"));
    let mut child = command
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // This is more than a pipe holds, so the run has begun once it is written.
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(&vec![b' '; 4 << 20]).unwrap();
    let kill = format!("kill -BUS {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("an input file was cut"));
    assert!(!dir.path("out").exists());
}

#[test]
fn the_cluster_steps_and_verify_take_shards_and_records() {
    let dir = Workdir::new();
    let packed = include_bytes!("../../testdata/cluster.tar.gz");
    let mut tar = tar::Archive::new(flate2::read::GzDecoder::new(&packed[..]));
    tar.unpack(dir.path(".")).unwrap();
    dir.write("pages/a.json", "{rows: [{_id: 1}, {_id: 2}]}");
    dir.write("pages/b.json", "{rows: [{_id: 3}]}");
    let cases = [
        ("cluster/dumps", "--shards --exclude series"),
        ("pages", "--records rows --collection rows"),
    ];
    for (number, (input, options)) in cases.iter().enumerate() {
        dir.ok(&format!("convert {input} {options} -o alone{number}"));
        let job = format!("{input} {options} -o joined{number} --work work{number}");
        for (step, merge) in [("profile", "merge-profiles"), ("convert", "merge-parts")] {
            for part in 1..=3 {
                dir.ok(&format!("{step} {job} --part {part}/3"));
            }
            dir.ok(&format!("{merge} {job}"));
        }
        let [alone, joined] =
            ["alone", "joined"].map(|out| dir.ok(&format!("verify {out}{number} {input}")));
        let documents = |text: &str| text.split(" values").next().map(String::from);
        assert_eq!(documents(&alone), documents(&joined));
    }
}
