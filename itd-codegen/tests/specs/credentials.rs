//! What the crate generated from credentials.yaml sends.

use std::sync::{Arc, Mutex};

use futures_util::TryStreamExt;
use vault_api::runtime::auth::OAuth2;
use vault_api::runtime::{Body, BoxFuture, TransportError};
use vault_api::{Secret, Transport, VaultClient, VaultClientBuilder};

/// Keeps each request as one line, and answers all with a token.
#[derive(Clone, Default)]
struct Server(Arc<Mutex<Vec<String>>>);

impl Transport for Server {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let mut words = vec![head.uri.to_string()];
            for value in
                ["authorization", "cookie"].iter().filter_map(|name| head.headers.get(*name))
            {
                words.push(value.to_str().unwrap().to_owned());
            }
            let body = body.try_collect::<Vec<_>>().await.unwrap().concat();
            words.push(String::from_utf8(body).unwrap());
            self.0.lock().unwrap().push(words.join(" ").trim().to_owned());
            Ok(http::Response::new(r#"{"access_token":"issued"}"#.into()))
        })
    }
}

fn builder() -> (VaultClientBuilder, impl Fn() -> Vec<String>) {
    let server = Server::default();
    let builder = VaultClient::builder().base_url("http://127.0.0.1:9").transport(server.clone());
    (builder, move || server.0.lock().unwrap().clone())
}

/// A setter still takes whatever converts to a secret.
fn with_key(builder: VaultClientBuilder, key: impl Into<Secret>) -> VaultClientBuilder {
    builder.key(key)
}

#[tokio::test]
async fn each_kind_goes_to_its_place() {
    let (builder, seen) = builder();
    let vault = with_key(builder, "k").session("s").login("a", "b").build().unwrap();
    vault.either().await.unwrap();
    vault.with_token("t").with_account("ann").with_account_("x").either().await.unwrap();
    vault.keyed().await.unwrap();
    vault.admin(("c", "d")).get().await.unwrap();
    let expected =
        ["either Basic YTpi", "either Bearer t", "keyed?api_key=k sid=s", "admin Basic Yzpk"];
    assert_eq!(seen(), expected.map(|rest| format!("http://127.0.0.1:9/{rest}")));
}

#[tokio::test]
async fn a_token_url_follows_the_base_url_only_on_the_apis_host() {
    let (builder, seen) = builder();
    let grant = || OAuth2::client_credentials("a", "b");
    let vault = builder.app(grant()).partner(grant()).build().unwrap();
    vault.own().await.unwrap();
    vault.shared().await.unwrap();
    let expected = [
        "http://127.0.0.1:9/oauth/token Basic YTpi grant_type=client_credentials&scope=read+write",
        "http://127.0.0.1:9/own Bearer issued",
        "https://auth.example.com/token?p=1 grant_type=client_credentials&audience=vault&client_id=a&client_secret=b",
        "http://127.0.0.1:9/shared Bearer issued",
    ];
    assert_eq!(seen(), expected);
}
