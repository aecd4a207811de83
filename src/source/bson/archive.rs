//! Reads the blocks of a mongodump archive, in which the collections are interleaved.
//!
//! Each collection ends with a checksum, so a cut or a changed byte is always noticed.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use super::prelude::{
    Announced, ArchiveName, TERMINATOR, block_header, fill_document, read_prelude,
};
use super::resync::{Owner, Resync};
use super::stream::{PartStream, checksum};
use crate::document::Damage;
use crate::error::{Location, Result};
use crate::source::damage::salvage::{Losses, Remedy, Track};
use crate::source::format::{self, Opened};
use crate::source::part::{BUCKETS, PartRole};
use crate::source::raw_chunk::{END, RawChunk, RawChunks};
use crate::source::reading::Reading;

/// The blocks after the prelude.
pub struct Blocks<'a> {
    reading: Reading<'a>,
    opened: Opened,
    numbers: HashMap<ArchiveName, usize>,
    /// In the order of the prelude.
    collections: Vec<ArchivedPart>,
    /// The collection whose block is being read.
    current: Option<usize>,
    /// The collections that have been checked for their end, after the archive's.
    checked: usize,
    /// Whether this reading only finds out which collections lack documents.
    is_audit: bool,
    /// Known from the first damage on.
    lacking: Option<Lacking>,
}

/// The collections whose checksums fail or are lost, each after the offset of its end; the last to
/// end is last.
type Lacking = Vec<(u64, usize)>;

struct ArchivedPart {
    name: String,
    run: PartStream,
    /// The offset of its end, and whether the checksum there fails.
    end: Option<(u64, bool)>,
}

impl<'a> Blocks<'a> {
    pub fn new(reading: Reading<'a>, mut opened: Opened) -> Result<Self> {
        let mut numbers = HashMap::new();
        let mut collections = Vec::new();
        let announced = read_prelude(&mut opened.reader, &reading.file.range.path)?;
        for (Announced { namespace, .. }, part) in
            announced.into_iter().zip(reading.file.parts.clone())
        {
            let mut run = PartStream::new(part, &reading);
            if reading.resume[part] != END {
                run.checksum = Some(checksum());
            }
            // A time series is announced under its own name, and its blocks can bear that of its
            // buckets.
            numbers
                .entry((namespace.0.clone(), format!("{BUCKETS}{}", namespace.1)))
                .or_insert(collections.len());
            let name = format!("{}.{}", namespace.0, namespace.1)
                .trim_start_matches('.')
                .escape_debug()
                .to_string();
            numbers.insert(namespace, collections.len());
            collections.push(ArchivedPart {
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
        let resume = vec![END; self.reading.resume.len()];
        let losses = Losses::new(&self.reading.resources.temp_dir);
        let reading = Reading {
            resume: &resume,
            losses: Some(&losses),
            ..self.reading
        };
        let mut audit = Blocks {
            is_audit: true,
            ..Blocks::new(reading, format::open(&reading.file.range)?)?
        };
        for collection in &mut audit.collections {
            collection.run.checksum = Some(checksum());
        }
        while audit.next()?.is_some() {}
        let mut lacking = Lacking::new();
        for (number, ArchivedPart { run, end, .. }) in audit.collections.iter().enumerate() {
            let needs_end = reading.parts[run.part].role != PartRole::View;
            if let (offset, true) = end.unwrap_or((END, needs_end)) {
                lacking.push((offset, number));
            }
        }
        lacking.sort_unstable();
        Ok(lacking)
    }

    /// The collection of all documents from here on that have lost their block's header, if it can
    /// be only one.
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
        let known = self.owner()?;
        let sound = self.sound();
        let reading = &self.reading;
        let reader = &mut self.opened.reader;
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
            let location = Location {
                offset: Some(reader.offset()),
                ..Location::default()
            };
            reading.tolerate(location, &what, sound, Remedy::Copy)?;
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
        let starts_block = block_header(fill_document(reader)).is_some();
        self.current = if starts_block {
            None
        } else {
            known.or(self.current)
        };
        Ok(())
    }

    /// Starts a block. At a collection's end, gives its last raw chunk.
    fn read_header(&mut self) -> Result<Option<RawChunk>> {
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
        let ArchivedPart { name, run, .. } = &self.collections[number];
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
    fn finish(&mut self) -> Result<Option<RawChunk>> {
        let offset = self.opened.reader.offset();
        let sound = self.sound();
        self.reading.check_end(&mut self.opened.reader, sound)?;
        while let Some(ArchivedPart { name, run, end }) = self.collections.get(self.checked) {
            if end.is_none() && run.checksum.is_some() {
                let what = format!("the archive ends at offset {offset}, before the end of {name}");
                self.reading.note(Track::File, offset, &what, sound)?;
            }
            self.checked += 1;
            if let Some(raw) = self.collections[self.checked - 1].run.cutter.cut(END, END) {
                return Ok(Some(raw));
            }
        }
        Ok(None)
    }
}

impl RawChunks for Blocks<'_> {
    fn next(&mut self) -> Result<Option<RawChunk>> {
        while !self.opened.reader.fill(4).is_empty() {
            self.reading.resources.check_cancel()?;
            let reader = &mut self.opened.reader;
            let raw = if reader.ahead().starts_with(&TERMINATOR) {
                reader.advance(TERMINATOR.len());
                self.current = None;
                None
            } else if let Some(number) = self.current {
                let run = &mut self.collections[number].run;
                let raw = run
                    .cutter
                    .cut(run.offset, self.opened.position.load(Ordering::Relaxed));
                let keeps_sample = self.reading.losses.is_some() && !self.is_audit;
                if raw.is_none()
                    && let Err(damage) = run.read(reader, &self.reading, keeps_sample)
                {
                    self.skip(Some((number, damage)))?;
                }
                raw
            } else {
                self.read_header()?
            };
            if raw.is_some() {
                return Ok(raw);
            }
        }
        self.finish()
    }
}
