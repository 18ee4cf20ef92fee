//! What is compared of credentials.

use super::{Thing, list};
use crate::emit::view_names;
use crate::model::{Api, CredentialKind, word};

pub(super) fn of(api: &Api) -> impl Iterator<Item = (&String, Thing)> {
    api.credentials.iter().zip(view_names(api)).map(|(credential, view)| {
        let kind = &credential.kind;
        let service = credential.token_service();
        let (header, prefix) = kind.header();
        let query = matches!(kind, CredentialKind::Query(_)).then(|| kind.slot().1);
        let takes = if *kind == CredentialKind::Basic { "(user, password)" } else { "(secret)" };
        let thing = Thing::default()
            .fact("header", header)
            .fact("prefix", prefix)
            .fact("query", list(query))
            .fact("token_url", list(service.map(|service| &service.url)))
            .fact("scopes", list(service.iter().flat_map(|service| &service.scopes)))
            .fact("audience", list(service.iter().flat_map(|service| &service.audience)))
            .fact("client_auth", list(service.map(|service| word(service.client_auth))))
            .fact("bucket", list(service.map(|service| &service.bucket)))
            .promise("arguments", takes)
            .promise("method", view)
            .offers("grants of", service.map(|_| "OAuth 2"));
        (&credential.name, thing)
    })
}
