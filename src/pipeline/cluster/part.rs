//! Names the part of a job that a task does, as `--part 3/40` spells it.

use std::fmt;
use std::str::FromStr;

/// More parts than this would make the merges the slow steps.
const MAX_PARTS: usize = 99_999;

/// Part `number`, from 1, of `count`.
#[derive(Debug, Clone, Copy)]
pub struct Part {
    pub(super) number: usize,
    pub(super) count: usize,
}

impl Part {
    pub(super) fn all(count: usize) -> impl Iterator<Item = Self> + Clone {
        (1..=count).map(move |number| Self { number, count })
    }
}

impl FromStr for Part {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let read = |(number, count): (&str, &str)| {
            Some(Self {
                number: number.parse().ok()?,
                count: count.parse().ok()?,
            })
        };
        let part = text.split_once('/').and_then(read);
        part.filter(|part| (1..=part.count).contains(&part.number) && part.count <= MAX_PARTS)
            .ok_or_else(|| {
                format!("give I/N, such as 3/40, with I from 1 to N and N at most {MAX_PARTS}")
            })
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}
