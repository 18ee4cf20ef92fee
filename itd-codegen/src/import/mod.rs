//! From an OpenAPI document to a spec.
//!
//! `document/` reads it, `types/` and `operations/` translate it into a draft, `repair.rs` makes
//! that pass the checker, and `output/` writes it. Whatever is lost on the way gets a note.

mod credentials;
mod document;
mod draft;
mod extensions;
mod hosts;
mod names;
mod notes;
mod operations;
mod output;
mod prose;
mod repair;
mod select;
mod types;

use std::collections::BTreeSet;
use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result};

use self::credentials::Credentials;
use self::document::{Document, Operation, Usage};
use self::draft::Draft;
use self::hosts::Hosts;
use self::notes::Outcome;
use self::operations::{Ids, Translator};
use self::output::{Declared, FOLDER, MAIN, Rendered};
use self::types::Types;
use crate::{Changes, Files};

/// Words of a title that say nothing in the name of a crate.
const FILLERS: [&str; 8] =
    ["api", "apis", "http", "openapi", "rest", "specification", "the", "web"];

/// What an import did. It displays a line for each note and file, and a summary.
#[derive(Debug)]
pub struct Import {
    notes: BTreeSet<(Outcome, String)>,
    changes: Changes,
    is_first: bool,
    picked: usize,
    operations: usize,
    models: usize,
}

impl Import {
    /// Writes the spec for `document` into the folder `out`. An `api.yaml` that is there stays.
    /// Unless `only` is empty, it takes just the operations with those tags, ids or paths.
    ///
    /// # Errors
    ///
    /// If the document is not OpenAPI 3 or has nothing to import, or a file cannot be used.
    pub fn run(document: &Path, out: &Path, only: &[String]) -> Result<Self> {
        let context = || format!("cannot import {}", document.display());
        let parsed = document::read(document).with_context(context)?;
        let root = &parsed.root;
        let (mut draft, picked) =
            Document::new(root).and_then(|it| translate(it, only)).with_context(context)?;
        for key in parsed.repeated.iter().filter_map(|pointer| root.pointer(pointer)) {
            draft.notes.push(Outcome::Changed.at(key, "this key stands twice, and the last holds"));
        }
        let repaired = draft.repair(root);

        let of_operations = draft.operations.iter().flat_map(|operation| &operation.notes);
        let of_models = draft.models.values().flat_map(|model| &model.notes);
        let notes: Vec<_> = draft.notes.iter().chain(of_operations).chain(of_models).collect();
        let notes = notes::lines(root, &notes);
        let listing: String = notes.iter().map(|(_, line)| format!("{line}\n")).collect();
        repaired.map_err(|error| anyhow::anyhow!("{error}\n{listing}")).with_context(context)?;

        let main = out.join(MAIN);
        let is_first =
            !main.try_exists().with_context(|| format!("cannot use {}", main.display()))?;
        let declared = (!is_first).then(|| Declared::read(&main)).transpose()?;
        let (mut imported, mut own) = (Files::default(), None);
        imported.insert("notes.txt", output::notice() + &listing);
        for (path, text) in Rendered::new(&draft, declared.as_ref())?.into_texts() {
            match path.strip_prefix(FOLDER) {
                Ok(path) => imported.insert(path, text),
                Err(_) => own = Some(text),
            }
        }
        let mut files = Files::default();
        files.fill(FOLDER, imported);
        let changes = files.update(out)?;
        if let Some(text) = own {
            fs::write(&main, text).with_context(|| format!("cannot write {}", main.display()))?;
        }
        let operations = draft.operations.iter().filter(|operation| !operation.is_twin).count();
        Ok(Self { notes, changes, is_first, picked, operations, models: draft.models.len() })
    }

    /// The main file of the spec in `out`.
    pub fn spec(out: &Path) -> std::path::PathBuf {
        out.join(MAIN)
    }
}

impl fmt::Display for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { notes, changes, is_first, picked, operations, models } = self;
        notes.iter().try_for_each(|(_, line)| writeln!(f, "{line}"))?;
        writeln!(f, "{changes}{:8} {MAIN}", if *is_first { "created" } else { "kept" })?;
        let as_json = notes.iter().filter(|(outcome, _)| *outcome == Outcome::Json).count();
        write!(
            f,
            "imported {operations} of {picked} operations and {models} models; \
             {} left out, {as_json} fell back to json",
            picked.saturating_sub(*operations)
        )
    }
}

/// The draft, and how many operations were picked for it.
fn translate<'a>(document: Document<'a>, only: &[String]) -> Result<(Draft<'a>, usize)> {
    let (all, unread) = document.operations();
    let mut notes: Vec<_> = unread.into_iter().map(|fault| Outcome::LeftOut.of(fault)).collect();
    if let Some(hooks) = document.root.get("webhooks").filter(|it| it.children().next().is_some()) {
        notes
            .push(Outcome::Changed.at(hooks, "they are skipped: a client does not serve requests"));
    }
    let servers: Vec<_> = all.iter().filter_map(Operation::server).collect();
    let mut translator = Translator {
        document,
        types: Types::new(document, Usage::of(document, &all)),
        hosts: Hosts::new(document, &servers, &mut notes),
        credentials: Credentials::new(document, &mut notes),
        ids: Ids::new(document, &all),
    };
    let picked = select::pick(&all, &translator.ids, only)?;

    // All are translated, in an order of their own, so that no name depends on `only` or on
    // where the document puts an operation.
    let mut order: Vec<_> = all.iter().zip(picked.iter().copied()).enumerate().collect();
    order.sort_by_key(|(_, (source, _))| (source.path, source.method));
    let mut results = Vec::new();
    for (index, (source, is_picked)) in order {
        let result = translator.operation(source);
        results.extend(is_picked.then_some((index, result)));
    }
    results.sort_by_key(|(index, _)| *index);
    let (count, mut operations) = (results.len(), Vec::new());
    for (index, result) in results {
        match result {
            Ok(translated) => operations.extend(translated),
            Err(fault) => {
                let Operation { method, path, .. } = &all[index];
                let reason = format!("{} ({} {path})", fault.reason, method.to_uppercase());
                notes.push(Outcome::LeftOut.at(fault.at, reason));
            }
        }
    }

    let title = document.root.get("info").and_then(|info| info.text("title"));
    let draft = Draft {
        name: crate_name(title.unwrap_or_default()),
        doc: prose::brief(title),
        hosts: translator.hosts.finish(),
        credentials: translator.credentials.finish(),
        settings: extensions::settings(document),
        operations,
        models: translator.types.finish(),
        notes,
    };
    Ok((draft, count))
}

/// `Acme Shop API (beta)` gives `acme-shop`.
fn crate_name(title: &str) -> String {
    let head =
        title.split(" - ").flat_map(|it| it.split(['(', ':', '|'])).next().unwrap_or_default();
    let head = head.to_ascii_lowercase();
    let words = head.split(|c: char| !c.is_ascii_alphanumeric());
    let is_telling = |word: &&str| (1..20).contains(&word.len()) && !FILLERS.contains(word);
    let words = words.filter(is_telling).skip_while(|word| !word.starts_with(char::is_alphabetic));
    let name = words.take(3).collect::<Vec<_>>().join("-");
    if name.is_empty() { "imported".to_owned() } else { name }
}
