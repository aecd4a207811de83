//! What pass 1 saw, and all that can be made of it without writing.

use super::dump::ProfileTicket;
use super::{Inspection, Schema};
use crate::error::Result;
use crate::pipeline::{Analysis, PersonalFields};
use crate::plan::{OnDrift, Output};
use crate::target::{Format, Target};

/// The paths and types of a dump's documents. [`crate::Dump::profile`] makes it.
pub struct Profile {
    ticket: ProfileTicket,
    collections: Vec<ProfiledCollection>,
    notes: Vec<String>,
    /// The documents of each collection that were looked at, if not all.
    first: Option<u64>,
}

/// One collection of a [`Profile`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProfiledCollection {
    /// `None` where the input names no database.
    pub database: Option<String>,
    /// Its name within the database.
    pub name: String,
    /// The documents that were profiled.
    pub documents: u64,
}

/// A full mapping that has a place for all of the data.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct MappingUpdate {
    /// The mapping's text.
    pub toml: String,
    /// How it differs from the one that was given, a line for each change. `None` unless that one
    /// was a full mapping too.
    pub changes: Option<Vec<String>>,
}

impl Profile {
    pub(super) fn new(ticket: ProfileTicket, analysis: &Analysis, first: Option<u64>) -> Self {
        let mut collections = Vec::new();
        for found in &analysis.collections {
            collections.push(ProfiledCollection {
                database: found.database.clone(),
                name: found.name.clone(),
                documents: found.profile.root.instances,
            });
        }
        Self {
            ticket,
            collections,
            notes: analysis.input.report().notes,
            first,
        }
    }

    /// Sorted by database and name.
    pub fn collections(&self) -> &[ProfiledCollection] {
        &self.collections
    }

    /// What there is to know of the input, such as the damage that `salvage` skipped.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The tables that the documents become. A pinned mapping holds: what it lacks overflows.
    ///
    /// # Errors
    ///
    /// If the data contradicts the mapping, or the mapping itself.
    pub fn infer(&self) -> Result<Schema> {
        let inferred = self
            .ticket
            .lease()?
            .run(|analysis, _, _| analysis.schema(OnDrift::Overflow))?;
        let ticket = if self.first.is_none() {
            Some(self.ticket.clone())
        } else {
            None
        };
        Schema::new(inferred, ticket)
    }

    /// The full mapping, extended to all that the data has, as `unbson plan` prints it.
    ///
    /// # Errors
    ///
    /// As [`Self::infer`].
    pub fn updated_mapping(&self) -> Result<MappingUpdate> {
        self.ticket.lease()?.run(|analysis, _, _| {
            let schema = analysis.schema(OnDrift::Extend)?;
            schema.check_choices()?;
            let updated = schema.to_mapping();
            let earlier = analysis
                .mapping
                .as_ref()
                .filter(|mapping| mapping.is_pinned());
            Ok(MappingUpdate {
                toml: updated.to_toml(),
                changes: earlier.map(|earlier| earlier.changes(&updated)),
            })
        })
    }

    /// Every path with its types and the column it becomes in a target, as `unbson inspect` prints
    /// it. It reads again the collections that may hold references.
    ///
    /// # Errors
    ///
    /// As [`Self::infer`], or if the target cannot load `format`.
    pub fn inspect(&self, target: Target, format: Option<Format>) -> Result<Inspection> {
        let output = Output::choose(target, format, None)?;
        self.ticket.lease()?.run(|analysis, resources, control| {
            Inspection::new(analysis, output, self.first, resources, control)
        })
    }

    /// The fields whose values look personal or secret, as `unbson inspect --personal` prints them.
    /// It reads the documents again.
    ///
    /// # Errors
    ///
    /// As [`Self::infer`].
    pub fn personal_fields(&self) -> Result<PersonalFields> {
        let lease = self.ticket.lease()?;
        lease.run(|analysis, _, control| analysis.personal_fields(self.first, control))
    }
}
