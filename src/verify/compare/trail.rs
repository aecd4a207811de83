//! Where in its document the walk is. It lives on the stack, and becomes text only when that is
//! needed.

use crate::mapping::Step;

#[derive(Clone, Copy)]
pub enum Trail<'t> {
    Root,
    Key(&'t Trail<'t>, &'t [u8]),
    Index(&'t Trail<'t>, i64),
}

impl Trail<'_> {
    /// The JSON Pointer, with U+FFFD for invalid UTF-8.
    pub fn pointer(&self) -> String {
        match self {
            Self::Root => String::new(),
            Self::Key(parent, key) => parent.pointer() + &segment(key),
            Self::Index(parent, index) => format!("{}/{index}", parent.pointer()),
        }
    }
}

fn segment(key: &[u8]) -> String {
    format!(
        "/{}",
        String::from_utf8_lossy(key)
            .replace('~', "~0")
            .replace('/', "~1")
    )
}

/// The end of a pointer for these steps. Each array takes the next of `positions`; a map's key
/// shows as `*`.
pub fn pointer_of(steps: &[Step], mut positions: impl Iterator<Item = i64>) -> String {
    let segments = steps.iter().map(|step| match step {
        Step::Field(key) => segment(&key.0),
        Step::Elements => positions
            .next()
            .map_or_else(String::new, |position| format!("/{position}")),
        Step::Values | Step::Anywhere => positions.next().map_or_else(String::new, |_| "/*".into()),
    });
    segments.collect()
}
