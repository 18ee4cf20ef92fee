//! A typed call beside bare reqwest and serde_json, on the same reply and into the same models.

use std::hint::black_box;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Instant;

use itd_api::models::Post;
use itd_api::{ItdClient, RateLimitOptions};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Result, median};

const POSTS: usize = 20;
const ROUNDS: usize = 41;
const CALLS: u32 = 250;

#[derive(Deserialize)]
struct Envelope {
    data: Feed,
}

#[derive(Deserialize)]
struct Feed {
    posts: Vec<Post>,
}

pub(crate) async fn compare() -> Result {
    let page = page()?;
    println!("a feed page of {} bytes on loopback, median of {ROUNDS} rounds:", page.len());
    let url = serve(page)?;
    let http = reqwest::Client::builder().no_proxy().build()?;
    let bare = async || {
        let reply = http.get(format!("{url}/api/posts")).bearer_auth("token").send().await?;
        Ok(serde_json::from_slice::<Envelope>(&reply.bytes().await?)?.data.posts)
    };

    let adaptive = RateLimitOptions::recommended().ceilings(false);
    for (name, options) in
        [("react", RateLimitOptions::default().ceilings(false)), ("adaptive", adaptive)]
    {
        let itd = ItdClient::builder().base_url(&url).access_token("token");
        let itd = itd.rate_limit(options).build()?;
        let (mut theirs, mut ours) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            theirs.push(micros(&bare).await?);
            ours.push(micros(async || Ok(itd.posts().list().await?.items)).await?);
        }
        let (theirs, ours) = (median(theirs), median(ours));
        println!("  {name}: bare {theirs:.0} µs, typed {ours:.0} µs: {:.2}x", ours / theirs);
    }
    Ok(())
}

async fn micros(call: impl AsyncFn() -> Result<Vec<Post>>) -> Result<f64> {
    let start = Instant::now();
    for _ in 0..CALLS {
        assert_eq!(black_box(call().await?).len(), POSTS);
    }
    Ok((start.elapsed() / CALLS).as_secs_f64() * 1e6)
}

/// The sample feed page, with its posts repeated.
fn page() -> Result<String> {
    let samples = include_str!("../../tests/fixtures/replies.jsonl").lines();
    let mut samples = samples.filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let mut body =
        samples.find(|sample| sample["op"] == "posts.list").ok_or("no sample")?["body"].take();
    let posts = body["data"]["posts"].as_array().ok_or("no posts")?;
    body["data"]["posts"] = json!(posts.iter().cycle().take(POSTS).collect::<Vec<_>>());
    Ok(body.to_string())
}

/// A server that does as little as it can, so that it hides no cost of its clients.
fn serve(page: String) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let page = page.clone();
            std::thread::spawn(move || answer(&socket, &page));
        }
    });
    Ok(url)
}

fn answer(mut socket: &TcpStream, page: &str) -> std::io::Result<()> {
    const LIMIT: usize = 1_000_000;
    socket.set_nodelay(true)?;
    let ends =
        BufReader::new(socket).lines().map_while(std::io::Result::ok).filter(String::is_empty);
    for (remaining, _) in (0..LIMIT).rev().zip(ends) {
        let length = page.len();
        let reply = format!(
            "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\
             x-ratelimit-limit: {LIMIT}\r\nx-ratelimit-remaining: {remaining}\r\n\r\n{page}"
        );
        socket.write_all(reply.as_bytes())?;
    }
    Ok(())
}
