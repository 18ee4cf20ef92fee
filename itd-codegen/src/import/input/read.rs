//! From a file of JSON or YAML to a tree, within limits of size and nesting.

use std::collections::HashSet;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use itd_limiter::bom;
use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, EnumAccess, IgnoredAny, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};
use serde_json::value::RawValue;

use super::Remark;
use crate::import::document::{Node, escape};
use crate::parse::brackets;

/// The limits of size are for all files of a document together.
const MAX_BYTES: u64 = 64 << 20;
/// Bounds the tree once aliases are expanded: a node counts for its text and [`NODE_SIZE`].
const MAX_EXPANDED: usize = 256 << 20;
const NODE_SIZE: usize = 64;
pub(super) const MAX_DEPTH: usize = 100;
const MAX_OPEN_BRACKETS: usize = 1024;
/// The YAML parser holds a whole file in memory, at up to 500 bytes an entry, before we see any.
const MAX_YAML_ENTRIES: usize = 2_000_000;

/// Reads the files of one document.
#[derive(Default)]
pub(super) struct Reader {
    bytes: u64,
    expanded: usize,
    remarks: Vec<Remark>,
    /// The name of the file being read, as a remark shows it.
    file: String,
    /// The keys and indices that lead to the value being read.
    trail: Vec<String>,
    /// The trails of the values of string enums that lack their quotes. A parser makes `1.1` of
    /// `1.10`, so a second pass takes them as they are written.
    unquoted: HashSet<Vec<String>>,
    second_pass: Option<Syntax>,
}

#[derive(Clone, Copy)]
enum Syntax {
    Json,
    Yaml,
}

impl Reader {
    pub(super) fn read(&mut self, path: &Path, name: &str) -> Result<Node> {
        let mut bytes = Vec::new();
        let allowed = MAX_BYTES.saturating_sub(self.bytes);
        self.bytes += File::open(path)?.take(allowed + 1).read_to_end(&mut bytes)? as u64;
        self.check_limits()?;
        let text = str::from_utf8(&bytes).context("it is not UTF-8")?;
        let text = bom::strip(text);
        name.clone_into(&mut self.file);

        if !text.trim_start().starts_with(['{', '[']) {
            return self.yaml(text);
        }
        let expanded_before = self.expanded;
        match self.json(text) {
            Ok(tree) => Ok(tree),
            // YAML can start with a bracket too, and it forgives JSON a trailing comma.
            Err(error) if error.is_syntax() => {
                self.expanded = expanded_before;
                self.yaml(text).map_err(|_| error).context("bad JSON")
            }
            Err(error) => Err(error).context("bad JSON"),
        }
    }

    /// Counts a part that is copied from one place to another.
    pub(super) fn count_copy(&mut self, copy: &Node) -> Result<()> {
        copy.visit(&mut String::new(), &mut |node, _| {
            let keys: usize = node.entries().map(|(key, _)| key.len()).sum();
            self.expanded += NODE_SIZE + keys + node.as_str().map_or(0, str::len);
        });
        self.check_limits()
    }

    pub(super) fn check_limits(&self) -> Result<()> {
        ensure!(self.bytes <= MAX_BYTES, "it is over the limit of {} MiB", MAX_BYTES >> 20);
        let limit = MAX_EXPANDED >> 20;
        ensure!(self.expanded <= MAX_EXPANDED, "it expands past the limit of {limit} MiB");
        Ok(())
    }

    pub(super) fn into_remarks(self) -> Vec<Remark> {
        self.remarks
    }

    fn json(&mut self, text: &str) -> serde_json::Result<Node> {
        self.tree(Syntax::Json, |reader| {
            let mut deserializer = serde_json::Deserializer::from_str(text);
            let tree = reader.deserialize(&mut deserializer)?;
            deserializer.end()?;
            Ok(tree)
        })
    }

    fn yaml(&mut self, text: &str) -> Result<Node> {
        // Descriptions that were once decoded wrongly have these, and YAML allows none.
        let is_forbidden = |c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t');
        let text = text.replace(is_forbidden, " ");
        ensure!(
            most_yaml_entries(&text) <= MAX_YAML_ENTRIES,
            "it is over the limit of {MAX_YAML_ENTRIES} entries in YAML"
        );
        ensure!(
            brackets::first_past_limit(&text, MAX_OPEN_BRACKETS).is_none(),
            "it is over the limit of {MAX_OPEN_BRACKETS} open brackets"
        );
        let parse =
            |reader: &mut Self| reader.deserialize(serde_yaml::Deserializer::from_str(&text));
        self.tree(Syntax::Yaml, parse).context("bad YAML")
    }

    fn tree<E>(
        &mut self,
        syntax: Syntax,
        parse: impl Fn(&mut Self) -> Result<Node, E>,
    ) -> Result<Node, E> {
        self.trail.clear();
        self.unquoted.clear();
        let tree = parse(self)?;
        if self.unquoted.is_empty() {
            return Ok(tree);
        }
        let unquoted = std::mem::take(&mut self.unquoted);
        let mut again = Self { unquoted, second_pass: Some(syntax), ..Self::default() };
        // It fails only where a key stands twice, with values of different kinds.
        Ok(parse(&mut again).unwrap_or(tree))
    }

    /// Notes what is not quoted among the values of `schema`, if those are strings.
    fn note_unquoted_values(&mut self, schema: &Node) {
        let types = schema.list("type").iter().filter_map(Node::as_str);
        if self.second_pass.is_some() || !types.filter(|word| *word != "null").eq(["string"]) {
            return;
        }
        let listed = schema.list("enum").iter().enumerate();
        let listed =
            listed.map(|(index, value)| (vec!["enum".to_owned(), index.to_string()], value));
        let only = schema.get("const").map(|value| (vec!["const".to_owned()], value));
        for (steps, value) in listed.chain(only) {
            if matches!(value, Node::Boolean(_) | Node::Integer(_) | Node::Number(_)) {
                self.unquoted.insert([self.trail.clone(), steps].concat());
            }
        }
    }

    fn spend<E: de::Error>(&mut self, size: usize) -> Result<(), E> {
        self.expanded += size;
        self.check_limits().map_err(E::custom)
    }

    fn remark_on_repeated<E: de::Error>(&mut self, key: &str) -> Result<(), E> {
        let steps = self.trail.iter().map(String::as_str).chain([key]);
        let pointer: String = steps.map(|step| format!("/{}", escape(step))).collect();
        self.spend(pointer.len())?;
        let place = format!("{}#{pointer}", self.file);
        self.remarks.push(Remark { place, reason: "this key stands twice, and the last holds" });
        Ok(())
    }
}

/// Each entry of a list or mapping follows or holds one of these signs. Those in text count too.
fn most_yaml_entries(text: &str) -> usize {
    let is_sign = |pair: &&[u8]| match pair {
        [b',' | b'[' | b'{', _] => true,
        [b':' | b'-' | b'?', next] => !next.is_ascii_graphic(),
        _ => false,
    };
    text.as_bytes().windows(2).filter(is_sign).count()
}

impl<'de> DeserializeSeed<'de> for &mut Reader {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        if self.trail.len() > MAX_DEPTH {
            let fault = format!("it is nested past the limit of {MAX_DEPTH} levels");
            return Err(de::Error::custom(fault));
        }
        self.spend(NODE_SIZE + self.trail.last().map_or(0, String::len))?;
        match self.second_pass.filter(|_| self.unquoted.contains(&self.trail)) {
            Some(Syntax::Json) => Ok(<&RawValue>::deserialize(deserializer)?.get().into()),
            Some(Syntax::Yaml) => String::deserialize(deserializer).map(Node::Text),
            None => deserializer.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for &mut Reader {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_none<E: de::Error>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_unit<E: de::Error>(self) -> Result<Node, E> {
        Ok(Node::Null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Node, E> {
        Ok(Node::Boolean(value))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Node, E> {
        Ok(Node::Integer(value))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Node, E> {
        Ok(value.try_into().map_or(Node::Number(value as f64), Node::Integer))
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<Node, E> {
        Ok(Node::Number(value as f64))
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Node, E> {
        Ok(Node::Number(value as f64))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Node, E> {
        Ok(Node::Number(value))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Node, E> {
        self.spend(text.len()).map(|()| text.into())
    }

    /// A value with a YAML `!tag` is read as if it had none.
    fn visit_enum<A: EnumAccess<'de>>(self, access: A) -> Result<Node, A::Error> {
        access.variant::<IgnoredAny>()?.1.newtype_variant_seed(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let mut items = Vec::new();
        loop {
            self.trail.push(items.len().to_string());
            let item = access.next_element_seed(&mut *self)?;
            self.trail.pop();
            let Some(item) = item else { return Ok(Node::List(items)) };
            items.push(item);
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        self.spend(4 * NODE_SIZE)?;
        let mut entries = IndexMap::new();
        let mut merged = Vec::new();
        while let Some(key) = access.next_key::<String>()? {
            if entries.contains_key(&key) {
                self.remark_on_repeated(&key)?;
            }
            self.trail.push(key);
            let value = access.next_value_seed(&mut *self)?;
            match self.trail.pop().filter(|key| key != "<<") {
                Some(key) => drop(entries.insert(key, value)),
                None => merged.push(value),
            }
        }
        for (key, value) in merged.iter().flat_map(Node::items).flat_map(Node::entries) {
            entries.entry(key.to_owned()).or_insert_with(|| value.clone());
        }
        entries.shrink_to_fit();
        let mapping = Node::Map(Box::new(entries));
        self.note_unquoted_values(&mapping);
        Ok(mapping)
    }
}
