//! No command shows a secret, whatever the server answers.

#[path = "../../../itd-api/tests/it/secrets/leaks.rs"]
mod leaks;

use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::http::StatusCode;
use fastrand::Rng;
use itd_codegen::blueprint::Route;
use tokio::net::TcpListener;

use self::leaks::{SHAPES, assert_no_secret, leak, secret, with_secrets};
use crate::support::{Itd, World, call};

const UNPACED: &str = "-v --pacing off --no-ceilings --quota-store memory --max-wait 0s";

/// Answers every request with one shape of leak, as if it were for `route`.
async fn serve(route: &Route, shape: usize, random: &mut Rng) -> String {
    let route = Arc::new(route.clone());
    let random = Arc::new(Mutex::new(random.fork()));
    let answer = async move |request: Request| {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let leak = leak(&route, shape, &head, &body, &mut random.lock().unwrap());
        (StatusCode::from_u16(leak.status).unwrap(), [("set-cookie", leak.set_cookie)], leak.body)
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    url
}

fn itd(world: &World, url: &str, words: &str, random: &mut Rng) -> Itd {
    let itd = world.itd(&format!("{words} {UNPACED}"));
    itd.env("ITD_BASE_URL", url).env("ITD_ACCESS_TOKEN", &secret(random))
}

/// The result of a call that succeeds is what the user asked for, even if it is a token.
#[tokio::test]
async fn a_batch_of_every_operation_shows_no_secret_in_its_errors() {
    let world = World::new().await;
    let routes = itd_mock::blueprint().routes;
    let mut random = Rng::with_seed(17);
    for shape in 0..SHAPES {
        let url = serve(&routes[0], shape, &mut random).await;
        let mut input = String::new();
        for route in &routes {
            input += &call(&route.id, with_secrets(route.sample_args.clone().into(), &mut random));
        }
        let ended = itd(&world, &url, "batch", &mut random).feed(input).await;
        assert_eq!(ended.lines().len(), routes.len());
        assert_no_secret(&ended.stderr, &format!("shape {shape}"));
        for (result, route) in ended.lines().iter().zip(&routes) {
            assert_no_secret(&result["error"].to_string(), &format!("{}, shape {shape}", route.id));
        }
    }
}

#[tokio::test]
async fn a_request_by_hand_shows_no_secret_of_any_route() {
    let world = World::new().await;
    let mut random = Rng::with_seed(17);
    for route in itd_mock::blueprint().routes {
        let sample = route.sample_args.clone().into();
        let body = with_secrets(serde_json::Value::clone(&sample), &mut random);
        if body == sample || route.method == "GET" {
            continue;
        }
        // The first shapes are errors that repeat the request.
        let url = serve(&route, random.usize(..6), &mut random).await;
        let path = route.path.replace(['{', '}'], "");
        let path = if random.u8(..4) == 0 { format!("/unknown{path}") } else { path };
        let words = format!("request {} {path} -", route.method);
        let ended = itd(&world, &url, &words, &mut random).feed(body.to_string()).await;
        assert_ne!(ended.code, 0, "{}", route.id);
        assert_no_secret(&(ended.stdout + &ended.stderr), &route.id);
    }
}

#[tokio::test]
async fn a_sign_in_shows_no_secret() {
    let world = World::new().await;
    let route =
        itd_mock::blueprint().routes.into_iter().find(|it| it.id == "auth.refresh").unwrap();
    let mut random = Rng::with_seed(17);
    for shape in 0..SHAPES {
        let url = serve(&route, shape, &mut random).await;
        let login = itd(&world, &url, "login --refresh-token", &mut random);
        let ended = login.feed(secret(&mut random)).await;
        assert_no_secret(&(ended.stdout + &ended.stderr), &format!("shape {shape}"));
    }
}
