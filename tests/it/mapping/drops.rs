//! A dropped value is nowhere, whatever becomes of the mapping or the collection's name.

use super::{ORDER, converted, pin, refused, table};
use crate::harness::Workdir;

#[test]
fn a_dropped_value_is_nowhere_in_the_output() {
    let documents = r#"{"_id":1,"pin":"SECRET","cards":[{"no":"SECRET","kind":"a\u0000"}],"by":{"7":{"pin":"SECRET","n":1}}}
        {"_id":2,"cards":{"no":"SECRET"},"pin":"SECRET","pin":"SECRET"}"#;
    let drops =
        "[collections.t.fields]\npin.drop = true\n'cards[].no'.drop = true\n'by.*.pin'.drop = true";
    for layout in ["auto", "tables", "flatten", "json", "native"] {
        let dir = converted(
            documents,
            &format!("[options]\nnested = '{layout}'\nkeep_document = true\n{drops}"),
        );
        dir.ok("convert t.json -o all -t all --compression none --mapping out/mapping.toml");
        let manifest = dir.manifest("all");
        let tables = manifest["targets"]
            .as_object()
            .unwrap()
            .values()
            .flat_map(|plan| plan["tables"].as_array().unwrap());
        let files = tables
            .map(|table| &table["files"])
            .chain([&manifest["other_files"]])
            .flat_map(|files| files.as_array().unwrap());
        for file in files
            .map(|file| file.as_str().unwrap())
            .chain(["manifest.json"])
        {
            assert!(
                !String::from_utf8_lossy(&dir.read(&format!("all/{file}"))).contains("SECRET"),
                "{layout}: {file}"
            );
        }
    }
}

#[test]
fn a_drop_beside_a_full_mapping_is_never_ignored() {
    let dir = Workdir::new();
    dir.write("in/shop/t.json", r#"{"_id":1,"email":"a"}"#);
    dir.write("in/shop/none.json", "");
    let convert = "convert in -o out --overwrite --mapping m.toml";
    pin(&dir, "in", "[collections.t.fields]\nemail.drop = true");
    assert!(!dir.ok("ddl in --mapping m.toml").contains("email"));
    pin(&dir, "in", "[collections.tt.fields]\nemail.drop = true");
    dir.fails(convert, 1, "the input has no collection `tt`");
    pin(
        &dir,
        "in",
        "[collections.'shop.tt'.fields]\nemail.drop = true",
    );
    dir.fails(convert, 1, "the input has no collection `shop.tt`");
    pin(&dir, "in", "emial.drop = true");
    assert!(
        dir.ok(&format!("{convert} --exclude none"))
            .contains("emial is dropped or masked, but no document has it")
    );
}

#[test]
fn a_drop_is_not_lost_with_the_name_of_its_collection() {
    let dir = Workdir::new();
    for folder in ["in/shop", "renamed/store"] {
        dir.write(
            &format!("{folder}/users.json"),
            r#"{"_id":1,"cards":[{"no":"SECRET"}]}"#,
        );
    }
    dir.write("in/shop/orders.json", r#"{"_id":1}"#);
    dir.write(
        "hand.toml",
        "[collections.'shop.users'.fields]\n'cards[].no'.drop = true",
    );
    let full = dir.ok("plan in --mapping hand.toml");
    dir.write("m.toml", &full);
    for input in [
        "renamed",
        "in --collection people",
        "in --collection orders",
    ] {
        for command in ["convert -o out", "plan"] {
            dir.fails(
                &format!("{command} {input} --mapping m.toml"),
                1,
                "`cards[].no` is dropped from `shop.users`",
            );
        }
    }
    for drop in [true, false] {
        dir.write(
            "m.toml",
            format!("{full}[collections.'store.users'.fields]\n'cards[].no'.drop = {drop}"),
        );
        assert_eq!(
            dir.ok("ddl renamed --mapping m.toml").contains(r#""no""#),
            !drop
        );
    }
}

#[test]
fn an_optional_drop_waits_for_its_path() {
    let fields = |line: &str| format!("[collections.t.fields]\n{line}");
    refused(
        ORDER,
        &fields("'cards[].no'.drop = true"),
        "optional = true drops a path that may be absent",
    );
    refused(
        ORDER,
        &fields("no.optional = true"),
        "`optional` goes only with drop = true",
    );
    let dir = converted(
        ORDER,
        &fields("'cards[].no' = { drop = true, optional = true }"),
    );
    dir.write("m.toml", dir.read("out/mapping.toml"));
    let convert = "convert t.json -o out --overwrite --format csv --mapping m.toml";
    assert!(!dir.ok(convert).contains("is dropped"));
    dir.write(
        "t.json",
        r#"{"_id":1,"cards":[{"no":"SECRET","kind":"a"}]}"#,
    );
    assert_eq!(dir.run(convert).status, Some(3));
    assert_eq!(
        table(&dir, "t_overflow")[1],
        "1,0,0,/cards,not in the mapping,[{kind:a}]"
    );
}

#[test]
fn a_subdocument_that_a_later_drop_empties_has_not_outgrown_the_mapping() {
    let dir = Workdir::new();
    dir.write("t.json", r#"{"_id":1,"a":{"pin":1},"b":[{"pin":2}]}"#);
    let full = dir.ok("plan t.json");
    let in_place = full.replace("pin\" = { ", "pin\" = { drop = true, ");
    let by_pattern = format!("{full}[collections.'*'.fields]\n'**.pin'.drop = true");
    for mapping in [in_place, by_pattern] {
        dir.write("m.toml", mapping);
        // The mapping that the first run writes must hold too.
        for _ in 0..2 {
            dir.ok("convert t.json -o out --overwrite --strict --mapping m.toml");
            dir.ok("verify out t.json");
            dir.write("m.toml", dir.read("out/mapping.toml"));
        }
        assert!(!dir.ok("ddl --mapping m.toml").contains("pin"));
    }
}
