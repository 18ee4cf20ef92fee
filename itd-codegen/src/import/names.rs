//! Names that the checker accepts, and that depend on as little else as they can.

use std::collections::{HashMap, HashSet};

use heck::{ToSnakeCase, ToUpperCamelCase};

use super::draft::Field;
use crate::model::{Ident, Namespace};

/// Leaves room for a number within the checker's limit.
const MAX_LENGTH: usize = 100;

const SYMBOLS: [(char, &str); 18] = [
    ('+', "plus"),
    ('-', "minus"),
    ('*', "star"),
    ('/', "slash"),
    ('.', "dot"),
    (',', "comma"),
    (':', "colon"),
    ('<', "lt"),
    ('>', "gt"),
    ('=', "eq"),
    ('!', "not"),
    ('@', "at"),
    ('#', "hash"),
    ('$', "dollar"),
    ('%', "percent"),
    ('&', "and"),
    ('_', "underscore"),
    ('[', "list"),
];

/// The ASCII words of `text` in `snake_case`. It may be empty.
pub(super) fn snake(text: &str) -> String {
    let mut name = text.replace(|c: char| !c.is_ascii(), " ").to_snake_case();
    name.truncate(MAX_LENGTH);
    name.trim_end_matches('_').to_owned()
}

/// The name of a model that stands in `owner` as `part`.
pub(super) fn camel(owner: &str, part: &str) -> String {
    let mut name = format!("{owner}{}", snake(part).to_upper_camel_case());
    name.truncate(MAX_LENGTH);
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("Model{name}") }
}

/// `text` with a word for each symbol, and a code for each character that has none.
fn spelled(text: &str) -> String {
    let word = |c: char| match SYMBOLS.iter().find(|(symbol, _)| *symbol == c) {
        _ if c.is_ascii_alphanumeric() || c == ' ' || c == ']' => c.to_string(),
        Some((_, word)) => format!(" {word} "),
        None => format!(" u{:x} ", u32::from(c)),
    };
    let name = snake(&text.chars().map(word).collect::<String>());
    if name.is_empty() { "empty".to_owned() } else { name }
}

/// The Rust names that are in use in one place.
pub(super) struct Taken {
    namespace: Namespace,
    idents: HashSet<Ident>,
    /// For a name that was wanted again, the last number that it got.
    last_numbers: HashMap<String, usize>,
}

impl Taken {
    pub(super) fn new(namespace: Namespace) -> Self {
        Self { namespace, idents: HashSet::new(), last_numbers: HashMap::new() }
    }

    /// Whether `name` makes a Rust name that was free. It no longer is.
    pub(super) fn take(&mut self, name: &str) -> bool {
        Ident::new(name, self.namespace).is_some_and(|ident| self.idents.insert(ident))
    }

    /// Takes `name`, which is plain ASCII, with a number after it if need be.
    pub(super) fn numbered(&mut self, name: &str) -> String {
        if self.take(name) {
            return name.to_owned();
        }
        let gap = if name.starts_with(char::is_uppercase) { "" } else { "_" };
        loop {
            let number = self.last_numbers.entry(name.to_owned()).or_insert(1);
            *number += 1;
            let numbered = format!("{name}{gap}{number}");
            if self.take(&numbered) {
                return numbered;
            }
        }
    }

    /// Gives each of `texts` a name: itself where that will do. Of those that differ only in case
    /// or symbols the plainest keeps its own, in whatever order they come. `prefix` tells them from
    /// names that were taken before.
    pub(super) fn distinct(&mut self, texts: &[&str], prefix: &str) -> Vec<String> {
        let mut order: Vec<_> = texts.iter().copied().enumerate().collect();
        order.sort_by_key(|&(_, text)| {
            let symbols = text.matches(|c: char| !c.is_alphanumeric() && c != '_').count();
            (symbols, text.starts_with('_'), text.matches(char::is_uppercase).count(), text)
        });
        let is_foreign = |text: &str| {
            Ident::new(text, self.namespace).is_some_and(|it| self.idents.contains(&it))
        };
        let foreign: Vec<_> = texts.iter().map(|text| is_foreign(text)).collect();

        let mut names = vec![String::new(); texts.len()];
        // A sign or a comparison is the whole point of such a name.
        order.retain(|&(index, text)| {
            let is_plain = !text.starts_with(['+', '-']) && !text.ends_with(['+', '<', '>', '=']);
            let keeps = is_plain && text.len() <= MAX_LENGTH && self.take(text);
            if keeps {
                text.clone_into(&mut names[index]);
            }
            !keeps
        });
        for (index, text) in order {
            let plain = snake(text);
            let spelled = spelled(text);
            let case = match text.contains(char::is_uppercase) {
                false => None,
                true if text.contains(char::is_lowercase) => Some(format!("{plain}_mixed")),
                true => Some(format!("{plain}_upper")),
            };
            let prefixed = foreign[index].then(|| format!("{prefix}_{plain}"));
            let mut choices = prefixed.into_iter().chain([spelled.clone()]).chain(case);
            let free = choices.find(|name| self.take(name));
            names[index] = free.unwrap_or_else(|| self.numbered(&spelled));
        }
        names
    }

    /// Gives a `name` to each of `fields` that needs one.
    pub(super) fn name_fields(&mut self, fields: &mut [Field], prefix: &str) {
        // Such a field has a second setter.
        for field in fields.iter().filter(|field| field.optional && field.nullable) {
            self.take(&format!("clear_{}", field.wire));
        }
        let wires: Vec<_> = fields.iter().map(|field| field.wire.as_str()).collect();
        for (name, field) in self.distinct(&wires, prefix).into_iter().zip(fields) {
            field.name = (name != field.wire).then_some(name);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_that_differ_in_case_or_symbols_get_names_that_say_so_in_any_order() {
        let mut pairs = [
            ("asc", "asc"),
            ("ASC", "asc_upper"),
            ("Asc", "asc_mixed"),
            ("-asc", "minus_asc"),
            ("+1", "plus_1"),
            ("-1", "minus_1"),
            ("", "empty"),
            ("*", "star"),
            ("<=", "lt_eq"),
            ("a_b", "a_b"),
            ("a.b", "a_dot_b"),
            ("я", "u44f"),
        ];
        for _ in 0..2 {
            let names = Taken::new(Namespace::EnumValue).distinct(&pairs.map(|pair| pair.0), "");
            assert_eq!(names, pairs.map(|pair| pair.1));
            pairs.reverse();
        }
    }
}
