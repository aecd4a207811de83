//! The facts that decide whether a target can hold every value at a path.

use super::flags::Flags;
use super::numbers::Span;
use super::tree::{Node, Object};
use crate::document::{Kind, Kinds};

/// The most bytes of JSON for one of BSON, as the wordiest wrapper, an empty regex, has it.
const JSON_GROWTH: usize = 14;

/// The extremes of some values, and of all that is nested in them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Extremes {
    pub kinds: Kinds,
    pub flags: Flags,
    pub dates: Span,
    pub longest_text: usize,
    pub longest_binary: usize,
    /// No value's JSON text is longer.
    pub longest_json: usize,
    /// No value's JSON has more levels.
    pub json_depth: usize,
}

impl Node {
    pub fn extremes(&self, kinds: Kinds) -> Extremes {
        let kinds = kinds & self.kinds();
        let measure = |of: &[Kind], size: usize| {
            if kinds.overlaps(Kinds::of(of)) {
                size
            } else {
                0
            }
        };
        let longest_text = measure(&[Kind::String], self.longest_text);
        let longest_binary = measure(&[Kind::Binary, Kind::Vector], self.longest_binary)
            .max(measure(&[Kind::Uuid], 16));
        let largest = measure(&[Kind::Document, Kind::Array, Kind::Special], self.largest);
        let mut extremes = Extremes {
            kinds,
            flags: self.flags.of(kinds),
            dates: if kinds.has(Kind::Date) {
                self.dates
            } else {
                Span::default()
            },
            longest_text,
            longest_binary,
            // An escape takes 6 bytes for 1.
            longest_json: 80 + (6 * longest_text.max(longest_binary)).max(JSON_GROWTH * largest),
            // The deepest wrapper, a DBPointer.
            json_depth: 3,
        };
        if kinds.overlaps(Kinds::of(&[Kind::Double, Kind::Vector])) && self.doubles.are_long() {
            extremes.flags.set(Flags::LONG_DOUBLE);
        }
        if let Some(folded) = &self.folded
            && kinds.overlaps(Kinds::NESTED)
        {
            extremes.nest(&folded.scalars);
            extremes.json_depth += folded.depth;
            extremes.flags.set(Flags::REPEATED_KEY);
        }
        if let Some(array) = &self.array
            && kinds.has(Kind::Array)
        {
            extremes.nest(&array.element);
        }
        if let Some(object) = &self.object
            && kinds.has(Kind::Document)
        {
            for child in object.children() {
                extremes.nest(child);
            }
            if object.may_repeat_keys() {
                extremes.flags.set(Flags::REPEATED_KEY);
            }
        }
        extremes
    }

    fn has_anywhere(&self, flag: Flags) -> bool {
        self.flags.has(flag)
            || self.object.as_ref().is_some_and(|it| it.has_anywhere(flag))
            || self
                .array
                .as_ref()
                .is_some_and(|it| it.element.has_anywhere(flag))
            || self
                .folded
                .as_ref()
                .is_some_and(|it| it.scalars.flags.has(flag))
    }
}

impl Object {
    /// Whether any value or key, at any depth, has raised the flag.
    pub fn has_anywhere(&self, flag: Flags) -> bool {
        self.key_flags.has(flag) || self.children().any(|child| child.has_anywhere(flag))
    }

    /// The extremes of the documents at the root, as Extended JSON text.
    pub fn document_extremes(&self) -> Extremes {
        Extremes {
            kinds: Kind::Document.into(),
            longest_json: JSON_GROWTH * self.largest,
            ..Extremes::default()
        }
    }

    /// The extremes of the keys, as strings.
    pub fn key_extremes(&self) -> Extremes {
        let mut keys = Node::default();
        keys.counts[Kind::String as usize] = 1;
        keys.flags = self.key_flags;
        keys.longest_text = self.longest_key;
        keys.extremes(Kinds::VALUES)
    }
}

impl Extremes {
    fn nest(&mut self, child: &Node) {
        let inner = child.extremes(Kinds::VALUES);
        self.flags.set(inner.flags);
        self.dates.join(inner.dates);
        self.longest_text = self.longest_text.max(inner.longest_text);
        self.longest_binary = self.longest_binary.max(inner.longest_binary);
        self.json_depth = self.json_depth.max(inner.json_depth + 1);
    }
}
