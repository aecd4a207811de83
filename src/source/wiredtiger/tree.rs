//! Finds the leaves of a tree, in the order of their keys, by walking its inner pages.

use std::sync::Arc;

use super::block::{Address, BlockFile, PageKind};
use super::cell::{CellKind, Pairs};
use super::flaw::{Flaw, FolderFile, PageFailure};
use super::horizon::Horizon;
use crate::error::Result;
use crate::source::damage::salvage::Losses;

/// Five levels already hold more than any disk.
const MAX_LEVELS: usize = 32;

/// The checkpoint of one `.wt` file.
#[derive(Clone)]
pub struct StoredTree {
    pub file: FolderFile,
    /// The bytes that addresses count in.
    pub unit: u64,
    /// An empty tree has none.
    pub root: Option<Address>,
    pub horizon: Horizon,
}

/// A page, as its parent knows it.
pub struct Branch {
    /// No key on the page is lower, and every key on the pages before it is.
    pub lowest_key: Vec<u8>,
    pub address: Address,
    pub kind: CellKind,
}

/// An inner page that is being walked.
struct OpenInner {
    address: Address,
    pairs: Pairs,
    ahead: Option<Branch>,
}

pub struct Leaves<'a> {
    pub blocks: Arc<BlockFile>,
    horizon: &'a Horizon,
    losses: Option<&'a Losses>,
    /// Leaves with only lower keys are passed over.
    from: Vec<u8>,
    root: Option<Branch>,
    levels: Vec<OpenInner>,
    /// A bit for each unit of the file at which a page was met.
    met: Vec<u8>,
}

impl<'a> Leaves<'a> {
    pub fn new(tree: &'a StoredTree, from: &[u8], losses: Option<&'a Losses>) -> Result<Self> {
        let blocks = BlockFile::open(&tree.file, tree.unit)?;
        Ok(Self {
            met: vec![0; blocks.units().div_ceil(8) as usize],
            blocks: Arc::new(blocks),
            horizon: &tree.horizon,
            losses,
            from: from.into(),
            root: tree.root.map(|address| Branch {
                lowest_key: Vec::new(),
                address,
                kind: CellKind::Inner,
            }),
            levels: Vec::new(),
        })
    }

    pub fn next(&mut self) -> Result<Option<Branch>> {
        while let Some(branch) = self.next_branch()? {
            let address = branch.address;
            let outcome = match self.mark(address) {
                Ok(()) if branch.kind != CellKind::Inner => return Ok(Some(branch)),
                Ok(()) => self.descend(branch),
                Err(flaw) => Err(flaw.into()),
            };
            if let Err(failure) = outcome {
                tolerate_page(&self.blocks, address, failure, self.losses)?;
            }
        }
        Ok(None)
    }

    fn next_branch(&mut self) -> Result<Option<Branch>> {
        while let Some(level) = self.levels.last_mut() {
            let Some(branch) = level.ahead.take() else {
                self.levels.pop();
                continue;
            };
            match read_branch(&mut level.pairs, &self.blocks, self.horizon) {
                Ok(ahead) => level.ahead = ahead,
                Err(failure) => tolerate_page(&self.blocks, level.address, failure, self.losses)?,
            }
            let is_passed = |ahead: &Branch| ahead.lowest_key <= self.from;
            if self.from.is_empty() || !level.ahead.as_ref().is_some_and(is_passed) {
                return Ok(Some(branch));
            }
        }
        Ok(self.root.take())
    }

    fn descend(&mut self, branch: Branch) -> Result<(), PageFailure> {
        if self.levels.len() == MAX_LEVELS {
            return Err(Flaw("it lies too deep in its tree").into());
        }
        let block = self.blocks.read(branch.address)?;
        let mut pairs = Pairs::new(block.unpack(PageKind::Inner, Vec::new())?);
        let mut ahead = read_branch(&mut pairs, &self.blocks, self.horizon)?;
        // The first key of an inner page means nothing.
        if let Some(first) = &mut ahead {
            first.lowest_key = branch.lowest_key;
        }
        self.levels.push(OpenInner {
            address: branch.address,
            pairs,
            ahead,
        });
        Ok(())
    }

    fn mark(&mut self, address: Address) -> Result<(), Flaw> {
        let bit = 1 << (address.first_unit % 8);
        // A page past the file's end fails when it is read.
        if let Some(byte) = self.met.get_mut((address.first_unit / 8) as usize) {
            if *byte & bit != 0 {
                return Err(Flaw("its tree has it twice"));
            }
            *byte |= bit;
        }
        Ok(())
    }
}

/// The next child of an inner page that has rows at the checkpoint.
fn read_branch(
    pairs: &mut Pairs,
    blocks: &BlockFile,
    horizon: &Horizon,
) -> Result<Option<Branch>, PageFailure> {
    while let Some(cell) = pairs.next(blocks)? {
        let truncation = cell.lifetime.stop.unwrap_or_default();
        match cell.kind {
            CellKind::Truncated
                if !pairs.page.has_truncation_details
                    || horizon.holds(truncation, pairs.page.generation) => {}
            CellKind::Inner | CellKind::Leaf | CellKind::PlainLeaf | CellKind::Truncated => {
                return Ok(Some(Branch {
                    lowest_key: pairs.key.clone(),
                    address: Address::of_cell(pairs.data(&cell))?,
                    kind: cell.kind,
                }));
            }
            _ => return Err(Flaw("it has a key without a child").into()),
        }
    }
    Ok(None)
}

/// Fails, unless the page at `address` is damaged and damage is to be skipped.
pub fn tolerate_page(
    blocks: &BlockFile,
    address: Address,
    failure: PageFailure,
    losses: Option<&Losses>,
) -> Result<()> {
    let Flaw(cause) = match failure {
        PageFailure::Flaw(flaw) => flaw,
        PageFailure::Fatal(error) => return Err(error),
    };
    let offset = blocks.offset(address);
    let skipped = blocks.read(address).map(|block| block.bytes);
    let what = format!("the page at offset {offset} cannot be read: {cause}");
    blocks
        .file
        .tolerate(offset, &skipped.unwrap_or_default(), &what, losses)
}
