//! What holds for any documents. `UNBSON_SEEDS=1000..2000` tries other seeds than the usual few.

use std::collections::BTreeSet;

use arrow_array::cast::AsArray;
use bson::spec::ElementType;
use fastrand::Rng;
use toml::{Table, Value as Toml};

use crate::generate::{self, Value, pick};
use crate::harness::Workdir;
use crate::output;

const LAYOUTS: [&str; 6] = ["auto", "auto", "tables", "flatten", "json", "native"];
const TYPES: [&str; 16] = [
    "int",
    "int32",
    "int64",
    "double",
    "decimal",
    "decimal(9,2)",
    "decimal(60,10)",
    "date",
    "date_us",
    "day",
    "bool",
    "objectid",
    "uuid",
    "string",
    "binary",
    "json",
];

/// The only reasons for which a generated mapping may be refused: a random choice for a path that
/// another choice has put inside a column, a type for lone values, and a key that the drifted
/// documents no longer have.
const REFUSALS: [&str; 5] = [
    ", which has no column of its own",
    ", whose lone values are rows of",
    ", which lies inside a column or map",
    ", which is a part of a list or struct",
    "choose another primary_key",
];

/// Runs `check` on a collection in `t.bson` for each seed. It answers whether its case applied.
fn for_each_seed(check: impl Fn(&Workdir, &mut Rng, Vec<Value>) -> Result<bool, String>) {
    let seeds = std::env::var("UNBSON_SEEDS").unwrap_or("0..24".into());
    let (start, end) = seeds.split_once("..").unwrap();
    let (seeds, mut applied, mut failures) = (
        start.parse::<u64>().unwrap()..end.parse().unwrap(),
        0,
        Vec::new(),
    );
    for seed in seeds.clone() {
        let (dir, mut rng) = (Workdir::new(), Rng::with_seed(seed));
        let documents = generate::collection(&mut rng);
        write(&dir, &documents);
        match check(&dir, &mut rng, documents) {
            Ok(did_apply) => applied += usize::from(did_apply),
            Err(failure) => {
                failures.push(format!(
                    "seed {seed}, kept in {}: {failure}",
                    dir.path("").display()
                ));
                std::mem::forget(dir);
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(
        applied * 3 >= seeds.count() * 2,
        "only {applied} cases applied"
    );
}

fn write(dir: &Workdir, documents: &[Value]) {
    dir.write(
        "t.bson",
        documents.iter().flat_map(Value::encode).collect::<Vec<_>>(),
    );
}

/// Gives stdout, or `None` if the mapping was refused for one of [`REFUSALS`].
fn run(dir: &Workdir, arguments: &str) -> Result<Option<String>, String> {
    let outcome = dir.run(arguments);
    let is_mapped = arguments.contains("--mapping");
    match outcome.status {
        Some(0) => Ok(Some(outcome.stdout)),
        Some(3) if is_mapped => Ok(Some(outcome.stdout)),
        Some(1) if is_mapped && REFUSALS.iter().any(|it| outcome.stderr.contains(it)) => Ok(None),
        _ => Err(format!(
            "unbson {arguments}\n{}{}",
            outcome.stdout, outcome.stderr
        )),
    }
}

fn converts_and_verifies(dir: &Workdir, options: &str) -> Result<bool, String> {
    if run(dir, &format!("convert t.bson -o out --overwrite {options}"))?.is_none() {
        return Ok(false);
    }
    run(dir, "verify out t.bson")
        .map(|_| true)
        .map_err(|failure| format!("after convert {options}: {failure}"))
}

fn any_files(rng: &mut Rng) -> &'static str {
    pick(
        rng,
        &[
            "-t all",
            "-t all",
            "-t all --format csv",
            "-t duckdb --format csv --compression gzip",
            "--compression zstd",
        ],
    )
}

fn any_options(rng: &mut Rng) -> String {
    let flags = [
        pick(rng, &["--mixed text", "--mixed split"]),
        "--duplicates first",
        "--json-style extended",
        "--keep-document",
        "--case upper",
    ];
    let mut options: Vec<_> = flags
        .into_iter()
        .filter(|_| rng.f32() < 0.3)
        .map(String::from)
        .collect();
    options.extend(
        pick(
            rng,
            &[None, None, Some("python"), Some("java"), Some("csharp")],
        )
        .map(|it| format!("--legacy-uuid {it}")),
    );
    format!("--nested {} {}", pick(rng, &LAYOUTS), options.join(" "))
}

#[test]
fn every_target_holds_every_value_in_both_formats() {
    for_each_seed(|dir, _, _| {
        Ok(converts_and_verifies(dir, "-t all")?
            && converts_and_verifies(dir, "-t all --format csv")?)
    });
}

#[test]
fn every_layout_and_option_holds_every_value() {
    for_each_seed(|dir, rng, _| {
        converts_and_verifies(dir, &format!("{} {}", any_files(rng), any_options(rng)))
    });
}

#[test]
fn choices_for_single_paths_hold_every_value() {
    for_each_seed(|dir, rng, _| {
        let planned: Table = run(dir, "plan t.bson")?.unwrap().parse().unwrap();
        let paths = planned["collections"]["t"]
            .get("fields")
            .and_then(Toml::as_table)
            .cloned()
            .unwrap_or_default();
        let mut fields = Table::new();
        for (path, entry) in paths.iter().filter(|(path, _)| *path != "_id") {
            let below = paths
                .keys()
                .filter_map(|other| other.strip_prefix(&format!("{path}.")));
            let below: Vec<_> = below
                .filter(|rest| !rest.contains(['*', '[']))
                .take(3)
                .collect();
            let (ty, layout, map) = (pick(rng, &TYPES), pick(rng, &LAYOUTS), rng.bool());
            let choice = match (rng.usize(..12), entry.get("column").is_some()) {
                (0, _) if !path.ends_with(']') => toml::toml! { drop = true },
                (1..=4, true) => toml::toml! { type = ty },
                (5, true) => toml::toml! { type = "string"  length = 3 },
                (6, true) => {
                    let spelling = pick(rng, &["epoch_s", "epoch_us", "ticks", "js", "%Y-%m-%d"]);
                    toml::toml! { type = "date"  parse = [spelling]  round = true }
                }
                (7, true) => toml::toml! { type = "decimal(9,1)"  parse = ["money"]  round = true },
                (1..=2, false) => toml::toml! { layout = layout },
                (3, false) if !below.is_empty() => toml::toml! { map = map },
                (4, false) if !below.is_empty() => toml::toml! { layout = "json"  extract = below },
                _ => continue,
            };
            // Below a path whose shape changes, the others may be no paths any more.
            if rng.f32() < 0.05 || !fields.keys().any(|above| path.starts_with(above)) {
                fields.insert(path.clone(), choice.into());
            }
        }
        dir.write(
            "mapping.toml",
            toml::toml! { [collections.t] fields = fields }.to_string(),
        );
        let options = if rng.bool() {
            any_options(rng)
        } else {
            String::new()
        };
        converts_and_verifies(
            dir,
            &format!("--mapping mapping.toml {} {options}", any_files(rng)),
        )
    });
}

#[test]
fn the_entries_that_inspect_offers_are_accepted() {
    for_each_seed(|dir, _, _| {
        let inspected = run(dir, "inspect t.bson")?.unwrap();
        let offered = inspected.split_once("would give better types:");
        let entries = offered.map_or("", |(_, entries)| entries);
        dir.write("mapping.toml", format!("[collections.t.fields]{entries}"));
        if converts_and_verifies(dir, "--mapping mapping.toml")? {
            Ok(true)
        } else {
            Err(format!("these were refused:{entries}"))
        }
    });
}

#[test]
fn a_full_mapping_of_other_documents_holds_every_value() {
    for_each_seed(|dir, rng, documents| {
        dir.write(
            "mapping.toml",
            run(dir, &format!("plan t.bson {}", any_options(rng)))?.unwrap(),
        );
        let drift = |document: &Value| match document {
            Value::Document(fields) => generate::drifted_document(rng, fields),
            _ => unreachable!(),
        };
        write(dir, &documents.iter().map(drift).collect::<Vec<_>>());
        converts_and_verifies(dir, &format!("--mapping mapping.toml {}", any_files(rng)))
    });
}

/// Night after night: the documents drift, come to hold themselves, or give way to others.
#[test]
fn a_mapping_evolves_over_any_change_of_shape() {
    for_each_seed(|dir, rng, mut documents| {
        let files = pick(rng, &["", "", "", "-t postgres,mysql", "-t all"]);
        run(
            dir,
            &format!("convert t.bson -o out {files} {}", any_options(rng)),
        )?;
        for night in 1..=3 {
            documents = match rng.usize(..4) {
                0 => generate::collection(rng),
                _ => Vec::from_iter(documents.iter().map(|it| generate::next_night(rng, it))),
            };
            write(dir, &documents);
            dir.write("mapping.toml", dir.read("out/mapping.toml"));
            let evolve = format!(
                "convert t.bson -o out --overwrite {files} --mapping mapping.toml --evolve"
            );
            let outcome = dir.run(&format!("{evolve} --quiet"));
            if outcome.status != Some(0) {
                return Err(format!(
                    "night {night}: unbson {evolve}\n{}",
                    outcome.stderr
                ));
            }
            run(dir, "verify out t.bson")?;
        }
        Ok(true)
    });
}

#[test]
fn tenants_of_any_shapes_join_and_gain_another() {
    for_each_seed(|dir, rng, documents| {
        let mut options = format!("{} --union tenant_*", any_options(rng));
        for tenant in ["a", "b", "c"] {
            let own = match rng.bool() {
                true => generate::collection(rng),
                false => documents.clone(),
            };
            let bytes = Vec::from_iter(own.iter().flat_map(Value::encode));
            dir.write(&format!("in/tenant_{tenant}/t.bson"), bytes);
            if tenant == "a" {
                continue;
            }
            let outcome = dir.run(&format!("convert in -o out --overwrite --quiet {options}"));
            if outcome.status != Some(0) {
                return Err(format!(
                    "with tenant_{tenant}, {options}\n{}",
                    outcome.stderr
                ));
            }
            run(dir, "verify out in")?;
            dir.write("mapping.toml", dir.read("out/mapping.toml"));
            options = "--union tenant_* --mapping mapping.toml --evolve".into();
        }
        Ok(true)
    });
}

#[test]
fn a_column_with_a_plain_name_holds_every_value_of_its_field() {
    for_each_seed(|dir, _, documents| {
        run(dir, "convert t.bson -o out")?;
        let tables = output::tables(dir);
        let rows_of = |table| output::rows(dir, &output::files(table)[0]);
        let overflow = tables.iter().find(|table| table["role"] == "overflow");
        let overflow = overflow.map(rows_of).unwrap_or_default();
        let rows = rows_of(&tables[0]);
        let mut did_apply = false;
        for (index, column) in tables[0]["columns"].as_array().unwrap().iter().enumerate() {
            let name = column["name"].as_str().unwrap();
            if column["path"] != name {
                continue;
            }
            did_apply = true;
            let pairs = documents.iter().zip(&rows);
            let lacking =
                pairs.filter(|(it, row)| row.column(index).is_null(0) && has_value(it, name));
            let pointer = format!("/{name}");
            let paths = overflow
                .iter()
                .map(|row| row["path"].as_string::<i32>().value(0));
            if lacking.count() > paths.filter(|path| *path == pointer).count() {
                return Err(format!(
                    "{name} lacks values that are not in the overflow table"
                ));
            }
        }
        Ok(did_apply)
    });
}

/// Whether the document has the field, with something other than null or a possible placeholder.
fn has_value(document: &Value, name: &str) -> bool {
    let Value::Document(fields) = document else {
        unreachable!()
    };
    match fields.iter().find(|(key, _)| key == name.as_bytes()) {
        None | Some((_, Value::Scalar(ElementType::Null | ElementType::Undefined, _))) => false,
        Some((_, Value::Scalar(ElementType::String | ElementType::Symbol, text))) => {
            text[4..].iter().any(u8::is_ascii_digit)
        }
        Some((_, Value::Scalar(..))) => true,
        Some((_, Value::Document(fields))) => !fields.is_empty(),
        Some((_, Value::Array(elements))) => !elements.is_empty(),
    }
}

#[test]
fn the_order_of_documents_changes_no_name_or_type() {
    for_each_seed(|dir, rng, mut documents| {
        let options = format!(
            "-t {} --nested {}",
            pick(rng, &["duckdb", "postgres", "mysql"]),
            pick(rng, &LAYOUTS)
        );
        let before = columns(dir, &options)?;
        rng.shuffle(&mut documents);
        write(dir, &documents);
        same(&before, &columns(dir, &options)?)
    });
}

#[test]
fn an_unedited_mapping_changes_no_name_or_type() {
    for_each_seed(|dir, rng, _| {
        let (options, target) = (
            any_options(rng),
            pick(rng, &["duckdb", "postgres", "mysql"]),
        );
        dir.write(
            "mapping.toml",
            run(dir, &format!("plan t.bson {options}"))?.unwrap(),
        );
        let mapped = columns(dir, &format!("-t {target} --mapping mapping.toml"))?;
        same(&columns(dir, &format!("-t {target} {options}"))?, &mapped)
    });
}

/// The table, name, path and SQL type of each column. A mapping always adds the overflow table, so
/// that is left out.
fn columns(dir: &Workdir, options: &str) -> Result<BTreeSet<String>, String> {
    let arguments = format!("convert t.bson -o out --overwrite {options}");
    run(dir, &arguments)?
        .ok_or_else(|| format!("unbson {arguments}\n{}", dir.run(&arguments).stderr))?;
    let manifest = dir.manifest("out");
    let tables = manifest["targets"]
        .as_object()
        .unwrap()
        .values()
        .flat_map(|plan| plan["tables"].as_array().unwrap());
    let columns = tables
        .filter(|table| table["role"] != "overflow")
        .flat_map(|table| {
            let describe = |it: &serde_json::Value| {
                // A struct's fields stand in order of first appearance, as columns do.
                let mut parts: Vec<_> = it["sql_type"]
                    .as_str()
                    .unwrap()
                    .split([',', '(', ')'])
                    .map(str::trim)
                    .collect();
                parts.sort_unstable();
                format!("{} {} {} {parts:?}", table["name"], it["name"], it["path"])
            };
            table["columns"].as_array().unwrap().iter().map(describe)
        });
    Ok(columns.collect())
}

fn same(one: &BTreeSet<String>, other: &BTreeSet<String>) -> Result<bool, String> {
    let only = |ours: &BTreeSet<String>, theirs| {
        ours.difference(theirs)
            .cloned()
            .collect::<Vec<_>>()
            .join("\n")
    };
    if one == other {
        Ok(true)
    } else {
        Err(format!(
            "\n{}\nbecame\n{}",
            only(one, other),
            only(other, one)
        ))
    }
}
