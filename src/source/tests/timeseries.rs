//! Buckets give the measurements that a server exports, in bounded chunks, and a faulty bucket is
//! damage.

use ::bson::{Binary, Bson, DateTime, spec::BinarySubtype};

use super::*;
use crate::document::Value;

pub const METADATA: &str = r#"{"options": {"timeseries": {"timeField": "t", "metaField": "m"}}}"#;

/// By key, each value's type and bytes.
type FieldsByKey<'a> = BTreeMap<&'a [u8], (u8, &'a [u8])>;

/// Each document as its top-level fields, whose order a bucket does not keep.
pub fn unordered(bytes: &[u8]) -> Vec<FieldsByKey<'_>> {
    fn fields(document: Value<'_>) -> FieldsByKey<'_> {
        document
            .elements()
            .map(Result::unwrap)
            .map(|(key, value)| (key, (value.tag, value.bytes())))
            .collect()
    }
    let mut all: Vec<_> = documents(bytes).map(Result::unwrap).map(fields).collect();
    all.sort();
    all
}

pub fn column(parts: &[&[u8]]) -> Binary {
    Binary {
        subtype: BinarySubtype::Column,
        bytes: [&parts.concat()[..], &[0]].concat(),
    }
}

/// A control byte and one word that repeats the last item 120 times.
pub const REPEAT_120: &[u8] = &[0x80, 0x0F, 0, 0, 0, 0, 0, 0, 0];
/// A literal date of 0.
pub const EPOCH: &[u8] = &[9, 0, 0, 0, 0, 0, 0, 0, 0, 0];
pub const SIX: &[u8] = &[0x10, 0, 6, 0, 0, 0];

/// A bucket of 121 measurements, if `v` has as many.
pub fn bucket(id: i32, v: Binary) -> Document {
    let data = doc! {"t": column(&[EPOCH, REPEAT_120]), "v": v};
    doc! {"_id": id, "control": {"version": 2, "count": 121}, "meta": id, "data": data}
}

fn write_series(scratch: &Scratch, buckets: impl AsRef<[u8]>) {
    scratch.write("d/s.metadata.json", METADATA);
    scratch.write("d/system.buckets.s.bson", buckets);
}

#[test]
fn every_fixture_equals_its_export() {
    let (scratch, mut total) = (Scratch::with_fixtures(), 0);
    for (dump, expected) in [
        ("dump/metrics", "expected/metrics"),
        ("old/server-6.0/dump", "old/server-6.0/expected"),
    ] {
        for (name, chunks) in scratch.read(&format!("dumps/{dump}")) {
            let export = scratch.documents(&format!(
                "dumps/{expected}/{}.json",
                &name["metrics.".len()..]
            ));
            assert_eq!(unordered(&chunks.concat()), unordered(&export), "{name}");
            total += count(&export);
        }
    }
    assert_eq!(total, 1774);
}

#[test]
fn buckets_are_known_by_their_metadata_under_either_name() {
    let scratch = Scratch::with_fixtures();
    let measurements = scratch.documents("dumps/dump/metrics/system.buckets.scalars.bson");
    assert_eq!(count(&measurements), 140);
    scratch.write(
        "new/scalars.bson",
        scratch.bytes("dumps/dump/metrics/system.buckets.scalars.bson"),
    );
    assert_eq!(count(&scratch.documents("new")), 2);
    scratch.write(
        "new/scalars.metadata.json",
        scratch.bytes("dumps/dump/metrics/scalars.metadata.json"),
    );
    assert_eq!(scratch.documents("new"), measurements);
}

#[test]
fn the_old_form_of_interleaving_repeats_arrays_whole_and_code_takes_differences() {
    let reference = doc! {"list": [1, 2], "code": Bson::JavaScriptCode("a".into())}
        .to_vec()
        .unwrap();
    let zeros = [0x80, 0x0E, 0, 0, 0, 0, 0, 0, 0];
    let plus_one = [0x80, 0x2E, 0, 0, 0, 0, 0, 0, 0];
    let v = column(&[
        &[0xF0],
        &reference,
        &zeros,
        &plus_one,
        REPEAT_120,
        REPEAT_120,
        &[0],
    ]);
    let scratch = Scratch::new();
    write_series(&scratch, encode([bucket(0, v)]));
    let measurement = |code: u8| {
        let v = doc! {"list": [1, 2], "code": Bson::JavaScriptCode(char::from(code).into())};
        doc! {"t": DateTime::from_millis(0), "m": 0, "v": v}
    };
    assert_eq!(
        scratch.documents("d")[..encode((b'b'..=b'z').map(measurement)).len()],
        encode((b'b'..=b'z').map(measurement))
    );
}

#[test]
fn a_bucket_that_does_not_give_its_count_is_damage() {
    let sound = |id| bucket(id, column(&[SIX, REPEAT_120]));
    let with = |key: &str, value: Document| {
        let mut bucket = sound(1);
        bucket.insert(key, value);
        bucket
    };
    let long = [
        &[2, 0][..],
        &(3u32 << 20).to_le_bytes(),
        &vec![b'x'; (3 << 20) - 1],
        &[0],
    ]
    .concat();
    let cases = [
        (
            bucket(1, column(&[SIX])),
            "in field data.v (offset 224): in a bucket of 121 measurements, the column has fewer",
        ),
        (
            bucket(1, column(&[SIX, REPEAT_120, SIX])),
            "values left over",
        ),
        (
            bucket(1, column(&[SIX, &[0x80, 0, 0, 0, 0, 0, 0, 0, 0]])),
            "unknown layout",
        ),
        (bucket(1, column(&[SIX, &[0xE0]])), "control byte"),
        (bucket(1, column(&[SIX, &[0x81, 1]])), "is cut"),
        (
            bucket(
                1,
                column(&[&[3, 0, 8, 0, 0, 0, 0x55, b'a', 0, 0], REPEAT_120]),
            ),
            "data.v.a",
        ),
        (bucket(1, column(&[&long, REPEAT_120])), "limit of 256 MiB"),
        (
            with("control", doc! {"version": 4, "count": 121}),
            "version",
        ),
        (
            with("control", doc! {"version": 2, "count": i32::MAX}),
            "limit",
        ),
        (
            with("data", doc! {"t": column(&[SIX, REPEAT_120])}),
            "no date",
        ),
        (with("data", doc! {}), "time field"),
        (doc! {"_id": 1}, "no time-series bucket"),
    ];
    let scratch = Scratch::new();
    write_series(&scratch, encode([sound(0), sound(2)]));
    let others = scratch.documents("d");
    let offset = format!("the document at offset {}", encode([sound(0)]).len());
    for (faulty, cause) in cases {
        write_series(&scratch, encode([sound(0), faulty, sound(2)]));
        assert_says(
            &scratch.error("d"),
            &["system.buckets.s.bson", &offset, cause, "--salvage"],
        );
        let (contents, input) = scratch.salvage("d");
        assert!(
            only(contents) == others && input.report().is_damaged(),
            "{cause}"
        );
    }
}

#[test]
fn chunks_stay_small_however_far_buckets_expand_and_survive_a_wrong_guess() {
    let text = [
        &[2, 0][..],
        &100_000u32.to_le_bytes(),
        &[b'x'; 99_999],
        &[0],
    ]
    .concat();
    let mut buckets: Vec<_> = (0..5)
        .map(|id| bucket(id, column(&[&text, REPEAT_120])))
        .collect();
    // What looks like documents lies across the end of the file's first chunk.
    let mut decoy = bucket(5, column(&[SIX, REPEAT_120]));
    decoy.insert(
        "padding",
        binary(encode([doc! {"x": "y".repeat(1000)}]).repeat(CHUNK_BYTES / 1000)),
    );
    buckets.extend([decoy, bucket(6, column(&[SIX, REPEAT_120]))]);
    let scratch = Scratch::new();
    write_series(&scratch, encode(buckets));
    let plain = scratch.read("d");
    assert_eq!(
        plain["d.s"]
            .iter()
            .map(|chunk| count(chunk))
            .collect::<Vec<_>>(),
        [242, 242, 242, 121]
    );
    write_series(&scratch, gzip(&scratch.bytes("d/system.buckets.s.bson")));
    assert!(scratch.read("d") == plain);
}

#[test]
fn old_tools_dump_the_measurements_themselves() {
    let scratch = Scratch::new();
    let measurements = encode([doc! {"t": DateTime::from_millis(0), "m": 1, "_id": 1}]);
    scratch.write("d/db/s.metadata.json", METADATA);
    scratch.write("d/db/s.bson", &measurements);
    assert_eq!(scratch.documents("d"), measurements);
    let write =
        doc! {"op": "i", "ns": "db.system.buckets.s", "o": bucket(1, column(&[SIX, REPEAT_120]))};
    scratch.write("d/oplog.bson", encode([write]));
    assert_says(
        &scratch.error("d"),
        &["dumped their measurements", "--no-oplog"],
    );
}

#[test]
fn buckets_find_their_metadata_under_a_shortened_name() {
    let scratch = Scratch::new();
    let start = "s".repeat(193);
    // The names differ only past the cut, so only their hashes tell them apart.
    for (last, hash, buckets) in [
        ("a", "S73PiNElr3LlqPg-YuAa5I7pWbY", 1),
        ("b", "IFPg53nGco5mkD-Q5JYxcJLsQaY", 2),
    ] {
        let name = format!("{}{last}", "s".repeat(229));
        let metadata = format!(r#"{{"collectionName": "{name}", {}"#, &METADATA[1..]);
        scratch.write(&format!("d/{name}.metadata.json"), metadata);
        let file = format!("d/system.buckets.{start}%24{hash}.bson");
        scratch.write(
            &file,
            encode((0..buckets).map(|id| bucket(id, column(&[SIX, REPEAT_120])))),
        );
        assert_eq!(
            count(&scratch.read(&file)[&name].concat()),
            121 * buckets as usize
        );
    }
    let counts = scratch
        .read("d")
        .into_values()
        .map(|chunks| count(&chunks.concat()));
    assert!(counts.eq([121, 242]));
}
