//! Proves that an output of changes leads from the earlier documents to those of the input.
//!
//! It needs neither the earlier output nor its backup, since the state has the sum of the earlier
//! documents' digests. The input's unchanged documents, with the earlier versions of the changed
//! and deleted ones, must add up to that. The rest of `verify` then expects the rows of all other
//! documents in the tables.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use super::compare::first_other_key;
use super::document_index::DocumentIndex;
use super::outcome::{Difference, Differences};
use super::stored::StoredTable;
use super::subject::OutputCollection;
use super::tables::TableFiles;
use crate::changes::{StoredState, TrackedCollection, Transition, digest_of, shared_keys};
use crate::error::{Error, Result};
use crate::sink::Manifest;
use crate::source::{Chunk, Input, Resources};
use crate::transform::DocumentSet;

/// A tracked output whose state is sound.
pub struct TrackedProof<'m> {
    out: &'m Path,
    manifest: &'m Manifest,
    /// What is wrong with each data file's size or digest.
    problems: &'m BTreeMap<&'m str, Option<String>>,
    stored: StoredState,
}

/// Some documents, by their number and the sum of their digests.
#[derive(Default, Clone, Copy, PartialEq)]
struct DigestSum(u64, u64);

impl DigestSum {
    fn add(&mut self, Self(documents, sum): Self) {
        *self = Self(self.0 + documents, self.1.wrapping_add(sum));
    }
}

impl<'m> TrackedProof<'m> {
    /// `None` if the output is not tracked, or if its state is damaged, which is a difference.
    pub fn open(
        out: &'m Path,
        manifest: &'m Manifest,
        problems: &'m BTreeMap<&str, Option<String>>,
        differences: &mut Differences,
    ) -> Result<Option<Self>> {
        let opened = StoredState::open(out, manifest).and_then(|stored| {
            stored.iter().try_for_each(StoredState::check)?;
            Ok(stored)
        });
        match opened {
            Ok(stored) => Ok(stored.map(|stored| Self {
                out,
                manifest,
                problems,
                stored,
            })),
            Err(Error::Damaged { message, .. }) => {
                differences.add(|| Difference {
                    problem: message,
                    ..Difference::default()
                });
                Ok(None)
            }
            Err(other) => Err(other),
        }
    }

    /// Checks the collections that have only changes, and takes their unchanged documents out of
    /// the index. `numbers` tells which of `subjects` each of the input's collections is.
    pub fn check(
        &self,
        input: &mut Input,
        subjects: &[OutputCollection],
        numbers: &[Option<usize>],
        index: &mut DocumentIndex,
        resources: &Resources,
    ) -> Result<Differences> {
        let mut written = Vec::new();
        for number in numbers {
            let tracked = number.and_then(|it| self.stored.state.collections.get(it));
            let transition = tracked.and_then(|it| it.transition.as_ref());
            let ordinals = transition.map(|it| self.stored.file.ordinals(&it.written));
            written.push(ordinals.transpose()?);
        }
        let sums = digest_sums(input, subjects, numbers, index, &written)?;

        let mut differences = Differences::default();
        for (collection, (number, written)) in numbers.iter().zip(&written).enumerate() {
            let (Some(number), Some(written)) = (*number, written) else {
                continue;
            };
            index.keep_only(collection, written);
            let (subject, tracked) = (&subjects[number], &self.stored.state.collections[number]);
            let transition = tracked
                .transition
                .as_ref()
                .expect("it has written documents");
            let mut found = self.other_deleted_keys(subject, number, transition)?;
            if let Some(problem) = self.gap(tracked, transition, sums[collection], resources)? {
                found.push(Difference {
                    problem: problem.into(),
                    ..Difference::default()
                });
            }
            for difference in found {
                differences.add(|| Difference {
                    collection: Some(subject.name()),
                    ..difference
                });
            }
        }
        Ok(differences)
    }

    /// Why the changes do not lead from the earlier documents to the input's.
    fn gap(
        &self,
        tracked: &TrackedCollection,
        transition: &Transition,
        [unchanged, written]: [DigestSum; 2],
        resources: &Resources,
    ) -> Result<Option<&'static str>> {
        let mut earlier = unchanged;
        let absent_sum = transition.absent_sum.unwrap_or(tracked.absent.sum());
        earlier.add(DigestSum(tracked.absent.documents(), absent_sum));
        for ledger in [&transition.replaced, &transition.deleted] {
            earlier.add(DigestSum(ledger.documents(), ledger.sum()));
        }
        if earlier != DigestSum(transition.earlier_documents, transition.earlier_sum) {
            return Ok(Some(
                "the documents that the output takes for unchanged are not the earlier ones",
            ));
        }
        let mut present = unchanged;
        present.add(written);
        if present != DigestSum(tracked.present.documents(), tracked.present.sum()) {
            return Ok(Some("the tracked state has other documents than the input"));
        }
        let ledgers = [&transition.replaced, &transition.written];
        let [replaced, _] = shared_keys(&self.stored.file, ledgers, resources)?;
        if replaced.iter().count() as u64 != transition.replaced.documents() {
            return Ok(Some("an earlier document is neither replaced nor deleted"));
        }
        Ok(None)
    }

    /// Compares each distinct set of files of deleted keys with the state.
    fn other_deleted_keys(
        &self,
        subject: &OutputCollection,
        number: usize,
        transition: &Transition,
    ) -> Result<Vec<Difference>> {
        let changes = self.manifest.changes().get(number);
        let mut seen = Vec::new();
        let mut differences = Vec::new();
        for (name, target) in &self.manifest.targets {
            let root = &target.tables[target.collections[number].tables.start];
            let mut layouts = subject.layouts.iter();
            let layout = layouts.find(|it| it.tables[0].table.files == root.files);
            let files = changes.and_then(|it| it.deleted_files.get(name));
            let Some((layout, files)) = layout.zip(files) else {
                differences.push(Difference {
                    problem: format!("the manifest lists no deleted keys for {name}"),
                    ..Difference::default()
                });
                continue;
            };
            if seen.contains(&files) {
                continue;
            }
            seen.push(files);
            let rows = transition.deleted.documents();
            let table = StoredTable::of_keys(layout.tables[0].table, files, rows);
            let intact = |file: &str| self.problems.get(file).is_some_and(Option::is_none);
            let opened = TableFiles::open(self.out, target, &table, intact);
            let expected = self.stored.file.reader(&transition.deleted);
            differences.extend(first_other_key(layout, &opened, expected)?);
        }
        Ok(differences)
    }
}

/// For each of the input's collections that has a set of `written` documents: the others, and
/// those.
fn digest_sums(
    input: &mut Input,
    subjects: &[OutputCollection],
    numbers: &[Option<usize>],
    index: &DocumentIndex,
    written: &[Option<DocumentSet>],
) -> Result<Vec<[DigestSum; 2]>> {
    let mut all = vec![[DigestSum::default(); 2]; numbers.len()];
    if written.iter().all(Option::is_none) {
        return Ok(all);
    }
    let work = |chunk: Chunk, _: &_| {
        let mut sums = [DigestSum::default(); 2];
        let extent = index.chunks[chunk.collection].get(chunk.index);
        if let (Some(number), Some(written), Some(extent)) = (
            numbers[chunk.collection],
            &written[chunk.collection],
            extent,
        ) {
            let mut pruner = subjects[number].layouts[0].pruner();
            for (ordinal, document) in index.kept(*extent, chunk.bytes) {
                let digest = digest_of(pruner.prune(document)?.bytes);
                sums[usize::from(written.contains(ordinal))].add(DigestSum(1, digest));
            }
        }
        Ok((chunk.collection, sums))
    };
    let is_wanted = |collection: usize| written[collection].is_some();
    input.scan_only(is_wanted, work, |(collection, sums)| {
        for (total, more) in all[collection].iter_mut().zip(sums) {
            total.add(more);
        }
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(all)
}
