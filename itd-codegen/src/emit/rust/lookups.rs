//! The tables of an API, and the enums that index them.

use itd_limiter::DEFAULT_BUCKET;
use proc_macro2::TokenStream;
use quote::quote;

use super::source::{self, doc};
use super::table::{duration, set, set_all, variant};
use super::{credentials, limits};
use crate::emit::prose::{self, code};
use crate::model::{Api, ErrorCase, Errors, Operation, Socket};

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

    let buckets = api.limits.buckets.iter().map(limits::bucket);
    let endpoints = api.operations.iter().map(|operation| endpoint(api, operation));
    let (facts, credentials) = (facts(api), credentials::constants(api));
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
        pub static API: table::Api = #facts;
        #credentials
        static BUCKETS: &[table::Bucket] = &[#(#buckets),*];
        static ENDPOINTS: &[table::Endpoint] = &[#(#endpoints),*];
    };
    let imports = [
        ("time", quote! { use std::time; }),
        ("limiter", quote! { use itd_runtime::limiter; }),
        ("table", quote! { use itd_runtime::table; }),
    ];
    source::file(quote!(#![doc = " The API's buckets and operations."]), &imports, items)
}

fn facts(api: &Api) -> TokenStream {
    let name = &api.name;
    let hosts = api.limits.hosts.iter().map(|host| {
        let (row, setting) = (limits::host(host), credentials::host_setting(api, &host.name));
        quote!(#row #setting)
    });
    let settings = [
        set_all("ceilings", api.limits.ceilings.iter().map(limits::ceiling)),
        set_all("headers", api.headers.iter().map(header)),
        set_all("credentials", api.default_auth.iter().map(|auth| credentials::carried(api, auth))),
        credentials::token_services(api),
        set("errors", errors(&api.errors)),
        Some(limits::settings(&api.limits)),
    ];
    quote!(table::Api::new(#name, &[#(#hosts),*], BUCKETS) #(#settings)*)
}

fn errors(Errors { places, cases }: &Errors) -> Option<TokenStream> {
    let places = places.iter().filter_map(|(part, places)| {
        let places = places.iter().map(|place| place.join("."));
        set(part, Some(quote!(&[#(#places),*])))
    });
    let cases = cases.as_ref().map(|cases| {
        let cases = cases.iter().map(|ErrorCase { at, is, code, message }| {
            let at = at.join(".");
            let settings = [set("code", code.as_ref()), set("message", message.as_ref())];
            quote!(table::ErrorCase::new(#at, #is) #(#settings)*)
        });
        quote!(&[#(#cases),*])
    });
    let settings: Vec<_> = places.chain(set("cases", cases)).collect();
    (!settings.is_empty()).then(|| quote!(table::ErrorShape::DEFAULT #(#settings)*))
}

fn endpoint(api: &Api, operation: &Operation) -> TokenStream {
    let Operation { id, path, host, bucket, retry, .. } = operation;
    let (method, class) = (variant(operation.method), variant(retry));
    let is_default_class = *retry == operation.method.retry();
    let settings = [
        set("host", (!api.is_first_host(host)).then_some(host)),
        set("bucket", (bucket != DEFAULT_BUCKET).then_some(bucket)),
        set("cost", operation.unusual_cost().map(limits::cost)),
        set_all("ceilings", api.ceilings_naming(operation).map(|ceiling| &ceiling.name)),
        set_all("auth", operation.auth.iter().map(|auth| credentials::carried(api, auth))),
        set("retry", (!is_default_class).then(|| quote!(table::RetryClass::#class))),
        Some(super::replies::facts(operation)),
        set("timeout", operation.timeout.map(duration)),
        set("socket", operation.socket.as_ref().map(socket)),
        set_all("headers", operation.static_headers.iter().map(header)),
        set_all("per", operation.per.iter().map(|(key, argument)| quote!((#key, #argument)))),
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
