//! Markdown and attachments in `call` and `batch`.

use serde_json::{Value, json};

use crate::support::World;

fn lines(lines: impl IntoIterator<Item = Value>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

#[tokio::test]
async fn each_post_of_a_batch_is_published_before_the_next_one_s_files_go_up() {
    let world = World::new().await;
    world.save_picture("a.png");
    let post = |number| {
        let args = json!({ "content": format!("🦀 **{number}**") });
        json!({ "op": "posts.create", "args": args, "markdown": true, "attach": ["a.png", "a.png"] })
    };
    let results = world.itd("batch").feed(lines((0..3).map(post))).await.ok().lines();

    let posts = results.iter().map(|it| &it["result"]);
    assert!(posts.clone().all(|post| post["attachments"].as_array().unwrap().len() == 2));
    assert_eq!(posts.map(|it| &it["content"]).collect::<Vec<_>>(), ["🦀 0", "🦀 1", "🦀 2"]);
    assert_eq!(world.last_body()["content"], "🦀 2");
    assert_eq!(world.last_body()["spans"], json!([{ "type": "bold", "offset": 3, "length": 1 }]));
    let order: Vec<_> =
        world.mock.requests().iter().map(|it| it.uri.path() == "/api/posts").collect();
    assert_eq!(order, [false, false, true].repeat(3));
}

#[tokio::test]
async fn a_call_attaches_to_a_comment_and_a_profile_and_an_edit_drops_formatting() {
    let world = World::new().await;
    world.save_picture("a.png");
    let post = world.mock.demo().post("mine").unwrap();
    let comment = format!("call posts.comment postId={post} content=a --attach a.png");
    let id = world.itd(&comment).run().await.json()["id"].take();
    let reply = format!("call comments.reply commentId={} content=b", id.as_str().unwrap());
    world.itd(&reply).arg("--attach=a.png").run().await.ok();
    assert!(world.mock.demo().comments().iter().all(|it| it.attachments.len() == 1));

    world.itd("call users.updateMe --attach a.png").run().await.ok();
    assert!(world.mock.demo().files().iter().any(|it| world.last_body()["bannerId"] == it.id));
    world.itd(&format!("call posts.update postId={post} content=a --markdown")).run().await.ok();
    assert_eq!(world.last_body(), json!({ "content": "a", "spans": [] }));
}

#[tokio::test]
async fn a_file_or_a_name_in_place_of_an_id_is_refused_with_the_right_form() {
    let world = World::new().await;
    world.save_picture("a.png");
    for (words, advice) in [
        ("posts.create content=a attachmentIds=@a.png", "--attach FILE"),
        ("posts.create content=a attachmentIds=1 attachmentIds=a.png", "--attach FILE"),
        ("posts.comment postId=1 content=a attachmentIds=@missing.png", "--attach FILE"),
        (r#"comments.reply commentId=1 content=a attachmentIds=["@a.png"]"#, "--attach FILE"),
        ("users.updateMe bannerId=@a.png", "--attach FILE"),
        ("chats.sendMessage chatId=1 text=a attachments=@a.png", "--attach FILE"),
        ("files.get fileId=@a.png", "already uploaded"),
        ("posts.create content=a wallRecipientId=@alice", "users.get"),
        ("users.get user=@alice", "without the @"),
        ("chats.get chatId=@alice", "no id starts with @"),
        ("posts.get postId=1 --attach a.png", "takes no attachments"),
        ("posts.comment postId=1 content=a --markdown", "takes no formatting"),
        ("posts.create content=a spans=[] --markdown", "give only one"),
        ("users.updateMe --attach a.png --attach a.png", "one file"),
        ("chats.sendMessage text=a --attach a.png", "chatId"),
    ] {
        world.itd(&format!("call {words}")).run().await.fails(2, advice);
    }
    let post =
        |ids| json!({ "op": "posts.create", "args": { "content": "a", "attachmentIds": ids } });
    let ended =
        world.itd("batch").feed(lines([json!("@a.png"), json!(["@a.png"])].map(post))).await;
    assert_eq!(ended.stdout.matches(r#"\"attach\":[\"FILE\"]"#).count(), 2, "{ended:?}");
    assert_eq!(world.mock.requests().len(), 0);
}
