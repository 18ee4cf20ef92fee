//! An opt-in cache for reads.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{FutureExt, WeakShared};
use http::{HeaderName, HeaderValue, Uri};
use tokio::time::Instant;

use crate::request::{Job, Plan};
use crate::table::{KeyPart, RetryClass};
use crate::{BoxFuture, Error, Priority, Reply, Secret, lock, time};

/// Keeps successful reads for a while, and lets identical reads in flight share one request.
///
/// A reply is served only to the same account and credentials. A write empties the cache; where
/// the API counts quota by a path parameter, such as a session, it empties that session's part.
#[derive(Debug, Clone)]
#[must_use]
pub struct CacheOptions {
    lifetime: Duration,
    capacity: usize,
    only: Option<Vec<String>>,
}

impl CacheOptions {
    /// Keeps every read for `lifetime`. With zero, only reads in flight are shared.
    pub fn new(lifetime: Duration) -> Self {
        Self { lifetime, capacity: 1000, only: None }
    }

    /// The most replies that are kept: 1000. The oldest go first.
    pub fn capacity(self, capacity: usize) -> Self {
        Self { capacity, ..self }
    }

    /// Keeps the replies of these operations only.
    pub fn only(self, operations: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let ids = operations.into_iter().map(|id| id.as_ref().to_owned());
        Self { only: Some(ids.collect()), ..self }
    }
}

#[derive(Clone)]
pub(crate) struct Cache(Arc<(CacheOptions, Mutex<Entries>)>);

/// The values of the path parameters that counters are kept for.
type Group = Vec<String>;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    operation: &'static str,
    account: String,
    credentials: Vec<(&'static str, Secret)>,
    uri: Uri,
    headers: Box<[(HeaderName, HeaderValue)]>,
    body: Option<Bytes>,
}

/// How a call waits: its `max_wait` and its priority.
type Terms = (Option<Duration>, Priority);

enum Entry {
    /// Weak, so that the request is dropped with its last caller.
    Loading(WeakShared<BoxFuture<'static, Result<Reply, Error>>>, Terms),
    Ready(Reply, Instant),
}

#[derive(Default)]
struct Entries {
    groups: HashMap<Group, HashMap<Key, (u64, Entry)>>,
    /// Stored replies, oldest first, with their expiry.
    order: VecDeque<(Instant, Slot)>,
    next_id: u64,
}

/// Where one request's reply belongs. The id tells it from a later request's.
#[derive(Clone)]
struct Slot {
    group: Group,
    key: Key,
    id: u64,
}

impl Cache {
    pub(crate) fn new(options: CacheOptions) -> Self {
        Self(Arc::new((options, Mutex::default())))
    }

    pub(crate) async fn run(self, job: Box<Job>) -> Result<Reply, Error> {
        if let Some(_write) = self.during_write(&job.plan) {
            return job.reply().await;
        }
        let options = &self.0.0;
        let listed =
            options.only.as_ref().is_none_or(|ids| ids.iter().any(|id| id == job.plan.endpoint.id));
        if !job.plan.is_cacheable() || !listed {
            return job.reply().await;
        }
        self.read(group_of(&job.plan), job).await
    }

    /// If `plan` is a write, forgets what it may change: now, and again when the result is dropped,
    /// since a read in between may show either state.
    pub(crate) fn during_write(&self, plan: &Plan) -> Option<impl Send + use<>> {
        (plan.class != RetryClass::Safe).then(|| {
            let (cache, group) = (self.clone(), group_of(plan));
            let forget = move || lock(&cache.0.1).invalidate(&group);
            forget();
            Defer(forget)
        })
    }

    fn read(&self, group: Group, job: Box<Job>) -> BoxFuture<'static, Result<Reply, Error>> {
        let key = Key {
            operation: job.plan.endpoint.id,
            account: job.plan.client.account(),
            credentials: job.plan.client.proofs(),
            uri: job.plan.uri.clone(),
            headers: job.plan.headers.clone(),
            body: job.plan.plain_body(),
        };
        let terms = (job.patience(), job.priority());
        let mut entries = lock(&self.0.1);
        entries.evict(self.0.0.capacity);
        match entries.groups.get(&group).and_then(|group| group.get(&key)).filter(|_| !job.fresh) {
            Some((_, Entry::Ready(reply, expires))) if Instant::now() < *expires => {
                return Box::pin(std::future::ready(Ok(reply.clone())));
            }
            // A call on other terms would be bound by the wrong ones.
            Some((_, Entry::Loading(request, theirs))) if *theirs == terms => {
                if let Some(request) = request.upgrade() {
                    return request.boxed();
                }
            }
            _ => {}
        }
        entries.next_id += 1;
        let slot = Slot { group: group.clone(), key: key.clone(), id: entries.next_id };
        let request = self.clone().load(slot, job).boxed().shared();
        if let Some(weak) = request.downgrade() {
            let entry = (entries.next_id, Entry::Loading(weak, terms));
            entries.groups.entry(group).or_default().insert(key, entry);
        }
        request.boxed()
    }

    async fn load(self, slot: Slot, job: Box<Job>) -> Result<Reply, Error> {
        let (options, entries) = &*self.0;
        let _unless_stored =
            Defer(|| lock(entries).remove(&slot, |e| matches!(e, Entry::Loading(..))));
        let client = job.plan.client.clone();
        let reply = job.reply().await?;

        // It differs after a new sign-in. Asking runs an authenticator's code, so before the lock.
        let is_same_account = client.account() == slot.key.account;
        let mut entries = lock(entries);
        // The entry is gone if a write came between.
        if let Some(entry) = entries.find(&slot).filter(|_| is_same_account) {
            let expires = time::after(Instant::now(), options.lifetime);
            *entry = Entry::Ready(reply.clone(), expires);
            entries.order.push_back((expires, slot.clone()));
            entries.evict(options.capacity);
        }
        Ok(reply)
    }
}

impl Entries {
    fn find(&mut self, slot: &Slot) -> Option<&mut Entry> {
        let (id, entry) = self.groups.get_mut(&slot.group)?.get_mut(&slot.key)?;
        (*id == slot.id).then_some(entry)
    }

    fn remove(&mut self, slot: &Slot, when: impl Fn(&Entry) -> bool) {
        if self.find(slot).is_some_and(|entry| when(entry))
            && let Some(group) = self.groups.get_mut(&slot.group)
        {
            group.remove(&slot.key);
            if group.is_empty() {
                self.groups.remove(&slot.group);
            }
        }
    }

    fn evict(&mut self, capacity: usize) {
        let now = Instant::now();
        while self.order.len() > capacity || self.order.front().is_some_and(|(at, _)| *at <= now) {
            if let Some((_, slot)) = self.order.pop_front() {
                self.remove(&slot, |_| true);
            }
        }
    }

    /// Reads that belong to no group, such as lists, may show any group's change.
    fn invalidate(&mut self, group: &Group) {
        if group.is_empty() {
            self.groups.clear();
        } else {
            self.groups.remove(group);
            self.groups.remove(&Group::new());
        }
    }
}

fn group_of(plan: &Plan) -> Group {
    let keys = || plan.client.api().buckets.iter().flat_map(|bucket| bucket.per);
    // What stands in for a path parameter may name another kind of thing.
    let is_own = |name: &str| plan.endpoint.per.iter().all(|(key, _)| *key != name);
    let counted = plan
        .params
        .iter()
        .filter(|(name, _)| is_own(name) && keys().any(|key| *key == KeyPart::Param(name)));
    counted.map(|(_, value)| value.clone()).collect()
}

/// Runs its function when dropped, so also when a call is cancelled.
struct Defer<F: FnMut()>(F);

impl<F: FnMut()> Drop for Defer<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
