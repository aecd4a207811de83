//! Proposes a field whose own name says too little, by the name of a sibling that says enough.
//!
//! `receiverId` beside `senderId` most likely holds users too. Only the proposal is borrowed: nine
//! in ten of the field's own values must still be keys.

use foldhash::HashMap;

use super::name_heuristics::Suits;
use super::propose::{Candidate, Hypothesis, Proposer};
use super::referents::ReferentsByValue;
use crate::mapping::Step;
use crate::plan::ReferenceKind;
use crate::profile::Form;

/// The siblings that one field is tried against, which keeps a very wide table cheap.
const MAX_SIBLINGS: usize = 16;

impl Proposer<'_> {
    /// Those of `left_over` that can refer to what a `proposed` sibling may.
    pub(super) fn twins(
        &self,
        proposed: &[Candidate],
        left_over: Vec<Candidate>,
        owners: &ReferentsByValue,
    ) -> Vec<Candidate> {
        let mut siblings = HashMap::<_, Vec<&Candidate>>::default();
        for candidate in proposed {
            if matches!(candidate.hypothesis, Hypothesis::Guess(_))
                && candidate.kind != ReferenceKind::SharedKey
            {
                siblings
                    .entry(self.family(candidate))
                    .or_default()
                    .push(candidate);
            }
        }
        let mut twins = Vec::new();
        for candidate in left_over {
            if candidate.kind == ReferenceKind::SharedKey {
                continue;
            }
            let near = siblings.get(&self.family(&candidate)).into_iter().flatten();
            let mut near = near
                .take(MAX_SIBLINGS)
                .filter(|sibling| are_twins(&candidate, sibling));
            if let Some(hypothesis) = near.find_map(|twin| self.guess_as(&candidate, twin, owners))
            {
                twins.push(Candidate {
                    hypothesis,
                    ..candidate
                });
            }
        }
        twins
    }

    /// The subdocument in which a field's name stands. For `author._id` that is `author`'s own.
    fn family(&self, candidate: &Candidate) -> &[Step] {
        let mut steps = &self.draft(candidate.id).path.0[..];
        for _ in 0..1 + usize::from(candidate.name.extended) {
            let name = steps
                .iter()
                .rposition(|step| matches!(step, Step::Field(_)));
            steps = &steps[..name.unwrap_or(0)];
        }
        steps
    }

    fn guess_as(
        &self,
        candidate: &Candidate,
        twin: &Candidate,
        owners: &ReferentsByValue,
    ) -> Option<Hypothesis> {
        let renamed = Candidate {
            name: twin.name.clone(),
            hypothesis: Hypothesis::Guess(Vec::new()),
            reader: candidate.reader.clone(),
            ..*candidate
        };
        let Some(Hypothesis::Guess(mut parents)) = self.guess(&renamed, owners) else {
            return None;
        };
        // Only what the twin's name points at counts, and never as if the field itself named it.
        parents.retain(|parent| parent.suits > Suits::No);
        for parent in &mut parents {
            parent.suits = parent.suits.min(Suits::Partly);
        }
        if parents.is_empty() {
            None
        } else {
            Some(Hypothesis::Guess(parents))
        }
    }
}

/// Any counter reaches small numbers, so those need names that belong together as well.
fn are_twins(one: &Candidate, other: &Candidate) -> bool {
    one.form == other.form && (one.form != Form::Small || one.name.pairs_with(&other.name))
}
