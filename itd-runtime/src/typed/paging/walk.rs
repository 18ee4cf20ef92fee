//! Which page comes next, and whether a list that has ended is whole.

use super::bookmark::{ItemCount, ListProgress, NextPage, PreviousPage};
use super::recent::Recent;
use super::seen::{Findings, Seen};
use super::{Page, Paged, Position};

/// How many pages in a row may bring nothing of use. A server that filters after paging sends some
/// empty ones; a broken one sends them for ever, and each costs quota.
pub(super) const MAX_USELESS_PAGES: u32 = 10;

/// How often the top of a list is read again, for the items that have moved there.
const MAX_REREADS: u32 = 10;

/// What follows a page.
pub(super) enum NextStep {
    /// The request now names the next page.
    NextPage,
    /// Items may have moved to the top unseen, so the first page is next.
    Reread,
    End,
    CutShort(Shortfall),
}

/// Why a list is not whole.
#[derive(Debug, Clone, Copy, thiserror::Error)]
pub(super) enum Shortfall {
    #[error("the server announces more but gives no way to it")]
    NoWayOn,
    #[error("the server sent a page twice")]
    RepeatedPage,
    #[error("the server sent a page without its items")]
    MissingList,
    #[error("the server sent a page that does not say whether more follow")]
    MissingPaging,
    #[error("{MAX_USELESS_PAGES} pages in a row brought nothing new")]
    NothingNew,
    #[error("the server counted {due} items and sent {received}")]
    BelowTotal { received: u64, due: u64 },
    #[error("it changes faster than it can be read")]
    KeepsMoving,
}

/// One reading of a list.
#[derive(Debug, Default)]
pub(super) struct Walk {
    seen: Seen,
    cursors: Recent,
    count: Option<ItemCount>,
    /// How many pages were read since the top of the list.
    pages_from_top: u64,
    rereads: u32,
    useless_pages: u32,
    previous: Option<PreviousPage>,
    /// What went wrong on an earlier page, after which there was still more to read.
    gap: Option<Shortfall>,
}

impl Walk {
    pub(super) fn resume(progress: &ListProgress) -> Self {
        let mut seen = Seen::default();
        if let Some(previous) = &progress.previous {
            seen.add_page(&previous.fingerprint);
        }
        Self {
            seen,
            count: progress.count,
            pages_from_top: u64::from(progress.next != NextPage::Start),
            previous: progress.previous.clone(),
            ..Self::default()
        }
    }

    /// Takes what was seen before out of `page`, and moves `request` to the next page. Gives the
    /// indexes that the remaining entries had.
    pub(super) fn step<R: Paged>(
        &mut self,
        request: &mut R,
        page: &mut Page<R::Item, R::Beside>,
    ) -> (Vec<usize>, NextStep) {
        let mut findings = self.seen.sift::<R>(page);
        let has_cursors = matches!(request.position(), Position::Cursor(_));
        // A feed may rank old items anew, but a new number that brings only those was not heeded.
        if !has_cursors && self.rereads == 0 {
            findings.is_repeat |= findings.length > 0 && findings.new.is_empty();
        }
        self.note_page(page, &findings);
        self.count_items(findings.new.len(), page.total, has_cursors);
        let next_step =
            if self.goes_on(page, &findings) && !marks_end(&request.position(), page, &findings) {
                self.advance(request.position(), page, &findings)
            } else {
                NextStep::End
            };
        let next_step = match next_step {
            NextStep::End => self.finish(R::MOVES_TO_TOP),
            other => other,
        };
        (findings.new, next_step)
    }

    /// Where a later reading would go on. `None` if that is still where it was: a bookmark never
    /// passes a gap, nor leaves the last page before the top has been read again.
    pub(super) fn progress(
        &self,
        next_step: &NextStep,
        position: Position<'_>,
        user: Option<String>,
    ) -> Option<ListProgress> {
        let next = match next_step {
            NextStep::NextPage if self.gap.is_none() && self.rereads == 0 => NextPage::of(position),
            NextStep::End => NextPage::End,
            _ => return None,
        };
        Some(ListProgress { next, count: self.count, previous: self.previous.clone(), user })
    }

    fn note_page<T, X>(&mut self, page: &Page<T, X>, findings: &Findings) {
        self.pages_from_top += 1;
        let is_of_use = !findings.new.is_empty() || findings.has_changes;
        self.useless_pages = if is_of_use { 0 } else { self.useless_pages + 1 };

        // A server that has a flag would have ended the list on the page before.
        let was_promised =
            self.previous.as_ref().is_some_and(|before| before.promises_more || page.has_flag);
        if findings.is_repeat {
            self.gap.get_or_insert(Shortfall::RepeatedPage);
        } else if !page.has_list && (page.has_more || was_promised) {
            self.gap.get_or_insert(Shortfall::MissingList);
        }
        // Some servers leave out a flag that is false, but not all that is around it.
        let had_paging_object = self.previous.as_ref().is_some_and(|it| it.has_paging_object);
        let has_lost_paging = had_paging_object && !page.has_paging_object && !page.has_flag;
        if has_lost_paging && !page.has_more && findings.length > 0 {
            self.gap.get_or_insert(Shortfall::MissingPaging);
        }
        self.previous = Some(PreviousPage {
            fingerprint: findings.fingerprint.clone(),
            promises_more: page.has_more && (page.has_flag || page.next_cursor.is_some()),
            has_paging_object: page.has_paging_object,
        });
    }

    /// Items that are added meanwhile are not due. Nor are deleted ones, if the list has cursors. In
    /// a numbered list they are: a deletion pulls another item onto a page that was read.
    fn count_items(&mut self, new: usize, total: Option<u64>, has_cursors: bool) {
        let Some(count) = &mut self.count else { return };
        count.received = count.received.saturating_add(new as u64);
        count.due = match (count.due, total) {
            (Some(due), Some(total)) if has_cursors => Some(due.min(total)),
            (due, total) => due.or(total),
        };
    }

    fn goes_on<T, X>(&self, page: &Page<T, X>, findings: &Findings) -> bool {
        // What stands below an unchanged item has not moved either.
        if self.rereads > 0 && findings.ends_unchanged {
            return false;
        }
        let has_all =
            self.count.zip(page.total).is_some_and(|(count, total)| count.received >= total);
        page.has_more && (page.has_flag || !has_all)
    }

    fn advance<T, X>(
        &mut self,
        position: Position<'_>,
        page: &Page<T, X>,
        findings: &Findings,
    ) -> NextStep {
        let has_moved = match position {
            Position::Cursor(cursor) => {
                if let Some(current) = cursor {
                    self.cursors.insert(current.as_str());
                }
                cursor.clone_from(&page.next_cursor);
                cursor.as_ref().is_some_and(|next| self.cursors.insert(next.as_str()))
            }
            // The same page under another number means that the server ignores the number.
            _ if findings.is_repeat => false,
            Position::Page(number) => add(number, 1),
            Position::Offset(offset) => findings.length > 0 && add(offset, findings.length),
        };
        if !has_moved {
            NextStep::CutShort(self.gap.unwrap_or(Shortfall::NoWayOn))
        } else if self.useless_pages >= MAX_USELESS_PAGES {
            NextStep::CutShort(self.gap.unwrap_or(Shortfall::NothingNew))
        } else {
            NextStep::NextPage
        }
    }

    /// Judges a list of which the server has no more.
    fn finish(&mut self, moves_to_top: bool) -> NextStep {
        if let Some(gap) = self.gap {
            return NextStep::CutShort(gap);
        }
        // A caller who began in the middle did not ask for the whole.
        let Some(ItemCount { received, due }) = self.count else { return NextStep::End };
        // Between any two requests, an item that was still ahead may have moved to the top.
        if moves_to_top && self.pages_from_top > 1 {
            return self.reread();
        }
        match due {
            Some(due) if received < due => {
                NextStep::CutShort(Shortfall::BelowTotal { received, due })
            }
            _ => NextStep::End,
        }
    }

    fn reread(&mut self) -> NextStep {
        if self.rereads == MAX_REREADS {
            return NextStep::CutShort(Shortfall::KeepsMoving);
        }
        self.rereads += 1;
        self.pages_from_top = 0;
        self.previous = None;
        self.cursors = Recent::default();
        self.seen.begin_again();
        NextStep::Reread
    }
}

/// Some servers end a list with an empty page that gives its own cursor back.
fn marks_end<T, X>(position: &Position<'_>, page: &Page<T, X>, findings: &Findings) -> bool {
    let Position::Cursor(Some(sent)) = position else { return false };
    findings.length == 0 && !page.has_flag && page.next_cursor.as_ref() == Some(sent)
}

/// Adds `step` to `number`, and tells whether the sum fits.
fn add(number: &mut i64, step: usize) -> bool {
    let Some(sum) = number.checked_add_unsigned(step as u64) else { return false };
    *number = sum;
    true
}
