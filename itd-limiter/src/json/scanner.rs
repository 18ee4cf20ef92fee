//! One pass over JSON that comes in pieces.

use super::Found;

/// No key that anybody looks for is longer.
const LONGEST_KEY: usize = 1024;
/// What a string that holds a file begins with, its quote included.
const DATA_URL: &[u8] = b"\"data:";
/// The key under which a file may stand as bare base64, with its quotes.
const DATA_KEY: &[u8] = b"\"data\"";

/// Reads one JSON document, and keeps the values at some places.
#[derive(Debug, Clone, Default)]
pub struct Scanner {
    /// The most bytes that are kept of one value.
    longest_value: usize,
    searches: Vec<Search>,
    /// How many keys the longest place has.
    deepest: usize,
    /// How many lists and objects are open, and the outermost `deepest` of them.
    depth: usize,
    containers: Vec<Container>,
    expecting: Expecting,
    /// The start of the string being read, or of the last one, with its quotes.
    string: Vec<u8>,
    string_size: i64,
    /// Whether the string before that one was [`DATA_KEY`].
    follows_data_key: bool,
    /// How many bytes have been read.
    offset: usize,
}

#[derive(Debug, Clone)]
struct Search {
    place: String,
    keys: Vec<String>,
    /// How many of `keys` lead to where the scanner is.
    matched: usize,
    /// The value, while the scanner is inside it, and when it is whole.
    open: Option<Found>,
    found: Option<Found>,
}

#[derive(Debug, Clone, Copy)]
enum Container {
    Object { expects_key: bool },
    List { index: usize },
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Expecting {
    #[default]
    Document,
    Token,
    RestOfString,
    /// The byte after a backslash.
    Escape,
    /// Of a number, `true`, `false` or `null`.
    RestOfWord,
    /// The document has ended.
    Nothing,
    /// What came is no list or object.
    NotJson,
}

impl Scanner {
    pub(crate) fn new(longest_value: usize) -> Self {
        Self { longest_value, ..Self::default() }
    }

    /// Adds a place. All must be added before the first piece is read.
    pub(crate) fn look_for(&mut self, place: &str) {
        self.add_search(place, place.split_terminator('.').map(str::to_owned).collect());
    }

    /// Adds a key of the outermost object, which may have dots in it.
    pub(crate) fn look_for_key(&mut self, key: &str) {
        self.add_search(key, vec![key.to_owned()]);
    }

    /// The value at one of the places.
    pub fn get(&self, place: &str) -> Option<&Found> {
        let mut searches = self.searches.iter().filter(|search| search.place == place);
        searches.find_map(|search| search.found.as_ref())
    }

    /// Whether what was read begins as a list or an object does.
    pub fn is_json(&self) -> bool {
        !matches!(self.expecting, Expecting::Document | Expecting::NotJson)
    }

    pub(crate) fn read(&mut self, mut piece: &[u8]) {
        while let Some(&byte) = piece.first() {
            let length = match self.expecting {
                Expecting::Document => self.read_start(byte),
                Expecting::Token => self.read_token(byte),
                Expecting::RestOfString => self.read_string(piece),
                Expecting::Escape => self.read_escape(byte),
                Expecting::RestOfWord => self.read_word(byte),
                Expecting::Nothing | Expecting::NotJson => return,
            };
            self.offset += length;
            piece = &piece[length..];
        }
    }

    /// Gets ready for another document.
    pub(crate) fn restart(&mut self) {
        let mut searches = std::mem::take(&mut self.searches);
        for search in &mut searches {
            search.matched = 0;
            search.open = None;
            search.found = None;
        }
        *self = Self { searches, deepest: self.deepest, ..Self::new(self.longest_value) };
    }

    fn add_search(&mut self, place: &str, keys: Vec<String>) {
        if self.searches.iter().all(|search| search.place != place || search.keys != keys) {
            self.deepest = self.deepest.max(keys.len());
            let place = place.to_owned();
            self.searches.push(Search { place, keys, matched: 0, open: None, found: None });
        }
    }

    // Each `read_` method returns how many bytes it has taken.

    fn read_start(&mut self, byte: u8) -> usize {
        self.expecting = match byte {
            // The last three make up a byte order mark.
            b' ' | b'\t' | b'\r' | b'\n' | 0xEF | 0xBB | 0xBF => return 1,
            b'{' | b'[' => Expecting::Token,
            _ => Expecting::NotJson,
        };
        0
    }

    fn read_token(&mut self, byte: u8) -> usize {
        match byte {
            b' ' | b'\t' | b'\r' | b'\n' | b':' => {}
            b',' => match self.container() {
                Some(Container::Object { expects_key }) => *expects_key = true,
                Some(Container::List { index }) => *index += 1,
                None => {}
            },
            b'{' => self.open(byte, Container::Object { expects_key: true }),
            b'[' => self.open(byte, Container::List { index: 0 }),
            b'}' | b']' => self.close(),
            b'"' => self.begin_string(),
            _ => {
                self.begin_value();
                self.expecting = Expecting::RestOfWord;
                return 0;
            }
        }
        1
    }

    fn read_string(&mut self, piece: &[u8]) -> usize {
        let plain = memchr::memchr2(b'"', b'\\', piece).unwrap_or(piece.len());
        if plain > 0 {
            self.string_size += plain as i64;
            self.add_to_string(&piece[..plain]);
            self.add_to_outline(&piece[..plain]);
            return plain;
        }
        self.add_to_string(&piece[..1]);
        if piece[0] == b'"' {
            self.end_string();
        } else {
            self.expecting = Expecting::Escape;
        }
        1
    }

    fn read_escape(&mut self, byte: u8) -> usize {
        // `\u044f` stands for up to three bytes, and its four digits are counted next.
        self.string_size += if byte == b'u' { -1 } else { 1 };
        self.add_to_string(&[byte]);
        self.add_to_outline(&[if byte == b'n' { b'\n' } else { byte }]);
        self.expecting = Expecting::RestOfString;
        1
    }

    fn read_word(&mut self, byte: u8) -> usize {
        let has_ended = matches!(byte, b',' | b'}' | b']' | b' ' | b'\t' | b'\r' | b'\n');
        for value in self.open_values().filter(|value| value.is_container()) {
            value.outline.add(&[if has_ended { b',' } else { byte }]);
        }
        if has_ended {
            self.end_value(self.offset);
            return 0;
        }
        self.add_to_scalar(&[byte]);
        self.add_to_outline(&[byte]);
        1
    }

    fn open(&mut self, bracket: u8, container: Container) {
        self.begin_value();
        self.add_to_scalar(&[bracket]);
        self.depth += 1;
        if self.depth <= self.deepest {
            self.containers.push(container);
        }
    }

    fn close(&mut self) {
        self.depth -= 1;
        self.containers.truncate(self.depth);
        self.end_value(self.offset + 1);
    }

    fn begin_string(&mut self) {
        if !matches!(self.container(), Some(Container::Object { expects_key: true })) {
            self.begin_value();
        }
        self.follows_data_key = self.string == DATA_KEY;
        self.string.clear();
        self.string_size = 0;
        self.add_to_string(b"\"");
        self.expecting = Expecting::RestOfString;
    }

    fn end_string(&mut self) {
        let size = if self.is_string_a_file() { 0 } else { self.string_size };
        for value in self.open_values() {
            value.text_size = value.text_size.saturating_add_signed(size);
        }
        match self.container() {
            Some(Container::Object { expects_key: expects_key @ true }) => {
                *expects_key = false;
                self.expecting = Expecting::Token;
                let key: String = serde_json::from_slice(&self.string).unwrap_or_default();
                self.enter_member(&key);
            }
            _ => self.end_value(self.offset + 1),
        }
    }

    fn is_string_a_file(&self) -> bool {
        let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_\\".contains(byte);
        // A short string may be a word.
        let is_long_data = self.follows_data_key && self.string.len() == LONGEST_KEY;
        self.string.starts_with(DATA_URL)
            || is_long_data && self.string.iter().skip(1).all(is_base64)
    }

    /// Notes that the next value is the member `name` of the innermost container.
    fn enter_member(&mut self, name: &str) {
        let level = self.depth - 1;
        for search in self.searches.iter_mut().filter(|search| search.matched >= level) {
            let fits = search.keys.get(level).is_some_and(|key| key == name);
            search.matched = level + usize::from(fits);
        }
    }

    fn begin_value(&mut self) {
        if let Some(&mut Container::List { index }) = self.container() {
            self.enter_member(&index.to_string());
        }
        for search in &mut self.searches {
            match &mut search.open {
                Some(value) => value.items += u64::from(self.depth == search.keys.len() + 1),
                None if search.keys.len() == self.depth && search.matched == self.depth => {
                    search.open = Some(Found { range: self.offset..0, ..Found::default() });
                }
                None => {}
            }
        }
    }

    fn end_value(&mut self, end: usize) {
        for search in self.searches.iter_mut().filter(|search| search.keys.len() == self.depth) {
            if let Some(mut value) = search.open.take() {
                value.range.end = end;
                search.found = (value.start != b"null").then_some(value);
            }
        }
        self.expecting = if self.depth == 0 { Expecting::Nothing } else { Expecting::Token };
    }

    fn add_to_string(&mut self, bytes: &[u8]) {
        extend_up_to(LONGEST_KEY, &mut self.string, bytes);
        self.add_to_scalar(bytes);
    }

    fn add_to_scalar(&mut self, bytes: &[u8]) {
        let longest = self.longest_value;
        for value in self.open_values().filter(|value| !value.is_container()) {
            extend_up_to(longest, &mut value.start, bytes);
        }
    }

    fn add_to_outline(&mut self, text: &[u8]) {
        for value in self.open_values().filter(|value| !value.is_container()) {
            value.outline.add(text);
        }
    }

    fn open_values(&mut self) -> impl Iterator<Item = &mut Found> {
        self.searches.iter_mut().filter_map(|search| search.open.as_mut())
    }

    /// The innermost container, unless it lies deeper than every place.
    fn container(&mut self) -> Option<&mut Container> {
        self.containers.get_mut(self.depth.checked_sub(1)?)
    }
}

fn extend_up_to(longest: usize, kept: &mut Vec<u8>, more: &[u8]) {
    let room = longest.saturating_sub(kept.len());
    kept.extend_from_slice(&more[..more.len().min(room)]);
}
