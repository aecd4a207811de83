//! A table's first rows, from shredding the collection's first documents.

use serde::Serialize;

use crate::document::json::JsonWriter;

use crate::error::Result;
use crate::pipeline::Head;
use crate::plan::{Column, Shredding, Source, Table};
use crate::shred::{Batch, Program, Records, width};
use crate::sink::plain_text;
use crate::target::Type;
use crate::transform::{ForPass, Transformed, Transforms};

const ROWS: usize = 25;
const COLUMNS: usize = 60;
const LETTERS: usize = 120;

#[derive(Serialize)]
pub struct Preview {
    /// How many documents were shredded.
    documents: usize,
    rows: usize,
    /// The first columns, each with a text or NULL for each row.
    columns: Vec<Vec<Option<String>>>,
}

pub fn preview(
    head: &Head,
    shredding: &Shredding,
    table: &Table,
    json: JsonWriter,
) -> Result<Preview> {
    let mut shredding = shredding.lenient();
    // Lists and structs read best as JSON.
    shredding
        .cells
        .iter_mut()
        .filter(|cell| cell.ty.is_native())
        .for_each(|cell| cell.ty = Type::Json);
    let mut batch = Batch::default();
    let transforms = Transforms::dropping(&shredding.dropped, ForPass::Shred);
    let kept = head
        .iter()
        .map(|(ordinal, bytes)| transforms.apply(*ordinal, bytes));
    let kept = kept.collect::<Result<Vec<_>>>()?;
    let documents = kept.iter().flat_map(Transformed::documents);
    Program::new(&shredding, json).shred(documents, &mut batch)?;

    let rows = batch.rows(table.row_set).min(ROWS);
    let texts = |column: &Column| {
        let ty = if let Source::Cell(cell) = column.source {
            &shredding.cells[cell].ty
        } else {
            &column.shape.ty
        };
        let view = batch.column(table.row_set, column.source, ty);
        let records = Records {
            data: &view.data,
            width: width(ty),
        };
        let repeats = view
            .repeats
            .iter()
            .flatten()
            .copied()
            .chain(std::iter::repeat(1));
        let mut values = records
            .zip(repeats)
            .flat_map(|(record, times)| std::iter::repeat_n(record, times as usize));
        let has_value = |row: u32| {
            view.rows
                .as_ref()
                .is_none_or(|rows| rows.binary_search(&row).is_ok())
        };
        let text = |row| {
            Some(shortened(plain_text(
                ty,
                has_value(row).then(|| values.next())??,
            )))
        };
        (0..rows as u32).map(text).collect()
    };
    Ok(Preview {
        documents: head.len(),
        rows,
        columns: table.columns.iter().take(COLUMNS).map(texts).collect(),
    })
}

fn shortened(text: String) -> String {
    text.char_indices()
        .nth(LETTERS)
        .map(|(end, _)| format!("{}…", &text[..end]))
        .unwrap_or(text)
}
