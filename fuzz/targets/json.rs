//! A JSON export, in any layout and syntax.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| unbson::fuzzing::file("t.json", bytes));
