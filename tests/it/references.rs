//! References that a field's own name does not announce, and those to a field that is no key.

use bson::{Document, doc};
use serde_json::{Value, json};

use crate::harness::Workdir;

fn write(dir: &Workdir, name: &str, count: i32, document: impl Fn(i32) -> Document) {
    dir.write_bson(&format!("in/{name}.bson"), (0..count).map(document));
}

fn write_unique_indexes(dir: &Workdir, name: &str, fields: &[&str]) {
    let index =
        |field: &&str| json!({"key": {*field: 1}, "name": format!("{field}_1"), "unique": true});
    let indexes: Vec<_> = fields.iter().map(index).collect();
    dir.write(
        &format!("in/{name}.metadata.json"),
        json!({"indexes": indexes}).to_string(),
    );
}

/// Each as `from to orphans`, sorted.
fn references(dir: &Workdir, command: &str) -> Vec<String> {
    let printed: Value = serde_json::from_str(&dir.ok(&format!("{command} --json"))).unwrap();
    let line =
        |it: &Value| format!("{} {} {}", it["from"], it["to"], it["orphans"]).replace('"', "");
    let mut lines: Vec<_> = printed["references"]
        .as_array()
        .unwrap()
        .iter()
        .map(line)
        .collect();
    lines.sort();
    lines
}

#[test]
fn long_random_ids_need_no_fitting_name() {
    let dir = Workdir::new();
    let id = |seed: i32| -> String {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        (0..17).map(|_| random.alphanumeric()).collect()
    };
    write(&dir, "users", 20, |n| doc! { "_id": id(n) });
    write(
        &dir,
        "colours",
        3,
        |n| doc! { "_id": (["red", "green", "blue"][n as usize]) },
    );
    write(
        &dir,
        "games",
        40,
        |n| doc! { "_id": id(100 + n), "won": id(n % 20), "token": id(200 + n), "about": { "side": "red" } },
    );
    assert_eq!(references(&dir, "inspect in"), ["games.won users._id 0"]);
}

#[test]
fn a_sibling_is_judged_like_its_twin() {
    let dir = Workdir::new();
    write(&dir, "users", 50, |n| doc! { "_id": n });
    write(&dir, "airports", 9, |n| doc! { "_id": format!("A{n}") });
    write(
        &dir,
        "messages",
        200,
        |n| doc! { "_id": 1000 + n, "senderId": n % 50, "receiverId": n * 7 % 50, "statusId": n % 40 },
    );
    write(&dir, "flights", 30, |n| {
        doc! {
            "_id": 5000 + n, "airport": format!("A{}", n % 9), "alternate": format!("A{}", n % 7), "gate": format!("A{n}"),
        }
    });
    let expected = [
        "flights.airport airports._id 0",
        "flights.alternate airports._id 0",
        "messages.receiver_id users._id 0",
        "messages.sender_id users._id 0",
    ];
    assert_eq!(references(&dir, "inspect in"), expected);
}

#[test]
fn a_field_with_a_unique_index_can_be_referred_to() {
    let dir = Workdir::new();
    let id = |n: i32| bson::oid::ObjectId::from_bytes([n as u8; 12]);
    let email = |n: i32| format!("u{n}@example.com");
    write(
        &dir,
        "products",
        30,
        |n| doc! { "_id": 100 + n, "sku": format!("s-{n}"), "number": n },
    );
    write(
        &dir,
        "stock",
        20,
        |n| doc! { "_id": 200 + n, "sku": format!("s-{n}") },
    );
    write(
        &dir,
        "users",
        20,
        |n| doc! { "_id": id(n), "email": email(n), "contactEmail": email(n), "managerEmail": email(n / 4) },
    );
    write(
        &dir,
        "badges",
        20,
        |n| doc! { "_id": 300 + n, "userId": id(n) },
    );
    write(
        &dir,
        "orders",
        60,
        |n| doc! { "_id": 400 + n, "sku": format!("s-{}", n % 31), "number": n % 30, "buyer": id(n % 20) },
    );
    write_unique_indexes(&dir, "products", &["sku", "number"]);
    write_unique_indexes(&dir, "stock", &["sku"]);
    write_unique_indexes(&dir, "users", &["email"]);
    write_unique_indexes(&dir, "badges", &["userId"]);
    let expected = [
        "badges.user_id users._id 0",
        "orders.buyer users._id 0",
        "orders.sku products.sku 1",
        "stock.sku products.sku 0",
        "users.manager_email users.email 0",
    ];
    assert_eq!(references(&dir, "convert in -o out"), expected);
    assert_eq!(references(&dir, "inspect in"), expected);

    let job = "in -o merged --work work";
    dir.convert_two_parts(job);
    assert_eq!(references(&dir, &format!("merge-parts {job}")), expected);
}

#[test]
fn an_index_on_a_maps_key_does_not_show_the_key() {
    let dir = Workdir::new();
    write(
        &dir,
        "t",
        40,
        |n| doc! { "_id": n, "seen": { format!("zqname{n}"): 1 }, "acl": { "zqida@example": 1 } },
    );
    write_unique_indexes(
        &dir,
        "t",
        &["seen.zqname3", "acl.zqida@example", "gone.zqida@example"],
    );
    let summary = dir.ok("convert in -o out -t postgres --json");
    assert_eq!(
        dir.manifest("out")["targets"]["postgres"]["skipped_indexes"][0]["reason"],
        "`seen.*` has no column"
    );
    for text in [
        summary.into(),
        dir.read("out/manifest.json"),
        dir.read("out/report.html"),
    ] {
        assert!(
            !String::from_utf8_lossy(&text).contains("zqname")
                && !String::from_utf8_lossy(&text).contains("zqida")
        );
    }
}

#[test]
fn a_reference_is_found_among_many_collections_of_like_names() {
    let dir = Workdir::new();
    for number in 0..40 {
        let user = |id| format!(r#"{{"_id":{id}}}"#);
        let users: String = (0..5).map(user).collect();
        dir.write(&format!("in/shop/team{number}_users.json"), &users);
        dir.write(&format!("in/copy{number}/users.json"), &users);
    }
    dir.write("in/shop/posts.json", r#"{"_id":"a","team7UserId":3}"#);
    dir.write("in/copy9/posts.json", r#"{"_id":"a","userId":3}"#);
    let summary = dir.ok("convert in -o out --json");
    let summary: serde_json::Value = serde_json::from_str(&summary).unwrap();
    let references = summary["references"].as_array().unwrap().iter();
    let keys: Vec<_> = references.map(|it| it["to"].as_str().unwrap()).collect();
    assert_eq!(keys, ["copy9.users._id", "shop.team7_users._id"]);
}
