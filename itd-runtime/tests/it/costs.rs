use std::sync::LazyLock;

use itd_runtime::limiter::{Bucket, Cost, Host, Limits};
use itd_runtime::table::{Api, Endpoint};
use itd_runtime::*;
use serde_json::json;

use crate::support::*;

static COSTLY: LazyLock<Api> = LazyLock::new(|| {
    let limits = Limits::new("costly")
        .host(Host::new("api", "http://127.0.0.1:9").limit_headers(false))
        .bucket(Bucket::new("default", 10))
        .bucket(Bucket::new("drip", 30).burst(2));
    Api::new(limits)
});
static SEARCH: Endpoint =
    Endpoint::new("search", Method::Get, "/search").charged(|route| route.cost(Cost::units(4)));
static LIST: Endpoint = Endpoint::new("list", Method::Post, "/list")
    .charged(|route| route.cost(Cost::default().items("ids")));
static SPLIT: Endpoint = LIST.split("ids", 4);
static DRIP: Endpoint = Endpoint::new("drip", Method::Get, "/drip").bucket("drip");

fn client(server: &Server) -> Client {
    Client::builder(&COSTLY).transport(server.clone()).build().unwrap()
}

/// When the requests to `path` arrived, without the limiter's small margins.
fn seconds(server: &Server, path: &str) -> Vec<f64> {
    server.times(path).into_iter().map(f64::round).collect()
}

async fn spent(client: &Client) -> u32 {
    10 - client.quota().await[0].available
}

async fn cost_of(endpoint: &'static Endpoint, fill: impl FnOnce(&mut Draft)) -> u32 {
    let (client, mut draft) = (client(&Server::new(|_| ok())), Draft::new(endpoint));
    fill(&mut draft);
    client.execute(draft, CallOptions::default()).await.unwrap();
    spent(&client).await
}

#[tokio::test(start_paused = true)]
async fn a_list_costs_a_unit_for_each_item_wherever_it_travels() {
    let (ids, nested) = (["a", "b,c", "d"], json!({"ids": [[1, 2], {}, 3], "more": [1]}));
    assert_eq!(cost_of(&LIST, |draft| draft.json(&nested)).await, 3);
    assert_eq!(cost_of(&LIST, |draft| draft.json(&ids)).await, 3);
    assert_eq!(cost_of(&LIST, |draft| draft.json(&json!({"ids": []}))).await, 1);
    for put in [Draft::query, Draft::text_part] {
        let fill = |draft: &mut Draft| {
            put(draft, "ids2", "x");
            ids.iter().for_each(|id| put(draft, "ids", id));
        };
        assert_eq!(cost_of(&LIST, fill).await, 3);
    }
}

#[tokio::test(start_paused = true)]
async fn each_part_of_a_split_call_costs_its_own_items() {
    let server = Server::new(|_| ok());
    let (client, mut draft) = (client(&server), Draft::new(&SPLIT));
    draft.json(&json!({"ids": Vec::from_iter(0..11)}));
    client.execute(draft, CallOptions::default()).await.unwrap();
    assert_eq!(seconds(&server, "/list"), [0., 0., 60.]);
}

#[tokio::test(start_paused = true)]
async fn the_callers_cost_replaces_the_specs() {
    let client = client(&Server::new(|_| ok()));
    call(&client, &SEARCH).await.unwrap();
    assert_eq!(spent(&client).await, 4);
    client.execute(Draft::new(&SEARCH), CallOptions::default().cost(2)).await.unwrap();
    client.request(Method::Get, "/raw").cost(3).await.unwrap();
    assert_eq!(spent(&client).await, 9);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_can_never_fit_fails_at_once() {
    let server = Server::new(|_| ok());
    for (endpoint, cost) in [(&SEARCH, 11), (&DRIP, 3)] {
        let call = client(&server).execute(Draft::new(endpoint), CallOptions::default().cost(cost));
        assert_eq!(call.await.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    assert_eq!((server.seen().len(), server.now()), (0, 0.));
}

#[tokio::test(start_paused = true)]
async fn calls_beyond_the_burst_are_spaced_evenly() {
    let server = Server::new(|_| ok());
    run(&client(&server), &DRIP, 4).await;
    assert_eq!(seconds(&server, "/drip"), [0., 0., 2., 4.]);
}
