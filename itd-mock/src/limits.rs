//! The spec's buckets and ceilings, as the server enforces them.

use std::collections::HashMap;
use std::time::Duration;

use itd_limiter::{Bucket, KeyPart, RefusalScope, Route, Router, Scope};
use itd_runtime::Counting;

use crate::call::Call;
use crate::clock::Clock;
use crate::counter::Counter;
use crate::signals::{Announcement, Refusal, Reporter};
use crate::{Error, cost, sample};

/// Only the declarations are the limiter's. All counting is the mock's own, so each checks the other.
pub(crate) struct Limits {
    spec: itd_limiter::Limits,
    /// The index of each operation's route in the spec.
    routes: HashMap<String, usize>,
    /// For the requests that fit no operation.
    router: Router,
    pub(crate) reporter: Reporter,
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

/// What a call needs of one bucket's counter, and what it then takes.
struct Spending {
    bucket: usize,
    key: Key,
    needed: u32,
    units: u32,
}

impl Limits {
    pub(crate) fn new(spec: itd_limiter::Limits, clock: Clock) -> Self {
        let declared = spec.counting.and_then(|rule| rule.as_str().parse().ok());
        // An operation wins over a token URL of the same name, which comes later.
        let indexes = spec.routes.iter().enumerate().rev();
        let indexes = indexes.map(|(index, route)| (route.operation.clone(), index));
        Self {
            window: spec.window,
            routes: indexes.collect(),
            router: Router::new(&spec),
            reporter: Reporter::new(spec.signals.clone(), clock),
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
        let bucket = self.bucket(name)?;
        let now = self.clock.elapsed();
        let keys = if self.spec.buckets[bucket].is_unlimited() {
            Vec::new()
        } else if self.spec.buckets[bucket].per.is_empty() {
            let route = self.spec.routes.iter().find(|route| route.bucket == name);
            vec![Key::Bucket { bucket, host: self.host(route).to_owned(), parts: Vec::new() }]
        } else {
            self.counters.keys().filter(|key| key.bucket() == Some(bucket)).cloned().collect()
        };
        for key in keys {
            let counter = self.counter(key);
            let units = units.min(counter.left(now));
            if units > 0 {
                counter.spend_units(now, units);
            }
        }
        Ok(())
    }

    /// Charges a call to all its buckets if they have room, and says what is left of them.
    pub(crate) fn charge_buckets(
        &mut self,
        call: &Call,
        account: Option<&str>,
        said: &mut Announcement,
    ) -> Result<(), Refusal> {
        let route = self.route(call).cloned().unwrap_or(Route::unlisted(""));
        let all = self.spendings(call, &route, account);
        let now = self.clock.elapsed();
        let waits = all.iter().filter_map(|it| {
            let counter = self.counter(it.key.clone());
            (counter.left(now) < it.needed).then(|| counter.wait_for(now, it.needed))
        });
        let wait = waits.max();

        let host = self.host(Some(&route)).to_owned();
        let announces = self.spec.hosts.iter().any(|it| it.name == host && it.limit_headers);
        for Spending { bucket, key, needed, units } in all {
            if wait.is_none() {
                self.counter(key.clone()).spend_units(now, units);
                said.add(&self.spec.buckets[bucket].cost_at, units);
            }
            let bucket = &self.spec.buckets[bucket];
            said.add(&bucket.needed_at, needed);
            if announces {
                let window = self.scaled(bucket.window.unwrap_or(self.spec.window));
                let is_first = bucket.name == route.bucket;
                self.reporter.announce(bucket, is_first, &self.counters[&key], window, said);
                self.reporter.name(&route.bucket, &mut said.headers);
            }
        }
        let Some(wait) = wait else { return Ok(()) };
        self.refusals += 1;
        Err(Refusal { wait, scope: RefusalScope::Counter, bucket: Some(route.bucket) })
    }

    /// Whether the request fits one of the spec's `routes`, or an operation.
    pub(crate) fn has_route(&self, call: &Call) -> bool {
        self.route(call).is_some()
    }

    fn spendings(&self, call: &Call, route: &Route, account: Option<&str>) -> Vec<Spending> {
        let mut all = Vec::new();
        for (name, cost) in route.costs().filter(|_| self.buckets_on) {
            let Ok(index) = self.bucket(name) else { continue };
            let bucket = &self.spec.buckets[index];
            if bucket.is_unlimited() {
                continue;
            }
            let parts = bucket.per.iter().map(|part| key_part(part, call, route, account));
            let parts = parts.map(Option::unwrap_or_default).collect();
            let key = Key::Bucket { bucket: index, host: self.host(Some(route)).to_owned(), parts };
            // Where replies tell the true cost, a request turns out to take half of its estimate.
            let estimate = cost::units(call, cost);
            let units = if bucket.cost_at.is_empty() { estimate } else { estimate.div_ceil(2) };
            let needed = if bucket.needed_at.is_some() { estimate } else { units };
            let is_free = cost.free_with.contains(&sample::status(call).as_u16());
            all.push(Spending {
                bucket: index,
                key,
                needed,
                units: if is_free { 0 } else { units },
            });
        }
        all
    }

    /// Charges a call to all the ceilings of `account`, or of the address if that is `None`.
    /// If one is full it charges none.
    pub(crate) fn charge_ceilings(
        &mut self,
        call: &Call,
        account: Option<&str>,
    ) -> Result<(), Refusal> {
        if !self.ceilings_on {
            return Ok(());
        }
        let route = self.route(call);
        let mut keys = Vec::new();
        for (ceiling, facts) in self.spec.ceilings.iter().enumerate() {
            let covers_host = facts.host.as_deref() == Some(self.host(route));
            let covers = covers_host || route.is_some_and(|it| it.ceilings.contains(&facts.name));
            let scope = match account {
                Some(_) => RefusalScope::Action,
                None if covers_host => RefusalScope::Host,
                None => RefusalScope::Counter,
            };
            if covers && (facts.scope == Scope::Account) == account.is_some() {
                let key =
                    |rate| Key::Ceiling { ceiling, rate, account: account.map(str::to_owned) };
                keys.extend((0..facts.rates.len()).map(|rate| (key(rate), scope)));
            }
        }
        let now = self.clock.elapsed();
        let refusals = keys.iter().filter_map(|(key, scope)| {
            let counter = self.counter(key.clone());
            (counter.left(now) == 0).then(|| Refusal {
                wait: counter.wait(now),
                scope: *scope,
                bucket: None,
            })
        });
        if let Some(refusal) = refusals.max_by_key(|refusal| refusal.wait) {
            self.refusals += 1;
            return Err(refusal);
        }
        for (key, _) in keys {
            self.counter(key).spend(now);
        }
        Ok(())
    }

    /// Once a window, forgets the counters that are as good as new.
    pub(crate) fn sweep(&mut self) {
        let now = self.clock.elapsed();
        if now.saturating_sub(self.swept_at) >= self.window {
            self.swept_at = now;
            self.counters.retain(|_, counter| !counter.is_idle(now));
            self.counters.shrink_to_fit();
        }
    }

    fn counter(&mut self, key: Key) -> &mut Counter {
        let (counting, limit, window, burst) = match key {
            Key::Bucket { bucket, .. } => {
                let bucket = &self.spec.buckets[bucket];
                let window = bucket.window.unwrap_or(self.spec.window);
                match bucket.burst {
                    Some(Bucket::WHOLE_LIMIT) => (Counting::Token, bucket.limit, window, None),
                    burst => (self.counting, bucket.limit, window, burst),
                }
            }
            Key::Ceiling { ceiling, rate, .. } => {
                let rate = self.spec.ceilings[ceiling].rates[rate];
                (Counting::Sliding, rate.limit, rate.window, None)
            }
        };
        let window = self.scaled(window);
        self.counters.entry(key).or_insert_with(|| {
            let counter = Counter::new(counting, limit, window, self.phase);
            match burst {
                Some(size) => counter.burst(size),
                None => counter,
            }
        })
    }

    fn scaled(&self, window: Duration) -> Duration {
        let nanos = window.as_nanos().saturating_mul(self.window.as_nanos())
            / self.spec.window.as_nanos().max(1);
        Duration::from_nanos(nanos.try_into().unwrap_or(u64::MAX))
    }

    fn bucket(&self, name: &str) -> Result<usize, Error> {
        let index = self.spec.buckets.iter().position(|bucket| bucket.name == name);
        index.ok_or_else(|| Error::UnknownBucket(name.to_owned()))
    }

    /// A request for a token has a route and no operation, and so has one for the spec's `routes`.
    fn route(&self, call: &Call) -> Option<&Route> {
        let method = call.request.method.as_str();
        let path = call.request.uri.path();
        let fits = |it: &&Route| it.method == method && it.path.rsplit("/..").next() == Some(path);
        match call.route {
            Some(operation) => self.spec.routes.get(*self.routes.get(&operation.id)?),
            None => {
                let listed = || self.router.find(self.host(None), method, path);
                // No operation's id has a space.
                let is_operation = |it: &&Route| !it.operation.contains(' ');
                self.spec
                    .routes
                    .iter()
                    .find(fits)
                    .or_else(|| listed().filter(|it| !is_operation(it)))
            }
        }
    }

    /// The host of a route. An unknown path is on the first.
    fn host<'a>(&'a self, route: Option<&'a Route>) -> &'a str {
        let first = self.spec.hosts.first().map(|host| &host.name);
        route.and_then(|route| route.host.as_ref()).or(first).map_or("", |name| name)
    }
}

/// The value that picks one of a bucket's counters.
fn key_part(part: &KeyPart, call: &Call, route: &Route, account: Option<&str>) -> Option<String> {
    match part {
        // An account's quota outlasts its token.
        KeyPart::Credential(name) => match (call.credential(name), account) {
            (secret, Some(account)) if secret == call.token() || name == "account" => {
                Some(account.to_owned())
            }
            (secret, _) => secret,
        },
        KeyPart::Param(name) => match route.per.iter().find(|(key, _)| key == name) {
            Some((_, argument)) => call.argument(argument),
            None if call.route.is_some() => call.param(name).map(str::to_owned),
            None => {
                let mut in_path = route.parameters(call.request.uri.path()).into_iter();
                in_path.find(|(other, _)| other == name).map(|(_, value)| value)
            }
        },
        KeyPart::Header(name) => call.header(name).map(str::to_owned),
        _ => None,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn idle_counters_are_forgotten_and_busy_ones_kept() {
        let mut limits = Limits::new(crate::itd::blueprint().limits, Clock::start());
        let window = limits.window;
        limits.spend("feed", 1).unwrap();
        tokio::time::advance(window).await;
        limits.spend("search", 1).unwrap();
        limits.sweep();
        let kept: Vec<_> = limits.counters.keys().map(Key::bucket).collect();
        assert_eq!(kept, [limits.bucket("search").ok()]);
    }
}
