//! DuckDB's facts.

use super::{Dialect, Format, Gaps, IndexFit, Named, Shape, Type, names, quote};

pub struct DuckDb;

impl Dialect for DuckDb {
    fn formats(&self) -> &'static [Format] {
        &[Format::Parquet, Format::Csv]
    }

    fn legal_name(&self, name: &str, named: Named) -> String {
        let name = names::without(name, |_| false);
        match named {
            Named::Schema => names::unless_reserved(
                name,
                &["information_schema", "pg_catalog", "system", "temp"],
            ),
            Named::Table | Named::Column => name,
        }
    }

    fn name_fits(&self, name: &str, _: Named) -> bool {
        name.len() <= 255
    }

    fn holds_decimal(&self, precision: u32, _: u32) -> bool {
        precision <= 38
    }

    fn holds_native(&self, _: &Type, _: Gaps, format: Format) -> bool {
        format == Format::Parquet
    }

    /// It takes longer entries than PostgreSQL, but escapes some bytes.
    fn indexes(&self) -> Option<IndexFit> {
        Some(super::postgres::index_fit)
    }

    fn sql_type(&self, column: &Shape) -> String {
        let of = |ty: &Type| self.sql_type(&Shape::of(ty.clone()));
        match &column.ty {
            Type::Int { bits: 32 } => "INTEGER".into(),
            Type::Int { .. } => "BIGINT".into(),
            Type::Double => "DOUBLE".into(),
            Type::Decimal { precision, scale } => format!("DECIMAL({precision},{scale})"),
            Type::Date | Type::MicroDate => "TIMESTAMPTZ".into(),
            Type::Day => "DATE".into(),
            Type::Bool => "BOOLEAN".into(),
            Type::Uuid => "UUID".into(),
            Type::ObjectId | Type::String => column
                .length
                .map_or("VARCHAR".into(), |n| format!("VARCHAR({n})")),
            Type::Binary => "BLOB".into(),
            Type::Json => "JSON".into(),
            Type::List { element } => format!("{}[]", of(element)),
            Type::Struct { fields } => {
                let fields = fields.iter().map(|field| {
                    format!("{} {}", quote::doubling('"', &field.name), of(&field.ty))
                });
                format!("STRUCT({})", fields.collect::<Vec<_>>().join(", "))
            }
        }
    }
}
