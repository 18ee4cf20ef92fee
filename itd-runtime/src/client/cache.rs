//! An opt-in cache for reads.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{FutureExt, WeakShared};
use http::{HeaderName, HeaderValue, Uri};
use itd_limiter::KeyPart;
use tokio::time::Instant;

use crate::call::RunningCall;
use crate::describe::{Overrides, Plan};
use crate::table::RetryClass;
use crate::{BoxFuture, Client, Draft, Error, Priority, Reply, Secret, lock, time};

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
pub(super) struct Cache {
    options: Arc<CacheOptions>,
    entries: Arc<Mutex<Entries>>,
}

/// The cache as one call uses it.
pub(super) struct CachedCall {
    cache: Cache,
    group: Group,
    priority: Priority,
    /// Whether it must ask the server.
    is_fresh: bool,
}

/// The values of the path parameters that counters are kept for.
type Group = Vec<String>;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    operation: &'static str,
    account: String,
    credentials: Vec<(&'static str, Secret)>,
    uri: Uri,
    headers: Vec<(HeaderName, HeaderValue)>,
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
    pub(super) fn new(options: CacheOptions) -> Self {
        Self { options: Arc::new(options), entries: Arc::default() }
    }

    pub(super) fn for_call(
        &self,
        client: &Client,
        draft: &Draft,
        options: &Overrides,
    ) -> CachedCall {
        CachedCall {
            cache: self.clone(),
            group: group_of(client, draft),
            priority: options.priority.unwrap_or(client.priority()),
            is_fresh: options.fresh,
        }
    }

    async fn load(self, slot: Slot, call: Box<RunningCall>) -> Result<Reply, Error> {
        let is_loading = |entry: &Entry| matches!(entry, Entry::Loading(..));
        let _unless_stored = Defer(|| lock(&self.entries).remove(&slot, is_loading));
        let client = call.signer.client.clone();
        let reply = call.reply().await?;

        // It differs after a new sign-in. Asking takes the issuer's lock, so before the lock.
        let is_same_account = client.account() == slot.key.account;
        let mut entries = lock(&self.entries);
        // The entry is gone if a write came between.
        if let Some(entry) = entries.find(&slot).filter(|_| is_same_account) {
            let expires = time::after(Instant::now(), self.options.lifetime);
            *entry = Entry::Ready(reply.clone(), expires);
            entries.order.push_back((expires, slot.clone()));
            entries.evict(self.options.capacity);
        }
        Ok(reply)
    }
}

impl CachedCall {
    pub(super) async fn run(self, call: Box<RunningCall>) -> Result<Reply, Error> {
        if let Some(_write) = self.during_write(&call.plan) {
            return call.reply().await;
        }
        let only = self.cache.options.only.as_ref();
        let is_listed = only.is_none_or(|ids| ids.iter().any(|id| id == call.plan.endpoint.id));
        if !call.plan.is_cacheable() || !is_listed {
            return call.reply().await;
        }
        self.read(call).await
    }

    /// If `plan` is a write, forgets what it may change: now, and again when the result is dropped,
    /// since a read in between may show either state.
    pub(super) fn during_write(&self, plan: &Plan) -> Option<impl Send + use<>> {
        if plan.retry_class == RetryClass::Safe {
            return None;
        }
        let entries = Arc::clone(&self.cache.entries);
        let group = self.group.clone();
        let forget = move || lock(&entries).invalidate(&group);
        forget();
        Some(Defer(forget))
    }

    fn read(self, call: Box<RunningCall>) -> BoxFuture<'static, Result<Reply, Error>> {
        let Self { cache, group, priority, is_fresh } = self;
        let key = Key {
            operation: call.plan.endpoint.id,
            account: call.signer.client.account(),
            credentials: call.signer.client.proofs(),
            uri: call.plan.uri.clone(),
            headers: call.plan.headers.clone(),
            body: call.plan.plain_body(),
        };
        let terms = (call.budget.left(), priority);
        let mut entries = lock(&cache.entries);
        entries.evict(cache.options.capacity);
        if !is_fresh && let Some(reply) = entries.answer(&group, &key, terms) {
            return reply;
        }
        entries.next_id += 1;
        let slot = Slot { group: group.clone(), key: key.clone(), id: entries.next_id };
        let request = cache.clone().load(slot, call).boxed().shared();
        if let Some(weak) = request.downgrade() {
            let entry = (entries.next_id, Entry::Loading(weak, terms));
            entries.groups.entry(group).or_default().insert(key, entry);
        }
        request.boxed()
    }
}

impl Entries {
    /// A reply that is kept, or one that is on its way.
    fn answer(
        &self,
        group: &Group,
        key: &Key,
        terms: Terms,
    ) -> Option<BoxFuture<'static, Result<Reply, Error>>> {
        let (_, entry) = self.groups.get(group)?.get(key)?;
        match entry {
            Entry::Ready(reply, expires) if Instant::now() < *expires => {
                Some(Box::pin(std::future::ready(Ok(reply.clone()))))
            }
            // A call on other terms would be bound by the wrong ones.
            Entry::Loading(request, theirs) if *theirs == terms => Some(request.upgrade()?.boxed()),
            _ => None,
        }
    }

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

fn group_of(client: &Client, draft: &Draft) -> Group {
    let is_counted_per = |name: &str| {
        let mut keys = client.api().limits.buckets.iter().flat_map(|bucket| &bucket.per);
        keys.any(|key| matches!(key, KeyPart::Param(key) if key == name))
    };
    let counted = draft.params.iter().filter(|(name, _)| is_counted_per(name));
    counted.map(|(_, value)| value.clone()).collect()
}

/// Runs its function when dropped, so also when a call is cancelled.
struct Defer<F: FnMut()>(F);

impl<F: FnMut()> Drop for Defer<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
