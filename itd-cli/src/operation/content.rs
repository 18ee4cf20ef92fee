//! Markdown and attachments, for the operations that publish something.

use std::path::PathBuf;

use itd_api::models::ChatFileId;
use itd_api::{
    Error, ItdClient, Method, Operation, Request, Text, Upload, WithFiles, comments, posts, users,
};
use serde_json::{Map, Value, json};

use super::arguments::request;
use super::{Job, help, ids};
use crate::failure::invalid;
use crate::terminal::Json;

/// What a call can have beside its arguments.
#[derive(clap::Args)]
pub(crate) struct Content {
    /// Read the text of a post or a chat message as Markdown
    #[arg(long)]
    pub markdown: bool,

    /// A file to upload first and attach; repeat it for several
    #[arg(long, value_name = "FILE")]
    pub attach: Vec<PathBuf>,
}

/// Makes a call, whose arguments are in order, upload files first.
type Attach = fn(&ItdClient, Operation, &str, Vec<Upload>) -> Result<Job, Error>;

impl Content {
    /// [`Job::new`] with this content.
    pub(crate) fn job(
        self,
        itd: &ItdClient,
        operation: Operation,
        args: &str,
        all_pages: bool,
    ) -> Result<Job, Error> {
        ids::check(operation, args)?;
        // As they were written, so that their faults are found before anything is uploaded.
        let plain = Job::new(itd, operation, args, all_pages)?;
        let formatted = self.markdown.then(|| formatted(operation, args)).transpose()?;
        if self.attach.is_empty() {
            return formatted.map_or(Ok(plain), |args| Job::new(itd, operation, &args, false));
        }
        let attach = way_to_attach(operation)
            .ok_or_else(|| invalid(format!("{} takes no attachments", operation.id())))?;
        let files = self.attach.into_iter().map(Upload::path).collect();
        attach(itd, operation, formatted.as_deref().unwrap_or(args), files)
    }
}

/// `args` with the Markdown in its text turned into plain text and formatting.
fn formatted(operation: Operation, args: &str) -> Result<String, Error> {
    let takes = |kind| help(operation).arguments.iter().any(|argument| argument.kind == kind);
    let is_message = takes("list<ChatEntity>");
    if !is_message && !takes("list<Span>") {
        return Err(invalid(format!("{} takes no formatting, so no Markdown", operation.id())));
    }
    let (words, marks) = if is_message { ("text", "entities") } else { ("content", "spans") };
    let mut args = object(args)?;
    if args.get(marks).is_some_and(|given| !given.is_null()) {
        return Err(invalid(format!("Markdown takes the place of \"{marks}\"; give only one")));
    }
    let text = Text::from_markdown(args.get(words).and_then(Value::as_str).unwrap_or_default());
    // An edit must also say that there is no formatting now.
    if !text.spans().is_empty() || operation.endpoint().method != Method::Post {
        let value = if is_message { json!(text.chat_entities()) } else { json!(text.spans()) };
        args.insert(marks.to_owned(), value);
    }
    args.insert(words.to_owned(), text.content().into());
    Ok(Value::from(args).to_string())
}

pub(super) fn takes_files(operation: Operation) -> bool {
    way_to_attach(operation).is_some()
}

fn way_to_attach(operation: Operation) -> Option<Attach> {
    Some(match operation {
        Operation::PostsCreate => |itd, operation, args, files| {
            Ok(job(itd.call(request::<posts::Create>(operation, args)?).attach(files)))
        },
        Operation::PostsComment => |itd, operation, args, files| {
            Ok(job(itd.call(request::<posts::Comment>(operation, args)?).attach(files)))
        },
        Operation::CommentsReply => |itd, operation, args, files| {
            Ok(job(itd.call(request::<comments::Reply>(operation, args)?).attach(files)))
        },
        Operation::UsersUpdateMe => |itd, operation, args, files| {
            let [image] = <[_; 1]>::try_from(files).map_err(|_| invalid("a banner is one file"))?;
            Ok(job(itd.call(request::<users::UpdateMe>(operation, args)?).banner(image)))
        },
        Operation::ChatsSendMessage
        | Operation::ChatsSendMessageToUser
        | Operation::ChatsEditMessage => message_job,
        _ => return None,
    })
}

fn job<R: Request>(call: WithFiles<R>) -> Job {
    Job::Call(Box::new(|options| {
        Box::pin(async { Ok(Box::new(call.options(options).await?) as Box<dyn Json>) })
    }))
}

fn message_job(
    itd: &ItdClient,
    operation: Operation,
    args: &str,
    files: Vec<Upload>,
) -> Result<Job, Error> {
    let itd = itd.clone();
    let mut args = object(args)?;
    Ok(Job::Call(Box::new(move |options| {
        Box::pin(async move {
            let mut ids =
                args.get("attachments").and_then(Value::as_array).cloned().unwrap_or_default();
            ids.extend(upload_for_chat(&itd, files).await?.iter().map(|id| id.as_str().into()));
            args.insert("attachments".to_owned(), ids.into());
            let send = Job::new(&itd, operation, &Value::from(args).to_string(), false)?;
            send.into_start().expect("a message has one reply")(options).await
        })
    })))
}

/// Uploads the files of one message, once each is known to be there.
pub(crate) async fn upload_for_chat(
    itd: &ItdClient,
    files: Vec<Upload>,
) -> Result<Vec<ChatFileId>, Error> {
    files.iter().try_for_each(|file| file.size().map(drop))?;
    let mut ids = Vec::new();
    for file in files {
        ids.push(itd.chats().upload_file(file).await?);
    }
    Ok(ids)
}

fn object(args: &str) -> Result<Map<String, Value>, Error> {
    serde_json::from_str(args).map_err(|_| invalid("the arguments are not a JSON object"))
}
