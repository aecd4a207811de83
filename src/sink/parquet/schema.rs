//! Gives each column type its Parquet type, choosing the one that most readers take.

use std::sync::Arc;

use parquet::basic::{LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::Result;
use parquet::schema::types::{SchemaDescriptor, Type as Node};

use crate::plan::Column;
use crate::target::Type;

pub fn of(columns: &[Column]) -> Result<SchemaDescriptor> {
    let fields = columns.iter().map(|column| {
        let required = column.not_null && !column.shape.ty.is_native();
        node(
            &column.name,
            &column.shape.ty,
            if required {
                Repetition::REQUIRED
            } else {
                Repetition::OPTIONAL
            },
        )
    });
    let root = Node::group_type_builder("schema")
        .with_fields(fields.collect::<Result<_>>()?)
        .build()?;
    Ok(SchemaDescriptor::new(root.into()))
}

/// The bytes of a stored decimal: those of an INT32 or INT64, or else the fewest that hold it.
/// The format allows more, but pyiceberg and Redshift refuse them.
pub fn decimal_bytes(precision: u32) -> usize {
    match precision {
        ..=9 => 4,
        10..=18 => 8,
        _ => {
            let bits_with_sign = 10_u128.pow(precision).ilog2() + 2;
            bits_with_sign.div_ceil(8) as usize
        }
    }
}

fn node(name: &str, ty: &Type, repetition: Repetition) -> Result<Arc<Node>> {
    let group = |name, repetition| Node::group_type_builder(name).with_repetition(repetition);
    let primitive = |physical, logical| {
        Node::primitive_type_builder(name, physical)
            .with_repetition(repetition)
            .with_logical_type(logical)
    };
    let node = match ty {
        Type::List { element } => {
            let list = group("list", Repetition::REPEATED).with_fields(vec![node(
                "element",
                element,
                Repetition::OPTIONAL,
            )?]);
            group(name, repetition)
                .with_logical_type(Some(LogicalType::List))
                .with_fields(vec![list.build()?.into()])
                .build()
        }
        Type::Struct { fields } => {
            let fields = fields
                .iter()
                .map(|field| node(&field.name, &field.ty, Repetition::OPTIONAL));
            group(name, repetition)
                .with_fields(fields.collect::<Result<_>>()?)
                .build()
        }
        Type::Int { bits: 32 } => primitive(Physical::INT32, None).build(),
        Type::Int { .. } => primitive(Physical::INT64, None).build(),
        Type::Double => primitive(Physical::DOUBLE, None).build(),
        Type::Decimal {
            precision: precision @ ..=Type::MAX_FIXED_PRECISION,
            scale,
        } => {
            let (physical, length) = match decimal_bytes(*precision) {
                4 => (Physical::INT32, -1),
                8 => (Physical::INT64, -1),
                bytes => (Physical::FIXED_LEN_BYTE_ARRAY, bytes as i32),
            };
            let precision = *precision as i32;
            let scale = *scale as i32;
            let decimal = primitive(physical, Some(LogicalType::decimal(scale, precision)));
            decimal
                .with_length(length)
                .with_precision(precision)
                .with_scale(scale)
                .build()
        }
        Type::Day => primitive(Physical::INT32, Some(LogicalType::Date)).build(),
        Type::Date | Type::MicroDate => primitive(
            Physical::INT64,
            Some(LogicalType::timestamp(true, TimeUnit::MICROS)),
        )
        .build(),
        Type::Bool => primitive(Physical::BOOLEAN, None).build(),
        Type::Binary => primitive(Physical::BYTE_ARRAY, None).build(),
        Type::Decimal { .. } | Type::ObjectId | Type::Uuid | Type::String | Type::Json => {
            primitive(Physical::BYTE_ARRAY, Some(LogicalType::String)).build()
        }
    };
    node.map(Arc::new)
}
