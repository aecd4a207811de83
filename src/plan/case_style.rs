//! Spells the names of tables and columns in the style that `--case` chooses.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::document::Key;
use crate::mapping::{Case, Path, Step};

/// What the rules judge a field's name by: its key in snake case, after that of the subdocument
/// that holds it. So `version.name` counts as `version_name` does.
pub fn source_word(path: &Path) -> String {
    let in_snake_case = |key: &Key| word(&key.lossy(), Case::Snake);
    let own = path.last_key().map_or_else(String::new, in_snake_case);
    match &path.0[..] {
        [.., Step::Field(holder), Step::Field(_)] => format!("{}_{own}", in_snake_case(holder)),
        _ => own,
    }
}

/// A field's or collection's name in the chosen style. It may start with a digit until it is
/// [`finished`].
pub fn word(name: &str, case: Case) -> String {
    let styled = match case {
        Case::Preserve => name.replace(char::is_control, "_"),
        Case::Snake | Case::Upper => snake(name),
    };
    generated(if styled.is_empty() { "field" } else { &styled }, case)
}

/// The words for the fields of one subdocument. Those that would clash spell their signs:
/// `+1` and `-1` become `plus_1` and `minus_1`.
pub fn sibling_words<'n>(names: impl Iterator<Item = Cow<'n, str>>, case: Case) -> Vec<String> {
    let names: Vec<_> = names.collect();
    let mut words: Vec<_> = names.iter().map(|name| word(name, case)).collect();
    let has_sign = |name: &Cow<str>| name.chars().any(|letter| sign_word(letter).is_some());
    if case == Case::Preserve || !names.iter().any(has_sign) {
        return words;
    }
    let mut uses = HashMap::<String, usize>::default();
    for plain in &words {
        *uses.entry(plain.clone()).or_default() += 1;
    }
    for (name, plain) in names.iter().zip(&mut words) {
        if uses[plain] > 1 {
            *plain = word(&with_signs_spelled(name), case);
        }
    }
    words
}

fn sign_word(sign: char) -> Option<&'static str> {
    Some(match sign {
        '+' => "plus",
        '-' => "minus",
        '<' => "lt",
        '>' => "gt",
        '=' => "eq",
        '%' => "pct",
        '#' => "num",
        '$' => "dollar",
        '@' => "at",
        '*' => "star",
        _ => return None,
    })
}

fn with_signs_spelled(name: &str) -> String {
    let mut spelled = String::new();
    for (at, letter) in name.char_indices() {
        let is_hyphen = letter == '-' && at > 0 && at + 1 < name.len();
        match sign_word(letter) {
            Some(word) if !is_hyphen => spelled += &format!(" {word} "),
            _ => spelled.push(letter),
        }
    }
    spelled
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

/// A name may not start with a digit in most databases.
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

/// `userId` breaks before `I`, and `HTTPStatus` before `S`; the plural in `authorIDs` stays with
/// its acronym.
fn starts_word(letters: &[char], at: usize) -> bool {
    let is_lower = |at: usize| letters.get(at).is_some_and(|letter| letter.is_lowercase());
    let is_plural = letters.get(at + 1) == Some(&'s') && !is_lower(at + 2);
    letters[at].is_uppercase()
        && (!letters[at - 1].is_uppercase() || (is_lower(at + 1) && !is_plural))
}

/// Accents, vowel signs and tone marks that belong to a word without being letters.
fn is_mark(letter: char) -> bool {
    let code = letter as u32;
    matches!(code, 0x300..=0x36F | 0x591..=0x5BD | 0x64B..=0x65F)
        || matches!(code, 0x900..=0x963 | 0x966..=0xEFF | 0x3099..=0x309A)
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
    fn signs_are_spelled_only_where_names_would_clash() {
        let names = [
            "+1", "-1", "<18", ">18", "price", "price %", "a-b", "a_b", "$ref", "#",
        ];
        let words = sibling_words(names.into_iter().map(Cow::from), Case::Snake);
        let expected = "plus_1 minus_1 lt_18 gt_18 price price_pct a_b a_b ref field";
        assert_eq!(words.join(" "), expected);
    }

    #[test]
    fn shortening_keeps_both_ends() {
        assert_eq!(
            shortened("orders_items_discounts_code", |name| name.len() <= 16),
            "orders_nts_code"
        );
    }
}
