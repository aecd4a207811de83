//! Takes a lock that threads share.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic elsewhere already ends the run, so a poisoned lock need not start another.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
