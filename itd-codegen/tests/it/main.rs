//! The generator, as its users see it.

mod counters;
mod credentials;
mod diff;
mod errors;
mod evolving;
#[cfg(feature = "generate")]
mod generate;
#[cfg(feature = "cli")]
mod import;
mod limits;
mod manual;
mod mutants;
mod openapi;
mod output;
#[cfg(feature = "cli")]
mod program;
mod requests;
mod rules;
mod saved_files;
mod sizes;
mod support;
mod warnings;
