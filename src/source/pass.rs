//! One pass over the files: their pieces become chunks, are worked on in parallel, and are gathered in order.
//!
//! A file is first read the fast way, which guesses where chunks end and checks little. If anything is amiss, the pass
//! starts over from what it has gathered, and reads that file carefully. That either gets past a wrong guess or names
//! the damage.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering;

use super::catalog::Catalog;
use super::format::{self, Format};
use super::piece::{END, Piece, Pieces, Reading};
use super::salvage::Losses;
use super::share::{Bounds, Until, Window};
use super::spool::{Spool, Stored};
use super::{CHUNK_BYTES, Chunk, Resources, bson, json, ordered, timeseries};
use crate::error::{Error, Result};

/// What a job in flight is taken to need: its input, that input as BSON, and the result.
const JOB_BYTES: usize = 3 * CHUNK_BYTES;

/// The files of an input, and what passes have learned of them.
pub struct Files {
    pub catalog: Catalog,
    pub losses: Option<Losses>,
    resources: Resources,
    spool: Spool,
    careful: Vec<bool>,
    /// For each JSON file that has been read to its end, its pieces as BSON.
    parsed: Vec<Option<Vec<Piece>>>,
    completed_once: bool,
    /// Set for the one pass of a task that shares the input with others.
    windows: Option<Vec<Window>>,
}

/// How far one pass has come.
#[derive(Clone)]
struct Gathered {
    /// By part, as [`Reading::resume`].
    resume: Vec<u64>,
    /// By collection.
    chunks: HashMap<usize, usize>,
    /// By file: the bytes counted as progress, or `None` once there is no more to read.
    counted: Vec<Option<u64>>,
    parsed: Vec<Vec<Piece>>,
}

/// A step of one file: a piece with its collection and index, or else the file's end.
type Job = (usize, Result<Option<(Piece, usize, usize)>>);

enum Stop {
    Asked,
    Failed(Error),
    Suspect(usize),
}

impl Files {
    pub fn new(catalog: Catalog, losses: Option<Losses>, resources: &Resources) -> Self {
        Self {
            spool: Spool::new(&resources.temp_dir, resources.memory / 3),
            careful: vec![losses.is_some(); catalog.files.len()],
            parsed: vec![None; catalog.files.len()],
            resources: resources.clone(),
            completed_once: false,
            windows: None,
            catalog,
            losses,
        }
    }

    /// Makes the next pass the only one, and keeps it within these bounds.
    pub fn confine(&mut self, bounds: Bounds) {
        bounds
            .careful
            .iter()
            .for_each(|file| self.careful[*file] = true);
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

    /// Whether a file's pieces are kept for later passes, once parsed.
    fn keeps(&self, file: usize) -> bool {
        self.catalog.files[file].format == Format::Json && self.windows.is_none()
    }

    /// The size of the files that a pass with these routes reads.
    pub fn bytes(&self, routes: &[Option<usize>]) -> u64 {
        (0..self.catalog.files.len())
            .filter_map(|file| self.wanted_bytes(file, routes))
            .sum()
    }

    fn wanted_bytes(&self, file: usize, routes: &[Option<usize>]) -> Option<u64> {
        let file = &self.catalog.files[file];
        file.parts
            .clone()
            .any(|part| routes[part].is_some())
            .then_some(file.blob.len)
    }

    /// Reads the parts that `routes` gives a collection. `work` gets each chunk with the number of its part.
    pub fn pass<T: Send>(
        &mut self,
        routes: &[Option<usize>],
        work: impl Fn(Chunk, usize) -> Result<T> + Sync,
        mut gather: impl FnMut(T) -> Result<ControlFlow<()>> + Send,
    ) -> Result<ControlFlow<()>> {
        let files = 0..self.catalog.files.len();
        let mut gathered = Gathered {
            resume: routes
                .iter()
                .map(|route| if route.is_some() { 0 } else { END })
                .collect(),
            chunks: HashMap::new(),
            counted: files
                .clone()
                .map(|file| self.wanted_bytes(file, routes).map(|_| 0))
                .collect(),
            parsed: vec![Vec::new(); files.len()],
        };
        for window in self.windows.iter().flatten() {
            gathered.resume[self.catalog.files[window.file].parts.start] = window.start;
        }
        loop {
            match self.attempt(routes, &mut gathered, &work, &mut gather) {
                Some(Stop::Suspect(file)) => self.careful[file] = true,
                Some(Stop::Failed(error)) => return Err(error),
                Some(Stop::Asked) => {
                    // The next pass may have side effects, and no one has confirmed the guesses.
                    self.careful
                        .iter_mut()
                        .for_each(|careful| *careful |= !self.completed_once);
                    return Ok(ControlFlow::Break(()));
                }
                None => break,
            }
        }
        for (kept, pieces) in self
            .parsed
            .iter_mut()
            .zip(gathered.parsed)
            .filter(|(_, pieces)| !pieces.is_empty())
        {
            *kept = Some(pieces);
        }
        for window in self.windows.iter_mut().flatten() {
            let file = &self.catalog.files[window.file];
            window.end = gathered.resume[file.parts.start].min(file.blob.len);
        }
        self.completed_once = true;
        Ok(ControlFlow::Continue(()))
    }

    /// Reads one part before any pass, which counts neither as a pass nor as progress.
    pub fn look_ahead<T: Send>(
        &mut self,
        part: usize,
        work: impl Fn(&[u8]) -> Result<T> + Sync,
        gather: impl FnMut(T) -> Result<ControlFlow<()>> + Send,
    ) -> Result<()> {
        let routes: Vec<_> = (0..self.catalog.parts.len())
            .map(|other| (other == part).then_some(0))
            .collect();
        let progress = std::mem::take(&mut self.resources.progress);
        let outcome = self.pass(&routes, |chunk, _| work(chunk.bytes), gather);
        (self.resources.progress, self.completed_once) = (progress, false);
        outcome.map(|_| ())
    }

    /// How many jobs may be in flight.
    pub fn job_limit(&self) -> usize {
        (self.resources.memory / JOB_BYTES).min(2 * rayon::current_num_threads())
    }

    fn attempt<T: Send>(
        &self,
        routes: &[Option<usize>],
        gathered: &mut Gathered,
        work: &(impl Fn(Chunk, usize) -> Result<T> + Sync),
        gather: &mut (impl FnMut(T) -> Result<ControlFlow<()>> + Send),
    ) -> Option<Stop> {
        let before = gathered.clone();
        let lanes = self
            .lanes(routes, &before)
            .into_iter()
            .map(|files| self.jobs(files, routes, &before))
            .collect();
        let run = |(file, step): Job| {
            let run = |(piece, collection, index)| {
                let (piece, result) = self.run(file, piece, |bytes, part| {
                    work(
                        Chunk {
                            collection,
                            index,
                            bytes,
                        },
                        part,
                    )
                })?;
                Ok((piece, collection, result))
            };
            (file, step.and_then(|step| step.map(run).transpose()))
        };
        ordered::run(lanes, self.job_limit(), run, |(file, outcome)| {
            let len = self.catalog.files[file].blob.len;
            let counted = gathered.counted[file].unwrap_or(len);
            let Some((piece, collection, result)) = self.judge(file, outcome)? else {
                gathered.counted[file] = None;
                self.resources
                    .progress
                    .fetch_add(len - counted, Ordering::Relaxed);
                return ControlFlow::Continue(());
            };
            let reached = piece.reached.clamp(counted, len);
            self.resources
                .progress
                .fetch_add(reached - counted, Ordering::Relaxed);
            gathered.counted[file] = Some(reached);
            gathered.resume[piece.part] = piece.end;
            *gathered.chunks.entry(collection).or_default() += 1;
            if self.keeps(file) {
                gathered.parsed[file].push(piece);
            }
            gather(result).map_or_else(
                |error| ControlFlow::Break(Stop::Failed(error)),
                |flow| flow.map_break(|()| Stop::Asked),
            )
        })
    }

    fn judge<T>(&self, file: usize, outcome: Result<T>) -> ControlFlow<Stop, T> {
        ControlFlow::Break(match outcome {
            Ok(value) => return ControlFlow::Continue(value),
            Err(Error::Malformed) if !self.careful[file] => Stop::Suspect(file),
            Err(Error::Malformed) => {
                let path = self.catalog.files[file].blob.path.display();
                Stop::Failed(Error::Input(format!(
                    "{path} holds a value that cannot be decoded; get a good copy"
                )))
            }
            Err(error) => Stop::Failed(error),
        })
    }

    /// Works on one piece. It comes back with bytes only if a later pass needs them.
    fn run<T>(
        &self,
        file: usize,
        piece: Piece,
        work: impl Fn(&[u8], usize) -> Result<T>,
    ) -> Result<(Piece, T)> {
        self.resources.check_cancel()?;
        let bytes = match piece.text {
            Some(span) => span.parse(&piece.bytes.load()?)?.into(),
            None => piece.bytes.load()?,
        };
        let piece = match (self.keeps(file), &self.parsed[file]) {
            (true, Some(_)) => piece,
            (true, None) => Piece {
                bytes: self.spool.keep(bytes.clone())?,
                text: None,
                ..piece
            },
            _ => Piece {
                bytes: Stored::Memory(Default::default()),
                ..piece
            },
        };
        work(&bytes, piece.part).map(|result| (piece, result))
    }

    /// Groups the files that are read one after another: those of one collection, and those of one compressed tar
    /// file. The largest group goes first, so that small ones fill the gaps.
    fn lanes(&self, routes: &[Option<usize>], gathered: &Gathered) -> Vec<Vec<usize>> {
        let files = &self.catalog.files;
        let collection = |file: usize| files[file].parts.clone().find_map(|part| routes[part]);
        let wanted: Vec<usize> = (0..files.len())
            .filter(|file| gathered.counted[*file].is_some())
            .collect();
        let together = |one: &usize, next: &usize| {
            collection(*one) == collection(*next)
                || files[*one].blob.shares_decoder(&files[*next].blob)
        };
        let mut lanes: Vec<Vec<usize>> = wanted.chunk_by(together).map(<[_]>::to_vec).collect();
        lanes.sort_by_cached_key(|lane| {
            std::cmp::Reverse(lane.iter().map(|file| files[*file].blob.len).sum::<u64>())
        });
        lanes
    }

    fn jobs<'a>(
        &'a self,
        files: Vec<usize>,
        routes: &'a [Option<usize>],
        before: &'a Gathered,
    ) -> impl Iterator<Item = Job> + Send + 'a {
        let (mut files, mut open, mut drawn) = (files.into_iter(), None, HashMap::new());
        std::iter::from_fn(move || {
            let (file, pieces) = open
                .take()
                .or_else(|| files.next().map(|file| (file, self.open(file, before))))?;
            let step = pieces.and_then(|mut pieces| {
                let Some(piece) = pieces.next()? else {
                    return Ok(None);
                };
                open = Some((file, Ok(pieces)));
                let collection = routes[piece.part].expect("only routed parts give pieces");
                let next = drawn
                    .entry(collection)
                    .or_insert(before.chunks.get(&collection).copied().unwrap_or(0));
                *next += 1;
                Ok(Some((piece, collection, *next - 1)))
            });
            if step.is_err() {
                files = Vec::new().into_iter();
            }
            // Only a careful reading is sure to meet the first damage first.
            let suspect = matches!(step, Err(Error::Input(_))) && !self.careful[file];
            Some((file, if suspect { Err(Error::Malformed) } else { step }))
        })
    }

    fn open<'a>(&'a self, number: usize, before: &'a Gathered) -> Result<Box<dyn Pieces + 'a>> {
        let (file, careful, resume) = (
            &self.catalog.files[number],
            self.careful[number],
            &before.resume[..],
        );
        let (parts, losses) = (&self.catalog.parts[..], self.losses.as_ref());
        let reading = Reading {
            file,
            parts,
            careful,
            resume,
            losses,
            resources: &self.resources,
        };
        if let Some(pieces) = &self.parsed[number] {
            return Ok(Box::new(Kept(
                &pieces[pieces.partition_point(|piece| piece.end <= resume[piece.part])..],
            )));
        }
        let mut pieces: Box<dyn Pieces> = match file.format {
            Format::Json if careful => {
                Box::new(json::Careful::new(reading, format::open(&file.blob)?))
            }
            Format::Json => Box::new(json::Split::new(reading, format::open(&file.blob)?)?),
            Format::Archive => Box::new(bson::archive::Blocks::new(
                reading,
                format::open(&file.blob)?,
            )?),
            _ if file.mappable && !careful => Box::new(bson::Mapped::new(reading)),
            _ => Box::new(bson::Stream::new(reading, format::open(&file.blob)?)),
        };
        if let Some(window) = self
            .windows
            .iter()
            .flatten()
            .find(|window| window.file == number)
        {
            pieces = Box::new(Until {
                pieces,
                at: resume[file.parts.start],
                limit: window.limit,
            });
        }
        Ok(Box::new(timeseries::Split::new(pieces, reading)))
    }
}

struct Kept<'a>(&'a [Piece]);

impl Pieces for Kept<'_> {
    fn next(&mut self) -> Result<Option<Piece>> {
        Ok(self.0.split_off_first().cloned())
    }
}
