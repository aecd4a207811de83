//! Parquet row groups, encoded and compressed on the thread that shredded them.
//!
//! The `parquet` crate writes page headers and footers. Pages are encoded here, since a batch's records are nearly
//! PLAIN already and its keys come as runs. Only PLAIN and dictionary pages of version 1 are used: all targets read them.

mod chunk;
mod codec;
mod dictionary;
mod hybrid;
mod plain;
mod schema;
mod snappy;

use std::sync::Arc;

use parquet::errors::Result;
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::schema::types::SchemaDescriptor;

use crate::plan::Column;
use crate::shred::ColumnView;
use crate::target::Compression;
pub use chunk::Scratch;
pub use plain::bounds;

pub const MAGIC: &[u8] = b"PAR1";

/// Encodes the row groups and footers of one table.
pub struct ParquetEncoder {
    schema: Arc<SchemaDescriptor>,
    compression: Compression,
}

/// What the footer needs to know of a row group.
pub struct RowGroup {
    rows: usize,
    /// With offsets from the start of the group.
    columns: Vec<ColumnChunkMetaData>,
}

impl ParquetEncoder {
    pub fn new(columns: &[Column], compression: Compression) -> Result<Self> {
        Ok(Self {
            schema: schema::of(columns)?.into(),
            compression,
        })
    }

    pub fn encode(
        &self,
        columns: &[Column],
        views: &[ColumnView],
        rows: usize,
        scratch: &mut Scratch,
        out: &mut Vec<u8>,
    ) -> Result<RowGroup> {
        let (mut descriptors, mut chunks) = (self.schema.columns().iter(), Vec::new());
        for (column, view) in columns.iter().zip(views) {
            for ((index, ty), descriptor) in column
                .shape
                .ty
                .leaves()
                .into_iter()
                .enumerate()
                .zip(&mut descriptors)
            {
                let values = chunk::Values {
                    ty,
                    view,
                    leaf: view.leaves.get(index),
                    rows,
                };
                chunks.push(chunk::encode(
                    &values,
                    descriptor,
                    self.compression,
                    scratch,
                    out,
                )?);
            }
        }
        Ok(RowGroup {
            rows,
            columns: chunks,
        })
    }

    /// The footer of a file whose groups start at the given offsets.
    pub fn footer(&self, groups: impl Iterator<Item = (u64, RowGroup)>) -> Result<Vec<u8>> {
        let placed = groups.zip(0..).map(|((offset, group), ordinal)| {
            let columns = group.columns.into_iter().map(|column| {
                let (data, dictionary) =
                    (column.data_page_offset(), column.dictionary_page_offset());
                let builder = column
                    .into_builder()
                    .set_data_page_offset(data + offset as i64);
                builder
                    .set_dictionary_page_offset(dictionary.map(|start| start + offset as i64))
                    .build()
            });
            let columns = columns.collect::<Result<Vec<_>>>()?;
            RowGroupMetaData::builder(self.schema.clone())
                .set_num_rows(group.rows as i64)
                .set_total_byte_size(
                    columns
                        .iter()
                        .map(ColumnChunkMetaData::uncompressed_size)
                        .sum(),
                )
                .set_file_offset(offset as i64)
                .set_ordinal(ordinal)
                .set_column_metadata(columns)
                .build()
        });
        let groups = placed.collect::<Result<Vec<_>>>()?;
        let rows = groups.iter().map(RowGroupMetaData::num_rows).sum();
        let writer = concat!("unbson version ", env!("CARGO_PKG_VERSION"));
        let file = FileMetaData::new(
            1,
            rows,
            Some(writer.into()),
            None,
            self.schema.clone(),
            None,
        );
        let mut footer = Vec::new();
        ParquetMetaDataWriter::new(&mut footer, &ParquetMetaData::new(file, groups)).finish()?;
        Ok(footer)
    }
}
