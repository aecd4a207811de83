//! Damage is named with its place, and `--salvage` loses only what is damaged.

use std::ops::Range;

use super::*;

fn orders(numbers: impl IntoIterator<Item = i32>) -> Vec<u8> {
    encode(
        numbers
            .into_iter()
            .map(|n| doc! {"_id": n, "items": [{"_id": n, "sku": "a"}, {"_id": n, "sku": "b"}]}),
    )
}

/// The bytes of each of [`orders`].
const SIZE: usize = 82;

#[test]
fn damaged_bson_is_named_and_salvaged() {
    assert_eq!(orders([0]).len(), SIZE);
    let patched = |at: usize, bytes: &[u8]| {
        let mut file = orders(0..10);
        file[at..at + bytes.len()].copy_from_slice(bytes);
        file
    };
    let cases = [
        (
            orders(0..10)[..3 * SIZE + 70].to_vec(),
            "the data ends after 70 of",
            3..10,
        ),
        (
            patched(3 * SIZE + 31, &[0x55]),
            "in field items.0._id",
            3..4,
        ),
        (patched(3 * SIZE, &[0xFF; 4]), "cannot be", 3..4),
        (
            patched(3 * SIZE, &[3 * SIZE as u8]),
            "0x00 is no BSON type",
            3..4,
        ),
        (
            patched(3 * SIZE + 10, &[0; 2 * SIZE]),
            "0x00 is no BSON type",
            3..6,
        ),
    ];
    let scratch = Scratch::new();
    for (file, cause, lost) in cases {
        scratch.write("t.bson", &file);
        scratch.write("t.bson.gz", gzip(&file));
        for name in ["t.bson", "t.bson.gz"] {
            assert_says(
                &scratch.error(name),
                &[
                    name,
                    "offset 246",
                    cause,
                    "after 3 sound documents",
                    "--salvage",
                ],
            );
            let (contents, input) = scratch.salvage(name);
            assert_eq!(
                only(contents),
                orders((0..10).filter(|n| !lost.contains(n))),
                "{cause}"
            );
            assert!(input.report().is_damaged());
            input.write_salvage(&scratch.path("salvage"), true).unwrap();
            assert_eq!(
                scratch.bytes("salvage/skipped.bin"),
                file[3 * SIZE..file.len().min(lost.end as usize * SIZE)]
            );
            let place: serde_json::Value =
                serde_json::from_slice(&scratch.bytes("salvage/skipped.jsonl")).unwrap();
            assert_eq!(
                (&place["file"], &place["offset"]),
                (&name.into(), &246.into())
            );
        }
    }
}

#[test]
fn damage_in_a_later_chunk_counts_the_documents_of_earlier_ones() {
    let scratch = Scratch::new();
    let mut file = encode((0..40).map(|_| doc! {"pad": binary(vec![0; 1_000_000 - 15])}));
    file[35_000_004] = 0x55;
    scratch.write("t.bson", file);
    assert_says(
        &scratch.error("t.bson"),
        &["offset 35000000", "after 35 sound documents"],
    );
}

#[test]
fn a_dump_inside_a_damaged_document_is_not_salvaged_as_documents() {
    let scratch = Scratch::new();
    let mut file = [
        encode([doc! {"dump": binary(orders(50..60))}]),
        orders(0..3),
    ]
    .concat();
    file[3] = 0xFF;
    scratch.write("t.bson", file);
    assert_eq!(only(scratch.salvage("t.bson").0), orders(0..3));
}

#[test]
fn no_cut_of_a_container_passes_for_its_end() {
    let scratch = Scratch::with_fixtures();
    scratch.write("dump/db/a.bson", orders(0..20));
    scratch.write("dump/db/b.bson", orders(0..20));
    let tar = scratch.tar("dump");
    let mut archive = Vec::new();
    let packed = scratch.bytes("dumps/old/tools-4.0/shop.archive.gz");
    std::io::copy(&mut flate2::read::GzDecoder::new(&packed[..]), &mut archive).unwrap();
    let files = [
        ("t.bson.gz", gzip(&orders(0..20)), 7, 0),
        (
            "t.bson.zst",
            zstd::encode_all(&orders(0..20)[..], 1).unwrap(),
            7,
            0,
        ),
        ("t.json.gz", gzip("{a: 1}\n".repeat(50).as_bytes()), 3, 0),
        ("t.json", b"[{\"a\": 1},\n {\"a\": [2]}]".into(), 1, 0),
        ("t.tgz", gzip(&tar), 13, 0),
        // One block of zeros is enough of an end mark, as is an archive's last checksum.
        ("t.tar", tar, 256, 512),
        ("t.archive", archive, 331, 4),
    ];
    for (name, file, step, spare) in files {
        for len in (1..file.len() - spare).rev().step_by(step) {
            scratch.write(name, &file[..len]);
            assert_says(&scratch.error(name), &[name]);
            let salvaged = scratch.read_with(
                &[name],
                &Selection {
                    salvage: true,
                    ..Selection::default()
                },
            );
            assert!(
                salvaged.map_or(true, |(_, input)| input.report().is_damaged()),
                "{name} {len}"
            );
        }
    }
}

#[test]
fn an_archive_s_checksums_are_checked_and_its_collections_never_mix() {
    let scratch = Scratch::with_fixtures();
    let (archive, whole) = (
        scratch.bytes("dumps/archives/all.archive"),
        scratch.read("dumps/dump"),
    );
    let find = |bytes: &[u8]| memchr::memmem::find(&archive, bytes).unwrap();
    let mut changed = archive.clone();
    changed[find(b"note 3")] = b'N';
    scratch.write("changed", changed);
    assert_says(&scratch.error("changed"), &["shop.notes", "checksum"]);

    let known = |name: &String, document: &[u8]| {
        memchr::memmem::find(&whole[name].concat(), document).is_some()
    };
    let first = find(&scratch.bytes("dumps/dump/admin/system.users.bson"));
    for at in (first - 60..archive.len() - 400).step_by(2999) {
        let mut wiped = archive.clone();
        wiped[at..at + 400].fill(0xEE);
        scratch.write("wiped", wiped);
        let (contents, input) = scratch.salvage("wiped");
        let mut kept = 0;
        // One bucket stands for many documents.
        let plain = |(name, _): &(&String, &Vec<Vec<u8>>)| !name.starts_with("metrics.");
        for (name, chunks) in contents.iter().filter(plain) {
            for document in documents(&chunks.concat())
                .flatten()
                .map(|document| document.bytes())
            {
                assert!(
                    known(name, document) || document.contains(&0xEE),
                    "{at} {name}"
                );
                kept += 1;
            }
        }
        let total: usize = whole
            .iter()
            .filter(plain)
            .flat_map(|(_, chunks)| chunks)
            .map(|chunk| count(chunk))
            .sum();
        assert!(kept + 70 > total, "{at}: {kept} of {total}");
        input.write_salvage(&scratch.path("salvage"), true).unwrap();
        assert!(
            memchr::memmem::find(&scratch.bytes("salvage/skipped.bin"), b"storedKey").is_none()
        );
    }
}

#[test]
fn damaged_json_is_named_and_salvaged() {
    let scratch = Scratch::new();
    let texts = [
        "{\"n\":1}\n{\"n\":2,\"a\":[{\"b\":tru}]}\n{\"n\":3}\n",
        "[{\"n\":1},\n{\"n\":2,\"a\":[{\"b\":tru},{\"n\":8},{\"n\":9}]},{\"n\":3}]",
        "{n:1}\n{n:2,a:[{b:\"cut\n{\n  n: 3\n}",
    ];
    for text in texts {
        scratch.write("t.json", text);
        assert_says(
            &scratch.error("t.json"),
            &["t.json", "line 2", "field a.0.b", "after 1 sound document;"],
        );
        assert_eq!(
            only(scratch.salvage("t.json").0),
            encode([doc! {"n": 1}, doc! {"n": 3}])
        );
    }
}

/// Its subdocuments have fields of their own, an `_id`, and numbers that read as lengths.
fn nested(n: i32) -> Document {
    let items: Vec<_> = (0..3)
        .map(|item| doc! {"_id": item, "sku": "a, {}", "tags": [12, 1], "five": 5})
        .collect();
    doc! {"_id": n, "name": "x", "items": items, "to": {"city": "y", "at": {"lat": 1}}}
}

/// Salvages `whole` without the bytes of `hole`. `spans` are those of its documents, which are
/// [`nested`].
fn assert_only_the_hole_is_lost(
    scratch: &Scratch,
    name: &str,
    whole: &[u8],
    spans: &[Range<usize>],
    hole: Range<usize>,
) {
    let damaged = [&whole[..hole.start], &whole[hole.end..]].concat();
    scratch.write(name, &damaged);
    let is_whole = |span: &Range<usize>| span.end <= hole.start || span.start >= hole.end;
    let sound = (0..)
        .zip(spans)
        .filter(|(_, span)| is_whole(span))
        .map(|(n, _)| nested(n));
    let found = only(scratch.salvage(name).0);
    assert!(
        found == encode(sound),
        "{} documents from {}",
        count(&found),
        String::from_utf8_lossy(&damaged)
    );
}

#[test]
fn no_cut_of_bson_makes_a_document_of_a_value() {
    let (scratch, whole) = (Scratch::new(), encode((0..3).map(nested)));
    let size = whole.len() / 3;
    let spans = [0..size, size..2 * size, 2 * size..3 * size];
    for at in 2 * size..3 * size {
        assert_only_the_hole_is_lost(&scratch, "t.bson", &whole, &spans, at..whole.len());
    }
    let outer = encode([doc! {"dump": binary(orders(0..5))}]);
    scratch.write("t.bson", &outer[..15 + 3 * SIZE]);
    assert!(only(scratch.salvage("t.bson").0).is_empty());
}

#[test]
fn no_cut_of_json_makes_a_document_of_a_value() {
    let scratch = Scratch::new();
    let line = |n| serde_json::to_string(&nested(n)).unwrap();
    let pretty = |n| serde_json::to_string_pretty(&nested(n)).unwrap();
    let flat = |n| pretty(n).replace("  ", "");
    let forms: [&dyn Fn(i32) -> String; 3] = [&line, &pretty, &flat];
    for form in forms {
        for (open, between, close) in [("", "\n", "\n"), ("[", ",", "]"), ("[\n", ",\n", "\n]\n")] {
            let whole = [
                open,
                &(0..3).map(form).collect::<Vec<_>>().join(between),
                close,
            ]
            .concat();
            let span = |n| {
                whole
                    .find(&form(n))
                    .map(|start| start..start + form(n).len())
                    .unwrap()
            };
            let spans = [span(0), span(1), span(2)];
            let heads = (1..=spans[1].start).map(|end| 0..end);
            let tails = (spans[0].start + 1..spans[0].end)
                .chain(spans[2].clone())
                .map(|start| start..whole.len());
            for hole in heads.chain(tails) {
                assert_only_the_hole_is_lost(&scratch, "t.json", whole.as_bytes(), &spans, hole);
            }
        }
    }
}

#[test]
fn documents_that_damage_has_drawn_in_are_salvaged() {
    let scratch = Scratch::new();
    let texts = [
        "[{n: 1, a: [{x: 1}, {x: 2}, {n: 2, a: []}, {n: 3, a: []}]",
        "{n: 1, a: [\n{n: 2, a: []}\n{n: 3, a: []}\n",
        "{\"n\": 1, a\0\0\0{n: 2, a: []}\n{n: 3, a: []}\n",
        "connecting to: shop\n[{n: 2, a: []}, {n: 3, a: []}]",
    ];
    for text in texts {
        scratch.write("t.json", text);
        assert_eq!(
            only(scratch.salvage("t.json").0),
            encode([2, 3].map(|n| doc! {"n": n, "a": []})),
            "{text}"
        );
    }
}

#[test]
fn a_file_that_changes_between_passes_is_refused() {
    let scratch = Scratch::new();
    scratch.write("t.bson", orders(0..3));
    let (_, mut input) = scratch
        .read_with(&["t.bson"], &Selection::default())
        .unwrap();
    scratch.write("t.bson", orders(0..2));
    assert_says(
        &scan(&mut input, 1).unwrap_err().to_string(),
        &["t.bson changed"],
    );
}

#[test]
fn every_one_of_many_places_is_listed_once() {
    let scratch = Scratch::new();
    scratch.write("t.json", "{n: 1}\n{n: tru}\n".repeat(3000));
    let (_, input) = scratch.salvage("t.json");
    assert_eq!(
        input.report().damaged,
        [Damaged {
            file: "t.json".into(),
            places: 3000,
            bytes: 27_000
        }]
    );
    input.write_salvage(&scratch.path("salvage"), true).unwrap();
    assert_eq!(
        scratch.bytes("salvage/skipped.bin"),
        "{n: tru}\n".repeat(3000).as_bytes()
    );
    let listing = String::from_utf8(scratch.bytes("salvage/skipped.jsonl")).unwrap();
    assert_eq!(listing.lines().count(), 3000);
    assert_says(
        listing.lines().last().unwrap(),
        &["\"offset\":47991", "\"saved_at\":26991", "line 6000"],
    );
}
