//! Reads a Parquet file, one row group at a time.

use std::fs::File;
use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use arrow_schema::{DataType, TimeUnit};
use bytes::{Buf, Bytes};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use parquet::arrow::{ArrowBinaryType, ArrowStringType, ProjectionMask};
use parquet::column::reader::{ColumnReader, get_column_reader};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetStatisticsPolicy, RowGroupMetaData};
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;

use super::span::FileSpan;
use super::{StoredCells, StoredRows, sparse};
use crate::target::Type;
use crate::verify::stored::StoredTable;

/// Few enough that a batch stays in cache.
const BATCH_ROWS: usize = 2048;
/// A column with a value in less than one of this many rows is sparse.
const SPARSE: u64 = 8;

/// Reads a file's footer, and checks its columns against the manifest's.
pub fn footer(path: &Path, table: &StoredTable) -> io::Result<ArrowReaderMetadata> {
    // A database sees Parquet's own types, and not what Arrow may have noted beside them.
    let options = ArrowReaderOptions::new()
        .with_skip_arrow_metadata(true)
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_arrow_string_type(Some(ArrowStringType::Utf8View))
        .with_arrow_binary_type(Some(ArrowBinaryType::BinaryView));
    let file = File::open(path)?;
    let footer = guarded(|| Ok(ArrowReaderMetadata::load(&file, options)?))?;
    let fields = footer.schema().fields();
    if !fields
        .iter()
        .map(|field| field.name())
        .eq(table.columns.iter().map(|column| column.name))
    {
        return Err(io::Error::other(
            "its columns are not those of the manifest",
        ));
    }
    match table
        .columns
        .iter()
        .zip(fields)
        .find(|(column, field)| !is_stored_as(column.ty, field.data_type()))
    {
        Some((column, field)) => Err(io::Error::other(format!(
            "its column {} is {}, and the manifest says {}",
            column.name,
            field.data_type(),
            column.ty.name()
        ))),
        None => Ok(footer),
    }
}

fn is_stored_as(ty: &Type, stored: &DataType) -> bool {
    match (ty, stored) {
        (Type::Int { bits: 32 }, DataType::Int32)
        | (Type::Int { bits: 64 }, DataType::Int64)
        | (Type::Double, DataType::Float64)
        | (Type::Day, DataType::Date32)
        | (Type::Date | Type::MicroDate, DataType::Timestamp(TimeUnit::Microsecond, Some(_)))
        | (Type::Bool, DataType::Boolean)
        | (Type::Binary, DataType::BinaryView)
        | (Type::String | Type::Json | Type::ObjectId | Type::Uuid, DataType::Utf8View) => true,
        (Type::Decimal { .. }, DataType::Utf8View) => ty.is_wide_decimal(),
        (Type::Decimal { precision, scale }, DataType::Decimal128(digits, places)) => {
            *precision == u32::from(*digits) && i64::from(*scale) == i64::from(*places)
        }
        (Type::List { element }, DataType::List(item)) => is_stored_as(element, item.data_type()),
        (Type::Struct { fields }, DataType::Struct(members)) => {
            fields.len() == members.len()
                && (fields.iter().zip(members)).all(|(field, member)| {
                    field.name == *member.name() && is_stored_as(&field.ty, member.data_type())
                })
        }
        _ => false,
    }
}

/// The batches of one row group.
pub struct RowGroupReader<'m> {
    table: &'m StoredTable<'m>,
    dense: ParquetRecordBatchReader,
    /// For each column, its reader if it is sparse.
    sparse: Vec<Option<Box<ColumnReader>>>,
}

impl<'m> RowGroupReader<'m> {
    pub fn new(
        path: &Path,
        footer: ArrowReaderMetadata,
        group: usize,
        table: &'m StoredTable<'m>,
    ) -> io::Result<Self> {
        guarded(|| {
            let schema = footer.parquet_schema();
            let listing = footer.metadata().row_group(group);
            let bytes = RowGroupBytes::read(path, listing)?;
            let mut sparse: Vec<_> = table.columns.iter().map(|_| None).collect();
            for (leaf, chunk) in listing.columns().iter().enumerate() {
                let number = schema.get_column_root_idx(leaf);
                let column = &table.columns[number];
                let is_optional = chunk.column_descr().max_def_level() == 1;
                // The manifest's count only chooses the quicker way.
                let is_rare = column.non_null < table.rows / SPARSE && number >= table.key.len();
                if is_rare && is_optional && !column.ty.is_native() {
                    let pages = SerializedPageReader::new(
                        Arc::new(bytes.clone()),
                        chunk,
                        listing.num_rows() as usize,
                        None,
                    )?;
                    sparse[number] = Some(Box::new(get_column_reader(
                        chunk.column_descr_ptr(),
                        Box::new(pages),
                    )));
                }
            }
            let dense = ProjectionMask::roots(
                schema,
                (0..sparse.len()).filter(|number| sparse[*number].is_none()),
            );
            let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(bytes, footer.clone())
                .with_projection(dense);
            Ok(Self {
                table,
                dense: builder
                    .with_row_groups(vec![group])
                    .with_batch_size(BATCH_ROWS)
                    .build()?,
                sparse,
            })
        })
    }

    /// The decoders go as soon as the last batch is made, since thousands of tables can be open.
    pub fn batches(self) -> impl Iterator<Item = io::Result<StoredRows>> {
        let mut open = Some(self);
        std::iter::from_fn(move || {
            let reader = open.as_mut()?;
            let batch = guarded(|| reader.batch()).transpose()?;
            if batch.as_ref().is_ok_and(|batch| batch.rows() < BATCH_ROWS) {
                open = None;
            }
            Some(batch)
        })
    }

    fn batch(&mut self) -> io::Result<Option<StoredRows>> {
        let Some(dense) = self.dense.next().transpose().map_err(io::Error::other)? else {
            return Ok(None);
        };
        let gaps = || {
            dense
                .columns()
                .iter()
                .filter_map(|array| array.nulls().filter(|nulls| nulls.null_count() > 0))
        };
        let mut filled = vec![(dense.num_columns() - gaps().count()) as u32; dense.num_rows()];
        for nulls in gaps() {
            for row in nulls.valid_indices() {
                filled[row] += 1;
            }
        }
        let mut arrays = dense.columns().iter();
        let mut levels = Vec::new();
        let columns = self
            .table
            .columns
            .iter()
            .zip(&mut self.sparse)
            .map(|(column, reader)| match reader {
                Some(reader) => sparse::read(reader, column.ty, &mut filled, &mut levels),
                None => Ok(StoredCells::of_arrow(
                    arrays.next().expect("the projection has the others"),
                    column.ty,
                )),
            });
        Ok(Some(StoredRows {
            columns: columns.collect::<Result<_, _>>()?,
            filled,
        }))
    }
}

/// The `parquet` crate panics on some damage, and damage is what this module is there to find.
fn guarded<T>(read: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err(io::Error::other("it is damaged")))
}

/// The bytes of one row group, read at once rather than page by page.
#[derive(Clone)]
struct RowGroupBytes {
    start: u64,
    bytes: Bytes,
}

impl RowGroupBytes {
    fn read(path: &Path, listing: &RowGroupMetaData) -> io::Result<Self> {
        let ranges = listing.columns().iter().map(|column| column.byte_range());
        let start = ranges.clone().map(|(start, _)| start).min().unwrap_or(0);
        let end = ranges
            .map(|(start, length)| start + length)
            .max()
            .unwrap_or(0);
        if end > path.metadata()?.len() {
            return Err(io::Error::other("a row group runs past its end"));
        }
        let mut bytes = vec![0; (end - start) as usize];
        FileSpan {
            path: path.to_owned(),
            range: start..end,
        }
        .read_exact(&mut bytes)?;
        Ok(Self {
            start,
            bytes: bytes.into(),
        })
    }

    fn from(&self, offset: u64, least: usize) -> Result<Bytes, ParquetError> {
        let skipped = offset
            .checked_sub(self.start)
            .filter(|_| offset.saturating_add(least as u64) <= self.len());
        let outside = || ParquetError::EOF("a page lies outside its row group".into());
        Ok(self.bytes.slice(skipped.ok_or_else(outside)? as usize..))
    }
}

impl Length for RowGroupBytes {
    fn len(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl ChunkReader for RowGroupBytes {
    type T = bytes::buf::Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(self.from(start, 0)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        Ok(self.from(start, length)?.slice(..length))
    }
}
