//! Finds values in a reply's body as it passes, and keeps nothing else of it.

use super::headers::whole_units;
use crate::json::Scanner;

/// The most that is kept of one value, and of a body that is no JSON.
const LONGEST_TEXT: usize = 4096;
/// What a line with an event's JSON begins with.
const DATA: &[u8] = b"data:";

/// A body, or one event of a stream.
#[derive(Debug)]
pub(super) struct Document {
    pub json: Scanner,
    /// Its first bytes, if it may be an error.
    pub start: Vec<u8>,
}

#[derive(Debug)]
pub(super) struct BodyReader {
    document: Document,
    kind: BodyKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum BodyKind {
    Result,
    PossibleError,
    Events(Line),
}

/// Where in a line of an event stream the reader is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Line {
    /// So many bytes of [`DATA`] have come.
    Start(usize),
    /// The last line ended with CR, so an LF that follows belongs to it.
    AfterCr,
    Data,
    Other,
}

impl Document {
    /// A number of units at this place.
    pub(super) fn count(&self, place: &str) -> Option<u32> {
        whole_units(self.json.get(place)?.number()?)
    }

    /// How it begins, if it is no JSON.
    pub(super) fn text(&self) -> Option<String> {
        (!self.json.is_json()).then(|| String::from_utf8_lossy(&self.start).into_owned())
    }
}

impl BodyReader {
    pub(super) fn of_result(places: Vec<&str>) -> Self {
        Self::new(places, BodyKind::Result)
    }

    pub(super) fn of_possible_error(places: Vec<&str>) -> Self {
        Self::new(places, BodyKind::PossibleError)
    }

    pub(super) fn of_events(places: Vec<&str>) -> Self {
        Self::new(places, BodyKind::Events(Line::Start(0)))
    }

    pub(super) fn looks_for_error(&self) -> bool {
        self.kind == BodyKind::PossibleError
    }

    pub(super) fn is_event_stream(&self) -> bool {
        matches!(self.kind, BodyKind::Events(_))
    }

    pub(super) fn document(&self) -> &Document {
        &self.document
    }

    /// Reads a piece, and shows `look` each document that it adds to, whole or not.
    pub(super) fn read(&mut self, mut piece: &[u8], mut look: impl FnMut(&Document)) {
        if let BodyKind::Events(mut line) = self.kind {
            while !piece.is_empty() {
                line = self.read_in_line(line, &mut piece, &mut look);
            }
            self.kind = BodyKind::Events(line);
            return;
        }
        if self.looks_for_error() {
            let room = LONGEST_TEXT - self.document.start.len();
            self.document.start.extend_from_slice(&piece[..piece.len().min(room)]);
        }
        self.document.json.read(piece);
        look(&self.document);
    }

    fn new(places: Vec<&str>, kind: BodyKind) -> Self {
        let mut json = Scanner::new(LONGEST_TEXT);
        for place in places {
            json.look_for(place);
        }
        Self { document: Document { json, start: Vec::new() }, kind }
    }

    /// Takes the next bytes from `piece`, and returns where in a line that leaves the reader.
    fn read_in_line(
        &mut self,
        line: Line,
        piece: &mut &[u8],
        look: &mut impl FnMut(&Document),
    ) -> Line {
        let (taken, next) = match (line, piece[0]) {
            (Line::AfterCr, b'\n') => (1, Line::Start(0)),
            (Line::AfterCr, _) => (0, Line::Start(0)),
            (_, end @ (b'\r' | b'\n')) => {
                // A blank line ends the event.
                if line == Line::Start(0) {
                    self.document.json.restart();
                }
                (1, if end == b'\r' { Line::AfterCr } else { Line::Start(0) })
            }
            (Line::Start(matched), byte) if byte != DATA[matched] => (0, Line::Other),
            (Line::Start(matched), _) if matched + 1 == DATA.len() => (1, Line::Data),
            (Line::Start(matched), _) => (1, Line::Start(matched + 1)),
            (Line::Data | Line::Other, _) => {
                let length = memchr::memchr2(b'\r', b'\n', piece).unwrap_or(piece.len());
                if line == Line::Data {
                    self.document.json.read(&piece[..length]);
                    look(&self.document);
                }
                (length, line)
            }
        };
        *piece = &piece[taken..];
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_event_is_a_document_whatever_the_line_ends_and_the_pieces() {
        let stream = ": hi\nevent: a\ndata: {\"n\":1}\n\ndata:{\"x\":\ndata: 0,\"n\":22}\n\n\
            dat: {\"n\":3}\n\ndata: [DONE]\n\ndata: {\"n\":4}";
        for ending in ["\n", "\r\n", "\r"] {
            let stream = stream.replace('\n', ending);
            for size in 1..=stream.len() {
                let mut reader = BodyReader::of_events(vec!["n"]);
                let mut seen = Vec::new();
                for piece in stream.as_bytes().chunks(size) {
                    reader.read(piece, |event| seen.extend(event.count("n")));
                }
                seen.dedup();
                assert_eq!(seen, [1, 22, 4], "{ending:?} in pieces of {size}");
            }
        }
    }
}
