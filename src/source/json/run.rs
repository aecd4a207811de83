//! Tells documents from the subdocuments of a damaged one, which parse just as well.
//!
//! What parses is judged in runs, with commas between their members. What follows a run tells most:
//! the rest of a parent, or another document. Where that does not decide, the layout and the field
//! names of earlier documents do.

use std::ops::Range;

use super::syntax::Parsed;
use super::{parse, string};
use crate::document::documents;
use crate::source::damage::similar_fields::{alike, names};
use crate::source::resources::CHUNK_BYTES;

/// A longer run is taken to be too long for one document's array.
const RUN_BYTES: usize = CHUNK_BYTES;

/// What stands before a document.
#[derive(Clone, PartialEq)]
pub enum Lead {
    /// The start of its line, and so many bytes of indentation.
    Line(usize),
    /// A comma, the document before, or the file's bracket.
    Inline,
}

impl Lead {
    /// Of the document that `before` leads up to. `None` where no document could start.
    pub fn of(before: &[u8]) -> Option<Self> {
        let indentation = before
            .iter()
            .rev()
            .take_while(|byte| matches!(byte, b' ' | b'\t'))
            .count();
        match before[..before.len() - indentation] {
            [.., b'\n'] => Some(Self::Line(indentation)),
            [.., b',' | b'}'] | [.., b'\n', b'['] => Some(Self::Inline),
            _ => None,
        }
    }
}

/// How this file's documents look.
#[derive(Default)]
pub struct Habit {
    pub lead: Option<Lead>,
    pub in_array: bool,
    /// Whether their insides have lines that are indented no more than they are.
    pub is_flat: bool,
    /// The last sound one, if any.
    pub sample: Vec<u8>,
    /// The field in which the last damaged one failed, which stands in for a sample.
    pub field: Option<String>,
}

impl Habit {
    /// Learns from a sound document's text.
    pub fn note_lines(&mut self, text: &[u8]) {
        let Some(Lead::Line(indentation)) = self.lead else {
            return;
        };
        let is_shallow = |at: usize| {
            !matches!(
                text.get(at + 1 + indentation),
                None | Some(0..=b' ' | b'}' | b']')
            )
        };
        self.is_flat = self.is_flat || memchr::memchr_iter(b'\n', text).any(is_shallow);
    }

    /// Whether only documents start lines as documents do.
    pub fn has_own_lines(&self) -> bool {
        matches!(self.lead, Some(Lead::Line(_))) && !self.is_flat
    }

    /// Whether a document can follow `before`.
    pub fn admits(&self, before: &[u8]) -> bool {
        match (&self.lead, Lead::of(before)) {
            // Zeros can have taken whatever stood there.
            (_, None) => before.ends_with(&[0]),
            (None, _) => true,
            (Some(Lead::Inline), _) => !matches!(before.trim_ascii_end(), [.., b'[' | b':']),
            (own, lead) => *own == lead,
        }
    }
}

/// How a run was reached.
#[derive(Clone, Copy, PartialEq)]
pub enum Approach {
    /// From a sound document, or from the start of the file.
    Sound,
    /// Past damage.
    Search,
    /// Among text that parsed as part of a damaged document.
    Inside,
}

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    /// Another document, with no comma before it.
    Document,
    /// The bracket that closes the file's array.
    Bracket,
    /// More members.
    More,
    /// The end of the text.
    Nothing,
    Damage,
    /// The rest of a parent, after an array's closing bracket or without one.
    Parent {
        closed: bool,
    },
}

struct RunMember {
    text: Range<u32>,
    /// Whether it has its lines to itself, with the indentation of this file's documents.
    is_apart: bool,
}

pub struct MemberRun {
    members: Vec<RunMember>,
    /// The members as BSON.
    parsed: Vec<u8>,
    ending: Ending,
    /// Where what follows the members starts.
    pub next: usize,
    /// How much of the text was looked at.
    pub reach: usize,
}

impl MemberRun {
    /// The run that `text` starts with. Fails if its first member does.
    pub fn read(
        text: &[u8],
        mut lead: Option<Lead>,
        mut in_array: bool,
        habit: &Habit,
    ) -> Parsed<Self> {
        let mut members = Vec::new();
        let mut parsed = Vec::new();
        let mut at = 0;
        let (ending, next, reach) = loop {
            let kept = parsed.len();
            let end = match parse::document(text, at, &mut parsed) {
                Ok(end) => end,
                Err(fault) if members.is_empty() => return Err(fault),
                Err(fault) => {
                    parsed.truncate(kept);
                    break if fault.at > RUN_BYTES {
                        (Ending::More, at, at)
                    } else {
                        (Ending::Damage, at, fault.at)
                    };
                }
            };
            let was_in_array = in_array;
            let outcome = parse::gap(text, end, &mut in_array);
            let next = outcome.as_ref().map_or_else(|fault| fault.at, |next| *next);
            let gap = &text[end..next];
            let has_comma = gap.contains(&b',');
            let closed = was_in_array && gap.contains(&b']');
            let ends_line = gap.contains(&b'\n') || next == text.len();
            let is_apart = ends_line && matches!(lead, Some(Lead::Line(_))) && lead == habit.lead;
            members.push(RunMember {
                text: at as u32..end as u32,
                is_apart,
            });
            let ending = match &text[next..] {
                [] if closed => Ending::Bracket,
                [] => Ending::Nothing,
                [b'{', ..] if !has_comma => Ending::Document,
                [b'{', ..] if next > RUN_BYTES => Ending::More,
                [b'{', ..] => {
                    (lead, at) = (Lead::of(gap), next);
                    continue;
                }
                // An array that has lost its start ends so too.
                [b']', rest @ ..] if matches!(rest.trim_ascii_start(), [] | [b'{' | b'[', ..]) => {
                    Ending::Bracket
                }
                [b']', ..] => Ending::Parent { closed: true },
                [b'}', ..] => Ending::Parent { closed },
                // The file starts inside a string.
                [b'"', ..] if gap.is_empty() && habit.sample.is_empty() => {
                    Ending::Parent { closed }
                }
                rest if has_comma && (starts_field(rest) || !(in_array || ends_line)) => {
                    Ending::Parent { closed }
                }
                _ => Ending::Damage,
            };
            break (ending, next, next);
        };
        Ok(Self {
            members,
            parsed,
            ending,
            next,
            reach,
        })
    }

    pub fn end(&self) -> usize {
        self.members
            .last()
            .map_or(0, |member| member.text.end as usize)
    }

    pub fn is_list(&self) -> bool {
        self.members.len() > 1 || self.ending == Ending::Bracket
    }

    /// The text of the members that are documents of the collection, if any are.
    pub fn documents(&self, approach: Approach, habit: &Habit) -> Option<Range<usize>> {
        let members = &self.members[self.choose(approach, habit)];
        Some(members.first()?.text.start as usize..members.last()?.text.end as usize)
    }

    fn choose(&self, approach: Approach, habit: &Habit) -> Range<usize> {
        let count = self.members.len();
        let is_first = habit.sample.is_empty();
        let is_parent = matches!(self.ending, Ending::Parent { .. });
        if approach == Approach::Sound && !is_parent {
            return 0..count;
        }
        let known = match (is_first, approach) {
            (true, Approach::Inside) => habit.field.iter().map(String::as_bytes).collect(),
            (true, _) => names(&self.parsed),
            (false, _) => names(&habit.sample),
        };
        let is_alike: Vec<bool> = documents(&self.parsed)
            .flatten()
            .map(|member| alike(&known, member.bytes()))
            .collect();
        let is_apart = |at: usize| self.members[at].is_apart;
        let Ending::Parent { closed } = self.ending else {
            // A list of lines is an array's inside, unless documents are listed so too.
            let by_lines = habit.has_own_lines() && (habit.in_array || count == 1);
            let names_tell = match (approach, self.ending) {
                (Approach::Inside, Ending::Nothing | Ending::Damage) => false,
                (Approach::Inside, _) | (_, Ending::Nothing | Ending::Damage | Ending::More) => {
                    true
                }
                _ => return 0..count,
            };
            let lines_tell = by_lines
                && (!is_first || approach != Approach::Inside || self.ending == Ending::Document);
            let first = (0..count)
                .find(|at| (lines_tell && is_apart(*at)) || (names_tell && is_alike[*at]));
            return first.unwrap_or(count)..count;
        };
        let by_lines = !is_first && matches!(habit.lead, Some(Lead::Line(_)));
        let is_document = |at: &usize| match (by_lines, approach) {
            (true, Approach::Sound) => is_apart(*at) && (is_alike[*at] || !habit.is_flat),
            (true, _) => is_apart(*at) && is_alike[*at] && !habit.is_flat,
            (false, _) => is_alike[*at] && (count > 1 || !is_first),
        };
        let kept = (0..count).rfind(is_document).map_or(0, |last| last + 1);
        match closed {
            // Without a bracket, only the last can be a field's value.
            false if !by_lines => 0..kept.max(count - 1),
            true if is_first && (kept == count || !habit.in_array) => 0..0,
            true if approach != Approach::Sound && !by_lines => 0..0,
            _ => 0..kept,
        }
    }
}

fn starts_field(text: &[u8]) -> bool {
    string::key(text, 0, &mut Vec::new())
        .is_ok_and(|end| text[end..].trim_ascii_start().starts_with(b":"))
}
