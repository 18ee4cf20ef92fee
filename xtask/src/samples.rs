//! Crates generated from the sample specs, checked as their users would check them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itd_codegen::Spec;

use crate::{cargo, finish};

/// Makes a sample a workspace of its own, with this one's profile so that builds are shared.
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

/// Runs clippy, rustdoc and the tests on each. `NAME.rs` beside `NAME.yaml` holds more tests.
/// An OpenAPI document is imported first.
pub(crate) fn check(root: &Path) -> Result<()> {
    let program = std::env::current_exe()?;
    let target = program.ancestors().nth(2).context("xtask is outside a build folder")?;
    let runtime = root.to_string_lossy().parse()?;
    let documents = root.join("itd-codegen/tests/documents");
    for entry in fs::read_dir(documents.with_file_name("specs"))?.chain(fs::read_dir(&documents)?) {
        let source = entry?.path();
        if source.extension().is_none_or(|extension| extension != "yaml") {
            continue;
        }
        let out = target.join("samples").join(source.file_stem().unwrap_or_default());
        let spec = match source.starts_with(&documents) {
            true => import(root, &source, &out.join("spec"))?,
            false => source.clone(),
        };
        Spec::load(spec)?.generate(&out, &runtime)?;
        let manifest = out.join("Cargo.toml");
        fs::write(&manifest, fs::read_to_string(&manifest)? + MANIFEST_END)?;
        fs::copy(root.join("Cargo.lock"), out.join("Cargo.lock"))?;
        let tests = source.with_extension("rs");
        if tests.exists() {
            fs::create_dir_all(out.join("tests"))?;
            fs::copy(tests, out.join("tests/it.rs"))?;
        }

        let clippy = ["clippy", "--all-targets", "--", "-Dwarnings", "-Dmissing_docs"];
        for arguments in [&clippy[..], &["doc", "--no-deps"], &["test"]] {
            let settings = [("CARGO_TARGET_DIR", target), ("RUSTDOCFLAGS", "-Dwarnings".as_ref())];
            finish(cargo().args(arguments).current_dir(&out).envs(settings))?;
        }
    }
    Ok(())
}

/// Returns the spec's main file.
fn import(root: &Path, document: &Path, out: &Path) -> Result<PathBuf> {
    // An import keeps the main file of an earlier one.
    if out.exists() {
        fs::remove_dir_all(out)?;
    }
    let arguments = ["run", "--quiet", "--bin", "itd-codegen", "--", "import", "--out"];
    finish(cargo().args(arguments).args([out, document]).current_dir(root))?;
    Ok(out.join("api.yaml"))
}
