//! Tells letters from other bytes eight at a time. Masks look at every key and text of a backup.

const ONES: u64 = 0x0101_0101_0101_0101;
const HIGH_BITS: u64 = 0x80 * ONES;

/// The high bit of each byte that lies in a range of ASCII.
#[inline(always)]
fn within(word: u64, first: u8, last: u8) -> u64 {
    let low = word & !HIGH_BITS;
    let from_first = low + u64::from(0x80 - first) * ONES;
    let past_last = low + u64::from(0x7F - last) * ONES;
    from_first & !past_last & !word & HIGH_BITS
}

#[inline(always)]
fn letters_and_digits(word: u64) -> u64 {
    within(word | (0x20 * ONES), b'a', b'z') | within(word, b'0', b'9')
}

/// Whether a text of 4 to 16 bytes has only letters and digits, as most keys do. It is false of
/// any other length.
#[inline(always)]
pub(super) fn is_short_word(text: &[u8]) -> bool {
    let words = match (text.first_chunk(), text.last_chunk(), text.len()) {
        (Some(first), Some(last), ..=16) => [*first, *last].map(u64::from_le_bytes),
        (None, ..) if text.len() >= 4 => {
            let half = |at: usize| u32::from_le_bytes(std::array::from_fn(|byte| text[at + byte]));
            [u64::from(half(0)) << 32 | u64::from(half(text.len() - 4)); 2]
        }
        _ => return false,
    };
    letters_and_digits(words[0]) & letters_and_digits(words[1]) == HIGH_BITS
}

/// Visits each place, in order, that is neither a space nor within a word, as far as 8 bytes
/// follow it. It may visit a few later ones too.
#[inline(always)]
pub(super) fn for_each_start(text: &[u8], mut visit: impl FnMut(usize)) {
    let mut before = 0;
    for (number, word) in text.as_chunks().0.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let inside = letters_and_digits(word);
        let continued = inside & (inside << 8 | before);
        let mut starts = !continued & !within(word, b' ', b' ') & HIGH_BITS;
        before = inside >> 56;
        while starts != 0 {
            visit(8 * number + starts.trailing_zeros() as usize / 8);
            starts &= starts - 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::masks::shapes::is_boundary;

    #[test]
    fn words_give_what_single_bytes_do() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let length = random.usize(..30);
            let mut byte = || match random.u8(..12) {
                0 => random.u8(..),
                1 => b' ',
                _ => random.alphanumeric() as u8,
            };
            let text: Vec<u8> = (0..length).map(|_| byte()).collect();
            let is_word = (4..=16).contains(&length) && text.iter().all(u8::is_ascii_alphanumeric);
            assert_eq!(is_short_word(&text), is_word, "{text:?}");
            let mut starts = Vec::new();
            for_each_start(&text, |at| starts.push(at));
            let is_start = |at: &usize| is_boundary(&text, *at) && text[*at] != b' ';
            assert_eq!(starts, Vec::from_iter((0..length / 8 * 8).filter(is_start)));
        }
    }
}
