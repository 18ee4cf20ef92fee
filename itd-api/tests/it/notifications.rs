//! Around the stream of notifications: their ids, replies, and a checkpoint file.

use std::fs;

use itd_api::models::Notification;
use itd_api::{Checkpoint, CheckpointFile, ErrorKind, ItdClient};
use itd_mock::ItdMock;
use serde_json::{Value, json};

const CHECKPOINT: &str = include_str!("../fixtures/checkpoint-v2.json");

fn notification(mut fields: Value) -> Notification {
    fields["id"] = "n".into();
    fields["createdAt"] = "2026-05-14T09:21:07Z".into();
    serde_json::from_value(fields).unwrap()
}

fn client(mock: &ItdMock) -> ItdClient {
    mock.enforce_limits(false);
    mock.enforce_ceilings(false);
    let builder = ItdClient::builder().transport(mock.clone());
    builder.access_token(mock.demo().login().access_token).build().unwrap()
}

async fn newest(itd: &ItdClient) -> Notification {
    itd.notifications().list().await.unwrap().items.remove(0)
}

#[test]
fn every_form_gives_its_post_and_comment() {
    let p = Some("p");
    let c = Some("c");
    #[rustfmt::skip]
    let cases = [
        (json!({"type": "mention", "targetType": "post", "targetId": "p"}), p, None, true),
        (json!({"type": "mention", "targetId": "p"}), p, None, true),
        (json!({"type": "post_mention", "entityId": "p"}), p, None, true),
        (json!({"type": "comment_mention", "entityId": "c", "parentEntityId": "p"}), p, c, true),
        (json!({"type": "comment_mention", "targetType": "post", "targetId": "p", "subjectType": "comment", "subjectId": "c"}), p, c, true),
        (json!({"type": "comment_like", "targetType": "comment", "targetId": "c", "entityId": "c"}), None, c, false),
        (json!({"type": "repost", "targetType": "post", "targetId": "p", "subjectType": "post", "subjectId": "original"}), p, None, false),
        (json!({"type": "follow", "entityId": "user"}), None, None, false),
    ];
    for (fields, post, comment, is_mention) in cases {
        let it = notification(fields.clone());
        let found = (it.post_id(), it.comment_id(), it.is_mention());
        assert_eq!(found, (post.map(Into::into), comment.map(Into::into), is_mention), "{fields}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_reply_is_found_only_once_it_is_made() {
    let mock = ItdMock::new();
    let itd = client(&mock);
    let alice = mock.user("alice").unwrap();
    let inbox = itd.notifications();
    let answer_newest = async || {
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        let mention = newest(&itd).await;
        assert_eq!(inbox.find_reply(&mention).await.unwrap(), None);
        let reply = inbox.reply(&mention, "here").await.unwrap();
        assert_eq!(inbox.find_reply(&mention).await.unwrap().unwrap().id, reply.id);
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        reply.reply_to.map(|user| user.id.to_string())
    };

    let post = alice.post("@demo in a post").unwrap();
    assert_eq!(answer_newest().await, None);
    let comment = alice.comment(&post, "@demo in a comment").unwrap();
    assert_eq!(answer_newest().await, Some(alice.id()));
    alice.reply(&comment, "@demo in the same thread").unwrap();
    assert_eq!(answer_newest().await, Some(alice.id()));
}

#[tokio::test(start_paused = true)]
async fn the_reply_to_one_mention_does_not_pass_for_that_to_the_next() {
    let mock = ItdMock::new();
    let itd = client(&mock);
    let alice = mock.user("alice").unwrap();
    let head = alice.comment(&alice.post("nothing").unwrap(), "@demo one").unwrap();
    let first = newest(&itd).await;
    alice.reply(&head, "just a word").unwrap();
    alice.reply(&head, "@demo two").unwrap();
    let second = newest(&itd).await;

    let inbox = itd.notifications();
    let found = async |mention| inbox.find_reply(mention).await.unwrap().map(|it| it.id);
    let to_first = inbox.reply(&first, "here").await.unwrap().id;
    assert_eq!([found(&first).await, found(&second).await], [Some(to_first.clone()), None]);
    let to_second = inbox.reply(&second, "here").await.unwrap().id;
    assert_eq!([found(&first).await, found(&second).await], [Some(to_first), Some(to_second)]);
}

#[tokio::test]
async fn a_follow_cannot_be_replied_to() {
    let itd = client(&ItdMock::new());
    let follow = notification(json!({"type": "follow"}));
    let error = itd.notifications().reply(&follow, "hello").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidInput);
}

#[tokio::test(start_paused = true)]
async fn a_checkpoint_file_gives_back_the_last_save_and_is_one_programs_at_a_time() {
    let folder = tempfile::tempdir().unwrap();
    let file = CheckpointFile::new(folder.path().join("state/place.json"));
    assert_eq!(file.load().await.unwrap(), None);
    file.save(&vec![1, 2, 3]).await.unwrap();
    file.save(&vec![4]).await.unwrap();
    assert_eq!(file.load().await.unwrap(), Some(vec![4]));

    let second = CheckpointFile::<Vec<u8>>::new(folder.path().join("state/place.json"));
    assert!(second.load().await.unwrap_err().message().contains("is using it"));
    drop(file);
    assert_eq!(second.load().await.unwrap(), Some(vec![4]));
}

#[tokio::test]
async fn a_checkpoint_file_may_be_saved_by_an_editor() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("place.json");
    fs::write(&path, format!("\u{feff}{}\r\n", CHECKPOINT.replace('\n', "\r\n"))).unwrap();
    let loaded = CheckpointFile::<Checkpoint>::new(path).load().await.unwrap();
    assert_eq!(loaded, Some(serde_json::from_str(CHECKPOINT).unwrap()));
}

#[tokio::test]
async fn a_damaged_or_empty_checkpoint_file_is_named_with_its_fault() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("place.json");
    let cases = [(&CHECKPOINT[..20], "line"), (r#"{"version":9}"#, "version 9"), (" \n", "empty")];
    for (text, fault) in cases {
        fs::write(&path, text).unwrap();
        let error = CheckpointFile::<Checkpoint>::new(&path).load().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Storage);
        let message = error.to_string();
        assert!(message.contains(path.to_str().unwrap()) && message.contains(fault), "{message}");
    }
}
