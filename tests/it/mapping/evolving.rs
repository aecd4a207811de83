//! `--evolve` extends a full mapping within the run.

use super::table;
use crate::harness::Workdir;

#[test]
fn new_fields_types_and_collections_get_their_places() {
    let dir = Workdir::new();
    dir.write("old/t.json", r#"{"_id":1,"n":1}"#);
    dir.write("new/t.json", r#"{"_id":1,"n":1.5,"tags":["a"]}"#);
    dir.write("new/u.json", r#"{"_id":1}"#);
    dir.ok("convert old -o first");
    let convert = "convert new -o out --overwrite --strict --format csv --evolve --mapping";
    let summary = dir.ok(&format!("{convert} first/mapping.toml"));
    for change in ["~ t: n = ", "+ t: tags = ", "+ u: a new collection"] {
        assert!(summary.contains(change), "{summary}");
    }
    assert_eq!(table(&dir, "t"), ["_id,n", "1,1.5"]);
    dir.ok("verify out new");

    // The option is not stored, and there is nothing more to change.
    dir.write("m.toml", dir.read("out/mapping.toml"));
    assert!(!String::from_utf8_lossy(&dir.read("m.toml")).contains("evolve ="));
    assert!(!dir.ok(&format!("{convert} m.toml")).contains("Changes to"));
}

#[test]
fn a_chosen_key_of_integers_takes_the_doubles_that_equal_them() {
    let dir = Workdir::new();
    dir.write("t.json", r#"{"k":"1"}"#);
    dir.write(
        "m.toml",
        "[collections.t]\nprimary_key = ['k']\nfields.k.type = 'int64'",
    );
    dir.ok("convert t.json -o first --mapping m.toml");
    dir.write("t.json", r#"{"k":{"$numberDouble":"2.0"}}"#);
    dir.ok("convert t.json -o out --format csv --evolve --mapping first/mapping.toml");
    assert_eq!(table(&dir, "t"), ["k", "2"]);
}

#[test]
fn a_key_of_numbers_stays_the_key_where_one_type_holds_them() {
    const LONG: &str = r#"{"$numberLong":"1"}"#;
    let cases = [
        (LONG, "2.0", "2"),
        (LONG, "2.5", "2.5"),
        (LONG, r#"{"$numberDecimal":"2.50"}"#, "2.50"),
        (r#"1} {"KEY":1.5"#, "9007199254740993", "9007199254740993"),
    ];
    for (key, (old, new, expected)) in ["_id", "k"].into_iter().flat_map(|k| cases.map(|c| (k, c)))
    {
        let dir = Workdir::new();
        let documents = |value| format!(r#"{{"KEY":{value}}}"#).replace("KEY", key);
        dir.write("t.json", documents(old));
        dir.write("m.toml", format!("collections.t.primary_key = ['{key}']"));
        dir.ok("convert t.json -o first --mapping m.toml");
        dir.write("t.json", documents(new));
        dir.ok("convert t.json -o out --format csv --evolve --mapping first/mapping.toml");
        assert_eq!(table(&dir, "t"), [key, expected]);
        dir.ok("verify out t.json");
    }
}
