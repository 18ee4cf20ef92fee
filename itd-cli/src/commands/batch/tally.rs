//! How the lines have fared, for standard error.

use std::time::{Duration, Instant};

use crate::failure::ErrorReport;
use crate::terminal::stderr;

/// A list of line numbers stops after this many runs; the results name them all.
const MAX_RUNS: usize = 100;
/// Off a terminal, the pause between lines of progress doubles from the first to the second.
const LOG_INTERVALS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(30)];

#[derive(Default)]
pub(super) struct Tally {
    succeeded: u64,
    failed: u64,
    /// Lines that were stopped before they had any effect.
    not_done: Vec<u64>,
    /// Writes that may have taken effect.
    uncertain: Vec<u64>,
    /// Writes that succeeded.
    written: Vec<u64>,
}

impl Tally {
    pub(super) fn add_success(&mut self) {
        self.succeeded += 1;
    }

    /// Notes that a line that succeeded was a write.
    pub(super) fn add_write(&mut self, line: u64) {
        self.written.push(line);
    }

    pub(super) fn may_have_written(&self) -> bool {
        !self.written.is_empty() || !self.uncertain.is_empty()
    }

    pub(super) fn add_error(&mut self, line: u64, error: &ErrorReport<'_>) {
        if error.outcome_unknown {
            self.uncertain.push(line);
        } else if error.is_closed() {
            self.not_done.push(line);
        } else {
            self.failed += 1;
        }
    }

    pub(super) fn all_succeeded(&self) -> bool {
        self.failed == 0 && self.not_done.is_empty() && self.uncertain.is_empty()
    }

    pub(super) fn report_end(&mut self) {
        stderr::note(&self.counts());
        list("Uncertain, may have taken effect", &mut self.uncertain, MAX_RUNS);
    }

    /// `unread` is the first line that was not read, if the input had not ended. With
    /// `results_lost` this is the only record of what was done, so it leaves no line out.
    pub(super) fn report_stop(&mut self, unread: Option<u64>, results_lost: bool) {
        stderr::say(&format!("Stopped early: {}", self.counts()));
        let most = if results_lost { usize::MAX } else { MAX_RUNS };
        if results_lost {
            list("Writes done", &mut self.written, most);
        }
        list("Uncertain, may have taken effect", &mut self.uncertain, most);
        list("Not done", &mut self.not_done, most);
        if let Some(line) = unread {
            stderr::say(&format!("Not read: from line {line} on"));
        }
    }

    fn counts(&self) -> String {
        let mut text = format!("{} succeeded, {} failed", self.succeeded, self.failed);
        for (lines, state) in [(&self.uncertain, "uncertain"), (&self.not_done, "not done")] {
            if !lines.is_empty() {
                text += &format!(", {} {state}", lines.len());
            }
        }
        text
    }
}

fn list(title: &str, lines: &mut [u64], most: usize) {
    if !lines.is_empty() {
        stderr::say(&format!("{title}: {}", runs(lines, most)));
    }
}

/// `line 3`, or `lines 3, 5-9`.
fn runs(lines: &mut [u64], most: usize) -> String {
    lines.sort_unstable();
    let mut runs = lines.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let mut shown: Vec<_> = runs.by_ref().take(most).collect();
    shown.extend(runs.next().map(|_| "…".to_owned()));
    format!("{} {}", if lines.len() == 1 { "line" } else { "lines" }, shown.join(", "))
}

/// One line that changes on a terminal; elsewhere, a new line now and then.
pub(super) struct Progress {
    logged_at: Instant,
    interval: Duration,
}

impl Progress {
    pub(super) fn new() -> Self {
        Self { logged_at: Instant::now(), interval: LOG_INTERVALS[0] }
    }

    pub(super) fn show(&mut self, tally: &Tally, unfinished: usize) {
        let line = || {
            let mut parts = vec![format!("{}, {unfinished} to go", tally.counts())];
            parts.extend(stderr::waits());
            parts.join("; ")
        };
        if unfinished == 0 {
            stderr::progress(String::new());
        } else if stderr::shows_progress() {
            stderr::progress(line());
        } else if self.logged_at.elapsed() >= self.interval {
            stderr::note(&line());
            self.logged_at = Instant::now();
            self.interval = LOG_INTERVALS[1].min(self.interval * 2);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_numbers_are_listed_as_runs_and_the_list_is_bounded() {
        assert_eq!(runs(&mut [4], 9), "line 4");
        assert_eq!(runs(&mut [9, 3, 5, 7, 6, 8], 9), "lines 3, 5-9");
        assert!(runs(&mut (1..1000).step_by(2).collect::<Vec<_>>(), 100).ends_with("197, 199, …"));
    }
}
