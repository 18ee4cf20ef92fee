//! Whatever the mock answers, the generated types can read.

use std::collections::HashMap;

use futures_util::StreamExt;
use itd_api::models::{ChatEvent, ChatFeed};
use itd_api::runtime::table::Endpoint;
use itd_api::runtime::typed::draft;
use itd_api::runtime::{BoxFuture, CallOptions, Client, Draft, Transport};
use itd_api::{API, Error, Operation, Paged, Request, Subscribe};
use itd_mock::{ItdMock, Mock};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::generated::{Visitor, dispatch};

/// Makes one call and gives its typed result, or its first event, as JSON again.
struct Caller {
    client: Client,
    /// Without them, only the path is filled in.
    args: Option<Value>,
}

fn bare(endpoint: &'static Endpoint) -> Draft {
    let mut draft = Draft::new(endpoint);
    for name in endpoint.path.split(['{', '}']).skip(1).step_by(2) {
        draft.path_param(name, "x");
    }
    draft
}

impl Visitor for Caller {
    type Output = BoxFuture<'static, Result<Value, Error>>;

    fn call<R: Request + DeserializeOwned>(self) -> Self::Output {
        let request = self.args.map(|args| {
            itd_api::Upload::with_paths(|| R::deserialize(args)).expect(R::ENDPOINT.id)
        });
        let draft = request.as_ref().map_or_else(|| bare(R::ENDPOINT), draft);
        let reply = self.client.execute(draft, CallOptions::default());
        Box::pin(async { Ok(json!(R::decode(&reply.await?)?)) })
    }

    fn paged<R: Paged + DeserializeOwned>(self) -> Self::Output {
        self.call::<R>()
    }

    fn stream<R: Subscribe + DeserializeOwned>(self) -> Self::Output {
        let mut draft = bare(R::ENDPOINT);
        draft.json(&self.args);
        Box::pin(async move {
            let mut events = self.client.open(draft, CallOptions::default()).await?;
            let data = events.next().await.unwrap()?.data;
            Ok(json!(serde_json::from_str::<R::Event>(&data).expect(R::ENDPOINT.id)))
        })
    }
}

fn client<S>(mock: Mock<S>, token: &str) -> Client
where
    Mock<S>: Transport,
{
    mock.enforce_limits(false);
    mock.enforce_ceilings(false);
    let builder = Client::builder(&API).transport(mock).credential("access_token", token);
    builder.header("cookie", "refresh_token=demo").build().unwrap()
}

async fn call(client: &Client, operation: Operation, args: Option<Value>) -> Value {
    let call = dispatch(operation, Caller { client: client.clone(), args }).unwrap();
    call.await.unwrap_or_else(|error| panic!("{}: {error}", operation.id()))
}

#[tokio::test(start_paused = true)]
async fn every_operations_sample_decodes() {
    let mock = Mock::from_spec("../spec/itd.yaml").unwrap();
    let client = client(mock.clone(), "any");
    for &operation in Operation::ALL {
        call(&client, operation, None).await;
        let request = mock.requests().pop().unwrap();
        let served = Operation::from_id(&request.operation.unwrap()).unwrap();
        assert_eq!((served.method(), served.path()), (operation.method(), operation.path()));
    }
}

/// A line is an operation and its arguments. `"$id/pointer"` is a part of that operation's last
/// result. The calls after `auth.verifyOtp` are made by the new account.
const LIFE: &str = r##"
auth.check {}
auth.captchaProvider {}
auth.refresh {}
auth.signIn {"email":"alice@example.com","password":"alice-password","token":"t"}
auth.signUp {"email":"new@example.com","password":"first-password","token":"t"}
auth.resendOtp {"email":"new@example.com","flowToken":"$auth.signUp/flowToken"}
auth.verifyOtp {"email":"new@example.com","password":"first-password","otp":"123456","flowToken":"$auth.signUp/flowToken"}
auth.check {}
users.checkUsername {"username":"newcomer"}
users.createProfile {"username":"newcomer","displayName":"New"}
files.upload {"file":"$picture"}
files.get {"fileId":"$files.upload/id"}
users.updateMe {"bio":"Hi","bannerId":"$files.upload/id"}
users.me {}
users.search {"q":"ali"}
users.follow {"user":"alice"}
users.get {"user":"alice"}
users.followers {"user":"alice"}
users.following {"user":"newcomer"}
users.followStatus {"userIds":["$users.get/id"]}
users.unfollow {"user":"alice"}
posts.create {"content":"#rust @demo","attachmentIds":["$files.upload/id"],"wallRecipientId":"$users.get/id","poll":{"question":"?","options":[{"text":"a"},{"text":"b"}],"multipleChoice":false}}
posts.update {"postId":"$posts.create/id","content":"#rust @demo!"}
posts.vote {"postId":"$posts.create/id","optionIds":["$posts.create/poll/options/0/id"]}
posts.like {"postId":"$posts.create/id"}
posts.pin {"postId":"$posts.create/id"}
posts.repost {"postId":"$posts.create/id"}
posts.get {"postId":"$posts.create/id"}
posts.stats {"ids":["$posts.create/id"]}
posts.list {}
posts.byUser {"user":"alice"}
posts.likedByUser {"user":"newcomer"}
hashtags.posts {"tag":"rust"}
hashtags.posts {"tag":"unused"}
posts.comment {"postId":"$posts.create/id","content":"@demo","attachmentIds":["$files.upload/id"]}
comments.reply {"commentId":"$posts.comment/id","content":"Yes"}
comments.update {"commentId":"$posts.comment/id","content":"No"}
comments.like {"commentId":"$posts.comment/id"}
posts.comments {"postId":"$posts.create/id"}
comments.replies {"commentId":"$posts.comment/id"}
comments.unlike {"commentId":"$posts.comment/id"}
comments.remove {"commentId":"$posts.comment/id"}
comments.restore {"commentId":"$posts.comment/id"}
posts.unlike {"postId":"$posts.create/id"}
posts.unpin {"postId":"$posts.create/id"}
posts.unrepost {"postId":"$posts.create/id"}
posts.remove {"postId":"$posts.create/id"}
posts.restore {"postId":"$posts.create/id"}
files.remove {"fileId":"$files.upload/id"}
notifications.stream {}
notifications.list {}
notifications.count {}
notifications.markRead {"notificationId":"$notifications.list/items/0/id"}
notifications.markReadBatch {"ids":["$notifications.list/items/1/id"]}
notifications.markAllRead {}
chats.createDirect {"target_user_id":"$users.get/id"}
chats.upload.init {"mime":"image/png","size":8,"totalParts":1}
chats.upload.part {"uploadId":"$chats.upload.init","index":0,"file":"$picture"}
chats.upload.finalize {"uploadId":"$chats.upload.init","filename":"a.png"}
chats.sendMessageToUser {"userId":"$users.get/id","text":"Hi"}
chats.sendMessage {"chatId":"$chats.createDirect/chat_id","text":"Look","reply_to_id":"$chats.sendMessageToUser/message_id","attachments":["$chats.upload.finalize/fileId"]}
chats.editMessage {"chatId":"$chats.createDirect/chat_id","messageId":"$chats.sendMessage/message_id","text":"See","entities":[{"type":"bold","offset":0,"length":3}]}
chats.forwardMessages {"chatId":"$chats.createDirect/chat_id","source_chat_id":"$chats.createDirect/chat_id","message_ids":["$chats.sendMessage/message_id","unknown"]}
chats.reactionCatalog {}
chats.setReactions {"chatId":"$chats.createDirect/chat_id","messageId":"$chats.sendMessage/message_id","reactions":[{"type":"emoji","emoji":"🦀"}],"expected_version":"0"}
chats.reactions {"chatId":"$chats.createDirect/chat_id","messageId":"$chats.sendMessage/message_id"}
chats.markRead {"chatId":"$chats.createDirect/chat_id","last_read_message":"$chats.sendMessage/message_id"}
chats.markHeard {"chatId":"$chats.createDirect/chat_id","messageId":"$chats.sendMessage/message_id"}
chats.heardMessages {"chatId":"$chats.createDirect/chat_id","message_ids":["$chats.sendMessage/message_id"]}
chats.sendAction {"chatId":"$chats.createDirect/chat_id","type":"typing"}
chats.presence {"userId":"$users.get/id"}
chats.presenceMany {"user_ids":["$users.get/id"]}
chats.acceptRequest {"chatId":"$chats.createDirect/chat_id"}
chats.setPinned {"chatId":"$chats.createDirect/chat_id","is_pinned":true}
chats.setMuted {"chatId":"$chats.createDirect/chat_id","is_muted":true}
chats.setUnread {"chatId":"$chats.createDirect/chat_id","unread":true}
chats.list {}
chats.get {"chatId":"$chats.createDirect/chat_id"}
chats.unread {}
chats.messages {"chatId":"$chats.createDirect/chat_id"}
chats.messagesAround {"chatId":"$chats.createDirect/chat_id","messageId":"$chats.sendMessage/message_id"}
chats.media {"chatId":"$chats.createDirect/chat_id","category":0}
chats.fileLinks {"chatId":"$chats.createDirect/chat_id","file_ids":["$chats.upload.finalize/fileId"]}
chats.fileSession {}
chats.deleteMessagesForMe {"chatId":"$chats.createDirect/chat_id","message_ids":["$chats.sendMessage/message_id","unknown"]}
chats.deleteMessagesForAll {"chatId":"$chats.createDirect/chat_id","message_ids":["$chats.sendMessageToUser/message_id"]}
chats.clearHistory {"chatId":"$chats.createDirect/chat_id"}
chats.clearHistoryForAll {"chatId":"$chats.createDirect/chat_id"}
chats.delete {"chatId":"$chats.createDirect/chat_id"}
chats.updates {"since":0}
shop.orders.create {"items":[{"productId":"mug","size":null,"color":null,"qty":1}],"recipient":{"name":"","phone":"","email":"","country":"","city":"","address":"","cityCode":null},"consents":[],"consentContext":{"form":"","page":"","visitorId":""}}
shop.orders.list {}
shop.orders.get {"orderNumber":"$shop.orders.create/number"}
shop.orders.pay {"orderNumber":"$shop.orders.create/number","returnUrl":"https://example.com"}
shop.orders.verifyAccessCode {"email":"new@example.com","code":"123456"}
auth.qrStart {}
auth.qrScan {"qrId":"$auth.qrStart/qrId","secret":"$secret"}
auth.qrReject {"qrId":"$auth.qrStart/qrId","secret":"$secret"}
auth.qrStart {}
auth.qrStream {"qrId":"$auth.qrStart/qrId","claimToken":"$auth.qrStart/claimToken"}
auth.qrScan {"qrId":"$auth.qrStart/qrId","secret":"$secret"}
auth.qrApprove {"qrId":"$auth.qrStart/qrId","secret":"$secret"}
auth.qrClaim {"qrId":"$auth.qrStart/qrId","claimToken":"$auth.qrStart/claimToken"}
auth.sessions {}
auth.revokeSession {"sessionId":"$auth.sessions/1/id"}
auth.revokeOtherSessions {}
auth.changePassword {"currentPassword":"first-password","newPassword":"second-password"}
auth.logout {}
auth.forgotPassword {"email":"new@example.com","token":"t"}
auth.resetPassword {"email":"new@example.com","otp":"123456","flowToken":"$auth.forgotPassword/flowToken","newPassword":"third-password"}
"##;

fn substitute(args: &mut Value, results: &HashMap<&str, Value>) {
    match args {
        Value::String(text) if text.starts_with('$') => {
            let (name, pointer) = text[1..].split_at(text[1..].find('/').unwrap_or(text.len() - 1));
            *args = results[name].pointer(pointer).unwrap_or_else(|| panic!("no {text}")).clone();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| substitute(item, results)),
        Value::Object(fields) => fields.values_mut().for_each(|field| substitute(field, results)),
        _ => {}
    }
}

#[tokio::test(start_paused = true)]
async fn every_reply_in_the_life_of_an_account_decodes() {
    let picture = tempfile::Builder::new().suffix(".png").tempfile().unwrap();
    std::fs::write(&picture, b"\x89PNG\r\n\x1a\n").unwrap();
    let mut results = HashMap::from([("picture", json!(format!("@{}", picture.path().display())))]);
    let mock = ItdMock::new();
    let mut client = client(mock.clone(), "demo");

    for (id, args) in LIFE.trim().lines().map(|line| line.split_once(' ').unwrap()) {
        let mut args = serde_json::from_str(args).unwrap();
        substitute(&mut args, &results);
        let operation = Operation::from_id(id).unwrap();
        let result = call(&client, operation, Some(args)).await;
        match operation {
            Operation::AuthVerifyOtp => {
                client = client.with_credential("access_token", result.as_str().unwrap());
            }
            Operation::PostsCreate => {
                let (alice, post) = (mock.user("alice").unwrap(), result["id"].as_str().unwrap());
                alice.comment(post, "Welcome").unwrap();
                alice.follow(&mock.user("newcomer").unwrap()).unwrap();
            }
            Operation::ChatsUpdates => {
                let feed: ChatFeed = serde_json::from_value(result.clone()).unwrap();
                let is_known = |event: &ChatEvent| !matches!(event, ChatEvent::Other(_));
                assert!(feed.events.len() > 10 && feed.events.iter().all(is_known), "{feed:?}");
            }
            Operation::AuthQrStart => {
                let (_, secret) = result["payload"].as_str().unwrap().rsplit_once('=').unwrap();
                results.insert("secret", secret.into());
            }
            _ => {}
        }
        results.insert(id, result);
    }
    assert_eq!(results["posts.list"]["items"][0]["originalPost"]["poll"]["totalVotes"], 1);
    assert_eq!(mock.user("newcomer").unwrap().password(), "third-password");
}
