//! Inputs that are extreme in one way each convert and verify.

use bson::oid::ObjectId;
use bson::{Bson, Document, doc, rawdoc};

use crate::harness::Workdir;
use crate::output;

/// The names of the tables, each with those of its columns.
fn converted(dir: &Workdir, input: &str, options: &str) -> Vec<String> {
    dir.ok(&format!("convert {input} -o out {options}"));
    dir.ok(&format!("verify out {input} --memory 16MB"));
    let tables = output::tables(dir);
    let columns = tables
        .iter()
        .map(|table| output::names(table["columns"].as_array().unwrap()).join(" "));
    output::names(&tables)
        .iter()
        .zip(columns)
        .map(|(table, columns)| format!("{table}: {columns}"))
        .collect()
}

fn of_bytes(bytes: Vec<u8>, options: &str) -> Vec<String> {
    let dir = Workdir::new();
    dir.write("t.bson", bytes);
    converted(&dir, "t.bson", options)
}

#[test]
fn a_field_in_only_the_last_of_a_million_documents_gets_its_column() {
    let mut bytes: Vec<_> = (1..1_000_000)
        .flat_map(|id| rawdoc! {"_id": id}.into_bytes())
        .collect();
    bytes.extend(rawdoc! {"_id": 0, "late": true}.as_bytes());
    assert_eq!(of_bytes(bytes, ""), ["t: _id late"]);
}

#[test]
fn a_million_distinct_keys_become_rows() {
    let scores = |id: i32| {
        (0..100)
            .map(|key| (format!("k{id}x{key}"), Bson::Int32(key)))
            .collect::<Document>()
    };
    let bytes =
        crate::harness::encode((0..10_000).map(|id| doc! {"_id": id, "scores": scores(id)}));
    assert_eq!(
        of_bytes(bytes, ""),
        ["t: _id", "t_scores: t_id position key value"]
    );
}

#[test]
fn a_document_of_16_mb_fits_or_overflows_in_pieces() {
    let dir = Workdir::new();
    dir.write_bson(
        "t.bson",
        [doc! {"_id": 1, "text": "x".repeat((16 << 20) - 100)}],
    );
    assert_eq!(
        converted(&dir, "t.bson", "-t duckdb,redshift"),
        ["t: _id text"]
    );
    let overflow = &dir.manifest("out")["targets"]["redshift"]["tables"][1];
    assert_eq!(overflow["role"], "overflow");
    // A piece leaves 1,024 of a VARCHAR's 65,535 bytes unused.
    assert_eq!(overflow["rows"], (16_usize << 20).div_ceil(65_535 - 1024));
}

#[test]
fn a_very_large_manifest_keeps_its_later_targets_apart() {
    let dir = Workdir::new();
    let wide: Document = (0..600)
        .map(|field| (format!("f{field}"), Bson::Int32(1)))
        .collect();
    for collection in 0..19 {
        dir.write_bson(&format!("in/c{collection}.bson"), [wide.clone()]);
    }
    converted(&dir, "in", "-t all");
    let manifest = dir.manifest("out");
    assert_eq!(manifest["targets"].as_object().unwrap().len(), 1);
    let packed = dir.read(&format!(
        "out/{}",
        manifest["more_targets"]["postgres"].as_str().unwrap()
    ));
    let apart: serde_json::Value =
        serde_json::from_reader(flate2::read::GzDecoder::new(&packed[..])).unwrap();
    dir.ok("convert in -o out --overwrite -t postgres");
    assert_eq!(apart, dir.manifest("out")["targets"]["postgres"]);
}

#[test]
fn nesting_of_180_levels_ends_in_json() {
    let wrap = |inner, level| {
        if level % 2 == 0 {
            Bson::Array(vec![inner])
        } else {
            doc! {"d": inner, "n": level}.into()
        }
    };
    let document = doc! {"_id": 1, "d": (1..180).fold(Bson::Int32(7), wrap)};
    let dir = Workdir::new();
    dir.write_bson("t.bson", [document]);
    assert!(converted(&dir, "t.bson", "-t all --nested flatten").len() <= 10);
    let tables = output::tables(&dir);
    let columns = tables
        .iter()
        .flat_map(|table| table["columns"].as_array().unwrap());
    let json: Vec<_> = columns.filter(|column| column["type"] == "json").collect();
    assert_eq!(json.len(), 1, "{json:?}");
    assert!(json[0]["path"].as_str().unwrap().starts_with("d."));
}

#[test]
fn an_array_of_a_million_elements_gives_as_many_rows() {
    let documents = [doc! {"_id": 1, "n": (0..1_000_000).collect::<Vec<i32>>()}];
    assert_eq!(
        of_bytes(crate::harness::encode(documents), ""),
        ["t: _id", "t_n: t_id position n"]
    );
}

#[test]
fn five_thousand_collections_give_as_many_tables() {
    let dir = Workdir::new();
    (0..5000).for_each(|number| {
        dir.write_bson(&format!("dump/db/c{number}.bson"), [doc! {"_id": number}])
    });
    assert_eq!(converted(&dir, "dump", "").len(), 5000);
}

#[test]
fn a_hundred_thousand_ids_that_each_come_eight_times_are_stored_once() {
    let mut random = fastrand::Rng::with_seed(1);
    let ids: Vec<_> = (0..100_000)
        .map(|_| ObjectId::from_bytes(std::array::from_fn(|_| random.u8(..))))
        .collect();
    let some = |id| doc! {"_id": id, "seen": (0..10).map(|_| ids[random.usize(..ids.len())]).collect::<Vec<_>>()};
    let dir = Workdir::new();
    dir.write_bson("t.bson", (0..80_000).map(some));
    assert_eq!(
        converted(&dir, "t.bson", ""),
        ["t: _id", "t_seen: t_id position seen"]
    );
    assert!(dir.read("out/parquet/t_seen/part-00000.parquet").len() < 6_000_000);
}

/// A field's name with no digit, which would make it look like a map's key.
fn name(number: usize) -> String {
    let letter = |digit: u8| char::from(digit - b'0' + b'g');
    number.to_string().bytes().map(letter).collect()
}

#[test]
fn rare_subdocuments_are_json_where_the_columns_would_be_too_many() {
    let document = |id: usize| {
        let fields = (0..30).map(|field| (name(30 * id + field), Bson::Int32(1)));
        doc! {"_id": id as i32, "usual": {"a": 1}, name(id): fields.collect::<Document>()}
    };
    let tables = of_bytes(crate::harness::encode((0..400).map(document)), "");
    let names: Vec<_> = tables[0].split(' ').collect();
    assert_eq!((tables.len(), names.len()), (1, 403));
    assert!(names.contains(&"usual_a"));
}

#[test]
fn a_struct_that_is_nearly_all_null_is_json() {
    let wide: Document = (0..200).map(|it| (name(it), Bson::Int32(1))).collect();
    let dir = Workdir::new();
    let documents = [
        doc! {"_id": 1, "sparse": [&wide], "full": [&wide]},
        doc! {"_id": 2, "sparse": vec![doc! {}; 5000]},
    ];
    dir.write_bson("t.bson", documents);
    converted(&dir, "t.bson", "--nested native");
    let columns = &output::tables(&dir)[0]["columns"];
    assert_eq!(columns[1]["type"], "json");
    assert_ne!(columns[2]["type"], "json");
}

/// Dates that no table holds, below a name of 100,000 bytes.
fn overflowing(id: i32, values: usize) -> Document {
    doc! {"_id": id, "k".repeat(100_000): vec![bson::DateTime::from_millis(1 << 60); values]}
}

#[test]
fn a_chunk_with_very_much_overflow_gives_several_row_groups() {
    let dir = Workdir::new();
    dir.write_bson("t.bson", (0..5).map(|id| overflowing(id, 100)));
    converted(&dir, "t.bson", "");
    let root = &output::tables(&dir)[0];
    let groups = dir.groups("out", &root["files"][0]);
    let rows: Vec<_> = groups.iter().map(|group| &group["rows"]).collect();
    assert_eq!(rows, [4, 1]);
}

#[test]
fn a_document_whose_overflow_cannot_be_held_is_refused() {
    let dir = Workdir::new();
    dir.write_bson("t.bson", [overflowing(1, 100_000)]);
    dir.fails("convert t.bson -o out", 1, "paths take over 128 MiB");
    dir.ok("convert t.bson -o out --nested json");
}

#[test]
fn csv_that_no_disk_holds_is_refused_before_it_is_written() {
    // Each of the million rows would repeat the key of 10 MB.
    let dir = Workdir::new();
    let document = doc! {"_id": "k".repeat(10_000_000), "a": vec![true; 1_000_000]};
    dir.write_bson("t.bson", [document]);
    let convert = "convert t.bson -o out --format csv";
    dir.fails(convert, 1, "the output needs over 10.00 TB");
}

#[test]
fn more_fields_than_the_memory_holds_are_refused_with_the_remedies() {
    let dir = Workdir::new();
    let wide: Document = (0..9000).map(|it| (name(it), Bson::Int32(1))).collect();
    for tenant in 0..35 {
        dir.write_bson(&format!("dump/tenant_{tenant}/t.bson"), [wide.clone()]);
    }
    let convert = "convert dump -o out --threads 2";
    dir.fails(
        convert,
        1,
        "the fields of 35 collections need more than the 384 MiB",
    );
    dir.fails(
        convert,
        1,
        "(try --memory 1GB), join like databases with --union",
    );
    dir.ok(&format!("{convert} --union tenant_*"));
}

#[test]
fn more_targets_than_the_memory_holds_are_refused() {
    let dir = Workdir::new();
    for collection in 0..9 {
        let fields = (collection..collection + 9000).map(|it| (name(it), Bson::Int32(1)));
        dir.write_bson(&format!("dump/c{collection}.bson"), [fields.collect()]);
    }
    dir.fails(
        "convert dump -o out --threads 2 -t all",
        1,
        "choose fewer targets",
    );
}
