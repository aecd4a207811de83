//! Entries that apply to many collections, and paths that apply at any depth.

use super::{converted, refused, table};
use crate::harness::Workdir;

const USER: &str = r#"{"_id":1,"email":"SECRET","n":1,"card":{"email":"SECRET","no":2}}"#;

/// Two tenants with users and orders.
fn tenants(mapping: &str) -> Workdir {
    let dir = Workdir::new();
    for tenant in ["tenant_a", "tenant_b"] {
        dir.write(&format!("in/{tenant}/users.json"), USER);
        dir.write(&format!("in/{tenant}/orders.json"), r#"{"_id":1,"n":[5]}"#);
    }
    dir.write("m.toml", mapping);
    dir
}

fn header(dir: &Workdir, name: &str) -> String {
    table(dir, name).remove(0)
}

#[test]
fn a_drop_for_a_pattern_holds_for_a_later_tenant() {
    for name in ["'*'", "users", "'tenant_*.users'"] {
        let dir = tenants(&format!(
            "[collections.{name}.fields]\n'**.email'.drop = true"
        ));
        dir.ok("convert in -o first --mapping m.toml");
        dir.write("in/tenant_c/users.json", USER);
        dir.ok("convert in -o out --format csv --mapping first/mapping.toml --evolve");
        dir.ok("verify out in");
        for tenant in ["tenant_a", "tenant_c"] {
            assert_eq!(header(&dir, &format!("{tenant}/users")), "_id,n,card_no");
        }
        let planned = dir.ok("plan in --mapping first/mapping.toml");
        assert_eq!(planned.as_bytes(), dir.read("out/mapping.toml"));
        assert!(!dir.ok("ddl --mapping out/mapping.toml").contains("email"));
    }
}

#[test]
fn a_drop_at_any_depth_reaches_into_json_and_maps() {
    let documents = r#"{"_id":1,"a":[[{"pin":"SECRET","b":{"pin":"SECRET","c":1}}]],"by":{"7":{"pin":"SECRET"}}}"#;
    for layout in ["auto", "json", "native"] {
        let mapping = format!(
            "[options]\nnested = '{layout}'\nkeep_document = true\n\
             [collections.t.fields]\n'**.pin'.drop = true"
        );
        let dir = converted(documents, &mapping);
        assert!(!table(&dir, "t").concat().contains("SECRET"), "{layout}");
        assert!(String::from_utf8_lossy(&dir.read("out/mapping.toml")).contains("\"**.pin\" ="));
    }
}

#[test]
fn the_more_specific_entry_wins_key_by_key() {
    let dir = tenants(
        "[collections.'*'.fields]\n\
         n = { column = 'any', type = 'int64', not_null = true }\n\
         '**.email'.drop = true\n\
         '**.no'.column = 'number'\n\
         [collections.'tenant_*.users'.fields]\n\
         n.column = 'count'\n\
         [collections.'tenant_b.users'.fields]\n\
         n.not_null = false\n\
         email.column = 'still_dropped'\n\
         'card.email'.drop = false",
    );
    let mut mapping = "m.toml";
    // The full mapping says the same again.
    for out in ["first", "out"] {
        dir.ok(&format!(
            "convert in -o {out} --format csv --mapping {mapping}"
        ));
        dir.ok(&format!("verify {out} in"));
        mapping = "first/mapping.toml";
    }
    assert_eq!(dir.read("first/mapping.toml"), dir.read("out/mapping.toml"));
    assert_eq!(header(&dir, "tenant_a/users"), "_id,count,number");
    assert_eq!(
        header(&dir, "tenant_b/users"),
        "_id,count,card_email,number"
    );
    assert_eq!(header(&dir, "tenant_a/orders_n"), "orders_id,position,n");
    let ddl = dir.ok("ddl --mapping out/mapping.toml");
    assert_eq!(ddl.matches("\"count\" BIGINT").count(), 2, "{ddl}");
    assert_eq!(ddl.matches("\"count\" BIGINT NOT NULL").count(), 1, "{ddl}");
}

#[test]
fn a_pattern_must_apply_somewhere() {
    let cases = [
        ("'*'", "'**.emial'.drop = true", "did you mean `**.email`"),
        (
            "'*'",
            "emial.column = 'a'",
            "no document of `*` has `emial`",
        ),
        ("'*'", "n.length = 5", "`length` does not apply to `n`"),
        (
            "'shop_*.users'",
            "n.drop = true",
            "no collection `shop_*.users`",
        ),
    ];
    for (name, line, message) in cases {
        let dir = tenants(&format!("[collections.{name}.fields]\n{line}"));
        dir.fails("convert in -o out --mapping m.toml", 1, message);
    }
    let within_text =
        "[collections.t.fields]\nj.type = 'json'\n'**.pin' = { drop = true, optional = true }";
    refused(
        r#"{"_id":1,"j":"{\"pin\":1}"}"#,
        within_text,
        "holds its JSON as text",
    );
}

#[test]
fn a_mapping_works_with_a_narrower_selection() {
    let dir = tenants(
        "[collections.'tenant_b.users'.fields]\nemail.drop = true\n\
         [collections.orders.fields]\nn.table = 'lines'\n\
         [collections.'*'.fields]\n'card.no'.drop = true",
    );
    dir.ok("convert in -o all --mapping m.toml");
    for mapping in ["m.toml", "all/mapping.toml"] {
        for include in ["tenant_a.users", "tenant_a.orders"] {
            let convert = "convert in -o out --overwrite --mapping";
            let summary = dir.ok(&format!("{convert} {mapping} --include {include}"));
            assert!(!summary.contains("tenant_b"), "{summary}");
        }
    }
}

#[test]
fn a_pattern_that_matches_no_more_still_guards_its_drop() {
    let dir = tenants("[collections.'tenant_*.users'.fields]\n'**.email'.drop = true");
    dir.ok("convert in -o first --mapping m.toml");
    dir.write("renamed/client_a/users.json", USER);
    let convert = "convert renamed -o out --mapping first/mapping.toml --evolve";
    dir.fails(convert, 1, "`**.email` is dropped from `tenant_*.users`");
}

#[test]
fn a_drop_of_version_1_holds_for_a_new_namesake() {
    let dir = tenants("");
    let mut full = dir.ok("plan in --include users --nested tables --mixed split");
    full = full.replace("format_version = 2", "format_version = 1");
    dir.write(
        "m.toml",
        full.replace("\nemail = { ", "\nemail = { drop = true, "),
    );
    dir.write("in/tenant_c/users.json", USER);
    dir.ok("convert in -o out --format csv --mapping m.toml --evolve");
    assert_eq!(header(&dir, "tenant_c/users"), "_id,n");
}
