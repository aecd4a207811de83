//! Every container gives the same chunks, under the right names.

use std::io::{Cursor, Read};

use super::*;

#[test]
fn every_form_of_a_dump_gives_the_same_chunks() {
    let scratch = Scratch::with_fixtures();
    let expected = scratch.read("dumps/dump");
    assert_eq!(
        expected["shop.orders"],
        [scratch.bytes("dumps/dump/shop/orders.bson")]
    );
    let archive = scratch.bytes("dumps/archives/all.archive");
    scratch.write("dump.tar", scratch.tar("dumps/dump"));
    scratch.write("dump.tgz", gzip(&scratch.tar("dumps/dump-gzip")));
    scratch.write("zstd", zstd::encode_all(&archive[..], 1).unwrap());
    scratch.write("wrapped/any name", gzip(&archive));
    scratch.write(
        "wrapped.tar.zst",
        zstd::encode_all(&scratch.tar("wrapped")[..], 1).unwrap(),
    );
    let fixtures = [
        "dumps/dump-gzip",
        "dumps/archives/all.archive",
        "dumps/archives/all.archive.gz",
    ];
    for form in
        fixtures
            .into_iter()
            .chain(["dump.tar", "dump.tgz", "zstd", "wrapped", "wrapped.tar.zst"])
    {
        assert!(scratch.read(form) == expected, "{form}");
    }
}

#[test]
fn collections_have_their_real_names_and_the_rest_is_listed() {
    let scratch = Scratch::with_fixtures();
    scratch.write("dumps/dump/shop/._orders.bson", [0, 5, 22, 7]);
    scratch.write("dumps/dump/notes.json", "{}");
    fs::remove_file(scratch.path("dumps/dump/shop/gift+cards.metadata.json")).unwrap();

    let (contents, input) = scratch
        .read_with(&["dumps/dump"], &Selection::default())
        .unwrap();
    for name in [
        "in/out",
        "gift cards",
        "audit.log",
        "größen_商品",
        "a+b 100%",
        "fs.files",
    ] {
        assert_eq!(count(&contents[&format!("shop.{name}")][0]), 2, "{name}");
    }
    assert!(
        contents
            .keys()
            .any(|name| name.len() == "shop.".len() + 237)
    );
    assert!(contents["shop.returns"].is_empty());
    let skipped = input
        .report()
        .skipped
        .into_iter()
        .map(|skipped| skipped.name)
        .filter(|name| !name.starts_with("metrics"));
    let system = [
        "admin.system.roles",
        "admin.system.users",
        "admin.system.version",
    ];
    assert_eq!(
        skipped.collect::<Vec<_>>(),
        [&system[..], &["notes.json", "shop.open_orders"]].concat()
    );
    let orders = input
        .collections()
        .iter()
        .find(|collection| collection.name == "orders")
        .unwrap();
    assert_eq!(orders.indexes[0]["key"], serde_json::json!({"_id": 1}));
}

#[test]
fn old_and_partial_dumps_are_read() {
    let scratch = Scratch::with_fixtures();
    let names = |name| scratch.read(name).into_keys().collect::<Vec<_>>();
    assert_eq!(
        scratch.read("dumps/old/tools-4.0/dump"),
        scratch.read("dumps/old/tools-4.0/shop.archive.gz")
    );
    assert_eq!(names("dumps/variants/one-collection/shop"), ["shop.orders"]);
    assert_eq!(
        names("dumps/variants/db-users-and-roles"),
        ["shop.suppliers"]
    );
    assert_eq!(names("dumps/dump/shop/in%2Fout.bson"), ["in/out"]);
    assert_eq!(
        count(&scratch.documents("dumps/variants/views-as-collections")),
        18
    );
    scratch.write("old/db/a+b%20c.bson", []);
    scratch.write(
        "old/db/a+b%20c.metadata.json",
        r#"{"options":{"max":+Infinity},"indexes":[]}"#,
    );
    assert_eq!(names("old"), ["db.a+b c"]);
}

#[test]
fn patterns_select_and_only_an_exact_name_reaches_credentials() {
    let scratch = Scratch::with_fixtures();
    let select = |include: &[&str], exclude: &[&str]| {
        let owned = |texts: &[&str]| texts.iter().map(ToString::to_string).collect();
        let selection = Selection {
            include: owned(include),
            exclude: owned(exclude),
            ..Selection::default()
        };
        let read = scratch.read_with(&["dumps/archives/all.archive"], &selection);
        read.map(|(contents, _)| contents.into_keys().collect::<Vec<_>>())
            .map_err(|error| error.to_string())
    };
    assert_eq!(
        select(&["products"], &[]).unwrap(),
        ["shop.products", "warehouse.products"]
    );
    assert_eq!(
        select(&["*"], &["shop.*", "metrics.*", "sites"]).unwrap(),
        ["warehouse.products"]
    );
    assert_eq!(
        select(&["admin.system.users"], &[]).unwrap(),
        ["admin.system.users"]
    );
    assert_says(
        &select(&["admin.*"], &[]).unwrap_err(),
        &["no collection to read", "credentials"],
    );
    assert_says(
        &select(&[], &["shop.order"]).unwrap_err(),
        &["--exclude 'shop.order' matches no", "shop.orders"],
    );
    assert_says(
        &scratch.error("dumps/dump/admin/system.users.bson"),
        &["credentials"],
    );
}

#[test]
fn several_files_form_one_collection_only_on_request() {
    let scratch = Scratch::new();
    scratch.write("a/day.json", "{n: 1}");
    scratch.write("b/day.bson.gz", gzip(&encode([doc! {"n": 2}])));
    scratch.write("c/empty.json", "");
    scratch.write("d/day.bson", encode([doc! {"n": 3}]));
    let names = ["a/day.json", "b/day.bson.gz", "c/empty.json", "d/day.bson"];
    let selection = Selection {
        collection: Some("days".into()),
        ..Selection::default()
    };
    let contents = scratch.read_with(&names, &selection).unwrap().0;
    assert_eq!(
        contents["days"].concat(),
        encode((1..4).map(|n| doc! {"n": n}))
    );
    assert_says(
        &scratch
            .read_with(&names, &Selection::default())
            .err()
            .unwrap()
            .to_string(),
        &["--collection"],
    );
}

#[test]
fn interleaved_blocks_are_cut_like_their_files() {
    let scratch = Scratch::with_fixtures();
    let contents = scratch.read("dumps/archives/interleaved.archive.gz");
    for (name, chunks) in &contents {
        assert_eq!(
            chunks.iter().map(|chunk| count(chunk)).collect::<Vec<_>>(),
            [168, 12]
        );
        scratch.write(
            &format!("dump/{}.bson", name.replace('.', "/")),
            chunks.concat(),
        );
    }
    assert!(contents.len() == 2 && scratch.read("dump") == contents);
}

#[test]
fn a_compressed_file_is_inflated_once_if_there_is_room() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise = |id: i32| {
        let mut bytes = vec![0; 1000];
        random.fill(&mut bytes[..200]);
        doc! {"_id": id, "noise": binary(bytes)}
    };
    let plain = encode((0..2000).map(noise));
    let scratch = Scratch::new();
    let paths = [scratch.path("c.bson.gz")];
    for room in [plain.len(), plain.len() - 1] {
        scratch.write("c.bson.gz", gzip(&plain));
        let mut input = Input::open(&paths, &Selection::default(), &scratch.resources()).unwrap();
        input.files.kept.inflated.room = (room as u64).into();
        assert!(only(scan(&mut input, 2).unwrap()) == plain);
        assert!(only(scan(&mut input, 2).unwrap()) == plain);
        std::fs::remove_file(&paths[0]).unwrap();
        assert_eq!(scan(&mut input, 2).is_ok(), room == plain.len());
    }
}

#[test]
fn chunks_hold_the_documents_that_start_in_them_whatever_lies_at_the_boundary() {
    let padding = |len: usize| doc! {"pad": binary(vec![7; len - 15])};
    let small = || (0..2000).map(|n| doc! {"_id": n, "items": [{"_id": n}, {"_id": n}]});
    let cases = [
        [encode([padding(CHUNK_BYTES - 5000)]), encode(small())],
        [encode([padding(CHUNK_BYTES)]), encode(small())],
        [
            encode([padding(CHUNK_BYTES - 5000)]),
            encode([doc! {"dump": binary(encode(small()))}, doc! {}]),
        ],
        [
            encode([doc! {}, padding(2 * CHUNK_BYTES + 99)]),
            encode(small()),
        ],
    ];
    let scratch = Scratch::new();
    for case in cases.map(|case| case.concat()) {
        let (mut expected, mut offset) = (BTreeMap::<usize, Vec<u8>>::new(), 0);
        for document in documents(&case).flatten() {
            expected
                .entry(offset / CHUNK_BYTES)
                .or_default()
                .extend_from_slice(document.bytes());
            offset += document.size();
        }
        scratch.write("t.bson", &case);
        scratch.write("t.bson.zst", zstd::encode_all(&case[..], 1).unwrap());
        for name in ["t.bson", "t.bson.zst"] {
            assert!(scratch.read(name)["t"].iter().eq(expected.values()));
        }
    }
}

#[test]
fn a_document_whose_length_is_the_mark_of_another_format_is_bson() {
    let scratch = Scratch::new();
    for len in [
        0x08_8B1F,
        0xFEFF,
        0xFFFE,
        b'{'.into(),
        b'['.into(),
        0x0A7B,
        0x22_007B,
    ] {
        let document = encode([doc! {"pad": binary(vec![0; len - 15])}]);
        scratch.write("data", &document);
        assert!(scratch.documents("data") == document, "{len}");
    }
}

#[test]
fn every_compression_is_read_also_in_several_frames_and_a_cut_is_noticed() {
    let scratch = Scratch::new();
    let halves = [numbered(0..9000), numbered(9000..18_000)];
    let through = |mut encoder: Box<dyn Read + '_>| {
        let mut packed = Vec::new();
        encoder.read_to_end(&mut packed).unwrap();
        packed
    };
    let compress = |suffix, bytes: &[u8]| match suffix {
        "xz" => through(Box::new(liblzma::read::XzEncoder::new(
            Cursor::new(bytes.to_vec()),
            0,
        ))),
        "bz2" => through(Box::new(bzip2::read::BzEncoder::new(
            Cursor::new(bytes.to_vec()),
            Default::default(),
        ))),
        "snappy" => through(Box::new(snap::read::FrameEncoder::new(Cursor::new(
            bytes.to_vec(),
        )))),
        _ => {
            let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        }
    };
    for suffix in ["xz", "bz2", "lz4", "snappy"] {
        let name = format!("t.bson.{suffix}");
        let first = compress(suffix, &halves[0]);
        let packed = [first.clone(), compress(suffix, &halves[1])].concat();
        scratch.write(&name, &packed);
        assert!(scratch.read(&name)["t"] == [halves.concat()], "{suffix}");
        for cut in [first.len() + 2, packed.len() - 3] {
            scratch.write(&name, &packed[..cut]);
            assert_says(&scratch.error(&name), &["cut or does not decompress"]);
        }
    }
}

/// The file is the sample's orders, fifty times over, as the Go library's own writer packs them.
#[test]
fn s2_is_read_as_its_own_library_writes_it() {
    let scratch = Scratch::new();
    let mut packed = include_bytes!("../../../testdata/orders.bson.s2").to_vec();
    let orders = include_bytes!("../../../testdata/sample/shop/orders.bson");
    scratch.write("t.bson.s2", &packed);
    assert!(scratch.documents("t.bson.s2") == orders.repeat(50));
    packed[2000] ^= 1;
    scratch.write("t.bson.s2", &packed);
    assert_says(&scratch.error("t.bson.s2"), &["cut"]);
}

#[test]
fn a_zip_file_is_read_as_the_folder_that_it_holds() {
    let scratch = Scratch::new();
    // Made by Info-ZIP, with one file stored, the others deflated, and macOS's folder beside them.
    let packed = include_bytes!("../../../testdata/sample.zip");
    scratch.write("sample.zip", packed);
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/sample");
    assert!(scratch.read("sample.zip") == scratch.read(sample));

    let menus = fs::read(format!("{sample}/shop/menus.bson")).unwrap();
    let mut changed = packed.to_vec();
    changed[memchr::memmem::find(packed, &menus).unwrap() + 12] ^= 1;
    scratch.write("changed.zip", changed);
    assert_says(&scratch.error("changed.zip"), &["menus.bson", "checksum"]);
    scratch.write("cut.zip", &packed[..packed.len() - 30]);
    assert_says(
        &scratch.error("cut.zip"),
        &["cut.zip is a zip file that is cut"],
    );
}

#[test]
fn an_export_can_have_the_name_of_metadata() {
    let scratch = Scratch::new();
    scratch.write("in/orders.json", "{_id: 1}");
    for (text, documents) in [
        ("{_id: 1, options: {}}", 1),
        ("[{a: 1}, {a: 2}]", 2),
        ("{a: 1}", 1),
        ("[]", 0),
    ] {
        scratch.write("in/files.metadata.json", text);
        for inputs in [&["in"][..], &["in/orders.json", "in/files.metadata.json"]] {
            let contents = scratch.read_with(inputs, &Selection::default()).unwrap().0;
            assert_eq!(
                count(&contents["files.metadata"].concat()),
                documents,
                "{text}"
            );
        }
    }
    scratch.write("in/files.bson", []);
    scratch.write("in/files.metadata.json", "{indexes: [");
    assert_says(&scratch.error("in"), &["the metadata is damaged"]);
}

#[test]
fn a_shell_s_star_lists_the_views() {
    let scratch = Scratch::with_fixtures();
    let names = [
        "open_orders.metadata.json",
        "orders.bson",
        "orders.metadata.json",
    ];
    let names = names.map(|name| format!("dumps/dump/shop/{name}"));
    let (_, input) = scratch
        .read_with(&names.each_ref().map(String::as_str), &Selection::default())
        .unwrap();
    let [Skipped { name, reason }] = &input.report().skipped[..] else {
        panic!("{:?}", input.report())
    };
    assert!(name == "open_orders" && reason.starts_with("a view"));
}

#[test]
fn a_tar_file_is_read_as_the_folder_that_it_holds() {
    let scratch = Scratch::new();
    for name in [
        "in/a.json",
        "in/shop/b.json",
        "in/.snapshot/c.json",
        "in/shop/lost+found/d.json",
    ] {
        scratch.write(name, "{_id: 1}");
    }
    assert_eq!(
        scratch.read("in").into_keys().collect::<Vec<_>>(),
        ["a", "shop.b"]
    );
    for top in ["export", ".hidden", "home/me/export", "."] {
        let mut tar = tar::Builder::new(Vec::new());
        tar.append_dir_all(top, scratch.path("in")).unwrap();
        scratch.write("in.tar", tar.into_inner().unwrap());
        assert_eq!(scratch.read("in.tar"), scratch.read("in"), "{top}");
    }
}

#[cfg(unix)]
#[test]
fn a_dangling_link_is_a_stray_unless_it_has_the_name_of_data() {
    let scratch = Scratch::new();
    scratch.write("in/a.bson", []);
    std::os::unix::fs::symlink("gone", scratch.path("in/latest")).unwrap();
    assert_eq!(
        scratch
            .read_with(&["in"], &Selection::default())
            .unwrap()
            .1
            .report()
            .skipped[0]
            .name,
        "latest"
    );
    std::os::unix::fs::symlink("gone", scratch.path("in/b.bson")).unwrap();
    assert_says(&scratch.error("in"), &["cannot read", "b.bson"]);
}
