//! Refusals that are not a 429.

use std::sync::LazyLock;

use itd_runtime::limiter::RefusalRule;
use itd_runtime::table::Api;
use itd_runtime::*;

use crate::support::*;

static STRICT: LazyLock<Api> = LazyLock::new(|| {
    let mut api = API.clone();
    api.limits.signals = (api.limits.signals)
        .refused_with(RefusalRule::status(503))
        .refused_with(RefusalRule::status(202))
        .refused_with(RefusalRule::status(403).when_limited(true))
        .final_code("NO_CREDIT");
    api
});

fn client(server: &Server, options: RateLimitOptions) -> Client {
    let builder = Client::builder(&STRICT).retry(RetryOptions::none());
    builder.rate_limit(options).transport(server.clone()).build().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_write_is_sent_again_after_a_refusal_of_any_status() {
    for code in [503, 202, 403] {
        let server = Server::first(move || status(code).header("retry-after", 2));
        let (options, events) = record_events(defaults());
        call(&client(&server, options), &CREATE).await.unwrap();
        assert_eq!(server.times("/create"), [0., 2.]);
        let wait = format!("create waits 2.0 s for the pause after a {code}");
        assert_eq!(*events.lock().unwrap(), ["create was refused; pausing for 2.0 s", &wait]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_stays_refused_is_rate_limited_and_certainly_not_made() {
    let server = Server::new(|_| status(503).body("<html>Busy</html>"));
    let error = call(&client(&server, defaults()), &CREATE).await.unwrap_err();
    assert_eq!((error.kind(), error.outcome_unknown()), (ErrorKind::RateLimited, false));
    assert_eq!((error.status().unwrap().as_u16(), server.seen().len()), (503, 6));
}

#[tokio::test(start_paused = true)]
async fn a_403_is_a_refusal_only_if_the_tables_header_says_that_nothing_is_left() {
    for (left, kind) in [(1, ErrorKind::Forbidden), (0, ErrorKind::RateLimited)] {
        let server = Server::new(move |_| status(403).quota(5, left));
        let client = client(&server, defaults().retry_delays([]));
        assert_eq!(call(&client, &CREATE).await.unwrap_err().kind(), kind);
    }
}

#[tokio::test(start_paused = true)]
async fn a_final_refusal_is_not_repeated() {
    let server = Server::new(|_| status(429).body(r#"{"error":{"code":"NO_CREDIT"}}"#));
    let error = call(&client(&server, defaults()), &FEED).await.unwrap_err();
    assert_eq!((error.kind(), server.seen().len()), (ErrorKind::RateLimited, 1));
}
