//! A file of a data folder's journal.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| unbson::fuzzing::journal(bytes));
