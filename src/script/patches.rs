//! The statements by which an output of changes alters the tables that are there.
//!
//! Such a table is *patched*. Its rows and the deleted keys are loaded and checked under other
//! names (`stage.sql`). Then the rows of every changed or deleted document leave it, and the staged
//! ones come in (`apply.sql`). Doing so twice gives the same tables, so an interrupted load is
//! finished by running it again. All other tables are filled as in any load.

use super::sql::{Sql, Stage, join};
use super::statements::ScriptFile;
use crate::changes::{DeletedKeys, TrackedLayout};
use crate::plan::{Table, TargetPlan};

/// What the load of a tracked output must know.
pub struct TrackedLoad<'a> {
    /// What its tables are marked with.
    pub state: &'a str,
    /// Only in an output of changes: one for each collection.
    pub collections: Vec<CollectionLoad<'a>>,
    /// Likewise: a table for each collection that has only changes.
    pub deleted: Option<&'a DeletedKeys>,
}

pub struct CollectionLoad<'a> {
    pub earlier: Option<EarlierLoad<'a>>,
    /// The rows of its root table after the load.
    pub documents: u64,
    pub has_only_changes: bool,
}

/// How the database must have a collection before the load.
pub struct EarlierLoad<'a> {
    pub state: &'a str,
    pub layout: &'a TrackedLayout,
}

/// The change to one collection.
pub struct Patch<'a> {
    /// Those that are patched, each parent before its children.
    pub tables: Vec<&'a Table>,
    load: &'a CollectionLoad<'a>,
    /// Its table of deleted keys, if that has rows.
    deleted: Option<&'a Table>,
    /// A query for the keys of the documents whose rows leave. `None` if all rows do, or none.
    keys: Option<String>,
}

impl<'a> TrackedLoad<'a> {
    /// For each table of the plan, whether it is patched.
    pub(super) fn patched_tables(&self, plan: &TargetPlan, refills_in_place: bool) -> Vec<bool> {
        let mut patched = vec![false; plan.tables.len()];
        for (collection, load) in self.collections.iter().enumerate() {
            let Some(EarlierLoad { layout, .. }) = load.earlier else {
                continue;
            };
            let tables = plan.tables_of(collection);
            let keeps_columns = || {
                let gains_none = |table: &Table| {
                    let earlier = layout.table(&table.name);
                    earlier.is_none_or(|it| it.columns.len() == table.columns.len())
                };
                let later = TrackedLayout::of(plan, collection);
                layout.obstacle(&later).is_none() && tables.iter().all(gains_none)
            };
            if load.has_only_changes || (refills_in_place && keeps_columns()) {
                for table in tables {
                    patched[table.id.0] = layout.table(&table.name).is_some();
                }
            }
        }
        patched
    }

    /// The tables of the deleted keys, with names of their own.
    pub(super) fn key_plan(&self) -> Option<TargetPlan> {
        let mut plan = self.deleted?.plan.clone();
        for table in &mut plan.plan.tables {
            table.name += " (deleted keys)";
        }
        Some(plan)
    }
}

impl Patch<'_> {
    /// Whether all rows of its tables are replaced.
    pub fn is_whole(&self) -> bool {
        !self.load.has_only_changes
    }

    pub fn changes_rows(&self) -> bool {
        self.is_whole() || self.keys.is_some()
    }

    /// The keys, as a table named `unbson_keys`.
    pub fn keys(&self) -> String {
        let query = self.keys.as_deref().unwrap_or_default();
        format!("({query}) AS unbson_keys")
    }

    /// The condition that a row of `table`, which the statement calls `name`, has one of the keys.
    pub fn matching(&self, sql: &Sql, table: &Table, name: &str) -> String {
        let pairs = self.tables[0].key.iter().zip(&table.key);
        let equal = pairs.map(|(root, own)| {
            let [root, own] = [root, own].map(|column| sql.identifier(column));
            format!("unbson_keys.{root} = {name}.{own}")
        });
        join(equal, " AND ")
    }

    /// The same, as an expression that needs no join.
    pub fn containing(&self, sql: &Sql, table: &Table, name: &str) -> String {
        format!(
            "EXISTS (SELECT 1 FROM {} WHERE {})",
            self.keys(),
            self.matching(sql, table, name)
        )
    }

    /// The columns of a table that hold its root's key.
    pub fn root_key(&self, sql: &Sql, table: &Table) -> String {
        sql.identifiers(&table.key[..self.tables[0].key.len()])
    }

    /// The columns that a table had before this load.
    pub fn earlier_columns(&self, sql: &Sql, table: &Table) -> String {
        let earlier = self.load.earlier.iter();
        let tables = earlier.filter_map(|it| it.layout.table(&table.name));
        sql.identifiers(tables.flat_map(|it| &it.columns).map(|it| &it.name))
    }
}

impl<'a> Sql<'a> {
    /// One for each collection that has patched tables, in the plan's order.
    pub fn patches(&self) -> Vec<Patch<'a>> {
        let Some((tracked, deleted)) = self.tracked.zip(self.deleted) else {
            return Vec::new();
        };
        let mut key_tables = deleted.plan.tables.iter();
        let mut patches = Vec::new();
        for (collection, load) in tracked.collections.iter().enumerate() {
            let tables = self.plan.tables_of(collection).iter();
            let mut patch = Patch {
                tables: tables.filter(|table| self.is_patched(table)).collect(),
                load,
                deleted: None,
                keys: None,
            };
            if load.has_only_changes {
                patch.deleted = key_tables.next().filter(|table| deleted.rows(table) > 0);
                let written = Some(patch.tables[0]).filter(|root| self.rows(root) > 0);
                let queries = written.into_iter().chain(patch.deleted).map(|table| {
                    let name = self.table(table, Stage::New);
                    format!("SELECT {} FROM {name}", self.identifiers(&table.key))
                });
                patch.keys = Some(join(queries, " UNION ALL ")).filter(|it| !it.is_empty());
            }
            if !patch.tables.is_empty() {
                patches.push(patch);
            }
        }
        patches
    }

    /// The tables of a patch that have files to load, each with the plan that it is of.
    pub fn staged<'s>(&'s self, patch: &Patch<'a>) -> Vec<(&'s Self, &'a Table)> {
        let filled = patch.tables.iter().filter(|table| self.rows(table) > 0);
        let mut staged: Vec<_> = filled.map(|table| (self, *table)).collect();
        staged.extend(self.deleted.zip(patch.deleted));
        staged
    }

    /// The files that only an output of changes has.
    pub fn patch_files(&self) -> Vec<ScriptFile> {
        let patches = self.patches();
        if patches.is_empty() {
            return Vec::new();
        }
        let unstage = self.for_each_patch(&patches, |patch| self.unstage(patch));
        let stage = self.for_each_patch(&patches, |patch| self.stage(patch));
        let changing: Vec<_> = patches.into_iter().filter(Patch::changes_rows).collect();
        vec![
            ("stage.sql", stage),
            ("apply.sql", self.apply(self, &changing)),
            ("unstage.sql", unstage),
        ]
    }

    pub fn for_each_patch(&self, patches: &[Patch], text: impl Fn(&Patch) -> String) -> String {
        self.for_each(|table| {
            let found = patches.binary_search_by_key(&table.id.0, |it| it.tables[0].id.0);
            found.map_or(String::new(), |index| text(&patches[index]))
        })
    }

    fn unstage(&self, patch: &Patch) -> String {
        let mut text = String::new();
        for (_, table) in self.staged(patch) {
            for stage in self.staging().stages {
                text += &format!("DROP TABLE IF EXISTS {};\n", self.table(table, *stage));
            }
        }
        text
    }

    fn stage(&self, patch: &Patch) -> String {
        let mut text = String::new();
        if self.staging().drops_strays {
            text = self.unstage(patch);
        }
        for (sql, table) in self.staged(patch) {
            let create = sql.creation(self.staging().kind, table, Stage::New);
            let load = sql.announce_table() + &sql.load(sql, table);
            text += &match sql.filling_query(sql, table) {
                query if query.is_empty() => format!("{create};\n\n{load}"),
                query => format!("{load}{create}{query};\n\n"),
            };
            text += &sql.check(table);
        }
        if patch.is_whole() {
            return text;
        }
        // This holds whether or not an earlier try has changed the table.
        let root = patch.tables[0];
        let name = self.table(root, Stage::Final);
        let mut rows = format!("(SELECT {} FROM {name})", self.count("*"));
        if patch.changes_rows() {
            rows += &format!(
                " - (SELECT {} FROM {name} AS unbson_root JOIN (SELECT DISTINCT {} FROM {}) \
                 AS unbson_keys ON {})",
                self.count("*"),
                self.identifiers(&root.key),
                patch.keys(),
                patch.matching(self, root, "unbson_root")
            );
        }
        let unchanged = patch.load.documents - self.rows(root);
        let problem = format!(
            "{} should have {unchanged} rows besides the changed ones: if rows were added or \
             removed by hand, start anew with --track",
            root.name
        );
        text + &self.fail_unless_equal(&rows, unchanged, &problem)
    }

    fn fail_unless_equal(&self, value: &str, expected: u64, problem: &str) -> String {
        let problem = self.literal(problem);
        self.fail_if(&format!(
            "SELECT CASE WHEN {value} <> {expected} THEN {problem} END AS unbson_problem"
        )) + "\n"
    }

    /// Deletes, children first, and then inserts, parents first.
    pub fn apply_patch(&self, patch: &Patch) -> String {
        let mut text = String::new();
        for table in patch.tables.iter().rev() {
            text += &self.delete(self, patch, table);
        }
        for table in patch.tables.iter().filter(|table| self.rows(table) > 0) {
            let columns = self.column_names(table);
            text += &format!(
                "INSERT INTO {} ({columns}) SELECT {columns} FROM {};\n",
                self.table(table, Stage::Final),
                self.table(table, Stage::New)
            );
        }
        text
    }

    /// Fails unless the root table has a row for each document.
    pub fn check_patched(&self, patch: &Patch) -> String {
        let (root, documents) = (patch.tables[0], patch.load.documents);
        let name = self.table(root, Stage::Final);
        self.fail_unless_equal(
            &format!("(SELECT {} FROM {name})", self.count("*")),
            documents,
            &format!("{} should have {documents} rows", root.name),
        )
    }

    /// Applies and checks one collection after the other.
    pub fn apply_in_turn(&self, patches: &[Patch]) -> String {
        self.for_each_patch(patches, |patch| {
            self.apply_patch(patch) + &self.check_patched(patch)
        })
    }
}
