//! Where a generated crate gets its runtime.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::{fs, io};

/// The commit that this generator was built from, if `build.rs` could tell.
const OWN_REVISION: Option<&str> = option_env!("ITD_CODEGEN_REVISION");

/// Where a generated crate gets `itd-runtime`.
///
/// It is parsed from a git URL, or from the path of that crate or of the workspace that holds it.
/// A URL is pinned to the commit that this generator was built from, or to the one after a `#`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Runtime(pub(super) Origin);

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Origin {
    Git { url: String, revision: Option<String> },
    Folder(PathBuf),
}

impl Runtime {
    /// Whether it is a git URL that names no commit, because this generator does not know its own.
    /// `cargo update` could then move a crate to a runtime that it was not generated for.
    pub fn is_unpinned(&self) -> bool {
        matches!(self.0, Origin::Git { revision: None, .. })
    }
}

impl FromStr for Runtime {
    type Err = io::Error;

    /// Fails for a path where there is no such crate.
    fn from_str(text: &str) -> io::Result<Self> {
        if text.contains("://") {
            let (url, stated) = text.split_once('#').unwrap_or((text, ""));
            let revision = if stated.is_empty() { OWN_REVISION } else { Some(stated) };
            let revision = revision.map(str::to_owned);
            return Ok(Self(Origin::Git { url: url.to_owned(), revision }));
        }
        let candidates = [Path::new(text).join("itd-runtime"), PathBuf::from(text)];
        match candidates.into_iter().find(|folder| holds_runtime(folder)) {
            Some(folder) => Ok(Self(Origin::Folder(fs::canonicalize(folder)?))),
            None => Err(io::Error::other(format!(
                "there is no itd-runtime at {text:?}; \
                 give the folder of that crate, or a git URL that starts with a scheme"
            ))),
        }
    }
}

fn holds_runtime(folder: &Path) -> bool {
    let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default();
    manifest.lines().any(|line| line.trim() == r#"name = "itd-runtime""#)
}

/// The way from `out` to `folder`, written so that it holds in a clone on any system.
pub(super) fn relative_path(out: &Path, folder: &Path) -> String {
    let relative = real_path(out).and_then(|out| pathdiff::diff_paths(folder, out));
    let path = relative.as_deref().unwrap_or(folder);
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Like [`fs::canonicalize`], for a folder that may be yet to be made.
fn real_path(folder: &Path) -> Option<PathBuf> {
    let folder = std::path::absolute(folder).ok()?;
    let existing = folder.ancestors().find(|ancestor| ancestor.exists())?;
    Some(fs::canonicalize(existing).ok()?.join(folder.strip_prefix(existing).ok()?))
}
