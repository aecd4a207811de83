//! Finds out which oplog applies to which parts.
//!
//! That of an archive applies to the archive, and an `oplog.bson` to the other files below its
//! folder, or to all of them if it lies apart. Other backups have said so in the catalog.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::mem;

use super::refusal::REMEDY;
use crate::error::{Error, Result};
use crate::source::format::FileFormat;
use crate::source::part::{Catalog, InputFile, PartRole};
use crate::source::timeline::{OplogSlice, Timeline};

/// All timelines of the input, with the files of `--oplog` at the end of the only one.
pub fn take(catalog: &mut Catalog) -> Result<Vec<Timeline>> {
    let mut timelines = of_dumps(catalog)?;
    timelines.append(&mut catalog.timelines);
    let later = mem::take(&mut catalog.later_oplog);
    match &mut timelines[..] {
        _ if later.is_empty() => {}
        [] => return Err(without_moment("--oplog")),
        [only] => only.later.extend(later),
        _ => {
            return Err(Error::Usage(
                "--oplog goes on from one replica set's backup, but the input has several; \
                 convert them one at a time"
                    .into(),
            ));
        }
    }
    Ok(timelines)
}

/// The error for an option that needs to know the moment of a backup that does not record it.
pub fn without_moment(option: &str) -> Error {
    Error::Input(format!(
        "{option} needs a backup that records its moment: a dump made with `mongodump --oplog`, a \
         Percona backup or a replica set's data folder. If you know that an oplog starts before \
         this dump began, put it in the dump's folder as oplog.bson"
    ))
}

fn of_dumps(catalog: &Catalog) -> Result<Vec<Timeline>> {
    let mut claimed: HashSet<usize> = catalog.later_oplog.iter().map(|slice| slice.part).collect();
    for timeline in &catalog.timelines {
        claimed.extend(&timeline.parts);
        claimed.extend(timeline.slices().map(|slice| slice.part));
    }
    let mut oplogs: Vec<(&InputFile, usize)> = Vec::new();
    let mut left: Vec<(&InputFile, usize)> = Vec::new();
    for file in &catalog.files {
        for part in file.parts.clone().filter(|part| !claimed.contains(part)) {
            if catalog.parts[part].role == PartRole::Oplog {
                oplogs.push((file, part));
            } else if catalog.parts[part].is_held() {
                left.push((file, part));
            }
        }
    }
    // The nearest takes its files first.
    oplogs.sort_by_key(|(file, _)| {
        (
            file.format != FileFormat::Archive,
            Reverse(file.range.path.components().count()),
        )
    });
    let is_only = oplogs.len() == 1;
    let mut timelines = Vec::new();
    for (own, part) in oplogs {
        let is_archive = own.format == FileFormat::Archive;
        let folder = own.range.path.parent().unwrap_or(&own.range.path);
        let is_below = |file: &InputFile| file.range.path.starts_with(folder);
        let lies_apart = is_only && !left.iter().any(|(file, _)| is_below(file));
        let applies = |(file, part): &mut (&InputFile, usize)| match is_archive {
            true => own.parts.contains(part),
            false => lies_apart || is_below(file),
        };
        let parts: Vec<usize> = left.extract_if(.., applies).map(|(_, part)| part).collect();
        if parts.is_empty() && !is_only && !is_archive {
            return Err(Error::Input(format!(
                "{}: the oplog cannot be replayed exactly: the input has several, and no \
                 collection is left for this; {REMEDY}",
                own.range.path.display()
            )));
        }
        let origin = match parts.first() {
            Some(first) => catalog.parts[*first].origin.clone(),
            None => own.range.path.clone(),
        };
        let own = vec![OplogSlice { part, covers: None }];
        timelines.push(Timeline {
            origin,
            parts,
            own,
            ..Timeline::default()
        });
    }
    Ok(timelines)
}
