//! What `inspect` and the summary tell someone who is about to write a mapping.

use serde_json::{Value, json};

use crate::harness::Workdir;

#[test]
fn inspect_shows_each_path_and_says_when_it_is_a_sample() {
    let dir = Workdir::new();
    dir.write(
        "t.json",
        r#"{"_id":1,"a":{"n":1}} {"_id":2,"a":{"n":"x"}} {"_id":3,"a":{"n":2}} {"_id":4,"a":{},"late":true}"#,
    );
    let all: Value = serde_json::from_str(&dir.ok("inspect t.json --json")).unwrap();
    let field = &all["collections"][0]["fields"][2];
    assert_eq!(
        (&field["path"], &field["null_fraction"]),
        (&json!("a.n"), &json!(0.25))
    );
    assert_eq!(
        (&field["types"][0]["count"], &field["samples"]),
        (&json!(2), &json!(["1", "\"x\"", "2"]))
    );
    assert_eq!(field["columns"][1]["column"], "a_n_string");
    let sample = dir.ok("inspect t.json --sample 3");
    assert!(
        sample.contains("int 67%, string 33%")
            && sample.contains("This is a sample")
            && !sample.contains("late "),
        "{sample}"
    );
}

#[test]
fn duplicates_first_is_not_recommended_to_those_who_pass_it() {
    let dir = Workdir::new();
    dir.write("t.json", r#"{"_id":1} {"_id":1} {"_id":"1"}"#);
    assert!(
        dir.ok("convert t.json -o all")
            .contains("--duplicates first")
    );
    let summary = dir.ok("convert t.json -o first --duplicates first");
    assert!(
        summary.contains("has 1 document left out for repeating") && summary.contains("row number"),
        "{summary}"
    );
    assert!(!summary.contains("--duplicates first"), "{summary}");
}
