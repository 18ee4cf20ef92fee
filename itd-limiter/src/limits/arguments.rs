//! The values in a request that its charge depends on.

use std::io;

use crate::digest::Outline;
use crate::json::{Found, Scanner};

/// The most bytes that are kept of a value in a JSON body. Longer ones make poor keys.
const LONGEST_VALUE: usize = 1024;
/// The place of a whole JSON body.
const WHOLE_BODY: &str = "";

/// The parts of a request that pick its counters or set its cost. Get it from
/// [`Limiter::arguments_for`](crate::Limiter::arguments_for), and show it the headers, the query and
/// the body: it keeps what the route asks for.
///
/// What cannot be read counts as absent: the server will say what is wrong with it.
#[derive(Debug, Clone)]
pub struct Arguments {
    /// What the query or a form has said of each argument.
    fields: Vec<Field>,
    json: Scanner,
    /// In lower case, each with its value.
    headers: Vec<(String, Option<String>)>,
    pub(super) comma_separated: bool,
}

#[derive(Debug, Clone, Default)]
struct Field {
    name: String,
    first_value: Option<String>,
    items: u64,
    text_size: u64,
}

impl Default for Arguments {
    /// Looks for nothing.
    fn default() -> Self {
        let mut json = Scanner::new(LONGEST_VALUE);
        json.look_for(WHOLE_BODY);
        Self { fields: Vec::new(), json, headers: Vec::new(), comma_separated: false }
    }
}

impl Arguments {
    /// Whether any argument is looked for. If not, there is no need to read the query or the body.
    pub fn wants_any(&self) -> bool {
        !self.fields.is_empty()
    }

    /// Whether the argument of this name is looked for.
    pub fn wants(&self, name: &str) -> bool {
        self.field(without_brackets(name)).is_some()
    }

    /// Reads the headers that pick a counter. `header` gives the value for a name in lower case.
    pub fn read_headers<'a>(&mut self, header: impl Fn(&str) -> Option<&'a [u8]>) {
        for (name, value) in &mut self.headers {
            *value = header(name).map(|value| String::from_utf8_lossy(value).into_owned());
        }
    }

    /// Reads one field of a form. `ids[]` is an item of `ids`.
    pub fn read_field(&mut self, name: &str, value: &str) {
        let name = without_brackets(name);
        let Some(field) = self.fields.iter_mut().find(|field| field.name == name) else { return };
        field.first_value.get_or_insert_with(|| value.to_owned());
        field.items += if self.comma_separated { value.split(',').count() as u64 } else { 1 };
        field.text_size += value.len() as u64;
    }

    /// Reads a query, or a URL-encoded body.
    pub fn read_url_encoded(&mut self, fields: &[u8]) {
        for (name, value) in form_urlencoded::parse(fields) {
            self.read_field(&name, &value);
        }
    }

    /// Reads a JSON body, or its next piece.
    pub fn read_json(&mut self, piece: &[u8]) {
        self.json.read(piece);
    }

    /// Reads a JSON body that is too large to hold in memory.
    pub fn read_json_from(&mut self, mut body: impl io::BufRead) {
        while let Ok(piece @ [_, ..]) = body.fill_buf() {
            let length = piece.len();
            self.read_json(piece);
            body.consume(length);
        }
    }

    pub(super) fn look_for(&mut self, name: &str) {
        if self.field(name).is_none() {
            self.fields.push(Field { name: name.to_owned(), ..Field::default() });
            self.json.look_for_key(name);
            self.json.look_for(name);
        }
    }

    pub(super) fn look_for_header(&mut self, name: &str) {
        self.headers.push((name.to_ascii_lowercase(), None));
    }

    /// The wanted headers that the request has.
    pub(super) fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_deref()?)))
    }

    /// The value of an argument that is no list or object.
    pub(super) fn value(&self, name: &str) -> Option<String> {
        self.field(name)?.first_value.clone().or_else(|| self.json.get(name)?.scalar())
    }

    /// A number that is not negative, rounded up.
    pub(super) fn number(&self, name: &str) -> Option<u64> {
        let number: f64 = self.value(name)?.trim().parse().ok()?;
        (number >= 0.0).then_some(number.ceil() as u64)
    }

    /// A JSON body that is itself a list stands for the argument.
    pub(super) fn items(&self, name: &str) -> u64 {
        let whole_body = self.json.get(WHOLE_BODY).filter(|body| body.is_list());
        let in_json = whole_body.or(self.json.get(name)).map_or(0, Found::items);
        self.field(name).map_or(0, |field| field.items) + in_json
    }

    pub(super) fn text_size(&self, name: &str) -> u64 {
        let in_json = self.json.get(name).map_or(0, Found::text_size);
        self.field(name).map_or(0, |field| field.text_size) + in_json
    }

    pub(super) fn digest(&self, name: &str) -> u64 {
        match self.field(name).and_then(|field| field.first_value.as_ref()) {
            Some(value) => Outline::of(value.as_bytes()).value(),
            None => self.json.get(name).map_or(0, Found::digest),
        }
    }

    fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}

fn without_brackets(name: &str) -> &str {
    name.strip_suffix("[]").unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arguments(comma_separated: bool) -> Arguments {
        let mut arguments = Arguments { comma_separated, ..Arguments::default() };
        arguments.look_for("ids");
        arguments.look_for("to");
        arguments
    }

    #[test]
    fn a_json_body_gives_its_outermost_values_only() {
        for (body, to, items) in [
            (r#"{"x":{"ids":[1],"to":1},"ids":[[1,2],{},"a"],"to":"a b"}"#, Some("a b"), 3),
            (r#"{"to":7,"ids":null}"#, Some("7"), 0),
            ("[1,2]", None, 2),
            (r#"{"ids":[1,"#, None, 0),
        ] {
            let mut arguments = arguments(false);
            arguments.read_json_from(io::BufReader::with_capacity(3, body.as_bytes()));
            assert_eq!(arguments.value("to").as_deref(), to, "{body}");
            assert_eq!(arguments.items("ids"), items, "{body}");
        }
    }

    #[test]
    fn commas_part_items_only_where_the_route_says_so() {
        for (comma_separated, items) in [(true, 4), (false, 2)] {
            let mut arguments = arguments(comma_separated);
            arguments.read_url_encoded(b"ids=1,2%2C3&to=a+b&ids%5B%5D=4&idsx=5&to=c");
            assert_eq!(arguments.value("to").as_deref(), Some("a b"));
            assert_eq!(arguments.items("ids"), items);
        }
    }
}
