//! The example bot through a simulated working day of faults and crashes.

#[path = "../../../examples/chat_bot.rs"]
#[allow(dead_code)]
mod example;

use fastrand::Rng;
use itd_api::login::MemoryLogins;
use itd_api::{MemoryStore, RateLimitOptions};

use super::*;

/// Someone who writes to the bot.
struct Writer {
    user: User,
    written: usize,
}

#[tokio::test(start_paused = true)]
async fn the_example_bot_answers_every_message_once_and_in_order_through_a_day_of_faults() {
    fastrand::seed(0);
    let mut random = Rng::with_seed(0);
    let site = Site::new();
    let Site { mock, me, .. } = &site;
    mock.enforce_ceilings(true);
    mock.record_requests(false);
    // A reply that takes time leaves room for a crash between a send and its record.
    mock.inject(Fault::delay(SECOND / 2).after_write().on("chats.sendMessage").always()).unwrap();
    mock.inject(Fault::status(502).on("chats.updates").chance(0.05, random.u64(..))).unwrap();
    mock.inject(Fault::disconnect().on("chats.stream").chance(0.2, random.u64(..))).unwrap();

    let folder = folder();
    let logins = MemoryLogins::default();
    let quota = MemoryStore::default();
    let token = me.login().refresh_token;
    let start = || {
        let builder = ItdClient::builder().transport(mock.clone()).refresh_token(&*token);
        let limits = RateLimitOptions::recommended().store(quota.clone());
        let itd = builder.login_store(logins.clone()).rate_limit(limits).build().unwrap();
        Running::spawn(example::echo_bot(&itd).checkpoint_file(folder.path().join("bot")))
    };

    let writer = |user| Writer { user, written: 0 };
    let mut writers: Vec<_> = site.strangers(12).into_iter().map(writer).collect();
    let mut bot = start();
    bot.idle().await;
    let morning = Instant::now();
    while morning.elapsed() < 8 * HOUR {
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
            bot.kill().await;
            sleep(random.u32(1..120) * SECOND).await;
            bot = start();
        }
        sleep(random.u32(0..900) * SECOND).await;
    }
    bot.idle().await;

    assert_eq!(mock.refusals(), 0);
    for Writer { user, written } in writers {
        assert_eq!(site.sent_to(&user), numbers(0..written));
    }
}
