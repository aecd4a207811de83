//! The steps for many machines give what one machine gives.

use std::fs;

use bson::spec::BinarySubtype;
use bson::{Binary, Document, doc};
use serde_json::Value;

use crate::harness::{Workdir, encode};

/// Files are divided at multiples of this.
const CHUNK: usize = 16 << 20;
/// So many of [`order`] make three chunks.
const ORDERS: i32 = 700;

fn order(id: i32) -> Document {
    let items: Vec<_> = (0..id % 4).map(|sku| doc! { "sku": sku }).collect();
    doc! { "_id": id, "items": items, "text": id.to_string().repeat(50_000)[..50_000].to_owned() }
}

fn json_lines(documents: impl IntoIterator<Item = Document>) -> String {
    documents
        .into_iter()
        .map(|document| serde_json::to_string(&document).unwrap() + "\n")
        .collect()
}

/// Runs a step for each part, the last part first.
fn each_part(dir: &Workdir, step: &str, parts: usize, arguments: &str) {
    (1..=parts)
        .rev()
        .for_each(|part| _ = dir.ok(&format!("{step} --part {part}/{parts} {arguments}")));
}

fn plan(dir: &Workdir, parts: usize, arguments: &str) {
    for _ in 0..2 {
        each_part(dir, "profile", parts, arguments);
        dir.ok(&format!("merge-profiles {arguments}"));
    }
}

/// The manifest without what depends on where files end, and each group's bytes.
fn contents(dir: &Workdir, out: &str) -> (Value, Vec<Vec<u8>>) {
    let (mut manifest, mut rows) = (dir.manifest(out), Vec::new());
    manifest["files"].take();
    let routes = dir.routes(out);
    let plans = manifest["targets"].as_object_mut().unwrap().values_mut();
    for table in plans.flat_map(|plan| plan["tables"].as_array_mut().unwrap()) {
        let mut groups = Vec::new();
        for file in table["files"].take().as_array().unwrap() {
            let file = file.as_str().unwrap();
            let bytes = dir.read(&format!("{out}/{file}"));
            for group in routes["groups"][file].as_array().unwrap() {
                let number = |name: &str| group[name].as_u64().unwrap() as usize;
                rows.push(bytes[number("offset")..][..number("bytes")].to_vec());
                groups.push(vec![number("first_document"), number("rows")]);
            }
        }
        table["groups"] = groups.into();
    }
    (manifest, rows)
}

/// Converts in parts and on one machine, compares the two, and gives the first target's first
/// table.
#[track_caller]
fn assert_as_on_one_machine(dir: &Workdir, parts: usize, arguments: &str) -> Value {
    ["work", "out", "one"]
        .iter()
        .for_each(|folder| _ = fs::remove_dir_all(dir.path(folder)));
    let shared = format!("{arguments} --work work -o out");
    plan(dir, parts, &shared);
    each_part(dir, "convert", parts, &shared);
    let status = dir.run(&format!("convert {arguments} -o one")).status;
    let merged = dir.run(&format!("merge-parts {shared}"));
    assert_eq!(merged.status, status, "{merged:?}");

    let (many, one) = (contents(dir, "out"), contents(dir, "one"));
    assert_eq!(many.0, one.0);
    assert!(many.1 == one.1, "the rows differ");
    assert!(dir.read("out/mapping.toml") == dir.read("one/mapping.toml"));
    dir.ok("verify out");
    dir.manifest("out")["targets"]
        .as_object()
        .unwrap()
        .values()
        .next()
        .unwrap()["tables"][0]
        .clone()
}

fn corrected_parts(dir: &Workdir) -> usize {
    let entries = walkdir::WalkDir::new(dir.path("work"))
        .max_depth(2)
        .into_iter()
        .flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().ends_with("-corrected"))
        .count()
}

#[test]
fn every_kind_of_input_converts_in_parts() {
    let dir = Workdir::with_fixtures();
    assert_as_on_one_machine(&dir, 3, "dumps/dump -t duckdb,postgres,clickhouse");
    let file = fs::File::create(dir.path("dumps/dump.tar.zst")).unwrap();
    let mut tar = tar::Builder::new(zstd::Encoder::new(file, 1).unwrap());
    tar.append_dir_all("dump", dir.path("dumps/dump")).unwrap();
    tar.into_inner().unwrap().finish().unwrap();
    for input in [
        "dump-gzip",
        "dump.tar.zst",
        "archives/interleaved.archive.gz",
        "export/array",
        "oplog/dump",
    ] {
        assert_as_on_one_machine(&dir, 3, &format!("dumps/{input}"));
    }
    for input in ["dump/shop", "oplog/dump"] {
        assert_as_on_one_machine(
            &dir,
            4,
            &format!("dumps/{input} --collection all --nested json"),
        );
    }
}

#[test]
fn a_data_folder_converts_in_parts() {
    let dir = Workdir::unpacked(include_bytes!("../../testdata/data-folders.tar.gz"));
    for case in ["killed-member-8.3", "killed-standalone-8.3"] {
        assert_as_on_one_machine(&dir, 3, &format!("{case}/data"));
    }
}

#[test]
fn one_file_is_divided_and_its_ascending_keys_stay_the_key() {
    let dir = Workdir::new();
    dir.write_bson("orders.bson", (0..ORDERS).map(order));
    let table = assert_as_on_one_machine(&dir, 7, "orders.bson");
    assert_eq!(
        (&table["key"][0], table["files"].as_array().unwrap().len()),
        (&"_id".into(), 3)
    );
    assert_eq!(corrected_parts(&dir), 0);
    dir.ok("verify out orders.bson");
}

#[test]
fn a_json_array_in_a_tar_file_is_divided() {
    let dir = Workdir::new();
    dir.write(
        "orders.json",
        serde_json::to_string(&(0..400).map(order).collect::<Vec<_>>()).unwrap(),
    );
    let mut tar = tar::Builder::new(fs::File::create(dir.path("export.tar")).unwrap());
    tar.append_path_with_name(dir.path("orders.json"), "orders.json")
        .unwrap();
    tar.finish().unwrap();
    assert_eq!(
        assert_as_on_one_machine(&dir, 2, "export.tar")["files"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(corrected_parts(&dir), 0);
}

#[test]
fn a_key_that_repeats_only_across_parts_is_found() {
    let dir = Workdir::new();
    // Within each part the keys ascend.
    let in_first_chunk = CHUNK.div_ceil(encode((0..4).map(order)).len() / 4) as i32;
    dir.write_bson(
        "orders.bson",
        (0..in_first_chunk)
            .chain(in_first_chunk - 1..500)
            .map(order),
    );
    assert_eq!(
        assert_as_on_one_machine(&dir, 2, "orders.bson")["key"][0],
        "_row"
    );
}

#[test]
fn duplicates_are_left_out_of_the_rows_and_of_the_schema() {
    let dir = Workdir::new();
    let again = doc! { "_id": 5, "only_in_a_duplicate": true };
    dir.write(
        "orders.json",
        json_lines((0..ORDERS).map(order).chain([again, order(400)])),
    );
    let table = assert_as_on_one_machine(&dir, 3, "orders.json --duplicates first");
    assert_eq!(
        (&table["key"][0], &table["rows"]),
        (&"_id".into(), &ORDERS.into())
    );
    assert!(!table.to_string().contains("only_in_a_duplicate"));
}

#[test]
fn a_mapping_holds_in_every_part_and_overflow_is_summed() {
    let dir = Workdir::new();
    dir.write_bson("orders.bson", (0..5).map(order));
    dir.write("mapping.toml", dir.ok("plan orders.bson"));
    dir.write_bson(
        "orders.bson",
        (0..ORDERS).map(|id| order(id).into_iter().chain(doc! { "new": 1 }).collect()),
    );
    assert_as_on_one_machine(&dir, 3, "orders.bson --mapping mapping.toml -t postgres");
    assert_eq!(
        dir.manifest("out")["targets"]["postgres"]["collections"][0]["overflow"][0]["values"],
        ORDERS
    );
}

#[test]
fn the_deepest_documents_have_a_stored_profile() {
    let dir = Workdir::new();
    dir.write(
        "deep.json",
        format!("{}1{}", r#"{"a":"#.repeat(199), "}".repeat(199)),
    );
    assert_as_on_one_machine(&dir, 2, "deep.json");
}

#[test]
fn a_start_guessed_within_a_document_is_corrected() {
    let dir = Workdir::new();
    // A dump within a document, which runs on for longer than a guess looks.
    let bytes = encode((1000..1000 + ORDERS).map(order));
    let backup = doc! { "_id": -1, "file": Binary { subtype: BinarySubtype::Generic, bytes } };
    dir.write_bson("orders.bson", [order(0), backup, order(1), order(2)]);
    assert_eq!(assert_as_on_one_machine(&dir, 3, "orders.bson")["rows"], 4);
    assert!(corrected_parts(&dir) > 0);

    // The lines of an inner array look like documents.
    let inner = json_lines((300..400).map(order))
        .trim_end()
        .replace('\n', ",\n");
    let (before, after) = (
        json_lines((0..300).map(order)),
        json_lines((400..500).map(order)),
    );
    dir.write(
        "orders.json",
        format!("{before}{{\"_id\": -1, \"inner\": [\n{inner}]}}\n{after}"),
    );
    assert_eq!(
        assert_as_on_one_machine(&dir, 2, "orders.json")["rows"],
        401
    );
    assert_eq!(corrected_parts(&dir), 1);
}

#[test]
fn damage_that_a_guess_steps_over_is_named_at_the_merge() {
    let dir = Workdir::new();
    let (mut bytes, offset) = (
        encode((0..500).map(order)),
        encode((0..340).map(order)).len(),
    );
    bytes[offset + 4] = 0x55;
    dir.write("orders.bson", bytes);
    each_part(&dir, "profile", 2, "orders.bson --work work -o out");
    dir.fails(
        "merge-profiles orders.bson --work work -o out",
        1,
        &format!("the document at offset {offset} is damaged"),
    );
}

#[test]
fn every_step_can_be_repeated() {
    let dir = Workdir::with_fixtures();
    let arguments = "dumps/dump/shop --duplicates first --work work -o out";
    each_part(&dir, "profile", 2, arguments);
    for _ in 0..2 {
        assert!(
            dir.ok(&format!("merge-profiles {arguments} --json"))
                .contains(r#""next": "profile""#)
        );
    }
    let mut seen = Vec::new();
    for _ in 0..2 {
        plan(&dir, 2, arguments);
        each_part(&dir, "convert", 2, arguments);
        assert!(
            dir.ok(&format!("merge-parts {arguments}"))
                .contains("orders_items")
        );
        seen.push(contents(&dir, "out"));
    }
    fs::remove_dir_all(dir.path("out")).unwrap();
    dir.ok(&format!("merge-parts {arguments}"));
    assert!(seen[0] == seen[1] && seen[0] == contents(&dir, "out"));
}

#[test]
fn steps_out_of_order_are_refused() {
    let dir = Workdir::new();
    dir.write_bson("a.bson", [order(1)]);
    let step = |step: &str| format!("{step} a.bson --work work -o out");
    dir.fails(&step("merge-profiles"), 1, "holds no job");
    dir.ok(&step("profile --part 2/3"));
    dir.fails(
        &step("merge-profiles"),
        1,
        "`unbson profile` has not finished for --part 1/3, 3/3",
    );
    dir.fails(&step("convert --part 2/3"), 1, "there is no plan yet");
    plan(&dir, 3, &step(""));
    dir.ok(&step("convert --part 1/3"));
    dir.fails(
        &step("merge-parts"),
        1,
        "`unbson convert` has not finished for --part 2/3, 3/3",
    );

    each_part(&dir, "convert", 3, &step(""));
    let files = walkdir::WalkDir::new(dir.path("work"))
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let last = files
        .filter(|file| file.file_name() == "part-00000.parquet")
        .last()
        .unwrap();
    fs::write(last.path(), "cut").unwrap();
    dir.fails(&step("merge-parts"), 1, "is damaged (it has 3 bytes");
    assert!(!dir.path("out").exists());
}

#[test]
fn the_work_folder_of_another_job_is_refused() {
    let dir = Workdir::new();
    dir.write_bson("a.bson", [order(1)]);
    dir.write("mapping.toml", "");
    let step = |more: &str| format!("profile a.bson --work work -o out {more}");
    dir.ok(&step("--part 1/2"));
    dir.ok(&step("--part 1/2 --threads 1 --memory 1GB"));
    dir.fails(&step("--part 2/3"), 1, "holds a job with 2 parts");
    dir.fails(&step("--part 2/2 --nested json"), 1, "other options");
    dir.fails(&step("--part 2/2 -t postgres"), 1, "other options");
    dir.fails(
        &step("--part 2/2 --mapping mapping.toml"),
        1,
        "another mapping",
    );
    dir.write_bson("a.bson", [order(1), order(2)]);
    dir.fails(&step("--part 2/2"), 1, "has changed since");
}

#[test]
fn what_cannot_work_on_many_machines_is_wrong_usage() {
    let dir = Workdir::new();
    dir.write_bson("dump/a.bson", [order(1)]);
    dir.fails(
        "profile dump --part 0/2 --work work -o out",
        2,
        "with I from 1 to N",
    );
    dir.fails("convert dump --part 1/2 -o out", 2, "--work");
    dir.fails(
        "profile - --part 1/2 --work work -o out",
        2,
        "cannot be a pipe",
    );
    dir.fails(
        "profile dump --salvage --part 1/2 --work work -o out",
        2,
        "--salvage needs one machine",
    );
    dir.fails(
        "profile dump --part 1/2 --work out/work -o out",
        2,
        "side by side",
    );
    dir.fails(
        "profile dump --part 1/2 --work dump/work -o out",
        2,
        "within the input",
    );
}

#[test]
fn a_changed_input_is_noticed_whatever_its_time() {
    let dir = Workdir::new();
    let write = |documents: i32| {
        dir.write_bson("t.bson", (0..documents).map(order));
        let file = std::fs::File::options()
            .append(true)
            .open(dir.path("t.bson"))
            .unwrap();
        file.set_modified(std::time::UNIX_EPOCH - std::time::Duration::from_secs(86_400))
            .unwrap();
    };
    write(2);
    dir.ok("profile t.bson -o out --work work --part 1/2");
    write(3);
    dir.fails(
        "profile t.bson -o out --work work --part 2/2",
        1,
        "has changed since",
    );
}
