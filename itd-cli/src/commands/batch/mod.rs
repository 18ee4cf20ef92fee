//! `itd batch`: calls as JSON Lines in, results as JSON Lines out.
//!
//! ```text
//! input ─► backlog ─► the client's queues ─► results
//! ```
//!
//! A slow reader of the results stops the first two arrows. The third never stops, so no request
//! in flight times out, and the results that pile up are only those of calls already started.

mod accounts;
mod backlog;
mod input;
mod results;
mod tally;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use itd_api::{CallOptions, Error, ErrorKind};
use tokio::time::{Instant, MissedTickBehavior, interval, timeout};

pub(super) use self::accounts::Accounts;
use self::backlog::{Backlog, Line, Ticket};
use self::input::{Entry, Input};
use self::results::Results;
use self::tally::Progress;
use crate::failure::{CUT_SHORT, ErrorReport, FAILED, Failure, INTERRUPTED};
use crate::interrupt::{Interrupts, in_flight, wind_down};
use crate::operation::Answer;
use crate::terminal::stderr;

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
const READER_PATIENCE: Duration = Duration::from_millis(500);

const PROTOCOL: &str = r#"Each line is one call, and each result names its line:
  in:   {"op":"posts.get","args":{"postId":"…"}}
  out:  {"line":1,"ok":true,"result":{…}}
        {"line":2,"ok":false,"error":{"kind":"not_found","status":404,…}}

A line may also have:
  "id": "a1"            a string or a number, which its result repeats
  "account": "bot"      the stored login that makes the call
  "priority": "low"     or "normal" or "high"
  "markdown": true      the text of the post or message is Markdown
  "attach": ["a.png"]   files to upload first and attach"#;

#[derive(clap::Args)]
#[command(after_help = PROTOCOL)]
pub(crate) struct Args {
    /// The calls [default: standard input]
    file: Option<PathBuf>,
}

impl Args {
    pub(super) async fn run(
        self,
        accounts: &mut Accounts,
        interrupts: &mut Interrupts,
        max_wait: Option<Duration>,
    ) -> Result<(), Failure> {
        let mut batch = Batch {
            accounts,
            max_wait,
            input: Input::open(self.file.as_deref()).await?,
            backlog: Backlog::default(),
            running: FuturesUnordered::new(),
            tickets: BTreeMap::new(),
            results: Results::default(),
            origin: Instant::now(),
            stopped: None,
        };
        batch.work(interrupts).await;
        batch.finish(interrupts).await
    }
}

struct Batch<'a> {
    accounts: &'a mut Accounts,
    max_wait: Option<Duration>,
    input: Input,
    backlog: Backlog,
    /// The calls that the client has, each giving its line's number.
    running: FuturesUnordered<LocalBoxFuture<'static, (u64, Answer)>>,
    tickets: BTreeMap<u64, Ticket>,
    results: Results,
    /// Where the clock for `max_wait` starts. It moves on while a slow reader holds the batch up.
    origin: Instant,
    /// Why no more lines are read or started.
    stopped: Option<Failure>,
}

impl Batch<'_> {
    /// Returns when every line that was read has its result.
    async fn work(&mut self, interrupts: &mut Interrupts) {
        let mut progress = Progress::new();
        let mut ticks = interval(PROGRESS_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);

        while self.wants_input() || self.backlog.unfinished() > 0 {
            let flowing = self.results.has_room();
            let since = Instant::now();
            while flowing && let Some(line) = self.backlog.next_to_start() {
                self.start(line);
            }
            let reading = flowing && self.wants_input() && self.backlog.has_room();
            tokio::select! {
                biased;
                () = interrupts.next() => match self.stopped {
                    Some(Failure::Exit(INTERRUPTED)) => self.abandon(),
                    _ => self.interrupt(),
                },
                written = self.results.advance(), if !self.results.is_flushed() => {
                    written.unwrap_or_else(|failure| self.stop(failure));
                }
                _ = ticks.tick() => progress.show(&self.results.tally, self.backlog.unfinished()),
                Some((number, answer)) = self.running.next() => self.complete(number, &answer),
                line = self.input.next(self.accounts), if reading => match line {
                    Ok(Some((number, entry))) => self.take(number, entry),
                    Ok(None) => {}
                    Err(error) => self.stop(error.into()),
                },
            }
            if !flowing {
                self.origin += since.elapsed();
            }
        }
    }

    fn wants_input(&self) -> bool {
        self.stopped.is_none() && !self.input.has_ended()
    }

    fn take(&mut self, number: u64, Entry { id, call }: Entry) {
        self.results.ids.extend(id.map(|id| (number, id)));
        match call {
            Ok(call) => self.backlog.push(Line { number, call, read_at: self.origin.elapsed() }),
            Err(error) => self.results.add(number, &Err(error)),
        }
    }

    fn start(&mut self, Line { number, call, read_at }: Line) {
        let mut options = CallOptions::default().priority(call.ticket.priority);
        if let Some(max_wait) = self.max_wait {
            let waited = self.origin.elapsed().saturating_sub(read_at);
            options = options.max_wait(max_wait.saturating_sub(waited));
        }
        self.tickets.insert(number, call.ticket);
        self.running.push((call.start)(options).map(move |answer| (number, answer)).boxed_local());
    }

    fn complete(&mut self, number: u64, answer: &Answer) {
        if let Some(ticket) = self.tickets.remove(&number) {
            if ticket.writes() && answer.is_ok() {
                self.results.tally.add_write(number);
            }
            self.backlog.finish(ticket);
        }
        self.results.add(number, answer);
    }

    fn interrupt(&mut self) {
        if in_flight(&self.accounts.own) {
            stderr::note(Interrupts::WAITING);
        }
        // Ctrl-C ends the rest of a pipeline too, and the closed pipe may have been noticed first.
        self.stopped = None;
        self.stop(Failure::Exit(INTERRUPTED));
    }

    /// Fails the lines that have not been sent.
    fn stop(&mut self, why: Failure) {
        self.accounts.clients().for_each(wind_down);
        self.stopped.get_or_insert(why);
        let unsent = Err(Error::new(ErrorKind::Closed, "the batch was stopped"));
        for number in self.backlog.take_unstarted() {
            self.results.add(number, &unsent);
        }
    }

    /// Gives up on the requests in flight.
    fn abandon(&mut self) {
        // Calls that have ended, those that never left above all, still say so themselves.
        while let Some(Some((number, answer))) =
            tokio::task::unconstrained(self.running.next()).now_or_never()
        {
            self.complete(number, &answer);
        }
        self.running.clear();
        for (number, ticket) in std::mem::take(&mut self.tickets) {
            self.results.add_error(number, &ErrorReport::abandoned(ticket.writes()));
            self.backlog.finish(ticket);
        }
    }

    fn report_stop(&mut self) {
        let unread = (!self.input.has_ended()).then(|| self.input.lines_read() + 1);
        let results_lost = self.results.is_broken();
        self.results.tally.report_stop(unread, results_lost);
    }

    async fn finish(mut self, interrupts: &mut Interrupts) -> Result<(), Failure> {
        stderr::progress(String::new());
        if !matches!(self.stopped, None | Some(Failure::PipeClosed)) {
            // The report follows the results, but does not wait for a reader that is stuck.
            let _ = timeout(READER_PATIENCE, self.results.flush()).await;
            self.report_stop();
        }
        let flushed = tokio::select! {
            flushed = self.results.flush() => flushed,
            () = interrupts.next() => {
                if self.stopped.is_none() {
                    self.report_stop();
                }
                stderr::say("Interrupted before all results were written.");
                Err(Failure::Exit(INTERRUPTED))
            }
        };
        // A reader that leaves, as `head` does, needs no word unless the batch has changed something.
        let is_unreported = matches!(self.stopped, None | Some(Failure::PipeClosed));
        if is_unreported && self.results.is_broken() && self.results.tally.may_have_written() {
            self.report_stop();
        }
        match self.stopped.map_or(flushed, Err) {
            Err(Failure::PipeClosed) => Err(Failure::Exit(CUT_SHORT)),
            Err(failure) => Err(failure),
            Ok(()) => {
                self.results.tally.report_end();
                if self.results.tally.all_succeeded() { Ok(()) } else { Err(Failure::Exit(FAILED)) }
            }
        }
    }
}
