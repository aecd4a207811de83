//! Reads what `mongodump --archive` writes: a prelude that lists the collections, then their blocks, interleaved.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::Ordering;

use crc_fast::{CrcAlgorithm, Digest};

use super::resync::Resync;
use super::stated_length;
use super::stream::Run;
use crate::document::{Value, tag, validate};
use crate::error::{Error, Result};
use crate::source::catalog::BUCKETS;
use crate::source::format::Opened;
use crate::source::piece::{END, Piece, Pieces, Reading, is_refusal};
use crate::source::reader::Reader;
use crate::source::salvage::Track;

pub const MAGIC: [u8; 4] = [0x6D, 0xE2, 0x99, 0x81];
pub const TERMINATOR: [u8; 4] = [0xFF; 4];

/// A database's name and a collection's.
type Namespace = (String, String);

/// A collection that the prelude lists, with the text of its metadata.
pub struct Announced {
    pub namespace: Namespace,
    pub metadata: String,
}

pub fn read_prelude(reader: &mut Reader, path: &Path) -> Result<Vec<Announced>> {
    reader.advance(reader.ahead().len().min(MAGIC.len()));
    let mut announced = Vec::new();
    while !reader.fill(4).starts_with(&TERMINATOR) {
        let ahead = fill_document(reader);
        let Some(entry) = validate(ahead).ok().and_then(|_| Value::read(tag::DOCUMENT, ahead).ok()) else {
            if let Some(failure) = reader.take_failure().filter(is_refusal) {
                return Err(Error::io("read", path)(failure));
            }
            let (path, offset) = (path.display(), reader.offset());
            return Err(Error::Input(format!(
                "{path}: the archive's list of collections is cut or damaged at offset {offset}, before any document; \
                 get a good copy"
            )));
        };
        // The first entry is the archive's own header, which names no collection.
        if let Some(namespace) = namespace(entry) {
            announced.push(Announced { namespace, metadata: text(entry, "metadata").unwrap_or_default() });
        }
        let len = entry.size();
        reader.advance(len);
    }
    reader.advance(TERMINATOR.len());
    Ok(announced)
}

fn fill_document(reader: &mut Reader) -> &[u8] {
    let len = stated_length(reader.fill(4)).unwrap_or(0);
    reader.fill(len)
}

fn text(document: Value, key: &str) -> Option<String> {
    document.field(key, tag::STRING).map(|value| String::from_utf8_lossy(value.text()).into())
}

fn namespace(document: Value) -> Option<Namespace> {
    Some((text(document, "db")?, text(document, "collection")?))
}

pub struct BlockHeader {
    len: usize,
    namespace: Namespace,
    /// Set where the collection ends.
    checksum: Option<u64>,
}

pub fn block_header(bytes: &[u8]) -> Option<BlockHeader> {
    let header = Value::read(tag::DOCUMENT, bytes).ok()?;
    let checksum = header.field("CRC", tag::INT64)?.int() as u64;
    let checksum = header.field("EOF", tag::BOOL)?.bool().then_some(checksum);
    Some(BlockHeader { len: header.size(), namespace: namespace(header)?, checksum })
}

/// The blocks after the prelude.
pub struct Blocks<'a> {
    reading: Reading<'a>,
    opened: Opened,
    numbers: HashMap<Namespace, usize>,
    /// In the order of the prelude.
    collections: Vec<Progress>,
    /// The collection whose block is being read.
    current: Option<usize>,
    /// The collections that have been checked for their end, after the archive's.
    checked: usize,
}

struct Progress {
    name: String,
    run: Run,
    ended: bool,
}

impl<'a> Blocks<'a> {
    pub fn new(reading: Reading<'a>, mut opened: Opened) -> Result<Self> {
        let (mut numbers, mut collections) = (HashMap::new(), Vec::new());
        let announced = read_prelude(&mut opened.reader, &reading.file.blob.path)?;
        for (Announced { namespace, .. }, part) in announced.into_iter().zip(reading.file.parts.clone()) {
            let mut run = Run::new(part, &reading);
            run.checksum = (reading.resume[part] != END).then(|| Digest::new(CrcAlgorithm::Crc64Xz));
            // A time series is announced under its own name, and its blocks can bear that of its buckets.
            numbers.entry((namespace.0.clone(), format!("{BUCKETS}{}", namespace.1))).or_insert(collections.len());
            let name = format!("{}.{}", namespace.0, namespace.1).trim_start_matches('.').escape_debug().to_string();
            numbers.insert(namespace, collections.len());
            collections.push(Progress { name, run, ended: false });
        }
        Ok(Self { reading, opened, numbers, collections, current: None, checked: 0 })
    }

    fn sound(&self) -> u64 {
        self.collections.iter().map(|collection| collection.run.sound).sum()
    }

    /// Starts a block. At a collection's end, gives its last piece.
    fn read_header(&mut self) -> Result<Option<Piece>> {
        let offset = self.opened.reader.offset();
        let header = block_header(fill_document(&mut self.opened.reader));
        let Some((number, header)) = header.and_then(|header| Some((*self.numbers.get(&header.namespace)?, header)))
        else {
            let (what, sound) = (format!("the block header at offset {offset} is cut or damaged"), self.sound());
            self.reading.check_end(&mut self.opened.reader, sound)?;
            self.reading.tolerate(&what, sound)?;
            let resync = Resync {
                reading: &self.reading,
                what: &what,
                track: Track::Headers,
                save: false,
                archive_sample: Some(&[]),
            };
            return resync.skip(&mut self.opened.reader).map(|()| None);
        };
        self.opened.reader.advance(header.len);
        self.current = Some(number);
        let Some(stated) = header.checksum else { return Ok(None) };
        let Progress { name, run, .. } = &self.collections[number];
        if run.checksum.as_ref().is_some_and(|checksum| checksum.finalize() != stated) {
            let what = format!("the documents of {name} do not match the checksum at offset {offset}");
            self.reading.note(Track::Read(run.part), offset, &what, self.sound())?;
        }
        self.collections[number].ended = true;
        Ok(self.collections[number].run.cutter.cut(END, self.opened.position.load(Ordering::Relaxed)))
    }

    /// After the end of the data: any collection without its own end is cut.
    fn finish(&mut self) -> Result<Option<Piece>> {
        let (offset, sound) = (self.opened.reader.offset(), self.sound());
        self.reading.check_end(&mut self.opened.reader, sound)?;
        while let Some(Progress { name, run, ended }) = self.collections.get(self.checked) {
            if !ended && run.checksum.is_some() {
                let what = format!("the archive ends at offset {offset}, before the end of {name}");
                self.reading.note(Track::File, offset, &what, sound)?;
            }
            self.checked += 1;
            if let Some(piece) = self.collections[self.checked - 1].run.cutter.cut(END, END) {
                return Ok(Some(piece));
            }
        }
        Ok(None)
    }
}

impl Pieces for Blocks<'_> {
    fn next(&mut self) -> Result<Option<Piece>> {
        while !self.opened.reader.fill(4).is_empty() {
            self.reading.resources.check_cancel()?;
            let reader = &mut self.opened.reader;
            let piece = if reader.ahead().starts_with(&TERMINATOR) {
                reader.advance(TERMINATOR.len());
                self.current = None;
                None
            } else if let Some(number) = self.current {
                let run = &mut self.collections[number].run;
                let piece = run.cutter.cut(run.offset, self.opened.position.load(Ordering::Relaxed));
                if piece.is_none() {
                    run.read(reader, &self.reading, true)?;
                }
                piece
            } else {
                self.read_header()?
            };
            if piece.is_some() {
                return Ok(piece);
            }
        }
        self.finish()
    }
}
