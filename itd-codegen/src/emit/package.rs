//! A whole crate for one spec.

use std::io;
use std::path::Path;
use std::str::FromStr;

use heck::ToSnakeCase;
use quote::{format_ident, quote};

use super::rust::{self, Structs, source};
use super::{prose, reference};
use crate::Files;
use crate::files::NOTICE;
use crate::model::{Api, Credential, CredentialKind};

/// Where a generated crate gets `itd-runtime`.
///
/// It is parsed from a git URL, or from the path of that crate or of the workspace that holds it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Runtime {
    key: &'static str,
    value: String,
}

impl FromStr for Runtime {
    type Err = io::Error;

    /// Fails for a path where there is no such crate.
    fn from_str(text: &str) -> io::Result<Self> {
        if text.contains("://") {
            return Ok(Self { key: "git", value: text.to_owned() });
        }
        // Cargo would take a relative path from the new crate rather than from here.
        let path = std::path::absolute(text)?;
        let is_runtime = |folder: &Path| {
            let manifest = std::fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default();
            manifest.lines().any(|line| line.trim() == r#"name = "itd-runtime""#)
        };
        let folder = [path.join("itd-runtime"), path].into_iter().find(|path| is_runtime(path));
        let value = folder.and_then(|folder| folder.into_os_string().into_string().ok());
        let advice = "give the folder of that crate, or a git URL that starts with a scheme";
        let error = || io::Error::other(format!("there is no itd-runtime at {text:?}; {advice}"));
        Ok(Self { key: "path", value: value.ok_or_else(error)? })
    }
}

/// `acme_api`.
pub(super) fn library_name(api: &Api) -> String {
    package_name(api).replace('-', "_")
}

fn package_name(api: &Api) -> String {
    format!("{}-api", api.name.to_snake_case().replace('_', "-"))
}

pub(super) fn files(api: &Api, runtime: &Runtime) -> Files {
    let mut files = Files::default();
    files.insert("Cargo.toml", manifest(api, runtime));
    files.insert("docs/buckets.md", reference::buckets(api));
    files.insert("docs/operations.md", reference::operations(api));
    files.insert("src/lib.rs", library(api));
    files.fill("src/generated", rust::client(api, Structs::Generated));
    files
}

fn manifest(api: &Api, Runtime { key, value }: &Runtime) -> String {
    // A JSON string is also a TOML string.
    let (name, value) = (package_name(api), serde_json::json!(value));
    let rust = env!("CARGO_PKG_RUST_VERSION");
    let has_socket = api.operations.iter().any(|operation| operation.socket.is_some());
    let features = if has_socket { r#", features = ["websocket"]"# } else { "" };
    format!(
        r#"# {NOTICE}

[package]
name = "{name}"
version = "0.1.0"
edition = "2024"
rust-version = "{rust}"

[features]
local = ["itd-runtime/local"]
metrics = ["itd-runtime/metrics"]
redis = ["itd-runtime/redis"]

[dependencies]
itd-runtime = {{ {key} = {value}{features} }}
serde = {{ version = "1", features = ["derive"] }}
serde_json = "1"
"#
    )
}

fn library(api: &Api) -> String {
    let summary =
        format!("A typed client for {} that keeps to its limits.", prose::code(&api.name));
    let mut lines = source::doc_lines(&format!("{summary}\n\n{}", api.doc));
    lines.extend(["".into(), " ```".into()]);
    lines.extend(example(api).lines().map(|line| format!(" {line}").trim_end().to_owned()));
    lines.push(" ```".into());
    let items = quote! {
        #[rustfmt::skip]
        mod generated;
        pub use itd_runtime as runtime;
        pub use itd_runtime::typed::exports::*;
        pub use self::generated::*;
    };
    // The compiler follows a chain of nested models to its end, several steps for each.
    let depth = (128 + 32 * api.models.len()).to_string();
    source::file(quote!(#(#![doc = #lines])* #![recursion_limit = #depth]), &[], items)
}

/// A program that builds a client and sends nothing.
fn example(api: &Api) -> String {
    let (library, client) = (format_ident!("{}", library_name(api)), &api.client);
    let credentials = api.default_auth.iter().filter_map(|auth| {
        let Credential { ident, kind, .. } = api.credential(&auth.credential)?;
        let user = (*kind == CredentialKind::Basic).then(|| quote!("user",));
        Some(quote!(.#ident(#user "secret")))
    });
    let lookup = api.operations.first().map(|operation| {
        let (id, bucket) = (&operation.id, &operation.bucket);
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
