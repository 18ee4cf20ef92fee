//! The `text/event-stream` format, as the HTML standard defines it.

use std::mem;

use bytes::{Buf, Bytes};

use crate::{Error, ErrorKind, bom};

/// The fields of a finished event.
pub(super) struct Fields {
    pub name: Option<String>,
    pub data: String,
    pub id: Option<String>,
}

#[derive(Default)]
pub(super) struct Parser {
    /// The most bytes that one event may take. A comment counts only while it lasts.
    limit: usize,
    has_seen_field: bool,
    line: Vec<u8>,
    is_past_first_line: bool,
    /// The last line ended with CR, so an LF that follows belongs to it.
    is_after_cr: bool,
    name: String,
    /// Each `data:` line so far, with a line feed after it.
    data: String,
    /// Holds for every later event, until another `id:` line.
    id: String,
}

impl Parser {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// Takes bytes from `input` up to the end of the next event, or all of them.
    pub(super) fn next(&mut self, input: &mut Bytes) -> Result<Option<Fields>, Error> {
        while let Some(&first) = input.first() {
            if mem::take(&mut self.is_after_cr) && first == b'\n' {
                input.advance(1);
                continue;
            }
            let length = memchr::memchr2(b'\r', b'\n', input).unwrap_or(input.len());
            if self.name.len() + self.data.len() + self.line.len() + length > self.limit {
                return Err(too_large(self.limit));
            }
            self.line.extend_from_slice(&input.split_to(length));
            if !input.is_empty() {
                self.is_after_cr = input.get_u8() == b'\r';
                if let Some(fields) = self.end_line()? {
                    return Ok(Some(fields));
                }
            }
        }
        Ok(None)
    }

    /// Fails if the input, which has ended, stopped inside an event or was no event stream.
    pub(super) fn finish(&mut self) -> Result<(), Error> {
        if self.unfinished_data()?.is_empty() {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Network, "the stream ended inside an event"))
    }

    /// The data that no blank line has followed, once the input has ended.
    pub(super) fn unfinished_data(&mut self) -> Result<&str, Error> {
        if !self.line.is_empty() {
            self.end_line()?;
        }
        Ok(&self.data)
    }

    fn end_line(&mut self) -> Result<Option<Fields>, Error> {
        let bytes = mem::take(&mut self.line);
        let is_first = !mem::replace(&mut self.is_past_first_line, true);
        let line =
            String::from_utf8_lossy(if is_first { bom::strip_bytes(&bytes) } else { &bytes });
        if line.is_empty() {
            return Ok(self.end_event());
        }
        let (field, value) = line.split_once(':').unwrap_or((&line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "event" => value.clone_into(&mut self.name),
            "data" => self.data.extend([value, "\n"]),
            "id" if !value.contains('\0') => value.clone_into(&mut self.id),
            "" | "id" | "retry" => {}
            // The standard ignores unknown fields, but a body that begins with one is something else.
            _ if !self.has_seen_field && !is_field_name(field, &line) => {
                return Err(Error::new(ErrorKind::Decode, "the reply is not an event stream"));
            }
            _ => {}
        }
        self.has_seen_field = true;
        Ok(None)
    }

    fn end_event(&mut self) -> Option<Fields> {
        let name = mem::take(&mut self.name);
        let mut data = mem::take(&mut self.data);
        // With no `data:` line there is no event.
        data.pop()?;
        let unless_empty = |text: String| (!text.is_empty()).then_some(text);
        Some(Fields { name: unless_empty(name), data, id: unless_empty(self.id.clone()) })
    }
}

/// Whether `field` is a word before a colon in `line`, as no line of JSON or HTML begins with.
fn is_field_name(field: &str, line: &str) -> bool {
    let is_word = field.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    is_word && field.len() < line.len()
}

pub(super) fn too_large(limit: usize) -> Error {
    Error::new(ErrorKind::TooLarge, format!("an event is over {limit} bytes"))
}
