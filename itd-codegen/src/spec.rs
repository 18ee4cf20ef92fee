//! The way in: a spec that has been read and checked.

use std::path::Path;

use crate::diagnostics::{Diagnostics, Report};
use crate::model::Api;
use crate::{check, parse};

/// An API as its YAML describes it. A `Spec` has passed every check.
#[derive(Debug, Clone, PartialEq)]
pub struct Spec {
    pub(crate) api: Api,
}

impl Spec {
    /// Reads and checks the spec at `path`, with the files that it includes.
    ///
    /// # Errors
    ///
    /// Gives every error in the spec, each with its place and a hint. If a file cannot be read
    /// or is not YAML, names and references are left unchecked.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Diagnostics> {
        let mut report = Report::default();
        let api = parse::load(path.as_ref(), &mut report)
            .and_then(|spec| check::check(&spec, &mut report));
        api.map(|api| Self { api }).ok_or_else(|| report.finish())
    }

    /// The JSON Schema (draft 7) of a spec file, which gives editors completion and checking.
    pub fn json_schema() -> String {
        format!("{:#}\n", parse::schema())
    }
}
