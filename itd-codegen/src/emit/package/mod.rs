//! A whole crate for one spec.
//!
//! `Cargo.toml` and `src/lib.rs` are written once and then belong to the user. Later runs change
//! only what the generated code needs of them.

mod library;
mod manifest;
mod runtime;

use std::path::Path;

use self::manifest::Manifest;
pub use self::runtime::Runtime;
use super::reference;
use super::rust::{self, Structs};
use crate::files::{NOTICE, Plan};
use crate::{Changes, Files, Spec, WriteError};

const MANIFEST: &str = "Cargo.toml";
const LIBRARY: &str = "src/lib.rs";

impl Spec {
    /// Writes a crate with a client for this API into the folder `out`.
    ///
    /// Files that it generated earlier are updated or removed. What you added to `Cargo.toml` and
    /// `src/lib.rs` stays, and no other file is touched.
    ///
    /// # Errors
    ///
    /// If a generated file was edited, a file that it did not generate is in the way, or the file
    /// system refuses.
    pub fn generate(
        &self,
        out: impl AsRef<Path>,
        runtime: &Runtime,
    ) -> Result<Changes, WriteError> {
        self.plan_crate(out.as_ref(), runtime)?.apply()
    }

    /// Lists what [`generate`](Self::generate) would change, and writes nothing.
    ///
    /// # Errors
    ///
    /// Those of `generate`.
    pub fn compare_crate(
        &self,
        out: impl AsRef<Path>,
        runtime: &Runtime,
    ) -> Result<Changes, WriteError> {
        Ok(self.plan_crate(out.as_ref(), runtime)?.into_changes())
    }

    fn plan_crate(&self, out: &Path, runtime: &Runtime) -> Result<Plan, WriteError> {
        let api = &self.api;
        let mut manifest = Manifest::open(&out.join(MANIFEST), api)?;
        let docs = library::docs(api, &manifest.library_name());

        let mut client = rust::client(api, Structs::Generated);
        client.insert(library::DOCS, format!("<!-- {NOTICE} -->\n\n{docs}"));
        let mut files = Files::default();
        files.insert("docs/buckets.md", reference::buckets(api));
        files.insert("docs/operations.md", reference::operations(api));
        files.fill("src/generated", client);
        let mut plan = Plan::new(out, files)?;

        if manifest.inherits_runtime() {
            plan.keep(MANIFEST, "its workspace chooses itd-runtime: keep that at this revision");
        } else {
            manifest.set_runtime(runtime, out);
        }
        manifest.add_needs_of(api);
        plan.set_users_file(MANIFEST, &manifest.to_string())?;
        plan.set_users_file(LIBRARY, &library::text(&out.join(LIBRARY), api, &docs)?)?;
        Ok(plan)
    }
}

/// The first releases began `Cargo.toml` and `lib.rs` with the notice that forbids edits.
fn without_notice(text: &str) -> &str {
    match text.split_once('\n') {
        Some((first, rest)) if first.contains(NOTICE) => rest.trim_start(),
        _ => text,
    }
}
