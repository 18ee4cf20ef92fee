//! Crates generated from the sample specs, checked as their users would check them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itd_codegen::Spec;

use crate::finish;
use crate::sample_crate::SampleCrate;

/// Runs clippy, rustdoc and the tests on each. An OpenAPI document is imported first.
pub(crate) fn check(root: &Path) -> Result<()> {
    for spec in yaml_files(&root.join("itd-codegen/tests/specs"))? {
        let sample = SampleCrate::new(root, spec.file_stem().unwrap_or_default())?;
        check_one(&sample, &spec, &spec.with_extension("rs"))?;
    }
    for document in documents(root)? {
        let sample = SampleCrate::new(root, document.file_stem().unwrap_or_default())?;
        check_one(&sample, &sample.import(&document)?, &document.with_extension("rs"))?;
    }
    Ok(())
}

fn check_one(sample: &SampleCrate<'_>, spec: &Path, tests: &Path) -> Result<()> {
    sample.generate(&Spec::load(spec)?)?;
    if tests.exists() {
        sample.copy(tests, "tests/it.rs")?;
    }
    finish(&mut sample.cargo(&[
        "clippy",
        "--all-targets",
        "--",
        "-Dwarnings",
        "-Dmissing_docs",
    ])?)?;
    finish(&mut sample.cargo(&["doc", "--no-deps"])?)?;
    finish(&mut sample.cargo(&["test"])?)
}

/// The sample OpenAPI documents.
pub(crate) fn documents(root: &Path) -> Result<Vec<PathBuf>> {
    yaml_files(&root.join("itd-codegen/tests/documents"))
}

fn yaml_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "yaml") {
            files.push(path);
        }
    }
    Ok(files)
}
