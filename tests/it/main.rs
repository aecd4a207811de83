//! End-to-end tests of the binary, a module for each topic.

mod cases;
mod cluster;
mod convert;
mod data_folders;
mod defaults;
mod docs;
mod extract;
mod folding;
mod generate;
mod harness;
mod inputs;
mod library;
mod mapper;
mod mapping;
mod masks;
mod output;
mod properties;
mod publishing;
mod references;
mod relationships;
mod replay;
mod report;
mod salvage;
mod scale;
mod verify;
mod version_1;
