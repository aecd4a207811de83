//! `plan` fits a full mapping to a later dump.

use super::{ORDER, pin, table};
use crate::harness::Workdir;

#[test]
fn a_full_mapping_holds_until_it_is_updated() {
    let dir = Workdir::new();
    dir.write(
        "old/t.json",
        r#"{"_id":1,"userId":5,"items":[{"n":1}],"seen":{"a":1}}"#,
    );
    dir.write("t.json", r#"{"_id":2,"user_id":"new","userId":"five","items":[{"n":4000000000,"position":"left"}],"seen":{"al@example.org":1}}"#);
    dir.write(
        "old.toml",
        dir.ok("plan old/t.json --nested tables --mixed split"),
    );

    let outgrown = dir.run("convert t.json -o out --format csv --mapping old.toml");
    assert!(
        outgrown.status == Some(3)
            && outgrown
                .stdout
                .contains("has values in its overflow table: not in the mapping"),
        "{outgrown:?}"
    );
    assert!(!String::from_utf8_lossy(&dir.read("out/manifest.json")).contains("example.org"));
    assert_eq!(
        (table(&dir, "t"), table(&dir, "t_overflow").len()),
        (vec!["_id,user_id".into(), "2,NULL".into()], 6)
    );
    dir.ok("verify out t.json");

    let updated = dir.run("plan t.json --mapping old.toml");
    assert!(
        updated.stderr.contains("+ t: user_id = ") && updated.stderr.contains("~ t: items[].n = "),
        "{updated:?}"
    );
    dir.write("new.toml", updated.stdout);
    dir.ok("convert t.json -o out --overwrite --format csv --mapping new.toml");
    assert_eq!(
        table(&dir, "t"),
        ["_id,user_id,user_id_string,user_id_2", "2,NULL,five,new"]
    );
    assert_eq!(
        table(&dir, "t_items"),
        ["t_id,position,n,position_2", "2,0,4000000000,left"]
    );
}

#[test]
fn a_pinned_decimal_only_widens() {
    let dir = Workdir::new();
    dir.write("t.json", r#"{"_id":1,"n":{"$numberDecimal":"1.25"}}"#);
    dir.write("m.toml", dir.ok("plan t.json"));
    dir.write("t.json", r#"{"_id":1,"n":{"$numberDecimal":"1.2345"}}"#);
    assert!(
        dir.ok("plan t.json --mapping m.toml")
            .contains("decimal(38,4)")
    );
}

#[test]
fn an_updated_mapping_takes_in_the_entries_written_by_hand() {
    let dir = Workdir::new();
    dir.write("in/shop/t.json", ORDER);
    pin(&dir, "in", "[collections.new.fields]\nno.drop = true");
    dir.write("in/shop/new.json", ORDER);
    dir.write("m.toml", dir.ok("plan in --mapping m.toml"));
    dir.ok("convert in -o out --mapping m.toml");
}

#[test]
fn an_updated_mapping_covers_both_dumps() {
    let pairs: String = (0..20)
        .map(|n| format!(r#"{{"_id":{n},"p":[1,2]}}"#))
        .collect();
    let nested = r#"{"_id":1,"s":{"a":1,"b":{"c":1}}}"#;
    let cases = [
        (
            &*pairs,
            "tables",
            r#"{"_id":1,"p":[1.5,2]}"#,
            r#""p_0" DOUBLE"#,
        ),
        (
            &pairs,
            "tables",
            r#"{"_id":1,"p":[1,2,3]}"#,
            r#"TABLE "t_p""#,
        ),
        (
            &pairs,
            "tables",
            r#"{"_id":1,"p":["a",null]}"#,
            r#""p_int""#,
        ),
        (
            &pairs,
            "tables",
            r#"{"_id":1,"p":[]} {"_id":2}"#,
            r#""p_count""#,
        ),
        (
            nested,
            "native",
            r#"{"_id":1,"s":{"a":1.5,"d":1}}"#,
            r#""a" DOUBLE"#,
        ),
        (
            nested,
            "native",
            r#"{"_id":1,"s":{"a":"x"}}"#,
            r#""s" JSON"#,
        ),
        (
            nested,
            "native",
            r#"{"_id":1,"s":{"a":[1]}}"#,
            r#""s" JSON"#,
        ),
        (nested, "native", r#"{"_id":1,"s":{"b":1}}"#, r#""s" JSON"#),
        (nested, "tables", r#"{"_id":"a"}"#, r#""t_id" VARCHAR"#),
        (nested, "tables", r#"{"_id":true}"#, r#""t_row""#),
        (nested, "tables", r#"{"_id":1} {"_id":1}"#, r#""t_row""#),
        (
            nested,
            "tables",
            r#"{"_id":1,"overflow":[1]}"#,
            r#"TABLE "t_overflow_2""#,
        ),
        (
            r#"{"_id":{"a":1}}"#,
            "tables",
            r#"{"_id":{"a":"x"}}"#,
            r#""_id_a" VARCHAR"#,
        ),
    ];
    for (old, layout, new, expected) in cases {
        let dir = Workdir::new();
        dir.write("old/t.json", old);
        dir.write("new/t.json", new);
        pin(&dir, &format!("old --nested {layout}"), "");
        assert_ne!(
            dir.run("convert new -o out --mapping m.toml").status,
            Some(0),
            "{new}"
        );
        let updated = dir.run("plan new --mapping m.toml");
        assert!(
            updated.stderr.contains("Changes to the mapping"),
            "{new}: {updated:?}"
        );
        dir.write("m.toml", updated.stdout);
        let ddl = dir.ok("ddl --mapping m.toml");
        assert!(
            ddl.contains(expected) && !ddl.contains("_t_overflow"),
            "{new}: {ddl}"
        );
        for input in ["old", "new"] {
            dir.ok(&format!(
                "convert {input} -o out --overwrite --strict --mapping m.toml"
            ));
            dir.ok(&format!("verify out {input}"));
        }
    }
}
