//! Cookies. A caller's jar sees one plain HTTP server where there are several hosts, so the cookies
//! of every host but the first are marked: `session` of the host `status` becomes `session~status`.

use itd_codegen::blueprint::Credential;

use crate::api::{Destination, Host};

/// Stands between a cookie's name and its host's.
const MARK: &str = "~";

/// The cookie that is `credential` under the name that its host gave it, if `cookies` has it marked.
pub(crate) fn unmarked(cookies: &str, credential: &Credential, hosts: &[Host]) -> Option<String> {
    cookies.split(';').find_map(|cookie| {
        let (name, value) = cookie.trim().split_once('=')?;
        let (name, owner) = name.rsplit_once(MARK)?;
        let owner = hosts.iter().find(|host| host.name == owner)?;
        (credential.is_cookie(name) && owner.takes(credential)).then(|| format!("{name}={value}"))
    })
}

/// Those of a `Cookie` header that belong to the host, under the names that it gave them.
pub(super) fn for_host(cookies: &str, to: &Destination<'_>, hosts: &[Host]) -> String {
    let own = cookies.split(';').map(str::trim).filter_map(|cookie| {
        let (name, value) = cookie.split_once('=').unwrap_or((cookie, ""));
        let marked = name.rsplit_once(MARK).filter(|(_, of)| hosts.iter().any(|it| it.name == *of));
        if let Some((name, owner)) = marked {
            return (owner == to.host.name).then(|| format!("{name}={value}"));
        }
        let is_credential = to.credentials.iter().any(|(it, _)| it.is_cookie(name));
        let is_foreign = to.foreign_credentials.iter().any(|it| it.is_cookie(name));
        (is_credential || to.host.is_first && !is_foreign).then(|| cookie.to_owned())
    });
    own.collect::<Vec<_>>().join("; ")
}

/// A `Set-Cookie` that a jar keeps for the proxy. It would drop a cookie of another domain, and
/// never send a secure one over plain HTTP.
pub(super) fn for_caller(cookie: &str, host: &Host) -> String {
    // A jar that knows these prefixes rejects such a cookie without `Secure`, and trusts loopback.
    let stays_secure = cookie.starts_with("__Secure-") || cookie.starts_with("__Host-");
    let mut parts = cookie.split(';');
    let pair = parts.next().unwrap_or_default();
    let mut kept = vec![match pair.split_once('=') {
        Some((name, value)) if !host.is_first => {
            format!("{}{MARK}{}={value}", name.trim(), host.name)
        }
        _ => pair.to_owned(),
    }];
    for attribute in parts {
        let (name, value) = attribute.split_once('=').unwrap_or((attribute, ""));
        match (name.trim().to_ascii_lowercase().as_str(), value.trim()) {
            ("domain", _) => {}
            ("secure" | "partitioned", _) if !stays_secure => {}
            ("samesite", value) if value.eq_ignore_ascii_case("none") && !stays_secure => {}
            ("path", path) => kept.push(format!("{name}={}", path_for_caller(path, host))),
            _ => kept.push(attribute.to_owned()),
        }
    }
    kept.join(";")
}

fn path_for_caller<'a>(path: &'a str, host: &Host) -> &'a str {
    match host.path_below(path) {
        Some("") => "/",
        Some(below) => below,
        None if host.url.path().starts_with(path) => "/",
        None => path,
    }
}
