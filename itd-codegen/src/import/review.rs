//! What a newer document changes for the user's code and limits.

use std::collections::HashSet;
use std::fmt;

use url::Url;

use super::hazards;
use super::hosts::UNKNOWN_ORIGIN;
use super::previous::Previous;
use super::record::{Record, Stated};
use crate::model::{Api, CredentialKind, Operation};
use crate::{Diff, Spec};

/// It displays each of its lines after a line break.
#[derive(Debug)]
pub(super) struct Review {
    diff: Option<Diff>,
    findings: Vec<(Weight, String)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Notice,
    /// Calls could go wrong, and no compiler would say so.
    Attention,
}

impl Review {
    pub(super) fn new(previous: &Previous, new: &Spec, idle_actions: Vec<String>) -> Self {
        let mut review = Self { diff: None, findings: Vec::new() };
        if let Some(old) = &previous.spec {
            review.diff = Some(old.diff(new));
            review.list_new_operations(&old.api, &new.api);
            for line in hazards::between(old, new) {
                review.add(Weight::Attention, line);
            }
        } else if previous.declared.is_some() && !previous.operations.is_empty() {
            review.add(Weight::Notice, "the old spec has errors, so it is not compared".to_owned());
        }
        for line in idle_actions {
            review.add(Weight::Attention, line);
        }
        review
    }

    pub(super) fn needs_attention(&self) -> bool {
        self.findings.iter().any(|(weight, _)| *weight == Weight::Attention)
    }

    fn add(&mut self, weight: Weight, text: String) {
        self.findings.push((weight, text.replace(char::is_control, " ")));
    }

    fn list_new_operations(&mut self, old: &Api, new: &Api) {
        let known: HashSet<_> = old.operations.iter().map(|operation| &operation.id).collect();
        let has_a_choice = new.limits.buckets.len() > 1;
        for Operation { id, bucket, .. } in &new.operations {
            if has_a_choice && !known.contains(id) {
                self.add(Weight::Notice, format!("operation {id}: new in the bucket {bucket}"));
            }
        }
    }

    /// Finds the hosts and credentials that the vendor has changed and `api.yaml` has not. Returns
    /// what the next import is to compare with.
    pub(super) fn compare_with_document(
        &mut self,
        record: &Record,
        spec: &Spec,
        as_stated: &Spec,
    ) -> Stated {
        let own = hosts_and_credentials(&spec.api);
        let mut stated = hosts_and_credentials(&as_stated.api);
        for (subject, now) in &mut stated {
            let Some(own) = own.get(subject) else { continue };
            let before = record.stated.get(subject);
            let was_relative = before.is_some_and(|before| before.starts_with(UNKNOWN_ORIGIN));
            let says_nothing = now.as_str() == UNKNOWN_ORIGIN && !was_relative;
            if agrees(own, now) || before == Some(now) || says_nothing {
                continue;
            }
            // With no record, the difference may well be the user's own choice.
            let weight = if before.is_some() { Weight::Attention } else { Weight::Notice };
            let shown = match now.strip_prefix(UNKNOWN_ORIGIN) {
                Some("") => "/",
                path => path.unwrap_or(now.as_str()),
            };
            self.add(
                weight,
                format!("{subject}: the document has {shown}, but api.yaml has {own}"),
            );
            // Until the user has changed it, each import is to say so again.
            if let Some(before) = before.filter(|before| agrees(own, before)) {
                now.clone_from(before);
            }
        }
        stated
    }
}

/// Of a relative server, a document states only the path.
fn agrees(own: &str, stated: &str) -> bool {
    match stated.strip_prefix(UNKNOWN_ORIGIN) {
        Some(path) => Url::parse(own).is_ok_and(|url| url.path().trim_end_matches('/') == path),
        None => own == stated,
    }
}

/// Those that some operation uses.
fn hosts_and_credentials(api: &Api) -> Stated {
    let hosts: HashSet<_> = api.operations.iter().map(|operation| &operation.host).collect();
    let auth = api.operations.iter().flat_map(|operation| &operation.auth);
    let credentials: HashSet<_> = auth.map(|auth| &auth.credential).collect();

    let mut stated = Stated::new();
    for host in api.limits.hosts.iter().filter(|host| hosts.contains(&host.name)) {
        // The user is free to rename the first.
        let subject = match api.is_first_host(&host.name) {
            true => "the default host".to_owned(),
            false => format!("host {}", host.name),
        };
        stated.insert(subject, host.url.clone());
    }
    for credential in api.credentials.iter().filter(|it| credentials.contains(&it.name)) {
        stated.insert(format!("credential {}", credential.name), describe(&credential.kind));
    }
    stated
}

fn describe(kind: &CredentialKind) -> String {
    match kind {
        CredentialKind::Header { name, prefix } if prefix.is_empty() => {
            format!("the header {name}")
        }
        CredentialKind::Header { name, prefix } => format!("the header {name} with {prefix:?}"),
        CredentialKind::Basic => "Basic auth".to_owned(),
        CredentialKind::Query(name) => format!("the query key {name}"),
        CredentialKind::Cookie(name) => format!("the cookie {name}"),
        CredentialKind::OAuth2(service) => format!("OAuth 2 at {}", service.url),
    }
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(diff) = &self.diff {
            write!(f, "\n{diff}")?;
        }
        // What matters most comes last, where a terminal leaves it in sight.
        for (wanted, label) in [(Weight::Notice, "notice"), (Weight::Attention, "attention")] {
            for (_, text) in self.findings.iter().filter(|(weight, _)| *weight == wanted) {
                write!(f, "\n{label:10} {text}")?;
            }
        }
        Ok(())
    }
}
