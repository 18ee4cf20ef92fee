//! A generated crate's `lib.rs`, and the documentation that it includes.

use std::path::Path;

use quote::quote;

use super::without_notice;
use crate::WriteError;
use crate::emit::prose;
use crate::emit::rust::source;
use crate::files::Plan;
use crate::model::{Api, Credential, CredentialKind};

/// The crate's documentation, among the generated files.
pub(super) const DOCS: &str = "README.md";
const INCLUDE_DOCS: &str = "#![doc = include_str!(\"generated/README.md\")]\n";
const RECURSION_LIMIT: &str = "#![recursion_limit = \"";

const INTRODUCTION: &str =
    "// This file is yours. Generating again only raises `recursion_limit` if it must.\n\n";

const ITEMS: &str = "
#[rustfmt::skip]
mod generated;

pub use itd_runtime as runtime;
pub use itd_runtime::typed::exports::*;

pub use self::generated::*;
";

/// What the `lib.rs` at `path` is to hold.
pub(super) fn text(path: &Path, api: &Api, docs: &str) -> Result<String, WriteError> {
    // The compiler follows a chain of nested models to its end, several steps for each.
    let depth = 128 + 32 * api.models.len();
    let Some(old) = Plan::users_file(path)? else {
        let limit = depth.next_power_of_two();
        return Ok(format!("{INTRODUCTION}{INCLUDE_DOCS}{RECURSION_LIMIT}{limit}\"]\n{ITEMS}"));
    };
    if !old.contains("mod generated;") {
        return Err(WriteError::Foreign(path.to_owned()));
    }
    let text = include_docs(without_notice(&old), docs);
    Ok(raise_recursion_limit(&text, depth).unwrap_or(text))
}

/// The first releases wrote the documentation into `lib.rs`, where it would go stale.
fn include_docs(text: &str, docs: &str) -> String {
    let comment = |line| format!("//! {line}").trim_end().to_owned() + "\n";
    let comments: String = docs.lines().map(comment).collect();
    text.replacen(&comments, INCLUDE_DOCS, 1)
}

/// `None` if the limit is high enough, or the user has removed it.
fn raise_recursion_limit(text: &str, depth: usize) -> Option<String> {
    let (before, rest) = text.split_once(RECURSION_LIMIT)?;
    let (limit, after) = rest.split_once('"')?;
    let is_too_low = limit.parse::<usize>().ok()? < depth;
    is_too_low.then(|| format!("{before}{RECURSION_LIMIT}{}\"{after}", depth.next_power_of_two()))
}

/// The documentation of the crate `library`, in Markdown.
pub(super) fn docs(api: &Api, library: &str) -> String {
    let summary =
        format!("A typed client for {} that keeps to its limits.", prose::code(&api.name));
    let text = prose::lines(&format!("{summary}\n\n{}", api.doc)).join("\n");
    match syn::parse_str(library) {
        Ok(library) => format!("{text}\n\n```\n{}```\n", example(api, &library)),
        // Cargo will tell the user what is wrong with the name that they gave it.
        Err(_) => format!("{text}\n"),
    }
}

/// A program that builds a client and sends nothing.
fn example(api: &Api, library: &syn::Ident) -> String {
    let client = &api.client;
    let credentials = api.default_auth.iter().filter_map(|auth| {
        let Credential { ident, kind, .. } = api.credential(&auth.credential)?;
        let user = (*kind == CredentialKind::Basic).then(|| quote!("user",));
        Some(quote!(.#ident(#user "secret")))
    });
    let lookup = api.operations.first().map(|operation| {
        let id = &operation.id;
        let bucket = &operation.bucket;
        quote!(assert_eq!(operation_bucket(#id).as_str(), #bucket);)
    });
    source::print(quote! {
        use #library::{#client, Error, RateLimitOptions, operation_bucket};

        fn main() -> Result<(), Error> {
            let client = #client::builder()
                #(#credentials)*
                .rate_limit(RateLimitOptions::recommended())
                .build()?;
            assert!(client.rate_limit_state().is_empty());
            #lookup
            Ok(())
        }
    })
}
