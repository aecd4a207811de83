//! What `report.html` holds, and what it must not. tests/browser has the page as it is drawn.

use serde_json::{Value, json};

use crate::harness::Workdir;

fn report(dir: &Workdir, out: &str) -> String {
    String::from_utf8(dir.read(&format!("{out}/report.html"))).unwrap()
}

/// The pieces of the report's data, each of which stands once. The last tells of the whole run.
fn pieces(report: &str) -> Vec<Value> {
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

    let pieces = pieces(&text);
    let piece = |place: &Value| &pieces[place.as_u64().unwrap() as usize];
    let run = pieces.last().unwrap();
    let (duckdb, postgres) = (&run["targets"][0], &run["targets"][1]);
    let columns = &piece(&piece(&postgres["designs"])[0])["columns"];
    assert_eq!(
        columns[1],
        json!({ "name": "note", "sql": "TEXT", "path": "note", "from": ["string"] })
    );
    assert_eq!(columns[2]["path"], "</script><!--");
    let counts = piece(&piece(&postgres["tables"])[0][2]);
    assert_eq!(*counts, json!([2, [2, 1, 1]]));
    assert_eq!(
        *piece(&piece(&postgres["overflow"])[0][1]),
        json!({ "path": "note", "reason": "NUL character", "values": 1 })
    );
    assert_eq!(*piece(&duckdb["overflow"]), json!([]));
    assert_eq!(duckdb["load"], "duckdb/load.sh -- data.duckdb");
    assert_eq!(run["collections"][0]["decisions"][0]["path"], "visits");
}

#[test]
fn tenants_with_the_same_tables_add_little_to_it() {
    let dir = Workdir::new();
    let document = bson::doc! { "_id": 1, "name": "a", "tags": ["b"], "meta": { "by": 1 } };
    let mut sizes = Vec::new();
    for tenants in [2, 22] {
        for tenant in 0..tenants {
            dir.write(
                &format!("dump/t{tenant}/users.bson"),
                document.to_vec().unwrap(),
            );
        }
        dir.ok("convert dump -o out --target all --overwrite");
        sizes.push(report(&dir, "out").len());
    }
    assert!((sizes[1] - sizes[0]) / 20 < 500, "{sizes:?}");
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
        pieces(&text).last().unwrap()["input"]["skipped"]
            .to_string()
            .contains("admin.system.users")
    );
}
