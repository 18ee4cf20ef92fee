//! Local mock server for итд.com and for any API with an itd-codegen spec.

mod counter;

pub use counter::Counter;
