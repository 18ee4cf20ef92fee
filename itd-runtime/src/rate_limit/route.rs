//! Which counters a call is charged to: the spec's tables with the options applied.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::options::RateLimitOptions;
use crate::pacer::Policy;
use crate::table::{Api, Bucket, Ceiling, DEFAULT_BUCKET, Endpoint, KeyPart, Rate, Scope};
use crate::time::{millis, since_epoch};
use crate::{Client, Error, Pacing, lock};

/// Each name costs a queue and a record, so a rule that makes names up must not run for ever.
const CUSTOM_BUCKETS: usize = 1024;
/// Escaped in the parts of a key that users choose, so that no part can pose as two.
const KEY_PART: &AsciiSet = &CONTROLS.add(b'|').add(b'%');

/// The name of a record in the ledger and in a store.
pub(super) type Key = Arc<str>;

/// A call, as far as the limiter cares.
pub(crate) struct Target<'a> {
    pub client: &'a Client,
    pub endpoint: &'static Endpoint,
    pub host: usize,
    /// The bucket that the caller or a custom rule named.
    pub bucket: Option<&'a str>,
    pub params: &'a [(&'static str, String)],
}

/// The counter and the ceilings of a call.
pub(crate) struct Route {
    pub(super) host: usize,
    pub(super) bucket: Arc<BucketRule>,
    pub(super) key: Key,
    /// The path parameters in the key. Counters that have some come and go.
    pub(super) params: Option<String>,
    pub(super) evidence: Key,
    pub(super) ceilings: Vec<Cover>,
    policy: Policy,
}

pub(super) struct BucketRule {
    pub name: String,
    pub concurrency: usize,
    /// The least time between two starts.
    pub gap: Duration,
    pub window: Duration,
    limit: AtomicU32,
    per: &'static [KeyPart],
}

/// A ceiling over a route. One that is off has no rates, and still takes an account's pause.
pub(super) struct Cover {
    pub ceiling: &'static Ceiling,
    pub key: Key,
    pub rates: Arc<[Rate]>,
}

impl Route {
    pub(super) fn policy(&self) -> Policy {
        Policy { limit: self.bucket.limit.load(Relaxed), ..self.policy }
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &Key> {
        [&self.key, &self.evidence].into_iter().chain(self.ceilings.iter().map(|cover| &cover.key))
    }
}

pub(super) struct Rules {
    pub api: &'static Api,
    pub options: RateLimitOptions,
    pub hosts: Vec<HostRule>,
    pub retry_delays: Vec<Duration>,
    /// The least time between two starts on one host.
    pub gap: Duration,
    buckets: Mutex<HashMap<String, Arc<BucketRule>>>,
    ceilings: Vec<(&'static Ceiling, Arc<[Rate]>)>,
}

pub(super) struct HostRule {
    pub url: String,
    /// What the keys of this host's records start with.
    prefix: String,
    evidence: Key,
}

impl Rules {
    pub(super) fn new(
        api: &'static Api,
        urls: &[String],
        options: RateLimitOptions,
    ) -> Result<Self, Error> {
        check(api, &options)?;
        let hosts = api.hosts.iter().zip(urls).map(|(host, url)| {
            let prefix = format!("{}|{}|{url}", api.name, host.name);
            HostRule { url: url.clone(), evidence: format!("{prefix}|rule").into(), prefix }
        });
        let mut rules = Self {
            api,
            hosts: hosts.collect(),
            retry_delays: options.retry_delays.clone().unwrap_or_else(|| api.retry_delays.to_vec()),
            gap: gap(options.rps),
            buckets: Mutex::default(),
            ceilings: Vec::new(),
            options,
        };
        rules.ceilings = api.ceilings.iter().map(|c| (c, rules.rates(c))).collect();
        let declared =
            api.buckets.iter().map(|b| (b.name.to_owned(), rules.bucket_rule(b.name, b)));
        rules.buckets = Mutex::new(declared.collect());
        Ok(rules)
    }

    pub(super) fn route(&self, target: &Target<'_>) -> Result<Route, Error> {
        let Target { client, endpoint, host, .. } = *target;
        let (options, rule, declared) = (&self.options, &self.hosts[host], &self.api.hosts[host]);
        let name = target.bucket.unwrap_or(endpoint.bucket);
        let bucket = self.bucket(if options.buckets { name } else { DEFAULT_BUCKET })?;

        let (mut owner, mut params) = (Vec::new(), Vec::new());
        for part in bucket.per {
            match *part {
                KeyPart::Credential(name) => owner.push(match client.credential(name) {
                    Some(secret) => secret.digest(),
                    None => escape(&client.account()),
                }),
                KeyPart::Param(name) => {
                    params.extend(target.params.iter().find(|p| p.0 == name).map(|p| p.1.as_str()));
                }
            }
        }
        // A counter that is kept for no credential is kept for the address.
        let owner = if owner.is_empty() { escape(&options.address) } else { owner.join("/") };
        let kind = if options.buckets { "bucket" } else { "host" };
        let params = params.join("/");
        let key = format!("{}|{kind}|{}|{owner}|{params}", rule.prefix, escape(&bucket.name));

        let covers =
            |c: &Ceiling| c.host == Some(declared.name) || endpoint.ceilings.contains(&c.name);
        let has_headers = declared.limit_headers && self.api.remaining_header.is_some();
        let usual = match self.api.pacing {
            // With no header to react to, it would not pace at all.
            Pacing::React if !declared.limit_headers => Pacing::Adaptive,
            pacing => pacing,
        };
        let first_rung = || self.retry_delays.first().copied().map_or(0, millis);
        Ok(Route {
            host,
            key: key.into(),
            params: (!params.is_empty()).then_some(params),
            evidence: rule.evidence.clone(),
            ceilings: self.covers(client, covers),
            policy: Policy {
                pacing: options.pacing.unwrap_or(usual),
                limit: 1,
                window: millis(bucket.window),
                has_headers,
                counting: options.counting.or(self.api.counting),
                window_start: options.window_start.map(since_epoch),
                exhausted_pause: (!options.buckets).then(first_rung),
            },
            bucket,
        })
    }

    pub(super) fn covers(&self, client: &Client, wanted: impl Fn(&Ceiling) -> bool) -> Vec<Cover> {
        let cover = |(ceiling, rates): &(&'static Ceiling, Arc<[Rate]>)| {
            let owner = match ceiling.scope {
                Scope::Account => client.account(),
                Scope::Address if rates.is_empty() => return None,
                Scope::Address => self.options.address.clone(),
            };
            let prefix = &self.hosts.first()?.prefix;
            let key = format!("{prefix}|ceiling|{}|{}", ceiling.name, escape(&owner)).into();
            Some(Cover { ceiling, key, rates: rates.clone() })
        };
        self.ceilings.iter().filter(|(ceiling, _)| wanted(ceiling)).filter_map(cover).collect()
    }

    pub(super) fn set_limit(&self, name: &str, limit: u32) -> Result<(), Error> {
        let buckets = lock(&self.buckets);
        let bucket = buckets.get(name).ok_or_else(|| unknown("bucket", name))?;
        if limit == 0 {
            return Err(Error::config("a limit must be above zero"));
        }
        bucket.limit.store(limit, Relaxed);
        Ok(())
    }

    fn bucket(&self, name: &str) -> Result<Arc<BucketRule>, Error> {
        let mut buckets = lock(&self.buckets);
        if let Some(bucket) = buckets.get(name) {
            return Ok(bucket.clone());
        }
        if buckets.len() >= self.api.buckets.len() + CUSTOM_BUCKETS {
            return Err(Error::config(format!(
                "there are already {CUSTOM_BUCKETS} custom buckets"
            )));
        }
        let declared = || self.api.buckets.iter();
        let like =
            declared().find(|b| b.name == DEFAULT_BUCKET).or(declared().min_by_key(|b| b.limit));
        let rule = self.bucket_rule(name, like.ok_or_else(|| unknown("bucket", name))?);
        Ok(buckets.entry(name.to_owned()).or_insert(rule).clone())
    }

    fn bucket_rule(&self, name: &str, declared: &Bucket) -> Arc<BucketRule> {
        let options = &self.options;
        let change = options.bucket_overrides.get(name).filter(|_| options.buckets);
        let change = change.copied().unwrap_or_default();
        let concurrency = (change.concurrency)
            .or(declared.concurrency.map(|count| count as usize))
            .or(options.bucket_concurrency);
        Arc::new(BucketRule {
            name: name.to_owned(),
            concurrency: concurrency.filter(|_| options.buckets).unwrap_or(options.concurrency),
            gap: gap(change.rps),
            window: self.scale(declared.window.unwrap_or(self.api.window)),
            limit: change.limit.unwrap_or(declared.limit).into(),
            per: if options.buckets { declared.per } else { &[] },
        })
    }

    fn rates(&self, ceiling: &Ceiling) -> Arc<[Rate]> {
        match self.options.ceiling_overrides.get(ceiling.name) {
            Some(rates) => rates.as_slice().into(),
            None if !self.options.ceilings => [].into(),
            None => {
                ceiling.rates.iter().map(|r| Rate::new(r.limit, self.scale(r.window))).collect()
            }
        }
    }

    fn scale(&self, declared: Duration) -> Duration {
        let Some(window) = self.options.window else { return declared };
        let scaled = u128::from(millis(declared)) * u128::from(millis(window));
        let scaled = scaled.div_ceil(millis(self.api.window).max(1).into());
        Duration::from_millis(scaled.try_into().unwrap_or(u64::MAX))
    }
}

fn check(api: &Api, options: &RateLimitOptions) -> Result<(), Error> {
    for name in options.bucket_overrides.keys() {
        if options.bucket.is_none() && api.buckets.iter().all(|bucket| bucket.name != name) {
            return Err(unknown("bucket", name));
        }
    }
    for name in options.ceiling_overrides.keys() {
        if api.ceilings.iter().all(|ceiling| ceiling.name != name) {
            return Err(unknown("ceiling", name));
        }
    }
    let changes = || options.bucket_overrides.values();
    let rates = || options.ceiling_overrides.values().flatten();
    let mut slots = changes().map(|c| c.concurrency).chain([options.bucket_concurrency]).flatten();
    let mut rps = changes().map(|change| change.rps).chain([options.rps]).flatten();
    let faults = [
        ("concurrency", options.concurrency == 0 || slots.any(|slots| slots == 0)),
        ("rps", rps.any(|rps| rps.is_nan() || rps <= 0.0)),
        ("a limit", changes().any(|c| c.limit == Some(0)) || rates().any(|r| r.limit == 0)),
        ("a window", rates().map(|r| r.window).chain(options.window).any(|w| w.is_zero())),
    ];
    match faults.iter().find(|(_, wrong)| *wrong) {
        Some((what, _)) => Err(Error::config(format!("{what} must be above zero"))),
        None => Ok(()),
    }
}

fn unknown(what: &str, name: &str) -> Error {
    Error::config(format!("the API has no {what} {name:?}"))
}

fn gap(rps: Option<f64>) -> Duration {
    rps.map_or(Duration::ZERO, |rps| {
        Duration::try_from_secs_f64(rps.recip()).unwrap_or(Duration::MAX)
    })
}

fn escape(part: &str) -> String {
    utf8_percent_encode(part, KEY_PART).to_string()
}
