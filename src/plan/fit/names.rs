//! Names as one target takes them.

use std::collections::BTreeMap;

use crate::plan::case_style::shortened;
use crate::plan::namespace::Namespace;
use crate::plan::tables::{Role, Table};
use crate::target::{Dialect, Named};

/// The names, which differ from each other, made legal and short enough. Those that need no change
/// keep their place.
pub fn fitted_names<'a>(
    dialect: &dyn Dialect,
    named: Named,
    names: impl Iterator<Item = &'a str>,
) -> Vec<String> {
    let spell = |name: &str| {
        let legal = dialect.legal_name(name, named);
        let short = shortened(&legal, |name| dialect.name_fits(name, named));
        dialect.legal_name(&short, named)
    };
    let mut names: Vec<_> = names.map(str::to_owned).collect();
    let mut namespace = Namespace::default();
    let mut claim = |name: &str| namespace.claim(&dialect.folded_name(name, named));
    // A load lists what it made in a table of this name.
    if named == Named::Table {
        claim("unbson_loaded");
    }
    let mut changed: Vec<_> = names
        .iter_mut()
        .filter(|name| !(spell(name) == **name && claim(name)))
        .collect();
    changed.sort();
    // Names that are spelled alike go on from the last number, so that many of them take no longer.
    let mut last_numbers = BTreeMap::new();
    for name in changed {
        let mut candidate = spell(name);
        let number = last_numbers
            .entry(dialect.folded_name(&candidate, named))
            .or_insert(1);
        while !claim(&candidate) {
            *number += 1;
            candidate = spell(&format!("{name}_{number}"));
        }
        *name = candidate;
    }
    names
}

/// Gives tables, schemas and parents their final names. `parents` has an index for each table that
/// is no root.
pub fn name_tables(dialect: &dyn Dialect, tables: &mut [Table], parents: &[Option<usize>]) {
    let mut by_schema = BTreeMap::<_, Vec<_>>::new();
    for table in tables.iter_mut() {
        let of_schema = by_schema.entry(table.schema.clone()).or_default();
        of_schema.push(table);
    }
    let schemas = by_schema.keys().flatten().map(String::as_str);
    let mut schemas = fitted_names(dialect, Named::Schema, schemas).into_iter();
    for (schema, mut tables) in by_schema {
        let schema = schema.and_then(|_| schemas.next());
        let is_generated = |table: &Table| matches!(table.role, Role::More | Role::Overflow);
        let mut namespace = Namespace::default();
        for table in tables.iter().filter(|table| !is_generated(table)) {
            namespace.claim(&table.name);
        }
        for table in tables.iter_mut().filter(|table| is_generated(table)) {
            table.name = namespace.claim_generated(&table.name);
        }
        let names = tables.iter().map(|table| table.name.as_str());
        let names = fitted_names(dialect, Named::Table, names);
        for (table, name) in tables.into_iter().zip(names) {
            (table.schema, table.name) = (schema.clone(), name);
        }
    }
    for (table, parent) in parents.iter().enumerate() {
        tables[table].parent = parent.map(|parent| tables[parent].name.clone());
    }
}
