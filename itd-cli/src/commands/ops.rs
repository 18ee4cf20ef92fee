//! `itd ops`: what the spec says of the operations.

use itd_api::{Operation, RetryClass};
use serde::Serialize;

use crate::failure::Failure;
use crate::generated::Argument;
use crate::operation::{self, Shape};
use crate::terminal::{Table, stdout};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// An operation to describe, or a part of the ids to list
    #[arg(value_name = "OPERATION")]
    operation: Option<String>,
}

#[derive(Serialize)]
struct Row {
    id: &'static str,
    method: &'static str,
    path: &'static str,
    bucket: &'static str,
    doc: &'static str,
    shape: Shape,
    returns: &'static str,
    arguments: Vec<ArgumentEntry>,
}

#[derive(Serialize)]
struct ArgumentEntry {
    name: &'static str,
    #[serde(rename = "type")]
    kind: &'static str,
    required: bool,
    values: &'static [&'static str],
    doc: &'static str,
}

impl Row {
    fn of(operation: Operation) -> Self {
        let endpoint = operation.endpoint();
        let help = operation::help(operation);
        let argument = |&Argument { name, kind, required, values, doc, .. }: &Argument| {
            ArgumentEntry { name, kind, required, values, doc }
        };
        Self {
            id: operation.id(),
            method: endpoint.method.as_str(),
            path: endpoint.path,
            bucket: endpoint.bucket,
            doc: help.doc,
            shape: operation::shape(operation),
            returns: help.returns,
            arguments: help.arguments.iter().map(argument).collect(),
        }
    }
}

impl Args {
    pub(super) async fn run(self, json: bool) -> Result<(), Failure> {
        let wanted = self.operation.unwrap_or_default();
        let part = wanted.to_lowercase();
        let found = Operation::ALL.iter().filter(|op| op.id().to_lowercase().contains(&part));
        let entries: Vec<_> = found.copied().map(Row::of).collect();
        if entries.is_empty() || Operation::from_id(&wanted).is_some() {
            return describe(operation::find(&wanted)?, json).await;
        }
        if json {
            return stdout::json(&entries).await;
        }
        let rows = entries.iter().map(|Row { id, method, path, bucket, .. }| {
            [id.to_string(), bucket.to_string(), format!("{method:<6} {path}")]
        });
        Table::new(["OPERATION", "BUCKET", "REQUEST"], rows).print().await
    }
}

pub(super) async fn describe(operation: Operation, json: bool) -> Result<(), Failure> {
    let entry = Row::of(operation);
    if json {
        return stdout::json(&entry).await;
    }
    let Row { id, method, path, bucket, doc, shape, returns, arguments } = entry;
    let endpoint = operation.endpoint();
    let usage = arguments.iter().map(|ArgumentEntry { name, required, .. }| match required {
        true => format!(" {name}=…"),
        false => format!(" [{name}=…]"),
    });
    let usage: String = usage.chain((shape == Shape::Paged).then(|| " [--all]".into())).collect();
    let route = endpoint.route();
    let ceilings = route.ceilings.iter().map(|name| format!(", and the ceiling {name}"));
    let ceilings: String = ceilings.collect();
    let limit = operation.bucket().limit();
    let repeats = match endpoint.retry {
        RetryClass::Unsafe => "only after a 429, since a second one may take effect too",
        _ => "after a 429, a 5xx, a timeout or a broken connection",
    };
    stdout::line(format!(
        "{doc}\n\n\
         Usage:     itd call {id}{usage}\n\
         Request:   {method} {path}\n\
         Returns:   {returns}\n\
         Bucket:    {bucket} (limit {limit}){ceilings}\n\
         Repeated:  {repeats}"
    ))
    .await?;
    if arguments.is_empty() {
        return Ok(());
    }

    let rows = arguments.iter().map(|ArgumentEntry { name, kind, required, values, doc }| {
        let kind = if *required { kind.to_string() } else { format!("{kind}, optional") };
        let values = (!values.is_empty()).then(|| format!("One of {}.", values.join(", ")));
        let doc = format!("{doc} {}", values.unwrap_or_default());
        [name.to_string(), kind, doc.trim().to_owned()]
    });
    let table = Table::new(["ARGUMENT", "TYPE", ""], rows);
    stdout::line(format!("\n{}", table.render(None))).await
}
