//! Whatever befalls the pages of a list, each item is delivered or an error accounts for it.
//!
//! Left out is what no client could notice: a page that validly says that the list ends there, and
//! items that are missing from a list that has no total.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use itd_api::runtime::{Body, BoxFuture, TransportError};
use itd_api::{
    Bookmark, Error, ErrorKind, ItdClient, Operation, Paged, Request, Subscribe, Transport,
};
use itd_mock::ItdMock;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::details::keys;
use crate::generated::{Visitor, dispatch, help};
use crate::scripted::call;

const SEEDS: u64 = 40;
/// How many items a list has at least. A page has three.
const LENGTH: usize = 8;

/// A mock in which every list of the user `demo` has several pages, and the arguments that name them.
fn site() -> (ItdMock, Value) {
    let mock = ItdMock::new();
    mock.clear_posts();
    mock.enforce_limits(false);
    mock.enforce_ceilings(false);
    mock.record_requests(false);
    mock.set_token_lifetime(Duration::from_secs(1 << 30));
    let me = mock.demo();
    let alice = mock.user("alice").unwrap();
    let post = me.post("The first").unwrap();
    let comment = me.comment(&post, "The first").unwrap();
    for number in 0..LENGTH {
        let user = mock.add_user(&format!("user{number}")).unwrap();
        user.follow(&me).unwrap();
        me.follow(&user).unwrap();
        user.send_message(&me, "Hello").unwrap();
        me.like(&me.post("More #moss").unwrap()).unwrap();
        me.comment(&post, "More").unwrap();
        me.reply(&comment, "More").unwrap();
        alice.send_file(&me, "notes.txt", "text/plain", b"Notes".as_slice()).unwrap();
    }
    let chat = me.chat_with(&alice).unwrap();
    let names = json!({ "user": "demo", "postId": post, "commentId": comment, "tag": "moss", "chatId": chat, "category": 1 });
    (mock, names)
}

fn client(transport: impl Transport, mock: &ItdMock) -> ItdClient {
    let token = mock.demo().login().access_token;
    ItdClient::builder().transport(transport).access_token(token).build().unwrap()
}

fn id(item: &Value) -> String {
    let keys = ["id", "chat_id", "message_id"];
    keys.iter().find_map(|key| item[key].as_str()).unwrap().to_owned()
}

#[tokio::test(start_paused = true)]
async fn every_item_is_delivered_or_accounted_for() {
    let (mock, names) = site();
    let is_paged =
        |operation: &&Operation| help(**operation).unwrap().returns.starts_with("page of");
    let mut endings = Vec::new();
    for &operation in Operation::ALL.iter().filter(is_paged) {
        let required = help(operation).unwrap().arguments.iter().filter(|it| it.required);
        let mut args: Value = required.map(|it| (it.name, names[it.name].clone())).collect();
        args["limit"] = json!(50);
        let itd = client(Spoiler::new(&mock, Rng::with_seed(0)), &mock);
        let page = call(&itd, operation.id(), &args).await.unwrap().json;
        let held: BTreeSet<_> = page["items"].as_array().unwrap().iter().map(id).collect();
        assert!(held.len() >= LENGTH && page["hasMore"] == false, "{}", operation.id());

        args["limit"] = json!(3);
        for seed in 0..SEEDS {
            endings.push(trial(&mock, operation, &args, &held, seed).await);
        }
    }
    let errors = endings.iter().filter(|is_whole| !**is_whole).count();
    assert!(
        errors > endings.len() / 20 && errors < endings.len() / 2,
        "{errors} of {}",
        endings.len()
    );
}

/// Reads a list through faults and kills, and then with neither. Tells whether it ended whole.
async fn trial(
    mock: &ItdMock,
    operation: Operation,
    args: &Value,
    held: &BTreeSet<String>,
    seed: u64,
) -> bool {
    let mut random = Rng::with_seed(seed);
    let spoiler = Spoiler::new(mock, random.fork());
    let itd = client(spoiler.clone(), mock);
    let mut delivered = BTreeSet::new();
    let mut stored = None;
    for runs_left in (0..4).rev() {
        spoiler.begin_run(runs_left > 0);
        let is_killed = runs_left > 0 && random.bool();
        let kill_after = if is_killed { random.usize(1..LENGTH) } else { usize::MAX };
        let reader = ListReader { itd: &itd, args, bookmark: stored, kill_after };
        let run = dispatch(operation, reader).unwrap().await;
        delivered.extend(run.items.iter().map(id));
        stored = serde_json::from_value(json!(run.bookmark)).unwrap();

        let label = format!("{} with seed {seed}: {:?}", operation.id(), run.error);
        assert!(delivered.is_subset(held), "{label}");
        assert!(
            !run.bookmark.is_finished() || delivered == *held && run.error.is_none(),
            "{label}"
        );
        if runs_left > 0 {
            continue;
        }
        // The server is well again, so only a loss that lies behind the bookmark remains.
        let Some(error) = run.error else {
            assert!(run.bookmark.is_finished(), "{label}");
            return true;
        };
        assert_eq!(error.kind(), ErrorKind::Incomplete, "{label}");
        assert!(held.len() - delivered.len() <= admitted(&error), "{label}");
    }
    false
}

/// How many items an error says are missing.
fn admitted(error: &Error) -> usize {
    let numbers: Vec<usize> =
        error.message().split([' ', ';']).filter_map(|it| it.parse().ok()).collect();
    match numbers[..] {
        [due, received, unreadable] => due - received + unreadable,
        [due, received] => due - received,
        [unreadable] => unreadable,
        _ => panic!("{error}"),
    }
}

struct ListReader<'a> {
    itd: &'a ItdClient,
    args: &'a Value,
    bookmark: Option<Bookmark>,
    kill_after: usize,
}

struct Run {
    items: Vec<Value>,
    error: Option<Error>,
    bookmark: Bookmark,
}

impl Visitor for ListReader<'_> {
    type Output = BoxFuture<'static, Run>;

    fn paged<R: Paged + DeserializeOwned>(self) -> Self::Output {
        let call = self.itd.call(R::deserialize(self.args).unwrap());
        let mut list = call.pages().resume(self.bookmark).items();
        let kill_after = self.kill_after;
        async move {
            let mut items = Vec::new();
            let read = list.by_ref().take(kill_after).map_ok(|item| items.push(json!(item)));
            let error = read.try_collect::<()>().await.err();
            Run { items, error, bookmark: list.bookmark().clone() }
        }
        .boxed()
    }

    fn call<R: Request>(self) -> Self::Output {
        panic!("{} is not paged", R::ENDPOINT.id)
    }

    fn stream<R: Subscribe>(self) -> Self::Output {
        panic!("{} is not paged", R::ENDPOINT.id)
    }
}

/// The mock, with a fault in some of its replies.
#[derive(Clone)]
struct Spoiler {
    mock: ItdMock,
    faults: Arc<Mutex<Faults>>,
}

struct Faults {
    random: Rng,
    is_on: bool,
    /// How many more requests fail.
    outage: u32,
    /// The replies of this run so far.
    earlier: Vec<Value>,
}

impl Spoiler {
    fn new(mock: &ItdMock, random: Rng) -> Self {
        let faults = Faults { random, is_on: false, outage: 0, earlier: Vec::new() };
        Self { mock: mock.clone(), faults: Arc::new(Mutex::new(faults)) }
    }

    fn begin_run(&self, has_faults: bool) {
        let mut faults = self.faults.lock().unwrap();
        faults.is_on = has_faults;
        faults.outage = 0;
        faults.earlier.clear();
    }
}

impl Transport for Spoiler {
    fn send(
        &self,
        mut request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        // The mock keeps no blocks. Its followers have the same shape.
        let uri = request.uri().to_string().replace("/me/blocked", "/demo/followers");
        *request.uri_mut() = uri.parse().unwrap();
        Box::pin(async move {
            let body = self.mock.send(request).await?.into_body();
            let body = body.try_collect::<Vec<_>>().await.unwrap().concat();
            let (status, text) =
                self.faults.lock().unwrap().spoil(serde_json::from_slice(&body).unwrap());
            Ok(http::Response::builder().status(status).body(text.into()).unwrap())
        })
    }
}

impl Faults {
    fn spoil(&mut self, mut reply: Value) -> (u16, String) {
        if self.outage > 0 {
            self.outage -= 1;
            return (503, String::new());
        }
        match self.random.u32(0..20) {
            _ if !self.is_on => {}
            0 => self.outage = self.random.u32(1..5),
            1 => return (200, reply.to_string().chars().take(self.random.usize(0..60)).collect()),
            2 => reply = self.random.choice(&self.earlier).cloned().unwrap_or(reply),
            3 => self.random.shuffle(list(&mut reply)),
            4 if reply.to_string().contains(r#""total""#) => drop(list(&mut reply).pop()),
            5..7 => self.spoil_field(&mut reply, true),
            7..10 => self.spoil_field(&mut reply, false),
            _ => {}
        }
        self.earlier.push(reply.clone());
        (200, reply.to_string())
    }

    fn spoil_field(&mut self, reply: &mut Value, of_item: bool) {
        let mut fields = keys(reply, "");
        fields.retain(|(parent, _)| parent.contains("/0") == of_item);
        let Some((parent, key)) = self.random.choice(fields) else { return };
        let is_unknown_tag = key == "data" && reply["data"]["hashtag"].is_object();
        let object = reply.pointer_mut(&parent).unwrap().as_object_mut().unwrap();
        let absence_ends_list = key == "pagination" || key == "next_before" || is_unknown_tag;
        match self.random.u32(0..3) {
            0 if !absence_ends_list => object.remove(&key),
            1 if !absence_ends_list => object.insert(key, Value::Null),
            _ if object[&key].is_array() || object[&key].is_object() => {
                object.insert(key, json!("odd"))
            }
            _ => object.insert(key, json!([true])),
        };
    }
}

fn list(reply: &mut Value) -> &mut Vec<Value> {
    let holder = if reply["data"].is_object() { &mut reply["data"] } else { reply };
    holder.as_object_mut().unwrap().values_mut().find_map(Value::as_array_mut).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_chat_that_becomes_active_during_the_listing_is_not_missed() {
    for seed in 0..5 {
        let mock = ItdMock::new();
        mock.clear_chats();
        mock.enforce_ceilings(false);
        let me = mock.demo();
        let users: Vec<_> = (0..200).map(|n| mock.add_user(&format!("user{n}")).unwrap()).collect();
        for user in &users {
            user.send_message(&me, "Hello").unwrap();
        }
        mock.set_token_lifetime(Duration::from_secs(1 << 30));
        let mut random = Rng::with_seed(seed);
        let mut chats = client(mock.clone(), &mock).chats().list().limit(20).items();
        let mut listed = BTreeSet::new();
        while let Some(chat) = chats.try_next().await.unwrap() {
            assert!(listed.insert(chat.chat_id), "a chat came twice");
            if random.u32(0..4) == 0 {
                random.choice(&users).unwrap().send_message(&me, "Again").unwrap();
            }
        }
        assert_eq!(listed.len(), 200);
        assert!(mock.calls("chats.list") <= 15, "only the top is read again");
    }
}
