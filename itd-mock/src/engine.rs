//! The one path of every request, however it arrived: read, record, fault, limits, answer.

use std::sync::Mutex;

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use itd_codegen::Blueprint;

use crate::call::Call;
use crate::clock::Clock;
use crate::fault::Effect;
use crate::limits::Limits;
use crate::record::Log;
use crate::routes::Routes;
use crate::script::{self, Blow, Dropped, Script};
use crate::signals::{Announcement, whole_seconds};
use crate::{lock, reply, sample, socket};

/// What a mock knows of one API beyond its spec. The defaults know nothing.
pub(crate) trait Backend: Send + Sync {
    /// The account behind the request's [`token`](Call::token), or `None` if that is no good.
    fn account(&self, call: &Call) -> Option<String> {
        let any = || call.route?.auth.iter().find_map(|auth| call.credential(&auth.credential));
        call.token().or_else(any)
    }

    /// The reply of a server beside the API, such as a CDN, to which no limit applies.
    fn answer_beside(&self, _call: &Call) -> Option<Response> {
        None
    }

    /// Whether a refusal of this request has the spec's wait and scope headers.
    fn explains_refusal(&self, _call: &Call) -> bool {
        true
    }

    /// The reply to an admitted request, or `None` to send the operation's sample.
    fn answer(&self, _call: &Call) -> Option<Response> {
        None
    }
}

impl Backend for () {}

pub(crate) struct Engine {
    pub(crate) name: String,
    pub(crate) clock: Clock,
    pub(crate) routes: Routes,
    pub(crate) limits: Mutex<Limits>,
    pub(crate) log: Mutex<Log>,
    pub(crate) script: Mutex<Script>,
    backend: Box<dyn Backend>,
}

impl Engine {
    pub(crate) fn new(spec: Blueprint, clock: Clock, backend: Box<dyn Backend>) -> Self {
        Self {
            name: spec.limits.name.clone(),
            clock,
            routes: Routes::new(spec.routes, spec.credentials),
            limits: Mutex::new(Limits::new(spec.limits, clock)),
            log: Mutex::default(),
            script: Mutex::default(),
            backend,
        }
    }

    pub(crate) async fn handle(
        &self,
        request: axum::extract::Request,
    ) -> Result<Response, Dropped> {
        let call = match Call::read(&self.routes, self.clock, request).await {
            Ok(call) => call,
            Err(status) => return Ok(status.into_response()),
        };
        let number = lock(&self.log).push(&call.request);
        let fault = lock(&self.script).pick(&call.request);
        let mut said = Announcement::default();
        let reply = match &fault {
            None => self.serve(&call, &mut said),
            Some(Blow { effect, after_write: false, .. }) => {
                effect.interrupt(&call).await?.unwrap_or_else(|| self.serve(&call, &mut said))
            }
            Some(Blow { effect, .. }) => {
                let reply = self.serve(&call, &mut said);
                let other = effect.interrupt(&call).await;
                other.map_err(|_| Dropped::InDoubt)?.unwrap_or(reply)
            }
        };
        let mut reply = said.amend_body(reply).await;
        let mut headers = said.headers;
        if let Some(blow) = fault {
            if let Effect::BadLimitHeaders = blow.effect {
                script::spoil(&mut headers, lock(&self.limits).reporter.header_names(), number);
            }
            headers.extend(blow.headers);
            reply = blow.effect.damage(reply).await;
        }
        reply.headers_mut().extend(headers);
        lock(&self.log).set_status(number, reply.status().as_u16());
        Ok(reply)
    }

    fn serve(&self, call: &Call, said: &mut Announcement) -> Response {
        let early = (self.backend.answer_beside(call))
            .or_else(|| self.refusal(call, said))
            .or_else(|| socket::refusal(call));
        if let Some(reply) = early {
            return reply;
        }
        let Some(route) = call.route else {
            return crate::oauth2::answer(call).unwrap_or_else(|| self.answer_by_route(call));
        };
        self.backend.answer(call).unwrap_or_else(|| sample::answer(call, route))
    }

    /// The spec says nothing of the reply to a request that is no operation.
    fn answer_by_route(&self, call: &Call) -> Response {
        if lock(&self.limits).has_route(call) {
            return reply::json(StatusCode::OK, serde_json::Map::new());
        }
        (StatusCode::NOT_FOUND, "NOT_FOUND").into_response()
    }

    /// Passes a call through the server's layers, outermost first. One that an inner layer turns
    /// down has still spent the quota of those before it.
    fn refusal(&self, call: &Call, said: &mut Announcement) -> Option<Response> {
        let account = self.backend.account(call);
        let mut limits = lock(&self.limits);
        let explained = self.backend.explains_refusal(call);
        limits.sweep();
        if let Err(refusal) = limits.charge_ceilings(call, None) {
            let message = "Over the address ceiling; a real server may block the address instead";
            let reply = reply::coded(StatusCode::TOO_MANY_REQUESTS, "ADDRESS_CEILING", message);
            return Some(limits.reporter.refuse(&refusal, explained, reply));
        }
        if let Err(refusal) = limits.charge_buckets(call, account.as_deref(), said) {
            let reply = reply::uncoded(StatusCode::TOO_MANY_REQUESTS, "Too Many Requests");
            return Some(limits.reporter.refuse(&refusal, explained, reply));
        }
        let mut required = call.route?.auth.iter().filter(|auth| auth.required);
        if required.any(|auth| call.credential(&auth.credential).is_none()) {
            return Some(reply::coded(StatusCode::UNAUTHORIZED, "UNAUTHORIZED", "No credential"));
        }
        if account.is_none() && call.token().is_some() {
            return Some(reply::uncoded(StatusCode::UNAUTHORIZED, "Invalid or expired token"));
        }
        let refusal = limits.charge_ceilings(call, Some(&account.unwrap_or_default())).err()?;
        Some(limits.reporter.refuse(
            &refusal,
            explained,
            reply::retry_after(whole_seconds(refusal.wait)),
        ))
    }
}
