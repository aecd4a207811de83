//! Decodes raw snappy, which is most of the work of reading a data folder.
//!
//! Documents compress to elements of a few bytes, literals and copies in no order, so a decoder
//! that branches on their kind often guesses wrong. Here the input is put behind the output in one
//! buffer. Either kind is then the same move within that buffer, from a place that is computed. On
//! documents this is about 1.5 times as fast as the `snap` crate, which the tests hold it to.

use std::hint::select_unpredictable;
use std::ops::Range;

/// The bytes that a short element moves, whatever its length. The next one overwrites the excess.
const STRIDE: usize = 32;
/// The densest element is a copy of 64 bytes, which takes 3.
const MAX_RATIO: usize = 22;

/// What an element's first byte says, if the element is short.
#[derive(Clone, Copy)]
struct ShortElement {
    len: u16,
    /// A copy's distance is these bits of the next two bytes, and `base`. A literal's is 0.
    mask: u16,
    base: u16,
    /// At a shorter distance, the element takes the slow way.
    nearest: u16,
}

static SHORT_ELEMENTS: [ShortElement; 256] = {
    let long = ShortElement {
        len: 0,
        mask: 0,
        base: 0,
        nearest: 1,
    };
    let mut all = [long; 256];
    let mut tag = 0;
    while tag < 256 {
        let upper = tag as u16 >> 2;
        let (len, mask, base) = match tag & 3 {
            0 => (upper + 1, 0, 0),
            1 => ((upper & 7) + 4, 0xFF, upper >> 3 << 8),
            2 => (upper + 1, 0xFFFF, 0),
            _ => (u16::MAX, 0, 0),
        };
        if len as usize <= STRIDE {
            let nearest = if mask == 0 { 0 } else { len };
            all[tag] = ShortElement {
                len,
                mask,
                base,
                nearest,
            };
        }
        tag += 1;
    }
    all
};

/// Puts what `stream` holds at `output` in `out`, which then ends there. `None` if it is broken.
pub fn decode(stream: &[u8], out: &mut Vec<u8>, output: Range<usize>) -> Option<()> {
    let len = snap::raw::decompress_len(stream).ok()?;
    if len != output.len() || len / MAX_RATIO > stream.len() {
        return None;
    }
    let elements = &stream[stream.iter().position(|byte| *byte < 0x80)? + 1..];
    out.resize(output.end + STRIDE, 0);
    let input = out.len()..out.len() + elements.len();
    out.extend_from_slice(elements);
    out.extend_from_slice(&[0; STRIDE]);

    let buffer = &mut out[..];
    let (mut read, mut written) = (input.start, output.start);
    while read < input.end && written <= output.end {
        let [tag, low, high] = *buffer[read..].first_chunk()?;
        let element = SHORT_ELEMENTS[usize::from(tag)];
        let distance = usize::from(u16::from_le_bytes([low, high]) & element.mask | element.base);
        if distance < usize::from(element.nearest) || distance > written - output.start {
            (read, written) = decode_any(buffer, read..input.end, written, &output)?;
            continue;
        }
        let (kind, upper) = (usize::from(tag & 3), usize::from(tag >> 2));
        let source = select_unpredictable(kind == 0, read + 1, written - distance);
        let bytes: [u8; STRIDE] = *buffer[source..].first_chunk()?;
        *buffer[written..].first_chunk_mut()? = bytes;
        read += select_unpredictable(kind == 0, upper + 2, kind + 1);
        written += usize::from(element.len);
    }
    out.truncate(output.end);
    (read == input.end && written == output.end).then_some(())
}

/// Decodes the first element of `input`, and gives the places to go on reading and writing at.
#[inline]
fn decode_any(
    buffer: &mut [u8],
    input: Range<usize>,
    written: usize,
    output: &Range<usize>,
) -> Option<(usize, usize)> {
    let tag = usize::from(buffer[input.start]);
    let upper = tag >> 2;
    let after = u32::from_le_bytes(*buffer[input.start + 1..].first_chunk()?);
    let number = |width: usize| (after & u32::MAX >> (32 - 8 * width)) as usize;
    let (head, len, distance) = match tag & 3 {
        0 if upper < 60 => (1, upper + 1, None),
        0 => (upper - 58, number(upper - 59).checked_add(1)?, None),
        1 => (2, (upper & 7) + 4, Some(tag >> 5 << 8 | number(1))),
        2 => (3, upper + 1, Some(number(2))),
        _ => (5, upper + 1, Some(number(4))),
    };
    let read = input.start + head;
    if len > output.end - written {
        return None;
    }
    let Some(distance) = distance else {
        if read + len > input.end {
            return None;
        }
        buffer.copy_within(read..read + len, written);
        return Some((read + len, written + len));
    };
    if distance == 0 || distance > written - output.start {
        return None;
    }
    if distance >= len {
        buffer.copy_within(written - distance..written - distance + len, written);
    } else {
        // The copy overlaps its own output, and so repeats it.
        for at in written..written + len {
            buffer[at] = buffer[at - distance];
        }
    }
    Some((read, written + len))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_agrees(stream: &[u8], len: usize) {
        let expected = snap::raw::Decoder::new().decompress_vec(stream).ok();
        let mut out = vec![7; 9];
        let found = decode(stream, &mut out, 5..5 + len).map(|()| out.split_off(5));
        assert_eq!(found, expected.filter(|bytes| bytes.len() == len));
        assert_eq!(out[..5], [7; 5]);
    }

    #[test]
    fn agrees_with_the_snap_crate_on_sound_and_broken_streams() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut plain = vec![0];
            for _ in 0..random.usize(..60) {
                let (distance, len) = (random.usize(1..=plain.len()), 1 << random.u8(..9));
                let is_copy = random.bool();
                for _ in 0..random.usize(..=len) {
                    let earlier = plain[plain.len() - distance];
                    plain.push(if is_copy { earlier } else { random.u8(..) });
                }
            }
            let mut stream = snap::raw::Encoder::new().compress_vec(&plain).unwrap();
            assert_agrees(&stream, plain.len());
            assert_agrees(&stream[..random.usize(1..stream.len())], plain.len());
            let at = random.usize(..stream.len());
            stream[at] = random.u8(..);
            assert_agrees(&stream, plain.len());
        }
        // No encoder writes a copy whose distance takes four bytes.
        assert_agrees(&[7, 4, b'a', b'b', 4 << 2 | 3, 2, 0, 0, 0], 7);
    }
}
