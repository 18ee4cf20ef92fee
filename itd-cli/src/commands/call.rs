//! `itd call`: one operation, with its arguments typed by the spec.

use std::path::PathBuf;

use clap::CommandFactory;
use futures_util::TryStreamExt;
use itd_api::{CallOptions, Error, ItdClient, Operation};
use serde_json::{Map, Value};

use crate::args::Cli;
use crate::failure::{Failure, invalid, report_unreadable};
use crate::operation::{self, Content, Job, Received, expectation};
use crate::terminal::stdout;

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
                let download = fetch(options).await?;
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
            (Job::Stream(mut values), None) => {
                while let Some(value) = values.try_next().await? {
                    match value {
                        Ok(value) => stdout::json_line(&*value).await?,
                        Err(item) => report_unreadable(&item, json),
                    }
                }
                Ok(())
            }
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

fn to_json(operation: Operation, words: &[String]) -> Result<Value, Error> {
    let mut args = Map::new();
    for (place, word) in (1..).zip(words) {
        // A word that is out of place may be part of a password, so it goes by its number.
        let json = |text| {
            serde_json::from_str::<Value>(text).map_err(|error| {
                invalid(format!("argument {place} is not JSON: {}", expectation(&error)))
            })
        };
        if word.starts_with('{') {
            if let Value::Object(object) = json(word)? {
                object.into_iter().try_for_each(|(name, value)| set(&mut args, &name, value))?;
            }
            continue;
        }
        let Some((name, text)) = word.split_once('=') else {
            return Err(invalid(format!("argument {place} is not of the form NAME=VALUE")));
        };
        if let Some(name) = name.strip_suffix(':') {
            set(&mut args, name, json(text)?)?;
            continue;
        }
        let argument = operation::argument(operation, name)?;
        if argument.kind.starts_with("list<") && !text.starts_with('[') {
            let item = if text.starts_with('{') { json(text)? } else { text.into() };
            match args.get_mut(name) {
                Some(Value::Array(items)) => items.push(item),
                _ => set(&mut args, name, vec![item].into())?,
            }
        } else if argument.text {
            set(&mut args, name, text.into())?;
        } else {
            // Text in the wrong place gets its error from the request, which names the type.
            let structured = text.starts_with(['[', '{']);
            let value =
                json(text).or_else(|error| if structured { Err(error) } else { Ok(text.into()) });
            set(&mut args, name, value?)?;
        }
    }
    Ok(args.into())
}

fn set(args: &mut Map<String, Value>, name: &str, value: Value) -> Result<(), Error> {
    match args.insert(name.to_owned(), value) {
        Some(_) => Err(invalid(format!("the argument \"{name}\" is given twice"))),
        None => Ok(()),
    }
}
