//! Files in parts, and downloads.

use std::sync::{Arc, Mutex};

use itd_api::{ErrorKind, Upload};
use itd_mock::Fault;

use super::*;

const MIB: usize = 1 << 20;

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
async fn an_expired_link_is_renewed_and_another_host_gets_no_credential() {
    let site = Site::new();
    let chat = site.says(&site.alice, "hello");
    let chats = site.itd.chats();
    chats.send_file(&chat, Upload::bytes("a.txt", "text"), "").await.unwrap();
    let mut attachment = chats.messages(&chat).await.unwrap().items[0].attachments[0].clone();

    attachment.url = "https://files.example.com/gone".into();
    let download = chats.download_file(&chat, &attachment).await.unwrap();
    assert_eq!(download.bytes(MIB).await.unwrap(), "text");
    let requests = site.mock.requests();
    let abroad = requests.iter().find(|request| request.uri.path() == "/gone").unwrap();
    assert!(abroad.header("authorization").is_none() && abroad.header("cookie").is_none());
}
