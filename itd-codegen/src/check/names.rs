//! Names in a spec, and the Rust names they must not share.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

use super::{Checker, NONE};
use crate::diagnostics::{At, Report};
use crate::model::{Ident, Names, Namespace};
use crate::parse::notation::is_name_char;

/// Parts of a name become file names.
const MAX_NAME: usize = 120;

/// Things that only one name of the spec may lead to.
#[derive(Default)]
pub(super) struct Claims(HashMap<String, At<String>>);

impl Claims {
    /// Gives `what` to `owner`, or reports both places.
    pub(super) fn claim(
        &mut self,
        what: String,
        owner: &At<String>,
        hint: &str,
        report: &mut Report,
    ) -> bool {
        let Some(first) = self.0.get(&what) else {
            self.0.insert(what, owner.clone());
            return true;
        };
        let message = if first.value == owner.value {
            format!("`{}` stands twice, and both take {what}", owner.value)
        } else {
            format!("`{}` and `{}` both take {what}", first.value, owner.value)
        };
        report.clash(owner.at, first.at, message, hint);
        false
    }

    pub(super) fn claim_ident(
        &mut self,
        ident: impl Display,
        owner: &At<String>,
        report: &mut Report,
    ) -> bool {
        self.claim(
            format!("the Rust name `{ident}`"),
            owner,
            "rename one; a field takes `name:` for that",
            report,
        )
    }
}

/// The names that operations take in the client, its resources and the `Operation` enum.
#[derive(Default)]
pub(super) struct Tree {
    claims: Claims,
    /// The resources so far, each by its path of names and whether a scope leads to it.
    resources: HashSet<(String, bool)>,
}

impl Tree {
    pub(super) fn add(
        &mut self,
        id: &At<String>,
        names: &Names,
        scoped: bool,
        report: &mut Report,
    ) {
        let mut wanted = Vec::new();
        let mut path = String::new();
        let mut modules = String::new();
        let mut calls = String::new();
        for step in &names.resource {
            path = format!("{path}.{}", step.name);
            modules = format!("{modules}{}::", step.module);
            calls = format!("{calls}{}().", step.method);
            if self.resources.insert((path.clone(), scoped)) {
                wanted.push(format!("the method `{}`", calls.trim_end_matches('.')));
                wanted.push(format!("the module `{}`", modules.trim_end_matches(':')));
            }
        }
        wanted.push(format!("the method `{calls}{}()`", names.method));
        wanted.push(format!("the type `{modules}{}`", names.request));
        wanted.push(format!("the variant `Operation::{}`", names.variant));
        for what in wanted {
            if !self.claims.claim(what, id, "give one of them another id", report) {
                break;
            }
        }
    }
}

impl Checker<'_> {
    /// Checks a name that exists only in the spec and in what is generated from it.
    pub(super) fn plain_name(&mut self, name: &At<String>) -> bool {
        let is_part =
            |part: &str| part.contains(char::is_alphanumeric) && part.chars().all(is_name_char);
        let hint = if name.value == NONE {
            "`none` is a word of the format; choose another name".to_owned()
        } else if !name.is_ascii() || !name.split('.').all(is_part) || name.len() > MAX_NAME {
            format!(
                "use up to {MAX_NAME} ASCII letters, digits, `_` and `-`, with `.` between parts"
            )
        } else {
            return true;
        };
        self.report.error(name.at, format!("`{}` cannot be a name", name.value), hint);
        false
    }

    /// Turns the name of a bucket, model or the like into an identifier that its fellows lack.
    pub(super) fn declare(
        &mut self,
        name: &At<String>,
        namespace: Namespace,
        taken: &mut Claims,
    ) -> Option<Ident> {
        let ident = self.plain_name(name).then(|| Ident::new(name, namespace))??;
        taken.claim(format!("the Rust name `{ident}`"), name, "rename one", self.report);
        Some(ident)
    }

    /// Turns any text into an identifier; `hint` tells how to give another if that fails.
    pub(super) fn ident(
        &mut self,
        text: &At<String>,
        namespace: Namespace,
        hint: &str,
    ) -> Option<Ident> {
        let ident = Ident::new(text, namespace);
        if ident.is_none() {
            let message = format!(
                "`{}` makes no Rust name: that takes ASCII letters or digits, and no others",
                text.value
            );
            self.report.error(text.at, message, hint);
        }
        ident
    }
}
