//! Which counters a charge comes to: the limits with the options applied.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::target::{BucketLimit, CeilingTarget};
use super::{BucketTarget, Class, CounterTarget, Extent, Key, Limit, Target};
use crate::counter::{Policy, Queueing};
use crate::limits::{DEFAULT_HOST, InvalidLimits, Name, check, unknown};
use crate::time::{duration, millis, scale, since_epoch};
use crate::{
    Bucket, Ceiling, Charge, DEFAULT_BUCKET, Host, KeyPart, Limits, Options, Pacing, Rate, Scope,
    lock,
};

/// Each name costs a queue and a record, so a program that makes names up must not go on for ever.
const MOST_CUSTOM_BUCKETS: usize = 1024;
/// High enough for quota to set the pace, and well within the 1,024 files that Linux lets a process open.
const DEFAULT_CONCURRENCY: usize = 500;
/// Escaped in the parts of a key that users choose, so that no part can pose as two.
const KEY_PART: &AsciiSet = &CONTROLS.add(b'|').add(b'%');

/// Finds the target of each charge.
#[derive(Debug)]
pub(crate) struct Targets {
    pub limits: Limits,
    pub options: Options,
    hosts: Vec<HostKeys>,
    /// One for each declared ceiling.
    ceilings: Vec<Arc<CeilingTarget>>,
    buckets: Mutex<HashMap<String, Arc<BucketTarget>>>,
}

#[derive(Debug)]
struct HostKeys {
    /// What the keys of this host's records start with.
    prefix: String,
    evidence: Key,
    pause: CounterTarget,
}

/// Which of a bucket's counters a charge is on.
struct Selection {
    /// Its credentials, or nothing if the counter is the address's.
    owners: Vec<String>,
    /// Its parameters and headers.
    label: String,
}

impl Targets {
    pub(crate) fn new(mut limits: Limits, options: Options) -> Result<Self, InvalidLimits> {
        if limits.hosts.is_empty() {
            limits.hosts.push(Host::new(DEFAULT_HOST, ""));
        }
        for Host { url, .. } in &mut limits.hosts {
            url.truncate(url.trim_end_matches('/').len());
        }
        check(&limits, &options)?;
        let hosts = limits.hosts.iter().map(|it| HostKeys::new(&limits, it, &options)).collect();
        let mut targets =
            Self { limits, options, hosts, ceilings: Vec::new(), buckets: Mutex::default() };
        targets.ceilings = targets.limits.ceilings.iter().map(|it| targets.ceiling(it)).collect();
        for bucket in &targets.limits.buckets {
            let target = targets.bucket_like(&bucket.name, bucket);
            lock(&targets.buckets).insert(bucket.name.clone(), target);
        }
        Ok(targets)
    }

    pub(crate) fn find(&self, charge: &Charge) -> Result<Target, InvalidLimits> {
        let host = self.host_index(charge)?;
        let name = if self.options.buckets { &charge.bucket } else { DEFAULT_BUCKET };
        let bucket = self.bucket(name)?;
        let policy = self.policy(host, &bucket);
        let selection = self.select(&bucket, charge);

        let first = self.bucket_counter(host, &bucket, policy, &selection);
        let key = first.key.clone();
        let mut counters = vec![first];
        for (name, _) in &charge.also {
            self.limits.find_bucket(name).ok_or_else(|| unknown("bucket", name))?;
            if self.options.buckets && *name != bucket.name {
                counters.push(self.further_counter(host, &self.bucket(name)?, charge));
            }
        }
        counters.extend(self.ceilings_over(host, charge)?);
        counters.push(self.hosts[host].pause.clone());

        let target = Target {
            host,
            counters,
            evidence_key: self.hosts[host].evidence.clone(),
            key,
            bucket,
            is_keyed: !selection.owners.is_empty() || !selection.label.is_empty(),
            label: Some(selection.label).filter(|label| !label.is_empty()),
            name: None,
            policy,
        };
        Ok(self.renamed(&target, &charge.operation).unwrap_or(target))
    }

    /// What `class` has become, if replies have since put its operation on another counter.
    pub(crate) fn moved(&self, class: &Class) -> Option<Arc<Class>> {
        let target = self.renamed(&class.target, &class.operation)?;
        Some(Arc::new(Class {
            target,
            account: class.account.clone(),
            operation: class.operation.clone(),
            ..*class
        }))
    }

    /// The counters of the `wanted` ceilings, for an account's calls.
    pub(crate) fn ceilings(
        &self,
        account: &str,
        wanted: impl Fn(&Ceiling) -> bool,
    ) -> Vec<CounterTarget> {
        let mut counters = Vec::new();
        for (declared, ceiling) in self.limits.ceilings.iter().zip(&self.ceilings) {
            // An account's ceiling that is off is still needed for its pause.
            let is_needed = declared.scope == Scope::Account || !ceiling.rates.is_empty();
            if !is_needed || !wanted(declared) {
                continue;
            }
            let (owner, extent) = match declared.scope {
                Scope::Account => (account, Extent::Target),
                Scope::Address if declared.host.is_some() => (&*self.options.address, Extent::Host),
                Scope::Address => (&*self.options.address, Extent::Target),
            };
            let key =
                format!("{}|ceiling|{}|{}", self.hosts[0].prefix, declared.name, escape(owner));
            let limit = Limit::Ceiling(ceiling.clone());
            counters.push(CounterTarget { key: key.into(), limit, scope: declared.scope, extent });
        }
        counters
    }

    pub(crate) fn retry_delays(&self) -> &[Duration] {
        self.options.retry_delays.as_ref().unwrap_or(&self.limits.retry_delays)
    }

    /// The most requests in flight to one host. A bucket's own figure holds unless one is stated.
    pub(crate) fn host_concurrency(&self) -> usize {
        self.stated_host_concurrency().unwrap_or_else(|| {
            let declared =
                self.limits.buckets.iter().filter_map(|it| Some(it.concurrency? as usize));
            let changed = self.options.bucket_overrides.values().filter_map(|it| it.concurrency);
            let all = declared.chain(changed).chain(self.options.bucket_concurrency);
            all.max().unwrap_or(0).max(DEFAULT_CONCURRENCY)
        })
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

    fn host_index(&self, charge: &Charge) -> Result<usize, InvalidLimits> {
        let Some(name) = &charge.host else { return Ok(0) };
        let index = self.limits.hosts.iter().position(|host| host.name == *name);
        index.ok_or_else(|| unknown("host", name))
    }

    fn ceilings_over(
        &self,
        host: usize,
        charge: &Charge,
    ) -> Result<Vec<CounterTarget>, InvalidLimits> {
        let is_declared = |name: &&Name| self.limits.ceilings.iter().any(|it| it.name == **name);
        if let Some(name) = charge.ceilings.iter().find(|name| !is_declared(name)) {
            return Err(unknown("ceiling", name));
        }
        Ok(self.ceilings(&charge.account, |ceiling| {
            ceiling.host.as_ref() == Some(&self.limits.hosts[host].name)
                || charge.ceilings.iter().any(|name| *name == ceiling.name)
        }))
    }

    fn select(&self, bucket: &BucketTarget, charge: &Charge) -> Selection {
        let mut owners = Vec::new();
        let mut params = Vec::new();
        if self.options.buckets {
            for part in &bucket.declared.per {
                match part {
                    KeyPart::Credential(name) => {
                        owners.push(escape(
                            value(&charge.credentials, name).unwrap_or(&charge.account),
                        ));
                    }
                    KeyPart::Param(name) => params.extend(value(&charge.params, name)),
                    KeyPart::Header(name) => {
                        params.extend(value(&charge.headers, &name.to_ascii_lowercase()));
                    }
                }
            }
            params.extend(charge.key.as_deref());
        }
        Selection { owners, label: params.join("/") }
    }

    fn bucket_counter(
        &self,
        host: usize,
        bucket: &Arc<BucketTarget>,
        policy: Policy,
        Selection { owners, label }: &Selection,
    ) -> CounterTarget {
        let (scope, owner) = match owners.as_slice() {
            [] => (Scope::Address, escape(&self.options.address)),
            owners => (Scope::Account, owners.join("/")),
        };
        let prefix = &self.hosts[host].prefix;
        let kind = if self.options.buckets { "bucket" } else { "host" };
        let key = format!("{prefix}|{kind}|{}|{owner}|{label}", escape(&bucket.name)).into();
        let limit =
            BucketLimit { bucket: bucket.clone(), policy, has_parameters: !label.is_empty() };
        CounterTarget { key, limit: Limit::Bucket(limit), scope, extent: Extent::Bucket }
    }

    /// The counter of a bucket beside the call's first. Only its own sources tell of it, and the
    /// modes that react to a count would not keep it at all without one.
    fn further_counter(
        &self,
        host: usize,
        bucket: &Arc<BucketTarget>,
        charge: &Charge,
    ) -> CounterTarget {
        let first = self.policy(host, bucket);
        let policy = Policy {
            pacing: if first.pacing == Pacing::Off { Pacing::Off } else { Pacing::Adaptive },
            reads_counts: first.reads_counts && !bucket.declared.counts.is_empty(),
            starts_slowly: false,
            ..first
        };
        let counter = self.bucket_counter(host, bucket, policy, &self.select(bucket, charge));
        CounterTarget { extent: Extent::Target, ..counter }
    }

    fn renamed(&self, target: &Target, operation: &str) -> Option<Target> {
        self.limits.signals.bucket_header.as_ref().filter(|_| self.options.buckets)?;
        let shares_limit = !target.policy().rate.is_unlimited();
        let name = target.bucket.names.of(target.host, operation, shares_limit)?;
        if target.name.as_ref() == Some(&name) {
            return None;
        }
        let prefix = &self.hosts[target.host].prefix;
        let owner_and_label = target.key.strip_prefix(prefix.as_str())?.splitn(4, '|').nth(3)?;
        let key: Key = format!("{prefix}|named|{}|{owner_and_label}", escape(&name)).into();
        let mut renamed =
            Target { key: key.clone(), is_keyed: true, name: Some(name), ..target.clone() };
        renamed.counters[0].key = key;
        Some(renamed)
    }

    fn policy(&self, host: usize, bucket: &BucketTarget) -> Policy {
        let Self { limits, options, .. } = self;
        let reads_counts = limits.hosts[host].limit_headers;
        let usual = match limits.pacing {
            // With no header to react to, it would not pace at all.
            Pacing::React if !reads_counts => Pacing::Adaptive,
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
            reads_counts,
            guesses_window: bucket.declared.is_unlimited() && bucket.declared.window.is_none(),
            starts_slowly: reads_counts && !bucket.has_stated_concurrency,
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
            let message = format!("there are already {MOST_CUSTOM_BUCKETS} custom buckets");
            return Err(InvalidLimits(message));
        }
        let like = self.limits.buckets.iter().min_by_key(|b| (b.name != DEFAULT_BUCKET, b.limit));
        let like = like.ok_or_else(|| unknown("bucket", name))?;
        let bucket = self.bucket_like(name, like);
        buckets.insert(name.to_owned(), bucket.clone());
        drop(buckets);
        if self.options.bucket_rule.is_none() && name != DEFAULT_BUCKET {
            tracing::warn!("the API has no bucket {name:?}; it gets the limit of {:?}", like.name);
        }
        Ok(bucket)
    }

    fn bucket_like(&self, name: &str, declared: &Bucket) -> Arc<BucketTarget> {
        let options = &self.options;
        let change = options.bucket_overrides.get(name).filter(|_| options.buckets);
        let change = change.copied().unwrap_or_default();
        let own_concurrency = (change.concurrency)
            .or(declared.concurrency.map(|count| count as usize))
            .or(options.bucket_concurrency)
            .filter(|_| options.buckets);
        Arc::new(BucketTarget {
            name: name.to_owned(),
            declared: declared.clone(),
            concurrency: own_concurrency.unwrap_or_else(|| self.host_concurrency()),
            has_stated_concurrency: own_concurrency.or(self.stated_host_concurrency()).is_some(),
            gap: gap(change.rps),
            window: self.scale(declared.window.unwrap_or(self.limits.window)),
            limit: change.limit.unwrap_or(declared.limit).into(),
            burst: change.burst.or(declared.burst).filter(|_| options.buckets),
            names: Default::default(),
            prices: Default::default(),
        })
    }

    fn stated_host_concurrency(&self) -> Option<usize> {
        self.options.concurrency.or(self.limits.concurrency.map(|count| count as usize))
    }

    fn ceiling(&self, declared: &Ceiling) -> Arc<CeilingTarget> {
        let scaled = |rate: &Rate| Rate::new(rate.limit, self.scale(rate.window));
        let rates = match self.options.ceiling_overrides.get(&declared.name) {
            Some(rates) => rates.clone(),
            None if self.options.ceilings => declared.rates.iter().map(scaled).collect(),
            None => Vec::new(),
        };
        let memory =
            rates.iter().chain(&declared.rates).map(|rate| rate.window_ms()).max().unwrap_or(0);
        Arc::new(CeilingTarget { name: declared.name.clone(), rates, memory })
    }

    fn scale(&self, declared: Duration) -> Duration {
        self.options.window.map_or(declared, |window| {
            duration(scale(millis(declared), millis(window), millis(self.limits.window)))
        })
    }
}

impl HostKeys {
    fn new(limits: &Limits, Host { name, url, .. }: &Host, options: &Options) -> Self {
        let prefix = format!("{}|{name}|{url}", limits.name);
        let no_limit = CeilingTarget { name: name.clone(), rates: Vec::new(), memory: 0 };
        let pause = CounterTarget {
            key: format!("{prefix}|pause|{}", escape(&options.address)).into(),
            limit: Limit::Ceiling(Arc::new(no_limit)),
            scope: Scope::Address,
            extent: Extent::Host,
        };
        Self { evidence: format!("{prefix}|rule").into(), prefix, pause }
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
