//! The summary as the command line prints it: short enough to read, however large the dump.

use std::fmt;

use indexmap::{IndexMap, IndexSet};
use indicatif::{DecimalBytes, HumanCount};

use super::changes::write_changes;
use super::notes::{Note, Rank, Severity};
use super::{Summary, TableSummary};
use crate::mapping::qualified_name;
use crate::pipeline::references::{aligned, write_references};
use crate::plan::Topic;
use crate::target::Target;
use crate::words::{counted, printable};

/// Past this many tables, a line stands for a collection.
const LISTED_TABLES: usize = 30;
/// Lines of notes, and references, past this many are left to the report.
const SHOWN_LINES: usize = 40;
/// Like notes past this many share a line.
const LIKE_NOTES_APART: usize = 2;
/// The subjects that such a line names.
const NAMED_SUBJECTS: usize = 3;
/// The entries that are printed for the fields that have no column of their own name.
const SHOWN_ENTRIES: usize = 8;

/// One line of the list at the top.
struct ListLine {
    name: String,
    rows: u64,
    bytes: u64,
    remark: String,
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let tables = distinct_tables(&self.tables);
        if tables > LISTED_TABLES {
            write_list(f, ["collection", "documents"], &by_collection(&self.tables))?;
        } else {
            write_list(f, ["table", "rows"], &by_table(&self.tables))?;
        }
        writeln!(
            f,
            "\n{} ({}) became {} ({}) in {:.2} s, {:.1} MB/s.",
            counted(self.documents, "document"),
            DecimalBytes(self.input_bytes),
            counted(tables as u64, "table"),
            DecimalBytes(self.output_bytes),
            self.seconds,
            self.mb_per_second
        )?;
        write_changes(f, &self.changes)?;
        write_references(f, &self.references, &self.trees, SHOWN_LINES)?;
        write_mapping_changes(f, &self.mapping_changes)?;
        write_notes(f, &self.notes)?;
        if self.outgrown {
            writeln!(
                f,
                "\nSome data does not fit the mapping. Widen the types that you chose, or give \
                 them `parse` or `round`; --evolve, or `unbson plan INPUT --mapping FILE`, updates \
                 a full mapping."
            )?;
        }
        writeln!(f, "\nNext:")?;
        for command in self.next.values() {
            writeln!(f, "  {command}")?;
        }
        Ok(())
    }
}

/// A table counts once, even if its rows differ between targets.
fn distinct_tables<'t>(tables: impl IntoIterator<Item = &'t TableSummary>) -> usize {
    let names = tables.into_iter().map(|table| (&table.schema, &table.name));
    names.collect::<foldhash::HashSet<_>>().len()
}

fn by_table(tables: &[TableSummary]) -> Vec<ListLine> {
    let line = |table: &TableSummary| ListLine {
        name: qualified_name(table.schema.as_deref(), &table.name),
        rows: table.rows,
        bytes: table.bytes,
        remark: target_list(&table.targets),
    };
    tables.iter().map(line).collect()
}

fn by_collection(tables: &[TableSummary]) -> Vec<ListLine> {
    let mut collections = IndexMap::<&str, Vec<&TableSummary>>::new();
    for table in tables {
        collections
            .entry(&table.collection)
            .or_default()
            .push(table);
    }
    let line = |(name, tables): (&str, Vec<&TableSummary>)| ListLine {
        name: name.into(),
        // The root table stands first.
        rows: tables[0].rows,
        bytes: tables.iter().map(|table| table.bytes).sum(),
        remark: counted(distinct_tables(tables) as u64, "table"),
    };
    collections.into_iter().map(line).collect()
}

fn write_list(f: &mut fmt::Formatter, [what, rows]: [&str; 2], lines: &[ListLine]) -> fmt::Result {
    let names = aligned(
        [what]
            .into_iter()
            .chain(lines.iter().map(|it| it.name.as_str())),
    );
    writeln!(f, "{}  {rows:>13}  {:>10}", names[0], "size")?;
    for (name, line) in names[1..].iter().zip(lines) {
        let rows = HumanCount(line.rows).to_string();
        let size = DecimalBytes(line.bytes).to_string();
        let text = format!("{name}  {rows:>13}  {size:>10}  {}", line.remark);
        writeln!(f, "{}", text.trim_end())?;
    }
    Ok(())
}

fn write_mapping_changes(f: &mut fmt::Formatter, changes: &[String]) -> fmt::Result {
    if !changes.is_empty() {
        writeln!(f, "\nChanges to the mapping:")?;
    }
    for change in changes.iter().take(SHOWN_LINES) {
        writeln!(f, "{}", printable(change))?;
    }
    if changes.len() > SHOWN_LINES {
        writeln!(f, "and {} more, under --json.", changes.len() - SHOWN_LINES)?;
    }
    Ok(())
}

impl Summary {
    /// Its warnings and problems, with like ones in one line.
    pub fn concerns(&self) -> Vec<String> {
        let concerns = self.notes.iter().filter(|it| it.severity > Severity::Info);
        let lines = like_notes(concerns);
        lines.iter().map(|line| joined(line).to_string()).collect()
    }
}

/// The notes of each line.
fn like_notes<'n>(notes: impl IntoIterator<Item = &'n Note>) -> Vec<Vec<&'n Note>> {
    let mut alike = IndexMap::<_, Vec<&Note>>::new();
    for note in notes {
        alike
            .entry((&note.likeness, &note.targets))
            .or_default()
            .push(note);
    }
    let mut lines = Vec::new();
    for group in alike.values() {
        let most = if group.len() > LIKE_NOTES_APART {
            group.len()
        } else {
            1
        };
        lines.extend(group.chunks(most).map(<[_]>::to_vec));
    }
    lines
}

fn write_notes(f: &mut fmt::Formatter, notes: &[Note]) -> fmt::Result {
    let lines = like_notes(notes);
    if !lines.is_empty() {
        writeln!(f, "\nWorth knowing:")?;
    }
    let mut told = foldhash::HashSet::default();
    for line in lines.iter().take(SHOWN_LINES) {
        let mut note = joined(line);
        // The way to choose otherwise is told once, and an entry stands on lines of its own.
        let is_told = !told.insert((&line[0].likeness, &line[0].targets));
        if note.toml.is_some() || is_told {
            note.otherwise.clear();
        }
        writeln!(f, "- {note}")?;
        if note.rank == Rank::Decided(Topic::NoPlainColumn) {
            write_entries(
                f,
                "For one typed column, put in a mapping:",
                &line[..line.len().min(SHOWN_ENTRIES)],
            )?;
        } else if !is_told {
            write_entries(f, "To choose otherwise, put in a mapping:", &line[..1])?;
        }
    }
    if let Some(rest @ [_, ..]) = lines.get(SHOWN_LINES..) {
        let more: usize = rest.iter().map(|line| line.len()).sum();
        writeln!(f, "- and {more} more, in report.html and under --json.")?;
    }
    Ok(())
}

/// Like notes as one.
fn joined(notes: &[&Note]) -> Note {
    let first = notes[0].clone();
    if notes.len() == 1 {
        return first;
    }
    let subjects: IndexSet<_> = notes.iter().map(|note| note.about.as_str()).collect();
    let mut about = subjects
        .iter()
        .take(NAMED_SUBJECTS)
        .copied()
        .collect::<Vec<_>>()
        .join(", ");
    if subjects.len() > NAMED_SUBJECTS {
        about = format!("{about} and {} more", subjects.len() - NAMED_SUBJECTS);
    }
    if subjects.len() > 1 {
        about = format!("Each of {about}");
    }
    Note {
        about,
        what: first.likeness.clone(),
        ..first
    }
}

/// The notes' TOML, with each collection's heading once, so that it can be pasted as it is.
fn write_entries(f: &mut fmt::Formatter, introduction: &str, notes: &[&Note]) -> fmt::Result {
    let mut sections = IndexMap::<&str, Vec<&str>>::new();
    for (heading, entry) in notes
        .iter()
        .filter_map(|it| it.toml.as_ref()?.split_once('\n'))
    {
        sections.entry(heading).or_default().push(entry);
    }
    if !sections.is_empty() {
        writeln!(f, "  {introduction}")?;
    }
    for (heading, entries) in sections {
        for line in [heading].iter().chain(&entries) {
            writeln!(f, "    {}", printable(line))?;
        }
    }
    Ok(())
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sentence = format!(
            "{} {} {}",
            target_list(&self.targets),
            self.about,
            self.what
        );
        f.write_str(printable(&sentence).trim_start().trim_end_matches('.'))?;
        if self.otherwise.is_empty() {
            f.write_str(".")
        } else {
            write!(f, " ({}).", printable(&self.otherwise))
        }
    }
}

/// `(mysql, mariadb)`, or nothing for all targets.
fn target_list(targets: &[Target]) -> String {
    if targets.is_empty() {
        return String::new();
    }
    let names: Vec<_> = targets.iter().map(Target::to_string).collect();
    format!("({})", names.join(", "))
}
