//! The code that builds the limiter's `Limits`.

use itd_limiter::{
    Bucket, Ceiling, Cost, CountSources, ErrorCase, ErrorPlaces, Host, KeyPart, Limits, Rate,
    RefusalRule, Route, Signals, TimeHeader,
};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::source::number;
use super::table::{duration, set, variant};
use crate::model::never_checked;

/// All of `limits` but the routes, which each operation states for itself.
pub(super) fn limits(limits: &Limits) -> TokenStream {
    let name = &limits.name;
    let hosts = limits.hosts.iter().map(host);
    let buckets = limits.buckets.iter().map(bucket);
    let ceilings = limits.ceilings.iter().map(ceiling);
    let delays = limits.retry_delays.iter().copied().map(duration);
    let pacing = variant(limits.pacing);
    let counting = limits.counting.map(variant);
    let settings = [
        set("window", Some(duration(limits.window))),
        set("concurrency", limits.concurrency.map(number)),
        set("retry_delays", Some(quote!([#(#delays),*]))),
        set("pacing", Some(quote!(limiter::Pacing::#pacing))),
        set("counting", counting.map(|counting| quote!(limiter::Counting::#counting))),
        set("signals", (limits.signals != Signals::default()).then(|| signals(&limits.signals))),
    ];
    quote! {
        limiter::Limits::new(#name)
            #(.host(#hosts))* #(#settings)* #(.bucket(#buckets))* #(.ceiling(#ceilings))*
    }
}

/// A function that adds to a route what an endpoint has no field for, if there is any such thing.
pub(super) fn route_additions(route: &Route) -> Option<TokenStream> {
    let ceilings = &route.ceilings;
    let also = route.also.iter().map(|(bucket, it)| {
        let it = cost(it);
        quote!(.also(#bucket, #it))
    });
    let per = route.per.iter().map(|(key, argument)| quote!(.per(#key, #argument)));
    let settings = [
        set("cost", (!route.cost.is_default()).then(|| cost(&route.cost))),
        set("comma_separated", route.comma_separated.then_some(true)),
    ];
    let additions = quote!(#(#settings)* #(#also)* #(.ceiling(#ceilings))* #(#per)*);
    (!additions.is_empty()).then(|| quote!(|route| route #additions))
}

fn signals(signals: &Signals) -> TokenStream {
    let scope_header = signals.scope_header.as_ref().map(|header| {
        let name = &header.name;
        let values = header.values.iter().map(|(value, scope)| {
            let scope = variant(scope);
            quote!(.value(#value, limiter::RefusalScope::#scope))
        });
        quote!(limiter::ScopeHeader::new(#name) #(#values)*)
    });
    let settings = [
        set("counts", counts(&signals.counts)),
        set("bucket_header", signals.bucket_header.as_ref()),
        set("wait_header", signals.wait_header.as_ref().map(time_header)),
        set("scope_header", scope_header),
        set("errors", error_places(&signals.errors)),
    ];
    let refusals = signals.refused_with.iter().map(refusal);
    let codes = &signals.final_codes;
    quote! {
        limiter::Signals::default() #(#settings)* #(.refused_with(#refusals))* #(.final_code(#codes))*
    }
}

fn counts(sources: &CountSources) -> Option<TokenStream> {
    let settings = [
        set("limit_header", sources.limit_header.as_ref()),
        set("remaining_header", sources.remaining_header.as_ref()),
        set("used_header", sources.used_header.as_ref()),
        set("reset_header", sources.reset_header.as_ref().map(time_header)),
        set("limit_at", sources.limit_at.as_ref()),
        set("remaining_at", sources.remaining_at.as_ref()),
        set("refill_at", sources.refill_at.as_ref()),
        set("rounded_to", sources.rounded_to.map(number)),
    ];
    (!sources.is_empty()).then(|| quote!(limiter::CountSources::default() #(#settings)*))
}

fn error_places(places: &ErrorPlaces) -> Option<TokenStream> {
    let usual = ErrorPlaces::default();
    let cases = places.cases.iter().map(|case| {
        let ErrorCase { at, is, .. } = case;
        let settings = [set("code", case.code.as_ref()), set("message", case.message.as_ref())];
        quote!(limiter::ErrorCase::new(#at, #is) #(#settings)*)
    });
    let settings = [
        set("code", (places.code != usual.code).then(|| array(&places.code))),
        set("message", (places.message != usual.message).then(|| array(&places.message))),
        set("wait", (places.wait != usual.wait).then(|| array(&places.wait))),
        set("wait_in_milliseconds", places.wait_in_milliseconds.then_some(true)),
        set("cases", (places.cases != usual.cases).then(|| array(cases))),
    ];
    (*places != usual).then(|| quote!(limiter::ErrorPlaces::default() #(#settings)*))
}

fn refusal(rule: &RefusalRule) -> TokenStream {
    let status = number(rule.status);
    let scope = rule.scope.map(variant);
    let settings = [
        set("when_limited", rule.when_limited.then_some(true)),
        set("code", rule.code.as_ref()),
        set("message", rule.message.as_ref()),
        set("value", rule.value.as_ref().map(|(place, text)| quote!(#place, #text))),
        set("bucket", rule.bucket.as_ref()),
        set("scope", scope.map(|scope| quote!(limiter::RefusalScope::#scope))),
    ];
    quote!(limiter::RefusalRule::status(#status) #(#settings)*)
}

fn time_header(TimeHeader { name, unit, .. }: &TimeHeader) -> TokenStream {
    let unit = set("unit", unit.map(variant).map(|unit| quote!(limiter::TimeUnit::#unit)));
    quote!(limiter::TimeHeader::new(#name) #unit)
}

fn host(Host { name, url, limit_headers, .. }: &Host) -> TokenStream {
    let silent = set("limit_headers", (!limit_headers).then_some(false));
    quote!(limiter::Host::new(#name, #url) #silent)
}

fn bucket(bucket: &Bucket) -> TokenStream {
    let name = &bucket.name;
    let limit = number(bucket.limit);
    let per = bucket.per.iter().map(|part| match part {
        KeyPart::Credential(name) => quote!(limiter::KeyPart::Credential(#name.into())),
        KeyPart::Param(name) => quote!(limiter::KeyPart::Param(#name.into())),
        KeyPart::Header(name) => quote!(limiter::KeyPart::Header(#name.into())),
        other => never_checked(other),
    });
    let burst = bucket.burst.map(|burst| match burst {
        Bucket::WHOLE_LIMIT => quote!(limiter::Bucket::WHOLE_LIMIT),
        burst => number(burst).into_token_stream(),
    });
    let settings = [
        set("window", bucket.window.map(duration)),
        set("burst", burst),
        set("concurrency", bucket.concurrency.map(number)),
        set("per", (!bucket.per.is_empty()).then(|| array(per))),
        set("counts", counts(&bucket.counts)),
        set_list("cost_at", &bucket.cost_at),
        set("needed_at", bucket.needed_at.as_ref()),
    ];
    let new =
        if bucket.is_unlimited() { quote!(unlimited(#name)) } else { quote!(new(#name, #limit)) };
    quote!(limiter::Bucket::#new #(#settings)*)
}

fn ceiling(Ceiling { name, scope, rates, host, .. }: &Ceiling) -> TokenStream {
    let rates = rates.iter().copied().map(rate);
    let scope = variant(scope);
    let host = set("host", host.as_ref());
    quote!(limiter::Ceiling::new(#name, limiter::Scope::#scope, [#(#rates),*]) #host)
}

pub(super) fn rate(rate: Rate) -> TokenStream {
    let limit = match rate.limit {
        Bucket::UNLIMITED => quote!(limiter::Bucket::UNLIMITED),
        limit => number(limit).into_token_stream(),
    };
    let window = duration(rate.window);
    quote!(limiter::Rate::new(#limit, #window))
}

fn cost(cost: &Cost) -> TokenStream {
    let units = number(cost.units);
    let steps = cost.steps.iter().map(|&(highest, units)| {
        let step = [highest, units].map(number);
        quote!((#(#step),*))
    });
    let settings = [
        set("items", cost.items.as_ref()),
        set_list("number", &cost.number),
        set_list("steps", steps),
        set_list("size", &cost.size),
        set("bytes_per_unit", (cost.bytes_per_unit > 1).then(|| number(cost.bytes_per_unit))),
        set_list("like", &cost.like),
        set_list("free_with", cost.free_with.iter().copied().map(number)),
    ];
    quote!(limiter::Cost::units(#units) #(#settings)*)
}

/// `.name([..])`, unless there are no items.
fn set_list(name: &str, items: impl IntoIterator<Item = impl ToTokens>) -> Option<TokenStream> {
    let items: Vec<_> = items.into_iter().collect();
    set(name, (!items.is_empty()).then(|| array(items)))
}

fn array(items: impl IntoIterator<Item = impl ToTokens>) -> TokenStream {
    let items = items.into_iter();
    quote!([#(#items),*])
}
