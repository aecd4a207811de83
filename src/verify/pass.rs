//! The second pass: every chunk against its rows.
//!
//! Where the files are cut as this input's chunks are, each chunk is a task of its own. Otherwise,
//! as with the same data in another form, one comparer goes through the collection's chunks in
//! order.

use std::ops::ControlFlow;

use super::compare::{Comparer, Findings, Layout};
use super::document_index::{ChunkExtent, DocumentIndex};
use super::input::InputValue;
use super::outcome::{Difference, Differences};
use super::subject::OutputCollection;
use crate::error::{Error, Result};
use crate::sink::Group;
use crate::source::{Chunk, Input};
use crate::words::counted;

/// What has been found in one collection and one set of files.
struct Tally<'m> {
    layout: &'m Layout<'m>,
    /// Goes through all rows, if they cannot be read chunk by chunk.
    in_order: Option<Box<Comparer<'m>>>,
    findings: Findings,
}

/// Gives how many values were compared, and what differs. `subjects` has an entry for each of the
/// input's collections.
pub fn compare(
    input: &mut Input,
    subjects: &[Option<&OutputCollection>],
    document_index: &DocumentIndex,
) -> Result<(u64, Differences)> {
    let layouts = |collection: usize| {
        subjects[collection]
            .into_iter()
            .flat_map(|subject| &subject.layouts)
    };
    let by_chunk: Vec<Vec<bool>> = (0..subjects.len())
        .map(|collection| {
            layouts(collection)
                .map(|layout| is_cut_at(layout, &document_index.chunks[collection], document_index))
                .collect()
        })
        .collect();
    let mut tallies: Vec<Vec<Tally>> = (by_chunk.iter().enumerate())
        .map(|(collection, by_chunk)| layouts(collection).zip(by_chunk).map(Tally::new).collect())
        .collect();

    let large_documents = input.large_documents(document_index.largest);
    let work = |chunk: Chunk, _: &_| {
        let _turn = large_documents.wait(chunk.bytes);
        let changed = || Error::Input("the input changed while it was read".into());
        let extent = *document_index.chunks[chunk.collection]
            .get(chunk.index)
            .ok_or_else(changed)?;
        let compared = layouts(chunk.collection)
            .zip(&by_chunk[chunk.collection])
            .map(|(layout, by_chunk)| {
                if !by_chunk || extent.count == 0 {
                    return Ok(Findings::default());
                }
                Comparer::new(layout, Some(extent.first))
                    .compare(document_index.kept(extent, chunk.bytes), true)
            });
        let findings = compared.collect::<Result<Vec<_>, _>>()?;
        let bytes = if by_chunk[chunk.collection].contains(&false) {
            chunk.bytes.to_vec()
        } else {
            Vec::new()
        };
        Ok((chunk.collection, chunk.index, extent, findings, bytes))
    };
    input.scan(work, |(collection, index, extent, findings, bytes)| {
        for (tally, findings) in tallies[collection].iter_mut().zip(findings) {
            tally.add(findings);
            tally.go_on(
                document_index.kept(extent, &bytes),
                index + 1 == document_index.chunks[collection].len(),
            )?;
        }
        Ok(ControlFlow::Continue(()))
    })?;

    let mut values = 0;
    let mut differences = Differences::default();
    for (subject, tallies) in subjects.iter().zip(tallies) {
        for mut tally in tallies {
            tally.go_on(std::iter::empty(), true)?;
            tally.check_files();
            for difference in &mut tally.findings.differences.first {
                difference.collection = subject.map(OutputCollection::name);
            }
            values += tally.findings.values;
            differences.append(tally.findings.differences);
        }
    }
    Ok((values, differences))
}

/// Whether each chunk's rows are groups of their own in every table.
fn is_cut_at(layout: &Layout, chunks: &[ChunkExtent], document_index: &DocumentIndex) -> bool {
    let filled: Vec<_> = chunks
        .iter()
        .map(|chunk| (chunk.first, document_index.count_kept(*chunk)))
        .filter(|(_, kept)| *kept > 0)
        .collect();
    let starts_chunk = |group: &Group| {
        filled
            .binary_search_by_key(&group.first_document, |it| it.0)
            .is_ok()
    };
    for files in &layout.tables {
        let Some(groups) = &files.groups else {
            return false;
        };
        if !groups.is_sorted_by_key(|it| it.first_document) || !groups.iter().all(starts_chunk) {
            return false;
        }
    }
    // A chunk with much overflow has several groups.
    let groups = layout.tables[0].groups.as_deref().unwrap_or_default();
    let by_chunk = groups.chunk_by(|one, next| one.first_document == next.first_document);
    let rows = |groups: &[Group]| groups.iter().map(|group| group.rows).sum::<u64>();
    by_chunk
        .map(|groups| (groups[0].first_document, rows(groups)))
        .eq(filled)
}

impl<'m> Tally<'m> {
    fn new((layout, by_chunk): (&'m Layout<'m>, &bool)) -> Self {
        let findings = Findings {
            rows: vec![0; layout.tables.len()],
            ..Findings::default()
        };
        Self {
            layout,
            in_order: (!by_chunk).then(|| Comparer::new(layout, None).into()),
            findings,
        }
    }

    fn add(&mut self, later: Findings) {
        self.findings.values += later.values;
        self.findings.differences.append(later.differences);
        for (rows, more) in self.findings.rows.iter_mut().zip(later.rows) {
            *rows += more;
        }
    }

    fn go_on<'d>(
        &mut self,
        documents: impl Iterator<Item = (u64, InputValue<'d>)> + Clone,
        are_last: bool,
    ) -> Result<()> {
        if let Some(mut comparer) = self.in_order.take() {
            self.add(comparer.compare(documents, are_last)?);
            if !are_last {
                self.in_order = Some(comparer);
            }
        }
        Ok(())
    }

    fn check_files(&mut self) {
        for (files, rows) in self.layout.tables.iter().zip(&self.findings.rows) {
            if let Some(fault) = &files.fault {
                self.findings.differences.add(|| fault.clone());
            } else if *rows != files.table.rows {
                let name = files.table.name;
                let listed = files.table.rows;
                let problem = format!(
                    "table {name} has {}, and the manifest says {listed}",
                    counted(*rows, "row")
                );
                self.findings.differences.add(|| Difference {
                    problem,
                    ..Difference::default()
                });
            }
        }
    }
}
