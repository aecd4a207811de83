//! What `report.html` holds, and what it must not. tests/browser has the page as it is drawn.

use serde_json::{Value, json};

use crate::harness::Workdir;

fn report(dir: &Workdir, out: &str) -> String {
    String::from_utf8(dir.read(&format!("{out}/report.html"))).unwrap()
}

fn data(report: &str) -> Value {
    let (_, rest) = report
        .split_once(r#"<script type="application/json" id="data">"#)
        .unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn it_counts_nulls_and_overflow_without_showing_a_value() {
    let dir = Workdir::new();
    let documents = r#"
        {"_id":"secret-1","note":"secret\u0000","visits":{"secret@example.test":7312459},"</script><!--":1}
        {"_id":"secret-2","visits":{"secret2@example.test":1}}"#;
    dir.write("t.json", documents);
    dir.ok("convert t.json -o out --target duckdb,postgres");
    let text = report(&dir, "out");
    assert!(!text.contains("secret") && !text.contains("7312459") && !text.contains("<!--"));

    let data = data(&text);
    let (duckdb, postgres) = (&data["targets"][0], &data["targets"][1]);
    let note =
        json!({ "name": "note", "sql": "TEXT", "path": "note", "from": ["string"], "values": 1 });
    assert_eq!(
        (
            &postgres["tables"][0]["rows"],
            &postgres["tables"][0]["columns"][1]
        ),
        (&json!(2), &note)
    );
    assert_eq!(postgres["tables"][0]["columns"][2]["path"], "</script><!--");
    assert_eq!(
        postgres["overflow"],
        json!([[0, { "path": "note", "reason": "NUL character", "values": 1 }]])
    );
    assert_eq!(
        (&duckdb["overflow"], &duckdb["load"]),
        (&json!([]), &json!("duckdb/load.sh -- data.duckdb"))
    );
    assert_eq!(data["collections"][0]["decisions"][0]["path"], "visits");
}

#[test]
fn the_same_input_gives_the_same_report_anywhere() {
    let [here, there] = [Workdir::with_fixtures(), Workdir::with_fixtures()];
    here.ok("convert dumps/dump -o out --threads 1");
    there.ok(&format!(
        "convert {} -o other",
        there.path("dumps/dump").display()
    ));
    let text = report(&here, "out");
    assert!(text == report(&there, "other"));
    assert!(
        data(&text)["input"]["skipped"]
            .to_string()
            .contains("admin.system.users")
    );
}
