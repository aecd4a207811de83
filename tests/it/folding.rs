//! Names and keys that differ, but that some target takes for equal.

use bson::spec::BinarySubtype;
use bson::{Binary, doc};

use crate::harness::Workdir;
use crate::output::names;

#[test]
fn names_stay_apart_where_the_target_folds_them() {
    let dir = Workdir::new();
    dir.write("in/año.json", r#"{"_id": 1}"#);
    dir.write(
        "in/ano.json",
        r#"{"_id": 1, "é": 1, "è": 1, "あ": 1, "ア": 1, "a": 1, "ａ": 1}"#,
    );
    dir.ok("convert in -o out -t all");
    let manifest = dir.manifest("out");
    let expected = [
        ("postgres", "ano año", "_id é è あ ア a ａ"),
        ("mysql", "ano año_2", "_id é è あ ア a ａ"),
        ("mariadb", "ano año_2", "_id é è_2 あ ア a ａ"),
        ("sqlserver", "ano año", "_id é è あ ア_2 a ａ_2"),
    ];
    for (target, table_names, column_names) in expected {
        let tables = manifest["targets"][target]["tables"].as_array().unwrap();
        assert_eq!(names(tables).join(" "), table_names);
        let columns = tables[0]["columns"].as_array().unwrap();
        assert_eq!(names(columns).join(" "), column_names);
    }
}

#[test]
fn binary_keys_that_sql_server_would_pad_alike_give_way() {
    let cases: [(&[&[u8]], bool); 4] = [
        (&[&[1], &[1, 0]], false),
        (&[&[], &[0]], false),
        (&[&[1, 1], &[1, 0]], true),
        (&[&[1], &[1, 1]], true),
    ];
    for (keys, stays) in cases {
        let dir = Workdir::new();
        let binary = |key: &[u8]| Binary {
            subtype: BinarySubtype::Generic,
            bytes: key.into(),
        };
        dir.write_bson("t.bson", keys.iter().map(|key| doc! {"_id": binary(key)}));
        dir.ok("convert t.bson -o out -t sqlserver -t postgres");
        let manifest = dir.manifest("out");
        let has_id = |target| manifest["targets"][target]["tables"][0]["key"][0] == "_id";
        assert_eq!((has_id("sqlserver"), has_id("postgres")), (stays, true));
    }
}
