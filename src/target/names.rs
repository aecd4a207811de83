//! The steps that make a name legal, which each target combines.

/// The name with `_` for each forbidden character.
///
/// Control characters and line separators are forbidden everywhere, as is white space at either
/// end. So a name never starts a line of a script, where clients look for their own commands.
pub fn without(name: &str, forbidden: impl Fn(char) -> bool) -> String {
    let legal = name.char_indices().map(|(at, c)| {
        let outermost = at == 0 || at + c.len_utf8() == name.len();
        let breaks_line = c.is_control() || matches!(c, '\u{2028}' | '\u{2029}');
        if breaks_line || (outermost && c.is_whitespace()) || forbidden(c) {
            '_'
        } else {
            c
        }
    });
    legal.collect()
}

/// Whether the character needs two UTF-16 units, as emoji do.
pub fn is_astral(c: char) -> bool {
    c.len_utf16() > 1
}

/// The name, with `_` after it if it is one of these in any case.
pub fn unless_reserved(name: String, reserved: &[&str]) -> String {
    if reserved.iter().any(|word| word.eq_ignore_ascii_case(&name)) {
        name + "_"
    } else {
        name
    }
}

/// The name, with `x_` before it if it starts with one of these in any case.
pub fn unless_prefixed(name: String, prefixes: &[&str]) -> String {
    let starts_with = |prefix: &&str| {
        name.get(..prefix.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(prefix))
    };
    if prefixes.iter().any(starts_with) {
        format!("x_{name}")
    } else {
        name
    }
}

/// The length of the name in a file name, where all but ASCII letters, digits and `_` take
/// `escaped` bytes.
pub fn file_bytes(name: &str, escaped: impl Fn(char) -> usize) -> usize {
    name.chars()
        .map(|c| {
            if c.is_ascii_alphanumeric() || c == '_' {
                1
            } else {
                escaped(c)
            }
        })
        .sum()
}

#[cfg(test)]
mod tests {
    use crate::target::{Named, Target};

    #[test]
    fn legal_names_are_stable_and_stay_on_one_line() {
        let names = [
            "a\nb", " a ", "xmin", "pg_class", "$(x)", "#t", "名前", "😀", "_TABLE_x", "sys",
            "1.a`\"\\",
        ];
        for dialect in Target::all().iter().map(|target| target.dialect()) {
            for (name, named) in names
                .iter()
                .flat_map(|n| [Named::Schema, Named::Table, Named::Column].map(|k| (n, k)))
            {
                let legal = dialect.legal_name(name, named);
                assert!(
                    !legal.is_empty() && !legal.contains('\n') && legal.trim() == legal,
                    "{legal:?}"
                );
                assert_eq!(dialect.legal_name(&legal, named), legal);
            }
            assert_eq!(dialect.legal_name("_id", Named::Column), "_id");
        }
    }
}
