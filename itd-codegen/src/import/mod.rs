//! From an OpenAPI document to a spec.
//!
//! 1. `input/` makes one tree of the vendor's files and the user's overlay, which `document/` reads.
//! 2. `translate.rs` turns that into a draft, with `types/` and `operations/`.
//! 3. `repair.rs` makes the draft pass the checker. Whatever is lost on the way gets a note.
//! 4. `output/` renders it as files, and `review.rs` compares it with the `previous` import.

mod credentials;
mod document;
mod draft;
mod extensions;
mod hazards;
mod hosts;
mod input;
mod names;
mod notes;
mod operations;
mod output;
mod previous;
mod prose;
mod record;
mod repair;
mod review;
mod select;
mod translate;
mod types;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use self::document::{Cache, Document};
use self::input::Input;
use self::notes::Notes;
use self::output::{MAIN, Rendered};
use self::previous::Previous;
use self::record::Record;
use self::review::Review;
use crate::files::Plan;
use crate::{Changes, Diagnostic, Spec};

const NOTHING_WRITTEN: &str =
    "api.yaml does not fit this document, so nothing was written; correct it and import again";

/// What an import did. It displays its new notes, the files, a summary, and what has changed.
#[derive(Debug)]
pub struct Import {
    /// The notes that the last import did not have.
    new_notes: Vec<String>,
    files: Changes,
    summary: String,
    review: Review,
    spec: Spec,
}

/// A document as the files of a spec.
struct Translation {
    rendered: Rendered,
    /// The spec that a first import would give, with the document's own hosts and credentials.
    as_stated: Spec,
    notes: Notes,
    summary: String,
}

impl Import {
    /// Writes the spec for `document` into the folder `out`. An `api.yaml` that is there stays.
    ///
    /// It takes just the operations with the tags, ids or paths in `only`. If that is empty, the
    /// last import's holds.
    ///
    /// # Errors
    ///
    /// If the document has nothing to import, `api.yaml` does not fit it, or a file cannot be used.
    /// The spec in `out` is then as it was.
    pub fn run(document: &Path, out: &Path, only: &[String]) -> Result<Self> {
        let previous = Previous::read(out)?;
        let only = if only.is_empty() { &previous.record.only } else { only };

        let context = || format!("cannot import {}", document.display());
        let input = Input::load(document, out).with_context(context)?;
        let Translation { rendered, as_stated, notes, summary } =
            Translation::new(&input, only, &previous).with_context(context)?;
        let loaded =
            rendered.load_in(out).map_err(|errors| anyhow!("{NOTHING_WRITTEN}\n\n{errors}"))?;

        let mut review = Review::new(&previous, &loaded.spec, input.idle_actions);
        if let Some(errors) = loaded.misfits {
            bail!("{NOTHING_WRITTEN}\n{review}\n\n{errors}");
        }
        let stated = review.compare_with_document(&previous.record, &loaded.spec, &as_stated);
        let record = Record::new(only, stated);

        let (imported, main) = rendered.into_files(&notes, &record)?;
        let mut plan = Plan::new(out, imported)?;
        match main {
            Some(text) => plan.set_users_file(MAIN, &text)?,
            None => plan.keep(MAIN, "yours"),
        }
        let new_notes = notes.lines().filter(|line| !previous.notes.contains(*line));
        Ok(Self {
            new_notes: new_notes.map(str::to_owned).collect(),
            files: plan.apply()?,
            summary,
            review,
            spec: loaded.spec,
        })
    }

    /// The main file of the spec in `out`.
    pub fn spec(out: &Path) -> PathBuf {
        out.join(MAIN)
    }

    /// Those of the new spec.
    pub fn warnings(&self) -> &[Diagnostic] {
        self.spec.warnings()
    }

    /// Whether calls could now go wrong in a way that no compiler would point out.
    pub fn needs_attention(&self) -> bool {
        self.review.needs_attention()
    }
}

impl Translation {
    fn new(input: &Input, only: &[String], previous: &Previous) -> Result<Self> {
        let cache = Cache::default();
        let document = Document::new(&input.root, &input.unfollowed, &cache);
        let mut draft = translate::draft(document, only, &previous.operations)?;
        let repaired = draft.repair(document.root);
        let notes = Notes::new(&draft, input);
        let as_stated = repaired.map_err(|error| anyhow!("{error}\n{notes}"))?;

        let imported = draft.operations.iter().filter(|operation| !operation.is_twin).count();
        let mut summary = format!(
            "imported {imported} of {} operations and {} models; {} left out, {} fell back to json",
            draft.picked,
            draft.models.len(),
            draft.picked.saturating_sub(imported),
            notes.count_of_json(),
        );
        if !only.is_empty() {
            summary = format!("{summary} (--only {})", only.join(","));
        }
        let rendered = Rendered::new(&draft, previous.declared.as_ref())?;
        Ok(Self { rendered, as_stated, notes, summary })
    }
}

impl fmt::Display for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for line in &self.new_notes {
            writeln!(f, "{line}")?;
        }
        write!(f, "{}{}{}", self.files, self.summary, self.review)
    }
}
