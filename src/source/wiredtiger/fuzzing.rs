//! What the fuzzers of data folders call. Checksums count as right in their builds.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::block::Address;
use super::changes::{Changes, TreeId};
use super::documents::TreeDocuments;
use super::flaw::FolderFile;
use super::history::History;
use super::horizon::Horizon;
use super::journal::{self, JournalPosition, JournalWrite};
use super::packed::{Unpacker, pack};
use super::recovered_tree::RecoveredTree;
use super::scan::{ALL_KEYS, TreeScan};
use super::tree::StoredTree;
use crate::error::Result;
use crate::source::raw_chunk::{ChunkSource, ChunkTerms};
use crate::source::resources::Resources;
use crate::source::storage::spool::Spool;

const UNIT: usize = 4096;

/// Takes the bytes as a `.wt` file whose last inner page is the root. It is read as a collection,
/// and as its own history store.
pub fn pages(bytes: &[u8]) {
    let is_inner = |unit: &[u8]| unit[24] == 6;
    let Some(root) = bytes.chunks_exact(UNIT).skip(1).rposition(is_inner) else {
        return;
    };
    let address = [pack(root as u64), pack(1), pack(0)].concat();
    let (resources, file) = temporary(bytes);
    let tree = StoredTree {
        file,
        unit: UNIT as u64,
        root: Address::unpack(&mut Unpacker::new(&address)).unwrap(),
        horizon: Horizon {
            time: Unpacker::new(bytes).fixed(8).ok(),
            unfinished: None,
        },
    };
    let history = History::new(Some(tree.clone()), &resources);
    let _ = history.restore(TreeId(0), &pack(1), vec![0; 64], None);
    let documents = TreeDocuments {
        tree: Arc::new(recovered(
            TreeId(0),
            tree,
            history,
            Changes::new(&resources),
        )),
        series: None,
    };
    let read = |careful| -> Result<Vec<u8>> {
        let terms = ChunkTerms {
            part: 0,
            resume: 0,
            careful,
            losses: None,
            resources: &resources,
        };
        let (mut chunks, mut all) = (documents.open(terms)?, Vec::new());
        while let Some(chunk) = chunks.next()? {
            all.extend_from_slice(&chunk.bytes.load()?);
        }
        Ok(all)
    };
    let quickly = read(false);
    if let Ok(carefully) = read(true) {
        assert!(quickly.unwrap() == carefully);
    }
}

/// Takes the bytes as a file of the journal, and applies all its writes to one empty tree.
pub fn journal(bytes: &[u8]) {
    let (resources, file) = temporary(bytes);
    let (mut changes, id) = (Changes::new(&resources), TreeId(1));
    let files = BTreeMap::from([(1, file.clone())]);
    let start = JournalPosition::default();
    let _ = journal::read(
        &files,
        start,
        None,
        &resources,
        |_, _, write: JournalWrite| {
            Ok(match write {
                JournalWrite::Row { key, kind, value } => changes.add(id, key, kind, value)?,
                JournalWrite::Truncate(range) => changes.truncate(id, range)?,
            })
        },
    );
    changes.sort();
    let empty = StoredTree {
        file,
        unit: UNIT as u64,
        root: None,
        horizon: Horizon::default(),
    };
    let tree = recovered(id, empty, History::new(None, &resources), changes);
    let (mut scan, mut last) = (TreeScan::new(&tree, ALL_KEYS, None).unwrap(), None);
    while let Ok(Some(row)) = scan.next_row() {
        assert!(last.as_ref() < Some(&row.key));
        last = Some(row.key);
    }
}

fn recovered(id: TreeId, tree: StoredTree, history: History, journal: Changes) -> RecoveredTree {
    RecoveredTree {
        id,
        tree,
        has_dictionary: false,
        history: Arc::new(history),
        journal: Arc::new(journal),
    }
}

fn temporary(bytes: &[u8]) -> (Resources, FolderFile) {
    let resources = Resources {
        memory: 1 << 20,
        temp_dir: std::env::temp_dir(),
        cancel: Arc::default(),
        progress: Arc::default(),
    };
    let file = FolderFile {
        name: String::new(),
        bytes: Spool::new(&resources.temp_dir, 0).append(bytes).unwrap(),
        exists: true,
    };
    (resources, file)
}
