//! Dry runs on a thread of their own, so that no edit waits for a pass over a large input.

use std::collections::VecDeque;
use std::time::Instant;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, unbounded};
use foldhash::HashMap;

use super::draft::Draft;
use crate::mapping::{Mapping, Path};
use crate::pipeline::{Analysis, Control, DryRun, DryRunFindings, Limits};
use crate::plan::Profiled;
use crate::profile::KeyFacts;

/// The findings that are kept for each collection, so that an undo needs no new pass.
const REMEMBERED: usize = 8;

pub struct Checks {
    requests: Sender<Vec<DryRun>>,
    answers: Receiver<Vec<(DryRun, DryRunFindings)>>,
    /// What the thread is working on.
    asked: Vec<DryRun>,
    /// For each collection, the newest first.
    findings: Vec<VecDeque<(DryRun, DryRunFindings)>>,
    keys: HashMap<(usize, Vec<Path>), KeyFacts>,
}

impl Checks {
    /// `analysis` was made under `mapping`.
    pub fn start(mut analysis: Analysis, mapping: &Mapping, limits: Limits) -> Self {
        let known = |(place, found): (usize, &Profiled)| {
            (
                (
                    place,
                    mapping.key_paths(found.database.as_deref(), &found.name),
                ),
                found.profile.key.clone(),
            )
        };
        let keys = analysis.collections.iter().enumerate().map(known).collect();
        let findings = vec![VecDeque::new(); analysis.collections.len()];
        let ((requests, inbox), (outbox, answers)) = (unbounded::<Vec<DryRun>>(), unbounded());
        std::thread::spawn(move || {
            while let Ok(first) = inbox.recv() {
                let trials = inbox.try_iter().last().unwrap_or(first);
                if trials.is_empty() {
                    continue;
                }
                let outcome = limits.run(&std::env::temp_dir(), &Control::default(), |resources| {
                    analysis.dry_run(&trials, resources, || !inbox.is_empty())
                });
                let findings = outcome
                    .unwrap_or_else(|error| Some(vec![failed(error.to_string()); trials.len()]));
                _ = findings
                    .map(|findings| outbox.send(trials.into_iter().zip(findings).collect()));
            }
        });
        Self {
            requests,
            answers,
            asked: Vec::new(),
            findings,
            keys,
        }
    }

    pub fn is_busy(&self) -> bool {
        !self.asked.is_empty()
    }

    /// What a dry run found, if one has ended.
    pub fn findings(&self, draft: &Draft, place: usize) -> Option<&DryRunFindings> {
        let shredding = &*draft.plan.collections[place].shredding;
        let masked = draft.masked(place);
        self.findings[place]
            .iter()
            .find(|(tried, _)| tried.shredding == *shredding && tried.masked == masked)
            .map(|(_, findings)| findings)
    }

    /// Whether a dry run found no overflow in a collection, or none is needed to know that.
    pub fn rule_out_overflow(&self, draft: &Draft, place: usize) -> bool {
        match self.findings(draft, place) {
            Some(findings) => findings.overflow.is_empty(),
            None => self.trial(draft, place).is_none(),
        }
    }

    pub fn key(&self, place: usize, paths: Vec<Path>) -> Option<&KeyFacts> {
        self.keys.get(&(place, paths))
    }

    /// Starts the dry runs that the draft needs, those of the collection at `first` before the
    /// others.
    pub fn ask(&mut self, draft: &Draft, first: usize) {
        let wanted = match self.trial(draft, first) {
            Some(trial) => vec![trial],
            None => (0..self.findings.len())
                .filter_map(|place| self.trial(draft, place))
                .collect(),
        };
        if wanted != self.asked {
            _ = self.requests.send(wanted.clone());
            self.asked = wanted;
        }
    }

    fn trial(&self, draft: &Draft, place: usize) -> Option<DryRun> {
        let shredding = &*draft.plan.collections[place].shredding;
        let key = draft.chosen_key(place);
        let key = key.filter(|key| !key.is_empty() && self.key(place, key.clone()).is_none());
        // Where neither the mapping nor the target sets a limit, the profile has ruled out all but
        // a rare misfit.
        let may_misfit =
            draft.has_choices(place) || shredding.cells.iter().any(|cell| cell.limits.is_some());
        let is_open = may_misfit && self.findings(draft, place).is_none();
        (is_open || key.is_some()).then(|| DryRun {
            collection: place,
            shredding: shredding.clone(),
            masked: draft.masked(place),
            key,
        })
    }

    /// Takes in the next answer, if it comes by the deadline. Then says whether it tells of a key.
    pub fn receive(&mut self, deadline: Instant) -> Option<bool> {
        let answer = match self.answers.recv_deadline(if self.is_busy() {
            deadline
        } else {
            Instant::now()
        }) {
            Err(RecvTimeoutError::Disconnected) if self.is_busy() => {
                let failed = failed("the data could not be checked; the terminal says why".into());
                self.asked
                    .iter()
                    .map(|trial| (trial.clone(), failed.clone()))
                    .collect()
            }
            other => other.ok()?,
        };
        if answer.iter().map(|(trial, _)| trial).eq(&self.asked) {
            self.asked.clear();
        }
        let has_key = answer.iter().any(|(trial, _)| trial.key.is_some());
        for (trial, findings) in answer {
            let place = trial.collection;
            if let Some(key) = trial.key.clone() {
                let facts = findings.key.clone().unwrap_or_default();
                self.keys.insert((place, key), facts);
            }
            self.findings[place].push_front((trial, findings));
            self.findings[place].truncate(REMEMBERED);
        }
        Some(has_key)
    }
}

fn failed(problem: String) -> DryRunFindings {
    DryRunFindings {
        failure: Some(problem),
        ..DryRunFindings::default()
    }
}
