//! A `.bson` file.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| unbson::fuzzing::file("t.bson", bytes));
