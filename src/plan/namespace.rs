//! Keeps the names of one table or schema apart.

use foldhash::{HashMap, HashSet};

/// The names in use in one table or schema. Names that differ only in case count as one, as many
/// targets have it.
#[derive(Default, Clone)]
pub struct Namespace {
    taken: HashSet<String>,
    last_number: HashMap<String, usize>,
}

impl Namespace {
    /// Takes the name if it is free.
    pub fn claim(&mut self, name: &str) -> bool {
        self.taken.insert(folded(name))
    }

    /// Whether two names count as one.
    pub fn clash(one: &str, other: &str) -> bool {
        folded(one) == folded(other)
    }

    /// Takes the first free one of `name`, `name_2`, `name_3` and so on, each as `spell` makes it.
    pub fn claim_numbered(&mut self, name: &str, spell: impl Fn(&str) -> String) -> String {
        let mut candidate = spell(name);
        while !self.claim(&candidate) {
            let number = self.last_number.entry(name.into()).or_insert(1);
            *number += 1;
            candidate = spell(&format!("{name}_{number}"));
        }
        candidate
    }

    /// Takes a generated name, which gives way with a leading underscore.
    pub fn claim_generated(&mut self, name: &str) -> String {
        if self.claim(name) {
            name.into()
        } else {
            self.claim_numbered(&format!("_{name}"), str::to_owned)
        }
    }
}

fn folded(name: &str) -> String {
    let lower = name.to_lowercase().to_uppercase().to_lowercase();
    // `İ` keeps its dot as a mark here, where MariaDB makes a plain `i` of it.
    lower.replace("i\u{307}", "i")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_some_database_folds_alike_clash() {
        for [first, second] in [["İ", "i"], ["ı", "I"], ["ẞ", "ß"]] {
            let mut namespace = Namespace::default();
            assert!(
                namespace.claim(first) && !namespace.claim(second),
                "{first}"
            );
        }
    }
}
