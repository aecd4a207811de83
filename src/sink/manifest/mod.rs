//! `manifest.json`: what an output folder holds, and how it was made.
//!
//! These types are a public format, which docs/manifest.md describes. They change only with
//! [`Manifest::FORMAT_VERSION`], and every earlier version still opens. A manifest has no data
//! values, timings or absolute paths. What only `verify` needs is in a file of its own.

mod routes;
mod tracking;
mod version_1;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::ops::{Not, Range};
use std::path::Path;

use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::outcome::{Outcome, OverflowCount, TableOutcome};
use crate::error::{Error, Result};
use crate::mapping::{self, SchemaOptions};
use crate::plan::{
    Column, Decision, KnownParts, Relations, Role, Shared, Shredding, Source, Subtype, Table,
    TargetPlan, likeness,
};
use crate::source::InputReport;
use crate::target::{Compression, CsvStyle, Format, Target, Type};
pub use routes::{RoutesFile, TableRoutes};
pub use tracking::{ChangeExtent, CollectionChanges, TrackedEntry};

/// The most columns, over all targets, of a manifest that stays one file. That is about 20 MB.
const MOST_COLUMNS: usize = 100_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    pub options: SchemaOptions,
    /// What the input held besides the collections.
    pub input: InputReport,
    /// Sorted by database and name.
    pub collections: Vec<CollectionEntry>,
    /// The data files, each once, however many targets load it.
    #[serde(default)]
    pub files: BTreeMap<String, FileEntry>,
    /// The files that are neither data files nor the manifest.
    pub other_files: BTreeSet<String>,
    /// Of `mapping.toml` as it was written, to tell whether someone has edited it since.
    pub mapping_xxh128: String,
    /// Only under `--track` or `--since`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tracked: Option<TrackedEntry>,
    pub targets: BTreeMap<Target, TargetEntry>,
    /// Only in the file of a very large manifest: the files that have the other targets' entries.
    /// Reading puts those back among `targets`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub more_targets: BTreeMap<Target, String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CollectionEntry {
    pub database: Option<String>,
    pub name: String,
    /// All that the input holds, `duplicates` included.
    pub documents: u64,
    /// Documents left out because an earlier one has the same `_id`.
    pub duplicates: u64,
    /// What holds for every target.
    pub decisions: Vec<Decision>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileEntry {
    pub bytes: u64,
    /// XXH3's 128 bits in hex, as `xxh128sum` prints them.
    pub xxh128: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TargetEntry {
    pub format: Format,
    pub compression: Compression,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub csv: Option<CsvStyle>,
    /// Collection by collection, each parent before its children.
    pub tables: Vec<TableEntry>,
    /// One for each of the manifest's collections.
    pub collections: Vec<FitEntry>,
    #[serde(flatten)]
    pub relations: Relations,
}

/// How one collection fits one target.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FitEntry {
    /// Its part of the target's tables. The first is the root table.
    pub tables: Range<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<Decision>,
    /// The pinned columns that have a plainer type than the mapping says, to hold the values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retyped: Vec<mapping::Path>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub overflow: Vec<OverflowCount>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TableEntry {
    pub database: Option<String>,
    pub collection: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    pub name: String,
    pub parent: Option<String>,
    pub role: Role,
    pub path: mapping::Path,
    pub key: Vec<String>,
    pub rows: u64,
    pub files: Vec<String>,
    pub columns: Shared<Vec<ColumnEntry>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ColumnEntry {
    pub name: String,
    #[serde(flatten)]
    pub ty: Type,
    /// The BSON subtype of a binary column's values, if all have the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subtype: Option<u8>,
    pub sql_type: String,
    #[serde(default, skip_serializing_if = "Not::not")]
    pub not_null: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<mapping::Path>,
}

impl Manifest {
    pub const FILE: &str = "manifest.json";
    pub const MAPPING_FILE: &str = "mapping.toml";
    pub const FORMAT_VERSION: u32 = 2;

    pub fn mapping_digest(text: &[u8]) -> String {
        format!("{:032x}", xxh3_128(text))
    }

    /// Whether the entries of these targets would make it too large to read at ease.
    pub fn is_too_large_for(plans: &[TargetPlan]) -> bool {
        let tables = plans.iter().flat_map(|plan| &plan.tables);
        tables.map(|table| table.columns.len()).sum::<usize>() > MOST_COLUMNS
    }

    pub fn add_target(&mut self, plan: &TargetPlan, outcome: Outcome) {
        let mut tables = Vec::with_capacity(plan.tables.len());
        let mut collections = Vec::with_capacity(plan.collections.len());
        let known = KnownParts::default();
        for (own, overflow) in plan.collections.iter().zip(&outcome.overflow) {
            for table in &plan.tables[own.tables.clone()] {
                let mut entry = TableEntry::new(table, &own.shredding, outcome.table(table));
                entry.compact(&known);
                tables.push(entry);
            }
            collections.push(FitEntry {
                tables: own.tables.clone(),
                decisions: own.decisions.clone(),
                retyped: own.retyped.clone(),
                overflow: overflow.clone(),
            });
        }
        self.add_files(&outcome);
        let entry = TargetEntry {
            format: plan.format,
            compression: plan.compression,
            csv: plan.csv.clone(),
            tables,
            collections,
            relations: outcome.relations,
        };
        self.targets.insert(plan.target, entry);
    }

    pub fn add_files(&mut self, outcome: &Outcome) {
        for file in outcome.files() {
            let entry = FileEntry {
                bytes: file.bytes,
                xxh128: file.xxh128.clone(),
            };
            self.files.insert(file.name.clone(), entry);
        }
    }

    /// Gives a target's entry as a compressed file for its own folder, with that file's name. Only
    /// what a summary needs then stays here.
    pub fn set_apart(&mut self, target: Target) -> Option<(String, Vec<u8>)> {
        let entry = self.targets.get_mut(&target)?;
        let (name, content) = (format!("{target}/{}.gz", Self::FILE), gzipped_json(entry));
        self.more_targets.insert(target, name.clone());
        (entry.relations.references, entry.relations.indexes) = Default::default();
        for table in &mut entry.tables {
            (table.columns, table.key, table.path) = Default::default();
            (table.database, table.collection, table.parent) = Default::default();
        }
        Some((name, content))
    }

    /// Writes its own file, without the targets that are set apart.
    pub fn write(&mut self, file: &mut impl Write) -> io::Result<()> {
        let is_apart = |(target, _): &(Target, TargetEntry)| self.more_targets.contains_key(target);
        let all = std::mem::take(&mut self.targets).into_iter();
        let (mut apart, own): (BTreeMap<_, _>, _) = all.partition(is_apart);
        self.targets = own;
        let written = write_json(self, file);
        self.targets.append(&mut apart);
        written
    }

    /// Empty unless the output has only changes.
    pub fn changes(&self) -> &[CollectionChanges] {
        self.tracked.as_ref().map_or(&[], |it| &it.changes)
    }

    /// The size of a table's files.
    pub fn bytes_of(&self, table: &TableEntry) -> u64 {
        let files = table.files.iter().filter_map(|name| self.files.get(name));
        files.map(|file| file.bytes).sum()
    }

    /// Every file that the run wrote.
    pub fn all_files(&self) -> BTreeSet<String> {
        let listed = self.files.keys().chain(&self.other_files);
        listed.cloned().chain([Self::FILE.into()]).collect()
    }

    /// Reads the manifest of an output folder, of any version.
    pub fn read(out: &Path) -> Result<Self> {
        Ok(Self::read_any_version(out)?.0)
    }

    /// Reads what `verify` needs: the routes too, and no relations.
    pub fn read_with_routes(out: &Path) -> Result<(Self, RoutesFile)> {
        let (mut manifest, routes) = Self::read_any_version(out)?;
        for entry in manifest.targets.values_mut() {
            entry.relations = Relations::default();
        }
        if let Some(routes) = routes {
            return Ok((manifest, routes));
        }
        let path = out.join(RoutesFile::FILE);
        let text = fs::read(&path).map_err(Error::io("read", &path))?;
        Ok((manifest, parse(&path, &text)?))
    }

    /// With the routes, if this version holds them itself.
    fn read_any_version(out: &Path) -> Result<(Self, Option<RoutesFile>)> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u32,
        }

        let path = out.join(Self::FILE);
        let text = fs::read(&path).map_err(Error::io("read", &path))?;
        let version = parse::<Versioned>(&path, &text)?.format_version;
        if version > Self::FORMAT_VERSION {
            return Err(Error::Input(format!(
                "{} has format version {version}; upgrade unbson",
                path.display()
            )));
        }
        let mut manifest: Self = parse(&path, &text)?;
        if version > 1 {
            drop(text);
            manifest.read_more_targets(out)?;
            return Ok((manifest, None));
        }
        let routes = version_1::migrate(&mut manifest, parse(&path, &text)?);
        Ok((manifest, Some(routes)))
    }

    /// Reads the targets that are set apart, but for their references and indexes, which no reader
    /// here needs.
    fn read_more_targets(&mut self, out: &Path) -> Result<()> {
        let known = KnownParts::default();
        for entry in self.targets.values_mut() {
            entry.compact(&known);
        }
        for (target, name) in &self.more_targets {
            let path = out.join(name);
            let mut text = Vec::new();
            let read =
                File::open(&path).and_then(|file| GzDecoder::new(file).read_to_end(&mut text));
            read.map_err(Error::io("read", &path))?;
            let mut entry: TargetEntry = parse(&path, &text)?;
            (entry.relations.references, entry.relations.indexes) = Default::default();
            entry.compact(&known);
            self.targets.insert(*target, entry);
        }
        Ok(())
    }
}

impl TargetEntry {
    /// Lets go of spare room, and of the columns that a known table has too.
    fn compact(&mut self, known: &KnownParts<Vec<ColumnEntry>>) {
        self.tables.shrink_to_fit();
        for table in &mut self.tables {
            table.compact(known);
        }
    }
}

impl TableEntry {
    fn compact(&mut self, known: &KnownParts<Vec<ColumnEntry>>) {
        let declared = self.columns.iter().map(|it| (&it.name, &it.sql_type));
        known.share(likeness(Vec::from_iter(declared)), &mut self.columns);
        // Shrinking in place would keep the block that the parser has made.
        (self.key, self.files) = (self.key.clone(), self.files.clone());
    }

    fn new(table: &Table, shredding: &Shredding, outcome: &TableOutcome) -> Self {
        let entry = |column| ColumnEntry::new(column, shredding);
        Self {
            database: table.database.clone(),
            collection: table.collection.clone(),
            schema: table.schema.clone(),
            name: table.name.clone(),
            parent: table.parent.clone(),
            role: table.role,
            path: table.path.clone(),
            key: table.key.clone(),
            rows: outcome.rows,
            files: outcome.files.iter().map(|file| file.name.clone()).collect(),
            columns: Vec::from_iter(table.columns.iter().map(entry)).into(),
        }
    }
}

impl ColumnEntry {
    fn new(column: &Column, shredding: &Shredding) -> Self {
        let mut subtype = None;
        if let Source::Cell(cell) | Source::RootKey(cell) = column.source
            && let Some(Subtype::Always(always)) = shredding.cells[cell].subtype
        {
            subtype = Some(always);
        }
        Self {
            name: column.name.clone(),
            ty: column.shape.ty.clone(),
            subtype,
            sql_type: column.sql_type.clone(),
            not_null: column.not_null,
            path: column.path.clone(),
        }
    }
}

fn to_json(content: &impl Serialize) -> String {
    serde_json::to_string(content).expect("these files have only strings as keys") + "\n"
}

fn write_json(content: &impl Serialize, file: &mut impl Write) -> io::Result<()> {
    serde_json::to_writer(&mut *file, content)?;
    file.write_all(b"\n")
}

fn gzipped_json(content: &impl Serialize) -> Vec<u8> {
    let file = GzEncoder::new(Vec::new(), flate2::Compression::new(2));
    let mut file = BufWriter::with_capacity(1 << 16, file);
    write_json(content, &mut file)
        .and_then(|()| file.into_inner()?.finish())
        .expect("writing to memory does not fail")
}

fn parse<T: DeserializeOwned>(path: &Path, text: &[u8]) -> Result<T> {
    serde_json::from_slice(text).map_err(|error| {
        Error::Input(format!(
            "{} is no manifest of unbson: {error}",
            path.display()
        ))
    })
}
