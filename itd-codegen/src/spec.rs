//! The way in: a spec that has been read and checked.

use std::path::Path;

use itd_limiter::Limits;

use crate::diagnostics::{Diagnostic, Diagnostics, Report};
use crate::model::Api;
use crate::parse::rules::IdleRule;
use crate::{check, parse};

/// An API as its YAML describes it. A `Spec` has passed every check.
#[derive(Debug, Clone)]
pub struct Spec {
    pub(crate) api: Api,
    #[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "only an import compares them"))]
    pub(crate) idle_rules: Vec<IdleRule>,
    warnings: Vec<Diagnostic>,
}

/// Specs are equal if they describe the same API, wherever they were read from.
impl PartialEq for Spec {
    fn eq(&self, other: &Self) -> bool {
        self.api == other.api
    }
}

/// A spec whose only errors, if it has any, are patterns and places in rules that fit nothing. That
/// is how a spec looks between two versions of an API, and it can still be compared with the
/// other one.
pub(crate) struct Loaded {
    pub spec: Spec,
    pub misfits: Option<Diagnostics>,
}

impl Loaded {
    pub(crate) fn into_spec(self) -> Result<Spec, Diagnostics> {
        match self.misfits {
            Some(errors) => Err(errors),
            None => Ok(self.spec),
        }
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
        Self::load_from(path.as_ref(), &parse::read_text)?.into_spec()
    }

    /// Checks a spec that includes no other file. `name` stands for its path in messages.
    ///
    /// # Errors
    ///
    /// As for [`load`](Self::load).
    pub fn parse(name: &str, text: &str) -> Result<Self, Diagnostics> {
        let source = |path: &Path| match path.to_str() {
            Some(path) if path == name => Ok(text.to_owned()),
            _ => Err(std::io::ErrorKind::NotFound.into()),
        };
        Self::load_from(name.as_ref(), &source)?.into_spec()
    }

    pub(crate) fn load_from(path: &Path, source: parse::Source<'_>) -> Result<Loaded, Diagnostics> {
        let mut report = Report::default();
        let Some(mut raw) = parse::load(path, source, &mut report) else {
            return Err(report.finish());
        };
        let unused = parse::rules::apply(&mut raw, &mut report);
        let Some(api) = check::check(&raw, &mut report) else { return Err(report.finish()) };

        unused.report_misfits(&mut report);
        if !report.is_clean() {
            let spec = Self { api, idle_rules: unused.rules, warnings: Vec::new() };
            return Ok(Loaded { spec, misfits: Some(report.finish()) });
        }
        unused.report_rules(&mut report);
        check::report_stars(&raw, &mut report);
        check::report_idle_limits(&raw, &api.limits, &mut report);
        check::report_shadowed(&raw, &api, &mut report);
        let spec = Self { api, idle_rules: unused.rules, warnings: report.into_warnings() };
        Ok(Loaded { spec, misfits: None })
    }

    /// What is allowed but hardly meant, such as a variant of a union that no reply can reach.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The API's rate limits, ready for a [`Limiter`](itd_limiter::Limiter). They have a route for
    /// each operation, and then the spec's own `routes`.
    pub fn limits(&self) -> &Limits {
        &self.api.limits
    }

    /// The JSON Schema (draft 7) of a spec file, which gives editors completion and checking.
    pub fn json_schema() -> String {
        format!("{:#}\n", parse::schema())
    }
}
