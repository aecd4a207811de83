//! Passes that write nothing: the first documents, and dry runs that count what a plan cannot hold.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use super::analysis::Analysis;
use crate::error::{Error, Result};
use crate::mapping::Path;
use crate::plan::{Reason, Shredding};
use crate::profile::{KeyCheck, KeyFacts, KeyRun, Profiler};
use crate::shred::{Batch, Program};
use crate::source::{Chunk, Collection, Resources};

/// A question to one collection's documents.
#[derive(Debug, Clone, PartialEq)]
pub struct Trial {
    /// A place in [`Analysis::collections`].
    pub place: usize,
    pub shredding: Shredding,
    /// A key to check too.
    pub key: Option<Vec<Path>>,
}

/// What a conversion would meet.
#[derive(Debug, Clone, Default)]
pub struct Findings {
    pub overflow: BTreeMap<(Path, Reason), u64>,
    /// The error that it would end with.
    pub failure: Option<String>,
    pub key: Option<KeyFacts>,
}

/// The first documents of a collection, each with its ordinal.
pub type Head = Vec<(u64, Vec<u8>)>;

impl Analysis {
    /// Of each collection, up to `documents`, and no further one once it has `bytes`.
    pub fn heads(&mut self, documents: u64, bytes: usize) -> Result<Vec<Head>> {
        let mut heads = vec![(Head::new(), 0); self.collections.len()];
        self.input.scan_head(documents, |chunk| {
            let place = self.places[chunk.collection];
            let (head, size) = &mut heads[place];
            for (ordinal, document) in self.contents[place].documents(chunk) {
                if *size < bytes {
                    *size += document?.bytes().len();
                    head.push((ordinal, document?.bytes().to_vec()));
                }
            }
            Ok(())
        })?;
        Ok(heads.into_iter().map(|(head, _)| head).collect())
    }

    /// Runs trials of different collections in one pass over those. `None` if they were found `stale` on the way.
    pub fn try_out(
        &mut self,
        trials: &[Trial],
        resources: &Resources,
        stale: impl Fn() -> bool + Send + Sync,
    ) -> Result<Option<Vec<Findings>>> {
        let (json, legacy_uuid) = (self.options.json_writer(), self.options.legacy_uuid);
        let numbers: foldhash::HashMap<_, _> =
            trials.iter().map(|trial| trial.place).zip(0..).collect();
        let lenient: Vec<_> = trials
            .iter()
            .map(|trial| trial.shredding.lenient())
            .collect();
        let programs: Vec<_> = (trials.iter().zip(&lenient))
            .map(|(trial, lenient)| {
                (
                    Program::new(&trial.shredding, json),
                    Program::new(lenient, json),
                )
            })
            .collect();
        let (places, contents) = (&self.places, &self.contents);

        let work = |chunk: Chunk, _: &Collection| {
            let place = places[chunk.collection];
            let (number, documents) = (numbers[&place], || contents[place].documents(chunk));
            let ((strict, lenient), mut batch) = (&programs[number], Batch::default());
            // A violation ends the chunk, so counting goes on without the rule.
            let failure = match strict.shred(documents(), &mut batch) {
                Err(Error::Conflict(problem)) => lenient
                    .shred(documents(), &mut batch)
                    .map(|()| Some(problem))?,
                other => other.map(|()| None)?,
            };
            let keys = trials[number].key.as_ref().map(|paths| {
                let mut keys = KeyRun::new(paths, legacy_uuid);
                let root = Profiler::new(legacy_uuid, false)
                    .run(documents().map(|(_, found)| found), &mut keys)?;
                Result::<_>::Ok((keys.finish(), root.instances))
            });
            Ok((number, batch.overflow, failure, keys.transpose()?))
        };
        let mut store = Self::key_store(resources);
        let mut found: Vec<(Findings, KeyCheck)> =
            trials.iter().map(|_| Default::default()).collect();
        let mut given_up = false;
        let wanted = |collection: usize| numbers.contains_key(&places[collection]);
        self.input
            .scan_only(wanted, work, |(number, overflow, failure, keys)| {
                let (findings, check) = &mut found[number];
                overflow.into_iter().for_each(|(what, values)| {
                    *findings.overflow.entry(what).or_default() += values
                });
                findings.failure = findings.failure.take().or(failure);
                keys.map_or(Ok(()), |(keys, documents)| {
                    check.add(keys, documents, &mut store)
                })?;
                given_up = stale();
                Ok(if given_up {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            })?;
        if given_up {
            return Ok(None);
        }
        let finish = |((findings, mut check), trial): ((Findings, KeyCheck), &Trial)| {
            let key = trial
                .key
                .as_ref()
                .map(|_| check.finish(&mut store))
                .transpose()?;
            Ok(Findings {
                key: key.map(|(facts, _)| facts),
                ..findings
            })
        };
        found
            .into_iter()
            .zip(trials)
            .map(finish)
            .collect::<Result<_>>()
            .map(Some)
    }
}

impl Shredding {
    /// The same, where no cell must have a value.
    pub fn lenient(&self) -> Self {
        let mut lenient = self.clone();
        lenient
            .cells
            .iter_mut()
            .for_each(|cell| cell.required = false);
        lenient
    }
}
