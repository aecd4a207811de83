//! Passes that write nothing: the first documents, and dry runs that count what a plan cannot hold.

use std::ops::ControlFlow;

use foldhash::HashMap;

use super::analysis::Analysis;
use crate::document::json::JsonWriter;
use crate::error::{Error, Result};
use crate::mapping::{CollectionMapping, Path};
use crate::plan::Shredding;
use crate::profile::{ChunkKeys, FingerprintStore, KeyCheck, KeyFacts, KeyRun, KeyScope};
use crate::shred::{Batch, OverflowCounts, Program};
use crate::sink::{ChunkBatch, Sink};
use crate::source::Resources;
use crate::transform::{ForPass, Masks, Transforms};

/// A question to one collection's documents.
#[derive(Debug, Clone, PartialEq)]
pub struct DryRun {
    /// An index into [`Analysis::collections`].
    pub collection: usize,
    pub shredding: Shredding,
    /// The collection's choices, if they mask anything.
    pub masked: Option<CollectionMapping>,
    /// A key to check too.
    pub key: Option<Vec<Path>>,
}

/// What a conversion would meet.
#[derive(Debug, Clone, Default)]
pub struct DryRunFindings {
    pub overflow: OverflowCounts,
    /// The error that it would end with.
    pub failure: Option<String>,
    pub key: Option<KeyFacts>,
}

/// The first documents of a collection, each with its ordinal. Their dropped fields are still
/// there.
pub type FirstDocuments = Vec<(u64, Vec<u8>)>;

/// Shreds with no cell required, so that counting goes on past a document that would be refused.
struct DryRunSink<'a, F> {
    runs: &'a [DryRun],
    /// The index of each collection's run.
    run_of: HashMap<usize, usize>,
    lenient: Vec<Shredding>,
    strict: Vec<Program<'a>>,
    json: JsonWriter,
    is_stale: F,
}

struct DryRunChunk {
    run: usize,
    findings: DryRunFindings,
    /// With the number of documents.
    keys: Option<(ChunkKeys, u64)>,
}

impl<F> DryRunSink<'_, F> {
    /// Shreds a chunk again with its masks, which can fail, and whose tokens may not fit.
    fn try_masked(
        &self,
        run: usize,
        choices: &CollectionMapping,
        rows: &ChunkBatch,
        overflow: &mut OverflowCounts,
    ) -> Result<()> {
        let mut bytes = Vec::new();
        for (_, document) in rows.documents.documents() {
            bytes.extend(document?.bytes());
        }
        let masks = Masks::for_preview(choices, self.json.legacy_uuid);
        let mut transforms = Transforms::new(ForPass::Shred);
        if let Some(own) = masks.of(0, ForPass::Shred) {
            transforms.push(own);
        }
        let masked = transforms.apply(rows.documents.first, &bytes)?;
        let mut batch = Batch::default();
        Program::new(&self.lenient[run], self.json).shred([&masked], &mut batch)?;
        overflow.clone_from(&batch.overflow);
        self.strict[run].shred([&masked], &mut Batch::default())
    }
}

impl<F: Fn() -> bool + Sync> Sink for DryRunSink<'_, F> {
    type Encoded = DryRunChunk;
    type State = (Vec<(DryRunFindings, KeyCheck)>, FingerprintStore);

    fn shreddings(&self, collection: usize) -> Vec<&Shredding> {
        self.run_of
            .get(&collection)
            .map(|run| &self.lenient[*run])
            .into_iter()
            .collect()
    }

    fn encode(&self, rows: ChunkBatch) -> Result<DryRunChunk> {
        let run = self.run_of[&rows.collection];
        let mut findings = DryRunFindings {
            overflow: rows.batch.overflow.clone(),
            ..DryRunFindings::default()
        };
        let mut tried = Ok(());
        if let Some(choices) = &self.runs[run].masked {
            tried = self.try_masked(run, choices, &rows, &mut findings.overflow);
        } else if self.strict[run].may_refuse(rows.batch) {
            tried = self.strict[run].shred([rows.documents], &mut Batch::default());
        }
        match tried {
            Err(Error::Violation { message, .. }) => findings.failure = Some(message),
            other => other?,
        }
        let mut keys = None;
        if let Some(paths) = self.runs[run].key.as_ref().filter(|_| !rows.continues) {
            let mut found = KeyRun::new(paths, self.json.legacy_uuid);
            if self.runs[run].shredding.database.is_some() {
                let documents = rows.documents.documents().map(|(_, document)| document);
                found = found.within(KeyScope::of_chunk(documents)?);
            }
            let mut documents = 0;
            for (_, document) in rows.documents.documents() {
                found.add(document?)?;
                documents += 1;
            }
            keys = Some((found.finish(), documents));
        }
        Ok(DryRunChunk {
            run,
            findings,
            keys,
        })
    }

    fn append(
        &self,
        (all, store): &mut Self::State,
        chunk: DryRunChunk,
    ) -> Result<ControlFlow<()>> {
        let (findings, check) = &mut all[chunk.run];
        for (what, values) in chunk.findings.overflow {
            *findings.overflow.entry(what).or_default() += values;
        }
        if findings.failure.is_none() {
            findings.failure = chunk.findings.failure;
        }
        if let Some((keys, documents)) = chunk.keys {
            check.add(keys, documents, store)?;
        }
        if (self.is_stale)() {
            Ok(ControlFlow::Break(()))
        } else {
            Ok(ControlFlow::Continue(()))
        }
    }
}

impl Analysis {
    /// Of each collection, up to `documents`, and no further one once it has `bytes`.
    pub fn heads(&mut self, documents: u64, bytes: usize) -> Result<Vec<FirstDocuments>> {
        let mut heads = vec![(FirstDocuments::new(), 0); self.collections.len()];
        self.input.scan_head(documents, |chunk| {
            let collection = self.collection_of[chunk.collection];
            let (head, size) = &mut heads[collection];
            let kept = self.contents[collection]
                .feed(&[], None, ForPass::Shred)
                .documents(chunk)?;
            for (ordinal, document) in kept.documents() {
                if *size < bytes {
                    *size += document?.bytes().len();
                    head.push((ordinal, document?.bytes().to_vec()));
                }
            }
            Ok(())
        })?;
        Ok(heads.into_iter().map(|(head, _)| head).collect())
    }

    /// Does dry runs of different collections in one pass. It gives up, with `None`, once
    /// `is_stale`.
    pub fn dry_run(
        &mut self,
        runs: &[DryRun],
        resources: &Resources,
        is_stale: impl Fn() -> bool + Sync,
    ) -> Result<Option<Vec<DryRunFindings>>> {
        let json = self.options.json_writer();
        let sink = DryRunSink {
            runs,
            run_of: runs.iter().map(|run| run.collection).zip(0..).collect(),
            lenient: runs.iter().map(|run| run.shredding.lenient()).collect(),
            strict: runs
                .iter()
                .map(|run| Program::new(&run.shredding, json))
                .collect(),
            json,
            is_stale,
        };
        let mut state = (
            runs.iter().map(|_| Default::default()).collect(),
            Self::key_store(resources),
        );
        if self.shred_into(&sink, &mut state)?.is_break() {
            return Ok(None);
        }
        let (found, mut store) = state;
        let mut all = Vec::new();
        for ((mut findings, mut check), run) in found.into_iter().zip(runs) {
            if run.key.is_some() {
                let (facts, _) = check.finish(&mut store)?;
                findings.key = Some(facts.among_all(&self.contents[run.collection].removed));
            }
            all.push(findings);
        }
        Ok(Some(all))
    }
}

impl Shredding {
    /// The same, where no cell must have a value.
    pub fn lenient(&self) -> Self {
        let mut lenient = self.clone();
        for cell in &mut lenient.cells {
            cell.required = false;
        }
        lenient
    }
}
