//! Decides, between the passes of a tracked run, which documents of each collection get rows.
//!
//! Pass 2 still shows every document to the search for references, so that references and indexes
//! are those of a full conversion. Only the data files are limited to the changes.

use foldhash::{HashMap, HashSet};

use super::analysis::Analysis;
use super::tracking::Tracker;
use crate::changes::{
    Delta, LayoutPair, RowDigests, StoredState, TrackedCollection, TrackedLayout,
};
use crate::document::{Value, tag};
use crate::error::{Error, Result};
use crate::mapping::{Path, qualified_name};
use crate::plan::{Source, TargetPlan};
use crate::source::{Resources, labelled};
use crate::transform::{DocumentSet, ForPass, MaskChoices, Transforms};

const EMPTY_DOCUMENT: &[u8] = &[5, 0, 0, 0, 0];

/// What becomes of one collection of the backup.
pub(super) struct Verdict<'t> {
    pub earlier: Option<&'t TrackedCollection>,
    /// The paths of its key, unless some target has the row number.
    pub key: Vec<Path>,
    /// The databases of a union that the backup has.
    pub members: Vec<String>,
    /// Its tables or routes have changed, so that the rows of a document may have too.
    pub is_reshaped: bool,
    /// Its changes, or why the tables have all its documents.
    pub changes: Result<Delta, String>,
}

impl Tracker {
    /// Gives a verdict on each collection, and the documents that its tables are limited to.
    pub(super) fn judge(
        &self,
        analysis: &mut Analysis,
        plans: &[TargetPlan],
        resources: &Resources,
    ) -> Result<(Vec<Verdict<'_>>, Vec<Option<DocumentSet>>)> {
        let mut verdicts = Vec::new();
        let mut written = Vec::new();
        let mut members = members(analysis)?;
        let has_new_mask = self.has_new_mask(analysis);
        for (collection, earlier) in self.pair(analysis, plans)?.into_iter().enumerate() {
            let mut verdict = Verdict {
                earlier,
                key: key_paths(plans, collection),
                members: std::mem::take(&mut members[collection]),
                is_reshaped: false,
                changes: Err(String::new()),
            };
            if let Some((stored, earlier)) = self.earlier().zip(earlier) {
                verdict.changes =
                    match obstacle(stored, earlier, &verdict, analysis, plans, collection) {
                        Some(reason) => Err(reason),
                        None => Ok(self.delta(stored, earlier, &verdict, collection, resources)?),
                    };
            }
            // The earlier keys, or the rows that stay, would show what the mask is to hide.
            let has_old_values = |it: &Delta| it.deleted.documents() + it.absent.documents() > 0;
            if has_new_mask && verdict.changes.as_ref().is_ok_and(has_old_values) {
                verdict.changes = Err("the mapping has a new mask".into());
            }
            let delta = verdict.changes.as_ref().ok();
            let ordinals = delta.map(|it| self.file.ordinals(&it.written));
            written.push(ordinals.transpose()?);
            verdicts.push(verdict);
        }
        let columns = self.columns_that_change(analysis, plans, &mut verdicts, &written)?;
        for (collection, column) in columns {
            let reason = format!("documents that did not change have other values for {column}");
            verdicts[collection].changes = Err(reason);
            written[collection] = None;
        }
        verdicts.iter().try_for_each(Verdict::refuse_losing_rows)?;
        Ok((verdicts, written))
    }

    fn has_new_mask(&self, analysis: &Analysis) -> bool {
        let earlier = self.tracking.terms.masks.iter();
        let earlier: Vec<_> = earlier.flat_map(MaskChoices::masked_paths).collect();
        let mut paths = analysis
            .masks
            .choices()
            .into_iter()
            .flat_map(MaskChoices::masked_paths);
        paths.any(|path| !earlier.contains(&path))
    }

    /// Finds each collection among the earlier ones. Where one of the backups names no database,
    /// the root table tells, which the mapping has pinned to the collection.
    fn pair(
        &self,
        analysis: &Analysis,
        plans: &[TargetPlan],
    ) -> Result<Vec<Option<&TrackedCollection>>> {
        let Some((folder, stored)) = &self.tracking.earlier else {
            return Ok(vec![None; analysis.collections.len()]);
        };
        let (mut by_name, mut by_table) = (HashMap::default(), HashMap::default());
        for earlier in &stored.state.collections {
            let root = &stored.layout(earlier, plans[0].target).tables[0];
            by_name.insert((&earlier.database, &earlier.name), earlier);
            by_table.insert((&earlier.name, &root.schema, &root.name), earlier);
        }
        let mut paired = Vec::new();
        for (collection, found) in analysis.collections.iter().enumerate() {
            let root = &plans[0].tables_of(collection)[0];
            let by_table = by_table.get(&(&found.name, &root.schema, &root.name));
            let by_table = by_table.filter(|it| it.database.is_none() || found.database.is_none());
            let by_name = by_name.get(&(&found.database, &found.name));
            paired.push(by_name.or(by_table).copied());
        }
        for plan in plans {
            refuse_taken_tables(stored, &paired, plan)?;
        }
        if paired.iter().all(Option::is_none) && !by_table.is_empty() {
            let first = &stored.state.collections[0];
            return Err(Error::Conflict(format!(
                "the backup has none of the collections of {}, such as {}; name the OUT of this \
                 backup's last run, keep a database's folder under one name, or start anew with \
                 --track",
                folder.display(),
                qualified_name(first.database.as_deref(), &first.name)
            )));
        }
        Ok(paired)
    }

    fn delta(
        &self,
        stored: &StoredState,
        earlier: &TrackedCollection,
        verdict: &Verdict,
        collection: usize,
        resources: &Resources,
    ) -> Result<Delta> {
        let absent = verdict.absent_databases();
        let is_absent = |key: &[u8]| {
            !absent.is_empty()
                && leading_text(key)
                    .is_some_and(|it| absent.iter().any(|name| name.as_bytes() == it))
        };
        Delta::between(
            stored.file.reader(&earlier.documents()),
            &self.ledgers[collection],
            &self.file,
            is_absent,
            resources,
        )
    }

    /// The collections whose unchanged documents give other rows than before, each with a column
    /// that shows it. Only those whose layout has changed are read for this.
    fn columns_that_change(
        &self,
        analysis: &mut Analysis,
        plans: &[TargetPlan],
        verdicts: &mut [Verdict],
        written: &[Option<DocumentSet>],
    ) -> Result<Vec<(usize, String)>> {
        let Some(stored) = self.earlier() else {
            return Ok(Vec::new());
        };
        let mut changed_layouts = Vec::new();
        for (collection, verdict) in verdicts.iter_mut().enumerate() {
            let mut own = Vec::new();
            if let (Some(earlier), Ok(_)) = (verdict.earlier, &verdict.changes) {
                for plan in plans {
                    let earlier = stored.layout(earlier, plan.target);
                    let later = TrackedLayout::of(plan, collection);
                    if !earlier.is_shredded_as(&later) {
                        own.push((earlier, later));
                    }
                }
            }
            verdict.is_reshaped = !own.is_empty();
            changed_layouts.push(own);
        }
        let mut sink = RowDigests(Vec::new());
        for (layouts, written) in changed_layouts.iter().zip(written) {
            let pairs = layouts
                .iter()
                .map(|(earlier, later)| LayoutPair { earlier, later });
            sink.0.push((pairs.collect(), written.as_ref()));
        }
        let mut balance = Default::default();
        _ = analysis.shred_into(&sink, &mut balance)?;
        let first = |collection| Some((collection, balance.first_difference(collection)?));
        Ok((0..verdicts.len()).filter_map(first).collect())
    }
}

impl Verdict<'_> {
    /// The databases of a union that had the collection before, and that the backup lacks.
    pub fn absent_databases(&self) -> Vec<String> {
        let mut earlier = self
            .earlier
            .map(|it| it.members.clone())
            .unwrap_or_default();
        earlier.retain(|database| !self.members.contains(database));
        earlier
    }

    fn refuse_losing_rows(&self) -> Result<()> {
        let absent = self.absent_databases();
        let (Some(earlier), Err(reason), [database, ..]) =
            (self.earlier, &self.changes, &absent[..])
        else {
            return Ok(());
        };
        Err(Error::Conflict(format!(
            "{} must be replaced whole, because {reason}, and that would delete the rows of \
             {database}, whose {} the backup lacks; add it to the input, or start anew with \
             --track",
            qualified_name(earlier.database.as_deref(), &earlier.name),
            earlier.name
        )))
    }
}

/// Fails if a collection's load would miss its earlier tables, or replace those of an absent one.
fn refuse_taken_tables(
    stored: &StoredState,
    paired: &[Option<&TrackedCollection>],
    plan: &TargetPlan,
) -> Result<()> {
    let name_of = |it: &TrackedCollection| qualified_name(it.database.as_deref(), &it.name);
    let mut present = HashSet::default();
    for (collection, earlier) in paired.iter().enumerate() {
        let Some(earlier) = earlier else { continue };
        present.insert(name_of(earlier));
        let schema = &stored.layout(earlier, plan.target).tables[0].schema;
        if *schema != plan.tables_of(collection)[0].schema {
            return Err(Error::Conflict(format!(
                "the mapping moves {} to another schema, which would leave its tables behind; undo \
                 that, or start anew with --track",
                name_of(earlier)
            )));
        }
    }
    let tables = plan.tables.iter();
    let taken: HashSet<_> = tables
        .map(|it| (&it.schema, it.name.to_lowercase()))
        .collect();
    for earlier in &stored.state.collections {
        if present.contains(&name_of(earlier)) {
            continue;
        }
        for table in &stored.layout(earlier, plan.target).tables {
            if taken.contains(&(&table.schema, table.name.to_lowercase())) {
                return Err(Error::Conflict(format!(
                    "the table {} has the rows of {}, which the backup lacks, and another \
                     collection would replace it; give that one's table another name in the \
                     mapping, or start anew with --track",
                    table.name,
                    name_of(earlier)
                )));
            }
        }
    }
    Ok(())
}

/// For each collection, the databases that `--union` has joined in it. They are spelled as in the
/// keys, where a mask can have reached their names.
fn members(analysis: &Analysis) -> Result<Vec<Vec<String>>> {
    let mut members = vec![Vec::new(); analysis.collections.len()];
    let listed = analysis.input.collections().iter();
    for (listed, &collection) in listed.zip(&analysis.collection_of) {
        let mut transforms = Transforms::new(ForPass::Shred);
        if let Some(masks) = analysis.masks.of(collection, ForPass::Profile) {
            transforms.push(masks);
        }
        for database in listed.union.iter().flat_map(|union| &union.members) {
            let label = labelled(EMPTY_DOCUMENT, database)?;
            for (_, document) in transforms.apply(0, &label)?.documents() {
                let name = leading_text(&document?.bytes()[4..]).unwrap_or_default();
                members[collection].push(String::from_utf8_lossy(name).into());
            }
        }
    }
    Ok(members)
}

/// The paths of a collection's key, unless some target has the row number.
fn key_paths(plans: &[TargetPlan], collection: usize) -> Vec<Path> {
    let roots = plans.iter().map(|plan| &plan.tables_of(collection)[0]);
    if roots
        .clone()
        .any(|root| root.columns[0].source == Source::Ordinal)
    {
        return Vec::new();
    }
    let key = roots
        .take(1)
        .flat_map(|root| &root.columns[..root.key.len()]);
    key.filter_map(|column| column.path.clone()).collect()
}

/// Why a collection must be replaced whole, as far as its tables show it.
fn obstacle(
    stored: &StoredState,
    earlier: &TrackedCollection,
    verdict: &Verdict,
    analysis: &Analysis,
    plans: &[TargetPlan],
    collection: usize,
) -> Option<String> {
    if verdict.key.is_empty() {
        return Some("it is keyed by row number".into());
    }
    if verdict.key != earlier.key {
        return Some("it has another key".into());
    }
    let [before, now] = [&earlier.options, &analysis.options]
        .map(|options| (options.json_style.unwrap_or_default(), options.legacy_uuid));
    if before != now {
        return Some("the mapping has other options".into());
    }
    plans.iter().find_map(|plan| {
        let earlier = stored.layout(earlier, plan.target);
        earlier.obstacle(&TrackedLayout::of(plan, collection))
    })
}

/// The text of a key's first field, which in a union names the database.
fn leading_text(key: &[u8]) -> Option<&[u8]> {
    let name_end = key.iter().position(|byte| *byte == 0)?;
    let value = Value::read(tag::STRING, &key[name_end + 1..]).ok()?;
    Some(value.text())
}
