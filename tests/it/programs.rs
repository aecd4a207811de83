//! What a scheduler or script gets: notes with codes, failures as JSON, and `--quiet`.

use serde_json::{Value, json};

use crate::harness::Workdir;

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error}: {text}"))
}

/// Two of its values do not fit `m.toml`.
fn outgrown() -> Workdir {
    let dir = Workdir::new();
    dir.write(
        "t.json",
        r#"{"_id":1,"n":"a"} {"_id":2,"n":"b"} {"_id":2,"n":3}"#,
    );
    dir.write("m.toml", "[collections.t.fields]\nn.type = 'int32'");
    dir
}

#[test]
fn notes_have_a_code_a_severity_and_counts() {
    let dir = outgrown();
    let outcome = dir.run("convert t.json -o out --json --mapping m.toml --duplicates first");
    assert_eq!(outcome.status, Some(3));
    let summary = parsed(&outcome.stdout);
    let notes = summary["notes"].as_array().unwrap().iter();
    let facts: Vec<_> = notes
        .map(|it| json!([it["code"], it["severity"], it["counts"]]))
        .collect();
    assert!(
        facts.contains(&json!(["overflow", "problem", {"values": 2}])),
        "{facts:?}"
    );
    assert!(
        facts.contains(&json!(["duplicates", "info", {"documents": 1}])),
        "{facts:?}"
    );
}

#[test]
fn skipped_damage_is_a_problem_with_its_counts() {
    let dir = Workdir::new();
    dir.write("t.json", "{\"_id\":1}\n{oops}\n{\"_id\":2}\n");
    let summary = parsed(&dir.run("convert t.json -o out --json --salvage").stdout);
    let note = &summary["notes"][0];
    assert_eq!([&note["code"], &note["severity"]], ["damaged", "problem"]);
    assert_eq!(note["counts"]["places"], 1);
}

#[test]
fn a_failure_is_reported_as_json_too() {
    let dir = Workdir::new();
    dir.write("t.json", "{\"_id\":1}\n{oops}\n");
    let cases = [
        ("convert t.json -o out --json", 1, "damaged"),
        ("inspect t.json --json --include u", 2, "usage"),
        ("convert t.json --json --no-such-option", 2, "usage"),
        ("convert t.json -o out --json --mapping none.toml", 1, "io"),
    ];
    for (command, status, code) in cases {
        let outcome = dir.run(command);
        let error = &parsed(&outcome.stdout)["error"];
        assert_eq!(
            (outcome.status, &error["code"]),
            (Some(status), &json!(code)),
            "{command}"
        );
        assert!(!outcome.stderr.is_empty());
    }
    let error = &parsed(&dir.run(cases[0].0).stdout)["error"];
    assert_eq!(
        [&error["file"], &error["line"]],
        [&json!("t.json"), &json!(2)]
    );
}

#[test]
fn quiet_prints_only_problems() {
    let dir = outgrown();
    for command in ["convert t.json -o out --quiet", "verify -q out t.json"] {
        let outcome = dir.run(command);
        assert_eq!(
            (outcome.status, &*outcome.stdout, &*outcome.stderr),
            (Some(0), "", "")
        );
    }
    let outcome = dir.run("convert t.json -o other --quiet --mapping m.toml");
    assert_eq!((outcome.status, &*outcome.stdout), (Some(3), ""));
    assert_eq!(outcome.stderr.lines().count(), 1, "{outcome:?}");
    assert!(
        outcome.stderr.contains("t: n has 2 values in t_overflow"),
        "{outcome:?}"
    );

    dir.write("t.json", r#"{"_id":1}"#);
    let outcome = dir.run("verify out t.json --quiet");
    assert!(outcome.status == Some(1) && !outcome.stdout.is_empty());
    assert!(dir.ok("plan t.json --quiet").contains("[collections.t]"));
}
