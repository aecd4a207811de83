//! One BSON document, through everything that walks it.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| unbson::fuzzing::document(bytes));
