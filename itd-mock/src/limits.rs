//! The spec's buckets and ceilings, as the server enforces them.

use std::collections::HashMap;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue};
use itd_codegen::Blueprint;
use itd_codegen::blueprint::{KeyPart, Reset};
use itd_runtime::Counting;
use itd_runtime::table::DEFAULT_BUCKET;

use crate::Error;
use crate::call::Call;
use crate::clock::Clock;
use crate::counter::Counter;

pub(crate) struct Limits {
    spec: Blueprint,
    clock: Clock,
    /// What the spec's window has become; all other windows scale with it.
    window: Duration,
    counting: Counting,
    phase: Duration,
    pub(crate) buckets_on: bool,
    pub(crate) ceilings_on: bool,
    pub(crate) refusals: u64,
    counters: HashMap<Key, Counter>,
    swept_at: Duration,
}

/// Buckets, ceilings and rates are indexes into the spec.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Bucket { bucket: usize, host: String, parts: Vec<String> },
    Ceiling { ceiling: usize, rate: usize, account: Option<String> },
}

impl Limits {
    pub(crate) fn new(spec: Blueprint, clock: Clock) -> Self {
        let declared = spec.counting.as_ref().and_then(|name| name.parse().ok());
        Self {
            window: spec.window,
            spec,
            clock,
            counting: declared.unwrap_or(Counting::Token),
            phase: Duration::ZERO,
            buckets_on: true,
            ceilings_on: true,
            refusals: 0,
            counters: HashMap::new(),
            swept_at: Duration::ZERO,
        }
    }

    pub(crate) fn set_window(&mut self, window: Duration) {
        self.window = window;
        self.counters.clear();
    }

    pub(crate) fn set_counting(&mut self, counting: Counting, phase: Duration) {
        (self.counting, self.phase) = (counting, phase);
        self.counters.retain(|key, _| matches!(key, Key::Ceiling { .. }));
    }

    pub(crate) fn set_limit(&mut self, name: &str, limit: u32) -> Result<(), Error> {
        let bucket = self.bucket(name)?;
        self.spec.buckets[bucket].limit = limit;
        let in_use = self.counters.iter_mut().filter(|(key, _)| key.bucket() == Some(bucket));
        in_use.for_each(|(_, counter)| counter.set_limit(limit));
        Ok(())
    }

    /// Spends from the bucket's counter on its first host or, if it is keyed, from all in use.
    pub(crate) fn spend(&mut self, name: &str, units: u32) -> Result<(), Error> {
        let (bucket, now) = (self.bucket(name)?, self.clock.elapsed());
        let keys = if self.spec.buckets[bucket].per.is_empty() {
            let route = self.spec.routes.iter().find(|route| route.bucket == name);
            let host = route.map_or(self.first_host(), |route| &route.host).to_owned();
            vec![Key::Bucket { bucket, host, parts: Vec::new() }]
        } else {
            self.counters.keys().filter(|key| key.bucket() == Some(bucket)).cloned().collect()
        };
        for key in keys {
            let counter = self.counter(key);
            for _ in 0..units.min(counter.left(now)) {
                counter.spend(now);
            }
        }
        Ok(())
    }

    /// Charges a call to its bucket, and says whether it is admitted. Fills in the limit headers.
    pub(crate) fn charge_bucket(&mut self, call: &Call, headers: &mut HeaderMap) -> bool {
        let name = call.route.map_or(DEFAULT_BUCKET, |route| &route.bucket);
        let (true, Ok(bucket)) = (self.buckets_on, self.bucket(name)) else { return true };
        let part = |part: &KeyPart| match part {
            KeyPart::Credential(name) => call.credential(name),
            KeyPart::Param(name) => call.param(name),
            _ => None,
        };
        let per = self.spec.buckets[bucket].per.iter();
        let parts = per.map(|key| part(key).unwrap_or_default().to_owned()).collect();
        let host = call.route.map_or(self.first_host(), |route| &route.host).to_owned();
        let announces = self.spec.hosts.iter().any(|h| h.name == host && h.limit_headers);

        let (key, now) = (Key::Bucket { bucket, host, parts }, self.clock.elapsed());
        let admitted = self.counter(key.clone()).spend(now);
        self.refusals += u64::from(!admitted);
        if announces {
            self.announce(&self.counters[&key], now, headers);
        }
        admitted
    }

    /// Charges a call to all the ceilings of `account`, or of the address if that is `None`.
    /// If one is full it charges none, and says how many seconds remain until there is room.
    pub(crate) fn charge_ceilings(
        &mut self,
        call: &Call,
        account: Option<&str>,
    ) -> Result<(), u64> {
        if !self.ceilings_on {
            return Ok(());
        }
        let mut keys = Vec::new();
        for (ceiling, facts) in self.spec.ceilings.iter().enumerate() {
            let covers = match call.route {
                Some(route) => route.ceilings.contains(&facts.name),
                None => facts.host.as_deref() == Some(self.first_host()),
            };
            if covers && facts.per_account == account.is_some() {
                let key =
                    |rate| Key::Ceiling { ceiling, rate, account: account.map(str::to_owned) };
                keys.extend((0..facts.rates.len()).map(key));
            }
        }
        let now = self.clock.elapsed();
        let waits = keys.iter().filter_map(|key| {
            let counter = self.counter(key.clone());
            (counter.left(now) == 0).then(|| counter.wait(now))
        });
        if let Some(wait) = waits.max() {
            self.refusals += 1;
            return Err(whole_seconds(wait));
        }
        for key in keys {
            self.counter(key).spend(now);
        }
        Ok(())
    }

    /// Once a window, forgets the counters that are as good as new.
    pub(crate) fn sweep(&mut self) {
        let now = self.clock.elapsed();
        if now.saturating_sub(self.swept_at) >= self.window {
            self.swept_at = now;
            self.counters.retain(|_, counter| counter.left(now) < counter.limit());
            self.counters.shrink_to_fit();
        }
    }

    /// The names of the limit headers that the spec declares.
    pub(crate) fn header_names(&self) -> Vec<HeaderName> {
        let reset = match &self.spec.reset_header {
            Some(Reset::Seconds(name) | Reset::Epoch(name)) => Some(name),
            _ => None,
        };
        let names = [self.spec.limit_header.as_ref(), self.spec.remaining_header.as_ref(), reset];
        names.into_iter().flatten().flat_map(HeaderName::try_from).collect()
    }

    fn announce(&self, counter: &Counter, now: Duration, headers: &mut HeaderMap) {
        let reset = match &self.spec.reset_header {
            Some(Reset::Seconds(name)) => Some((name, whole_seconds(counter.reset(now)))),
            Some(Reset::Epoch(name)) => {
                let since_epoch = self.clock.since_epoch();
                Some((name, whole_seconds(since_epoch.saturating_add(counter.reset(now)))))
            }
            _ => None,
        };
        let limit = self.spec.limit_header.as_ref().zip(Some(counter.limit().into()));
        let remaining = self.spec.remaining_header.as_ref().zip(Some(counter.left(now).into()));
        for (name, value) in [limit, remaining, reset].into_iter().flatten() {
            if let Ok(name) = HeaderName::try_from(name) {
                headers.insert(name, HeaderValue::from(value));
            }
        }
    }

    fn counter(&mut self, key: Key) -> &mut Counter {
        let (counting, (limit, window)) = match key {
            Key::Bucket { bucket, .. } => {
                let bucket = &self.spec.buckets[bucket];
                (self.counting, (bucket.limit, bucket.window))
            }
            Key::Ceiling { ceiling, rate, .. } => {
                (Counting::Sliding, self.spec.ceilings[ceiling].rates[rate])
            }
        };
        let nanos = window.as_nanos().saturating_mul(self.window.as_nanos())
            / self.spec.window.as_nanos().max(1);
        let window = Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX));
        self.counters
            .entry(key)
            .or_insert_with(|| Counter::new(counting, limit, window, self.phase))
    }

    fn bucket(&self, name: &str) -> Result<usize, Error> {
        let index = self.spec.buckets.iter().position(|bucket| bucket.name == name);
        index.ok_or_else(|| Error::UnknownBucket(name.to_owned()))
    }

    fn first_host(&self) -> &str {
        self.spec.hosts.first().map_or("", |host| &host.name)
    }
}

impl Key {
    fn bucket(&self) -> Option<usize> {
        match self {
            Self::Bucket { bucket, .. } => Some(*bucket),
            Self::Ceiling { .. } => None,
        }
    }
}

/// Rounded up, so that a client that waits this long is admitted.
fn whole_seconds(wait: Duration) -> u64 {
    wait.as_secs().saturating_add(u64::from(wait.subsec_nanos() > 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn idle_counters_are_forgotten_and_busy_ones_kept() {
        let mut limits = Limits::new(crate::itd::blueprint(), Clock::start());
        let window = limits.window;
        limits.spend("feed", 1).unwrap();
        tokio::time::advance(window).await;
        limits.spend("search", 1).unwrap();
        limits.sweep();
        let kept: Vec<_> = limits.counters.keys().map(Key::bucket).collect();
        assert_eq!(kept, [limits.bucket("search").ok()]);
    }
}
