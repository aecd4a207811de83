//! What changed between two backups, found without the earlier one.
//!
//! A tracked output holds a *ledger* of each collection, with every document's key and digest, and
//! the tables that the documents filled. The next run compares its own with those. A collection
//! then gives only the rows of its new and changed documents, and the keys of its deleted ones, if
//! the rows of all others are proved to be as they were. Otherwise it is replaced whole.

mod deleted;
mod delta;
mod digests;
mod join;
mod layout;
mod ledger;
mod row_digests;
mod state;

pub use deleted::DeletedKeys;
pub use delta::Delta;
pub use digests::{KeyFields, digest_of};
pub use join::shared_keys;
pub use layout::TrackedLayout;
pub use ledger::{EncodedBlock, Ledger, LedgerFile, LedgerReader};
pub use row_digests::{LayoutPair, RowDigests};
pub use state::{RunTerms, State, StoredState, TrackedCollection, Transition};
