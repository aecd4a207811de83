//! Has the allocator return freed memory to the system at once, while a step needs very much.
//!
//! The command's allocator keeps it for some seconds, which spares each chunk fresh pages. But
//! blocks of ever other sizes cannot use it, and can then nearly double the peak.

use std::ffi::c_long;
use std::sync::Mutex;

use crate::locks::lock;

/// How many steps are under way, and the allocator's delay before the first of them.
static STEPS: Mutex<(usize, c_long)> = Mutex::new((0, 0));

/// Until it is dropped, no freed memory is kept.
pub struct PromptRelease(());

impl PromptRelease {
    pub fn start() -> Self {
        let (steps, usual_delay) = &mut *lock(&STEPS);
        if *steps == 0 {
            *usual_delay = replace_delay(0);
        }
        *steps += 1;
        Self(())
    }
}

impl Drop for PromptRelease {
    fn drop(&mut self) {
        let (steps, usual_delay) = &mut *lock(&STEPS);
        *steps -= 1;
        if *steps == 0 {
            replace_delay(*usual_delay);
        }
    }
}

/// Returns what is free by now, and gives the earlier delay.
#[cfg(feature = "cli")]
fn replace_delay(delay: c_long) -> c_long {
    use mimalloc::sys::mi_option_purge_delay;

    mimalloc::collect(true);
    let earlier = mimalloc::option_get(mi_option_purge_delay);
    mimalloc::option_set(mi_option_purge_delay, delay);
    earlier
}

/// A program that uses the library alone chooses its own allocator.
#[cfg(not(feature = "cli"))]
fn replace_delay(delay: c_long) -> c_long {
    delay
}
