//! The fields that all of a cohort's documents open with, a column at a time.

use super::chunk_keys::KeyRun;
use super::observe::{SAMPLED_VALUES, observe_double, observe_int64, observe_text};
use super::tree::{Node, Object};
use crate::document::{Abreast, Kind, NextField, tag};

/// What each document's own walk must know of the fields that are recorded.
#[derive(Default)]
pub(super) struct SharedFields {
    /// The number after that of the last.
    pub next_number: usize,
    /// One of them is a subdocument with content.
    pub has_subdocument: bool,
}

/// Records the fields that come next in all documents. The cohort's instances are not yet counted.
/// `keys` is given for the root alone.
pub(super) fn shared_fields(
    object: &mut Object,
    cohort: &mut Abreast,
    mut keys: Option<&mut KeyRun>,
) -> SharedFields {
    let count = cohort.numbers().len() as u64;
    let mut shared = SharedFields::default();
    while let Some(field) = cohort.next_field()
        && let Some(number) = known_field(object, field, shared.next_number)
    {
        let node = &mut object.fields[number];
        if let Some(kind) = column(node, field, cohort, keys.as_deref_mut()) {
            node.counts[kind as usize] += count;
            node.seen_in = object.instances + count;
            shared.has_subdocument |= kind == Kind::Document;
        } else if !cohort.pass_over(field, number) {
            break;
        }
        shared.next_number = number + 1;
    }
    shared
}

/// Numbers that ascend prove that no key is taken twice.
#[inline(always)]
fn known_field(object: &Object, field: NextField, least_number: usize) -> Option<usize> {
    let number = object.keys.find_next(field)?;
    (number >= least_number).then_some(number)
}

/// Records all but the count of a field's values, and gives their kind. `None` if the field is left
/// unread.
#[inline(always)]
fn column<'a>(
    node: &mut Node,
    field: NextField<'a>,
    cohort: &mut Abreast<'a>,
    keys: Option<&mut KeyRun>,
) -> Option<Kind> {
    if field.tag == tag::DOCUMENT {
        return subdocuments(node, field, cohort).map(|()| Kind::Document);
    }
    let kind = unsampled_kind(node, field.tag, cohort.numbers().len() as u64)?;
    if field.tag == tag::STRING {
        let texts = cohort.read_texts(field)?;
        texts.for_each(|text| observe_text(node, text));
    } else {
        let records = cohort.read_records(field)?;
        observe_records(node, field.tag, records);
        if let (b"_id", Some(keys)) = (field.key, keys) {
            keys.add_ids(field.tag, records);
        }
    }
    Some(kind)
}

/// The kind of a type, unless the profiler may sample one of the next `more` such values.
pub(super) fn unsampled_kind(node: &Node, tag: u8, more: u64) -> Option<Kind> {
    let kind = Kind::of_tag(tag)?;
    let count = node.counts[kind as usize];
    let is_due =
        count < 2 * SAMPLED_VALUES || (count - SAMPLED_VALUES).ilog2() != (count + more).ilog2();
    (!is_due).then_some(kind)
}

/// Records what is within subdocuments of the same scalars. `None` if the field is left unread.
fn subdocuments(node: &mut Node, field: NextField, cohort: &mut Abreast) -> Option<()> {
    let count = cohort.numbers().len() as u64;
    let object = node.object.as_mut()?;
    // Where earlier ones had more than scalars, a trial would be wasted.
    if object.without_children < object.instances {
        return None;
    }
    let mut next_number = 0;
    let values = cohort.enter(field, &mut |member| {
        let Some(number) = known_field(object, member, next_number) else {
            return false;
        };
        next_number = number + 1;
        unsampled_kind(&object.fields[number], member.tag, count).is_some()
    })?;
    node.largest = values.fold(node.largest, |largest, value| largest.max(value.size()));
    shared_fields(object, cohort, None);
    cohort.leave();
    object.instances += count;
    object.without_children += count;
    Some(())
}

/// Records all but the count of values of one type that stand back to back.
#[inline(never)]
pub(super) fn observe_records(node: &mut Node, tag: u8, records: &[u8]) {
    let words = records.as_chunks().0.iter().copied();
    match tag {
        tag::INT32 => {
            for int in records.as_chunks().0 {
                node.ints.add(i32::from_le_bytes(*int).into());
            }
        }
        tag::INT64 => words.for_each(|int| observe_int64(node, i64::from_le_bytes(int))),
        tag::DOUBLE => words.for_each(|double| observe_double(node, f64::from_le_bytes(double))),
        tag::DATE => words.for_each(|date| node.dates.add(i64::from_le_bytes(date))),
        _ => {}
    }
}
