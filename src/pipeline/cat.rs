//! `unbson cat`: prints documents, in one pass and in the order of the input.
//!
//! Workers spell whole chunks, and only the thread that gathers them writes. A mapping is checked
//! in a pass of its own first.

use std::io::{ErrorKind, Write};
use std::ops::ControlFlow;
use std::path::Path;

use super::analysis::{Analysis, ProfileOptions, with_collection_name};
use super::contents::Contents;
use super::control::{Control, Phase};
use super::options::InputOptions;
use crate::document::{ExportMode, Malformed, validate};
use crate::error::{Error, Result};
use crate::plan::OnDrift;
use crate::pool::Pool;
use crate::source::{Chunk, Collection, Resources};
use crate::transform::{ForPass, Transformed};

/// How [`cat`] spells documents.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum CatFormat {
    /// A line of relaxed Extended JSON for each document, as mongoexport writes it
    #[default]
    Relaxed,
    /// The same in canonical Extended JSON, where every number keeps its type
    Canonical,
    /// The documents back to back, as mongorestore reads them
    Bson,
}

/// What [`cat`] prints.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct CatOptions {
    /// What to read. Of a mapping, only what it hides counts.
    pub input: InputOptions,
    /// How documents are spelled.
    pub format: CatFormat,
    /// Stop after this many documents in all.
    pub limit: Option<u64>,
}

/// What [`cat`] has done.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Printed {
    /// How many documents were written.
    pub documents: u64,
    /// What `--salvage` skipped, a sentence for each file.
    pub damage: Vec<String>,
}

/// The documents of one chunk as they are printed.
#[derive(Default)]
struct Spelled {
    bytes: Vec<u8>,
    /// Where each document ends.
    ends: Vec<usize>,
}

/// Writes the documents of a backup to `out`, as `unbson cat` does. A reader that leaves early is
/// no error.
///
/// # Errors
///
/// If the input is damaged, or `out` cannot be written. Earlier documents have then been written.
pub fn cat(options: &CatOptions, out: impl Write + Send, control: &Control) -> Result<Printed> {
    let limits = &options.input.limits;
    limits.run(&std::env::temp_dir(), control, |resources| {
        let mut analysis = Analysis::open(&options.input, resources)?;
        analysis.check_mapping(resources, control)?;
        control.start(Phase::Reading, analysis.input.bytes())?;
        let documents = analysis.print(options, out)?;
        let damaged = analysis.input.report().damaged;
        let damage = damaged.iter().map(ToString::to_string).collect();
        Ok(Printed { documents, damage })
    })
}

impl Analysis {
    /// A misspelled drop or mask would let its values through, and only a profile shows that. It is
    /// one of all documents, since the few that a query selects can lack any field. Making it also
    /// gathers the masks.
    fn check_mapping(&mut self, resources: &Resources, control: &Control) -> Result<()> {
        if self.mapping.is_none() {
            return Ok(());
        }
        self.options.no_references = true;
        let filters = self.input.filters.suspend();
        self.profile(ProfileOptions::default(), resources, control)?;
        self.input.filters = filters;
        self.contents.fill_with(Contents::default);
        self.schema(OnDrift::Extend).map(drop)
    }

    /// Gives the number of documents.
    fn print(&mut self, options: &CatOptions, mut out: impl Write + Send) -> Result<u64> {
        let limit = options.limit.unwrap_or(u64::MAX);
        let mut feeds = Vec::new();
        for (collection, contents) in self.collections.iter().zip(&self.contents) {
            let masks = self.masks.of(feeds.len(), ForPass::Print);
            feeds.push(contents.feed(&self.dropped(collection), masks, ForPass::Print));
        }
        let buffers = Pool::<Spelled>::default();
        let work = |chunk: Chunk, named: &Collection| {
            let documents = feeds[self.collection_of[chunk.collection]]
                .documents(chunk)
                .map_err(|error| with_collection_name(named, error))?;
            let mut spelled = buffers.take();
            spelled.fill(&documents, options.format, limit)?;
            Ok(spelled)
        };
        let mut printed = 0;
        let write = |spelled: Spelled| {
            let count = (limit - printed).min(spelled.ends.len() as u64);
            let end = spelled.ends[..count as usize].last().copied().unwrap_or(0);
            match out
                .write_all(&spelled.bytes[..end])
                .and_then(|()| out.flush())
            {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                    return Ok(ControlFlow::Break(()));
                }
                written => written.map_err(Error::io("write to", Path::new("stdout")))?,
            }
            buffers.give_back(spelled);
            printed += count;
            Ok(match printed < limit {
                true => ControlFlow::Continue(()),
                false => ControlFlow::Break(()),
            })
        };
        self.input.read_once_in_order();
        self.input.scan(work, write)?;
        Ok(printed)
    }
}

impl Spelled {
    /// A chunk with more than `limit` documents ends the pass, so its rest needs no check.
    fn fill(&mut self, chunk: &Transformed, format: CatFormat, limit: u64) -> Result<()> {
        self.bytes.clear();
        self.ends.clear();
        for (_, (_, document)) in (0..limit).zip(chunk.documents()) {
            let (document, out) = (document?, &mut self.bytes);
            match format {
                CatFormat::Relaxed => ExportMode::Relaxed.write_line(out, document)?,
                CatFormat::Canonical => ExportMode::Canonical.write_line(out, document)?,
                CatFormat::Bson => {
                    validate(document.bytes()).map_err(|_| Malformed)?;
                    out.extend_from_slice(document.bytes());
                }
            }
            self.ends.push(out.len());
        }
        Ok(())
    }
}
