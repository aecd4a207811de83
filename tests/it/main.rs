//! End-to-end tests of the binary, a module for each topic.

mod cluster;
mod convert;
mod docs;
mod harness;
mod inputs;
mod mapper;
mod mapping;
mod relationships;
mod report;
