//! The tree of paths, and how two trees merge.

use std::borrow::Cow;
use std::mem::take;

use serde::{Deserialize, Serialize};

use super::extremes::{Flags, Span};
use super::witnesses::Witnesses;
use crate::document::{KeyIndex, Kind, Kinds};
use crate::error::{Error, Result};
use crate::mapping::Drops;

/// Past this many paths in a collection, its widest subdocument becomes a map.
pub const MAX_PATHS: usize = 100_000;
const MAX_KEYS: usize = 1000;
const MAX_ROOT_KEYS: usize = 10_000;
pub(super) const SAMPLES: usize = 3;

/// What was seen at one path.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Node {
    /// Indexed by [`Kind`].
    pub(super) counts: [u64; Kind::ALL.len()],
    pub flags: Flags,
    pub ints: Span,
    pub dates: Span,
    pub longest_text: usize,
    pub longest_binary: usize,
    /// The BSON size of the largest subdocument, array or special value.
    pub largest: usize,
    /// The most digits that a decimal has before the point, and after it.
    pub decimal_digits: (u32, u32),
    /// That of the first binary.
    pub subtype: Option<u8>,
    /// A hash of the first string that is not empty.
    pub(super) first_text: Option<u64>,
    pub object: Option<Box<Object>>,
    pub array: Option<Box<Array>>,
    /// A few distinct values, shortened, if they were asked for.
    pub samples: Vec<String>,
    pub witnesses: Box<Witnesses>,
    /// The number of the last enclosing instance that had this field.
    #[serde(skip)]
    pub(super) seen_in: u64,
}

/// The documents or subdocuments at one path.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Object {
    pub keys: KeyIndex,
    /// One for each of `keys`, in order of first appearance.
    pub fields: Vec<Node>,
    /// All values as one, once there are too many keys to tell apart. Only a root's `_id` then stays a field.
    pub collapsed: Option<Node>,
    /// Collapsed to keep the collection within [`MAX_PATHS`], rather than for its own keys.
    pub crowded_out: bool,
    pub instances: u64,
    pub empties: u64,
    /// Instances with no subdocument or array that has content.
    pub barren: u64,
    /// The later values of keys that stand twice, which are rows if this is a map.
    pub(super) repeated: Option<Node>,
    pub(super) key_flags: Flags,
    pub(super) longest_key: usize,
    pub(super) is_root: bool,
    /// Of a root: the BSON size of the largest document.
    pub(super) largest: usize,
}

/// The arrays at one path.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Array {
    pub element: Node,
    pub lengths: Span,
    pub empties: u64,
}

impl Node {
    /// The kinds seen, without null.
    pub fn kinds(&self) -> Kinds {
        Kinds::VALUES
            .iter()
            .filter(|kind| self.count(*kind) > 0)
            .collect()
    }

    pub fn count(&self, kinds: impl Into<Kinds>) -> u64 {
        kinds
            .into()
            .iter()
            .map(|kind| self.counts[kind as usize])
            .sum()
    }

    /// All values, nulls included.
    pub fn total(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// What was seen of values of these kinds alone.
    pub fn only(&self, kinds: Kinds) -> Self {
        Self {
            counts: Kind::ALL.map(|kind| {
                if kinds.has(kind) {
                    self.counts[kind as usize]
                } else {
                    0
                }
            }),
            flags: self.flags.of(kinds),
            object: self
                .object
                .as_ref()
                .filter(|_| kinds.has(Kind::Document))
                .cloned(),
            array: self
                .array
                .as_ref()
                .filter(|_| kinds.has(Kind::Array))
                .cloned(),
            subtype: self.subtype.filter(|_| kinds.has(Kind::Binary)),
            first_text: self.first_text.filter(|_| kinds.has(Kind::String)),
            ints: if kinds.has(Kind::Int) {
                self.ints
            } else {
                Span::default()
            },
            dates: if kinds.has(Kind::Date) {
                self.dates
            } else {
                Span::default()
            },
            decimal_digits: if kinds.has(Kind::Decimal) {
                self.decimal_digits
            } else {
                (0, 0)
            },
            samples: Vec::new(),
            witnesses: self.witnesses.only(kinds).into(),
            ..*self
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.counts
            .iter_mut()
            .zip(other.counts)
            .for_each(|(mine, theirs)| *mine += theirs);
        self.flags.set(other.flags);
        self.ints.join(other.ints);
        self.dates.join(other.dates);
        self.longest_text = self.longest_text.max(other.longest_text);
        self.add_binary_length(other.longest_binary);
        self.largest = self.largest.max(other.largest);
        self.add_decimal_digits(other.decimal_digits);
        other
            .subtype
            .into_iter()
            .for_each(|subtype| self.add_subtype(subtype));
        other
            .first_text
            .into_iter()
            .for_each(|hash| self.add_text_hash(hash));
        other
            .samples
            .into_iter()
            .for_each(|sample| self.add_sample(sample));
        self.witnesses.merge(*other.witnesses);
        if let Some(object) = other.object {
            self.object.get_or_insert_default().merge(*object);
        }
        if let Some(theirs) = other.array {
            let mine = self.array.get_or_insert_default();
            mine.lengths.join(theirs.lengths);
            mine.empties += theirs.empties;
            mine.element.merge(theirs.element);
        }
    }

    pub(super) fn add_decimal_digits(&mut self, (before, after): (u32, u32)) {
        self.decimal_digits = (
            self.decimal_digits.0.max(before),
            self.decimal_digits.1.max(after),
        );
    }

    /// A length of 0 stands for no value.
    pub fn add_binary_length(&mut self, length: usize) {
        if length != 0 && self.longest_binary != 0 && length != self.longest_binary {
            self.flags.set(Flags::VARIED_LENGTH);
        }
        self.longest_binary = self.longest_binary.max(length);
    }

    pub(super) fn add_subtype(&mut self, subtype: u8) {
        if *self.subtype.get_or_insert(subtype) != subtype {
            self.flags.set(Flags::VARIED_SUBTYPE);
        }
    }

    pub(super) fn add_text_hash(&mut self, hash: u64) {
        if *self.first_text.get_or_insert(hash) != hash {
            self.flags.set(Flags::VARIED_TEXT);
        }
    }

    pub(super) fn add_sample(&mut self, sample: String) {
        if self.samples.len() < SAMPLES && !self.samples.contains(&sample) {
            self.samples.push(sample);
        }
    }

    fn paths(&self) -> usize {
        1 + self.array.as_ref().map_or(0, |array| array.element.paths())
            + self.object.as_ref().map_or(0, |object| object.paths())
    }

    /// The subdocuments at this path and in its arrays, at any level of arrays.
    fn objects_mut(&mut self) -> Vec<&mut Object> {
        let mut objects = self
            .array
            .as_mut()
            .map_or_else(Vec::new, |array| array.element.objects_mut());
        objects.extend(self.object.as_deref_mut());
        objects
    }
}

impl Object {
    pub(super) fn root() -> Self {
        Self {
            is_root: true,
            ..Self::default()
        }
    }

    /// What was seen of one field. Where keys are not told apart, that is all values.
    pub fn field(&self, key: &[u8]) -> Option<&Node> {
        self.keys
            .find(key)
            .map(|number| &self.fields[number])
            .or(self.collapsed.as_ref())
    }

    /// All values as one, as a map's rows have them.
    pub fn values(&self) -> Cow<'_, Node> {
        self.collapsed
            .as_ref()
            .map(Cow::Borrowed)
            .unwrap_or_else(|| {
                let mut values = Node::default();
                self.children()
                    .for_each(|child| values.merge(child.clone()));
                Cow::Owned(values)
            })
    }

    pub fn may_repeat_keys(&self) -> bool {
        self.repeated.is_some() || self.collapsed.is_some()
    }

    pub(super) fn children(&self) -> impl Iterator<Item = &Node> {
        self.fields
            .iter()
            .chain(&self.collapsed)
            .chain(&self.repeated)
    }

    fn children_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        self.fields
            .iter_mut()
            .chain(&mut self.collapsed)
            .chain(&mut self.repeated)
    }

    pub(super) fn paths(&self) -> usize {
        self.children().map(Node::paths).sum()
    }

    pub(super) fn is_full(&self) -> bool {
        self.fields.len()
            >= if self.is_root {
                MAX_ROOT_KEYS
            } else {
                MAX_KEYS
            }
    }

    pub(super) fn stays_a_field(&self, key: &[u8]) -> bool {
        self.collapsed.is_none() || (self.is_root && key == b"_id")
    }

    pub(super) fn add_field(&mut self, key: &[u8], node: Node) -> usize {
        self.fields.push(node);
        self.keys.insert(key)
    }

    pub(super) fn collapse(&mut self) {
        self.collapsed.get_or_insert_default();
        let keys = take(&mut self.keys);
        for (key, field) in keys.keys().iter().zip(take(&mut self.fields)) {
            self.merge_field(&key.0, field);
        }
        if let (Some(values), Some(repeated)) = (&mut self.collapsed, self.repeated.take()) {
            values.merge(repeated);
        }
    }

    fn merge_field(&mut self, key: &[u8], node: Node) {
        if let Some(number) = self.keys.find(key) {
            return self.fields[number].merge(node);
        }
        if self.is_full() {
            self.collapse();
        }
        if self.stays_a_field(key) {
            self.add_field(key, node);
        } else {
            self.collapsed.get_or_insert_default().merge(node);
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        if self.instances == 0 {
            return *self = other;
        }
        self.instances += other.instances;
        self.empties += other.empties;
        self.barren += other.barren;
        self.largest = self.largest.max(other.largest);
        self.crowded_out |= other.crowded_out;
        self.key_flags.set(other.key_flags);
        self.longest_key = self.longest_key.max(other.longest_key);
        for (key, field) in other.keys.keys().iter().zip(other.fields) {
            self.merge_field(&key.0, field);
        }
        for (mine, theirs) in [
            (&mut self.repeated, other.repeated),
            (&mut self.collapsed, other.collapsed),
        ] {
            theirs
                .into_iter()
                .for_each(|theirs| mine.get_or_insert_default().merge(theirs));
        }
        if self.collapsed.is_some() {
            self.collapse();
        }
    }

    /// Makes maps of the widest subdocuments until at most [`MAX_PATHS`] paths are left, and counts those.
    pub(super) fn limit_paths(&mut self) -> Result<usize> {
        loop {
            let mut excess = match self.paths() {
                paths @ ..=MAX_PATHS => return Ok(paths),
                paths => paths - MAX_PATHS,
            };
            let width = self.widest();
            if width < 2 {
                return Err(Error::Input(format!(
                    "the documents have over {MAX_PATHS} distinct paths, and no map would make them fewer; \
                     leave the collection out with --exclude"
                )));
            }
            self.crowd_out(width, &mut excess);
        }
    }

    fn widest(&mut self) -> usize {
        let own = self.fields.len();
        self.children_mut()
            .flat_map(Node::objects_mut)
            .map(Self::widest)
            .fold(own, usize::max)
    }

    fn crowd_out(&mut self, width: usize, excess: &mut usize) {
        if *excess == 0 {
            return;
        }
        if self.fields.len() == width {
            *excess = excess.saturating_sub(self.collapse_for_room());
        } else {
            self.children_mut()
                .flat_map(Node::objects_mut)
                .for_each(|object| object.crowd_out(width, excess));
        }
    }

    /// Gives the number of paths saved.
    pub(super) fn collapse_for_room(&mut self) -> usize {
        let before = self.paths();
        self.crowded_out |= !self.is_full();
        self.collapse();
        before.saturating_sub(self.paths())
    }

    /// Forgets the dropped paths, and what was known of instances that had them.
    pub fn remove(&mut self, drops: &Drops) {
        let (keys, before) = (take(&mut self.keys), self.fields.len());
        for (key, mut field) in keys.keys().iter().zip(take(&mut self.fields)) {
            let below = drops.below(&key.0);
            if !below.is_some_and(Drops::is_dropped) {
                below.into_iter().for_each(|drops| {
                    field
                        .objects_mut()
                        .into_iter()
                        .for_each(|inner| inner.remove(drops))
                });
                self.add_field(&key.0, field);
            }
        }
        for values in self.collapsed.iter_mut().chain(&mut self.repeated) {
            for drops in drops.below_any().into_iter() {
                values
                    .objects_mut()
                    .into_iter()
                    .for_each(|inner| inner.remove(drops));
            }
        }
        self.barren = self.instances;
        if self.fields.len() < before || self.collapsed.is_some() {
            self.empties = self.empties.max(1);
        }
    }
}
