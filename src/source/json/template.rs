//! Remembers how the first objects of a text spell their members' names.
//!
//! Most objects at one path have the same names in the same order. One comparison then stands for
//! reading a comma, a name and a colon. A member is only a text and what the parser made of it, so
//! a template changes no result.

use std::ops::Range;

use crate::document::ShortBytes;

/// Names are learned from this much of a text, which bounds the time and memory that they take.
const LEARNING_BYTES: usize = 32 << 10;

/// The members that the objects at one path are expected to open with.
#[derive(Default)]
pub struct Template {
    pub members: Vec<Member>,
}

pub struct Member {
    /// From the brace or comma before the name to the colon.
    spelling: ShortBytes,
    /// How the element starts in BSON: a byte for the type, the name and a zero.
    head: ShortBytes,
    /// For the value if it is an object, or for the objects in it if it is an array.
    pub inner: Template,
}

impl Template {
    /// Adds the member that `text[spelling]` starts, and says whether it could.
    #[inline(never)]
    pub fn learn(&mut self, text: &[u8], spelling: Range<usize>, head: &[u8]) -> bool {
        if spelling.end <= LEARNING_BYTES
            && let Some(spelling) = ShortBytes::new(&text[spelling])
            && let Some(head) = ShortBytes::new(head)
        {
            self.members.push(Member {
                spelling,
                head,
                inner: Self::default(),
            });
            return true;
        }
        false
    }
}

impl Member {
    /// Starts the element and gives the place of its value, if the member stands at `at`.
    #[inline(always)]
    pub fn read(&self, text: &[u8], at: usize, out: &mut Vec<u8>) -> Option<usize> {
        if !self.spelling.opens(text.get(at..)?) {
            return None;
        }
        self.head.append_to(out);
        Some(at + self.spelling.size())
    }
}

#[cfg(test)]
mod tests {
    use super::super::parse;

    /// An object with most of some members, each in one of the ways to spell it.
    fn object(random: &mut fastrand::Rng, depth: usize) -> String {
        let names: [&[&str]; 6] = [
            &["\"_id\":", "_id:", "'_id' :"],
            &["\"a\":", "\"\\u0061\":", "\"ab\":", "/* a */ a:"],
            &["\"\":", "\n  \"é\": "],
            &["\"b\":", "\"a name that is too long to be learned\":"],
            &["\"c\":", "\"$numberLong\":"],
            &["\"d\":"],
        ];
        let scalars = ["1", " 2.5", "\"7\"", "'x' + 'y'", "null", "{}", "Long('3')"];
        let mut members = Vec::new();
        for spellings in names {
            let usual = if random.usize(..9) > 0 {
                1
            } else {
                spellings.len()
            };
            let name = spellings[random.usize(..usual)];
            let value = match random.usize(..if depth < 3 { 10 } else { scalars.len() }) {
                7 => object(random, depth + 1),
                8 => format!("[{},1]", object(random, depth + 1)),
                9 => r#"{"$numberInt":"4"} "#.into(),
                scalar => scalars[scalar].into(),
            };
            if random.usize(..9) > 0 {
                members.push(format!("{name}{value}"));
            }
        }
        let end = ["}", "}", " }", ",}"][random.usize(..4)];
        match members.is_empty() {
            true => "{}".into(),
            false => format!("{{{}{end}", members.join(",")),
        }
    }

    #[test]
    fn documents_and_faults_are_the_same_with_and_without_templates() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut sound = 0;
        for round in 0..400 {
            let lines = Vec::from_iter((0..12).map(|_| object(&mut random, 0)));
            let mut text = lines.join("\n").into_bytes();
            if round % 2 == 1 {
                let at = random.usize(..text.len());
                text[at] = b"{}[],:\" x"[random.usize(..9)];
            }
            let alone = |out: &mut Vec<u8>| {
                let mut in_array = false;
                let mut at = parse::gap(&text, 0, &mut in_array)?;
                while at < text.len() {
                    at = parse::gap(&text, parse::document(&text, at, out)?, &mut in_array)?;
                }
                Ok(at)
            };
            let (mut expected, mut found) = (Vec::new(), Vec::new());
            let outcomes = [
                alone(&mut expected),
                parse::documents(&text, text.len(), &mut false, &mut found),
            ];
            assert_eq!(format!("{:?}", outcomes[0]), format!("{:?}", outcomes[1]));
            assert_eq!(found, expected, "{}", String::from_utf8_lossy(&text));
            sound += usize::from(outcomes[0].is_ok());
        }
        assert!(sound > 150, "{sound}");
    }
}
