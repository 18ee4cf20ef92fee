//! Credentials, and the lists that name them.

use std::collections::HashMap;

use itd_limiter::{DEFAULT_BUCKET, Host};
use url::{Position, Url};

use super::names::Claims;
use super::{Checker, NONE, copied};
use crate::diagnostics::At;
use crate::model::{Auth, ClientAuth, Credential, CredentialKind, Namespace, TokenService};
use crate::parse::credentials::{self as raw, HttpAuth};
use crate::parse::format::Words;
use crate::parse::shape::Either;

const KINDS: [&str; 4] = ["header", "query", "cookie", "oauth2"];

impl Checker<'_> {
    /// A token service that is on none of the `hosts` becomes one more, so that it has queues of its
    /// own and its refusals pause nothing else.
    pub(super) fn credentials(&mut self, hosts: &mut Vec<Host>) -> Vec<Credential> {
        let mut setters = Claims::default();
        let credentials = self.spec.credentials.iter().filter_map(|(name, credential)| {
            let kind = match credential {
                Either::Short(HttpAuth::Bearer) => CredentialKind::bearer(),
                Either::Short(HttpAuth::Basic) => CredentialKind::Basic,
                Either::Mapping(keys) => self.credential_kind(&name, keys, hosts)?,
            };
            let ident = self.declare(&name, Namespace::Builder, &mut setters)?;
            Some(Credential { name: name.value, ident, kind })
        });
        credentials.collect()
    }

    fn credential_kind(
        &mut self,
        name: &At<String>,
        raw: &raw::Credential,
        hosts: &mut Vec<Host>,
    ) -> Option<CredentialKind> {
        let Some(kind) = KINDS.into_iter().find(|kind| raw.keys.at(kind).is_some()) else {
            if !KINDS.iter().any(|kind| raw.keys.meant(kind)) {
                let hint = format!("give it one of `{}`", KINDS.join("`, `"));
                self.report.error(name.at, format!("nothing carries `{}`", name.value), hint);
            }
            return None;
        };
        let is_foreign = |key: &str| key != kind && (key, kind) != ("prefix", "header");
        raw.keys.refuse(is_foreign, &format!("beside `{kind}`"), self.report);

        if let Some(header) = &raw.header {
            let prefix = raw.prefix.as_ref().map(|prefix| self.header_value(prefix));
            let name = self.request_header(header);
            Some(CredentialKind::Header { name, prefix: prefix.unwrap_or_default() })
        } else if let Some(param) = &raw.query {
            self.ascii_word(param, "a query parameter", "");
            Some(CredentialKind::Query(param.value.clone()))
        } else if let Some(cookie) = &raw.cookie {
            self.ascii_word(cookie, "a cookie", "\",;=\\");
            Some(CredentialKind::Cookie(cookie.value.clone()))
        } else {
            self.token_service(name, raw.oauth2.as_ref()?, hosts).map(CredentialKind::OAuth2)
        }
    }

    fn ascii_word(&mut self, word: &At<String>, what: &str, forbidden: &str) {
        let bad = word.chars().find(|&c| !c.is_ascii_graphic() || forbidden.contains(c));
        let hint = match bad {
            Some(bad) => format!("use ASCII with no space, and remove the {bad:?}"),
            None if word.is_empty() => "write its name".to_owned(),
            None => return,
        };
        self.report.error(word.at, format!("`{}` cannot name {what}", word.value), hint);
    }

    fn token_service(
        &mut self,
        name: &At<String>,
        raw: &raw::OAuth2,
        hosts: &mut Vec<Host>,
    ) -> Option<TokenService> {
        for scope in &raw.scopes {
            self.ascii_word(scope, "a scope", "\"\\");
        }
        if let Some(bucket) = &raw.bucket {
            self.spec.buckets.find("bucket", bucket, self.report);
        }
        let url = self.token_url(raw.token_url.as_ref()?, hosts.first()?)?;
        let mut declared = hosts.iter().filter(|host| self.spec.hosts.contains(&host.name));
        let found = declared.find_map(|host| Some((host.name.clone(), path_from(host, &url)?)));
        let has_own_host = found.is_none();
        let (host, path) = found.unwrap_or_else(|| {
            let mut host = format!("{}.token", name.value);
            while self.spec.hosts.contains(&host) {
                host.push('_');
            }
            hosts.push(Host::new(&host, &url[..Position::BeforePath]).limit_headers(false));
            (host, url[Position::BeforePath..].to_owned())
        });
        Some(TokenService {
            url: url.into(),
            host,
            has_own_host,
            path,
            bucket: raw.bucket.as_ref().map_or(DEFAULT_BUCKET, |name| name.as_str()).to_owned(),
            scopes: raw.scopes.iter().map(|scope| scope.value.clone()).collect(),
            audience: raw.audience.as_deref().cloned(),
            client_auth: copied(&raw.client_auth).unwrap_or(ClientAuth::Basic),
        })
    }

    /// A relative URL is resolved as a link is, which is what OpenAPI means by one.
    fn token_url(&mut self, text: &At<String>, first: &Host) -> Option<Url> {
        let url = Url::parse(&format!("{}/", first.url)).and_then(|base| base.join(text));
        let fault = match url {
            Err(error) => error.to_string(),
            Ok(url) if !matches!(url.scheme(), "http" | "https") => {
                "it is neither http nor https".to_owned()
            }
            Ok(url) if url.authority().contains('@') || url.fragment().is_some() => {
                "it has a user name, a password or a fragment".to_owned()
            }
            Ok(_) if text.contains(['{', '}']) => "it has a parameter".to_owned(),
            Ok(url) => return Some(url),
        };
        let hint = "write one such as `https://auth.example.com/token` or `/oauth/token`";
        self.report.error(text.at, format!("bad URL: {fault}"), hint);
        None
    }

    /// Credentials that fill the same slot are alternatives, so none of them can be required.
    pub(super) fn auth(&mut self, words: &Words) -> Vec<Auth> {
        if matches!(words.as_slice(), [word] if word.value == NONE) {
            return Vec::new();
        }
        let mut claims = Claims::default();
        let mut taken = HashMap::<_, Vec<Auth>>::new();
        let auth = words.iter().filter_map(|word| {
            let name = word.at.holds(word.strip_suffix('?').unwrap_or(word).to_owned());
            let slot = slot(self.spec.credentials.find("credential", &name, self.report)?)?;
            let auth = Auth { required: name.value == word.value, credential: name.value.clone() };
            let rivals = taken.entry(slot.clone()).or_default();
            let clashes = |rival: &Auth| {
                rival.required || auth.required || rival.credential == auth.credential
            };
            if rivals.is_empty() || rivals.iter().any(clashes) {
                let hint = "send only one of them, or make each an alternative with a `?`";
                claims.claim(slot, &name, hint, self.report);
            }
            rivals.push(auth.clone());
            Some(auth)
        });
        auth.collect()
    }
}

fn slot(credential: &Either<HttpAuth, raw::Credential>) -> Option<String> {
    Some(match credential {
        Either::Mapping(raw::Credential { header: Some(name), .. }) => {
            format!("the header `{}`", name.to_lowercase())
        }
        Either::Mapping(raw::Credential { query: Some(name), .. }) => {
            format!("the query parameter `{}`", name.value)
        }
        Either::Mapping(raw::Credential { cookie: Some(name), .. }) => {
            format!("the cookie `{}`", name.value)
        }
        Either::Mapping(raw::Credential { oauth2: None, .. }) => return None,
        Either::Mapping(_) | Either::Short(_) => "the header `authorization`".to_owned(),
    })
}

/// What leads from the URL of `host` to `url`, if they have one origin.
fn path_from(host: &Host, url: &Url) -> Option<String> {
    let base = Url::parse(&host.url).ok().filter(|base| base.origin() == url.origin())?;
    let mut shared = base.path().trim_end_matches('/');
    let mut climb = String::new();
    loop {
        let rest = url[Position::BeforePath..].strip_prefix(shared);
        if let Some(rest) = rest.filter(|rest| rest.starts_with('/')) {
            return Some(climb + rest);
        }
        shared = shared.rsplit_once('/')?.0;
        climb += "/..";
    }
}
