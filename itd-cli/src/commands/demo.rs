//! `itd demo`: one client, two buckets, and a mock whose minute lasts a few seconds.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use console::{Style, style};
use futures_util::TryStreamExt;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use itd_api::{Counting, ItdClient, Operation, Quota, RateLimitEvent, RateLimitOptions};
use itd_mock::ItdMock;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::{Instant, interval, sleep};

use super::mock::failed;
use crate::failure::Failure;
use crate::terminal::{stdout, time};

const WINDOW: Duration = Duration::from_secs(6);
const FRAME: Duration = Duration::from_millis(50);
const PAGE_SIZE: i64 = 2;
/// The reader's pace, at which the feed lasts about as long as the posting.
const PAGES_IN_WINDOW: u32 = 24;
const BAR_WIDTH: u32 = 30;

pub(super) async fn run(window: Option<Duration>) -> Result<(), Failure> {
    let window = window.unwrap_or(WINDOW);
    let mock = ItdMock::new();
    mock.set_window(window);
    mock.set_counting(Counting::Fixed, Duration::ZERO);
    mock.enforce_ceilings(false);
    let server = mock.serve().await.map_err(failed)?;

    let (waiting, waits) = unbounded_channel();
    let limits = RateLimitOptions::recommended().window(window).ceilings(false);
    let limits = limits.on_event(move |event| drop(waiting.send(event.clone())));
    let itd = ItdClient::builder().base_url(server.url()).access_token("demo");
    let itd = itd.rate_limit(limits).build()?;

    let limit = Operation::PostsCreate.bucket().limit();
    let posts = 2 * limit + 2;
    let title = format!(
        "A mock of итд.com allows {limit} posts a minute. Its minute lasts {}.",
        time(window)
    );
    let plan = format!("A bot makes {posts} posts, and reads the feed meanwhile.");
    stdout::line(format!("{}\n{plan}\n", style(title).bold())).await?;

    let screen = Screen::new();
    let bot = async {
        tokio::try_join!(read(&itd, &screen, window), publish(&itd, &screen, window, posts))
    };
    tokio::select! {
        done = bot => done?,
        failure = screen.follow(&itd, waits) => return Err(failure),
    };
    screen.draw(&itd.quota().await);
    screen.close().await?;

    let pages = mock.calls("posts.list");
    let posts = mock.calls("posts.create");
    let count =
        format!("The mock counted {} requests and {} refusals", pages + posts, mock.refusals());
    stdout::line(format!("{}: {pages} pages, {posts} posts.", style(count).bold())).await
}

async fn read(itd: &ItdClient, screen: &Screen, window: Duration) -> Result<(), Failure> {
    let mut pages = itd.posts().list().limit(PAGE_SIZE).pages();
    let mut number = 0;
    let mut posts = 0;
    while let Some(page) = pages.try_next().await? {
        (number, posts) = (number + 1, posts + page.items.len());
        let status = format!("page {number}, {posts} posts read");
        screen.reader.status.replace(status.clone());
        if number % 10 == 0 && screen.bars.is_hidden() {
            screen.log(&screen.reader, Style::new(), &status).await?;
        }
        sleep(window / PAGES_IN_WINDOW).await;
    }
    Ok(())
}

async fn publish(
    itd: &ItdClient,
    screen: &Screen,
    window: Duration,
    posts: u32,
) -> Result<(), Failure> {
    let poster = &screen.poster;
    for number in 1..=posts {
        let post = itd.posts().create(format!("Post {number} of {posts}")).await?;
        let verb = if poster.waits_until.take().is_some() { "resumes with" } else { "published" };
        poster.status.replace(format!("{number} of {posts} published"));
        screen.log(poster, Style::new(), &format!("{verb} \"{}\"", post.content)).await?;
        // Slow enough to watch, and over twice as fast as the limit allows.
        sleep(window / 4 * 3 / posts).await;
    }
    Ok(())
}

/// A log, and under it on a terminal a live bar for each bucket.
struct Screen {
    start: Instant,
    bars: ProgressBar,
    reader: Activity,
    poster: Activity,
}

struct Activity {
    operation: Operation,
    status: RefCell<String>,
    waits_until: Cell<Option<Instant>>,
}

impl Screen {
    fn new() -> Self {
        let plain = ProgressStyle::with_template("{msg}").expect("the template is valid");
        let activity = |operation| Activity {
            operation,
            status: RefCell::default(),
            waits_until: None.into(),
        };
        Self {
            start: Instant::now(),
            bars: ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout())
                .with_style(plain),
            reader: activity(Operation::PostsList),
            poster: activity(Operation::PostsCreate),
        }
    }

    /// Keeps the bars current and logs the waits, until it cannot write.
    async fn follow(
        &self,
        itd: &ItdClient,
        mut events: UnboundedReceiver<RateLimitEvent>,
    ) -> Failure {
        let mut frames = interval(FRAME);
        loop {
            tokio::select! {
                _ = frames.tick() => self.draw(&itd.quota().await),
                Some(event) = events.recv() => {
                    if let Err(failure) = self.notice(&event).await {
                        return failure;
                    }
                }
            }
        }
    }

    async fn notice(&self, event: &RateLimitEvent) -> Result<(), Failure> {
        let RateLimitEvent::Waiting { operation, wait, .. } = event else { return Ok(()) };
        let delay = wait.delay;
        let is_poster = operation == self.poster.operation.id();
        let activity = if is_poster { &self.poster } else { &self.reader };
        activity.waits_until.set(Some(Instant::now() + delay));
        let text = format!("is out of quota, and waits {}", time(delay));
        self.log(activity, Style::new().yellow(), &text).await
    }

    async fn log(&self, activity: &Activity, colour: Style, text: &str) -> Result<(), Failure> {
        let at = style(format!("{:4.1}s", self.start.elapsed().as_secs_f64())).dim();
        let line = format!("{at}  {:<12}  {}", activity.operation.id(), colour.apply_to(text));
        if self.bars.is_hidden() {
            return stdout::line(line).await;
        }
        self.bars.println(line);
        Ok(())
    }

    fn draw(&self, quotas: &[Quota]) {
        let bars = [&self.reader, &self.poster].into_iter().filter_map(|activity| {
            let bucket = activity.operation.bucket().as_str();
            quotas.iter().find(|quota| quota.name == bucket).map(|quota| activity.bar(quota))
        });
        let head = style("BUCKET        QUOTA LEFT").dim();
        self.bars.set_message(format!("\n{head}\n{}", bars.collect::<Vec<_>>().join("\n")));
    }

    /// Leaves the last bars on the screen as ordinary lines.
    async fn close(&self) -> Result<(), Failure> {
        self.bars.finish_and_clear();
        stdout::line(self.bars.message() + "\n").await
    }
}

impl Activity {
    fn bar(&self, &Quota { ref name, available, limit, .. }: &Quota) -> String {
        let left =
            self.waits_until.get().and_then(|end| end.checked_duration_since(Instant::now()));
        let (colour, status) = match left {
            Some(left) => (Style::new().yellow(), format!("waiting {}", time(left))),
            None => (Style::new().green(), self.status.borrow().clone()),
        };
        let full = (available.min(limit).saturating_mul(BAR_WIDTH) / limit.max(1)) as usize;
        let (full, empty) = ("█".repeat(full), "░".repeat(BAR_WIDTH as usize - full));
        let full = colour.apply_to(full);
        let empty = style(empty).dim();
        let status = colour.apply_to(status);
        format!("{name:<12}  {full}{empty} {available:>3}/{limit:<3} {status}")
    }
}
