//! The user's handlers, and which of them gets what.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use itd_runtime::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

use super::context::command;
use super::job::Job;
use super::ledger::{Incoming, StateJson};
use super::{Context, Mention, Notice};
use crate::models::ChatMessage;
use crate::{Error, ErrorKind};

/// Why a handler failed. `?` makes one of any error.
pub type HandlerError = Box<dyn std::error::Error + Send + Sync>;

/// An async function or closure that a bot can run for many chats at once.
///
/// Each message gets a clone of it. So write `async move |chat|`, and put what the handlers share
/// in an `Arc`.
#[diagnostic::on_unimplemented(
    note = "a handler is cloned for each message: put what it captures in an `Arc`"
)]
pub trait Handler<T>: Send + Sync + 'static {
    #[doc(hidden)]
    fn handle(&self, context: T) -> BoxFuture<'static, Result<(), HandlerError>>;
}

// An async closure that captures is no `Fn`, and stable Rust cannot demand that the future of an
// `AsyncFn` be `Send`. So a clone is called once. The builder asks for `AsyncFn` besides, or a
// handler could change what it has captured, and the change would end with the clone.
impl<T, H, F> Handler<T> for H
where
    H: FnOnce(T) -> F + Clone + Send + Sync + 'static,
    F: Future<Output = Result<(), HandlerError>> + Send + 'static,
{
    fn handle(&self, context: T) -> BoxFuture<'static, Result<(), HandlerError>> {
        Box::pin(self.clone()(context))
    }
}

/// What a bot can keep for each chat: any type with these traits. It is stored as JSON, and a new
/// chat has the default.
pub trait ChatState: Clone + Default + Serialize + DeserializeOwned + Send + 'static {}

impl<S: Clone + Default + Serialize + DeserializeOwned + Send + 'static> ChatState for S {}

type ErrorListener<S> = Box<dyn Fn(&Context<S>, HandlerError) + Send + Sync>;

#[derive(Default)]
pub(super) struct Handlers<S> {
    pub(super) commands: HashMap<String, Arc<dyn Handler<Context<S>>>>,
    pub(super) fallback: Option<Arc<dyn Handler<Context<S>>>>,
    pub(super) mention: Option<Arc<dyn Handler<Mention>>>,
    pub(super) on_error: Option<ErrorListener<S>>,
}

/// A handler with its argument.
pub(super) enum Invocation<'a, S> {
    Message(&'a dyn Handler<Context<S>>, Box<Context<S>>),
    Mention(&'a dyn Handler<Mention>, Box<Mention>),
}

impl<S: ChatState> Handlers<S> {
    /// A bot with no handler at all follows the chats too.
    pub(super) fn follow_chats(&self) -> bool {
        self.fallback.is_some() || !self.commands.is_empty() || !self.follow_mentions()
    }

    pub(super) fn follow_mentions(&self) -> bool {
        self.mention.is_some()
    }

    /// `None` if no handler wants the job's message.
    pub(super) fn prepare(
        &self,
        job: &Arc<Job>,
        state: Option<&RawValue>,
    ) -> Result<Option<Invocation<'_, S>>, Error> {
        Ok(match &*job.incoming {
            Incoming::Message { chat_id, message, .. } => {
                let Some(handler) = self.for_message(message) else { return Ok(None) };
                let context = Context::new(job, chat_id, message, read_state(state)?);
                Some(Invocation::Message(handler, Box::new(context)))
            }
            Incoming::Mention(notification) => {
                let Some(handler) = self.mention.as_deref() else { return Ok(None) };
                Some(Invocation::Mention(handler, Box::new(Mention::new(job, notification))))
            }
        })
    }

    fn for_message(&self, message: &ChatMessage) -> Option<&dyn Handler<Context<S>>> {
        let named = command(message).and_then(|(name, _)| self.commands.get(&name.to_lowercase()));
        named.or(self.fallback.as_ref()).map(|handler| &**handler)
    }

    /// Tells `on_error`, or else returns the notice to give.
    pub(super) fn give_up(&self, failed: Invocation<'_, S>, error: HandlerError) -> Option<Notice> {
        match (failed, &self.on_error) {
            (Invocation::Message(_, context), Some(listener)) => {
                listener(&context, error);
                None
            }
            (Invocation::Message(_, context), None) => {
                let Context { chat_id, message, .. } = *context;
                Some(Notice::MessageGivenUp { chat_id, message, error })
            }
            (Invocation::Mention(_, mention), _) => {
                Some(Notice::MentionGivenUp { notification: mention.notification, error })
            }
        }
    }
}

impl<S: ChatState> Invocation<'_, S> {
    /// Runs the handler, and gives the state that it leaves.
    pub(super) async fn run(&self) -> Result<StateJson, HandlerError> {
        let run = async {
            match self {
                Self::Message(handler, context) => {
                    handler.handle(Context::clone(context)).await?;
                    write_state(&context.state())
                }
                Self::Mention(handler, mention) => {
                    handler.handle(Mention::clone(mention)).await?;
                    Ok(None)
                }
            }
        };
        let outcome = AssertUnwindSafe(run).catch_unwind().await;
        outcome.unwrap_or_else(|_| Err("the handler panicked".into()))
    }
}

pub(super) fn read_state<S: ChatState>(json: Option<&RawValue>) -> Result<S, Error> {
    let Some(json) = json else { return Ok(S::default()) };
    serde_json::from_str(json.get()).map_err(|cause| {
        let name = std::any::type_name::<S>();
        let advice = "give the type's new fields `#[serde(default)]`";
        let message = format!("a chat's stored state does not fit {name}: {cause}; {advice}");
        Error::new(ErrorKind::Storage, message)
    })
}

/// The default state is not stored, so a chat that is done takes no room.
fn write_state<S: ChatState>(state: &S) -> Result<StateJson, HandlerError> {
    let json = to_raw_value(state)?;
    if json.get() == to_raw_value(&S::default())?.get() {
        return Ok(None);
    }
    // One that cannot be read back, such as a NaN, would keep the bot from starting.
    serde_json::from_str::<S>(json.get())
        .map_err(|cause| format!("the chat's state cannot be stored as JSON: {cause}"))?;
    Ok(Some(json))
}
