//! Buffers that workers hand on to each other, which spares the system fresh pages for each chunk.

use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct Pool<T>(Mutex<Vec<T>>);

impl<T: Default> Pool<T> {
    pub fn take(&self) -> T {
        self.idle().pop().unwrap_or_default()
    }

    pub fn give_back(&self, item: T) {
        self.idle().push(item);
    }

    fn idle(&self) -> MutexGuard<'_, Vec<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
