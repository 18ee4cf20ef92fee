//! Requests that wait.

use std::time::Duration;

use axum::Router;
use axum::http::Uri;
use futures_util::future::join_all;
use itd_api::Counting;
use tokio::sync::{Semaphore, mpsc};

use super::{Proxy, error, head, host, send};
use crate::support::{World, soon};

/// One request at a time, in front of a host that answers only when it is told to.
struct Gated {
    proxy: Proxy,
    arrivals: mpsc::UnboundedReceiver<String>,
    answers: &'static Semaphore,
}

impl Gated {
    async fn start(flags: &str) -> Self {
        let (arrived, arrivals) = mpsc::unbounded_channel();
        let answers = &*Box::leak(Box::new(Semaphore::new(0)));
        let app = Router::new().fallback(async move |uri: Uri| {
            arrived.send(uri.to_string()).unwrap();
            answers.acquire().await.unwrap().forget();
        });
        let spec = super::ROOMY.replace("1000", "1000, concurrency: 1");
        let proxy = Proxy::with_spec(&World::new().await, &host(app).await, &spec, flags).await;
        Self { proxy, arrivals, answers }
    }

    /// Sends a request with these header lines, and waits until `open` have no reply.
    async fn join(&self, path: &str, headers: &str, open: usize) -> tokio::net::TcpStream {
        let socket = self.proxy.write(format!("GET {path} HTTP/1.1\r\n{headers}\r\n")).await;
        self.until_open(open).await;
        socket
    }

    async fn until_open(&self, open: usize) {
        self.proxy.until_metric(&format!("itd_proxy_open_requests {open}")).await;
    }

    async fn answer_next(&mut self) -> String {
        self.answers.add_permits(1);
        soon(self.arrivals.recv()).await.unwrap()
    }
}

#[tokio::test]
async fn a_backlog_is_paced_and_never_refused() {
    let world = World::new().await;
    world.mock.set_window(Duration::from_secs(2));
    world.mock.set_counting(Counting::Sliding, Duration::ZERO);
    let proxy = Proxy::start(world.itd("proxy --window 2s")).await;
    let replies =
        join_all((0..30).map(|_| send(proxy.get("/api/hashtags/trending").bearer_auth("demo"))))
            .await;
    assert!(replies.iter().all(|reply| reply.status() == 200));
    assert_eq!((world.mock.calls("hashtags.trending"), world.mock.refusals()), (30, 0));
    proxy
        .until_metric(r#"itd_proxy_wait_seconds_count{host="api",bucket="hashtags.trending"} 30"#)
        .await;
}

#[tokio::test]
async fn a_caller_that_has_gone_is_never_sent() {
    let mut gated = Gated::start("").await;
    let _first = gated.join("/first", "", 1).await;
    for size in [0, 10, 2_000_000] {
        let request =
            format!("POST /gone HTTP/1.1\r\ncontent-length: {size}\r\n\r\n{}", "x".repeat(size));
        let gone = gated.proxy.write(request).await;
        gated
            .proxy
            .until_metric(r#"itd_proxy_waiting_requests{host="api",bucket="default"} 1"#)
            .await;
        drop(gone);
        gated.until_open(1).await;
    }
    let _last = gated.join("/last", "", 2).await;
    assert_eq!([gated.answer_next().await, gated.answer_next().await], ["/first", "/last"]);
}

#[tokio::test]
async fn a_header_sets_the_priority() {
    let mut gated = Gated::start("").await;
    let mut callers = vec![gated.join("/first", "", 1).await];
    for name in ["low", "normal", "high"] {
        let header = format!("x-itd-priority: {name}\r\n");
        callers.push(gated.join(&format!("/{name}"), &header, callers.len() + 1).await);
    }
    for path in ["/first", "/high", "/normal", "/low"] {
        assert_eq!(gated.answer_next().await, path);
    }
    let reply = send(gated.proxy.get("/a").header("x-itd-priority", "urgent")).await;
    assert_eq!(error(reply).await, (400, "PROXY_BAD_REQUEST".into()));
}

#[tokio::test]
async fn a_request_beyond_a_bound_gets_a_429_and_is_not_sent() {
    for (flags, code) in
        [("--max-queue 1", "PROXY_QUEUE_FULL"), ("--max-wait 300ms", "PROXY_WAIT_TOO_LONG")]
    {
        let mut gated = Gated::start(flags).await;
        let mut first = gated.join("/first", "", 1).await;
        let reply = send(gated.proxy.get("/second")).await;
        assert!(reply.headers().contains_key("retry-after"));
        assert_eq!(error(reply).await, (429, code.into()));
        gated.answer_next().await;
        assert!(head(&mut first).await.starts_with("HTTP/1.1 200") && gated.arrivals.is_empty());
    }
}

#[tokio::test]
async fn a_list_costs_a_unit_for_each_item() {
    let spec = "buckets: { default: { limit: 5, window: 1h } }
operations:
  a.add: { method: POST, path: /a, body: { ids: list<string> }, cost: ids }";
    let url = host(Router::new().fallback(async || ())).await;
    let proxy = Proxy::with_spec(&World::new().await, &url, spec, "").await;
    for (items, status) in [(6, 413), (3, 200), (3, 429)] {
        let body = serde_json::json!({ "ids": vec!["x"; items] }).to_string();
        assert_eq!(send(proxy.post("/a").body(body)).await.status(), status, "{items}");
    }
}

#[tokio::test]
async fn a_value_has_one_counter_wherever_it_travels() {
    let spec = "buckets: { default: { limit: 1, window: 1h, per: '{to}' } }
operations:
  a: { method: POST, path: /a, body: { to: string } }
  b: { method: POST, path: /b, query: { to: string } }
  c: { method: POST, path: '/c/{user}', per: { to: user } }";
    let url = host(Router::new().fallback(async || ())).await;
    let proxy = Proxy::with_spec(&World::new().await, &url, spec, "").await;
    for (path, body, status) in [
        ("/a", r#"{"to":"x"}"#, 200),
        ("/b?to=x", "", 429),
        ("/c/x", "", 429),
        ("/c/y", "", 200),
        ("/a", r#"{"to":"y"}"#, 429),
    ] {
        assert_eq!(send(proxy.post(path).body(body)).await.status(), status, "{path} {body}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_drain_finishes_what_has_left_and_turns_away_what_cannot_leave() {
    let mut gated = Gated::start("--max-wait 1h").await;
    let mut callers = Vec::new();
    for path in ["/first", "/second", "/third"] {
        callers.push(gated.join(path, "", callers.len() + 1).await);
    }
    gated.proxy.process.signal("TERM").await;
    gated.proxy.process.says("Waiting for the requests").await;
    assert!(gated.proxy.get("/late").send().await.is_err());

    assert_eq!(gated.answer_next().await, "/first");
    assert!(head(&mut callers[2]).await.starts_with("HTTP/1.1 429"));
    assert_eq!(gated.answer_next().await, "/second");
    for caller in &mut callers[..2] {
        assert!(head(caller).await.starts_with("HTTP/1.1 200"));
    }
    gated.proxy.process.end().await.ok();
    assert!(gated.arrivals.is_empty());
}

#[cfg(unix)]
#[tokio::test]
async fn a_drain_breaks_off_endless_streams_and_websockets() {
    use super::passing::{streams, upgrade_to};

    let url = host(streams()).await;
    let proxy = Proxy::with_spec(&World::new().await, &url, super::ROOMY, "--timeout 1h").await;
    let events = send(proxy.get("/events")).await;
    let mut socket = proxy.write(upgrade_to("websocket")).await;
    head(&mut socket).await;
    proxy.process.signal("TERM").await;
    proxy.process.end().await.ok();
    assert!(events.text().await.is_err());
}
