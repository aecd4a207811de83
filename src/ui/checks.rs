//! Passes on a thread of their own, so that no edit waits for a large input.
//!
//! A collection with masks is first profiled under them, since its types are those of the tokens.
//! Its dry run follows once the plan has those types.

use std::collections::VecDeque;
use std::time::Instant;

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, unbounded};
use foldhash::HashMap;

use super::draft::Draft;
use crate::error::Result;
use crate::mapping::{CollectionMapping, Field, Mapping, Path};
use crate::pipeline::{Analysis, Control, DryRun, DryRunFindings, Limits, MaskedRoot};
use crate::profile::{KeyFacts, Object};
use crate::source::Resources;

/// The findings that are kept for each collection, so that an undo needs no new pass.
const REMEMBERED: usize = 8;

pub struct Checks {
    questions: Sender<Question>,
    answers: Receiver<Answer>,
    /// What the thread is working on.
    asked: Question,
    /// For each collection, the newest first.
    findings: Vec<VecDeque<(DryRun, DryRunFindings)>>,
    keys: HashMap<(usize, Vec<Path>), KeyFacts>,
    /// Each collection's last profile under masks, or the failure that it met.
    masked: HashMap<usize, (Masking, Result<Object, DryRunFindings>)>,
}

/// The choices that decide what a collection's masks make of its documents.
type Masking = Vec<(Path, Field)>;

#[derive(Clone, Default, PartialEq)]
struct Question {
    dry_runs: Vec<DryRun>,
    /// The collections to profile, under the masks of `mapping`.
    profiles: Vec<(usize, Masking)>,
    mapping: Mapping,
}

struct Answer {
    question: Question,
    findings: Vec<DryRunFindings>,
    roots: Vec<MaskedRoot>,
}

impl Checks {
    /// `analysis` was made under `mapping`.
    pub fn start(mut analysis: Analysis, mapping: &Mapping, limits: Limits) -> Self {
        let mut keys = HashMap::default();
        for (place, found) in analysis.collections.iter().enumerate() {
            let paths = mapping.key_paths(found.database.as_deref(), &found.name);
            keys.insert((place, paths), found.profile.key.clone());
        }
        let findings = vec![VecDeque::new(); analysis.collections.len()];
        let ((questions, inbox), (outbox, answers)) = (unbounded::<Question>(), unbounded());
        std::thread::spawn(move || {
            while let Ok(first) = inbox.recv() {
                let question = inbox.try_iter().last().unwrap_or(first);
                if question.is_empty() {
                    continue;
                }
                let answer = limits.run(&std::env::temp_dir(), &Control::default(), |resources| {
                    question.answer(&mut analysis, resources, || !inbox.is_empty())
                });
                let answer = answer.unwrap_or_else(|it| Some(question.failed(&it.to_string())));
                if let Some(answer) = answer {
                    _ = outbox.send(answer);
                }
            }
        });
        Self {
            questions,
            answers,
            asked: Question::default(),
            findings,
            keys,
            masked: HashMap::default(),
        }
    }

    pub fn is_busy(&self) -> bool {
        !self.asked.is_empty()
    }

    /// The collection's last profile under masks. It serves until that for the next masks is there.
    pub fn masked_root(&self, place: usize) -> Option<&Object> {
        self.masked.get(&place)?.1.as_ref().ok()
    }

    /// What a pass found, if one has ended.
    pub fn findings(&self, draft: &Draft, place: usize) -> Option<&DryRunFindings> {
        let shredding = &*draft.plan.collections[place].shredding;
        let masked = draft.masked(place);
        if let Some((tried, Err(failure))) = self.masked.get(&place)
            && masked.as_ref().is_some_and(|it| masking(it) == *tried)
        {
            return Some(failure);
        }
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

    /// Starts the passes that the draft needs, those of the collection at `first` before the
    /// others.
    pub fn ask(&mut self, draft: &Draft, first: usize) {
        let mut wanted = self.question(draft, first..first + 1);
        if wanted.is_empty() {
            wanted = self.question(draft, 0..self.findings.len());
        }
        if wanted != self.asked {
            _ = self.questions.send(wanted.clone());
            self.asked = wanted;
        }
    }

    fn question(&self, draft: &Draft, places: std::ops::Range<usize>) -> Question {
        let mut question = Question::default();
        for place in places {
            let wanted = draft.masked(place).as_ref().map(masking);
            let known = self.masked.get(&place);
            match (known.filter(|it| Some(&it.0) == wanted.as_ref()), wanted) {
                (None, Some(wanted)) => question.profiles.push((place, wanted)),
                (Some((_, Err(_))), _) => {}
                _ => question.dry_runs.extend(self.trial(draft, place)),
            }
        }
        if !question.profiles.is_empty() {
            question.mapping = draft.mapping.clone();
        }
        question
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

    /// Takes in the next answer, if it comes by the deadline. Then says whether the plan depends on
    /// it.
    pub fn receive(&mut self, mut deadline: Instant) -> Option<bool> {
        if !self.is_busy() {
            deadline = Instant::now();
        }
        let answer = match self.answers.recv_deadline(deadline) {
            Err(RecvTimeoutError::Disconnected) if self.is_busy() => {
                let problem = "the data could not be checked; the terminal says why";
                self.asked.failed(problem)
            }
            other => other.ok()?,
        };
        if answer.question == self.asked {
            self.asked = Question::default();
        }
        let mut changes_plan = !answer.roots.is_empty();
        for ((place, tried), root) in answer.question.profiles.into_iter().zip(answer.roots) {
            self.masked.insert(place, (tried, root.map_err(failed)));
        }
        for (trial, findings) in answer.question.dry_runs.into_iter().zip(answer.findings) {
            let place = trial.collection;
            if let Some(key) = trial.key.clone() {
                let facts = findings.key.clone().unwrap_or_default();
                self.keys.insert((place, key), facts);
                changes_plan = true;
            }
            self.findings[place].push_front((trial, findings));
            self.findings[place].truncate(REMEMBERED);
        }
        Some(changes_plan)
    }
}

impl Question {
    fn is_empty(&self) -> bool {
        self.dry_runs.is_empty() && self.profiles.is_empty()
    }

    /// It gives up, with `None`, once `is_stale`.
    fn answer(
        &self,
        analysis: &mut Analysis,
        resources: &Resources,
        is_stale: impl Fn() -> bool + Sync,
    ) -> Result<Option<Answer>> {
        let places: Vec<_> = self.profiles.iter().map(|(place, _)| *place).collect();
        let Some(roots) = analysis.profile_masked(&self.mapping, &places, &is_stale)? else {
            return Ok(None);
        };
        let findings = analysis.dry_run(&self.dry_runs, resources, is_stale)?;
        Ok(findings.map(|findings| Answer {
            question: self.clone(),
            findings,
            roots,
        }))
    }

    fn failed(&self, problem: &str) -> Answer {
        Answer {
            question: self.clone(),
            findings: vec![failed(problem.into()); self.dry_runs.len()],
            roots: vec![Err(problem.into()); self.profiles.len()],
        }
    }
}

fn masking(choices: &CollectionMapping) -> Masking {
    choices.rules(|field| {
        let mut own = Field {
            parse: field.parse.clone(),
            ..Field::default()
        };
        own.protect_as(field);
        Some(own).filter(|own| *own != Field::default())
    })
}

fn failed(problem: String) -> DryRunFindings {
    DryRunFindings {
        failure: Some(problem),
        ..DryRunFindings::default()
    }
}
