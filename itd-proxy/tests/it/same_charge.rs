//! A request is charged the same whether a generated client sends it, or the proxy does.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::StatusCode;
use chastify_api::ChastifyClient;
use futures_util::FutureExt;
use itd_api::runtime::BoxFuture;
use itd_api::{Error, ItdClient, Operation, Paged, Request, Subscribe};
use itd_codegen::{Blueprint, Spec};
use itd_limiter::{
    BucketOverride, Change, MemoryStore, Options, Snapshot, Store, StoreFuture, Swap,
};
use itd_proxy::Config;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::generated::{Visitor, dispatch};
use crate::support::{Running, host};

/// A JWT whose `sub` is `ann`.
const TOKEN: &str = "e30.eyJzdWIiOiJhbm4ifQ.signature";
/// It is escaped in a path, in a query and in JSON.
const ODD_TEXT: &str = "a b/ü|,%\"";

/// Notes which records a limiter writes.
#[derive(Clone, Default)]
struct Spy {
    store: MemoryStore,
    written: Arc<Mutex<BTreeSet<String>>>,
}

impl Store for Spy {
    fn load<'a>(&'a self, keys: &'a [&'a str]) -> StoreFuture<'a, Snapshot> {
        self.store.load(keys)
    }

    fn swap<'a>(&'a self, changes: &'a [Change], has_turn: bool) -> StoreFuture<'a, Swap> {
        self.written.lock().unwrap().extend(changes.iter().map(|change| change.key.clone()));
        self.store.swap(changes, has_turn)
    }
}

/// The records that a call was charged to, or what it costs if that is more than they hold.
#[derive(Debug, PartialEq)]
struct Charged {
    records: BTreeSet<String>,
    too_costly: Option<String>,
}

impl Charged {
    fn of(spy: &Spy, error: &Error) -> Self {
        let too_costly = error.message().contains("costs").then(|| error.message().to_owned());
        Self { records: spy.written.lock().unwrap().clone(), too_costly }
    }
}

/// Makes a call that the host fails, straight and through the proxy, and returns what both were
/// charged. `call` makes it with a client that has this base URL and these options.
async fn charged_both_ways(
    blueprint: &Blueprint,
    upstream: &str,
    options: &Options,
    call: impl AsyncFn(&str, Options) -> Error,
) -> Charged {
    let spy = Spy::default();
    let straight = Charged::of(&spy, &call(upstream, options.clone().store(spy.clone())).await);

    let spy = Spy::default();
    let mut config = Config::for_blueprint(blueprint.clone());
    config.options = options.clone().store(spy.clone());
    config.hosts_mut().iter_mut().for_each(|host| host.url = upstream.to_owned());
    let proxy = Running::start(config);
    let error = call(&proxy.url, Options::default()).await;
    proxy.stop().await.unwrap();
    assert_eq!(Charged::of(&spy, &error), straight, "{error}");
    straight
}

async fn failing_host() -> String {
    host(Router::new().fallback(async |_: axum::body::Bytes| StatusCode::NOT_FOUND)).await
}

#[tokio::test]
async fn every_operation_of_itd_is_charged_the_same() {
    let blueprint = itd_mock::blueprint();
    let upstream = failing_host().await;
    // With room for one unit, a call that costs more says how much.
    let mut tight = Options::recommended();
    for bucket in &blueprint.limits.buckets {
        tight = tight.bucket_override(&bucket.name, BucketOverride::new().burst(1));
    }
    let mut costly = Vec::new();
    for route in &blueprint.routes {
        let args = odd(Value::Object(route.sample_args.clone()));
        let call = async |url: &str, options| {
            let mut itd =
                ItdClient::builder().base_url(url).access_token(TOKEN).rate_limit(options);
            if matches!(&*route.id, "auth.refresh" | "auth.logout") {
                itd = itd.refresh_token("refresh");
            }
            let caller = Caller { itd: itd.build().unwrap(), args: &args };
            dispatch(Operation::from_id(&route.id).unwrap(), caller).unwrap().await
        };
        let charged = charged_both_ways(&blueprint, &upstream, &Options::recommended(), call).await;
        assert!(!charged.records.is_empty(), "{} was not sent", route.id);
        if args.as_object().unwrap().values().any(Value::is_array) {
            costly.extend(charged_both_ways(&blueprint, &upstream, &tight, call).await.too_costly);
        }
    }
    assert!(!costly.is_empty());
}

#[tokio::test]
async fn every_operation_of_chastify_is_charged_the_same() {
    use chastify_api::Operation;

    let blueprint = Spec::load("../spec/chastify.yaml").unwrap().blueprint();
    let upstream = failing_host().await;
    for operation in Operation::ALL {
        let call = async |url: &str, options| {
            let chastify =
                ChastifyClient::builder().base_url(url).api_key(TOKEN).rate_limit(options);
            let client = chastify.build().unwrap().runtime().with_credential("main_token", "main");
            let mut draft = itd_runtime::Draft::new(operation.endpoint());
            for name in operation.path().split(['{', '}']).skip(1).step_by(2) {
                draft.path_param(name, ODD_TEXT);
            }
            client.execute(draft, Default::default()).await.unwrap_err()
        };
        let charged = charged_both_ways(&blueprint, &upstream, &Options::default(), call).await;
        assert!(!charged.records.is_empty(), "{operation} was not sent");
    }
}

/// Sample arguments with odd ids, longer lists and a file's content.
fn odd(sample: Value) -> Value {
    match sample {
        Value::String(text) if text == "sample-id" => json!(ODD_TEXT),
        Value::String(text) if text.starts_with("@sample") => json!("data:image/png;base64,aGk="),
        Value::Array(items) => items.into_iter().cycle().take(3).map(odd).collect(),
        Value::Object(fields) => fields.into_iter().map(|(key, value)| (key, odd(value))).collect(),
        other => other,
    }
}

struct Caller<'a> {
    itd: ItdClient,
    args: &'a Value,
}

impl Visitor for Caller<'_> {
    type Output = BoxFuture<'static, Error>;

    fn call<R: Request + DeserializeOwned>(self) -> Self::Output {
        let call = self.itd.call(R::deserialize(self.args).unwrap());
        call.into_future().map(Result::unwrap_err).boxed()
    }

    fn paged<R: Paged + DeserializeOwned>(self) -> Self::Output {
        self.call::<R>()
    }

    fn stream<R: Subscribe + DeserializeOwned>(self) -> Self::Output {
        self.itd.call(R::deserialize(self.args).unwrap()).open().map(Result::unwrap_err).boxed()
    }
}
