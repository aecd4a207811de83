//! The documents in `testdata/cases/`, as JSON and as BSON, become the tables that stand beside
//! them.

use std::collections::BTreeMap;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Float64Type, Int32Type, Int64Type, TimestampMicrosecondType,
};
use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::Workdir;
use crate::output;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    collection: Option<String>,
    #[serde(default)]
    options: Vec<String>,
    mapping: Option<String>,
    documents: String,
    tables: BTreeMap<String, String>,
}

/// Each table's rows in any order, and each row's cells by name.
type Tables = BTreeMap<String, Vec<BTreeMap<String, String>>>;

#[test]
fn each_case_gives_its_tables_from_json() {
    check_cases("json", |dir, file, case| dir.write(file, &case.documents));
}

#[test]
fn each_case_gives_its_tables_from_bson() {
    let document = |line: &str| {
        bson::Document::try_from(serde_json::from_str::<serde_json::Map<_, _>>(line).unwrap())
            .unwrap()
    };
    check_cases("bson", |dir, file, case| {
        dir.write_bson(file, case.documents.lines().map(document))
    });
}

fn check_cases(extension: &str, write: impl Fn(&Workdir, &str, &Case)) {
    let read = |text| {
        toml::from_str::<BTreeMap<String, Vec<Case>>>(text)
            .unwrap()
            .remove("case")
            .unwrap()
    };
    let mut cases = read(include_str!("../../testdata/cases/auto.toml"));
    for mut case in read(include_str!("../../testdata/cases/tables.toml")) {
        if !case.options.contains(&"--nested".into()) {
            case.options.push("--nested tables".into());
        }
        case.options.push("--mixed split".into());
        cases.push(case);
    }
    for case in &cases {
        let (dir, input) = (
            Workdir::new(),
            format!("{}.{extension}", case.collection.as_deref().unwrap_or("t")),
        );
        write(&dir, &input, case);
        let mut options = case.options.join(" ");
        if let Some(mapping) = &case.mapping {
            dir.write("m.toml", mapping);
            options += " --mapping m.toml";
        }
        dir.ok(&format!("convert {input} -o out {options}"));
        assert_eq!(found(&dir), expected(case), "{}", case.name);
        dir.ok(&format!("verify out {input}"));
    }
}

fn expected(case: &Case) -> Tables {
    let table = |text: &str| {
        let mut lines = text
            .lines()
            .map(|line| serde_json::from_str::<Vec<Value>>(line).unwrap());
        let header: Vec<_> = lines
            .next()
            .unwrap()
            .iter()
            .map(|name| name.as_str().unwrap().to_owned())
            .collect();
        sorted(lines.map(|row| {
            header
                .iter()
                .cloned()
                .zip(row.iter().map(Value::to_string))
                .collect()
        }))
    };
    case.tables
        .iter()
        .map(|(name, text)| (name.clone(), table(text)))
        .collect()
}

fn found(dir: &Workdir) -> Tables {
    let table = |table: Value| {
        let rows = output::files(&table)
            .into_iter()
            .flat_map(|file| output::rows(dir, &file));
        (
            table["name"].as_str().unwrap().to_owned(),
            sorted(rows.map(|row| cells(&table, &row))),
        )
    };
    output::tables(dir).into_iter().map(table).collect()
}

fn sorted<T: Ord>(rows: impl Iterator<Item = T>) -> Vec<T> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort();
    rows
}

/// The cases leave the wording of an overflow's reason open.
fn cells(table: &Value, row: &RecordBatch) -> BTreeMap<String, String> {
    let columns = table["columns"]
        .as_array()
        .unwrap()
        .iter()
        .zip(row.columns());
    let cells = columns.filter_map(|(column, array)| {
        let name = column["name"].as_str().unwrap();
        let value = match (table["role"] == "overflow", name, spelled(array)) {
            (true, "reason", _) => return None,
            (true, "value", Value::String(text)) => serde_json::from_str(&text).unwrap(),
            (_, _, Value::String(text)) if column["type"] == "json" => {
                serde_json::from_str(&text).unwrap()
            }
            (_, _, value) => value,
        };
        Some((name.to_owned(), value.to_string()))
    });
    cells.collect()
}

fn spelled(cell: &dyn Array) -> Value {
    match cell.data_type() {
        _ if cell.is_null(0) => Value::Null,
        DataType::Int32 => json!(cell.as_primitive::<Int32Type>().value(0)),
        DataType::Int64 => json!(cell.as_primitive::<Int64Type>().value(0)),
        DataType::Float64 => json!(cell.as_primitive::<Float64Type>().value(0)),
        DataType::Boolean => json!(cell.as_boolean().value(0)),
        DataType::Utf8 => json!(cell.as_string::<i32>().value(0)),
        DataType::Binary => json!(format!(
            "binary {}",
            const_hex::encode(cell.as_binary::<i32>().value(0))
        )),
        DataType::Decimal128(..) => {
            json!(format!(
                "decimal {}",
                cell.as_primitive::<Decimal128Type>().value_as_string(0)
            ))
        }
        DataType::Date32 => json!(format!(
            "day {}",
            cell.as_primitive::<Date32Type>().value_as_date(0).unwrap()
        )),
        DataType::Timestamp(..) => {
            let micros = cell.as_primitive::<TimestampMicrosecondType>().value(0);
            json!(format!(
                "date {:.3}",
                jiff::Timestamp::from_microsecond(micros).unwrap()
            ))
        }
        other => panic!("the cases have no spelling for {other}"),
    }
}
