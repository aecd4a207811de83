//! Whether a cell holds a value exactly.

use super::respelled;
use crate::document::Kind;
use crate::plan::Cell;
use crate::target::{StructField, Type};
use crate::verify::input::spell::{Speller, object_id_digits};
use crate::verify::input::{InputValue, Number, Refused, ValueType};
use crate::verify::tables::{Datum, StoredCells};

/// The kind of the values that a column of this type holds as they are.
pub fn plain_kind(ty: &Type) -> Option<Kind> {
    Some(match ty {
        Type::Int { .. } => Kind::Int,
        Type::Double => Kind::Double,
        Type::Bool => Kind::Bool,
        Type::Date => Kind::Date,
        Type::String => Kind::String,
        Type::ObjectId => Kind::ObjectId,
        _ => return None,
    })
}

/// Whether a value is of its column's [`plain_kind`], and this row has it. That is a shortcut for
/// nearly all values, and [`holds`] decides of the others.
#[inline(always)]
pub fn holds_plainly(cells: &StoredCells, row: usize, value: InputValue, kind: Kind) -> bool {
    match value.ty {
        ValueType::Int32 | ValueType::Int64 => {
            kind == Kind::Int && cells.has_int(row, value.integer())
        }
        ValueType::Double => kind == Kind::Double && cells.has_double(row, value.double()),
        ValueType::Boolean => kind == Kind::Bool && cells.has_int(row, value.bytes[0].into()),
        ValueType::DateTime => {
            let micros = value.integer().checked_mul(1000);
            kind == Kind::Date && micros.is_some_and(|micros| cells.has_int(row, micros))
        }
        ValueType::String => kind == Kind::String && cells.has_bytes(row, value.text()),
        ValueType::ObjectId => {
            kind == Kind::ObjectId
                && cells.has_bytes(row, object_id_digits(value.word()).as_flattened())
        }
        _ => false,
    }
}

/// What a scalar column of this type holds for a value, if it can hold it exactly.
#[inline(always)]
pub fn expected<'a>(
    value: InputValue<'a>,
    ty: &Type,
    speller: Speller,
    scratch: &'a mut Vec<u8>,
) -> Result<Option<Datum<'a>>, Refused> {
    Ok(Some(match (ty, value.ty) {
        (Type::String, _) | (Type::ObjectId, ValueType::ObjectId) => {
            Datum::Bytes(speller.text(value, scratch)?)
        }
        (Type::Int { .. }, ValueType::Int32 | ValueType::Int64) => Datum::Int(value.integer()),
        (Type::Double, ValueType::Double) => Datum::double(value.double()),
        (Type::Bool, ValueType::Boolean) => Datum::Int(value.bytes[0].into()),
        (Type::Date, ValueType::DateTime) => {
            return Ok(value.integer().checked_mul(1000).map(Datum::Int));
        }
        (Type::Binary, ValueType::Binary) => Datum::Bytes(value.content()),
        (Type::Uuid, ValueType::Binary) if value.uuid(speller.legacy_uuid).is_some() => {
            Datum::Bytes(speller.text(value, scratch)?)
        }
        (Type::Json, _) => Datum::Bytes(json(value, speller, scratch)?),
        _ => return Ok(converted(value, ty)),
    }))
}

fn json<'a>(
    value: InputValue,
    speller: Speller,
    out: &'a mut Vec<u8>,
) -> Result<&'a [u8], Refused> {
    out.clear();
    let Some(numbers) = (value.ty == ValueType::Binary)
        .then(|| value.vector())
        .flatten()
    else {
        speller.json(out, value)?;
        return Ok(out);
    };
    out.push(b'[');
    for (index, bytes) in numbers.enumerate() {
        out.extend_from_slice(if index > 0 { b"," } else { b"" });
        Speller {
            extended: false,
            ..speller
        }
        .json(
            out,
            InputValue {
                ty: ValueType::Double,
                bytes: &bytes,
            },
        )?;
    }
    out.push(b']');
    Ok(out)
}

fn converted<'a>(value: InputValue<'a>, ty: &Type) -> Option<Datum<'a>> {
    let kind = value.kind(None);
    let text = || {
        (kind == Kind::String)
            .then(|| str::from_utf8(value.text()).ok())
            .flatten()
    };
    Some(match ty {
        Type::Int { .. } => Datum::Int(Number::of(value)?.units(0)?.try_into().ok()?),
        Type::Double if kind == Kind::Int => Datum::double(
            Some(value.integer() as f64)
                .filter(|double| *double as i128 == value.integer().into())?,
        ),
        Type::Double => Datum::double(Number::of(value)?.double()?),
        Type::Decimal { .. } if ty.is_wide_decimal() => Datum::Wide(Number::of(value)?.reduced()),
        Type::Decimal { scale, .. } => Datum::Units(Number::of(value)?.units(*scale)?),
        Type::Date | Type::MicroDate | Type::Day => respelled::date(value, ty, &[], false)?.0,
        Type::Bool if matches!(kind, Kind::Int | Kind::Double) => {
            Datum::Int(Number::of(value)?.units(0)?.try_into().ok()?)
        }
        Type::Bool => Datum::Int(text()?.parse::<bool>().ok()?.into()),
        Type::ObjectId => Datum::Bytes(
            text()
                .filter(|text| bson::oid::ObjectId::parse_str(text).is_ok())?
                .as_bytes(),
        ),
        Type::Uuid => Datum::Bytes(
            text()
                .filter(|text| bson::Uuid::parse_str(text).is_ok())?
                .as_bytes(),
        ),
        _ => return None,
    })
}

/// Whether `found`, which is one of `cells`, is the value.
#[inline(always)]
pub fn holds(
    (cells, found): (&StoredCells, Datum),
    value: InputValue,
    ty: &Type,
    speller: Speller,
    scratch: &mut Vec<u8>,
) -> Result<bool, Refused> {
    if let Datum::List(..) | Datum::Struct(_) = found {
        return Native { speller, scratch }.holds(cells, found, value, ty);
    }
    let expected = expected(value, ty, speller, scratch)?;
    Ok(expected.is_some_and(|expected| is_same(expected, found, value)))
}

/// Whether a cell has what is expected of it for this value.
#[inline(always)]
pub fn is_same(expected: Datum, found: Datum, value: InputValue) -> bool {
    // A decimal or a string that is -0 is a number like any other, and equals 0.
    let is_zero = |datum| matches!(datum, Datum::Double(bits) if bits << 1 == 0);
    expected.equals(found) || (value.ty != ValueType::Double && is_zero(found) && is_zero(expected))
}

struct Native<'s> {
    speller: Speller,
    scratch: &'s mut Vec<u8>,
}

impl Native<'_> {
    fn holds(
        &mut self,
        cells: &StoredCells,
        found: Datum,
        value: InputValue,
        ty: &Type,
    ) -> Result<bool, Refused> {
        match (ty, found, value.ty) {
            (Type::List { element }, Datum::List(start, end), ValueType::Array) => {
                let mut rows = start..end;
                for field in value.fields() {
                    let Some(row) = rows.next() else {
                        return Ok(false);
                    };
                    if !self.part(&cells.children[0], row, field?.1, element)? {
                        return Ok(false);
                    }
                }
                Ok(rows.is_empty())
            }
            (Type::List { element }, Datum::List(start, end), ValueType::Binary) => {
                let Some(numbers) = value
                    .vector()
                    .filter(|numbers| numbers.len() == end - start)
                else {
                    return Ok(false);
                };
                for (row, bytes) in (start..).zip(numbers) {
                    if !self.part(
                        &cells.children[0],
                        row,
                        InputValue {
                            ty: ValueType::Double,
                            bytes: &bytes,
                        },
                        element,
                    )? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            (Type::Struct { fields }, Datum::Struct(row), ValueType::EmbeddedDocument) => {
                self.members(&cells.children, row, value, fields)
            }
            _ => Ok(false),
        }
    }

    fn members(
        &mut self,
        members: &[StoredCells],
        row: usize,
        value: InputValue,
        fields: &[StructField],
    ) -> Result<bool, Refused> {
        let (mut next, mut held) = (0, 0);
        for field in value.fields() {
            let (key, inner) = field?;
            if inner.is_null() {
                continue;
            }
            let Some(index) = (next..fields.len())
                .chain(0..next)
                .find(|index| fields[*index].key.0 == key)
            else {
                return Ok(false);
            };
            // Only a key that is out of order can be a repeat, which one member cannot stand for.
            let is_repeat = index < next
                && value
                    .field(key)?
                    .is_some_and(|first| !std::ptr::eq(first.bytes, inner.bytes));
            if is_repeat || !self.part(&members[index], row, inner, &fields[index].ty)? {
                return Ok(false);
            }
            (next, held) = (next.max(index + 1), held + 1);
        }
        Ok(held == members.len()
            || held
                == members
                    .iter()
                    .filter(|member| member.get(row) != Datum::Null)
                    .count())
    }

    #[inline(always)]
    fn part(
        &mut self,
        cells: &StoredCells,
        row: usize,
        value: InputValue,
        ty: &Type,
    ) -> Result<bool, Refused> {
        let found = cells.get(row);
        if value.is_null() {
            return Ok(found == Datum::Null);
        }
        // Nothing records the subtype of a binary inside a native value.
        let keeps_subtype =
            || *ty != Type::Binary || (value.ty == ValueType::Binary && value.subtype() == 0);
        Ok(holds((cells, found), value, ty, self.speller, self.scratch)? && keeps_subtype())
    }
}

/// Whether `found` is what a text cell keeps of a text that overflows.
pub fn is_nearest_text(found: Datum, text: &[u8], cell: &Cell) -> bool {
    let limits = cell.limits.as_deref();
    let (mut room, keeps_nul) = limits.map_or((usize::MAX, true), |limits| {
        (limits.text_bytes, limits.nul_in_text)
    });
    let text = String::from_utf8_lossy(text);
    let letters = text.chars().map(|letter| {
        if letter == '\0' && !keeps_nul {
            '\u{FFFD}'
        } else {
            letter
        }
    });
    let nearest: String = (letters.take(cell.length.unwrap_or(usize::MAX)))
        .take_while(|letter| {
            room.checked_sub(letter.len_utf8())
                .map(|left| room = left)
                .is_some()
        })
        .collect();
    found == Datum::Bytes(nearest.as_bytes())
}

/// Whether a cell has no excuse for lacking a copy of this value.
pub fn must_fit(expected: Datum, cell: &Cell) -> bool {
    let limits = cell.limits.as_deref();
    match (expected, &cell.ty) {
        (Datum::Int(int), Type::Int { bits }) => *bits == 64 || i32::try_from(int).is_ok(),
        (Datum::Int(int), Type::Bool) => matches!(int, 0 | 1),
        (Datum::Int(held), Type::Date | Type::MicroDate | Type::Day) => {
            let millis = match cell.ty {
                Type::Day => held.saturating_mul(86_400_000),
                _ => held.div_euclid(1000),
            };
            limits.is_none_or(|limits| (limits.dates.0..=limits.dates.1).contains(&millis))
        }
        (Datum::Double(bits), _) => {
            limits.is_none() || bits == 0 || f64::from_bits(bits).is_normal()
        }
        (Datum::Units(units), Type::Decimal { precision, .. }) => {
            units.unsigned_abs() < 10u128.pow(*precision)
        }
        (Datum::Bytes(text), Type::String) => is_nearest_text(expected, text, cell),
        (Datum::Bytes(bytes), Type::Binary) => {
            limits.is_none_or(|limits| bytes.len() <= limits.binary_bytes)
        }
        (Datum::Bytes(_), Type::Json) => limits.is_none(),
        (Datum::Bytes(_), _) => true,
        _ => false,
    }
}
