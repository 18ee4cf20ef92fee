//! Errors in a spec: where they are, how they are gathered and how they are shown.

use std::fmt;
use std::ops::Deref;
use std::path::{Path, PathBuf};

/// A suggestion costs a pass over all the candidates, so only the first errors get one.
const MAX_SUGGESTIONS: usize = 100;
/// Characters of a line shown on each side of an error.
const EXCERPT: usize = 80;

/// A byte in one of a spec's files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FileOffset {
    pub(crate) file: usize,
    pub(crate) offset: usize,
}

impl FileOffset {
    pub(crate) fn holds<T>(self, value: T) -> At<T> {
        At { at: self, value }
    }
}

/// A value and where it was written.
#[derive(Debug, Clone)]
pub(crate) struct At<T> {
    pub(crate) at: FileOffset,
    pub(crate) value: T,
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// Gathers errors, so that one run shows them all.
#[derive(Default)]
pub(crate) struct Report {
    files: Vec<(PathBuf, String)>,
    errors: Vec<Found>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    at: FileOffset,
    message: String,
    hint: String,
    other: Option<FileOffset>,
}

impl Report {
    /// Registers a file and returns its start.
    pub(crate) fn add_file(&mut self, path: &Path, text: String) -> FileOffset {
        self.files.push((path.to_owned(), text));
        FileOffset { file: self.files.len() - 1, offset: 0 }
    }

    pub(crate) fn is_clean(&self) -> bool {
        self.errors.is_empty()
    }

    pub(crate) fn error(
        &mut self,
        at: FileOffset,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) {
        self.errors.push(Found { at, message: message.into(), hint: hint.into(), other: None });
    }

    /// An error that takes two places to make.
    pub(crate) fn clash(
        &mut self,
        at: FileOffset,
        other: FileOffset,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) {
        self.errors.push(Found {
            at,
            message: message.into(),
            hint: hint.into(),
            other: Some(other),
        });
    }

    /// Reports that `name` is none of `known`, and suggests the nearest.
    pub(crate) fn unknown<'a>(
        &mut self,
        what: &str,
        name: &At<String>,
        known: impl IntoIterator<Item = &'a str>,
    ) {
        let hint = if self.errors.len() < MAX_SUGGESTIONS {
            suggest(name, known.into_iter().collect())
        } else {
            "check its spelling".to_owned()
        };
        self.error(name.at, format!("unknown {what} `{}`", name.value), hint);
    }

    /// The errors, in the order of their places.
    pub(crate) fn finish(mut self) -> Diagnostics {
        // An error under a YAML anchor is found again at each alias.
        self.errors.sort();
        self.errors.dedup();
        let mut places: Vec<_> =
            self.errors.iter().flat_map(|error| [Some(error.at), error.other]).flatten().collect();
        places.sort();
        places.dedup();
        let locations = self.locate(&places);

        let locate = |place| locations[places.partition_point(|&earlier| earlier < place)].clone();
        let errors = self.errors.into_iter().map(|Found { at, message, hint, other }| Diagnostic {
            label: "error",
            location: locate(at),
            other: other.map(locate),
            message: printable(message.chars()),
            hint: printable(hint.chars()),
        });
        Diagnostics(errors.collect())
    }

    /// Turns sorted offsets into lines and columns, in one pass over each file.
    fn locate(&self, places: &[FileOffset]) -> Vec<Location> {
        let mut locations = Vec::new();
        for in_one_file in places.chunk_by(|a, b| a.file == b.file) {
            let (file, text) = &self.files[in_one_file[0].file];
            let mut passed = 0;
            let mut line = 1;
            let mut column = 1;
            for place in in_one_file {
                let offset = text.floor_char_boundary(place.offset);
                for c in text[passed..offset].chars() {
                    if c == '\n' {
                        line += 1;
                        column = 1;
                    } else {
                        column += 1;
                    }
                }
                passed = offset;
                locations.push(Location::new(file, line, column, text.split_at(offset)));
            }
        }
        locations
    }

    /// Like [`finish`](Self::finish), for what was found in a spec that has passed.
    pub(crate) fn into_warnings(self) -> Vec<Diagnostic> {
        self.finish().0.into_iter().map(|found| Diagnostic { label: "warning", ..found }).collect()
    }
}

fn suggest(name: &str, known: Vec<&str>) -> String {
    let name: String = name.to_lowercase().chars().take(EXCERPT).collect();
    let distances =
        known.iter().map(|known| (strsim::osa_distance(&name, &known.to_lowercase()), known));
    match distances.min() {
        None => "the spec declares none".to_owned(),
        Some((distance, nearest)) if distance <= nearest.len().div_ceil(3) => {
            format!("did you mean `{nearest}`?")
        }
        Some(_) if known.len() <= 24 => format!("expected one of `{}`", known.join("`, `")),
        Some(_) => "declare it, or check its spelling".to_owned(),
    }
}

/// Keeps a spec's text from acting on the terminal, and shows the spaces that YAML takes for text.
fn printable(text: impl Iterator<Item = char>) -> String {
    let visible = |c: char| match c {
        _ if c.is_control() => ' ',
        _ if c.is_whitespace() && !c.is_ascii() => '⍽',
        _ => c,
    };
    text.map(visible).collect()
}

#[derive(Clone)]
struct Location {
    file: PathBuf,
    line: usize,
    column: usize,
    excerpt: String,
    indent: usize,
}

impl Location {
    fn new(file: &Path, line: usize, column: usize, (before, after): (&str, &str)) -> Self {
        let before: Vec<_> =
            before.chars().rev().take(EXCERPT).take_while(|&c| c != '\n').collect();
        let after = after.chars().take(EXCERPT).take_while(|&c| c != '\n');
        let indent = before.len();
        let excerpt = printable(before.into_iter().rev().chain(after));
        Self { file: file.to_owned(), line, column, excerpt, indent }
    }

    fn show(&self, f: &mut fmt::Formatter<'_>, label: &str, message: &str) -> fmt::Result {
        let Self { file, line, column, excerpt, indent } = self;
        writeln!(f, "{}:{line}:{column}: {label}: {message}", file.display())?;
        if excerpt.trim().is_empty() {
            Ok(())
        } else {
            writeln!(f, "  | {excerpt}\n  | {:indent$}^", "")
        }
    }
}

/// One error in a spec, or one warning.
#[derive(Clone)]
pub struct Diagnostic {
    label: &'static str,
    location: Location,
    other: Option<Location>,
    message: String,
    hint: String,
}

impl Diagnostic {
    /// The file that holds the error.
    pub fn file(&self) -> &Path {
        &self.location.file
    }

    /// The line, from 1.
    pub fn line(&self) -> usize {
        self.location.line
    }

    /// The column in characters, from 1.
    pub fn column(&self) -> usize {
        self.location.column
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What would put it right.
    pub fn hint(&self) -> &str {
        &self.hint
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location.show(f, self.label, &self.message)?;
        if let Some(other) = &self.other {
            other.show(f, "note", "the other one is here")?;
        }
        write!(f, "  hint: {}", self.hint)
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Every error in a spec, in the order of its text. There is at least one.
///
/// `Display` and `Debug` both show each error with its place, its line and a hint.
#[derive(Clone)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// The errors.
    pub fn errors(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|error| write!(f, "{error}\n\n"))?;
        match self.0.len() {
            1 => write!(f, "the spec has 1 error"),
            count => write!(f, "the spec has {count} errors"),
        }
    }
}

impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostics {}
