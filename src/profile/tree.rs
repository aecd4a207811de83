//! The tree of paths, and how two trees merge.
//!
//! Every fact is a count, an extreme or a flag, so merging gives the same tree in any order, but
//! for the order of its fields. No key that is data is ever a path of its own.

use std::borrow::Cow;
use std::mem::take;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::flags::Flags;
use super::key_sample::KeySample;
use super::numbers::{Digits, Doubles, Span};
use super::texts::Texts;
use crate::document::{Key, KeyIndex, Kind, Kinds, MOST_NAMES, is_data_key};
use crate::mapping::DropsAt;
use crate::source::DATABASE_FIELD;

const MAX_ROOT_KEYS: usize = 10_000;
pub(super) const SAMPLES: usize = 3;

static UNSEEN: LazyLock<Node> = LazyLock::new(Node::default);

/// What was seen at one path.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Node {
    /// Indexed by [`Kind`].
    pub(super) counts: [u64; Kind::ALL.len()],
    pub flags: Flags,
    pub ints: Span,
    pub doubles: Doubles,
    pub dates: Span,
    pub longest_text: usize,
    /// The bytes of all texts together.
    pub text_bytes: u64,
    pub longest_binary: usize,
    /// The BSON size of the largest subdocument, array or special value.
    pub largest: usize,
    pub decimal_digits: Digits,
    /// That of the first binary.
    pub subtype: Option<u8>,
    /// `None` before the first text, and again once [`Flags::FREE_TEXT`] is set.
    pub(super) texts: Option<Box<Texts>>,
    pub object: Option<Box<Object>>,
    pub array: Option<Box<Array>>,
    /// In place of `object` and `array`, where the paths within are not told apart.
    pub(super) folded: Option<Box<Folded>>,
    /// A few distinct values, shortened, if they were asked for.
    pub samples: Vec<String>,
    pub key_sample: Box<KeySample>,
    /// The number of the last enclosing instance that is known to have this field.
    #[serde(skip)]
    pub(super) seen_in: u64,
}

/// The documents or subdocuments at one path.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Object {
    pub keys: KeyIndex,
    /// One for each of `keys`, in order of first appearance.
    pub fields: Vec<Node>,
    /// All values as one, once there are too many keys to tell apart. Only a root's `_id` then
    /// stays a field.
    pub collapsed: Option<Node>,
    /// Until then, the values of the keys that are data, as one.
    pub data: Option<Node>,
    pub instances: u64,
    pub empties: u64,
    pub with_data_keys: u64,
    /// Instances with no subdocument or array that has content.
    pub without_children: u64,
    /// The later values of keys that stand twice, which are rows if this is a map.
    pub(super) repeated: Option<Node>,
    pub(super) key_flags: Flags,
    pub(super) longest_key: usize,
    pub(super) is_root: bool,
    /// Of a root: the BSON size of the largest document.
    pub largest: usize,
}

/// The arrays at one path.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Array {
    pub element: Node,
    pub lengths: Span,
    pub empties: u64,
}

/// All that lies within the subdocuments and arrays of a path that can only become JSON.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Folded {
    /// The scalars at any depth, as one.
    pub scalars: Node,
    /// The most levels of subdocuments and arrays.
    pub depth: usize,
}

impl Node {
    /// What is known of a path that no document has.
    pub fn unseen() -> &'static Self {
        &UNSEEN
    }

    /// The kinds seen, without null.
    pub fn kinds(&self) -> Kinds {
        let is_seen = |kind: &Kind| self.counts[*kind as usize] > 0;
        Kinds::VALUES.iter().filter(is_seen).collect()
    }

    pub fn count(&self, kinds: impl Into<Kinds>) -> u64 {
        let counts = kinds.into().iter().map(|kind| self.counts[kind as usize]);
        counts.sum()
    }

    /// All values, nulls included.
    pub fn total(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// The values that are `{}` or `[]`.
    pub fn empties(&self) -> u64 {
        self.object.as_ref().map_or(0, |object| object.empties)
            + self.array.as_ref().map_or(0, |array| array.empties)
    }

    /// What the texts spell, if there are any and they have something in common.
    pub fn texts(&self) -> Option<&Texts> {
        self.texts.as_deref()
    }

    pub fn has_texts_of_one_length(&self) -> bool {
        self.text_bytes == self.longest_text as u64 * self.count(Kind::String)
    }

    pub fn is_folded(&self) -> bool {
        self.folded.is_some()
    }

    /// The elements of the arrays here.
    pub fn elements(&self) -> &Self {
        self.array.as_ref().map_or(&UNSEEN, |array| &array.element)
    }

    /// One field of the subdocuments here.
    pub fn field(&self, key: &[u8]) -> &Self {
        let found = self.object.as_ref().and_then(|object| object.field(key));
        found.unwrap_or(&UNSEEN)
    }

    /// The subdocuments at this path and in its arrays, at any level of arrays.
    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        std::iter::successors(Some(self), |node| Some(&node.array.as_ref()?.element))
            .filter_map(|node| node.object.as_deref())
    }

    pub(super) fn objects_mut(&mut self) -> Vec<&mut Object> {
        let mut objects = match &mut self.array {
            Some(array) => array.element.objects_mut(),
            None => Vec::new(),
        };
        objects.extend(self.object.as_deref_mut());
        objects
    }

    /// Takes out what was seen of the elements of the arrays under `key`, and leaves their lengths.
    pub fn take_elements_of(&mut self, key: &Key) -> Option<Self> {
        let object = self.object.as_mut()?;
        match object.keys.find(&key.0) {
            Some(number) => Some(take(&mut object.fields[number].array.as_mut()?.element)),
            // Other keys share what is known of this one, so it must stay.
            None => Some(object.field(&key.0)?.array.as_ref()?.element.clone()),
        }
    }

    /// What was seen of values of these kinds alone.
    pub fn only(&self, kinds: Kinds) -> Self {
        let mut only = Self {
            flags: self.flags.of(kinds),
            key_sample: self.key_sample.only(kinds).into(),
            longest_binary: self.longest_binary,
            largest: self.largest,
            ..Self::default()
        };
        for kind in kinds.iter() {
            only.counts[kind as usize] = self.counts[kind as usize];
            match kind {
                Kind::Int => only.ints = self.ints,
                Kind::Double | Kind::Vector => only.doubles = self.doubles,
                Kind::Decimal => only.decimal_digits = self.decimal_digits,
                Kind::Date => only.dates = self.dates,
                Kind::Binary => only.subtype = self.subtype,
                Kind::String => {
                    only.longest_text = self.longest_text;
                    only.text_bytes = self.text_bytes;
                    only.texts = self.texts.clone();
                }
                Kind::Document => only.object = self.object.clone(),
                Kind::Array => only.array = self.array.clone(),
                _ => {}
            }
        }
        if kinds.overlaps(Kinds::NESTED) {
            only.folded = self.folded.clone();
        }
        only
    }

    pub fn merge(&mut self, other: Self) {
        for (mine, theirs) in self.counts.iter_mut().zip(other.counts) {
            *mine += theirs;
        }
        self.flags.set(other.flags);
        self.ints.join(other.ints);
        self.doubles.join(other.doubles);
        self.dates.join(other.dates);
        self.longest_text = self.longest_text.max(other.longest_text);
        self.text_bytes += other.text_bytes;
        self.add_binary_length(other.longest_binary);
        self.largest = self.largest.max(other.largest);
        self.decimal_digits.join(other.decimal_digits);
        if let Some(subtype) = other.subtype {
            self.add_subtype(subtype);
        }
        let are_alike = |theirs: Box<Texts>| self.texts.get_or_insert_default().merge(&theirs);
        if !other.texts.is_none_or(are_alike) || self.flags.has(Flags::FREE_TEXT) {
            self.stop_testing_texts();
        }
        for sample in other.samples {
            self.add_sample(sample);
        }
        self.key_sample.merge(*other.key_sample);
        if let Some(object) = other.object {
            self.object.get_or_insert_default().merge(*object);
        }
        if let Some(theirs) = other.array {
            let mine = self.array.get_or_insert_default();
            mine.lengths.join(theirs.lengths);
            mine.empties += theirs.empties;
            mine.element.merge(theirs.element);
        }
        if let Some(theirs) = other.folded {
            self.folded.get_or_insert_default().merge(*theirs, 0);
        }
        if self.is_folded() {
            self.fold();
        }
    }

    /// Stops telling apart the paths within this one.
    pub(super) fn fold(&mut self) {
        let mut folded = self.folded.take().unwrap_or_default();
        folded.absorb_children(self, 1);
        self.folded = Some(folded);
    }

    pub(super) fn stop_testing_texts(&mut self) {
        self.flags.set(Flags::FREE_TEXT);
        self.texts = None;
    }

    /// A length of 0 stands for no value.
    pub(super) fn add_binary_length(&mut self, length: usize) {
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

    pub(super) fn add_sample(&mut self, sample: String) {
        if self.samples.len() < SAMPLES && !self.samples.contains(&sample) {
            self.samples.push(sample);
        }
    }

    fn remove_within(&mut self, drops: DropsAt) {
        for object in self.objects_mut() {
            object.remove(drops);
        }
    }

    /// This path and all below it.
    pub(super) fn paths(&self) -> usize {
        1 + self.array.as_ref().map_or(0, |array| array.element.paths())
            + self.object.as_ref().map_or(0, |object| object.paths())
    }
}

impl Folded {
    /// Adds what was folded `levels` further down.
    fn merge(&mut self, other: Self, levels: usize) {
        self.scalars.merge(other.scalars);
        self.depth = self.depth.max(other.depth + levels);
    }

    /// Takes all that is within a path, whose own subdocuments and arrays stand at `depth`.
    fn absorb_children(&mut self, node: &mut Node, depth: usize) {
        let mut children = Vec::new();
        if node.object.is_some() || node.array.is_some() {
            self.depth = self.depth.max(depth);
        }
        if let Some(array) = node.array.take() {
            children.push(array.element);
        }
        if let Some(mut object) = node.object.take() {
            self.scalars.flags.set(object.key_flags);
            children.extend(object.children_mut().map(take));
        }
        for mut child in children {
            self.absorb_children(&mut child, depth + 1);
            if let Some(inner) = child.folded.take() {
                self.merge(*inner, depth);
            }
            self.scalars.merge(child);
        }
    }
}

impl Object {
    pub(super) fn root() -> Self {
        Self {
            is_root: true,
            ..Self::default()
        }
    }

    /// What was seen of one field. Where its key is not told from others, that is all their values.
    pub fn field(&self, key: &[u8]) -> Option<&Node> {
        match self.keys.find(key) {
            Some(number) => Some(&self.fields[number]),
            None if self.data.is_some() && is_data_key(key) => self.data.as_ref(),
            None => self.collapsed.as_ref(),
        }
    }

    /// Each field with its key.
    pub fn named_fields(&self) -> impl Iterator<Item = (&Key, &Node)> {
        self.keys.keys().iter().zip(&self.fields)
    }

    /// All values as one, as a map's rows have them.
    pub fn values(&self) -> Cow<'_, Node> {
        self.values_without(|_| false)
    }

    /// The same, but for the fields that have columns.
    pub fn values_without(&self, has_column: impl Fn(&Key) -> bool) -> Cow<'_, Node> {
        let fields = self.named_fields().filter(|(key, _)| !has_column(key));
        let mut parts = fields.map(|(_, field)| field).chain(self.unnamed());
        let mut values = Cow::Borrowed(parts.next().unwrap_or(&UNSEEN));
        for part in parts {
            values.to_mut().merge(part.clone());
        }
        values
    }

    pub fn may_repeat_keys(&self) -> bool {
        self.unnamed().next().is_some()
    }

    fn unnamed(&self) -> impl Iterator<Item = &Node> {
        self.collapsed
            .iter()
            .chain(&self.data)
            .chain(&self.repeated)
    }

    fn unnamed_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        let unnamed = [&mut self.collapsed, &mut self.data, &mut self.repeated];
        unnamed.into_iter().flatten()
    }

    pub fn children(&self) -> impl Iterator<Item = &Node> {
        self.fields.iter().chain(self.unnamed())
    }

    pub(super) fn children_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        let unnamed = [&mut self.collapsed, &mut self.data, &mut self.repeated];
        self.fields.iter_mut().chain(unnamed.into_iter().flatten())
    }

    pub(super) fn paths(&self) -> usize {
        self.children().map(Node::paths).sum()
    }

    pub(super) fn is_full(&self) -> bool {
        let most = if self.is_root {
            MAX_ROOT_KEYS
        } else {
            MOST_NAMES
        };
        self.fields.len() >= most
    }

    pub(super) fn stays_a_field(&self, key: &[u8]) -> bool {
        self.collapsed.is_none()
            || (self.is_root && (key == b"_id" || key == DATABASE_FIELD.as_bytes()))
    }

    pub(super) fn add_field(&mut self, key: &[u8], node: Node) -> usize {
        self.fields.push(node);
        self.keys.insert(key)
    }

    /// Stops telling its keys apart.
    pub(super) fn collapse(&mut self) {
        self.collapsed.get_or_insert_default();
        let keys = take(&mut self.keys);
        for (key, field) in keys.keys().iter().zip(take(&mut self.fields)) {
            self.merge_field(&key.0, field);
        }
        for values in [self.data.take(), self.repeated.take()]
            .into_iter()
            .flatten()
        {
            self.collapsed.get_or_insert_default().merge(values);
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
            *self = other;
            return;
        }
        self.instances += other.instances;
        self.empties += other.empties;
        self.with_data_keys += other.with_data_keys;
        self.without_children += other.without_children;
        self.largest = self.largest.max(other.largest);
        self.key_flags.set(other.key_flags);
        self.longest_key = self.longest_key.max(other.longest_key);
        for (key, field) in other.keys.keys().iter().zip(other.fields) {
            self.merge_field(&key.0, field);
        }
        for (mine, theirs) in [
            (&mut self.repeated, other.repeated),
            (&mut self.data, other.data),
            (&mut self.collapsed, other.collapsed),
        ] {
            if let Some(theirs) = theirs {
                mine.get_or_insert_default().merge(theirs);
            }
        }
        if self.collapsed.is_some() {
            self.collapse();
        }
    }

    /// Forgets the names of the dropped paths, and what was known of instances that had them.
    pub fn remove(&mut self, drops: DropsAt) {
        let (keys, before) = (take(&mut self.keys), self.fields.len());
        for (key, mut field) in keys.keys().iter().zip(take(&mut self.fields)) {
            match drops.below(&key.0) {
                Some(below) if below.is_dropped() => continue,
                Some(below) => field.remove_within(below),
                None => {}
            }
            self.add_field(&key.0, field);
        }
        if let Some(below) = drops.below_any() {
            if below.is_dropped() {
                self.data = None;
            }
            for values in self.unnamed_mut() {
                values.remove_within(below);
            }
        }
        self.without_children = self.instances;
        if self.fields.len() < before || self.collapsed.is_some() || self.with_data_keys > 0 {
            self.empties = self.empties.max(1);
        }
    }
}
