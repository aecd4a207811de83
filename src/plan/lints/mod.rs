//! Finds what a mapping says to no effect. That is nearly always a typo, and so it is refused.

mod entries;
mod key_names;
mod paths;
mod patterns;
mod settings;

pub use entries::absent_entries;
pub use paths::{check_paths, is_seen, seen_paths, unseen_drops};
pub use patterns::PatternUses;
