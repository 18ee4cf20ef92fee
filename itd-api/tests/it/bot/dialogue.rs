//! The example support bot with many chats, kills and outages.

#[path = "../../../examples/support_bot.rs"]
#[allow(dead_code)]
mod example;

use itd_api::login::MemoryLogins;
use itd_api::{MemoryStore, RateLimitOptions};

use self::example::{Desk, Ticket, support_bot};
use super::*;

const CHATS: usize = 200;
const KILLS: usize = 30;

/// What a user writes, and the bot's answers.
fn script(user: usize) -> [(String, String); 4] {
    [
        ("hello".into(), "Write /ticket to open a ticket.".into()),
        ("/ticket".into(), "What is it about?".into()),
        (format!("subject {user}"), "What happened?".into()),
        (format!("details {user}"), format!("Filed: subject {user}")),
    ]
}

fn begin_outage(site: &Site) {
    let fault = match fastrand::u8(..6) {
        0 => Fault::status(503).after_write().on("chats.sendMessage"),
        1 => Fault::status(503).on("chats.sendMessage"),
        2 => Fault::disconnect(),
        3 => Fault::html(),
        4 => Fault::unprocessed(),
        _ => Fault::stall(),
    };
    site.mock.inject(fault.always()).unwrap();
    site.mock.drop_sockets();
}

/// Replies take time, which leaves room for a kill between a send and its record.
fn end_outage(site: &Site) {
    site.mock.clear_faults();
    let slow = Fault::delay(2 * SECOND).after_write().on("chats.sendMessage");
    site.mock.inject(slow.always()).unwrap();
}

#[tokio::test(start_paused = true)]
async fn every_ticket_and_every_reply_is_right_after_kills_and_outages() {
    fastrand::seed(1);
    let site = Site::new();
    site.mock.enforce_ceilings(true);
    site.mock.record_requests(false);
    let folder = folder();
    let desk = Desk::default();
    let logins = MemoryLogins::default();
    let quota = MemoryStore::default();
    let token = site.me.login().refresh_token;
    let bot = || {
        let builder = ItdClient::builder().transport(site.mock.clone()).refresh_token(&*token);
        let limits = RateLimitOptions::recommended().store(quota.clone());
        let builder = builder.login_store(logins.clone()).rate_limit(limits);
        support_bot(&builder.state_dir(folder.path()).build().unwrap(), desk.clone())
    };

    let users = site.strangers(CHATS);
    let mut writers: Vec<usize> = (0..CHATS).flat_map(|user| [user; 4]).collect();
    fastrand::shuffle(&mut writers);
    let mut written = [0; CHATS];
    let mut running = Running::start(bot()).await;
    let mut kills_at_work = 0;
    for round in writers.chunks(writers.len().div_ceil(KILLS)) {
        end_outage(&site);
        for &user in round {
            site.says(&users[user], &script(user)[written[user]].0);
            written[user] += 1;
            sleep(Duration::from_millis(fastrand::u64(..2500))).await;
            if fastrand::u8(..40) == 0 {
                site.mock.clear_faults();
                begin_outage(&site);
            }
        }
        assert!(!running.has_said("gave up"), "{:?}", running.notices());
        kills_at_work += usize::from(running.monitor.status().unfinished > 0);
        running.kill().await;
        running = Running::spawn(bot());
    }
    end_outage(&site);
    running.idle().await;

    assert!(kills_at_work >= KILLS * 2 / 3, "only {kills_at_work} kills struck a working bot");
    let mut tickets: Vec<Ticket> = std::mem::take(&mut *desk.lock().await).into_values().collect();
    let mut expected = Vec::new();
    for (index, user) in users.iter().enumerate() {
        let [_, _, (subject, _), (details, _)] = script(index);
        expected.push(Ticket { user: user.id().into(), subject, details });
        assert_eq!(site.sent_to(user), script(index).map(|(_, answer)| answer));
    }
    tickets.sort();
    expected.sort();
    assert_eq!(tickets, expected);
}
