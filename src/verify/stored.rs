//! The tables of an output folder as `verify` needs them: the manifest joined with the routes.

use crate::mapping::Path;
use crate::plan::{Role, RowSetId, Shredding, Source};
use crate::sink::manifest::{RoutesFile, TableEntry, TableRoutes, TargetEntry};
use crate::sink::{Group, Manifest};
use crate::target::Type;

/// One collection's tables in one target.
pub struct StoredCollection<'m> {
    pub target: &'m TargetEntry,
    pub shredding: &'m Shredding,
    pub tables: Vec<StoredTable<'m>>,
}

pub struct StoredTable<'m> {
    pub name: &'m str,
    pub role: Role,
    pub path: &'m Path,
    pub key: &'m [String],
    pub row_set: RowSetId,
    pub rows: u64,
    pub files: &'m [String],
    /// One list for each of `files`.
    pub groups: Vec<&'m [Group]>,
    pub columns: Vec<StoredColumn<'m>>,
}

#[derive(Clone, Copy)]
pub struct StoredColumn<'m> {
    pub name: &'m str,
    pub ty: &'m Type,
    pub path: Option<&'m Path>,
    pub source: Source,
    pub non_null: u64,
}

impl<'m> StoredCollection<'m> {
    /// One for each target, but for targets that read the same files in the same way as an earlier
    /// one. It is `None` if the manifest and the routes do not belong together.
    pub fn distinct(
        manifest: &'m Manifest,
        routes: &'m RoutesFile,
        collection: usize,
    ) -> Option<Vec<Self>> {
        let mut distinct: Vec<Self> = Vec::new();
        for (name, target) in &manifest.targets {
            let entries = target
                .tables
                .get(target.collections.get(collection)?.tables.clone())?;
            let own = routes
                .routes
                .get(*routes.targets.get(name)?.get(collection)?)?;
            if entries.len() != own.tables.len() {
                return None;
            }
            let mut tables = Vec::with_capacity(entries.len());
            for (entry, own) in entries.iter().zip(&own.tables) {
                tables.push(StoredTable::new(entry, own, routes)?);
            }
            let stored = Self {
                target,
                shredding: &own.shredding,
                tables,
            };
            if !distinct.iter().any(|other| other.reads_as(&stored)) {
                distinct.push(stored);
            }
        }
        (!distinct.is_empty()).then_some(distinct)
    }

    fn reads_as(&self, other: &Self) -> bool {
        self.target.csv == other.target.csv
            && self.tables.len() == other.tables.len()
            && self
                .tables
                .iter()
                .zip(&other.tables)
                .all(|(ours, theirs)| ours.reads_as(theirs))
    }
}

impl<'m> StoredTable<'m> {
    fn new(entry: &'m TableEntry, own: &TableRoutes, routes: &'m RoutesFile) -> Option<Self> {
        let non_null = routes.non_null.get(entry.files.first()?)?;
        if own.sources.len() != entry.columns.len() {
            return None;
        }
        let mut columns = Vec::with_capacity(entry.columns.len());
        for (index, column) in entry.columns.iter().enumerate() {
            columns.push(StoredColumn {
                name: &column.name,
                ty: &column.ty,
                path: column.path.as_ref(),
                source: own.sources[index],
                non_null: *non_null.get(index)?,
            });
        }
        let mut groups = Vec::with_capacity(entry.files.len());
        for file in &entry.files {
            groups.push(&routes.groups.get(file)?[..]);
        }
        Some(Self {
            name: &entry.name,
            role: entry.role,
            path: &entry.path,
            key: &entry.key,
            row_set: own.row_set,
            rows: entry.rows,
            files: &entry.files,
            groups,
            columns,
        })
    }

    /// A table with only the key columns of a root table.
    pub fn of_keys(root: &Self, files: &'m [String], rows: u64) -> Self {
        let columns = root.columns[..root.key.len()].iter();
        let filled = |column: &StoredColumn<'m>| StoredColumn {
            non_null: rows,
            ..*column
        };
        Self {
            rows,
            files,
            groups: vec![&[]; files.len()],
            columns: columns.map(filled).collect(),
            ..*root
        }
    }

    fn reads_as(&self, other: &Self) -> bool {
        let [ours, theirs] =
            [self, other].map(|table| table.columns.iter().map(|it| (it.name, it.ty, it.path)));
        self.files == other.files && self.rows == other.rows && ours.eq(theirs)
    }
}
