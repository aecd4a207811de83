//! Refuses a document in which JSON that is held as text has what the mapping drops or masks.
//!
//! Drops and masks change fields, and such a text is one value to them. This runs after both, so a
//! copy that has its token by now does not count. It changes nothing.

use super::masks::is_text_token;
use super::{Change, Transform};
use crate::document::{Value, is_data_key, tag};
use crate::error::{Error, Location, Result};
use crate::mapping::{CollectionMapping, Mask, Path, PathRules, RulesAt, Step};
use crate::source::json_in_text;

/// What a path's `drop` or `mask` says.
#[derive(Clone, Copy, PartialEq)]
enum Hiding {
    Drop,
    Mask(Mask),
    Not,
}

type HidingsAt<'r> = RulesAt<'r, (Path, Hiding)>;

/// The drops and the masks, which each have a `false` of their own.
pub struct RefuseWithinText(Vec<PathRules<(Path, Hiding)>>);

/// A value within a text that a rule is for.
struct Exposure<'r> {
    rule: &'r (Path, Hiding),
    /// The way to the text, from its end.
    steps: Vec<Step>,
}

impl RefuseWithinText {
    /// `None` if no drop or mask reaches below the root's fields.
    pub fn new(choices: &CollectionMapping) -> Option<Self> {
        let drops = choices.rules(|field| match field.drop? {
            true => Some(Hiding::Drop),
            false => Some(Hiding::Not),
        });
        let masks = choices.rules(|field| match field.mask? {
            Mask::Off => Some(Hiding::Not),
            mask => Some(Hiding::Mask(mask)),
        });
        let mut all = Vec::new();
        for rules in [drops, masks] {
            let is_deep = |(path, it): &(Path, Hiding)| *it != Hiding::Not && path.0.len() > 1;
            if rules.iter().any(is_deep) {
                let named = rules.into_iter().map(|rule| (rule.0.clone(), rule));
                all.push(PathRules::new(&Vec::from_iter(named)));
            }
        }
        (!all.is_empty()).then_some(Self(all))
    }
}

impl Transform for RefuseWithinText {
    fn apply(&self, _: u64, document: Value, _: &mut Vec<u8>) -> Result<Change> {
        for rules in &self.0 {
            if let Some(exposure) = find(document, rules.root(), false) {
                return Err(exposure.refusal());
            }
        }
        Ok(Change::Unchanged)
    }
}

fn find<'r>(value: Value, rules: HidingsAt<'r>, is_in_text: bool) -> Option<Exposure<'r>> {
    match (rules.rule(), value.tag) {
        (Some((_, Hiding::Not)), tag::STRING) => return None,
        (Some((_, Hiding::Not)) | None, _) => {}
        (Some(rule), _) => {
            let steps = Vec::new();
            return (is_in_text && is_readable(value, rule.1)).then_some(Exposure { rule, steps });
        }
    }
    if value.tag == tag::STRING {
        let (tag, bytes) = json_in_text(value.text())?;
        return find(Value::read(tag, &bytes).ok()?, rules, true);
    } else if !value.is_nested() {
        return None;
    }
    for (key, inner) in value.elements().flatten() {
        let is_element = value.tag == tag::ARRAY;
        let below = if is_element {
            Some(rules)
        } else {
            rules.below(key)
        };
        if let Some(mut exposure) = below.and_then(|below| find(inner, below, is_in_text)) {
            if !is_in_text {
                exposure.steps.push(match key {
                    _ if is_element => Step::Elements,
                    _ if is_data_key(key) => Step::Values,
                    _ => Step::Field(String::from_utf8_lossy(key).as_ref().into()),
                });
            }
            return Some(exposure);
        }
    }
    None
}

/// Whether the value still tells something that the rule would have taken away.
fn is_readable(value: Value, hiding: Hiding) -> bool {
    match (value.tag, hiding) {
        (tag::NULL, _) | (tag::BOOL, Hiding::Mask(_)) => false,
        (tag::STRING, Hiding::Mask(_)) => {
            !value.text().trim_ascii().is_empty() && !is_text_token(value.text())
        }
        (tag::DOCUMENT | tag::ARRAY, Hiding::Mask(_)) => {
            let mut elements = value.elements().flatten();
            elements.any(|(_, inner)| is_readable(inner, hiding))
        }
        _ => true,
    }
}

impl Exposure<'_> {
    fn refusal(self) -> Error {
        let text = Path(self.steps.into_iter().rev().collect());
        let (path, hiding) = self.rule;
        let (done, key) = match hiding {
            Hiding::Drop => ("dropped", "drop"),
            _ => ("masked", "mask"),
        };
        Error::Violation {
            message: format!(
                "`{path}` cannot be {done} within `{text}`, which holds its JSON as text; drop all \
                 of `{text}`, or keep it as it is with {key} = false"
            ),
            location: Box::new(Location {
                field: Some(text.to_string()),
                ..Location::default()
            }),
        }
    }
}
