//! The state behind the page: the profiles, the mapping with its history, and the target.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Deserialize;

use super::checks::Checks;
use super::draft::Draft;
use super::edit::Edit;
use super::file::{FileState, MappingFile};
use super::history::EditHistory;
use super::lost::lost_choices;
use super::references::KnownReferences;
use super::rewrite::is_same;
use super::view::Focus;
use crate::error::{Error, Result};
use crate::mapping::{InputNames, Mapping};
use crate::pipeline::{Analysis, Control, FirstDocuments, InputOptions, ProfileOptions};
use crate::plan::{Output, Plan, Profiled, Table, TableId, TargetPlan};
use crate::profile::KeyFacts;
use crate::script;
use crate::target::{Format, Target};
use crate::words::shell_word;

/// The first rows come from this many documents of each collection, or from those within its share
/// of the bytes.
const HEAD_DOCUMENTS: u64 = 200;
const HEAD_BYTES: usize = 256 << 10;
const ALL_HEAD_BYTES: usize = 32 << 20;
/// An answer waits this long for a dry run. That of a small input ends sooner, and so shows with
/// its edit.
const PATIENCE: Duration = Duration::from_millis(30);

pub struct Session {
    options: InputOptions,
    /// The format on the command line, for the targets that load it.
    format: Option<Format>,
    input_names: InputNames,
    /// They are of the documents as they are, with no drop or mask.
    profiles: Vec<Profiled>,
    /// The mapping as it was last read or saved.
    settled: Mapping,
    /// What the summary would say of the input, such as that `--where` chose among its documents.
    pub(super) input_notes: Vec<String>,
    pub(super) heads: Vec<FirstDocuments>,
    pub(super) references: KnownReferences,
    pub(super) draft: Draft,
    pub(super) history: EditHistory,
    /// The choices that the last edit took out of the mapping besides.
    pub(super) lost_choices: Option<String>,
    pub(super) file: MappingFile,
    pub(super) checks: Checks,
}

/// What the page sends.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    #[serde(default)]
    focus: Focus,
    action: Option<Action>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Edit(Edit),
    /// An edit in place of the last one, or none.
    Revise(Option<Edit>),
    Target(Target),
    Undo,
    Redo,
    Save,
    /// Goes over to what another program has written to the file.
    Load,
}

impl Session {
    /// Reads the input, and again where references need confirming.
    pub fn open(
        file: MappingFile,
        options: InputOptions,
        target: Target,
        format: Option<Format>,
        control: &Control,
    ) -> Result<Self> {
        let output = Output::choose(target, format, None)?;
        let options = InputOptions {
            mapping: file.mapping().map(|_| file.path().into()),
            ..options
        };
        let look = ProfileOptions {
            samples: true,
            dropped_fields: true,
            first: None,
        };
        let limits = options.limits.clone();
        limits.run(&std::env::temp_dir(), control, |resources| {
            let mut analysis = Analysis::read(&options, look, resources, control)?;
            let head_bytes = HEAD_BYTES.min(ALL_HEAD_BYTES / analysis.collections.len());
            let heads = analysis.heads(HEAD_DOCUMENTS, head_bytes)?;
            let references = KnownReferences::find(&mut analysis, output, resources, control)?;
            let mut mapping = analysis.mapping.take().unwrap_or_default();
            mapping.check_case(analysis.options.case)?;
            // The file is to hold the command line's choices too, so that it alone gives this
            // schema.
            mapping.options = analysis.options.clone();
            let mut profiles = analysis.collections.clone();
            let input_names = InputNames::of(&analysis.input);
            let input_notes = analysis.input.report().notes;
            let checks = Checks::start(analysis, &mapping, limits.clone());
            Ok(Self {
                draft: plan(mapping.clone(), &mut profiles, &checks, output)?,
                options,
                format,
                input_names,
                profiles,
                settled: mapping,
                input_notes,
                heads,
                references,
                history: EditHistory::default(),
                lost_choices: None,
                file,
                checks,
            })
        })
    }

    /// Does what the request asks, and gives the view as JSON. An action that cannot be done
    /// changes nothing.
    pub(super) fn answer(&mut self, Request { focus, action }: Request) -> Result<Vec<u8>> {
        if focus.collection >= self.profiles.len() {
            return Err(Error::Usage(format!(
                "there is no collection {}",
                focus.collection
            )));
        }
        let refusal = action.and_then(|action| self.act(action, focus.collection).err());
        let deadline = Instant::now() + PATIENCE;
        self.checks.ask(&self.draft, focus.collection);
        while let Some(changes_plan) = self.checks.receive(deadline) {
            if changes_plan {
                self.replan(self.draft.mapping.clone())?;
            }
            self.checks.ask(&self.draft, focus.collection);
        }
        self.view(
            &focus,
            refusal.map(|error| without_place(&error.to_string())),
        )
    }

    fn act(&mut self, action: Action, place: usize) -> Result<()> {
        if !matches!(action, Action::Revise(_) | Action::Save | Action::Target(_)) {
            self.history.close();
            self.lost_choices = None;
        }
        match action {
            Action::Edit(edit) => self.edit(Some(edit), place)?,
            Action::Revise(edit) => self.edit(edit, place)?,
            Action::Target(target) => {
                let output = Output::choose(target, self.format, None)
                    .or_else(|_| Output::choose(target, None, None))?;
                let mapping = self.draft.mapping.clone();
                self.draft = plan(mapping, &mut self.profiles, &self.checks, output)?;
            }
            Action::Undo => {
                if let Some(mapping) = self.history.undo.pop() {
                    let undone = self.replan(mapping)?;
                    self.history.redo.push(undone);
                }
            }
            Action::Redo => {
                if let Some(mapping) = self.history.redo.pop() {
                    let before = self.replan(mapping)?;
                    self.history.undo.push(before);
                }
            }
            Action::Save => {
                self.file.save(&self.draft.mapping)?;
                self.settled = self.draft.mapping.clone();
            }
            Action::Load => self.load()?,
        }
        Ok(())
    }

    /// Makes an edit, in place of the last one if that may be revised.
    fn edit(&mut self, edit: Option<Edit>, place: usize) -> Result<()> {
        let origin = self.history.origin().cloned();
        let origin = origin.map(|mapping| self.draft_of(mapping)).transpose()?;
        let base = origin.as_ref().unwrap_or(&self.draft);
        let before = base.mapping.clone();
        // Choices that were idle before the edit are the user's own to mend or to take out.
        let tidies = base.idle_choice.is_none() || matches!(edit, Some(Edit::Tidy));
        let mapping = match edit.clone() {
            Some(edit) => edit.apply(base, place, &self.profiles[place])?,
            None => before.clone(),
        };
        let mut draft = self.draft_of(mapping)?;
        while tidies && draft.idle_choice.is_some() {
            let mut tidied = draft.mapping.clone();
            draft.schema.remove_stale_choices(&mut tidied);
            if tidied == draft.mapping {
                break;
            }
            draft = self.draft_of(tidied)?;
        }
        self.lost_choices = lost_choices(&before, &draft.mapping, |path, key| {
            edit.as_ref().is_some_and(|edit| edit.is_about(path, key))
        });
        self.history.record(before, &draft.mapping);
        self.draft = draft;
        Ok(())
    }

    fn load(&mut self) -> Result<()> {
        let file = MappingFile::open(Some(self.file.path()))?;
        let mut mapping = file.mapping().cloned().unwrap_or_default();
        mapping.meet(&self.input_names);
        mapping.check_case(self.options.schema.case.or(mapping.options.case))?;
        mapping.options = self.options.schema.or(&mapping.options);
        let (new, old) = (&mapping.options, &self.draft.mapping.options);
        if (new.duplicates, new.legacy_uuid) != (old.duplicates, old.legacy_uuid) {
            let problem = "the input must be read again under that file; start `unbson ui` anew";
            return Err(Error::Conflict(problem.into()));
        }
        let before = self.replan(mapping.clone())?;
        self.history.record(before, &mapping);
        self.history.close();
        (self.file, self.settled) = (file, mapping);
        Ok(())
    }

    /// Goes over to another mapping if the planner takes it, and gives the earlier one.
    fn replan(&mut self, mapping: Mapping) -> Result<Mapping> {
        let draft = self.draft_of(mapping)?;
        Ok(std::mem::replace(&mut self.draft, draft).mapping)
    }

    fn draft_of(&mut self, mapping: Mapping) -> Result<Draft> {
        let now = &self.draft.plan;
        let output = Output {
            target: now.target,
            format: now.format,
            compression: now.compression,
        };
        plan(mapping, &mut self.profiles, &self.checks, output)
    }

    /// The DDL of one collection, or else of all, as a conversion writes it: without the overflow
    /// tables that will get no rows.
    pub(super) fn ddl(&self, only: Option<usize>) -> String {
        let draft = &self.draft;
        let mut tables = Vec::new();
        for place in only.map_or(0..draft.views.len(), |place| place..place + 1) {
            for table in draft.tables(place) {
                let is_omitted = draft.schema.collections[place].omits_if_empty(table)
                    && self.checks.rule_out_overflow(draft, place);
                if !is_omitted {
                    let id = TableId(tables.len());
                    tables.push(Table {
                        id,
                        ..table.clone()
                    });
                }
            }
        }
        script::schema(&TargetPlan {
            plan: Plan {
                tables,
                collections: Vec::new(),
            },
            csv: draft.plan.csv.clone(),
            ..draft.plan
        })
    }

    /// The `convert` command that applies the mapping.
    pub fn command(&self) -> String {
        let (selection, plan) = (&self.options.selection, &self.draft.plan);
        let word = |path: &Path| match path.to_string_lossy() {
            text if text.starts_with('-') && text != "-" => shell_word(&format!("./{text}")),
            text => shell_word(&text),
        };
        let mut words = vec!["unbson convert".to_owned()];
        words.extend(self.options.paths.iter().map(|path| word(path)));
        words.push(format!(
            "-o out --target {} --mapping {}",
            plan.target,
            word(self.file.path())
        ));
        words.extend(
            self.format
                .filter(|format| *format == plan.format)
                .map(|format| format!("--format {format}")),
        );
        if let Some(file) = &self.options.mask_key_file {
            words.push(format!("--mask-key-file {}", word(file)));
        }
        words.extend(selection.arguments());
        words.join(" ")
    }

    pub(super) fn file_state(&self) -> FileState {
        self.file.state(&self.draft.mapping)
    }

    pub(super) fn has_unsaved_edits(&self) -> bool {
        !is_same(&self.draft.mapping, &self.settled)
    }

    /// Puts the edits that were not saved in a file of their own, and gives its path.
    pub fn close(self) -> Result<Option<PathBuf>> {
        let put_aside = || self.file.put_aside(&self.draft.mapping);
        self.has_unsaved_edits().then(put_aside).transpose()
    }
}

/// A key that the mapping chooses is planned as if it held. Its faults show as problems, so that a
/// key of several fields can be built up one field at a time.
fn plan(
    mapping: Mapping,
    profiles: &mut [Profiled],
    checks: &Checks,
    output: Output,
) -> Result<Draft> {
    let mut masked_roots = Vec::new();
    for (place, found) in profiles.iter_mut().enumerate() {
        let (database, name) = (found.database.as_deref(), &found.name);
        let facts = checks.key(place, mapping.key_paths(database, name));
        let mut facts = facts.cloned().unwrap_or_default();
        if mapping.layers(database, name).chosen_key().is_some() {
            facts = KeyFacts {
                longest_json: facts.longest_json,
                ..KeyFacts::default()
            };
        }
        found.profile.key = facts;
        if let Some(root) = checks.masked_root(place)
            && mapping.choices(database, name).has_masks()
        {
            masked_roots.push((place, root));
        }
    }
    if masked_roots.is_empty() {
        return Draft::new(mapping, profiles, output);
    }
    let mut masked = profiles.to_vec();
    for (place, root) in masked_roots {
        masked[place].profile.root.clone_from(root);
    }
    // A mapping that only its masks make wrong must still show, so that it can be mended.
    Draft::new(mapping.clone(), &masked, output).or_else(|error| {
        let mut draft = Draft::new(mapping, profiles, output)?;
        draft.idle_choice = Some(error.to_string());
        Ok(draft)
    })
}

/// The planner names a line of the mapping, where the page shows its message at the field itself.
fn without_place(message: &str) -> String {
    let rest = message
        .strip_prefix("the mapping")
        .and_then(|rest| rest.split_once(": "));
    rest.map_or(message, |(_, problem)| problem).into()
}
