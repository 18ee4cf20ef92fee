//! What an import could not carry over, each with its place and reason.

use std::collections::BTreeSet;

use super::document::{Fault, Node};

/// What became of a part of the document.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Outcome {
    /// An operation is not in the spec.
    LeftOut,
    /// A schema became `json`.
    Json,
    /// Anything else that the spec has otherwise than the document, or lacks.
    Changed,
}

#[derive(Clone)]
pub(super) struct Note<'a> {
    outcome: Outcome,
    fault: Fault<'a>,
}

impl Outcome {
    pub(super) fn of(self, fault: Fault<'_>) -> Note<'_> {
        Note { outcome: self, fault }
    }

    pub(super) fn at(self, at: &Node, reason: impl Into<String>) -> Note<'_> {
        self.of(Fault::new(at, reason))
    }
}

/// A line for each note, in order and with no repeats.
pub(super) fn lines(root: &Node, notes: &[&Note<'_>]) -> BTreeSet<(Outcome, String)> {
    let places = root.places(&notes.iter().map(|note| note.fault.at.id()).collect());
    let line = |Note { outcome, fault }: &Note<'_>| {
        let label = match outcome {
            Outcome::LeftOut => "left out",
            Outcome::Json => "json",
            Outcome::Changed => "changed",
        };
        let place = places.get(&fault.at.id()).map_or("#", String::as_str);
        // The document's text must not act on a terminal.
        (*outcome, format!("{label:8} {place}: {}", fault.reason).replace(char::is_control, " "))
    };
    notes.iter().copied().map(line).collect()
}
