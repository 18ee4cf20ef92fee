//! The URL of the next page, and the `Link` header that may hold it (RFC 8288).

use http::HeaderValue;
use http::header::LINK;

use crate::typed::Cursor;
use crate::{Error, ErrorKind, Reply};

/// The `next` link of the header, as a cursor.
pub(super) fn next(reply: &Reply) -> Result<Option<Cursor>, Error> {
    let target_in = |line: &HeaderValue| {
        next_target(&String::from_utf8_lossy(line.as_bytes())).map(str::to_owned)
    };
    let target = reply.headers().get_all(LINK).iter().find_map(target_in);
    target.map(|target| cursor(reply, &target)).transpose()
}

/// The absolute URL that `target` names in `reply`.
pub(super) fn cursor(reply: &Reply, target: &str) -> Result<Cursor, Error> {
    // A stranger must not choose what is asked with our credentials.
    if !reply.is_from_home() {
        let message = "the list was redirected to another origin, and paging never leaves its own";
        return Err(reply.annotate(Error::new(ErrorKind::Rejected, message)));
    }
    // The request for a malformed link will say what is wrong, where the list would only end early.
    let url = reply.resolve(target).map_or_else(|| reply.conceal(target), String::from);
    Ok(url.into())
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
    let mut quoted = false;
    let mut escaped = false;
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
