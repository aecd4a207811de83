//! One pass over the files: their raw chunks are worked on in parallel, and gathered in order.
//!
//! A file is first read the fast way, which guesses where chunks end and checks little. If anything
//! is amiss, the pass starts over from what it has gathered, and reads that file carefully. That
//! either gets past a wrong guess or names the damage.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use super::kept::{KeptFile, KeptFiles};
use super::lanes;
use super::ordered;
use super::window::{Bounds, Until, Window};
use crate::document::documents;
use crate::error::{Error, Result};
use crate::locks::lock;
use crate::source::bson;
use crate::source::choice::hints;
use crate::source::collection::Chunk;
use crate::source::damage::salvage::Losses;
use crate::source::format::{self, FileFormat};
use crate::source::json;
use crate::source::part::{Catalog, InputFile, PartRole};
use crate::source::raw_chunk::{ChunkTerms, END, RawChunk, RawChunks};
use crate::source::reading::Reading;
use crate::source::resources::{CHUNK_BYTES, Resources};
use crate::source::timeseries::split::BucketSplitter;

/// What a job in flight is taken to need: its input, that input as BSON, and the result.
const JOB_BYTES: usize = 3 * CHUNK_BYTES;

/// The files of an input, and what passes have learned of them.
pub struct InputFiles {
    pub catalog: Catalog,
    pub losses: Option<Losses>,
    /// No pass follows the next, and that reads one file after another.
    pub is_read_once: bool,
    resources: Resources,
    careful: Vec<bool>,
    pub kept: KeptFiles,
    completed_once: bool,
    /// By file, a note if it is one JSON document around its records.
    wrappers: Mutex<BTreeMap<usize, String>>,
    /// Set for the one pass of a task that shares the input with others.
    windows: Option<Vec<Window>>,
}

/// How far one pass has come.
#[derive(Clone)]
struct PassState {
    /// By part, as [`Reading::resume`].
    resume: Vec<u64>,
    /// By collection.
    chunks: HashMap<usize, usize>,
    /// By file: the bytes counted as progress, or `None` once there is no more to read.
    counted: Vec<Option<u64>>,
    /// By file, while this pass is keeping it for later ones.
    keeping: Vec<Option<KeptFile>>,
}

/// A step of one file: a raw chunk with its collection and index, or else the file's end.
type ReadJob = (usize, Result<Option<(RawChunk, usize, usize)>>);

/// A raw chunk that has been worked on.
struct Done<T> {
    result: T,
    collection: usize,
    /// These three are the raw chunk's.
    part: usize,
    end: u64,
    reached: u64,
    /// The raw chunk as it is kept for a later pass, if it is.
    kept: Option<RawChunk>,
}

enum Stop {
    Asked,
    Failed(Error),
    Suspect(usize),
}

impl InputFiles {
    pub fn new(catalog: Catalog, losses: Option<Losses>, resources: &Resources) -> Self {
        let is_careful = |file: &InputFile| losses.is_some() || is_json_buckets(&catalog, file);
        Self {
            careful: catalog.files.iter().map(is_careful).collect(),
            wrappers: Mutex::default(),
            kept: KeptFiles::new(catalog.files.len(), resources),
            resources: resources.clone(),
            completed_once: false,
            is_read_once: false,
            windows: None,
            catalog,
            losses,
        }
    }

    /// Makes the next pass the only one, and keeps it within these bounds.
    pub fn confine(&mut self, bounds: Bounds) {
        for file in bounds.careful {
            self.careful[file] = true;
        }
        self.windows = Some(bounds.windows);
    }

    pub fn bounds(&self) -> Bounds {
        let careful = (0..self.careful.len())
            .filter(|file| self.careful[*file])
            .collect();
        Bounds {
            windows: self.windows.clone().unwrap_or_default(),
            careful,
        }
    }

    /// The size of the files that a pass with this choice reads.
    pub fn bytes(&self, collection_of_part: &[Option<usize>]) -> u64 {
        let files = self.catalog.files.iter();
        let wanted = files.filter(|file| file.is_wanted(collection_of_part));
        wanted.map(|file| file.range.len).sum()
    }

    /// Reads the parts that `collection_of_part` gives a collection. `work` gets each chunk with
    /// the number of its part.
    pub fn pass<T: Send>(
        &mut self,
        collection_of_part: &[Option<usize>],
        work: impl Fn(Chunk, usize) -> Result<T> + Sync,
        mut gather: impl FnMut(T) -> Result<ControlFlow<()>> + Send,
    ) -> Result<ControlFlow<()>> {
        let files = &self.catalog.files;
        let mut gathered = PassState {
            resume: collection_of_part
                .iter()
                .map(|chosen| if chosen.is_some() { 0 } else { END })
                .collect(),
            chunks: HashMap::new(),
            counted: files
                .iter()
                .map(|file| file.is_wanted(collection_of_part).then_some(0))
                .collect(),
            keeping: vec![None; files.len()],
        };
        for window in self.windows.iter().flatten() {
            gathered.resume[files[window.file].parts.start] = window.start;
        }
        if self.windows.is_none() && !self.is_read_once {
            for (number, file) in files.iter().enumerate() {
                if gathered.counted[number].is_some() {
                    gathered.keeping[number] = self.kept.start(number, file, &gathered.resume);
                }
            }
        }
        loop {
            match self.attempt(collection_of_part, &mut gathered, &work, &mut gather) {
                Some(Stop::Suspect(file)) => {
                    self.careful[file] = true;
                    // Only the file itself can tell where the damage is.
                    self.kept.files[file] = None;
                }
                Some(Stop::Failed(error)) => return Err(error),
                Some(Stop::Asked) => {
                    // The next pass may have side effects, and no one has confirmed the guesses.
                    if !self.completed_once {
                        self.careful.fill(true);
                    }
                    return Ok(ControlFlow::Break(()));
                }
                None => break,
            }
        }
        for (kept, newly_kept) in self.kept.files.iter_mut().zip(gathered.keeping) {
            *kept = newly_kept.or(kept.take());
        }
        for window in self.windows.iter_mut().flatten() {
            let file = &self.catalog.files[window.file];
            window.end = gathered.resume[file.parts.start].min(file.range.len);
        }
        self.completed_once = true;
        Ok(ControlFlow::Continue(()))
    }

    /// Runs passes ahead of the first, which count neither as a pass nor as progress.
    pub fn ahead<T>(&mut self, passes: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let progress = std::mem::take(&mut self.resources.progress);
        let careful = self.careful.clone();
        let inflated_room = std::mem::take(&mut self.kept.inflated.room);
        let outcome = passes(self);
        self.kept.inflated.room = inflated_room;
        self.resources.progress = progress;
        self.careful = careful;
        // A task of a cluster must not find a whole file kept, of which it reads only a window.
        self.kept.files.fill(None);
        self.completed_once = false;
        outcome
    }

    /// A later pass must read the files themselves again.
    pub fn take_kept(&mut self) -> KeptFiles {
        let none = KeptFiles::new(self.catalog.files.len(), &self.resources);
        std::mem::replace(&mut self.kept, none)
    }

    pub fn memory(&self) -> usize {
        self.resources.memory
    }

    /// How many jobs may be in flight.
    pub fn job_limit(&self) -> usize {
        (self.resources.memory / JOB_BYTES).min(2 * rayon::current_num_threads())
    }

    fn attempt<T: Send>(
        &self,
        collection_of_part: &[Option<usize>],
        gathered: &mut PassState,
        work: &(impl Fn(Chunk, usize) -> Result<T> + Sync),
        gather: &mut (impl FnMut(T) -> Result<ControlFlow<()>> + Send),
    ) -> Option<Stop> {
        let before = gathered.clone();
        let files = &self.catalog.files;
        let wanted: Vec<usize> = (0..files.len())
            .filter(|file| before.counted[*file].is_some())
            .collect();
        let lanes = match self.is_read_once {
            true => vec![wanted],
            false => lanes::group(files, &wanted, collection_of_part),
        };
        let lanes = lanes
            .into_iter()
            .map(|files| self.jobs(files, collection_of_part, &before))
            .collect();
        let run = |(file, step): ReadJob| {
            let work_on = |(raw, collection, index): (RawChunk, usize, usize)| {
                let is_whole_file = raw.end == END && before.resume[raw.part] == 0 && index == 0;
                self.resources.check_cancel()?;
                let bytes = raw.bytes.load()?;
                let mut kept = None;
                if before.keeping[file].is_some() {
                    kept = self.kept.keep(&files[file], &bytes)?;
                }
                if is_whole_file {
                    self.look_for_wrapper(file, &bytes);
                }
                let chunk = Chunk {
                    collection,
                    index,
                    bytes: &bytes,
                };
                Ok(Done {
                    result: work(chunk, raw.part)?,
                    collection,
                    part: raw.part,
                    end: raw.end,
                    reached: raw.reached,
                    kept: kept.map(|bytes| RawChunk { bytes, ..raw }),
                })
            };
            (file, step.and_then(|step| step.map(work_on).transpose()))
        };
        ordered::run(lanes, self.job_limit(), run, |(file, outcome)| {
            let len = self.catalog.files[file].range.len;
            let counted = gathered.counted[file].unwrap_or(len);
            let Some(done) = self.judge(file, outcome)? else {
                gathered.counted[file] = None;
                self.resources
                    .progress
                    .fetch_add(len - counted, Ordering::Relaxed);
                return ControlFlow::Continue(());
            };
            let reached = done.reached.clamp(counted, len);
            self.resources
                .progress
                .fetch_add(reached - counted, Ordering::Relaxed);
            gathered.counted[file] = Some(reached);
            gathered.resume[done.part] = done.end;
            *gathered.chunks.entry(done.collection).or_default() += 1;
            match (&mut gathered.keeping[file], done.kept) {
                (Some(keeping), Some(kept)) => keeping.raw_chunks.push(kept),
                (keeping, _) => *keeping = None,
            }
            gather(done.result).map_or_else(
                |error| ControlFlow::Break(Stop::Failed(error)),
                |flow| flow.map_break(|()| Stop::Asked),
            )
        })
    }

    fn look_for_wrapper(&self, number: usize, bytes: &[u8]) {
        let file = &self.catalog.files[number];
        if file.format == FileFormat::Json
            && file.records.is_none()
            && let Some(Ok(first)) = documents(bytes).next()
            && first.size() == bytes.len()
            && let Some(note) = hints::wrapped_records(&file.name, first)
        {
            lock(&self.wrappers).insert(number, note);
        }
    }

    /// Notes on the files that the passes have found to need `--records`.
    pub fn wrappers(&self) -> Vec<String> {
        lock(&self.wrappers).values().cloned().collect()
    }

    /// Invalid BSON is a wrong guess the first time, and damage the second.
    fn judge<T>(&self, file: usize, outcome: Result<T>) -> ControlFlow<Stop, T> {
        ControlFlow::Break(match outcome {
            Ok(value) => return ControlFlow::Continue(value),
            Err(Error::Malformed) if !self.careful[file] => Stop::Suspect(file),
            Err(Error::Malformed) => {
                let path = self.catalog.files[file].range.path.display();
                Stop::Failed(Error::Input(format!(
                    "{path} holds a value that cannot be decoded; get a good copy"
                )))
            }
            Err(error) => Stop::Failed(error),
        })
    }

    fn jobs<'a>(
        &'a self,
        files: Vec<usize>,
        collection_of_part: &'a [Option<usize>],
        before: &'a PassState,
    ) -> impl Iterator<Item = ReadJob> + Send + 'a {
        let mut files = files.into_iter();
        let mut open = None;
        let mut drawn = HashMap::new();
        std::iter::from_fn(move || {
            let (file, raw_chunks) = open
                .take()
                .or_else(|| files.next().map(|file| (file, self.open(file, before))))?;
            let step = raw_chunks.and_then(|mut raw_chunks| {
                let Some(raw) = raw_chunks.next()? else {
                    return Ok(None);
                };
                open = Some((file, Ok(raw_chunks)));
                let collection =
                    collection_of_part[raw.part].expect("only chosen parts give chunks");
                let next = drawn
                    .entry(collection)
                    .or_insert(before.chunks.get(&collection).copied().unwrap_or(0));
                *next += 1;
                Ok(Some((raw, collection, *next - 1)))
            });
            if step.is_err() {
                files = Vec::new().into_iter();
            }
            // Only a careful reading is sure to meet the first damage first.
            let suspect =
                matches!(step, Err(Error::Input(_) | Error::Damaged { .. })) && !self.careful[file];
            Some((file, if suspect { Err(Error::Malformed) } else { step }))
        })
    }

    fn open<'a>(&'a self, number: usize, before: &'a PassState) -> Result<Box<dyn RawChunks + 'a>> {
        let file = &self.catalog.files[number];
        let careful = self.careful[number];
        let resume = &before.resume[..];
        let parts = &self.catalog.parts[..];
        let losses = self.losses.as_ref();
        let reading = Reading {
            file,
            parts,
            careful,
            resume,
            losses,
            resources: &self.resources,
        };
        if let Some(raw_chunks) = self.kept.open(number, resume) {
            return Ok(raw_chunks);
        }
        let mut raw_chunks: Box<dyn RawChunks> = match (&file.source, file.format) {
            (Some(source), _) => source.open(ChunkTerms {
                part: file.parts.start,
                resume: resume[file.parts.start],
                careful,
                losses,
                resources: &self.resources,
            })?,
            (_, FileFormat::Json) if file.records.is_some() => {
                Box::new(json::RecordReader::new(reading, format::open(&file.range)?))
            }
            (_, FileFormat::Json) if careful => {
                Box::new(json::Careful::new(reading, format::open(&file.range)?))
            }
            (_, FileFormat::Json) => Box::new(json::TextSplitter::new(
                reading,
                format::open(&file.range)?,
            )?),
            (_, FileFormat::Archive) => Box::new(bson::archive::Blocks::new(
                reading,
                format::open(&file.range)?,
            )?),
            _ if file.mappable && !careful => Box::new(bson::Mapped::new(reading)),
            _ => Box::new(bson::StreamedFile::new(reading, format::open(&file.range)?)),
        };
        if let Some(window) = self
            .windows
            .iter()
            .flatten()
            .find(|window| window.file == number)
        {
            raw_chunks = Box::new(Until {
                raw_chunks,
                at: resume[file.parts.start],
                limit: window.limit,
            });
        }
        if file.format == FileFormat::Json {
            return Ok(raw_chunks);
        }
        Ok(Box::new(BucketSplitter::new(raw_chunks, reading)))
    }
}

/// Only the careful reader of JSON can cut buckets by what they will unpack to.
fn is_json_buckets(catalog: &Catalog, file: &InputFile) -> bool {
    file.format == FileFormat::Json && catalog.parts[file.parts.start].role == PartRole::Buckets
}
