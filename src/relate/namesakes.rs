//! Finds the collections that a field's name suits, in a time that does not grow with their number.

use foldhash::HashMap;

use super::name_heuristics::{FieldName, Suits};
use super::propose::MANY_OWNERS;
use super::referents::Referent;

/// A name that suits more collections than this tells no more than one that suits none.
const MANY_NAMESAKES: usize = 32;

/// The collections by their names, each list in their own order.
#[derive(Default)]
pub struct Namesakes {
    by_whole: HashMap<String, Vec<usize>>,
    by_ending: HashMap<String, Vec<usize>>,
    by_start: HashMap<String, Vec<usize>>,
}

impl Namesakes {
    pub fn new(referents: &[Referent]) -> Self {
        let mut all = Self::default();
        for (collection, Referent { words, .. }) in referents.iter().enumerate() {
            for whole in words.endings().take(1) {
                all.by_whole.entry(whole).or_default().push(collection);
            }
            for ending in words.endings() {
                all.by_ending.entry(ending).or_default().push(collection);
            }
            for start in words.starts() {
                all.by_start.entry(start).or_default().push(collection);
            }
        }
        all
    }

    pub fn has_ending(&self, ending: &str) -> bool {
        self.by_ending.contains_key(ending)
    }

    /// The collections that a field of `own` may refer to by its name, some of them twice.
    /// `referents` are sorted by database. `owners` has those of each of its sampled values.
    pub fn suited(
        &self,
        name: &FieldName,
        referents: &[Referent],
        own: &Referent,
        owners: &[&[usize]],
    ) -> Vec<usize> {
        let mut groups = Vec::new();
        // `billingAddressId` suits `addresses`, and the key of `user_profiles` suits `users`.
        for whole in name.words().endings().chain(own.words.starts()) {
            groups.extend(self.by_whole.get(&whole));
        }
        // `userId` suits `app_users`, and so does `authorId`.
        for ending in name.words().endings().take(1).chain(name.role_endings()) {
            groups.extend(self.by_ending.get(&ending));
        }
        // `typeId` in `products` suits `product_types`, however many other types there are.
        let whole = own.words.endings().next();
        let extensions = whole.and_then(|whole| self.by_start.get(&whole));
        let mut suited = Vec::new();
        for extension in extensions.map_or(&[][..], |all| near(all, referents, own)) {
            if name.suits(&referents[*extension].words) > Suits::No {
                suited.push(*extension);
            }
        }
        for group in groups {
            if group.len() <= MANY_NAMESAKES {
                suited.extend(group);
                continue;
            }
            suited.extend(near(group, referents, own));
            // A value that few collections have still tells which of the many is meant.
            let rare = owners.iter().filter(|owners| owners.len() <= MANY_OWNERS);
            suited.extend(
                rare.copied()
                    .flatten()
                    .filter(|it| group.binary_search(it).is_ok()),
            );
        }
        suited
    }
}

/// Those of the same database as `own`, unless they are many too.
fn near<'g>(group: &'g [usize], referents: &[Referent], own: &Referent) -> &'g [usize] {
    let start = group.partition_point(|it| referents[*it].database < own.database);
    let end = group.partition_point(|it| referents[*it].database <= own.database);
    if end - start > MANY_NAMESAKES {
        return &[];
    }
    &group[start..end]
}
