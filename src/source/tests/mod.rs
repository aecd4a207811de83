//! Reads real and made-up inputs, and compares the chunks.

mod backups;
mod containers;
mod damage;
mod data_folders;
mod incomplete;
mod json;
mod moments;
mod oplog;
mod records;
mod shards;
mod timeseries;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ::bson::{Document, doc};
use tempfile::TempDir;

use super::input_report::{Damaged, Skipped};
use super::*;
use crate::document::{documents, validate};
use crate::error::{Error, Result};

/// The chunks of each collection, by its full name.
type ChunksByName = BTreeMap<String, Vec<Vec<u8>>>;

struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With the fixtures in `dumps/`.
    fn with_fixtures() -> Self {
        Self::unpacked(include_bytes!("../../../testdata/dumps.tar.gz"))
    }

    fn unpacked(packed: &[u8]) -> Self {
        let scratch = Self::new();
        tar::Archive::new(flate2::read::GzDecoder::new(packed))
            .unpack(scratch.0.path())
            .unwrap();
        scratch
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn tar(&self, folder: &str) -> Vec<u8> {
        let mut tar = tar::Builder::new(Vec::new());
        tar.append_dir_all("backup", self.path(folder)).unwrap();
        tar.into_inner().unwrap()
    }

    fn resources(&self) -> Resources {
        Resources {
            memory: 150 << 20,
            temp_dir: self.0.path().into(),
            cancel: Arc::default(),
            progress: Arc::default(),
        }
    }

    /// Makes two passes, which must agree, and must each count the input's size as progress.
    fn read_with(&self, names: &[&str], selection: &Selection) -> Result<(ChunksByName, Input)> {
        let resources = self.resources();
        let paths: Vec<PathBuf> = names.iter().map(|name| self.path(name)).collect();
        let mut input = Input::open(&paths, selection, &resources)?;
        let contents = scan(&mut input, 3)?;
        assert!(contents == scan(&mut input, 1)?);
        assert_eq!(
            resources.progress.load(Ordering::Relaxed),
            2 * input.bytes()
        );
        Ok((contents, input))
    }

    fn read(&self, name: &str) -> ChunksByName {
        self.read_with(&[name], &Selection::default()).unwrap().0
    }

    /// The documents of the only collection.
    fn documents(&self, name: &str) -> Vec<u8> {
        only(self.read(name))
    }

    fn error(&self, name: &str) -> String {
        self.error_with(&[name], &Selection::default())
    }

    fn error_with(&self, names: &[&str], selection: &Selection) -> String {
        self.read_with(names, selection)
            .err()
            .expect("an error")
            .to_string()
    }

    fn salvage(&self, name: &str) -> (ChunksByName, Input) {
        self.read_with(
            &[name],
            &Selection {
                salvage: true,
                ..Selection::default()
            },
        )
        .unwrap()
    }
}

fn scan(input: &mut Input, threads: usize) -> Result<ChunksByName> {
    let name =
        |collection: &Collection| qualified_name(collection.database.as_deref(), &collection.name);
    let mut contents: ChunksByName = input
        .collections()
        .iter()
        .map(|collection| (name(collection), Vec::new()))
        .collect();
    let work = |chunk: Chunk, collection: &Collection| {
        for document in documents(chunk.bytes) {
            validate(document?.bytes()).map_err(|_| Error::Malformed)?;
        }
        Ok((name(collection), chunk.index, chunk.bytes.to_vec()))
    };
    let replays = input.replay.is_some() || input.files.catalog.is_cluster;
    let gather = |(name, index, bytes): (String, usize, Vec<u8>)| {
        let chunks = contents.get_mut(&name).unwrap();
        assert!(index == chunks.len() && (replays || !bytes.is_empty()));
        chunks.push(bytes);
        Ok(ControlFlow::Continue(()))
    };
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
        .install(|| input.scan(work, gather))?;
    Ok(contents)
}

fn only(mut contents: ChunksByName) -> Vec<u8> {
    assert_eq!(contents.len(), 1);
    contents.pop_first().unwrap().1.concat()
}

fn count(bytes: &[u8]) -> usize {
    documents(bytes).count()
}

fn encode(documents: impl IntoIterator<Item = Document>) -> Vec<u8> {
    documents
        .into_iter()
        .map(|document| document.to_vec().unwrap())
        .collect::<Vec<_>>()
        .concat()
}

/// The integer `_id`s of a collection, in order.
fn ids(chunks: &[Vec<u8>]) -> Vec<i64> {
    let id = |document: crate::document::Value| document.get(b"_id").unwrap().unwrap().int();
    documents(&chunks.concat()).flatten().map(id).collect()
}

fn numbered(ids: impl IntoIterator<Item = i32>) -> Vec<u8> {
    encode(ids.into_iter().map(|id| doc! {"_id": id}))
}

/// An oplog entry that inserts into `db.c` in this second.
fn insert_at(time: u32, id: i32) -> Document {
    doc! {"ts": ::bson::Timestamp { time, increment: 1 }, "op": "i", "ns": "db.c", "o": {"_id": id}}
}

fn until(moment: &str) -> Selection {
    Selection {
        until: Some(moment.into()),
        ..Selection::default()
    }
}

fn binary(bytes: Vec<u8>) -> ::bson::Binary {
    ::bson::Binary {
        subtype: ::bson::spec::BinarySubtype::Generic,
        bytes,
    }
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_says(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}
