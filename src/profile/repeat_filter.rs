//! Tells quickly that no fingerprint comes twice, which is the usual case.
//!
//! It keeps four bytes of each, so its table stays in the cache. It can take two different
//! fingerprints for a repeat, but never misses one.

use super::fingerprint_store::spread;

const FREE: u32 = 0;

#[derive(Default)]
pub struct RepeatFilter {
    /// Open addressing, at most half full.
    slots: Vec<u32>,
    room: usize,
    pub may_have_repeat: bool,
}

impl RepeatFilter {
    /// Empties it, for about so many fingerprints of one bucket.
    pub fn reset(&mut self, expected: usize) {
        self.slots.clear();
        self.slots.resize((4 * expected).next_power_of_two(), FREE);
        self.room = self.slots.len() / 2;
        self.may_have_repeat = false;
    }

    #[inline(always)]
    pub fn add(&mut self, fingerprint: u128) {
        if self.room == 0 {
            self.may_have_repeat = true;
            return;
        }
        self.room -= 1;
        let hash = spread(fingerprint);
        let mark = hash as u32 | 1;
        let mask = self.slots.len() - 1;
        // The highest byte is the bucket, and the lowest four are the mark.
        let mut slot = (hash >> 32) as usize & mask;
        while self.slots[slot] != FREE {
            if self.slots[slot] == mark {
                self.may_have_repeat = true;
                self.room = 0;
                return;
            }
            slot = (slot + 1) & mask;
        }
        self.slots[slot] = mark;
    }
}
