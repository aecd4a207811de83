//! Each rule against a table of documents and the verdicts that they must get.

use super::budget::{Instead, Weighed, makes_a_list, over_budget};
use super::key::{is_key_type, usual_key};
use super::maps::{map_evidence, root_map_keys};
use super::mixed::{are_mostly_measures, one_type};
use super::nesting::{are_strays, array_rows, is_tree, is_wide, lone_kinds};
use super::retyping::{better_type, one_column};
use super::shapes::{is_embedding, is_geometry, is_pair};
use crate::document::{Kind, Kinds};
use crate::mapping::{MappingNode, Path, TypeName};
use crate::profile::{KeyRun, Node, Object, Profiler};

/// The profile of a JSON array of documents.
fn profile(json: &str) -> Object {
    let mut bytes = Vec::new();
    for members in serde_json::from_str::<Vec<serde_json::Map<_, _>>>(json).unwrap() {
        bytes.extend(bson::Document::try_from(members).unwrap().to_vec().unwrap());
    }
    let keys = &mut KeyRun::of_stored_ids();
    let profiler = Profiler::new(None, false);
    profiler.run(&bytes, keys, &MappingNode::default()).unwrap()
}

/// The profile of a field that has these values, which are JSON with commas between them.
fn field(values: &str) -> Node {
    profile(&format!(r#"[{{"f": [{values}]}}]"#)).fields[0]
        .elements()
        .clone()
}

/// `count` texts with commas between them, each made of its number.
fn many(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect::<Vec<_>>().join(",")
}

const DATE: &str = r#"{"$date": "2024-03-01T08:00:00Z"}"#;

#[test]
fn one_type_holds_the_other_spellings_of_its_values() {
    let cases = [
        (r#"1, "2""#, "int32"),
        (r#"1, "3000000000""#, "int64"),
        (r#"20, "7.60""#, "double"),
        (r#"1.5, 9007199254740993"#, "decimal(18,1)"),
        (r#"1.5, "0.12345678901234567891""#, "decimal(38,20)"),
        (r#"{"$numberDecimal": "1.25"}, 2.125, "3""#, "decimal(18,3)"),
        (r#"1, "042""#, ""),
        (r#"1, "12e56""#, ""),
        (r#"true, "false", 0, 1.0"#, "bool"),
        (r#"true, 2"#, ""),
        (r#"DATE, "2024-03-01", "2024-03-01 08:00""#, "date"),
        (r#"DATE, "2024-03-01T08:00:00.000001Z""#, "date_us"),
        (r#"DATE, "Tue Mar 05 2024 08:00:00 GMT+0000""#, "date js"),
        (r#"DATE, 1709539200000"#, "date epoch"),
        (r#"DATE, 1709539200.5"#, "date epoch"),
        (r#"DATE, 1709539200, 1709539200000"#, ""),
        (r#"DATE, 5"#, ""),
        (r#""2024-03-01T08:00:00+02:00""#, "date"),
        (r#""2024-03-01T08:00:00.0000001Z""#, "string"),
        (r#""2024-03-01 08:00:00""#, "string"),
        (r#""2024-03-01""#, "day"),
        (r#""12", "13""#, "string"),
        (r#""2024-03-01", """#, "day +placeholders"),
        (r#"1, "", "", " ""#, "int32 +placeholders"),
        (r#"1, 2, 3, "n/a", {}"#, "int32 +placeholders"),
        (r#"1, "n/a""#, ""),
        (r#"1, 2, 3, "n/a", "none""#, ""),
    ];
    for (values, expected) in cases {
        let node = field(&values.replace("DATE", DATE));
        let mut words = Vec::new();
        if let Some(reading) = one_type(&node, node.kinds(), "amount") {
            words.push(TypeName::Exactly(reading.ty).to_string());
            words.extend(reading.parse.iter().map(ToString::to_string));
            if !reading.placeholders.is_empty() {
                words.push("+placeholders".into());
            }
        }
        assert_eq!(words.join(" "), expected, "{values}");
    }
}

#[test]
fn text_does_not_join_the_numbers_of_a_version_or_code() {
    let node = field(r#"1.1, "1.10""#);
    for (name, joins) in [("app_version", false), ("user_ids", false), ("paid", true)] {
        assert_eq!(
            one_type(&node, node.kinds(), name).is_some(),
            joins,
            "{name}"
        );
    }
}

#[test]
fn only_mostly_numbers_or_dates_cost_text_its_plain_name() {
    for (values, expected) in [(r#"1, 2, "x1""#, true), (r#"1, "x1""#, false)] {
        let node = field(values);
        assert_eq!(
            are_mostly_measures(&node, node.kinds()),
            expected,
            "{values}"
        );
    }
}

#[test]
fn maps_are_told_from_records() {
    let keyed =
        |count, value: &str| format!("{{{}}}", many(count, |n| format!(r#""k{n}": {value}"#)));
    let one_each = |count, value: fn(usize) -> &'static str| {
        many(count, |n| format!(r#"{{"k{n}": {}}}"#, value(n)))
    };
    let mixed = |n| if n % 2 == 0 { "1" } else { "true" };
    let cases = [
        (r#"{"all": 1, "ida@example.com": 2}"#.into(), true),
        (
            format!(
                r#"{{"ida@example.com": 2}},{}"#,
                many(10, |_| r#"{"all": 1}"#.into())
            ),
            false,
        ),
        (r#"{"2023": 1, "2024": 2}"#.into(), true),
        (
            r#"{"1": 1, "2": 1, "3": 1, "4": 1, "a": 1, "b": 1, "c": 1, "d": 1}"#.into(),
            true,
        ),
        (r#"{"100": 1, "400": 1, "full": 1}"#.into(), false),
        (
            r#"{"P5X9G8qNASmrqa4K6": 1, "uG8LDy6k4d5EQ6hXt": 2}"#.into(),
            true,
        ),
        (one_each(20, |_| "1"), true),
        (one_each(19, |_| "1"), false),
        (one_each(49, mixed), false),
        (one_each(50, mixed), true),
        (keyed(30, "1"), false),
        (keyed(6, r#"{"on": true, "users": 1}"#), true),
        (keyed(6, r#"[{"on": true}]"#), true),
        (keyed(5, r#"{"on": true, "users": 1}"#), false),
        (
            format!(
                "{{{}}}",
                many(6, |n| format!(
                    r#""k{n}": {{"id": 1, "a{n}": 1, "b{n}": 1}}"#
                ))
            ),
            false,
        ),
        (keyed(1001, "1"), true),
    ];
    for (values, expected) in cases {
        let node = field(&values);
        let is_map = map_evidence(node.object.as_ref().unwrap()).is_some();
        assert_eq!(is_map, expected, "{values}");
    }
}

#[test]
fn a_root_gives_up_only_its_keys_that_are_ids() {
    let ids = r#""P5X9G8qNASmrqa4K6": 1, "uG8LDy6k4d5EQ6hXt": 1,
                 "Kd7nQNswkT6h2D46A": 1, "HelloWorldAgainMe": 1"#;
    let root = profile(&format!(r#"[{{"title": "a", {ids}}}, {{}}]"#));
    assert_eq!(root_map_keys(&root), [false, true, true, true, true]);
    let years = profile(r#"[{"2021": 1, "2022": 1, "2023": 1, "2024": 1}, {}]"#);
    assert_eq!(root_map_keys(&years), [false; 4]);
}

#[test]
fn few_or_empty_nested_values_are_strays() {
    let texts = |count| many(count, |_| r#""a""#.into());
    let cases = [
        (format!("[1],{}", texts(10)), true),
        (format!("[1],{}", texts(9)), false),
        (format!("[],{}", texts(2)), true),
        (format!("[],{}", texts(1)), false),
    ];
    for (values, expected) in cases {
        assert_eq!(are_strays(&field(&values)), expected, "{values}");
    }
}

#[test]
fn a_lone_value_has_the_type_of_the_elements() {
    assert_eq!(lone_kinds(&field(r#"[1], 2.5, "a""#)), Kind::Double.into());
    assert_eq!(lone_kinds(&field(r#"[], 2"#)), Kinds::NONE);
}

#[test]
fn a_subdocument_is_wide_once_its_own_wide_ones_have_left() {
    let columns = |count| many(count, |n| format!(r#""k{n}": {}"#, ["1", "true"][n % 2]));
    let cases = [
        (format!("{{{}}}", columns(40)), false),
        (format!("{{{}}}", columns(41)), true),
        (
            format!(r#"{{"inner": {{{}}}, {}}}"#, columns(30), columns(11)),
            true,
        ),
        (
            format!(r#"{{"inner": {{{}}}, {}}}"#, columns(41), columns(11)),
            false,
        ),
    ];
    for (value, expected) in cases {
        assert_eq!(
            is_wide(field(&value).object.as_ref().unwrap()),
            expected,
            "{value}"
        );
    }
}

#[test]
fn an_array_that_holds_itself_is_a_tree_of_all_its_nodes() {
    let key = "kids".into();
    let cases = [
        (r#"[{"kids": [{"kids": [{}]}, {}]}]"#, true),
        (
            r#"[{"name": "a", "kids": [{"name": "b", "age": 1}]}]"#,
            true,
        ),
        (r#"[{"name": "a", "kids": [{"count": 2}]}]"#, false),
        (r#"[{"kids": []}]"#, false),
        (r#"[{"kids": [1]}]"#, false),
        (r#"[{"kids": [{"kids": {"a": 1}}]}]"#, false),
    ];
    for (value, expected) in cases {
        assert_eq!(is_tree(&field(value), &key), expected, "{value}");
    }
    let tree = field(cases[0].0);
    assert_eq!(array_rows(&tree, Kinds::NONE, Some(&key)).total(), 4);
}

#[test]
fn geometries_pairs_and_embeddings_are_recognised() {
    assert!(is_geometry(&field(
        r#"{"type": "Point", "coordinates": [1, 2]}"#
    )));
    assert!(!is_geometry(&field(
        r#"{"type": "Home", "coordinates": [1, 2]}"#
    )));
    assert!(is_pair(&field(&many(20, |_| "[1, 2.5]".into()))));
    assert!(!is_pair(&field(&many(19, |_| "[1, 2.5]".into()))));
    assert!(is_embedding(&field(&format!(
        "[{}]",
        many(64, |_| "0.5".into())
    ))));
    assert!(!is_embedding(&field(&format!(
        "[{}]",
        many(63, |_| "0.5".into())
    ))));
}

#[test]
fn lists_give_way_first_and_then_the_smallest_leaves() {
    let table = |parent, cells, is_list| Weighed {
        parent: Some(parent),
        path: "",
        cells,
        is_optional: true,
        is_list,
    };
    let mut tables = vec![Weighed::default(), table(0, 1, false), table(1, 50, false)];
    tables.extend((0..17).map(|_| table(0, 100, false)));
    tables.push(table(0, 9000, true));
    assert_eq!(over_budget(&tables[..20]), [None; 20]);
    let verdicts = over_budget(&tables);
    assert_eq!(
        (verdicts[20], verdicts.iter().flatten().count()),
        (Some(Instead::List), 1)
    );

    tables.push(table(0, 100, false));
    assert_eq!(over_budget(&tables)[1..3], [None, Some(Instead::Json)]);
    tables[2].is_optional = false;
    assert_eq!(
        over_budget(&tables)[1..4],
        [None, None, Some(Instead::Json)]
    );
}

#[test]
fn an_array_that_may_hold_references_is_no_list() {
    let cases = [
        (r#""red", "green""#, "tags", true),
        (r#"1, 2"#, "user_ids", false),
        (r#"{"$oid": "65a1b2c3d4e5f60718293a4b"}"#, "likes", false),
        (
            r#""P5X9G8qNASmrqa4K6", "uG8LDy6k4d5EQ6hXt""#,
            "likes",
            false,
        ),
        (r#"{"a": 1}"#, "items", false),
    ];
    for (values, name, expected) in cases {
        assert_eq!(makes_a_list(&field(values), name), expected, "{values}");
    }
}

#[test]
fn id_is_the_key_only_where_no_document_has_an_underscore_id() {
    assert_eq!(usual_key(&profile(r#"[{"id": 1}]"#)), Path::field("id"));
    assert_eq!(
        usual_key(&profile(r#"[{"id": 1}, {"_id": 2}]"#)),
        Path::field("_id")
    );
    assert!(is_key_type(&field(r#"1, "a""#)) && !is_key_type(&field("1, true")));
}

#[test]
fn the_offered_entry_fits_the_values() {
    let line = |entry: Option<crate::mapping::Field>| {
        entry
            .map(|it| it.to_line(&Path::field("f")))
            .unwrap_or_default()
    };
    let totals = field(r#"12, 100.57000000000001, "$1,005.59""#);
    assert_eq!(
        line(one_column(&totals, totals.kinds(), "total")),
        r#"f = { type = "decimal(18,2)", parse = ["money"], round = true }"#
    );
    let cases = [
        (
            "1709539200",
            r#"f = { type = "date", parse = ["epoch_s"] }"#,
        ),
        (
            "[638448768000000000, 120]",
            r#"f = { type = "date", parse = ["ticks"] }"#,
        ),
        (r#""2024-03-01 08:00:00""#, r#"f = { type = "date" }"#),
        (r#""7.5""#, r#"f = { type = "double" }"#),
        (r#""{\"a\": 1}""#, r#"f = { type = "json" }"#),
        (r#""007""#, ""),
        ("42", ""),
    ];
    for (values, expected) in cases {
        assert_eq!(line(better_type(&field(values))), expected, "{values}");
    }
}
