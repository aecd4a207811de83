//! Paths into documents, and their spelling in mappings and messages: `items[].price`, `scores.*`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::document::Key;

/// One step down into a value.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    Field(Key),
    /// Every element of an array: `[]`.
    Elements,
    /// Every value of a map: `*`.
    Values,
    /// Any number of steps, or none: `**`. Only a mapping's patterns have it.
    Anywhere,
}

/// The steps from a document's root. In a name, `\` escapes `.`, `[`, `*` and itself; `\xNN` is a
/// byte that is not valid UTF-8, and `\0` the empty name.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Path(pub Vec<Step>);

impl Path {
    pub fn field(name: &str) -> Self {
        Self(vec![Step::Field(name.into())])
    }

    pub fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }

    /// The steps without `[]`, as MongoDB looks through arrays.
    pub fn through_arrays(&self) -> impl Iterator<Item = &Step> {
        self.0.iter().filter(|step| **step != Step::Elements)
    }

    pub fn without_arrays(&self) -> Self {
        Self(self.through_arrays().cloned().collect())
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether it has `**`, and so stands for paths of any depth.
    pub fn is_pattern(&self) -> bool {
        self.0.contains(&Step::Anywhere)
    }

    /// Whether it is this other path, or its `**` can be filled in to give it.
    pub fn stands_for(&self, other: &Self) -> bool {
        // The numbers of `other`'s steps that the steps so far can account for.
        let mut ends = vec![0];
        for step in &self.0 {
            ends = match (step, ends.first()) {
                (Step::Anywhere, Some(least)) => (*least..=other.0.len()).collect(),
                _ => {
                    ends.retain(|end| other.0.get(*end) == Some(step));
                    ends.iter().map(|end| end + 1).collect()
                }
            };
        }
        ends.contains(&other.0.len())
    }

    /// The name of the innermost field.
    pub fn last_key(&self) -> Option<&Key> {
        self.0.iter().rev().find_map(|step| match step {
            Step::Field(key) => Some(key),
            _ => None,
        })
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, step) in self.0.iter().enumerate() {
            if index > 0 && *step != Step::Elements {
                f.write_str(".")?;
            }
            match step {
                Step::Elements => f.write_str("[]")?,
                Step::Values => f.write_str("*")?,
                Step::Anywhere => f.write_str("**")?,
                Step::Field(key) if key.0.is_empty() => f.write_str("\\0")?,
                Step::Field(key) => {
                    for chunk in key.0.utf8_chunks() {
                        for letter in chunk.valid().chars() {
                            match letter {
                                '.' | '[' | '*' | '\\' => write!(f, "\\{letter}")?,
                                _ if letter.is_ascii_control() => {
                                    write!(f, "\\x{:02x}", letter as u8)?
                                }
                                _ => write!(f, "{letter}")?,
                            }
                        }
                        chunk
                            .invalid()
                            .iter()
                            .try_for_each(|byte| write!(f, "\\x{byte:02x}"))?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl FromStr for Path {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid = || {
            format!(
                "`{text}` is no path: write names with dots, `[]` for elements, `*` for map values \
                 and `**.` for any depth"
            )
        };
        let (mut steps, mut rest) = (Vec::new(), text.as_bytes());
        while !rest.is_empty() {
            if let (Some(after), false) = (rest.strip_prefix(b"[]"), steps.is_empty()) {
                steps.push(Step::Elements);
                rest = after;
                continue;
            }
            if !steps.is_empty() {
                rest = rest.strip_prefix(b".").ok_or_else(invalid)?;
            }
            let (step, after) = match rest {
                [b'*', b'*', b'.', ..] => (Step::Anywhere, &rest[2..]),
                [b'*', after @ ..] => (Step::Values, after),
                _ => read_name(rest).ok_or_else(invalid)?,
            };
            steps.push(step);
            rest = after;
        }
        Ok(Self(steps))
    }
}

fn read_name(text: &[u8]) -> Option<(Step, &[u8])> {
    let (mut name, mut rest) = (Vec::new(), text);
    loop {
        rest = match rest {
            [] | [b'.' | b'[', ..] => {
                return (rest.len() < text.len()).then_some((Step::Field(Key(name)), rest));
            }
            [b'\\', b'0', after @ ..] => after,
            [b'\\', b'x', high, low, after @ ..] => {
                name.extend(const_hex::decode([*high, *low]).ok()?);
                after
            }
            [b'\\', byte, after @ ..] | [byte, after @ ..] => {
                name.push(*byte);
                after
            }
        };
    }
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Path> for String {
    fn from(path: Path) -> Self {
        path.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_reads_back() {
        for name in [
            &b""[..],
            b"a.b",
            b"*",
            b"x[]",
            b"\\0",
            b"\xff\n",
            "名前".as_bytes(),
        ] {
            let field = Step::Field(Key(name.to_vec()));
            let path = Path(vec![
                field.clone(),
                Step::Elements,
                Step::Elements,
                Step::Values,
                field,
            ]);
            assert_eq!(path.to_string().parse(), Ok(path));
        }
        assert!(
            ["a..b", "a[0]", "[]", "a.", "**", "a.**", "**[].a", "**."]
                .iter()
                .all(|text| text.parse::<Path>().is_err())
        );
    }
}
