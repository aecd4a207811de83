//! Shaping the schema: mappings written by hand, full ones, `plan`, `ddl` and `inspect`.

use serde_json::{Value, json};

use crate::harness::Workdir;

/// Converts JSON Lines, as the collection `t`, to CSV under a mapping, and verifies the result.
fn converted(documents: &str, mapping: &str) -> Workdir {
    let dir = Workdir::new();
    dir.write("t.json", documents);
    dir.write("m.toml", mapping);
    dir.ok("convert t.json -o out --format csv --mapping m.toml");
    dir.ok("verify out t.json");
    dir
}

/// A table's lines, without quotes.
fn table(dir: &Workdir, name: &str) -> Vec<String> {
    let text = String::from_utf8(dir.read(&format!("out/csv/{name}/part-00000.csv"))).unwrap();
    text.lines().map(|line| line.replace('"', "")).collect()
}

fn refused(documents: &str, mapping: &str, message: &str) {
    let dir = Workdir::new();
    dir.write("t.json", documents);
    dir.write("m.toml", mapping);
    dir.fails("convert t.json -o out --mapping m.toml", 1, message);
}

const ORDER: &str =
    r#"{"_id":1,"no":"A7","buyer":{"name":"Al","geo":{"lat":1.5}},"items":[{"sku":"x"}]}"#;

#[test]
fn children_follow_a_renamed_table_and_a_chosen_key() {
    let mapping = r#"
        [collections.t]
        table = "orders"
        primary_key = ["no", "buyer.name"]
        [collections.t.fields]
        items = { keys = { position = "line" } }
        "items[].sku" = { column = "article" }"#;
    let dir = converted(ORDER, mapping);
    assert_eq!(table(&dir, "orders"), ["no,buyer_name,_id", "A7,Al,1"]);
    assert_eq!(
        table(&dir, "orders_items"),
        ["orders_no,orders_buyer_name,line,article", "A7,Al,0,x"]
    );
}

#[test]
fn a_json_column_can_have_subfields_beside_it() {
    let dir = converted(
        ORDER,
        "[collections.t.fields]\nbuyer = { layout = 'json', extract = ['geo.lat'] }",
    );
    assert_eq!(
        table(&dir, "t"),
        [
            "_id,no,buyer,buyer_geo_lat",
            "1,A7,{name:Al,geo:{lat:1.5}},1.5"
        ]
    );
}

#[test]
fn a_map_can_be_forced_or_forbidden() {
    let dir = converted(
        r#"{"_id":1,"a":{"en":1},"b":{"2026":2}}"#,
        "[collections.t.fields]\na.map = true\nb.map = false",
    );
    assert_eq!(table(&dir, "t_a"), ["t_id,position,key,value", "1,0,en,1"]);
    assert_eq!(table(&dir, "t_b"), ["t_id,_2026", "1,2"]);
}

#[test]
fn a_change_of_type_converts_what_is_exact_and_overflows_the_rest() {
    let documents = r#"{"_id":1,"n":"42","at":"2026-01-02T03:04:05+01:00","price":0.1,"code":"abc"}
        {"_id":2,"n":"042","at":"soon","price":0.125,"code":"abcdé"}"#;
    let mapping = "[collections.t.fields]\nn.type = 'int'\nat.type = 'date'\nprice.type = 'decimal(9,2)'\ncode.length = 4";
    let dir = converted(documents, mapping);
    assert_eq!(
        table(&dir, "t")[1..],
        [
            "1,42,2026-01-02 02:04:05.000,0.10,abc",
            "2,NULL,NULL,NULL,abcd"
        ]
    );
    let overflow = table(&dir, "t_overflow");
    assert_eq!(
        (overflow.len(), overflow[1].as_str()),
        (5, "2,0,0,/n,does not convert exactly,042")
    );
}

#[test]
fn a_dropped_value_is_nowhere_in_the_output() {
    let documents = r#"{"_id":1,"pin":"SECRET","cards":[{"no":"SECRET","kind":"a\u0000"}],"by":{"7":{"pin":"SECRET","n":1}}}
        {"_id":2,"cards":{"no":"SECRET"},"pin":"SECRET","pin":"SECRET"}"#;
    let drops =
        "[collections.t.fields]\npin.drop = true\n'cards[].no'.drop = true\n'by.*.pin'.drop = true";
    for layout in ["tables", "flatten", "json", "native"] {
        let dir = converted(
            documents,
            &format!("[options]\nnested = '{layout}'\nkeep_document = true\n{drops}"),
        );
        dir.ok("convert t.json -o all -t all --compression none --mapping out/mapping.toml");
        let manifest = dir.manifest("all");
        let tables = manifest["targets"]
            .as_object()
            .unwrap()
            .values()
            .flat_map(|plan| plan["tables"].as_array().unwrap());
        let files = tables
            .map(|table| &table["files"])
            .chain([&manifest["other_files"]])
            .flat_map(|files| files.as_array().unwrap());
        for file in files
            .map(|file| file.as_str().unwrap())
            .chain(["manifest.json"])
        {
            assert!(
                !String::from_utf8_lossy(&dir.read(&format!("all/{file}"))).contains("SECRET"),
                "{layout}: {file}"
            );
        }
    }
}

#[test]
fn a_typo_gets_its_line_and_a_suggestion() {
    let fields = |line: &str| format!("[collections.t.fields]\n{line}");
    refused(
        ORDER,
        &fields("no = { colum = 'n' }"),
        "line 2: unknown field `colum`; did you mean `column`?",
    );
    refused(
        ORDER,
        &fields("no = { type = 'strng' }"),
        "line 2: `strng` is no type; did you mean `string`?",
    );
    refused(
        ORDER,
        &fields("'items.sku' = { column = 'n' }"),
        "line 2: no document of t has `items.sku`; did you mean `items[].sku`?",
    );
    refused(
        ORDER,
        "\n[collections.tt]\ntable = 'x'",
        "line 2: the input has no collection `tt` for this entry; did you mean `t`?",
    );
    refused(ORDER, "format_version = 2", "upgrade");
}

#[test]
fn data_that_violates_the_mapping_fails_and_names_the_document() {
    let documents = r#"{"_id":"a","n":1,"m":1} {"_id":"b","n":1}"#;
    refused(
        documents,
        "[collections.t.fields]\nm.not_null = true",
        r#"document 2 (_id "b") has no value for `m`"#,
    );
    refused(
        documents,
        "[collections.t]\nprimary_key = ['n']",
        "document 2 repeats an earlier `n`",
    );
    refused(
        documents,
        "[collections.t.fields]\nn.column = 'x'\nm.column = 'X'",
        "two columns of one table are named",
    );
}

#[test]
fn an_unedited_mapping_gives_the_same_tables_with_or_without_the_data() {
    let dir = Workdir::with_fixtures();
    for layout in ["tables", "flatten", "json", "native"] {
        dir.ok(&format!(
            "convert dumps/dump -o plain --overwrite --nested {layout}"
        ));
        assert_eq!(
            dir.ok(&format!("plan dumps/dump --nested {layout}"))
                .as_bytes(),
            dir.read("plain/mapping.toml")
        );
        dir.ok("convert dumps/dump -o pinned --overwrite --mapping plain/mapping.toml");
        let tables = |out| -> Vec<Value> {
            let tables = dir.manifest(out)["targets"]["duckdb"]["tables"]
                .as_array()
                .unwrap()
                .clone();
            let is_real = |table: &Value| table["role"] != "overflow" || table["rows"] != 0;
            tables
                .into_iter()
                .filter(is_real)
                .map(|table| {
                    let file = dir.read(&format!("{out}/{}", table["files"][0].as_str().unwrap()));
                    json!([table["name"], table["columns"], file])
                })
                .collect()
        };
        assert!(tables("plain") == tables("pinned"), "{layout}");
        assert_eq!(
            dir.ok("ddl --mapping plain/mapping.toml").as_bytes(),
            dir.read("pinned/duckdb/schema.sql")
        );
    }
}

#[test]
fn a_full_mapping_holds_until_it_is_updated() {
    let dir = Workdir::new();
    dir.write(
        "old/t.json",
        r#"{"_id":1,"userId":5,"items":[{"n":1}],"seen":{"a":1}}"#,
    );
    dir.write("t.json", r#"{"_id":2,"user_id":"new","userId":"five","items":[{"n":4000000000,"position":"left"}],"seen":{"al@example.org":1}}"#);
    dir.write("old.toml", dir.ok("plan old/t.json"));

    let outgrown = dir.run("convert t.json -o out --format csv --mapping old.toml");
    assert!(
        outgrown.status == Some(3)
            && outgrown
                .stdout
                .contains("t: user_id has 1 value in t_overflow: not in the mapping"),
        "{outgrown:?}"
    );
    assert!(!String::from_utf8_lossy(&dir.read("out/manifest.json")).contains("example.org"));
    assert_eq!(
        (table(&dir, "t"), table(&dir, "t_overflow").len()),
        (vec!["_id,user_id".into(), "2,NULL".into()], 6)
    );
    dir.ok("verify out t.json");

    let updated = dir.run("plan t.json --mapping old.toml");
    assert!(
        updated.stderr.contains("+ t: user_id = ") && updated.stderr.contains("~ t: items[].n = "),
        "{updated:?}"
    );
    dir.write("new.toml", updated.stdout);
    dir.ok("convert t.json -o out --overwrite --format csv --mapping new.toml");
    assert_eq!(
        table(&dir, "t"),
        ["_id,user_id,user_id_string,user_id_2", "2,NULL,five,new"]
    );
    assert_eq!(
        table(&dir, "t_items"),
        ["t_id,position,n,position_2", "2,0,4000000000,left"]
    );
}

#[test]
fn a_layout_can_be_changed_in_a_full_mapping() {
    let dir = Workdir::new();
    dir.write("t.json", ORDER);
    for (from, to, tables) in [
        ("tables", "json", 3),
        ("json", "tables", 4),
        ("native", "flatten", 2),
        ("flatten", "native", 3),
    ] {
        let full = dir
            .ok(&format!("plan t.json --nested {from}"))
            .replace(r#"buyer = { layout = "flatten" }"#, "buyer = {  }");
        let edited = full
            .replace("\nbuyer = { ", &format!("\nbuyer = {{ layout = \"{to}\", "))
            .replace(",  }", " }");
        dir.write("m.toml", edited);
        dir.ok("convert t.json -o out --overwrite --strict --mapping m.toml");
        dir.ok("verify out t.json");
        assert_eq!(
            dir.manifest("out")["targets"]["duckdb"]["tables"]
                .as_array()
                .unwrap()
                .len(),
            tables,
            "{from} to {to}"
        );
    }
}

#[test]
fn a_targets_own_type_goes_into_its_ddl_alone() {
    let dir = Workdir::new();
    dir.write("t.json", ORDER);
    dir.write(
        "m.toml",
        "[collections.t.fields]\nno = { sql_type = { postgres = 'CITEXT' }, length = 9, not_null = true }",
    );
    assert!(
        dir.ok("ddl t.json --mapping m.toml -t postgres")
            .contains(r#""no" CITEXT NOT NULL"#)
    );
    assert!(
        dir.ok("ddl t.json --mapping m.toml -t mysql")
            .contains("`no` VARCHAR(9)")
    );
    dir.fails("ddl --mapping m.toml", 2, "is no full mapping");
}

#[test]
fn inspect_shows_each_path_and_says_when_it_is_a_sample() {
    let dir = Workdir::new();
    dir.write(
        "t.json",
        r#"{"_id":1,"a":{"n":1}} {"_id":2,"a":{"n":"x"}} {"_id":3,"a":{"n":2}} {"_id":4,"a":{},"late":true}"#,
    );
    let all: Value = serde_json::from_str(&dir.ok("inspect t.json --json")).unwrap();
    let field = &all["collections"][0]["fields"][2];
    assert_eq!(
        (&field["path"], &field["null_fraction"]),
        (&json!("a.n"), &json!(0.25))
    );
    assert_eq!(
        (&field["types"][0]["count"], &field["samples"]),
        (&json!(2), &json!(["1", "\"x\"", "2"]))
    );
    assert_eq!(field["columns"][1]["column"], "n_string");
    let sample = dir.ok("inspect t.json --sample 3");
    assert!(
        sample.contains("int 67%, string 33%")
            && sample.contains("This is a sample")
            && !sample.contains("late "),
        "{sample}"
    );
}

#[test]
fn an_unedited_mapping_keeps_an_embedding_beside_flattened_subdocuments() {
    let dir = Workdir::new();
    dir.write_bson(
        "t.bson",
        [
            bson::doc! {"_id": 1, "a": vec![0.5; 64]},
            bson::doc! {"_id": 2, "a": {"b": 1}},
        ],
    );
    dir.write("m.toml", dir.ok("plan t.bson --nested flatten"));
    let ddl = dir.ok("ddl t.bson --mapping m.toml");
    assert!(
        ddl.contains("DOUBLE[]") && ddl.contains("\"a_b\"") && !ddl.contains("\"t_a\""),
        "{ddl}"
    );
}

#[test]
fn a_pinned_decimal_only_widens() {
    let dir = Workdir::new();
    dir.write("t.json", r#"{"_id":1,"n":{"$numberDecimal":"1.25"}}"#);
    dir.write("m.toml", dir.ok("plan t.json"));
    dir.write("t.json", r#"{"_id":1,"n":{"$numberDecimal":"1.2345"}}"#);
    assert!(
        dir.ok("plan t.json --mapping m.toml")
            .contains("decimal(38,4)")
    );
}

/// Writes the full mapping of `input` to `m.toml`, with `more` after it.
fn pin(dir: &Workdir, input: &str, more: &str) {
    dir.write("m.toml", dir.ok(&format!("plan {input}")) + more);
}

#[test]
fn a_drop_beside_a_full_mapping_is_never_ignored() {
    let dir = Workdir::new();
    dir.write("in/shop/t.json", r#"{"_id":1,"email":"a"}"#);
    dir.write("in/shop/none.json", "");
    let convert = "convert in -o out --overwrite --mapping m.toml";
    pin(&dir, "in", "[collections.t.fields]\nemail.drop = true");
    dir.fails(
        convert,
        1,
        "`shop.t` has an entry of its own, which does not drop `email`",
    );
    pin(&dir, "in", "[collections.t]\ntable = 'x'");
    dir.fails(convert, 1, "`shop.t` has an entry of its own; move");
    pin(
        &dir,
        "in",
        "[collections.'shop.tt'.fields]\nemail.drop = true",
    );
    dir.fails(convert, 1, "the input has no collection `shop.tt`");
    pin(&dir, "in", "emial.drop = true");
    assert!(
        dir.ok(&format!("{convert} --exclude none"))
            .contains("emial is dropped, but no document has it")
    );
}

#[test]
fn an_updated_mapping_takes_in_the_entries_written_by_hand() {
    let dir = Workdir::new();
    dir.write("in/shop/t.json", ORDER);
    pin(&dir, "in", "[collections.new.fields]\nno.drop = true");
    dir.write("in/shop/new.json", ORDER);
    dir.write("m.toml", dir.ok("plan in --mapping m.toml"));
    dir.ok("convert in -o out --mapping m.toml");
}

#[test]
fn the_choices_for_an_empty_collection_are_kept() {
    let dir = converted(
        "",
        "[collections.t]\nprimary_key = ['no']\nfields.no = { column = 'number', length = 9 }",
    );
    assert_eq!(
        dir.ok("plan t.json --mapping m.toml").as_bytes(),
        dir.read("out/mapping.toml")
    );
    dir.write("t.json", ORDER);
    assert!(
        dir.ok("ddl t.json --mapping out/mapping.toml")
            .contains(r#""number" VARCHAR(9) NOT NULL"#)
    );
}

#[test]
fn a_value_that_would_break_the_sql_is_refused() {
    let cases = [
        ("items.keys.position = ''", "line 2: a name cannot be empty"),
        (
            "'buyer.name'.column = ''\nbuyer.layout = 'native'",
            "line 2: a name cannot be empty",
        ),
        (
            "items.keys.postion = 'n'",
            "line 2: t_items has no generated column `postion`; did you mean `position`?",
        ),
        ("no.length = 0", "a length is from 1"),
        ("no.length = 5000000000000000000", "a length is from 1"),
        ("no.sql_type.duckdb = ''", "an SQL type cannot be empty"),
    ];
    for (line, message) in cases {
        refused(ORDER, &format!("[collections.t.fields]\n{line}"), message);
    }
}

#[test]
fn a_key_gives_way_only_where_the_mapping_says_so() {
    let dir = Workdir::new();
    dir.write("old/t.json", r#"{"_id":"a","no":"b "}"#);
    dir.write("t.json", r#"{"_id":"a ","no":"b"}"#);
    pin(&dir, "old", "");
    dir.ok("ddl t.json -t postgres --mapping m.toml");
    dir.fails(
        "convert t.json -o out -t all --mapping m.toml",
        1,
        "sqlserver cannot have this primary key",
    );

    let updated = dir.run("plan t.json --mapping m.toml");
    assert!(
        updated
            .stderr
            .contains(r#"~ t: row_number_for = ["sqlserver", "redshift"]"#),
        "{updated:?}"
    );
    assert_eq!(updated.stdout, dir.ok("plan t.json"));
    dir.write("m.toml", updated.stdout);
    for input in ["t.json", "old", ""] {
        assert!(
            dir.ok(&format!("ddl {input} -t sqlserver --mapping m.toml"))
                .contains("[_row]"),
            "{input}"
        );
    }

    dir.write("chosen.toml", "[collections.t]\nprimary_key = ['no']");
    dir.write("m.toml", dir.ok("plan old --mapping chosen.toml"));
    for mapping in ["chosen.toml", "m.toml"] {
        dir.fails(
            &format!("ddl old -t sqlserver --mapping {mapping}"),
            1,
            "end in a space",
        );
    }
}

#[test]
fn a_pinned_type_that_falls_back_has_been_outgrown() {
    let dir = Workdir::new();
    dir.write("old/t.json", r#"{"_id":1,"a":[0.5]}"#);
    let cases = [
        ("mysql", r#"{"_id":1,"a":[2083.0322947900847]}"#),
        ("clickhouse", r#"{"_id":1,"a":[0.5]} {"_id":2}"#),
    ];
    for (target, documents) in cases {
        dir.write("t.json", documents);
        pin(&dir, "old --nested native", "");
        let convert =
            |input| format!("convert {input} -o out --overwrite -t {target} --mapping m.toml");
        dir.ok(&convert("old"));
        let outcome = dir.run(&convert("t.json"));
        assert!(
            outcome.status == Some(3) && outcome.stdout.contains("t: a has another type"),
            "{outcome:?}"
        );
        let changed = dir.read(&format!("out/{target}/schema.sql"));
        dir.write("m.toml", dir.ok("plan t.json --mapping m.toml"));
        for input in ["t.json", "old"] {
            dir.ok(&convert(input));
            assert_eq!(dir.read(&format!("out/{target}/schema.sql")), changed);
        }
    }
}

#[test]
fn pinned_tables_stay_in_their_schema() {
    let dir = Workdir::new();
    dir.write("in/shop/t.json", r#"{"_id":1}"#);
    pin(&dir, "in", "");
    dir.write("in/depot/t.json", r#"{"_id":1}"#);
    let ddl = dir.ok("ddl in --mapping m.toml -t postgres");
    assert!(
        ddl.contains(r#"TABLE "t" "#) && ddl.contains(r#"TABLE "depot"."t" "#),
        "{ddl}"
    );
    assert!(
        dir.ok("ddl in --mapping m.toml")
            .contains("RESET schema;\nCREATE TABLE \"t\" ")
    );
    pin(&dir, "in", "");
    assert!(
        dir.ok("ddl in --include shop.t --mapping m.toml -t postgres")
            .contains(r#"TABLE "shop"."t" "#)
    );
}

#[test]
fn a_drop_is_not_lost_with_the_name_of_its_collection() {
    let dir = Workdir::new();
    for folder in ["in/shop", "renamed/store", "both/shop", "both/store"] {
        dir.write(
            &format!("{folder}/users.json"),
            r#"{"_id":1,"cards":[{"no":"SECRET"}]}"#,
        );
    }
    dir.write("in/shop/orders.json", r#"{"_id":1}"#);
    dir.write(
        "hand.toml",
        "[collections.users.fields]\n'cards[].no'.drop = true",
    );
    let full = dir.ok("plan in --mapping hand.toml");
    dir.write("m.toml", &full);
    for input in [
        "renamed",
        "both",
        "in --collection people",
        "in --collection orders",
    ] {
        for command in ["convert -o out", "plan"] {
            dir.fails(
                &format!("{command} {input} --mapping m.toml"),
                1,
                "`cards.no` is dropped from `shop.users`",
            );
        }
    }
    for drop in [true, false] {
        dir.write(
            "m.toml",
            format!("{full}[collections.'store.users'.fields]\n'cards[].no'.drop = {drop}"),
        );
        assert_eq!(
            dir.ok("ddl renamed --mapping m.toml").contains(r#""no""#),
            !drop
        );
    }
}

#[test]
fn an_absent_collection_is_reported_and_keeps_its_entry() {
    let dir = Workdir::new();
    dir.write("in/shop/a.json", ORDER);
    dir.write("in/shop/b.json", ORDER);
    pin(&dir, "in", "");
    assert!(
        dir.ok("convert in -o out --exclude b --mapping m.toml")
            .contains("shop.b is in the mapping, but was not")
    );
    assert_eq!(dir.read("out/mapping.toml"), dir.read("m.toml"));
}

#[test]
fn duplicates_first_is_not_recommended_to_those_who_pass_it() {
    let dir = Workdir::new();
    dir.write("t.json", r#"{"_id":1} {"_id":1} {"_id":"1"}"#);
    assert!(
        dir.ok("convert t.json -o all")
            .contains("--duplicates first")
    );
    let summary = dir.ok("convert t.json -o first --duplicates first");
    assert!(
        summary.contains("has 1 document left out for repeating") && summary.contains("row number"),
        "{summary}"
    );
    assert!(!summary.contains("--duplicates first"), "{summary}");
}

#[test]
fn a_full_mapping_refuses_another_case() {
    let dir = Workdir::new();
    dir.write("t.json", ORDER);
    pin(&dir, "t.json", "");
    dir.fails(
        "convert t.json -o out --mapping m.toml --case upper",
        1,
        "their case cannot change",
    );
    pin(&dir, "t.json --case upper", "");
    assert!(
        dir.ok("ddl t.json --mapping m.toml --case upper")
            .contains(r#""T_OVERFLOW""#)
    );
}

#[test]
fn a_choice_without_effect_is_refused() {
    let documents = format!(r#"{ORDER} {{"_id":2,"n":[1]}} {{"_id":3,"n":2}} {{"_id":4,"n":"3"}}"#);
    let cases = [
        (
            "n.type = 'string'",
            "`type` does not apply to `n`, whose lone values are rows of `n[]`",
        ),
        (
            "items.not_null = true",
            "`not_null` does not apply to `items`, which has no column of its own; set it on `items[]`",
        ),
        (
            "buyer.not_null = true",
            "`not_null` does not apply to `buyer`",
        ),
        (
            "buyer.sql_type.duckdb = 'TEXT'",
            "`sql_type` does not apply to `buyer`",
        ),
        ("buyer.column = 'b'", "`column` does not apply to `buyer`"),
        (
            "'buyer.name'.column = 'b'\nbuyer.layout = 'json'",
            "`column` does not apply to `buyer.name`, which lies inside",
        ),
        (
            "'items[].sku'.type = 'int'\n[options]\nnested = 'json'",
            "`type` does not apply to `items[].sku`",
        ),
        (
            "'buyer.name'.type = 'int'\nbuyer.layout = 'native'",
            "`type` does not apply to `buyer.name`, which is a part",
        ),
        (
            "buyer = { layout = 'json', type = 'int' }",
            "`type` does not apply to `buyer`, whose column is of type json",
        ),
        (
            "buyer = { layout = 'flatten', table = 'b' }",
            "`table` does not apply to `buyer`, which has no table",
        ),
        (
            "_id.length = 5",
            "`length` does not apply to `_id`, whose column is of type int",
        ),
    ];
    for (lines, message) in cases {
        refused(
            &documents,
            &format!("[collections.t.fields]\n{lines}"),
            &format!("line 2: in t, {message}"),
        );
    }
    let dir = converted(
        &documents,
        "[collections.t.fields]\nn = { type = 'string', from = ['int', 'string'] }",
    );
    assert_eq!(table(&dir, "t")[3..], ["3,NULL,2", "4,NULL,3"]);
    dir.write(
        "m.toml",
        dir.ok("plan t.json")
            .replace("\nitems = { ", "\nitems = { not_null = true, "),
    );
    dir.fails(
        "plan t.json --mapping m.toml",
        1,
        "`not_null` does not apply to `items`",
    );
}

#[test]
fn a_number_with_too_many_digits_has_outgrown_the_mapping() {
    let cases = [
        ("4000000000", "n.type = 'int32'", "too many digits"),
        ("4e9", "n.type = 'int32'", "too many digits"),
        (r#""4000000000""#, "n.type = 'int32'", "too many digits"),
        (
            r#"{"$numberDecimal":"1.234"}"#,
            "n.type = 'decimal(5,2)'",
            "too many digits",
        ),
        (
            r#"{"a":4000000000}"#,
            "n.extract = ['a']\n'n.a'.type = 'int32'",
            "n.a has values that its extracted column",
        ),
    ];
    for (value, lines, message) in cases {
        let dir = Workdir::new();
        dir.write("t.json", format!(r#"{{"_id":1,"n":{value}}}"#));
        dir.write("m.toml", format!("[collections.t.fields]\n{lines}"));
        let outcome = dir.run("convert t.json -o out --mapping m.toml");
        assert!(
            outcome.status == Some(3) && outcome.stdout.contains(message),
            "{value}: {outcome:?}"
        );
        dir.ok("verify out t.json");
    }
}

#[test]
fn a_decimal_whose_digits_are_unknown_says_what_it_got() {
    let dir = converted(
        ORDER,
        "[collections.t.fields]\n'buyer.geo.lat'.type = 'decimal'",
    );
    assert!(
        dir.ok("convert t.json -o again --mapping m.toml")
            .contains("buyer.geo.lat is decimal(38,9), as only")
    );
}

#[test]
fn an_updated_mapping_covers_both_dumps() {
    let pairs: String = (0..20)
        .map(|n| format!(r#"{{"_id":{n},"p":[1,2]}}"#))
        .collect();
    let nested = r#"{"_id":1,"s":{"a":1,"b":{"c":1}}}"#;
    let cases = [
        (
            &*pairs,
            "tables",
            r#"{"_id":1,"p":[1.5,2]}"#,
            r#""p_0" DOUBLE"#,
        ),
        (
            &pairs,
            "tables",
            r#"{"_id":1,"p":[1,2,3]}"#,
            r#"TABLE "t_p""#,
        ),
        (
            &pairs,
            "tables",
            r#"{"_id":1,"p":["a",null]}"#,
            r#""p_string""#,
        ),
        (
            &pairs,
            "tables",
            r#"{"_id":1,"p":[]} {"_id":2}"#,
            r#""p_count""#,
        ),
        (
            nested,
            "native",
            r#"{"_id":1,"s":{"a":1.5,"d":1}}"#,
            r#""a" DOUBLE"#,
        ),
        (
            nested,
            "native",
            r#"{"_id":1,"s":{"a":"x"}}"#,
            r#""s" JSON"#,
        ),
        (
            nested,
            "native",
            r#"{"_id":1,"s":{"a":[1]}}"#,
            r#""s" JSON"#,
        ),
        (nested, "native", r#"{"_id":1,"s":{"b":1}}"#, r#""s" JSON"#),
        (nested, "tables", r#"{"_id":"a"}"#, r#""t_id" VARCHAR"#),
        (nested, "tables", r#"{"_id":true}"#, r#""t_row""#),
        (nested, "tables", r#"{"_id":1} {"_id":1}"#, r#""t_row""#),
        (
            nested,
            "tables",
            r#"{"_id":1,"overflow":[1]}"#,
            r#"TABLE "t_overflow_2""#,
        ),
        (
            r#"{"_id":{"a":1}}"#,
            "tables",
            r#"{"_id":{"a":"x"}}"#,
            r#""_id_a_string""#,
        ),
    ];
    for (old, layout, new, expected) in cases {
        let dir = Workdir::new();
        dir.write("old/t.json", old);
        dir.write("new/t.json", new);
        pin(&dir, &format!("old --nested {layout}"), "");
        assert_ne!(
            dir.run("convert new -o out --mapping m.toml").status,
            Some(0),
            "{new}"
        );
        let updated = dir.run("plan new --mapping m.toml");
        assert!(
            updated.stderr.contains("Changes to the mapping"),
            "{new}: {updated:?}"
        );
        dir.write("m.toml", updated.stdout);
        let ddl = dir.ok("ddl --mapping m.toml");
        assert!(
            ddl.contains(expected) && !ddl.contains("_t_overflow"),
            "{new}: {ddl}"
        );
        for input in ["old", "new"] {
            dir.ok(&format!(
                "convert {input} -o out --overwrite --strict --mapping m.toml"
            ));
            dir.ok(&format!("verify out {input}"));
        }
    }
}

#[test]
fn an_optional_drop_waits_for_its_path() {
    let fields = |line: &str| format!("[collections.t.fields]\n{line}");
    refused(
        ORDER,
        &fields("'cards[].no'.drop = true"),
        "optional = true drops a path that may be absent",
    );
    refused(
        ORDER,
        &fields("no.optional = true"),
        "`optional` goes only with drop = true",
    );
    let dir = converted(
        ORDER,
        &fields("'cards[].no' = { drop = true, optional = true }"),
    );
    dir.write("m.toml", dir.read("out/mapping.toml"));
    let convert = "convert t.json -o out --overwrite --format csv --mapping m.toml";
    assert!(!dir.ok(convert).contains("is dropped"));
    dir.write(
        "t.json",
        r#"{"_id":1,"cards":[{"no":"SECRET","kind":"a"}]}"#,
    );
    assert_eq!(dir.run(convert).status, Some(3));
    assert_eq!(
        table(&dir, "t_overflow")[1],
        "1,0,0,/cards,not in the mapping,[{kind:a}]"
    );
}

#[test]
fn a_faulty_key_is_named_for_what_it_is() {
    refused(
        ORDER,
        "[collections.t]\nprimary_key = ['no', 'no']",
        "primary_key has `no` twice",
    );
    let dir = converted(
        r#"{"_id":{"ssn":1,"n":2}}"#,
        "[collections.t.fields]\n'_id.ssn'.drop = true",
    );
    assert!(
        dir.ok("convert t.json -o again --mapping m.toml")
            .contains("`_id.ssn` is dropped, without which `_id`")
    );
}
