//! Records the commit that the generator is built from, so that it can pin the runtime of the
//! crates that it writes. It records none if it cannot be sure.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=src");
    if env::var_os("CARGO_FEATURE_GENERATE").is_none() {
        return;
    }
    if let Some(revision) = cargo_checkout().or_else(clone) {
        println!("cargo::rustc-env=ITD_CODEGEN_REVISION={revision}");
    }
}

/// `cargo install --git` builds in a checkout that never changes. It needs no `git` program, and
/// names the folder after the start of the commit's hash.
fn cargo_checkout() -> Option<String> {
    if !Path::new("../.cargo-ok").exists() {
        return None;
    }
    let root = Path::new("..").canonicalize().ok()?;
    let short = root.file_name()?.to_str()?;
    if !short.chars().all(|c| c.is_ascii_hexdigit()) {
        return None;
    }
    let full = git(&["rev-parse", "HEAD"]).filter(|full| full.starts_with(short));
    Some(full.unwrap_or_else(|| short.to_owned()))
}

fn clone() -> Option<String> {
    // A copy inside another project's repository must not take that project's commit.
    if !Path::new("../.git").exists() || !Path::new("../itd-runtime").exists() {
        return None;
    }
    let is_edited = !git(&["status", "--porcelain", "--", "src"])?.is_empty();
    // A debug build keeps its commit until the generator changes. Otherwise each commit would
    // rebuild every crate that uses it.
    if is_edited || env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        let log = git(&["rev-parse", "--git-path", "logs/HEAD"])?;
        println!("cargo::rerun-if-changed={log}");
    }
    git(&["rev-parse", "HEAD"]).filter(|_| !is_edited)
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").arg("--no-optional-locks").args(arguments).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
