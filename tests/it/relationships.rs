//! References, trees and indexes, as the manifest and the scripts have them.

use std::collections::BTreeSet;

use bson::oid::ObjectId;
use bson::{Bson, Document, Uuid, doc};
use serde_json::Value;

use crate::harness::Workdir;

/// The `n`th ObjectId of a family.
fn id(family: u8, n: u32) -> ObjectId {
    let mut bytes = [family; 12];
    bytes[8..].copy_from_slice(&n.to_be_bytes());
    ObjectId::from_bytes(bytes)
}

fn write(dir: &Workdir, name: &str, count: u32, document: impl Fn(u32) -> Document) {
    dir.write_bson(&format!("in/{name}.bson"), (0..count).map(document));
}

fn convert(dir: &Workdir, arguments: &str) -> Value {
    dir.ok(&format!("convert {arguments} -o out --overwrite"));
    dir.manifest("out")["targets"].clone()
}

fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn lines(list: &Value, line: impl Fn(&Value) -> String) -> BTreeSet<String> {
    list.as_array().unwrap().iter().map(line).collect()
}

/// Each as `table.column table cardinality orphans`.
fn references(plan: &Value) -> BTreeSet<String> {
    lines(&plan["references"], |found| {
        let [table, column] = [&found["from"]["table"], &found["from"]["columns"][0]].map(text);
        format!(
            "{table}.{column} {} {} {}",
            text(&found["to"]["table"]),
            text(&found["cardinality"]),
            found["orphans"]
        )
    })
}

fn set<const N: usize>(lines: [&str; N]) -> BTreeSet<String> {
    lines.map(str::to_owned).into()
}

fn script(dir: &Workdir, name: &str) -> String {
    String::from_utf8(dir.read(&format!("out/{name}"))).unwrap()
}

#[test]
fn the_shop_has_its_relationships_and_no_other() {
    let dir = Workdir::with_fixtures();
    let plan = &convert(&dir, "dumps/dump/shop -t postgres")["postgres"];
    let expected = set([
        "categories.parent categories many-to-one 0",
        "categories_ancestors.ancestors categories many-to-many 0",
        "customer_profiles._id customers one-to-one 0",
        "customers.referred_by customers one-to-one 0",
        "employees.manager_id employees many-to-one 0",
        "fs_chunks.files_id fs_files many-to-one 0",
        "fs_files.metadata_product_id products one-to-one 0",
        "menus_children.children menus one-to-many 0",
        "notes.about_id customers one-to-one 0",
        "notes.about_id orders one-to-one 0",
        "notes.about_id products one-to-one 0",
        "notes_see_also.id products one-to-many 0",
        "orders.customer_id customers many-to-one 1",
        "orders_items.product_id products many-to-many 0",
        "page_views.product_id products many-to-one 0",
        "products.category_id categories many-to-one 0",
        "products_supplier_ids.supplier_ids suppliers many-to-many 0",
        "reviews.order_id orders many-to-one 0",
        "reviews.product_id products many-to-one 0",
        "reviews.author_id customers one-to-one 0",
        "sessions.customer_id customers one-to-one 0",
        "stock_levels._id_sku products many-to-one 0",
        "wishlists.customer_id customers many-to-one 0",
        "wishlists.product_id products many-to-one 0",
    ]);
    assert_eq!(references(plan), expected);
    assert_eq!(
        lines(&plan["trees"], |tree| format!(
            "{} {}",
            text(&tree["view"]),
            text(&tree["shape"])
        )),
        set([
            "categories_tree ancestors",
            "employees_tree parent",
            "folders_tree {\"path\":\",\"}",
            "menus_tree children"
        ])
    );
    let dangling = r#"FOREIGN KEY ("customer_id") REFERENCES "customers" ("_id") NOT VALID;"#;
    let keys = script(&dir, "postgres/foreign_keys.sql");
    let mut statements = keys.lines().filter(|line| !line.starts_with("--"));
    assert!(statements.any(|line| line.ends_with(dangling)));
}

#[test]
fn a_dbref_reaches_into_another_database() {
    let dir = Workdir::with_fixtures();
    let found = &convert(&dir, "dumps/dump")["duckdb"]["references"];
    let ends = lines(found, |one| {
        [
            &one["path"],
            &one["to"]["schema"],
            &one["to"]["table"],
            &one["kind"],
        ]
        .map(text)
        .join(" ")
    });
    assert!(
        ends.contains("about.$id warehouse products dbref")
            && ends.contains("about.$id shop products dbref")
    );
}

#[test]
fn the_summary_and_inspect_agree_and_count_the_orphan() {
    let dir = Workdir::with_fixtures();
    let json =
        |command| serde_json::from_str::<Value>(&dir.ok(command)).unwrap()["references"].clone();
    assert_eq!(
        json("inspect dumps/dump/shop --json"),
        json("convert dumps/dump/shop -o out --json")
    );
    for printed in [
        dir.ok("inspect dumps/dump/shop"),
        dir.ok("convert dumps/dump/shop -o out --overwrite"),
    ] {
        let line = printed
            .lines()
            .find(|line| line.contains("orders.customer_id"))
            .unwrap();
        assert_eq!(
            line.split_whitespace().collect::<Vec<_>>().join(" "),
            "orders.customer_id -> customers._id many-to-one 1 orphan"
        );
    }
    assert_eq!(
        json("inspect dumps/dump/shop --json --sample 5"),
        Value::Array(Vec::new())
    );
}

#[test]
fn a_key_of_any_type_can_be_referred_to() {
    let uuid = |n: u32| Uuid::from_bytes([n as u8; 16]);
    let legacy = |n: u32| bson::Binary {
        subtype: bson::spec::BinarySubtype::UuidOld,
        bytes: vec![n as u8; 16],
    };
    let spellings: [&dyn Fn(u32) -> (Bson, Bson); 9] = [
        &|n| (id(1, n).into(), id(1, n).into()),
        &|n| (id(1, n).into(), id(1, n).to_hex().into()),
        &|n| (uuid(n).into(), uuid(n).into()),
        &|n| (uuid(n).into(), uuid(n).to_string().into()),
        &|n| (legacy(n).into(), legacy(n).into()),
        &|n| (format!("name-{n}").into(), format!("name-{n}").into()),
        &|n| (i64::from(n).into(), (n as i32).into()),
        &|n| (f64::from(n).into(), f64::from(n).into()),
        &|n| ((n as i32).into(), n.to_string().into()),
    ];
    for spell in spellings {
        let dir = Workdir::new();
        write(&dir, "authors", 20, |n| doc! { "_id": spell(n).0 });
        write(
            &dir,
            "books",
            66,
            |n| doc! { "_id": id(2, n), "authorId": spell(n % 22).1 },
        );
        assert_eq!(
            references(&convert(&dir, "in")["duckdb"]),
            set(["books.author_id authors many-to-one 6"]),
            "{:?}",
            spell(1)
        );
    }
}

#[test]
fn numbers_that_happen_to_be_keys_are_no_reference() {
    let dir = Workdir::new();
    for name in ["users", "ratings", "comments", "user_roles", "departments"] {
        let count = if name == "user_roles" { 5 } else { 1000 };
        write(
            &dir,
            name,
            count,
            |n| doc! { "_id": n as i32, "managerId": 2000 + n as i32, "children": (n % 4) as i32 },
        );
    }
    write(&dir, "orders", 500, |n| {
        let n = n as i32;
        doc! { "_id": n, "id": n, "orderId": 499 - n, "quantity": n % 9, "rating": n % 5, "comments": n, "storeId": n % 7, "sizes": [n, 2] }
    });
    assert_eq!(references(&convert(&dir, "in")["duckdb"]), set([]));
}

#[test]
fn small_numbers_need_a_name_that_picks_one_collection() {
    let dir = Workdir::new();
    for name in ["product_types", "user_types"] {
        write(&dir, name, 5, |n| doc! { "_id": n as i32 });
    }
    for name in ["products", "tickets"] {
        write(
            &dir,
            name,
            20,
            |n| doc! { "_id": id(1, n + 100 * name.len() as u32), "typeId": (n % 5) as i32 },
        );
    }
    assert_eq!(
        references(&convert(&dir, "in")["duckdb"]),
        set(["products.type_id product_types many-to-one 0"])
    );
}

#[test]
fn a_copy_of_a_documents_own_key_is_no_reference() {
    let dir = Workdir::new();
    write(
        &dir,
        "posts",
        50,
        |n| doc! { "_id": id(1, n), "postId": id(1, n).to_hex(), "lines": [{ "post": id(1, n) }] },
    );
    assert_eq!(references(&convert(&dir, "in")["duckdb"]), set([]));
}

#[test]
fn an_id_can_refer_to_several_collections() {
    let dir = Workdir::new();
    write(&dir, "posts", 30, |n| doc! { "_id": id(1, n) });
    write(&dir, "photos", 30, |n| doc! { "_id": id(2, n) });
    write(
        &dir,
        "likes",
        52,
        |n| doc! { "_id": id(3, n), "target": if n < 20 { id(2, n) } else { id(1, n - 20) } },
    );
    let plan = &convert(&dir, "in -t postgres")["postgres"];
    assert_eq!(
        references(plan),
        set([
            "likes.target photos one-to-one 0",
            "likes.target posts one-to-one 2"
        ])
    );
    assert!(
        script(&dir, "postgres/foreign_keys.sql")
            .lines()
            .all(|line| line.starts_with("-- "))
    );
}

#[test]
fn orphans_are_exact_when_keys_and_values_spill() {
    let dir = Workdir::new();
    let filler = "x".repeat(60);
    write(
        &dir,
        "users",
        40_000,
        |n| doc! { "_id": id(1, n.wrapping_mul(7919) % 40_000) },
    );
    write(&dir, "events", 200_000, |n| {
        doc! { "_id": id(2, n), "userId": id(1, n % 50_000), "owner": id(1, 7), "filler": &filler }
    });
    let expected = set([
        "events.user_id users many-to-one 40000",
        "events.owner users many-to-one 0",
    ]);
    assert_eq!(
        references(&convert(&dir, "in --memory 1MB")["duckdb"]),
        expected
    );
    assert_eq!(references(&convert(&dir, "in")["duckdb"]), expected);
}

#[test]
fn keys_in_memory_give_the_same_references_as_keys_on_disk() {
    let dir = Workdir::new();
    // Some keys are in both collections, and some values in neither.
    write(&dir, "posts", 20_000, |n| doc! { "_id": id(1, n) });
    write(
        &dir,
        "photos",
        20_000,
        |n| doc! { "_id": id(1, n + 18_000) },
    );
    write(
        &dir,
        "likes",
        39_000,
        |n| doc! { "_id": id(3, n), "target": id(1, n), "postId": id(1, n / 3) },
    );
    let [in_memory, on_disk] =
        ["in", "in --memory 1MB"].map(|arguments| convert(&dir, arguments)["duckdb"].clone());
    assert_eq!(in_memory["references"], on_disk["references"]);
    let expected = [
        "likes.target posts one-to-one 1000",
        "likes.target photos one-to-one 0",
    ];
    assert!(
        references(&in_memory).is_superset(&set(expected)),
        "{:?}",
        references(&in_memory)
    );
}

#[test]
fn no_references_changes_no_data_file() {
    let dir = Workdir::with_fixtures();
    let (with, without) = (
        convert(&dir, "dumps/dump/shop"),
        convert(&dir, "dumps/dump/shop --no-references"),
    );
    assert_eq!(with["duckdb"]["tables"], without["duckdb"]["tables"]);
    assert_eq!(references(&without["duckdb"]), set([]));
    assert!(!dir.path("out/duckdb/views.sql").exists());
    assert!(
        script(&dir, "duckdb/constraints.sql")
            .contains(r#"CREATE UNIQUE INDEX "orders_number_idx""#)
    );
}

#[test]
fn the_mapping_adds_and_removes_references_for_good() {
    let dir = Workdir::new();
    write(&dir, "shops", 5, |n| doc! { "_id": n as i32 });
    write(
        &dir,
        "orders",
        12,
        |n| doc! { "_id": id(1, n), "shopId": 1, "via": [n as i32] },
    );
    let fields =
        |lines: &str| dir.write("edit.toml", format!("[collections.orders.fields]\n{lines}"));
    fields("shopId = { references = false }\n'via[]' = { references = 'shops' }");
    let expected = set(["orders_via.via shops one-to-many 7"]);
    assert_eq!(
        references(&convert(&dir, "in --mapping edit.toml")["duckdb"]),
        expected
    );
    dir.write("left.toml", dir.read("out/mapping.toml"));
    dir.write("planned.toml", dir.ok("plan in --mapping left.toml"));
    for mapping in ["left.toml", "planned.toml"] {
        assert_eq!(
            references(&convert(&dir, &format!("in --mapping {mapping}"))["duckdb"]),
            expected
        );
    }
    assert_eq!(
        references(&convert(&dir, "in/orders.bson --mapping planned.toml")["duckdb"]),
        set([])
    );

    fields("shopId = { references = 'shps' }");
    dir.fails(
        "convert in -o bad --mapping edit.toml",
        1,
        "no collection `shps` to refer to; did you mean `shops`?",
    );
    fields("via = { references = 'shops' }");
    dir.fails(
        "convert in -o bad --mapping edit.toml",
        1,
        "such as `via[]`",
    );
}

#[test]
fn a_key_that_repeats_is_referred_to_without_a_foreign_key() {
    let dir = Workdir::new();
    write(&dir, "users", 6, |n| doc! { "_id": id(1, n % 5) });
    write(
        &dir,
        "posts",
        5,
        |n| doc! { "_id": id(2, n), "userId": id(1, n) },
    );
    let found = &convert(&dir, "in -t postgres")["postgres"]["references"][0];
    assert_eq!(
        found["no_foreign_key"],
        "_id is not its table's primary key"
    );
}

#[test]
fn the_dumps_indexes_are_built_or_listed_with_the_reason() {
    let dir = Workdir::with_fixtures();
    let plans = convert(&dir, "dumps/dump/shop -t postgres,sqlserver,clickhouse");
    let constraints = script(&dir, "postgres/constraints.sql");
    for index in [
        r#"ON "orders" ("customer_id", "placed_at" DESC);"#,
        r#"CREATE UNIQUE INDEX "wishlists_customer_id_product_id_idx" ON "wishlists" ("customer_id", "product_id");"#,
        r#"ON "orders_items" ("product_id");"#,
        r#"ON "reviews" ("order_id");"#,
    ] {
        assert!(constraints.contains(index), "{index}");
    }
    assert!(!constraints.contains(r#"ON "orders" ("customer_id");"#));
    assert!(
        script(&dir, "sqlserver/load.sql")
            .contains("([loyalty_code]) WHERE [loyalty_code] IS NOT NULL;")
    );
    let skipped = |target: &str| {
        lines(&plans[target]["skipped_indexes"], |one| {
            [&one["name"], &one["reason"]].map(text).join(": ")
        })
    };
    assert_eq!(
        skipped("postgres"),
        set([
            "addresses.geo_2dsphere: it is a 2dsphere index",
            "name_text: it is a text index"
        ])
    );
    assert!(skipped("clickhouse").contains("sku_1: clickhouse has no such indexes"));
}

#[test]
fn an_index_is_unique_only_if_the_target_tells_the_rows_apart() {
    let dir = Workdir::new();
    write(&dir, "t", 2, |n| {
        doc! {
            "_id": n as i32, "fine": n as i32, "twice": 1, "zeros": if n == 0 { 0.0 } else { -0.0 },
            "padded": format!("a{}", " ".repeat(n as usize)), "long": format!("{}{n}", "x".repeat(800)),
        }
    });
    let index =
        |field: &str| serde_json::json!({ "name": field, "key": { field: 1 }, "unique": true });
    let indexes = ["fine", "twice", "zeros", "padded", "long"].map(index);
    dir.write(
        "in/t.metadata.json",
        serde_json::json!({ "indexes": indexes }).to_string(),
    );
    let plans = convert(&dir, "in -t postgres,mysql,sqlserver");
    let unique = |target: &str| -> BTreeSet<_> {
        let indexes = plans[target]["indexes"].as_array().unwrap().iter();
        indexes
            .filter(|index| index["unique"] == true)
            .map(|index| text(&index["source"]))
            .collect()
    };
    assert_eq!(unique("postgres"), set(["fine", "padded", "long"]));
    assert_eq!(unique("mysql"), set(["fine", "padded"]));
    assert_eq!(unique("sqlserver"), set(["fine"]));
}

#[test]
fn a_table_gets_ten_indexes_at_most() {
    let dir = Workdir::new();
    write(&dir, "t", 1, |_| {
        (0..15)
            .map(|n| (format!("other{n}"), id(1, n).into()))
            .collect()
    });
    assert_eq!(
        convert(&dir, "in")["duckdb"]["indexes"]
            .as_array()
            .unwrap()
            .len(),
        10
    );
}

#[test]
fn many_copies_of_a_collection_do_not_refer_to_each_other() {
    let dir = Workdir::new();
    let documents: String = (1..20)
        .map(|number| format!("{{\"_id\":{{\"$oid\":\"{number:024x}\"}}}}\n"))
        .collect();
    let files: Vec<_> = (0..40).map(|day| format!("day{day}.json")).collect();
    files.iter().for_each(|file| dir.write(file, &documents));
    let summary = dir.ok(&format!("convert {} -o out", files.join(" ")));
    assert!(
        summary.contains("40 tables") && !summary.contains("References:"),
        "{summary}"
    );
}

#[test]
fn a_tree_without_a_view_is_reported() {
    let dir = Workdir::new();
    write(
        &dir,
        "up",
        9,
        |n| doc! { "_id": id(1, n % 8), "parent": id(1, n / 2) },
    );
    write(
        &dir,
        "down",
        9,
        |n| doc! { "_id": id(2, n % 8), "children": [id(2, 2 * n), id(2, 2 * n + 1)] },
    );
    let summary = dir.ok("convert in -o out");
    for name in ["up", "down"] {
        let note =
            format!("{name} is a tree, but gets no view: _id is not its table's primary key");
        assert!(summary.contains(&note), "{summary}");
    }
}

#[test]
fn a_name_counts_for_what_it_means() {
    let dir = Workdir::new();
    for name in ["orders", "levels", "people", "users", "liquids"] {
        write(&dir, name, 6, |n| doc! { "_id": n as i32 });
    }
    write(&dir, "t", 12, |n| {
        let names = [
            "sort_order",
            "displayOrder",
            "battery_level",
            "personId",
            "userid",
            "ORDERID",
            "liquid",
        ];
        names
            .map(|name| (name.to_owned(), Bson::Int32(n as i32 % 6)))
            .into_iter()
            .collect()
    });
    let expected = set([
        "t.person_id people many-to-one 0",
        "t.userid users many-to-one 0",
        "t.orderid orders many-to-one 0",
        "t.liquid liquids many-to-one 0",
    ]);
    assert_eq!(references(&convert(&dir, "in")["duckdb"]), expected);
}

#[test]
fn a_partitioned_table_is_promised_no_foreign_key_in_mysql() {
    let dir = Workdir::new();
    write(&dir, "accounts", 20, |n| doc! { "_id": id(1, n) });
    write(&dir, "orders", 40, |n| {
        doc! { "_id": id(2, n), "accountId": id(1, n % 20) }
    });
    let clauses = "{ mysql = 'partition  by key ()', postgres = 'PARTITION BY HASH (_id)' }";
    let mapping = format!("[collections.accounts]\nsql_clause = {clauses}");
    dir.write("edit.toml", mapping);
    let targets = convert(&dir, "in -t postgres,mysql --mapping edit.toml");
    let reason = "a table's sql_clause rules it out";
    assert_eq!(targets["mysql"]["references"][0]["no_foreign_key"], reason);
    let keys = String::from_utf8(dir.read("out/mysql/foreign_keys.sql")).unwrap();
    assert!(keys.contains(reason), "{keys}");
    assert_eq!(targets["postgres"]["references"][0]["values"], 40);
    assert!(targets["postgres"]["references"][0]["no_foreign_key"].is_null());
}

#[test]
fn a_target_that_alters_values_changes_no_others_foreign_keys() {
    let dir = Workdir::new();
    let key = |number| format!("nul\0x{number}");
    write(&dir, "accounts", 20, |n| doc! { "_id": key(n) });
    write(
        &dir,
        "orders",
        40,
        |n| doc! { "_id": id(1, n), "accountId": key(n % 20) },
    );
    let alone = convert(&dir, "in -t mysql")["mysql"]["references"].clone();
    let keys = dir.read("out/mysql/foreign_keys.sql");
    assert_eq!(alone[0]["orphans"], 0);
    assert!(alone[0]["no_foreign_key"].is_null());

    let both = convert(&dir, "in -t postgres,mysql");
    assert_eq!(both["mysql"]["references"], alone);
    assert_eq!(dir.read("out/mysql/foreign_keys.sql"), keys);
    // PostgreSQL cannot hold these keys, so it must not be promised the foreign key.
    assert!(both["postgres"]["references"][0]["no_foreign_key"].is_string());
    assert_eq!(
        convert(&dir, "in -t postgres")["postgres"],
        both["postgres"]
    );
}
