//! What the fuzzers in `fuzz/` call. Each function takes any bytes, and panics only where a promise
//! is broken.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock};

use crate::document::json::JsonWriter;
use crate::document::{Value, tag, valid_documents, validate};
use crate::error::Result;
use crate::profile::{KeyRun, Profiler};
use crate::source::{Filter, Input, Resources, S2Decoder, Selection, Series};

pub use crate::source::{journal, pages};

/// The profiler refuses exactly the documents that are not valid, and those that are can be spelled
/// as JSON.
pub fn document(bytes: &[u8]) {
    let valid = validate(bytes).is_ok();
    let Ok(document) = Value::read(tag::DOCUMENT, bytes) else {
        return assert!(!valid);
    };
    let profile = Profiler::new(None, true).run(
        document.bytes(),
        &mut KeyRun::of_stored_ids(),
        &Default::default(),
    );
    assert_eq!(profile.is_ok(), valid);
    for writer in [JsonWriter::default(), JsonWriter::CANONICAL] {
        let mut json = Vec::new();
        assert!(writer.write(&mut json, document).is_ok() || !valid);
        assert!(!valid || serde_json::from_slice::<serde::de::IgnoredAny>(&json).is_ok());
    }
}

/// Takes the bytes up to a NUL as a value of `--where`, and the rest as a document. A refusal gives
/// its position.
pub fn query(bytes: &[u8]) {
    let mut halves = bytes.splitn(2, |byte| *byte == 0);
    let text = String::from_utf8_lossy(halves.next().unwrap_or_default());
    let document = Value::read(tag::DOCUMENT, halves.next().unwrap_or_default());
    match (Filter::parse(&text), document) {
        (Ok(filter), Ok(document)) => _ = filter.matches(document),
        (Ok(_), Err(_)) => {}
        (Err(error), _) => assert!(error.to_string().starts_with("--where, at character ")),
    }
}

/// Takes the bytes as a bucket, and as a column of one. Whatever passes the careful check unpacks
/// to valid documents.
pub fn bucket(bytes: &[u8]) {
    let series = Series::new(&serde_json::json!({"timeField": "t", "metaField": "m"}));
    let column = |bytes: &[u8]| bson::Binary {
        subtype: bson::spec::BinarySubtype::Column,
        bytes: bytes.into(),
    };
    let times = column(&[
        9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x0F, 0, 0, 0, 0, 0, 0, 0, 0,
    ]);
    let around = bson::rawdoc! {
        "control": {"version": 2, "count": 121},
        "data": {"t": times, "v": column(bytes)},
    };
    for bytes in [bytes, around.as_bytes()] {
        let Ok(length) = validate(bytes) else {
            continue;
        };
        let (bytes, sound) = (&bytes[..length], series.check(bytes).is_ok());
        let measurements = series
            .chunk_length(bytes)
            .and_then(|_| series.unpack(bytes));
        let valid = |bytes: Vec<u8>| valid_documents(&bytes).all(|one| one.is_ok());
        assert_eq!(measurements.is_ok_and(valid), sound);
    }
}

/// Takes the bytes as frames, and as one block in a frame. Snappy is a part of S2, so whatever its
/// own decoder reads must come out the same.
pub fn s2(bytes: &[u8]) {
    let decode = |stream: &[u8]| {
        let mut decoded = Vec::new();
        S2Decoder::new(stream)
            .take(64 << 20)
            .read_to_end(&mut decoded)
            .map(|_| decoded)
    };
    _ = decode(bytes);
    let is_small = snap::raw::decompress_len(bytes).is_ok_and(|len| (1..=1 << 16).contains(&len));
    if is_small && let Ok(expected) = snap::raw::Decoder::new().decompress_vec(bytes) {
        // The encoder's frame has the right checksum, after the mark and its own header.
        let mut framed = Vec::new();
        snap::read::FrameEncoder::new(&expected[..])
            .read_to_end(&mut framed)
            .unwrap();
        let header = ((bytes.len() as u32 + 4) << 8).to_le_bytes();
        assert_eq!(
            decode(&[&header, &framed[14..18], bytes].concat()).unwrap(),
            expected
        );
    }
}

/// Reads a file of this name the fast way and the careful way of `--salvage`. If that finds no
/// damage, they agree.
pub fn file(name: &str, bytes: &[u8]) {
    static POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .use_current_thread()
            .build()
            .unwrap()
    });
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    let resources = Resources {
        memory: 1 << 20,
        temp_dir: folder.path().into(),
        cancel: Arc::default(),
        progress: Arc::default(),
    };
    let read = |salvage| -> Result<_> {
        let selection = Selection {
            salvage,
            ..Selection::default()
        };
        let mut input = Input::open(std::slice::from_ref(&path), &selection, &resources)?;
        Ok((
            POOL.install(|| chunks(&mut input))?,
            input.report().is_damaged(),
        ))
    };
    match (read(false), read(true)) {
        (Ok((fast, _)), Ok((careful, false))) => assert_eq!(fast, careful),
        (Err(error), Ok((_, false))) => panic!("only the fast way fails: {error}"),
        (Ok(_), Err(error)) => panic!("only the careful way fails: {error}"),
        (_, Err(error)) => assert!(!error.to_string().contains("cannot be decoded"), "{error}"),
        (_, Ok(_)) => {}
    }
}

fn chunks(input: &mut Input) -> Result<BTreeMap<(usize, usize), Vec<u8>>> {
    let mut chunks = BTreeMap::new();
    input.scan(
        |chunk, _| {
            for document in valid_documents(chunk.bytes) {
                document?;
            }
            Ok(((chunk.collection, chunk.index), chunk.bytes.to_vec()))
        },
        |(place, bytes)| {
            assert!(chunks.insert(place, bytes).is_none());
            Ok(ControlFlow::Continue(()))
        },
    )?;
    Ok(chunks)
}
