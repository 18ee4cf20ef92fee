//! A draft as the files of a spec.

mod entries;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::document::Node;
use super::draft::Draft;
use crate::diagnostics::Report;
use crate::files::MARK;
use crate::{Diagnostics, Spec, parse};

/// The user's file.
pub(super) const MAIN: &str = "api.yaml";
/// The folder that each import replaces.
pub(super) const FOLDER: &str = "imported";
const INDEX: &str = "index.yaml";
/// A file ends with the entry that takes it past this, well within the limit of a spec's file.
const FILE_SIZE: usize = 1 << 20;

const INTRODUCTION: &str = "\
# This file is yours: hosts, credentials, limits and rules.
# A later import replaces only the folder `imported`.
";

const NO_CREDENTIALS: &str = "
# The document names no credential. If the API takes one:
# credentials:
#   token: bearer
# defaults:
#   auth: token
";

const NO_LIMITS: &str = "
# OpenAPI states no limits. Until you do, calls wait only when the server's replies say so.
buckets:
  default: unlimited
  # default: { limit: 100, window: 1m }
  # writes: { limit: 10, window: 1s }

# Rules put operations in buckets by `id`, `tag`, `path` or `method`. The first that matches holds.
# rules:
#   - { match: { method: [POST, PUT, PATCH, DELETE] }, bucket: writes }
";

/// What some lines of a file say. A fault in an earlier kind can cause one in a later kind.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Entry {
    Host(String),
    Credential(String),
    Model(String),
    Setting(&'static str),
    Operation(String),
}

#[derive(Default)]
struct File {
    text: String,
    lines: usize,
    /// By the line on which each starts.
    entries: BTreeMap<usize, Entry>,
}

impl File {
    fn imported() -> Self {
        let mut file = Self::default();
        file.push(&notice());
        file
    }

    fn push(&mut self, text: &str) {
        self.lines += text.matches('\n').count();
        self.text += text;
    }

    fn setting(&mut self, key: &str, value: Node) -> Result<()> {
        self.push(&serde_yaml::to_string(&Node::map([(key, value)]))?);
        Ok(())
    }

    /// Adds `name` under the key `section`, which the file already ends in.
    fn entry(&mut self, entry: Entry, name: &str, value: Node) -> Result<()> {
        self.entries.insert(self.lines + 1, entry);
        let text = serde_yaml::to_string(&Node::map([("section", Node::map([(name, value)]))]))?;
        self.push(text.split_once('\n').map_or("", |(_, indented)| indented));
        Ok(())
    }

    fn section<'e>(
        &mut self,
        key: &str,
        entry: fn(String) -> Entry,
        entries: impl Iterator<Item = (&'e String, &'e Node)>,
    ) -> Result<()> {
        for (index, (name, value)) in entries.enumerate() {
            if index == 0 {
                self.push(&format!("\n{key}:\n"));
            }
            self.entry(entry(name.clone()), name, value.clone())?;
        }
        Ok(())
    }
}

/// The first line of every file in [`FOLDER`].
pub(super) fn notice() -> String {
    format!("# {MARK} Do not edit: the next import replaces it. {MAIN} is yours.\n")
}

/// The names that a user's own files declare.
pub(super) struct Declared(parse::format::Spec);

impl Declared {
    pub(super) fn read(main: &Path) -> Result<Self, Diagnostics> {
        let folder = main.with_file_name(FOLDER);
        let own = |path: &Path| match path.starts_with(&folder) {
            true => Ok("{}".to_owned()),
            false => parse::read_text(path),
        };
        let mut report = Report::default();
        parse::load(main, &own, &mut report).map(Self).ok_or_else(|| report.finish())
    }
}

pub(super) struct Rendered(BTreeMap<PathBuf, File>);

impl Rendered {
    /// With `declared`, the user has a main file. What the operations need and it lacks, such as
    /// a new credential, is then among the imported files.
    pub(super) fn new(draft: &Draft<'_>, declared: Option<&Declared>) -> Result<Self> {
        let mut rendered = Self(BTreeMap::new());
        let operations = draft.operations.iter().flat_map(|it| {
            let original = Node::map([("alias_of", it.id.as_str().into())]);
            let aliases = it.aliases.iter().map(move |alias| (alias.as_str(), original.clone()));
            let all = [(it.id.as_str(), entries::operation(it))].into_iter().chain(aliases);
            all.map(|(id, value)| (Entry::Operation(it.id.clone()), id, value))
        });
        let models = (draft.models.iter())
            .map(|(name, it)| (Entry::Model(name.clone()), name.as_str(), entries::model(it)));
        let mut names = rendered.spread("operations", operations)?;
        names.extend(rendered.spread("models", models)?);

        let mut index = File::imported();
        index.setting("include", names.into_iter().collect())?;
        match declared {
            None => drop(rendered.0.insert(MAIN.into(), main(draft)?)),
            Some(Declared(own)) => {
                let operations = || draft.operations.iter();
                let hosts = draft.hosts.iter().filter(|(name, _)| {
                    !own.hosts.contains(name)
                        && operations().any(|it| it.host.as_ref() == Some(name))
                });
                index.section("hosts", Entry::Host, hosts)?;
                let credentials = draft.credentials.iter().filter(|(name, _)| {
                    let mut words = operations().flat_map(|it| it.auth.iter().flatten());
                    !own.credentials.contains(name)
                        && words.any(|it| it.trim_end_matches('?') == *name)
                });
                index.section("credentials", Entry::Credential, credentials)?;
            }
        }
        rendered.0.insert(Path::new(FOLDER).join(INDEX), index);
        Ok(rendered)
    }

    /// Writes one section over as many files as it takes, and returns their names.
    fn spread<'e>(
        &mut self,
        section: &str,
        entries: impl Iterator<Item = (Entry, &'e str, Node)>,
    ) -> Result<Vec<String>> {
        let (mut entries, mut names) = (entries.peekable(), Vec::new());
        while entries.peek().is_some() {
            let mut file = File::imported();
            file.push(&format!("{section}:"));
            while let Some((entry, name, value)) = entries.next_if(|_| file.text.len() < FILE_SIZE)
            {
                file.push("\n");
                file.entry(entry, name, value)?;
            }
            let number =
                if names.is_empty() { String::new() } else { format!("-{}", names.len() + 1) };
            let name = format!("{section}{number}.yaml");
            self.0.insert(Path::new(FOLDER).join(&name), file);
            names.push(name);
        }
        Ok(names)
    }

    pub(super) fn check(&self) -> Result<Spec, Diagnostics> {
        let source = |path: &Path| match self.0.get(path) {
            Some(file) => Ok(file.text.clone()),
            None => Err(io::ErrorKind::NotFound.into()),
        };
        Spec::load_from(Path::new(MAIN), &source)
    }

    pub(super) fn entry_at(&self, path: &Path, line: usize) -> Option<&Entry> {
        Some(self.0.get(path)?.entries.range(..=line).next_back()?.1)
    }

    pub(super) fn into_texts(self) -> impl Iterator<Item = (PathBuf, String)> {
        self.0.into_iter().map(|(path, file)| (path, file.text))
    }
}

fn main(draft: &Draft<'_>) -> Result<File> {
    let mut file = File::default();
    file.push(INTRODUCTION);
    file.setting("name", draft.name.as_str().into())?;
    if !draft.doc.is_empty() {
        file.setting("doc", draft.doc.as_str().into())?;
    }
    file.push(&format!("include: {FOLDER}/{INDEX}\n"));
    file.section("hosts", Entry::Host, draft.hosts.iter())?;
    file.section("credentials", Entry::Credential, draft.credentials.iter())?;
    if draft.credentials.is_empty() {
        file.push(NO_CREDENTIALS);
    }
    for (key, value) in &draft.settings {
        file.push("\n");
        file.entries.insert(file.lines + 1, Entry::Setting(key));
        file.setting(key, value.clone())?;
    }
    if !draft.settings.contains_key("buckets") {
        file.push(NO_LIMITS);
    }
    Ok(file)
}
