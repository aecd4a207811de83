//! Counts, for each path of a collection, the values of each look.
//!
//! The paths are those that `inspect` lists, in which a map's keys are `*`. So no key that is data
//! can become part of the answer.

use foldhash::HashMap;

use super::looks::{Look, NameHint};
use crate::document::{Malformed, Value, tag};
use crate::mapping::{Path, Step};
use crate::transform::{PersonalShape, is_text_token};

/// A smaller integer tells something only under a telling name.
const LEAST_CARD: i64 = 2_000_000_000_000;

/// The paths of one collection as a tree, without their arrays. The root is the first.
pub struct PathTree {
    pub nodes: Vec<PathNode>,
    /// Some of the values are tokens already.
    has_masks: bool,
}

#[derive(Default)]
pub struct PathNode {
    pub path: Path,
    hint: NameHint,
    parent: Option<usize>,
    named: HashMap<Vec<u8>, usize>,
    any: Option<usize>,
}

/// What was seen at one path.
#[derive(Default, Clone)]
pub struct LookCounts {
    /// Its texts that are not blank, and its integers.
    pub values: u64,
    /// By look: the values that have it.
    pub whole: [u64; Look::ALL.len()],
    /// By look: the texts with such a word in them, and the keys.
    pub within: [u64; Look::ALL.len()],
    /// Some of them stand deeper, where a field repeats within itself.
    pub repeats: bool,
}

impl LookCounts {
    pub fn add(&mut self, more: &Self) {
        self.values += more.values;
        self.repeats |= more.repeats;
        for look in 0..Look::ALL.len() {
            self.whole[look] += more.whole[look];
            self.within[look] += more.within[look];
        }
    }

    fn add_words(&mut self, text: &[u8]) {
        if let Some(shape) = PersonalShape::within(text) {
            // Within a text, ten digits after a 0 are too often something else.
            if shape != PersonalShape::NationalPhone {
                self.within[Look::of_shape(shape) as usize] += 1;
            }
        }
    }
}

impl PathTree {
    /// Each path comes after the one above it.
    pub fn new<'p>(paths: impl Iterator<Item = &'p Path>, has_masks: bool) -> Self {
        let mut nodes = vec![PathNode::default()];
        for path in paths {
            let mut at = 0;
            for step in path.through_arrays() {
                let new = nodes.len();
                let parent = at;
                at = match step {
                    Step::Field(key) => *nodes[at].named.entry(key.0.clone()).or_insert(new),
                    _ => *nodes[at].any.get_or_insert(new),
                };
                if at == new {
                    let name = path.last_key().map(|key| key.lossy()).unwrap_or_default();
                    nodes.push(PathNode {
                        path: path.clone(),
                        hint: NameHint::of(&name),
                        parent: Some(parent),
                        ..PathNode::default()
                    });
                }
            }
        }
        Self { nodes, has_masks }
    }

    /// Adds a document to `counts`, which has an entry for each node.
    pub fn count(&self, document: Value, counts: &mut [LookCounts]) -> Result<(), Malformed> {
        self.count_at(document, 0, false, counts)
    }

    fn count_at(
        &self,
        value: Value,
        at: usize,
        repeats: bool,
        counts: &mut [LookCounts],
    ) -> Result<(), Malformed> {
        match value.tag {
            tag::ARRAY => {
                for element in value.elements() {
                    self.count_at(element?.1, at, repeats, counts)?;
                }
            }
            tag::DOCUMENT => {
                for element in value.elements() {
                    let (key, inner) = element?;
                    if let Some(named) = self.nodes[at].named.get(key) {
                        self.count_at(inner, *named, repeats, counts)?;
                    } else if let Some(any) = self.nodes[at].any {
                        counts[at].add_words(key);
                        self.count_at(inner, any, repeats, counts)?;
                    } else if let Some(earlier) = self.earlier_level(at, key) {
                        self.count_at(inner, earlier, true, counts)?;
                    }
                }
            }
            tag::STRING => self.count_text(value.text().trim_ascii(), at, repeats, counts),
            tag::INT32 | tag::INT64
                if self.nodes[at].hint != NameHint::None || value.int() >= LEAST_CARD =>
            {
                let mut digits = itoa::Buffer::new();
                self.count_text(digits.format(value.int()).as_bytes(), at, repeats, counts);
            }
            _ => {}
        }
        Ok(())
    }

    fn count_text(&self, text: &[u8], at: usize, repeats: bool, counts: &mut [LookCounts]) {
        if self.has_masks && is_text_token(text) {
            return;
        }
        let counts = &mut counts[at];
        counts.values += u64::from(!text.is_empty());
        counts.repeats |= repeats;
        match Look::of(text, self.nodes[at].hint) {
            Some(look) => counts.whole[look as usize] += 1,
            None => counts.add_words(text),
        }
    }

    /// The levels of a recursive field are listed only once, further up.
    fn earlier_level(&self, at: usize, key: &[u8]) -> Option<usize> {
        let mut above = std::iter::successors(self.nodes[at].parent, |at| self.nodes[*at].parent);
        above.find_map(|at| self.nodes[at].named.get(key).copied())
    }
}
