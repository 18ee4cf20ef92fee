//! Plays check.py's calls on a generated client, one line of JSON each. Nothing reaches a network.
//!
//! A line with `args` gives the request that they make. A line with a `reply` gives that, read into
//! the operation's type and written again.

mod dispatch;

use std::sync::{Arc, Mutex};

use futures_util::TryStreamExt;
use probe_api::runtime::table::{Endpoint, Method};
use probe_api::runtime::{Body, BoxFuture, Client, Draft, TransportError, typed};
use probe_api::{API, CallOptions, Operation, Paged, Reply, Request, Subscribe, Transport};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

type Failure = Box<dyn std::error::Error>;

/// Fetches a reply, whatever its operation would have to send.
static ANY: Endpoint = Endpoint::new("any", Method::Get, "/");

#[derive(Deserialize)]
struct Line {
    op: String,
    args: Option<Box<RawValue>>,
    reply: Option<Answer>,
}

#[derive(Deserialize)]
struct Answer {
    status: u16,
    value: Box<RawValue>,
}

/// Gives the answer that it holds, and keeps the last request.
#[derive(Clone, Default)]
struct Server {
    answer: Arc<Mutex<Option<Answer>>>,
    request: Arc<Mutex<Option<Value>>>,
}

impl Transport for Server {
    fn send(
        &self,
        request: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let body = body.try_collect::<Vec<_>>().await.unwrap().concat();
            let headers = head.headers.iter();
            let headers = headers.map(|(name, value)| (name.to_string(), json!(value.to_str().ok())));
            *self.request.lock().unwrap() = Some(json!({
                "method": head.method.as_str(),
                "url": head.uri.to_string(),
                "headers": Map::from_iter(headers),
                "body": body,
            }));
            let (status, body) = match self.answer.lock().unwrap().take() {
                Some(answer) => (answer.status, answer.value.get().to_owned()),
                None => (204, String::new()),
            };
            Ok(http::Response::builder().status(status).body(body.into()).unwrap())
        })
    }
}

/// The two uses of a request type.
struct Codec {
    write: fn(&str) -> Result<Draft, Failure>,
    read: fn(&Reply) -> Result<String, Failure>,
}

struct FindCodec;

impl dispatch::Visitor for FindCodec {
    type Output = Option<Codec>;

    fn call<R: Request + DeserializeOwned>(self) -> Self::Output {
        Some(Codec {
            write: |args| Ok(typed::draft(&serde_json::from_str::<R>(args)?)),
            read: |reply| {
                let value = R::decode(reply)?;
                // What no variant of a union takes would come back unchanged too.
                let is_typed = !format!("{value:?}").contains("Unknown(Object {");
                let value = serde_json::to_string(&value)?;
                Ok(format!(r#"{{"value":{value},"is_typed":{is_typed}}}"#))
            },
        })
    }

    fn paged<R: Paged + DeserializeOwned>(self) -> Self::Output {
        None
    }

    fn stream<R: Subscribe + DeserializeOwned>(self) -> Self::Output {
        None
    }
}

async fn play(line: Line, mut client: Client, server: &Server) -> Result<String, Failure> {
    let operation = Operation::from_id(&line.op).ok_or("no such id")?;
    let codec = dispatch::dispatch(operation, FindCodec).flatten().ok_or("no such call")?;
    let Some(args) = line.args else {
        *server.answer.lock().unwrap() = line.reply;
        let reply = client.execute(Draft::new(&ANY), CallOptions::default()).await?;
        return (codec.read)(&reply);
    };
    let draft = (codec.write)(args.get())?;
    for credential in draft.endpoint().auth {
        // As Basic auth, it is the user `a` with the password `b`.
        client = client.with_credential(credential.name, "YTpi");
    }
    client.execute(draft, CallOptions::default()).await?;
    Ok(json!({ "request": server.request.lock().unwrap().take() }).to_string())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Failure> {
    let server = Server::default();
    let client = Client::builder(&API).transport(server.clone()).build()?;
    for line in std::io::stdin().lines() {
        match play(serde_json::from_str(&line?)?, client.clone(), &server).await {
            Ok(outcome) => println!("{outcome}"),
            Err(error) => println!("{}", json!({ "error": error.to_string() })),
        }
    }
    Ok(())
}
