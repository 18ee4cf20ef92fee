//! One exchange with the server.

use bytes::Bytes;
use futures_util::TryStreamExt;
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use http::response::Parts;
use http::{HeaderMap, HeaderValue, StatusCode};
use tokio::time::{Instant, timeout_at};

use super::call::{Call, Success};
use super::draft::Payload;
use super::retry::Rung;
use super::{headers, parse_header};
use crate::error::ErrorBody;
use crate::limiter::{Permit, Refusal};
use crate::pacer::{Headers, Outcome};
use crate::table::Credential;
use crate::{Body, Error, ErrorKind, Secret, Signed, time};

const JSON: HeaderValue = HeaderValue::from_static("application/json");
const EVENT_STREAM: HeaderValue = HeaderValue::from_static("text/event-stream");
/// How often in a row stale credentials may send a call back.
const STALE_LIMIT: u8 = 3;

pub(super) enum Ended {
    Success(Success),
    /// Nothing was sent, because the credentials ran out in the queue.
    Stale,
    Refused {
        error: Error,
        repeat: bool,
    },
    Unauthorized {
        error: Error,
        sent: HeaderMap,
    },
    Failed(Error),
}

impl Call {
    /// Finds out before any wait what would keep the request from leaving.
    pub(super) fn check_inputs(&mut self) -> Result<(), Error> {
        if let Payload::Multipart(form) = &mut self.payload {
            form.check()?;
        }
        match self.client.authenticator() {
            Some(_) => Ok(()),
            None => self.require(|wanted| self.client.credential(wanted.name).is_some()),
        }
    }

    /// Sends the request. An `Err` means that it never left, and the permit is refunded.
    pub(super) async fn attempt(&mut self, mut permit: Permit) -> Result<Ended, Error> {
        let Some(request) = self.request().await? else { return Ok(Ended::Stale) };
        let sent = request.headers().clone();
        let deadline = time::after(Instant::now(), self.timeout);

        permit.record(Outcome::Lost);
        let response = match timeout_at(deadline, self.client.transport().send(request)).await {
            Ok(Ok(response)) => response,
            Ok(Err(failure)) => {
                self.history.uncertain |= failure.sent;
                if !failure.sent {
                    permit.record(Outcome::Unsent);
                }
                permit.release().await;
                let error = Error::new(ErrorKind::Network, "the connection failed");
                return Ok(Ended::Failed(error.with_source(failure.cause)));
            }
            Err(_) => {
                self.history.uncertain = true;
                permit.release().await;
                return Ok(Ended::Failed(self.timed_out()));
            }
        };

        let (head, mut rest) = response.into_parts();
        let limits = self.limits(&head.headers);
        let refused = head.status == StatusCode::TOO_MANY_REQUESTS;
        permit.record(if refused { Outcome::Refused(limits) } else { Outcome::Admitted(limits) });
        tracing::debug!(status = head.status.as_u16(), remaining = limits.remaining, "reply");
        if let Some(authenticator) = self.client.authenticator() {
            authenticator.observe(self.as_attempt(), head.status, &head.headers);
        }

        let body = if self.is_stream && head.status.is_success() {
            Ok(Bytes::new())
        } else {
            let read = read(&mut rest, self.client.config().max_reply_size);
            timeout_at(deadline, read).await.unwrap_or_else(|_| Err(self.timed_out()))
        };
        let ended = if head.status.is_success() {
            self.accept(head, body, rest, &sent)
        } else {
            // The status says enough if the body does not arrive.
            self.reject(head, &body.unwrap_or_default(), sent, limits, &mut permit)
        };
        permit.release().await;
        Ok(ended)
    }

    async fn request(&mut self) -> Result<Option<http::Request<Body>>, Error> {
        let mut headers = self.client.config().headers.clone();
        headers.entry(ACCEPT).or_insert(if self.is_stream { EVENT_STREAM } else { JSON });
        let body = match &mut self.payload {
            Payload::Empty => Body::default(),
            Payload::Json(json) => {
                headers.insert(CONTENT_TYPE, JSON);
                json.clone().into()
            }
            Payload::Multipart(form) => {
                let form = form.open().await?;
                headers.insert(CONTENT_TYPE, parse_header("content-type", &form.content_type)?.1);
                headers.insert(CONTENT_LENGTH, form.length.into());
                form.body
            }
        };

        for Credential { name, header, prefix, .. } in self.auth() {
            if let Some(secret) = self.client.credential(name) {
                let (name, value) = parse_header(header, &format!("{prefix}{}", secret.expose()))?;
                headers.insert(name, value);
            }
        }
        let signed = self.client.authenticator().map(|a| a.sign(self.as_attempt(), &mut headers));
        if signed == Some(Signed::Stale) && self.history.stale < STALE_LIMIT {
            self.history.stale += 1;
            return Ok(None);
        }
        self.history.stale = 0;
        for (name, value) in &self.headers {
            headers.insert(name, value.clone());
        }
        self.require(|wanted| headers.contains_key(wanted.header))?;

        let request = http::Request::builder().method(self.method.as_str()).uri(self.uri.clone());
        let mut request = request.body(body).map_err(|cause| Error::invalid(cause.to_string()))?;
        *request.headers_mut() = headers;
        Ok(Some(request))
    }

    fn require(&self, has: impl Fn(&Credential) -> bool) -> Result<(), Error> {
        let given =
            |wanted: &Credential| self.headers.iter().any(|(name, _)| name == wanted.header);
        match self.endpoint.auth.iter().find(|c| c.required && !has(c) && !given(c)) {
            Some(Credential { name, .. }) => {
                Err(Error::new(ErrorKind::Unauthorized, format!("the client has no {name}")))
            }
            None => Ok(()),
        }
    }

    fn limits(&self, headers: &HeaderMap) -> Headers {
        let api = self.client.api();
        if api.hosts[self.host].limit_headers {
            headers::limits(api, headers, || self.client.now())
        } else {
            Headers::default()
        }
    }

    fn accept(
        &mut self,
        head: Parts,
        body: Result<Bytes, Error>,
        rest: Body,
        sent: &HeaderMap,
    ) -> Ended {
        let Parts { status, headers, .. } = head;
        let is_page = |body: &[u8]| {
            !self.wants_html(sent)
                && (self.is_stream && headers::is_html(&headers) || is_markup(body))
        };
        let error = match body {
            Ok(body) if is_page(&body) => web_page().with(|error| error.body = Some(body)),
            Ok(body) => return Ended::Success(Success { status, headers, body, rest }),
            Err(error) => error,
        };
        self.history.uncertain = true;
        Ended::Failed(
            error.with(|error| (error.status, error.headers) = (Some(status), Some(headers))),
        )
    }

    fn reject(
        &mut self,
        head: Parts,
        body: &[u8],
        sent: HeaderMap,
        limits: Headers,
        permit: &mut Permit,
    ) -> Ended {
        let Parts { status, headers, .. } = head;
        let said = ErrorBody::parse(body, &self.secrets_in(&sent));
        let named_in_body = said.wait.is_some();
        let reason = status.canonical_reason().unwrap_or("the request failed");
        // Callers take these two for the API's word on their login, which a proxy's page is not.
        let is_page = matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
            && !self.wants_html(&sent)
            && (is_markup(body) || body.is_empty() && headers::is_html(&headers));
        let error = if is_page {
            web_page()
        } else {
            Error::new(ErrorKind::of_status(status), said.message.as_deref().unwrap_or(reason))
        };
        let error = error.with(|error| {
            error.status = Some(status);
            error.code = said.code;
            error.field_errors = said.field_errors;
            error.wait = said.wait.max(headers::retry_after(&headers, self.client.now()));
            error.headers = Some(headers);
            error.body = Some(said.text.into());
        });
        match status {
            StatusCode::TOO_MANY_REQUESTS => {
                let Rung { pause, repeat } =
                    Rung::of(permit.retry_delays(), self.history.refusals as usize, error.wait());
                let code = error.code().map(str::to_owned);
                let named_wait = error.wait();
                permit.refuse(Refusal { limits, pause, named_wait, named_in_body, code });
                Ended::Refused { error, repeat }
            }
            StatusCode::UNAUTHORIZED => Ended::Unauthorized { error, sent },
            _ => {
                self.history.uncertain |= status.is_server_error();
                Ended::Failed(error)
            }
        }
    }

    fn wants_html(&self, sent: &HeaderMap) -> bool {
        self.is_raw() && sent.get(ACCEPT).is_some_and(|accept| accept != JSON)
    }

    /// The request's secrets: those of its values, and the tokens and cookies in its headers.
    fn secrets_in(&self, sent: &HeaderMap) -> Vec<Secret> {
        let sensitive = sent.values().filter(|value| value.is_sensitive());
        let in_headers = sensitive
            .filter_map(|value| value.to_str().ok())
            .flat_map(|value| value.split(';'))
            .filter_map(|piece| piece.trim_end_matches('=').rsplit([' ', '=']).next());
        self.secrets.iter().cloned().chain(in_headers.map(Secret::from)).collect()
    }

    fn timed_out(&self) -> Error {
        Error::new(ErrorKind::Timeout, format!("no whole reply came within {:?}", self.timeout))
    }
}

/// The body decides, as some servers label any text as HTML.
fn is_markup(body: &[u8]) -> bool {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii_start().starts_with(b"<")
}

fn web_page() -> Error {
    Error::new(ErrorKind::WebPage, "a web page came in place of the reply")
}

async fn read(body: &mut Body, limit: usize) -> Result<Bytes, Error> {
    let broke = |cause| Error::new(ErrorKind::Network, "the reply broke off").with_source(cause);
    let (mut chunks, mut size) = (Vec::new(), 0);
    while let Some(chunk) = body.try_next().await.map_err(broke)? {
        size += chunk.len();
        if size > limit {
            return Err(Error::new(
                ErrorKind::TooLarge,
                format!("the reply is over {limit} bytes"),
            ));
        }
        chunks.push(chunk);
    }
    // Most replies arrive in one piece, which needs no copy.
    Ok(if let [whole] = chunks.as_slice() { whole.clone() } else { chunks.concat().into() })
}
