//! How the server has lately answered a queue or a host, which says what its next refusal means.

use tokio::time::Instant;

use crate::limits::{Replies, Turn};
use crate::reply::{Blame, PAGES_OF_A_BAN, Precedents};

/// Replies of one kind in a row. The calls that were in flight at the last of them tell nothing new.
#[derive(Debug, Clone, Copy, Default)]
struct Streak {
    length: u32,
    last_at: Option<Instant>,
}

impl Streak {
    fn is_news(&self, sent: Instant) -> bool {
        self.last_at <= Some(sent)
    }

    fn extend(&mut self, now: Instant) {
        self.length = self.length.saturating_add(1);
        self.last_at = Some(now);
    }
}

/// A host's replies in a row that were ban pages.
#[derive(Debug, Default)]
pub(super) struct BanPages(Streak);

impl BanPages {
    /// Notes a reply, and returns how many in a row there have been.
    pub(super) fn count(&mut self, is_ban_page: bool, sent: Instant, now: Instant) -> u32 {
        if !is_ban_page {
            self.0.length = 0;
        } else if self.0.length < PAGES_OF_A_BAN || self.0.is_news(sent) {
            self.0.extend(now);
        }
        self.0.length
    }
}

/// How one queue's calls have been answered.
#[derive(Debug, Default)]
pub(super) struct Answers {
    replies: Replies,
    at_last_admission: Replies,
    /// The refusals of different calls since one was admitted, and the turn of the last of them.
    refusals: Streak,
    last_refused: Option<u64>,
}

impl Answers {
    /// What came before the reply to a call that left at `sent`.
    pub(super) fn precedents(&self, turn: Turn, sent: Instant) -> Precedents {
        let streak = self.refusals.length as usize;
        let queue_step = if self.last_refused == Some(turn.order) {
            0
        } else if self.refusals.is_news(sent) {
            streak
        } else {
            streak.saturating_sub(1)
        };
        let past = turn.last_refusal;
        Precedents {
            own_refusals: past.map_or(0, |past| past.count),
            others: past.map_or_else(Replies::default, |past| self.replies.since(past.replies)),
            is_admitting: streak == 0,
            queue_step,
            ban_pages: 0,
        }
    }

    /// For a call whose refusal has just been noted: the point from which the other calls' replies
    /// show whether it is to blame. Those that were refused along with it at first speak for it.
    pub(super) fn baseline(&self, turn: Turn) -> Replies {
        let own_refusal = self.at_last_admission.refused.wrapping_add(1);
        let is_counted = self.replies != self.at_last_admission;
        if turn.last_refusal.is_none() && is_counted {
            return Replies { refused: own_refusal, ..self.at_last_admission };
        }
        self.replies
    }

    /// Notes a reply, with what it was put down to if it is a refusal.
    pub(super) fn note(&mut self, blame: Option<Blame>, turn: Turn, sent: Instant, now: Instant) {
        let is_news = self.refusals.is_news(sent);
        match blame {
            None => {
                self.replies.admitted = self.replies.admitted.wrapping_add(1);
                self.at_last_admission = self.replies;
                if is_news {
                    self.refusals.length = 0;
                    self.last_refused = None;
                }
            }
            Some(Blame::Pace | Blame::Bucket(_)) => {
                self.replies.refused = self.replies.refused.wrapping_add(1);
                if is_news && self.last_refused != Some(turn.order) {
                    self.refusals.extend(now);
                    self.last_refused = Some(turn.order);
                }
            }
            Some(Blame::Final | Blame::Wider(_) | Blame::Call) => {}
        }
    }
}
