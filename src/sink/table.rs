//! Writes the files of one table. Any thread encodes a chunk's rows as a group, and the writer
//! appends the groups in order.
//!
//! A file ends only between groups, at a size that depends on nothing but the data.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use flate2::write::GzEncoder;
use xxhash_rust::xxh3::Xxh3Default;

use super::csv;
use super::disk::Disk;
use super::layout::SharedTable;
use super::outcome::{DataFile, Group, TableOutcome, Totals};
use super::parquet::{self, ParquetEncoder, RowGroup};
use super::payload::{FilledPayload, Payload};
use crate::error::{Error, Result};
use crate::plan::{Column, Shredding};
use crate::pool::Pool;
use crate::shred::{ColumnView, TableBatch};
use crate::target::{Compression, CsvStyle, Type};
pub use parquet::EncoderBuffers;

/// The size that warehouses load best.
const PART_BYTES: u64 = 250_000_000;
/// A footer lists every column of every group, and is held in memory until its part is done.
const PART_COLUMN_CHUNKS: usize = 30_000;
/// All tables of a collection have a part open at once, so this limits their footers together.
const COLLECTION_COLUMN_CHUNKS: usize = 120_000;

/// CSV is made in pieces of about this size, each of whole blocks of rows.
const PIECE_BYTES: usize = 1 << 20;

pub struct TableEncoder<'p> {
    columns: &'p [Column],
    encoding: Encoding<'p>,
    /// The most row groups of one part.
    part_groups: usize,
    /// Relative to the output folder.
    folder: String,
    root: &'p Path,
}

enum Encoding<'p> {
    /// The schema is made for each group, as thousands of tables may be waiting for their turn.
    Parquet(Compression),
    Csv {
        style: &'p CsvStyle,
        gzip: bool,
    },
}

/// The rows that one chunk gave a table.
pub struct EncodedGroup {
    rows: u64,
    payload: FilledPayload,
    row_group: Option<RowGroup>,
    totals: Vec<Totals>,
}

impl EncodedGroup {
    /// Its bytes in memory.
    pub fn held(&self) -> usize {
        self.payload.held
    }
}

impl<'p> TableEncoder<'p> {
    pub fn new(shared: &SharedTable<'p>, shredding: &Shredding, root: &'p Path) -> Self {
        let SharedTable { plan, table, .. } = *shared;
        let for_table = PART_COLUMN_CHUNKS.div_ceil(table.columns.len().max(1));
        let for_collection = COLLECTION_COLUMN_CHUNKS.div_ceil(shredding.cells.len().max(1));
        let encoding = match &plan.csv {
            Some(style) => Encoding::Csv {
                style,
                gzip: plan.compression == Compression::Gzip,
            },
            None => Encoding::Parquet(plan.compression),
        };
        Self {
            columns: &table.columns,
            encoding,
            part_groups: for_table.min(for_collection),
            folder: shared.folder.clone(),
            root,
        }
    }

    /// `None` if the batch has no rows for this table.
    pub fn encode(
        &self,
        batch: TableBatch,
        scratch: &Pool<EncoderBuffers>,
        mut payload: Payload,
    ) -> Result<Option<EncodedGroup>> {
        let rows = batch.rows();
        if rows == 0 {
            return Ok(None);
        }
        let views = batch.columns();
        let totals = views.iter().map(totals).collect();
        let fill = || match &self.encoding {
            Encoding::Parquet(compression) => {
                let encoder = ParquetEncoder::new(self.columns, *compression)?;
                let (pieces, row_group) = encoder.encode(self.columns, &views, rows, scratch)?;
                pieces.into_iter().try_for_each(|it| payload.push(it))?;
                Ok((payload.finish()?, Some(row_group)))
            }
            Encoding::Csv { style, gzip } => {
                let records = views.iter().map(|view| view.records().data.len());
                let row_bytes = records.sum::<usize>() / rows + 1;
                let lines = csv::CsvLines::new(style, self.columns, &views);
                write_lines(lines, rows, row_bytes, *gzip, &mut payload)?;
                io::Result::Ok((payload.finish()?, None))
            }
        };
        let (payload, row_group) =
            fill().map_err(Error::io("write", &self.root.join(&self.folder)))?;
        Ok(Some(EncodedGroup {
            rows: rows as u64,
            payload,
            row_group,
            totals,
        }))
    }

    fn file(&self, part: usize) -> String {
        let extension = match self.encoding {
            Encoding::Parquet(_) => "parquet",
            Encoding::Csv { gzip: false, .. } => "csv",
            Encoding::Csv { gzip: true, .. } => "csv.gz",
        };
        file_name(&self.folder, part, extension)
    }

    fn head(&self) -> io::Result<Vec<u8>> {
        match self.encoding {
            Encoding::Parquet(_) => Ok(parquet::MAGIC.into()),
            Encoding::Csv { gzip: false, style } => Ok(csv::header(style, self.columns)),
            Encoding::Csv { gzip: true, style } => {
                let mut member = gzip_member();
                member.write_all(&csv::header(style, self.columns))?;
                member.finish()
            }
        }
    }
}

fn file_name(folder: &str, part: usize, extension: &str) -> String {
    format!("{folder}/part-{part:05}.{extension}")
}

/// The name that a data file has as its table's part `part`.
pub fn renumbered(file: &str, part: usize) -> String {
    let (folder, name) = file.rsplit_once('/').unwrap_or_default();
    file_name(folder, part, name.split_once('.').unwrap_or_default().1)
}

fn gzip_member() -> GzEncoder<Vec<u8>> {
    // Level 1 has only fixed codes, and its files are half as large again.
    GzEncoder::new(Vec::new(), flate2::Compression::new(2))
}

/// `row_bytes` is what the average row has as records.
fn write_lines(
    mut lines: csv::CsvLines,
    rows: usize,
    row_bytes: usize,
    gzip: bool,
    payload: &mut Payload,
) -> io::Result<()> {
    let block_rows = (PIECE_BYTES / 4 / row_bytes).clamp(1, csv::BLOCK_ROWS);
    let mut member = gzip.then(gzip_member);
    let mut line_bytes = 2 * row_bytes;
    let mut next = 0;
    while next < rows {
        // A very long line would else be copied each time that its room doubles.
        let wanted = (line_bytes * (rows - next)).min(PIECE_BYTES);
        let mut text = Vec::with_capacity(wanted + line_bytes * block_rows.min(rows));
        let first = next;
        while next < rows && text.len() < PIECE_BYTES {
            let block = next..rows.min(next + block_rows);
            next = block.end;
            lines.write(block, &mut text);
        }
        line_bytes = text.len() / (next - first) / 8 * 9 + 16;
        if let Some(member) = &mut member {
            member.write_all(&text)?;
            text = std::mem::take(member.get_mut());
        }
        payload.push(text.into())?;
    }
    match member {
        Some(member) => payload.push(member.finish()?.into()),
        None => Ok(()),
    }
}

fn totals(view: &ColumnView) -> Totals {
    let ty = view.ty();
    let date_sum = ty.micros_a_unit().map(|_| date_sum(ty, view));
    Totals {
        non_null: view.non_null() as u64,
        text_bytes: (*ty == Type::String).then(|| view.value_bytes() as u64),
        date_sum,
    }
}

fn date_sum(ty: &Type, view: &ColumnView) -> i64 {
    let mut sum = 0;
    let mut add = |number: usize, units: i64| {
        let rows = view.repeats().map_or(1, |repeats| repeats[number]);
        sum += units % Totals::DATE_MODULUS * i64::from(rows);
    };
    let data = view.records().data;
    if *ty == Type::Day {
        for (number, days) in data.as_chunks().0.iter().enumerate() {
            add(number, i32::from_le_bytes(*days).into());
        }
    } else {
        for (number, units) in data.as_chunks().0.iter().enumerate() {
            add(number, i64::from_le_bytes(*units));
        }
    }
    sum
}

/// Writes one table's parts.
pub struct TableWriter {
    parts: Vec<DataFile>,
    totals: Vec<Totals>,
    open: Option<Box<OpenPart>>,
}

struct OpenPart {
    path: Arc<Path>,
    part: DataFile,
    digest: Xxh3Default,
    row_groups: Vec<RowGroup>,
}

impl OpenPart {
    fn append(&mut self, pieces: io::Result<Vec<Bytes>>, disk: &Disk) -> Result<()> {
        let pieces = pieces.map_err(Error::io("write", &self.path))?;
        let offset = self.part.bytes;
        for piece in &pieces {
            self.digest.update(piece);
            self.part.bytes += piece.len() as u64;
        }
        disk.append(&self.path, offset, pieces)
    }
}

impl TableWriter {
    pub fn new(encoder: &TableEncoder) -> Self {
        let none = |column: &Column| totals(&ColumnView::empty(&column.shape.ty));
        Self {
            parts: Vec::new(),
            totals: encoder.columns.iter().map(none).collect(),
            open: None,
        }
    }

    /// Gives the bytes written.
    pub fn append(
        &mut self,
        encoder: &TableEncoder,
        mut group: EncodedGroup,
        first_document: u64,
        disk: &Disk,
    ) -> Result<u64> {
        for (sum, more) in self.totals.iter_mut().zip(group.totals) {
            sum.add(&more);
        }
        let mut open = self.open_part(encoder, disk)?;
        let offset = open.part.bytes;
        while let Some(pieces) = group.payload.take().transpose() {
            open.append(pieces, disk)?;
        }
        let bytes = open.part.bytes - offset;
        open.part.groups.push(Group {
            first_document,
            rows: group.rows,
            offset,
            bytes,
        });
        open.row_groups.extend(group.row_group);
        if open.part.bytes + bytes / 2 >= PART_BYTES || open.row_groups.len() >= encoder.part_groups
        {
            self.close_part(encoder, *open, disk)?;
        } else {
            self.open = Some(open);
        }
        Ok(bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty() && self.open.is_none()
    }

    /// Ends the last part. A table without rows still gets one.
    pub fn finish(&mut self, encoder: &TableEncoder, disk: &Disk) -> Result<()> {
        if self.open.is_some() || self.parts.is_empty() {
            let open = self.open_part(encoder, disk)?;
            self.close_part(encoder, *open, disk)?;
        }
        Ok(())
    }

    pub fn into_outcome(self) -> TableOutcome {
        let groups = self.parts.iter().flat_map(|part| &part.groups);
        TableOutcome {
            rows: groups.map(|group| group.rows).sum(),
            files: self.parts.into(),
            totals: self.totals.into(),
        }
    }

    fn open_part(&mut self, encoder: &TableEncoder, disk: &Disk) -> Result<Box<OpenPart>> {
        if let Some(open) = self.open.take() {
            return Ok(open);
        }
        let folder = encoder.root.join(&encoder.folder);
        let file = encoder.file(self.parts.len());
        fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        let mut open = OpenPart {
            path: encoder.root.join(&file).into(),
            part: DataFile {
                name: file,
                ..DataFile::default()
            },
            digest: Xxh3Default::new(),
            row_groups: Vec::new(),
        };
        open.append(encoder.head().map(|head| vec![head.into()]), disk)?;
        Ok(open.into())
    }

    fn close_part(
        &mut self,
        encoder: &TableEncoder,
        mut open: OpenPart,
        disk: &Disk,
    ) -> Result<()> {
        if let Encoding::Parquet(compression) = encoder.encoding {
            let offsets = open.part.groups.iter().map(|group| group.offset);
            let footer = ParquetEncoder::new(encoder.columns, compression)
                .and_then(|parquet| parquet.footer(offsets.zip(open.row_groups.drain(..))));
            let footer = footer.map(|footer| vec![footer.into()]);
            open.append(footer.map_err(Into::into), disk)?;
        }
        // Most tables have one part of one group, and there can be very many.
        open.part.groups.shrink_to_fit();
        self.parts.reserve_exact(1);
        self.parts.push(DataFile {
            xxh128: format!("{:032x}", open.digest.digest128()),
            ..open.part
        });
        Ok(())
    }
}
