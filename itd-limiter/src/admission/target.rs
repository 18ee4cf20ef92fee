//! Which records a charge comes to: the limits with the options applied.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::named::CounterNames;
use super::{Class, Extent, Key, Kind};
use crate::counter::{Policy, Queueing};
use crate::limits::Name;
use crate::limits::{InvalidLimits, check, unknown};
use crate::time::{Time, duration, millis, scale, since_epoch};
use crate::{
    Bucket, Ceiling, Charge, DEFAULT_BUCKET, Host, KeyPart, Limits, Options, Pacing, Rate, Scope,
    lock,
};

/// Each name costs a queue and a record, so a program that makes names up must not go on for ever.
const MOST_CUSTOM_BUCKETS: usize = 1024;
/// Escaped in the parts of a key that users choose, so that no part can pose as two.
const KEY_PART: &AsciiSet = &CONTROLS.add(b'|').add(b'%');

/// The counter and the ceilings of a call.
#[derive(Debug, Clone)]
pub(crate) struct Target {
    pub host: usize,
    pub bucket: Arc<BucketTarget>,
    pub key: Key,
    /// The parameters in the key.
    pub label: Option<String>,
    /// The counter is one of many in its bucket, which come and go.
    pub is_keyed: bool,
    pub rule_key: Key,
    /// The last has no rates, and only takes a pause of the whole host.
    pub ceilings: Vec<CeilingTarget>,
    policy: Policy,
    /// What replies call the counter. It stands in the key in place of the bucket.
    name: Option<Arc<str>>,
}

#[derive(Debug)]
pub(crate) struct BucketTarget {
    pub name: String,
    pub concurrency: usize,
    /// The least time between two starts.
    pub gap: Duration,
    pub window: Duration,
    limit: AtomicU32,
    burst: Option<u32>,
    per: Vec<KeyPart>,
    names: CounterNames,
}

/// A ceiling that is off has no rates, and still takes an account's pause.
#[derive(Debug, Clone)]
pub(crate) struct CeilingTarget {
    pub name: Arc<str>,
    pub scope: Scope,
    pub extent: Extent,
    pub key: Key,
    pub rates: Arc<[Rate]>,
    /// How long a request matters to it. Others in the store may use the declared rates.
    pub memory: Time,
}

impl Target {
    pub(crate) fn policy(&self) -> Policy {
        Policy {
            rate: Rate::new(self.bucket.limit.load(Relaxed), self.bucket.window),
            ..self.policy
        }
    }

    /// The record that takes a pause of the whole host.
    pub(crate) fn host_pause_key(&self) -> &Key {
        self.ceilings.last().map_or(&self.key, |ceiling| &ceiling.key)
    }

    /// Notes what a reply to `operation` calls its counter.
    pub(crate) fn note_name(&self, operation: &str, name: &str) {
        self.bucket.names.note(self.host, operation, name, self.bucket.window);
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = (Kind, &Key)> {
        let ceilings = self.ceilings.iter().map(|ceiling| (Kind::Ceiling, &ceiling.key));
        [(Kind::Bucket, &self.key), (Kind::Rule, &self.rule_key)].into_iter().chain(ceilings)
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Self) -> bool {
        self.keys().eq(other.keys())
    }
}

/// Finds the target of each charge.
#[derive(Debug)]
pub(crate) struct Targets {
    pub limits: Limits,
    pub options: Options,
    hosts: Vec<HostTarget>,
    /// One for each declared ceiling, with the key of the address.
    ceilings: Vec<CeilingTarget>,
    buckets: Mutex<HashMap<String, Arc<BucketTarget>>>,
}

#[derive(Debug)]
struct HostTarget {
    /// What the keys of this host's records start with.
    prefix: String,
    key: Key,
    pause: CeilingTarget,
}

impl Targets {
    pub(crate) fn new(mut limits: Limits, options: Options) -> Result<Self, InvalidLimits> {
        if limits.hosts.is_empty() {
            limits.hosts.push(Host::new("api", ""));
        }
        for Host { url, .. } in &mut limits.hosts {
            url.truncate(url.trim_end_matches('/').len());
        }
        check(&limits, &options)?;
        let hosts = limits.hosts.iter().map(|Host { name, url, .. }| {
            let prefix = format!("{}|{name}|{url}", limits.name);
            let pause = CeilingTarget {
                name: name.as_str().into(),
                scope: Scope::Address,
                extent: Extent::Host,
                key: format!("{prefix}|pause|{}", escape(&options.address)).into(),
                rates: [].into(),
                memory: 0,
            };
            HostTarget { key: format!("{prefix}|rule").into(), prefix, pause }
        });
        let hosts = hosts.collect();
        let mut targets =
            Self { limits, options, hosts, ceilings: Vec::new(), buckets: Mutex::default() };
        let Limits { buckets, ceilings, .. } = &targets.limits;
        let buckets = buckets.iter().map(|b| (b.name.clone(), targets.bucket_like(&b.name, b)));
        (targets.buckets, targets.ceilings) =
            (Mutex::new(buckets.collect()), ceilings.iter().map(|c| targets.ceiling(c)).collect());
        Ok(targets)
    }

    pub(crate) fn find(&self, charge: &Charge) -> Result<Target, InvalidLimits> {
        let Self { limits, options, .. } = self;
        let host = match &charge.host {
            Some(name) => (limits.hosts.iter().position(|host| host.name == *name))
                .ok_or_else(|| unknown("host", name))?,
            None => 0,
        };
        let is_declared = |name: &&Name| limits.ceilings.iter().any(|c| c.name == **name);
        if let Some(name) = charge.ceilings.iter().find(|name| !is_declared(name)) {
            return Err(unknown("ceiling", name));
        }
        let (declared, keys) = (&limits.hosts[host], &self.hosts[host]);
        let bucket = self.bucket(if options.buckets { &charge.bucket } else { DEFAULT_BUCKET })?;

        let (mut owners, mut params) = (Vec::new(), Vec::new());
        for part in &bucket.per {
            match part {
                KeyPart::Credential(name) => {
                    owners
                        .push(escape(value(&charge.credentials, name).unwrap_or(&charge.account)));
                }
                KeyPart::Param(name) => params.extend(value(&charge.params, name)),
            }
        }
        params.extend(charge.key.as_deref().filter(|_| options.buckets));
        // A counter that is kept for no credential is kept for the address.
        let owner = if owners.is_empty() { escape(&options.address) } else { owners.join("/") };
        let (kind, label) = (if options.buckets { "bucket" } else { "host" }, params.join("/"));
        let key = format!("{}|{kind}|{}|{owner}|{label}", keys.prefix, escape(&bucket.name));

        let mut ceilings = self.ceilings(&charge.account, |ceiling| {
            ceiling.host.as_ref() == Some(&declared.name)
                || charge.ceilings.iter().any(|name| *name == ceiling.name)
        });
        ceilings.push(keys.pause.clone());
        let target = Target {
            host,
            key: key.into(),
            is_keyed: !owners.is_empty() || !label.is_empty(),
            label: (!label.is_empty()).then_some(label),
            rule_key: keys.key.clone(),
            ceilings,
            policy: self.policy(declared, &bucket),
            bucket,
            name: None,
        };
        Ok(self.renamed(&target, &charge.operation).unwrap_or(target))
    }

    /// What `class` has become, if replies have since put its operation on another counter.
    pub(crate) fn moved(&self, class: &Class) -> Option<Arc<Class>> {
        let target = self.renamed(&class.target, &class.operation)?;
        Some(Arc::new(Class { target, operation: class.operation.clone(), ..*class }))
    }

    fn renamed(&self, target: &Target, operation: &str) -> Option<Target> {
        self.limits.signals.bucket_header.as_ref().filter(|_| self.options.buckets)?;
        let share = !target.policy().rate.is_unlimited();
        let name = target.bucket.names.of(target.host, operation, share)?;
        if target.name.as_ref() == Some(&name) {
            return None;
        }
        let prefix = &self.hosts[target.host].prefix;
        let owner_and_label = target.key.strip_prefix(prefix.as_str())?.splitn(4, '|').nth(3)?;
        let key = format!("{prefix}|named|{}|{owner_and_label}", escape(&name)).into();
        Some(Target { key, is_keyed: true, name: Some(name), ..target.clone() })
    }

    /// The `wanted` ceilings over an account's calls.
    pub(crate) fn ceilings(
        &self,
        account: &str,
        wanted: impl Fn(&Ceiling) -> bool,
    ) -> Vec<CeilingTarget> {
        let all = self.limits.ceilings.iter().zip(&self.ceilings);
        let found =
            all.filter(|(ceiling, _)| wanted(ceiling)).filter_map(
                |(ceiling, target)| match ceiling.scope {
                    Scope::Account => Some(CeilingTarget {
                        key: self.ceiling_key(ceiling, account),
                        ..target.clone()
                    }),
                    Scope::Address => (!target.rates.is_empty()).then(|| target.clone()),
                },
            );
        found.collect()
    }

    pub(crate) fn retry_delays(&self) -> &[Duration] {
        self.options.retry_delays.as_ref().unwrap_or(&self.limits.retry_delays)
    }

    /// The least time between two starts on one host.
    pub(crate) fn host_gap(&self) -> Duration {
        gap(self.options.rps)
    }

    pub(crate) fn set_limit(&self, name: &str, limit: u32) -> Result<(), InvalidLimits> {
        let buckets = lock(&self.buckets);
        let bucket = buckets.get(name).ok_or_else(|| unknown("bucket", name))?;
        if limit == 0 {
            return Err(InvalidLimits("a limit must be above zero".to_owned()));
        }
        bucket.limit.store(limit, Relaxed);
        Ok(())
    }

    fn policy(&self, host: &Host, bucket: &BucketTarget) -> Policy {
        let Self { limits, options, .. } = self;
        let usual = match limits.pacing {
            // With no header to react to, it would not pace at all.
            Pacing::React if !host.limit_headers => Pacing::Adaptive,
            pacing => pacing,
        };
        let first_delay = self.retry_delays().first().copied().map_or(0, millis);
        Policy {
            pacing: options.pacing.unwrap_or(usual),
            queueing: if options.buckets {
                Queueing::PerBucket
            } else {
                Queueing::PerHost(first_delay)
            },
            rate: Rate::new(bucket.limit.load(Relaxed), bucket.window),
            burst: bucket.burst,
            reads_headers: host.limit_headers,
            counting: options.counting.or(limits.counting),
            window_start: options.window_start.map(since_epoch),
        }
    }

    fn bucket(&self, name: &str) -> Result<Arc<BucketTarget>, InvalidLimits> {
        let mut buckets = lock(&self.buckets);
        if let Some(bucket) = buckets.get(name) {
            return Ok(bucket.clone());
        }
        if buckets.len() >= self.limits.buckets.len() + MOST_CUSTOM_BUCKETS {
            return Err(InvalidLimits(format!(
                "there are already {MOST_CUSTOM_BUCKETS} custom buckets"
            )));
        }
        let like = self.limits.buckets.iter().min_by_key(|b| (b.name != DEFAULT_BUCKET, b.limit));
        let like = like.ok_or_else(|| unknown("bucket", name))?;
        let bucket = self.bucket_like(name, like);
        buckets.insert(name.to_owned(), bucket.clone());
        drop(buckets);
        if !self.options.custom_buckets && name != DEFAULT_BUCKET {
            tracing::warn!("the API has no bucket {name:?}; it gets the limit of {:?}", like.name);
        }
        Ok(bucket)
    }

    fn bucket_like(&self, name: &str, declared: &Bucket) -> Arc<BucketTarget> {
        let options = &self.options;
        let change = options.bucket_overrides.get(name).filter(|_| options.buckets);
        let change = change.copied().unwrap_or_default();
        let concurrency = (change.concurrency)
            .or(declared.concurrency.map(|count| count as usize))
            .or(options.bucket_concurrency);
        Arc::new(BucketTarget {
            name: name.to_owned(),
            concurrency: concurrency.filter(|_| options.buckets).unwrap_or(options.concurrency),
            gap: gap(change.rps),
            window: self.scale(declared.window.unwrap_or(self.limits.window)),
            limit: change.limit.unwrap_or(declared.limit).into(),
            burst: change.burst.or(declared.burst).filter(|_| options.buckets),
            per: if options.buckets { declared.per.clone() } else { Vec::new() },
            names: CounterNames::default(),
        })
    }

    fn ceiling(&self, declared: &Ceiling) -> CeilingTarget {
        let rates: Arc<[Rate]> = match self.options.ceiling_overrides.get(&declared.name) {
            Some(rates) => rates.as_slice().into(),
            None if !self.options.ceilings => [].into(),
            None => {
                declared.rates.iter().map(|r| Rate::new(r.limit, self.scale(r.window))).collect()
            }
        };
        let is_whole_host = declared.host.is_some() && declared.scope == Scope::Address;
        CeilingTarget {
            name: declared.name.as_str().into(),
            scope: declared.scope,
            extent: if is_whole_host { Extent::Host } else { Extent::Target },
            key: self.ceiling_key(declared, &self.options.address),
            memory: rates.iter().chain(&declared.rates).map(|rate| rate.span()).max().unwrap_or(0),
            rates,
        }
    }

    fn ceiling_key(&self, ceiling: &Ceiling, owner: &str) -> Key {
        format!("{}|ceiling|{}|{}", self.hosts[0].prefix, ceiling.name, escape(owner)).into()
    }

    fn scale(&self, declared: Duration) -> Duration {
        self.options.window.map_or(declared, |window| {
            duration(scale(millis(declared), millis(window), millis(self.limits.window)))
        })
    }
}

fn value<'a>(pairs: &'a [(Name, String)], name: &str) -> Option<&'a str> {
    pairs.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
}

fn gap(rps: Option<f64>) -> Duration {
    rps.map_or(Duration::ZERO, |rps| {
        Duration::try_from_secs_f64(rps.recip()).unwrap_or(Duration::MAX)
    })
}

fn escape(part: &str) -> String {
    utf8_percent_encode(part, KEY_PART).to_string()
}
