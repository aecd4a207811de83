//! A mapping that cannot work, or has no effect, is refused with its line.

use super::{ORDER, converted, pin, refused, table};
use crate::harness::Workdir;

#[test]
fn a_typo_gets_its_line_and_a_suggestion() {
    let fields = |line: &str| format!("[collections.t.fields]\n{line}");
    refused(
        ORDER,
        &fields("no = { colum = 'n' }"),
        "line 2: unknown field `colum`; did you mean `column`?",
    );
    refused(
        ORDER,
        &fields("no = { type = 'strng' }"),
        "line 2: `strng` is no type; did you mean `string`?",
    );
    refused(
        ORDER,
        &fields("'items.sku' = { column = 'n' }"),
        "line 2: no document of t has `items.sku`; did you mean `items[].sku`?",
    );
    refused(
        ORDER,
        "\n[collections.tt]\ntable = 'x'",
        "line 2: the input has no collection `tt` for this entry; did you mean `t`?",
    );
    refused(ORDER, "format_version = 3", "upgrade");
}

#[test]
fn data_that_violates_the_mapping_fails_and_names_the_document() {
    let documents = r#"{"_id":"a","n":1,"m":1} {"_id":"b","n":1}"#;
    refused(
        documents,
        "[collections.t.fields]\nm.not_null = true",
        r#"document 2 (_id "b") has no value for `m`"#,
    );
    refused(
        documents,
        "[collections.t]\nprimary_key = ['n']",
        "document 2 repeats an earlier `n`",
    );
    refused(
        documents,
        "[collections.t.fields]\nn.column = 'x'\nm.column = 'X'",
        "two columns of one table are named",
    );
}

#[test]
fn a_value_that_would_break_the_sql_is_refused() {
    let cases = [
        ("items.keys.position = ''", "line 2: a name cannot be empty"),
        (
            "'buyer.name'.column = ''\nbuyer.layout = 'native'",
            "line 2: a name cannot be empty",
        ),
        (
            "items.keys.postion = 'n'",
            "line 2: t_items has no generated column `postion`; did you mean `position`?",
        ),
        ("no.length = 0", "a length is from 1"),
        ("no.length = 5000000000000000000", "a length is from 1"),
        ("no.sql_type.duckdb = ''", "an SQL type cannot be empty"),
    ];
    for (line, message) in cases {
        refused(ORDER, &format!("[collections.t.fields]\n{line}"), message);
    }
}

#[test]
fn a_full_mapping_refuses_another_case() {
    let dir = Workdir::new();
    dir.write("t.json", ORDER);
    pin(&dir, "t.json", "");
    dir.fails(
        "convert t.json -o out --mapping m.toml --case upper",
        1,
        "their case cannot change",
    );
    pin(&dir, "t.json --case upper", "");
    assert!(
        dir.ok("ddl t.json --mapping m.toml --case upper")
            .contains(r#""T_OVERFLOW""#)
    );
}

#[test]
fn a_choice_without_effect_is_refused() {
    let documents = format!(r#"{ORDER} {{"_id":2,"n":[1]}} {{"_id":3,"n":2}} {{"_id":4,"n":"3"}}"#);
    let cases = [
        (
            "n.type = 'string'",
            "`type` does not apply to `n`, whose lone values are rows of `n[]`",
        ),
        (
            "items.not_null = true",
            "`not_null` does not apply to `items`, which has no column of its own; set it on `items[]`",
        ),
        (
            "buyer.not_null = true",
            "`not_null` does not apply to `buyer`",
        ),
        (
            "buyer.sql_type.duckdb = 'TEXT'",
            "`sql_type` does not apply to `buyer`",
        ),
        ("buyer.column = 'b'", "`column` does not apply to `buyer`"),
        (
            "'buyer.name'.column = 'b'\nbuyer.layout = 'json'",
            "`column` does not apply to `buyer.name`, which lies inside",
        ),
        (
            "'items[].sku'.type = 'int'\n[options]\nnested = 'json'",
            "`type` does not apply to `items[].sku`",
        ),
        (
            "'buyer.name'.type = 'int'\nbuyer.layout = 'native'",
            "`type` does not apply to `buyer.name`, which is a part",
        ),
        (
            "buyer = { layout = 'json', type = 'int' }",
            "`type` does not apply to `buyer`, whose column is of type json",
        ),
        (
            "buyer = { layout = 'flatten', table = 'b' }",
            "`table` does not apply to `buyer`, which has no table",
        ),
        (
            "_id.length = 5",
            "`length` does not apply to `_id`, whose column is of type int",
        ),
    ];
    for (lines, message) in cases {
        refused(
            &documents,
            &format!("[collections.t.fields]\n{lines}"),
            &format!("line 2: in t, {message}"),
        );
    }
    let dir = converted(
        &documents,
        "[collections.t.fields]\nn = { type = 'string', from = ['int', 'string'] }",
    );
    assert_eq!(
        table(&dir, "t")[3..],
        ["3,NULL,NULL,NULL,2", "4,NULL,NULL,NULL,3"]
    );
    dir.write(
        "m.toml",
        dir.ok("plan t.json")
            .replace("\nitems = { ", "\nitems = { not_null = true, "),
    );
    dir.fails(
        "plan t.json --mapping m.toml",
        1,
        "`not_null` does not apply to `items`",
    );
}

#[test]
fn a_faulty_key_is_named_for_what_it_is() {
    refused(
        ORDER,
        "[collections.t]\nprimary_key = ['no', 'no']",
        "primary_key has `no` twice",
    );
    let dir = converted(
        r#"{"_id":{"ssn":1,"n":2}}"#,
        "[collections.t.fields]\n'_id.ssn'.drop = true",
    );
    assert!(
        dir.ok("convert t.json -o again --mapping m.toml")
            .contains("`_id.ssn` is dropped, without which `_id`")
    );
}

#[test]
fn a_drop_or_mask_that_would_not_hold_is_refused() {
    let cases = [
        ("e.also = [{ from = ['string'], drop = true }]", "move it"),
        ("e.pair = [{}, { mask = 'hash' }]", "move it"),
        ("'a*'.drop = true\n'a\\*'.column = 'a'", "another spelling"),
    ];
    for (fields, message) in cases {
        let dir = Workdir::new();
        dir.write("t.json", r#"{"e":1,"a*":1} {"e":"ida@example.com"}"#);
        dir.write("m.toml", format!("[collections.t.fields]\n{fields}"));
        dir.fails("convert t.json -o out --mapping m.toml", 1, message);
        dir.fails("cat t.json --mapping m.toml", 1, message);
    }
}
