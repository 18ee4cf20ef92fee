//! The blueprint of a mock server.

mod sample;

use self::sample::sample;
use super::rust::argument_keys;
use crate::blueprint::{self, Blueprint, Reset, Route};
use crate::model::{Api, CeilingScope, KeyPart, Operation, ResetUnit, Response, Type};

pub(super) fn blueprint(api: &Api) -> Blueprint {
    let limits = &api.rate_limit;
    let hosts = api
        .hosts
        .iter()
        .map(|host| blueprint::Host { name: host.name.clone(), limit_headers: host.limit_headers });
    let key_part = |part: &KeyPart| match part.clone() {
        KeyPart::Credential(name) => blueprint::KeyPart::Credential(name),
        KeyPart::Param(name) => blueprint::KeyPart::Param(name),
    };
    let buckets = api.buckets.iter().map(|bucket| blueprint::Bucket {
        name: bucket.name.clone(),
        limit: bucket.limit,
        window: bucket.window.unwrap_or(limits.window),
        per: bucket.per.iter().map(key_part).collect(),
    });
    let ceilings = api.ceilings.iter().map(|ceiling| blueprint::Ceiling {
        name: ceiling.name.clone(),
        per_account: ceiling.scope == CeilingScope::Account,
        rates: ceiling.rates.clone(),
        host: ceiling.host.clone(),
    });
    let credentials = api.credentials.iter().map(|credential| blueprint::Credential {
        name: credential.name.clone(),
        header: credential.header.clone(),
        prefix: credential.prefix.clone(),
    });
    Blueprint {
        name: api.name.clone(),
        hosts: hosts.collect(),
        window: limits.window,
        limit_header: limits.limit_header.clone(),
        remaining_header: limits.remaining_header.clone(),
        reset_header: limits.reset_header.clone().map(|(name, unit)| match unit {
            ResetUnit::Seconds => Reset::Seconds(name),
            ResetUnit::Epoch => Reset::Epoch(name),
        }),
        counting: limits.counting.clone(),
        buckets: buckets.collect(),
        ceilings: ceilings.collect(),
        credentials: credentials.collect(),
        routes: api.operations.iter().map(|operation| route(api, operation)).collect(),
    }
}

fn route(api: &Api, operation: &Operation) -> Route {
    let named: Vec<_> = api.ceilings_naming(operation).collect();
    let ceilings = api.ceilings.iter().filter(|ceiling| {
        ceiling.host.as_ref() == Some(&operation.host) || named.contains(ceiling)
    });
    let auth = operation.auth.iter().map(|auth| blueprint::Auth {
        credential: auth.credential.clone(),
        required: auth.required,
    });
    let arguments = || argument_keys(operation).into_iter().zip(&operation.params);
    let parts = operation.params.len();
    let value = |ty| sample(api, parts, |sampler| sampler.value(ty));
    let reply = sample(api, 1, |sampler| sampler.reply(&operation.response));
    Route {
        id: operation.id.clone(),
        alias_of: operation.alias_of.clone(),
        method: operation.method.as_str().to_owned(),
        path: operation.path.clone(),
        host: operation.host.clone(),
        bucket: operation.bucket.clone(),
        ceilings: ceilings.map(|ceiling| ceiling.name.clone()).collect(),
        auth: auth.collect(),
        stream: matches!(operation.response, Response::Events(_)),
        sample_too_large: reply.is_none() && operation.response != Response::Ignored,
        sample: reply,
        sample_args: arguments()
            .filter_map(|(key, param)| Some((key, value(&param.field.ty)?)))
            .collect(),
        secret_args: arguments()
            .filter_map(|(key, param)| (param.field.ty == Type::Secret).then_some(key))
            .collect(),
    }
}
