//! `itd call --all`: every item of a list, from where an earlier run stopped.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use futures_util::TryStreamExt;
use itd_api::runtime::{bom, file};
use itd_api::{Bookmark, Error};

use crate::failure::{Failure, cannot, invalid, report_unreadable};
use crate::operation::{ItemForm, OpenList, expectation};
use crate::terminal::stdout;

/// Far more than any cursor needs.
const MAX_BOOKMARK: u64 = 1 << 20;

#[derive(clap::Args)]
#[group(id = "list")]
pub(super) struct Args {
    /// Follow every page, and print each item as a line
    #[arg(long)]
    pub all: bool,

    /// With --all, print each item as the server wrote it
    #[arg(long, requires = "all")]
    raw: bool,

    /// With --all, go on from the place in this file, and store it there after each page
    #[arg(long, value_name = "FILE", requires = "all")]
    bookmark: Option<PathBuf>,
}

impl Args {
    pub(super) async fn print(&self, open: OpenList, json: bool) -> Result<(), Failure> {
        let stored = self.bookmark.as_deref().map(load).transpose()?.flatten();
        let form = if self.raw { ItemForm::Raw } else { ItemForm::Typed };
        let mut pages = open(stored, form);
        while let Some((items, bookmark)) = pages.try_next().await? {
            for item in items {
                match item {
                    Ok(item) => stdout::json_line(&*item).await?,
                    Err(item) => report_unreadable(&item, json),
                }
            }
            if let Some(path) = &self.bookmark {
                let unwritable = |cause| cannot(&format!("write {}", path.display()), cause);
                store(path, &bookmark).map_err(unwritable)?;
            }
        }
        Ok(())
    }
}

/// A file that is missing or blank holds no bookmark.
fn load(path: &Path) -> Result<Option<Bookmark>, Error> {
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Err(invalid(format!("{} is not a regular file", path.display())));
    }
    let mut text = String::new();
    match File::open(path).and_then(|file| file.take(MAX_BOOKMARK).read_to_string(&mut text)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.map_err(|cause| cannot(&format!("read {}", path.display()), cause))?,
    };
    let text = bom::strip(&text).trim();
    if text.is_empty() {
        return Ok(None);
    }
    serde_json::from_str(text).map_err(|error| {
        invalid(format!("{} holds no bookmark: {}", path.display(), expectation(&error)))
    })
}

/// A kill leaves the old bookmark or the new one.
fn store(path: &Path, bookmark: &Bookmark) -> io::Result<()> {
    let line = serde_json::to_string(bookmark)? + "\n";
    file::write_private(path, line.as_bytes())
}
