//! From an API's tables to the limiter's [`Limits`], and from its names back to the tables'.

use itd_limiter::{Bucket, Ceiling, Host, KeyPart, Limits, Signals, TimeHeader, TimeUnit};

use crate::table::{self, Api, Reset};

pub(super) fn of(api: &Api, urls: &[String]) -> Limits {
    let mut limits = Limits::new(api.name)
        .window(api.window)
        .retry_delays(api.retry_delays)
        .pacing(api.pacing)
        .signals(signals(api));
    limits.counting = api.counting;
    limits.hosts = api.hosts.iter().zip(urls).map(host).collect();
    limits.buckets = api.buckets.iter().map(bucket).collect();
    limits.ceilings = api.ceilings.iter().map(ceiling).collect();
    limits
}

/// The tables' copy of the name of a host, a ceiling or a bucket.
pub(super) fn declared_name(api: &Api, name: &str) -> &'static str {
    let mut names = (api.hosts.iter().map(|host| host.name))
        .chain(api.ceilings.iter().map(|ceiling| ceiling.name))
        .chain(api.buckets.iter().map(|bucket| bucket.name));
    names.find(|declared| *declared == name).unwrap_or_default()
}

fn host((declared, url): (&table::Host, &String)) -> Host {
    Host::new(declared.name, url).limit_headers(declared.limit_headers)
}

fn bucket(declared: &table::Bucket) -> Bucket {
    let per = declared.per.iter().map(|part| match *part {
        table::KeyPart::Credential(name) => KeyPart::Credential(name.to_owned()),
        table::KeyPart::Param(name) => KeyPart::Param(name.to_owned()),
    });
    let mut bucket = Bucket::new(declared.name, declared.limit).per(per.collect::<Vec<_>>());
    bucket.window = declared.window;
    bucket.burst = declared.burst;
    bucket.concurrency = declared.concurrency;
    bucket
}

fn ceiling(declared: &table::Ceiling) -> Ceiling {
    let mut ceiling = Ceiling::new(declared.name, declared.scope, declared.rates);
    ceiling.host = declared.host.map(str::to_owned);
    ceiling
}

fn signals(api: &Api) -> Signals {
    let reset = api.reset_header.map(|reset| match reset {
        Reset::Seconds(name) => TimeHeader::new(name).unit(TimeUnit::Seconds),
        Reset::Epoch(name) => TimeHeader::new(name).unit(TimeUnit::Epoch),
    });
    let mut signals = api.signals.map(|signals| signals()).unwrap_or_default();
    signals.limit_header = api.limit_header.map(str::to_owned).or(signals.limit_header);
    signals.remaining_header = api.remaining_header.map(str::to_owned).or(signals.remaining_header);
    signals.reset_header = reset.or(signals.reset_header);
    signals
}
