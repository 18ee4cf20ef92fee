//! Where the file of a module goes.

use std::path::{Path, PathBuf};

use proc_macro2::TokenStream;
use quote::quote;

use crate::model::Ident;

pub(super) struct ModuleFile {
    pub path: PathBuf,
    /// Where its own modules go.
    pub folder: PathBuf,
    /// The `#[path]` that its declaration needs, if the file is not where Rust would look.
    pub attribute: TokenStream,
}

impl ModuleFile {
    /// For a module of the file `parent`, whose modules go in `folder`.
    pub(super) fn new(parent: &Path, folder: &Path, module: &Ident) -> Self {
        if !is_reserved_by_windows(module.as_str()) {
            let folder = folder.join(module.as_str());
            return Self { path: folder.with_extension("rs"), folder, attribute: quote!() };
        }
        // `#[path]` starts from the folder that the parent's file is in.
        let from_parent = match parent.file_stem().filter(|stem| *stem != "mod") {
            Some(stem) => format!("{}/{module}_/mod.rs", stem.display()),
            None => format!("{module}_/mod.rs"),
        };
        let folder = folder.join(format!("{module}_"));
        Self { path: folder.join("mod.rs"), folder, attribute: quote!(#[path = #from_parent]) }
    }
}

/// Windows takes these for devices, with any extension, so git cannot check such a file out there.
fn is_reserved_by_windows(name: &str) -> bool {
    match name.strip_prefix("com").or(name.strip_prefix("lpt")) {
        Some(number) => matches!(number.as_bytes(), [b'0'..=b'9']),
        None => matches!(name, "aux" | "con" | "nul" | "prn"),
    }
}
