//! Messages, waits, logs and progress. A thread of their own writes them.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use itd_api::{RateLimitEvent, WaitReason};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::{Json, printable, progress, time};

/// How long a notice is not repeated.
const REPEAT: Duration = Duration::from_secs(30);
/// A shorter wait is not worth a line of its own.
const NOTICEABLE: Duration = Duration::from_secs(1);
/// Messages that may wait for a slow reader. Further ones are dropped.
const QUEUE_LENGTH: usize = 1024;
/// Marks the one warning of the library that is a notice of a wait.
const PAUSE: &str = "; pausing for ";

static QUIET: AtomicBool = AtomicBool::new(false);
static WRITER: OnceLock<SyncSender<Message>> = OnceLock::new();
static WAITS: Mutex<BTreeMap<String, Wait>> = Mutex::new(BTreeMap::new());

enum Message {
    Text(String),
    Progress(String),
    Flush(SyncSender<()>),
}

/// The last wait of an operation.
struct Wait {
    reason: WaitReason,
    since: Instant,
    delay: Duration,
}

/// Shows the library's warnings, or with `verbose` its whole log.
pub(crate) fn init(quiet: bool, verbose: bool) {
    QUIET.store(quiet, Relaxed);
    let level = if verbose { Level::DEBUG } else { Level::WARN };
    // The logs of the HTTP libraries may show headers.
    let ours = Targets::new().with_target("itd", level);
    let log = tracing_subscriber::fmt::layer().without_time().with_target(false);
    let log = log.with_writer(move || Log { every_line: verbose });
    tracing_subscriber::registry().with(ours).with(log).init();
}

/// Prints what the user must see.
pub(crate) fn say(text: &str) {
    say_raw(format!("{}\n", printable(text)));
}

/// Like [`say`], and keeps the line breaks.
pub(crate) fn say_lines(text: &str) {
    say_raw(text.lines().map(|line| printable(line) + "\n").collect());
}

/// Prints our own text as it is.
pub(crate) fn say_raw(text: String) {
    send(Message::Text(text));
}

pub(crate) fn say_json(value: &dyn Json) {
    let mut json = Vec::new();
    if value.write(&mut json).is_ok() {
        say(&String::from_utf8_lossy(&json));
    }
}

/// Prints what `--quiet` leaves out.
pub(crate) fn note(text: &str) {
    if !QUIET.load(Relaxed) {
        say(text);
    }
}

/// Replaces the line of progress on a terminal. An empty one takes it away.
pub(crate) fn progress(text: String) {
    if !QUIET.load(Relaxed) && shows_progress() {
        send(Message::Progress(text));
    }
}

/// Whether this is a terminal that can redraw a line.
pub(crate) fn shows_progress() -> bool {
    progress::is_possible()
}

/// Tells the user why a call is late. Refusals and a lost store come through the log.
pub(crate) fn delayed(event: &RateLimitEvent) {
    let text = match event {
        RateLimitEvent::Waiting { operation, bucket, wait, .. } => {
            let name = if operation.is_empty() { bucket } else { &**operation };
            let last =
                Wait { reason: wait.reason.clone(), since: Instant::now(), delay: wait.delay };
            lock(&WAITS).insert(name.to_owned(), last);
            if wait.delay < NOTICEABLE {
                return;
            }
            waiting(name, &wait.reason, wait.delay)
        }
        RateLimitEvent::Retry { .. } | RateLimitEvent::StoreRejoined => event.to_string(),
        _ => return,
    };
    if is_news(&text) {
        note(&text);
    }
}

/// The waits that are not over yet.
pub(crate) fn waits() -> Vec<String> {
    let current = |(operation, wait): (&String, &Wait)| {
        Some(waiting(operation, &wait.reason, wait.delay.checked_sub(wait.since.elapsed())?))
    };
    lock(&WAITS).iter().filter_map(current).collect()
}

fn waiting(operation: &str, reason: &WaitReason, delay: Duration) -> String {
    format!("{operation} waits {} for {reason}", time(delay))
}

/// Whether no notice with the same words, figures aside, was shown lately.
fn is_news(text: &str) -> bool {
    static SHOWN: Mutex<BTreeMap<String, Instant>> = Mutex::new(BTreeMap::new());
    let words = text.split(' ').filter(|word| !word.contains(char::is_numeric)).collect();
    let mut shown = lock(&SHOWN);
    shown.retain(|_, at| at.elapsed() < REPEAT);
    let is_news = !shown.contains_key(&words);
    shown.entry(words).or_insert_with(Instant::now);
    is_news
}

/// Takes the line of progress away, and waits until all is written, unless nobody reads it.
pub(crate) fn flush() {
    if let Some(writer) = WRITER.get() {
        let (done, written) = mpsc::sync_channel(1);
        if writer.try_send(Message::Flush(done)).is_ok() {
            let _ = written.recv_timeout(Duration::from_secs(5));
        }
    }
}

fn send(message: Message) {
    let writer = WRITER.get_or_init(|| {
        let (writer, messages) = mpsc::sync_channel(QUEUE_LENGTH);
        thread::spawn(|| messages.into_iter().for_each(write));
        writer
    });
    let _ = writer.try_send(message);
}

fn write(message: Message) {
    match message {
        // There is nowhere to report that standard error is closed.
        Message::Text(text) => drop(progress::above(|| io::stderr().write_all(text.as_bytes()))),
        Message::Progress(text) => progress::show(text),
        Message::Flush(done) => {
            progress::show(String::new());
            let _ = done.send(());
        }
    }
}

/// Where `tracing` writes: each event comes in one piece.
struct Log {
    every_line: bool,
}

impl Write for Log {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let text = String::from_utf8_lossy(event.trim_ascii());
        let is_hushed = QUIET.load(Relaxed) && text.contains(PAUSE);
        if self.every_line || !is_hushed && is_news(&text) {
            say(&text);
        }
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
