//! What a run is asked to do. The command line is derived from these types.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::control::Control;
use crate::error::{Error, Result};
use crate::mapping::SchemaOptions;
use crate::sink::Destination;
use crate::source::{Resources, Selection};
use crate::target::{Compression, Format, Target};

const DEFAULT_MEMORY: usize = 384 << 20;
/// Each thread past the first two needs room for its own chunks.
const DEFAULT_MEMORY_A_THREAD: usize = 96 << 20;

/// What to convert, and into what.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct ConvertOptions {
    /// The folder to create
    #[arg(short, long, value_name = "OUT")]
    pub out: PathBuf,
    /// The databases to load into; DuckDB if empty
    #[arg(skip)]
    pub targets: Vec<Target>,
    /// The format of the data files (default: what each target loads best)
    #[arg(long)]
    pub format: Option<Format>,
    /// How data files are compressed (default: snappy for Parquet, none for CSV). Only CSV takes gzip, so
    /// without --format it gives CSV to DuckDB and the other targets that would get Parquet
    #[arg(long, value_name = "CODEC")]
    pub compression: Option<Compression>,
    /// Fail if any value would go to an overflow table
    #[arg(long)]
    pub strict: bool,
    /// Replace an earlier output in OUT once the new one is complete
    #[arg(long)]
    pub overwrite: bool,
    /// What to read, and how it becomes tables
    #[command(flatten)]
    pub input: InputOptions,
}

impl ConvertOptions {
    /// The defaults for converting `input` into the folder `out`.
    pub fn new(input: impl Into<PathBuf>, out: impl Into<PathBuf>) -> Self {
        Self {
            out: out.into(),
            input: InputOptions {
                paths: vec![input.into()],
                ..Default::default()
            },
            ..Default::default()
        }
    }

    pub(super) fn destination(&self) -> Destination<'_> {
        Destination {
            out: &self.out,
            overwrite: self.overwrite,
            mapping: self.input.mapping.as_deref(),
            inputs: &self.input.paths,
        }
    }
}

/// What to read, and how it becomes tables.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct InputOptions {
    /// Dump folders, .bson files, archives or JSON exports, plain or in gzip, zstd or tar; - reads stdin
    #[arg(value_name = "INPUT", required = true)]
    pub paths: Vec<PathBuf>,
    /// A mapping that renames, retypes, drops or pins fields; see `unbson plan`
    #[arg(long, value_name = "FILE", help_heading = "Schema")]
    pub mapping: Option<PathBuf>,
    /// How documents become tables
    #[command(flatten)]
    pub schema: SchemaOptions,
    /// Which documents are read
    #[command(flatten)]
    pub selection: Selection,
    /// What the run may use
    #[command(flatten)]
    pub limits: Limits,
}

/// What a run may use. None of it changes the output.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Resources", about = None, long_about = None)]
#[non_exhaustive]
pub struct Limits {
    /// Worker threads (default: one for each core)
    #[arg(long, value_name = "N", value_parser = parse_threads)]
    pub threads: Option<NonZeroUsize>,
    /// Memory for work in flight, such as 2GB (default: 384MiB, and 96MiB for each thread past two)
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    pub memory: Option<usize>,
    /// Where temporary files go (default: beside OUT, or else the system's folder)
    #[arg(long, value_name = "DIR")]
    pub temp_dir: Option<PathBuf>,
}

impl Limits {
    /// Runs `task` on a pool of threads. Temporary files go to `temp_dir` unless the user chose a folder.
    pub(crate) fn run<T: Send>(
        &self,
        temp_dir: &Path,
        control: &Control,
        task: impl FnOnce(&Resources) -> Result<T> + Send,
    ) -> Result<T> {
        // Walks recurse once for each level of a document, and unoptimised frames are large.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads.map_or(0, Into::into))
            .stack_size(32 << 20)
            .build();
        let pool = pool.map_err(|error| {
            Error::Usage(format!("cannot start threads: {error}; lower --threads"))
        })?;
        if let Some(chosen) = &self.temp_dir {
            tempfile::tempfile_in(chosen).map_err(Error::io("write in", chosen))?;
        }
        let default_memory =
            DEFAULT_MEMORY + DEFAULT_MEMORY_A_THREAD * pool.current_num_threads().saturating_sub(2);
        let resources = Resources {
            memory: self.memory.unwrap_or(default_memory),
            temp_dir: self.temp_dir.as_deref().unwrap_or(temp_dir).into(),
            cancel: control.cancelled.clone(),
            progress: control.done.clone(),
        };
        pool.install(|| task(&resources))
    }
}

fn parse_threads(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse()
        .map_err(|_| "give 1 or more, or leave --threads out to get one for each core")
}

fn parse_size(text: &str) -> Result<usize, String> {
    let (number, unit) = text.split_at(
        text.find(|letter: char| letter.is_ascii_alphabetic())
            .unwrap_or(text.len()),
    );
    let unit = unit.to_ascii_lowercase();
    let base: f64 = if unit.contains('i') { 1024.0 } else { 1000.0 };
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|prefix| *prefix == unit.trim_end_matches('b').trim_end_matches('i'));
    let bytes = number
        .trim()
        .parse::<f64>()
        .ok()
        .zip(power)
        .map(|(number, power)| number * base.powi(power as i32));
    bytes
        .filter(|bytes| *bytes >= 1e6)
        .map(|bytes| bytes as usize)
        .ok_or_else(|| "give 1MB or more, such as 512MiB or 2GB".into())
}
