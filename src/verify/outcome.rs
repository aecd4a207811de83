//! What a verification found, as data and in words.
//!
//! The only values that it shows are a document's `_id` and the keys of maps.

use std::fmt;

use serde::Serialize;

use super::input::InputValue;
use super::input::spell::Speller;
use crate::words::{counted, printable};

/// How many differences are described. The rest are only counted.
const DESCRIBED: usize = 20;
/// A longer `_id` is cut.
const ID_LETTERS: usize = 200;

/// The result of checking an output folder.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Verification {
    /// Data files whose size and digest were checked.
    pub files: u64,
    /// Documents compared, or `None` if no input was given.
    pub documents: Option<u64>,
    /// Values compared, over all distinct sets of files.
    pub values: u64,
    /// What differs.
    #[serde(flatten)]
    pub differences: Differences,
    /// What the input holds and the output, by request or necessity, does not.
    pub not_verified: Vec<String>,
}

/// A count of differences, with the first few.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Differences {
    /// All that were found.
    #[serde(rename = "difference_count")]
    pub count: u64,
    /// The first of them: those of whole collections, then of documents, then of whole files.
    #[serde(rename = "differences")]
    pub first: Vec<Difference>,
}

/// One place where the output is not what the input and the manifest call for.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Difference {
    /// `database.collection`, or the collection's name alone.
    pub collection: Option<String>,
    /// The document's number in its collection, from 1.
    pub document: Option<u64>,
    /// The document's `_id`, as JSON.
    pub id: Option<String>,
    /// A JSON Pointer into the document.
    pub path: Option<String>,
    /// A data file, relative to the output folder.
    pub file: Option<String>,
    /// The column concerned.
    pub column: Option<String>,
    /// What is wrong, without data values.
    pub problem: String,
}

impl Verification {
    /// Whether nothing differs.
    pub fn passed(&self) -> bool {
        self.differences.count == 0
    }
}

impl Differences {
    /// Counts a difference, and describes it only if it is among the first.
    pub(super) fn add(&mut self, describe: impl FnOnce() -> Difference) {
        self.count += 1;
        if self.first.len() < DESCRIBED {
            self.first.push(describe());
        }
    }

    pub(super) fn append(&mut self, later: Self) {
        self.count += later.count;
        for difference in later.first {
            // Each target's files show a change to the input again.
            let is_known = |known: &Difference| {
                (
                    &known.collection,
                    known.document,
                    &known.path,
                    &known.problem,
                ) == (
                    &difference.collection,
                    difference.document,
                    &difference.path,
                    &difference.problem,
                )
            };
            if self.first.len() < DESCRIBED
                && !(difference.document.is_some() && self.first.iter().any(is_known))
            {
                self.first.push(difference);
            }
        }
    }
}

impl Difference {
    pub(super) fn name_document(&mut self, ordinal: u64, document: InputValue) {
        let mut json = Vec::new();
        let id = document.field(b"_id").ok().flatten();
        let spelled = id.and_then(|id| {
            Speller {
                extended: false,
                legacy_uuid: None,
            }
            .json(&mut json, id)
            .ok()
        });
        self.id = spelled.map(|()| {
            String::from_utf8_lossy(&json)
                .chars()
                .take(ID_LETTERS)
                .collect()
        });
        self.document = Some(ordinal + 1);
    }

    pub(super) fn in_file(file: &str, problem: impl Into<String>) -> Self {
        Self {
            file: Some(file.to_owned()),
            problem: problem.into(),
            ..Self::default()
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let place = [
            self.collection.as_deref().map(printable),
            self.document.map(|number| match &self.id {
                Some(id) => format!("document {number} (_id {})", printable(id)),
                None => format!("document {number}"),
            }),
            self.path
                .as_deref()
                .filter(|path| !path.is_empty())
                .map(printable),
            self.file.as_deref().map(printable),
            self.column
                .as_ref()
                .map(|column| format!("column {}", printable(column))),
        ];
        write!(
            f,
            "{}: {}",
            place.into_iter().flatten().collect::<Vec<_>>().join(", "),
            printable(&self.problem)
        )
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Differences { count, first } = &self.differences;
        let files = counted(self.files, "file");
        let checked = match self.documents {
            Some(documents) => {
                format!(
                    "{} and {} in {files}",
                    counted(documents, "document"),
                    counted(self.values, "value")
                )
            }
            None => format!("the size and digest of {files}"),
        };
        if self.passed() {
            writeln!(f, "Verified {checked}.")?;
        } else {
            writeln!(
                f,
                "Checked {checked}, and found {}:",
                counted(*count, "difference")
            )?;
            first
                .iter()
                .try_for_each(|difference| writeln!(f, "  {difference}"))?;
            if *count > first.len() as u64 {
                writeln!(f, "  and {} more", count - first.len() as u64)?;
            }
        }
        if self.documents.is_none() {
            writeln!(f, "Give the input too, to compare every value.")?;
        }
        self.not_verified
            .iter()
            .try_for_each(|what| writeln!(f, "Not verified: {}", printable(what)))
    }
}
