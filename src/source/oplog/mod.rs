//! Replays the oplog of a backup, so that its collections show one moment.
//!
//! The oplog is read first, and its writes are filed by collection and `_id`. A pass then leaves
//! out each document that has a write, and gives what the writes make of those documents in further
//! chunks, after the collection's own. An entry is applied exactly, or the run fails.

mod entry;
mod index;
mod namespaces;
mod pass;
mod refusal;
mod replay;
mod slices;
mod timelines;
mod tree;
mod update;
mod write_log;

pub use entry::command_of;
pub use index::IdHasher;
pub use pass::pass;
pub use replay::Replay;
