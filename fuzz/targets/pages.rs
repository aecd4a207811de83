//! A `.wt` file of a data folder.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| unbson::fuzzing::pages(bytes));
