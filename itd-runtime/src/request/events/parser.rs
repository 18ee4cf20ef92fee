//! The `text/event-stream` format, as the HTML standard defines it.

use std::mem;

use bytes::{Buf, Bytes};

use crate::{Error, ErrorKind, without_bom};

/// The most bytes that one event may take. A comment counts only while it lasts.
pub(super) const EVENT_SIZE: usize = 1024 * 1024;

/// The fields of a finished event.
pub(super) struct Fields {
    pub name: Option<String>,
    pub data: String,
    pub id: Option<String>,
}

#[derive(Default)]
pub(super) struct Parser {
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
    /// Takes bytes from `input` up to the end of the next event, or all of them.
    pub(super) fn next(&mut self, input: &mut Bytes) -> Result<Option<Fields>, Error> {
        while let Some(&first) = input.first() {
            if mem::take(&mut self.is_after_cr) && first == b'\n' {
                input.advance(1);
                continue;
            }
            let length = memchr::memchr2(b'\r', b'\n', input).unwrap_or(input.len());
            if self.name.len() + self.data.len() + self.line.len() + length > EVENT_SIZE {
                return Err(Error::new(ErrorKind::TooLarge, "an event is larger than 1 MiB"));
            }
            self.line.extend_from_slice(&input.split_to(length));
            if !input.is_empty() {
                self.is_after_cr = input.get_u8() == b'\r';
                if let Some(fields) = self.end_line() {
                    return Ok(Some(fields));
                }
            }
        }
        Ok(None)
    }

    fn end_line(&mut self) -> Option<Fields> {
        let bytes = mem::take(&mut self.line);
        let is_first = !mem::replace(&mut self.is_past_first_line, true);
        let line = String::from_utf8_lossy(if is_first { without_bom(&bytes) } else { &bytes });
        if line.is_empty() {
            return self.end_event();
        }
        let (field, value) = line.split_once(':').unwrap_or((&line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "event" => value.clone_into(&mut self.name),
            "data" => self.data.extend([value, "\n"]),
            "id" if !value.contains('\0') => value.clone_into(&mut self.id),
            _ => {}
        }
        None
    }

    fn end_event(&mut self) -> Option<Fields> {
        let (name, mut data) = (mem::take(&mut self.name), mem::take(&mut self.data));
        // With no `data:` line there is no event.
        data.pop()?;
        let unless_empty = |text: String| (!text.is_empty()).then_some(text);
        Some(Fields { name: unless_empty(name), data, id: unless_empty(self.id.clone()) })
    }
}
