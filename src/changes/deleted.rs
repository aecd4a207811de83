//! The keys of deleted documents, as data files with the key columns of the root table.
//!
//! A ledger holds a key as the document had it. So it becomes a document again, and goes through
//! the collection's own shredding, which spells it as the rows in the database have it.

use std::path::Path;

use super::ledger::{Ledger, LedgerFile};
use crate::document::json::JsonWriter;
use crate::error::Result;
use crate::plan::{CollectionPlan, Plan, Shredding, Source, Table, TableId, TargetPlan};
use crate::shred::{Batch, Program};
use crate::sink::{ChunkBatch, EmptyTables, FileOptions, FileSink, Outcome, Sink};
use crate::source::CHUNK_BYTES;
use crate::transform::{ForPass, Transforms};

/// In the output.
const FOLDER: &str = "deleted";

/// The deleted keys for one target: a table for each collection that was asked for.
pub struct DeletedKeys {
    pub plan: TargetPlan,
    pub outcome: Outcome,
}

impl DeletedKeys {
    /// Writes the files into the output folder `root`. `ledgers` has collections of `plans`, each
    /// with its deleted documents.
    pub fn write(
        plans: &[TargetPlan],
        ledgers: &[(usize, &Ledger)],
        file: &LedgerFile,
        json: JsonWriter,
        root: &Path,
        temp_dir: &Path,
    ) -> Result<Vec<Self>> {
        let plans: Vec<_> = plans.iter().map(|plan| key_plan(plan, ledgers)).collect();
        let options = FileOptions {
            root: &root.join(FOLDER),
            temp_dir,
            strict: true,
            empty_tables: EmptyTables::GetAFile,
            only: &[],
        };
        let sink = FileSink::new(&plans, options);
        let mut progress = sink.start(ledgers.iter().map(|_| 0));
        let mut batch = Batch::default();
        for (collection, (_, ledger)) in ledgers.iter().enumerate() {
            let mut reader = file.reader(ledger);
            let mut next = 0;
            while next < ledger.documents() {
                let (first, mut chunk) = (next, Vec::new());
                while chunk.len() < CHUNK_BYTES
                    && let Some(entry) = reader.advance()?
                {
                    entry.write_key_document(&mut chunk);
                    next += 1;
                }
                let documents = Transforms::new(ForPass::Shred).apply(first, &chunk)?;
                for (index, shredding) in sink.shreddings(collection).into_iter().enumerate() {
                    Program::new(shredding, json).shred([&documents], &mut batch)?;
                    let encoded = sink.encode(ChunkBatch {
                        collection,
                        shredding: index,
                        input_bytes: 0,
                        documents: &documents,
                        batch: &batch,
                        continues: false,
                    })?;
                    _ = sink.append(&mut progress, encoded)?;
                }
            }
        }
        let outcomes = sink.finish(progress)?;
        drop(sink);
        let mut all = Vec::new();
        for (plan, mut outcome) in plans.into_iter().zip(outcomes) {
            for file in outcome.tables.iter_mut().flat_map(|it| it.files.iter_mut()) {
                file.name = format!("{FOLDER}/{}", file.name);
            }
            all.push(Self { plan, outcome });
        }
        Ok(all)
    }
}

fn key_plan(whole: &TargetPlan, ledgers: &[(usize, &Ledger)]) -> TargetPlan {
    let mut plan = Plan::default();
    for (place, (collection, _)) in ledgers.iter().enumerate() {
        let root = &whole.tables_of(*collection)[0];
        let columns = root.columns[..root.key.len()].to_vec();
        let key: Vec<_> = columns.iter().map(|column| column.source).collect();
        plan.collections.push(CollectionPlan {
            tables: place..place + 1,
            shredding: key_shredding(&whole.collections[*collection].shredding, &key).into(),
            decisions: Vec::new(),
            retyped: Vec::new(),
        });
        plan.tables.push(Table {
            id: TableId(place),
            columns: columns.into(),
            sql_clause: None,
            ..root.clone()
        });
    }
    TargetPlan {
        // A guard that this backup's texts do not need may be needed for the earlier one's.
        csv: whole.csv.as_ref().map(|_| whole.target.dialect().csv()),
        plan,
        ..*whole
    }
}

/// A collection's shredding, for documents that have only the cells of `key`.
fn key_shredding(whole: &Shredding, key: &[Source]) -> Shredding {
    let mut shredding = Shredding {
        document: None,
        ..whole.clone()
    };
    for (number, cell) in shredding.cells.iter_mut().enumerate() {
        cell.required = key.contains(&Source::Cell(number));
    }
    shredding
}
