//! Files in parts, and downloads.

use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use itd_api::models::ChatAttachment;
use itd_api::{ErrorKind, Upload};
use itd_mock::Fault;
use tokio::time::Instant;

use super::*;

const MIB: usize = 1 << 20;

/// A chat in which Alice has sent a file that holds `text`.
async fn received(site: &Site) -> (ChatId, ChatAttachment) {
    site.alice.send_file(&site.me, "a.txt", "text/plain", "text").unwrap();
    let chat = ChatId::from(site.me.chat_with(&site.alice).unwrap());
    let mut message = site.itd.chats().messages(&chat).await.unwrap().items.remove(0);
    (chat, message.attachments.remove(0))
}

#[tokio::test(start_paused = true)]
async fn a_file_goes_in_parts_of_which_a_failed_one_is_sent_again() {
    let site = Site::new();
    let chat = site.says(&site.alice, "hello");
    let content: Vec<u8> = (0..5 * MIB + 7).map(|at| (at % 251) as u8).collect();
    let progress = Arc::new(Mutex::new((0, 0)));
    let last = Arc::clone(&progress);
    let file = Upload::bytes("отчёт.bin", content.clone())
        .on_progress(move |it| *last.lock().unwrap() = (it.sent as usize, it.total as usize));
    site.mock.inject(Fault::status(502).on("chats.upload.part")).unwrap();

    site.itd.chats().send_file(&chat, file, "the report").await.unwrap();
    assert_eq!(site.mock.calls("chats.upload.part"), 3);
    assert_eq!(*progress.lock().unwrap(), (content.len(), content.len()));

    let message = &site.itd.chats().messages(&chat).await.unwrap().items[0];
    assert_eq!(message.text, "the report");
    let attachment = &message.attachments[0];
    assert_eq!(attachment.filename.as_deref(), Some("отчёт.bin"));
    let download = site.itd.chats().download_file(&chat, attachment).await.unwrap();
    assert!(download.bytes(6 * MIB).await.unwrap() == content);
}

#[tokio::test(start_paused = true)]
async fn a_failed_upload_leaves_no_doubt_about_the_message() {
    let site = Site::new();
    let chat = site.says(&site.alice, "hello");
    for step in ["chats.upload.init", "chats.upload.part", "chats.upload.finalize"] {
        site.mock.inject(Fault::status(502).on(step).always()).unwrap();
        let file = Upload::bytes("a.txt", "a");
        let error = site.itd.chats().send_file(&chat, file, "").await.unwrap_err();
        assert_eq!((error.operation(), error.outcome_unknown()), (Some(step), false));
        site.mock.clear_faults();
    }
    assert_eq!(site.mock.calls("chats.sendMessage"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_file_of_a_size_that_the_server_refuses_spends_nothing() {
    let site = Site::new();
    let file = tempfile::NamedTempFile::new().unwrap();
    for size in [0, (2 << 30) + 1] {
        file.as_file().set_len(size).unwrap();
        let error = site.itd.chats().upload_file(Upload::path(file.path())).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
    }
    assert!(site.mock.requests().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_transfers_options_cover_all_its_requests() {
    let site = Site::new();
    let ((chat, file), chats) = (received(&site).await, site.itd.chats());
    let before = site.mock.requests().len();
    chats.send_file(&chat, Upload::bytes("a.txt", "a"), "").header("x-job", "7").await.unwrap();
    drop(chats.download_file(&chat, &file).header("x-job", "7").await.unwrap());
    let requests = &site.mock.requests()[before..];
    assert_eq!(requests.iter().map(|it| it.header("x-job")).collect::<Vec<_>>(), [Some("7"); 6]);

    // Each wait fits in `max_wait`, and the two together do not.
    for step in ["chats.upload.part", "chats.sendMessage"] {
        site.mock.inject(Fault::status(429).header("retry-after", "20").on(step)).unwrap();
    }
    let sending = chats.send_file(&chat, Upload::bytes("a.txt", "a"), "").max_wait(30 * SECOND);
    let error = sending.await.unwrap_err();
    assert_eq!(error.operation(), Some("chats.sendMessage"));
    assert_eq!((error.kind(), error.outcome_unknown()), (ErrorKind::RateLimited, false));
}

#[tokio::test(start_paused = true)]
async fn many_files_never_fill_the_upload_quota_and_a_chats_backlog_holds_up_no_other() {
    let site = Site::new();
    let [busy, idle] = ["alice", "bob"].map(|it| site.says(&site.mock.user(it).unwrap(), "hello"));
    let send = |chat, caption| {
        site.itd.chats().send_file(chat, Upload::bytes("a.txt", "a"), caption).into_future()
    };
    let start = Instant::now();
    let backlog = join_all(numbers(0..20).into_iter().map(|caption| send(&busy, caption)));
    let other = async { send(&idle, String::new()).await.map(|_| start.elapsed()) };
    let (backlog, took) = tokio::join!(backlog, other);
    assert!(backlog.iter().all(Result::is_ok) && took.unwrap() < SECOND);
    assert_eq!(site.sent_to(&site.alice), numbers(0..20));
}

#[tokio::test(start_paused = true)]
async fn a_link_that_is_missing_or_has_expired_is_renewed_once() {
    let site = Site::new();
    let ((chat, mut file), chats) = (received(&site).await, site.itd.chats());
    for (status, times) in [(401, 2), (403, 1), (404, 1), (410, 1)] {
        site.mock.inject(Fault::status(status).on("chats.download").times(times)).unwrap();
        let download = chats.download_file(&chat, &file).await.unwrap();
        assert_eq!(download.bytes(MIB).await.unwrap(), "text");
    }
    site.mock.inject(Fault::status(410).on("chats.download").times(2)).unwrap();
    assert_eq!(chats.download_file(&chat, &file).await.unwrap_err().status().unwrap(), 410);

    file.url = None;
    assert_eq!(chats.download_file(&chat, &file).await.unwrap().length(), Some(4));
    file.file_id = "unknown".into();
    assert_eq!(chats.download_file(&chat, &file).await.unwrap_err().kind(), ErrorKind::NotFound);
    assert_eq!(site.mock.calls("chats.fileLinks"), 7);
}

#[tokio::test(start_paused = true)]
async fn another_host_gets_no_credential() {
    let site = Site::new();
    let (chat, mut file) = received(&site).await;
    file.url = Some("https://files.invalid/gone".into());
    let download = site.itd.chats().download_file(&chat, &file).await.unwrap();
    assert_eq!(download.bytes(MIB).await.unwrap(), "text");
    let requests = site.mock.requests();
    let abroad = requests.iter().find(|request| request.uri.path() == "/gone").unwrap();
    assert!(abroad.header("authorization").is_none() && abroad.header("cookie").is_none());
}

#[tokio::test(start_paused = true)]
async fn a_client_made_from_a_token_downloads_with_a_cookie_of_its_own() {
    let site = Site::new();
    let (chat, file) = received(&site).await;
    let alice = site.itd.with_access_token(site.alice.login().access_token);
    let downloads = [&site.itd, &alice].map(|it| it.chats().download_file(&chat, &file));
    for download in join_all(downloads.map(IntoFuture::into_future)).await {
        assert_eq!(download.unwrap().bytes(MIB).await.unwrap(), "text");
    }
    assert_eq!(site.mock.calls("chats.download"), 2);
}

#[tokio::test(start_paused = true)]
async fn downloads_that_wait_longer_than_a_cookie_lasts_are_not_turned_down() {
    let site = Site::new();
    let ((chat, file), chats) = (received(&site).await, site.itd.chats());
    site.mock.set_limit("chats", 5).unwrap();
    site.itd.set_limit("chats", 5).unwrap();
    let downloads = (0..40).map(|_| chats.download_file(&chat, &file).into_future());
    assert!(join_all(downloads).await.iter().all(Result::is_ok));
    assert_eq!(site.mock.calls("chats.fileLinks"), 0);
}

#[tokio::test(start_paused = true)]
async fn a_web_page_or_an_empty_reply_does_not_pass_for_the_file() {
    let site = Site::new();
    let (chat, file) = received(&site).await;
    for (fault, kind) in
        [(Fault::html(), ErrorKind::WebPage), (Fault::status(204), ErrorKind::Decode)]
    {
        site.mock.inject(fault.on("chats.download")).unwrap();
        assert_eq!(site.itd.chats().download_file(&chat, &file).await.unwrap_err().kind(), kind);
    }
}
