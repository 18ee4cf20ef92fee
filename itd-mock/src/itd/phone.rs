//! Signing in and up by phone.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::ItdMock;
use super::refusal::Refusal;
use super::sessions::grant;
use super::sign_in::{Code, NewPassword, check_code, check_password};
use super::wire::{Answer, body, ok};
use super::world::{Id, World, new_id};
use crate::call::Call;

const CONSENT_TOKEN: &str = "consent-of-the-mock";

#[derive(Default)]
pub(super) struct Phones {
    /// Each flow's number and stage, by flow token.
    flows: HashMap<Id, (String, Stage)>,
    pub(super) need_call: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Unproved,
    Calling,
    Called,
    Password,
}

const BEFORE_PROOF: &[Stage] = &[Stage::Unproved, Stage::Calling, Stage::Called];

/// What names a flow.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Step {
    phone: String,
    flow_token: Id,
}

/// Whether a request on a route that e-mail shares is a step of a phone's flow.
pub(super) fn is_step(call: &Call) -> bool {
    body::<Step>(call).is_ok()
}

impl World {
    fn by_phone(&self, phone: &str) -> Option<Id> {
        Some(self.accounts.values().find(|account| account.phone == phone)?.id.clone())
    }

    /// The flow that a request continues, which must be at one of `stages`.
    fn phone_flow(&mut self, call: &Call, stages: &[Stage]) -> Result<(Step, &mut Stage), Refusal> {
        let step: Step = body(call)?;
        match self.phones.flows.get_mut(&step.flow_token) {
            Some((phone, stage)) if *phone == step.phone && stages.contains(stage) => {
                Ok((step, stage))
            }
            _ => Err(Refusal::bad_request("INVALID_FLOW_TOKEN", "Start again")),
        }
    }

    fn begin_phone_flow(&mut self, phone: String, stage: Stage) -> Id {
        let token = new_id();
        self.phones.flows.insert(token.clone(), (phone, stage));
        token
    }

    fn delivery(&self, flow_token: Option<Id>) -> Answer {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Delivery {
            #[serde(skip_serializing_if = "Option::is_none")]
            flow_token: Option<Id>,
            channel: &'static str,
            code_length: usize,
            retry_in: u32,
            reverse_only: bool,
        }

        let code_length = ItdMock::OTP.len();
        let reverse_only = self.phones.need_call;
        ok(Delivery { flow_token, channel: "sms", code_length, retry_in: 0, reverse_only })
    }

    fn proved(&mut self, call: &Call, Step { phone, flow_token }: Step) -> Answer {
        self.phones.flows.remove(&flow_token);
        let id = match self.by_phone(&phone) {
            Some(id) => id,
            None => {
                let id = self.add_account(phone.clone(), String::new())?;
                let account = &mut self.accounts[&id];
                account.phone = std::mem::take(&mut account.email);
                id
            }
        };
        if self.accounts[&id].password.is_empty() {
            return grant(call, &self.log_in(id));
        }
        let token = self.begin_phone_flow(phone, Stage::Password);
        ok(json!({ "step": "password", "flowToken": token }))
    }

    /// The flow and the account of a request at the password step.
    fn password_step(&mut self, call: &Call) -> Result<(Id, Id), Refusal> {
        let (step, _) = self.phone_flow(call, &[Stage::Password])?;
        let account = self.by_phone(&step.phone).ok_or(Refusal::not_found("No such account"))?;
        Ok((step.flow_token, account))
    }
}

pub(super) fn consent(_: &mut World, _: &Call) -> Answer {
    let document = |slug| {
        let url = format!("https://example.com/{slug}");
        json!({ "scope": "social", "slug": slug, "version": "2026-01-01", "url": url })
    };
    ok(json!({
        "protocolVersion": 1,
        "contextToken": CONSENT_TOKEN,
        "bundle": {
            "flow": "phone_entry",
            "documents": [document("terms"), document("privacy")],
            "text": [
                { "text": "By going on you accept the " },
                { "text": "terms", "document": "terms" },
                { "text": " and the " },
                { "text": "privacy policy", "document": "privacy" },
            ],
        },
    }))
}

/// Any captcha token passes.
pub(super) fn start(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Start {
        phone: String,
        captcha: Captcha,
        legal: Legal,
    }

    #[derive(Deserialize)]
    struct Captcha {
        provider: String,
        token: String,
    }

    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Legal {
        context_token: String,
    }

    let Start { phone, captcha, legal } = body(call)?;
    if captcha.provider.is_empty() || captcha.token.is_empty() {
        return Err(Refusal::Schema("body"));
    }
    if phone.strip_prefix('+').is_none_or(|digits| digits.parse::<u64>().is_err()) {
        return Err(Refusal::invalid("Not a phone number"));
    }
    if legal.context_token != CONSENT_TOKEN {
        return Err(Refusal::invalid("The documents were not accepted"));
    }
    let token = world.begin_phone_flow(phone, Stage::Unproved);
    world.delivery(Some(token))
}

/// Resuming a flow tells the same.
pub(super) fn resend(world: &mut World, call: &Call) -> Answer {
    world.phone_flow(call, BEFORE_PROOF)?;
    world.delivery(None)
}

pub(super) fn verify(world: &mut World, call: &Call) -> Answer {
    let (step, _) = world.phone_flow(call, BEFORE_PROOF)?;
    if world.phones.need_call {
        return Err(Refusal::invalid("This number must be proved by a call"));
    }
    check_code(&body::<Code>(call)?.otp)?;
    world.proved(call, step)
}

pub(super) fn start_call(world: &mut World, call: &Call) -> Answer {
    *world.phone_flow(call, BEFORE_PROOF)?.1 = Stage::Calling;
    ok(json!({ "state": "waiting", "phone": "+70000000000", "expiresIn": 300 }))
}

/// The user has always called by the time that the client asks.
pub(super) fn call_status(world: &mut World, call: &Call) -> Answer {
    let (_, stage) = world.phone_flow(call, BEFORE_PROOF)?;
    if *stage == Stage::Unproved {
        return ok(json!({ "state": "not_started", "phone": null }));
    }
    *stage = Stage::Called;
    ok(json!({ "state": "confirmed", "phone": null }))
}

pub(super) fn finish_call(world: &mut World, call: &Call) -> Answer {
    let (step, _) = world.phone_flow(call, &[Stage::Called])?;
    world.proved(call, step)
}

pub(super) fn password(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Password {
        password: String,
    }

    let (flow, id) = world.password_step(call)?;
    if world.accounts[&id].password != body::<Password>(call)?.password {
        return Err(Refusal::unauthorized("INVALID_CREDENTIALS", "Wrong password"));
    }
    world.phones.flows.remove(&flow);
    grant(call, &world.log_in(id))
}

pub(super) fn reset_password(world: &mut World, call: &Call) -> Answer {
    let ((flow, id), NewPassword { new_password }) = (world.password_step(call)?, body(call)?);
    check_password(&new_password)?;
    world.phones.flows.remove(&flow);
    world.accounts[&id].password = new_password;
    world.sessions.revoke(&id, None);
    grant(call, &world.log_in(id))
}
