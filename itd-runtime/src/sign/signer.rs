//! All that a call has to do with credentials.

use std::sync::Arc;

use http::{HeaderMap, Request, StatusCode};
use itd_limiter::Charge;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::credentials::{self, SentToken};
use super::{Session, SessionCall, secrets};
use crate::describe::{Destination, Plan, WaitBudget};
use crate::error::Secrets;
use crate::table::Credential;
use crate::{Body, Client, Error, ErrorKind};

/// Signs the requests of one call.
#[derive(Clone)]
pub(crate) struct Signer {
    /// The view of the user whose call it is.
    pub client: Client,
}

/// What signing has put in a request.
pub(crate) struct Signature {
    /// A token ran out while the call waited, so the call should be prepared again.
    pub is_stale: bool,
    pub secrets: Secrets,
    renewable: Vec<SentToken>,
}

impl Signer {
    /// A token among the call's own headers makes it that user's call.
    pub(crate) fn new(client: &Client, plan: &Plan) -> Self {
        Self { client: credentials::caller(client, plan.auth(), &plan.headers) }
    }

    /// Fails before any wait if a credential is missing or cannot be sent.
    pub(crate) fn check(&self, plan: &Plan) -> Result<(), Error> {
        credentials::check(&self.client, plan)?;
        match self.session(plan) {
            // Its cookie may be the credential, which only signing will show.
            Some(_) => Ok(()),
            None => self.require(plan, &HeaderMap::new()),
        }
    }

    /// Adds to a charge whose ceilings and counters it counts against.
    pub(crate) fn identify(&self, charge: Charge) -> Charge {
        self.client.identify_charge(charge)
    }

    /// Renews the tokens that are due. The call holds no slot meanwhile, so a renewal may make calls.
    pub(crate) async fn prepare(
        &self,
        plan: &Plan,
        budget: &WaitBudget,
        closed: &CancellationToken,
    ) -> Result<(), Error> {
        if let Some(session) = self.session(plan) {
            session.load().await?;
        }
        for (renewer, usage) in credentials::due(&self.client, plan) {
            // Boxed, so that a call that only waits stays small.
            Box::pin(wait_for(renewer.renew(usage, budget), budget, closed)).await?;
        }
        Ok(())
    }

    /// Adds the credentials as they are now, and then the call's own headers, which replace them.
    pub(crate) fn sign(
        &self,
        plan: &Plan,
        request: &mut Request<Body>,
    ) -> Result<Signature, Error> {
        let headers = request.headers_mut();
        let added = credentials::sign(&self.client, plan, headers)?;
        if let Some(session) = self.session(plan) {
            session.add_headers(self.session_call(plan), headers);
        }
        for (name, value) in &plan.headers {
            headers.insert(name, value.clone());
        }
        let secrets = secrets::of(&self.client, plan, headers, &added);
        *request.uri_mut() = credentials::with_keys(&plan.uri, &added.keys)?;
        Ok(Signature { is_stale: added.is_stale, secrets, renewable: added.renewable })
    }

    /// Fails if a required credential is neither in `headers`, nor the call's own, nor the client's.
    pub(crate) fn require(&self, plan: &Plan, headers: &HeaderMap) -> Result<(), Error> {
        let is_missing = |credential: &&Credential| {
            credential.required
                && !headers.contains_key(credential.header)
                && self.client.credential(credential.name).is_none()
                && !credentials::is_given(plan, credential)
        };
        let missing = plan.endpoint.auth.iter().find(is_missing);
        match missing.filter(|_| plan.destination == Destination::Signed) {
            Some(Credential { name, .. }) => {
                Err(Error::new(ErrorKind::Unauthorized, format!("the client has no {name}")))
            }
            None => Ok(()),
        }
    }

    /// Sees the head of the reply to a request with this signature.
    pub(crate) fn observe(
        &self,
        plan: &Plan,
        signature: &Signature,
        status: StatusCode,
        headers: &HeaderMap,
    ) {
        if let Some(session) = self.session(plan) {
            session.read_headers(self.session_call(plan), headers);
        }
        if status.is_success() {
            for sent in &signature.renewable {
                sent.renewer.accept(credentials::usage(&self.client, plan, sent.credential));
            }
        }
    }

    /// Replaces every token of a request that drew a 401, as the server does not say which it means.
    /// Returns whether there is another to try.
    pub(crate) async fn recover(
        &self,
        plan: &Plan,
        rejected: &Signature,
        error: &Error,
        budget: &WaitBudget,
        closed: &CancellationToken,
    ) -> Result<bool, Error> {
        let mut has_another = false;
        for sent in &rejected.renewable {
            let usage = credentials::usage(&self.client, plan, sent.credential);
            let recovery = sent.renewer.recover(usage, &sent.secret, error, budget);
            has_another |= wait_for(recovery, budget, closed).await?;
        }
        Ok(has_another)
    }

    /// Two hosts may share a URL, but not a session.
    fn session(&self, plan: &Plan) -> Option<&Arc<dyn Session>> {
        self.client.session().filter(|_| plan.destination == Destination::Signed && plan.host == 0)
    }

    fn session_call<'a>(&'a self, plan: &'a Plan) -> SessionCall<'a> {
        let Plan { endpoint, uri, headers, .. } = plan;
        SessionCall { client: &self.client, endpoint, uri, headers }
    }
}

/// The wait counts against `max_wait`, and ends if the client is closed. The renewal goes on.
async fn wait_for<T>(
    renewal: impl Future<Output = Result<T, Error>>,
    budget: &WaitBudget,
    closed: &CancellationToken,
) -> Result<T, Error> {
    let start = Instant::now();
    let outcome = closed.run_until_cancelled(renewal).await;
    budget.spend_since(start);
    outcome.ok_or_else(Error::closed)?
}
