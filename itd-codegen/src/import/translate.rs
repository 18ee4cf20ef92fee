//! From a whole document to a draft.

use anyhow::Result;

use super::credentials::Credentials;
use super::document::{self, Document, Usage};
use super::draft::{Draft, Operation};
use super::hosts::Hosts;
use super::notes::{Note, Outcome};
use super::operations::{Ids, OldOperation, Translator};
use super::types::Types;
use super::{extensions, prose, select};

/// Words of a title that say nothing in the name of a crate.
const FILLERS: [&str; 8] =
    ["api", "apis", "http", "openapi", "rest", "specification", "the", "web"];

pub(super) fn draft<'a>(
    document: Document<'a>,
    only: &[String],
    old: &[OldOperation],
) -> Result<Draft<'a>> {
    let (sources, unread) = document.operations();
    let unread_count = unread.len();
    let mut notes: Vec<_> = unread.into_iter().map(|fault| Outcome::LeftOut.of(fault)).collect();
    if let Some(hooks) = document.root.get("webhooks").filter(|it| it.children().next().is_some()) {
        let reason = "they are skipped: a client does not serve requests";
        notes.push(Outcome::Changed.at(hooks, reason));
    }
    let servers: Vec<_> = sources.iter().filter_map(document::Operation::server).collect();
    let mut translator = Translator {
        document,
        types: Types::new(document, Usage::of(document, &sources)),
        hosts: Hosts::new(document, &servers, &mut notes),
        credentials: Credentials::new(document, &mut notes),
        ids: Ids::new(document, &sources, old),
    };
    let is_picked = select::pick(&sources, &translator.ids, only)?;
    let operations = picked_operations(&mut translator, &sources, &is_picked, &mut notes);

    let title = document.root.get("info").and_then(|info| info.text("title"));
    Ok(Draft {
        name: crate_name(title.unwrap_or_default()),
        doc: prose::brief(title),
        hosts: translator.hosts.finish(),
        credentials: translator.credentials.finish(),
        settings: extensions::settings(document),
        operations,
        picked: is_picked.iter().filter(|is_picked| **is_picked).count() + unread_count,
        models: translator.types.finish(),
        notes,
    })
}

/// All are translated, in an order of their own, so that no name depends on what is picked or on
/// where the document puts an operation.
fn picked_operations<'a>(
    translator: &mut Translator<'a>,
    sources: &[document::Operation<'a>],
    is_picked: &[bool],
    notes: &mut Vec<Note<'a>>,
) -> Vec<Operation<'a>> {
    let mut order: Vec<_> = sources.iter().enumerate().collect();
    order.sort_by_key(|(_, source)| (source.path, source.method));
    let mut translated = vec![Vec::new(); sources.len()];
    for (index, source) in order {
        match translator.operation(source) {
            _ if !is_picked[index] => {}
            Ok(operations) => translated[index] = operations,
            Err(fault) => {
                let method = source.method.to_uppercase();
                let reason = format!("{} ({method} {})", fault.reason, source.path);
                notes.push(Outcome::LeftOut.at(fault.at, reason));
            }
        }
    }
    translated.into_iter().flatten().collect()
}

/// `Acme Shop API (beta)` gives `acme-shop`.
fn crate_name(title: &str) -> String {
    let head = title.split(" - ").flat_map(|it| it.split(['(', ':', '|'])).next();
    let head = head.unwrap_or_default().to_ascii_lowercase();
    let words = head.split(|c: char| !c.is_ascii_alphanumeric());
    let is_telling = |word: &&str| (1..20).contains(&word.len()) && !FILLERS.contains(word);
    let words = words.filter(is_telling).skip_while(|word| !word.starts_with(char::is_alphabetic));
    let name = words.take(3).collect::<Vec<_>>().join("-");
    if name.is_empty() { "imported".to_owned() } else { name }
}
