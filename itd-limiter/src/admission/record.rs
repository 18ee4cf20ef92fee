//! The records of buckets, ceilings and counting rules.

use std::collections::HashMap;
use std::sync::Arc;

use http::StatusCode;

use super::{Counters, Extent, Hold, Tally, Target, WaitReason};
use crate::Priority;
use crate::counter::Evidence;
use crate::time::{Time, duration};

/// The name of a record, here and in a store.
pub(crate) type Key = Arc<str>;

#[derive(Debug, Default)]
pub(crate) struct Records {
    pub buckets: HashMap<Key, Record<Counters>>,
    pub ceilings: HashMap<Key, Record<Tally>>,
    pub rules: HashMap<Key, Record<Evidence>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Bucket,
    Ceiling,
    /// What is known of a host's counting rule.
    Rule,
}

/// A record on its way to or from a store.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum AnyRecord {
    Bucket(Box<Record<Counters>>),
    Ceiling(Record<Tally>),
    Rule(Record<Evidence>),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Record<T> {
    pub state: T,
    /// When it no longer says anything.
    pub expires: Time,
    /// The pause, and when it began.
    pub pause: Option<(Time, Pause)>,
    /// While low work waits, how many other calls have been granted.
    pub overtakes: Option<u8>,
}

/// A pause that a reply asked for.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Pause {
    pub length: Time,
    pub status: StatusCode,
    pub code: Option<String>,
}

impl Records {
    pub(crate) fn get(&self, kind: Kind, key: &Key) -> Option<AnyRecord> {
        Some(match kind {
            Kind::Bucket => AnyRecord::Bucket(Box::new(self.buckets.get(key)?.clone())),
            Kind::Ceiling => AnyRecord::Ceiling(self.ceilings.get(key)?.clone()),
            Kind::Rule => AnyRecord::Rule(self.rules.get(key)?.clone()),
        })
    }

    pub(crate) fn insert(&mut self, key: Key, record: AnyRecord) {
        match record {
            AnyRecord::Bucket(record) => drop(self.buckets.insert(key, *record)),
            AnyRecord::Ceiling(record) => drop(self.ceilings.insert(key, record)),
            AnyRecord::Rule(record) => drop(self.rules.insert(key, record)),
        }
    }

    pub(crate) fn extend(&mut self, newer: Self) {
        self.buckets.extend(newer.buckets);
        self.ceilings.extend(newer.ceilings);
        self.rules.extend(newer.rules);
    }

    /// Forgets what has expired, apart from the buckets `in_use`, which keep the limit that they
    /// learned. Returns when the next record expires.
    pub(crate) fn sweep(&mut self, in_use: impl Fn(&Key) -> bool, now: Time) -> Option<Time> {
        self.buckets.retain(|key, record| record.expires > now || in_use(key));
        self.ceilings.retain(|_, record| record.expires > now);
        self.buckets.shrink_to_fit();
        self.ceilings.shrink_to_fit();
        let buckets = self.buckets.iter().filter(|(key, _)| !in_use(key));
        let buckets = buckets.map(|(_, record)| record.expires);
        buckets.chain(self.ceilings.values().map(|record| record.expires)).min()
    }

    pub(super) fn evidence(&self, target: &Target) -> Evidence {
        self.rules.get(&target.rule_key).map(|record| record.state.clone()).unwrap_or_default()
    }
}

impl AnyRecord {
    pub(crate) fn expires(&self) -> Time {
        match self {
            Self::Bucket(record) => record.expires,
            Self::Ceiling(record) => record.expires,
            Self::Rule(record) => record.expires,
        }
    }
}

impl<T> Record<T> {
    pub(super) fn keep(&mut self, until: Time) {
        self.expires = self.expires.max(until + 1);
    }

    /// Low work that has been overtaken often enough may take from the reserve, or it would starve.
    pub(super) fn rank(&self, priority: Priority) -> Priority {
        if self.overtakes < Some(Priority::MOST_OVERTAKES) {
            priority
        } else {
            priority.max(Priority::Normal)
        }
    }

    pub(super) fn note_grant(&mut self, priority: Priority) {
        self.overtakes = match priority {
            Priority::Low => None,
            _ => self.overtakes.map(|count| count.min(Priority::MOST_OVERTAKES - 1) + 1),
        };
    }

    /// Returns whether it is news.
    pub(super) fn note_low_wait(&mut self) -> bool {
        let is_news = self.overtakes.is_none();
        self.overtakes.get_or_insert(0);
        is_news
    }

    pub(super) fn extend_pause(&mut self, pause: &Pause, now: Time) {
        if self.pause_left(now) < pause.length {
            self.pause = Some((now, pause.clone()));
            self.keep(now + pause.length);
        }
    }

    /// A clock that steps back starts the pause again, and adds no more than that.
    pub(super) fn rewind_pause(&mut self, now: Time) -> bool {
        self.pause.as_mut().filter(|(from, _)| *from > now).map(|(from, _)| *from = now).is_some()
    }

    pub(super) fn pause_left(&self, now: Time) -> Time {
        self.pause.as_ref().map_or(0, |(from, pause)| (pause.length - (now - from).max(0)).max(0))
    }

    pub(super) fn paused(&mut self, extent: Extent, now: Time) -> Option<Hold> {
        let left = self.pause_left(now);
        self.pause.take_if(|_| left == 0);
        let (_, Pause { status, code, .. }) = self.pause.as_ref()?;
        let reason = WaitReason::Refusal { status: *status, code: code.clone() };
        Some(Hold::new(extent, reason, duration(left)))
    }
}

impl Record<Counters> {
    /// Counters of parameters are many, so they go as soon as the server's must be full again.
    pub(super) fn keep_for(&mut self, target: &Target, busy_until: Time) {
        let policy = target.policy();
        self.keep(busy_until + 2 * self.state.main.rate(&policy).span());
        if target.label.is_none() {
            self.keep(self.state.expires_at(&policy));
        }
    }
}
