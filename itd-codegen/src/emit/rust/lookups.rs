//! The tables of an API, and the enums that index them.

use std::time::Duration;

use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::source::{self, doc, number};
use crate::emit::prose::{self, code};
use crate::model::{
    Api, Auth, Bucket, Ceiling, CeilingScope, DEFAULT_BUCKET, ErrorCase, Errors, KeyPart,
    Operation, ResetUnit,
};

pub(super) fn file(api: &Api) -> String {
    let bucket_variants: Vec<_> = api.buckets.iter().map(|bucket| &bucket.variant).collect();
    let bucket_docs = api.buckets.iter().map(|bucket| {
        let rate = prose::rate(bucket.limit, bucket.window.unwrap_or(api.rate_limit.window));
        doc(&format!("{}: {rate}.\n\n{}", code(&bucket.name), bucket.doc))
    });
    let default = api.buckets.iter().find(|bucket| bucket.name == DEFAULT_BUCKET);
    let default = default.map(|bucket| &bucket.variant);
    let variants: Vec<_> = api.operations.iter().map(|op| &op.names.variant).collect();
    let docs = api.operations.iter().map(|operation| doc(&code(&operation.id)));

    let buckets = api.buckets.iter().map(bucket);
    let endpoints = api.operations.iter().map(|operation| endpoint(api, operation));
    let (facts, credentials) = (facts(api), credentials(api));
    let items = quote! {
        #[doc = " A group of operations that share one rate limit."]
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Bucket { #(#bucket_docs #bucket_variants),* }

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
    let imports =
        [("time", quote! { use std::time; }), ("table", quote! { use itd_runtime::table; })];
    source::file(quote!(#![doc = " The API's buckets and operations."]), &imports, items)
}

/// `.name(value)`, if there is a value.
fn set(name: &str, value: Option<impl quote::ToTokens>) -> Option<TokenStream> {
    let name = format_ident!("{name}");
    value.map(|value| quote!(.#name(#value)))
}

/// `.name(&[..])`, unless there are no items.
fn set_all(
    name: &str,
    items: impl IntoIterator<Item = impl quote::ToTokens>,
) -> Option<TokenStream> {
    let items: Vec<_> = items.into_iter().collect();
    set(name, (!items.is_empty()).then(|| quote!(&[#(#items),*])))
}

fn facts(api: &Api) -> TokenStream {
    let (name, limits) = (&api.name, &api.rate_limit);
    let hosts = api.hosts.iter().map(|host| {
        let (name, url) = (&host.name, &host.url);
        let silent = set("limit_headers", (!host.limit_headers).then_some(false));
        quote!(table::Host::new(#name, #url) #silent)
    });
    let reset = limits.reset_header.as_ref().map(|(name, unit)| match unit {
        ResetUnit::Seconds => quote!(table::Reset::Seconds(#name)),
        ResetUnit::Epoch => quote!(table::Reset::Epoch(#name)),
    });
    let delays = limits.retry_delays.as_ref().map(|delays| {
        let delays = delays.iter().copied().map(duration);
        quote!(&[#(#delays),*])
    });
    let pacing = limits.pacing.as_deref().map(variant);
    let counting = limits.counting.as_deref().map(variant);
    let settings = [
        set_all("ceilings", api.ceilings.iter().map(ceiling)),
        set_all("headers", api.headers.iter().map(header)),
        set_all("credentials", api.default_auth.iter().map(|auth| credential(api, auth))),
        set("errors", errors(&api.errors)),
        set("window", Some(duration(limits.window))),
        set("limit_header", limits.limit_header.as_ref()),
        set("remaining_header", limits.remaining_header.as_ref()),
        set("reset_header", reset),
        set("retry_delays", delays),
        set("pacing", pacing.map(|pacing| quote!(itd_runtime::Pacing::#pacing))),
        set("counting", counting.map(|counting| quote!(itd_runtime::Counting::#counting))),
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

fn bucket(Bucket { name, limit, window, concurrency, per, .. }: &Bucket) -> TokenStream {
    let limit = number(*limit);
    let per = per.iter().map(|part| match part {
        KeyPart::Credential(name) => quote!(table::KeyPart::Credential(#name)),
        KeyPart::Param(name) => quote!(table::KeyPart::Param(#name)),
    });
    let settings = [
        set("window", window.map(duration)),
        set("concurrency", concurrency.map(number)),
        set_all("per", per),
    ];
    quote!(table::Bucket::new(#name, #limit) #(#settings)*)
}

fn ceiling(Ceiling { name, scope, rates, host, .. }: &Ceiling) -> TokenStream {
    let scope = match scope {
        CeilingScope::Address => quote!(Address),
        CeilingScope::Account => quote!(Account),
    };
    let rates = rates.iter().map(|&(limit, window)| {
        let (limit, window) = (number(limit), duration(window));
        quote!(table::Rate::new(#limit, #window))
    });
    let host = set("host", host.as_ref());
    quote!(table::Ceiling::new(#name, table::Scope::#scope, &[#(#rates),*]) #host)
}

fn endpoint(api: &Api, operation: &Operation) -> TokenStream {
    let Operation { id, path, host, bucket, retry, .. } = operation;
    let method = variant(operation.method.as_str());
    let class = format_ident!("{}", format!("{retry:?}"));
    let is_default_host = api.hosts.first().is_some_and(|first| first.name == *host);
    let is_default_class = *retry == operation.method.retry();
    let settings = [
        set("host", (!is_default_host).then_some(host)),
        set("bucket", (bucket != DEFAULT_BUCKET).then_some(bucket)),
        set_all("ceilings", api.ceilings_naming(operation).map(|ceiling| &ceiling.name)),
        set_all("auth", operation.auth.iter().map(|auth| credential(api, auth))),
        set("retry", (!is_default_class).then(|| quote!(table::RetryClass::#class))),
        set("timeout", operation.timeout.map(duration)),
        set_all("headers", operation.static_headers.iter().map(header)),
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

/// A constant for each credential that some request carries.
fn credentials(api: &Api) -> TokenStream {
    let carried = || api.operations.iter().flat_map(|op| &op.auth).chain(&api.default_auth);
    let used = api.credentials.iter().filter(|c| carried().any(|auth| auth.credential == c.name));
    let constants = used.map(|credential| {
        let (name, header, prefix) = (&credential.name, &credential.header, &credential.prefix);
        let constant = constant(api, name);
        let value = if header.eq_ignore_ascii_case("authorization") && prefix == "Bearer " {
            quote!(bearer(#name))
        } else {
            let prefix = set("prefix", (!prefix.is_empty()).then_some(prefix));
            quote!(in_header(#name, #header) #prefix)
        };
        quote!(const #constant: table::Credential = table::Credential::#value;)
    });
    constants.collect()
}

fn constant(api: &Api, name: &str) -> Option<syn::Ident> {
    let credential = api.credentials.iter().find(|credential| credential.name == name)?;
    Some(format_ident!("AUTH_{}", credential.ident.as_str().to_uppercase()))
}

fn credential(api: &Api, auth: &Auth) -> TokenStream {
    let constant = constant(api, &auth.credential);
    if auth.required { quote!(#constant) } else { quote!(#constant.optional()) }
}

fn header((name, value): &(String, String)) -> TokenStream {
    quote!((#name, #value))
}

fn variant(name: &str) -> syn::Ident {
    format_ident!("{}", name.to_upper_camel_case())
}

fn duration(duration: Duration) -> TokenStream {
    let (unit, count) = match duration.subsec_nanos() {
        0 => (quote!(from_secs), number(duration.as_secs())),
        _ => (quote!(from_millis), number(duration.as_millis() as u64)),
    };
    quote!(time::Duration::#unit(#count))
}
