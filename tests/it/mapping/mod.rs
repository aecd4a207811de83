//! Shaping the schema: mappings written by hand, full ones, `plan`, `ddl` and `inspect`.

mod advice;
mod by_hand;
mod drops;
mod evolving;
mod leaks;
mod patterns;
mod pinned;
mod refusals;
mod spellings;
mod updating;

use crate::harness::Workdir;

/// Converts JSON Lines, as the collection `t`, to CSV under a mapping, and verifies the result.
fn converted(documents: &str, mapping: &str) -> Workdir {
    converted_with_status(documents, mapping, 0)
}

fn converted_with_status(documents: &str, mapping: &str, status: i32) -> Workdir {
    let dir = Workdir::new();
    dir.write("t.json", documents);
    dir.write("m.toml", mapping);
    let outcome = dir.run("convert t.json -o out --format csv --mapping m.toml");
    assert_eq!(outcome.status, Some(status), "{outcome:?}");
    dir.ok("verify out t.json");
    dir
}

/// A table's lines, without quotes.
fn table(dir: &Workdir, name: &str) -> Vec<String> {
    let text = String::from_utf8(dir.read(&format!("out/csv/{name}/part-00000.csv"))).unwrap();
    text.lines().map(|line| line.replace('"', "")).collect()
}

fn refused(documents: &str, mapping: &str, message: &str) {
    let dir = Workdir::new();
    dir.write("t.json", documents);
    dir.write("m.toml", mapping);
    dir.fails("convert t.json -o out --mapping m.toml", 1, message);
}

const ORDER: &str =
    r#"{"_id":1,"no":"A7","buyer":{"name":"Al","geo":{"lat":1.5}},"items":[{"sku":"x"}]}"#;

/// Writes the full mapping of `input` to `m.toml`, with `more` after it.
fn pin(dir: &Workdir, input: &str, more: &str) {
    dir.write("m.toml", dir.ok(&format!("plan {input}")) + more);
}
