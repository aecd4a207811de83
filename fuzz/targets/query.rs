//! A value of `--where`, and a document to match it against.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| unbson::fuzzing::query(bytes));
