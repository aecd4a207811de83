//! A table's first rows, from shredding the collection's first documents.

use serde::Serialize;

use crate::document::json::JsonWriter;
use crate::error::{Error, Result};
use crate::mapping::CollectionMapping;
use crate::pipeline::FirstDocuments;
use crate::plan::{Column, Shredding, Source, Table};
use crate::shred::{Batch, Program};
use crate::sink::plain_text;
use crate::target::Type;
use crate::transform::{ForPass, Masks, Transforms};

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
    head: &FirstDocuments,
    shredding: &Shredding,
    masked: Option<&CollectionMapping>,
    table: &Table,
    json: JsonWriter,
) -> Result<Preview> {
    let mut shredding = shredding.lenient();
    // Lists and structs read best as JSON.
    for cell in shredding.cells.iter_mut().filter(|it| it.ty.is_native()) {
        cell.ty = Type::Json;
    }
    let mut batch = Batch::default();
    let masks = masked.map(|choices| Masks::for_preview(choices, json.legacy_uuid));
    let mut transforms = Transforms::dropping(&shredding.dropped, ForPass::Shred);
    if let Some(own) = masks.as_ref().and_then(|it| it.of(0, ForPass::Shred)) {
        transforms.push(own);
    }
    let kept = head
        .iter()
        .map(|(ordinal, bytes)| transforms.apply(*ordinal, bytes));
    // A document that a mask cannot take has no rows. The dry run tells of it.
    let kept = kept.filter(|result| !matches!(result, Err(Error::Violation { .. })));
    let kept = kept.collect::<Result<Vec<_>>>()?;
    let program = Program::new(&shredding, json);
    match program.shred(&kept, &mut batch) {
        // Tokens may have no place until the collection has been profiled under its masks.
        Err(_) if masked.is_some() => program.shred([], &mut batch)?,
        other => other?,
    }

    let rows = batch.rows(table.row_set).min(ROWS);
    let texts = |column: &Column| {
        let ty = if let Source::Cell(cell) = column.source {
            &shredding.cells[cell].ty
        } else {
            &column.shape.ty
        };
        let mut texts = vec![None; rows];
        batch
            .column(table.row_set, column.source, ty)
            .for_each_value(|row, value| {
                if row < rows {
                    texts[row] = Some(shortened(plain_text(ty, value)));
                }
            });
        texts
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
