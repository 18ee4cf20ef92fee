//! The path of a route, such as `/posts/{id}.{format}` or `/search/*`.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

/// The segment that stands for any number of them.
pub(super) const WILDCARD: &str = "*";

pub(super) struct Pattern<'a>(Vec<&'a str>);

type Parameters<'a> = Vec<(&'a str, &'a str)>;

impl<'a> Pattern<'a> {
    pub(super) fn new(path: &'a str) -> Self {
        Self(segments(path))
    }

    pub(super) fn has_wildcard(&self) -> bool {
        self.0.contains(&WILDCARD)
    }

    /// With more than one `*` before its end, a long path could take very long to match.
    pub(super) fn has_too_many_wildcards(&self) -> bool {
        self.0.iter().rev().skip(1).filter(|segment| **segment == WILDCARD).count() > 1
    }

    /// The name and the unescaped value of each parameter in `path`.
    pub(super) fn parameters(&self, path: &'a str) -> Vec<(String, String)> {
        let found = match_path(&self.0, &segments(path)).unwrap_or_default();
        found.into_iter().map(|(name, value)| (name.to_owned(), unescaped(value).into())).collect()
    }
}

pub(super) fn segments(path: &str) -> Vec<&str> {
    path.split('/').filter(|segment| !segment.is_empty()).collect()
}

/// A segment as its server reads it: `%70ost` is `post`.
pub(super) fn unescaped(segment: &str) -> Cow<'_, str> {
    percent_decode_str(segment).decode_utf8_lossy()
}

fn match_path<'a>(pattern: &[&'a str], path: &[&'a str]) -> Option<Parameters<'a>> {
    match (pattern, path) {
        ([], []) | ([WILDCARD], _) => Some(Vec::new()),
        ([WILDCARD, rest @ ..], _) => (0..=path.len()).find_map(|at| match_path(rest, &path[at..])),
        ([first, rest @ ..], [segment, further @ ..]) => {
            let mut parameters = match_segment(first, segment)?;
            parameters.extend(match_path(rest, further)?);
            Some(parameters)
        }
        ([], _) | (_, []) => None,
    }
}

/// Matches one segment against a pattern such as `posts`, `{id}` or `{name}.{format}`.
pub(super) fn match_segment<'a>(
    mut pattern: &'a str,
    mut segment: &'a str,
) -> Option<Parameters<'a>> {
    let mut parameters = Vec::new();
    while let Some((literal, rest)) = pattern.split_once('{') {
        let (name, rest) = rest.split_once('}')?;
        segment = segment.strip_prefix(literal)?;
        let end = match rest.split_once('{') {
            Some((separator, _)) => segment.find(separator)?,
            None => segment.strip_suffix(rest)?.len(),
        };
        let (value, after) = segment.split_at_checked(end).filter(|_| end > 0)?;
        parameters.push((name, value));
        pattern = rest;
        segment = after;
    }
    (unescaped(pattern) == unescaped(segment)).then_some(parameters)
}
