//! The text and the files that `post`, `comment` and `send` take.

use std::path::PathBuf;

use itd_api::{Request, Text, Upload, UploadProgress, WithFiles};

use crate::failure::{Failure, invalid};
use crate::terminal::{Json, printable, stderr, stdin, stdout};

#[derive(clap::Args)]
pub(super) struct Draft {
    /// The text [default: standard input]
    text: Option<String>,

    /// A file to attach; repeat it for several
    #[arg(long, short, value_name = "FILE")]
    attach: Vec<PathBuf>,
}

impl Draft {
    /// The text of `what`, read as Markdown unless it is `plain`.
    pub(super) async fn text(&self, what: &str, plain: bool) -> Result<Text, Failure> {
        let source = match &self.text {
            Some(text) if text != "-" => text.clone(),
            None if stdin::is_terminal() => String::new(),
            _ => stdin::text().await?.replace("\r\n", "\n").trim_end().to_owned(),
        };
        let text = if plain { Text::from(source) } else { Text::from_markdown(&source) };
        if text.content().trim().is_empty() && self.attach.is_empty() {
            return Err(invalid(format!("{what} needs a text or an attachment")).into());
        }
        Ok(text)
    }

    pub(super) fn files(&self) -> impl ExactSizeIterator<Item = Upload> {
        self.attach.iter().map(Upload::path)
    }

    /// Makes a call that has these files attached, and shows how far they have come.
    pub(super) async fn publish<R: Request>(
        &self,
        call: WithFiles<R>,
    ) -> Result<R::Output, Failure> {
        let show = |UploadProgress { file, files, sent, total, .. }| {
            show_upload(file, files, sent, total);
        };
        let made = call.on_progress(show).await;
        stderr::progress(String::new());
        made.map_err(|failure| {
            if let Some(path) = failure.file().and_then(|index| self.attach.get(index)) {
                stderr::note(&format!("Nothing was posted: {} was not uploaded.", path.display()));
            }
            failure.into_error().into()
        })
    }
}

pub(super) fn show_upload(file: usize, files: usize, sent: u64, total: u64) {
    let percent = sent.saturating_mul(100) / total.max(1);
    stderr::progress(format!("Uploading file {} of {files}: {percent}%", file + 1));
}

/// Prints what was made: its id, or all of it as JSON.
pub(super) async fn print(made: &dyn Json, id: &str, json: bool) -> Result<(), Failure> {
    if json { stdout::json(made).await } else { stdout::line(printable(id)).await }
}
