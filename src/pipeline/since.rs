//! The options of a tracked run. Under `--since` they are those of the earlier output.
//!
//! The selection and the options of the schema are taken over whole, so a new one of those needs no
//! line here. Any other new option must be named in [`terms_of`] before the crate compiles.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::options::{ConvertOptions, InputOptions};
use crate::changes::{RunTerms, StoredState};
use crate::error::{Error, Result};
use crate::mapping::Mapping;
use crate::sink::Manifest;
use crate::source::Selection;

/// What makes a run tracked.
pub struct Tracking {
    pub terms: RunTerms,
    /// The folder of `--since`, and its state.
    pub earlier: Option<(PathBuf, StoredState)>,
}

impl std::fmt::Debug for Tracking {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.terms.fmt(f)
    }
}

impl Tracking {
    /// Gives the options with those of the earlier output filled in, and `None` for a run that is
    /// not tracked.
    pub fn start(given: &ConvertOptions) -> Result<(ConvertOptions, Option<Self>)> {
        let mut options = given.clone();
        let Some(folder) = &given.since else {
            let tracking = given.track.then(|| terms_of(given)).transpose()?;
            let earlier = None;
            return Ok((options, tracking.map(|terms| Self { terms, earlier })));
        };
        let stored = open(folder)?;
        let mut terms = stored.state.terms.clone();
        if let Some(masks) = &terms.masks {
            masks.unseal(&mut terms.selection, given.input.mask_key()?.as_ref())?;
        }
        options.input.schema.evolve = true;
        options.input.mapping = Some(folder.join(Manifest::MAPPING_FILE));
        refuse_other_options(given, &terms, folder)?;
        options.targets = terms.targets.clone();
        options.format = terms.format;
        options.compression = terms.compression;
        options.strict |= terms.strict;
        options.input.selection = for_backup(&terms.selection, &given.input.selection);
        options.input.selection.allow_unmatched = true;
        stored.check()?;
        let earlier = Some((folder.clone(), stored));
        Ok((options, Some(Self { terms, earlier })))
    }
}

/// The options that later runs take over.
fn terms_of(options: &ConvertOptions) -> Result<RunTerms> {
    // Those with `_` belong to one run, but for the schema's, which the saved mapping carries on.
    let ConvertOptions {
        out: _,
        targets: _,
        format,
        compression,
        strict,
        overwrite: _,
        track: _,
        since: _,
        input:
            InputOptions {
                paths: _,
                mapping,
                mask_key_file: _,
                schema: _,
                selection,
                limits: _,
            },
    } = options;
    let outputs = options.output().outputs()?;
    Ok(RunTerms {
        targets: outputs.iter().map(|output| output.target).collect(),
        format: *format,
        compression: *compression,
        strict: *strict,
        selection: for_backup(selection, &Selection::default()),
        masks: None,
        first_mapping: mapping.as_deref().map(file_digest).transpose()?,
    })
}

/// The chain's selection, with the options that belong to one backup from that backup's.
fn for_backup(chain: &Selection, backup: &Selection) -> Selection {
    Selection {
        salvage: backup.salvage,
        no_oplog: backup.no_oplog,
        oplog: backup.oplog.clone(),
        until: backup.until.clone(),
        ..chain.clone()
    }
}

fn file_digest(path: &Path) -> Result<String> {
    let bytes = fs::read(path).map_err(Error::io("read", path))?;
    Ok(Manifest::mapping_digest(&bytes))
}

fn open(folder: &Path) -> Result<StoredState> {
    let refuse = |problem: &str| {
        let folder = folder.display();
        Err(Error::Input(format!("--since {folder}: {problem}")))
    };
    if !folder.is_dir() {
        return refuse("there is no such folder; name the OUT of the last run");
    }
    if !folder.join(Manifest::FILE).exists() {
        return refuse("it has no manifest.json; name the OUT of the last run, and not its backup");
    }
    let Some(stored) = StoredState::open(folder, &Manifest::read(folder)?)? else {
        return refuse(
            "it was written without --track; convert with --track, and load with --replace",
        );
    };
    if !folder.join(Manifest::MAPPING_FILE).exists() {
        return refuse("its mapping.toml is missing; restore it, or start anew with --track");
    }
    Ok(stored)
}

/// An option may be given again, so that one command line serves every night.
fn refuse_other_options(given: &ConvertOptions, terms: &RunTerms, folder: &Path) -> Result<()> {
    let saved = folder.join(Manifest::MAPPING_FILE);
    if given.input.selection.salvage {
        return Err(Error::Usage(
            "--since refuses --salvage, as a damaged document would be taken for deleted; use a \
             sound backup, or start anew with --track"
                .into(),
        ));
    }
    let own = terms_of(given)?;
    if own.first_mapping.is_some()
        && own.first_mapping != terms.first_mapping
        && own.first_mapping != Some(file_digest(&saved)?)
    {
        return Err(Error::Usage(format!(
            "--since takes its mapping from {}; make your changes there, and leave out --mapping",
            saved.display()
        )));
    }
    let differs = [
        (
            "target",
            !given.targets.is_empty() && own.targets != terms.targets,
        ),
        ("format", own.format.is_some() && own.format != terms.format),
        (
            "compression",
            own.compression.is_some() && own.compression != terms.compression,
        ),
    ];
    let mut other = differs.iter().find(|it| it.1).map(|it| it.0.to_owned());
    other = other.or(other_option(&own.selection, &terms.selection));
    other = other.or(other_option(
        &given.input.schema,
        &Mapping::read(&saved)?.options,
    ));
    match other {
        None => Ok(()),
        Some(name) => Err(Error::Usage(format!(
            "--{name} is not as it was for {}, whose options --since takes over; leave it out, or \
             start anew with --track",
            folder.display()
        ))),
    }
}

/// The name of an option that is given, and that was not given so before.
fn other_option<T: Serialize + Default>(given: &T, earlier: &T) -> Option<String> {
    let [given, earlier, unset] = [given, earlier, &T::default()]
        .map(|options| serde_json::to_value(options).expect("options have only strings as keys"));
    let mut named = given.as_object()?.iter();
    let (name, _) =
        named.find(|(name, value)| **value != unset[name] && **value != earlier[name])?;
    Some(name.replace('_', "-"))
}
