//! Saves a wall with its comments and attachments, and goes on from there after a kill.
//!
//! It runs against the in-process mock on a paused clock, and is killed every few requests. For the
//! real server, keep `Archive`, and leave out `transport` and `start_paused`.
//!
//! ```text
//! bookmark.json   how far the wall has been read
//! posts/          each post as the server wrote it
//! comments/       each comment and reply, in a folder for its post
//! files/          each attachment
//! unreadable/     what did not fit its model
//! ```

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use itd_api::models::{Attachment, Comment, Post};
use itd_api::{Bookmark, ErrorKind, ItdClient, Page, Priority, RateLimitOptions, Upload, WithJson};
use itd_mock::{Fault, ItdMock};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::sync::Notify;
use uuid::Uuid;

struct Archive {
    itd: ItdClient,
    folder: PathBuf,
}

impl Archive {
    /// Its calls leave a part of every limit to the client's other work.
    fn new(itd: &ItdClient, folder: &Path) -> Self {
        Self { itd: itd.with_priority(Priority::Low), folder: folder.to_owned() }
    }

    async fn wall(&self, user: &str) -> Result<()> {
        let path = self.folder.join("bookmark.json");
        let stored: Option<Bookmark> = match path.try_exists()? {
            true => serde_json::from_slice(&fs::read(&path)?).context("bookmark.json")?,
            false => None,
        };
        let mut pages = self.itd.posts().by_user(user).limit(10).pages().resume(stored).with_json();
        while let Some(page) = pages.try_next().await? {
            for post in self.readable(page)? {
                self.post(&post).await?;
            }
            write(&path, &serde_json::to_string(pages.bookmark())?)?;
        }
        Ok(())
    }

    /// The post's own file is written last, so a post that has one is whole.
    async fn post(&self, WithJson { value: post, json, .. }: &WithJson<Post>) -> Result<()> {
        let path = self.folder.join("posts").join(name(post.id.as_str())).with_extension("json");
        if path.try_exists()? {
            return Ok(());
        }
        let original = post.original_post.iter().flat_map(|original| &original.attachments);
        for attachment in post.attachments.iter().chain(original) {
            self.attachment(attachment).await?;
        }
        // A count that is missing may be any.
        if post.comments_count != Some(0) {
            let mut pages = self.itd.posts().comments(&post.id).pages().with_json();
            while let Some(page) = pages.try_next().await? {
                for comment in self.readable(page)? {
                    self.thread(post, &comment).await?;
                }
            }
        }
        write(&path, json)
    }

    async fn thread(&self, post: &Post, comment: &WithJson<Comment>) -> Result<()> {
        if comment.value.replies_count != Some(0) {
            let mut pages = self.itd.comments().replies(&comment.value.id).pages().with_json();
            while let Some(page) = pages.try_next().await? {
                for reply in self.readable(page)? {
                    self.comment(post, &reply).await?;
                }
            }
        }
        self.comment(post, comment).await
    }

    async fn comment(&self, post: &Post, comment: &WithJson<Comment>) -> Result<()> {
        for attachment in &comment.value.attachments {
            self.attachment(attachment).await?;
        }
        let folder = self.folder.join("comments").join(name(post.id.as_str()));
        write(&folder.join(name(comment.value.id.as_str())).with_extension("json"), &comment.json)
    }

    /// The file is named by its id. Its sender's name for it may be `../.bashrc`, and stays in the JSON.
    async fn attachment(&self, attachment: &Attachment) -> Result<()> {
        let folder = self.folder.join("files");
        let path = folder.join(name(attachment.id.as_str()));
        if path.try_exists()? {
            return Ok(());
        }
        fs::create_dir_all(folder)?;
        match self.itd.download(&attachment.url).await {
            Ok(download) => _ = download.save(path).await?,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                eprintln!("the file {:?} is gone", attachment.id.as_str());
            }
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// A page's items. Those that do not fit their model are kept aside, under a digest.
    fn readable<T, X>(&self, page: Page<T, X>) -> Result<Vec<T>> {
        for item in &page.unreadable {
            let digest = Uuid::new_v5(&Uuid::NAMESPACE_OID, item.json().as_bytes());
            write(&self.folder.join(format!("unreadable/{digest}.json")), item.json())?;
        }
        Ok(page.items)
    }
}

/// An id as one part of a path, whatever the server has put in it.
fn name(id: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');
    format!("id-{}", utf8_percent_encode(id, ESCAPED))
}

/// A kill leaves the old file or the new one, never half of it.
fn write(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().context("a file needs a folder")?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

const DOT: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\xff\x66\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
/// How many of Alice's posts have a picture, a comment with another, and a reply.
const DISCUSSED: usize = 12;

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> Result<()> {
    let mock = ItdMock::new();
    mock.set_token_lifetime(Duration::from_secs(3600));
    let (alice, bob) = (mock.user("alice")?, mock.user("bob")?);
    let itd = ItdClient::builder()
        .transport(mock.clone())
        .refresh_token(alice.login().refresh_token)
        .rate_limit(RateLimitOptions::recommended())
        .build()?;
    for _ in 0..DISCUSSED {
        let picture = || Upload::bytes("../../dot.gif", DOT);
        let post = itd.posts().publish("Look").attach(picture()).await?;
        let comment = itd.posts().comment(post.id, "And here").attach(picture()).await?;
        bob.reply(comment.id.as_str(), "Nice")?;
    }

    // Every tenth request gets no reply, and the run is dropped where it stands.
    let (kill, mut requests) = (Arc::new(Notify::new()), 0);
    let killer = kill.clone();
    mock.inject(Fault::stall().when(move |_| {
        requests += 1;
        let is_fatal = requests % 10 == 0;
        if is_fatal {
            killer.notify_one();
        }
        is_fatal
    }))?;

    let (root, mut kills) = (tempfile::tempdir()?, 0);
    let folder = root.path().join("archives/alice");
    let count = |part: &str| fs::read_dir(folder.join(part)).map_or(0, Iterator::count);
    loop {
        let archive = Archive::new(&itd, &folder);
        tokio::select! {
            result = archive.wall("alice") => break result?,
            () = kill.notified() => kills += 1,
        }
        println!("killed with {} posts and {} files saved", count("posts"), count("files"));
        assert!(kills < 50, "each run gets further");
    }
    itd.close().await;

    let posts = alice.posts().len();
    println!("{posts} posts are saved, after {kills} kills");
    assert_eq!((count("posts"), count("comments")), (posts, DISCUSSED));
    for thread in fs::read_dir(folder.join("comments"))? {
        assert_eq!(fs::read_dir(thread?.path())?.count(), 2, "a comment and its reply");
    }
    assert_eq!(count("files"), 2 * DISCUSSED);
    for file in fs::read_dir(folder.join("files"))? {
        assert_eq!(fs::read(file?.path())?, DOT);
    }
    assert_eq!(fs::read_dir(root.path().join("archives"))?.count(), 1, "nothing left the folder");
    let repeats = |operation, needed: usize| mock.calls(operation) - needed as u64;
    assert!(kills > 0 && repeats("posts.byUser", posts.div_ceil(10)) <= kills, "a page a kill");
    assert!(repeats("posts.comments", DISCUSSED) <= kills, "a post a kill");
    assert_eq!(mock.refusals(), 0, "no request was refused");
    Ok(())
}
