//! What the Mapper does to a mapping file, and what it leaves as it is.

use serde_json::{Value, json};

use super::{Mapper, PEOPLE, assert_convert_agrees, column, field};
use crate::harness::Workdir;

#[test]
fn saving_keeps_comments_and_overwrites_no_one_elses_file() {
    let dir = Workdir::new();
    dir.write(
        "mapping.toml",
        "# Ours.\n[collections.people.fields]\n# Private.\nage = { drop = true } # Always.\n",
    );
    let mapper = Mapper::start(&dir, "--mapping mapping.toml --case upper");
    mapper
        .edit(json!({ "op": "rename", "spot": column("city"), "table": "PEOPLE", "name": "TOWN" }));
    assert_convert_agrees(&dir, &mapper);
    let saved = String::from_utf8(dir.read("mapping.toml")).unwrap();
    let kept = "# Private.\nage = { drop = true } # Always.\ncity = { column = \"TOWN\" }\n";
    assert!(
        saved.contains("# Ours.\n") && saved.contains(kept) && !saved.contains("name"),
        "{saved}"
    );

    dir.write("mapping.toml", "# Changed by hand.\n");
    assert!(
        mapper.act(json!("save"))["refusal"]
            .as_str()
            .unwrap()
            .contains("another program")
    );
    assert_eq!(mapper.act(Value::Null)["file_state"], "changed_elsewhere");
    let again = Mapper::start(&dir, "").act(json!("save"));
    assert_eq!(again["file"], "mapping.toml");
    assert_eq!(dir.read("mapping.toml"), b"# Changed by hand.\n");
    assert!(mapper.act(json!("load"))["ddl"].to_string().contains("AGE"));
}

/// The file's text after these edits, with a save after each.
fn saved_after(original: &str, edits: &[Value]) -> String {
    let dir = Workdir::new();
    dir.write("m.toml", original);
    let mapper = Mapper::start(&dir, "--mapping m.toml");
    for edit in edits {
        mapper.edit(edit.clone());
        assert_eq!(
            mapper.act(json!("save"))["refusal"],
            Value::Null,
            "{original}"
        );
    }
    assert_convert_agrees(&dir, &mapper);
    String::from_utf8(dir.read("m.toml")).unwrap()
}

fn keep(path: &str, on: bool) -> Value {
    json!({ "op": "keep", "path": path, "on": on })
}

#[test]
fn a_file_keeps_its_comments_in_each_of_tomls_forms() {
    let forms = [
        "# One.\n[collections.people.fields] # Two.\n# Three.\nage = { drop = true } # Four.\nname = {length=9}\n",
        "# One.\n[collections.people.fields] # Two.\n# Three.\nage.drop = true # Four.\nname.length = 9\n",
        "# One.\n[collections.people.fields.age] # Two.\n# Three.\ndrop = true # Four.\n[collections.people.fields.name]\nlength = 9\n",
        "# One.\r\n[collections.people] # Two.\r\n# Three.\r\nfields.age.drop = true # Four.\r\npinned = false\r\n",
        "# One.\n[collections] # Two.\n# Three.\npeople = { fields = { age = { drop = true } } } # Four.\n",
        "# One.\nformat_version = 1 # Two.\n[collections.people.fields]\n# Three.\nage = { drop = true } # Four.\n",
    ];
    let required = json!({ "op": "not_null", "spot": column("city"), "on": true });
    let longer = json!({ "op": "length", "spot": column("name"), "length": "20" });
    for form in forms {
        assert_eq!(
            saved_after(form, &[keep("age", true), keep("age", false)]),
            form
        );
        for edits in [
            &[keep("age", true)][..],
            &[required.clone(), longer.clone(), keep("age", true)],
        ] {
            let saved = saved_after(form, edits);
            for comment in ["# One.", "# Two.", "# Three.", "# Four."] {
                assert_eq!(saved.matches(comment).count(), 1, "{form}\n{saved}");
            }
            assert!(!saved.contains("drop") && saved.len() < 400, "{saved}");
            assert_eq!(saved.contains('\r'), form.contains('\r'));
        }
    }
}

#[test]
fn a_full_mapping_keeps_its_comments_and_its_order() {
    let dir = Workdir::new();
    dir.write("people.json", PEOPLE);
    let full = dir
        .ok("plan people.json")
        .replace("\ncity = ", "\n# One.\ncity = ")
        + "# Two.\n[collections.people.fields.gone]\ndrop = true # Three.\n";
    let layout = |name| json!({ "op": "layout", "path": "home", "layout": name });
    let saved = saved_after(
        &full,
        &[layout("json"), layout("table"), keep("city", false)],
    );
    assert!(
        saved.contains("# One.\ncity = ") && saved.contains("# Two.") && saved.contains("# Three."),
        "{saved}"
    );
}

#[test]
fn no_other_edit_takes_a_drop_or_a_mask_away() {
    let original =
        "[collections.people.fields]\n'home.zip' = { drop = true }\nscores.mask = false\n";
    let layout = |path, name| json!({ "op": "layout", "path": path, "layout": name });
    let edits = [
        layout("home", "map"),
        layout("home", "json"),
        layout("scores", "json"),
    ];
    let saved = saved_after(original, &edits);
    assert!(
        saved.contains("'home.zip' = { drop = true }\nscores.mask = false\n"),
        "{saved}"
    );
}

#[test]
fn a_pattern_is_never_edited_and_an_exception_to_it_shows() {
    let original = "[collections.'*'.fields]\n'**.zip' = { drop = true }\n_id.not_null = true\n";
    let dir = Workdir::new();
    dir.write("m.toml", original);
    let mapper = Mapper::start(&dir, "--mapping m.toml");
    let remark = |view: Value| field(&view, "home.zip")["patterns"][0].clone();
    let expected =
        json!({ "entry": "*", "line": r#""**.zip" = { drop = true }"#, "overruled": false });
    assert_eq!(remark(mapper.act(Value::Null)), expected);
    assert_eq!(
        remark(mapper.edit(keep("home.zip", true)))["overruled"],
        true
    );
    assert_convert_agrees(&dir, &mapper);
    let saved = String::from_utf8(dir.read("m.toml")).unwrap();
    assert!(
        saved.starts_with(original) && saved.contains("drop = false"),
        "{saved}"
    );
    mapper.edit(keep("home.zip", false));
    mapper.act(json!("save"));
    assert_eq!(dir.read("m.toml"), original.as_bytes());
}

#[cfg(unix)]
#[test]
fn saving_swaps_in_a_whole_file_behind_a_link() {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    let dir = Workdir::new();
    dir.write("real/m.toml", "# Ours.\n");
    fs::set_permissions(dir.path("real/m.toml"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real/m.toml", dir.path("m.toml")).unwrap();
    let old = fs::File::open(dir.path("m.toml")).unwrap();
    Mapper::start(&dir, "--mapping m.toml --case upper").act(json!("save"));
    assert_eq!(std::io::read_to_string(old).unwrap(), "# Ours.\n");
    assert!(
        dir.path("m.toml").is_symlink()
            && String::from_utf8_lossy(&dir.read("m.toml")).contains("upper")
    );
    assert_eq!(
        dir.path("m.toml").metadata().unwrap().permissions().mode() & 0o777,
        0o640
    );
}

#[test]
fn a_masked_column_has_the_type_of_its_tokens() {
    let dir = Workdir::new();
    dir.write("key", "a key of sixteen letters");
    let mapper = Mapper::start(&dir, "--mask-key-file key");
    let mask = |mask: Value| mapper.edit(json!({ "op": "mask", "path": "at", "mask": mask }));
    let type_of = |view: Value| field(&view, "at")["columns"][0]["type"].clone();
    assert_eq!(type_of(mask(json!("hash"))), "string");
    assert_convert_agrees(&dir, &mapper);
    assert_eq!(type_of(mask(json!("year"))), "date");
    assert_convert_agrees(&dir, &mapper);
}

#[test]
fn a_file_that_is_loaded_may_name_what_the_selection_leaves_out() {
    let dir = Workdir::new();
    dir.write("staff.json", r#"{"pay":1}"#);
    let mapper = Mapper::start(&dir, "staff.json --exclude staff");
    dir.write("mapping.toml", "collections.staff.fields.pay.drop = true");
    assert_eq!(mapper.act(json!("load"))["refusal"], Value::Null);
}
