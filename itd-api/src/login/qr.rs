//! Signing in by a QR code that the mobile app scans.

use std::time::Duration;

use futures_util::StreamExt;
use itd_runtime::typed::EventStream;
use itd_runtime::{Error, ErrorKind, Secret};
use tokio::time::{Instant, sleep, timeout_at};

use super::Login;
use crate::auth;
use crate::models::{QrLoginClaim, QrLoginStart, QrLoginStatus, QrLoginStreamEvent};

/// A code's life if the server states none, and a bound on what it may state.
const USUAL_LIFE: u64 = 90;
const LONGEST_LIFE: u64 = 3600;
const POLL: Duration = Duration::from_secs(2);
/// A stream may be open and yet stuck in a proxy's buffer, so the server is asked this often anyway.
const POLL_BESIDE_STREAM: Duration = Duration::from_secs(10);

/// A sign-in by QR code. Dropping it abandons the flow.
#[derive(Debug)]
#[must_use = "draw the payload, then call `next`"]
pub struct QrLogin {
    login: Login,
    start: QrLoginStart,
    ends: Instant,
    updates: Updates,
    captcha: Option<Secret>,
    last: Option<QrStep>,
}

/// How the client learns that the code was scanned or approved.
#[derive(Debug)]
enum Updates {
    Unopened,
    Stream(EventStream<QrLoginStreamEvent>),
    Polling,
}

/// A change in a sign-in by QR code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum QrStep {
    /// The app has scanned the code, and its user has yet to approve.
    Scanned,
    /// The server wants a captcha token: call [`QrLogin::set_captcha`], then go on.
    NeedsCaptcha,
    /// The client is signed in. Final.
    SignedIn,
    /// The app's user refused. Final.
    Rejected,
    /// The code ran out. Final.
    Expired,
}

impl Login {
    /// Starts a sign-in by QR code. The present login stays in use until the new one is complete.
    ///
    /// # Errors
    ///
    /// The server's, or [`ErrorKind::Storage`] if the store cannot be used.
    pub async fn qr(&self) -> Result<QrLogin, Error> {
        let start = self.auth().qr_start().await?;
        let ends = end_in(start.expires_in)
            .unwrap_or_else(|| Instant::now() + Duration::from_secs(USUAL_LIFE));
        Ok(QrLogin {
            login: self.clone(),
            start,
            ends,
            updates: Updates::Unopened,
            captcha: None,
            last: None,
        })
    }
}

impl QrLogin {
    /// The text to draw as the code.
    pub fn payload(&self) -> &str {
        self.start.payload.expose()
    }

    /// How long the code has left.
    pub fn expires_in(&self) -> Duration {
        self.ends.saturating_duration_since(Instant::now())
    }

    /// Gives the captcha token that [`QrStep::NeedsCaptcha`] asks for.
    pub fn set_captcha(&mut self, token: impl Into<Secret>) {
        self.captcha = Some(token.into());
    }

    /// Waits for the next change. A final step is returned again by every later call.
    ///
    /// Follows the server's event stream, and polls every 2 s if that fails or ends.
    ///
    /// # Errors
    ///
    /// The server's refusals, and a network or server fault that lasts until the code runs out.
    /// [`ErrorKind::Storage`] if the login cannot be stored.
    pub async fn next(&mut self) -> Result<QrStep, Error> {
        if let Some(end @ (QrStep::SignedIn | QrStep::Rejected | QrStep::Expired)) = self.last {
            return Ok(end);
        }
        loop {
            let hint = if self.last == Some(QrStep::NeedsCaptcha) && self.captcha.is_some() {
                None
            } else {
                self.wait().await
            };
            let step = match hint {
                Some(QrLoginStatus::Scanned) => Some(QrStep::Scanned),
                Some(QrLoginStatus::Rejected) => Some(QrStep::Rejected),
                _ => self.ask().await?,
            };
            if let Some(step) = step.filter(|&step| step != QrStep::Scanned || self.last.is_none())
            {
                self.last = Some(step);
                if step == QrStep::SignedIn {
                    self.login.save().await?;
                }
                return Ok(step);
            }
        }
    }

    /// Waits until there is reason to ask the server, and returns what the stream said, if anything.
    async fn wait(&mut self) -> Option<QrLoginStatus> {
        let until = self.ends.min(Instant::now() + POLL_BESIDE_STREAM);
        if let Updates::Unopened = self.updates {
            let opening = self.login.auth().qr_stream(&self.start.qr_id, &self.start.claim_token);
            let opened = timeout_at(until, opening.timeout(self.expires_in())).await;
            self.updates =
                opened.ok().and_then(Result::ok).map_or(Updates::Polling, Updates::Stream);
        }
        let Updates::Stream(events) = &mut self.updates else {
            sleep(POLL.min(self.expires_in())).await;
            return None;
        };
        while let Some(event) = timeout_at(until, events.next()).await.ok()? {
            // An event that cannot be read is skipped, and any other error ends the stream.
            let Ok(event) = event else { continue };
            self.ends = end_in(event.data.expires_in).unwrap_or(self.ends);
            match event.data.status {
                QrLoginStatus::Pending => {}
                QrLoginStatus::Scanned => return Some(QrLoginStatus::Scanned),
                verdict => {
                    self.updates = Updates::Polling;
                    return Some(verdict);
                }
            }
        }
        self.updates = Updates::Polling;
        None
    }

    async fn ask(&mut self) -> Result<Option<QrStep>, Error> {
        let claim = match self.claim().await {
            Ok(claim) => claim,
            Err(error) if error.code() == Some("QR_EXPIRED") => return Ok(Some(QrStep::Expired)),
            Err(error) if is_outage(&error) && !self.expires_in().is_zero() => return Ok(None),
            Err(error) => return Err(error),
        };
        self.ends = end_in(claim.expires_in).unwrap_or(self.ends);
        Ok(match claim.status {
            _ if claim.access_token.is_some() => Some(QrStep::SignedIn),
            QrLoginStatus::Rejected => Some(QrStep::Rejected),
            _ if self.expires_in().is_zero() => Some(QrStep::Expired),
            QrLoginStatus::CaptchaRequired => Some(QrStep::NeedsCaptcha),
            QrLoginStatus::Scanned => Some(QrStep::Scanned),
            _ => None,
        })
    }

    async fn claim(&mut self) -> Result<QrLoginClaim, Error> {
        let QrLoginStart { qr_id, claim_token, .. } = &self.start;
        // A captcha token works once, so it is kept for the claim that needs it.
        let Some(captcha) = self.captcha.take_if(|_| self.last == Some(QrStep::NeedsCaptcha))
        else {
            return self.login.auth().qr_claim(qr_id, claim_token).await;
        };
        let fields = [("qrId", qr_id.as_str()), ("claimToken", claim_token.expose())];
        self.login.with_captcha::<auth::QrClaim>(&fields, captcha.expose()).await
    }
}

fn end_in(seconds: Option<i64>) -> Option<Instant> {
    let seconds = u64::try_from(seconds?).unwrap_or(0).min(LONGEST_LIFE);
    Some(Instant::now() + Duration::from_secs(seconds))
}

fn is_outage(error: &Error) -> bool {
    matches!(
        error.kind(),
        ErrorKind::Network | ErrorKind::Timeout | ErrorKind::Server | ErrorKind::WebPage
    )
}
