//! No operation shows a secret, whatever the server answers.

mod leaks;

use std::sync::Mutex;

use fastrand::Rng;
use futures_util::TryStreamExt;
use itd_api::runtime::{Body, BoxFuture, TransportError};
use itd_api::{ItdClient, Transport};
use itd_codegen::blueprint::Route;

use self::leaks::{SHAPES, assert_no_secret, leak, secret, with_secrets};
use crate::every_operation::{args, routes};
use crate::login::Log;
use crate::scripted::call;

struct Leaking {
    route: &'static Route,
    shape: usize,
    random: Mutex<Rng>,
}

impl Transport for Leaking {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let body = body.try_collect::<Vec<_>>().await.map_err(TransportError::lost)?.concat();
            let leak = leak(self.route, self.shape, &head, &body, &mut self.random.lock().unwrap());
            let media_type =
                if self.route.stream { "text/event-stream" } else { "application/json" };
            let reply = http::Response::builder()
                .status(leak.status)
                .header("content-type", media_type)
                .header("set-cookie", leak.set_cookie);
            Ok(reply.body(leak.body.into()).unwrap())
        })
    }
}

#[tokio::test(start_paused = true)]
async fn no_secret_shows_in_an_error_in_debug_or_in_the_log() {
    let mut random = Rng::with_seed(17);
    for route in routes() {
        for shape in 0..SHAPES {
            let (log, _logging) = Log::start();
            let itd = ItdClient::builder()
                .transport(Leaking { route, shape, random: random.fork().into() })
                .access_token(secret(&mut random))
                .refresh_token(secret(&mut random))
                .build()
                .unwrap();
            let shown = match call(&itd, &route.id, &with_secrets(args(route), &mut random)).await {
                // In other shapes a success may take the token for the text of a post, and show it.
                Ok(outcome) if shape == SHAPES - 1 => outcome.debug,
                Ok(_) => String::new(),
                Err(error) => {
                    format!("{error} {error:?} {:?} {:?}", error.field_errors(), error.headers())
                }
            };
            let shown = format!("{shown} {itd:?} {:?} {}", itd.login().dead(), log.text());
            assert_no_secret(&shown, &format!("{}, shape {shape}", route.id));
        }
    }
}
