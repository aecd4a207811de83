//! The fingerprints of one chunk's keys.

use super::ascending::AscendingKeys;
use super::fingerprint;
use super::fingerprint_store::BucketedRun;
use super::key_scope::KeyScope;
use crate::document::{Abreast, AlikeWriter, Kind, LegacyUuid, Malformed, Value, tag};
use crate::mapping::{Path, Step};

/// Stands for a document that has no `_id`, and so repeats none.
const NO_ID: u128 = 0;

/// Collects the keys of one chunk.
pub struct KeyRun<'a> {
    /// `None` for `_id` as the server compares it, rather than as a column spells it.
    paths: Option<&'a [Path]>,
    is_id: bool,
    scope: KeyScope,
    legacy_uuid: Option<LegacyUuid>,
    fingerprints: KeyCollector,
    keys: u64,
    incomplete: bool,
    first_without_id: Option<u64>,
    longest_json: usize,
    text: Vec<u8>,
}

impl<'a> KeyRun<'a> {
    /// For the key that the tables will have. Where that is `_id`, a document without one gives its
    /// `id` instead, which is the key if no document has an `_id`.
    pub fn new(paths: &'a [Path], legacy_uuid: Option<LegacyUuid>) -> Self {
        Self {
            paths: Some(paths),
            is_id: paths == [Path::field("_id")],
            legacy_uuid,
            ..Self::of_stored_ids()
        }
    }

    /// For the documents that a server would refuse as duplicates.
    pub fn of_stored_ids() -> Self {
        Self {
            paths: None,
            is_id: false,
            scope: KeyScope::default(),
            legacy_uuid: None,
            fingerprints: KeyCollector::default(),
            keys: 0,
            incomplete: false,
            first_without_id: None,
            longest_json: 0,
            text: Vec::new(),
        }
    }

    pub fn within(self, scope: KeyScope) -> Self {
        Self { scope, ..self }
    }

    /// Adds the keys of a cohort, if they are these records of its documents' `_id`s.
    pub(super) fn add_ids(&mut self, tag: u8, records: &[u8]) {
        if !self.is_id || self.incomplete || self.scope.is_set() {
            return;
        }
        let narrow = |int| fingerprint::of_int(i32::from_le_bytes(int).into());
        let wide = |int| fingerprint::of_int(i64::from_le_bytes(int));
        self.keys += match tag {
            tag::OBJECT_ID => self.fingerprints.extend(records, fingerprint::of_object_id),
            tag::INT32 => self.fingerprints.extend(records, narrow),
            tag::INT64 => self.fingerprints.extend(records, wide),
            _ => 0,
        };
    }

    /// Adds the keys of the next cohort, unless [`Self::add_ids`] has.
    #[inline(never)]
    pub(super) fn add_cohort(&mut self, cohort: &Abreast) -> Result<(), Malformed> {
        if self.keys != cohort.numbers().start as u64 {
            return Ok(());
        }
        let added = self.add_subdocuments(cohort)?;
        for document in cohort.documents().skip(added) {
            self.add(document)?;
        }
        Ok(())
    }

    /// Adds `_id`s for as long as they are subdocuments, and gives their number. All are spelled
    /// before any is hashed, since reading bytes that were just written stalls the processor.
    fn add_subdocuments(&mut self, cohort: &Abreast) -> Result<usize, Malformed> {
        let is_subdocument = |id: &Value| id.tag == tag::DOCUMENT;
        let ids = cohort.documents().map(Value::leading_id);
        let mut ids = ids.map_while(|id| id.filter(is_subdocument)).peekable();
        let Some(first) = ids.peek().filter(|_| self.is_id && !self.incomplete) else {
            return Ok(0);
        };
        let writer = AlikeWriter::new(fingerprint::writer(self.legacy_uuid), *first);
        self.text.clear();
        let mut spans = Vec::with_capacity(cohort.numbers().len());
        for id in ids {
            let start = self.text.len();
            writer.write(&mut self.text, id)?;
            spans.push(start..self.text.len());
        }
        for span in &spans {
            self.longest_json = self.longest_json.max(span.len());
            let fingerprint = fingerprint::of_spelling(&self.text[span.clone()]);
            self.fingerprints.push(self.scope.apply(fingerprint));
        }
        self.keys += spans.len() as u64;
        Ok(spans.len())
    }

    #[inline(always)]
    pub fn add(&mut self, document: Value) -> Result<(), Malformed> {
        if self.incomplete {
            return Ok(());
        }
        let fingerprint = match document.leading_id().filter(|_| self.is_id) {
            Some(id) if id.tag == tag::OBJECT_ID => Some(fingerprint::of_object_id(id.fixed())),
            Some(id) if matches!(id.tag, tag::INT32 | tag::INT64) => {
                Some(fingerprint::of_int(id.int()))
            }
            Some(id) if matches!(id.tag, tag::STRING | tag::DOCUMENT | tag::BINARY) => {
                Some(self.of_value(id)?)
            }
            _ => self.fingerprint(document.onward())?,
        };
        match fingerprint {
            Some(NO_ID) => self.fingerprints.push(NO_ID),
            Some(fingerprint) => self.fingerprints.push(self.scope.apply(fingerprint)),
            None => self.incomplete = true,
        }
        self.keys += u64::from(fingerprint.is_some());
        Ok(())
    }

    #[inline(never)]
    fn fingerprint(&mut self, onward: &[u8]) -> Result<Option<u128>, Malformed> {
        let document = Value::read(tag::DOCUMENT, onward)?;
        let Some(paths) = self.paths else {
            let id = document.get(b"_id")?;
            return id.map_or(Ok(NO_ID), fingerprint::of_typed_value).map(Some);
        };
        let mut whole = None;
        for path in paths {
            let mut found = find(document, path)?;
            if found.is_none() && self.is_id {
                self.first_without_id.get_or_insert(self.keys);
                found = document
                    .get(b"id")?
                    .filter(|id| Kind::of(*id, None) != Kind::Null);
            }
            let Some(value) = found else {
                return Ok(None);
            };
            let fingerprint = self.of_value(value)?;
            whole = Some(whole.map_or(fingerprint, |first| {
                fingerprint::of_pair(first, fingerprint)
            }));
        }
        Ok(whole)
    }

    #[inline(always)]
    fn of_value(&mut self, value: Value) -> Result<u128, Malformed> {
        let fingerprint = fingerprint::of_value(value, self.legacy_uuid, &mut self.text)?;
        if value.tag == tag::DOCUMENT {
            self.longest_json = self.longest_json.max(self.text.len());
        }
        Ok(fingerprint)
    }

    /// Sorts the keys into buckets unless they ascend, which is work for the chunk's own thread.
    pub fn finish(self) -> ChunkKeys {
        let first_missing = self.incomplete.then_some(self.keys);
        ChunkKeys {
            first_missing,
            first_without_id: self.first_without_id,
            longest_json: self.longest_json,
            keys: self.fingerprints.finish(),
        }
    }
}

#[inline(always)]
fn find<'a>(mut value: Value<'a>, path: &Path) -> Result<Option<Value<'a>>, Malformed> {
    for step in &path.0 {
        let (Step::Field(key), tag::DOCUMENT) = (step, value.tag) else {
            return Ok(None);
        };
        let Some(inner) = value.get(&key.0)? else {
            return Ok(None);
        };
        value = inner;
    }
    Ok((Kind::of(value, None) != Kind::Null).then_some(value))
}

#[derive(Default)]
struct KeyCollector {
    ascending: AscendingKeys,
    /// All of them instead, once one is out of order.
    unsorted: Vec<u128>,
}

impl KeyCollector {
    #[inline(always)]
    fn push(&mut self, fingerprint: u128) {
        if self.unsorted.is_empty() && self.ascending.push(fingerprint) {
            return;
        }
        if self.unsorted.len() == self.unsorted.capacity() {
            self.grow();
        }
        self.unsorted.push(fingerprint);
    }

    /// Pushes the fingerprint of each record, and gives their number.
    fn extend<const N: usize>(&mut self, records: &[u8], of: impl Fn([u8; N]) -> u128) -> u64 {
        let records = records.as_chunks().0;
        let mut ascending = 0;
        if self.unsorted.is_empty() {
            ascending = self.ascending.extend(records.iter().map(|it| of(*it)));
        }
        let others = &records[ascending..];
        if others.len() > self.unsorted.capacity() - self.unsorted.len() {
            self.grow();
        }
        self.unsorted.extend(others.iter().map(|it| of(*it)));
        records.len() as u64
    }

    /// In large steps: pages that stay untouched cost nothing, while each copy fills fresh ones.
    #[cold]
    fn grow(&mut self) {
        self.unsorted
            .extend(std::mem::take(&mut self.ascending).held());
        self.unsorted.reserve(7 * self.unsorted.len().max(256));
    }

    fn finish(self) -> ChunkFingerprints {
        if self.unsorted.is_empty() {
            return ChunkFingerprints::Ascending(self.ascending);
        }
        let all = self
            .unsorted
            .iter()
            .enumerate()
            .map(|(index, fingerprint)| (*fingerprint, index as u32));
        ChunkFingerprints::Unsorted(BucketedRun::new(
            all.filter(|(fingerprint, _)| *fingerprint != NO_ID),
        ))
    }
}

pub(super) enum ChunkFingerprints {
    Ascending(AscendingKeys),
    /// Tagged with their documents' numbers in the chunk.
    Unsorted(BucketedRun),
}

/// The keys of one chunk.
pub struct ChunkKeys {
    pub(super) keys: ChunkFingerprints,
    pub(super) first_missing: Option<u64>,
    pub(super) first_without_id: Option<u64>,
    pub(super) longest_json: usize,
}

impl ChunkKeys {
    /// The values at a path, in the documents that have one, and their number.
    pub fn at_path<'d>(
        documents: impl Iterator<Item = Result<Value<'d>, Malformed>>,
        path: &Path,
        scope: KeyScope,
        legacy_uuid: Option<LegacyUuid>,
    ) -> Result<(Self, u64), Malformed> {
        let mut all = Vec::new();
        let mut text = Vec::new();
        for document in documents {
            if let Some(value) = find(document?, path)? {
                all.push(scope.apply(fingerprint::of_value(value, legacy_uuid, &mut text)?));
            }
        }
        Ok((Self::of(&all), all.len() as u64))
    }

    pub fn of(all: &[u128]) -> Self {
        let mut fingerprints = KeyCollector::default();
        all.iter()
            .for_each(|fingerprint| fingerprints.push(*fingerprint));
        Self {
            keys: fingerprints.finish(),
            first_missing: None,
            first_without_id: None,
            longest_json: 0,
        }
    }
}
