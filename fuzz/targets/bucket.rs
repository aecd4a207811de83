//! A time-series bucket, or one compressed column.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| unbson::fuzzing::bucket(bytes));
