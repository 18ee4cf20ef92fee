//! Holds the promise that a program which follows the last release's manual keeps working.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use itd_codegen::Spec;

use crate::changelog::{self, UpgradeStep};
use crate::{cargo, finish, target_folder};

/// The commit that was released last.
const RELEASE: &str = "c0f1124";

/// What the release showed its users.
const SHOWN: &[&str] =
    &["README.md", "README.ru.md", "docs", "itd-api/examples", "itd-limiter/examples"];

/// A user's crate, with `ROOT` for this checkout. Its profile is ours, so that builds are shared.
const MANIFEST: &str = include_str!("released.toml");

pub(crate) fn check(root: &Path) -> Result<()> {
    let target = target_folder()?;
    let released = target.join("released");
    unpack(&released)?;
    let changelog = fs::read_to_string(root.join("CHANGELOG.md"))?;
    compare_specs(&released, root, &changelog)?;

    let steps = changelog::upgrade_steps(&changelog);
    for path in SHOWN {
        upgrade(&released.join(path), &steps)?;
    }
    let manifest = MANIFEST.replace("ROOT", &root.to_string_lossy());
    fs::write(released.join("Cargo.toml"), manifest)?;
    fs::copy(root.join("Cargo.lock"), released.join("Cargo.lock"))?;
    let examples = gather_examples(&released)?;

    let run = |arguments: &[&str]| {
        finish(cargo().args(arguments).current_dir(&released).env("CARGO_TARGET_DIR", &target))
    };
    run(&["test", "--quiet", "--doc"])?;
    examples.iter().try_for_each(|name| run(&["run", "--quiet", "--example", name]))
}

fn unpack(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    let archive = folder.join("release.tar");
    let mut git = Command::new("git");
    git.args(["archive", "--output"]).arg(&archive).args([RELEASE, "spec"]).args(SHOWN);
    finish(&mut git).context("this check needs the repository's history")?;
    finish(Command::new("tar").arg("-xmf").arg(&archive).current_dir(folder))
}

/// A spec may break its users only in a model or an operation that the changelog names.
fn compare_specs(released: &Path, root: &Path, changelog: &str) -> Result<()> {
    for path in ["spec/itd.yaml", "spec/chastify.yaml"] {
        fs::write(released.join(path), without_assume(&fs::read_to_string(released.join(path))?))?;
        let diff = Spec::load(released.join(path))?.diff(&Spec::load(root.join(path))?);
        let is_unnamed = |change: &&str| !changelog.contains(&format!("`{}`", subject(change)));
        let unnamed: Vec<&str> = diff.breaking_changes().filter(is_unnamed).collect();
        ensure!(
            unnamed.is_empty(),
            "{}\nerror: CHANGELOG.md lacks these breaks of {path}",
            unnamed.join("\n")
        );
    }
    Ok(())
}

/// The released spec assumes values that today's generator refuses. They shape no model or method.
fn without_assume(spec: &str) -> String {
    let mut is_assume = false;
    let is_kept = |line: &&str| {
        is_assume = line.starts_with("      assume:") || is_assume && line.starts_with("       ");
        !is_assume
    };
    spec.split_inclusive('\n').filter(is_kept).collect()
}

/// `Post`, for "model Post, field id: removed".
fn subject(change: &str) -> &str {
    let outermost = change.split([',', ':']).next().unwrap_or(change);
    outermost.rsplit(' ').next().unwrap_or(outermost)
}

/// Edits the samples at `path`, or below it, as the changelog tells users to edit their programs.
fn upgrade(path: &Path, steps: &[UpgradeStep]) -> Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| upgrade(&entry?.path(), steps));
    }
    if path.extension().is_some_and(|extension| extension == "md" || extension == "rs") {
        let mut text = fs::read_to_string(path)?;
        for step in steps {
            text = text.replace(&step.old, &step.new);
        }
        fs::write(path, text)?;
    }
    Ok(())
}

/// Moves the examples of both crates to where cargo finds them, and returns their names.
fn gather_examples(released: &Path) -> Result<Vec<String>> {
    let examples = released.join("examples");
    fs::create_dir(&examples)?;
    let mut names = Vec::new();
    for folder in SHOWN.iter().filter(|path| path.ends_with("/examples")) {
        for entry in fs::read_dir(released.join(folder))? {
            let entry = entry?;
            fs::rename(entry.path(), examples.join(entry.file_name()))?;
            let file_name = entry.file_name().to_string_lossy().into_owned();
            names.extend(file_name.strip_suffix(".rs").map(str::to_owned));
        }
    }
    Ok(names)
}
