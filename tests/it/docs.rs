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
        .filter_map(|line| line.strip_prefix("unbson "))
        .collect();
    assert_eq!(commands.len(), 3);
    commands.into_iter().for_each(|command| _ = dir.ok(command));
    assert!(dir.path("shop/postgres/load.sh").exists());
}

/// The text of a page's first block in this language.
fn first_block<'p>(page: &'p str, language: &str) -> &'p str {
    let (_, rest) = page.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0
}

#[test]
fn the_readmes_documents_give_the_tables_that_it_shows() {
    let page = include_str!("../../README.md");
    let dir = Workdir::new();
    dir.write("orders.json", first_block(page, "json"));
    dir.ok("convert orders.json -o out --format csv");
    let shown = first_block(page, "text");
    let second = shown.find("orders_items").unwrap();
    let tables = output::tables(&dir);
    assert_eq!(tables.len(), 2);
    for (table, side) in tables.iter().zip([0..second, second..100]) {
        let csv = String::from_utf8(dir.read(&output::files(table)[0])).unwrap();
        let mut written = vec![table["name"].as_str().unwrap()];
        for value in csv.lines().flat_map(|line| line.split(',')) {
            written.push(if value.is_empty() {
                "NULL"
            } else {
                value.trim_matches('"')
            });
        }
        let lines = shown
            .lines()
            .map(|line| &line[side.start..side.end.min(line.len())]);
        assert_eq!(
            Vec::from_iter(lines.flat_map(str::split_whitespace)),
            written
        );
    }
}

#[test]
fn the_manuals_mapping_fits_the_sample() {
    let dir = with_sample();
    let page = include_str!("../../docs/mapping.md");
    dir.write("m.toml", first_block(page, "toml"));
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
    let dir = Workdir::new();
    dir.write("orders.json", first_block(page, "json"));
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
