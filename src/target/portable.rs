//! The facts that hold with no database: only the limits of Arrow and Parquet themselves.
//!
//! The library's tables are fitted to these. So are the tables in which references are looked
//! for, so that what one target alters in a value cannot change another's foreign keys.

use super::{Dialect, Format, Gaps, Named, Shape, Type, names};

pub struct Portable;

impl Dialect for Portable {
    fn formats(&self) -> &'static [Format] {
        &[Format::Parquet]
    }

    fn legal_name(&self, name: &str, _: Named) -> String {
        names::without(name, |_| false)
    }

    /// A table's name is also that of a folder.
    fn name_fits(&self, name: &str, _: Named) -> bool {
        name.len() <= 255
    }

    fn holds_decimal(&self, precision: u32, _: u32) -> bool {
        precision <= Type::MAX_FIXED_PRECISION
    }

    fn holds_native(&self, _: &Type, _: Gaps, _: Format) -> bool {
        true
    }

    fn sql_type(&self, column: &Shape) -> String {
        column.ty.name().into()
    }
}
