//! From a file of JSON or YAML to a tree, within limits of size and nesting.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde::de::{
    self, DeserializeSeed, Deserializer, EnumAccess, IgnoredAny, MapAccess, SeqAccess,
    VariantAccess, Visitor,
};

use super::tree::{Node, escape};

const MAX_FILE_SIZE: u64 = 64 << 20;
/// Bounds the tree once aliases are expanded: a node counts for its text and [`NODE_SIZE`].
const MAX_EXPANDED: usize = 256 << 20;
const NODE_SIZE: usize = 64;
const MAX_DEPTH: usize = 100;
/// The YAML scanner takes quadratic time over them. Those in text are counted too.
const MAX_OPEN_BRACKETS: usize = 1024;

/// A file's tree.
pub(crate) struct Parsed {
    pub root: Node,
    /// The pointers to keys that stood twice in a mapping. The last one holds.
    pub repeated: Vec<String>,
}

pub(crate) fn read(path: &Path) -> Result<Parsed> {
    let mut bytes = Vec::new();
    let size = File::open(path)?.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes)?;
    ensure!(size as u64 <= MAX_FILE_SIZE, "it is over the limit of {} MiB", MAX_FILE_SIZE >> 20);
    let text = str::from_utf8(&bytes).context("it is not UTF-8")?.trim_start_matches('\u{feff}');
    if text.trim_start().starts_with('{') {
        // YAML can start so too, and it forgives JSON a trailing comma.
        json(text).or_else(|error| yaml(text).map_err(|_| error))
    } else {
        yaml(text)
    }
}

fn json(text: &str) -> Result<Parsed> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let parsed = parse(&mut deserializer).and_then(|parsed| deserializer.end().map(|()| parsed));
    parsed.context("bad JSON")
}

fn yaml(text: &str) -> Result<Parsed> {
    let mut open = 0_usize;
    for byte in text.bytes() {
        match byte {
            b'[' | b'{' => open += 1,
            b']' | b'}' => open = open.saturating_sub(1),
            _ => continue,
        }
        ensure!(open <= MAX_OPEN_BRACKETS, "over the limit of {MAX_OPEN_BRACKETS} open brackets");
    }
    // Descriptions that were once decoded wrongly have these, and YAML allows none.
    let text = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\r' | '\t'), " ");
    parse(serde_yaml::Deserializer::from_str(&text)).context("bad YAML")
}

fn parse<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Parsed, D::Error> {
    let mut reader = Reader::default();
    let root = (&mut reader).deserialize(deserializer)?;
    Ok(Parsed { root, repeated: reader.repeated })
}

#[derive(Default)]
struct Reader {
    /// The keys and indices that lead to the value being read.
    trail: Vec<String>,
    size: usize,
    repeated: Vec<String>,
}

impl Reader {
    fn spend<E: de::Error>(&mut self, size: usize) -> Result<(), E> {
        self.size += size;
        if self.size > MAX_EXPANDED {
            let limit = MAX_EXPANDED >> 20;
            return Err(E::custom(format_args!("it expands past the limit of {limit} MiB")));
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Reader {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Node, D::Error> {
        if self.trail.len() > MAX_DEPTH {
            let fault = format!("it is nested past the limit of {MAX_DEPTH} levels");
            return Err(de::Error::custom(fault));
        }
        self.spend(NODE_SIZE + self.trail.last().map_or(0, String::len))?;
        deserializer.deserialize_any(self)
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
        let (mut entries, mut merged) = (IndexMap::new(), Vec::new());
        while let Some(key) = access.next_key::<String>()? {
            if entries.contains_key(&key) {
                let steps = self.trail.iter().chain([&key]);
                let pointer: String = steps.map(|step| format!("/{}", escape(step))).collect();
                self.spend(pointer.len())?;
                self.repeated.push(pointer);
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
        Ok(Node::Map(Box::new(entries)))
    }
}
