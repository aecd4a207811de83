//! Matches collections against the patterns of `--include`, `--exclude` and mappings.
//!
//! A pattern is matched against `database.collection`, and without a dot against the bare name too.

use globset::{GlobBuilder, GlobMatcher};

use crate::error::{Error, Result};
use crate::source::collection::qualified_name;
use crate::source::part::CollectionPart;

/// A pattern for the names of collections.
#[derive(Debug, Clone)]
pub struct NamePattern {
    pub text: String,
    /// `None` if the text is no valid glob.
    glob: Option<GlobMatcher>,
}

impl NamePattern {
    pub fn new(text: &str) -> Self {
        let glob = GlobBuilder::new(text).backslash_escape(true).build().ok();
        Self {
            text: text.into(),
            glob: glob.map(|glob| glob.compile_matcher()),
        }
    }

    /// A name that is no valid glob, or means something else as one, still matches itself.
    pub fn fits(&self, name: &str) -> bool {
        name == self.text || self.glob.as_ref().is_some_and(|glob| glob.is_match(name))
    }

    pub fn matches(&self, database: Option<&str>, collection: &str) -> bool {
        self.fits(&qualified_name(database, collection))
            || (!self.text.contains('.') && self.fits(collection))
            || collection == self.text
    }

    fn matches_part(&self, part: &CollectionPart) -> bool {
        self.matches(part.database.as_deref(), &part.name)
    }
}

/// The values of `--include` or `--exclude`.
pub struct Patterns(Vec<NamePattern>);

impl Patterns {
    /// Fails if a pattern matches none of the `parts` given, which is mostly a slip.
    pub fn new(option: &str, texts: &[String], parts: Option<&[CollectionPart]>) -> Result<Self> {
        let mut patterns = Vec::new();
        for text in texts {
            let pattern = NamePattern::new(text);
            if let Some(parts) = parts
                && !parts.iter().any(|part| pattern.matches_part(part))
            {
                return Err(unmatched(option, text, pattern.glob.as_ref(), parts));
            }
            patterns.push(pattern);
        }
        Ok(Self(patterns))
    }

    pub fn matches(&self, part: &CollectionPart) -> bool {
        self.0.iter().any(|pattern| pattern.matches_part(part))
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
