//! `--union` joins the same-named collections of several databases.

use serde_json::{Value, json};

use crate::harness::Workdir;

const UNION: &str = "--union tenant_* --format csv";

/// Both tenants have the users 1 and 2, and only `tenant_a` has a third. An order of each refers to
/// that one.
fn tenants() -> Workdir {
    let dir = Workdir::new();
    let user = |id: u32| format!(r#"{{"_id":{id},"email":"{id}@example.org"}}"#);
    let order = |id: u32| format!(r#"{{"_id":{id},"items":[{{"userId":{id}}}]}}"#);
    for (tenant, users) in [("tenant_a", 3), ("tenant_b", 2)] {
        let users: String = (1..=users).map(user).collect();
        dir.write(&format!("in/{tenant}/users.json"), users);
        let orders: String = (1..=3).map(order).collect();
        dir.write(&format!("in/{tenant}/orders.json"), orders);
    }
    dir.write("in/platform/users.json", r#"{"_id":1}"#);
    dir
}

fn lines(dir: &Workdir, table: &str) -> Vec<String> {
    let text = dir.read(&format!("out/csv/{table}/part-00000.csv"));
    let text = String::from_utf8(text).unwrap().replace('"', "");
    text.lines().map(String::from).collect()
}

fn target(dir: &Workdir, target: &str) -> Value {
    dir.manifest("out")["targets"][target].clone()
}

#[test]
fn the_database_leads_every_key() {
    let dir = tenants();
    dir.ok(&format!("convert in -o out {UNION}"));
    dir.ok("verify out in");
    let users = lines(&dir, "tenant/users");
    assert_eq!(users[0], "_database,_id,email");
    assert_eq!(
        users[3..5],
        ["tenant_a,3,3@example.org", "tenant_b,1,1@example.org"]
    );
    assert_eq!(
        lines(&dir, "tenant/orders_items")[0],
        "_database,orders_id,position,user_id"
    );
    assert_eq!(lines(&dir, "platform/users"), ["_id", "1"]);
    let ddl = dir.ok("ddl in --union tenant_* -t postgres --mapping out/mapping.toml");
    assert_eq!(
        target(&dir, "duckdb")["tables"][1]["key"],
        json!(["_database", "_id"])
    );
    assert_eq!(ddl, dir.ok("ddl --mapping out/mapping.toml -t postgres"));
}

#[test]
fn verify_finds_a_document_that_has_moved_to_another_database() {
    let dir = tenants();
    dir.ok(&format!("convert in -o out {UNION}"));
    std::fs::rename(dir.path("in/tenant_b"), dir.path("in/tenant_c")).unwrap();
    assert_eq!(dir.run("verify out in").status, Some(1));
}

#[test]
fn a_reference_stays_within_its_database() {
    for memory in ["", "--memory 1MB"] {
        let dir = tenants();
        dir.ok(&format!("convert in -o out {UNION} -t postgres {memory}"));
        let references = target(&dir, "postgres")["references"].clone();
        assert_eq!(references.as_array().unwrap().len(), 1);
        let reference = &references[0];
        assert_eq!(reference["to"]["schema"], "tenant");
        assert_eq!(reference["within"], json!(["_database", "_database"]));
        assert_eq!([&reference["values"], &reference["orphans"]], [6, 1]);
    }
}

#[test]
fn an_index_is_led_by_the_database_and_unique_only_if_all_have_it_so() {
    for (other, is_unique) in [(true, true), (false, false)] {
        let dir = Workdir::new();
        for (tenant, unique) in [("tenant_a", true), ("tenant_b", other)] {
            let user = bson::doc! { "_id": 1, "email": "a" };
            dir.write_bson(&format!("in/{tenant}/users.bson"), [user]);
            let index = json!({"name": "by_email", "key": {"email": 1}, "unique": unique});
            let metadata = json!({"indexes": [index]}).to_string();
            dir.write(&format!("in/{tenant}/users.metadata.json"), metadata);
        }
        dir.ok(&format!("convert in -o out {UNION} -t postgres"));
        let index = &target(&dir, "postgres")["indexes"][0];
        assert_eq!(index["columns"], json!(["_database", "email"]));
        assert_eq!(index["unique"], is_unique);
    }
}

#[test]
fn only_a_repeat_within_one_database_is_a_duplicate() {
    let dir = Workdir::new();
    dir.write("in/tenant_a/t.json", r#"{"_id":1,"n":1} {"_id":1,"n":2}"#);
    dir.write(
        "in/tenant_b/t.json",
        r#"{"_id":1,"n":3,"_database":"its own"}"#,
    );
    dir.ok(&format!("convert in -o out {UNION} --duplicates first"));
    assert_eq!(
        lines(&dir, "tenant/t")[1..],
        ["tenant_a,1,1", "tenant_b,1,3"]
    );
    assert!(lines(&dir, "tenant/t_overflow")[1].contains("its own"));
    dir.ok("verify out in");
    dir.ok(&format!("convert in -o out --overwrite {UNION}"));
    assert_eq!(lines(&dir, "tenant/t")[0], "_row,_database,_id,n");
    dir.ok("verify out in");
}

#[test]
fn patterns_and_a_chosen_key_hold_for_a_later_tenant() {
    let dir = tenants();
    dir.write(
        "m.toml",
        "[collections.'tenant_*.users']\nprimary_key = ['email']\n\
         [collections.'tenant_*.orders'.fields]\n'**.userId'.drop = true\n\
         [collections.'tenant_[a].orders'.fields]\n'**.userId'.drop = false",
    );
    dir.ok(&format!("convert in -o first {UNION} --mapping m.toml"));
    dir.write(
        "in/tenant_c/users.json",
        r#"{"_id":1,"email":"1@example.org","n":5}"#,
    );
    let later = "convert in -o out --evolve --mapping first/mapping.toml";
    dir.fails(later, 2, "pass --union 'tenant_*'");
    dir.ok(&format!("{later} {UNION}"));
    dir.ok("verify out in");
    let users = lines(&dir, "tenant/users");
    assert_eq!(
        [&users[0], &users[6]],
        ["_database,email,_id,n", "tenant_c,1@example.org,1,5"]
    );
    assert_eq!(
        lines(&dir, "tenant/orders_items")[0],
        "_database,orders_id,position"
    );
}

#[test]
fn the_steps_for_many_machines_join_and_evolve_as_one_does() {
    let dir = tenants();
    dir.ok(&format!("convert in -o first {UNION}"));
    dir.write("in/tenant_c/users.json", r#"{"_id":1,"n":5}"#);
    let options = format!("in {UNION} --evolve --mapping first/mapping.toml");
    dir.ok(&format!("convert {options} -o one"));
    let step = |command: &str| dir.ok(&format!("{command} {options} -o out --work work"));
    for command in ["profile --part 1/2", "profile --part 2/2", "merge-profiles"] {
        step(command);
    }
    for command in ["convert --part 1/2", "convert --part 2/2", "merge-parts"] {
        step(command);
    }
    dir.ok("verify out in");
    assert_eq!(dir.read("out/mapping.toml"), dir.read("one/mapping.toml"));
    let references = &target(&dir, "duckdb")["references"];
    assert_eq!(references[0]["orphans"], 1);
    assert_eq!(
        *references,
        dir.manifest("one")["targets"]["duckdb"]["references"]
    );
}

#[test]
fn a_pattern_that_cannot_work_is_refused() {
    let dir = tenants();
    let convert = "convert in -o out --union";
    dir.fails(&format!("{convert} shop_*"), 2, "matches no database");
    dir.fails(
        &format!("{convert} tenant_* --collection t"),
        2,
        "does not go with --union",
    );
    dir.fails(
        "files in -o out --union tenant_*",
        2,
        "does not take --union",
    );
    dir.write("in/tenant/t.json", "{}");
    dir.fails(&format!("{convert} tenant_*"), 2, "would be named `tenant`");
}

#[test]
fn a_filter_can_name_the_union_or_one_of_its_databases() {
    let dir = tenants();
    let filters = "--where tenant.users:{_id:{$gt:1}} --where tenant_a.users:{_id:3}";
    dir.ok(&format!("convert in -o out {UNION} {filters}"));
    let users = lines(&dir, "tenant/users");
    assert_eq!(
        users[1..],
        ["tenant_a,3,3@example.org", "tenant_b,2,2@example.org"]
    );
    dir.ok("verify out in");
}
