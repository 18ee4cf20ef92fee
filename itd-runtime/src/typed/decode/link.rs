//! The `Link` header of a page (RFC 8288).

use http::header::LINK;

use crate::typed::Cursor;
use crate::{Error, ErrorKind, Reply};

/// The absolute URL of the next page, as a cursor.
pub(super) fn next(reply: &Reply) -> Result<Option<Cursor>, Error> {
    let mut lines = reply.headers().get_all(LINK).iter();
    let target = lines
        .find_map(|line| next_target(&String::from_utf8_lossy(line.as_bytes())).map(str::to_owned));
    let Some(target) = target else { return Ok(None) };
    // A stranger must not choose what is asked with our credentials.
    if !reply.is_from_home() {
        let message = "the list was redirected to another origin, and paging never leaves its own";
        return Err(reply.annotate(Error::new(ErrorKind::Rejected, message)));
    }
    // The request for a malformed link will say what is wrong, where the list would only end early.
    Ok(Some(reply.resolve(&target).map_or_else(|| reply.conceal(&target), String::from).into()))
}

fn next_target(mut line: &str) -> Option<&str> {
    loop {
        let (target, rest) = line.split_once('<')?.1.split_once('>')?;
        let params = unquoted(rest, ',').next().unwrap_or_default();
        let relations = unquoted(params, ';').find_map(|param| {
            let (name, value) = param.split_once('=')?;
            name.trim().eq_ignore_ascii_case("rel").then(|| value.trim().trim_matches('"'))
        });
        let mut relations = relations.unwrap_or_default().split_ascii_whitespace();
        if relations.any(|relation| relation.eq_ignore_ascii_case("next")) {
            return Some(target.trim());
        }
        line = &rest[params.len()..];
    }
}

/// Splits at each `separator` outside a quoted string.
fn unquoted(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut quoted, mut escaped) = (false, false);
    text.split(move |c| {
        quoted ^= c == '"' && !escaped;
        escaped = quoted && c == '\\' && !escaped;
        c == separator && !quoted
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_link_is_found_however_the_header_is_written() {
        for (line, expected) in [
            (r#"</a?p=1>; rel="prev", </a?p=3>; rel="next""#, Some("/a?p=3")),
            ("</a?ids=1,2;3>;REL=Next,</z>;rel=last", Some("/a?ids=1,2;3")),
            (r#"</a>; rel="last next""#, Some("/a")),
            (r#"</a>; title="x\", </b>; rel=next", </c> ; rel = "next""#, Some("/c")),
            (r#"</a>; rel="next-archive", </b>"#, None),
            ("<", None),
            ("", None),
        ] {
            assert_eq!(next_target(line), expected, "{line}");
        }
    }
}
