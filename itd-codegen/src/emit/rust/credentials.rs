//! Credentials: their rows in the tables, and the methods that take them.

use itd_limiter::DEFAULT_BUCKET;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::source::doc;
use super::table::{set, set_all, set_all_const};
use crate::emit::prose::code;
use crate::model::{
    Api, Auth, ClientAuth, Credential, CredentialKind, Namespace, Operation, TokenService,
};

/// A constant for each credential that some request carries.
pub(super) fn constants(api: &Api) -> TokenStream {
    let carried = || api.operations.iter().flat_map(|op| &op.auth).chain(&api.default_auth);
    let used = api.credentials.iter().filter(|c| carried().any(|auth| auth.credential == c.name));
    let constants = used.map(|credential @ Credential { name, kind, .. }| {
        let value = match (kind, kind.header()) {
            (CredentialKind::Query(param), _) => quote!(in_query(#name, #param)),
            (_, ("authorization", prefix)) if prefix == "Bearer " => quote!(bearer(#name)),
            (_, (header, prefix)) => {
                let prefix = set("prefix", (!prefix.is_empty()).then_some(prefix));
                quote!(in_header(#name, #header) #prefix)
            }
        };
        let constant = constant(credential);
        quote!(const #constant: table::Credential = table::Credential::#value;)
    });
    constants.collect()
}

fn constant(credential: &Credential) -> syn::Ident {
    format_ident!("AUTH_{}", credential.ident.as_str().to_uppercase())
}

/// A credential as an endpoint lists it.
pub(super) fn carried(api: &Api, auth: &Auth) -> TokenStream {
    let constant = api.credential(&auth.credential).map(constant);
    if auth.required { quote!(#constant) } else { quote!(#constant.optional()) }
}

/// The setter of `table::Api`.
pub(super) fn token_services(api: &Api) -> Option<TokenStream> {
    let services = api.credentials.iter().filter_map(|credential @ Credential { name, .. }| {
        let TokenService {
            host, path, bucket, scopes, audience, client_auth, has_own_host, ..
        } = credential.token_service()?;
        let id = format!("{name}.token");
        let place = [
            set("host", (!api.is_first_host(host)).then_some(host)),
            set("bucket", (bucket != DEFAULT_BUCKET).then_some(bucket)),
        ];
        let endpoint = quote!(table::Endpoint::new(#id, table::Method::Post, #path) #(#place)*);
        let settings = [
            set_all("scopes", scopes),
            set("audience", audience.as_ref()),
            set("secret_in_body", (*client_auth == ClientAuth::Body).then_some(true)),
            set("has_own_host", has_own_host.then_some(true)),
        ];
        Some(quote!(table::TokenService::new(#name, #endpoint) #(#settings)*))
    });
    set_all_const("token_services", services)
}

/// The methods of the builder.
pub(super) fn setters(api: &Api) -> TokenStream {
    let setters = api.credentials.iter().map(|credential @ Credential { name, ident, kind }| {
        let (what, slot) = kind.slot();
        let sources = match kind {
            CredentialKind::Basic => "",
            CredentialKind::OAuth2(_) => {
                "\n\nIt takes a `runtime::auth::OAuth2`, or a ready token."
            }
            _ => "\n\nIt takes text, or a `runtime::auth::TokenSource` that renews itself.",
        };
        let doc =
            doc(&format!("Sets {}, which goes in the {what} {}.{sources}", code(name), code(slot)));
        let (parameters, source) = parameters(credential);
        quote! {
            #doc
            pub fn #ident(self, #parameters) -> Self {
                Self { core: self.core.credential(#name, #source) }
            }
        }
    });
    setters.collect()
}

/// The methods of the client that give a client for another user.
pub(super) fn views(api: &Api) -> TokenStream {
    let views = api.credentials.iter().zip(view_names(api)).map(|(credential, method)| {
        let name = &credential.name;
        let method = format_ident!("{method}");
        let doc = doc(&format!(
            "A client for the user who holds this {}. It is cheap, and shares the connections and \
             the address's quota; the user's ceilings, counters and cached reads are their own.",
            code(name)
        ));
        let (parameters, source) = parameters(credential);
        quote! {
            #doc
            pub fn #method(&self, #parameters) -> Self {
                Self { core: self.core.for_user(#name, #source) }
            }
        }
    });
    views.collect()
}

/// The name of each credential's method among [`views`]. It gives way to every other name.
pub(crate) fn view_names(api: &Api) -> Vec<String> {
    let entrances = api.operations.iter().map(|Operation { names, .. }| {
        names.resource.first().map_or(&names.method, |step| &step.method).to_string()
    });
    let mut taken: Vec<String> = entrances.collect();
    let names = api.credentials.iter().map(|credential| {
        let mut name = format!("with_{}", credential.ident.as_str().trim_end_matches('_'));
        while taken.contains(&name) || Namespace::Client.reserves(&name) {
            name.push('_');
        }
        taken.push_mut(name).clone()
    });
    names.collect()
}

fn parameters(credential: &Credential) -> (TokenStream, TokenStream) {
    match credential.kind {
        CredentialKind::Basic => (
            quote!(user: impl Into<rt::Secret>, password: impl Into<rt::Secret>),
            quote!(rt::auth::TokenSource::basic(user, password)),
        ),
        _ => (quote!(secret: impl Into<rt::auth::TokenSource>), quote!(secret)),
    }
}

/// The one argument of a scope's method that takes a credential, and its value for the runtime.
pub(super) fn argument(Credential { ident, kind, .. }: &Credential) -> (TokenStream, TokenStream) {
    match kind {
        CredentialKind::Basic => (
            quote!(#ident: (impl Into<rt::Secret>, impl Into<rt::Secret>)),
            quote!(rt::auth::TokenSource::basic(#ident.0, #ident.1)),
        ),
        _ => (quote!(#ident: impl Into<rt::auth::TokenSource>), quote!(#ident)),
    }
}
