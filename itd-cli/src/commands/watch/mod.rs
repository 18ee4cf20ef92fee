//! `itd watch`.
//!
//! `steps` turns a stream into `lines`, each with the place after it. A `reader` takes them one at a
//! time, and only then is the place stored. With `--reply`, a `bot` does all this and the replying.

mod bot;
mod command;
mod lines;
mod reader;
mod steps;

use std::ffi::OsString;
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use futures_util::{TryFutureExt, TryStreamExt};
use itd_api::{CheckpointFile, Error, ItdClient};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::reader::Reader;
use self::steps::{Content, Step, Steps};
use crate::failure::{FAILED, Failure, INTERRUPTED};
use crate::interrupt::Interrupts;
use crate::settings::period;
use crate::terminal::stderr;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Print the chat messages that others send, in place of notifications
    #[arg(long)]
    chats: bool,

    /// Answer each mention, or with --chats each message, with what COMMAND prints
    #[arg(long, requires = "command", conflicts_with = "limit")]
    reply: bool,

    /// Go on from the place in this file, and store it there after each line
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,

    /// End after this many
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,

    /// Ask this often, such as every 30s, in place of keeping a connection open
    #[arg(long, value_name = "TIME", value_parser = period)]
    poll: Option<Duration>,

    /// Run this for each line, which is its standard input. The line is done when it succeeds
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Args {
    pub(super) async fn run(
        self,
        itd: &ItdClient,
        interrupts: &mut Interrupts,
        json: bool,
    ) -> Result<(), Failure> {
        if self.reply {
            bot::run(&self, itd, interrupts, json).await
        } else if self.chats {
            let open = async |from| steps::messages(itd, from, self.poll, json).await;
            self.follow("chat messages", open, itd, interrupts).await
        } else {
            let open = async |from| steps::notifications(itd, from, self.poll, json).await;
            self.follow("notifications", open, itd, interrupts).await
        }
    }

    async fn follow<C: Serialize + DeserializeOwned + PartialEq>(
        &self,
        what: &str,
        open: impl AsyncFnOnce(Option<C>) -> Result<Steps<C>, Error>,
        itd: &ItdClient,
        interrupts: &mut Interrupts,
    ) -> Result<(), Failure> {
        let reader = Reader::new(&self.command, self.checkpoint.is_some());
        let file = self.checkpoint.as_ref().map(CheckpointFile::new);
        let stored = match &file {
            Some(file) => file.load().await?,
            None => None,
        };
        let mut steps = pin!(open(stored).try_flatten_stream());
        let mut lines_left = self.limit.unwrap_or(usize::MAX);
        let mut reached = None;
        let mut has_missed = false;

        while lines_left > 0 || reached.is_none() {
            let step = tokio::select! {
                biased;
                () = interrupts.next() => return Err(Failure::Exit(INTERRUPTED)),
                step = steps.try_next() => step?,
            };
            let Some(Step { content, place }) = step else { break };
            let mut reason_to_stop = None;
            match content {
                Content::Line(line) => {
                    reason_to_stop = reader.hand(line, itd, interrupts).await?;
                    lines_left -= 1;
                }
                Content::Missed => has_missed = true,
                Content::Nothing => {}
            }
            if let Some(file) = &file
                && reached.as_ref() != Some(&place)
            {
                file.save(&place).await?;
            }
            if let Some(reason) = reason_to_stop {
                return Err(reason);
            }
            if reached.replace(place).is_none() {
                announce(what);
            }
        }
        if has_missed { Err(Failure::Exit(FAILED)) } else { Ok(()) }
    }
}

fn announce(what: &str) {
    stderr::note(&format!("Watching for {what}. Ctrl-C stops it."));
}
