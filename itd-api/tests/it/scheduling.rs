//! Many posts with files, and estimates of how long they take, against the mock.

use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use itd_api::{
    Counting, Cursor, ErrorKind, ItdClient, Operation, Priority, RateLimitOptions, Upload,
    WithFiles, posts,
};
use itd_mock::{Fault, ItdMock};
use tokio::time::{Instant, sleep};

const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// A mock that counts by `rule`, and a client of each of two accounts, who are told so.
async fn signed_in(rule: Counting) -> (ItdMock, ItdClient, ItdClient) {
    let mock = ItdMock::new();
    mock.set_counting(rule, Duration::ZERO);
    mock.set_token_lifetime(secs(86_400));
    let template = ItdClient::builder()
        .transport(mock.clone())
        .rate_limit(RateLimitOptions::recommended().counting(rule));
    let accounts = itd_api::ItdAccounts::new(template);
    let [alice, bob] = ["alice", "bob"].map(|name| accounts.get(name).unwrap());
    for (name, itd) in [("alice", &alice), ("bob", &bob)] {
        let token = mock.user(name).unwrap().login().refresh_token;
        itd.login().with_refresh_token(token).await.unwrap();
    }
    (mock, alice, bob)
}

fn picture() -> Upload {
    Upload::bytes("a.png", &b"\x89PNG\r\n\x1a\n"[..])
}

fn post(itd: &ItdClient, pictures: usize) -> WithFiles<posts::Create> {
    itd.posts().publish("text").attach(vec![picture(); pictures])
}

/// `u` for each upload and `P` for each post, as they arrived.
fn arrivals(mock: &ItdMock) -> String {
    let letters = mock.requests().into_iter().filter_map(|it| match it.operation?.as_str() {
        "files.upload" => Some('u'),
        "posts.create" => Some('P'),
        _ => None,
    });
    letters.collect()
}

#[track_caller]
fn assert_close(estimate: Duration, taken: Duration, case: impl std::fmt::Debug) {
    println!("{case:?}: estimated {estimate:.0?}, took {taken:.0?}");
    assert!(estimate.abs_diff(taken) <= taken.mul_f64(0.15), "{case:?}: {estimate:?}, {taken:?}");
}

#[tokio::test(start_paused = true)]
async fn another_users_header_covers_the_files_wherever_it_is_set() {
    let (mock, alice, _) = signed_in(Counting::Token).await;
    let bob = mock.user("bob").unwrap();
    let before = bob.posts().len();
    let token = format!("Bearer {}", bob.login().access_token);
    alice.posts().publish("a").header("authorization", &token).attach(picture()).await.unwrap();
    post(&alice, 1).header("authorization", &token).await.unwrap();
    assert_eq!((bob.files().len(), bob.posts().len()), (2, before + 2));
    assert!(mock.user("alice").unwrap().files().is_empty());
}

#[tokio::test(start_paused = true)]
async fn what_describes_the_post_alone_stays_off_its_uploads() {
    let (mock, alice, _) = signed_in(Counting::Token).await;
    let job = post(&alice, 1).header("content-type", "application/json").cost(5);
    job.header("idempotency-key", "one").await.unwrap();
    let keyed = mock.requests().into_iter().filter(|it| it.headers.contains_key("idempotency-key"));
    assert!(keyed.filter_map(|it| it.operation).eq(["posts.create"]));
}

#[tokio::test(start_paused = true)]
async fn a_timeout_covers_the_uploads() {
    let (mock, alice, _) = signed_in(Counting::Token).await;
    mock.inject(Fault::stall().on("files.upload").always()).unwrap();
    let began = Instant::now();
    let error = post(&alice, 1).timeout(secs(2)).await.unwrap_err();
    assert_eq!((error.kind(), error.outcome_unknown()), (ErrorKind::Timeout, false));
    assert!(began.elapsed() < secs(30));
}

#[tokio::test(start_paused = true)]
async fn one_max_wait_serves_the_whole_job() {
    let (mock, alice, _) = signed_in(Counting::Token).await;
    // Each upload is refused once, and then pauses for a second.
    let mut turns = [true, false].into_iter().cycle();
    let every_other = move |_: &_| turns.next() == Some(true);
    mock.inject(Fault::status(429).on("files.upload").when(every_other)).unwrap();
    let began = Instant::now();
    let error = post(&alice, 10).max_wait(Duration::from_millis(2500)).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::RateLimited);
    assert!(began.elapsed() <= Duration::from_millis(2500) && !error.uploaded().is_empty());
}

#[tokio::test(start_paused = true)]
async fn nothing_is_uploaded_for_a_post_that_could_not_leave_in_time() {
    let (mock, alice, _) = signed_in(Counting::Token).await;
    for _ in 0..25 {
        alice.posts().create("text").await.unwrap();
    }
    let error = post(&alice, 2).max_wait(secs(600)).await.unwrap_err();
    assert!(error.kind() == ErrorKind::RateLimited && error.wait() > Some(secs(3000)), "{error}");
    assert_eq!(mock.calls("files.upload"), 0);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_uploaded_for_a_post_whose_last_picture_could_not_leave_in_time() {
    for counting in [Counting::Fixed, Counting::Token] {
        let (mock, alice, _) = signed_in(counting).await;
        post(&alice, 10).await.unwrap();
        let began = Instant::now();
        let error = post(&alice, 10).max_wait(secs(5)).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::RateLimited);
        assert_eq!((mock.calls("files.upload"), began.elapsed()), (10, Duration::ZERO));
    }
}

#[tokio::test(start_paused = true)]
async fn an_upload_is_repeated_and_never_leaves_the_post_in_doubt() {
    let (mock, alice, _) = signed_in(Counting::Token).await;
    mock.inject(Fault::status(502).after_write().on("files.upload")).unwrap();
    assert_eq!(post(&alice, 2).await.unwrap().attachments.unwrap().len(), 2);
    assert_eq!(arrivals(&mock), "uuuP");

    for fault in [Fault::status(502), Fault::reply(201, "{}")] {
        mock.clear_faults();
        mock.inject(fault.on("files.upload").always()).unwrap();
        let error = post(&alice, 1).await.unwrap_err();
        assert!(error.file() == Some(0) && !error.into_error().outcome_unknown());
    }
}

#[tokio::test(start_paused = true)]
async fn each_post_is_finished_before_the_next_begins_and_an_urgent_one_goes_ahead() {
    let (mock, alice, _) = signed_in(Counting::Fixed).await;
    let numbered = |n: usize| alice.posts().publish(n.to_string()).attach(vec![picture(); 4]);
    let all = tokio::spawn(try_join_all((0..12).map(|n| numbered(n).into_future())));
    sleep(secs(1)).await;
    assert_eq!(mock.calls("posts.create"), 3);
    all.await.unwrap().unwrap();
    assert_eq!(arrivals(&mock), "uuuuP".repeat(12));

    let all = tokio::spawn(try_join_all((0..12).map(|n| numbered(n).into_future())));
    sleep(secs(1)).await;
    let before = mock.calls("posts.create");
    post(&alice, 4).priority(Priority::High).await.unwrap();
    assert!(mock.calls("posts.create") <= before + 2 && !all.is_finished());
}

#[tokio::test(start_paused = true)]
async fn a_post_that_waits_holds_up_neither_another_account_nor_a_comment() {
    let (mock, alice, bob) = signed_in(Counting::Token).await;
    let all = tokio::spawn(join_all((0..30).map(|_| post(&alice, 1).into_future())));
    sleep(secs(600)).await;
    let began = Instant::now();
    let theirs = post(&bob, 1).await.unwrap();
    alice.posts().comment(theirs.id, "look").attach(picture()).await.unwrap();
    assert!(began.elapsed() < secs(1));

    alice.close().await;
    let results = all.await.unwrap();
    let closed =
        results.iter().filter(|it| it.as_ref().is_err_and(|e| e.kind() == ErrorKind::Closed));
    assert_eq!((closed.count(), mock.refusals()), (5, 0));
}

#[tokio::test(start_paused = true)]
async fn a_post_that_is_dropped_or_gives_up_frees_its_place() {
    let (mock, alice, _) = signed_in(Counting::Token).await;
    mock.inject(Fault::stall().on("files.upload")).unwrap();
    let stalled = tokio::spawn(post(&alice, 1).into_future());
    sleep(secs(1)).await;
    let error = post(&alice, 1).max_wait(secs(5)).await.unwrap_err();
    assert_eq!((error.kind(), error.wait()), (ErrorKind::RateLimited, Some(secs(5))));
    let next = tokio::spawn(post(&alice, 1).into_future());
    sleep(secs(1)).await;
    stalled.abort();
    next.await.unwrap().unwrap();
}

const RULES: [Counting; 3] = [Counting::Fixed, Counting::Sliding, Counting::Token];

#[tokio::test(start_paused = true)]
async fn a_plan_of_posts_and_uploads_is_estimated_within_15_percent() {
    for rule in RULES {
        for (posts, pictures) in [(20, 1), (24, 4), (40, 4)] {
            let (mock, alice, _) = signed_in(rule).await;
            post(&alice, 1).await.unwrap();
            let plan =
                [(Operation::PostsCreate, posts), (Operation::FilesUpload, posts * pictures)];
            let (estimate, began) = (alice.estimate_plan(plan).await.unwrap(), Instant::now());
            try_join_all((0..posts).map(|_| post(&alice, pictures).into_future())).await.unwrap();
            assert_close(estimate, began.elapsed(), (rule, posts, pictures));
            assert_eq!(mock.refusals(), 0);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_estimate_counts_the_posts_that_wait_for_their_uploads() {
    for rule in RULES {
        let (_mock, alice, bob) = signed_in(rule).await;
        let jobs = (0..20).flat_map(|_| [&alice, &bob]).map(|itd| post(itd, 4).into_future());
        let all = tokio::spawn(try_join_all(jobs));
        sleep(secs(1)).await;
        let estimate = alice.estimate(Operation::PostsCreate, 1).await.unwrap();
        let began = Instant::now();
        post(&alice, 0).await.unwrap();
        assert_close(estimate, began.elapsed(), rule);
        all.await.unwrap().unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn operations_under_one_ceiling_are_estimated_together() {
    let (mock, alice, _) = signed_in(Counting::Token).await;
    let post = mock.user("bob").unwrap().post("hello").unwrap();
    let comment = mock.user("bob").unwrap().comment(&post, "first").unwrap();
    let plan = [(Operation::PostsComment, 100), (Operation::CommentsReply, 50)];
    let (estimate, began) = (alice.estimate_plan(plan).await.unwrap(), Instant::now());
    let comments = try_join_all((0..100).map(|_| alice.posts().comment(&post, "a").into_future()));
    let replies =
        try_join_all((0..50).map(|_| alice.comments().reply(&comment, "b").into_future()));
    tokio::try_join!(comments, replies).unwrap();
    assert_close(estimate, began.elapsed(), "comments and replies");
}

#[tokio::test(start_paused = true)]
async fn the_estimate_of_a_call_heeds_its_cost_and_priority() {
    let (_mock, alice, _) = signed_in(Counting::Fixed).await;
    let feed = || alice.posts().list();
    assert_eq!(feed().estimate(4).await.unwrap(), Duration::ZERO);
    assert!(feed().cost(30).estimate(4).await.unwrap() >= secs(60));

    tokio::spawn(join_all((0..400).map(|_| feed().into_future())));
    sleep(secs(1)).await;
    assert!(feed().estimate(1).await.unwrap() > secs(200));
    assert!(feed().priority(Priority::High).estimate(1).await.unwrap() < secs(70));
}

#[tokio::test(start_paused = true)]
async fn setters_are_given_options() {
    let (mock, alice, _) = signed_in(Counting::Token).await;
    let list = || alice.posts().list();
    for (call, expected) in [
        (list().cursor("x").limit(20), Some("limit=20&cursor=x")),
        (list().cursor(Some(String::from("x"))), Some("cursor=x")),
        (list().cursor(Some(&Cursor::from(7))), Some("cursor=7")),
        (list().cursor(7).cursor(None::<Cursor>), None),
        (list().when_some(Some(5), |call, n| call.limit(n)), Some("limit=5")),
        (list().when_some(None, |call, n| call.limit(n)), None),
    ] {
        _ = call.await;
        assert_eq!(mock.requests().pop().unwrap().uri.query(), expected);
    }
}
