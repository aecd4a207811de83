//! Column types as Arrow types: those that a reader of the Parquet files gets.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef, TimeUnit};

use crate::plan::{Column, Table};
use crate::target::{StructField, Type};

pub fn schema_of(table: &Table) -> SchemaRef {
    let field = |column: &Column| {
        let ty = &column.shape.ty;
        Field::new(
            &column.name,
            data_type(ty),
            !column.not_null || ty.is_native(),
        )
    };
    Arc::new(Schema::new(
        table.columns.iter().map(field).collect::<Fields>(),
    ))
}

pub(super) fn data_type(ty: &Type) -> DataType {
    match ty {
        Type::Int { bits: 32 } => DataType::Int32,
        Type::Int { .. } => DataType::Int64,
        Type::Double => DataType::Float64,
        Type::Decimal { precision, scale } if !ty.is_wide_decimal() => {
            DataType::Decimal128(*precision as u8, *scale as i8)
        }
        Type::Date | Type::MicroDate => {
            DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
        }
        Type::Day => DataType::Date32,
        Type::Bool => DataType::Boolean,
        Type::Binary => DataType::Binary,
        Type::Decimal { .. } | Type::ObjectId | Type::Uuid | Type::String | Type::Json => {
            DataType::Utf8
        }
        Type::List { element } => DataType::List(element_field(element)),
        Type::Struct { fields } => DataType::Struct(struct_fields(fields)),
    }
}

pub(super) fn element_field(element: &Type) -> Arc<Field> {
    Arc::new(Field::new("element", data_type(element), true))
}

pub(super) fn struct_fields(fields: &[StructField]) -> Fields {
    fields
        .iter()
        .map(|field| Field::new(&field.name, data_type(&field.ty), true))
        .collect()
}
