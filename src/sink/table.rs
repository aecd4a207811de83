//! Writes the files of one table. Any thread encodes a chunk's rows as a group, and the writer
//! appends the groups in order.
//!
//! A file ends only between groups, at a size that depends on nothing but the data.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use xxhash_rust::xxh3::Xxh3Default;

use super::csv;
use super::outcome::{DataFile, Group, TableOutcome, Totals};
use super::parquet::{self, ParquetEncoder, RowGroup};
use super::payload::Payload;
use crate::error::{Error, Result};
use crate::plan::{Column, Table, TargetPlan};
use crate::shred::{ColumnView, TableBatch};
use crate::target::{Compression, CsvStyle, Type};
pub use parquet::EncoderBuffers;

/// The size that warehouses load best.
const PART_BYTES: u64 = 250_000_000;
/// A footer lists every column of every group, and is held in memory until its part is done.
const PART_COLUMN_CHUNKS: usize = 30_000;

/// Long rows are written in smaller blocks, since CSV can go to disk only between two.
const BLOCK_BYTES: usize = 4 << 20;

pub struct TableEncoder<'p> {
    columns: &'p [Column],

    encoding: Encoding<'p>,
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
    payload: Payload,
    row_group: Option<RowGroup>,
    totals: Vec<Totals>,
}

impl EncodedGroup {
    /// Its bytes in memory.
    pub fn held(&self) -> usize {
        self.payload.bytes.len()
    }
}

impl<'p> TableEncoder<'p> {
    pub fn new(plan: &'p TargetPlan, table: &'p Table, root: &'p Path, folder: &str) -> Self {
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
            folder: folder.into(),
            root,
        }
    }

    /// `None` if the batch has no rows for this table. What is past `room` bytes waits in `temp_dir`.
    pub fn encode(
        &self,
        batch: TableBatch,
        scratch: &mut EncoderBuffers,
        room: usize,
        temp_dir: &Path,
    ) -> Result<Option<EncodedGroup>> {
        let rows = batch.rows();
        if rows == 0 {
            return Ok(None);
        }
        let views = batch.columns();
        let totals = views.iter().map(totals).collect();
        let record_bytes: usize = views.iter().map(|view| view.records().data.len()).sum();
        let mut payload = Payload::default();
        let row_group = match &self.encoding {
            Encoding::Parquet(compression) => {
                payload.bytes.reserve((2 * record_bytes).min(room));
                ParquetEncoder::new(self.columns, *compression)
                    .and_then(|encoder| {
                        encoder.encode(self.columns, &views, rows, scratch, &mut payload.bytes)
                    })
                    .map(Some)
                    .map_err(Into::into)
            }
            Encoding::Csv { style, gzip } => {
                let row_bytes = record_bytes / rows + 1;
                let block_rows = (BLOCK_BYTES / row_bytes).clamp(1, csv::BLOCK_ROWS);
                // A very long line would else be copied each time that its room doubles.
                if !gzip {
                    payload.bytes.reserve(2 * row_bytes * block_rows.min(rows));
                }
                let lines = csv::CsvLines::new(style, self.columns, &views);
                write_lines(lines, rows, block_rows, *gzip, &mut payload, room, temp_dir)
                    .map(|()| None)
            }
        };
        let row_group = row_group.map_err(Error::io("write", &self.root.join(&self.folder)))?;
        payload
            .finish(room, temp_dir)
            .map_err(Error::io("write in", temp_dir))?;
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

fn write_lines(
    mut lines: csv::CsvLines,
    rows: usize,
    block_rows: usize,
    gzip: bool,
    payload: &mut Payload,
    room: usize,
    temp_dir: &Path,
) -> io::Result<()> {
    let mut member = gzip.then(gzip_member);
    let mut text = Vec::new();
    for start in (0..rows).step_by(block_rows) {
        let block = start..rows.min(start + block_rows);
        if let Some(member) = &mut member {
            text.clear();
            lines.write(block, &mut text);
            member.write_all(&text)?;
            payload.bytes.append(member.get_mut());
        } else {
            lines.write(block, &mut payload.bytes);
        }
        payload.spill_past(room, temp_dir)?;
        // The first lines tell about how long all will be, which saves the copies of doubling.
        if start == 0 {
            payload
                .bytes
                .reserve((payload.bytes.len() * (rows / block_rows) / 4 * 5).min(room + room / 8));
        }
    }
    if let Some(member) = member {
        payload.bytes.append(&mut member.finish()?);
    }
    Ok(())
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

/// Writes one table's parts. It holds no file open between groups, so any number of tables can be
/// under way.
pub struct TableWriter {
    parts: Vec<DataFile>,
    totals: Vec<Totals>,
    open: Option<Box<OpenPart>>,
}

struct OpenPart {
    path: PathBuf,
    part: DataFile,
    digest: Xxh3Default,
    row_groups: Vec<RowGroup>,
}

/// A part's file, with its size and digest kept up to date.
struct Appender<'a>(File, &'a mut OpenPart);

impl Write for Appender<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // In pieces, so that the second reader of each finds it in the cache.
        let written = self.0.write(&bytes[..bytes.len().min(1 << 19)])?;
        self.1.digest.update(&bytes[..written]);
        self.1.part.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl OpenPart {
    fn append(&mut self, write: impl FnOnce(&mut Appender) -> io::Result<()>) -> Result<()> {
        let file = File::options().append(true).create(true).open(&self.path);
        file.and_then(|file| write(&mut Appender(file, self)))
            .map_err(Error::io("write", &self.path))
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
        group: EncodedGroup,
        first_document: u64,
    ) -> Result<u64> {
        for (sum, more) in self.totals.iter_mut().zip(group.totals) {
            sum.add(&more);
        }
        let mut open = self.open_part(encoder)?;
        let offset = open.part.bytes;
        open.append(|file| group.payload.copy_to(file))?;
        let bytes = open.part.bytes - offset;
        open.part.groups.push(Group {
            first_document,
            rows: group.rows,
            offset,
            bytes,
        });
        open.row_groups.extend(group.row_group);
        if open.part.bytes + bytes / 2 >= PART_BYTES
            || open.row_groups.len() * encoder.columns.len() >= PART_COLUMN_CHUNKS
        {
            self.close_part(encoder, *open)?;
        } else {
            self.open = Some(open);
        }
        Ok(bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty() && self.open.is_none()
    }

    /// Ends the last part. A table without rows still gets one.
    pub fn finish(&mut self, encoder: &TableEncoder) -> Result<()> {
        if self.open.is_some() || self.parts.is_empty() {
            let open = self.open_part(encoder)?;
            self.close_part(encoder, *open)?;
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

    fn open_part(&mut self, encoder: &TableEncoder) -> Result<Box<OpenPart>> {
        if let Some(open) = self.open.take() {
            return Ok(open);
        }
        let folder = encoder.root.join(&encoder.folder);
        let file = encoder.file(self.parts.len());
        fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        let mut open = OpenPart {
            path: encoder.root.join(&file),
            part: DataFile {
                name: file,
                ..DataFile::default()
            },
            digest: Xxh3Default::new(),
            row_groups: Vec::new(),
        };
        open.append(|file| file.write_all(&encoder.head()?))?;

        Ok(open.into())
    }

    fn close_part(&mut self, encoder: &TableEncoder, mut open: OpenPart) -> Result<()> {
        if let Encoding::Parquet(compression) = encoder.encoding {
            let offsets = open.part.groups.iter().map(|group| group.offset);
            let footer = ParquetEncoder::new(encoder.columns, compression)
                .and_then(|parquet| parquet.footer(offsets.zip(open.row_groups.drain(..))));
            open.append(|file| file.write_all(&footer?))?;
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
