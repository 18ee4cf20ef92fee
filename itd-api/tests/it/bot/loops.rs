//! Two bots must not answer each other for ever, and people must not suffer for it.

use super::*;

/// How many messages two such bots exchange in a first hour, and in the two after it.
async fn rally(answer: fn(&str) -> String, openings: &[&str]) -> (usize, usize) {
    let site = Site::new();
    let other = ItdClient::builder().transport(site.mock.clone()).access_token("alice");
    let mut bots = Vec::new();
    for itd in [site.itd.clone(), other.build().unwrap()] {
        let bot = Bot::new(&itd).fallback(async move |chat| {
            chat.reply(answer(chat.text())).await?;
            Ok(())
        });
        bots.push(Running::start(bot).await);
    }
    site.alice.send_messages(&site.me, openings).unwrap();
    sleep(HOUR).await;
    let first = site.alice.messages_with(&site.me).len();
    sleep(2 * HOUR).await;
    assert!(bots.iter().any(|bot| bot.has_said("a program seems to answer")));
    (first, site.alice.messages_with(&site.me).len() - first)
}

#[tokio::test(start_paused = true)]
async fn two_bots_soon_fall_all_but_silent() {
    let echo: fn(&str) -> String = str::to_owned;
    let fixed: fn(&str) -> String = |_| "I do not understand".to_owned();
    let counting: fn(&str) -> String = |text| (text.parse::<u32>().unwrap() + 1).to_string();
    let one = &["0"][..];
    let several = &["0", "1", "2", "3", "4", "5"][..];
    for (answer, openings, most) in
        [(echo, one, 100), (echo, several, 250), (fixed, several, 250), (counting, one, 450)]
    {
        let (first, later) = rally(answer, openings).await;
        assert!(first < most && later < 60, "{first}, then {later}, after {openings:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn someone_who_writes_without_pause_is_answered_in_time() {
    for pace in [SECOND * 5 / 2, 4 * SECOND] {
        let site = Site::new();
        let _bot = Running::start(Bot::new(&site.itd).fallback(echo)).await;
        for (count, text) in numbers(0..450).iter().enumerate() {
            site.says(&site.alice, text);
            sleep(pace).await;
            assert!(site.sent_to(&site.alice).len() + 3 >= count);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn any_other_message_ends_the_pause_and_the_guard_can_be_turned_off() {
    for is_on in [true, false] {
        let site = Site::new();
        let bot = Running::start(Bot::new(&site.itd).fallback(echo).slow_loops(is_on)).await;
        for _ in 0..36 {
            site.says(&site.alice, "ping");
            bot.idle().await;
        }
        site.says(&site.alice, "ping");
        sleep(MINUTE).await;
        assert_eq!(site.sent_to(&site.alice).len(), if is_on { 36 } else { 37 });
        site.says(&site.alice, "hello?");
        sleep(5 * SECOND).await;
        assert_eq!(site.sent_to(&site.alice)[36..], ["ping", "hello?"]);
    }
}

#[tokio::test(start_paused = true)]
async fn two_bots_with_texts_of_their_own_fall_all_but_silent_however_they_answer() {
    for (replies, thinking, polls) in [(2, 0, false), (1, 0, true), (1, 6, false)] {
        let site = Site::new();
        let other = ItdClient::builder().transport(site.mock.clone()).access_token("alice");
        let mut bots = Vec::new();
        for (name, itd) in [("demo", site.itd.clone()), ("alice", other.build().unwrap())] {
            let bot =
                Bot::new(&itd).watch(|it| it.polling_only(polls)).fallback(async move |chat| {
                    sleep(thinking * SECOND).await;
                    for number in 0..replies {
                        chat.reply(format!("{name} does not understand, {number}")).await?;
                    }
                    Ok(())
                });
            bots.push(Running::start(bot).await);
        }
        site.says(&site.alice, "hello");
        sleep(HOUR).await;
        let first = site.alice.messages_with(&site.me).len();
        sleep(HOUR).await;
        let later = site.alice.messages_with(&site.me).len() - first;
        assert!(first < 400 && later < 60, "{first}, then {later}: {replies} {thinking} {polls}");
    }
}

#[tokio::test(start_paused = true)]
async fn two_bots_that_mention_each_other_fall_all_but_silent() {
    let site = Site::new();
    let other = ItdClient::builder().transport(site.mock.clone()).access_token("alice");
    let mut bots = Vec::new();
    for (text, itd) in [("Hi, @alice", site.itd.clone()), ("Hi, @demo", other.build().unwrap())] {
        let bot = Bot::new(&itd).mention(async move |it| Ok(it.reply(text).await.map(drop)?));
        bots.push(Running::start(bot).await);
    }
    site.alice.post("@demo").unwrap();
    sleep(HOUR).await;
    let first = site.me.comments().len();
    sleep(HOUR).await;
    let later = site.me.comments().len() - first;
    assert!((25..50).contains(&first) && later < 5, "{first}, then {later}");
}

#[tokio::test(start_paused = true)]
async fn someone_who_often_says_yes_is_answered_at_once() {
    // To the same words with a new text now and then, and to ever new questions with nothing else.
    for is_quiz in [false, true] {
        let site = Site::new();
        let bot = Bot::<u32>::with_state(&site.itd).fallback(async move |chat| {
            chat.set_state(chat.state() + u32::from(is_quiz));
            chat.reply(format!("Question {}", chat.state())).await?;
            Ok(())
        });
        let bot = Running::start(bot).await;
        for count in 1..=60 {
            let text = if is_quiz || count % 10 > 0 { "yes".into() } else { count.to_string() };
            site.says(&site.alice, &text);
            sleep(10 * SECOND).await;
            assert_eq!(site.sent_to(&site.alice).len(), count);
        }
        assert_eq!(bot.notices(), [""; 0]);
    }
}
