//! `itd post`.

use std::path::PathBuf;

use itd_api::{ItdClient, Text, Upload, UploadProgress};

use crate::failure::{Failure, invalid};
use crate::terminal::{printable, stderr, stdin, stdout};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The text, in Markdown [default: standard input]
    text: Option<String>,

    /// A picture or a video to attach; repeat it for several pictures
    #[arg(long, short, value_name = "FILE")]
    attach: Vec<PathBuf>,

    /// Take the text as it is, not as Markdown
    #[arg(long)]
    plain: bool,
}

impl Args {
    pub(super) async fn run(self, itd: &ItdClient, json: bool) -> Result<(), Failure> {
        let source = match self.text {
            Some(text) if text != "-" => text,
            None if stdin::is_terminal() => String::new(),
            _ => stdin::text().await?.replace("\r\n", "\n").trim_end().to_owned(),
        };
        let text = if self.plain { Text::from(source) } else { Text::from_markdown(&source) };
        if text.content().trim().is_empty() && self.attach.is_empty() {
            return Err(invalid("a post needs a text or an attachment").into());
        }

        let files = self.attach.iter().map(Upload::path);
        let post = itd.posts().publish(text).attach(files).on_progress(show).await;
        stderr::progress(String::new());
        let post = post.map_err(|failure| {
            if let Some(path) = failure.file().and_then(|index| self.attach.get(index)) {
                stderr::note(&format!("Nothing was posted: {} was not uploaded.", path.display()));
            }
            failure.into_error()
        })?;
        if json {
            stdout::json(&post).await
        } else {
            stdout::line(printable(post.id.as_str())).await
        }
    }
}

fn show(UploadProgress { file, files, sent, total, .. }: UploadProgress) {
    let percent = sent.saturating_mul(100) / total.max(1);
    stderr::progress(format!("Uploading file {} of {files}: {percent}%", file + 1));
}
