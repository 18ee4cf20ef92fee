//! A user's whole round with a real FastAPI application. `real-apis/fastapi` has the parts.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};

use anyhow::{Context, Result, ensure};
use itd_codegen::Spec;

use crate::finish;
use crate::sample_crate::{SampleCrate, python};

/// The application's next version renames an operation, and adds a field and an operation.
const CHANGES: [(&str, &str); 3] = [
    ("def list_books(", "def browse("),
    ("    id: int\n", "    id: int\n    shelf: str = 'A'\n"),
    (
        "if __name__",
        "@app.get('/count', tags=['books'])\ndef count() -> int:\n    return len(BOOKS)\n\nif __name__",
    ),
];

const USERS_FILES: [&str; 5] =
    ["Cargo.toml", "spec/api.yaml", "spec/overlay.yaml", "src/lib.rs", "src/own.rs"];

const DOWNLOAD: &str = "import sys, urllib.request as web; web.urlretrieve(*sys.argv[1:])";

/// Imports the application and calls it. Then it changes the application, and does all again.
pub(crate) fn check(root: &Path) -> Result<()> {
    let parts = root.join("real-apis/fastapi");
    let sample = SampleCrate::new(root, "fastapi")?;
    let mut source = fs::read_to_string(parts.join("app.py"))?;

    let application = Application::start(&source)?;
    sample.copy(&parts.join("overlay.yaml"), "spec/overlay.yaml")?;
    application.import_into(&sample)?;
    sample.append("spec/api.yaml", &fs::read_to_string(parts.join("rules.yaml"))?)?;
    sample.generate(&Spec::load(sample.folder.join("spec/api.yaml"))?)?;
    sample.append("src/lib.rs", "pub mod own;\n")?;
    sample.copy(&parts.join("own.rs"), "src/own.rs")?;
    sample.copy(&parts.join("calls.rs"), "tests/calls.rs")?;
    application.test(&sample)?;

    let users_files = || USERS_FILES.map(|file| fs::read(sample.folder.join(file)).ok());
    let before = users_files();
    for (old, new) in CHANGES {
        ensure!(source.contains(old), "app.py has no {old:?}");
        source = source.replace(old, new);
    }
    let application = Application::start(&source)?;
    application.import_into(&sample)?;
    let generate = ["generate", "spec/api.yaml", "--out", ".", "--runtime"];
    finish(sample.itd_codegen().args(generate).arg(root))?;
    ensure!(users_files() == before, "one of the user's files has changed");
    sample.copy(&parts.join("later_calls.rs"), "tests/later_calls.rs")?;
    application.test(&sample)
}

/// It ends when this is dropped.
struct Application {
    process: Child,
    url: String,
}

impl Application {
    fn start(source: &str) -> Result<Self> {
        let process = python()?.args(["-c", source]).stdout(Stdio::piped()).spawn()?;
        let mut application = Self { process, url: String::new() };
        let output = application.process.stdout.take().context("no output")?;
        let first_line = BufReader::new(output).lines().next();
        application.url = first_line.context("the application has ended")??;
        Ok(application)
    }

    fn import_into(&self, sample: &SampleCrate<'_>) -> Result<()> {
        let document = sample.folder.join("openapi.json");
        let url = format!("{}/openapi.json", self.url);
        finish(python()?.args(["-c", DOWNLOAD, &url]).arg(&document).env("no_proxy", "*"))?;
        sample.import(&document).map(drop)
    }

    fn test(&self, sample: &SampleCrate<'_>) -> Result<()> {
        let mut test = sample.cargo(&["test", "--test", "*"])?;
        finish(test.env("LIBRARY_URL", &self.url).env("no_proxy", "*"))
    }
}

impl Drop for Application {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
