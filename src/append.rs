//! Appends a few bytes to a buffer in one move, as the hot loops do for nearly every value.
//!
//! The compiler leaves `extend_from_slice` a call in a large function, and then copies even four
//! bytes with `memcpy`. What is here is always inlined.

pub trait Append {
    /// Writes all the bytes, and keeps the first `len`, so that no step depends on a short text's
    /// length. Gives what it wrote, for a change in place. The bytes are borrowed, since a copy
    /// would be saved on the stack in case the buffer must grow.
    fn put_first<const N: usize>(&mut self, bytes: &[u8; N], len: usize) -> &mut [u8; N];

    #[inline(always)]
    fn put<const N: usize>(&mut self, bytes: [u8; N]) {
        self.put_first(&bytes, N);
    }
}

impl Append for Vec<u8> {
    #[inline(always)]
    #[allow(unsafe_code)]
    fn put_first<const N: usize>(&mut self, bytes: &[u8; N], len: usize) -> &mut [u8; N] {
        let start = self.len();
        if self.capacity() - start < N {
            grow(self, N);
        }
        // SAFETY: there is room for `N` more bytes. All of them are written, before at most that
        // many are counted. They stay in place for as long as the result borrows the buffer.
        unsafe {
            let room = self.as_mut_ptr().add(start).cast::<[u8; N]>();
            room.write(*bytes);
            self.set_len(start + len.min(N));
            &mut *room
        }
    }
}

#[cold]
#[inline(never)]
fn grow(buffer: &mut Vec<u8>, more: usize) {
    buffer.reserve(more);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_bytes_stay_and_never_more_than_were_written() {
        let mut buffer = Vec::new();
        buffer.put(*b"ab");
        buffer.put_first(b"cdefghijklmnop", 2)[1] = b'-';
        buffer.put_first(b"xy", 9);
        assert_eq!(buffer, b"abc-xy");
    }
}
