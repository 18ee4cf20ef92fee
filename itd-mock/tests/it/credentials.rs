//! Credentials other than a header's, and the tokens of OAuth 2.

use itd_api::runtime::auth::{OAuth2, TokenSource};
use std::sync::LazyLock;

use itd_api::runtime::limiter::{Bucket, Host, Limits};
use itd_api::runtime::table::{Api, Credential, Endpoint, TokenService};
use itd_api::runtime::{CallOptions, Client, Draft, Method};
use itd_mock::Mock;

use crate::wire::Wire;

fn vault() -> Mock {
    Mock::from_spec("../itd-codegen/tests/specs/credentials.yaml").unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_key_in_the_query_and_a_cookie_must_both_be_there() {
    for (query, cookie, status) in
        [("?api_key=k", "a=1; sid=s", 204), ("?api_key=", "sid=s", 401), ("?api_key=k", "a=1", 401)]
    {
        let wire = Wire::to(&vault()).header("cookie", cookie);
        assert_eq!(wire.call(&format!("GET /keyed{query}")).await.status, status);
    }
}

#[tokio::test(start_paused = true)]
async fn requests_for_a_token_count_against_their_own_bucket() {
    let wire = Wire::to(&vault());
    for status in [200; 10].into_iter().chain([429]) {
        let reply = wire.try_send("POST /oauth/token", "grant_type=client_credentials".into());
        assert_eq!(reply.await.unwrap().status, status);
    }
    assert_eq!(wire.call("GET /either").await.status, 204);
}

#[tokio::test(start_paused = true)]
async fn both_grants_get_a_token_and_a_refresh_token_is_rotated() {
    const SERVICES: &[TokenService] =
        &[TokenService::new("app", Endpoint::new("app.token", Method::Post, "/oauth/token"))];
    static API: LazyLock<Api> = LazyLock::new(|| {
        let limits = Limits::new("vault").host(Host::new("api", "http://127.0.0.1:9"));
        Api::new(limits.bucket(Bucket::new("default", 9))).token_services(SERVICES)
    });
    static OWN: Endpoint =
        Endpoint::new("own", Method::Get, "/own").auth(&[Credential::bearer("app")]);

    let (saves, saved) = std::sync::mpsc::channel();
    let save = move |token| std::future::ready(saves.send(token).map_err(Into::into));
    let client = Client::builder(&API).transport(vault()).build().unwrap();
    for grant in [OAuth2::client_credentials("a", "b"), OAuth2::refresh_token("a", "r", save)] {
        let user = client.for_user("app", TokenSource::from(grant));
        user.execute(Draft::new(&OWN), CallOptions::default()).await.unwrap();
    }
    assert_eq!(saved.try_iter().count(), 1);
}
