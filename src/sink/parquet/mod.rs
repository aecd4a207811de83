//! Parquet row groups, encoded and compressed on the thread that shredded them.
//!
//! The `parquet` crate writes page headers and footers. Pages are encoded here, since a batch's
//! records are nearly PLAIN already and its keys come as runs. Only PLAIN and dictionary pages of
//! version 1 are used: all targets read them.
//!
//! Making Arrow arrays for the crate's `ArrowWriter` would take 1.9 times the CPU time of a whole
//! run, and up to 3.1 times, over the shapes of `benches/run.sh arrow`.

mod chunk;
mod codec;
mod dictionary;
mod hybrid;
mod plain;
mod schema;
mod snappy;
mod statistics;

use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{
    ColumnChunkMetaData, FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::schema::types::SchemaDescriptor;
use rayon::prelude::*;

use crate::plan::{Column, Source};
use crate::pool::Pool;
use crate::shred::ColumnView;
use crate::target::Compression;
pub use chunk::EncoderBuffers;

pub const MAGIC: &[u8] = b"PAR1";
/// Fewer rows are not worth waking another thread for.
const LEAST_SHARED_ROWS: usize = 1000;

/// Encodes the row groups and footers of one table.
pub struct ParquetEncoder {
    schema: Arc<SchemaDescriptor>,
    compression: Compression,
}

/// What the footer needs to know of a row group.
pub struct RowGroup {
    rows: usize,
    /// Each with offsets from its own start.
    columns: Vec<ColumnChunkMetaData>,
}

impl ParquetEncoder {
    pub fn new(columns: &[Column], compression: Compression) -> Result<Self> {
        Ok(Self {
            schema: schema::of(columns)?.into(),
            compression,
        })
    }

    /// Gives the group's bytes in pieces. Threads that have no chunk left take some of the columns.
    pub fn encode(
        &self,
        columns: &[Column],
        views: &[ColumnView],
        rows: usize,
        scratch: &Pool<EncoderBuffers>,
    ) -> Result<(Vec<Bytes>, RowGroup)> {
        let is_root_key = |column: &&Column| matches!(column.source, Source::RootKey(_));
        let key_is_composite = columns.iter().filter(is_root_key).count() > 1;
        let mut leaves = Vec::new();
        for (column, view) in columns.iter().zip(views) {
            for (index, ty) in column.shape.ty.leaves().into_iter().enumerate() {
                leaves.push(chunk::ChunkValues {
                    ty,
                    view,
                    leaf: view.leaves().get(index),
                    rows,
                    key_is_composite,
                });
            }
        }
        let encode = |(values, descriptor)| {
            let mut buffers = scratch.take();
            let encoded = chunk::encode(values, descriptor, self.compression, &mut buffers);
            scratch.give_back(buffers);
            encoded
        };
        let together = if rows < LEAST_SHARED_ROWS {
            usize::MAX
        } else {
            1
        };
        let described = leaves.par_iter().zip(self.schema.columns());
        let described = described.with_min_len(together).with_max_len(together);
        let (pieces, columns): (Vec<_>, _) = described.map(encode).collect::<Result<_>>()?;
        Ok((
            pieces.into_iter().flatten().collect(),
            RowGroup { rows, columns },
        ))
    }

    /// The footer of a file whose groups start at the given offsets.
    pub fn footer(&self, groups: impl Iterator<Item = (u64, RowGroup)>) -> Result<Vec<u8>> {
        let placed = groups.zip(0..).map(|((offset, group), ordinal)| {
            let mut next = offset as i64;
            let columns = group.columns.into_iter().map(|column| {
                let (start, data) = (next, column.data_page_offset());
                let dictionary = column.dictionary_page_offset().map(|_| start);
                next += column.compressed_size();
                let builder = column.into_builder().set_data_page_offset(start + data);
                builder.set_dictionary_page_offset(dictionary).build()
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
