//! The way in: a spec that has been read and checked.

use std::path::Path;

use itd_limiter::Limits;

use crate::diagnostics::{Diagnostic, Diagnostics, Report};
use crate::model::Api;
use crate::{check, parse};

/// An API as its YAML describes it. A `Spec` has passed every check.
#[derive(Debug, Clone)]
pub struct Spec {
    pub(crate) api: Api,
    warnings: Vec<Diagnostic>,
}

/// Specs are equal if they describe the same API, wherever they were read from.
impl PartialEq for Spec {
    fn eq(&self, other: &Self) -> bool {
        self.api == other.api
    }
}

impl Spec {
    /// Reads and checks the spec at `path`, with the files that it includes.
    ///
    /// # Errors
    ///
    /// Gives every error in the spec, each with its place and a hint. If a file cannot be read
    /// or is not YAML, names and references are left unchecked.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Diagnostics> {
        Self::load_from(path.as_ref(), &parse::read_text)
    }

    pub(crate) fn load_from(path: &Path, source: parse::Source<'_>) -> Result<Self, Diagnostics> {
        let mut report = Report::default();
        let Some(mut raw) = parse::load(path, source, &mut report) else {
            return Err(report.finish());
        };
        let idle_rules = parse::rules::apply(&mut raw, &mut report);
        let Some(api) = check::check(&raw, &mut report) else { return Err(report.finish()) };
        for at in idle_rules {
            let hint = "check its `match`, and put it before any wider rule with the same keys";
            report.error(at, "this rule sets nothing for any operation", hint);
        }
        check::report_shadowed(&raw, &api, &mut report);
        Ok(Self { api, warnings: report.into_warnings() })
    }

    /// What is allowed but hardly meant, such as a variant of a union that no reply can reach.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The API's rate limits, ready for a [`Limiter`](itd_limiter::Limiter). They have a route for
    /// each operation; those of aliases come last.
    pub fn limits(&self) -> &Limits {
        &self.api.limits
    }

    /// The JSON Schema (draft 7) of a spec file, which gives editors completion and checking.
    pub fn json_schema() -> String {
        format!("{:#}\n", parse::schema())
    }
}
