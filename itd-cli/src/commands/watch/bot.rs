//! `itd watch --reply`: a bot whose handler is the user's command.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;

use itd_api::bot::{Bot, Notice};
use itd_api::runtime::{WriteNews, bom, current_watcher};
use itd_api::{Error, ErrorKind, ItdClient};
use tokio::sync::{Mutex, Notify, SetOnce};

use super::command::{Outages, Outcome, Run, UserCommand};
use super::steps::{polling_chats, polling_notifications};
use super::{Args, announce, lines};
use crate::failure::{Failure, INTERRUPTED, invalid};
use crate::interrupt::Interrupts;
use crate::terminal::{printable, stderr, stdout};

pub(super) async fn run(
    args: &Args,
    itd: &ItdClient,
    interrupts: &mut Interrupts,
    json: bool,
) -> Result<(), Failure> {
    let command = UserCommand::new(&args.command, true);
    let command = command.ok_or_else(|| invalid("--reply needs a command after --"))?;
    let author = Arc::new(Author {
        itd: itd.clone(),
        command,
        running: Mutex::new(()),
        failure: SetOnce::new(),
        stopping: SetOnce::new(),
    });
    let bot = build(args, itd, &author, json);
    let monitor = bot.monitor();
    let announced = async {
        if monitor.idle().await.is_ok() {
            announce(if args.chats { "chat messages" } else { "mentions" });
        }
        pending::<()>().await;
    };
    let stop = Notify::new();
    let mut running = pin!(bot.run_until(stop.notified()));
    tokio::select! {
        biased;
        () = interrupts.next() => {}
        failure = author.failure.wait() => return Err(failure.clone().into()),
        ended = &mut running => return Ok(ended?),
        () = announced => {}
    }
    stop.notify_one();
    // It is polled after the bot, which must know of the stop before its handlers end for it.
    let end_pauses = async {
        let _ = author.stopping.set(());
        pending::<()>().await;
    };
    tokio::select! {
        biased;
        ended = running => ended?,
        // Ctrl-C reaches the command too.
        _ = author.failure.wait() => {}
        () = interrupts.next() => {}
        () = end_pauses => {}
    }
    Err(Failure::Exit(INTERRUPTED))
}

fn build(args: &Args, itd: &ItdClient, author: &Arc<Author>, json: bool) -> Bot {
    let mut bot = Bot::new(itd).on_notice(move |notice| tell(notice, json));
    if let Some(path) = &args.checkpoint {
        bot = bot.checkpoint_file(path);
    }
    let author = Arc::clone(author);
    if args.chats {
        bot.watch(|watch| polling_chats(watch, args.poll)).fallback(async move |chat| {
            let line = lines::of_message(&chat.chat_id, &chat.message, json)?;
            if let Some(text) = author.answer(&line).await? {
                print_id(chat.reply(text).await?.message_id.as_str(), json).await;
            }
            Ok(())
        })
    } else {
        let bot = bot.watch_mentions(|watch| polling_notifications(watch, args.poll));
        bot.mention(async move |mention| {
            let line = lines::of_notification(&mention.notification, json)?;
            if let Some(text) = author.answer(&line).await? {
                print_id(mention.reply(text).await?.id.as_str(), json).await;
            }
            Ok(())
        })
    }
}

/// Writes the replies.
struct Author {
    itd: ItdClient,
    command: UserCommand,
    /// Held while the command runs, since scripts are seldom written to run side by side.
    running: Mutex<()>,
    failure: SetOnce<Error>,
    stopping: SetOnce<()>,
}

impl Author {
    /// What the command prints for `line`, unless that is blank. If it fails, this never returns:
    /// the bot is dropped, and has the line again at its next start.
    /// A stop during a pause gives the error that leaves the line for that start too.
    async fn answer(&self, line: &[u8]) -> Result<Option<String>, Error> {
        let mut outages = Outages::default();
        loop {
            let running = self.running.lock().await;
            let Run { outcome, has_written } = self.command.run(line).await;
            if let Some(journal) = current_watcher().filter(|_| has_written) {
                journal.note(WriteNews::Leaves).await?;
            }
            let status = match outcome {
                Outcome::Done(output) => match text_of(&output) {
                    Ok(text) => return Ok(text),
                    Err(failure) => return self.fail(failure).await,
                },
                Outcome::Failed(failure) => return self.fail(failure).await,
                Outcome::Outage(status) => status,
            };
            drop(running);
            let waited = tokio::select! {
                biased;
                _ = self.stopping.wait() => return Err(Error::new(ErrorKind::Closed, "interrupted")),
                waited = outages.wait_out(&self.itd, &self.command, status) => waited,
            };
            if let Err(failure) = waited {
                let _running = self.running.lock().await;
                return self.fail(failure).await;
            }
        }
    }

    /// Ends the program. The caller holds `running`, so that no command is left behind.
    async fn fail<T>(&self, failure: Error) -> T {
        let _ = self.failure.set(failure);
        pending().await
    }
}

fn text_of(output: &[u8]) -> Result<Option<String>, Error> {
    let text =
        str::from_utf8(output).map_err(|_| invalid("the command's answer is not UTF-8 text"))?;
    let text = bom::strip(text).trim();
    Ok((!text.is_empty()).then(|| text.to_owned()))
}

async fn print_id(id: &str, json: bool) {
    let line =
        if json { serde_json::json!({ "id": id }).to_string() } else { printable(id).into() };
    // The reply has left, whether or not anybody reads this.
    let _ = stdout::write(format!("{line}\n").into()).await;
}

fn tell(notice: &Notice, json: bool) {
    match notice {
        Notice::ChatEventsMissed(update) => lines::warn_of_chat_update(update, json),
        Notice::NotificationsMissed(error) => lines::warn_of_notifications(error, json),
        Notice::Resumed => stderr::note("Going on as usual."),
        _ => stderr::say(&format!("warning: {notice}")),
    }
}
