//! A generated crate in the build folder, made and built as a user's would be.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use itd_codegen::Spec;

use crate::{cargo, finish, target_folder};

/// Makes a crate a workspace of its own. All have the same profile and features, so they share
/// the builds of their dependencies.
const MANIFEST_END: &str = r#"
[dev-dependencies]
futures-util = { version = "0.3", default-features = false }
http = "1"
tokio = { version = "1", features = ["macros", "rt", "test-util"] }

[workspace]

[profile.dev]
debug = "line-tables-only"

[profile.dev.package."*"]
debug = false
"#;

pub(crate) struct SampleCrate<'a> {
    /// The folder of this workspace.
    root: &'a Path,
    pub folder: PathBuf,
}

impl<'a> SampleCrate<'a> {
    /// Begins with an empty folder: an earlier run's manifest and spec would be kept as the user's.
    pub(crate) fn new(root: &'a Path, name: impl AsRef<Path>) -> Result<Self> {
        let folder = target_folder()?.join("samples").join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        Ok(Self { root, folder })
    }

    /// Runs the `itd-codegen` program in the crate's folder.
    pub(crate) fn itd_codegen(&self) -> Command {
        let mut command = cargo();
        command.args(["run", "--quiet", "--bin", "itd-codegen", "--manifest-path"]);
        command.arg(self.root.join("Cargo.toml")).arg("--").current_dir(&self.folder);
        command
    }

    /// Returns the spec's main file.
    pub(crate) fn import(&self, document: &Path) -> Result<PathBuf> {
        finish(self.itd_codegen().args(["import", "--out", "spec"]).arg(document))?;
        Ok(self.folder.join("spec/api.yaml"))
    }

    /// Writes the crate for the first time.
    pub(crate) fn generate(&self, spec: &Spec) -> Result<()> {
        spec.generate(&self.folder, &self.root.to_string_lossy().parse()?)?;
        self.append("Cargo.toml", MANIFEST_END)?;
        self.copy(&self.root.join("Cargo.lock"), "Cargo.lock")
    }

    pub(crate) fn append(&self, file: &str, text: &str) -> Result<()> {
        let path = self.folder.join(file);
        Ok(fs::write(&path, fs::read_to_string(&path)? + text)?)
    }

    pub(crate) fn copy(&self, source: &Path, file: &str) -> Result<()> {
        let path = self.folder.join(file);
        fs::create_dir_all(path.with_file_name(""))?;
        fs::copy(source, path)?;
        Ok(())
    }

    pub(crate) fn cargo(&self, arguments: &[&str]) -> Result<Command> {
        let mut command = cargo();
        command.args(arguments).current_dir(&self.folder);
        command.env("CARGO_TARGET_DIR", target_folder()?).env("RUSTDOCFLAGS", "-Dwarnings");
        Ok(command)
    }
}

/// The Python that `.ci/install` sets up.
pub(crate) fn python() -> Result<Command> {
    let program = target_folder()?.join("tools/venv/bin/python");
    ensure!(program.exists(), "{} is missing: run .ci/install", program.display());
    let mut command = Command::new(program);
    command.env("PYTHONDONTWRITEBYTECODE", "1");
    Ok(command)
}
