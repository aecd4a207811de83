//! A mapping, with all that the planner makes of it for one target.

use std::borrow::Cow;

use foldhash::HashSet;

use crate::error::Result;
use crate::mapping::{CollectionMapping, Layers, Mapping, Path, qualified_name};
use crate::plan::{
    CollectionView, InferredSchema, OnDrift, Output, Profiled, Source, Table, TargetPlan, infer,
};

pub struct Draft {
    pub mapping: Mapping,
    pub schema: InferredSchema,
    pub plan: TargetPlan,
    pub views: Vec<CollectionView>,
    /// The names of collections that several databases have.
    namesakes: HashSet<String>,
    /// Why `convert` would refuse the first of the choices that do not apply.
    pub idle_choice: Option<String>,
}

impl Draft {
    /// Plans as `convert --mapping` does.
    pub fn new(mapping: Mapping, profiles: &[Profiled], output: Output) -> Result<Self> {
        let schema = infer(
            profiles,
            Some(&mapping),
            &mapping.options,
            OnDrift::Overflow,
        )?;
        let idle_choice = schema.check_choices().err().map(|error| error.to_string());
        let plan = schema.fit_regardless(output);
        let views = schema.describe(profiles, &plan);
        let (mut names, mut namesakes) = (HashSet::default(), HashSet::default());
        for found in profiles.iter().filter(|found| !names.insert(&found.name)) {
            namesakes.insert(found.name.clone());
        }
        Ok(Self {
            namesakes,
            mapping,
            schema,
            plan,
            views,
            idle_choice,
        })
    }

    pub fn tables(&self, place: usize) -> &[Table] {
        self.plan.tables_of(place)
    }

    /// The rows that the profile foresees for one of a collection's tables.
    pub fn rows(&self, place: usize, table: &Table) -> u64 {
        let rows = self.schema.collections[place].rows.get(table.row_set);
        rows.copied().unwrap_or(0)
    }

    /// The entries that apply to a collection.
    pub fn layers(&self, place: usize) -> Layers<'_> {
        let view = &self.views[place];
        self.mapping.layers(view.database.as_deref(), &view.name)
    }

    pub fn has_choices(&self, place: usize) -> bool {
        self.layers(place).all().next().is_some()
    }

    /// A collection's entry, with what its patterns add.
    pub fn choices(&self, place: usize) -> Cow<'_, CollectionMapping> {
        let view = &self.views[place];
        self.mapping.choices(view.database.as_deref(), &view.name)
    }

    /// A collection's choices, if they mask anything.
    pub fn masked(&self, place: usize) -> Option<CollectionMapping> {
        let choices = self.choices(place);
        choices.has_masks().then(|| choices.into_owned())
    }

    /// The name of the entry that takes a collection's edits. It serves no other collection.
    pub fn entry_name(&self, place: usize) -> String {
        let view = &self.views[place];
        match self.mapping.entry(view.database.as_deref(), &view.name) {
            Some((name, _)) if !self.is_shared(name, place) => name.clone(),
            _ => qualified_name(view.database.as_deref(), &view.name),
        }
    }

    /// The entry that a collection's edits start from. A full one that other databases share is
    /// copied by the first edit, since nothing is inherited from it.
    pub fn edited_entry(&self, place: usize) -> Option<&CollectionMapping> {
        let own = self.layers(place).own.map(|(_, entry)| entry);
        self.mapping
            .collections
            .get(&self.entry_name(place))
            .or(own)
    }

    /// Whether an entry is for more than the collection at `place`.
    fn is_shared(&self, name: &String, place: usize) -> bool {
        let layers = self.layers(place);
        let is_own = layers.own.is_some_and(|(own, _)| own == name);
        if *name != self.views[place].name {
            return !is_own;
        }
        self.namesakes.contains(name) || self.mapping.is_for_unread(name)
    }

    pub fn chosen_key(&self, place: usize) -> Option<Vec<Path>> {
        self.layers(place).chosen_key()
    }

    /// The paths of the primary key; none for the row number.
    pub fn key(&self, place: usize) -> Vec<Path> {
        self.chosen_key(place).unwrap_or_else(|| {
            let columns = self.tables(place)[0].columns.iter();
            // The planner puts a union's database first, whatever key is chosen.
            let database = self.plan.collections[place].shredding.database;
            columns
                .filter(|column| column.shape.in_key)
                .filter(|column| database.map(Source::Cell) != Some(column.source))
                .filter_map(|column| column.path.clone())
                .collect()
        })
    }
}
