//! `--records` takes an array or map within JSON as its documents, and files that need it say so.

use super::*;
use crate::source::json::parse::parse_all;

fn at(path: &str) -> Selection {
    Selection {
        records: Some(path.into()),
        ..Selection::default()
    }
}

fn notes(scratch: &Scratch, name: &str) -> String {
    scratch
        .read_with(&[name], &Selection::default())
        .unwrap()
        .1
        .report()
        .notes
        .concat()
}

#[test]
fn the_members_of_an_array_or_map_become_documents() {
    let cases = [
        (
            "r",
            r#"{"n": [["]}"], {"r": 1}], "r": [{"a": 1}, {"a": {"$numberLong": "2"}}], "z": 1}"#,
            "{a: 1} {a: Long(2)}",
        ),
        (
            "d.r",
            "{r: [1], d: {r: [{a: 1},], x: {}}} /* page */ {d: {r: null}} {d: {r: [{a: 2}]}}",
            "{a: 1} {a: 2}",
        ),
        (
            "a.b",
            r#"[{"a.b": [{"a": 1}]}, {"a": {"b": []}}]"#,
            "{a: 1}",
        ),
        (
            "r",
            "{r: [1, 'x', [2], null]}",
            "{value: 1} {value: 'x'} {value: [2]} {value: null}",
        ),
        (
            "m",
            "{m: {x: {a: 1}, y: {_id: 2}, z: 3}}",
            "{_id: 'x', a: 1} {_key: 'y', _id: 2} {_id: 'z', value: 3}",
        ),
        (".", "\u{FEFF}{x: {}}\r\n", "{_id: 'x'}"),
    ];
    let scratch = Scratch::new();
    for (path, text, expected) in cases {
        scratch.write("t.json", text);
        let found = only(scratch.read_with(&["t.json"], &at(path)).unwrap().0);
        assert_eq!(found, parse_all(expected.as_bytes()).unwrap(), "{text}");
    }
}

#[test]
fn a_wrong_path_or_a_cut_fails_and_salvage_keeps_the_records_before_it() {
    let scratch = Scratch::new();
    let text = "{results: [\n{_id: 1},\n{_id: 2}\n], next: 'x'}";
    scratch.write("t.json", text);
    assert_says(
        &scratch.error_with(&["t.json"], &at("rows")),
        &["no array or map at rows", "results"],
    );
    assert_says(
        &scratch.error_with(&["t.json"], &at("next")),
        &["no array or map at next"],
    );
    for cut in 0..text.len() {
        scratch.write("t.json", &text[..cut]);
        assert_says(
            &scratch.error_with(&["t.json"], &at("results")),
            &["line", "--salvage"],
        );
    }
    scratch.write("t.json", &text[..text.find('2').unwrap()]);
    let selection = Selection {
        salvage: true,
        ..at("results")
    };
    let (contents, input) = scratch.read_with(&["t.json"], &selection).unwrap();
    assert!(ids(&contents["t"]) == [1] && input.report().is_damaged());
    scratch.write("t.bson", []);
    assert_says(
        &scratch.error_with(&["t.bson"], &at("results")),
        &["the input has none"],
    );
}

#[test]
fn a_wrapper_past_the_limit_of_a_document_says_so_and_is_read_in_chunks() {
    let scratch = Scratch::new();
    let pad = "x".repeat(100_000);
    let records: Vec<_> = (0..700)
        .map(|id| format!(r#"{{"_id":{id},"pad":"{pad}"}}"#))
        .collect();
    scratch.write(
        "t.json",
        format!(r#"{{"data":{{"n":1,"rows":[{}]}}}}"#, records.join(",")),
    );
    assert_says(
        &scratch.error("t.json"),
        &["past the limit", "--records data.rows"],
    );
    let chunks = &scratch.read_with(&["t.json"], &at("data.rows")).unwrap().0["t"];
    assert!(chunks.len() == 5 && ids(chunks).into_iter().eq(0..700));
}

#[test]
fn small_wrappers_and_numbered_files_get_a_note() {
    let scratch = Scratch::new();
    let list = "[{a: 1}, {a: 1}, {a: 1}, {a: 1}, {a: 1}, {a: 1}]";
    scratch.write("t.json", format!("{{page: 1, results: {list}}}"));
    assert_says(
        &notes(&scratch, "t.json"),
        &["6 records", "--records results"],
    );
    for text in [
        format!("{{_id: 1, items: {list}}}"),
        format!("{{items: {list}}} {{}}"),
        list.into(),
    ] {
        scratch.write("t.json", &text);
        assert_eq!(notes(&scratch, "t.json"), "", "{text}");
    }

    for name in ["Patient.000", "Patient.001", "Visit.000"] {
        scratch.write(&format!("in/{name}.ndjson"), "{_id: 1}");
    }
    assert_says(
        &notes(&scratch, "in"),
        &["--include 'Patient*[0-9]' --collection Patient"],
    );
    let selection = Selection {
        include: vec!["Patient*[0-9]".into()],
        collection: Some("Patient".into()),
        ..Selection::default()
    };
    let (contents, input) = scratch.read_with(&["in"], &selection).unwrap();
    assert!(ids(&contents["Patient"]) == [1, 1] && input.report().notes.is_empty());
}
