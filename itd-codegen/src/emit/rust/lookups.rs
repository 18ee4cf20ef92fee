//! The tables of an API, and the enums that index them.

use itd_limiter::{DEFAULT_BUCKET, Rate};
use proc_macro2::TokenStream;
use quote::quote;

use super::source::{self, doc};
use super::table::{duration, set, set_all, set_all_const, variant};
use super::{credentials, limits};
use crate::emit::prose::{self, code};
use crate::model::{Api, Errors, Operation, Socket};

pub(super) fn file(api: &Api) -> String {
    let bucket_variants: Vec<_> = api.bucket_notes.iter().map(|note| &note.variant).collect();
    let bucket_docs = api.buckets().map(|(bucket, note)| {
        doc(&format!("{}: {}.\n\n{}", code(&bucket.name), prose::quota(api, bucket), note.doc))
    });
    let deprecations = api.bucket_notes.iter().map(|note| source::deprecated(&note.deprecated));
    let has_deprecated = api.bucket_notes.iter().any(|note| note.deprecated.is_some());
    let allow = has_deprecated.then(|| quote!(#[allow(deprecated)]));
    let default = api.buckets().find(|(bucket, _)| bucket.name == DEFAULT_BUCKET);
    let default = default.map(|(_, note)| &note.variant);
    let variants: Vec<_> = api.operations.iter().map(|op| &op.names.variant).collect();
    let docs = api.operations.iter().map(|operation| doc(&code(&operation.id)));

    let buckets = api.limits.buckets.iter().map(|bucket| {
        let name = &bucket.name;
        let rate = limits::rate(Rate::new(bucket.limit, api.window(bucket)));
        quote!((#name, #rate))
    });
    let endpoints = api.operations.iter().map(|operation| endpoint(api, operation));
    let limits = limits::limits(&api.limits);
    let facts = facts(api);
    let credentials = credentials::constants(api);
    let items = quote! {
        #[doc = " A group of operations that share one rate limit."]
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Bucket { #(#bucket_docs #deprecations #bucket_variants),* }

        #allow
        impl Bucket {
            #[doc = " Every bucket, in the spec's order."]
            pub const ALL: &'static [Self] = &[#(Self::#bucket_variants),*];
            const FALLBACK: Self = Self::#default;
        }

        #[doc = " An operation of the API."]
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Operation { #(#docs #variants),* }

        impl Operation {
            #[doc = " Every operation, in the spec's order."]
            pub const ALL: &'static [Self] = &[#(Self::#variants),*];
        }

        itd_runtime::define_lookups!(BUCKETS, ENDPOINTS);

        #[doc = " Everything about the API that is not a single operation."]
        #[doc(hidden)]
        pub static API: sync::LazyLock<table::Api> = sync::LazyLock::new(|| #facts);

        fn limits() -> limiter::Limits { #limits }
        #credentials
        static BUCKETS: &[(&str, limiter::Rate)] = &[#(#buckets),*];
        static ENDPOINTS: &[table::Endpoint] = &[#(#endpoints),*];
    };
    let imports = [
        ("sync", quote! { use std::sync; }),
        ("time", quote! { use std::time; }),
        ("limiter", quote! { use itd_runtime::limiter; }),
        ("table", quote! { use itd_runtime::table; }),
    ];
    source::file(quote!(#![doc = " The API's buckets and operations."]), &imports, items)
}

fn facts(api: &Api) -> TokenStream {
    let settings = [
        set_all("headers", api.headers.iter().map(header)),
        set_all_const(
            "credentials",
            api.default_auth.iter().map(|auth| credentials::carried(api, auth)),
        ),
        credentials::token_services(api),
        set("errors", errors(&api.errors)),
    ];
    quote!(table::Api::new(limits()) #(#settings)*)
}

/// The parts of an error that are not among the limits' signals.
fn errors(Errors { places, .. }: &Errors) -> Option<TokenStream> {
    let own = places.iter().filter(|(part, _)| !["code", "message", "wait"].contains(part));
    let settings = own.filter_map(|(part, places)| {
        let places = places.iter().map(|place| place.join("."));
        set(part, Some(quote!(&[#(#places),*])))
    });
    let settings: Vec<_> = settings.collect();
    (!settings.is_empty()).then(|| quote!(table::ErrorShape::default() #(#settings)*))
}

fn endpoint(api: &Api, operation: &Operation) -> TokenStream {
    let Operation { id, path, host, bucket, retry, .. } = operation;
    let method = variant(operation.method);
    let class = variant(retry);
    let is_default_class = *retry == operation.method.retry();
    let settings = [
        set("host", (!api.is_first_host(host)).then_some(host)),
        set("bucket", (bucket != DEFAULT_BUCKET).then_some(bucket)),
        set("charged", limits::route_additions(&api.route(operation))),
        set_all("auth", operation.auth.iter().map(|auth| credentials::carried(api, auth))),
        set("retry", (!is_default_class).then(|| quote!(table::RetryClass::#class))),
        Some(super::replies::facts(operation)),
        set("timeout", operation.timeout.map(duration)),
        set("socket", operation.socket.as_ref().map(socket)),
        set_all("headers", operation.static_headers.iter().map(header)),
        set_all("generated", super::fill::generated(operation)),
        set("idempotency_key", operation.idempotency_key.as_ref()),
        set(
            "split",
            operation.split.as_ref().map(|(key, size)| {
                let size = proc_macro2::Literal::u32_unsuffixed(*size);
                quote!(#key, #size)
            }),
        ),
    ];
    quote!(table::Endpoint::new(#id, table::Method::#method, #path) #(#settings)*)
}

fn socket(socket: &Socket) -> TokenStream {
    let codes = socket.unauthorized.iter().map(|&code| proc_macro2::Literal::u16_unsuffixed(code));
    let settings = [
        set_all("protocols", &socket.protocols),
        set("token_protocol", socket.token_protocol.as_ref()),
        set("ping", socket.ping.as_ref()),
        set("pong", socket.pong.as_ref()),
        set_all("unauthorized", codes),
    ];
    quote!(&const { table::Socket::PLAIN #(#settings)* })
}

fn header((name, value): &(String, String)) -> TokenStream {
    quote!((#name, #value))
}
