//! Signing in by QR code, from both sides.

use std::time::Duration;

use futures_util::StreamExt;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::refusal::Refusal;
use super::sessions::with_cookies;
use super::sign_in::check_captcha;
use super::wire::{Answer, body, field, ok};
use super::world::{Id, World, new_id};
use crate::call::Call;
use crate::reply;

const LIFETIME: Duration = Duration::from_secs(90);

pub(super) struct Qr {
    claim_token: Id,
    secret: Id,
    requested_at: Timestamp,
    stage: Stage,
}

#[derive(Clone, PartialEq)]
pub(super) enum Stage {
    Pending,
    Scanned,
    /// By this account.
    Approved(Id),
    Rejected,
    Claimed,
}

impl Stage {
    fn status(&self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Scanned => "scanned",
            Self::Approved(_) | Self::Claimed => "approved",
            Self::Rejected => "rejected",
        }
    }

    fn is_verdict(&self) -> bool {
        !matches!(self, Self::Pending | Self::Scanned)
    }
}

/// What the side that shows the code knows.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Claim {
    qr_id: Id,
    claim_token: Id,
}

/// What the side that scans the code learns.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Scan {
    qr_id: Id,
    secret: Id,
}

impl Scan {
    pub(super) fn of_payload(payload: &str) -> Result<Self, Refusal> {
        let parts = payload.split_once("#i=").and_then(|(_, rest)| rest.split_once("&s="));
        let (id, secret) = parts.ok_or(Refusal::invalid("Not the payload of a QR code"))?;
        Ok(Self { qr_id: id.into(), secret: secret.into() })
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Progress {
    status: &'static str,
    expires_in: u64,
}

impl Qr {
    fn time_left(&self, now: Timestamp) -> Duration {
        LIFETIME.saturating_sub(now.duration_since(self.requested_at).unsigned_abs())
    }

    fn progress(&self, now: Timestamp) -> Progress {
        Progress { status: self.stage.status(), expires_in: self.time_left(now).as_secs() }
    }
}

fn already_used() -> Refusal {
    Refusal::bad_request("QR_ALREADY_USED", "The code has been used")
}

impl World {
    /// A code that is still live, for someone who `knows` one of its secrets.
    fn qr(&mut self, id: &Id, knows: impl FnOnce(&Qr) -> bool) -> Result<&mut Qr, Refusal> {
        let qr = self.qr_codes.get_mut(id).filter(|qr| !qr.time_left(self.now).is_zero());
        let qr = qr.ok_or(Refusal::bad_request("QR_EXPIRED", "The code has expired"))?;
        if !knows(qr) {
            return Err(Refusal::bad_request("QR_TOKEN_MISMATCH", "Wrong token for this code"));
        }
        if qr.stage == Stage::Claimed { Err(already_used()) } else { Ok(qr) }
    }

    /// Moves a code on, and tells its streams.
    pub(super) fn advance_qr(&mut self, scan: &Scan, stage: Stage) -> Result<(), Refusal> {
        let now = self.now;
        let is_verdict = stage.is_verdict();
        let qr = self.qr(&scan.qr_id, |qr| qr.secret == scan.secret)?;
        if qr.stage.is_verdict() {
            return Err(already_used());
        }
        if is_verdict && qr.stage == Stage::Pending {
            return Err(Refusal::bad_request("QR_NOT_SCANNED", "Scan the code first"));
        }
        if qr.stage == stage {
            return Ok(());
        }
        qr.stage = stage;
        let frame = reply::frame(None, &qr.progress(now));
        self.streams.send(&scan.qr_id, &frame);
        if is_verdict {
            self.streams.end(&scan.qr_id);
        }
        Ok(())
    }
}

pub(super) fn start(world: &mut World, _: &Call) -> Answer {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Started {
        qr_id: Id,
        claim_token: Id,
        payload: String,
        expires_in: u64,
        captcha_required: bool,
    }

    let qr_id = new_id();
    let claim_token = new_id();
    let secret = new_id();
    // Not the real site's address: a phone that scans the mock's code must not be sent there.
    let payload = format!("https://itd.invalid/qr#i={qr_id}&s={secret}");
    let requested_at = world.now;
    world.qr_codes.retain(|_, qr| !qr.time_left(requested_at).is_zero());
    let qr = Qr { claim_token: claim_token.clone(), secret, requested_at, stage: Stage::Pending };
    world.qr_codes.insert(qr_id.clone(), qr);
    let expires_in = LIFETIME.as_secs();
    let captcha_required = world.qr_needs_captcha;
    ok(Started { qr_id, claim_token, payload, expires_in, captcha_required })
}

pub(super) fn stream(world: &mut World, call: &Call) -> Answer {
    let (now, claim): (_, Claim) = (world.now, body(call)?);
    let qr = world.qr(&claim.qr_id, |qr| qr.claim_token == claim.claim_token)?;
    let first = reply::frame(None, &qr.progress(now));
    let is_verdict = qr.stage.is_verdict();
    let expiry = tokio::time::sleep(qr.time_left(now));
    let frames = world.streams.open(claim.qr_id.clone(), first);
    if is_verdict {
        world.streams.end(&claim.qr_id);
    }
    Ok(reply::events(frames.take_until(expiry)))
}

pub(super) fn claim(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Authorized<'a> {
        status: &'static str,
        access_token: &'a str,
    }

    let (now, claim): (_, Claim) = (world.now, body(call)?);
    let lacks_captcha = world.qr_needs_captcha && check_captcha(call).is_err();
    let qr = world.qr(&claim.qr_id, |qr| qr.claim_token == claim.claim_token)?;
    let Stage::Approved(account) = qr.stage.clone() else { return ok(qr.progress(now)) };
    if lacks_captcha {
        return ok(Progress { status: "captcha_required", ..qr.progress(now) });
    }
    qr.stage = Stage::Claimed;
    let login = world.log_in(account);
    let reply = ok(Authorized { status: "authorized", access_token: &login.access_token })?;
    Ok(with_cookies(call, &login, reply))
}

pub(super) fn scan(world: &mut World, call: &Call) -> Answer {
    let scan = body(call)?;
    world.advance_qr(&scan, Stage::Scanned)?;
    ok(field("requestedAt", world.qr_codes[&scan.qr_id].requested_at))
}

pub(super) fn approve(world: &mut World, call: &Call) -> Answer {
    world.advance_qr(&body(call)?, Stage::Approved(world.caller(call)?))?;
    ok(field("success", true))
}

pub(super) fn reject(world: &mut World, call: &Call) -> Answer {
    world.advance_qr(&body(call)?, Stage::Rejected)?;
    ok(field("success", true))
}
