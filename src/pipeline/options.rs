//! The options of a run, and the threads that its limits give it.
//!
//! These are plain structs, which the command line fills like any other caller. So each check of an
//! option must be made where it is used, and not only by the parser.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::control::Control;
use crate::error::{Error, Result};
use crate::mapping::SchemaOptions;
use crate::plan::Output;
use crate::sink::Destination;
use crate::source::{Resources, Selection};
use crate::target::{Compression, Format, Target};
use crate::transform::MaskKey;

pub(super) const DEFAULT_MEMORY: usize = 384 << 20;
/// Each thread past the first two needs room for its own chunks.
const DEFAULT_MEMORY_A_THREAD: usize = 96 << 20;

/// What to convert, and into what.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ConvertOptions {
    /// The folder to create
    pub out: PathBuf,
    /// The databases to load into; DuckDB if empty
    pub targets: Vec<Target>,
    /// The format of the data files (default: what each target loads best)
    pub format: Option<Format>,
    /// How data files are compressed (default: snappy for Parquet, none for CSV). Only CSV takes
    /// gzip, so without --format it gives CSV to DuckDB and the other targets that would get
    /// Parquet
    pub compression: Option<Compression>,
    /// Fail if any value would go to an overflow table
    pub strict: bool,
    /// Replace an earlier output in OUT once the new one is complete
    pub overwrite: bool,
    /// Add each document's key and digest to OUT, so that a later run can write only the changes
    pub track: bool,
    /// Write only the changes since this tracked output, with its targets, options and mapping
    pub since: Option<PathBuf>,
    /// What to read, and how it becomes tables
    pub input: InputOptions,
}

/// Where [`crate::Dump::write`] puts its tables, and for which databases.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct OutputOptions {
    /// The folder to create.
    pub out: PathBuf,
    /// The databases to load into; DuckDB if empty.
    pub targets: Vec<Target>,
    /// The format of the data files. By default each target gets what it loads best.
    pub format: Option<Format>,
    /// How data files are compressed. The default is Snappy for Parquet, and none for CSV.
    pub compression: Option<Compression>,
    /// Fail if any value would go to an overflow table.
    pub strict: bool,
    /// Replace an earlier output in the folder once the new one is complete.
    pub overwrite: bool,
}

impl OutputOptions {
    /// The defaults for writing into the folder `out`.
    pub fn new(out: impl Into<PathBuf>) -> Self {
        Self {
            out: out.into(),
            ..Self::default()
        }
    }

    /// In the targets' own order, so that the order on the command line changes no byte.
    pub(crate) fn outputs(&self) -> Result<Vec<Output>> {
        let chosen = if self.targets.is_empty() {
            &[Target::DuckDb][..]
        } else {
            &self.targets
        };
        let targets = Target::all()
            .iter()
            .filter(|target| chosen.contains(target));
        targets
            .map(|target| Output::choose(*target, self.format, self.compression))
            .collect()
    }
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

    pub(crate) fn output(&self) -> OutputOptions {
        OutputOptions {
            out: self.out.clone(),
            targets: self.targets.clone(),
            format: self.format,
            compression: self.compression,
            strict: self.strict,
            overwrite: self.overwrite,
        }
    }

    pub(crate) fn destination(&self) -> Destination<'_> {
        Destination {
            out: &self.out,
            overwrite: self.overwrite,
            mapping: self.input.mapping.as_deref(),
            inputs: &self.input.paths,
            oplog: &self.input.selection.oplog,
        }
    }
}

/// What to read, and how it becomes tables.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct InputOptions {
    /// Dumps, archives, exports or data folders, plain, compressed, or in tar or zip; - is stdin
    pub paths: Vec<PathBuf>,
    /// A mapping that renames, retypes, drops or pins fields; see `unbson plan`
    pub mapping: Option<PathBuf>,
    /// The file with the secret of the mapping's masks (default: the variable UNBSON_MASK_KEY)
    pub mask_key_file: Option<PathBuf>,
    /// How documents become tables
    pub schema: SchemaOptions,
    /// Which documents are read
    pub selection: Selection,
    /// What the run may use
    pub limits: Limits,
}

impl InputOptions {
    pub(crate) fn mask_key(&self) -> Result<Option<MaskKey>> {
        self.mask_key_file.as_deref().map(MaskKey::read).transpose()
    }
}

/// What a run may use. None of it changes the output.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Limits {
    /// Worker threads (default: one for each core)
    pub threads: Option<NonZeroUsize>,
    /// Bytes of memory for work in flight (default: 384MiB, and 96MiB for each thread past two)
    pub memory: Option<usize>,
    /// Where temporary files go (default: beside OUT, or else the system's folder)
    pub temp_dir: Option<PathBuf>,
}

impl Limits {
    /// The smallest `memory` that a run takes.
    pub const LEAST_MEMORY: usize = 1_000_000;

    /// Runs `task` on a new pool of threads.
    pub(crate) fn run<T: Send>(
        &self,
        temp_dir: &Path,
        control: &Control,
        task: impl FnOnce(&Resources) -> Result<T> + Send,
    ) -> Result<T> {
        self.start(temp_dir, control)?.run(task)
    }

    /// No more threads than would have this much memory by default, since each needs its own.
    fn thread_count(&self) -> usize {
        let cores = || std::thread::available_parallelism().ok();
        let wanted = self.threads.or_else(cores).map_or(1, usize::from);
        let most =
            |memory: usize| 2 + memory.saturating_sub(DEFAULT_MEMORY) / DEFAULT_MEMORY_A_THREAD;
        self.memory
            .map_or(wanted, |memory| wanted.min(most(memory)))
    }

    /// Temporary files go to `temp_dir` unless the user chose a folder.
    pub(crate) fn start(&self, temp_dir: &Path, control: &Control) -> Result<Workers> {
        if self.memory.is_some_and(|bytes| bytes < Self::LEAST_MEMORY) {
            return Err(Error::Usage("the memory must be 1 MB or more".into()));
        }
        // Walks recurse once for each level of a document, and unoptimised frames are large.
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.thread_count())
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
        Ok(Workers { pool, resources })
    }
}

/// The threads of a run, and what they may use.
pub(crate) struct Workers {
    pool: rayon::ThreadPool,
    resources: Resources,
}

impl Workers {
    pub fn run<T: Send>(&self, task: impl FnOnce(&Resources) -> Result<T> + Send) -> Result<T> {
        self.pool.install(|| task(&self.resources))
    }
}
