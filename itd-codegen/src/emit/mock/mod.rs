//! The blueprint of a mock server.

mod sample;

use serde_json::Value;

use self::sample::sample;
use super::rust::argument_keys;
use crate::blueprint::{self, Blueprint, Route};
use crate::model::{
    Api, Body, Credential, CredentialKind, Errors, Operation, Position, Response, Type,
};

pub(super) fn blueprint(api: &Api) -> Blueprint {
    let credentials = api.credentials.iter().map(credential);
    let routes = api.operations.iter().map(|operation| route(api, operation));
    Blueprint {
        limits: api.limits.clone(),
        credentials: credentials.collect(),
        routes: routes.collect(),
        refusal_code: api.errors.refusal_code.clone(),
        proxy_max_wait: api.proxy_max_wait,
    }
}

fn credential(credential @ Credential { name, kind, .. }: &Credential) -> blueprint::Credential {
    let (header, prefix) = kind.header();
    let query = match kind {
        CredentialKind::Query(param) => Some(param.clone()),
        _ => None,
    };
    let token_path = credential
        .token_service()
        .and_then(|service| Some(service.path.rsplit("/..").next()?.split('?').next()?.to_owned()));
    let name = name.clone();
    let header = header.to_owned();
    blueprint::Credential { name, header, prefix, query, token_path }
}

fn replies(api: &Api, Operation { response, replies, .. }: &Operation) -> blueprint::Replies {
    let (media_type, pagination) = match response {
        Response::Text => (Some("text/plain; charset=utf-8"), None),
        Response::Bytes => (Some("application/octet-stream"), None),
        Response::Page { pagination, .. } => (None, Some(pagination)),
        _ => (None, None),
    };
    let by_link = pagination.filter(|pagination| pagination.is_by_link_header());
    blueprint::Replies {
        media_type: media_type.map(str::to_owned),
        second_page: by_link.and_then(|_| sample(api, 1, |sampler| sampler.second_page(response))),
        total_header: pagination.and_then(|pagination| pagination.total_header.clone()),
        not_modified: replies.not_modified,
        stream_end: replies.stream_end.clone(),
        error: replies.error.as_ref().and_then(|name| sample(api, 1, |it| it.model(name))),
    }
}

fn route(api: &Api, operation: &Operation) -> Route {
    let named: Vec<_> = api.ceilings_naming(operation).collect();
    let ceilings = api.limits.ceilings.iter().filter(|ceiling| {
        ceiling.host.as_ref() == Some(&operation.host) || named.contains(ceiling)
    });
    let auth = operation.auth.iter().map(|auth| blueprint::Auth {
        credential: auth.credential.clone(),
        required: auth.required,
    });
    let arguments = || argument_keys(operation).into_iter().zip(&operation.params);
    let parts = operation.params.len();
    let value = |ty| sample(api, parts, |sampler| sampler.value(ty));
    let mut reply = sample(api, 1, |sampler| sampler.reply(&operation.response));
    if let Some(reply) = &mut reply {
        remove_signs_of_failure(&api.errors, reply);
    }
    Route {
        id: operation.id.clone(),
        alias_of: operation.route_owner().cloned(),
        method: operation.method.as_str().to_owned(),
        path: operation.path.clone(),
        host: operation.host.clone(),
        bucket: operation.bucket.clone(),
        ceilings: ceilings.map(|ceiling| ceiling.name.clone()).collect(),
        auth: auth.collect(),
        timeout: operation.timeout,
        takes_bytes: operation.body == Body::Bytes,
        stream: matches!(operation.response, Response::Events(_)),
        socket: operation.socket.clone().map(|socket| crate::blueprint::Socket {
            protocols: socket.protocols,
            token_protocol: socket.token_protocol,
            ping: socket.ping,
            pong: socket.pong,
        }),
        sample_too_large: reply.is_none() && operation.response != Response::Ignored,
        sample: reply,
        replies: replies(api, operation),
        sample_args: arguments()
            .filter(|(_, param)| param.position != Position::Link)
            .filter_map(|(key, param)| Some((key, value(&param.field.ty)?)))
            .collect(),
        secret_args: arguments()
            .filter_map(|(key, param)| (param.field.ty == Type::Secret).then_some(key))
            .collect(),
    }
}

/// A sample has every field of its model, those too by which the API says that a call failed.
fn remove_signs_of_failure(errors: &Errors, reply: &mut Value) {
    for (part, places) in &errors.places {
        let harmless = match *part {
            "failed_if_set" => Value::Null,
            "failed_if_false" => Value::Bool(true),
            _ => continue,
        };
        for place in places {
            if let Some(value) = place.iter().try_fold(&mut *reply, |outer, key| outer.get_mut(key))
            {
                *value = harmless.clone();
            }
        }
    }
}
