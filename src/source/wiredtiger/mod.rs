//! Reads a server's data folder as the server would hold it after its own recovery.
//!
//! The layers, from the bytes up:
//!
//! | Modules | Give |
//! |---|---|
//! | `packed`, `codec`, `snappy`, `block`, `cell`, `tree` | the leaves of one file's checkpoint |
//! | `horizon`, `history` | each row's value at the checkpoint's moment |
//! | `journal`, `later_writes`, `changes`, `scan` | the rows with the writes since |
//! | `settings`, `checkpoint`, `engine` | any tree of the folder, by its file's name |
//! | `collections`, `oplog_tail`, `capped`, `documents`, `recover` | MongoDB's collections |
//!
//! Nothing is written to the folder, and no file is scanned: a page counts only if the checkpoint
//! leads to it. The format was learned from the files that servers write.

mod block;
mod capped;
mod cell;
mod changes;
mod checkpoint;
mod codec;
mod collections;
mod documents;
mod engine;
mod flaw;
#[cfg(fuzzing)]
pub mod fuzzing;
mod history;
mod horizon;
mod journal;
mod later_writes;
mod oplog_tail;
mod packed;
mod recover;
mod recovered_tree;
mod scan;
mod settings;
mod snappy;
mod tree;

pub use checkpoint::is_index;
pub use recover::recover;
