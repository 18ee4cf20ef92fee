//! Result lines on their way out. One buffer fills while the other is being written.

use std::collections::HashMap;
use std::io::{self, Write};
use std::mem;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use serde_json::value::RawValue;

use super::tally::Tally;
use crate::failure::{ErrorReport, Failure, cannot};
use crate::operation::Answer;
use crate::terminal::{Json, stdout};

/// With this many bytes unwritten, no more calls are started.
const HIGH_WATER: usize = 256 * 1024;

#[derive(Default)]
pub(super) struct Results {
    pub tally: Tally,
    /// The ids that lines gave, until their results repeat them.
    pub ids: HashMap<u64, Box<RawValue>>,
    filling: Vec<u8>,
    spare: Vec<u8>,
    writing: Option<LocalBoxFuture<'static, Result<Vec<u8>, Failure>>>,
    /// A write has failed, so later results go nowhere.
    broken: bool,
}

impl Results {
    pub(super) fn has_room(&self) -> bool {
        self.filling.len() < HIGH_WATER
    }

    pub(super) fn is_flushed(&self) -> bool {
        self.writing.is_none()
    }

    pub(super) fn is_broken(&self) -> bool {
        self.broken
    }

    pub(super) fn add(&mut self, line: u64, answer: &Answer) {
        match answer.as_deref().map(|value| self.append(line, r#""ok":true,"result""#, value)) {
            Ok(Ok(())) => self.tally.add_success(),
            Ok(Err(cause)) => self.add(line, &Err(cannot("write the result", cause))),
            Err(error) => self.add_error(line, &ErrorReport::of(error)),
        }
    }

    pub(super) fn add_error(&mut self, line: u64, error: &ErrorReport<'_>) {
        self.tally.add_error(line, error);
        self.append(line, r#""ok":false,"error""#, error).expect("an error report is plain data");
    }

    /// Waits for the write under way, and begins the next. Dropping the future loses nothing.
    pub(super) async fn advance(&mut self) -> Result<(), Failure> {
        let Some(writing) = &mut self.writing else { return Ok(()) };
        let written = writing.await;
        self.writing = None;
        self.spare = written.inspect_err(|_| self.broken = true)?;
        self.spare.clear();
        self.begin_write();
        Ok(())
    }

    pub(super) async fn flush(&mut self) -> Result<(), Failure> {
        while !self.is_flushed() {
            self.advance().await?;
        }
        Ok(())
    }

    fn append(&mut self, line: u64, keys: &str, value: &dyn Json) -> io::Result<()> {
        let start = self.filling.len();
        write!(self.filling, r#"{{"line":{line}"#)?;
        if let Some(id) = self.ids.get(&line) {
            self.filling.extend(br#","id":"#);
            id.write(&mut self.filling)?;
        }
        write!(self.filling, ",{keys}:")?;
        value.write(&mut self.filling).inspect_err(|_| self.filling.truncate(start))?;
        self.ids.remove(&line);
        self.filling.extend(b"}\n");
        self.begin_write();
        Ok(())
    }

    fn begin_write(&mut self) {
        if self.broken {
            self.filling.clear();
        } else if self.writing.is_none() && !self.filling.is_empty() {
            let full = mem::replace(&mut self.filling, mem::take(&mut self.spare));
            self.writing = Some(stdout::write(full).boxed_local());
        }
    }
}
