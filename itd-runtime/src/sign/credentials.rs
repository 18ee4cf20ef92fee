//! Which of the client's credentials a call carries, and where they go in its request.

use std::sync::Arc;

use http::header::{AUTHORIZATION, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use url::form_urlencoded;

use super::renewal::TokenUse;
use super::source::Supply;
use super::{Renewer, TokenSource};
use crate::describe::{Plan, parse_header};
use crate::table::Credential;
use crate::{Client, Error, ErrorKind, Secret};

/// What the client's credentials have added to a request.
#[derive(Default)]
pub(super) struct Added {
    /// Those that go in the query, by parameter. They join the URL only as the request leaves.
    pub keys: Vec<(&'static str, Secret)>,
    pub is_stale: bool,
    pub renewable: Vec<SentToken>,
}

/// A token in a request that a 401 would renew.
pub(super) struct SentToken {
    pub credential: &'static str,
    pub renewer: Arc<Renewer>,
    pub secret: Secret,
}

/// The client as the user whose token is among a call's own `headers`, if one is.
pub(super) fn caller(
    client: &Client,
    auth: &[Credential],
    headers: &[(HeaderName, HeaderValue)],
) -> Client {
    let given = |header: &str| headers.iter().rfind(|(own, _)| own == header)?.1.to_str().ok();
    // Any other header may hold the key of a session or a tenant, which is no other user's.
    let tokens = auth.iter().filter(|it| it.header == AUTHORIZATION);
    let declared =
        tokens.chain(auth.first()).find_map(|Credential { name, header, prefix, .. }| {
            let (start, secret) = given(header)?.split_at_checked(prefix.len())?;
            start.eq_ignore_ascii_case(prefix).then_some((*name, secret))
        });
    let undeclared = || Some(("", given(AUTHORIZATION.as_str())?.rsplit(' ').next()?));
    match declared.or_else(undeclared) {
        Some((name, secret)) => client.for_user(name, secret),
        None => client.clone(),
    }
}

/// The credentials that the client adds. Of alternatives, the one that was set last goes, and the
/// call's own header or parameter goes before all.
fn carried<'a>(
    client: &'a Client,
    plan: &'a Plan,
) -> impl Iterator<Item = (&'static Credential, &'a TokenSource)> {
    let held = client.credentials();
    let wanted = move |name: &str| plan.auth().iter().find(|wanted| wanted.name == name);
    held.iter().enumerate().filter_map(move |(index, (name, source))| {
        let credential = wanted(name)?;
        let mut later = held[index + 1..].iter().filter_map(|(name, _)| wanted(name));
        let gives_way = later.any(|it| slot(it) == slot(credential)) || is_given(plan, credential);
        (!gives_way).then_some((credential, source))
    })
}

/// Cookies share their header, and each has its name in its prefix.
fn slot(credential: &Credential) -> (&str, Option<&str>) {
    let cookie = (credential.header == COOKIE).then_some(credential.prefix);
    (credential.header, cookie.or(credential.query))
}

/// Whether the call itself fills the credential's place.
pub(super) fn is_given(plan: &Plan, credential: &Credential) -> bool {
    match (credential.query, plan.uri.query()) {
        (Some(param), Some(query)) => {
            form_urlencoded::parse(query.as_bytes()).any(|(key, _)| key == param)
        }
        _ => plan.header(credential.header).is_some(),
    }
}

/// A view is made without a chance to fail, so its secret is judged here.
pub(super) fn check(client: &Client, plan: &Plan) -> Result<(), Error> {
    let mut unjudged = carried(client, plan).filter(|(it, _)| client.is_for_user_of(it.name));
    match unjudged.find_map(|(credential, source)| Some((credential.name, source.fault()?))) {
        Some((name, fault)) => {
            Err(Error::new(ErrorKind::Unauthorized, format!("the {name} {fault}")))
        }
        None => Ok(()),
    }
}

pub(super) fn usage<'a>(client: &'a Client, plan: &Plan, credential: &'static str) -> TokenUse<'a> {
    let is_required = plan.endpoint.auth.iter().any(|it| it.name == credential && it.required);
    TokenUse { client, operation: plan.endpoint.id, credential, is_required }
}

/// The tokens to renew before the call can leave.
pub(super) fn due<'a>(client: &'a Client, plan: &'a Plan) -> Vec<(&'a Arc<Renewer>, TokenUse<'a>)> {
    carried(client, plan)
        .filter_map(|(it, source)| Some((source.renewer()?, usage(client, plan, it.name))))
        .filter(|(renewer, usage)| renewer.needs_renewal(*usage))
        .collect()
}

/// Puts each credential in its header, or among the keys.
pub(super) fn sign(client: &Client, plan: &Plan, headers: &mut HeaderMap) -> Result<Added, Error> {
    let mut added = Added::default();
    let mut cookies = Vec::new();
    for (credential, source) in carried(client, plan) {
        let secret = match &source.0 {
            Supply::Fixed(secret) | Supply::Basic { encoded: secret, .. } => Some(secret.clone()),
            Supply::Renewing(renewer) => {
                added.take_token(renewer, usage(client, plan, credential.name))
            }
        };
        let Some(secret) = secret else { continue };
        let value = format!("{}{}", credential.prefix, secret.expose());
        if let Some(param) = credential.query {
            added.keys.push((param, value.into()));
        } else if credential.header == COOKIE {
            cookies.push(value);
        } else {
            let (name, value) = parse_header(credential.header, &value)?;
            headers.insert(name, value);
        }
    }
    if !cookies.is_empty() {
        let (name, value) = parse_header(COOKIE.as_str(), &cookies.join("; "))?;
        headers.insert(name, value);
    }
    Ok(added)
}

impl Added {
    fn take_token(&mut self, renewer: &Arc<Renewer>, usage: TokenUse<'_>) -> Option<Secret> {
        let token = renewer.issuer.current(usage.client);
        self.is_stale |= renewer.is_stale(&token, usage);
        let secret = token.secret?;
        self.renewable.push(SentToken {
            credential: usage.credential,
            renewer: Arc::clone(renewer),
            secret: secret.clone(),
        });
        Some(secret)
    }
}

pub(super) fn with_keys(uri: &Uri, keys: &[(&str, Secret)]) -> Result<Uri, Error> {
    if keys.is_empty() {
        return Ok(uri.clone());
    }
    let pairs = keys.iter().map(|(param, key)| (param, key.expose()));
    let more = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    let separator = if uri.query().is_some() { '&' } else { '?' };
    Uri::try_from(format!("{uri}{separator}{more}"))
        .map_err(|cause| Error::invalid(format!("the query and its key make no URL: {cause}")))
}
