//! Which notifications have been delivered, by id and in bounded space.

use std::collections::{HashSet, VecDeque};

use super::checkpoint::{Checkpoint, Seen};
use super::listing::is_nameless;
use crate::Timestamp;
use crate::models::NotificationId;
use crate::streams::Version;

/// How many landmarks a checkpoint has.
pub(super) const STORED: usize = 256;
/// How many a running stream has, so that a sweep can fall behind a burst of events.
const REMEMBERED: usize = 4096;
/// How many of the latest-dated stay known after that. A list that is sorted by time keeps one that
/// is dated ahead at its top, where it would look new.
const OUTLIERS: usize = 16;

/// The last notifications that were delivered are *landmarks*: they form an unbroken run of the
/// list, so whatever is listed above one of them and is not one of them is news.
pub(super) struct Delivered {
    remembered: Memory,
    stored: Memory,
    landmarks: HashSet<NotificationId>,
    /// How many there have been, those of the checkpoint included.
    count: usize,
    /// The list has been read, without a hole, past this many of them.
    swept: usize,
}

/// Where the list has a notification that comes late. One that is on time needs neither.
#[derive(Default)]
pub(super) struct Neighbours {
    /// The nearest landmark above it.
    pub(super) above: Option<NotificationId>,
    /// The one right below it.
    pub(super) below: Option<NotificationId>,
}

#[derive(Clone)]
struct Memory {
    /// In the list's order, oldest first.
    landmarks: VecDeque<Seen>,
    /// In order of time.
    outliers: Vec<Seen>,
    /// The latest time of all the rest.
    forgotten: Option<Timestamp>,
}

impl Memory {
    /// Adds a landmark below the newest `depth`, and returns the one that it pushes out.
    fn insert(&mut self, seen: Seen, depth: usize, capacity: usize) -> Option<NotificationId> {
        self.landmarks.insert(self.landmarks.len().saturating_sub(depth), seen);
        if self.landmarks.len() <= capacity {
            return None;
        }
        let oldest = self.landmarks.pop_front()?;
        let id = oldest.id.clone();
        let index = self.outliers.partition_point(|it| it.at <= oldest.at);
        self.outliers.insert(index, oldest);
        let excess = self.outliers.len().saturating_sub(OUTLIERS);
        let latest_dropped = self.outliers.drain(..excess).map(|it| it.at).max();
        self.forgotten = self.forgotten.max(latest_dropped);
        Some(id)
    }
}

impl Delivered {
    pub(super) fn new(Checkpoint { listed, forgotten, mut seen, .. }: Checkpoint) -> Self {
        let landmarks = VecDeque::from(seen.split_off(seen.len().saturating_sub(STORED)));
        seen.sort_by_key(|seen| seen.at);
        // Of several with that time the first is taken, which at worst sweeps some twice.
        let swept = landmarks.iter().position(|seen| Some(seen.at) == listed);
        let memory = Memory { landmarks, outliers: seen, forgotten };
        Self {
            landmarks: memory.landmarks.iter().map(|seen| seen.id.clone()).collect(),
            count: memory.landmarks.len(),
            swept: swept.map_or(0, |place| place + 1),
            remembered: memory.clone(),
            stored: memory,
        }
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        let Memory { landmarks, outliers, forgotten } = &self.stored;
        Checkpoint {
            version: Version,
            listed: landmarks.iter().rev().nth(self.unswept()).map(|seen| seen.at),
            forgotten: *forgotten,
            seen: outliers.iter().chain(landmarks).cloned().collect(),
            user_id: None,
        }
    }

    pub(super) fn contains(&self, id: &NotificationId) -> bool {
        self.landmarks.contains(id) || self.remembered.outliers.iter().any(|seen| seen.id == *id)
    }

    pub(super) fn is_landmark(&self, id: &NotificationId) -> bool {
        self.landmarks.contains(id) && !is_nameless(id)
    }

    pub(super) fn newest(&self) -> Option<&NotificationId> {
        self.remembered.landmarks.iter().rev().map(|seen| &seen.id).find(|id| !is_nameless(id))
    }

    pub(super) fn landmarks(&self) -> usize {
        self.landmarks.len()
    }

    /// About the latest time of those whose ids are not known. With `None`, all are.
    pub(super) fn forgotten(&self) -> Option<Timestamp> {
        self.remembered.forgotten
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// How many of the newest may have something between them that only the list has.
    pub(super) fn unswept(&self) -> usize {
        self.count.saturating_sub(self.swept)
    }

    /// Notes that the list has been read up to where [`Self::count`] was `count`.
    pub(super) fn mark_swept(&mut self, count: usize) {
        self.swept = self.swept.max(count.min(self.count));
    }

    pub(super) fn add(&mut self, seen: Seen, neighbours: &Neighbours) {
        let landmarks = &self.remembered.landmarks;
        let depth_of = |id: &NotificationId| {
            landmarks.iter().rev().position(|seen| seen.id == *id).unwrap_or(landmarks.len())
        };
        // As high as either allows: the one above may be out of place, and those between deleted.
        let depth = match (&neighbours.above, &neighbours.below) {
            (None, _) => 0,
            (Some(above), None) => depth_of(above) + 1,
            (Some(above), Some(below)) => (depth_of(above) + 1).min(depth_of(below)),
        };
        self.count += 1;
        self.landmarks.insert(seen.id.clone());
        self.stored.insert(seen.clone(), depth, STORED);
        if let Some(oldest) = self.remembered.insert(seen, depth, REMEMBERED) {
            self.landmarks.remove(&oldest);
        }
    }
}
