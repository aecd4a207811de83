//! Parses JSON one document at a time, counting lines, so as to name the place of a fault or to
//! skip it.

use std::sync::atomic::Ordering;

use super::attempt::{attempt, records_remedy};
use super::parse;
use super::run::{Approach, Habit, Lead, MemberRun};
use super::syntax::{MARGIN, Parsed, SyntaxFault, fault, line_breaks};

use crate::error::{Location, Result};
use crate::source::damage::salvage::{Loss, Remedy, Track, shed};
use crate::source::format::Opened;
use crate::source::raw_chunk::{END, RawChunk, RawChunks};
use crate::source::reading::{Cutter, Reading};
use crate::source::resources::CHUNK_BYTES;
use crate::source::timeseries::series::Series;

/// How many times over failed parses may read the text. An open comment sends each to the very end.
const EFFORT: u64 = 64;
/// How much text before a brace is looked at for its indentation.
const LEAD_BYTES: usize = 1024;

const HEADLESS: &str = "this is the rest of a document whose start is missing";

pub struct Careful<'a> {
    reading: Reading<'a>,
    opened: Opened,
    cutter: Cutter,
    habit: Habit,
    /// Of the text ahead.
    lead: Option<Lead>,
    in_array: bool,
    /// What starts before this offset is known to be a document.
    vouched: u64,
    /// Where the rest of a parent starts, if subdocuments stand between `vouched` and there.
    headless: u64,
    /// Bytes that failed parses have read.
    wasted: u64,
    line: u64,
    sound: u64,
    /// Set if the documents are buckets, with what those since the last cut unpack to.
    buckets: Option<(Series, usize)>,
}

impl<'a> Careful<'a> {
    pub fn new(reading: Reading<'a>, opened: Opened) -> Self {
        Self {
            cutter: Cutter::new(reading.file.parts.start, &reading),
            reading,
            opened,
            habit: Habit::default(),
            lead: Some(Lead::Line(0)),
            in_array: false,
            vouched: 0,
            headless: 0,
            wasted: 0,
            line: 1,
            sound: 0,
            buckets: reading.parts[reading.file.parts.start]
                .series()
                .map(|series| (series, 0)),
        }
    }

    fn advance(&mut self, len: usize) {
        self.line += line_breaks(&self.opened.reader.ahead()[..len]);
        self.opened.reader.advance(len);
    }

    /// Moves to the next document, or to the end.
    fn read_gap(&mut self) -> Parsed<()> {
        let before = self.in_array;
        let mut in_array = false;
        let step = |text: &[u8]| {
            in_array = before;
            parse::gap(text, 0, &mut in_array)
        };
        let len = attempt(&mut self.opened.reader, step, |end| *end)?;
        let gap = &self.opened.reader.ahead()[..len];
        if self.opened.reader.offset() == 0 {
            self.lead =
                Lead::of(&[b"\n", gap.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(gap)].concat());
        } else if len > 0 {
            self.lead = Lead::of(gap);
        }
        self.in_array = in_array;
        self.advance(len);
        Ok(())
    }

    fn read_run(&mut self) -> Parsed<MemberRun> {
        let step =
            |text: &[u8]| MemberRun::read(text, self.lead.clone(), self.in_array, &self.habit);
        attempt(&mut self.opened.reader, step, |run| run.reach + MARGIN)
    }

    /// Takes the run ahead for documents as far as it may be, and gives where the first of them
    /// starts.
    fn judge(&mut self, run: &MemberRun, approach: Approach) -> Option<usize> {
        let offset = self.opened.reader.offset();
        let documents = run.documents(approach, &self.habit);
        let end = documents.as_ref().map_or(0, |documents| documents.end);
        self.vouched = offset + end as u64;
        self.headless = if end < run.end() {
            offset + run.next as u64
        } else {
            0
        };
        documents.map(|documents| documents.start)
    }

    fn read_document(&mut self, document: &mut Vec<u8>) -> Parsed<()> {
        let offset = self.opened.reader.offset();
        // The first document shows the layout even if it is damaged.
        if self.sound == 0 && self.wasted == 0 {
            self.adopt_lead();
        }
        let step = |text: &[u8]| {
            document.clear();
            parse::document(text, 0, document)
        };
        let len = attempt(&mut self.opened.reader, step, |end| *end)?;
        // No subdocument is followed so, which spares JSON Lines a second parse.
        let is_plain = matches!(
            self.opened.reader.ahead()[len..],
            [b'\n', b'{', ..] | [b'\r', b'\n', b'{', ..]
        );
        if offset >= self.vouched && !is_plain {
            if offset >= self.headless {
                let run = self.read_run()?;
                self.judge(&run, Approach::Sound);
            }
            if offset >= self.vouched {
                if self.sound == 0 {
                    self.habit = Habit::default();
                }
                return fault((self.headless - offset) as usize, HEADLESS);
            }
        }
        self.cutter.push(offset, document);
        if let Some((series, unpacked)) = &mut self.buckets
            && self.cutter.wants(offset)
        {
            *unpacked += series.unpacked_size(document).unwrap_or(0);
            if *unpacked >= CHUNK_BYTES {
                self.cutter.close();
            }
        }
        self.adopt_lead();
        self.habit.note_lines(&self.opened.reader.ahead()[..len]);
        std::mem::swap(&mut self.habit.sample, document);
        self.lead = Some(Lead::Inline);
        self.advance(len);
        self.sound += 1;
        Ok(())
    }

    fn adopt_lead(&mut self) {
        (self.habit.lead, self.habit.in_array) =
            (self.lead.clone().or(Some(Lead::Inline)), self.in_array);
    }

    /// What to say of a fault in the text ahead, and what mends it.
    fn explain(&self, fault: &SyntaxFault) -> (Location, String, Remedy) {
        let text = self.opened.reader.ahead();
        let offset = self.opened.reader.offset();
        let cut = if self.habit.has_own_lines() {
            cut_line(fault, text)
        } else {
            None
        };
        let is_typo = cut.is_none()
            && fault.cause != HEADLESS
            && text.get(fault.at).is_some_and(|byte| *byte >= b' ');
        let told = cut.as_deref().unwrap_or(fault);
        let location = told.locate(text, self.line, offset);
        let what = told.describe(&location);
        (
            location,
            what,
            if is_typo {
                Remedy::Correct
            } else {
                Remedy::Copy
            },
        )
    }

    /// Fails, or else moves on to the next document.
    fn skip(&mut self, fault: &SyntaxFault) -> Result<()> {
        if fault.is_near_end(self.opened.reader.ahead()) {
            self.reading
                .check_end(&mut self.opened.reader, self.sound)?;
        }
        let (location, what, remedy) = self.explain(fault);
        if self.reading.losses.is_none()
            && let Some(remedy) = records_remedy(fault, self.opened.reader.ahead())
        {
            return Err(self.reading.refusal(&format!("{what}; {remedy}")));
        }
        self.reading.tolerate(location, &what, self.sound, remedy)?;
        let track = Track::Read(self.reading.file.parts.start);
        let mut offset = self.opened.reader.offset();
        let reading = self.reading;
        let mut skipped = Vec::new();
        let lose = |offset, skipped: &[u8]| {
            reading.lose(Loss {
                track,
                offset,
                skipped,
                save: true,
                cause: &what,
            })
        };
        self.habit.field = fault.fields.last().cloned();
        // Up to here the text has parsed as part of some damaged document.
        let mut inside = offset + fault.at as u64;
        let mut step =
            self.step_after(fault.at, if fault.cause == HEADLESS { fault.at } else { 1 });
        let mut has_arrived = false;
        (self.in_array, self.vouched, self.headless) = (self.habit.in_array, 0, 0);
        loop {
            self.reading.resources.check_cancel()?;
            let text = self.opened.reader.fill(step + 1);
            let from = step.min(text.len());
            let len = memchr::memchr(b'{', &text[from..]).map_or(text.len(), |found| from + found);
            skipped.extend_from_slice(&text[..len]);
            self.advance(len);
            shed(&mut skipped, &mut offset, LEAD_BYTES, lose)?;
            let before = &skipped[skipped.len().saturating_sub(LEAD_BYTES)..];
            self.lead = Lead::of(before);
            step = match self.opened.reader.fill(1).first() {
                None => {
                    self.in_array = false;
                    break;
                }
                Some(b'{') if has_arrived => break,
                Some(b'{') if self.habit.admits(before) => {
                    let here = self.opened.reader.offset();
                    match self.read_run() {
                        Ok(run) => {
                            let approach = if here < inside {
                                Approach::Inside
                            } else {
                                Approach::Search
                            };
                            let first = self.judge(&run, approach);
                            has_arrived = first.is_some();
                            self.in_array |=
                                has_arrived && self.habit.lead.is_none() && run.is_list();
                            first.unwrap_or_else(|| {
                                self.step_after(run.reach - run.end(), run.end())
                            })
                        }
                        // Another damaged document, which has a cause of its own.
                        Err(_)
                            if self.habit.has_own_lines() && (here >= inside || self.sound > 0) =>
                        {
                            break;
                        }
                        Err(fault) => {
                            inside = inside.max(here + fault.at as u64);
                            self.step_after(fault.at, 1)
                        }
                    }
                }
                Some(byte) => usize::from(*byte == b'{'),
            };
        }
        lose(offset, &skipped)
    }

    /// How far to move after a parse has read `wasted` bytes in vain: by `step`, while that keeps
    /// the work linear.
    fn step_after(&mut self, wasted: usize, step: usize) -> usize {
        self.wasted += wasted as u64 + 1;
        let is_affordable = self.wasted
            <= EFFORT * (self.opened.reader.offset() + self.opened.reader.ahead().len() as u64);
        if is_affordable {
            step
        } else {
            step.max(wasted)
        }
    }
}

impl RawChunks for Careful<'_> {
    fn next(&mut self) -> Result<Option<RawChunk>> {
        let mut document = Vec::new();
        loop {
            self.reading.resources.check_cancel()?;
            if let Err(fault) = self.read_gap() {
                self.skip(&fault)?;
                continue;
            }
            let Opened {
                reader, position, ..
            } = &mut self.opened;
            if reader.ahead().is_empty() {
                self.reading.check_end(reader, self.sound)?;
                if std::mem::take(&mut self.in_array) {
                    let what = format!(
                        "line {}: the text ends before the array's closing bracket",
                        self.line
                    );
                    self.reading
                        .note(Track::File, reader.offset(), &what, self.sound)?;
                }
                return Ok(self.cutter.cut(END, END));
            }
            if let Some(raw) = self
                .cutter
                .cut(reader.offset(), position.load(Ordering::Relaxed))
            {
                if let Some((_, unpacked)) = &mut self.buckets {
                    *unpacked = 0;
                }
                return Ok(Some(raw));
            }
            if let Err(fault) = self.read_document(&mut document) {
                self.skip(&fault)?;
            }
        }
    }
}

/// The fault of the first line alone, if that line is cut and the parser has run on into later
/// documents.
fn cut_line(fault: &SyntaxFault, text: &[u8]) -> Option<Box<SyntaxFault>> {
    let (read, rest) = text.split_at_checked(fault.at)?;
    let (line, later) = text.split_at(memchr::memchr(b'\n', read)?);
    let starts_line = rest.is_empty() || matches!(Lead::of(read), Some(Lead::Line(_)));
    if !(starts_line && line.starts_with(b"{") && later.trim_ascii_start().starts_with(b"{")) {
        return None;
    }
    let own = parse::document(line.trim_ascii_end(), 0, &mut Vec::new()).err()?;
    Some(Box::new(SyntaxFault {
        cause: "the line ends inside a document".into(),
        ..*own
    }))
}
