//! Encodes one column of one row group: a dictionary page if that pays, and then one data page.

use std::io::{self, Write};

use bytes::Bytes;
use parquet::basic::{self, Encoding};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::codec::{Body, Codec};
use super::dictionary::Dictionary;
use super::hybrid::{self, bit_width};
use super::statistics;
use crate::shred::{ColumnView, Leaf, with_length};
use crate::target::{Compression, Type};

/// Buffers that one thread keeps from chunk to chunk.
#[derive(Default)]
pub struct EncoderBuffers {
    dictionary: Dictionary,
    codec: Codec,
    levels: Vec<u8>,
    indices: Vec<u8>,
}

/// A flat column, or one leaf of a native one.
pub struct ChunkValues<'a> {
    pub ty: &'a Type,
    pub view: &'a ColumnView<'a>,
    pub leaf: Option<&'a Leaf>,
    pub rows: usize,
    /// Whether the root table's key has several columns, so that one of them alone can repeat.
    pub key_is_composite: bool,
}

/// Gives the pages in pieces, and offsets that count from the first.
pub fn encode(
    values: &ChunkValues,
    column: &ColumnDescPtr,
    compression: Compression,
    scratch: &mut EncoderBuffers,
) -> Result<(Vec<Bytes>, ColumnChunkMetaData)> {
    let EncoderBuffers {
        dictionary,
        codec,
        levels,
        indices,
    } = scratch;
    let ty = values.ty;
    let data = values
        .leaf
        .map_or(values.view.records().data, |leaf| &leaf.data);
    levels.clear();
    let (slots, present) = values.write_levels(column, levels);

    indices.clear();
    let expanded;
    let (records, distinct) = match values.view.repeats() {
        Some(repeats) if *ty == Type::Bool => {
            expanded = data
                .iter()
                .zip(repeats)
                .flat_map(|(bit, rows)| std::iter::repeat_n(*bit, *rows as usize))
                .collect::<Vec<_>>();
            (expanded.as_slice(), None)
        }
        // Readers that keep a dictionary as it is need its entries to differ.
        Some(repeats) if values.key_is_composite => {
            let distinct = dictionary.build_whole(ty, data);
            let width = index_width(distinct, indices);
            for (index, rows) in dictionary.indices.iter().zip(repeats) {
                hybrid::run(*index, *rows as usize, width, indices);
            }
            (dictionary.records.as_slice(), Some(distinct))
        }
        // A parent's key, as many times as it has rows here: the keys are the dictionary, and
        // nothing is hashed.
        Some(repeats) => {
            let width = index_width(repeats.len(), indices);
            for (rows, index) in repeats.iter().zip(0..) {
                hybrid::run(index, *rows as usize, width, indices);
            }
            (data, Some(repeats.len()))
        }
        None if *ty == Type::Bool => (data, None),
        None => dictionary
            .build(ty, data, present)
            .map_or((data, None), |distinct| {
                hybrid::encode(&dictionary.indices, index_width(distinct, indices), indices);
                (dictionary.records.as_slice(), Some(distinct))
            }),
    };

    let mut pages = Pages {
        codec,
        compression,
        pieces: Vec::new(),
        compressed: 0,
        uncompressed: 0,
    };
    let mut body = Body {
        levels,
        records,
        ty,
    };
    if let Some(distinct) = distinct {
        let num_values = distinct as u32;
        let encoding = Encoding::PLAIN;
        pages.write(
            Body {
                levels: &[],
                ..body
            },
            |buf| Page::DictionaryPage {
                buf,
                num_values,
                encoding,
                is_sorted: false,
            },
        )?;
        body = Body {
            levels,
            records: indices,
            ty: &Type::Binary,
        };
    }
    let data_start = pages.compressed;
    let encoding = distinct.map_or(Encoding::PLAIN, |_| Encoding::RLE_DICTIONARY);
    pages.write(body, |buf| Page::DataPage {
        buf,
        num_values: slots as u32,
        encoding,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    })?;
    let metadata = ColumnChunkMetaData::builder(column.clone())
        .set_compression(match compression {
            Compression::Snappy => basic::Compression::SNAPPY,
            Compression::Zstd => basic::Compression::ZSTD(Default::default()),
            _ => basic::Compression::UNCOMPRESSED,
        })
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, encoding])
        .set_num_values(slots as i64)
        .set_total_compressed_size(pages.compressed as i64)
        .set_total_uncompressed_size(pages.uncompressed as i64)
        .set_dictionary_page_offset(distinct.map(|_| 0))
        .set_data_page_offset(data_start as i64)
        .set_statistics(statistics::of(ty, records, (slots - present) as u64))
        .build()?;
    Ok((pages.pieces, metadata))
}

/// Starts the indices with their width in bits.
fn index_width(distinct: usize, indices: &mut Vec<u8>) -> u32 {
    let width = bit_width(distinct as u32 - 1).max(1);
    indices.push(width as u8);
    width
}

impl ChunkValues<'_> {
    /// Gives the number of levels, and of values that are not null.
    fn write_levels(&self, column: &ColumnDescPtr, out: &mut Vec<u8>) -> (usize, usize) {
        let Some(leaf) = self.leaf else {
            if column.max_def_level() > 0 {
                with_length(out, |out| match self.view.present() {
                    Some(present) => hybrid::presence(present, self.rows, out),
                    None => hybrid::run(1, self.rows, 1, out),
                });
            }
            return (self.rows, self.view.non_null());
        };
        let padded = self
            .view
            .present()
            .map(|present| with_null_rows(leaf, present, self.rows));
        let Leaf {
            repetitions,
            definitions,
            ..
        } = padded.as_ref().unwrap_or(leaf);
        for (levels, largest) in [
            (repetitions, column.max_rep_level()),
            (definitions, column.max_def_level()),
        ] {
            if largest > 0 {
                with_length(out, |out| {
                    hybrid::encode(levels, bit_width(largest as u32), out)
                });
            }
        }
        (
            definitions.len(),
            definitions
                .iter()
                .filter(|level| i16::from(**level) == column.max_def_level())
                .count(),
        )
    }
}

/// The leaf's levels, with a pair of zeros for each row that has no value.
fn with_null_rows(leaf: &Leaf, present: &[u32], rows: usize) -> Leaf {
    let mut padded = Leaf::default();
    let mut at = 0;
    let mut next = 0;
    let mut records = leaf.repetitions.chunk_by(|_, level| *level != 0);
    for row in present.iter().map(|row| *row as usize).chain([rows]) {
        let len = records.next().map_or(0, <[u8]>::len);
        for (to, from) in [
            (&mut padded.repetitions, &leaf.repetitions),
            (&mut padded.definitions, &leaf.definitions),
        ] {
            to.resize(to.len() + row - next, 0);
            to.extend_from_slice(&from[at..at + len]);
        }
        (at, next) = (at + len, row + 1);
    }
    padded
}

struct Pages<'a> {
    codec: &'a mut Codec,
    compression: Compression,
    pieces: Vec<Bytes>,
    compressed: usize,
    uncompressed: usize,
}

impl Pages<'_> {
    fn write(&mut self, body: Body, page: impl FnOnce(Bytes) -> Page) -> Result<()> {
        let size = body.size();
        if size > i32::MAX as usize / 6 * 5 {
            return Err(ParquetError::General(format!(
                "one column of a row group has {size} bytes, too many for a page"
            )));
        }
        let mut compressed = Vec::with_capacity(size + size / 6 + 64);
        self.codec
            .compress(self.compression, body, &mut compressed)?;
        // A page waits for its turn to be written, so one that has shrunk well gives its room back.
        if compressed.len() < compressed.capacity() / 4 {
            compressed.shrink_to_fit();
        }
        let compressed = Bytes::from(compressed);
        let mut out = TrackedWrite::new(PageStart::default());
        let written = SerializedPageWriter::new(&mut out)
            .write_page(CompressedPage::new(page(compressed.clone()), size))?;
        let PageStart(mut header) = out.into_inner()?;
        header.truncate(written.compressed_size - compressed.len());
        self.pieces.extend([header.into(), compressed]);
        self.compressed += written.compressed_size;
        self.uncompressed += written.uncompressed_size;
        Ok(())
    }
}

/// Keeps enough of a page to hold its header, so that its body need not be copied.
#[derive(Default)]
struct PageStart(Vec<u8>);

impl Write for PageStart {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        /// A header without statistics is eight numbers, of at most six bytes each.
        const LONGEST_HEADER: usize = 64;
        let wanted = bytes.len().min(LONGEST_HEADER - self.0.len());
        self.0.extend_from_slice(&bytes[..wanted]);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
