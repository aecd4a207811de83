//! Spelling names, and keeping them apart.

use foldhash::{HashMap, HashSet};

use crate::mapping::Case;

/// A field's or collection's name in the chosen style. It may start with a digit until it is [`finished`].
pub fn word(name: &str, case: Case) -> String {
    let styled = match case {
        Case::Preserve => name.replace(char::is_control, "_"),
        Case::Snake | Case::Upper => snake(name),
    };
    generated(if styled.is_empty() { "field" } else { &styled }, case)
}

/// A word of unbson's own, in the chosen style.
pub fn generated(word: &str, case: Case) -> String {
    if case == Case::Upper {
        word.to_uppercase()
    } else {
        word.into()
    }
}

/// `product` and `_id` give `product_id`.
pub fn join(first: &str, second: &str) -> String {
    format!("{first}_{}", second.trim_start_matches('_'))
}

pub fn finished(name: &str) -> String {
    if name.starts_with(char::is_numeric) {
        format!("_{name}")
    } else {
        name.into()
    }
}

fn snake(name: &str) -> String {
    let body = name.trim_start_matches('_');
    let letters: Vec<_> = body.chars().collect();
    let mut words = String::new();
    let mut apart = false;
    for (at, letter) in letters.iter().enumerate() {
        if !letter.is_alphanumeric() && !is_mark(*letter) {
            apart = true;
            continue;
        }
        if !words.is_empty() && (apart || starts_word(&letters, at)) {
            words.push('_');
        }
        words.extend(letter.to_lowercase());
        apart = false;
    }
    if words.is_empty() {
        words
    } else {
        format!("{}{words}", &name[..name.len() - body.len()])
    }
}

/// `userId` breaks before `I`, and `HTTPStatus` before `S`; the plural in `authorIDs` stays with its acronym.
fn starts_word(letters: &[char], at: usize) -> bool {
    let is_lower = |at: usize| letters.get(at).is_some_and(|letter| letter.is_lowercase());
    let is_plural = letters.get(at + 1) == Some(&'s') && !is_lower(at + 2);
    letters[at].is_uppercase()
        && (!letters[at - 1].is_uppercase() || (is_lower(at + 1) && !is_plural))
}

/// Accents, vowel signs and tone marks that belong to a word without being letters.
fn is_mark(letter: char) -> bool {
    matches!(letter as u32, 0x300..=0x36F | 0x591..=0x5BD | 0x64B..=0x65F | 0x900..=0x963 | 0x966..=0xEFF | 0x3099..=0x309A)
}

/// Cuts the middle out of a name until it fits, since its last part says most.
pub fn shortened(name: &str, fits: impl Fn(&str) -> bool) -> String {
    if fits(name) {
        return name.into();
    }
    let letters: Vec<_> = name.chars().collect();
    let keeping = |kept: usize| {
        let head: String = letters[..kept / 2].iter().collect();
        let tail: String = letters[letters.len() - kept.div_ceil(2)..].iter().collect();
        join(head.trim_end_matches('_'), &tail)
    };
    (2..letters.len().min(1024))
        .rev()
        .map(keeping)
        .find(|name| fits(name))
        .unwrap_or_else(|| keeping(2))
}

/// The names in use in one table or schema. Names that differ only in case count as one, as many targets have it.
#[derive(Default, Clone)]
pub struct Namespace {
    taken: HashSet<String>,
    last_number: HashMap<String, usize>,
}

impl Namespace {
    /// Takes the name if it is free.
    pub fn claim(&mut self, name: &str) -> bool {
        // `İ` keeps its dot as a mark here, where MariaDB makes a plain `i` of it.
        self.taken.insert(
            name.to_lowercase()
                .to_uppercase()
                .to_lowercase()
                .replace("i\u{307}", "i"),
        )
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snake_case_follows_the_words() {
        let cases = [
            ("userId", "user_id"),
            ("HTTPStatus", "http_status"),
            ("authorIDs", "author_ids"),
            ("Country Name", "country_name"),
            ("$date", "date"),
            ("__v", "__v"),
            ("line2Text", "line2_text"),
            ("क्रम", "क्रम"),
            ("$", "field"),
        ];
        for (name, expected) in cases {
            assert_eq!(word(name, Case::Snake), expected);
        }
    }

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

    #[test]
    fn shortening_keeps_both_ends() {
        assert_eq!(
            shortened("orders_items_discounts_code", |name| name.len() <= 16),
            "orders_nts_code"
        );
    }
}
