//! JSON gives the BSON that it stands for: by the dumps that it was exported with, and by the
//! `bson` crate.

use ::bson::{Bson, DateTime};
use proptest::prelude::*;

use super::*;
use crate::document::MAX_DEPTH;
use crate::source::json::parse::parse_all;

fn decode(bytes: &[u8]) -> Vec<Document> {
    documents(bytes)
        .map(|document| Document::from_reader(document.unwrap().bytes()).unwrap())
        .collect()
}

fn value(text: &str) -> Bson {
    decode(&parse_all(format!("{{v: {text}}}").as_bytes()).unwrap())[0]
        .get("v")
        .unwrap()
        .clone()
}

#[test]
fn exports_give_the_documents_of_the_dump() {
    let scratch = Scratch::with_fixtures();
    let dump = |name: &str| scratch.bytes(&format!("dumps/dump/shop/{name}.bson"));
    for (name, chunks) in scratch.read("dumps/export/canonical") {
        if name == "canonical.all_types" || name == "all_types" {
            // Only the subdocument that looks like a wrapper, and the repeated key beside it,
            // differ.
            let (ours, theirs) = (chunks.concat(), dump("all_types"));
            let pairs = documents(&ours).flatten().zip(documents(&theirs).flatten());
            let differing = pairs.filter(|(one, other)| one.bytes() != other.bytes());
            assert!(
                differing
                    .map(|(_, other)| other.get(b"lookalike").unwrap().is_some())
                    .eq([true])
            );
        } else if name != "open_orders" {
            assert!(chunks.concat() == dump(&name), "{name}");
        }
    }
    assert_eq!(
        scratch.documents("dumps/export/array-pretty/suppliers.json"),
        dump("suppliers")
    );
    assert_eq!(
        scratch
            .documents("dumps/old/tools-4.0/export/products.json")
            .len(),
        dump("products").len()
    );
    for name in [
        "array/products",
        "array/categories",
        "array/returns",
        "pretty/customers",
        "pretty/notes",
    ] {
        let lines = format!(
            "dumps/export/relaxed/{}.json",
            name.split_once('/').unwrap().1
        );
        assert_eq!(
            scratch.documents(&format!("dumps/export/{name}.json")),
            scratch.documents(&lines)
        );
    }
}

#[test]
fn legacy_and_shell_exports_keep_their_types() {
    let scratch = Scratch::with_fixtures();
    let by_id = |documents: Vec<Document>, id: &str| {
        documents
            .into_iter()
            .find(|found| found.get_str("_id").is_ok_and(|found| found == id))
    };
    let dump = |id| {
        by_id(
            decode(&scratch.bytes("dumps/old/tools-4.0/dump/shop/all_types.bson")),
            id,
        )
        .unwrap()
    };
    let legacy = decode(&scratch.documents("dumps/old/tools-4.0/export/all_types.json"));
    for id in [
        "doubles",
        "integers",
        "decimals",
        "dates",
        "strings",
        "containers",
    ] {
        assert_eq!(
            encode(by_id(legacy.clone(), id)),
            encode([dump(id)]),
            "{id}"
        );
    }
    assert_says(
        &scratch.error("dumps/old/shell-4.2/all_types.json"),
        &["line 80", "field min", "date"],
    );
    let shell = decode(&only(
        scratch.salvage("dumps/old/shell-4.2/all_types.json").0,
    ));
    for id in ["integers", "decimals", "strings", "binaries", "containers"] {
        assert_eq!(encode(by_id(shell.clone(), id)), encode([dump(id)]), "{id}");
    }
    let (shell, dump) = (by_id(shell, "every_type").unwrap(), dump("every_type"));
    let differing = dump
        .iter()
        .filter(|(key, value)| shell.get(key) != Some(value))
        .map(|(key, _)| key);
    assert_eq!(
        differing.collect::<Vec<_>>(),
        ["code", "symbol", "codeWithScope"]
    );
}

#[test]
fn shell_syntax_means_what_its_extended_json_does() {
    let uuid = r#"{"$binary":{"base64":"d2ZVRDMiEQD/7t3Mu6qZiA==","subType":"03"}}"#;
    let pairs = [
        (
            "ObjectId('65A1B2C3D4E5F60718293A4B')",
            r#"{"$oid":"65a1b2c3d4e5f60718293a4b"}"#,
        ),
        (
            "ISODate('2020-01-02')",
            r#"{"$date":"2020-01-02T00:00:00Z"}"#,
        ),
        (
            r#"ISODate("2020-02-29T03:04:05.6+0100")"#,
            r#"{"$date":"2020-02-29T02:04:05.600Z"}"#,
        ),
        ("new Date(-5)", r#"{"$date":{"$numberLong":"-5"}}"#),
        (
            "ISODate('+010000-01-01T00:00:00.000Z')",
            r#"{"$date":{"$numberLong":"253402300800000"}}"#,
        ),
        ("Long('7')", r#"{"$numberLong":"7"}"#),
        ("NumberDecimal( 1.10 )", r#"{"$numberDecimal":"1.10"}"#),
        (
            "Timestamp({ t: 1, i: 2 })",
            r#"{"$timestamp":{"t":1,"i":2}}"#,
        ),
        ("JUUID('00112233-4455-6677-8899-aabbccddeeff')", uuid),
        (
            "Binary.createFromBase64('d2ZVRDMiEQD/7t3Mu6qZiA==', 3)",
            uuid,
        ),
        (
            r#"Binary(Buffer.from("7766554433221100ffeeddccbbaa9988", "hex"), 3)"#,
            uuid,
        ),
        ("DBRef('c', 3, 'd')", r#"{"$ref":"c","$id":3,"$db":"d"}"#),
        (
            r"/a\/[/]\d/i",
            r#"{"$regularExpression":{"pattern":"a/[/]\\d","options":"i"}}"#,
        ),
        ("'a\\n' +\n `\"'b\\x1F`", r#""a\n\"'b\u001f""#),
        (
            "[0x1F, .5, /* note */ -0, MinKey(), // note\n]",
            r#"[31,0.5,-0.0,{"$minKey":1}]"#,
        ),
        (
            "9223372036854775808",
            r#"{"$numberDecimal":"9223372036854775808"}"#,
        ),
        (
            "12345678901234567890123456789012345",
            r#""12345678901234567890123456789012345""#,
        ),
        ("1e999", r#"{"$numberDecimal":"1E+999"}"#),
        (
            "{$date: '2020-01-02T03:04:05.678901Z'}",
            r#""2020-01-02T03:04:05.678901Z""#,
        ),
    ];
    for (shell, extended) in pairs {
        let expected =
            Bson::try_from(serde_json::from_str::<serde_json::Value>(extended).unwrap()).unwrap();
        assert_eq!(value(shell), expected, "{shell}");
    }
    assert_eq!(
        value("{$oid: 'x', more: 1}"),
        Bson::from(doc! {"$oid": "x", "more": 1})
    );
}

#[test]
fn what_has_lost_its_value_is_refused() {
    let deep = format!("{}{}", "[".repeat(MAX_DEPTH), "]".repeat(MAX_DEPTH));
    assert!(
        validate(&parse_all(format!("{{v: {}}}", &deep[1..deep.len() - 1]).as_bytes()).unwrap())
            .is_ok()
    );
    let cases: [(&[u8], &str); 10] = [
        (b"[Object]", "left part"),
        (b"[1, ... 5 more items]", "left part"),
        (b"'abc'... 5 more characters", "left part"),
        (b"\"caf\xE9\"", "Windows code page"),
        (br#"{"$oid":"65a1"}"#, "no valid $oid"),
        (br#"{"$date":"2023-02-29T00:00:00Z"}"#, "no valid $date"),
        (br#"{"$numberInt":"3000000000"}"#, "no valid $numberInt"),
        (br#"{"a\u0000":1}"#, "NUL"),
        (b"007", "no number"),
        (deep.as_bytes(), "deeper"),
    ];
    for (text, cause) in cases {
        assert_says(
            &parse_all(&[b"\n{v: ", text, b"}"].concat()).unwrap_err(),
            &["line 2", cause],
        );
    }
}

#[test]
fn the_way_a_file_was_saved_changes_nothing() {
    let scratch = Scratch::with_fixtures();
    for name in [
        "dumps/export/relaxed/all_types.json",
        "dumps/export/pretty/customers.json",
        "dumps/old/shell-4.2/notes.json",
    ] {
        let text = String::from_utf8(scratch.bytes(name)).unwrap();
        let windows = format!("\u{FEFF}\r\n{}", text.replace('\n', "\r\n\r\n"));
        let utf16 =
            |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect::<Vec<u8>>();
        for saved in [
            windows.clone().into(),
            utf16(u16::to_le_bytes),
            gzip(&utf16(u16::to_be_bytes)),
            text.trim().into(),
        ] {
            scratch.write("saved.json", saved);
            assert_eq!(scratch.documents("saved.json"), scratch.documents(name));
        }
    }
}

#[test]
fn large_files_are_cut_between_documents_in_every_layout() {
    let scratch = Scratch::new();
    let pad = "x".repeat(3000);
    let inner = |len| {
        format!(
            "[{}]",
            vec![format!("{{\"_id\":1,\"s\":\"{pad}\"}}"); len].join(",")
        )
    };
    // The last two mislead the guess: an inner array lies across the boundary, and no document
    // starts a line.
    for (len, between, brackets) in [
        (3, "\n", false),
        (3, ",", true),
        (500, ",", true),
        (3, "", false),
    ] {
        let texts: Vec<String> = (0..5700 / len + 2)
            .map(|n| format!("{{\"_id\":{n},\"a\":{}}}", inner(len)))
            .collect();
        let text = if brackets {
            format!("[{}]", texts.join(between))
        } else {
            texts.join(between)
        };
        scratch.write("t.json", &text);
        scratch.write("t.json.zst", zstd::encode_all(text.as_bytes(), 1).unwrap());
        let chunks = scratch.read("t.json").remove("t").unwrap();
        let first =
            (CHUNK_BYTES - usize::from(brackets)).div_ceil(texts[1000 / len].len() + between.len());
        assert_eq!((chunks.len(), count(&chunks[0])), (2, first));
        assert!(
            chunks.concat() == parse_all(text.as_bytes()).unwrap()
                && chunks == scratch.read("t.json.zst")["t"]
        );
    }
}

fn any_bson() -> impl Strategy<Value = Bson> {
    let leaf = prop_oneof![
        any::<i32>().prop_map(Bson::from),
        any::<i64>().prop_map(Bson::from),
        any::<f64>().prop_map(Bson::from),
        (any::<i64>(), 0..17u32, 0..18i32).prop_map(|(int, cut, places)| Bson::from(
            (int / 10i64.pow(cut)) as f64 / 10f64.powi(places)
        )),
        any::<Option<bool>>().prop_map(Bson::from),
        "[ -~\\x00-\\x1Fé商🦀]{0,40}".prop_map(Bson::from),
        any::<[u8; 12]>().prop_map(|id| ::bson::oid::ObjectId::from_bytes(id).into()),
        prop_oneof![i64::MIN..0, 0..253_402_300_800_000i64]
            .prop_map(|millis| DateTime::from_millis(millis).into()),
        any::<Vec<u8>>().prop_map(|bytes| binary(bytes).into()),
        any::<(u32, u32)>()
            .prop_map(|(time, increment)| ::bson::Timestamp { time, increment }.into()),
        "-?[1-9][0-9]{0,16}\\.[0-9]{1,17}".prop_map(|text| Bson::Decimal128(text.parse().unwrap())),
    ];
    leaf.prop_recursive(4, 60, 12, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..12).prop_map(Bson::from),
            prop::collection::vec(("[a-z_.\"é ]{0,20}", inner), 0..6)
                .prop_map(|fields| Document::from_iter(fields).into()),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn extended_json_reads_as_the_bson_crate_reads_it(value in any_bson()) {
        let document = Bson::from(doc! {"v": value});
        for json in [document.clone().into_canonical_extjson(), document.into_relaxed_extjson()] {
            let expected = encode([Bson::try_from(json.clone()).unwrap().as_document().unwrap().clone()]);
            for text in [format!("{json}"), format!("{json:#}")] {
                prop_assert_eq!(&parse_all(text.as_bytes()).unwrap(), &expected, "{}", text);
            }
        }
    }
}

#[test]
fn an_empty_export_does_not_restart_the_pass() {
    let scratch = Scratch::new();
    for text in ["", "[]", "[\n]\n", "\u{FEFF}// none\n"] {
        scratch.write("t.json.gz", gzip(text.as_bytes()));
        let (contents, input) = scratch
            .read_with(&["t.json.gz"], &Selection::default())
            .unwrap();
        assert!(
            only(contents).is_empty() && input.bounds().careful.is_empty(),
            "{text}"
        );
    }
    scratch.write("t.json", "[");
    assert_says(&scratch.error("t.json"), &["closing bracket"]);
}

#[test]
fn joined_files_bring_their_marks_along() {
    let scratch = Scratch::new();
    scratch.write("t.json", "\u{FEFF}{n: 1}\n\u{FEFF}{n: 2}\n");
    assert_eq!(
        scratch.documents("t.json"),
        encode([doc! {"n": 1}, doc! {"n": 2}])
    );
}

#[test]
fn numbers_of_every_length_are_read_as_the_libraries_read_them() {
    let mut random = fastrand::Rng::with_seed(1);
    let halfway = [
        "9007199254740993.0",
        "9007199254740992.5",
        "4503599627370496.5",
        "4503599627370497.5",
    ];
    let drawn = (0..20_000).map(|_| {
        let mut digits = |most| {
            std::iter::repeat_n((), random.usize(1..most))
                .map(|()| random.digit(10))
                .collect::<String>()
        };
        let (whole, fraction) = (digits(12).parse::<u64>().unwrap(), digits(23));
        format!(
            "{}{}.{fraction}",
            if random.bool() { "-" } else { "" },
            if random.bool() { 0 } else { whole }
        )
    });
    for text in drawn.chain(halfway.map(String::from)) {
        let double = Bson::Double(text.parse().unwrap());
        let expected = match text.replace(['-', '.'], "").trim_matches('0').len() {
            ..=17 => double.clone(),
            _ => Bson::Decimal128(text.parse().unwrap()),
        };
        assert_eq!(value(&text), expected, "{text}");
        assert_eq!(value(&format!("Double({text})")), double);
        assert_eq!(value(&format!(r#"{{"$numberDouble":"{text}"}}"#)), double);
        assert_eq!(
            value(&format!(r#"{{"$numberDecimal":"{text}"}}"#)),
            Bson::Decimal128(text.parse().unwrap())
        );
    }
}
