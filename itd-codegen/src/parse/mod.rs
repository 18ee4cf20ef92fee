//! From files to the keys of one spec.

pub(crate) mod brackets;
pub(crate) mod costs;
pub(crate) mod credentials;
pub(crate) mod format;
pub(crate) mod limits;
pub(crate) mod notation;
mod preset;
pub(crate) mod rules;
pub(crate) mod section;
pub(crate) mod shape;
pub(crate) mod socket;
mod yaml;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use indexmap::map::Entry;
use itd_limiter::bom;

use self::format::Spec;
use self::shape::{Map, Shape};
use crate::diagnostics::{FileOffset, Report};

const MAX_FILE_SIZE: u64 = 4 << 20;
const MAX_FILES: usize = 256;

/// Gives the text of a file.
pub(crate) type Source<'a> = &'a dyn Fn(&Path) -> io::Result<String>;

/// Reads the spec at `path` with all that it includes.
///
/// Gives `None` if a file cannot be read as YAML, since checking the rest would mislead.
pub(crate) fn load(path: &Path, source: Source<'_>, report: &mut Report) -> Option<Spec> {
    let mut loader = Loader {
        source,
        report,
        seen: Vec::new(),
        open: Vec::new(),
        presets: Vec::new(),
        complete: true,
    };
    let mut spec = loader.file(path, None).filter(|_| loader.complete)?;
    for preset in loader.presets {
        preset::apply(&mut spec, preset, report);
    }
    Some(spec)
}

/// The JSON Schema of a spec file.
pub(crate) fn schema() -> serde_json::Value {
    let mut schema = Spec::schema();
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "An API spec for itd-codegen".into();
    schema
}

struct Loader<'a> {
    source: Source<'a>,
    report: &'a mut Report,
    /// Every file so far, so that one included twice is read once.
    seen: Vec<PathBuf>,
    /// The chain of includes that leads to the current file.
    open: Vec<PathBuf>,
    /// They are applied last, to what all the other files leave out.
    presets: Vec<Spec>,
    complete: bool,
}

impl Loader<'_> {
    fn file(&mut self, path: &Path, included_at: Option<FileOffset>) -> Option<Spec> {
        // A pipe has no canonical path, and a missing file is reported when it is read.
        let identity = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        if let Some(at) = included_at.filter(|_| self.open.contains(&identity)) {
            let message = format!("include cycle: {} comes to include itself", path.display());
            self.report.error(
                at,
                message,
                "remove this line; included files see each other's names",
            );
        }
        if self.seen.contains(&identity) {
            return None;
        }
        self.seen.push(identity.clone());

        let Some(mut spec) = self.read(path, included_at) else {
            self.complete = false;
            return None;
        };
        self.open.push(identity);
        for name in std::mem::take(&mut spec.include) {
            if self.seen.len() >= MAX_FILES {
                self.report.error(
                    name.at,
                    format!("a spec is limited to {MAX_FILES} files"),
                    "join some of them",
                );
                self.complete = false;
                break;
            }
            match self.file(&path.with_file_name("").join(&name.value), Some(name.at)) {
                Some(part) if preset::is_preset(&part) => self.presets.push(part),
                Some(part) => merge(&mut spec, part, self.report),
                None => {}
            }
        }
        self.open.pop();
        Some(spec)
    }

    fn read(&mut self, path: &Path, included_at: Option<FileOffset>) -> Option<Spec> {
        let text = match (self.source)(path) {
            Ok(text) => text,
            Err(error) => {
                let at = included_at.unwrap_or_else(|| self.report.add_file(path, String::new()));
                let hint = match error.kind() {
                    io::ErrorKind::InvalidData => "save it as UTF-8",
                    io::ErrorKind::FileTooLarge => "split it, and join the parts with `include`",
                    _ if included_at.is_some() => "the path is relative to the file that names it",
                    _ => "give the path of a YAML file",
                };
                self.report.error(at, format!("cannot read {}: {error}", path.display()), hint);
                return None;
            }
        };
        let start = self.report.add_file(path, text.clone());
        let node = yaml::parse(&text, start, self.report)?;
        let spec = Spec::read(&node, self.report)?;
        if let Some(format) = spec.format.as_ref().filter(|format| format.get() != 1) {
            let message = format!("this is format {}, and only format 1 is known", format.value);
            self.report.error(format.at, message, "use a newer itd-codegen");
        }
        Some(spec)
    }
}

pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_SIZE {
        let message = format!("it is over the limit of {} MiB", MAX_FILE_SIZE >> 20);
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    let text = io::read_to_string(bytes.as_slice())?;
    Ok(bom::strip(&text).replace("\r\n", "\n").replace('\r', "\n"))
}

fn merge(spec: &mut Spec, part: Spec, report: &mut Report) {
    let is_setting = |key: &str| {
        ["name", "doc", "static_headers", "errors", "rate_limit", "defaults", "rules"]
            .contains(&key)
    };
    part.keys.refuse(is_setting, "in an included file", report);
    extend(&mut spec.hosts, part.hosts, report);
    extend(&mut spec.credentials, part.credentials, report);
    extend(&mut spec.buckets, part.buckets, report);
    extend(&mut spec.ceilings, part.ceilings, report);
    spec.routes.extend(part.routes);
    extend(&mut spec.scopes, part.scopes, report);
    extend(&mut spec.paginations, part.paginations, report);
    extend(&mut spec.operations, part.operations, report);
    extend(&mut spec.models, part.models, report);
}

fn extend<T>(map: &mut Map<T>, more: Map<T>, report: &mut Report) {
    for (name, (at, value)) in more.0 {
        match map.0.entry(name) {
            Entry::Vacant(entry) => drop(entry.insert((at, value))),
            Entry::Occupied(first) => {
                report.clash(
                    at,
                    first.get().0,
                    format!("duplicate key `{}`", first.key()),
                    "rename or remove one",
                );
            }
        }
    }
}
