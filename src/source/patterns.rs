//! Matches collections against the patterns of `--include` and `--exclude`.
//!
//! A pattern is matched against `database.collection`, and without a dot against the bare name too.

use globset::{GlobBuilder, GlobMatcher};

use super::part::CollectionPart;
use crate::error::{Error, Result};

/// The values of `--include` or `--exclude`, each with its glob if it is a valid one.
pub struct Patterns<'a>(Vec<(&'a str, Option<GlobMatcher>)>);

impl<'a> Patterns<'a> {
    /// Fails if a pattern matches nothing, which is mostly a slip.
    pub fn new(option: &str, texts: &'a [String], parts: &[CollectionPart]) -> Result<Self> {
        let mut patterns = Vec::new();
        for text in texts {
            let glob = GlobBuilder::new(text).backslash_escape(true).build().ok();
            let pattern = (text.as_str(), glob.map(|glob| glob.compile_matcher()));
            if !parts.iter().any(|part| Self::fits(&pattern, part)) {
                return Err(unmatched(option, text, pattern.1.as_ref(), parts));
            }
            patterns.push(pattern);
        }
        Ok(Self(patterns))
    }

    /// A name that is no valid glob, or means something else as one, still matches itself.
    fn fits((text, glob): &(&str, Option<GlobMatcher>), part: &CollectionPart) -> bool {
        let fits =
            |name: &str| name == *text || glob.as_ref().is_some_and(|glob| glob.is_match(name));
        fits(&part.full_name()) || (!text.contains('.') && fits(&part.name)) || part.name == *text
    }

    pub fn matches(&self, part: &CollectionPart) -> bool {
        self.0.iter().any(|pattern| Self::fits(pattern, part))
    }
}

fn unmatched(
    option: &str,
    text: &str,
    glob: Option<&GlobMatcher>,
    parts: &[CollectionPart],
) -> Error {
    let lacks_database = |part: &CollectionPart| glob.is_some_and(|glob| glob.is_match(&part.name));
    let distance = |name: &str| strsim::levenshtein(name, text);
    let mut nearest: Vec<&CollectionPart> = parts.iter().collect();
    nearest.sort_by_cached_key(|part| {
        (
            !lacks_database(part),
            distance(&part.full_name()).min(distance(&part.name)),
        )
    });
    let mut names: Vec<String> = nearest.iter().map(|part| part.full_name()).collect();
    names.dedup();
    names.truncate(5);
    let mut message = format!(
        "{option} '{text}' matches no collection; the nearest are {}",
        names.join(", ")
    );
    if parts.iter().any(lacks_database) {
        message += &format!("; a pattern with a dot starts with the database, as in '*.{text}'");
    }
    Error::Usage(message)
}
