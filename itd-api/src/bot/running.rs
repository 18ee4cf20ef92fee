//! The loop of a bot: take messages in, start their handlers, and keep the checkpoint.

use std::panic::AssertUnwindSafe;
use std::pin::pin;

use futures_util::{FutureExt, StreamExt};
use tokio::task::JoinSet;
use tracing::warn;

use super::backlog::Backlog;
use super::{Bot, Context, Handler, HandlerError};
use crate::login::is_signed_out;
use crate::models::ChatEvent;
use crate::{ChatCheckpoint, ChatUpdate, CheckpointFile, Error, ErrorKind};

type Handled = (Context, Result<(), HandlerError>);

pub(super) async fn run(bot: Bot, stop: impl Future) -> Result<(), Error> {
    let file = bot.checkpoint_file.clone().map(CheckpointFile::<ChatCheckpoint>::new);
    let mut saved = None;
    let mut watch = bot.watch.clone();
    if let Some(file) = &file
        && let Some(checkpoint) = file.load().await?
    {
        watch = watch.resume(checkpoint);
    }
    let mut updates = watch.await?;
    let me = updates.checkpoint().user_id().clone();
    let mut backlog = Backlog::new(updates.checkpoint().clone());
    let (mut handlers, mut stop) = (JoinSet::new(), pin!(stop.map(drop)));
    // Once this is set, nothing is taken in or started.
    let mut ending: Option<Result<(), Error>> = None;
    loop {
        // A chat's next handler starts only when the last is on record, so a crash repeats one.
        let checkpoint = backlog.checkpoint();
        if let Some(file) = file.as_ref().filter(|_| saved.as_ref() != Some(checkpoint)) {
            match file.save(checkpoint).await {
                Ok(()) => saved = Some(checkpoint.clone()),
                Err(error) => ending = Some(Err(error)),
            }
        }
        match ending.take_if(|_| handlers.is_empty()) {
            Some(outcome) => return outcome,
            None if ending.is_none() => {
                for context in backlog.take_ready() {
                    handlers.spawn(handle(bot.handler(&context), context));
                }
            }
            None => {}
        }
        tokio::select! {
            biased;
            () = &mut stop, if ending.is_none() => ending = Some(Ok(())),
            Some(first) = handlers.join_next() => {
                let rest = std::iter::from_fn(|| handlers.try_join_next());
                for (context, outcome) in [first].into_iter().chain(rest).flatten() {
                    match outcome.as_ref().err().and_then(end_of_client) {
                        Some(error) => ending = Some(Err(error)),
                        None => backlog.finish(&context.chat_id),
                    }
                    if let Err(error) = outcome {
                        (bot.on_error)(&context, error);
                    }
                }
            }
            Some(update) = updates.next(), if ending.is_none() && backlog.has_room() => match update {
                Ok(update) => {
                    report(&bot, &update);
                    let theirs = update.messages().filter(|(_, message)| message.sender_id != me);
                    let contexts = theirs.map(|(chat_id, message)| Context {
                        itd: bot.itd.clone(),
                        chat_id: chat_id.clone(),
                        message: message.clone(),
                    });
                    backlog.add(contexts, updates.checkpoint().event_seq());
                }
                Err(error) => ending = Some(Err(error)),
            },
        }
    }
}

async fn handle(handler: Option<Handler>, context: Context) -> Handled {
    let Some(handler) = handler else { return (context, Ok(())) };
    let outcome = AssertUnwindSafe(async { handler(context.clone()).await }).catch_unwind().await;
    (context, outcome.unwrap_or_else(|_| Err("the handler panicked".into())))
}

/// A handler's error, if every other message would meet it too.
fn end_of_client(error: &HandlerError) -> Option<Error> {
    let error = error.downcast_ref::<Error>()?;
    (error.kind() == ErrorKind::Closed || is_signed_out(error)).then(|| error.clone())
}

/// Tells of updates by which messages may have been missed.
fn report(bot: &Bot, update: &ChatUpdate) {
    match update {
        ChatUpdate::Reset => (bot.on_reset)(),
        ChatUpdate::Event(ChatEvent::Other(event)) => {
            warn!(kind = ?event.kind, event_seq = event.event_seq, "a chat event of unknown form");
        }
        ChatUpdate::Event(_) => {}
    }
}
