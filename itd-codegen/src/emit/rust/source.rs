//! From tokens to the text of a file.

use proc_macro2::{Literal, TokenStream, TokenTree};
use quote::quote;

use crate::emit::prose;
use crate::files::NOTICE;

/// A whole file. Of `imports`, each a name and the `use` that brings it, it gets those it needs.
pub(in crate::emit) fn file(
    top: TokenStream,
    imports: &[(&str, TokenStream)],
    items: TokenStream,
) -> String {
    let needed = imports.iter().filter(|(name, _)| mentions(items.clone(), name));
    let imports = needed.map(|(_, import)| import);
    format!("// {NOTICE}\n\n{}", print(quote!(#top #(#imports)* #items)))
}

/// Formats items.
pub(in crate::emit) fn print(items: TokenStream) -> String {
    let file = syn::parse2(items).expect("the emitters write valid Rust for any checked model");
    space_out(&prettyplease::unparse(&file))
}

/// Doc attributes that show `text`.
pub(in crate::emit) fn doc(text: &str) -> TokenStream {
    let lines = doc_lines(text);
    quote!(#(#[doc = #lines])*)
}

/// The values of the doc attributes that show `text`.
pub(in crate::emit) fn doc_lines(text: &str) -> Vec<String> {
    prose::lines(text).iter().map(|line| format!(" {line}").trim_end().to_owned()).collect()
}

/// Doc attributes that show the spec's text, or `otherwise` if that is blank.
pub(super) fn doc_or(text: &str, otherwise: impl FnOnce() -> String) -> TokenStream {
    Some(doc(text)).filter(|doc| !doc.is_empty()).unwrap_or_else(|| doc(&otherwise()))
}

/// The attribute for what the spec has deprecated, if it has.
pub(super) fn deprecated(reason: &Option<String>) -> TokenStream {
    reason.iter().map(|reason| quote!(#[deprecated = #reason])).collect()
}

/// An integer with no suffix.
pub(super) fn number(value: impl Into<i128>) -> Literal {
    Literal::i128_unsuffixed(value.into())
}

/// Whether a path in `tokens` starts with `name`, even one that serde takes as a string.
fn mentions(tokens: TokenStream, name: &str) -> bool {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let is_colon = |at: usize| match tokens.get(at) {
        Some(TokenTree::Punct(punct)) => punct.as_char() == ':',
        _ => false,
    };
    let is_module = name.starts_with(char::is_lowercase);
    tokens.iter().enumerate().any(|(at, token)| match token {
        TokenTree::Group(group) => mentions(group.stream(), name),
        TokenTree::Ident(ident) => {
            let is_inner = at >= 2 && is_colon(at - 1) && is_colon(at - 2);
            ident == name && !is_inner && (!is_module || is_colon(at + 1) && is_colon(at + 2))
        }
        TokenTree::Literal(path) if at >= 2 => {
            const OPTIONS: [&str; 3] =
                ["deserialize_with", "serialize_with", "skip_serializing_if"];
            matches!(&tokens[at - 2], TokenTree::Ident(key) if OPTIONS.iter().any(|o| key == o))
                && path.to_string().starts_with(&format!("\"{name}::"))
        }
        _ => false,
    })
}

/// prettyplease writes no blank lines; this puts one between items.
fn space_out(text: &str) -> String {
    const STARTS: [&str; 8] = ["///", "#[", "pub ", "pub(", "fn ", "impl", "const ", "static "];

    let is_import = |line: &str| {
        let line = line.strip_prefix("pub ").or(line.strip_prefix("pub(crate) ")).unwrap_or(line);
        line.starts_with("use ") || line.starts_with("mod ") && line.ends_with(';')
    };
    let mut spaced = String::with_capacity(text.len() * 11 / 10);
    let mut previous = "";
    for full in text.lines() {
        let line = full.trim_start();
        let after_item = !previous.starts_with("///") && previous.ends_with([';', '}']);
        let starts_item = STARTS.iter().any(|start| line.starts_with(start));
        let gap = match previous {
            _ if previous.starts_with("//!") => !line.starts_with("//!"),
            _ if is_import(line) => after_item && !is_import(previous),
            _ if is_import(previous) => after_item && line != "}",
            _ => after_item && starts_item && !line.starts_with("const ENDPOINT"),
        };
        spaced.extend([if gap { "\n" } else { "" }, full, "\n"]);
        previous = line;
    }
    spaced
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_is_imported_only_where_a_path_starts_with_it() {
        for (tokens, expected) in [
            (quote!(at: Option<typed::Timestamp>), true),
            (quote!(#[serde(deserialize_with = "typed::or_default")]), true),
            (quote!(#[serde(rename = "typed::or_default")]), false),
            (quote!(typed: bool), false),
            (quote!(other::typed::Thing), false),
        ] {
            assert_eq!(mentions(tokens.clone(), "typed"), expected, "{tokens}");
        }
    }
}
