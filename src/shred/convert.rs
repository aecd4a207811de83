//! A value as the record of a cell's type: exactly, or not at all.

use std::borrow::Cow;

use super::batch::{text_record, with_length};
use super::terms::ConversionTerms;
use super::{dates, json_text};
use crate::append::Append;
use crate::document::json::JsonWriter;
use crate::document::{Decimal, Kind, Malformed, Value, spell};
use crate::mapping::Spelling;
use crate::plan::{Cell, Reason, Subtype};
use crate::target::{Type, ValueLimits};

/// Why a value overflows, and what its cell keeps.
#[derive(Debug, Clone, Copy)]
pub(super) enum Misfit {
    /// Nothing; whatever was written is to be taken back.
    Null(Reason),
    /// The nearest text, which has been written.
    Nearest(Reason),
}

pub(super) type Written = Result<Result<(), Misfit>, Malformed>;

pub(super) fn write(
    cell: &Cell,
    value: Value,
    kind: Kind,
    json: JsonWriter,
    out: &mut Vec<u8>,
) -> Written {
    let limits = cell.limits.as_deref();
    let start = out.len();
    let outcome = match &cell.ty {
        Type::String if kind == Kind::String => return Ok(text(cell, value.text(), out)),
        Type::String => {
            with_length(out, |out| json.write_text(out, value))?;
            return Ok(if limits.is_some() {
                text(cell, &out.split_off(start)[4..], out)
            } else {
                Ok(())
            });
        }
        Type::Json => {
            with_length(out, |out| write_json(cell, value, kind, json, out))?;
            limits.map_or(Ok(Ok(())), |limits| {
                json_text::check(value, &out[start + 4..], limits)
            })?
        }
        Type::Binary => binary(cell, value, kind, out),
        // A key's text must be its number's only spelling, or two keys could become one.
        Type::Int { .. }
            if cell.required
                && kind == Kind::String
                && spell::parse_int(value.text()).is_none() =>
        {
            Err(Reason::Inexact)
        }
        ty => scalar(ty, value, kind, json, ConversionTerms::of(cell), out),
    };
    Ok(outcome.map_err(Misfit::Null))
}

fn write_json(
    cell: &Cell,
    value: Value,
    kind: Kind,
    json: JsonWriter,
    out: &mut Vec<u8>,
) -> Result<(), Malformed> {
    let reads_text = kind == Kind::String && cell.parse.contains(&Spelling::Json);
    if reads_text && json_text::write_held(value.text(), out) {
        return Ok(());
    }
    if kind == Kind::Vector
        && let Some(vector) = value.vector()
    {
        return JsonWriter::write_vector(out, vector);
    }
    json.write(out, value)
}

pub(super) fn whole_document(cell: &Cell, document: Value, out: &mut Vec<u8>) -> Written {
    let start = out.len();
    with_length(out, |out| JsonWriter::CANONICAL.write(out, document))?;
    let is_too_long = cell
        .limits
        .as_ref()
        .is_some_and(|limits| out.len() - start - 4 > limits.text_bytes);
    Ok(if is_too_long {
        text(cell, &out.split_off(start)[4..], out)
    } else {
        Ok(())
    })
}

/// Writes the text or, if the cell cannot hold it, the nearest that it can.
#[inline]
pub(super) fn text(cell: &Cell, text: &[u8], out: &mut Vec<u8>) -> Result<(), Misfit> {
    let (nearest, reason) = cell.limits.as_ref().map_or((text.into(), None), |limits| {
        nearest_text(text, limits, cell.length)
    });
    text_record(out, &nearest);
    reason.map_or(Ok(()), |reason| Err(Misfit::Nearest(reason)))
}

fn nearest_text<'t>(
    text: &'t [u8],
    limits: &ValueLimits,
    length: Option<usize>,
) -> (Cow<'t, [u8]>, Option<Reason>) {
    let mut nearest = simdutf8::basic::from_utf8(text)
        .map_or_else(|_| String::from_utf8_lossy(text), Cow::Borrowed);
    let mut reason = matches!(nearest, Cow::Owned(_)).then_some(Reason::InvalidUtf8);
    if !limits.nul_in_text && nearest.contains('\0') {
        nearest = nearest.replace('\0', "\u{FFFD}").into();
        reason = reason.or(Some(Reason::Nul));
    }
    let by_length = length
        .and_then(|length| nearest.char_indices().nth(length))
        .map_or(usize::MAX, |(end, _)| end);
    let end = floor_char_boundary(nearest.as_bytes(), limits.text_bytes.min(by_length));
    match reason.or((end < nearest.len()).then_some(Reason::TooLong)) {
        None => (text.into(), None),
        reason => (nearest.as_bytes()[..end].to_vec().into(), reason),
    }
}

/// The longest start of UTF-8 text that has at most `limit` bytes.
pub(super) fn floor_char_boundary(text: &[u8], limit: usize) -> usize {
    let is_boundary = |at: &usize| text.get(*at).is_none_or(|byte| byte & 0xC0 != 0x80);
    (0..=limit.min(text.len()))
        .rev()
        .find(is_boundary)
        .unwrap_or(0)
}

fn binary(cell: &Cell, value: Value, kind: Kind, out: &mut Vec<u8>) -> Result<(), Reason> {
    if !matches!(kind, Kind::Binary | Kind::Uuid | Kind::Vector) {
        return Err(Reason::Inexact);
    }
    let (subtype, content) = value.binary();
    require(
        !matches!(cell.subtype, Some(Subtype::Always(only)) if only != subtype),
        Reason::Unmapped,
    )?;
    require(
        cell.limits
            .as_ref()
            .is_none_or(|limits| content.len() <= limits.binary_bytes),
        Reason::TooLong,
    )?;
    text_record(out, content);
    Ok(())
}

/// Writes a number, date, boolean or id.
#[inline]
pub(super) fn scalar(
    ty: &Type,
    value: Value,
    kind: Kind,
    json: JsonWriter,
    terms: ConversionTerms,
    out: &mut Vec<u8>,
) -> Result<(), Reason> {
    let limits = terms.limits;
    let text = || (kind == Kind::String).then(|| value.text());
    let too_large = if ty.own_kinds().has(kind) {
        Reason::Outgrown
    } else {
        Reason::Inexact
    };
    match *ty {
        Type::Int { bits } => {
            let int = if kind == Kind::Int {
                Some(value.int())
            } else {
                terms
                    .number(value, kind, Some(0))
                    .and_then(|n| n.units(0)?.try_into().ok())
            };
            let int: i64 = int.ok_or(Reason::Inexact)?;
            match bits {
                32 => out.put(
                    i32::try_from(int)
                        .map_err(|_| Reason::Outgrown)?
                        .to_le_bytes(),
                ),
                _ => out.put(int.to_le_bytes()),
            }
        }
        Type::Double => {
            let double = match kind {
                Kind::Double => value.double(),
                Kind::Int => Some(value.int() as f64)
                    .filter(|double| *double as i128 == value.int().into())
                    .ok_or(too_large)?,
                _ => terms
                    .number(value, kind, None)
                    .and_then(|number| number.to_double())
                    .ok_or(Reason::Inexact)?,
            };
            require(
                limits.is_none_or(|limits| holds_double(limits, double)),
                Reason::Number,
            )?;
            out.put(double.to_le_bytes());
        }
        Type::Decimal { precision, scale } => {
            let number =
                terms
                    .number(value, kind, Some(scale))
                    .ok_or(if kind == Kind::Decimal {
                        Reason::Number
                    } else {
                        Reason::Inexact
                    })?;
            require(
                number.integer_digits() <= precision - scale,
                Reason::Outgrown,
            )?;
            match precision {
                ..=18 => out.put((number.units(scale).ok_or(too_large)? as i64).to_le_bytes()),
                19..=Type::MAX_FIXED_PRECISION => {
                    out.put(number.units(scale).ok_or(too_large)?.to_le_bytes())
                }
                _ => {
                    require(number.normalized().scale() <= scale, too_large)?;
                    with_length(out, |out| Decimal::Finite(number).write(out));
                }
            }
        }
        Type::Date | Type::MicroDate | Type::Day => _ = dates::write(ty, value, kind, terms, out)?,
        Type::Bool => out.push(match (kind, text()) {
            (Kind::Bool, _) => value.bool().into(),
            (Kind::Int, _) if matches!(value.int(), 0 | 1) => value.int() as u8,
            (Kind::Double, _) if matches!(value.double(), 0.0 | 1.0) => value.double() as u8,
            (_, Some(word @ (b"true" | b"false"))) => (word == b"true").into(),
            _ => return Err(Reason::Inexact),
        }),
        Type::ObjectId if kind == Kind::ObjectId => out.put(value.fixed::<12>()),
        Type::ObjectId => out.put(
            text()
                .and_then(spell::parse_object_id)
                .ok_or(Reason::Inexact)?,
        ),
        Type::Uuid if kind == Kind::Uuid => {
            out.put(value.uuid(json.legacy_uuid).ok_or(Reason::Inexact)?)
        }
        Type::Uuid => out.put(text().and_then(spell::parse_uuid).ok_or(Reason::Inexact)?),
        _ => return Err(Reason::Inexact),
    }
    Ok(())
}

fn holds_double(limits: &ValueLimits, double: f64) -> bool {
    match double.classify() {
        std::num::FpCategory::Nan | std::num::FpCategory::Infinite => limits.non_finite,
        std::num::FpCategory::Zero => limits.negative_zero || double.is_sign_positive(),
        std::num::FpCategory::Subnormal => limits.subnormal,
        std::num::FpCategory::Normal => true,
    }
}

fn require(holds: bool, otherwise: Reason) -> Result<(), Reason> {
    if holds { Ok(()) } else { Err(otherwise) }
}
