//! Walks a cohort of small documents abreast, for as long as they have the same fields.
//!
//! Most collections' documents open alike. One loop then reads a field from all of them, and what
//! the field is and where it goes is settled once. Each document's own walk reads what is left:
//! the fields that were passed over, and all from where the documents part. So nothing here reports
//! an error; what is amiss is left unread. Subdocuments that hold the same scalars and nothing else
//! are walked abreast too.

use wide::u8x32;

use super::walk::{Cursor, MAX_DOCUMENT_BYTES, Malformed, Value, prefetch, tag};

/// The documents of a cohort end within this many bytes, which stay in the nearest cache.
const SPAN: usize = 8 << 10;
const MOST_DOCUMENTS: usize = 256;
/// For fewer, settling a field costs more than it saves.
const LEAST_DOCUMENTS: usize = 4;
/// A shared field's type and name have at most this many bytes.
const HEAD: usize = 32;
const WIDEST_RECORD: usize = 12;

/// A cohort's bytes, with room to read a head and a value from any place. Every place is taken
/// modulo [`SPAN`], which changes none and spares the check of bounds.
type Window = [u8; SPAN + 3 * HEAD];

/// The documents that stand back to back in some bytes, a cohort at a time.
pub struct Abreast<'a> {
    /// From the cohort's first document on, and past its last.
    bytes: &'a [u8],
    /// The documents before this cohort, and in it.
    before: usize,
    count: usize,
    /// Where each document starts, and where the last ends.
    starts: [u32; MOST_DOCUMENTS + 1],
    /// Where each document's next element starts.
    places: Places,
    /// The same, before the last field that was read as text or passed over.
    earlier_places: Places,
    passed_over: Vec<PassedFields>,
    records: [u8; WIDEST_RECORD * MOST_DOCUMENTS],
}

type Places = [u32; MOST_DOCUMENTS];

/// Fields in a row that all documents have, and that each one's own walk must read.
struct PassedFields {
    /// What the caller knows the first by.
    number: usize,
    starts: Places,
    ends: Places,
}

/// The next field of a cohort's first document, which the others may have next too.
#[derive(Clone, Copy)]
pub struct NextField<'a> {
    pub tag: u8,
    pub key: &'a [u8],
    /// From the key on, and past it.
    pub(super) ahead: &'a [u8; HEAD],
    window: &'a Window,
    head: u8x32,
}

impl<'a> Abreast<'a> {
    /// It stands before the first cohort.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes,
            before: 0,
            count: 0,
            starts: [0; _],
            places: [0; _],
            earlier_places: [0; _],
            passed_over: Vec::new(),
            records: [0; _],
        }
    }

    /// Moves to the next cohort, and says whether there is one. A large document is alone in it.
    pub fn advance(&mut self) -> Result<bool, Malformed> {
        self.bytes = &self.bytes[self.size()..];
        map_ahead(self.bytes, self.size());
        self.before += self.count;
        self.passed_over.clear();
        self.count = match self.bytes.first_chunk() {
            Some(window) => frame_small_documents(window, &mut self.starts),
            None => 0,
        };
        if self.count == 0 && !self.bytes.is_empty() {
            let document = Value::within(tag::DOCUMENT, self.bytes, MAX_DOCUMENT_BYTES)?;
            self.starts[1] = document.size() as u32;
            self.count = 1;
        }
        for (place, start) in self.places[..self.count].iter_mut().zip(&self.starts) {
            *place = start + 4;
        }
        Ok(self.count > 0)
    }

    /// The numbers of the cohort's documents among all.
    pub fn numbers(&self) -> std::ops::Range<usize> {
        self.before..self.before + self.count
    }

    /// The bytes of the cohort's documents.
    pub fn size(&self) -> usize {
        self.starts[self.count] as usize
    }

    /// The bytes of its largest document.
    pub fn largest(&self) -> usize {
        let sizes = self
            .ends()
            .zip(&self.starts)
            .map(|(end, start)| end - start);
        sizes.max().unwrap_or(0) as usize
    }

    /// Whether fields have been read, and no document has any left.
    pub fn is_finished(&self) -> bool {
        self.places[0] > 4
            && self.passed_over.is_empty()
            && self.all_places(|place, end| place + 1 == end)
    }

    #[inline(always)]
    pub fn documents(&self) -> impl Iterator<Item = Value<'a>> {
        self.starts.iter().zip(self.ends()).map(|(start, end)| {
            let (rest, size) = (&self.bytes[*start as usize..], (end - start) as usize);
            prefetch(rest, SPAN, size.min(SPAN));
            Value::checked(tag::DOCUMENT, rest, size)
        })
    }

    /// The stretches of one of the cohort's documents that are unread, in order. Each comes with
    /// the number of its first field, which for the last is `guess`.
    #[inline(always)]
    pub fn unread(&self, index: usize, guess: usize) -> impl Iterator<Item = (Cursor<'a>, usize)> {
        let index = index % MOST_DOCUMENTS;
        (0..self.passed_over.len() + 1).map(move |nth| {
            let (start, end, number) = match self.passed_over.get(nth) {
                Some(field) => (field.starts[index], field.ends[index], field.number),
                None => (self.places[index], self.starts[index + 1] - 1, guess),
            };
            (
                Cursor::between(self.bytes, start as usize, end as usize),
                number,
            )
        })
    }

    pub fn next_field(&self) -> Option<NextField<'a>> {
        if self.count < LEAST_DOCUMENTS {
            return None;
        }
        let window: &Window = self.bytes.first_chunk()?;
        let element = &window[self.places[0] as usize..];
        let head: &[u8; HEAD] = element.first_chunk()?;
        let ahead = element[1..].first_chunk()?;
        let head_lanes = u8x32::new(*head);
        let zeros = head_lanes.simd_eq(u8x32::ZERO).to_bitmask();
        let key_end = zeros.trailing_zeros() as usize;
        (1..HEAD).contains(&key_end).then(|| NextField {
            tag: head[0],
            key: &head[1..key_end],
            ahead,
            window,
            head: head_lanes,
        })
    }

    /// Reads a number, date, boolean, ObjectId or null, if all documents have the field next with
    /// the same type. Gives their bytes back to back.
    pub fn read_records(&mut self, field: NextField) -> Option<&[u8]> {
        let width = match field.tag {
            tag::NULL => self.copy_records::<1>(field).then_some(0),
            tag::BOOL => {
                let is_shared = self.copy_records::<1>(field);
                let bits = self.records[..self.count].iter().fold(0, |a, b| a | b);
                (is_shared && bits <= 1).then_some(1)
            }
            tag::INT32 => self.copy_records::<4>(field).then_some(4),
            tag::INT64 | tag::DOUBLE | tag::DATE => self.copy_records::<8>(field).then_some(8),
            tag::OBJECT_ID => self.copy_records::<12>(field).then_some(12),
            _ => None,
        }?;
        self.step_over(field, width)
            .then(|| &self.records[..width * self.count])
    }

    /// Reads a string, if all documents have the field next as one.
    #[inline(always)]
    pub fn read_texts(&mut self, field: NextField<'a>) -> Option<impl Iterator<Item = Value<'a>>> {
        if field.tag != tag::STRING || !self.pass_values(field, 4) {
            return None;
        }
        let bounds = self.earlier_places.iter().zip(&self.places[..self.count]);
        Some(bounds.map(move |(before, end)| {
            let start = *before as usize % SPAN + field.head_bytes();
            let (rest, size) = (&field.window[start..], *end as usize - start);
            prefetch(rest, SPAN + 64, size.saturating_sub(64));
            Value::checked(tag::STRING, rest, size)
        }))
    }

    /// Leaves a field for [`Self::unread`], if all documents have it next with the same type. Says
    /// whether it did.
    pub fn pass_over(&mut self, field: NextField, number: usize) -> bool {
        let is_shared = match field.tag {
            tag::DOCUMENT | tag::ARRAY => self.pass_values(field, 0),
            tag::STRING => self.pass_values(field, 4),
            tag::BINARY => self.pass_values(field, 5),
            tag::INT32 => self.pass_records(field, 4),
            tag::INT64 | tag::DOUBLE | tag::DATE | tag::TIMESTAMP => self.pass_records(field, 8),
            tag::OBJECT_ID => self.pass_records(field, 12),
            tag::DECIMAL => self.pass_records(field, 16),
            _ => false,
        };
        if !is_shared {
            return false;
        }
        match self.passed_over.last_mut() {
            Some(last) if last.ends[0] == self.earlier_places[0] => last.ends = self.places,
            _ => self.passed_over.push(PassedFields {
                number,
                starts: self.earlier_places,
                ends: self.places,
            }),
        }
        true
    }

    /// Moves into a subdocument, if all documents have the field next with the same members, and
    /// each of those `is_wanted` and can be read. Gives the subdocuments. The caller then reads
    /// every member, and calls [`Self::leave`].
    pub fn enter(
        &mut self,
        field: NextField,
        is_wanted: &mut dyn FnMut(NextField) -> bool,
    ) -> Option<impl Iterator<Item = Value<'a>> + use<'a, '_>> {
        if field.tag != tag::DOCUMENT || !self.pass_values(field, 0) {
            return None;
        }
        let (starts, ends) = (self.earlier_places, self.places);
        let step_in = |places: &mut [u32]| {
            for (place, start) in places.iter_mut().zip(&starts) {
                *place = start + field.head_bytes() as u32 + 4;
            }
        };
        // A trial goes first, since what a caller has done with some members cannot be undone.
        step_in(&mut self.places[..self.count]);
        let mut has_members = false;
        while let Some(member) = self.next_field()
            && is_wanted(member)
            && (self.read_records(member).is_some() || self.read_texts(member).is_some())
        {
            has_members = true;
        }
        let mut bounds = self.places[..self.count].iter().zip(&ends);
        if !has_members || !bounds.all(|(place, end)| place + 1 == *end) {
            self.places = starts;
            return None;
        }
        step_in(&mut self.places[..self.count]);
        let bytes = self.bytes;
        Some(self.places[..self.count].iter().map(move |place| {
            let rest = &bytes[*place as usize - 4..];
            let size = u32::from_le_bytes(*rest.first_chunk().expect("it has a length"));
            Value::checked(tag::DOCUMENT, rest, size as usize)
        }))
    }

    /// Moves past the end of the subdocuments that were entered.
    pub fn leave(&mut self) {
        for place in &mut self.places[..self.count] {
            *place += 1;
        }
    }

    /// Says whether all have the field.
    fn copy_records<const WIDTH: usize>(&mut self, field: NextField) -> bool {
        let mut differences = u8x32::ZERO;
        let records = self.records.as_chunks_mut::<WIDTH>().0;
        for (record, place) in records.iter_mut().zip(&self.places[..self.count]) {
            differences |= field.differences_at(*place);
            *record = field.value_at(*place);
        }
        field.is_shared(differences)
    }

    /// Moves past values of one width, if all have the field.
    fn pass_records(&mut self, field: NextField, width: usize) -> bool {
        self.earlier_places[..self.count].copy_from_slice(&self.places[..self.count]);
        self.copy_records::<1>(field) && self.step_over(field, width)
    }

    /// Moves past a field that all have, unless its value would not end within some document.
    #[inline(always)]
    fn step_over(&mut self, field: NextField, width: usize) -> bool {
        let step = (field.head_bytes() + width) as u32;
        if !self.all_places(|place, end| place + step < end) {
            return false;
        }
        for place in &mut self.places[..self.count] {
            *place += step;
        }
        true
    }

    /// Moves past values that open with a length, if all have the field and those are sound. All but
    /// binaries close with a zero. `uncounted` bytes of each are not in its length.
    #[inline(never)]
    fn pass_values(&mut self, field: NextField, uncounted: usize) -> bool {
        let mut differences = u8x32::ZERO;
        let mut ends = [0; MOST_DOCUMENTS];
        let last_byte_mask = if field.tag == tag::BINARY { 0 } else { 0xFF };
        let limits = self.starts[1..].iter().zip(&self.places[..self.count]);
        for (end, (limit, place)) in ends.iter_mut().zip(limits) {
            differences |= field.differences_at(*place);
            let size = u32::from_le_bytes(field.value_at(*place)) as usize + uncounted;
            let last = *place as usize + field.head_bytes() + size - 1;
            if size < 5
                || last + 1 >= *limit as usize
                || field.window[last % SPAN] & last_byte_mask != 0
            {
                return false;
            }
            *end = last as u32 + 1;
        }
        if !field.is_shared(differences) {
            return false;
        }
        self.earlier_places[..self.count].copy_from_slice(&self.places[..self.count]);
        self.places[..self.count].copy_from_slice(&ends[..self.count]);
        true
    }

    #[inline(always)]
    fn ends(&self) -> impl Iterator<Item = u32> {
        self.starts[1..=self.count].iter().copied()
    }

    /// Tests each place against the end of its document. It has no early exit, so that it runs on
    /// whole vectors.
    #[inline(always)]
    fn all_places(&self, holds: impl Fn(u32, u32) -> bool) -> bool {
        let pairs = self.ends().zip(&self.places);
        pairs.fold(true, |all, (end, place)| all & holds(*place, end))
    }
}

impl NextField<'_> {
    /// Of its type, its name and the zero after that. The minimum only tells the compiler so.
    #[inline(always)]
    fn head_bytes(self) -> usize {
        (self.key.len() + 2).min(HEAD)
    }

    #[inline(always)]
    fn differences_at(self, place: u32) -> u8x32 {
        // Over all fields, this asks for the next cohort a little at a time.
        prefetch(self.window, place as usize + SPAN, 0);
        self.head ^ u8x32::new(bytes_at(self.window, place as usize % SPAN))
    }

    #[inline(always)]
    fn value_at<const N: usize>(self, place: u32) -> [u8; N] {
        bytes_at(self.window, place as usize % SPAN + self.head_bytes())
    }

    fn is_shared(self, differences: u8x32) -> bool {
        let equal = differences.simd_eq(u8x32::ZERO).to_bitmask();
        equal.trailing_ones() as usize >= self.head_bytes()
    }
}

#[inline(always)]
fn bytes_at<const N: usize>(window: &Window, at: usize) -> [u8; N] {
    *window[at..].first_chunk().expect("the window has room")
}

/// A prefetch does nothing in a page that is not yet mapped. So this reads one byte of each stretch
/// of a file as it comes near, after a step of `passed` bytes.
fn map_ahead(bytes: &[u8], passed: usize) {
    /// Linux maps this much around a page that is read.
    const STRETCH: usize = 64 << 10;
    const AHEAD: usize = 4 * SPAN;
    if (bytes.as_ptr().addr() + AHEAD) % STRETCH < passed {
        std::hint::black_box(bytes.get(AHEAD).copied());
    }
}

/// Finds the ends of the first documents that are closed within the span, and gives their number.
fn frame_small_documents(window: &Window, starts: &mut [u32; MOST_DOCUMENTS + 1]) -> usize {
    // While documents are of one size, no step need wait for the length that the last has read.
    let stride = u32::from_le_bytes(bytes_at(window, 0)) as usize;
    let mut alike = 0;
    if stride >= 5 {
        for (document, next) in window[..SPAN].chunks_exact(stride).zip(&mut starts[1..]) {
            if document[..4] != window[..4] || document[stride - 1] != 0 {
                break;
            }
            alike += 1;
            *next = (alike * stride) as u32;
        }
    }
    let mut end = starts[alike] as usize;
    for count in alike..MOST_DOCUMENTS {
        let size = u32::from_le_bytes(bytes_at(window, end)) as usize;
        end += size;
        if size < 5 || end > SPAN || window[end - 1] != 0 {
            return count;
        }
        starts[count + 1] = end as u32;
    }
    MOST_DOCUMENTS
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use bson::doc;

    use super::*;
    use crate::document::documents;

    /// The name, type and bytes of each field of a document, in no order.
    type Fields = BTreeSet<(Vec<u8>, u8, Vec<u8>)>;

    fn rest_of(cursor: Cursor) -> Result<Fields, Malformed> {
        let owned = |(key, value): (&[u8], Value)| (key.into(), value.tag, value.bytes().into());
        let mut fields = Fields::new();
        for element in cursor {
            let (key, value) = element?;
            if value.tag == tag::DOCUMENT {
                rest_of(value.elements())?;
            }
            fields.insert(owned((key, value)));
        }
        Ok(fields)
    }

    fn read_texts<'a>(cohort: &mut Abreast<'a>, field: NextField<'a>) -> Option<Vec<Vec<u8>>> {
        let texts = cohort.read_texts(field)?;
        Some(texts.map(|text| text.bytes().into()).collect())
    }

    /// It does not walk them again, so only the cohort can find what is amiss in them.
    fn read_subdocuments(cohort: &mut Abreast, field: NextField) -> Option<Vec<Vec<u8>>> {
        let subdocuments = cohort.enter(field, &mut |_| true)?;
        let all = subdocuments.map(|it| it.bytes().into()).collect();
        while let Some(member) = cohort.next_field() {
            assert!(cohort.read_records(member).is_some() || cohort.read_texts(member).is_some());
        }
        cohort.leave();
        Some(all)
    }

    /// Each document's fields, and how many were read abreast.
    fn walk_abreast(bytes: &[u8]) -> Result<(Vec<Fields>, usize), Malformed> {
        let (mut all, mut shared) = (Vec::<Fields>::new(), 0);
        let mut cohort = Abreast::new(bytes);
        while cohort.advance()? {
            let count = cohort.numbers().len();
            all.resize(cohort.numbers().end, Fields::new());
            let own = &mut all[cohort.numbers()];
            while let Some(field) = cohort.next_field() {
                let values: Vec<Vec<u8>> = if let Some(records) = cohort.read_records(field) {
                    let width = records.len() / count;
                    Vec::from_iter((0..count).map(|at| records[at * width..][..width].into()))
                } else if let Some(subdocuments) = read_subdocuments(&mut cohort, field) {
                    subdocuments
                } else if let Some(texts) = read_texts(&mut cohort, field) {
                    texts
                } else if cohort.pass_over(field, 0) {
                    continue;
                } else {
                    break;
                };
                shared += count;
                for (fields, value) in own.iter_mut().zip(values) {
                    fields.insert((field.key.into(), field.tag, value));
                }
            }
            for (index, fields) in own.iter_mut().enumerate().filter(|_| !cohort.is_finished()) {
                for (cursor, _) in cohort.unread(index, 0) {
                    fields.extend(rest_of(cursor)?);
                }
            }
        }
        Ok((all, shared))
    }

    #[test]
    fn it_reads_and_refuses_what_the_plain_walk_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut sound = Vec::new();
        for number in 0..600 {
            let mut document = doc! {
                "_id": bson::oid::ObjectId::from_bytes([number as u8; 12]),
                "a name that just fits one head": "text".repeat(random.usize(..12)),
                "": random.bool(), "list": vec![1; random.usize(..3)],
                "binary": bson::Binary { subtype: 0.into(), bytes: vec![7; random.usize(..3)] },
                "decimal": bson::Decimal128::from_bytes([1; 16]),
                "flat": {"name": "x".repeat(random.usize(..5)), "size": number},
                "n": number, "x": 0.5, "none": null,
            };
            if number % 200 == 100 {
                document.insert("flat", doc! {"name": "x"});
            }
            if number % 250 == 249 {
                document.insert("n", "x".repeat(number as usize * 20));
            }
            sound.extend(document.to_vec().unwrap());
        }
        assert!(walk_abreast(&sound).unwrap().1 > 3000);

        for round in 0..400 {
            let mut bytes = sound.clone();
            if round > 0 {
                bytes[random.usize(..sound.len())] = [0, 1, 2, random.u8(..)][round % 4];
            }
            let plain: Result<Vec<Fields>, _> = documents(&bytes)
                .map(|document| rest_of(document?.elements()))
                .collect();
            assert!(walk_abreast(&bytes).map(|(all, _)| all) == plain, "{round}");
        }
    }
}
