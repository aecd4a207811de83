//! Masks: nothing that they remove is left anywhere, and what they leave still joins.

use std::collections::BTreeSet;

use bson::oid::ObjectId;
use bson::spec::BinarySubtype;
use bson::{Binary, Bson, DateTime, Document, Regex, doc};
use serde_json::{Value, json};

use crate::harness::{Workdir, encode};

const KEY: &str = "--mask-key-file key";
const USERS: &str = r#"
format_version = 2
[collections.users.fields]
_id = { mask = "hash" }
email = { mask = "hash" }
phone = { mask = "hash" }
ssn = { mask = "hash" }
name = { mask = "hash" }
born = { mask = "year" }
"#;

fn id(user: u8) -> ObjectId {
    ObjectId::from_bytes([0xA0 + user; 12])
}

fn user(number: u8) -> Document {
    doc! {
        "_id": id(number),
        "email": format!("zq{number}@example.com"),
        "phone": format!("+1555777000{number}"),
        "ssn": format!("912-34-567{number}"),
        "name": format!("Zqöe Number{number}"),
        "born": "1987-06-05",
        "passwordHash": format!("$2b$10$N9qo8uLOickgx2ZMRZoMyeIjZAgcfl7p9{number}"),
    }
}

/// Users, and orders that copy their values in every way. User 9 has been erased.
fn shop() -> Workdir {
    let dir = Workdir::new();
    dir.write("key", "a secret of enough length\n");
    dir.write("m.toml", USERS);
    dir.write_bson("dump/shop/users.bson", (0..4).map(user));
    let order = |number: u8| {
        doc! {
            "_id": i32::from(number),
            "user": id(number),
            "userText": id(number).to_hex(),
            "snapshot": user(number),
            "note": format!("Call Zqöe Number{number} on +1555777000{number}, or zq9@example.com."),
            "json": format!(r#"{{"to":"Zq\u00f6e Number{number}","ssn":"912-34-5679"}}"#),
            "url": format!("/u/{}?to=zq{number}%40example.com", id(number).to_hex().to_uppercase()),
            "seen": { format!("zq{number}@example,com"): 1, id(number).to_hex(): 2 },
            "search": Regex {
                pattern: format!(r"^zq{number}@example\.com").try_into().unwrap(),
                options: "i".to_owned().try_into().unwrap(),
            },
            // PostgreSQL cannot hold this text, so it overflows.
            "odd": format!("zq{number}@example.com\0"),
        }
    };
    dir.write_bson("dump/shop/orders.bson", (0..4).map(order));
    let index = |name, filter| {
        let key = json!({"ssn": 1});
        json!({"key": key, "name": name, "unique": true, "partialFilterExpression": filter})
    };
    let indexes = [
        index("not zq1@example.com", json!({"name": "Zq"})),
        index("born", json!({"born": {"$in": ["1987-06-04"]}})),
    ];
    dir.write(
        "dump/shop/users.metadata.json",
        json!({ "indexes": indexes }).to_string(),
    );
    dir
}

#[track_caller]
fn assert_no_secret(place: &str, bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes).to_lowercase();
    for secret in [
        "zq0", "zq1", "zq9", "zqö", "zq\\", "'zq'", "555777", "912-34", "a1a1a1a1", "06-04",
    ] {
        assert!(!text.contains(secret), "{place} has {secret}");
    }
}

#[track_caller]
fn assert_no_secret_in(dir: &Workdir, out: &str) {
    for entry in walkdir::WalkDir::new(dir.path(out)) {
        let entry = entry.unwrap();
        if entry.file_type().is_file() {
            let bytes = std::fs::read(entry.path()).unwrap();
            assert_no_secret(&entry.path().to_string_lossy(), &bytes);
        }
    }
}

fn cat(dir: &Workdir, arguments: &str) -> Vec<Value> {
    let lines = dir.ok(&format!("cat {arguments} --mapping m.toml {KEY}"));
    lines.lines().map(|it| it.parse().unwrap()).collect()
}

#[test]
fn no_masked_value_is_left_in_any_layout() {
    let dir = shop();
    for layout in ["auto", "tables", "flatten", "json", "native"] {
        let summary = dir.ok(&format!(
            "convert dump -o {layout} --nested {layout} -t all --compression none \
             --keep-document --mapping m.toml {KEY}"
        ));
        assert_no_secret("the summary", summary.as_bytes());
        assert!(summary.contains("copies of masked values"), "{summary}");
        assert_no_secret_in(&dir, layout);
        dir.ok(&format!("verify {layout} dump {KEY}"));
    }
    let inspection = dir.ok(&format!("inspect dump --mapping m.toml {KEY}"));
    assert_no_secret("inspect", inspection.as_bytes());
}

#[test]
fn a_large_collection_gives_the_same_whether_it_is_masked_once_or_twice() {
    let dir = shop();
    // A repeated `_id` at the end, and a value that overflows, both need the documents' numbers.
    let order = |number: i32| {
        let note = format!(
            "for Zqöe Number{}{}",
            number % 4,
            "\0".repeat(number as usize % 2)
        );
        doc! { "_id": number % 3000, "user": id(1), "note": note }
    };
    dir.write_bson("dump/shop/orders.bson", (0..3001).map(order));
    // The first pass keeps no chunk of a collection that has a drop.
    let with_drop = "[collections.orders.fields]\nabsent = { drop = true, optional = true }";
    dir.write("twice.toml", format!("{USERS}{with_drop}"));
    for duplicates in ["", "--duplicates first"] {
        let mut outputs = Vec::new();
        for mapping in ["m", "twice"] {
            let summary = dir.ok(&format!(
                "convert dump -o out --overwrite -t postgres {duplicates} --mapping {mapping}.toml {KEY}"
            ));
            assert!(summary.contains("copies of masked values"), "{summary}");
            assert_no_secret_in(&dir, "out");
            dir.ok(&format!("verify out dump {KEY}"));
            outputs.push(dir.manifest("out")["targets"].clone());
        }
        assert_eq!(outputs[0], outputs[1]);
    }
}

#[test]
fn every_copy_gets_the_token_of_its_original() {
    let dir = shop();
    let user = &cat(&dir, "dump --include users")[1];
    // The users are read for their values, although they are not selected.
    let order = &cat(&dir, "dump --include orders --where {_id:1}")[0];
    let token = |field: &str| user[field].as_str().unwrap();
    let id = user["_id"]["$oid"].as_str().unwrap();
    assert_eq!(user["born"], "1987-01-01");
    assert_eq!(
        (&order["user"], &order["userText"]),
        (&user["_id"], &json!(id))
    );
    for field in ["_id", "email", "phone", "ssn", "name"] {
        assert_eq!(order["snapshot"][field], user[field]);
    }
    let note = format!("Call {} on {}, or ", token("name"), token("phone"));
    assert!(order["note"].as_str().unwrap().starts_with(&note));
    let held: Value = order["json"].as_str().unwrap().parse().unwrap();
    assert_eq!(held["to"], user["name"]);
    assert_eq!(
        order["url"],
        format!("/u/{}?to={}", id.to_uppercase(), token("email"))
    );
    assert_eq!(order["seen"], json!({token("email"): 1, id: 2}));
}

#[test]
fn references_through_a_masked_key_still_join() {
    let dir = shop();
    let summary = dir.ok(&format!(
        "convert dump -o out --mapping m.toml {KEY} --json"
    ));
    let plain = dir.ok("convert dump -o plain --json");
    let references = |summary: &str| summary.parse::<Value>().unwrap()["references"].clone();
    assert_ne!(references(&plain), json!([]));
    assert_eq!(references(&summary), references(&plain));
}

#[test]
fn tokens_keep_their_types_and_never_change() {
    let dir = shop();
    dir.write("m.toml", "[collections.c.fields]\nv = { mask = \"hash\" }");
    let uuid = Binary {
        subtype: BinarySubtype::Uuid,
        bytes: vec![0x11; 16],
    };
    let values: [Bson; 9] = [
        7.into(),
        7_i64.into(),
        7.0.into(),
        "7".into(),
        uuid.into(),
        "11111111-1111-1111-1111-111111111111".into(),
        "ida@example.com".into(),
        "".into(),
        Bson::Null,
    ];
    dir.write_bson("c.bson", [doc! { "v": values.to_vec() }]);
    let found = &cat(&dir, "c.bson --format canonical")[0]["v"];
    let expected = json!([
        {"$numberInt": "721002362"},
        {"$numberLong": "721002362"},
        {"$numberDouble": "7.21002362E+08"},
        "721002362",
        {"$binary": {"base64": "HdZfXKz1RWC7DM0yoHUKYg==", "subType": "04"}},
        "1dd65f5c-acf5-4560-bb0c-cd32a0750a62",
        "f259bba8e53815e0addc",
        "",
        null,
    ]);
    assert_eq!(*found, expected);
}

#[test]
fn a_year_is_cut_in_every_spelling_without_a_key() {
    let dir = Workdir::new();
    dir.write(
        "m.toml",
        r#"
        format_version = 2
        [collections."*".fields]
        "**.at" = { mask = "year" }
        [collections.c.fields]
        "old.at" = { parse = ["%d/%m/%Y"] }
        "kept.at" = { mask = false }
        "#,
    );
    let at = |at: Bson| doc! { "at": at, "old": { "at": "14/11/2023" }, "kept": { "at": 5 } };
    let values = [
        DateTime::from_millis(1_700_000_000_000).into(),
        "2023-11-14T22:13:20.000Z".into(),
        "Tue Nov 14 2023 22:13:20 GMT+0000 (UTC)".into(),
        1_700_000_000_000.0.into(),
    ];
    dir.write_bson("c.bson", values.map(at));
    dir.ok("convert c.bson -o out -t postgres --mapping m.toml");
    let csv = String::from_utf8(dir.read("out/csv/c/part-00000.csv")).unwrap();
    assert_eq!(csv.matches("2023-01-01").count(), 8, "{csv}");
    dir.ok("verify out c.bson");
    // The saved mapping has the same masks.
    dir.ok("convert c.bson -o again -t postgres --mapping out/mapping.toml");
    assert_eq!(dir.read("again/csv/c/part-00000.csv"), csv.as_bytes());
}

#[test]
fn what_cannot_work_is_refused_without_showing_a_value() {
    let dir = shop();
    let convert = "convert dump -o out --mapping m.toml";
    dir.fails(convert, 2, "set UNBSON_MASK_KEY or pass --mask-key-file");
    dir.write("short", "secret");
    dir.fails(
        &format!("{convert} --mask-key-file short"),
        2,
        "16 characters",
    );
    let step = format!("profile dump -o out --mapping m.toml {KEY} --part 1/2 --work work");
    dir.fails(&step, 2, "masks need one machine");

    dir.write(
        "m.toml",
        "[collections.users.fields]\nemail = { mask = \"year\" }",
    );
    let outcome = dir.run(convert);
    assert_eq!(outcome.status, Some(1));
    assert!(
        outcome
            .stderr
            .contains("shop.users: `email` has a value of type string")
    );
    assert_no_secret("the error", outcome.stderr.as_bytes());
    assert!(!dir.path("out").exists());
}

#[test]
fn verify_needs_the_same_key_and_finds_a_changed_value() {
    let dir = shop();
    let filter = r#"--where users:{email:{$ne:"zq1@example.com"}}"#;
    dir.ok(&format!(
        "convert dump -o out --mapping m.toml {filter} {KEY}"
    ));
    assert_no_secret("the routes", &dir.read("out/routes.json"));
    dir.ok("verify out");
    dir.ok(&format!("verify out dump {KEY}"));
    dir.fails("verify out dump", 2, "--mask-key-file");
    dir.write("other", "another secret of enough length");
    dir.fails("verify out dump --mask-key-file other", 1, "another key");

    let mut users: Vec<_> = (0..4).map(user).collect();
    users[0].insert("email", "zq0@example.org");
    dir.write_bson("dump/shop/users.bson", users);
    let outcome = dir.run(&format!("verify out dump {KEY}"));
    assert!(
        outcome.status == Some(1) && outcome.stdout.contains("/email"),
        "{outcome:?}"
    );
    assert_no_secret("verify", outcome.stdout.as_bytes());
}

#[test]
fn salvage_saves_no_bytes_under_a_mask() {
    let dir = shop();
    let mut damaged = encode((0..4).map(user));
    damaged[4] = 0x77;
    dir.write("dump/shop/users.bson", damaged);
    let outcome = dir.run(&format!(
        "convert dump -o out --salvage --mapping m.toml {KEY}"
    ));
    assert_eq!(outcome.status, Some(3), "{outcome:?}");
    assert!(!dir.path("out/salvage/skipped.bin").exists());
}

#[test]
fn the_place_of_damage_has_no_key_that_is_data() {
    let dir = Workdir::new();
    dir.write("c.json", r#"{"seen": {"zq1@example.com": {"$date": "?"}}}"#);
    dir.fails("convert c.json -o out", 1, "field seen.*:");
    let mut damaged = encode([doc! { "a": 1 }, doc! { "seen": { "zq1@example.com": 1 } }]);
    damaged[26] = 0x77;
    dir.write("c.bson", damaged);
    dir.fails("convert c.bson -o out", 1, "field seen.* ");
}

#[test]
fn a_value_that_is_a_fields_name_does_not_rename_it() {
    let dir = shop();
    dir.write(
        "m.toml",
        "[collections.c.fields]\n\"login.password\" = { mask = \"hash\" }",
    );
    let login = |password| doc! { "login": { "password": password }, "settings": 1 };
    dir.write_bson("c.bson", ["password", "settings"].map(login));
    for document in cat(&dir, "c.bson") {
        assert_eq!(document["login"]["password"].as_str().unwrap().len(), 20);
        assert_eq!(document["settings"], 1);
    }
}

#[test]
fn the_words_that_key_a_hashed_map_are_hashed_and_names_are_not() {
    let dir = shop();
    let fields =
        ["profile", "user", "\"social.*\""].map(|it| format!("{it} = {{ mask = \"hash\" }}"));
    dir.write(
        "m.toml",
        format!("[collections.c.fields]\n{}", fields.join("\n")),
    );
    for count in [3, 26] {
        let document = |letter: char| {
            let user = format!("zq1{letter}");
            let mut name = doc! { "first": "Ida", "last": "Berg" };
            if letter == 'a' {
                name.insert("title", "Dr");
            }
            let friends = doc! { &user: { "since": "school" } };
            let profile = doc! { "name": name, "circles": [{ "friends": friends }] };
            doc! { "user": user, "profile": profile, "social": { format!("net_{letter}"): "x" } }
        };
        dir.write_bson("c.bson", ('a'..='z').take(count).map(document));
        let first = &cat(&dir, "c.bson")[0];
        let friends = &first["profile"]["circles"][0]["friends"];
        assert!(friends[first["user"].as_str().unwrap()]["since"].is_string());
        assert!(first["profile"]["name"]["title"].is_string());
        assert!(first["social"]["net_a"].is_string());
        dir.ok(&format!(
            "convert c.bson -o {count} --format csv --mapping m.toml {KEY}"
        ));
        assert_no_secret_in(&dir, &count.to_string());
        dir.ok(&format!("verify {count} c.bson {KEY}"));
    }
}

/// Masks `contacts` in every collection of `in`, and proves that no secret is left.
fn convert_with_hashed_contacts(dir: &Workdir, settings: &str, options: &str) {
    let mapping = format!("[collections.\"*\".fields]\ncontacts = {{ mask = \"hash\"{settings}");
    dir.write("m.toml", mapping);
    let output = "-o out --overwrite --format csv";
    dir.ok(&format!(
        "convert in {output} --mapping m.toml {KEY} {options}"
    ));
    assert_no_secret_in(dir, "out");
    dir.ok(&format!("verify out in {KEY}"));
}

/// A secret that reads as a plain word.
fn word(number: u8) -> String {
    format!("zq1{}", char::from(b'a' + number))
}

#[test]
fn each_collection_has_its_own_maps_of_words() {
    let dir = shop();
    let user = |n| doc! { "contacts": { word(n): "friend" } };
    dir.write_bson("in/app/users.bson", (0..20).map(user));
    let shop = |_| doc! { "contacts": { "phone": "x", "mail": "y" } };
    dir.write_bson("in/app/shops.bson", (0..100).map(shop));
    convert_with_hashed_contacts(&dir, " }", "");
    let schema = String::from_utf8(dir.read("out/duckdb/schema.sql")).unwrap();
    assert!(schema.contains("contacts_phone"), "{schema}");
}

#[test]
fn the_keys_of_lone_subdocuments_are_hashed_unless_tenants_share_them() {
    let dir = shop();
    for n in 0..5 {
        let settings = doc! { "contacts": { word(n): { "since": "school" } } };
        dir.write_bson(&format!("in/tenant_{n}/settings.bson"), [settings]);
    }
    convert_with_hashed_contacts(&dir, " }", "");
    convert_with_hashed_contacts(&dir, " }", "--union tenant_*");
    let schema = String::from_utf8(dir.read("out/duckdb/schema.sql")).unwrap();
    assert!(schema.contains("since"), "{schema}");
}

#[test]
fn a_mask_within_a_map_leaves_the_maps_below_it_hashed() {
    let dir = shop();
    let user = |n| doc! { "contacts": { word(n): { word(25 - n): "x" } } };
    dir.write_bson("in/users.bson", (0..13).map(user));
    convert_with_hashed_contacts(&dir, " }\n'contacts.*' = { mask = 'hash' }", "");
}

#[test]
fn a_mapping_can_say_that_recurring_words_are_a_maps_keys() {
    let dir = shop();
    let team = |_| doc! { "contacts": { word(0): "x", word(1): "y" } };
    dir.write_bson("in/teams.bson", (0..10).map(team));
    convert_with_hashed_contacts(&dir, ", map = true }", "");
    let nested = |n| doc! { "contacts": { "team": team(n) } };
    dir.write_bson("in/teams.bson", (0..10).map(nested));
    convert_with_hashed_contacts(&dir, " }\n'contacts.team.contacts' = { map = true }", "");
}

#[test]
fn the_columns_of_a_pinned_mapping_stay_filled_when_their_keys_turn_rare() {
    let dir = shop();
    let user = |key: &str| doc! { "contacts": { key: "x" } };
    let keys = ["home", "work", "mail", "post"];
    let first_night = [&keys[..], &["home"; 9]].concat();
    dir.write_bson("in/users.bson", first_night.into_iter().map(user));
    convert_with_hashed_contacts(&dir, " }", "");
    dir.write_bson("in/users.bson", keys.map(user));
    dir.ok(&format!(
        "convert in -o later --mapping out/mapping.toml {KEY}"
    ));
    dir.ok(&format!("verify later in {KEY}"));
}

#[test]
fn the_masks_of_a_union_hold_for_its_members_that_are_left_out() {
    let dir = shop();
    dir.write("m.toml", USERS.replace("users", "\"sho.users\""));
    let selection = "--union sho* --exclude users";
    dir.ok(&format!(
        "convert dump -o out {selection} --format csv --mapping m.toml {KEY}"
    ));
    assert_no_secret_in(&dir, "out");
    dir.ok(&format!("verify out dump {KEY}"));
}

#[test]
fn a_key_file_gives_the_same_tokens_however_it_was_saved() {
    let dir = shop();
    let expected = cat(&dir, "dump --include users");
    let text = "\u{FEFF}a secret of enough length\r\n";
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [text.as_bytes(), &wide] {
        dir.write("key", saved);
        assert_eq!(cat(&dir, "dump --include users"), expected);
    }
}

#[test]
fn more_values_than_the_memory_holds_are_refused() {
    let dir = shop();
    dir.write("m.toml", "[collections.c.fields]\nv = { mask = \"hash\" }");
    let values: Vec<_> = (0..50_000).map(|n| format!("value {n:06}")).collect();
    dir.write_bson("c.bson", [doc! { "v": values }]);
    let convert = format!("convert c.bson -o out --mapping m.toml {KEY} --memory 1MB");
    dir.fails(&convert, 1, "give --memory 24 bytes for each");
}

#[test]
fn personal_fields_are_found_and_their_mapping_leaves_none() {
    let dir = shop();
    let mapping = dir.ok("inspect dump --personal");
    assert_no_secret("the mapping", mapping.as_bytes());
    let report: Value = dir.ok("inspect dump --personal --json").parse().unwrap();
    let mut found = BTreeSet::new();
    for field in report["fields"].as_array().unwrap() {
        if field["collection"] == "users" {
            found.insert(format!("{} {}", field["path"], field["looks_like"]).replace('"', ""));
        }
    }
    let expected = [
        "email email",
        "passwordHash password_hash",
        "phone phone",
        "ssn identity",
    ];
    assert_eq!(Vec::from_iter(found), expected);
    assert!(
        mapping.contains("# note has e-mail addresses among other text"),
        "{mapping}"
    );

    dir.write("m.toml", mapping);
    let rest = dir.ok(&format!("inspect dump --personal --mapping m.toml {KEY}"));
    assert!(rest.contains("No field looks personal"), "{rest}");
}

/// The text as it is after `users` has had these values hashed, with `<N>` for the token of each.
fn with_copies_masked(values: &[&str], text: &str) -> String {
    let dir = shop();
    dir.write(
        "m.toml",
        "[collections.users.fields]\nv = { mask = \"hash\" }",
    );
    dir.write_bson("d/s/users.bson", [doc! { "v": values }]);
    dir.write_bson("d/s/logs.bson", [doc! { "text": text }]);
    let [logs, users] = &cat(&dir, "d")[..] else {
        panic!("there are two documents");
    };
    let mut masked = logs["text"].as_str().unwrap().to_owned();
    for (number, token) in users["v"].as_array().unwrap().iter().enumerate() {
        masked = masked.replace(token.as_str().unwrap(), &format!("<{number}>"));
    }
    masked
}

#[test]
fn escaped_copies_get_the_token_of_what_they_stand_for() {
    let values = [
        "josé@example.com",
        "info@münchen.de",
        "bob+shop@example.com",
        "+15557770003",
        "Ida 𠮷 Bergström",
        "030 1234567",
    ];
    let cases = [
        (
            r#"["jos\u00e9@example.com","info@m\u00fcnchen.de"]"#,
            r#"["<0>","<1>"]"#,
        ),
        (
            r"Bob \u003cbob\u002Bshop@example.com\u003e",
            r"Bob \u003c<2>\u003e",
        ),
        (
            r#""\"Ida \\ud842\\udfb7 Bergstr\\u00f6m\\n\"""#,
            r#""\"<4>\\n\"""#,
        ),
        (r"all,\njosé@example.com", r"all,\n<0>"),
        (
            "To=%2B15557770003&cc=bob%2Bshop%40example.com",
            "To=<3>&cc=<2>",
        ),
        (
            "q=Ida+%F0%A0%AE%B7+Bergstr%C3%B6m&n=030+1234567",
            "q=<4>&n=<5>",
        ),
        (
            "/r?to=%252B15557770003&x=bob+shop@example.com",
            "/r?to=<3>&x=<2>",
        ),
        (
            "01-02-2024 1030, +12345678.90, 100%",
            "01-02-2024 1030, +12345678.90, 100%",
        ),
    ];
    for (text, expected) in cases {
        assert_eq!(with_copies_masked(&values, text), expected);
    }
}

#[test]
fn a_mask_that_matches_no_document_is_refused_wherever_it_stands() {
    let dir = shop();
    let problem = "masks `emial`, but no document has it";
    let convert = format!("convert dump -o out --mapping m.toml {KEY}");
    dir.write(
        "m.toml",
        "[collections.\"shop.users\".fields]\nemial = { mask = \"hash\" }",
    );
    dir.fails(&format!("{convert} --include orders"), 1, problem);

    // The users stand last in the full mapping, so the line is theirs.
    let full = dir.ok("plan dump");
    dir.write("m.toml", format!("{full}emial = {{ mask = \"hash\" }}"));
    dir.fails(&convert, 1, problem);
    dir.write("m.toml", format!("{full}bron = {{ mask = \"year\" }}"));
    assert!(
        dir.ok(&convert)
            .contains("bron is dropped or masked, but no document has it")
    );
}

#[test]
fn a_pattern_passes_over_flags_and_false_exempts_a_field() {
    let dir = shop();
    let fields = r#"
        "**.email" = { mask = "hash" }
        support = { mask = false }
        contacts = { mask = "hash" }"#;
    dir.write("m.toml", format!("[collections.c.fields]{fields}"));
    let document = doc! {
        "email": "zq0@example.com",
        "notify": { "email": true },
        "support": "help@example.com",
        "contacts": { "Zq1 Hansson": "brother", "kind": "family" },
    };
    dir.write_bson("c.bson", [document.clone(), document]);
    let masked = &cat(&dir, "c.bson")[0];
    assert_no_secret("cat", masked.to_string().as_bytes());
    assert_eq!(masked["notify"]["email"], true);
    assert_eq!(masked["support"], "help@example.com");
    assert!(masked["contacts"]["kind"].is_string());
}

#[test]
fn a_masked_key_whose_copies_stay_gets_a_note() {
    let dir = shop();
    dir.write(
        "m.toml",
        "[collections.c.fields]\n_id = { mask = \"hash\" }",
    );
    let cases: [(Bson, _); 3] = [
        ("ida".into(), true),
        (7.into(), true),
        ("alexandra".into(), false),
    ];
    for (id, has_note) in cases {
        dir.write_bson("c.bson", [doc! { "_id": id }]);
        let summary = dir.ok(&format!(
            "convert c.bson -o out --overwrite --mapping m.toml {KEY}"
        ));
        assert_eq!(summary.contains("no longer join"), has_note, "{summary}");
    }
}

#[test]
fn a_key_keeps_the_query_secret_where_nothing_is_hashed() {
    let dir = shop();
    dir.write(
        "m.toml",
        "[collections.users.fields]\nssn = { drop = true }",
    );
    let filter = r#"--where users:{ssn:"912-34-5671"}"#;
    dir.ok(&format!(
        "convert dump -o out --mapping m.toml {filter} {KEY}"
    ));
    assert_no_secret("the routes", &dir.read("out/routes.json"));
    dir.ok(&format!("verify out dump {KEY}"));
}

#[test]
fn the_tracked_state_has_only_tokens_and_serves_the_next_night() {
    let dir = shop();
    let filter = r#"--where users:{email:{$ne:"zq1@example.com"}}"#;
    dir.ok(&format!(
        "convert dump -o mon -t postgres --track --mapping m.toml {filter} {KEY}"
    ));
    dir.write_bson("dump/shop/users.bson", (0..5).map(user));
    dir.ok(&format!("convert dump -o tue --since mon {KEY}"));
    for night in ["mon", "tue"] {
        assert_no_secret_in(&dir, night);
    }
    dir.write("other", "another secret of enough length");
    let other = "convert dump -o wed --since tue --mask-key-file other";
    dir.fails(other, 1, "another key");
}
