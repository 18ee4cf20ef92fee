//! The example bot through a simulated day of faults and crashes.

#[path = "../../../examples/chat_bot.rs"]
#[allow(dead_code)]
mod example;

use std::collections::HashSet;

use fastrand::Rng;
use itd_api::login::MemoryLogins;
use itd_api::{MemoryStore, RateLimitOptions};
use itd_mock::Fault;
use tokio::time::{Instant, sleep};

use super::*;

/// Someone who writes to the bot.
struct Writer {
    user: User,
    written: usize,
    /// How many answers they had at each crash.
    answers_at_crashes: HashSet<usize>,
}

#[tokio::test(start_paused = true)]
async fn the_example_bot_answers_every_message_in_order_and_repeats_only_across_a_crash() {
    let mut repeats = 0;
    for seed in 0..2 {
        repeats += day(Rng::with_seed(seed)).await;
    }
    assert!(repeats > 0, "no crash struck a handler, so the bound on repeats is untested");
}

/// Returns how many answers came twice.
async fn day(mut random: Rng) -> usize {
    let site = Site::new();
    let Site { mock, me, .. } = &site;
    mock.enforce_ceilings(true);
    mock.record_requests(false);
    // A reply that takes time leaves room for a crash between a send and its record.
    mock.inject(Fault::delay(SECOND / 2).after_write().on("chats.sendMessage").always()).unwrap();
    mock.inject(Fault::status(502).on("chats.updates").chance(0.05, random.u64(..))).unwrap();
    mock.inject(Fault::disconnect().on("chats.stream").chance(0.2, random.u64(..))).unwrap();

    // A folder in memory, where there is one, spares thousands of writes to the disk.
    let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    let (logins, quota) = (MemoryLogins::default(), MemoryStore::default());
    let token = me.login().refresh_token;
    let start = || {
        let builder = ItdClient::builder().transport(mock.clone()).refresh_token(&*token);
        let limits = RateLimitOptions::recommended().store(quota.clone());
        let itd = builder.login_store(logins.clone()).rate_limit(limits).build().unwrap();
        tokio::spawn(example::echo_bot(&itd).checkpoint_file(folder.path().join("bot.json")).run())
    };

    let writer = |user| Writer { user, written: 0, answers_at_crashes: HashSet::new() };
    let mut writers: Vec<_> = site.strangers(12).into_iter().map(writer).collect();
    let (mut bot, morning) = (start(), Instant::now());
    sleep(5 * SECOND).await;
    while morning.elapsed() < 24 * 60 * MINUTE {
        for _ in 0..random.usize(1..6) {
            match random.u32(0..24) {
                0 => mock.drop_sockets(),
                1 => mock.silence_sockets(),
                2 => mock.lose_frames(random.u32(1..4)),
                3 => mock.repeat_frames(random.u32(1..4)),
                4 => mock.overlap_frames(random.u32(1..4)),
                5 => mock.expire_tokens(),
                6 => me.skip_event_numbers(random.u32(1..4)),
                _ => {}
            }
            let writer = &mut writers[random.usize(0..12)];
            let texts = numbers(writer.written..writer.written + random.usize(1..4));
            writer.written += texts.len();
            let texts: Vec<_> = texts.iter().map(String::as_str).collect();
            writer.user.send_messages(me, &texts).unwrap();
            sleep(Duration::from_millis(random.u64(0..1500))).await;
        }
        if random.u32(0..5) == 0 {
            bot.abort();
            assert!(bot.await.unwrap_err().is_cancelled());
            for writer in &mut writers {
                writer.answers_at_crashes.insert(site.sent_to(&writer.user).len());
            }
            sleep(random.u32(1..120) * SECOND).await;
            bot = start();
        }
        sleep(random.u32(0..900) * SECOND).await;
    }
    sleep(10 * MINUTE).await;
    bot.abort();

    assert_eq!(mock.refusals(), 0);
    let mut repeats = 0;
    for Writer { user, written, answers_at_crashes } in writers {
        let mut answers = site.sent_to(&user);
        for index in (1..answers.len()).filter(|&index| answers[index] == answers[index - 1]) {
            assert!(answers_at_crashes.contains(&index), "answer {index} came twice with no crash");
            repeats += 1;
        }
        answers.dedup();
        assert_eq!(answers, numbers(0..written));
    }
    repeats
}
