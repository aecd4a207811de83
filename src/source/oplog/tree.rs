//! A document under change. Only the parts that updates reach are taken apart.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;

use super::refusal::Refusal;
use crate::document::{MAX_DOCUMENT_BYTES, Malformed, Value, close_document, open_document, tag};

#[derive(Debug, Default)]
pub enum EditedValue {
    Whole(u8, Bytes),
    Document(EditedFields),
    Array(EditedElements),
    /// Its subtype and content. It is not `complete` after a change that starts past its end.
    Binary {
        subtype: u8,
        content: Vec<u8>,
        complete: bool,
    },
    /// An update went into a value that the dump holds in a later shape. The later write that gave
    /// it that shape must follow, and replace this.
    #[default]
    Unknown,
}

/// A value, after its rank in its document.
type Ranked = (usize, EditedValue);

#[derive(Debug, Default)]
pub struct EditedFields {
    by_key: HashMap<Box<[u8]>, Ranked>,
    /// Fields whose key an earlier field has. Updates do not reach them.
    repeats: Vec<(Box<[u8]>, Ranked)>,
    ranks: usize,
}

impl EditedFields {
    /// A field that is not there is added last.
    pub fn entry(&mut self, key: &[u8], new: impl FnOnce() -> EditedValue) -> &mut EditedValue {
        self.ranks += 1;
        &mut self
            .by_key
            .entry(key.into())
            .or_insert_with(|| (self.ranks, new()))
            .1
    }

    pub fn get(&mut self, key: &[u8]) -> Option<&mut EditedValue> {
        self.by_key.get_mut(key).map(|(_, node)| node)
    }

    pub fn remove(&mut self, key: &[u8]) {
        self.by_key.remove(key);
    }
}

/// Positions below `len` that have no node hold null, so a far position costs nothing until it is
/// written.
#[derive(Debug, Default)]
pub struct EditedElements {
    nodes: BTreeMap<usize, EditedValue>,
    len: usize,
}

impl EditedElements {
    pub fn entry(
        &mut self,
        position: usize,
        new: impl FnOnce() -> EditedValue,
    ) -> &mut EditedValue {
        self.len = self.len.max(position + 1);
        self.nodes.entry(position).or_insert_with(new)
    }

    pub fn get(&mut self, position: usize) -> Option<&mut EditedValue> {
        self.nodes.get_mut(&position)
    }

    pub fn resize(&mut self, len: usize) {
        self.nodes.split_off(&len);
        self.len = len;
    }
}

impl EditedValue {
    pub const NULL: Self = Self::Whole(tag::NULL, Bytes::new());

    /// `value` lies within `owner`.
    pub fn within(owner: &Bytes, value: Value) -> Self {
        Self::Whole(value.tag, owner.slice_ref(value.bytes()))
    }

    /// Takes a document, array or binary apart by one level.
    pub fn open(&mut self) -> Result<&mut Self, Malformed> {
        let Self::Whole(tag @ (tag::DOCUMENT | tag::ARRAY | tag::BINARY), bytes) = self else {
            return Ok(self);
        };
        let value = Value::read(*tag, bytes)?;
        *self = match value.tag {
            tag::BINARY => Self::Binary {
                subtype: bytes[4],
                content: value.bytes()[5..].to_vec(),
                complete: true,
            },
            tag::ARRAY => {
                let nodes = value
                    .elements()
                    .enumerate()
                    .map(|(at, element)| Ok((at, Self::within(bytes, element?.1))));
                let nodes = nodes.collect::<Result<BTreeMap<_, _>, _>>()?;
                Self::Array(EditedElements {
                    len: nodes.len(),
                    nodes,
                })
            }
            _ => {
                let mut fields = EditedFields::default();
                for element in value.elements() {
                    let (key, value) = element?;
                    if fields.by_key.contains_key(key) {
                        fields.ranks += 1;
                        fields
                            .repeats
                            .push((key.into(), (fields.ranks, Self::within(bytes, value))));
                    } else {
                        fields.entry(key, || Self::within(bytes, value));
                    }
                }
                Self::Document(fields)
            }
        };
        Ok(self)
    }

    /// The document as BSON.
    pub fn into_bytes(self) -> Result<Bytes, Refusal> {
        if let Self::Whole(_, bytes) = self {
            return Ok(bytes);
        }
        let mut out = Vec::new();
        self.write(&mut out)?;
        Ok(out.into())
    }

    /// Writes the value, and gives its type.
    fn write(&self, out: &mut Vec<u8>) -> Result<u8, Refusal> {
        match self {
            Self::Whole(tag, bytes) => {
                out.extend_from_slice(bytes);
                Ok(*tag)
            }
            Self::Document(EditedFields {
                by_key, repeats, ..
            }) => {
                let mut fields: Vec<_> = by_key
                    .iter()
                    .chain(repeats.iter().map(|(key, field)| (key, field)))
                    .collect();
                fields.sort_unstable_by_key(|(_, (rank, _))| *rank);
                let start = open_document(out);
                for (key, (_, node)) in fields {
                    node.write_element(key, out)?;
                }
                close_document(out, start);
                Ok(tag::DOCUMENT)
            }
            Self::Array(EditedElements { nodes, len }) => {
                let start = open_document(out);
                let null = Self::NULL;
                for position in 0..*len {
                    let node = nodes.get(&position).unwrap_or(&null);
                    node.write_element(itoa::Buffer::new().format(position).as_bytes(), out)?;
                }
                close_document(out, start);
                Ok(tag::ARRAY)
            }
            Self::Binary {
                subtype,
                content,
                complete: true,
            } => {
                out.extend_from_slice(&(content.len() as u32).to_le_bytes());
                out.push(*subtype);
                out.extend_from_slice(content);
                Ok(tag::BINARY)
            }
            Self::Binary { .. } | Self::Unknown => Err(Refusal(
                "the updates of its document do not fit the dump's copy",
            )),
        }
    }

    fn write_element(&self, key: &[u8], out: &mut Vec<u8>) -> Result<(), Refusal> {
        let start = out.len();
        out.push(0);
        out.extend_from_slice(key);
        out.push(0);
        out[start] = self.write(out)?;
        if out.len() < MAX_DOCUMENT_BYTES {
            Ok(())
        } else {
            Err(Refusal("it makes a document of over 64 MiB"))
        }
    }
}
