//! Adding what one more node of the document says to a [`Schema`].

use std::rc::Rc;

use super::cache::{Choice, Values};
use super::{Kind, Schema};
use crate::import::document::{Fault, Node};

/// How deep references and `allOf` may go without reaching a property or an item.
const MAX_DEPTH: usize = 64;

impl<'a> Schema<'a> {
    pub(super) fn add(&mut self, node: &'a Node) {
        self.at = node;
        self.fold(node, 0);
        // A subtype has already made the choice that its base offers.
        self.choices.retain(|choice| {
            let is_made = !choice.targets.is_disjoint(&self.seen);
            if is_made {
                self.shape.remove(&choice.source);
            }
            !is_made
        });
    }

    fn fold(&mut self, node: &'a Node, depth: usize) {
        if !self.seen.insert(node.id()) {
            return;
        }
        if depth > MAX_DEPTH {
            let reason = format!("it is composed past the limit of {MAX_DEPTH} levels");
            self.fault = Some(Fault::new(node, reason));
            return;
        }
        self.fold_reference(node, depth);
        self.fold_all_of(node, depth);
        for choice in ["oneOf", "anyOf"].into_iter().filter_map(|key| node.get(key)) {
            self.fold_choice(choice, depth);
        }
        if let Some(choice) = self.document.choice_of_subtype(node) {
            self.offer(choice);
        }
        self.fold_kinds(node);
        if let Some(values) = self.document.values(node) {
            self.fold_values(values);
        }
        self.fold_properties(node);
        self.fold_elements(node);
        self.fold_words(node);
    }

    fn fold_reference(&mut self, node: &'a Node, depth: usize) {
        if let Some(target) = self.document.target(node) {
            match self.document.resolve(node).and(target) {
                Ok(target) => self.fold(target, depth + 1),
                Err(fault) => self.fault = Some(fault),
            }
        }
        if node.has("$recursiveRef") || node.has("$dynamicRef") {
            self.fault = Some(Fault::new(node, "a dynamic reference has no one target"));
        }
    }

    fn fold_all_of(&mut self, node: &'a Node, depth: usize) {
        // It is a kind of its own even if it adds no key.
        if self.document.is_subtype(node) {
            self.shape.extend(node.get("allOf").map(Node::id));
        }
        let parts = node.list("allOf");
        let is_subtype = parts.iter().chain([node]).any(|part| part.has("properties"));
        for part in parts {
            let Self { nullable, read_only, is_extended, .. } = *self;
            self.fold(part, depth + 1);
            // A subtype takes its base's keys, and not what is said of the base as a whole.
            if is_subtype && part.has("$ref") {
                self.nullable = nullable;
                self.read_only = read_only;
                self.is_extended = is_extended || !self.branches.is_empty();
            }
        }
    }

    fn fold_choice(&mut self, node: &'a Node, depth: usize) {
        let choice = self.document.choice(node);
        self.nullable |= choice.has_null;
        if let Some(values) = &choice.values {
            self.fold_values(Rc::clone(values));
        } else if let [only] = choice.alternatives.as_slice() {
            self.fold(only.node, depth + 1);
        } else if choice.is_shaping {
            self.offer(choice);
        }
    }

    fn offer(&mut self, choice: Rc<Choice<'a>>) {
        self.shape.insert(choice.source);
        self.choices.push(choice);
    }

    fn fold_values(&mut self, values: Rc<Values<'a>>) {
        self.nullable |= values.has_null;
        if values.constants.is_empty() {
            return;
        }
        if self.first_enum.is_none() {
            self.shape.insert(values.source);
            self.first_enum = Some(Rc::clone(&values));
        }
        self.last_enum = Some(values);
    }

    fn fold_kinds(&mut self, node: &'a Node) {
        let mut kinds = Vec::new();
        for word in node.list("type") {
            match word.as_str().unwrap_or("null").to_ascii_lowercase().as_str() {
                "null" => self.nullable = true,
                "any" => {}
                "file" => self.is_binary = true,
                // A property called `type` that has strayed out of `properties`.
                _ if matches!(word, Node::Map(_)) => {}
                word => match Kind::named(word) {
                    Some(kind) => kinds.push(kind),
                    None => self.fault = Some(Fault::new(node, format!("`{word}` is not a type"))),
                },
            }
        }
        if kinds.iter().any(|kind| self.stated_kinds.contains(kind)) {
            self.stated_kinds.retain(|kind| kinds.contains(kind));
        } else if !kinds.is_empty() {
            self.shape.extend(node.get("type").filter(|_| kinds.len() > 1).map(Node::id));
            self.stated_kinds = kinds;
        }
    }

    fn fold_properties(&mut self, node: &'a Node) {
        if let Some(properties) = node.get("properties") {
            self.shape.insert(properties.id());
            if properties.entries().next().is_some() {
                self.property_maps.push(properties);
            }
        }
        if let Some(required) = node.get("required") {
            self.required_lists.push(required);
            if matches!(required, Node::List(names) if !names.is_empty()) {
                self.shape.insert(required.id());
            }
        }
        self.is_closed |= node.flag("additionalProperties") == Some(false);
        let names_subtypes =
            node.has("oneOf") || node.has("anyOf") || !self.document.forms_of(node).is_empty();
        self.is_extended |= node.has("discriminator") && !names_subtypes;
        self.is_extended |= node.has("if") || node.has("dependentSchemas");
        self.branches.extend(["then", "else"].into_iter().filter_map(|key| node.get(key)));
        self.branches.extend(node.under("dependentSchemas").map(|(_, schema)| schema));
        self.discriminator = self.discriminator.or(node.get("discriminator"));
    }

    /// The items of a list, and the values of a map.
    fn fold_elements(&mut self, node: &'a Node) {
        let is_schema = |node: &&Node| **node != Node::Boolean(false);
        let items = node.list("prefixItems").iter().chain(node.list("items"));
        let items: Vec<_> = items.filter(is_schema).collect();
        let patterned = node.under("patternProperties").map(|(_, schema)| schema);
        let others = patterned.chain(node.get("additionalProperties"));
        let others: Vec<_> = others.filter(is_schema).collect();

        self.shape.extend(items.iter().chain(&others).map(|node| node.id()));
        if !items.is_empty() {
            self.items.push(items);
        }
        if !others.is_empty() {
            self.others.push(others);
        }
    }

    fn fold_words(&mut self, node: &'a Node) {
        self.title = node.text("title").or(self.title);
        self.doc = node.text("description").or(self.doc);
        self.format = node.text("format").or(self.format);
        self.maximum = node.get("maximum").or(self.maximum);
        self.minimum = node.get("minimum").or(self.minimum);
        self.nullable |= node.is_set("nullable") || node.is_set("x-nullable");
        self.read_only |= node.is_set("readOnly");
        self.write_only |= node.is_set("writeOnly");
        self.is_binary |= match node.text("contentEncoding") {
            Some(encoding) => encoding == "binary",
            None => self.format == Some("binary") || node.has("contentMediaType"),
        };
    }
}
