//! Whatever the server does to its replies, each item that it holds is delivered once, or the
//! stream yields something that accounts for it.

use std::collections::{BTreeMap, HashSet};
use std::error::Error as _;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt};
use itd_api::runtime::{Body, Transport, TransportError};
use itd_api::{ChatUpdate, ErrorKind, ItdClient, UnreadableItem};
use itd_mock::Fault;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use crate::chats::{MINUTE, SECOND, Site};

const SEEDS: u64 = 4;
const ROUNDS: usize = 20;
/// The keys of the lists that the streams read.
const LISTS: [&str; 4] = ["events", "notifications", "messages", "chats"];

/// Spoils JSON.
struct Spoiler {
    random: Rng,
    /// The share of replies and events that suffer.
    rate: f64,
    /// Earlier replies, by path.
    pages: BTreeMap<String, Vec<Value>>,
}

impl Spoiler {
    fn spoil_page(&mut self, path: &str, page: &mut Value) {
        let earlier = self.pages.entry(path.to_owned()).or_default();
        earlier.push(page.clone());
        spoil_marked(page);
        if self.random.f64() >= self.rate {
            return;
        }
        let list = LISTS.into_iter().find(|key| page[key].is_array());
        let items = list.and_then(|key| page[key].as_array_mut()).filter(|it| !it.is_empty());
        match (self.random.u8(..8), items) {
            (0, _) => *page = self.random.choice(earlier.iter()).unwrap().clone(),
            (1, Some(items)) => self.random.shuffle(items),
            (2, Some(items)) => items.reverse(),
            (3, Some(items)) => items.truncate(self.random.usize(..items.len())),
            _ => spoil_a_field(page, &mut self.random),
        }
    }

    fn spoil_event(&mut self, event: &mut Value) {
        spoil_marked(event);
        if self.random.f64() < self.rate {
            spoil_a_field(event, &mut self.random);
        }
    }
}

/// Removes a value, or makes it null or of another type. Shallow ones are as likely as deep ones.
fn spoil_a_field(json: &mut Value, random: &mut Rng) {
    let (parent, index) = match &*json {
        Value::Object(object) if !object.is_empty() => (true, random.usize(..object.len())),
        Value::Array(items) if !items.is_empty() => (false, random.usize(..items.len())),
        _ => return,
    };
    let key = json.as_object().and_then(|it| it.keys().nth(index).cloned()).unwrap_or_default();
    let child = if parent { &mut json[&key] } else { &mut json[index] };
    if (child.is_object() || child.is_array()) && random.u8(..5) > 0 {
        return spoil_a_field(child, random);
    }
    match random.u8(..3) {
        0 if parent => drop(json.as_object_mut().unwrap().remove(&key)),
        1 => *child = Value::Null,
        _ if child.is_string() => *child = json!([true]),
        // Spoiled twice, an id must not become another id.
        _ if child.is_null() || child.is_array() => *child = json!({}),
        _ => *child = json!("odd"),
    }
}

/// An item whose text ends in `!` is spoiled in the same way wherever it shows.
fn spoil_marked(json: &mut Value) {
    let text = json["text"].as_str().or(json["preview"].as_str());
    let is_item = !json["message_id"].is_null() || !json["createdAt"].is_null();
    if let Some(text) = text.filter(|text| is_item && text.ends_with('!')) {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        return spoil_a_field(json, &mut Rng::with_seed(hasher.finish()));
    }
    match json {
        Value::Object(object) => object.values_mut().for_each(spoil_marked),
        Value::Array(items) => items.iter_mut().for_each(spoil_marked),
        _ => {}
    }
}

/// The mock behind a spoiler.
#[derive(Clone)]
struct Spoiled {
    mock: itd_mock::ItdMock,
    spoiler: Arc<Mutex<Spoiler>>,
}

impl Transport for Spoiled {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async move {
            let path = request.uri().path().to_owned();
            let reply = self.mock.send(request).await?;
            let is_followed = path.contains("/notifications") || path.contains("/messenger");
            if reply.status() != 200 || !is_followed {
                return Ok(reply);
            }
            let (mut head, body) = reply.into_parts();
            head.headers.remove("content-length");
            let spoiler = Arc::clone(&self.spoiler);
            // The mock writes a page or an event in one piece.
            let pieces = body.map_ok(move |piece| {
                let text = String::from_utf8_lossy(&piece);
                let (prefix, data) = text.split_at(text.find('{').unwrap_or_default());
                let Ok(mut json) = serde_json::from_str::<Value>(data) else { return piece };
                if prefix.is_empty() {
                    spoiler.lock().unwrap().spoil_page(&path, &mut json);
                } else {
                    spoiler.lock().unwrap().spoil_event(&mut json);
                }
                format!("{prefix}{json}\n\n").into()
            });
            Ok(http::Response::from_parts(head, Body::from_stream(pieces)))
        })
    }

    fn now(&self) -> std::time::SystemTime {
        self.mock.now()
    }
}

struct World {
    site: Site,
    itd: ItdClient,
    spoiler: Arc<Mutex<Spoiler>>,
    random: Rng,
    folder: tempfile::TempDir,
}

impl World {
    fn new(seed: u64) -> Self {
        fastrand::seed(seed);
        let site = Site::new();
        site.mock.record_requests(false);
        let spoiler = Spoiler { random: Rng::with_seed(seed), rate: 0.0, pages: BTreeMap::new() };
        let spoiler = Arc::new(Mutex::new(spoiler));
        let for_frames = Arc::clone(&spoiler);
        site.mock.edit_frames(move |event| for_frames.lock().unwrap().spoil_event(event));
        let transport = Spoiled { mock: site.mock.clone(), spoiler: Arc::clone(&spoiler) };
        let itd = ItdClient::builder().transport(transport).access_token("demo").build().unwrap();
        let folder = crate::bot::folder();
        Self { site, itd, spoiler, random: Rng::with_seed(!seed), folder }
    }

    fn set_rate(&self, rate: f64) {
        self.spoiler.lock().unwrap().rate = rate;
    }

    /// A text that no other item has. One in ten is marked to be spoiled for good.
    fn text(&mut self, number: usize) -> String {
        format!("<{number}>{}", if self.random.u8(..10) == 0 { "!" } else { "" })
    }

    fn batch(&mut self) -> usize {
        self.random.choice([0, 1, 1, 2, 5, 70]).unwrap()
    }

    fn disturb(&mut self) {
        let mock = &self.site.mock;
        match self.random.u8(..8) {
            0 => mock.drop_sockets(),
            1 => mock.drop_streams(),
            2 => mock.lose_frames(3),
            3 => mock.inject(Fault::status(502).times(4)).unwrap(),
            _ => {}
        }
    }

    /// When the reader is killed. The last round is long, and its server is sound.
    fn end_of_round(&mut self, round: usize) -> Instant {
        self.set_rate(if round == ROUNDS { 0.0 } else { 0.35 });
        let short = Duration::from_millis(self.random.u64(..40_000));
        Instant::now() + if round == ROUNDS { 12 * MINUTE } else { short }
    }
}

/// Tries again while the start itself meets a fault.
async fn start<T, F>(watch: impl Fn() -> F) -> T
where
    F: IntoFuture<Output = Result<T, itd_api::Error>>,
{
    for _ in 0..10 {
        if let Ok(stream) = watch().await {
            return stream;
        }
    }
    watch().await.unwrap()
}

/// What a stream has given: the JSON of each item, and of each that it reported.
#[derive(Default)]
struct Tally {
    delivered: Vec<String>,
    reported: Vec<String>,
}

impl Tally {
    /// How many of these items, each an id and a text, were delivered, and those that are not
    /// accounted for. A spoiled item may have lost one of the two.
    fn check<'a>(&self, held: &'a [(String, String)], seed: u64) -> (usize, Vec<&'a String>) {
        let mut delivered = 0;
        let mut lost = Vec::new();
        for (id, text) in held {
            let is_it = |json: &&String| json.contains(id) || json.contains(text);
            let times = self.delivered.iter().filter(is_it).count();
            assert!(times <= 1, "seed {seed}: {text} came {times} times");
            delivered += times;
            if times == 0 && !self.reported.iter().any(|json| is_it(&json)) {
                lost.push(id);
            }
        }
        assert_eq!(delivered, self.delivered.len(), "seed {seed}: an old one came");
        (delivered, lost)
    }
}

#[tokio::test(start_paused = true)]
async fn every_chat_message_is_delivered_or_accounted_for() {
    let mut totals = [0; 3];
    for seed in 0..SEEDS {
        let mut world = World::new(seed);
        let users = world.site.strangers(6);
        world.site.says(&users[0], "before the start");
        sleep(SECOND).await;
        let itd = world.itd.clone();
        let path = world.folder.path().join("place");
        let watch = || itd.chats().watch().checkpoint_file(&path).polling_only(seed % 3 == 0);
        let mut stream = start(watch).await;
        let mut held = Vec::new();
        let mut number_of = BTreeMap::new();
        let mut tally = Tally::default();
        let mut gaps = Vec::new();
        // The messages that a reset may account for.
        let mut before_reset = 0;

        for round in 0..=ROUNDS {
            world.disturb();
            for _ in 0..world.batch() {
                let user = world.random.choice(&users).unwrap();
                let count = world.random.usize(1..3);
                let texts: Vec<_> = (0..count).map(|at| world.text(held.len() + at)).collect();
                let borrowed: Vec<_> = texts.iter().map(String::as_str).collect();
                let ids = user.send_messages(&world.site.me, &borrowed).unwrap();
                number_of.extend(ids.iter().map(|id| (id.clone(), world.site.me.event_seq())));
                held.extend(ids.into_iter().zip(texts));
                sleep(Duration::from_millis(world.random.u64(..3))).await;
            }
            if seed % 2 == 0 && world.random.u8(..20) == 0 {
                world.site.mock.forget_events();
            }
            let end = world.end_of_round(round);
            while let Ok(update) = timeout_at(end, stream.next()).await {
                match update.unwrap().unwrap() {
                    ChatUpdate::Unreadable { item, .. } => {
                        // An event that has lost its messages is known by its number.
                        let number = item.json().parse::<Value>().unwrap()["event_seq"].as_i64();
                        gaps.extend(number.map(|number| number..=number));
                        tally.reported.push(item.json().into());
                    }
                    ChatUpdate::Gap(numbers) => gaps.push(numbers),
                    ChatUpdate::Reset => before_reset = held.len(),
                    update => {
                        let messages = update.messages().map(|(_, it)| json!(it).to_string());
                        tally.delivered.extend(messages);
                    }
                }
            }
            if world.random.u8(..3) == 0 {
                drop(stream);
                stream = start(watch).await;
            }
        }

        let (delivered, mut lost) = tally.check(&held, seed);
        totals[0] += held.len();
        totals[1] += delivered;
        totals[2] += lost.len();
        let covered: HashSet<_> = held[..before_reset].iter().map(|(id, _)| id).collect();
        lost.retain(|id| !gaps.iter().any(|gap| gap.contains(&(number_of[*id] as i64))));
        lost.retain(|id| !covered.contains(id));
        assert!(lost.is_empty(), "seed {seed} loses {} in silence", lost.len());
    }
    // A gap or a reset names no message, so it must stay the exception.
    let [held, delivered, unnamed] = totals;
    assert!(delivered * 100 >= held * 93 && unnamed * 100 <= held * 2, "{totals:?}");
    assert!(delivered + unnamed < held, "nothing was unreadable: {totals:?}");
}

#[tokio::test(start_paused = true)]
async fn every_notification_is_delivered_or_accounted_for() {
    let mut totals = [0; 2];
    for seed in 0..SEEDS {
        let mut world = World::new(seed);
        let me = world.site.me.clone();
        let alice = world.site.alice.clone();
        for _ in 0..world.random.choice([0, 20, 120]).unwrap() {
            alice.post("@demo before the start").unwrap();
            sleep(SECOND).await;
        }
        let before = me.notifications().len();
        let itd = world.itd.clone();
        let path = world.folder.path().join("place");
        let watch =
            || itd.notifications().watch().checkpoint_file(&path).polling_only(seed % 3 == 0);
        let mut stream = start(watch).await;
        let mut texts = Vec::new();
        let mut tally = Tally::default();

        for round in 0..=ROUNDS {
            world.disturb();
            for _ in 0..world.batch() {
                texts.push(world.text(texts.len()));
                alice.post(&format!("@demo {}", texts.last().unwrap())).unwrap();
                sleep(Duration::from_millis(world.random.u64(..3))).await;
            }
            let end = world.end_of_round(round);
            while let Ok(item) = timeout_at(end, stream.next()).await {
                match item.unwrap() {
                    Ok(notification) => tally.delivered.push(json!(notification).to_string()),
                    Err(error) => {
                        assert_eq!(error.kind(), ErrorKind::Incomplete);
                        let item =
                            error.source().and_then(|it| it.downcast_ref::<UnreadableItem>());
                        tally.reported.push(item.expect("a list that pages").json().to_owned());
                    }
                }
            }
            if world.random.u8(..3) == 0 {
                drop(stream);
                stream = start(watch).await;
            }
        }

        let ids = me.notifications().into_iter().skip(before).map(|it| it.id);
        let held: Vec<_> = ids.zip(texts).collect();
        let (delivered, lost) = tally.check(&held, seed);
        // An item may have been replaced whole, so that its error cannot name it.
        let blank = tally.reported.iter().filter(|json| !json.starts_with('{')).count();
        assert!(lost.len() <= blank, "seed {seed} loses {} in silence", lost.len());
        totals[0] += held.len();
        totals[1] += delivered;
    }
    let [held, delivered] = totals;
    assert!(delivered * 100 >= held * 93 && delivered < held, "{totals:?}");
}
