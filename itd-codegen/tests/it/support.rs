//! Specs for the tests.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use itd_codegen::{Diagnostics, Spec};
use tempfile::TempDir;

/// The start of a spec, to which a test adds operations and models.
pub(crate) const HEAD: &str = "\
name: acme
hosts: { api: https://api.example.com }
buckets: { default: { limit: 5 }, feed: { limit: 9 } }
credentials: { token: bearer }
";

/// Charges something to the bucket `feed` of [`HEAD`], in a spec that is to have no warning.
pub(crate) const FEED_ROUTE: &str = "\nroutes: [{ path: /feed, also: { feed: 1 } }]\n";

/// A file of this repository.
pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub(crate) fn read(path: &str) -> String {
    fs::read_to_string(repository(path)).expect(path).replace("\r\n", "\n")
}

pub(crate) fn folder(files: &[(&str, impl AsRef<[u8]>)]) -> TempDir {
    let folder = TempDir::new().expect("a temporary folder");
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::write(path, text))
            .expect(name);
    }
    folder
}

pub(crate) fn load(text: impl AsRef<[u8]>) -> Result<Spec, Diagnostics> {
    Spec::load(folder(&[("acme.yaml", text)]).path().join("acme.yaml"))
}

/// A user's folder as a release left it. In the fixture, a line `==> PATH` starts each file.
pub(crate) fn stored_folder(fixture: &str) -> TempDir {
    let text = read(&format!("itd-codegen/tests/fixtures/{fixture}.txt"));
    let files: Vec<_> = text.split("==> ").filter_map(|file| file.split_once('\n')).collect();
    folder(&files)
}

/// Every file below `root`, with its text.
pub(crate) fn contents(root: &Path) -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(root).expect("a folder") {
        let path = entry.expect("an entry").path();
        if path.is_dir() {
            files.extend(contents(&path));
        } else {
            let text = fs::read_to_string(&path).expect("a text");
            files.insert(path, text);
        }
    }
    files
}

/// Replaces `old`, which must be there, in a file.
pub(crate) fn edit(path: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(path).expect("a text");
    assert!(text.contains(old), "no `{old}` in\n{text}");
    fs::write(path, text.replacen(old, new, 1)).expect("a write");
}
