//! Specs for the tests.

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
