//! Which targets share which files, and where in the output folder those go.
//!
//! The first target of each format has its files in the format's own folder. A later one has only
//! those that differ, in `TARGET/data`.

use foldhash::{HashMap, HashSet};

use crate::plan::{RowSetId, Shredding, Table, TargetPlan};

const MAX_FOLDER_NAME: usize = 100;

/// The targets that shred one collection in the same way.
pub struct SharedShredding<'p> {
    pub shredding: &'p Shredding,
    /// Indices into the plans.
    pub plans: Vec<usize>,
    pub tables: Vec<SharedTable<'p>>,
}

/// A table whose files have the same bytes in several targets.
pub struct SharedTable<'p> {
    /// The first target that has it, and its table there.
    pub plan: &'p TargetPlan,
    pub table: &'p Table,
    /// The index of each plan that has it, with its table there.
    pub users: Vec<(usize, &'p Table)>,
    /// Relative to the output folder.
    pub folder: String,
}

/// For each collection, its distinct shreddings with their distinct tables.
pub fn share_files(plans: &[TargetPlan]) -> Vec<Vec<SharedShredding<'_>>> {
    let mut folders = Folders::default();
    let collections = plans.first().map_or(0, |plan| plan.collections.len());
    (0..collections)
        .map(|collection| share_collection(plans, collection, &mut folders))
        .collect()
}

fn share_collection<'p>(
    plans: &'p [TargetPlan],
    collection: usize,
    folders: &mut Folders,
) -> Vec<SharedShredding<'p>> {
    let mut all: Vec<SharedShredding> = Vec::new();
    for (number, plan) in plans.iter().enumerate() {
        let shredding = &*plan.collections[collection].shredding;
        let known = all.iter().position(|other| other.shredding == shredding);
        let index = known.unwrap_or(all.len());
        if known.is_none() {
            all.push(SharedShredding {
                shredding,
                plans: Vec::new(),
                tables: Vec::new(),
            });
        }
        let shared = &mut all[index];
        shared.plans.push(number);

        // A collection can have thousands of tables, so twins are looked for by row set.
        let mut by_row_set = HashMap::<RowSetId, Vec<usize>>::default();
        for (index, other) in shared.tables.iter().enumerate() {
            if other.plan.compression == plan.compression && other.plan.csv == plan.csv {
                by_row_set
                    .entry(other.table.row_set)
                    .or_default()
                    .push(index);
            }
        }
        let is_first_of_format = plans[..number]
            .iter()
            .all(|other| other.format != plan.format);
        let top = if is_first_of_format {
            plan.format.to_string()
        } else {
            format!("{}/data", plan.target)
        };
        for table in plan.tables_of(collection) {
            let mut candidates = by_row_set.get(&table.row_set).into_iter().flatten();
            match candidates.find(|twin| has_same_columns(shared.tables[**twin].table, table)) {
                Some(twin) => shared.tables[*twin].users.push((number, table)),
                None => {
                    let above = match &table.database {
                        Some(database) => folders.name(&top, database),
                        None => top.clone(),
                    };
                    shared.tables.push(SharedTable {
                        plan,
                        table,
                        users: vec![(number, table)],
                        folder: folders.fresh(&above, &table.name),
                    });
                }
            }
        }
    }
    all
}

fn has_same_columns(one: &Table, other: &Table) -> bool {
    one.columns.len() == other.columns.len()
        && one
            .columns
            .iter()
            .zip(&other.columns)
            .all(|(a, b)| (&a.name, a.source, a.not_null) == (&b.name, b.source, b.not_null))
}

/// Folder names that mean nothing to a shell, a glob or any file system, whatever the names in the
/// input.
#[derive(Default)]
struct Folders {
    /// In lower case, as macOS and Windows compare them.
    taken: HashSet<String>,
    known: HashMap<(String, String), String>,
}

impl Folders {
    /// The same folder each time for the same name.
    fn name(&mut self, above: &str, name: &str) -> String {
        let key = (above.to_owned(), name.to_owned());
        let folder = self
            .known
            .get(&key)
            .cloned()
            .unwrap_or_else(|| self.fresh(above, name));
        self.known.insert(key, folder.clone());
        folder
    }

    fn fresh(&mut self, above: &str, name: &str) -> String {
        let plain = |letter: char| match letter {
            'a'..='z' | 'A'..='Z' | '0'..='9' | '_' => letter.to_string(),
            _ if letter.is_ascii() => "_".into(),
            _ => format!("u{:x}", letter as u32),
        };
        let mut name: String = name.chars().map(plain).collect();
        name.truncate(MAX_FOLDER_NAME);
        let device = name.to_ascii_lowercase();
        if matches!(
            device.trim_end_matches(|c: char| c.is_ascii_digit()),
            "" | "con" | "prn" | "aux" | "nul" | "com" | "lpt"
        ) {
            name.push('_');
        }
        let mut folder = format!("{above}/{name}");
        for number in 2.. {
            if self.taken.insert(folder.to_ascii_lowercase()) {
                break;
            }
            folder = format!("{above}/{name}_{number}");
        }
        folder
    }
}
