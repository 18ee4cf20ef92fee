//! URLs in headers. Only their start is replaced, so the rest keeps its spelling: it may be signed,
//! or a template such as `{?page}`.

use url::Url;

use crate::api::Host;

/// A URL of the proxy becomes one of the host.
pub(super) fn for_host(url: &str, own_url: &str, host: &Host) -> String {
    match url.strip_prefix(own_url).filter(|_| !own_url.is_empty()) {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => {
            host.url.origin().ascii_serialization() + rest
        }
        _ => url.to_owned(),
    }
}

/// A URL of the host becomes one of the proxy.
pub(super) fn for_caller(link: &str, own_url: &str, host: &Host) -> String {
    let Some(target) = target_on(host, link) else { return link.to_owned() };
    let (path, rest) = target.split_at(target.find(['?', '#', '{']).unwrap_or(target.len()));
    match host.path_below(path) {
        Some("") => format!("{own_url}/{rest}"),
        Some(path) => format!("{own_url}{path}{rest}"),
        None => host.url.origin().ascii_serialization() + target,
    }
}

/// The same for each `<URL>` of a `Link` header. A quoted parameter may hold brackets too.
pub(super) fn list_for_caller(mut list: &str, own_url: &str, host: &Host) -> String {
    let mut changed = String::new();
    while let Some(start) = list.find(['<', '"']) {
        let (before, rest) = list.split_at(start);
        changed += before;
        if let Some((link, after)) = rest.strip_prefix('<').and_then(|rest| rest.split_once('>')) {
            changed += &format!("<{}>", for_caller(link, own_url, host));
            list = after;
        } else {
            let (quoted, after) = rest.split_at(quoted_length(rest));
            changed += quoted;
            list = after;
        }
    }
    changed + list
}

/// The length of the quoted string that `text` starts with, or of all `text` if that does not end.
fn quoted_length(text: &str) -> usize {
    let mut characters = text.char_indices().skip(1);
    while let Some((index, character)) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '"' => return index + 1,
            _ => {}
        }
    }
    text.len()
}

/// The path and all that follows it, if `link` is on the host's origin and not relative to a path.
fn target_on<'a>(host: &Host, link: &'a str) -> Option<&'a str> {
    let Some((scheme, rest)) =
        link.split_once("//").filter(|(it, _)| !it.contains(['/', '?', '#']))
    else {
        return link.starts_with('/').then_some(link);
    };
    let (authority, target) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let origin: Url = host.url.join(&format!("{scheme}//{authority}")).ok()?;
    (origin.origin() == host.url.origin()).then_some(target)
}
