//! Reads documents that stand back to back in a stream, and deals with damage among them.

use std::sync::atomic::Ordering;

use crc_fast::{CrcAlgorithm, Digest};

use super::frame::{hop, stated_length};
use super::resync::{Owner, Resync};
use crate::document::{Damage, validate};
use crate::error::{Location, Result};
use crate::source::damage::salvage::{Remedy, Track};
use crate::source::format::Opened;
use crate::source::part::PartRole;
use crate::source::raw_chunk::{END, RawChunk, RawChunks};
use crate::source::reading::{Cutter, Reading};
use crate::source::storage::lookahead::Lookahead;
use crate::source::timeseries::series::Series;

/// One part's documents, which an archive gives in several blocks.
pub struct PartStream {
    pub part: usize,
    pub cutter: Cutter,
    /// Bytes of the part so far, damaged ones included.
    pub offset: u64,
    pub sound: u64,
    /// Of a part that is wanted, if its backup records one.
    pub checksum: Option<Digest>,
    /// A recent sound document, to know its like after damage.
    sample: Vec<u8>,
    /// Of a wanted part that holds buckets, which are sound only if they unpack.
    series: Option<Series>,
}

impl PartStream {
    pub fn new(part: usize, reading: &Reading) -> Self {
        let is_wanted = reading.resume[part] != END;
        let series = if is_wanted {
            reading.parts[part].series()
        } else {
            None
        };
        Self {
            part,
            cutter: Cutter::new(part, reading),
            offset: 0,
            sound: 0,
            checksum: None,
            sample: Vec::new(),
            series,
        }
    }

    fn check(&self, bytes: &[u8]) -> Result<usize, Damage> {
        self.series
            .as_ref()
            .map_or_else(|| validate(bytes), |series| series.check(bytes))
    }

    /// Takes in one or more documents, unless damage is ahead. The reader is not at its end.
    pub fn read(
        &mut self,
        reader: &mut Lookahead,
        reading: &Reading,
        keeps_sample: bool,
    ) -> Result<(), Damage> {
        let first = stated_length(reader.fill(4)).unwrap_or(0);
        let ahead = reader.fill(first);
        let (len, count) =
            if reading.careful && (self.cutter.wants(self.offset) || reading.losses.is_some()) {
                (self.check(ahead).unwrap_or(0), 1)
            } else {
                hop(
                    ahead,
                    (self.cutter.reach(self.offset) - self.offset) as usize,
                )
            };
        if len == 0 {
            return Err(self.check(ahead).expect_err("no whole document is ahead"));
        }
        if let Some(checksum) = &mut self.checksum {
            checksum.update(&ahead[..len]);
        }
        if keeps_sample {
            ahead[..len].clone_into(&mut self.sample);
        }
        self.cutter.push(self.offset, &ahead[..len]);
        reader.advance(len);
        self.offset += len as u64;
        self.sound += count;
        Ok(())
    }

    /// Fails, or else skips the damage that reading has met.
    pub fn skip(
        &mut self,
        reader: &mut Lookahead,
        reading: &Reading,
        owner: Owner,
        damage: &Damage,
    ) -> Result<()> {
        let start = reader.offset();
        if stated_length(reader.ahead()).unwrap_or(4) > reader.ahead().len() {
            reading.check_end(reader, self.sound)?;
        }
        let Damage {
            offset,
            field,
            cause,
        } = damage;
        let in_field = if field.is_empty() {
            String::new()
        } else {
            format!(" in field {field} (offset {})", start + *offset as u64)
        };
        let what = format!("the document at offset {start} is damaged{in_field}: {cause}");
        let location = Location {
            offset: Some(start + *offset as u64),
            field: Some(field.clone()).filter(|field| !field.is_empty()),
            ..Location::default()
        };
        reading.tolerate(location, &what, self.sound, Remedy::Copy)?;
        let is_wanted = reading.resume[self.part] != END;
        let track = if is_wanted {
            Track::Read(self.part)
        } else {
            Track::Passed(self.part)
        };
        // What was not asked for can be credentials, and an oplog has the writes to every
        // collection.
        let save = is_wanted
            && !matches!(
                reading.parts[self.part].role,
                PartRole::Oplog | PartRole::Replayed
            );
        Resync {
            reading,
            what: &what,
            track,
            save,
            owner,
            sample: &self.sample,
        }
        .skip(reader)?;
        self.offset += reader.offset() - start;
        Ok(())
    }
}

/// A `.bson` file that is compressed, or is read carefully.
pub struct StreamedFile<'a> {
    reading: Reading<'a>,
    opened: Opened,
    run: PartStream,
}

impl<'a> StreamedFile<'a> {
    pub fn new(reading: Reading<'a>, opened: Opened) -> Self {
        let mut run = PartStream::new(reading.file.parts.start, &reading);
        run.checksum = reading.file.seal.map(|_| checksum());
        Self {
            reading,
            opened,
            run,
        }
    }
}

impl RawChunks for StreamedFile<'_> {
    fn next(&mut self) -> Result<Option<RawChunk>> {
        let Opened {
            reader, position, ..
        } = &mut self.opened;
        while !reader.fill(1).is_empty() {
            self.reading.resources.check_cancel()?;
            if let Some(raw) = self
                .run
                .cutter
                .cut(self.run.offset, position.load(Ordering::Relaxed))
            {
                return Ok(Some(raw));
            }
            if let Err(damage) = self.run.read(reader, &self.reading, false) {
                self.run.skip(reader, &self.reading, Owner::File, &damage)?;
            }
        }
        self.reading.check_end(reader, self.run.sound)?;
        if let (Some((len, stated)), Some(found)) =
            (self.reading.file.seal, self.run.checksum.take())
        {
            // Old versions of Percona record the length alone.
            if len != self.run.offset || (stated != 0 && stated != found.finalize()) {
                let what = format!(
                    "its {} bytes do not match the recorded length ({len}) and checksum",
                    self.run.offset
                );
                self.reading
                    .note(Track::File, self.run.offset, &what, self.run.sound)?;
            }
        }
        Ok(self.run.cutter.cut(END, END))
    }
}

/// The checksum that mongodump and Percona keep of a collection's documents.
pub fn checksum() -> Digest {
    Digest::new(CrcAlgorithm::Crc64Xz)
}
