//! Types that a mapping chooses for values which are spelled otherwise.

use super::{converted, converted_with_status, table};

/// The cells of the field `v`, which has these JSON values in turn, under this entry.
fn cells(values: &[&str], entry: &str, status: i32) -> Vec<String> {
    let mut documents = String::new();
    for (id, value) in values.iter().enumerate() {
        documents += &format!("{{\"_id\":{id},\"v\":{value}}}\n");
    }
    let mapping = format!("collections.t.fields.v = {{ {entry} }}");
    let dir = converted_with_status(&documents, &mapping, status);
    let lines = table(&dir, "t").into_iter().skip(1);
    lines
        .map(|line| line.split_once(',').unwrap().1.to_owned())
        .collect()
}

#[test]
fn each_spelling_of_a_moment_gives_that_moment() {
    let spellings = [
        ("1709280000", "epoch_s"),
        ("\"1709280000\"", "epoch_s"),
        ("1709280000000", "epoch_ms"),
        ("1709280000000000", "epoch_us"),
        ("638448768000000000", "ticks"),
        ("\"Fri Mar 01 2024 08:00:00 GMT+0000 (UTC)\"", "js"),
        ("\"01.03.2024 08:00\"", "%d.%m.%Y %H:%M"),
    ];
    for (value, spelling) in spellings {
        let found = cells(
            &[value],
            &format!("type = 'date', parse = ['{spelling}']"),
            0,
        );
        let whole_seconds = found[0].trim_end_matches('0');
        assert_eq!(
            whole_seconds, "2024-03-01 08:00:00.",
            "{value} as {spelling}"
        );
    }
}

#[test]
fn ticks_with_an_offset_are_local_time() {
    let found = cells(&["[638448804000000000,60]"], "parse = ['ticks']", 0);
    assert!(found[0].starts_with("2024-03-01 08:00:00.000"), "{found:?}");
    assert!(found[0].ends_with(",60"), "{found:?}");
}

#[test]
fn money_is_read_to_the_cent_and_halves_round_away_from_zero() {
    let values = [
        "\"$1,005.59\"",
        "\"(£5)\"",
        "\"12.50 €\"",
        "0.125",
        "-0.125",
        "7",
    ];
    let entry = "type = 'decimal(12,2)', parse = ['money'], round = true";
    assert_eq!(
        cells(&values, entry, 0),
        ["1005.59", "-5.00", "12.50", "0.13", "-0.13", "7.00"]
    );
}

#[test]
fn a_value_that_does_not_convert_overflows_with_status_3() {
    let money = "type = 'decimal(12,2)', parse = ['money']";
    assert_eq!(
        cells(&["1.5", "\"1.005,59 €\"", "0.125"], money, 3),
        ["1.50", "NULL", "NULL"]
    );
    assert_eq!(
        cells(&["\"31/02/2024\""], "type = 'day', parse = ['%d/%m/%Y']", 3),
        ["NULL"]
    );
    assert_eq!(cells(&["1", "\"many\""], "type = 'int'", 3), ["1", "NULL"]);
}

#[test]
fn a_mapping_of_version_1_keeps_its_meanings() {
    let documents = r#"{"_id":1,"sub":{"a":1},"n":1,"meta":"[1]"}
{"_id":2,"sub":{"a":2},"n":"2","meta":"[2]"}
{"_id":3,"sub":{"a":3},"n":3,"meta":"[3]"}"#;
    let entry = "collections.t.fields.meta = { type = 'json' }";
    let new = converted(documents, entry);
    assert_eq!(
        table(&new, "t")[..3],
        ["_id,sub_a,n,meta", "1,1,1,[1]", "2,2,2,[2]"]
    );

    let old = converted(documents, &format!("format_version = 1\n{entry}"));
    assert_eq!(table(&old, "t")[0], "_id,n,n_string,meta");
    assert_eq!(table(&old, "t_sub")[1], "1,1");
    let text = String::from_utf8(old.read("out/csv/t/part-00000.csv")).unwrap();
    assert!(text.contains(r#""""[1]""""#), "{text}");

    // Written back as version 2, it says the same.
    let before = old.read("out/csv/t/part-00000.csv");
    old.write("m2.toml", old.read("out/mapping.toml"));
    old.ok("convert t.json -o out --overwrite --format csv --mapping m2.toml");
    assert_eq!(old.read("out/csv/t/part-00000.csv"), before);
}

#[test]
fn a_spelling_that_gives_no_likely_date_leaves_the_value_to_the_next() {
    let years = "type = 'day', parse = ['%d/%m/%Y', '%d/%m/%y']";
    assert_eq!(
        cells(&["\"01/02/24\"", "\"01/01/0001\""], years, 0),
        ["2024-02-01", "0001-01-01"]
    );
    let units = cells(&["1709280000000"], "parse = ['epoch_s', 'epoch_ms']", 0);
    assert_eq!(units, ["2024-03-01 08:00:00.000"]);
}

#[test]
fn a_day_is_the_one_that_the_text_names() {
    let evening = "\"2024-03-01T16:00:00-08:00\"";
    assert_eq!(cells(&[evening], "type = 'day'", 3), ["NULL"]);
    assert_eq!(
        cells(&["\"2024-03-01T00:00:00+09:00\""], "type = 'day'", 0),
        ["2024-03-01"]
    );
}

#[test]
fn a_drop_within_json_text_is_refused() {
    let mapping = "[collections.t.fields]
meta = { type = 'json' }
'meta.ssn' = { drop = true, optional = true }";
    let document = r#"{"_id":1,"meta":"{\"ssn\":\"secret\"}"}"#;
    super::refused(document, mapping, "drop all of `meta`");
}
