//! Lists and structs, taken apart into their leaves with Parquet's repetition and definition
//! levels.

use super::batch::{Leaf, text_record};
use super::convert::{self, Misfit, Written};
use super::terms::ConversionTerms;
use crate::append::Append;
use crate::document::json::JsonWriter;
use crate::document::{Kind, LegacyUuid, Malformed, Value, spell, tag};
use crate::plan::Reason;
use crate::target::{StructField, Type};

/// Writes the whole value or, if any part of it has no place in the type, nothing.
pub(super) fn write(
    ty: &Type,
    value: Value,
    legacy_uuid: Option<LegacyUuid>,
    leaves: &mut [Leaf],
) -> Written {
    let mut writer = Writer {
        json: JsonWriter {
            legacy_uuid,
            ..JsonWriter::default()
        },
        leaves,
        undo: Vec::new(),
    };
    writer.undo.extend(
        writer
            .leaves
            .iter()
            .map(|leaf| (leaf.definitions.len(), leaf.data.len())),
    );
    match writer.part(ty, Some(value), 0, Levels::default()) {
        Ok(_) => Ok(Ok(())),
        Err(NativeFault::Malformed) => Err(Malformed),
        Err(NativeFault::Misfit(reason)) => {
            for (leaf, (levels, data)) in writer.leaves.iter_mut().zip(writer.undo) {
                leaf.repetitions.truncate(levels);
                leaf.definitions.truncate(levels);
                leaf.data.truncate(data);
            }
            Ok(Err(Misfit::Null(reason)))
        }
    }
}

enum NativeFault {
    Malformed,
    Misfit(Reason),
}

impl From<Malformed> for NativeFault {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

#[derive(Clone, Copy, Default)]
struct Levels {
    repetition: u8,
    definition: u8,
    /// The enclosing lists.
    lists: u8,
}

impl Levels {
    /// Those of a list's element. A list adds two definition levels: not null, and not empty.
    fn of_element(self, index: usize) -> Self {
        let lists = self.lists + 1;
        Self {
            repetition: if index == 0 { self.repetition } else { lists },
            definition: self.definition + 2,
            lists,
        }
    }

    fn defined(self) -> Self {
        Self {
            definition: self.definition + 1,
            ..self
        }
    }
}

struct Writer<'l> {
    json: JsonWriter,
    leaves: &'l mut [Leaf],
    undo: Vec<(usize, usize)>,
}

impl Writer<'_> {
    /// Writes to the leaves from `leaf` on, and gives the number of the first leaf after this
    /// type's.
    #[inline(always)]
    fn part(
        &mut self,
        ty: &Type,
        value: Option<Value>,
        leaf: usize,
        levels: Levels,
    ) -> Result<usize, NativeFault> {
        let kind = value.map_or(Kind::Null, |value| Kind::of(value, self.json.legacy_uuid));
        let Some(value) = value.filter(|_| kind != Kind::Null) else {
            return Ok(self.absent(ty, leaf, levels));
        };
        let data = &mut self.leaves[leaf].data;
        match (ty, kind) {
            (Type::List { element }, Kind::Array | Kind::Vector) => {
                return self.list(element, value, leaf, levels);
            }
            (Type::Struct { fields }, Kind::Document) => {
                return self.fields(fields, value, leaf, levels.defined());
            }
            (Type::Double, Kind::Double) => data.put(value.fixed::<8>()),
            (Type::Date, Kind::Date) => data.put(value.fixed::<8>()),
            (Type::String, Kind::String) => text_record(data, value.text()),
            (Type::String, Kind::ObjectId) => text_record(data, &spell::object_id(value.fixed())),
            (Type::Binary, Kind::Binary) if value.binary().0 == 0 => {
                text_record(data, value.binary().1)
            }
            _ if ty.own_kinds().has(kind) && *ty != Type::Binary => {
                convert::scalar(ty, value, kind, self.json, ConversionTerms::default(), data)
                    .map_err(NativeFault::Misfit)?;
            }
            _ => return Err(NativeFault::Misfit(Reason::Unmapped)),
        }
        Ok(self.mark(leaf, levels.defined()))
    }

    fn list(
        &mut self,
        element: &Type,
        value: Value,
        leaf: usize,
        levels: Levels,
    ) -> Result<usize, NativeFault> {
        let mut end = None;
        if value.tag == tag::ARRAY {
            for (index, item) in value.elements().enumerate() {
                end = Some(self.part(element, Some(item?.1), leaf, levels.of_element(index))?);
            }
        } else if let Some(vector) = value
            .vector()
            .filter(|_| *element == Type::Double && levels.definition == 0)
        {
            for (index, number) in vector.numbers().enumerate() {
                self.leaves[leaf].data.put(number.to_le_bytes());
                end = Some(self.mark(leaf, levels.of_element(index).defined()));
            }
        } else {
            return Err(NativeFault::Misfit(Reason::Unmapped));
        }
        Ok(end.unwrap_or_else(|| self.absent(element, leaf, levels.defined())))
    }

    /// Fields mostly come in the type's order. Where they do not, each is looked up.
    fn fields(
        &mut self,
        fields: &[StructField],
        value: Value,
        mut leaf: usize,
        levels: Levels,
    ) -> Result<usize, NativeFault> {
        let (mut in_order, mut found) = (value.elements().peekable(), 0);
        for field in fields {
            let next = in_order
                .next_if(|next| next.is_ok_and(|(key, _)| key == field.key.0))
                .transpose()?;
            let inner = match next {
                Some((_, inner)) => Some(inner),
                None => value.get(&field.key.0)?,
            };
            found += usize::from(inner.is_some_and(|inner| Kind::of(inner, None) != Kind::Null));
            leaf = self.part(&field.ty, inner, leaf, levels)?;
        }
        let is_value = |element: &Result<(&[u8], Value), Malformed>| {
            element.is_ok_and(|(_, inner)| Kind::of(inner, None) != Kind::Null)
        };
        if in_order.peek().is_some() && value.elements().filter(is_value).count() != found {
            return Err(NativeFault::Misfit(Reason::Unmapped));
        }
        Ok(leaf)
    }

    fn absent(&mut self, ty: &Type, leaf: usize, levels: Levels) -> usize {
        match ty {
            Type::List { element } => self.absent(element, leaf, levels),
            Type::Struct { fields } => fields
                .iter()
                .fold(leaf, |leaf, field| self.absent(&field.ty, leaf, levels)),
            _ => self.mark(leaf, levels),
        }
    }

    #[inline(always)]
    fn mark(&mut self, leaf: usize, levels: Levels) -> usize {
        self.leaves[leaf].repetitions.push(levels.repetition);
        self.leaves[leaf].definitions.push(levels.definition);
        leaf + 1
    }
}
