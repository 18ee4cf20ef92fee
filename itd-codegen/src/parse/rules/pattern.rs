//! Which operations a rule is for.

use serde_json::Value as Json;

use crate::diagnostics::{At, Report};
use crate::model::Method;
use crate::parse::format::{Operation, Words};
use crate::parse::section::{self, Keys, define};
use crate::parse::shape::{Map, Shape};
use crate::parse::yaml::Node;

define! {
    Match {
        /// Ids, in which `*` stands for any text.
        id: Words,
        /// Tags, in which `*` stands for any text.
        tag: Words,
        /// Paths, in which `*` stands for any text.
        path: Words,
        /// HTTP methods.
        method: Vec<Method>,
    }
}

/// A key of `match` that holds patterns.
#[derive(Clone, Copy)]
enum Subject {
    Id,
    Tag,
    Path,
}

const SUBJECTS: [Subject; 3] = [Subject::Id, Subject::Tag, Subject::Path];

impl Subject {
    fn name(self) -> &'static str {
        match self {
            Self::Id => "id",
            Self::Tag => "tag",
            Self::Path => "path",
        }
    }

    fn texts<'a>(self, id: &'a str, operation: &'a Operation) -> Vec<&'a str> {
        match self {
            Self::Id => vec![id],
            Self::Tag => operation.tags.iter().map(|tag| tag.as_str()).collect(),
            Self::Path => operation.path.iter().map(|path| path.as_str()).collect(),
        }
    }
}

/// A pattern that brings no operation under its rule. The operation that it was written for has
/// been renamed or removed, and may now be without its limit.
pub(super) struct Unmatched {
    subject: Subject,
    pattern: At<String>,
    /// Whether it fits an operation, which the rule's other keys then leave out.
    fits_by_itself: bool,
}

impl Unmatched {
    pub(super) fn report(&self, report: &mut Report) {
        let subject = self.subject.name();
        let pattern = &self.pattern.value;
        let message = match self.fits_by_itself {
            true => format!("no operation with the {subject} `{pattern}` fits the rest of `match`"),
            false => format!("no operation has the {subject} `{pattern}`"),
        };
        report.error(self.pattern.at, message, "correct or remove it; no rule matches an alias");
    }
}

impl Match {
    pub(super) fn takes(&self, id: &str, operation: &Operation) -> bool {
        // An alias has no method, and follows its original.
        let Some(method) = &operation.method else { return false };
        let allows = |subject: Subject| {
            let patterns = self.patterns(subject);
            let texts = subject.texts(id, operation);
            patterns.is_empty() || patterns.iter().any(|pattern| fits_any(pattern, &texts))
        };
        (self.method.is_empty() || self.method.contains(method)) && SUBJECTS.into_iter().all(allows)
    }

    pub(super) fn unmatched(&self, operations: &Map<Operation>) -> Vec<Unmatched> {
        let originals = operations.iter().filter(|(_, operation)| operation.method.is_some());
        let (taken, others): (Vec<_>, Vec<_>) =
            originals.partition(|(id, operation)| self.takes(id, operation));
        let mut unmatched = Vec::new();
        for subject in SUBJECTS {
            let of_taken = texts(subject, &taken);
            let of_others = texts(subject, &others);
            for pattern in self.patterns(subject).iter().filter(|it| !fits_any(it, &of_taken)) {
                let fits_by_itself = fits_any(pattern, &of_others);
                unmatched.push(Unmatched { subject, pattern: pattern.clone(), fits_by_itself });
            }
        }
        // One misspelt pattern can leave all the others with nothing to fit.
        if unmatched.iter().any(|pattern| !pattern.fits_by_itself) {
            unmatched.retain(|pattern| !pattern.fits_by_itself);
        }
        unmatched
    }

    fn patterns(&self, subject: Subject) -> &Words {
        match subject {
            Subject::Id => &self.id,
            Subject::Tag => &self.tag,
            Subject::Path => &self.path,
        }
    }
}

fn texts<'a>(subject: Subject, operations: &'a [(At<String>, &Operation)]) -> Vec<&'a str> {
    operations.iter().flat_map(|(id, operation)| subject.texts(id, operation)).collect()
}

fn fits_any(pattern: &str, texts: &[&str]) -> bool {
    texts.iter().any(|text| fits(pattern, text))
}

/// Whether `text` is `pattern`, in which each `*` stands for any text.
pub(crate) fn fits(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let Some(mut between) = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail)) else {
        return false;
    };
    for part in middle.split('*') {
        let Some((_, after)) = between.split_once(part) else { return false };
        between = after;
    }
    true
}
