//! The schema as a full mapping, from which the same schema follows with or without the data.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::case_style::generated;
use super::routes::{CellId, Subtype};
use super::schema::{CollectionSchema, DraftId, InferredSchema, Purpose};
use super::tables::Role;
use crate::mapping::{Case, CollectionMapping, Field, Line, Mapping, Path};
use crate::target::{SIZES, Target};

/// No target splits a table of fewer columns, so narrower ones need no ranks.
const RANKED_FROM: usize = 60;

impl InferredSchema {
    pub fn to_mapping(&self) -> Mapping {
        Mapping {
            format_version: Some(Mapping::FORMAT_VERSION),
            options: self.options.clone(),
            collections: self.mapping_entries().collect(),
            reach: self.carried.reach.clone(),
        }
    }

    /// The text of [`Self::to_mapping`], which never holds more than one entry.
    pub fn to_toml(&self) -> String {
        Mapping::toml_of(&self.options, self.mapping_entries())
    }

    fn mapping_entries(&self) -> impl Iterator<Item = (String, CollectionMapping)> {
        let name = CollectionSchema::full_name;
        let taken: foldhash::HashSet<_> = self.collections.iter().map(name).collect();
        let carried = self.carried.collections.iter();
        let carried = carried.filter(move |(name, _)| !taken.contains(*name));
        let own = self.collections.iter();
        own.map(move |own| (name(own), own.to_mapping(self.case())))
            .chain(carried.map(|(name, entry)| (name.clone(), entry.clone())))
    }
}

impl CollectionSchema {
    fn to_mapping(&self, case: Case) -> CollectionMapping {
        let root = &self.tables[0];
        let named = |rest| CollectionMapping {
            database: self.database.clone(),
            union: self.union.clone(),
            schema: self.schema.clone(),
            table: Some(root.name.text.clone()),
            avoid_keywords: root.name.is_avoided_somewhere(),
            ..rest
        };
        // Nothing is known of an empty collection, so its first documents may decide what the user
        // has not.
        if let Some(chosen) = &self.unsettled {
            return named(CollectionMapping {
                empty: true,
                ..chosen.clone()
            });
        }
        let mut mapping = named(CollectionMapping {
            keys: root.renamed_keys.clone(),
            sql_clause: self.sql_clauses_at(&root.path),
            pinned: true,
            ..CollectionMapping::default()
        });
        mapping.row_number_for = self.row_number_targets();
        mapping.primary_key = Some(
            self.key
                .iter()
                .filter(|cell| self.shredding.database != Some(**cell))
                .map(|cell| self.columns[*cell].path.clone())
                .collect(),
        );
        for (path, entry) in &self.entries {
            mapping.fields.insert(path.clone(), Field::clone(entry));
        }
        self.add_tables(&mut mapping.fields);
        self.add_columns(&mut mapping.fields, case);
        // A path with nothing to say is implied by those below it.
        mapping.fields.retain(|_, field| *field != Field::default());
        mapping.fields.shrink_to_fit();
        mapping
    }

    /// For each cell, its rank if its table is wide. New columns follow those that have one.
    fn ranks(&self) -> Vec<Option<usize>> {
        let mut ranks = vec![None; self.columns.len()];
        let listed = |cell: &CellId| self.columns[*cell].choice.rank;
        for cells in self.cells_by_table() {
            if cells.len() < RANKED_FROM {
                continue;
            }
            let mut last = cells.iter().filter_map(listed).max().unwrap_or(0);
            for cell in self.by_rank(&cells) {
                if self.columns[cell].purpose == Purpose::Value {
                    last += usize::from(listed(&cell).is_none());
                    ranks[cell] = listed(&cell).or(Some(last));
                }
            }
        }
        ranks
    }

    fn add_columns(&self, fields: &mut IndexMap<Path, Field>, case: Case) {
        let ranks = self.ranks();
        for (cell, column) in self.columns.iter().enumerate() {
            let field = fields.entry(column.path.clone()).or_default();
            let name = Some(column.name.text.clone());
            match column.purpose {
                Purpose::Value if field.from.is_none() => {
                    *field = self.column(cell, ranks[cell], std::mem::take(field))
                }
                Purpose::Value => field
                    .also
                    .push(self.column(cell, ranks[cell], Field::default())),
                Purpose::PairPart => field.pair.push(self.column(cell, None, Field::default())),
                Purpose::MapKey => field.key_column = name,
                Purpose::Count => field.count_column = name,
                Purpose::MapCount => field.map_count_column = name,
                Purpose::IsArray => field.is_array_column = name,
                Purpose::OfTree(usual) => {
                    _ = field
                        .keys
                        .insert(generated(usual, case), column.name.text.clone())
                }
                Purpose::Subtype | Purpose::Offset | Purpose::Document => {}
            }
        }
    }

    fn column(&self, cell: CellId, rank: Option<usize>, rest: Field) -> Field {
        let (spec, column) = (&self.shredding.cells[cell], &self.columns[cell]);
        let (subtype, subtype_column) = match spec.subtype {
            Some(Subtype::Always(subtype)) => (Some(subtype), None),
            Some(Subtype::Cell(beside)) => (None, Some(self.columns[beside].name.text.clone())),
            None => (None, None),
        };
        Field {
            column: Some(column.name.text.clone()),
            ty: Some((&spec.ty).into()),
            avoid_keywords: rest.avoid_keywords || column.name.is_avoided_somewhere(),
            from: Some(spec.from),
            parse: Some(spec.parse.clone()).filter(|parse| !parse.is_empty()),
            round: column.choice.round,
            offset_column: spec
                .offset
                .map(|beside| self.columns[beside].name.text.clone()),
            copy: column.choice.copy,
            placeholders: column.choice.placeholders,
            sql_type: column.choice.sql_type.clone(),
            fallback_for: column.fallback_targets(spec),
            length: spec.length,
            not_null: column.choice.not_null,
            references: column.choice.references.clone(),
            size: column.size(&spec.ty).filter(|size| *size > SIZES[0]),
            subtype,
            subtype_column,
            rank,
            line: Line::default(),
            ..rest
        }
    }

    fn add_tables(&self, fields: &mut IndexMap<Path, Field>) {
        for (index, table) in self.tables.iter().enumerate() {
            if table.row_set.is_none() || table.role == Role::Root {
                continue;
            }
            let field = fields.entry(table.path.clone()).or_default();
            field.avoid_keywords |= table.name.is_avoided_somewhere();
            // An array's table comes before that of a subdocument at the same path.
            let slot = if self.data_key_tables.contains(&DraftId(index)) {
                &mut field.fields_table
            } else if field.table.is_none() {
                &mut field.table
            } else {
                &mut field.object_table
            };
            *slot = Some(table.name.text.clone());
            field.keys = table.renamed_keys.clone();
            field.sql_clause = self.sql_clauses_at(&table.path);
        }
    }

    fn sql_clauses_at(&self, path: &Path) -> BTreeMap<Target, String> {
        self.sql_clauses.get(path).cloned().unwrap_or_default()
    }
}
