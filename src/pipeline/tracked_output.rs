//! What a tracked run adds to its output: the state, the deleted keys, and the list of changes.

use std::collections::BTreeMap;
use std::fs;

use foldhash::{HashMap, HashSet};

use super::analysis::Analysis;
use super::tracking::Tracker;
use super::verdicts::Verdict;
use crate::changes::{
    DeletedKeys, Ledger, LedgerFile, RunTerms, State, TrackedCollection, TrackedLayout, Transition,
};
use crate::error::{Error, Result};
use crate::plan::TargetPlan;
use crate::script::{CollectionLoad, EarlierLoad, TrackedLoad};
use crate::sink::manifest::{ChangeExtent, CollectionChanges, TrackedEntry};
use crate::sink::{Manifest, Staging};
use crate::source::Resources;

/// A tracked run whose state and deleted keys are written.
pub(super) struct TrackedOutput<'t> {
    tracker: &'t Tracker,
    verdicts: Vec<Verdict<'t>>,
    entry: TrackedEntry,
    /// One for each target of an output of changes.
    deleted: Vec<DeletedKeys>,
}

/// The layouts of a state, each once.
#[derive(Default)]
struct DistinctLayouts {
    layouts: Vec<TrackedLayout>,
    by_text: HashMap<String, usize>,
}

impl DistinctLayouts {
    fn index_of(&mut self, layout: TrackedLayout) -> usize {
        let text = serde_json::to_string(&layout).expect("a layout has only strings as keys");
        *self.by_text.entry(text).or_insert_with(|| {
            self.layouts.push(layout);
            self.layouts.len() - 1
        })
    }
}

impl<'t> TrackedOutput<'t> {
    pub fn write(
        tracker: &'t Tracker,
        verdicts: Vec<Verdict<'t>>,
        analysis: &Analysis,
        plans: &[TargetPlan],
        staging: &Staging,
        resources: &Resources,
    ) -> Result<Self> {
        let state = write_ledgers(tracker, &verdicts, analysis, plans, staging)?;
        let text = serde_json::to_string(&state).expect("a state has only strings as keys") + "\n";
        staging.write(State::FILE, &text)?;
        let xxh128 = Manifest::mapping_digest(text.as_bytes());
        let since = tracker.earlier().map(|earlier| earlier.id.clone());
        // The whole chain counts, so that no load takes a later night for an earlier one.
        let chain = format!("{} {xxh128}", since.as_deref().unwrap_or_default());
        let mut output = Self {
            tracker,
            verdicts,
            entry: TrackedEntry {
                state: Manifest::mapping_digest(chain.as_bytes()),
                xxh128,
                since,
                changes: Vec::new(),
            },
            deleted: Vec::new(),
        };
        if output.entry.since.is_some() {
            let mut ledgers = Vec::new();
            for (collection, verdict) in output.verdicts.iter().enumerate() {
                if let Ok(delta) = &verdict.changes {
                    ledgers.push((collection, &delta.deleted));
                }
            }
            output.deleted = DeletedKeys::write(
                plans,
                &ledgers,
                &tracker.file,
                analysis.options.json_writer(),
                staging.path(),
                &resources.temp_dir,
            )?;
            output.list_changes(&state);
        }
        Ok(output)
    }

    fn list_changes(&mut self, state: &State) {
        let mut deleted_tables = 0..;
        for (collection, tracked) in state.collections.iter().enumerate() {
            let mut changes = CollectionChanges {
                database: tracked.database.clone(),
                name: tracked.name.clone(),
                extent: ChangeExtent::Absent,
                reason: None,
                new: 0,
                changed: 0,
                deleted: 0,
                deleted_files: BTreeMap::new(),
                absent_databases: Vec::new(),
            };
            match self.verdicts.get(collection) {
                None => {}
                Some(
                    verdict @ Verdict {
                        changes: Ok(delta), ..
                    },
                ) => {
                    changes.extent = ChangeExtent::Changes;
                    changes.changed = delta.replaced.documents();
                    changes.new = delta.written.documents() - changes.changed;
                    changes.deleted = delta.deleted.documents();
                    changes.absent_databases = verdict.absent_databases();
                    let place = deleted_tables.next().unwrap_or_default();
                    for keys in &self.deleted {
                        let files = keys.outcome.tables[place].files.iter();
                        let names = files.map(|file| file.name.clone()).collect();
                        changes.deleted_files.insert(keys.plan.target, names);
                    }
                }
                Some(Verdict {
                    earlier,
                    changes: Err(reason),
                    ..
                }) => {
                    changes.new = self.tracker.ledgers[collection].documents();
                    changes.extent = earlier.map_or(ChangeExtent::New, |_| ChangeExtent::Whole);
                    changes.reason = earlier.map(|_| reason.clone());
                }
            }
            self.entry.changes.push(changes);
        }
    }

    pub fn add_to(&self, manifest: &mut Manifest) {
        manifest.tracked = Some(self.entry.clone());
        if self.entry.since.is_some() {
            let note =
                "this output has only changes, so its counts of rows are those of the changes";
            manifest.input.notes.push(note.into());
        }
        for keys in &self.deleted {
            manifest.add_files(&keys.outcome);
        }
    }

    /// What the scripts of the plan with this number must know.
    pub fn load(&self, number: usize, plan: &TargetPlan) -> TrackedLoad<'_> {
        let mut load = TrackedLoad {
            state: &self.entry.state,
            collections: Vec::new(),
            deleted: self.deleted.get(number),
        };
        let Some(stored) = self.tracker.earlier() else {
            return load;
        };
        for (verdict, ledger) in self.verdicts.iter().zip(&self.tracker.ledgers) {
            let delta = verdict.changes.as_ref().ok();
            load.collections.push(CollectionLoad {
                earlier: verdict.earlier.map(|earlier| EarlierLoad {
                    state: earlier.loaded_as.as_deref().unwrap_or(&stored.id),
                    layout: stored.layout(earlier, plan.target),
                }),
                documents: ledger.documents() + delta.map_or(0, |it| it.absent.documents()),
                has_only_changes: delta.is_some(),
            });
        }
        load
    }
}

/// Writes the file of the ledgers, collection by collection, and gives the state that lists them.
fn write_ledgers(
    tracker: &Tracker,
    verdicts: &[Verdict],
    analysis: &Analysis,
    plans: &[TargetPlan],
    staging: &Staging,
) -> Result<State> {
    let folder = staging.path().join(State::FOLDER);
    fs::create_dir(&folder).map_err(Error::io("create", &folder))?;
    let file = LedgerFile::create(&staging.path().join(State::LEDGER_FILE))?;
    let copy = |ledger: &Ledger| file.copy(ledger, &tracker.file);
    let mut layouts = DistinctLayouts::default();
    let mut collections = Vec::new();
    for (collection, verdict) in verdicts.iter().enumerate() {
        let found = &analysis.collections[collection];
        let ledger = &tracker.ledgers[collection];
        let mut tracked = TrackedCollection {
            database: found.database.clone(),
            name: found.name.clone(),
            loaded_as: None,
            members: [verdict.members.clone(), verdict.absent_databases()].concat(),
            key: verdict.key.clone(),
            options: analysis.options.clone(),
            layouts: BTreeMap::new(),
            sum: ledger.sum(),
            present: Ledger::default(),
            absent: Ledger::default(),
            transition: None,
        };
        for plan in plans {
            let index = layouts.index_of(TrackedLayout::of(plan, collection));
            tracked.layouts.insert(plan.target, index);
        }
        if !verdict.key.is_empty() {
            tracked.present = copy(ledger)?;
        }
        if let (Some(earlier), Ok(delta)) = (verdict.earlier, &verdict.changes) {
            // Nothing shows that absent documents keep their rows, so they are written on return.
            tracked.absent = if verdict.is_reshaped {
                file.copy_without_digests(&delta.absent, &tracker.file)?
            } else {
                copy(&delta.absent)?
            };
            tracked.transition = Some(Transition {
                earlier_documents: earlier.documents().documents(),
                earlier_sum: earlier.documents().sum(),
                absent_sum: verdict.is_reshaped.then(|| delta.absent.sum()),
                written: copy(&delta.written)?,
                replaced: copy(&delta.replaced)?,
                deleted: copy(&delta.deleted)?,
            });
        }
        collections.push(tracked);
    }

    if let Some(stored) = tracker.earlier() {
        let met = verdicts.iter().filter_map(|verdict| verdict.earlier);
        let met: HashSet<_> = met.map(|it| (&it.database, &it.name)).collect();
        for earlier in &stored.state.collections {
            if met.contains(&(&earlier.database, &earlier.name)) {
                continue;
            }
            let mut absent = TrackedCollection {
                loaded_as: earlier.loaded_as.clone().or(Some(stored.id.clone())),
                present: Ledger::default(),
                absent: file.copy(&earlier.documents(), &stored.file)?,
                transition: None,
                ..earlier.clone()
            };
            for index in absent.layouts.values_mut() {
                *index = layouts.index_of(stored.state.layouts[*index].clone());
            }
            collections.push(absent);
        }
    }
    let terms = &tracker.tracking.terms;
    Ok(State {
        format_version: State::FORMAT_VERSION,
        terms: RunTerms {
            selection: analysis.masks.sealed(&terms.selection),
            masks: analysis.masks.choices().cloned(),
            ..terms.clone()
        },
        collections,
        layouts: layouts.layouts,
    })
}
