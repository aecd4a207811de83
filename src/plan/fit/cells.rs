//! Fitting each column's type to a target, and finding which columns can hold a value that the
//! target cannot.

use std::collections::BTreeSet;

use crate::document::{Kind, Kinds};
use crate::plan::routes::Cell;
use crate::plan::schema::ColumnDraft;
use crate::profile::{Extremes, Flags};
use crate::target::{
    Container, Dialect, Format, Named, Portable, SIZES, Shape, Target, Type, ValueLimits,
};

use super::names::fitted_names;

impl ColumnDraft {
    /// No value of this column, written as `ty`, has more bytes. `None` for a type of fixed size.
    pub fn longest(&self, ty: &Type) -> Option<usize> {
        let Extremes {
            kinds,
            longest_text,
            longest_binary,
            longest_json,
            ..
        } = self.extremes;
        match ty {
            Type::String if kinds.is_within(Kind::String.into()) => Some(longest_text),
            Type::String
                if kinds.overlaps(
                    Kinds::NESTED | Kinds::of(&[Kind::Special, Kind::Binary, Kind::Vector]),
                ) =>
            {
                Some(longest_json)
            }
            // The longest scalar is a decimal.
            Type::String => Some(longest_text.max(42)),
            Type::Json => Some(longest_json),
            Type::Binary => Some(longest_binary),
            _ => None,
        }
    }

    pub(in crate::plan) fn size(&self, ty: &Type) -> Option<usize> {
        let longest = self.longest(ty)?.max(self.choice.size.unwrap_or(0));
        SIZES
            .into_iter()
            .find(|size| *size >= longest)
            .or(SIZES.last().copied())
    }

    /// The targets that give it a plainer type, as its values or the mapping demand.
    pub(in crate::plan) fn fallback_targets(&self, cell: &Cell) -> BTreeSet<Target> {
        let falls_back = |target: &Target| {
            CellFitter::all(*target).any(|fitter| fitter.newly_falls_back(cell, self))
        };
        Target::all()
            .iter()
            .copied()
            .filter(falls_back)
            .chain(self.choice.fallback_for.iter().copied())
            .collect()
    }
}

/// One target's view of columns.
pub struct CellFitter {
    /// `None` for the plan that needs no database.
    pub target: Option<Target>,
    pub dialect: &'static dyn Dialect,
    pub format: Format,
    pub limits: ValueLimits,
}

impl CellFitter {
    pub fn new(target: Target, format: Format) -> Self {
        Self {
            target: Some(target),
            dialect: target.dialect(),
            format,
            limits: target.dialect().values(format),
        }
    }

    /// With only the limits of Arrow and Parquet themselves.
    pub fn portable() -> Self {
        Self {
            target: None,
            dialect: &Portable,
            format: Format::Parquet,
            limits: Portable.values(Format::Parquet),
        }
    }

    /// One for each format of the target.
    pub fn all(target: Target) -> impl Iterator<Item = Self> {
        target
            .dialect()
            .formats()
            .iter()
            .map(move |format| Self::new(target, *format))
    }

    /// Whether its values give the column a plainer type than the mapping alone does.
    pub fn newly_falls_back(&self, cell: &Cell, column: &ColumnDraft) -> bool {
        let type_of = |column: &ColumnDraft| {
            let (shape, _) = self.fit(&mut cell.clone(), column);
            (shape.ty, shape.long_doubles)
        };
        let without_values = || ColumnDraft {
            extremes: Extremes::default(),
            gaps: Default::default(),
            ..column.clone()
        };
        (cell.ty == Type::Json || cell.ty.is_native())
            && type_of(column) != type_of(&without_values())
    }

    /// Gives the cell the type and limits that it has in this target, and says what it became if
    /// that differs.
    pub fn fit(&self, cell: &mut Cell, column: &ColumnDraft) -> (Shape, Option<&'static str>) {
        let (mut container, mut change) = (None, None);
        let falls_back = self
            .target
            .is_some_and(|target| column.choice.fallback_for.contains(&target));
        if cell.ty.is_native() {
            self.fit_field_names(&mut cell.ty);
            if falls_back || !self.holds_native(&cell.ty, column) {
                container = Some(if matches!(cell.ty, Type::List { .. }) {
                    Container::Array
                } else {
                    Container::Object
                });
                cell.ty = Type::Json;
                change = Some("is JSON, as no list or struct here would hold it exactly");
            }
        } else if !self.holds_decimals(&cell.ty) {
            cell.ty = Type::String;
            change = Some("is text, as its decimals have more digits than a number here");
        }
        if self.is_at_risk(cell, column) {
            cell.limits = Some(self.limits.clone().into());
        }
        let shape = Shape {
            size: column.size(&cell.ty),
            length: cell.length,
            container,
            ..Shape::of(cell.ty.clone())
        };
        let flags = column.extremes.flags;
        let careful = Shape {
            long_doubles: falls_back || flags.has(Flags::LONG_DOUBLE) || flags.has(Flags::OPAQUE),
            ..shape.clone()
        };
        if self.dialect.sql_type(&careful) == self.dialect.sql_type(&shape) {
            return (shape, change);
        }
        let change = "is JSON in a text column, as the JSON type here would alter the last digits \
                      of its doubles";
        (careful, Some(change))
    }

    fn is_at_risk(&self, cell: &Cell, column: &ColumnDraft) -> bool {
        let (extremes, limits) = (&column.extremes, &self.limits);
        let converts = !extremes.kinds.is_within(cell.ty.own_kinds()) && !column.all_convert;
        let longest = column.longest(&cell.ty).unwrap_or(0);
        match cell.ty {
            Type::Date | Type::MicroDate | Type::Day => converts || self.has_bad_date(extremes),
            Type::Double => converts || self.has_bad_double(extremes),
            Type::String => {
                (extremes.kinds.has(Kind::String) && self.has_bad_text(extremes))
                    || longest > limits.text_bytes.min(cell.length.unwrap_or(usize::MAX))
            }
            Type::Binary => longest > limits.binary_bytes,
            Type::Json => {
                (extremes.flags.has(Flags::NUL) && !limits.nul_in_json)
                    || extremes.flags.has(Flags::REPEATED_KEY)
                    || extremes.flags.has(Flags::OPAQUE)
                    || longest > limits.json_bytes
                    || extremes.json_depth > limits.json_depth
            }
            _ => false,
        }
    }

    fn holds_native(&self, ty: &Type, column: &ColumnDraft) -> bool {
        let extremes = &column.extremes;
        let alters_a_value = self.has_bad_date(extremes)
            || self.has_bad_double(extremes)
            || self.has_bad_text(extremes)
            || extremes.flags.has(Flags::NON_FINITE_DECIMAL)
            || extremes.flags.has(Flags::REPEATED_KEY)
            || extremes.longest_text > self.limits.text_bytes
            || extremes.longest_binary > self.limits.binary_bytes;
        !alters_a_value
            && !ty.contains(&|part| part.is_wide_decimal() || !self.holds_decimals(part))
            && self.dialect.holds_native(ty, column.gaps, self.format)
    }

    fn holds_decimals(&self, ty: &Type) -> bool {
        match *ty {
            Type::Decimal { precision, scale } => self.dialect.holds_decimal(precision, scale),
            _ => true,
        }
    }

    fn has_bad_date(&self, extremes: &Extremes) -> bool {
        !extremes
            .dates
            .is_within(self.limits.dates.0, self.limits.dates.1)
    }

    fn has_bad_double(&self, extremes: &Extremes) -> bool {
        let ValueLimits {
            non_finite,
            negative_zero,
            subnormal,
            ..
        } = self.limits;
        let specials = [
            (Flags::NON_FINITE, non_finite),
            (Flags::NEGATIVE_ZERO, negative_zero),
            (Flags::SUBNORMAL, subnormal),
        ];
        specials
            .into_iter()
            .any(|(special, held)| extremes.flags.has(special) && !held)
    }

    fn has_bad_text(&self, extremes: &Extremes) -> bool {
        extremes.flags.has(Flags::INVALID_UTF8)
            || (extremes.flags.has(Flags::NUL) && !self.limits.nul_in_text)
    }

    fn fit_field_names(&self, ty: &mut Type) {
        match ty {
            Type::List { element } => self.fit_field_names(element),
            Type::Struct { fields } => {
                let names = fitted_names(
                    self.dialect,
                    Named::Column,
                    fields.iter().map(|field| field.name.as_str()),
                );
                for (field, name) in fields.iter_mut().zip(names) {
                    field.name = name;
                    self.fit_field_names(&mut field.ty);
                }
            }
            _ => {}
        }
    }
}

/// Whether a value of the column can end up in the overflow table, the mapping aside.
pub fn can_overflow(cell: &Cell, column: &ColumnDraft) -> bool {
    let has_non_finite = matches!(cell.ty, Type::Decimal { .. })
        && column.extremes.flags.has(Flags::NON_FINITE_DECIMAL);
    !column.copy && (cell.limits.is_some() || has_non_finite)
}
