//! Proves that an output folder holds what its input holds.
//!
//! It takes the manifest's routes as data, and has its own code for all that it expects of a value.

mod changes;
mod compare;
mod digest;
mod document_index;
mod input;
mod outcome;
mod pass;
mod repeats;
mod stored;
mod subject;
mod tables;

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use indexmap::IndexMap;

pub use outcome::{Difference, Differences, Verification};

use crate::error::Result;
use crate::mapping::qualified_name;
use crate::sink::Manifest;
use crate::source::{Input, Resources};
use crate::transform::{MaskKey, Masks};
use crate::words::counted;
use changes::TrackedProof;
use document_index::DocumentIndex;
use stored::StoredCollection;
use subject::OutputCollection;

/// Checks each data file of `out` against the manifest and, given `inputs`, each value against its
/// document. It runs on the current rayon pool, and tells `announce` how many bytes its two passes
/// will read.
pub fn verify(
    out: &Path,
    inputs: &[PathBuf],
    key: Option<&MaskKey>,
    resources: &Resources,
    announce: impl FnOnce(u64) -> Result<()>,
) -> Result<Verification> {
    let (manifest, routes) = Manifest::read_with_routes(out)?;
    let mut input = None;
    if !inputs.is_empty() {
        let (backups, mut selection) = routes.selection.find_oplog(inputs)?;
        if let Some(masks) = &routes.masks {
            masks.unseal(&mut selection, key)?;
        }
        input = Some(Input::open(backups, &selection, resources)?);
    }
    let problems = digest::check(out, &manifest, resources)?;
    let mut verification = Verification {
        files: problems.len() as u64,
        ..Verification::default()
    };
    let tracked = TrackedProof::open(out, &manifest, &problems, &mut verification.differences)?;
    // Without its state, nothing says which documents an output of changes should have.
    let is_unprovable = tracked.is_none() && !manifest.changes().is_empty();
    if let Some(mut input) = input.filter(|_| !is_unprovable) {
        announce(2 * input.bytes())?;
        let stored: Vec<_> = (0..manifest.collections.len())
            .map(|collection| StoredCollection::distinct(&manifest, &routes, collection))
            .collect();
        let numbers = subject::pair(input.collections(), &manifest.collections);
        let mut masks = Masks::default();
        if let Some(choices) = routes.masks.clone() {
            let legacy_uuid = manifest.options.legacy_uuid;
            let number = |in_input: usize| numbers[in_input];
            masks = Masks::gather(choices, key, legacy_uuid, &mut input, number, resources)?;
        }
        let subjects = OutputCollection::all(out, &manifest, &stored, &problems, &masks)?;
        compare_values(
            input,
            &subjects,
            &numbers,
            tracked,
            resources,
            &mut verification,
        )?;
    }
    for (file, problem) in problems {
        if let Some(problem) = problem {
            verification
                .differences
                .add(|| Difference::in_file(file, problem));
        }
    }
    for difference in digest::gone_or_foreign(out, &manifest)? {
        verification.differences.add(|| difference);
    }
    Ok(verification)
}

/// `numbers` tells which of `subjects` each of the input's collections is.
fn compare_values(
    mut input: Input,
    subjects: &[OutputCollection],
    numbers: &[Option<usize>],
    tracked: Option<TrackedProof>,
    resources: &Resources,
    found: &mut Verification,
) -> Result<()> {
    let paired: Vec<_> = numbers
        .iter()
        .map(|it| it.map(|number| &subjects[number]))
        .collect();
    let mut document_index = DocumentIndex::take(&mut input, &paired, resources)?;
    if let Some(tracked) = tracked {
        let differences = tracked.check(
            &mut input,
            subjects,
            numbers,
            &mut document_index,
            resources,
        )?;
        found.differences.append(differences);
    }
    let (values, in_values) = pass::compare(&mut input, &paired, &document_index)?;

    let mut documents = 0;
    let mut dropped_from = IndexMap::<_, Vec<String>>::new();
    let about = |name, problem: String| Difference {
        collection: Some(name),
        problem,
        ..Difference::default()
    };
    for ((collection, subject), chunks) in input
        .collections()
        .iter()
        .zip(&paired)
        .zip(&document_index.chunks)
    {
        let name = || qualified_name(collection.database.as_deref(), &collection.name);
        let Some(OutputCollection { summary, layouts }) = subject else {
            found.differences.add(|| {
                about(
                    name(),
                    "the output has no tables for this collection".into(),
                )
            });
            continue;
        };
        let all: u64 = chunks.iter().map(|chunk| chunk.count).sum();
        let kept: u64 = chunks
            .iter()
            .map(|chunk| document_index.count_distinct(*chunk))
            .sum();
        documents += kept;
        for (noun, count, listed) in [
            ("document", all, summary.documents),
            ("duplicate", all - kept, summary.duplicates),
        ] {
            if count != listed {
                let problem = format!(
                    "the input has {}, and the manifest says {listed}",
                    counted(count, noun)
                );
                found.differences.add(|| about(name(), problem));
            }
        }
        for ordinal in chunks
            .iter()
            .flat_map(|chunk| document_index.ambiguous(*chunk))
        {
            let problem = "in the tables, an earlier document has the same key";
            found.differences.add(|| Difference {
                document: Some(ordinal + 1),
                ..about(name(), problem.into())
            });
        }
        if kept < all {
            found.not_verified.push(format!(
                "{}: {} left out",
                name(),
                counted(all - kept, "duplicate")
            ));
        }
        for path in layouts[0].dropped.iter().filter_map(|rule| rule.dropped()) {
            dropped_from.entry(path).or_default().push(name());
        }
    }
    for (path, names) in dropped_from {
        let place = match &names[..] {
            [only] => only.clone(),
            _ => format!(
                "wherever {} have it",
                counted(names.len() as u64, "collection")
            ),
        };
        (found.not_verified).push(format!("{place}: the dropped field {path}"));
    }
    let met: HashSet<_> = numbers.iter().flatten().collect();
    for (number, subject) in subjects.iter().enumerate() {
        if !met.contains(&number) {
            let problem = "the input lacks this collection";
            found
                .differences
                .add(|| about(subject.name(), problem.into()));
        }
    }
    found.differences.append(in_values);
    (found.documents, found.values) = (Some(documents), values);

    let survey = input.report();
    let damage = survey
        .damaged
        .iter()
        .map(|it| format!("{}: {} of damage", it.file, counted(it.bytes, "byte")));
    found.not_verified.extend(
        damage.chain(
            survey
                .skipped
                .iter()
                .map(|it| format!("{}: {}", it.name, it.reason)),
        ),
    );
    Ok(())
}
