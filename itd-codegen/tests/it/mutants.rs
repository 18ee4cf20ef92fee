//! A spec that is changed at random gives errors with places, or code. It never panics.

use fastrand::Rng;
use serde_yaml::Value;

use crate::manual::all_examples;
use crate::support::{load, read};

/// Names and values that have tripped generators.
const AWKWARD: &str = "type|self|Self|crate|gen|async|new|default|clone|into|Option|String|Vec|Box|\
    Result|Error|Call|Page|Secret|Unknown|models|lib|mod|items|pages|timeout|body|client|unknown|\
    2fa|_|-|a-b|a_b|aB|a.b|a..b|.|$|none|имя|🦀||a b|a\"b|a\\b|{a}|/{a}|/a/{type}|*/|```|a\nb|\
    \u{202e}|<b>[c]|list<json>|map<list<Post>>|file|secret?|number = 3.14|string = \"\"|\
    timestamp? -- */ [a] <b>|cursor|boolean = true|json?|User|Member?|Role|Priority = low|1ms|366d";

fn awkward(rng: &mut Rng) -> Value {
    rng.choice(AWKWARD.split('|').collect::<Vec<_>>()).unwrap_or_default().into()
}

fn children(node: &mut Value) -> Vec<&mut Value> {
    match node {
        Value::Mapping(entries) => entries.values_mut().collect(),
        Value::Sequence(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    }
}

fn size(node: &mut Value) -> usize {
    1 + children(node).into_iter().map(size).sum::<usize>()
}

/// The node at `index`, counting depth first.
fn nth<'a>(node: &'a mut Value, index: &mut usize) -> Option<&'a mut Value> {
    let Some(rest) = index.checked_sub(1) else { return Some(node) };
    *index = rest;
    children(node).into_iter().find_map(|child| nth(child, index))
}

fn any<'a>(root: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let mut index = rng.usize(..size(root));
    nth(root, &mut index).expect("an index within the size")
}

fn change_tree(root: &mut Value, rng: &mut Rng) {
    let other = any(root, rng).clone();
    match (any(root, rng), rng.u8(..8)) {
        (Value::Mapping(entries), choice @ ..7) if !entries.is_empty() => {
            let key = entries.keys().nth(rng.usize(..entries.len())).cloned().unwrap_or_default();
            let value =
                if choice < 4 { entries.shift_remove(&key) } else { entries.get(&key).cloned() };
            if choice > 0 {
                entries.insert(awkward(rng), value.unwrap_or_default());
            }
        }
        (node, 0) => {
            *node = [Value::Null, 0.into(), (-1).into(), u64::MAX.into(), true.into()]
                [rng.usize(..5)]
            .clone()
        }
        (node, 1 | 7) => *node = other,
        (node, _) => *node = awkward(rng),
    }
}

fn change_text(text: &mut String, rng: &mut Rng) {
    let start = text.floor_char_boundary(rng.usize(..text.len()));
    let end = text.ceil_char_boundary(start + rng.usize(..3));
    let mark = rng.choice("{}[]:,-?&*!|>'\"#%\n\t я".chars().collect::<Vec<_>>());
    text.replace_range(start..end, &String::from_iter(mark));
}

fn mutant(original: &Value, rng: &mut Rng) -> String {
    let mut tree = original.clone();
    for _ in 0..rng.u8(1..=2) {
        change_tree(&mut tree, rng);
    }
    let mut text = serde_yaml::to_string(&tree).expect("YAML");
    if rng.u8(..5) == 0 {
        change_text(&mut text, rng);
    }
    text
}

#[test]
fn a_mutated_spec_gives_errors_with_places_or_code() {
    let (mut accepted, mut refused) = (0, 0);
    for original in [all_examples(), read("spec/chastify.yaml")] {
        let (tree, before) = (serde_yaml::from_str(&original).unwrap(), load(&original).unwrap());
        let before_client = before.client();
        for seed in 0..300 {
            let text = mutant(&tree, &mut Rng::with_seed(seed));
            match load(&text) {
                Ok(spec) => {
                    accepted += 1;
                    serde_json::from_str::<serde_json::Value>(&spec.openapi()).unwrap();
                    // Emitting parses the Rust that it prints, and panics if it cannot.
                    let is_same = spec.client().iter().eq(before_client.iter());
                    assert!(!(is_same && before.diff(&spec).is_breaking()), "seed {seed}:\n{text}");
                    assert!(spec.dispatch().iter().count() > 0);
                    assert!(!spec.blueprint().routes.is_empty());
                    assert_eq!(spec.diff(&spec).to_string(), "no changes");
                }
                Err(found) => {
                    refused += 1;
                    assert!(!found.errors().is_empty(), "seed {seed}:\n{text}");
                    for error in found.errors() {
                        let line = text.split('\n').nth(error.line() - 1).unwrap();
                        assert!(error.column() <= line.chars().count() + 1, "seed {seed}: {error}");
                        assert!(!error.hint().is_empty(), "seed {seed}: {error}");
                    }
                }
            }
        }
    }
    assert!(accepted > 40 && refused > 40, "{accepted} accepted, {refused} refused");
}
