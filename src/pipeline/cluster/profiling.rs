//! Pass 1 on many machines: each part is profiled, and the profiles and keys are merged in order.
//!
//! The schema must come from the documents that are kept, so under `--duplicates first` both steps
//! run twice: once to find the duplicates, and once to profile the rest.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::job::{Job, RunningStep};
use super::part::Part;
use crate::error::{Error, Result};
use crate::pipeline::analysis::{Analysis, ProfileOptions, listed_paths};
use crate::pipeline::contents::Contents;
use crate::pipeline::control::Control;
use crate::pipeline::convert::make_plans;
use crate::pipeline::first_pass::{Goal, Observed};
use crate::pipeline::relating::{DumpIndexes, Relating};
use crate::plan::{InferredSchema, OnDrift};
use crate::profile::{CollectionProfile, KeyCheck};
use crate::relate::KeySets;
use crate::source::{Bounds, Ends};

/// The first merge's result: a [`PartLayout`] for each part, and [`TOTALS`].
const LAYOUT: &str = "layout";
const TOTALS: &str = "totals";
/// The last merge's result, from which every later step derives the same tables.
const PLAN: &str = "plan";
const PROFILES: &str = "profiles";
const OWNERS: &str = "owners";
const KEYS: &str = "keys";

/// What a task found in its part.
#[derive(Serialize, Deserialize)]
struct PartProfile {
    bounds: Bounds,
    /// By collection, with ordinals that start at the part's first document.
    collections: Vec<Observed>,
}

/// Where a part lies in the files, and where its documents stand in their collections.
#[derive(Serialize, Deserialize)]
struct PartLayout {
    bounds: Bounds,
    contents: Vec<Contents>,
}

/// The step that follows a merge of the profiles.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(tag = "next", rename_all = "lowercase")]
pub enum Next {
    Profile,
    Convert,
}

impl fmt::Display for Next {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Profile => {
                "The duplicates are known. Next: `unbson profile` for every part again, then \
                 this step.\n"
            }
            Self::Convert => "The plan is made. Next: `unbson convert --part` for every part.\n",
        })
    }
}

/// One run of the two steps.
#[derive(Clone, Copy, PartialEq)]
enum Round {
    Only,
    FindDuplicates,
    WithoutDuplicates,
}

impl Round {
    /// `None` once the plan is made.
    fn due(step: &RunningStep, analysis: &Analysis) -> Option<Self> {
        match (analysis.drops_duplicates(), step.work.has(LAYOUT)) {
            _ if step.work.has(PLAN) => None,
            (false, _) => Some(Self::Only),
            (true, false) => Some(Self::FindDuplicates),
            (true, true) => Some(Self::WithoutDuplicates),
        }
    }

    fn result(self, part: Part) -> String {
        match self {
            Self::FindDuplicates => format!("duplicates-{:05}", part.number),
            _ => format!("profile-{:05}", part.number),
        }
    }
}

/// Profiles one part of the input.
pub fn profile_part(job: Job, part: Part, control: &Control) -> Result<()> {
    job.run(Some(part), control, |step, analysis| {
        match Round::due(step, &analysis) {
            Some(round) => profile(step, analysis, round, part, None, &round.result(part)),
            None => Ok(()),
        }
    })
}

fn profile(
    step: &RunningStep,
    mut analysis: Analysis,
    round: Round,
    part: Part,
    known: Option<Bounds>,
    result: &str,
) -> Result<()> {
    if step.work.has(result) {
        return Ok(());
    }
    if round == Round::WithoutDuplicates {
        keep_part(step, &mut analysis, part)?;
    } else {
        analysis
            .input
            .keep_partition(part.number - 1, part.count, known)?;
    }
    let goal = match round {
        Round::FindDuplicates => Goal::FindDuplicates,
        _ => Goal::Profile(ProfileOptions::default()),
    };
    let observed = analysis.observe(goal, None, step.resources, step.control);
    let (mut collections, mut store) = observed.map_err(|error| analysis.discreet(error))?;
    let draft = step.work.draft()?;
    draft.create(KEYS, |file| {
        KeyCheck::save(
            collections.iter_mut().flat_map(Observed::checks),
            &mut store,
            file,
        )
    })?;
    draft.write(
        PROFILES,
        &PartProfile {
            bounds: analysis.input.bounds(),
            collections,
        },
    )?;
    step.work.publish(draft, result)
}

/// Merges the profiles of all parts, and checks the keys across them.
pub fn merge_profiles(job: Job, control: &Control) -> Result<Next> {
    job.run(None, control, |step, mut analysis| {
        let Some(round) = Round::due(step, &analysis) else {
            return Ok(Next::Convert);
        };
        // This is the first merge over again, if no task has started on the second round.
        if round == Round::WithoutDuplicates
            && !Part::all(step.parts).any(|part| step.work.has(&round.result(part)))
        {
            return Ok(Next::Profile);
        }
        step.require_all(|part| round.result(part), "profile")?;
        let (merged, layouts) = merge(step, round, &analysis)?;
        let store = Analysis::key_store(step.resources);
        match round {
            Round::FindDuplicates => analysis.keep_duplicates(merged, store, control)?,
            _ => analysis.keep_profiles(merged, store, control)?,
        }
        if round != Round::WithoutDuplicates {
            publish_layout(step, &analysis.contents, layouts)?;
        }
        if round == Round::FindDuplicates {
            return Ok(Next::Profile);
        }
        // A mapping that the data contradicts fails here, and not once in every task.
        let schema = analysis.schema(OnDrift::Overflow)?;
        make_plans(&schema, &step.options.output())?;
        let owners = analysis.owners(&schema)?;
        let draft = step.work.draft()?;
        draft.write(OWNERS, &owners)?;
        analysis.start_relating(&schema, owners, DumpIndexes::Check, step.resources)?;
        draft.write(
            PROFILES,
            &analysis
                .collections
                .iter()
                .map(|found| &found.profile)
                .collect::<Vec<_>>(),
        )?;
        step.work.publish(draft, PLAN).map(|()| Next::Convert)
    })
}

fn merge(
    step: &RunningStep,
    round: Round,
    analysis: &Analysis,
) -> Result<(Vec<Observed>, Vec<PartLayout>)> {
    let listed = listed_paths(analysis.mapping.as_ref(), &analysis.collections);
    let mut merged: Vec<_> = analysis
        .unique_fields()
        .iter()
        .map(|fields| Observed::new(fields.len()))
        .collect();
    let mut layouts = Vec::new();
    let mut ends = Ends::default();
    for part in Part::all(step.parts) {
        step.control.check()?;
        let mut result = round.result(part);
        let mut found: PartProfile = step.work.read(&result, PROFILES)?;
        if let Some(bounds) = found.bounds.corrected(&ends) {
            result += "-corrected";
            profile(
                step,
                Analysis::open(&step.options.input, step.resources)?,
                round,
                part,
                Some(bounds),
                &result,
            )?;
            found = step.work.read(&result, PROFILES)?;
        }
        ends.advance(&found.bounds);

        let keys = step.work.path(&result).join(KEYS).into();
        let mut contents = Vec::new();
        for ((whole, mut later), listed) in merged.iter_mut().zip(found.collections).zip(&listed) {
            whole.profile.merge(later.profile.root, listed)?;
            whole.keys.append(later.keys, &keys);
            for (check, more) in whole.unique_values.iter_mut().zip(later.unique_values) {
                check.append(more, &keys);
            }
            for start in &mut later.contents.chunk_starts {
                *start += whole.contents.documents;
            }
            for ordinal in later.contents.removed.iter() {
                whole
                    .contents
                    .removed
                    .insert(whole.contents.documents + ordinal);
            }
            whole.contents.documents += later.contents.documents;
            whole.contents.bytes += later.contents.bytes;
            contents.push(Contents {
                documents: whole.contents.documents,
                ..later.contents
            });
        }
        layouts.push(PartLayout {
            bounds: found.bounds,
            contents,
        });
    }
    Ok((merged, layouts))
}

fn publish_layout(step: &RunningStep, totals: &[Contents], layouts: Vec<PartLayout>) -> Result<()> {
    let draft = step.work.draft()?;
    for (part, mut layout) in Part::all(step.parts).zip(layouts) {
        for (own, all) in layout.contents.iter_mut().zip(totals) {
            let first = own.chunk_starts.first().copied().unwrap_or(own.documents);
            own.removed = all.removed.within(first..own.documents);
        }
        draft.write(&part.number.to_string(), &layout)?;
    }
    let counts: Vec<_> = totals
        .iter()
        .map(|all| (all.documents, all.duplicate_count))
        .collect();
    draft.write(TOTALS, &counts)?;
    step.work.publish(draft, LAYOUT)
}

/// Confines an analysis to one part, whose documents keep the ordinals that they have in the whole.
pub(super) fn keep_part(step: &RunningStep, analysis: &mut Analysis, part: Part) -> Result<()> {
    let PartLayout { bounds, contents } = step.work.read(LAYOUT, &part.number.to_string())?;
    analysis.contents = contents;
    analysis
        .input
        .keep_partition(part.number - 1, part.count, Some(bounds))
}

/// Gives an analysis the profiles and the counts of the whole input.
pub(super) fn restore(step: &RunningStep, analysis: &mut Analysis) -> Result<()> {
    if !step.work.has(PLAN) {
        return Err(Error::Conflict(
            "there is no plan yet; run `unbson merge-profiles` until it has made one".into(),
        ));
    }
    let profiles: Vec<CollectionProfile> = step.work.read(PLAN, PROFILES)?;
    for (found, profile) in analysis.collections.iter_mut().zip(profiles) {
        found.profile = profile;
    }
    let counts: Vec<(u64, u64)> = step.work.read(LAYOUT, TOTALS)?;
    let whole = |(documents, duplicate_count)| Contents {
        documents,
        duplicate_count,
        ..Contents::default()
    };
    analysis.contents = counts.into_iter().map(whole).collect();
    Ok(())
}

/// The search for references, which every step starts alike.
pub(super) fn start_relating(
    step: &RunningStep,
    analysis: &Analysis,
    schema: &InferredSchema,
) -> Result<Relating> {
    let owners = step.work.read(PLAN, OWNERS)?;
    analysis.start_relating(schema, owners, DumpIndexes::Check, step.resources)
}

/// The keys of the whole input, which stay in the files of the parts.
pub(super) fn all_keys(step: &RunningStep, analysis: &Analysis) -> Result<KeySets> {
    let round = if analysis.drops_duplicates() {
        Round::WithoutDuplicates
    } else {
        Round::Only
    };
    let (merged, _) = merge(step, round, analysis)?;
    let (checks, unique_values) = merged
        .into_iter()
        .map(|found| (found.keys, found.unique_values))
        .unzip();
    Ok(KeySets::new(
        checks,
        unique_values,
        Analysis::key_store(step.resources),
    ))
}
