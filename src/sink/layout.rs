//! Which targets share which files, and where in the output folder those go.

use foldhash::{HashMap, HashSet};

use crate::plan::{Plan, Table};

const MAX_FOLDER_NAME: usize = 100;

/// Tables of one collection, in several targets, whose files have the same bytes.
pub struct SharedTable {
    /// The first plan that shreds the collection the same way.
    pub shredded_as: usize,
    /// A plan's number and that of its table.
    pub users: Vec<(usize, usize)>,
    /// Relative to the output folder.
    pub folder: String,
}

/// The distinct tables of each collection. The first target of each format has its files in the format's own
/// folder; a later one has only those that differ, in `TARGET/data`.
pub fn share_files(plans: &[Plan]) -> Vec<Vec<SharedTable>> {
    let mut folders = Folders::default();
    let collections = plans.first().map_or(0, |plan| plan.collections.len());
    let of_collection = |collection: usize| {
        let mut shared: Vec<SharedTable> = Vec::new();
        for (number, plan) in plans.iter().enumerate() {
            let own = &plan.collections[collection];
            let alike = |other: &Plan| other.collections[collection].shredding == own.shredding;
            let shredded_as = plans[..number].iter().position(alike).unwrap_or(number);
            let encodes_alike =
                |other: &Plan| (other.compression, &other.csv) == (plan.compression, &plan.csv);
            let candidates = shared.iter().enumerate().filter(|(_, other)| {
                other.shredded_as == shredded_as && encodes_alike(&plans[other.users[0].0])
            });
            let mut by_row_set = HashMap::<_, Vec<_>>::default();
            candidates.for_each(|(at, other)| {
                by_row_set
                    .entry(first_user(plans, other).row_set)
                    .or_default()
                    .push(at)
            });
            for index in own.tables.clone() {
                let table = &plan.tables[index];
                let twin = by_row_set
                    .get(&table.row_set)
                    .into_iter()
                    .flatten()
                    .find(|at| has_same_columns(first_user(plans, &shared[**at]), table));
                if let Some(twin) = twin {
                    shared[*twin].users.push((number, index));
                    continue;
                }
                let is_first = plans[..number]
                    .iter()
                    .all(|earlier| earlier.format != plan.format);
                let top = if is_first {
                    plan.format.to_string()
                } else {
                    format!("{}/data", plan.target)
                };
                let above = table
                    .database
                    .iter()
                    .fold(top, |top, database| folders.name(&top, database));
                shared.push(SharedTable {
                    shredded_as,
                    users: vec![(number, index)],
                    folder: folders.fresh(&above, &table.name),
                });
            }
        }
        shared
    };
    (0..collections).map(of_collection).collect()
}

fn first_user<'p>(plans: &'p [Plan], shared: &SharedTable) -> &'p Table {
    let (plan, table) = shared.users[0];
    &plans[plan].tables[table]
}

fn has_same_columns(one: &Table, other: &Table) -> bool {
    one.columns.len() == other.columns.len()
        && one
            .columns
            .iter()
            .zip(&other.columns)
            .all(|(a, b)| (&a.name, a.source, a.not_null) == (&b.name, b.source, b.not_null))
}

/// Folder names that mean nothing to a shell, a glob or any file system, whatever the names in the input.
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
