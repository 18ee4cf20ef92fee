//! Picks the fault for a request, and plays it.

use std::io;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};

use crate::Error;
use crate::fault::{Effect, Fault};
use crate::record::Request;
use crate::routes::Routes;

/// The connection was closed in place of a reply.
#[derive(Debug, thiserror::Error)]
#[error("the mock dropped the connection")]
pub(crate) struct Dropped;

/// The faults to come, each with the number of times it has left.
#[derive(Default)]
pub(crate) struct Script(Vec<(Fault, u64)>);

impl Script {
    pub(crate) fn push(&mut self, mut fault: Fault, routes: &Routes) -> Result<(), Error> {
        if let Some(id) = &mut fault.operation {
            let route = routes.by_id(id).ok_or_else(|| Error::UnknownOperation(id.clone()))?;
            id.clone_from(&route.id);
        }
        if let Effect::Reply { status: status @ (..200 | 1000..), .. } = fault.effect {
            return Err(Error::Status(status));
        }
        let times = fault.times.unwrap_or(if fault.conditions.is_empty() { 1 } else { u64::MAX });
        self.0.push((fault, times));
        Ok(())
    }

    /// The effect of the first fault that fits, and whether it comes after the write.
    pub(crate) fn pick(&mut self, request: &Request) -> Option<(Effect, bool)> {
        self.0.retain(|(_, left)| *left > 0);
        self.0.iter_mut().find_map(|(fault, left)| {
            let fits = (fault.operation.is_none() || fault.operation == request.operation)
                && fault.conditions.iter_mut().all(|condition| condition(request));
            *left -= u64::from(fits);
            fits.then(|| (fault.effect.clone(), fault.after_write))
        })
    }
}

impl Effect {
    /// Holds the request up or ends it. `Some` is a reply in place of the server's own.
    pub(crate) async fn interrupt(&self) -> Result<Option<Response>, Dropped> {
        match self {
            Self::Delay(duration) => tokio::time::sleep(*duration).await,
            Self::Stall => std::future::pending().await,
            Self::Disconnect => return Err(Dropped),
            Self::Reply { status, content_type, body } => {
                let status = StatusCode::from_u16(*status).expect("checked when it was injected");
                let reply = (status, [(header::CONTENT_TYPE, *content_type)], body.clone());
                return Ok(Some(reply.into_response()));
            }
            Self::Truncate | Self::UnreadableItem(_) | Self::BadLimitHeaders => {}
        }
        Ok(None)
    }
}

/// Breaks the connection halfway through the first chunk of a reply's body.
pub(crate) async fn truncate(reply: Response) -> Response {
    let (head, body) = reply.into_parts();
    let Some(Ok(chunk)) = body.into_data_stream().next().await else {
        return Response::from_parts(head, Body::empty());
    };
    let failure = stream::once(async {
        // The server flushes only when the body makes it wait.
        tokio::task::yield_now().await;
        Err(io::Error::new(io::ErrorKind::UnexpectedEof, Dropped))
    });
    let half = stream::iter([Ok(chunk.slice(..chunk.len() / 2))]);
    Response::from_parts(head, Body::from_stream(half.chain(failure)))
}

/// Puts nonsense in the headers `names`. Consecutive `number`s go through all mixtures of it.
pub(crate) fn spoil(headers: &mut HeaderMap, names: Vec<HeaderName>, mut number: u64) {
    const NONSENSE: [&[&str]; 7] =
        [&[], &[""], &["-1"], &["2.5"], &["many"], &["99999999999999999999"], &["1", "1000"]];
    let kinds = NONSENSE.len() as u64;
    for name in names {
        headers.remove(&name);
        for value in NONSENSE[(number % kinds) as usize] {
            headers.append(&name, HeaderValue::from_static(value));
        }
        number /= kinds;
    }
}
