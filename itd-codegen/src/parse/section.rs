//! The two macros that the format is declared with.

use serde_json::{Value as Json, json};

use super::shape::mismatch;
use super::yaml::{Node, Value};
use crate::diagnostics::{At, FileOffset, Report};

/// Makes an enum a `Shape` that is one of some words, in any letter case.
macro_rules! words {
    ($type:ty, $what:literal, $($word:literal => $variant:ident),+) => {
        impl Shape for $type {
            fn read(node: &Node, report: &mut Report) -> Option<Self> {
                let word = At::<String>::read(node, report)?;
                $(if word.eq_ignore_ascii_case($word) {
                    return Some(Self::$variant);
                })+
                report.unknown($what, &word, [$($word),+]);
                None
            }

            fn schema() -> Json {
                let mut words = vec![$($word.to_owned(), $word.to_lowercase()),+];
                words.dedup();
                json!({ "enum": words })
            }
        }
    };
}

/// Defines a mapping with fixed keys. Their doc comments are what an editor shows.
///
/// `or key` lets the value of that key stand for the whole mapping. A key that is absent or bad
/// leaves its field empty; `keys` tells which.
macro_rules! section {
    (
        $(#[doc = $about:literal])*
        $name:ident $(or $short:ident)? $(, needs $($required:literal)+)? {
            $($(#[doc = $doc:literal])+ $field:ident: $type:ty,)+
        }
    ) => {
        $(#[doc = $about])*
        #[derive(Default)]
        pub(crate) struct $name {
            #[allow(dead_code)]
            pub(crate) keys: Keys,
            $($(#[doc = $doc])+ pub(crate) $field: $type,)+
        }

        impl Shape for $name {
            fn read(node: &Node, report: &mut Report) -> Option<Self> {
                $(if !matches!(node.value, Value::Map(_)) {
                    return Some(Self { $short: Shape::read(node, report)?, ..Self::default() });
                })?
                let fields = [$(stringify!($field)),+];
                let (keys, [$($field),+]) = section::split(node, fields, report)?;
                $($(keys.require($required, node.at, report);)+)?
                $(let $field = $field.and_then(|node| Shape::read(node, report));)+
                Some(Self { keys, $($field: $field.unwrap_or_default()),+ })
            }

            fn schema() -> Json {
                let fields = vec![$((stringify!($field), concat!($($doc),+), <$type>::schema())),+];
                section::schema(fields, &[$($($required),+)?], &[$(stringify!($short))?])
            }
        }

        impl section::Section for $name {
            fn set(&mut self, key: &At<String>, node: &Node) {
                $(let name = section::key(stringify!($field));
                if key.value == name {
                    self.keys.add(name, key.at);
                    if let Some(value) = Shape::read(node, &mut Report::default()) {
                        self.$field.amend(value);
                    }
                })+
            }

            fn unset(&mut self, key: &str) {
                self.keys.remove(key);
                $(if key == section::key(stringify!($field)) {
                    self.$field = Default::default();
                })+
            }

            fn fill_from(&mut self, defaults: Self) {
                $(let name = section::key(stringify!($field));
                if let (None, Some(at)) = (self.keys.at(name), defaults.keys.at(name)) {
                    self.keys.add(name, at);
                    self.$field = defaults.$field;
                })+
            }
        }
    };
}

pub(super) use {section as define, words};

/// A mapping with fixed keys, which a rule can change by their names.
pub(super) trait Section {
    /// [Amends](super::shape::Shape::amend) the value of `key`. An error in `node` is not reported.
    fn set(&mut self, key: &At<String>, node: &Node);

    fn unset(&mut self, key: &str);

    /// Takes each key that it lacks from `defaults`.
    fn fill_from(&mut self, defaults: Self);
}

/// The keys of a section as they were written, good or bad.
#[derive(Default)]
pub(crate) struct Keys {
    known: Vec<(&'static str, FileOffset)>,
    unknown: Vec<String>,
}

impl Keys {
    pub(crate) fn at(&self, key: &str) -> Option<FileOffset> {
        self.known.iter().find(|(known, _)| *known == key).map(|(_, at)| *at)
    }

    /// Counts `key` as written.
    pub(crate) fn add(&mut self, key: &'static str, at: FileOffset) {
        self.known.insert(0, (key, at));
    }

    pub(super) fn remove(&mut self, key: &str) {
        self.known.retain(|(known, _)| *known != key);
    }

    /// Whether `key` was written, or misspelt, which is already an error.
    pub(crate) fn meant(&self, key: &str) -> bool {
        let near = |unknown: &String| {
            strsim::osa_distance(&unknown.to_lowercase(), key) <= key.len().div_ceil(3)
        };
        self.at(key).is_some() || self.unknown.iter().any(near)
    }

    pub(crate) fn require(&self, key: &str, at: FileOffset, report: &mut Report) {
        if !self.meant(key) {
            report.error(
                at,
                format!("the key `{key}` is missing"),
                format!("add `{key}:` and its value"),
            );
        }
    }

    /// Reports each key that `unwanted` picks, because it cannot stand `context`.
    pub(crate) fn refuse(
        &self,
        unwanted: impl Fn(&str) -> bool,
        context: &str,
        report: &mut Report,
    ) {
        for (key, at) in self.known.iter().filter(|(key, _)| unwanted(key)) {
            report.error(*at, format!("`{key}` cannot stand {context}"), "move or remove it");
        }
    }
}

/// The key that a field stands for: `type_` is `type`.
pub(super) fn key(field: &str) -> &str {
    field.trim_end_matches('_')
}

/// Finds the value of each of `fields` in a mapping that may have no other keys.
pub(super) fn split<'a, const N: usize>(
    node: &'a Node,
    fields: [&'static str; N],
    report: &mut Report,
) -> Option<(Keys, [Option<&'a Node>; N])> {
    let names = fields.map(key);
    let Value::Map(entries) = &node.value else {
        return mismatch(
            node,
            "a mapping",
            &format!("its keys are `{}`", names.join("`, `")),
            report,
        );
    };
    let mut keys = Keys::default();
    let mut values = [None; N];
    for (key @ At { at, value: name }, value) in entries {
        if let Some(index) = names.iter().position(|known| known == name) {
            keys.known.push((names[index], *at));
            values[index] = Some(value);
        } else if matches!(value.value, Value::Null) && name.contains(' ') {
            let hint = "inside `{ }` a comma ends the text before it; put that text in quotes";
            report.error(*at, format!("unknown key `{name}`"), hint);
        } else {
            report.unknown("key", key, names);
            keys.unknown.push(name.clone());
        }
    }
    Some((keys, values))
}

pub(super) fn schema(fields: Vec<(&str, &str, Json)>, required: &[&str], short: &[&str]) -> Json {
    let mut short_form = None;
    let mut properties = serde_json::Map::new();
    for (field, doc, mut schema) in fields {
        if short.contains(&field) {
            short_form = Some(schema.clone());
        }
        schema["description"] = doc.trim().into();
        properties.insert(key(field).to_owned(), schema);
    }
    let mut mapping =
        json!({ "type": "object", "properties": properties, "additionalProperties": false });
    if !required.is_empty() {
        mapping["required"] = required.into();
    }
    match short_form {
        Some(short_form) => json!({ "anyOf": [short_form, mapping] }),
        None => mapping,
    }
}
