//! Decides which parts of the input are read, and as which collections.
//!
//! Every part is either read or accounted for: by its name and a reason, or by a count where a
//! pattern has left it out, since its very name can be private.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize, Serializer};

use super::patterns::Patterns;
use crate::error::{Error, Result};
use crate::source::collection::Collection;
use crate::source::damage::salvage::Losses;
use crate::source::input_report::Skipped;
use crate::source::part::{Catalog, CollectionPart, PartRole};
use crate::source::timeline::{OplogMoment, parse_until};
use crate::words::counted;

const NOT_INCLUDED: &str = "not matched by --include";
const EXCLUDED: &str = "matched by --exclude";

/// Which documents of the input are read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// Read only the collections that match, as in 'shop.*' or 'orders'; can be repeated
    pub include: Vec<String>,
    /// Leave out the collections that match; can be repeated
    pub exclude: Vec<String>,
    /// Keep only the documents that match, as in 'orders:{status: "paid"}'; can be repeated
    #[serde(rename = "where", skip_serializing_if = "Vec::is_empty")]
    pub filters: Vec<String>,
    /// Read all inputs, in order, as one collection of this name
    pub collection: Option<String>,
    /// Join the same-named collections of the databases that match, as in 'tenant_*'
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub union: Vec<String>,
    /// Skip damaged input and read every sound document; the exit status is then 3
    pub salvage: bool,
    /// Do not replay a dump's oplog; the tables then show no single moment
    pub no_oplog: bool,
    /// Replay these later oplog files, or folders of them, on the backup
    #[serde(serialize_with = "file_names")]
    pub oplog: Vec<PathBuf>,
    /// Stop the replay at this moment, such as 2026-06-02T16:20:00Z, or 1780417200:3
    pub until: Option<String>,
    /// Read the inputs as the shards of one cluster; add its config server's to leave out orphans
    pub shards: bool,
    /// Take the array or map at this path of each JSON file as its documents; . is the whole file
    pub records: Option<String>,
    /// Accept a pattern that matches nothing, as `--since` does of those that it takes over
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_unmatched: bool,
}

/// A manifest says that there were such files, but not where they lay.
fn file_names<S: Serializer>(paths: &[PathBuf], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(
        paths
            .iter()
            .map(|path| path.file_name().unwrap_or_default().to_string_lossy()),
    )
}

/// The outcome of a selection.
#[derive(Default)]
pub struct Chosen {
    pub collections: Vec<Collection>,
    /// For each part of the catalog, the collection that it goes to.
    pub collection_of_part: Vec<Option<usize>>,
    pub skipped: Vec<Skipped>,
}

impl Selection {
    /// The options that make this selection, as words of a shell.
    #[cfg(feature = "ui")]
    pub(crate) fn arguments(&self) -> Vec<String> {
        let oplog: Vec<String> = self
            .oplog
            .iter()
            .map(|path| path.display().to_string())
            .collect();
        let valued = [
            ("include", &self.include[..]),
            ("exclude", &self.exclude),
            ("where", &self.filters),
            ("collection", self.collection.as_slice()),
            ("union", &self.union),
            ("records", self.records.as_slice()),
            ("oplog", &oplog),
            ("until", self.until.as_slice()),
        ];
        let mut words = Vec::new();
        for (name, values) in valued {
            words.extend(
                values
                    .iter()
                    .map(|value| format!("--{name}={}", crate::words::shell_word(value))),
            );
        }
        for (name, is_set) in [
            ("salvage", self.salvage),
            ("no-oplog", self.no_oplog),
            ("shards", self.shards),
        ] {
            if is_set {
                words.push(format!("--{name}"));
            }
        }
        words
    }

    /// For a manifest's selection: the backups among `inputs`, which end with the files of
    /// `--oplog`, and the selection with those files where they lie now.
    pub(crate) fn find_oplog<'a>(&self, inputs: &'a [PathBuf]) -> Result<(&'a [PathBuf], Self)> {
        let (backups, oplog) = inputs.split_at(inputs.len().saturating_sub(self.oplog.len()));
        if let Some(first) = self.oplog.first()
            && backups.is_empty()
        {
            return Err(Error::Usage(format!(
                "the output was made with --oplog {}; give verify the same with --oplog",
                first.display()
            )));
        }
        Ok((
            backups,
            Self {
                oplog: oplog.into(),
                ..self.clone()
            },
        ))
    }

    /// Refuses options that cannot work, whatever the input holds.
    pub(in crate::source) fn check(&self) -> Result<()> {
        if self.collection.as_deref() == Some("") {
            return Err(Error::Usage("--collection needs a name".into()));
        }
        if self.collection.is_some() && !self.union.is_empty() {
            return Err(Error::Usage(
                "--collection reads all inputs as one collection, so it does not go with --union"
                    .into(),
            ));
        }
        if self.no_oplog && (self.until.is_some() || !self.oplog.is_empty()) {
            return Err(Error::Usage(
                "--no-oplog replays nothing, so it goes with neither --oplog nor --until".into(),
            ));
        }
        if self.shards && !self.oplog.is_empty() {
            return Err(Error::Usage(
                "--oplog does not go with --shards, since each shard has an oplog of its own; \
                 append each to its shard's oplog.bson"
                    .into(),
            ));
        }
        self.until().map(drop)
    }

    pub(in crate::source) fn until(&self) -> Result<Option<OplogMoment>> {
        self.until.as_deref().map(parse_until).transpose()
    }

    /// The parts of which each pattern must match one, if it must.
    pub(in crate::source) fn must_match<'p>(
        &self,
        parts: &'p [CollectionPart],
    ) -> Option<&'p [CollectionPart]> {
        (!self.allow_unmatched).then_some(parts)
    }

    pub(in crate::source) fn choose(
        &self,
        catalog: &Catalog,
        losses: Option<&Losses>,
    ) -> Result<Chosen> {
        let include = Patterns::new("--include", &self.include, self.must_match(&catalog.parts))?;
        let exclude = Patterns::new("--exclude", &self.exclude, self.must_match(&catalog.parts))?;
        let mut chosen = Chosen {
            collection_of_part: vec![None; catalog.parts.len()],
            ..Chosen::default()
        };
        let mut is_wanted = vec![false; catalog.parts.len()];
        let mut left_out = [(NOT_INCLUDED, HashSet::new()), (EXCLUDED, HashSet::new())];
        let mut joiner = PartJoiner::default();
        for (index, part) in catalog.parts.iter().enumerate() {
            let reason = if part.role == PartRole::Replayed {
                continue;
            } else if part.role == PartRole::Oplog {
                "the oplog is not replayed, so the tables can differ from any one moment".into()
            } else if !self.include.is_empty() && !include.matches(part) {
                left_out[0].1.insert(part.full_name());
                continue;
            } else if exclude.matches(part) {
                left_out[1].1.insert(part.full_name());
                continue;
            } else if let Some(what) = part.internal()
                && !self.include.contains(&part.full_name())
            {
                format!("{what}; read only if --include names it exactly")
            } else if let Some(reason) = why_no_table(part) {
                is_wanted[index] = true;
                reason.into()
            } else {
                is_wanted[index] = true;
                let number = joiner.join(self, catalog, index, &mut chosen.collections)?;
                chosen.collection_of_part[index] = Some(number);
                continue;
            };
            chosen.skipped.push(Skipped {
                name: part.full_name(),
                reason,
            });
        }
        for (part, lack) in &catalog.lacks {
            if is_wanted[*part] {
                lack.tolerate(losses)?;
            }
        }
        if chosen.collections.is_empty() {
            let mut message = "the input has no collection to read".to_owned();
            for Skipped { name, reason } in chosen.skipped.iter().take(5) {
                message += &format!("\n  {name}: {reason}");
            }
            return Err(Error::Input(message));
        }
        // The path of a stray file can name a database that was left out.
        if self.include.is_empty() && self.exclude.is_empty() {
            chosen.skipped.extend_from_slice(&catalog.skipped);
        } else if !catalog.skipped.is_empty() {
            let name = unnamed(catalog.skipped.len(), "file");
            chosen.skipped.push(Skipped {
                name,
                reason: "stray files, or other backups".into(),
            });
        }
        for (reason, names) in left_out {
            if !names.is_empty() {
                let name = unnamed(names.len(), "collection");
                chosen.skipped.push(Skipped {
                    name,
                    reason: reason.into(),
                });
            }
        }
        chosen
            .skipped
            .sort_by(|one, other| one.name.cmp(&other.name));
        // Shards have the same system collections, and an oplog can have many slices.
        chosen.skipped.dedup();
        Ok(chosen)
    }
}

/// What stands for names that are not shown.
fn unnamed(count: usize, noun: &str) -> String {
    format!("a part of the input ({})", counted(count as u64, noun))
}

fn why_no_table(part: &CollectionPart) -> Option<&'static str> {
    match part.role {
        PartRole::View => Some("a view; the dump holds its definition, but no rows"),
        PartRole::Gone(reason) => Some(reason),
        _ if part.name.starts_with("tmp") && part.metadata.is_temporary() => {
            Some("the unfinished result of an aggregation or a rename, which a server drops")
        }
        _ => None,
    }
}

/// Gives each chosen part its collection. Several share one only where they belong together.
#[derive(Default)]
struct PartJoiner {
    /// By database and name: the collection's number, and the parts that it has so far.
    collections: HashMap<(Option<String>, String), (usize, Vec<usize>)>,
}

impl PartJoiner {
    fn join(
        &mut self,
        selection: &Selection,
        catalog: &Catalog,
        index: usize,
        collections: &mut Vec<Collection>,
    ) -> Result<usize> {
        let part = &catalog.parts[index];
        let (database, name) = match &selection.collection {
            Some(name) => (None, name.clone()),
            None => (part.database.clone(), part.name.clone()),
        };
        let entry = self.collections.entry((database.clone(), name.clone()));
        let (number, earlier) = entry.or_insert((collections.len(), Vec::new()));
        if earlier.is_empty() {
            collections.push(Collection {
                database,
                name,
                indexes: part.metadata.indexes(),
                union: None,
            });
        } else if selection.collection.is_none() && !part.continues {
            let is_rival = |other: &&usize| {
                !catalog.is_cluster || catalog.parts[**other].origin == part.origin
            };
            if let Some(other) = earlier.iter().find(is_rival) {
                return Err(clash(catalog, *other, index));
            }
        }
        earlier.push(index);
        Ok(*number)
    }
}

fn clash(catalog: &Catalog, one: usize, other: usize) -> Error {
    let path = |part: usize| {
        let path = catalog
            .file_of(part)
            .map_or(&catalog.parts[part].origin, |file| &file.range.path);
        path.display()
    };
    Error::Usage(format!(
        "{} and {} both hold {}; convert them one at a time, pass --shards if they are the shards \
         of one cluster, or pass --collection NAME to read them as one",
        path(one),
        path(other),
        catalog.parts[one].full_name()
    ))
}
