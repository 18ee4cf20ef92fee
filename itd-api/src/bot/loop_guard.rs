//! Keeps two programs from answering each other for ever. It does no I/O.
//!
//! A *turn* is a reply of the bot's and the first message after it. After a long run of turns that
//! look mechanical, each further one doubles the pause before the next message is handled. Any other
//! message with a new text ends the run and the pause, so nothing is dropped and a person is soon answered.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use itd_runtime::Backoff;
use tokio::time::Instant;

use super::ledger::Conversation;

/// Any message that comes this soon after a reply looks mechanical.
const QUICK: Duration = Duration::from_secs(5);
/// One that repeats what was said does so for this long. The other side has rate limits too.
const RECENT: Duration = Duration::from_secs(120);
/// The score at which the pauses begin. A turn that is quick, or a repeat, scores 1.
const SUSPICIOUS: u32 = 200;
/// The score of an echo, and of a repeat that answers a repeat. A person may well answer a long run
/// of different questions with "yes".
const STALE_SCORE: u32 = 8;
/// How many texts of each side are known when they come again.
const TEXTS: usize = 64;
const PAUSES: Backoff =
    Backoff { first: Duration::from_secs(1), longest: Duration::from_hours(365 * 24) };

#[derive(Default)]
pub(super) struct LoopGuard {
    pub(super) is_off: bool,
    runs: BTreeMap<Conversation, Run>,
}

struct Run {
    replied_at: Instant,
    /// Whether no message has come since that reply.
    awaits_answer: bool,
    /// Whether that reply had been made before.
    has_repeated_itself: bool,
    own_texts: RecentTexts,
    their_texts: RecentTexts,
    score: u32,
    /// How many pauses there have been, and when the last ends.
    pauses: u32,
    paused_until: Option<Instant>,
}

/// Digests, the latest first.
#[derive(Default)]
struct RecentTexts(VecDeque<u64>);

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Change {
    PausesBegan,
    PausesEnded,
}

impl LoopGuard {
    /// The answer may be heard before the reply is known to be sent.
    pub(super) fn note_reply_begun(&mut self, to: &Conversation, text: &str, now: Instant) {
        if self.is_off {
            return;
        }
        let run = self.runs.entry(to.clone()).or_insert_with(|| Run::new(now));
        run.replied_at = now;
        run.awaits_answer = true;
        run.has_repeated_itself = run.own_texts.note(digest(text));
    }

    pub(super) fn note_reply_sent(&mut self, to: &Conversation, now: Instant) {
        if let Some(run) = self.runs.get_mut(to) {
            run.replied_at = now;
        }
    }

    pub(super) fn note_message(
        &mut self,
        conversation: &Conversation,
        text: &str,
        now: Instant,
    ) -> Option<Change> {
        self.runs.get_mut(conversation)?.note_message(digest(text), now)
    }

    pub(super) fn paused_until(&self, conversation: &Conversation) -> Option<Instant> {
        self.runs.get(conversation)?.paused_until
    }

    /// Forgets the runs that no message could continue.
    pub(super) fn prune(&mut self, now: Instant) {
        self.runs.retain(|_, run| {
            let active_at = run.paused_until.map_or(run.replied_at, |it| it.max(run.replied_at));
            now < active_at + RECENT
        });
    }
}

impl Run {
    fn new(now: Instant) -> Self {
        Self {
            replied_at: now,
            awaits_answer: false,
            has_repeated_itself: false,
            own_texts: RecentTexts::default(),
            their_texts: RecentTexts::default(),
            score: 0,
            pauses: 0,
            paused_until: None,
        }
    }

    fn note_message(&mut self, text: u64, now: Instant) -> Option<Change> {
        let delay = now.saturating_duration_since(self.replied_at);
        let is_turn = std::mem::take(&mut self.awaits_answer);
        // Once there are pauses, the other side may be making its own.
        let is_recent = delay < RECENT || self.pauses > 0;
        let is_echo = self.own_texts.contains(text) && is_recent;
        let is_repeat = self.their_texts.note(text) && is_recent;
        let is_stale = is_echo || (is_repeat && self.has_repeated_itself);
        match is_turn {
            true if is_stale => self.add_turn(STALE_SCORE, now),
            true if is_repeat || delay < QUICK => self.add_turn(1, now),
            // Several messages may be going round at once.
            false if is_echo || is_repeat => None,
            _ => self.end(),
        }
    }

    fn add_turn(&mut self, score: u32, now: Instant) -> Option<Change> {
        self.score = self.score.saturating_add(score);
        if self.score <= SUSPICIOUS {
            return None;
        }
        self.pauses += 1;
        self.paused_until = Some(now + PAUSES.pause(self.pauses));
        (self.pauses == 1).then_some(Change::PausesBegan)
    }

    fn end(&mut self) -> Option<Change> {
        self.score = 0;
        self.pauses = 0;
        self.paused_until.take().map(|_| Change::PausesEnded)
    }
}

impl RecentTexts {
    fn contains(&self, text: u64) -> bool {
        self.0.contains(&text)
    }

    /// Returns whether it was known.
    fn note(&mut self, text: u64) -> bool {
        let is_known = self.contains(text);
        self.0.truncate(TEXTS - 1);
        self.0.push_front(text);
        is_known
    }
}

fn digest(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.trim().hash(&mut hasher);
    hasher.finish()
}
