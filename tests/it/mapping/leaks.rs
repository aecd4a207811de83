//! Ways in which a dropped or masked value could get past its rule.

use crate::harness::Workdir;

const KEY: &str = "--mask-key-file key";

fn with_users() -> Workdir {
    let dir = Workdir::new();
    dir.write("key", "0123456789abcdef0123");
    let user = r#"{"_id": 1, "email": "ida@example.com", "ssn": "SECRET"}"#;
    dir.write("one/shop/users.json", user);
    dir.write("two/shop/members.json", user);
    dir.write("three/store/users.json", user);
    for database in ["one/shop", "two/shop", "three/store"] {
        let order = r#"{"_id": 1, "note": "ida@example.com"}"#;
        dir.write(&format!("{database}/orders.json"), order);
    }
    dir
}

#[test]
fn json_that_is_held_as_text_cannot_hide_a_field() {
    let dir = with_users();
    let body = r#"[{\"to\": {\"email\": \"ida@example.com\", \"ssn\": \"OTHER\"}}]"#;
    let log = format!(r#"{{"_id": 1, "calls": [{{"body": "{body}"}}]}}"#);
    dir.write("one/shop/logs.json", log);
    let run = |lines: &str| {
        dir.write("m.toml", format!("[collections.'*'.fields]\n{lines}"));
        dir.run(&format!(
            "convert one -o out --overwrite --mapping m.toml {KEY}"
        ))
    };
    for refused in ["'**.ssn' = {drop = true}", "'**.ssn' = {mask = 'hash'}"] {
        let outcome = run(refused);
        let is_named = outcome.stderr.contains("within `calls[].body`");
        assert!(outcome.status == Some(1) && is_named, "{outcome:?}");
    }
    for accepted in [
        // The copy has its token.
        "'**.email' = {mask = 'hash'}",
        "'**.ssn' = {drop = true}\n'calls[].body' = {drop = true}",
        "'**.ssn' = {drop = true}\n'calls[].body' = {drop = false}",
    ] {
        let outcome = run(accepted);
        assert_eq!(outcome.status, Some(0), "{outcome:?}");
    }
    dir.ok("convert one -o again --mapping out/mapping.toml");
}

#[test]
fn a_rename_is_caught_behind_an_empty_or_unread_collection() {
    let dir = with_users();
    dir.write("two/shop/users.json", "");
    let fields = "ssn = {drop = true}\nemail = {mask = 'hash'}";
    dir.write(
        "m.toml",
        format!("[collections.'shop.users'.fields]\n{fields}"),
    );
    dir.ok(&format!("convert one -o out --mapping m.toml {KEY}"));
    for mapping in ["m.toml", "out/mapping.toml --evolve"] {
        let command = format!("convert two -o next --mapping {mapping} {KEY}");
        dir.fails(&command, 1, "`shop.members` has it too");
    }
    let full = format!("--mapping out/mapping.toml {KEY}");
    dir.fails(&format!("cat two {full}"), 1, "`shop.members` has it too");
    let orders = format!("-o next --include orders --evolve {full}");
    dir.fails(&format!("convert three {orders}"), 1, "`store.users`");
    dir.ok(&format!("convert one {orders}"));
}

#[test]
fn damage_names_no_key_below_a_dropped_field() {
    let dir = Workdir::new();
    dir.write("t.json", r#"{"m": {"Bob Hansson": {"$date": "x"}}}"#);
    dir.write("m.toml", "[collections.t.fields]\nm = {drop = true}");
    dir.fails("plan t.json --mapping m.toml", 1, "field m: this is no");
    dir.fails("plan t.json", 1, "field m.Bob Hansson: this is no");
}
