//! Why a call may not leave yet.

use std::fmt;
use std::time::Duration;

use http::StatusCode;

use super::{Class, Key};

/// What a call waits for, and how long.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wait {
    /// What it waits for.
    pub reason: WaitReason,
    /// How long, as far as is known.
    pub delay: Duration,
}

/// What a call waits for.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum WaitReason {
    /// Its bucket's quota.
    Quota,
    /// The quota of the bucket with this name, which it [also](crate::Charge::also) spends from.
    Bucket(String),
    /// The ceiling with this name.
    Ceiling(String),
    /// The end of the pause after a refusal, or after another reply that asked for one.
    #[non_exhaustive]
    Refusal {
        /// That reply's status.
        status: StatusCode,
        /// Its error code.
        code: Option<String>,
    },
    /// Its time to start under an `rps` option.
    Rps,
    /// Its time to start at the cautious pace that is kept while the store is down.
    StoreDown,
}

impl WaitReason {
    /// A stable name in snake case.
    pub const fn as_str(&self) -> &'static str {
        match self {
            Self::Quota | Self::Bucket(_) => "quota",
            Self::Ceiling(_) => "ceiling",
            Self::Refusal { .. } => "refusal",
            Self::Rps => "rps",
            Self::StoreDown => "store_down",
        }
    }
}

impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Quota => f.write_str("the bucket's quota"),
            Self::Bucket(name) => write!(f, "the quota of \"{name}\""),
            Self::Ceiling(name) => write!(f, "the ceiling \"{name}\""),
            Self::Refusal { status, .. } => write!(f, "the pause after a {}", status.as_u16()),
            Self::Rps => f.write_str("the limit on requests a second"),
            Self::StoreDown => f.write_str("the cautious pace while the quota store is down"),
        }
    }
}

/// A wait, with what the queues need to know of it.
#[derive(Debug, Clone)]
pub(crate) struct Hold {
    /// Its delay is zero if only a reply can tell.
    pub wait: Wait,
    pub extent: Extent,
    /// When to ask again if nothing happens.
    pub recheck: Duration,
    /// A reply that is on its way may shorten it.
    pub tentative: bool,
    /// The counter that holds the call, if one does.
    pub counter: Option<Key>,
    pub behind_others: Option<BehindOthers>,
}

/// Other processes are on the counter's waitlist for the quota that returns first.
#[derive(Debug, Clone, Copy)]
pub(crate) struct BehindOthers {
    /// How long it takes to serve them.
    pub delay: Duration,
    /// How long this one has been on the list with nothing.
    pub waited: Duration,
}

impl Hold {
    pub(crate) fn new(extent: Extent, reason: WaitReason, delay: Duration) -> Self {
        Self {
            wait: Wait { reason, delay },
            extent,
            recheck: delay,
            tentative: false,
            counter: None,
            behind_others: None,
        }
    }

    /// A wait for a reply, which is given up after `patience`.
    pub(super) fn until_reply(extent: Extent, reason: WaitReason, patience: Duration) -> Self {
        Self { recheck: patience, tentative: true, ..Self::new(extent, reason, Duration::ZERO) }
    }

    /// The longest of those that stop the fewest other calls.
    pub(super) fn narrowest(holds: Vec<Self>) -> Option<Self> {
        let extent = holds.iter().map(|hold| hold.extent).min()?;
        Self::longest(holds.into_iter().filter(|hold| hold.extent == extent))
    }

    pub(super) fn longest(holds: impl IntoIterator<Item = Self>) -> Option<Self> {
        holds.into_iter().max_by_key(|hold| hold.wait.delay)
    }
}

/// Which other calls of the same priority a hold stops, from the fewest to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Extent {
    /// Those of the same operation and target.
    Class,
    /// Those with all the same counters.
    Target,
    Bucket,
    Host,
}

impl Extent {
    /// Whether a hold on a call of `held` stops the calls of `other`.
    pub(crate) fn covers(self, held: &Class, other: &Class) -> bool {
        let ours = &held.target;
        let theirs = &other.target;
        held.priority == other.priority
            && match self {
                Self::Class => held.operation == other.operation && ours == theirs,
                Self::Target => ours == theirs,
                Self::Bucket => ours.key == theirs.key,
                Self::Host => ours.host == theirs.host,
            }
    }
}
