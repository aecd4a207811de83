//! The examples of the README and the manual.

use std::fs;

use crate::harness::Workdir;
use crate::output;

fn with_sample() -> Workdir {
    let dir = Workdir::new();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/sample/shop"))
        .unwrap()
        .map(Result::unwrap)
    {
        dir.write(
            &format!("testdata/sample/shop/{}", entry.file_name().display()),
            fs::read(entry.path()).unwrap(),
        );
    }
    dir
}

#[test]
fn the_readmes_commands_work() {
    let dir = with_sample();
    let lines = include_str!("../../README.md")
        .lines()
        .filter_map(|line| line.split(" #").next());
    let blocks = lines
        .skip_while(|line| *line != "```sh")
        .take_while(|line| !line.starts_with("## "));
    let commands: Vec<_> = blocks
        .filter_map(|line| {
            line.strip_prefix("unbson ")
                .or(line.strip_prefix("cargo run --release -- "))
        })
        .collect();
    assert_eq!(commands.len(), 4);
    commands.into_iter().for_each(|command| _ = dir.ok(command));
    assert!(dir.path("shop/postgres/load.sh").exists());
}

#[test]
fn the_manuals_mapping_fits_the_sample() {
    let dir = with_sample();
    let page = include_str!("../../docs/mapping.md");
    dir.write(
        "m.toml",
        page.split("```toml")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap(),
    );
    let ddl = dir.ok("ddl testdata/sample --mapping m.toml");
    assert!(
        ddl.contains("\"order_lines\"") && ddl.contains("\"total\" DECIMAL(12,2) NOT NULL"),
        "{ddl}"
    );
    dir.ok("convert testdata/sample -o out --strict --mapping m.toml");
    dir.ok("verify out testdata/sample");
}

#[test]
fn the_architectures_document_gives_the_tables_that_it_shows() {
    let page = include_str!("../../docs/architecture.md");
    let (_, from_document) = page.split_once("```json").unwrap();
    let dir = Workdir::new();
    dir.write("orders.json", from_document.split_once("```").unwrap().0);
    dir.write(
        "m.toml",
        "[collections.orders.fields]\ncard = { drop = true }",
    );
    dir.ok("convert orders.json -o out --mapping m.toml");
    let words = page.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut tables = output::tables(&dir);
    tables.retain(|table| table["role"] != "overflow");
    assert_eq!(output::names(&tables), ["orders", "orders_items"]);
    for (table, name) in tables.iter().zip(output::names(&tables)) {
        let columns = output::names(table["columns"].as_array().unwrap()).join(" ");
        assert!(words.contains(&format!("{name} {columns} 7")), "{columns}");
    }
}
