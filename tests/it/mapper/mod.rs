//! The Schema Mapper's server, through HTTP. tests/browser has the page itself.

mod saving;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::harness::Workdir;

const PEOPLE: &str = r#"
{"_id":1,"name":"Ida Moss","city":"Cary","age":31,"home":{"zip":"27511"},"pets":[{"kind":"cat"}],"scores":{"2024":3}}
{"_id":2,"name":"Tom","city":"Cary","age":"old","home":{"zip":"n/a"},"pets":{"kind":"dog"},"tags":["a"],"at":"2024-03-01T10:00:00+02:00","n":1}
{"_id":3,"city":"Apex","age":40,"pets":[],"tags":"b","scores":{"2025":4},"n":"x1","talk":[{"say":"a","talk":[{"say":"b"}]}]}
"#;

struct Mapper {
    process: Child,
    host: String,
    query: String,
}

impl Mapper {
    fn start(dir: &Workdir, arguments: &str) -> Self {
        dir.write("people.json", PEOPLE);
        let mut command = Command::new(env!("CARGO_BIN_EXE_unbson"));
        command
            .args(["ui", "--no-open", "people.json"])
            .args(arguments.split_whitespace())
            .current_dir(dir.path(""));
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let address = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        let (host, query) = address
            .strip_prefix("http://")
            .unwrap()
            .split_once("/?")
            .unwrap();
        Self {
            process,
            host: host.into(),
            query: query.into(),
        }
    }

    /// The status and the body.
    fn request(&self, line: &str, headers: &str, body: &str) -> (u16, String) {
        let (mut stream, mut response) = (TcpStream::connect(&self.host).unwrap(), String::new());
        let length = body.len();
        let text = format!(
            "{line} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        stream.write_all(text.as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        (
            response[9..12].parse().unwrap(),
            response.split_once("\r\n\r\n").unwrap().1.into(),
        )
    }

    fn post(&self, body: &str) -> (u16, String) {
        self.request(
            &format!("POST /view?{}", self.query),
            &format!("Host: {}\r\n", self.host),
            body,
        )
    }

    /// The view after an action, once the dry runs have ended.
    fn act(&self, action: Value) -> Value {
        let (status, body) = self.post(&json!({ "action": action }).to_string());
        assert_eq!(status, 200, "{action}: {body}");
        let view: Value = serde_json::from_str(&body).unwrap();
        if view["checking"] == true && view["refusal"].is_null() {
            self.act(Value::Null)
        } else {
            view
        }
    }

    #[track_caller]
    fn edit(&self, edit: Value) -> Value {
        let view = self.act(json!({ "edit": edit }));
        assert_eq!(view["refusal"], Value::Null, "{edit}");
        view
    }
}

impl Drop for Mapper {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn field<'v>(view: &'v Value, path: &str) -> &'v Value {
    list(&view["fields"])
        .iter()
        .find(|field| field["path"] == path)
        .unwrap()
}

fn column(path: &str) -> Value {
    json!({ "path": path, "slot": { "value": 0 } })
}

fn problems<'v>(view: &'v Value, path: &str) -> Vec<&'v str> {
    list(&field(view, path)["problems"])
        .iter()
        .map(|problem| problem["text"].as_str().unwrap())
        .collect()
}

/// Saves, converts with the saved file, and compares the DDL.
#[track_caller]
fn assert_convert_agrees(dir: &Workdir, mapper: &Mapper) {
    let view = mapper.act(json!("save"));
    let command = view["command"]
        .as_str()
        .unwrap()
        .strip_prefix("unbson ")
        .unwrap();
    let outcome = dir.run(&format!("{command} --overwrite"));
    let has_misfits = view["fields"].to_string().contains("does not convert");
    assert_eq!(
        outcome.status,
        Some(if has_misfits { 3 } else { 0 }),
        "{outcome:?}"
    );
    let written = dir.read(&format!(
        "out/{}/schema.sql",
        view["target"].as_str().unwrap()
    ));
    assert_eq!(view["ddl"], String::from_utf8(written).unwrap());
}

#[test]
fn an_offered_type_can_be_taken() {
    for arguments in ["", "--mapping pinned.toml"] {
        let dir = Workdir::new();
        dir.write("sales.json", r#"{"_id":1,"at":1709280000,"total":5} {"_id":2,"total":7} {"_id":3,"total":"$1,005.59"}"#);
        dir.write("people.json", PEOPLE);
        dir.write("pinned.toml", dir.ok("plan people.json sales.json"));
        let mapper = Mapper::start(&dir, &format!("sales.json {arguments}"));
        let adopt = |path: &str| -> Value {
            let request = json!({ "focus": { "collection": 1 }, "action": { "edit": { "op": "adopt", "path": path } } });
            serde_json::from_str(&mapper.post(&request.to_string()).1).unwrap()
        };
        adopt("at");
        let view = adopt("total");
        let ddl = view["ddl"].as_str().unwrap();
        assert!(
            ddl.contains(r#""at" TIMESTAMPTZ"#) && ddl.contains(r#""total" DECIMAL(18,2)"#),
            "{ddl}"
        );
        assert!(!ddl.contains("total_"), "{ddl}");
    }
}

#[test]
fn only_its_own_page_with_the_token_is_answered() {
    let dir = Workdir::new();
    let mapper = Mapper::start(&dir, "");
    let (Mapper { host, query, .. }, save) = (&mapper, r#"{"action":"save"}"#);
    let (own, port) = (
        format!("Host: {host}\r\n"),
        host.strip_prefix("127.0.0.1:").unwrap(),
    );
    let refused = [
        (String::new(), own.clone()),
        ("token=".into(), own.clone()),
        (format!("token={}", "0".repeat(32)), own.clone()),
        (query[..query.len() - 1].into(), own.clone()),
        (query.clone(), String::new()),
        (query.clone(), format!("Host: example.test:{port}\r\n")),
        (
            query.clone(),
            format!("Host: 127.0.0.1.example.test:{port}\r\n"),
        ),
        (query.clone(), "Host: 127.0.0.1\r\n".into()),
        (
            query.clone(),
            format!("{own}Origin: http://example.test\r\n"),
        ),
        (
            query.clone(),
            format!("{own}Origin: http://127.0.0.1:1\r\n"),
        ),
        (query.clone(), format!("{own}Origin: null\r\n")),
    ];
    for (query, headers) in &refused {
        for (line, body) in [("GET /", ""), ("GET /schema.sql", ""), ("POST /view", save)] {
            let (status, text) = mapper.request(&format!("{line}?{query}"), headers, body);
            assert!(
                status == 403 && !text.contains("people"),
                "{line}?{query} {headers}: {status} {text}"
            );
        }
    }
    assert!(!dir.path("mapping.toml").exists());

    for name in [host.clone(), format!("localhost:{port}")] {
        let headers = format!("Host: {name}\r\nOrigin: http://{name}\r\n");
        assert_eq!(
            mapper
                .request(&format!("POST /view?{query}"), &headers, save)
                .0,
            200
        );
    }
    assert_eq!(
        mapper
            .request(&format!("GET /people.json?{query}"), &own, "")
            .0,
        404
    );
    assert_eq!(
        std::fs::read_dir(dir.path("")).unwrap().count(),
        2,
        "only the input and the mapping"
    );
    assert_ne!(Mapper::start(&dir, "").query, *query);
    dir.fails("ui people.json --no-open --evolve", 2, "unbson plan");
    dir.fails(
        &format!("ui people.json --no-open --port {port}"),
        2,
        "choose another --port",
    );
}

#[test]
fn a_malformed_request_changes_nothing() {
    let dir = Workdir::new();
    let mapper = Mapper::start(&dir, "");
    for body in [
        "",
        "{",
        r#"{"focus":{"collection":9}}"#,
        r#"{"action":{"edit":{"op":"keep","path":"a..b"}}}"#,
    ] {
        assert_eq!(mapper.post(body).0, 400, "{body}");
    }
    let edits = [
        json!({ "op": "keep", "path": "nowhere", "on": false }),
        json!({ "op": "not_null", "spot": column("nowhere"), "on": true }),
        json!({ "op": "length", "spot": column("name"), "length": "0" }),
        json!({ "op": "type", "spot": column("name"), "name": "decimal(2,5)" }),
        json!({ "op": "rename", "spot": column("name"), "table": "people", "name": "CITY" }),
        json!({ "op": "rename", "spot": { "path": "", "slot": "table" }, "table": "people", "name": "people_pets" }),
    ];
    for edit in edits {
        let view = mapper.act(json!({ "edit": edit }));
        assert!(
            view["refusal"].is_string() && view["can_undo"] == false,
            "{edit}"
        );
    }
}

#[test]
fn contradictions_come_with_their_counts() {
    let dir = Workdir::new();
    let mapper = Mapper::start(&dir, "--target postgres");
    let view = mapper.edit(json!({ "op": "length", "spot": column("name"), "length": "3" }));
    assert_eq!(
        problems(&view, "name"),
        ["1 value would go to people_overflow: too long."]
    );
    assert_eq!(view["preview"]["columns"][1], json!(["Ida", "Tom", null]));
    let view = mapper.edit(json!({ "op": "type", "spot": column("home.zip"), "name": "int32" }));
    assert_eq!(
        problems(&view, "home.zip"),
        ["1 value would go to people_overflow: does not convert exactly."]
    );
    assert_convert_agrees(&dir, &mapper);

    let view = mapper.edit(json!({ "op": "not_null", "spot": column("name"), "on": true }));
    assert_eq!(
        problems(&view, "name")[0],
        "name cannot be NOT NULL: it has no value in 1 of 3 rows."
    );
    assert_eq!(mapper.act(json!("undo"))["collections"][0]["errors"], 0);
    assert_eq!(mapper.act(json!("redo"))["collections"][0]["errors"], 2);
    mapper.act(json!("undo"));

    mapper.edit(json!({ "op": "key", "path": "_id", "on": false }));
    let view = mapper.edit(json!({ "op": "key", "path": "city", "on": true }));
    assert_eq!(
        problems(&view, "city"),
        ["The key is not unique: 1 document repeats an earlier one."]
    );
    let view = mapper.edit(json!({ "op": "key", "path": "_id", "on": true }));
    assert_eq!(view["collections"][0]["errors"], 0);
    assert_convert_agrees(&dir, &mapper);
}

#[test]
fn a_reference_follows_its_column() {
    let dir = Workdir::new();
    let id = |number: u32| format!(r#"{{"$oid":"{number:024x}"}}"#);
    dir.write(
        "users.json",
        (1..4)
            .map(|user| format!("{{\"_id\":{}}}\n", id(user)))
            .collect::<String>(),
    );
    let post = |user| format!("{{\"_id\":{user},\"by\":{{\"userId\":{}}}}}\n", id(user));
    dir.write("blog.json", (1..4).map(post).collect::<String>());
    let mapper = Mapper::start(&dir, "blog.json users.json");
    let from = |view: Value| {
        let ends = list(&view["outline"]["references"])
            .iter()
            .map(|reference| &reference["from"]);
        json!(
            ends.map(|end| [&end["table"], &end["columns"][0]])
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(
        from(mapper.act(Value::Null)),
        json!([["blog", "by_user_id"]])
    );
    let apart = mapper.edit(json!({ "op": "layout", "path": "by", "layout": "table" }));
    assert_eq!(from(apart), json!([["blog_by", "user_id"]]));
    assert_eq!(
        from(mapper.edit(json!({ "op": "keep", "path": "by", "on": false }))),
        json!([])
    );
}

/// Each table's columns by their types and paths, which no rename may change.
fn shapes(view: &Value) -> Vec<Vec<(&Value, &Value)>> {
    let columns = |table| {
        list(Value::pointer(table, "/columns").unwrap())
            .iter()
            .map(|it| (&it["sql"], &it["path"]))
    };
    list(&view["outline"]["tables"])
        .iter()
        .filter(|table| !table["name"].as_str().unwrap().ends_with("_overflow"))
        .map(|table| columns(table).collect())
        .collect()
}

#[test]
fn every_name_and_layout_on_offer_does_what_it_says() {
    for arguments in ["--target mysql", "--mapping pinned.toml"] {
        let dir = Workdir::new();
        dir.write("people.json", PEOPLE);
        dir.write("pinned.toml", dir.ok("plan people.json"));
        let mapper = Mapper::start(&dir, arguments);
        let first = mapper.act(Value::Null);
        for row in list(&first["fields"]) {
            let tables = list(&row["tables"]).iter();
            let keys = tables.clone().flat_map(|table| {
                list(&table["keys"])
                    .iter()
                    .map(|key| (&key[1], &table["name"]))
            });
            let columns = list(&row["columns"])
                .iter()
                .map(|column| (&column["spot"], &column["table"]));
            for (spot, table) in tables
                .map(|table| (&table["spot"], &table["name"]))
                .chain(keys)
                .chain(columns)
            {
                let view = mapper.edit(
                    json!({ "op": "rename", "spot": spot, "table": table, "name": "renamed" }),
                );
                assert!(view["ddl"].as_str().unwrap().contains("renamed"), "{spot}");
                assert_eq!(shapes(&view), shapes(&first), "{spot}");
                assert_eq!(mapper.act(json!("undo"))["ddl"], first["ddl"]);
            }
            let path = row["path"].as_str().unwrap();
            let others = list(&row["layouts"])
                .iter()
                .filter(|layout| **layout != row["layout"]);
            for layout in others
                .chain([&row["layout"]])
                .filter(|layout| !layout.is_null())
            {
                let view = mapper.edit(json!({ "op": "layout", "path": path, "layout": layout }));
                let now = &field(&view, path)["layout"];
                assert!(
                    now == layout || (layout == "native" && now == "json"),
                    "{path} is {now}, not {layout}"
                );
                assert_eq!(view["collections"][0]["warnings"], 0, "{path} as {layout}");
                assert_convert_agrees(&dir, &mapper);
            }
            while mapper.act(json!("undo"))["can_undo"] == true {}
        }
    }
}

#[test]
fn a_key_s_new_name_goes_when_its_column_does() {
    let dir = Workdir::new();
    dir.write(
        "m.toml",
        "[collections.people.fields]\nhome.layout = 'tables'\nhome.keys.people_id = 'owner'",
    );
    let mapper = Mapper::start(&dir, "--mapping m.toml");
    mapper.edit(json!({ "op": "rename", "spot": column("_id"), "table": "people", "name": "no" }));
    assert_convert_agrees(&dir, &mapper);
}

#[test]
fn the_key_can_be_changed_while_duplicates_are_left_out() {
    let dir = Workdir::new();
    let mapper = Mapper::start(&dir, "--duplicates first");
    let view = mapper.edit(json!({ "op": "key", "path": "city", "on": true }));
    assert!(view["ddl"].as_str().unwrap().contains("people_city"));
    assert_convert_agrees(&dir, &mapper);
}

#[test]
fn the_choices_inside_a_json_column_go() {
    let dir = Workdir::new();
    dir.write(
        "m.toml",
        "[collections.people.fields]\n'home.zip'.column = 'code'",
    );
    let mapper = Mapper::start(&dir, "--mapping m.toml");
    mapper.edit(json!({ "op": "layout", "path": "home", "layout": "json" }));
    assert_convert_agrees(&dir, &mapper);
    assert!(
        mapper.act(json!("undo"))["ddl"]
            .as_str()
            .unwrap()
            .contains("code")
    );
}
