//! The values of `--where`, each with the parts of the input that it applies to.

use std::borrow::Cow;

use super::compile::Compiler;
use super::condition::{Condition, Matched};
use crate::document::{Value, tag};
use crate::error::{Error, Result};
use crate::source::Selection;
use crate::source::choice::patterns::{NamePattern, Patterns};
use crate::source::choice::sieve;
use crate::source::choice::union;
use crate::source::json::typed_in;
use crate::source::part::CollectionPart;

/// How much of a query a message shows before its fault, and from there on.
const SHOWN_CHARACTERS: usize = 50;

/// One value of `--where`.
pub struct Filter {
    /// `None` for every collection.
    pattern: Option<String>,
    condition: Condition,
    compares_text: bool,
}

impl Filter {
    /// Takes `GLOB:QUERY`, or a query alone.
    pub fn parse(argument: &str) -> Result<Self> {
        let (pattern, start) = Self::split(argument);
        let refusal = |at: usize, cause: &str| refusal(argument, start + at, cause);
        let text = &argument.as_bytes()[start..];
        let bytes = typed_in::document(text).map_err(|fault| refusal(fault.at, &fault.cause))?;
        let query = Value::read(tag::DOCUMENT, &bytes)?;
        let mut compiler = Compiler::default();
        let condition = compiler
            .query(query)
            .map_err(|fault| refusal(typed_in::place_of(fault.at, query, text), &fault.cause))?;
        Ok(Self {
            pattern: pattern.map(Into::into),
            condition,
            compares_text: compiler.compares_text,
        })
    }

    /// The pattern, if there is one, and where the query starts.
    pub fn split(argument: &str) -> (Option<&str>, usize) {
        // A pattern can open with a brace too, but closes it before any colon.
        let head = argument.split(':').next().unwrap_or(argument);
        if head.trim_start().starts_with('{') && !head.contains('}') {
            return (None, 0);
        }
        let colons = || argument.match_indices(':').map(|(at, _)| at);
        let before_brace = colons().find(|at| argument[at + 1..].trim_start().starts_with('{'));
        match before_brace.or(colons().next()) {
            Some(colon) => (Some(argument[..colon].trim()), colon + 1),
            None => (None, 0),
        }
    }

    pub fn matches(&self, document: Value) -> Matched {
        self.condition.matches(document)
    }
}

/// Shows the argument, with a mark under the byte `at`.
fn refusal(argument: &str, at: usize, cause: &str) -> Error {
    let position = argument.char_indices().take_while(|(index, _)| *index < at);
    let position = position.count();
    let skipped = position.saturating_sub(SHOWN_CHARACTERS);
    let shown = argument.chars().skip(skipped).take(2 * SHOWN_CHARACTERS);
    let shown = shown.collect::<String>().replace(char::is_whitespace, " ");
    Error::Usage(format!(
        "--where, at character {}: {cause}\n  {shown}\n  {}^",
        position + 1,
        " ".repeat(position - skipped)
    ))
}

/// All filters of a run. A document must match each one that applies to it.
pub struct Filters {
    all: Vec<Filter>,
    /// For each part of the catalog, indices into `all`.
    of_part: Vec<Vec<usize>>,
}

impl Filters {
    pub fn new(
        all: Vec<Filter>,
        parts: &[CollectionPart],
        collection_of_part: &[Option<usize>],
        selection: &Selection,
        unions: &[(String, NamePattern)],
    ) -> Result<Self> {
        let mut of_part = vec![Vec::new(); parts.len()];
        for (index, filter) in all.iter().enumerate() {
            let mut patterns = None;
            // The name of `--collection` stands for all parts.
            if let Some(pattern) = &filter.pattern
                && filter.pattern != selection.collection
            {
                let texts = [union::spelled_out(pattern, unions)];
                patterns = Some(Patterns::new(
                    "--where",
                    &texts,
                    selection.must_match(parts),
                )?);
            }
            for (number, part) in parts.iter().enumerate() {
                let is_meant = patterns.as_ref().is_none_or(|it| it.matches(part));
                if !is_meant || collection_of_part[number].is_none() {
                    continue;
                }
                if filter.compares_text && part.metadata.0["options"]["collation"].is_object() {
                    return Err(Error::Usage(format!(
                        "{} has a collation, which --where cannot compare text by; use a regular \
                         expression, such as /^paid$/i",
                        part.full_name()
                    )));
                }
                of_part[number].push(index);
            }
        }
        Ok(Self { all, of_part })
    }

    /// Takes the filters out, and leaves none in their place.
    pub fn suspend(&mut self) -> Self {
        let none = Self {
            all: Vec::new(),
            of_part: vec![Vec::new(); self.of_part.len()],
        };
        std::mem::replace(self, none)
    }

    /// Lets all documents of this part through.
    pub fn spare(&mut self, part: usize) {
        self.of_part[part].clear();
    }

    /// The documents of a part's chunk that match.
    pub fn sift<'b>(&self, bytes: &'b [u8], part: usize) -> Result<Cow<'b, [u8]>> {
        if self.of_part[part].is_empty() {
            return Ok(bytes.into());
        }
        let mut failure = None;
        let kept = sieve::retain(bytes, |document| {
            Ok(self.of_part[part].iter().all(|index| {
                failure.is_none()
                    && self.all[*index].matches(document).unwrap_or_else(|error| {
                        failure = Some(error);
                        false
                    })
            }))
        })?;
        match failure {
            None => Ok(kept),
            Some(error) => Err(Error::Conflict(format!(
                "--where: a regular expression takes too long on a value ({error}); write it \
                 without nested repeats"
            ))),
        }
    }

    /// What the summary says. It has no query, since that can hold values.
    pub fn note(&self) -> Option<String> {
        let patterns = self.all.iter().map(|filter| match &filter.pattern {
            Some(pattern) => pattern.as_str(),
            None => "every collection",
        });
        let mut patterns: Vec<&str> = patterns.collect();
        patterns.dedup();
        if patterns.is_empty() {
            return None;
        }
        Some(format!(
            "only the documents that match --where were read of {}",
            patterns.join(", ")
        ))
    }
}
