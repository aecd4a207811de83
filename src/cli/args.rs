//! The commands and their arguments. Help, completions and the man page all come from here.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};

use super::extract::{CatArgs, FilesArgs};
use super::options::{InputArgs, LimitArgs, MASK_KEY_FILE};
use crate::pipeline::cluster::Part;
use crate::{Compression, ConvertOptions, Format, Target};

const EXIT_STATUS: &str = "Exit status: 0 done; 1 failed; 2 wrong usage; \
3 done, but --salvage skipped damaged input, the data has outgrown --mapping, or the backup \
lacks a collection of --since.";

#[cfg(feature = "ui")]
const EDITED_MAPPING: &str = "The mapping to edit, or to create (default: mapping.toml)";
const CLUSTER: &str = "Many machines";
const WORK: &str = "The folder in which the steps meet, on storage that all machines share";
const STEPS: &str = "Give every step the same INPUT, OUT and options:
  unbson profile --part I/N --work DIR ...    for I from 1 to N
  unbson merge-profiles --work DIR ...        under --duplicates first, then both again
  unbson convert --part I/N --work DIR ...    for I from 1 to N
  unbson merge-parts --work DIR ...";

/// Turn a MongoDB backup into typed relational tables, with no server and no network
#[derive(Debug, Parser)]
#[command(name = "unbson", version, after_help = EXIT_STATUS, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print no progress and no summary, only warnings and problems
    #[arg(short, long, global = true)]
    pub quiet: bool,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Write tables, DDL and load scripts
    #[command(after_help = EXIT_STATUS)]
    Convert {
        #[command(flatten)]
        conversion: Conversion,
        /// Step 3 on many machines: write only the tables of part I of N, into the work folder
        #[arg(long, value_name = "I/N", requires = "work", help_heading = CLUSTER)]
        part: Option<Part>,
        #[arg(long, value_name = "DIR", requires = "part", help = WORK, help_heading = CLUSTER)]
        work: Option<PathBuf>,
    },
    /// Show every path: its types, null fraction, sample values, and the column it becomes
    Inspect {
        #[command(flatten)]
        target: OneTarget,
        /// Look at only the first N documents of each collection; 500 if it stands after INPUT
        /// without an N
        #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "500")]
        #[arg(value_parser = parse_sample)]
        sample: Option<u64>,
        /// Print instead a mapping that masks the fields which look personal or secret, and no
        /// value
        #[arg(long)]
        personal: bool,
        /// Print it all as JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        input: InputArgs,
    },
    /// Print the mapping as editable TOML; with --mapping, print it updated for this input
    Plan {
        #[command(flatten)]
        input: InputArgs,
    },
    /// Print the CREATE TABLE statements, from an input or from a full --mapping alone
    #[command(mut_arg("paths", |paths| paths.required(false).required_unless_present("mapping")))]
    Ddl {
        #[command(flatten)]
        target: OneTarget,
        #[command(flatten)]
        input: InputArgs,
    },
    /// Prove that the tables hold what the input holds; without an input, check the files' digests
    Verify(VerifyArgs),
    /// Print documents as lines of Extended JSON, or as BSON
    Cat(CatArgs),
    /// Write the files that the backup holds in GridFS, as DIR/DB/BUCKET/ID/NAME
    Files(FilesArgs),
    /// Edit the mapping in a browser, with the DDL, first rows and a diagram beside it
    #[cfg(feature = "ui")]
    #[command(mut_arg("mapping", |mapping| mapping.help(EDITED_MAPPING)))]
    Ui {
        #[command(flatten)]
        target: OneTarget,
        /// Only print the address
        #[arg(long)]
        no_open: bool,
        /// The port on 127.0.0.1 (default: any that is free)
        #[arg(long)]
        port: Option<u16>,
        #[command(flatten)]
        input: InputArgs,
    },
    /// Step 1 on many machines: profile part I of N
    #[command(after_help = STEPS)]
    Profile {
        /// The part, from 1, and the number of parts
        #[arg(long, value_name = "I/N", help_heading = CLUSTER)]
        part: Part,
        #[command(flatten)]
        step: StepArgs,
    },
    /// Step 2 on many machines: merge the profiles into one plan; step 3 is `convert --part`
    #[command(after_help = STEPS)]
    MergeProfiles(StepArgs),
    /// Step 4 on many machines: merge the converted parts into OUT
    #[command(after_help = STEPS)]
    MergeParts(StepArgs),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    #[command(hide = true)]
    ManPages { folder: PathBuf },
}

/// The arguments of `convert`.
#[derive(Debug, Args)]
#[command(about = None, long_about = None)]
pub struct Conversion {
    /// The databases to load into, with commas between them (default: duckdb)
    #[arg(short, long, value_name = "TARGET", value_delimiter = ',')]
    #[arg(value_parser = target_or_all())]
    target: Vec<Vec<Target>>,
    /// Print the summary as JSON
    #[arg(long)]
    pub json: bool,
    /// The folder to create
    #[arg(short, long, value_name = "OUT")]
    out: PathBuf,
    /// The format of the data files (default: what each target loads best)
    #[arg(long)]
    format: Option<Format>,
    /// How data files are compressed (default: snappy for Parquet, none for CSV). Only CSV takes
    /// gzip, so without --format it gives CSV to DuckDB and the other targets that would get
    /// Parquet
    #[arg(long, value_name = "CODEC")]
    compression: Option<Compression>,
    /// Fail if any value would go to an overflow table
    #[arg(long)]
    strict: bool,
    /// Replace an earlier output in OUT once the new one is complete
    #[arg(long)]
    overwrite: bool,
    /// Add each document's key and digest to OUT, so that a later run can write only the changes
    #[arg(long)]
    track: bool,
    /// Write only the changes since this tracked output, with its targets, options and mapping
    #[arg(long, value_name = "EARLIER_OUT")]
    since: Option<PathBuf>,
    #[command(flatten)]
    input: InputArgs,
}

impl Conversion {
    pub fn options(&self) -> ConvertOptions {
        ConvertOptions {
            targets: self.target.concat(),
            out: self.out.clone(),
            format: self.format,
            compression: self.compression,
            strict: self.strict,
            overwrite: self.overwrite,
            track: self.track,
            since: self.since.clone(),
            input: self.input.clone().into(),
        }
    }
}

#[derive(Debug, Args)]
pub struct VerifyArgs {
    /// The folder that `convert` wrote
    pub out: PathBuf,
    /// The input that it was converted from
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// The files that `convert` was given with --oplog
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "inputs")]
    pub oplog: Vec<PathBuf>,
    #[arg(long, value_name = "FILE", help = MASK_KEY_FILE)]
    pub mask_key_file: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub limits: LimitArgs,
}

#[derive(Debug, Args)]
pub struct StepArgs {
    #[arg(long, value_name = "DIR", help = WORK, help_heading = CLUSTER)]
    pub work: PathBuf,
    #[command(flatten)]
    pub conversion: Conversion,
}

fn parse_sample(text: &str) -> Result<u64, &'static str> {
    let count = text.parse().ok().filter(|count| *count > 0);
    count.ok_or(
        "give a number of documents from 1 on, as in --sample 500, or put a bare \
         --sample after INPUT",
    )
}

fn target_or_all() -> impl TypedValueParser<Value = Vec<Target>> {
    let names = Target::all()
        .iter()
        .filter_map(Target::to_possible_value)
        .map(|name| name.help(None));
    PossibleValuesParser::new(names.chain([PossibleValue::new("all")])).map(|name| {
        Target::from_str(&name, false)
            .map_or_else(|_| Target::all().to_vec(), |target| vec![target])
    })
}

#[derive(Debug, Args)]
pub struct OneTarget {
    /// The database whose types and limits apply
    #[arg(short, long, default_value = "duckdb")]
    pub target: Target,
    /// The format that it would load (default: what it loads best)
    #[arg(long)]
    pub format: Option<Format>,
}
