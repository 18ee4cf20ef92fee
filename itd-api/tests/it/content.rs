//! Publishing with files, long batches and guests' orders, against the mock.

use std::sync::{Arc, Mutex};

use itd_api::models::{
    CreatePollInput, CreatePollOption, ShopConsent, ShopConsentContext, ShopConsentKind,
    ShopOrderItemInput, ShopRecipient,
};
use itd_api::{AttachError, ErrorKind, ItdClient, Text, Upload};
use itd_mock::{Fault, ItdMock};
use serde_json::{Value, json};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n";
const JPEG: &[u8] = b"\xff\xd8\xff\xe0";
const MP4: &[u8] = b"\0\0\0\x18ftypisom";
const OPUS: &[u8] = b"OggS\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0OpusHead";

fn start() -> (ItdMock, ItdClient) {
    let mock = ItdMock::new();
    let itd = ItdClient::builder().transport(mock.clone()).access_token("demo").build();
    (mock, itd.expect("a client"))
}

fn file(name: &str, signature: &[u8]) -> Upload {
    Upload::bytes(name, [signature, &[0; 292]].concat())
}

fn images(count: usize) -> Vec<Upload> {
    (0..count).map(|index| file(&format!("{index}.png"), PNG)).collect()
}

fn last_body(mock: &ItdMock) -> Value {
    serde_json::from_slice(&mock.requests().pop().expect("a request").body).expect("JSON")
}

#[tokio::test(start_paused = true)]
async fn a_post_carries_its_formatting_poll_and_files_in_order() {
    let (mock, itd) = start();
    let text = Text::from_markdown("🦀 **да**");
    let poll = CreatePollInput::new("Which?", ["a", "b"].map(CreatePollOption::new));
    let post = itd.posts().publish(text.clone()).poll(poll).attach(images(3)).await.unwrap();

    assert_eq!(post.text(), text);
    assert_eq!(last_body(&mock)["poll"]["multipleChoice"], false);
    assert_eq!(post.poll.unwrap().options.len(), 2);
    let files = mock.demo().files();
    assert!(files.iter().map(|file| &file.name).eq(["0.png", "1.png", "2.png"]));
    assert!(
        post.attachments
            .iter()
            .flatten()
            .map(|it| it.id.as_str())
            .eq(files.iter().map(|it| &it.id))
    );

    itd.posts().edit(&post.id, "plain").await.unwrap();
    assert_eq!(last_body(&mock), json!({"content": "plain", "spans": []}));
}

#[tokio::test]
async fn small_and_large_files_arrive_over_a_real_connection() {
    let mock = ItdMock::new();
    let server = mock.serve().await.unwrap();
    let itd = ItdClient::builder().base_url(server.url()).access_token("demo").build().unwrap();
    let sizes = [8, 300, 70_000, 1_000_000];
    let files = sizes.map(|size| Upload::bytes("a.png", [PNG, &vec![0; size - 8]].concat()));
    itd.posts().publish("").attach(files).await.unwrap();
    assert!(mock.demo().files().iter().map(|file| file.size as usize).eq(sizes));
}

#[tokio::test(start_paused = true)]
async fn a_file_goes_as_the_type_of_its_content_not_of_its_name() {
    let (mock, itd) = start();
    let heif = b"\0\0\0\x18ftypheic\0\0\0\0mif1heic";
    let files = [
        (file("photo.png", JPEG), "image/jpeg"),
        (file("no extension", b"GIF89a"), "image/gif"),
        (file("a.webp", b"RIFF\0\0\0\0WEBPVP8 "), "image/webp"),
        (file("a.avif", b"\0\0\0\x18ftypavif\0\0\0\0mif1avif"), "image/avif"),
        (file("a.HEIC", heif), "image/heic"),
        (file("a.heif", heif), "image/heif"),
        (file("a", b"\0\0\0\x14ftypmif1\0\0\0\0miaf"), "image/heif"),
        (file("a.heic", b"\0\0\0\x14ftyphevc\0\0\0\0msf1"), "image/heic"),
        (file("a", b"\0\0\0\x1cftypXAVC\x01\0\x1f\xffXAVCmp42iso2"), "video/mp4"),
        (file("a", b"\0\0\0\x10ftypiso8"), "video/mp4"),
        (file("a", b"\0\0\0\x18ftypACME\0\0\0\0ACMEisom"), "video/mp4"),
        (file("a.m4v", b"\0\0\0\x18ftypM4V "), "video/mp4"),
        (file("a.mov", b"\0\0\0\x14ftypqt  "), "video/quicktime"),
        (file("a.webm", b"\x1a\x45\xdf\xa3\x42\x82\x84webm"), "video/webm"),
    ];
    mock.enforce_limits(false);
    mock.enforce_ceilings(false);
    for (file, media_type) in files {
        itd.posts().publish("").attach([file]).await.unwrap();
        assert_eq!(mock.demo().files().pop().unwrap().mime_type, media_type);
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_is_sent_if_any_file_or_their_mix_is_wrong() {
    #[track_caller]
    fn refused<T>(result: Result<T, AttachError>, file: Option<usize>, says: &str) {
        let error = result.err().expect("a refusal");
        assert_eq!(error.file(), file, "{error}");
        assert!(error.to_string().contains(says), "{error}");
    }

    let (mock, itd) = start();
    let folder = tempfile::tempdir().unwrap();
    let (png, mp4, ogg) = (file("a.png", PNG), file("a.mp4", MP4), file("a.ogg", OPUS));
    let post = || itd.posts().publish("text");
    for (second, says) in [
        (file("a.png", b"%PDF-1.7"), "is application/pdf; the server takes image/jpeg"),
        (file("a.mp4", b"\0\0\0\x18ftypM4B \0\0\0\0M4B isom"), "is audio/mp4"),
        (file("a.mp4", b"\0\0\0\x10ftypACME\0\0\0\0isom"), "no known type"),
        (Upload::bytes("empty.png", ""), "no known type"),
        (Upload::path(folder.path().join("missing.png")), "missing.png"),
        (Upload::path(folder.path()), "not a regular file"),
        (mp4.clone(), "only file"),
        (ogg.clone(), "images or one video"),
    ] {
        refused(post().attach([png.clone(), second]).await, Some(1), says);
    }
    refused(post().attachment_ids(["f"]).attach([mp4.clone()]).await, Some(0), "only file");
    refused(post().attachment_ids(["f"]).attach(images(10)).await, None, "the most is 10");
    refused(itd.posts().comment("p", "").attach(images(5)).await, None, "the most is 4");
    refused(itd.comments().reply("c", "").attach([ogg.clone()]).await, Some(0), "voice");
    refused(itd.comments().reply("c", "text").voice(ogg).await, None, "no text");
    refused(itd.posts().comment("p", "").voice(png).await, Some(0), "recording");
    refused(itd.users().update_me().banner(mp4).await, Some(0), "must be an image");
    assert!(mock.requests().is_empty());
}

#[tokio::test(start_paused = true)]
async fn comments_replies_and_the_banner_take_files() {
    let (mock, itd) = start();
    let post = mock.user("alice").unwrap().post("hello").unwrap();
    let comment = itd.posts().comment(&post, "look").attach(images(2)).await.unwrap();
    assert_eq!(comment.attachments.unwrap().len(), 2);

    let reply = itd.comments().reply(&comment.id, "").voice(file("a.opus", OPUS)).await.unwrap();
    let recording = mock.demo().files().pop().unwrap();
    assert_eq!(recording.mime_type, "audio/ogg");
    assert_eq!(reply.attachments.unwrap()[0].id.as_str(), recording.id);

    itd.users().update_me().bio("hi").banner(file("a.png", PNG)).await.unwrap();
    let banner = mock.demo().files().pop().unwrap();
    assert_eq!(last_body(&mock), json!({"bio": "hi", "bannerId": banner.id}));
}

#[tokio::test(start_paused = true)]
async fn progress_runs_through_each_file_in_turn() {
    let (_mock, itd) = start();
    let large = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&large, [PNG, &vec![0; 999_992]].concat()).unwrap();
    let reports = Arc::new(Mutex::new(Vec::new()));
    let sink = reports.clone();
    let call = itd.posts().publish("").attach([Upload::path(large.path()), file("b.png", PNG)]);
    call.on_progress(move |p| sink.lock().unwrap().push((p.file, p.sent, p.total, p.files)))
        .await
        .unwrap();

    let reports = reports.lock().unwrap();
    assert!(reports.len() > 3 && reports.is_sorted());
    assert!(reports.contains(&(0, 1_000_000, 1_000_000, 2)));
    assert_eq!(reports.last(), Some(&(1, 300, 300, 2)));
}

#[tokio::test(start_paused = true)]
async fn after_a_failed_upload_the_rest_can_be_sent_without_repeating_any() {
    let (mock, itd) = start();
    let seen = mock.clone();
    let third = move |_: &_| seen.demo().files().len() == 2;
    mock.inject(Fault::status(502).on("files.upload").when(third)).unwrap();
    let failure = itd.posts().publish("").attach(images(4)).await.unwrap_err();
    assert_eq!((failure.file(), failure.uploaded().len()), (Some(2), 2));
    assert!(failure.to_string().contains(failure.uploaded()[1].id.as_str()));
    assert_eq!(mock.calls("posts.create"), 0);

    mock.clear_faults();
    let done = failure.uploaded().iter().map(|file| &file.id);
    let post = itd.posts().publish("").attachment_ids(done).attach(images(4).split_off(2)).await;
    assert_eq!(post.unwrap().attachments.unwrap().len(), 4);
    assert_eq!(mock.demo().files().len(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_post_that_may_have_been_made_is_not_made_again() {
    let (mock, itd) = start();
    mock.inject(Fault::status(500).after_write().on("posts.create")).unwrap();
    let failure = itd.posts().publish("once").attach(images(1)).await.unwrap_err();
    assert!(failure.error().outcome_unknown());
    assert_eq!((failure.file(), failure.uploaded().len()), (None, 1));
    assert_eq!((mock.calls("posts.create"), mock.demo().posts().len()), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_long_batch_splits_itself_and_adds_up_the_replies() {
    let (mock, itd) = start();
    let alice = mock.user("alice").unwrap();
    for _ in 0..45 {
        alice.post("@demo").unwrap();
    }
    let ids = mock.demo().notifications().into_iter().map(|notification| notification.id);
    let result = itd.notifications().mark_read_batch(ids).await.unwrap();
    assert_eq!(result.marked_count, Some(45));
    assert_eq!(mock.calls("notifications.markReadBatch"), 3);
    assert!(mock.demo().notifications().iter().all(|notification| notification.read));

    let users = (0..41).map(|index| mock.add_user(&format!("user{index}")).unwrap().id());
    assert_eq!(itd.users().follow_status(users).await.unwrap().len(), 41);
    assert_eq!(mock.calls("users.followStatus"), 3);
}

#[tokio::test(start_paused = true)]
async fn a_guest_reaches_an_order_with_its_pass_or_a_mailed_code() {
    let mock = ItdMock::new();
    let orders = ItdClient::builder().transport(mock.clone()).build().unwrap().shop().orders();
    let email = "guest@example.com";
    mock.inject(Fault::status(502).after_write().on("shop.orders.create")).unwrap();
    let created = orders.create(
        [ShopOrderItemInput::new("shirt", 1)],
        ShopRecipient::new("Guest", "+70000000000", email, "RU", "Москва", "Тверская, 1"),
        [ShopConsent::new(ShopConsentKind::Offer, true, "offer", "1")],
        ShopConsentContext::new("checkout", "/shop", "visitor"),
    );
    let created = created.await.unwrap();
    let (number, pass) = (&created.number, created.pass.clone().unwrap());

    assert_eq!(orders.get(number).await.unwrap_err().kind(), ErrorKind::Unauthorized);
    assert_eq!(
        &orders.get(number).order_token(pass.clone()).await.unwrap().unwrap().number,
        number
    );
    orders.pay(number, "https://example.com").order_token(pass).await.unwrap();

    orders.request_access_code(email).await.unwrap();
    let access = orders.verify_access_code(email, ItdMock::OTP).await.unwrap();
    // One order, although its first reply was lost.
    assert_eq!(orders.list().order_token(access.token).await.unwrap().len(), 1);
}
