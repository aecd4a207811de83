//! Taking a part of a backup: `--where`, `cat` and `files`.

use std::collections::BTreeMap;
use std::io::Read;
use std::process::{Command, Stdio};

use bson::spec::BinarySubtype;
use bson::{Binary, Bson, Document, doc};

use crate::harness::{Workdir, encode};

fn orders(count: i32) -> impl Iterator<Item = Document> {
    (0..count).map(|id| match id % 3 {
        0 => doc! { "_id": id, "status": "paid", "items": [{ "qty": id }] },
        _ => doc! { "_id": id, "status": "open", "unpaid_only": "hidden-value" },
    })
}

/// The content of each file below a folder, by its path.
fn tree(dir: &Workdir, folder: &str) -> BTreeMap<String, Vec<u8>> {
    let root = dir.path(folder);
    let mut files = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&root) {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
            files.insert(name.into(), std::fs::read(&path).unwrap());
        }
    }
    files
}

fn holds(files: &BTreeMap<String, Vec<u8>>, text: &str) -> bool {
    let finder = memchr::memmem::Finder::new(text);
    files.values().any(|bytes| finder.find(bytes).is_some())
}

#[test]
fn a_filtered_conversion_has_no_trace_of_the_rest_and_verifies() {
    let dir = Workdir::new();
    dir.write_bson("dump/shop/orders.bson", orders(30));
    dir.write_bson("dump/shop/users.bson", [doc! { "_id": 1 }]);
    let summary = dir.ok(
        "convert dump -o out -t postgres --keep-document --where orders:{status:'paid'} \
         --where shop.o*:{'items.qty':{$gte:6}}",
    );
    assert!(summary.contains("match --where"), "{summary}");
    let collections = &dir.manifest("out")["collections"];
    assert_eq!(collections[0]["documents"], 8);
    assert_eq!(collections[1]["documents"], 1);
    assert!(!holds(&tree(&dir, "out"), "unpaid_only"));
    dir.ok("verify out dump");

    dir.write_bson("dump/shop/orders.bson", orders(31));
    assert_eq!(dir.run("verify out dump").status, Some(1));
    for command in ["inspect", "inspect --sample 2", "plan", "ddl"] {
        let printed = dir.ok(&format!("{command} dump --where {{status:'paid'}}"));
        assert!(printed.contains("qty") && !printed.contains("unpaid_only"));
    }
}

#[test]
fn many_machines_filter_as_one_does() {
    let dir = Workdir::new();
    dir.write_bson("dump/shop/orders.bson", orders(30));
    dir.write_bson("dump/shop/returns.bson", orders(20));
    dir.ok("convert dump -o alone --where {status:'paid'}");
    let job = "dump -o shared --work work --where {status:'paid'}";
    dir.convert_two_parts(job);
    dir.ok(&format!("merge-parts {job}"));
    assert_eq!(
        dir.manifest("shared")["collections"],
        dir.manifest("alone")["collections"]
    );
    dir.ok("verify shared dump");
}

#[test]
fn damage_in_what_is_left_out_counts_and_is_not_saved() {
    let dir = Workdir::new();
    let mut bytes = encode(orders(30));
    let at = memchr::memmem::find(&bytes, b"unpaid_only").unwrap();
    bytes[at - 1] = 0x77;
    dir.write("orders.bson", bytes);
    dir.fails("cat orders.bson --where {_id:0}", 1, "0x77");
    dir.fails("cat orders.bson --salvage", 3, "is damaged in 1 place");
    let outcome = dir.run("convert orders.bson -o out --salvage --where {status:'paid'}");
    assert_eq!(outcome.status, Some(3));
    assert!(!holds(&tree(&dir, "out"), "hidden-value"));
}

#[test]
fn a_query_that_cannot_be_answered_is_refused() {
    let dir = Workdir::with_fixtures();
    let cat = |query: &str| format!("cat dumps/dump --where {query}");
    dir.fails(&cat("orders:{a:{$mod:[2,0]}}"), 2, "character 12: $mod");
    dir.fails(&cat("ordres:{}"), 2, "the nearest are shop.orders");
    dir.fails(&cat("coupons:{code:'a'}"), 2, "has a collation");
    dir.ok(&cat("coupons:{code:/a/i}"));

    dir.write_bson("t.bson", [doc! { "a": "x".repeat(100) + "!" }]);
    dir.fails("cat t.bson --where {a:/^(x+x+)+$/}", 1, "takes too long");
}

#[test]
fn cat_equals_mongoexport_for_every_form_of_input() {
    let dir = Workdir::with_fixtures();
    let mut compared = 0;
    for mode in ["relaxed", "canonical"] {
        for (name, expected) in tree(&dir, &format!("dumps/export/{mode}")) {
            let name = name.trim_end_matches(".json");
            // The others are a view, and names that files spell differently.
            if name == "open_orders" || name.contains(['%', '+']) {
                continue;
            }
            let expected = String::from_utf8(expected).unwrap();
            let mut inputs = vec!["dump", "dump-gzip", "archives/all.archive.gz"];
            // Its text cannot tell a subdocument with the key `$numberLong` from a number.
            if name != "all_types" {
                inputs.push("export/canonical");
            }
            for input in inputs {
                let database = if input.starts_with("export") {
                    ""
                } else {
                    "shop."
                };
                let command =
                    format!("cat dumps/{input} --include {database}{name} --format {mode}");
                assert_eq!(dir.ok(&command), expected, "{command}");
                compared += 1;
            }
        }
    }
    assert!(compared > 150);
}

#[test]
fn cat_keeps_the_order_and_stops_at_its_limit() {
    let dir = Workdir::new();
    dir.write_bson("dump/db/a.bson", [doc! { "a": 1, "pin": 1234 }]);
    dir.write_bson("dump/db/b.bson", (0..100).map(|b| doc! { "b": b }));
    dir.write(
        "m.toml",
        "[collections.\"db.a\".fields]\npin = { drop = true }",
    );
    assert_eq!(
        dir.ok("cat dump --limit 3 --mapping m.toml --where b:{b:{$gt:6}}"),
        "{\"a\":1}\n{\"b\":7}\n{\"b\":8}\n"
    );
    assert_eq!(dir.ok("cat dump --mapping m.toml --where {a:2}"), "");
    dir.write("m.toml", "[collections.a.fields]\npim = { drop = true }");
    dir.fails("cat dump --mapping m.toml", 1, "did you mean `pin`");
    assert_eq!(dir.ok("cat dump --limit 0"), "");
    let bson = dir.ok("cat dump --include b --format bson");
    assert_eq!(bson.as_bytes(), dir.read("dump/db/b.bson"));
}

#[test]
fn cat_ends_quietly_when_its_reader_leaves() {
    let dir = Workdir::new();
    dir.write_bson("orders.bson", orders(20_000));
    let mut child = Command::new(env!("CARGO_BIN_EXE_unbson"))
        .arg("cat")
        .arg(dir.path("orders.bson"))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

fn description(id: impl Into<Bson>, name: &str, length: i64) -> Document {
    doc! { "_id": id.into(), "filename": name, "length": length, "chunkSize": 4 }
}

fn chunk(id: impl Into<Bson>, n: i32, data: &str) -> Document {
    let data = Binary {
        subtype: BinarySubtype::Generic,
        bytes: data.into(),
    };
    doc! { "files_id": id.into(), "n": n, "data": data }
}

#[test]
fn files_come_out_of_a_real_dump() {
    let dir = Workdir::with_fixtures();
    let summary = dir.ok("convert dumps/dump -o out --include *.fs.*");
    assert!(summary.contains("`unbson files`"), "{summary}");
    dir.ok("files dumps/archives/all.archive.gz -o all");
    dir.ok("files dumps/dump -o one --where {filename:/pan/}");
    assert_eq!(tree(&dir, "all").len(), 2);
    let (name, content) = tree(&dir, "one").pop_first().unwrap();
    assert!(name.starts_with("shop/fs/") && name.ends_with("/manuals_pan.txt"));
    assert_eq!(content, dir.read("dumps/expected/gridfs/pan.txt"));
    assert_eq!(tree(&dir, "one").len(), 1);
    dir.fails("files dumps/dump -o one", 1, "not an empty folder");
    dir.fails("files dumps/dump -o none --include orders", 1, "no GridFS");
}

#[test]
fn no_name_leaves_the_folder_or_overwrites_another() {
    let dir = Workdir::new();
    let long = "é".repeat(300) + ".pdf";
    let files = [
        (Bson::from(".."), "../../up"),
        (Bson::from("/"), "/etc/root"),
        (Bson::from("_"), ".."),
        (Bson::from(1), "same"),
        (Bson::from("1"), "same"),
        (Bson::from(""), ""),
        (Bson::from(2), &long),
        (Bson::from(3), "nul.txt"),
    ];
    let described = files.iter().map(|(id, name)| description(id, name, 1));
    dir.write_bson("dump/db/fs.files.bson", described);
    let numbered = files.iter().enumerate();
    let chunks = numbered.map(|(number, (id, _))| chunk(id, 0, &number.to_string()));
    dir.write_bson("dump/db/fs.chunks.bson", chunks);
    dir.ok("files dump -o out");
    let cut = format!("2/{}.pdf", "é".repeat(68));
    let expected = [
        "_.._/.._.._up",
        "_/_etc_root",
        "_~2/.._",
        "1/same",
        "1~2/same",
        "_~3/_",
        &cut,
        "3/_nul.txt",
    ];
    let expected = (expected.iter().enumerate())
        .map(|(number, name)| (name.to_string(), number.to_string().into()));
    assert_eq!(tree(&dir, "out/db/fs"), expected.collect());
}

#[test]
fn a_file_that_is_not_whole_is_named() {
    let dir = Workdir::new();
    let described = [description(1, "good", 6), description(2, "bad", 6)];
    dir.write_bson("dump/db/fs.files.bson", described);
    // Out of order, twice, under another type of number, and with an empty chunk at the end.
    let good = [(1, "ef"), (0, "abcd"), (1, "ef"), (2, "")].map(|(n, data)| chunk(1.0, n, data));
    for (bad, fault) in [
        (&[(1, "ef")][..], "lacks chunk 0 of its 2"),
        (&[(0, "abc"), (1, "ef")], "has 3 bytes in chunk 0, not 4"),
        (&[(0, "abcd"), (1, "ef"), (2, "g")], "has 1 byte in chunk 2"),
        (&[(0, "abcd"), (1, "ef"), (1, "eF")], "has chunk 1 twice"),
    ] {
        let bad = bad.iter().map(|(n, data)| chunk(2, *n, data));
        dir.write_bson("dump/db/fs.chunks.bson", bad.chain(good.clone()));
        let message = format!("db.fs: the file \"bad\" with _id 2 {fault}");
        dir.fails("files dump -o out", 1, &message);
        assert!(!dir.path("out").exists());
    }
    assert_eq!(dir.run("files dump -o out --salvage").status, Some(3));
    let expected = [("db/fs/1/good".into(), "abcdef".into())];
    assert_eq!(tree(&dir, "out"), expected.into());
    dir.fails("files dump -o more --include fs.files", 2, "is left out");
    dir.ok("files dump -o more --where db.*:{filename:'good'}");
    std::fs::remove_file(dir.path("dump/db/fs.chunks.bson")).unwrap();
    dir.fails("files dump -o none", 1, "2 files cannot");
}
