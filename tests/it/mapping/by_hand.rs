//! What a mapping that was written by hand can choose.

use super::{ORDER, converted, converted_with_status, table};
use crate::harness::Workdir;

#[test]
fn children_follow_a_renamed_table_and_a_chosen_key() {
    let mapping = r#"
        [collections.t]
        table = "orders"
        primary_key = ["no", "buyer.name"]
        [collections.t.fields]
        items = { keys = { position = "line" } }
        "items[].sku" = { column = "article" }"#;
    let dir = converted(ORDER, mapping);
    assert_eq!(
        table(&dir, "orders"),
        ["no,buyer_name,_id,buyer_geo_lat", "A7,Al,1,1.5"]
    );
    assert_eq!(
        table(&dir, "orders_items"),
        ["orders_no,orders_buyer_name,line,article", "A7,Al,0,x"]
    );
}

#[test]
fn a_json_column_can_have_subfields_beside_it() {
    let dir = converted(
        ORDER,
        "[collections.t.fields]\nbuyer = { layout = 'json', extract = ['geo.lat'] }",
    );
    assert_eq!(
        table(&dir, "t"),
        [
            "_id,no,buyer,buyer_geo_lat",
            "1,A7,{name:Al,geo:{lat:1.5}},1.5"
        ]
    );
}

#[test]
fn a_map_can_be_forced_or_forbidden() {
    let dir = converted(
        r#"{"_id":1,"a":{"en":1},"b":{"2026":2}}"#,
        "[collections.t.fields]\na.map = true\nb.map = false",
    );
    assert_eq!(table(&dir, "t_a"), ["t_id,position,key,value", "1,0,en,1"]);
    assert_eq!(table(&dir, "t"), ["_id,b_2026", "1,2"]);
}

#[test]
fn a_change_of_type_converts_what_is_exact_and_overflows_the_rest() {
    let documents = r#"{"_id":1,"n":"42","at":"2026-01-02T03:04:05+01:00","price":0.1,"code":"abc"}
        {"_id":2,"n":"042","at":"soon","price":0.125,"code":"abcdé"}"#;
    let mapping = "[collections.t.fields]\nn.type = 'int'\nat.type = 'date'\nprice.type = 'decimal(9,2)'\ncode.length = 4";
    let dir = converted_with_status(documents, mapping, 3);
    assert_eq!(
        table(&dir, "t")[1..],
        [
            "1,42,2026-01-02 02:04:05.000,60,0.10,abc",
            "2,NULL,NULL,NULL,NULL,abcd"
        ]
    );
    let overflow = table(&dir, "t_overflow");
    assert_eq!(
        (overflow.len(), overflow[1].as_str()),
        (5, "2,0,0,/n,does not convert exactly,042")
    );
}

#[test]
fn a_targets_own_type_goes_into_its_ddl_alone() {
    let dir = Workdir::new();
    dir.write("t.json", ORDER);
    dir.write(
        "m.toml",
        "[collections.t.fields]\nno = { sql_type = { postgres = 'CITEXT' }, length = 9, not_null = true }",
    );
    assert!(
        dir.ok("ddl t.json --mapping m.toml -t postgres")
            .contains(r#""no" CITEXT NOT NULL"#)
    );
    assert!(
        dir.ok("ddl t.json --mapping m.toml -t mysql")
            .contains("`no` VARCHAR(9)")
    );
    dir.fails("ddl --mapping m.toml", 2, "is no full mapping");
}

#[test]
fn the_choices_for_an_empty_collection_are_kept() {
    let dir = converted(
        "",
        "[collections.t]\nprimary_key = ['no']\nfields.no = { column = 'number', length = 9 }",
    );
    assert_eq!(
        dir.ok("plan t.json --mapping m.toml").as_bytes(),
        dir.read("out/mapping.toml")
    );
    dir.write("t.json", ORDER);
    assert!(
        dir.ok("ddl t.json --mapping out/mapping.toml")
            .contains(r#""number" VARCHAR(9) NOT NULL"#)
    );
}

#[test]
fn a_number_with_too_many_digits_has_outgrown_the_mapping() {
    let cases = [
        ("4000000000", "n.type = 'int32'", "too many digits"),
        ("4e9", "n.type = 'int32'", "too many digits"),
        (r#""4000000000""#, "n.type = 'int32'", "too many digits"),
        (
            r#"{"$numberDecimal":"1.234"}"#,
            "n.type = 'decimal(5,2)'",
            "too many digits",
        ),
        (
            r#"{"a":4000000000}"#,
            "n.extract = ['a']\n'n.a'.type = 'int32'",
            "n.a has values that its extracted column",
        ),
    ];
    for (value, lines, message) in cases {
        let dir = Workdir::new();
        dir.write("t.json", format!(r#"{{"_id":1,"n":{value}}}"#));
        dir.write("m.toml", format!("[collections.t.fields]\n{lines}"));
        let outcome = dir.run("convert t.json -o out --mapping m.toml");
        assert!(
            outcome.status == Some(3) && outcome.stdout.contains(message),
            "{value}: {outcome:?}"
        );
        dir.ok("verify out t.json");
    }
}

#[test]
fn a_decimal_takes_its_digits_from_the_data_or_says_what_it_got() {
    let documents = r#"{"_id":1,"a":1.5,"b":"1.25","c":"1e2"}"#;
    let mapping =
        "[collections.t.fields]\na.type = 'decimal'\nb.type = 'decimal'\nc.type = 'decimal'";
    let dir = converted(documents, mapping);
    assert_eq!(table(&dir, "t")[1], "1,1.5,1.25,100.000000000");
    let summary = dir.ok("convert t.json -o again --mapping m.toml");
    assert!(summary.contains("c is decimal(38,9), as some"), "{summary}");
}
