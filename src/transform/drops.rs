//! Takes the mapping's dropped paths out of a document, so they cannot leak into JSON or overflow.
//!
//! For the profile, a dropped field leaves its name behind, with null for its value. That lets the
//! planner tell a drop that matched from a misspelled one, and it then forgets the name too.

use super::{Change, ForPass, Transform};
use crate::document::{Malformed, Value, close_document, open_document, tag};
use crate::error::Result;
use crate::mapping::{DropRule, Drops, DropsAt};

pub struct DropFields {
    drops: Drops,
    leaves_names: bool,
}

impl DropFields {
    pub fn new(dropped: &[DropRule], pass: ForPass) -> Self {
        Self {
            drops: Drops::new(dropped),
            leaves_names: pass == ForPass::Profile,
        }
    }

    fn copy(&self, container: Value, drops: DropsAt, kept: &mut Vec<u8>) -> Result<(), Malformed> {
        let start = open_document(kept);
        for element in container.elements() {
            let (key, value) = element?;
            // A dropped path looks through arrays, as in a MongoDB projection.
            let below = if container.tag == tag::ARRAY {
                Some(drops)
            } else {
                drops.below(key)
            };
            match below {
                Some(below) if below.is_dropped() => {
                    if self.leaves_names {
                        start_field(kept, tag::NULL, key);
                    }
                }
                Some(below) if value.is_nested() => {
                    start_field(kept, value.tag, key);
                    self.copy(value, below, kept)?;
                }
                _ => {
                    start_field(kept, value.tag, key);
                    kept.extend_from_slice(value.bytes());
                }
            }
        }
        close_document(kept, start);
        Ok(())
    }
}

impl Transform for DropFields {
    fn apply(&self, _: u64, document: Value, rewritten: &mut Vec<u8>) -> Result<Change> {
        self.copy(document, self.drops.root(), rewritten)?;
        Ok(Change::Rewritten)
    }
}

fn start_field(out: &mut Vec<u8>, tag: u8, key: &[u8]) {
    out.push(tag);
    out.extend_from_slice(key);
    out.push(0);
}
