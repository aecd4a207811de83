//! Opens the files of one table, and finds where each chunk's rows are.
//!
//! The recorded groups are trusted only if the file bears them out. Otherwise it is read from its
//! start.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use ::parquet::arrow::arrow_reader::ArrowReaderMetadata;

use super::csv::CsvReader;
use super::span::FileSpan;
use super::{StoredRows, parquet};
use crate::locks::lock;
use crate::sink::Group;
use crate::sink::manifest::TargetEntry;
use crate::target::{Compression, CsvStyle};
use crate::verify::outcome::Difference;
use crate::verify::stored::StoredTable;

pub(super) type BatchStream<'m> = Box<dyn Iterator<Item = io::Result<StoredRows>> + Send + 'm>;

/// Rows that can be read on their own.
pub(super) struct ReadableRun {
    pub part: usize,
    extent: RowRange,
}

enum RowRange {
    RowGroup(usize),
    /// From 0, they start with the header.
    Lines(Range<u64>),
}

pub struct TableFiles<'m> {
    pub table: &'m StoredTable<'m>,
    out: &'m Path,
    csv: Option<&'m CsvStyle>,
    gzip: bool,
    pub(super) runs: Vec<ReadableRun>,
    /// One for each of `runs`, if the files are cut where the manifest says.
    pub groups: Option<Vec<Group>>,
    /// Why the table cannot be read.
    pub fault: Option<Difference>,
    /// Of the part that was read last: chunks come nearly in order.
    footer: Mutex<Option<(usize, ArrowReaderMetadata)>>,
}

impl<'m> TableFiles<'m> {
    /// `intact` tells whether a file has the manifest's digest.
    pub fn open(
        out: &'m Path,
        target: &'m TargetEntry,
        table: &'m StoredTable<'m>,
        intact: impl Fn(&str) -> bool,
    ) -> Self {
        let csv = target.csv.as_ref();
        let gzip = target.compression == Compression::Gzip;
        let listed = table.groups.iter().map(|it| it.len()).sum();
        let groups = Some(Vec::with_capacity(listed));
        let mut files = Self {
            table,
            out,
            csv,
            gzip,
            runs: Vec::with_capacity(listed),
            groups,
            fault: None,
            footer: Mutex::default(),
        };
        for (part, name) in table.files.iter().enumerate() {
            if let Err(error) = files.add_part(part, intact(name)) {
                let fault = Some(files.unreadable(part, &error));
                return Self {
                    runs: Vec::new(),
                    groups: Some(Vec::new()),
                    fault,
                    ..files
                };
            }
        }
        files
    }

    fn add_part(&mut self, part: usize, intact: bool) -> io::Result<()> {
        let listed = self.table.groups[part];
        let (as_listed, extents): (_, Vec<_>) = if let Some(style) = self.csv {
            let size = self.out.join(&self.table.files[part]).metadata()?.len();
            let starts = || listed.iter().map(|group| group.offset).chain([size]);
            let ends = listed
                .iter()
                .map(|group| group.offset.saturating_add(group.bytes));
            let mut header = self.lines(part, 0..starts().next().unwrap_or(size), style);
            let only_header = header
                .check_header()
                .and_then(|()| header.batch())
                .is_ok_and(|rows| rows.is_none());
            if intact && only_header && starts().skip(1).eq(ends.clone()) {
                (
                    true,
                    starts()
                        .zip(ends)
                        .map(|(start, end)| RowRange::Lines(start..end))
                        .collect(),
                )
            } else {
                self.lines(part, 0..size, style).check_header()?;
                (false, vec![RowRange::Lines(0..size)])
            }
        } else {
            let footer = self.footer(part)?;
            let rows = footer
                .metadata()
                .row_groups()
                .iter()
                .map(|group| group.num_rows() as u64);
            (
                rows.clone().eq(listed.iter().map(|group| group.rows)),
                (0..rows.len()).map(RowRange::RowGroup).collect(),
            )
        };
        self.runs.extend(
            extents
                .into_iter()
                .map(|extent| ReadableRun { part, extent }),
        );
        match &mut self.groups {
            Some(groups) if as_listed => groups.extend(listed),
            groups => *groups = None,
        }
        Ok(())
    }

    pub(super) fn read(&self, run: &ReadableRun) -> io::Result<BatchStream<'m>> {
        match (&run.extent, self.csv) {
            (RowRange::Lines(range), Some(style)) => {
                let mut lines = self.lines(run.part, range.clone(), style);
                if range.start == 0 {
                    lines.check_header()?;
                }
                Ok(Box::new(std::iter::from_fn(move || {
                    lines.batch().transpose()
                })))
            }
            (RowRange::RowGroup(group), _) => {
                let path = self.out.join(&self.table.files[run.part]);
                let footer = self.footer(run.part)?;
                let reader = parquet::RowGroupReader::new(&path, footer, *group, self.table)?;
                Ok(Box::new(reader.batches()))
            }
            (RowRange::Lines(_), None) => unreachable!("only CSV has lines"),
        }
    }

    pub(super) fn unreadable(&self, part: usize, error: &io::Error) -> Difference {
        Difference::in_file(
            &self.table.files[part],
            format!("the file cannot be read as its table: {error}"),
        )
    }

    fn lines(&self, part: usize, range: Range<u64>, style: &'m CsvStyle) -> CsvReader<'m> {
        CsvReader::new(
            FileSpan {
                path: self.out.join(&self.table.files[part]),
                range,
            },
            self.gzip,
            self.table,
            style,
        )
    }

    fn footer(&self, part: usize) -> io::Result<ArrowReaderMetadata> {
        let mut last = lock(&self.footer);
        if let Some((_, footer)) = last.as_ref().filter(|(known, _)| *known == part) {
            return Ok(footer.clone());
        }
        let footer = parquet::footer(&self.out.join(&self.table.files[part]), self.table)?;
        // A part of one group is read once, and there can be many thousands of them.
        if footer.metadata().num_row_groups() > 1 {
            *last = Some((part, footer.clone()));
        }
        Ok(footer)
    }
}
