//! A stream in the framing of snappy and S2.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| unbson::fuzzing::s2(bytes));
