//! The groups of arguments that commands share, and how each becomes the library's options.
//!
//! The library's types know nothing of clap. Doc comments here are the text of `--help`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;

use crate::{
    Case, Duplicates, InputOptions, JsonStyle, LegacyUuid, Limits, Mixed, Nested, SchemaOptions,
    Selection,
};

pub const INPUTS: &str =
    "Dumps, archives, exports or data folders, plain, compressed, or in tar or zip; - is stdin";
pub const MASK_KEY_FILE: &str =
    "The file with the secret of the mapping's masks (default: the variable UNBSON_MASK_KEY)";

#[derive(Debug, Clone, Args)]
pub struct InputArgs {
    #[arg(value_name = "INPUT", required = true, help = INPUTS)]
    paths: Vec<PathBuf>,
    /// A mapping that renames, retypes, drops, masks or pins fields; see `unbson plan`
    #[arg(long, value_name = "FILE", help_heading = "Schema")]
    mapping: Option<PathBuf>,
    #[arg(long, value_name = "FILE", help = MASK_KEY_FILE, help_heading = "Schema")]
    mask_key_file: Option<PathBuf>,
    #[command(flatten)]
    schema: SchemaArgs,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

impl From<InputArgs> for InputOptions {
    fn from(args: InputArgs) -> Self {
        Self {
            paths: args.paths,
            mapping: args.mapping,
            mask_key_file: args.mask_key_file,
            schema: args.schema.into(),
            selection: args.selection.into(),
            limits: args.limits.into(),
        }
    }
}

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Schema")]
pub struct SchemaArgs {
    /// What subdocuments and arrays become (default: auto)
    #[arg(long, value_name = "LAYOUT")]
    nested: Option<Nested>,
    /// How tables and columns are named (default: snake)
    #[arg(long)]
    case: Option<Case>,
    /// What a field with several scalar types becomes (default: auto)
    #[arg(long)]
    mixed: Option<Mixed>,
    /// What to do with documents that repeat an _id (default: keep)
    #[arg(long)]
    duplicates: Option<Duplicates>,
    /// Read binary subtype 3 as a UUID, in the byte order of this driver
    #[arg(long, value_name = "DRIVER")]
    legacy_uuid: Option<LegacyUuid>,
    /// How JSON columns spell the types that JSON lacks (default: plain)
    #[arg(long, value_name = "STYLE")]
    json_style: Option<JsonStyle>,
    /// Add a _document column with each whole document as canonical Extended JSON
    #[arg(long)]
    keep_document: bool,
    /// Declare NOT NULL each column that has a value in every row
    #[arg(long)]
    infer_not_null: bool,
    /// Do not look for references between collections
    #[arg(long)]
    no_references: bool,
    /// Extend a full mapping to new fields, types and collections, as `plan` would
    #[arg(long)]
    evolve: bool,
}

impl From<SchemaArgs> for SchemaOptions {
    fn from(args: SchemaArgs) -> Self {
        Self {
            nested: args.nested,
            case: args.case,
            mixed: args.mixed,
            duplicates: args.duplicates,
            legacy_uuid: args.legacy_uuid,
            json_style: args.json_style,
            keep_document: args.keep_document,
            infer_not_null: args.infer_not_null,
            no_references: args.no_references,
            evolve: args.evolve,
        }
    }
}

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Input")]
pub struct SelectionArgs {
    /// Read only the collections that match, as in 'shop.*' or 'orders'; can be repeated
    #[arg(long, value_name = "GLOB")]
    include: Vec<String>,
    /// Leave out the collections that match; can be repeated
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Keep only the documents that match a MongoDB query, as in 'orders:{status: "paid"}'; without
    /// GLOB it holds for every collection; can be repeated
    #[arg(long = "where", value_name = "GLOB:QUERY")]
    filters: Vec<String>,
    /// Read all inputs, in order, as one collection of this name
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    collection: Option<String>,
    /// Join the same-named collections of the databases that match, as in 'tenant_*'; their tables
    /// gain a column _database
    #[arg(long, value_name = "GLOB", value_parser = NonEmptyStringValueParser::new())]
    union: Vec<String>,
    /// Skip damaged input and read every sound document; the exit status is then 3
    #[arg(long)]
    salvage: bool,
    /// Do not replay a dump's oplog; the tables then show no single moment
    #[arg(long)]
    no_oplog: bool,
    /// Replay these later oplog files, or folders of them, on the backup
    #[arg(long, value_name = "FILE", num_args = 1..)]
    oplog: Vec<PathBuf>,
    /// Stop the replay at this moment, such as 2026-06-02T16:20:00Z, or 1780417200:3
    #[arg(long, value_name = "TIME")]
    until: Option<String>,
    /// Read the inputs as the shards of one cluster; add its config server's to leave out orphans
    #[arg(long)]
    shards: bool,
    /// Take the array or map at this path of each JSON file as its documents; . is the whole file
    #[arg(long, value_name = "PATH")]
    records: Option<String>,
}

impl From<SelectionArgs> for Selection {
    fn from(args: SelectionArgs) -> Self {
        Self {
            include: args.include,
            exclude: args.exclude,
            filters: args.filters,
            collection: args.collection,
            union: args.union,
            salvage: args.salvage,
            no_oplog: args.no_oplog,
            oplog: args.oplog,
            until: args.until,
            shards: args.shards,
            records: args.records,
            allow_unmatched: false,
        }
    }
}

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Resources")]
pub struct LimitArgs {
    /// Worker threads (default: one for each core)
    #[arg(long, value_name = "N", value_parser = parse_threads)]
    threads: Option<NonZeroUsize>,
    /// Memory for work in flight, such as 2GB (default: 384MiB, and 96MiB for each thread past two)
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<usize>,
    /// Where temporary files go (default: beside OUT, or else the system's folder)
    #[arg(long, value_name = "DIR")]
    temp_dir: Option<PathBuf>,
}

impl From<LimitArgs> for Limits {
    fn from(args: LimitArgs) -> Self {
        Self {
            threads: args.threads,
            memory: args.memory,
            temp_dir: args.temp_dir,
        }
    }
}

fn parse_threads(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse()
        .map_err(|_| "give 1 or more, or leave --threads out to get one for each core")
}

fn parse_size(text: &str) -> Result<usize, &'static str> {
    match text.parse() {
        Ok(ByteSize(bytes)) if bytes as usize >= Limits::LEAST_MEMORY => Ok(bytes as usize),
        _ => Err("give 1MB or more, such as 512MiB or 2GB"),
    }
}
