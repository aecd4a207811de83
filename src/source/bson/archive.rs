//! Reads what `mongodump --archive` writes: a prelude that lists the collections, then their blocks, interleaved.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::Ordering;

use crc_fast::{CrcAlgorithm, Digest};

use super::resync::{Owner, Resync};
use super::stated_length;
use super::stream::Run;
use crate::document::{Damage, Value, tag, validate};
use crate::error::{Error, Result};
use crate::source::catalog::{BUCKETS, Role};
use crate::source::format::{self, Opened};
use crate::source::piece::{END, Piece, Pieces, Reading, is_refusal};
use crate::source::reader::Reader;
use crate::source::salvage::{Losses, Remedy, Track};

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
        let Some(entry) = validate(ahead)
            .ok()
            .and_then(|_| Value::read(tag::DOCUMENT, ahead).ok())
        else {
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
            announced.push(Announced {
                namespace,
                metadata: text(entry, "metadata").unwrap_or_default(),
            });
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
    document
        .field(key, tag::STRING)
        .map(|value| String::from_utf8_lossy(value.text()).into())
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
    Some(BlockHeader {
        len: header.size(),
        namespace: namespace(header)?,
        checksum,
    })
}

fn checksum() -> Digest {
    Digest::new(CrcAlgorithm::Crc64Xz)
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
    /// Whether this reading only finds out which collections lack documents.
    is_audit: bool,
    /// Known from the first damage on.
    lacking: Option<Lacking>,
}

/// The collections whose checksums fail or are lost, each after the offset of its end; the last to end is last.
type Lacking = Vec<(u64, usize)>;

struct Progress {
    name: String,
    run: Run,
    /// The offset of its end, and whether the checksum there fails.
    end: Option<(u64, bool)>,
}

impl<'a> Blocks<'a> {
    pub fn new(reading: Reading<'a>, mut opened: Opened) -> Result<Self> {
        let (mut numbers, mut collections) = (HashMap::new(), Vec::new());
        let announced = read_prelude(&mut opened.reader, &reading.file.blob.path)?;
        for (Announced { namespace, .. }, part) in
            announced.into_iter().zip(reading.file.parts.clone())
        {
            let mut run = Run::new(part, &reading);
            run.checksum = (reading.resume[part] != END).then(checksum);
            // A time series is announced under its own name, and its blocks can bear that of its buckets.
            numbers
                .entry((namespace.0.clone(), format!("{BUCKETS}{}", namespace.1)))
                .or_insert(collections.len());
            let name = format!("{}.{}", namespace.0, namespace.1)
                .trim_start_matches('.')
                .escape_debug()
                .to_string();
            numbers.insert(namespace, collections.len());
            collections.push(Progress {
                name,
                run,
                end: None,
            });
        }
        Ok(Self {
            reading,
            opened,
            numbers,
            collections,
            current: None,
            checked: 0,
            is_audit: false,
            lacking: None,
        })
    }

    fn sound(&self) -> u64 {
        self.collections
            .iter()
            .map(|collection| collection.run.sound)
            .sum()
    }

    /// Reads the archive once more, and takes no document on trust.
    fn audit(&self) -> Result<Lacking> {
        let (resume, losses) = (
            vec![END; self.reading.resume.len()],
            Losses::new(&self.reading.resources.temp_dir),
        );
        let reading = Reading {
            resume: &resume,
            losses: Some(&losses),
            ..self.reading
        };
        let mut audit = Blocks {
            is_audit: true,
            ..Blocks::new(reading, format::open(&reading.file.blob)?)?
        };
        audit
            .collections
            .iter_mut()
            .for_each(|collection| collection.run.checksum = Some(checksum()));
        while audit.next()?.is_some() {}
        let lacking = audit.collections.iter().enumerate().filter_map(
            |(number, Progress { run, end, .. })| {
                let (offset, fails) =
                    end.unwrap_or((END, reading.parts[run.part].role != Role::View));
                fails.then_some((offset, number))
            },
        );
        let mut lacking: Lacking = lacking.collect();
        lacking.sort_unstable();
        Ok(lacking)
    }

    /// The collection of all documents from here on that have lost their block's header, if it can be only one.
    fn owner(&mut self) -> Result<Option<usize>> {
        if self.lacking.is_none() && self.reading.losses.is_some() && !self.is_audit {
            self.lacking = Some(self.audit()?);
        }
        let lacking = self.lacking.as_deref().unwrap_or_default();
        Ok(
            match lacking[lacking.partition_point(|(end, _)| *end < self.opened.reader.offset())..]
            {
                [(_, number)] => Some(number),
                _ => None,
            },
        )
    }

    /// Fails, or else skips damage: in a document of this collection, or else in a block's header.
    fn skip(&mut self, document: Option<(usize, Damage)>) -> Result<()> {
        let (known, sound) = (self.owner()?, self.sound());
        let (reading, reader) = (&self.reading, &mut self.opened.reader);
        let owner = if known.is_some() {
            Owner::Known
        } else {
            Owner::Unknown
        };
        if let Some((number, damage)) = document {
            self.collections[number]
                .run
                .skip(reader, reading, owner, &damage)?;
        } else {
            let what = format!(
                "the block header at offset {} is cut or damaged",
                reader.offset()
            );
            reading.check_end(reader, sound)?;
            reading.tolerate(&what, sound, Remedy::Copy)?;
            Resync {
                reading,
                what: &what,
                track: Track::Headers,
                save: false,
                owner,
                sample: &[],
            }
            .skip(reader)?;
        }
        self.current = known
            .or(self.current)
            .filter(|_| block_header(fill_document(reader)).is_none());
        Ok(())
    }

    /// Starts a block. At a collection's end, gives its last piece.
    fn read_header(&mut self) -> Result<Option<Piece>> {
        let offset = self.opened.reader.offset();
        let header = block_header(fill_document(&mut self.opened.reader));
        let Some((number, header)) =
            header.and_then(|header| Some((*self.numbers.get(&header.namespace)?, header)))
        else {
            return self.skip(None).map(|()| None);
        };
        self.opened.reader.advance(header.len);
        self.current = Some(number);
        let Some(stated) = header.checksum else {
            return Ok(None);
        };
        let Progress { name, run, .. } = &self.collections[number];
        let fails = run
            .checksum
            .as_ref()
            .is_some_and(|checksum| checksum.finalize() != stated);
        if fails {
            let what =
                format!("the documents of {name} do not match the checksum at offset {offset}");
            self.reading
                .note(Track::Read(run.part), offset, &what, self.sound())?;
        }
        self.collections[number].end = Some((offset, fails));
        Ok(self.collections[number]
            .run
            .cutter
            .cut(END, self.opened.position.load(Ordering::Relaxed)))
    }

    /// After the end of the data: any collection without its own end is cut.
    fn finish(&mut self) -> Result<Option<Piece>> {
        let (offset, sound) = (self.opened.reader.offset(), self.sound());
        self.reading.check_end(&mut self.opened.reader, sound)?;
        while let Some(Progress { name, run, end }) = self.collections.get(self.checked) {
            if end.is_none() && run.checksum.is_some() {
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
                let piece = run
                    .cutter
                    .cut(run.offset, self.opened.position.load(Ordering::Relaxed));
                let keeps_sample = self.reading.losses.is_some() && !self.is_audit;
                if piece.is_none()
                    && let Err(damage) = run.read(reader, &self.reading, keeps_sample)
                {
                    self.skip(Some((number, damage)))?;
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
