//! What an import could not carry over, each with its place and reason.

use std::collections::BTreeSet;
use std::fmt;

use super::document::{Fault, Node};
use super::draft::Draft;
use super::input::Input;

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

/// A line for each note of an import, in order and with no repeats.
pub(super) struct Notes(BTreeSet<(Outcome, String)>);

impl Notes {
    pub(super) fn new(draft: &Draft<'_>, input: &Input) -> Self {
        let of_operations = draft.operations.iter().flat_map(|operation| &operation.notes);
        let of_models = draft.models.values().flat_map(|model| &model.notes);
        let all: Vec<_> = draft.notes.iter().chain(of_operations).chain(of_models).collect();
        let places = input.root.places(&all.iter().map(|note| note.fault.at.id()).collect());

        let mut notes = Self(BTreeSet::new());
        for Note { outcome, fault } in all {
            let place = places.get(&fault.at.id()).map_or("#", String::as_str);
            notes.add(*outcome, place, &fault.reason);
        }
        for remark in &input.remarks {
            notes.add(Outcome::Changed, &remark.place, remark.reason);
        }
        notes
    }

    fn add(&mut self, outcome: Outcome, place: &str, reason: &str) {
        let label = match outcome {
            Outcome::LeftOut => "left out",
            Outcome::Json => "json",
            Outcome::Changed => "changed",
        };
        // The document's text must not act on a terminal.
        let line = format!("{label:8} {place}: {reason}").replace(char::is_control, " ");
        self.0.insert((outcome, line));
    }

    pub(super) fn lines(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(_, line)| line.as_str())
    }

    pub(super) fn count_of_json(&self) -> usize {
        self.0.iter().filter(|(outcome, _)| *outcome == Outcome::Json).count()
    }
}

impl fmt::Display for Notes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines().try_for_each(|line| writeln!(f, "{line}"))
    }
}
