//! A bot's day: expiring tokens, dropped streams, failing servers and restarts.

use std::time::Duration;

use futures_util::StreamExt;
use itd_api::login::MemoryLogins;
use itd_api::models::{Notification, NotificationType};
use itd_api::{Checkpoint, ErrorKind, ItdClient, RateLimitOptions};
use itd_mock::{Fault, ItdMock, User};
use tokio::time::{Instant, sleep, timeout_at};

const DAY: Duration = Duration::from_hours(24);

/// What outlives the bot's process.
struct Disk {
    /// Stale after the first refresh, as it is in a real environment.
    refresh_token: String,
    logins: MemoryLogins,
    checkpoint: Option<String>,
    handled: Vec<String>,
    unknown_outcomes: usize,
}

/// One run of the bot's process, which is stopped at `until`.
async fn run_bot(mock: &ItdMock, disk: &mut Disk, until: Instant) {
    let itd = ItdClient::builder()
        .transport(mock.clone())
        .refresh_token(disk.refresh_token.as_str())
        .login_store(disk.logins.clone())
        .rate_limit(RateLimitOptions::recommended())
        .build()
        .expect("a client");
    let stored = disk.checkpoint.as_deref().map(serde_json::from_str::<Checkpoint>);
    let watch = itd.notifications().watch().resume(stored.transpose().expect("a checkpoint"));
    let mut stream = watch.await.expect("a stream");
    loop {
        disk.checkpoint = Some(serde_json::to_string(stream.checkpoint()).expect("JSON"));
        let Ok(item) = timeout_at(until, stream.next()).await else { return };
        let notification = item.expect("no end").expect("a live login");
        if notification.kind == NotificationType::Mention {
            answer(&itd, &notification, disk).await;
        }
        disk.handled.push(notification.id.to_string());
    }
}

/// Posts until it has worked, and looks first whenever it may have worked already.
async fn answer(itd: &ItdClient, mention: &Notification, disk: &mut Disk) {
    let text = mention.id.as_str();
    while let Err(error) = itd.posts().publish(text).await {
        assert_ne!(error.kind(), ErrorKind::Unauthorized, "{error}");
        sleep(Duration::from_secs(5)).await;
        if error.outcome_unknown() {
            disk.unknown_outcomes += 1;
            let wall = loop {
                match itd.posts().by_user("bot").limit(5).await {
                    Ok(wall) => break wall,
                    Err(error) => assert_ne!(error.kind(), ErrorKind::Unauthorized, "{error}"),
                }
            };
            if wall.items.iter().any(|post| post.content == text) {
                return;
            }
        }
    }
}

/// Other people, and a server that misbehaves.
async fn world(mock: &ItdMock, alice: User, mut random: fastrand::Rng) {
    let end = Instant::now() + DAY;
    sleep(Duration::from_secs(1)).await;
    let faults = [
        Fault::status(502).chance(0.05, random.u64(..)),
        Fault::disconnect().chance(0.03, random.u64(..)),
        Fault::html().chance(0.02, random.u64(..)),
        Fault::stall().chance(0.01, random.u64(..)),
        Fault::status(500).after_write().on("posts.create").chance(0.15, random.u64(..)),
        Fault::disconnect().after_write().on("posts.create").chance(0.1, random.u64(..)),
        Fault::truncated_body().chance(0.03, random.u64(..)),
    ];
    for fault in faults {
        mock.inject(fault).expect("a known operation");
    }

    let bots_post = mock.user("bot").and_then(|bot| bot.post("hello")).expect("a post");
    while Instant::now() < end {
        sleep(Duration::from_secs(random.u64(..240))).await;
        match random.u8(..100) {
            0..35 => drop(alice.post("hi @bot").expect("a post")),
            35..65 => drop(alice.comment(&bots_post, "nice").expect("a comment")),
            65..90 => mock.drop_streams(),
            90..96 => mock.expire_tokens(),
            96..99 => mock.inject(Fault::status(503).times(20)).expect("a fault"),
            _ => {
                mock.drop_streams();
                for _ in 0..120 {
                    alice.comment(&bots_post, "flood").expect("a comment");
                }
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_bot_loses_and_repeats_nothing_in_a_day_of_faults() {
    let mut random = fastrand::Rng::with_seed(24);
    let mock = ItdMock::new();
    mock.record_requests(false);
    let bot = mock.add_user("bot").unwrap();
    let mut disk = Disk {
        refresh_token: bot.login().refresh_token,
        logins: MemoryLogins::default(),
        checkpoint: None,
        handled: Vec::new(),
        unknown_outcomes: 0,
    };

    let end = Instant::now() + DAY;
    tokio::join!(world(&mock, mock.user("alice").unwrap(), random.fork()), async {
        while Instant::now() < end {
            run_bot(&mock, &mut disk, Instant::now() + Duration::from_mins(random.u64(1..150)))
                .await;
            sleep(Duration::from_mins(random.u64(..40))).await;
        }
    });
    run_bot(&mock, &mut disk, Instant::now() + Duration::from_hours(2)).await;

    let sent = bot.notifications();
    assert_eq!(disk.handled, sent.iter().map(|it| it.id.as_str()).collect::<Vec<_>>());
    let mentions: Vec<_> = sent.iter().filter(|it| it.kind == "mention").map(|it| &it.id).collect();
    assert_eq!(bot.posts()[1..].iter().map(|post| &post.content).collect::<Vec<_>>(), mentions);
    assert_eq!(mock.refused_refreshes(), 0);
    // The day was as hard as it is meant to be.
    assert!(mentions.len() > 200 && disk.unknown_outcomes > 40 && mock.refreshes() > 60);
}
