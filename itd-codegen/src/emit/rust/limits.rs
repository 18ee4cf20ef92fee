//! The limits, as the runtime's tables state them.

use itd_limiter::{
    Bucket, Ceiling, Cost, Host, KeyPart, Limits, RefusalStatus, Signals, TimeHeader, TimeUnit,
};
use proc_macro2::TokenStream;
use quote::quote;

use super::source::number;
use super::table::{duration, set, set_all, variant};
use crate::model::never_checked;

/// The setters of `table::Api`, apart from that of the ceilings.
pub(super) fn settings(limits: &Limits) -> TokenStream {
    let delays = limits.retry_delays.iter().copied().map(duration);
    let (pacing, counting) = (variant(limits.pacing), limits.counting.map(variant));
    let settings = [
        set("window", Some(duration(limits.window))),
        Some(signal_settings(&limits.signals)),
        set("retry_delays", Some(quote!(&[#(#delays),*]))),
        set("pacing", Some(quote!(itd_runtime::Pacing::#pacing))),
        set("counting", counting.map(|counting| quote!(itd_runtime::Counting::#counting))),
    ];
    quote!(#(#settings)*)
}

/// Programs read the table's three header fields, so those are set wherever they can say the same.
fn signal_settings(all: &Signals) -> TokenStream {
    let reset = all.reset_header.as_ref().and_then(|TimeHeader { name, unit, .. }| {
        let unit = unit.filter(|unit| matches!(unit, TimeUnit::Seconds | TimeUnit::Epoch));
        let unit = variant(unit?);
        Some(quote!(table::Reset::#unit(#name)))
    });
    let mut rest = all.clone();
    (rest.limit_header, rest.remaining_header) = (None, None);
    rest.reset_header.take_if(|_| reset.is_some());
    let settings = [
        set("limit_header", all.limit_header.as_ref()),
        set("remaining_header", all.remaining_header.as_ref()),
        set("reset_header", reset),
        set("signals", (rest != Signals::default()).then(|| signals(all))),
    ];
    quote!(#(#settings)*)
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
    let headers = [
        set("limit_header", signals.limit_header.as_ref()),
        set("remaining_header", signals.remaining_header.as_ref()),
        set("used_header", signals.used_header.as_ref()),
        set("reset_header", signals.reset_header.as_ref().map(time_header)),
        set("bucket_header", signals.bucket_header.as_ref()),
        set("wait_header", signals.wait_header.as_ref().map(time_header)),
        set("scope_header", scope_header),
    ];
    let refusals = signals.refused_with.iter().map(|refusal| {
        let (kind, status) = match *refusal {
            RefusalStatus::Always(status) => (quote!(Always), number(status)),
            RefusalStatus::WhenLimited(status) => (quote!(WhenLimited), number(status)),
            other => never_checked(other),
        };
        quote!(.refused_with(limiter::RefusalStatus::#kind(#status)))
    });
    let codes = &signals.final_codes;
    quote!(|| limiter::Signals::default() #(#headers)* #(#refusals)* #(.final_code(#codes))*)
}

fn time_header(TimeHeader { name, unit, .. }: &TimeHeader) -> TokenStream {
    let unit = set("unit", unit.map(variant).map(|unit| quote!(limiter::TimeUnit::#unit)));
    quote!(limiter::TimeHeader::new(#name) #unit)
}

pub(super) fn host(Host { name, url, limit_headers, .. }: &Host) -> TokenStream {
    let silent = set("limit_headers", (!limit_headers).then_some(false));
    quote!(table::Host::new(#name, #url) #silent)
}

pub(super) fn bucket(bucket: &Bucket) -> TokenStream {
    let (name, limit) = (&bucket.name, number(bucket.limit));
    let per = bucket.per.iter().map(|part| match part {
        KeyPart::Credential(name) => quote!(table::KeyPart::Credential(#name)),
        KeyPart::Param(name) => quote!(table::KeyPart::Param(#name)),
        other => never_checked(other),
    });
    let settings = [
        set("window", bucket.window.map(duration)),
        set("burst", bucket.burst.map(number)),
        set("concurrency", bucket.concurrency.map(number)),
        set_all("per", per),
    ];
    let new =
        if bucket.is_unlimited() { quote!(unlimited(#name)) } else { quote!(new(#name, #limit)) };
    quote!(table::Bucket::#new #(#settings)*)
}

pub(super) fn ceiling(Ceiling { name, scope, rates, host, .. }: &Ceiling) -> TokenStream {
    let rates = rates.iter().map(|rate| {
        let (limit, window) = (number(rate.limit), duration(rate.window));
        quote!(table::Rate::new(#limit, #window))
    });
    let (scope, host) = (variant(scope), set("host", host.as_ref()));
    quote!(table::Ceiling::new(#name, table::Scope::#scope, &[#(#rates),*]) #host)
}

pub(super) fn cost(cost: &Cost) -> TokenStream {
    match cost {
        Cost::Units(units) => {
            let units = number(*units);
            quote!(table::Cost::Units(#units))
        }
        Cost::Items(list) => quote!(table::Cost::Items(#list)),
        other => never_checked(other),
    }
}
