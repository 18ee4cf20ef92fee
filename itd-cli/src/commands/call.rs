//! `itd call`: one operation, with its arguments typed by the spec.

use std::path::PathBuf;

use clap::CommandFactory;
use futures_util::StreamExt;
use futures_util::stream::LocalBoxStream;
use itd_api::{CallOptions, Error, ErrorKind, ItdClient, Operation};
use serde_json::{Map, Value};

use crate::args::Cli;
use crate::failure::{Failure, invalid};
use crate::operation::{self, Answer, Content, Job, Received, expectation};
use crate::terminal::{stderr, stdout};

const FORMS: &str = r#"Arguments go by their wire names; `itd call OPERATION --help` lists them.
  postId=abc limit=20      text, or JSON where the spec says that it is no text
  ids=a ids=b              a list, which may also be written as JSON
  bio:=null                JSON, whatever the type
  file=@picture.png        a file to upload; for a post or a message, see --attach
  '{"postId":"abc"}'       several arguments as a JSON object"#;

#[derive(clap::Args)]
#[command(disable_help_flag = true, after_help = FORMS)]
pub(crate) struct Args {
    /// The operation's id, such as posts.get; `itd ops` lists them
    #[arg(required_unless_present = "help")]
    operation: Option<String>,

    /// The operation's arguments
    #[arg(value_name = "NAME=VALUE")]
    arguments: Vec<String>,

    #[command(flatten)]
    list: super::list::Args,

    #[command(flatten)]
    content: Content,

    /// Save a reply that is a file here, in place of printing it in base64
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Print help, for the operation if one is named
    #[arg(long, short)]
    pub help: bool,
}

impl Args {
    pub(super) async fn run(self, itd: &ItdClient, json: bool) -> Result<(), Failure> {
        let operation = operation::find(&self.operation.unwrap_or_default())?;
        let args = to_json(operation, &self.arguments)?.to_string();
        let options = CallOptions::default();
        match (self.content.job(itd, operation, &args, self.list.all)?, self.output) {
            (Job::Download(fetch), path) => {
                let mut download = fetch(options).await?;
                if operation == Operation::ChatsDownload {
                    let expected =
                        path.as_ref().and_then(|it| mime_guess::from_path(it).first_raw());
                    download = itd_api::check_chat_file(download, expected)?;
                }
                let received = match path {
                    Some(path) => Received::saved(download, &path).await?,
                    None => Received::inline(download).await?,
                };
                stdout::json(&received).await
            }
            (_, Some(_)) => {
                Err(invalid(format!("{} gives no file for --output", operation.id())).into())
            }
            (Job::Call(start), None) => stdout::json(&*start(options).await?).await,
            (Job::List(open), None) => self.list.print(open, json).await,
            (Job::Stream(events), None) => print_events(events).await,
        }
    }

    pub(super) async fn help(self, json: bool) -> Result<(), Failure> {
        if let Some(id) = self.operation {
            return super::ops::describe(operation::find(&id)?, json).await;
        }
        let mut cli = Cli::command();
        cli.build();
        let help = cli.find_subcommand_mut("call").map(clap::Command::render_help);
        stdout::line(help.unwrap_or_default().to_string().trim_end()).await
    }
}

/// An event that cannot be read is told of at once, and fails the command when the stream ends.
async fn print_events(mut events: LocalBoxStream<'static, Answer>) -> Result<(), Failure> {
    let mut skipped = 0_u64;
    while let Some(event) = events.next().await {
        match event {
            Ok(event) => stdout::json_line(&*event).await?,
            Err(error) if error.kind() == ErrorKind::Decode => {
                stderr::say(&format!("warning: an event was skipped: {error}"));
                skipped += 1;
            }
            Err(error) => return Err(error.into()),
        }
    }
    if skipped > 0 {
        let message = format!("{skipped} of the stream's events could not be read");
        return Err(Error::new(ErrorKind::Incomplete, message).into());
    }
    Ok(())
}

fn to_json(operation: Operation, words: &[String]) -> Result<Value, Error> {
    let mut args = Map::new();
    for (number, word) in (1..).zip(words) {
        add_word(&mut args, operation, word, number)?;
    }
    Ok(args.into())
}

/// A word that is out of place may be part of a password, so errors name it by its `number`.
fn add_word(
    args: &mut Map<String, Value>,
    operation: Operation,
    word: &str,
    number: usize,
) -> Result<(), Error> {
    let json = |text| {
        serde_json::from_str::<Value>(text).map_err(|error| {
            invalid(format!("argument {number} is not JSON: {}", expectation(&error)))
        })
    };
    if word.starts_with('{')
        && let Value::Object(object) = json(word)?
    {
        return object.into_iter().try_for_each(|(name, value)| set(args, &name, value));
    }
    let Some((name, text)) = word.split_once('=') else {
        return Err(invalid(format!("argument {number} is not of the form NAME=VALUE")));
    };
    if let Some(name) = name.strip_suffix(':') {
        return set(args, name, json(text)?);
    }
    let argument = operation::argument(operation, name)?;
    if argument.kind.starts_with("list<") && !text.starts_with('[') {
        let item = if text.starts_with('{') { json(text)? } else { text.into() };
        return push(args, name, item);
    }
    let value = if argument.text {
        text.into()
    } else if text.starts_with(['[', '{']) {
        json(text)?
    } else {
        // Text in the wrong place gets its error from the request, which names the type.
        json(text).unwrap_or_else(|_| text.into())
    };
    set(args, name, value)
}

/// Adds an item to the list called `name`.
fn push(args: &mut Map<String, Value>, name: &str, item: Value) -> Result<(), Error> {
    let Some(Value::Array(items)) = args.get_mut(name) else {
        return set(args, name, vec![item].into());
    };
    items.push(item);
    Ok(())
}

fn set(args: &mut Map<String, Value>, name: &str, value: Value) -> Result<(), Error> {
    match args.insert(name.to_owned(), value) {
        Some(_) => Err(invalid(format!("the argument \"{name}\" is given twice"))),
        None => Ok(()),
    }
}
