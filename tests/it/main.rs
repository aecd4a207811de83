//! End-to-end tests of the binary, a module for each topic.

mod cluster;
mod harness;
mod inputs;
mod mapper;
mod relationships;
mod report;
