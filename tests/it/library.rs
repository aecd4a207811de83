//! The library: its Arrow streams, and its errors.

use std::fs::File;
use std::num::NonZeroUsize;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_select::concat::concat_batches;
use bson::{Bson, Document, doc};
use fastrand::Rng;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use unbson::{
    Choices, Control, Dump, Error, Limits, Mixed, Nested, OutputOptions, Schema, Selection, Target,
};

use crate::generate::{self, Value};
use crate::harness::{Workdir, encode};
use crate::output;

/// Every value of `--nested`.
fn layouts() -> Vec<Nested> {
    <Nested as clap::ValueEnum>::value_variants().to_vec()
}

fn open(dir: &Workdir, input: &str) -> Dump {
    Dump::open([dir.path(input)], &Selection::default()).unwrap()
}

fn infer(dump: &Dump, choices: &Choices) -> Schema {
    dump.profile(choices).unwrap().infer().unwrap()
}

fn whole(reader: impl RecordBatchReader) -> RecordBatch {
    let schema = reader.schema();
    let batches: Vec<_> = reader.map(Result::unwrap).collect();
    concat_batches(&schema, &batches).unwrap()
}

/// The files are DuckDB's, where a name that it would evaluate has gained an underscore.
fn columns_of(batch: &RecordBatch) -> Vec<arrow_schema::Field> {
    let mut columns = Vec::new();
    for field in batch.schema().fields() {
        let name = field.name().trim_end_matches('_');
        columns.push(field.as_ref().clone().with_name(name));
    }
    columns
}

/// Writes the tables, and compares each one's file with its stream, and with the stream of all.
#[track_caller]
fn assert_streams_equal_files(dir: &Workdir, input: &str, choices: &Choices, case: &str) {
    let dump = open(dir, input);
    let schema = infer(&dump, choices);
    let mut options = OutputOptions::new(dir.path("out"));
    options.overwrite = true;
    dump.write(&schema, &options).unwrap();

    let mut in_one_pass = vec![Vec::new(); schema.tables().len()];
    for item in dump.batches(&schema).unwrap() {
        let (table, batch) = item.unwrap();
        in_one_pass[table].push(batch);
    }
    let mut written = output::tables(dir).into_iter();
    for (table, batches) in schema.tables().iter().zip(in_one_pass) {
        // An overflow table that got no rows is not written.
        if table.qualified_name().ends_with("_overflow") && batches.is_empty() {
            continue;
        }
        let entry = &written.next().unwrap();
        let file = File::open(dir.path(&output::files(entry)[0])).unwrap();
        let reader = ParquetRecordBatchReaderBuilder::try_new(file).unwrap();
        let expected = whole(reader.build().unwrap());
        let name = table.qualified_name();
        let alone = whole(dump.table(&schema, &name).unwrap());
        let among_all = concat_batches(&table.arrow_schema(), &batches).unwrap();
        for found in [alone, among_all] {
            assert_eq!(columns_of(&found), columns_of(&expected), "{case}: {name}");
            for (found, expected) in found.columns().iter().zip(expected.columns()) {
                assert_eq!(found, expected, "{case}: {name}");
            }
        }
    }
    assert_eq!(written.next(), None, "{case}");
}

#[test]
fn any_tables_batches_equal_its_parquet_file_in_every_layout() {
    for seed in 0..24 {
        let (dir, mut rng) = (Workdir::new(), Rng::with_seed(seed));
        let documents = generate::collection(&mut rng);
        dir.write(
            "t.bson",
            documents.iter().flat_map(Value::encode).collect::<Vec<_>>(),
        );
        for layout in layouts() {
            let mut choices = Choices::default();
            choices.options.nested = Some(layout);
            choices.options.keep_document = rng.bool();
            choices.options.mixed = generate::pick(&mut rng, &[None, None, Some(Mixed::Text)]);
            assert_streams_equal_files(
                &dir,
                "t.bson",
                &choices,
                &format!("seed {seed}, {layout:?}"),
            );
        }
    }
}

#[test]
fn a_real_dumps_batches_equal_its_parquet_files() {
    let dir = Workdir::with_fixtures();
    for layout in layouts() {
        let mut choices = Choices::default();
        choices.options.nested = Some(layout);
        assert_streams_equal_files(&dir, "dumps/dump", &choices, &format!("{layout:?}"));
    }
}

#[test]
fn mapped_types_and_keys_stream_as_they_are_written() {
    let dir = Workdir::new();
    dir.write_bson("t.bson", (0..9).map(|n| doc! {
        "_id": n, "store": if n < 5 { "A" } else { "B" }, "no": n, "secret": "s", "items": [n, n + 1],
        "born": "1969-12-31", "at": "2020-01-02T03:04:05.678901Z", "small": n, "large": -n,
    }));
    let choices = Choices::from_toml(
        r#"
        [collections.t]
        primary_key = ["store", "no"]
        [collections.t.fields]
        secret = { drop = true }
        born = { type = "day" }
        at = { type = "date_us" }
        small = { type = "decimal(5,2)" }
        large = { type = "decimal(30,4)" }
    "#,
    );
    assert_streams_equal_files(&dir, "t.bson", &choices.unwrap(), "mapped");
}

#[test]
fn batches_are_bounded_in_cells_and_in_bytes() {
    let dir = Workdir::new();
    // 600 rare fields beside a common one, and then a long key that stands in many child rows.
    dir.write_bson(
        "in/wide.bson",
        (0..6000).map(|n| doc! { "_id": n, format!("f{}", n % 600): n }),
    );
    let items = vec![Bson::from(""); 300];
    dir.write_bson(
        "in/long.bson",
        ["a", "b"].map(|key| doc! { "_id": key.repeat(60_000), "items": &items }),
    );
    let dump = open(&dir, "in");
    let schema = infer(&dump, &Choices::default());
    let sizes = |table| -> Vec<_> {
        dump.table(&schema, table)
            .unwrap()
            .map(|batch| batch.unwrap().num_rows())
            .collect()
    };
    assert_eq!(sizes("wide"), [1744, 1744, 1744, 768]);
    assert_eq!(sizes("long_items"), [279, 279, 42]);
    assert_streams_equal_files(&dir, "in", &Choices::default(), "sliced");
}

#[test]
fn dropping_a_reader_ends_its_pass() {
    let dir = Workdir::new();
    let text = "x".repeat(4 << 20);
    dir.write_bson(
        "t.bson",
        (0..40).map(|id| doc! { "_id": id, "text": &text }),
    );
    let (mut limits, control) = (Limits::default(), Control::default());
    limits.threads = NonZeroUsize::new(1);
    let dump = Dump::open_with(
        [dir.path("t.bson")],
        &Selection::default(),
        &limits,
        &control,
    )
    .unwrap();
    let schema = infer(&dump, &Choices::default());

    let mut reader = dump.table(&schema, "t").unwrap();
    assert!(reader.next().unwrap().unwrap().num_rows() > 0);
    drop(reader);
    let progress = control.progress();
    assert!(progress.done < progress.total * 3 / 4, "{progress:?}");

    // The first of two readers in turns has to set its rest aside.
    let [one, other] = [(); 2].map(|()| dump.table(&schema, "t").unwrap());
    let mut rows = 0;
    for (one, other) in one.map(Result::unwrap).zip(other.map(Result::unwrap)) {
        assert!(one == other);
        rows += one.num_rows();
    }
    assert_eq!(rows, 40);
}

#[test]
fn a_schema_gives_what_the_commands_print_and_can_be_written_twice() {
    let dir = Workdir::with_fixtures();
    let dump = open(&dir, "dumps/dump");
    let schema = infer(&dump, &Choices::default());
    assert_eq!(
        schema.ddl(Target::MySql).unwrap(),
        dir.ok("ddl dumps/dump -t mysql")
    );
    assert_eq!(schema.to_toml(), dir.ok("plan dumps/dump"));
    dir.ok("convert dumps/dump -o command");
    for out in ["first", "second"] {
        dump.write(&schema, &OutputOptions::new(dir.path(out)))
            .unwrap();
        assert_eq!(dir.manifest(out), dir.manifest("command"));
    }

    let message = |name| schema.table(name).unwrap_err().to_string();
    assert!(message("products").contains("`shop.products`"));
    assert!(message("order").contains("`orders`"));
    assert!(open(&dir, "dumps/dump").table(&schema, "orders").is_err());
    let sampled = dump.profile_first(&Choices::default(), 1).unwrap();
    assert!(dump.table(&sampled.infer().unwrap(), "orders").is_err());
    assert!(dump.table(&schema, "orders").is_err());
}

#[test]
fn damage_has_a_file_an_offset_and_a_field() {
    let dir = Workdir::new();
    let documents: [Document; 2] = [doc! { "_id": 1 }, doc! { "_id": 2, "a": { "b": true } }];
    let mut bytes = encode(documents);
    let flag = bytes.len() - 3;
    bytes[flag] = 7;
    dir.write("t.bson", bytes);
    dir.write("t.json", "{\"a\": 1}\n{\"a\": {\"b\": tru}}\n");
    let location = |input| {
        let dump = Dump::open([dir.path(input)], &Selection::default());
        let error = dump
            .and_then(|dump| dump.profile(&Choices::default()))
            .err()
            .unwrap();
        assert!(matches!(error, Error::Damaged { .. }), "{error}");
        let location = error.location();
        assert_eq!(location.file, Some(dir.path(input)));
        assert_eq!(location.field.as_deref(), Some("a.b"));
        (location.offset, location.line)
    };
    // A BSON field starts with its type and its name.
    assert_eq!(location("t.bson"), (Some(flag as u64 - 3), None));
    assert_eq!(location("t.json"), (Some(21), Some(2)));
}

#[test]
fn a_violation_ends_a_stream_with_its_document_and_field() {
    let dir = Workdir::new();
    dir.write_bson("t.bson", [doc! { "_id": 1, "n": 1 }, doc! { "_id": 2 }]);
    let dump = open(&dir, "t.bson");
    let choices = Choices::from_toml("[collections.t.fields]\nn = { not_null = true }").unwrap();
    let schema = infer(&dump, &choices);
    let mut batches = dump.batches(&schema).unwrap();
    let location = batches.next().unwrap().unwrap_err().location();
    assert_eq!(location.collection.as_deref(), Some("t"));
    assert_eq!(
        (location.document, location.field.as_deref()),
        (Some(2), Some("n"))
    );
    assert!(batches.next().is_none());
}
