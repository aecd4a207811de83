//! Cuts the tree of a collection into raw chunks.
//!
//! One thread walks the tree and reads its blocks. The worker that takes a chunk checks and
//! decompresses its leaves. A chunk's `end` is the number of the next one, shifted so that a reader
//! can also resume some bytes into it.

use std::sync::Arc;

use bytes::Bytes;

use super::block::{Block, BlockFile, MAX_PAGE_BYTES, PageKind};
use super::cell::{CellKind, Pairs};
use super::flaw::{Flaw, PageFailure};
use super::recovered_tree::RecoveredTree;
use super::scan::{ALL_KEYS, ScanStep, TreeScan};
use super::tree::tolerate_page;
use crate::document::{Damage, validate};
use crate::error::Result;
use crate::source::damage::salvage::Losses;
use crate::source::raw_chunk::{ChunkSource, ChunkTerms, RawChunk, RawChunks};
use crate::source::resources::CHUNK_BYTES;
use crate::source::storage::spool::Stored;
use crate::source::timeseries::series::Series;

const CHUNK_SHIFT: u32 = 36;

/// The documents of one collection.
pub struct TreeDocuments {
    pub tree: Arc<RecoveredTree>,
    pub series: Option<Series>,
}

impl ChunkSource for TreeDocuments {
    fn open<'a>(&'a self, terms: ChunkTerms<'a>) -> Result<Box<dyn RawChunks + 'a>> {
        Ok(Box::new(TreeChunks {
            scan: TreeScan::new(&self.tree, ALL_KEYS, terms.losses)?,
            documents: self,
            terms,
            drawn: 0,
            reached: 0,
        }))
    }
}

struct TreeChunks<'a> {
    documents: &'a TreeDocuments,
    terms: ChunkTerms<'a>,
    scan: TreeScan<'a>,
    drawn: u64,
    reached: u64,
}

impl RawChunks for TreeChunks<'_> {
    fn next(&mut self) -> Result<Option<RawChunk>> {
        let resume = self.terms.resume;
        loop {
            let start = self.drawn << CHUNK_SHIFT;
            let Some(batch) = self.draw()? else {
                return Ok(None);
            };
            let end = self.drawn << CHUNK_SHIFT;
            if end <= resume {
                continue;
            }
            let bytes = if self.terms.careful || resume > start {
                let check = |bytes: &[u8]| match &self.documents.series {
                    Some(series) => series.check(bytes),
                    None => validate(bytes),
                };
                let bytes = batch.decode(check, self.terms.losses)?;
                Stored::Memory(bytes.slice(resume.saturating_sub(start) as usize..))
            } else {
                Stored::Deferred(Arc::new(move || batch.decode_quickly()))
            };
            return Ok(Some(RawChunk {
                part: self.terms.part,
                reached: self.reached,
                end,
                bytes,
            }));
        }
    }
}

impl TreeChunks<'_> {
    fn draw(&mut self) -> Result<Option<LeafBatch>> {
        let (mut runs, mut len) = (Vec::new(), 0);
        while len < CHUNK_BYTES {
            self.terms.resources.check_cancel()?;
            match (self.scan.next()?, runs.last_mut()) {
                (None, _) => break,
                (Some(ScanStep::Leaf(block)), _) => {
                    len += block.page_length().clamp(block.bytes.len(), MAX_PAGE_BYTES);
                    self.reached += block.bytes.len() as u64;
                    runs.push(RowRun::Leaf(block));
                }
                (Some(ScanStep::Row(row)), last) => {
                    len += row.value.len().max(1);
                    match last {
                        Some(RowRun::Values(values)) => values.push(row.value),
                        _ => runs.push(RowRun::Values(vec![row.value])),
                    }
                }
            }
        }
        self.drawn += 1;
        Ok((len > 0).then(|| LeafBatch {
            tree: self.documents.tree.clone(),
            blocks: self.scan.blocks(),
            runs,
            len,
        }))
    }
}

/// Rows that follow one another.
enum RowRun {
    Leaf(Block),
    Values(Vec<Vec<u8>>),
}

/// The rows of one chunk.
struct LeafBatch {
    tree: Arc<RecoveredTree>,
    blocks: Arc<BlockFile>,
    runs: Vec<RowRun>,
    /// About the bytes of their documents.
    len: usize,
}

impl LeafBatch {
    /// Leaves the insides of the documents to whoever walks them.
    fn decode_quickly(&self) -> Result<Bytes> {
        let stated = |bytes: &[u8]| {
            Ok(bytes
                .first_chunk()
                .map_or(usize::MAX, |len| u32::from_le_bytes(*len) as usize))
        };
        self.decode(stated, None)
    }

    /// `check` gives the length of the document that some bytes start with.
    fn decode(
        &self,
        check: impl Fn(&[u8]) -> Result<usize, Damage>,
        losses: Option<&Losses>,
    ) -> Result<Bytes> {
        let (mut documents, mut buffer) = (Vec::with_capacity(self.len), Vec::new());
        // The journal's documents have no page, and count as at offset 0.
        let mut add = |value: &[u8], offset: u64| {
            let cause = match check(value) {
                Ok(len) if len == value.len() => {
                    documents.extend_from_slice(value);
                    return Ok(());
                }
                Ok(_) => "its length is not that of its row".into(),
                Err(Damage { field, cause, .. }) if field.is_empty() => cause,
                Err(Damage { field, cause, .. }) => format!("{cause}, in field {field}"),
            };
            self.lose_document(value, offset, &cause, losses)
        };
        for run in &self.runs {
            match run {
                RowRun::Values(values) => values.iter().try_for_each(|value| add(value, 0))?,
                RowRun::Leaf(block) => match self.decode_leaf(block, buffer, losses, &mut add) {
                    Ok(used) => buffer = used,
                    Err(failure) => {
                        tolerate_page(&self.blocks, block.address, failure, losses)?;
                        buffer = Vec::new();
                    }
                },
            }
        }
        Ok(documents.into())
    }

    /// Gives the buffer back.
    fn decode_leaf(
        &self,
        block: &Block,
        buffer: Vec<u8>,
        losses: Option<&Losses>,
        add: &mut impl FnMut(&[u8], u64) -> Result<()>,
    ) -> Result<Vec<u8>, PageFailure> {
        let mut pairs = Pairs::new(block.unpack(PageKind::Leaf, buffer)?);
        let (offset, mut room) = (self.blocks.offset(block.address), pairs.page.bytes.len());
        while let Some(cell) = pairs.next(&self.blocks)? {
            // The chunk was sized on the promise that the leaf holds its values itself.
            room = room
                .checked_sub(cell.data.len())
                .filter(|_| cell.kind == CellKind::Value)
                .ok_or(Flaw("it has values that its parent does not announce"))?;
            if let Some(value) = self.tree.value(&pairs, &cell, &self.blocks, losses)? {
                add(&value, offset)?;
            }
        }
        Ok(pairs.page.bytes)
    }

    #[cold]
    fn lose_document(
        &self,
        value: &[u8],
        offset: u64,
        cause: &str,
        losses: Option<&Losses>,
    ) -> Result<()> {
        let place = match offset {
            0 => String::new(),
            _ => format!(" in the page at offset {offset}"),
        };
        let what = format!("a document{place} is damaged: {cause}");
        self.blocks.file.tolerate(offset, value, &what, losses)
    }
}
