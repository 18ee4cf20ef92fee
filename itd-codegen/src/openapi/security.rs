//! Credentials as security schemes and requirements.

use itd_limiter::DEFAULT_BUCKET;
use serde_json::{Value, json};

use super::{object, tidy};
use crate::model::{Api, Auth, ClientAuth, Credential, CredentialKind, Operation};

pub(super) fn scheme(Credential { kind, .. }: &Credential) -> Value {
    match kind {
        _ if *kind == CredentialKind::bearer() => json!({ "type": "http", "scheme": "bearer" }),
        CredentialKind::Basic => json!({ "type": "http", "scheme": "basic" }),
        CredentialKind::Header { name, prefix } => {
            tidy(json!({ "type": "apiKey", "in": "header", "name": name, "x-prefix": prefix }))
        }
        CredentialKind::Query(name) => json!({ "type": "apiKey", "in": "query", "name": name }),
        CredentialKind::Cookie(name) => json!({ "type": "apiKey", "in": "cookie", "name": name }),
        CredentialKind::OAuth2(service) => {
            let scopes = object(service.scopes.iter().map(|scope| (scope, json!(""))));
            tidy(json!({
                "type": "oauth2",
                "flows": { "clientCredentials": { "tokenUrl": service.url, "scopes": scopes } },
                "x-audience": service.audience,
                "x-client-auth": (service.client_auth == ClientAuth::Body).then_some("body"),
                "x-rate-limit-bucket": Some(&service.bucket).filter(|name| *name != DEFAULT_BUCKET),
            }))
        }
    }
}

/// The fullest sets of credentials that a request may carry, and then the least.
pub(super) fn requirements(api: &Api, op: &Operation) -> Vec<Value> {
    let slot = |auth: &Auth| api.credential(&auth.credential).map(|it| it.kind.slot());
    // Each credential with the first of every other slot, so that no alternative is left out.
    let around = |chosen: &Auth| {
        let stands = |auth: &&Auth| match slot(auth) == slot(chosen) {
            true => *auth == chosen,
            false => op.auth.iter().find(|other| slot(other) == slot(auth)) == Some(*auth),
        };
        requirement(api, op.auth.iter().filter(stands))
    };
    let least = requirement(api, op.auth.iter().filter(|auth| auth.required));
    let mut all = Vec::new();
    for set in op.auth.iter().map(around).chain([least]) {
        if !all.contains(&set) {
            all.push(set);
        }
    }
    all
}

fn requirement<'a>(api: &Api, auth: impl Iterator<Item = &'a Auth>) -> Value {
    object(auth.map(|Auth { credential, .. }| {
        let service = api.credential(credential).and_then(Credential::token_service);
        (credential, json!(service.map_or(&[][..], |service| &service.scopes)))
    }))
}
