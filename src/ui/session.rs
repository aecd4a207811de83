//! The state behind the page: the profiles, the mapping with its history, and the target.

use std::time::{Duration, Instant};

use serde::Deserialize;

use super::checks::Checks;
use super::draft::Draft;
use super::edit::{self, Edit};
use super::file::MappingFile;
use super::references::References;
use super::view::Focus;
use crate::error::{Error, Result};
use crate::mapping::Mapping;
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
const UNDO_STEPS: usize = 200;
/// An answer waits this long for a dry run. That of a small input ends sooner, and so shows with
/// its edit.
const PATIENCE: Duration = Duration::from_millis(30);

pub struct Session {
    options: InputOptions,
    /// The format on the command line, for the targets that load it.
    format: Option<Format>,
    profiles: Vec<Profiled>,
    /// The mapping that the session began with.
    first: Mapping,
    pub(super) heads: Vec<FirstDocuments>,
    pub(super) references: References,
    pub(super) draft: Draft,
    pub(super) undo: Vec<Mapping>,
    pub(super) redo: Vec<Mapping>,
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
    Target(Target),
    Undo,
    Redo,
    Save,
}

impl Session {
    /// Reads the input, and again where references need confirming.
    pub fn open(
        options: InputOptions,
        target: Target,
        format: Option<Format>,
        control: &Control,
    ) -> Result<Self> {
        let output = Output::choose(target, format, None)?;
        let file = MappingFile::open(options.mapping.as_deref())?;
        let options = InputOptions {
            mapping: file.exists().then(|| file.path().into()),
            ..options
        };
        options
            .limits
            .run(&std::env::temp_dir(), control, |resources| {
                let mut analysis = Analysis::read(
                    &options,
                    ProfileOptions {
                        samples: true,
                        dropped_fields: true,
                        first: None,
                    },
                    resources,
                    control,
                )?;
                let heads = analysis.heads(
                    HEAD_DOCUMENTS,
                    HEAD_BYTES.min(ALL_HEAD_BYTES / analysis.collections.len()),
                )?;
                let references = References::find(&mut analysis, output, resources, control)?;
                analysis
                    .mapping
                    .iter()
                    .try_for_each(|mapping| mapping.check_case(analysis.options.case))?;
                // The file is to hold the command line's choices too, so that it alone gives this
                // schema.
                let mapping = Mapping {
                    options: analysis.options.clone(),
                    ..analysis.mapping.take().unwrap_or_default()
                };
                let mut profiles = analysis.collections.clone();
                let checks = Checks::start(analysis, &mapping, options.limits.clone());
                let draft = plan(mapping.clone(), &mut profiles, &checks, output)?;
                let (options, undo, redo) = (options.clone(), Vec::new(), Vec::new());
                Ok(Self {
                    options,
                    format,
                    profiles,
                    first: mapping,
                    heads,
                    references,
                    draft,
                    undo,
                    redo,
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
        while let Some(has_key) = self.checks.receive(deadline) {
            if has_key {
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
        match action {
            Action::Edit(edit) => {
                let mapping = edit::apply(edit, &self.draft, place, &self.profiles[place])?;
                if mapping != self.draft.mapping {
                    let before = self.replan(mapping)?;
                    self.undo.push(before);
                    self.undo
                        .drain(..self.undo.len().saturating_sub(UNDO_STEPS));
                    self.redo.clear();
                }
            }
            Action::Target(target) => {
                let output = Output::choose(target, self.format, None)
                    .or_else(|_| Output::choose(target, None, None))?;
                self.draft = plan(
                    self.draft.mapping.clone(),
                    &mut self.profiles,
                    &self.checks,
                    output,
                )?;
            }
            Action::Undo => {
                let undone = self
                    .undo
                    .pop()
                    .map(|mapping| self.replan(mapping))
                    .transpose()?;
                self.redo.extend(undone);
            }
            Action::Redo => {
                let before = self
                    .redo
                    .pop()
                    .map(|mapping| self.replan(mapping))
                    .transpose()?;
                self.undo.extend(before);
            }
            Action::Save => self.file.save(&self.draft.mapping)?,
        }
        Ok(())
    }

    /// Goes over to another mapping if the planner takes it, and gives the earlier one.
    fn replan(&mut self, mapping: Mapping) -> Result<Mapping> {
        let now = &self.draft.plan;
        let output = Output {
            target: now.target,
            format: now.format,
            compression: now.compression,
        };
        let draft = plan(mapping, &mut self.profiles, &self.checks, output)?;
        Ok(std::mem::replace(&mut self.draft, draft).mapping)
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
        let word = |path: &std::path::Path| match path.to_string_lossy() {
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
        words.extend(selection.arguments());
        words.join(" ")
    }

    pub fn has_unsaved_edits(&self) -> bool {
        !self.file.holds(&self.draft.mapping)
            && (self.file.exists() || self.draft.mapping != self.first)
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
    for (
        place,
        Profiled {
            database,
            name,
            profile,
        },
    ) in profiles.iter_mut().enumerate()
    {
        let facts = checks
            .key(place, mapping.key_paths(database.as_deref(), name))
            .cloned()
            .unwrap_or_default();
        let is_chosen = mapping
            .entry(database.as_deref(), name)
            .is_some_and(|(_, entry)| entry.primary_key.is_some());
        profile.key = if is_chosen {
            KeyFacts {
                longest_json: facts.longest_json,
                ..Default::default()
            }
        } else {
            facts
        };
    }
    Draft::new(mapping, profiles, output)
}

/// The planner names a line of the mapping, where the page shows its message at the field itself.
fn without_place(message: &str) -> String {
    let rest = message
        .strip_prefix("the mapping")
        .and_then(|rest| rest.split_once(": "));
    rest.map_or(message, |(_, problem)| problem).into()
}
