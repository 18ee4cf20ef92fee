//! Mentions have the guarantees of messages.

use super::*;

fn greeter(site: &Site, path: &Path) -> Bot {
    echo_bot(site, path).mention(async |mention| {
        mention.reply("Hello").await?;
        Ok(())
    })
}

#[tokio::test(start_paused = true)]
async fn one_bot_answers_messages_and_each_form_of_mention_and_nothing_else() {
    let site = Site::new();
    let folder = folder();
    let own_post = site.me.post("Ask me").unwrap();
    let bot = Running::start(greeter(&site, folder.path())).await;
    let post = site.alice.post("@demo in a post").unwrap();
    let comment = site.alice.comment(&post, "@demo in a comment").unwrap();
    let under_own = site.alice.comment(&own_post, "under your own post, @Demo?").unwrap();
    site.alice.comment(&own_post, "for @demo_2 and mail@demo").unwrap();
    site.alice.like(&own_post).unwrap();
    site.says(&site.alice, "hello");
    bot.idle().await;

    let places: Vec<_> =
        site.me.comments().into_iter().map(|it| it.parent_id.unwrap_or(it.post_id)).collect();
    assert_eq!(places, [post, comment, under_own]);
    assert_eq!(site.sent_to(&site.alice), ["hello"]);
}

#[tokio::test(start_paused = true)]
async fn mentions_in_one_thread_get_one_answer_each_through_outages_and_kills() {
    for seed in 0..4 {
        fastrand::seed(seed);
        let site = Site::new();
        let folder = folder();
        let mut bot = Running::start(greeter(&site, folder.path())).await;
        let post = site.alice.post("nothing").unwrap();
        let head = site.alice.comment(&post, "@demo first").unwrap();
        for _ in 0..11 {
            site.alice.reply(&head, "@demo again").unwrap();
        }
        let faults = [
            Fault::status(503).after_write(),
            Fault::status(503),
            Fault::stall().after_write(),
            Fault::stall(),
        ];
        for fault in faults {
            site.mock.inject(fault.on("comments.reply").chance(0.3, fastrand::u64(..))).unwrap();
        }
        for _ in 0..12 {
            sleep(fastrand::u32(1..40) * SECOND).await;
            bot.kill().await;
            bot = Running::spawn(greeter(&site, folder.path()));
        }
        bot.idle().await;
        assert_eq!(site.me.comments().len(), 12, "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn one_persons_flood_of_mentions_delays_no_other() {
    let site = Site::new();
    let folder = folder();
    site.mock.enforce_ceilings(true);
    let bot = Running::start(greeter(&site, folder.path())).await;
    for _ in 0..100 {
        site.alice.post("@demo").unwrap();
    }
    let post = site.mock.user("bob").unwrap().post("@demo").unwrap();
    sleep(2 * MINUTE).await;
    assert!(site.me.comments().iter().any(|it| it.post_id == post));
    bot.idle().await;
    assert_eq!(site.me.comments().len(), 101);
}

#[tokio::test(start_paused = true)]
async fn a_mention_that_cannot_be_answered_or_read_is_reported() {
    let site = Site::new();
    let folder = folder();
    Running::start(greeter(&site, folder.path())).await.kill().await;
    for _ in 0..3 {
        site.alice.post("@demo").unwrap();
    }
    site.mock.inject(Fault::unreadable_item(0).on("notifications.list").always()).unwrap();
    site.mock.inject(refusal(404, "NOT_FOUND").on("posts.comment")).unwrap();
    let bot = Running::start(greeter(&site, folder.path())).await;
    assert_eq!(site.me.comments().len(), 1);
    assert!(bot.has_said("gave up the mention") && bot.has_said("cannot be read"));
}
