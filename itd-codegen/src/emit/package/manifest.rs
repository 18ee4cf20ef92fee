//! A generated crate's `Cargo.toml`. Only the dependencies of the generated code are ours.

use std::path::Path;
use std::{fmt, io};

use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike};

use super::runtime::{Origin, Runtime, relative_path};
use super::without_notice;
use crate::WriteError;
use crate::files::Plan;
use crate::model::Api;

const RUNTIME: &str = "itd-runtime";
/// The keys of a dependency that say where it comes from.
const ORIGIN_KEYS: [&str; 5] = ["path", "git", "rev", "branch", "tag"];

pub(super) struct Manifest(DocumentMut);

impl Manifest {
    /// The manifest at `path`, or a new one if there is none.
    pub(super) fn open(path: &Path, api: &Api) -> Result<Self, WriteError> {
        let text = Plan::users_file(path)?.unwrap_or_else(|| first_text(api));
        let document: DocumentMut = without_notice(&text)
            .parse()
            .map_err(|error| WriteError::Io(path.to_owned(), io::Error::other(error)))?;
        let manifest = Self(document);
        if manifest.runtime().is_none() {
            return Err(WriteError::Foreign(path.to_owned()));
        }
        Ok(manifest)
    }

    /// The name by which Rust code knows the crate. The user may have changed it.
    pub(super) fn library_name(&self) -> String {
        let name_in = |section| self.0.get(section)?.get("name")?.as_str();
        name_in("lib").or(name_in("package")).unwrap_or_default().replace('-', "_")
    }

    pub(super) fn inherits_runtime(&self) -> bool {
        self.runtime().is_some_and(|runtime| runtime.get("workspace").is_some())
    }

    /// Points the crate, which is in the folder `out`, at `runtime`.
    pub(super) fn set_runtime(&mut self, runtime: &Runtime, out: &Path) {
        let current_url = self.runtime().and_then(|current| current.get("git")?.as_str());
        let wanted = match &runtime.0 {
            Origin::Folder(folder) => vec![("path", relative_path(out, folder))],
            Origin::Git { url, revision: Some(revision) } => {
                vec![("git", url.clone()), ("rev", revision.clone())]
            }
            // Whatever commit the user has pinned is a better guess than none.
            Origin::Git { url, revision: None } if current_url == Some(url) => return,
            Origin::Git { url, revision: None } => vec![("git", url.clone())],
        };
        self.edit_runtime(|dependency| {
            for key in ORIGIN_KEYS {
                match wanted.iter().find(|(wanted_key, _)| *wanted_key == key) {
                    Some((_, text)) => set_text(dependency, key, text),
                    None => drop(dependency.remove(key)),
                }
            }
        });
    }

    /// Turns on the features of the runtime that the generated code uses.
    pub(super) fn add_needs_of(&mut self, api: &Api) {
        if api.operations.iter().any(|operation| operation.socket.is_some()) {
            self.edit_runtime(|dependency| add_feature(dependency, "websocket"));
        }
    }

    fn runtime(&self) -> Option<&Item> {
        self.0.get("dependencies")?.get(RUNTIME)
    }

    fn edit_runtime(&mut self, edit: impl FnOnce(&mut dyn TableLike)) {
        let item = &mut self.0["dependencies"][RUNTIME];
        if let Some(version) = item.as_str() {
            *item = toml_edit::value(InlineTable::from_iter([("version", version)]));
        }
        let Some(dependency) = item.as_table_like_mut() else { return };
        let keys = |table: &dyn TableLike| table.iter().map(|(key, _)| key.to_owned()).collect();
        let keys_before: Vec<String> = keys(dependency);
        edit(dependency);
        // The space before the closing brace belongs to what was the last value.
        if keys(dependency) != keys_before
            && let Some(inline) = item.as_inline_table_mut()
        {
            inline.fmt();
        }
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Keeps the spaces and the comment around the old value.
fn set_text(table: &mut dyn TableLike, key: &str, text: &str) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(value) if value.as_str() == Some(text) => {}
        Some(value) => {
            let decor = value.decor().clone();
            *value = text.into();
            *value.decor_mut() = decor;
        }
        None => drop(table.insert(key, toml_edit::value(text))),
    }
}

fn add_feature(dependency: &mut dyn TableLike, feature: &str) {
    let features = dependency.entry("features").or_insert(toml_edit::value(Array::new()));
    if let Some(features) = features.as_array_mut()
        && !features.iter().any(|listed| listed.as_str() == Some(feature))
    {
        features.push(feature);
    }
}

fn first_text(api: &Api) -> String {
    let name = api.package_name();
    let rust = env!("CARGO_PKG_RUST_VERSION");
    format!(
        r#"# This file is yours. Generating again changes only the dependency on {RUNTIME}.

[package]
name = "{name}"
version = "0.1.0"
edition = "2024"
rust-version = "{rust}"

[features]
local = ["{RUNTIME}/local"]
metrics = ["{RUNTIME}/metrics"]
redis = ["{RUNTIME}/redis"]

[dependencies]
{RUNTIME} = {{}}
serde = {{ version = "1", features = ["derive"] }}
serde_json = "1"
"#
    )
}
