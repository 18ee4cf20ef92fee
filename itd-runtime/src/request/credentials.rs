//! Which of the client's credentials a call carries, and where they go in its request.

use std::sync::Arc;
use std::time::Duration;

use http::header::{AUTHORIZATION, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use url::form_urlencoded;

use super::{Plan, parse_header};
use crate::auth::{Errand, Renewer, TokenSource};
use crate::table::Credential;
use crate::{Client, Error, ErrorKind, Secret, Signed};

/// What signing has put in a request.
pub(super) struct Signature {
    /// With any keys in its query. Nothing keeps it, so that nothing can show it.
    pub uri: Uri,
    /// Those keys, by parameter.
    pub keys: Vec<(&'static str, Secret)>,
    pub signed: Signed,
    pub renewable: Renewable,
}

/// The tokens in a request that the server's refusal of them would renew.
#[derive(Clone, Default)]
pub(crate) struct Renewable(Vec<(Arc<Renewer>, Secret)>);

impl Renewable {
    pub(super) fn tokens(&self) -> impl Iterator<Item = &Secret> {
        self.0.iter().map(|(_, token)| token)
    }

    /// Rejects them all, as the server does not say which it means. Tells whether others will follow.
    pub(super) fn reject(&self) -> bool {
        self.0.iter().filter(|(renewer, token)| renewer.reject(token)).count() > 0
    }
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
fn carried(plan: &Plan) -> impl Iterator<Item = (&'static Credential, &TokenSource)> {
    let held = plan.client.credentials();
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
pub(super) fn check(plan: &Plan) -> Result<(), Error> {
    let mut unjudged = carried(plan).filter(|(it, _)| plan.client.is_for_user_of(it.name));
    match unjudged.find_map(|(credential, source)| Some((credential.name, source.fault()?))) {
        Some((name, fault)) => {
            Err(Error::new(ErrorKind::Unauthorized, format!("the {name} {fault}")))
        }
        None => Ok(()),
    }
}

pub(super) fn may_need_renewal(plan: &Plan) -> bool {
    plan.client.credentials().iter().any(|(_, source)| source.renewer().is_some())
}

/// Renews the tokens that are due.
pub(super) async fn prepare(plan: &Plan, patience: Option<Duration>) -> Result<(), Error> {
    let renewable = carried(plan).filter_map(|(it, source)| Some((it.name, source.renewer()?)));
    for (credential, renewer) in renewable.collect::<Vec<_>>() {
        renewer.prepare(Errand { client: plan.client.clone(), credential }, patience).await?;
    }
    Ok(())
}

pub(super) fn sign(plan: &Plan, headers: &mut HeaderMap) -> Result<Signature, Error> {
    let (mut signed, mut renewable) = (Signed::Ready, Vec::new());
    let (mut keys, mut cookies) = (Vec::new(), Vec::new());
    for (Credential { header, prefix, query, .. }, source) in carried(plan) {
        let token = source.token();
        if !token.as_ref().is_some_and(|token| token.is_usable()) {
            signed = Signed::Stale;
        }
        let Some(secret) = token.map(|token| token.secret) else { continue };
        let value = format!("{prefix}{}", secret.expose());
        if let Some(param) = query {
            keys.push((*param, value.into()));
        } else if *header == COOKIE {
            cookies.push(value);
        } else {
            let (name, value) = parse_header(header, &value)?;
            headers.insert(name, value);
        }
        renewable.extend(source.renewer().map(|renewer| (Arc::clone(renewer), secret)));
    }
    if !cookies.is_empty() {
        headers.insert(COOKIE, parse_header(COOKIE.as_str(), &cookies.join("; "))?.1);
    }
    Ok(Signature {
        uri: with_keys(&plan.uri, &keys)?,
        keys,
        signed,
        renewable: Renewable(renewable),
    })
}

fn with_keys(uri: &Uri, keys: &[(&str, Secret)]) -> Result<Uri, Error> {
    if keys.is_empty() {
        return Ok(uri.clone());
    }
    let pairs = keys.iter().map(|(param, key)| (param, key.expose()));
    let more = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    let separator = if uri.query().is_some() { '&' } else { '?' };
    Uri::try_from(format!("{uri}{separator}{more}"))
        .map_err(|cause| Error::invalid(format!("the query and its key make no URL: {cause}")))
}
