//! Buffers that workers hand on to each other, which spares the system fresh pages for each chunk.

use std::sync::Mutex;

use crate::locks::lock;

#[derive(Default)]
pub struct Pool<T>(Mutex<Vec<T>>);

impl<T: Default> Pool<T> {
    pub fn take(&self) -> T {
        lock(&self.0).pop().unwrap_or_default()
    }

    pub fn give_back(&self, item: T) {
        lock(&self.0).push(item);
    }
}
