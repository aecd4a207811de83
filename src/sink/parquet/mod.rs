//! Parquet row groups, encoded and compressed on the thread that shredded them.
//!
//! The `parquet` crate writes page headers and footers. Pages are encoded here, since a batch's
//! records are nearly PLAIN already and its keys come as runs. Only PLAIN and dictionary pages of
//! version 1 are used: all targets read them.
//!
//! Making Arrow arrays for the crate's `ArrowWriter` would take 1.6 times the CPU time of a whole
//! run, and up to 3.2 times, over the shapes of `benches/run.sh arrow`.

mod chunk;
mod codec;
mod dictionary;
mod hybrid;
mod plain;
mod schema;
mod snappy;
mod snappy_text;
mod statistics;

use std::sync::Arc;

use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::schema::types::SchemaDescriptor;

use crate::plan::{Column, Source};
use crate::shred::ColumnView;
use crate::target::Compression;
pub use chunk::EncoderBuffers;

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
        scratch: &mut EncoderBuffers,
        out: &mut Vec<u8>,
    ) -> Result<RowGroup> {
        let mut descriptors = self.schema.columns().iter();
        let mut chunks = Vec::new();
        let is_root_key = |column: &&Column| matches!(column.source, Source::RootKey(_));
        let key_is_composite = columns.iter().filter(is_root_key).count() > 1;
        for (column, view) in columns.iter().zip(views) {
            for ((index, ty), descriptor) in column
                .shape
                .ty
                .leaves()
                .into_iter()
                .enumerate()
                .zip(&mut descriptors)
            {
                let values = chunk::ChunkValues {
                    ty,
                    view,
                    leaf: view.leaves().get(index),
                    rows,
                    key_is_composite,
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
                let data = column.data_page_offset();
                let dictionary = column.dictionary_page_offset();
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
        use_type_order(&mut footer, self.schema.num_columns())?;
        Ok(footer)
    }
}

/// Makes a footer say that every column's bounds follow the order of its type.
///
/// The `parquet` crate gives doubles `IEEE_754_TOTAL_ORDER`, and has no option against it. Readers
/// that predate that order refuse the whole file. The orders are the footer's last field, with
/// three bytes of Thrift each; after them come its end mark, its length and the magic.
fn use_type_order(footer: &mut [u8], columns: usize) -> Result<()> {
    const TYPE_ORDER: [u8; 3] = [0x1C, 0, 0];
    const TOTAL_ORDER: [u8; 3] = [0x2C, 0, 0];
    let end = footer.len() - (1 + 4 + MAGIC.len());
    for order in footer[end - 3 * columns..end].as_chunks_mut().0 {
        if *order != TYPE_ORDER && *order != TOTAL_ORDER {
            let problem = "the footer does not end with the orders of its columns";
            return Err(ParquetError::General(problem.into()));
        }
        *order = TYPE_ORDER;
    }
    Ok(())
}
