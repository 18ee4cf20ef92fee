//! From bytes to numbered calls.

use std::borrow::Cow;
use std::mem;
use std::path::{Path, PathBuf};

use itd_api::runtime::bom;
use itd_api::{Error, Priority};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use tokio::fs::File;
use tokio::io::{self, AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

use super::accounts::Accounts;
use super::backlog::{Call, Ticket};
use crate::failure::{cannot, invalid};
use crate::operation::{self, Content, Shape, expectation};

/// The most bytes in a line, without its ending.
const MAX_LINE: usize = 1024 * 1024;
/// Reads are this large, as each is a trip to another thread.
const CHUNK: usize = 64 * 1024;

pub(super) struct Input {
    reader: BufReader<Box<dyn AsyncRead + Unpin>>,
    /// The line so far.
    line: Vec<u8>,
    /// What comes next is the rest of a line that was refused as too long.
    mid_line: bool,
    lines_read: u64,
    /// Whether some line was not blank.
    begun: bool,
    ended: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Order<'a> {
    #[serde(borrow)]
    op: Cow<'a, str>,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
    priority: Option<Priority>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    account: Option<String>,
    markdown: Option<bool>,
    attach: Option<Vec<PathBuf>>,
}

/// A line that is not blank.
pub(super) struct Entry {
    pub id: Option<Box<RawValue>>,
    pub call: Result<Call, Error>,
}

impl From<Error> for Entry {
    fn from(error: Error) -> Self {
        Self { id: None, call: Err(error) }
    }
}

impl Input {
    pub(super) async fn open(path: Option<&Path>) -> Result<Self, Error> {
        let source: Box<dyn AsyncRead + Unpin> =
            match path.filter(|&path| path != "-") {
                Some(path) => Box::new(File::open(path).await.map_err(|cause| {
                    invalid(format!("cannot open {}: {cause}", path.display()))
                })?),
                None => Box::new(io::stdin()),
            };
        let reader = BufReader::with_capacity(CHUNK, source);
        Ok(Self {
            reader,
            line: Vec::new(),
            mid_line: false,
            lines_read: 0,
            begun: false,
            ended: false,
        })
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ended
    }

    pub(super) fn lines_read(&self) -> u64 {
        self.lines_read
    }

    /// The next line that is not blank, with its number. Dropping the future loses nothing.
    pub(super) async fn next(
        &mut self,
        accounts: &mut Accounts,
    ) -> Result<Option<(u64, Entry)>, Error> {
        while !self.ended {
            self.fill_line().await.map_err(|cause| cannot("read the calls", cause))?;
            let is_new = !mem::replace(&mut self.mid_line, !self.line.ends_with(b"\n"));
            self.lines_read += u64::from(is_new);
            let entry = match self.refuse_array().map_or_else(|| text(&self.line), Err) {
                _ if !is_new => None,
                Ok("") => None,
                Ok(line) => Some(parse(accounts, line)),
                Err(error) => Some(error.into()),
            };
            self.begun |= entry.is_some();
            self.line.clear();
            if let Some(entry) = entry {
                return Ok(Some((self.lines_read, entry)));
            }
        }
        Ok(None)
    }

    /// The error for input that opens as a JSON array of calls. If that goes on over more lines it
    /// ends the input, or the last call, which no comma follows, would be made alone.
    fn refuse_array(&mut self) -> Option<Error> {
        let line = bom::strip_bytes(&self.line).trim_ascii();
        let items = line.strip_prefix(b"[").filter(|_| !self.begun)?.trim_ascii();
        if !matches!(items, [] | [b'{' | b']', ..]) {
            return None;
        }
        self.ended |= serde_json::from_slice::<IgnoredAny>(line).is_err_and(|error| error.is_eof());
        Some(invalid(
            "the input is a JSON array, so none of its calls is made; write one call on each line, \
             as `jq -c '.[]'` does",
        ))
    }

    /// Reads up to the end of a line, or until it is clearly too long.
    async fn fill_line(&mut self) -> io::Result<()> {
        while !self.ended && !self.line.ends_with(b"\n") && self.line.len() < MAX_LINE + CHUNK {
            let mut piece = (&mut self.reader).take(CHUNK as u64);
            self.ended = piece.read_until(b'\n', &mut self.line).await? == 0;
        }
        Ok(())
    }
}

fn text(line: &[u8]) -> Result<&str, Error> {
    let line = bom::strip_bytes(line);
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    if line.strip_suffix(b"\r").unwrap_or(line).len() > MAX_LINE {
        return Err(invalid(format!("the line is over {MAX_LINE} bytes")));
    }
    // Latin letters in UTF-16 pass for UTF-8 with a NUL after each.
    let line = str::from_utf8(line).ok().filter(|line| !line.contains('\0'));
    Ok(line.ok_or_else(|| invalid("the line is not UTF-8 text"))?.trim())
}

fn parse(accounts: &mut Accounts, line: &str) -> Entry {
    /// What is read of a line that is wrong in another way, so that its sender learns which it was.
    #[derive(Deserialize)]
    struct Named<'a> {
        #[serde(borrow)]
        id: &'a RawValue,
    }

    let order = order(line);
    let id = match &order {
        Ok(order) => order.id,
        Err(_) if line.starts_with('{') => serde_json::from_str(line).ok().map(|Named { id }| id),
        Err(_) => None,
    };
    if id.is_some_and(|id| !id.get().starts_with(|c| matches!(c, '"' | '-' | '0'..='9'))) {
        return invalid("\"id\" must be a string or a number").into();
    }
    let call = order.and_then(|order| call(accounts, order, line.len()));
    Entry { id: id.map(RawValue::to_owned), call }
}

fn call(accounts: &mut Accounts, order: Order<'_>, size: usize) -> Result<Call, Error> {
    let Order { op, args, priority, account, markdown, attach, .. } = order;
    let operation = operation::find(&op)?;
    let args = args.map_or("{}", RawValue::get);
    if !args.starts_with('{') {
        return Err(invalid("\"args\" must be an object"));
    }
    let stream = || invalid(format!("{op} is a stream; follow it with `itd call {op}`"));
    if operation::shape(operation) == Shape::Stream {
        return Err(stream());
    }
    let (account, mut itd) = accounts.get(account.as_deref())?;
    let content = Content { markdown: markdown == Some(true), attach: attach.unwrap_or_default() };
    let priority = priority.unwrap_or_default();
    if !content.attach.is_empty() {
        // A chat's uploads are calls of their own.
        itd = itd.with_priority(priority);
    }
    let start = content.job(&itd, operation, args, false)?.into_start().ok_or_else(stream)?;
    Ok(Call { ticket: Ticket { account, operation, priority, size }, start })
}

fn order(line: &str) -> Result<Order<'_>, Error> {
    const FORM: &str = r#"the line is not of the form {"op":"…","args":{…}}"#;
    match serde_json::from_str(line) {
        Ok(order) if line.starts_with('{') => Ok(order),
        Err(_) if line.contains('\r') => Err(invalid("a line ends with LF or CRLF, not CR alone")),
        Err(error) if !error.is_data() => {
            let fault = expectation(&error);
            let column = error.column();
            Err(invalid(format!("the line is not JSON: {fault} at column {column}")))
        }
        Err(error) if line.starts_with('{') => {
            Err(invalid(format!("{FORM}: {} at column {}", expectation(&error), error.column())))
        }
        _ => Err(invalid(FORM)),
    }
}
