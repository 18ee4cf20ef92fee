//! Joining a document that is split into files.
//!
//! A schema from another file joins the document's named schemas. Anything else takes the place of
//! the first reference to it. So an overlay finds each part where a document in one file has it.
//!
//! A document is somebody else's text: it can make us read only what is in its own folder.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use percent_encoding::percent_decode_str;

use super::read::{MAX_DEPTH, Reader};
use crate::import::document::{Node, escape, unescape};
use crate::import::names::snake;

/// The keys that hold a schema, and those that hold several.
const SCHEMA_KEYS: [&str; 4] = ["schema", "items", "additionalProperties", "not"];
const SCHEMA_LISTS: [&str; 8] = [
    "properties",
    "patternProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "prefixItems",
    "schemas",
    "definitions",
];

/// With a number, the key of an added schema until it has its name.
const STAND_IN: &str = "added schema ";

/// Brings into `root` all that it refers to. Returns why each of the references that are left was
/// not followed.
pub(super) fn bundle(
    root: &mut Node,
    document: &Path,
    reader: &mut Reader,
) -> Result<HashMap<String, String>> {
    // A pipe is in no folder.
    let Some(main) = fs::canonicalize(document).ok().filter(|path| path.is_file()) else {
        return Ok(HashMap::new());
    };
    let mut bundler = Bundler {
        folder: main.with_file_name(""),
        schemas: if root.is_swagger() { "/definitions" } else { "/components/schemas" },
        reader,
        files: HashMap::new(),
        pending: BTreeMap::new(),
        homes: HashMap::new(),
        links: Vec::new(),
        added: Vec::new(),
        unfollowed: HashMap::new(),
    };
    let whole = Target { file: main.clone(), pointer: String::new() };
    bundler.homes.insert(whole, String::new());
    for (place, text) in references(root, "") {
        if !text.starts_with('#') {
            bundler.schedule(Reference { place, text, file: main.clone() });
        }
    }
    while let Some(reference) = bundler.pending.values_mut().find_map(VecDeque::pop_front) {
        bundler.follow(reference, root)?;
    }
    Ok(bundler.finish(root))
}

struct Bundler<'a> {
    folder: PathBuf,
    /// The pointer to the document's named schemas.
    schemas: &'static str,
    reader: &'a mut Reader,
    /// Each file's tree, or why it has none.
    files: HashMap<PathBuf, Result<Node, String>>,
    /// By the depth of their places: a list of components must be in place before what refers into it.
    pending: BTreeMap<usize, VecDeque<Reference>>,
    /// The pointer to each target in the joined document.
    homes: HashMap<Target, String>,
    /// The places of the references that are to be rewritten, each with the home of its target.
    links: Vec<(String, String)>,
    /// The schemas that join the named ones. Each stands under a stand-in key until all are known.
    added: Vec<Target>,
    unfollowed: HashMap<String, String>,
}

struct Reference {
    /// The pointer to its text in the joined document.
    place: String,
    text: String,
    /// The file that it was written in.
    file: PathBuf,
}

/// A part of a file.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Target {
    file: PathBuf,
    pointer: String,
}

impl Bundler<'_> {
    fn schedule(&mut self, reference: Reference) {
        self.pending.entry(depth(&reference.place)).or_default().push_back(reference);
    }

    fn follow(&mut self, reference: Reference, root: &mut Node) -> Result<()> {
        let target = match self.target_of(&reference) {
            Ok(target) => target,
            Err(reason) => return self.give_up(reference, reason, root),
        };
        if let Some(home) = self.home_of(&target) {
            self.links.push((reference.place, home));
            return Ok(());
        }
        let content = match self.content_of(&target) {
            Ok(content) => content,
            Err(reason) => return self.give_up(reference, reason, root),
        };
        self.reader.count_copy(&content)?;

        match self.holder_to_replace(&reference, root) {
            Some(holder) if depth(&holder) > MAX_DEPTH => {
                let reason = format!("is nested past the limit of {MAX_DEPTH} levels");
                self.give_up(reference, reason, root)?;
            }
            Some(holder) => self.put_in_place(target, content, holder, root),
            None => {
                let home = self.add_schema(target, content, root);
                self.links.push((reference.place, home));
            }
        }
        Ok(())
    }

    fn target_of(&self, reference: &Reference) -> Result<Target, String> {
        let (file, pointer) = reference.text.split_once('#').unwrap_or((&reference.text, ""));
        let pointer = percent_decode_str(pointer.trim_end_matches('/')).decode_utf8_lossy().into();
        if file.is_empty() {
            return Ok(Target { file: reference.file.clone(), pointer });
        }
        if file.starts_with("//") || url::Url::parse(file).is_ok() {
            return Err("is a URL, and none is followed".to_owned());
        }
        let outside = || "leads out of the document's folder".to_owned();
        let relative = PathBuf::from(&*percent_decode_str(file).decode_utf8_lossy());
        // On Windows, merely looking at an absolute path can reach another machine.
        if matches!(relative.components().next(), Some(Component::Prefix(_) | Component::RootDir)) {
            return Err(outside());
        }
        // This follows symbolic links too.
        let file = fs::canonicalize(reference.file.with_file_name("").join(relative))
            .map_err(|error| format!("cannot be read: {error}"))?;
        if !file.starts_with(&self.folder) {
            return Err(outside());
        }
        if !file.is_file() {
            return Err("is not to a regular file".to_owned());
        }
        Ok(Target { file, pointer })
    }

    /// Where `target` already is, by itself or as a part of something that was put in place.
    fn home_of(&self, target: &Target) -> Option<String> {
        if let Some(home) = self.homes.get(target) {
            return Some(home.clone());
        }
        target.pointer.match_indices('/').take(MAX_DEPTH).find_map(|(end, _)| {
            let (outer, inner) = target.pointer.split_at(end);
            let outer = Target { file: target.file.clone(), pointer: outer.to_owned() };
            let home = self.homes.get(&outer).filter(|home| self.in_added(home).is_none())?;
            Some(format!("{home}{inner}"))
        })
    }

    /// For a pointer into an added schema, the index of that, and the rest of the pointer.
    fn in_added<'p>(&self, pointer: &'p str) -> Option<(usize, &'p str)> {
        let rest = pointer.strip_prefix(self.schemas)?.strip_prefix('/')?.strip_prefix(STAND_IN)?;
        let (number, inner) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let index = number.parse().ok().filter(|index| *index < self.added.len())?;
        Some((index, inner))
    }

    fn content_of(&mut self, target: &Target) -> Result<Node, String> {
        let name = self.name_of(&target.file);
        let tree = self.files.entry(target.file.clone()).or_insert_with(|| {
            let tree = self.reader.read(&target.file, &name);
            tree.map_err(|error| format!("cannot be read: {error:#}"))
        });
        let content = tree.as_ref().map_err(String::clone)?.pointer(&target.pointer);
        content.cloned().ok_or_else(|| "leads nowhere".to_owned())
    }

    /// The pointer to the mapping that holds `reference`, if the target is to take its place. A
    /// schema does so only where that gives it a name.
    fn holder_to_replace(&self, reference: &Reference, root: &Node) -> Option<String> {
        let holder = reference.place.strip_suffix("/$ref")?;
        let (parent, key) = holder.rsplit_once('/').unwrap_or_default();
        let parent_key = parent.rsplit('/').next().unwrap_or_default();
        let is_schema = SCHEMA_KEYS.contains(&key) || SCHEMA_LISTS.contains(&parent_key);
        let is_only_a_name = parent == self.schemas
            && self.in_added(holder).is_none()
            && root.pointer(holder).is_some_and(|holder| holder.entries().count() == 1);
        (!is_schema || is_only_a_name).then(|| holder.to_owned())
    }

    fn put_in_place(&mut self, target: Target, mut content: Node, place: String, root: &mut Node) {
        let Some(holder) = root.pointer_mut(&place) else { return };
        holder.remove("$ref");
        // The keys beside the reference hold over the target's.
        for (key, _) in holder.entries() {
            content.remove(key);
        }
        self.settle(&target, &content, &place);
        for (key, value) in holder.entries() {
            content.insert(key, value.clone());
        }
        *holder = content;
        self.homes.insert(target, place);
    }

    /// Returns its home.
    fn add_schema(&mut self, target: Target, content: Node, root: &mut Node) -> String {
        let key = format!("{STAND_IN}{}", self.added.len());
        let home = format!("{}/{key}", self.schemas);
        self.settle(&target, &content, &home);
        root.mapping_at(self.schemas).insert(&key, content);
        self.homes.insert(target.clone(), home.clone());
        self.added.push(target);
        home
    }

    /// Schedules the references in `content`, which is about to stand at `place`.
    fn settle(&mut self, target: &Target, content: &Node, place: &str) {
        for (place, text) in references(content, place) {
            self.schedule(Reference { place, text, file: target.file.clone() });
        }
    }

    /// One bad reference costs what it stands for. A document over its limits is refused whole.
    fn give_up(&mut self, reference: Reference, reason: String, root: &mut Node) -> Result<()> {
        self.reader.check_limits()?;
        let mut text = reference.text;
        // Left as it is, it would now lead into the main file.
        if text.starts_with('#') {
            text.insert_str(0, &self.name_of(&reference.file));
            if let Some(node) = root.pointer_mut(&reference.place) {
                *node = text.as_str().into();
            }
        }
        self.unfollowed.insert(text, reason);
        Ok(())
    }

    fn name_of(&self, file: &Path) -> String {
        let relative = file.strip_prefix(&self.folder).unwrap_or(file);
        relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }

    /// Names the added schemas, and points each reference at the home of its target.
    fn finish(self, root: &mut Node) -> HashMap<String, String> {
        let names = schema_names(&self.added, &self.folder, root.pointer(self.schemas));
        for (place, home) in &self.links {
            let text = match self.in_added(home) {
                Some((index, inner)) => {
                    format!("#{}/{}{inner}", self.schemas, escape(&names[index]))
                }
                None => format!("#{home}"),
            };
            if let Some(node) = root.pointer_mut(place) {
                *node = text.into();
            }
        }
        if let Some(Node::Map(schemas)) = root.pointer_mut(self.schemas) {
            for (index, name) in names.into_iter().enumerate() {
                if let Some(schema) = schemas.swap_remove(&format!("{STAND_IN}{index}")) {
                    schemas.insert(name, schema);
                }
            }
        }
        self.unfollowed
    }
}

fn depth(pointer: &str) -> usize {
    pointer.matches('/').count()
}

/// The place and text of each reference in `content`, which is at `place`.
fn references(content: &Node, place: &str) -> Vec<(String, String)> {
    let mut found = Vec::new();
    content.visit(&mut place.to_owned(), &mut |node, place| {
        let (Some(text), Some((parent, key))) = (node.as_str(), place.rsplit_once('/')) else {
            return;
        };
        // A mapping may also give the bare name of a schema.
        let is_mapped = parent.ends_with("/discriminator/mapping") && text.contains(['/', '.']);
        if key == "$ref" || is_mapped {
            found.push((place.to_owned(), text.to_owned()));
        }
    });
    found
}

/// A schema is named after its key or its file. Those that share a name all get the name of their
/// file or folder before it, so that none depends on which came first.
fn schema_names(added: &[Target], folder: &Path, named: Option<&Node>) -> Vec<String> {
    let named = || named.into_iter().flat_map(Node::entries).map(|(name, _)| name);
    let trails: Vec<Vec<String>> = added.iter().map(|target| trail(target, folder)).collect();
    let mut uses: HashMap<String, usize> = HashMap::new();
    for name in named().chain(trails.iter().filter_map(|trail| trail.last().map(String::as_str))) {
        *uses.entry(snake(name)).or_default() += 1;
    }

    let mut taken: HashSet<String> = named().map(str::to_owned).collect();
    let mut names = Vec::new();
    for (index, trail) in trails.iter().enumerate() {
        let mut name = match trail.as_slice() {
            [.., outer, own] if uses[&snake(own)] > 1 => format!("{outer}_{own}"),
            _ => trail.last().cloned().unwrap_or_default(),
        };
        while !taken.insert(name.clone()) {
            name = format!("{name}_{index}");
        }
        names.push(name);
    }
    names
}

/// The folders that lead to a target, its file's stem, and its own key if it has one.
fn trail(target: &Target, folder: &Path) -> Vec<String> {
    let file = target.file.strip_prefix(folder).unwrap_or(&target.file).with_extension("");
    let mut trail: Vec<_> = file.iter().map(|name| name.to_string_lossy().into_owned()).collect();
    trail.extend(target.pointer.rsplit_once('/').map(|(_, key)| unescape(key)));
    trail
}
