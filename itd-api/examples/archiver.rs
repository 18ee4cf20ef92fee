//! Saves a wall with its comments and attachments. Each later run adds what is new, and a killed
//! run goes on where it stopped.
//!
//! It runs against the in-process mock on a paused clock, and is killed every few requests. For the
//! real server, keep `Archive`, and leave out `transport` and `start_paused`.
//!
//! ```text
//! bookmark.json   how far an unfinished run has read the wall
//! posts/          each post as the server wrote it
//! comments/       each comment and reply, in a folder for its post
//! counts/         how many comments each post had when they were last read
//! files/          each attachment
//! unreadable/     what did not fit its model
//! ```

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use futures_util::TryStreamExt;
use itd_api::models::{Attachment, Comment, Post};
use itd_api::{
    Bookmark, ErrorKind, ItdClient, Priority, RateLimitOptions, UnreadableItem, Upload, WithJson,
};
use itd_mock::{Fault, ItdMock};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::sync::Notify;
use uuid::Uuid;

/// A post's count of comments stays the same when one is edited, or one is deleted and another
/// added. So they are read again after this long, whatever the count.
const REREAD_AFTER: Duration = Duration::from_secs(7 * 24 * 3600);

struct Archive {
    itd: ItdClient,
    folder: PathBuf,
}

impl Archive {
    /// Its calls leave a part of every limit to the client's other work.
    fn new(itd: &ItdClient, folder: &Path) -> Self {
        Self { itd: itd.with_priority(Priority::Low), folder: folder.to_owned() }
    }

    /// Any post may have new comments, so each run looks at the whole wall, a page for a request.
    async fn update(&self, user: &str) -> Result<()> {
        let path = self.folder.join("bookmark.json");
        if path.try_exists()? {
            let stored = serde_json::from_slice(&fs::read(&path)?).context("bookmark.json")?;
            self.wall(user, Some(stored), &path).await?;
        }
        // What was posted since the killed run began stands before its bookmark.
        self.wall(user, None, &path).await?;
        Ok(fs::remove_file(path)?)
    }

    async fn wall(&self, user: &str, from: Option<Bookmark>, bookmark: &Path) -> Result<()> {
        let pages = self.itd.posts().by_user(user).limit(10).pages().resume(from);
        let mut pages = pages.with_json().with_unreadable();
        while let Some(page) = pages.try_next().await? {
            for post in self.readable(page.items)? {
                self.post(&post).await?;
            }
            write(bookmark, &serde_json::to_string(pages.bookmark())?)?;
        }
        Ok(())
    }

    async fn post(&self, WithJson { value: post, json, .. }: &WithJson<Post>) -> Result<()> {
        let original = post.original_post.iter().flat_map(|original| &original.attachments);
        for attachment in post.attachments.iter().chain(original) {
            self.attachment(attachment).await?;
        }
        let name = name(post.id.as_str());
        let count_file = self.folder.join("counts").join(&name);
        if may_have_new_comments(post, &count_file) {
            self.comments(post).await?;
            // Written last, so that a kill cannot make unread comments pass for read ones.
            write(&count_file, &serde_json::to_string(&post.comments_count)?)?;
        }
        write(&self.folder.join("posts").join(name).with_extension("json"), json)
    }

    async fn comments(&self, post: &Post) -> Result<()> {
        let mut pages = self.itd.posts().comments(&post.id).pages().with_json().with_unreadable();
        while let Some(page) = pages.try_next().await? {
            for comment in self.readable(page.items)? {
                self.comment(post, &comment).await?;
                if comment.value.replies_count != Some(0) {
                    self.replies(post, &comment.value).await?;
                }
            }
        }
        Ok(())
    }

    async fn replies(&self, post: &Post, to: &Comment) -> Result<()> {
        let mut pages = self.itd.comments().replies(&to.id).pages().with_json().with_unreadable();
        while let Some(page) = pages.try_next().await? {
            for reply in self.readable(page.items)? {
                self.comment(post, &reply).await?;
            }
        }
        Ok(())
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

    /// The items that fit their model. The others are kept aside, under a digest.
    fn readable<T>(&self, items: Vec<Result<T, UnreadableItem>>) -> Result<Vec<T>> {
        for item in items.iter().filter_map(|item| item.as_ref().err()) {
            let digest = Uuid::new_v5(&Uuid::NAMESPACE_OID, item.json().as_bytes());
            write(&self.folder.join(format!("unreadable/{digest}.json")), item.json())?;
            eprintln!("kept aside: {item}");
        }
        Ok(items.into_iter().flatten().collect())
    }
}

fn may_have_new_comments(post: &Post, count_file: &Path) -> bool {
    let is_recent = |read_at: SystemTime| read_at.elapsed().is_ok_and(|age| age < REREAD_AFTER);
    match post.comments_count {
        None => true,
        Some(0) => false,
        Some(count) => {
            let is_same = fs::read_to_string(count_file).is_ok_and(|old| old == count.to_string());
            let read_at = count_file.metadata().and_then(|file| file.modified());
            !is_same || !read_at.is_ok_and(is_recent)
        }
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
    let alice = mock.user("alice")?;
    let bob = mock.user("bob")?;
    let itd = ItdClient::builder()
        .transport(mock.clone())
        .refresh_token(alice.login().refresh_token)
        .rate_limit(RateLimitOptions::recommended())
        .build()?;
    let mut threads = Vec::new();
    for _ in 0..DISCUSSED {
        let picture = || Upload::bytes("../../dot.gif", DOT);
        let post = itd.posts().publish("Look").attach(picture()).await?;
        let comment = itd.posts().comment(&post.id, "And here").attach(picture()).await?;
        let reply = bob.reply(comment.id.as_str(), "Nice")?;
        threads.push((post.id, comment.id, reply));
    }
    let root = tempfile::tempdir()?;
    let folder = root.path().join("archives/alice");
    let archive = Archive::new(&itd, &folder);
    let check = || check_whole(&mock, &folder);

    let kills = update_through_kills(&archive, &mock).await?;
    println!("the first run has ended, after {kills} kills");
    check()?;
    assert!(kills > 0 && mock.calls("posts.comments") <= DISCUSSED as u64 + kills, "a post a kill");
    assert_eq!(fs::read_dir(root.path().join("archives"))?.count(), 1, "nothing left the folder");

    // A new post, a first comment on the oldest one, and a new reply in an old thread.
    let (post, comment, reply) = &threads[0];
    let oldest = alice.posts().first().context("Alice has posts")?.id.clone();
    alice.post("News")?;
    bob.comment(&oldest, "Late")?;
    bob.reply(threads[1].1.as_str(), "Still nice")?;
    let before = mock.calls("posts.comments");
    archive.update("alice").await?;
    let reread = mock.calls("posts.comments") - before;
    println!("the second run has read the comments of {reread} posts");
    check()?;
    assert_eq!(reread, 2, "only those that have new ones");

    // One reply takes the place of another, and a week goes by.
    itd.with_access_token(bob.login().access_token).comments().remove(reply).await?;
    bob.reply(comment.as_str(), "Very nice")?;
    let count_file =
        File::options().write(true).open(folder.join("counts").join(name(post.as_str())))?;
    count_file.set_modified(SystemTime::now() - REREAD_AFTER)?;
    archive.update("alice").await?;
    check()?;

    itd.close().await;
    assert_eq!(mock.refusals(), 0, "no request was refused");
    Ok(())
}

/// Every tenth request gets no reply, and the run is dropped where it stands. Gives how often.
async fn update_through_kills(archive: &Archive, mock: &ItdMock) -> Result<u64> {
    let kill = Arc::new(Notify::new());
    let killer = kill.clone();
    let mut requests = 0;
    mock.inject(Fault::stall().when(move |_| {
        requests += 1;
        let is_fatal = requests % 10 == 0;
        if is_fatal {
            killer.notify_one();
        }
        is_fatal
    }))?;
    let mut kills = 0;
    loop {
        tokio::select! {
            result = archive.update("alice") => break result?,
            () = kill.notified() => kills += 1,
        }
        assert!(kills < 50, "each run gets further");
    }
    mock.clear_faults();
    Ok(kills)
}

/// Compares the archive with what the mock holds.
fn check_whole(mock: &ItdMock, folder: &Path) -> Result<()> {
    let alice = mock.user("alice")?;
    let json = |id: &str| format!("{}.json", name(id));
    for post in alice.posts() {
        assert!(folder.join("posts").join(json(&post.id)).exists(), "{post:?}");
    }
    for comment in alice.comments().into_iter().chain(mock.user("bob")?.comments()) {
        let thread = folder.join("comments").join(name(&comment.post_id));
        assert!(thread.join(json(&comment.id)).exists(), "{comment:?}");
    }
    for file in alice.files() {
        assert_eq!(fs::read(folder.join("files").join(name(&file.id)))?, DOT);
    }
    Ok(())
}
