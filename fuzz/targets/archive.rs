//! An archive or a tar file.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| unbson::fuzzing::file("t", bytes));
