//! Signing up and in by e-mail, and passwords.

use serde::{Deserialize, Serialize};

use super::refusal::Refusal;
use super::sessions::grant;
use super::wire::{Answer, body, field, ok};
use super::world::{Id, World, new_id};
use super::{ItdMock, phone};
use crate::call::Call;

/// A flow that waits for a mailed code.
pub(super) struct Flow {
    email: String,
    goal: Goal,
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    SignUp,
    SignIn,
    Reset,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Captcha {
    turnstile_token: Option<String>,
    token: Option<String>,
}

#[derive(Deserialize)]
struct Credentials {
    email: String,
    password: String,
}

#[derive(Deserialize)]
pub(super) struct Email {
    pub(super) email: String,
}

/// What names a flow.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Step {
    email: String,
    flow_token: Id,
}

#[derive(Deserialize)]
pub(super) struct Code {
    pub(super) otp: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct NewPassword {
    pub(super) new_password: String,
}

/// Any captcha token passes.
pub(super) fn check_captcha(call: &Call) -> Result<(), Refusal> {
    let Captcha { turnstile_token, token } = body(call)?;
    let token = turnstile_token.or(token).filter(|token| !token.is_empty());
    token.map(drop).ok_or(Refusal::Schema("body"))
}

pub(super) fn check_code(code: &str) -> Result<(), Refusal> {
    (code == ItdMock::OTP).then_some(()).ok_or(Refusal::bad_request("OTP_INVALID", "Wrong code"))
}

pub(super) fn check_password(password: &str) -> Result<(), Refusal> {
    if (10..=128).contains(&password.len()) && password.bytes().all(|b| b.is_ascii_graphic()) {
        return Ok(());
    }
    let rule = "A password has 10 to 128 printable ASCII characters and no spaces";
    Err(Refusal::bad_request("INVALID_PASSWORD", rule))
}

impl World {
    pub(super) fn by_email(&self, email: &str) -> Option<Id> {
        let found =
            self.accounts.values().find(|account| account.email.eq_ignore_ascii_case(email));
        // An account that was made by phone has no address.
        Some(found.filter(|_| !email.is_empty())?.id.clone())
    }

    fn authenticate(&self, Credentials { email, password }: &Credentials) -> Result<Id, Refusal> {
        let id = self.by_email(email).filter(|id| self.accounts[id].password == *password);
        id.ok_or(Refusal::unauthorized("INVALID_CREDENTIALS", "Wrong e-mail or password"))
    }

    fn mail_code(&mut self, email: String, goal: Goal) -> Answer {
        let token = new_id();
        self.flows.insert(token.clone(), Flow { email, goal });
        ok(field("flowToken", token))
    }

    /// The goal of the flow that a request continues, which must be one of `goals`.
    fn goal(&self, step: &Step, goals: &[Goal]) -> Result<Goal, Refusal> {
        let flow = self.flows.get(&step.flow_token);
        let flow = flow.filter(|flow| flow.email == step.email && goals.contains(&flow.goal));
        Ok(flow.ok_or(Refusal::bad_request("INVALID_FLOW_TOKEN", "Start again"))?.goal)
    }
}

pub(super) fn captcha_provider(_: &mut World, _: &Call) -> Answer {
    #[derive(Serialize)]
    struct Provider {
        provider: &'static str,
        field: &'static str,
    }

    ok(Provider { provider: "cloudflare", field: "turnstileToken" })
}

pub(super) fn sign_up(world: &mut World, call: &Call) -> Answer {
    check_captcha(call)?;
    let Credentials { email, password } = body(call)?;
    if !email.contains('@') {
        return Err(Refusal::bad_request("INVALID_EMAIL", "Not an e-mail address"));
    }
    check_password(&password)?;
    world.check_email_is_free(&email)?;
    world.mail_code(email, Goal::SignUp)
}

pub(super) fn sign_in(world: &mut World, call: &Call) -> Answer {
    check_captcha(call)?;
    let credentials = body(call)?;
    let id = world.authenticate(&credentials)?;
    if world.accounts[&id].needs_otp {
        return world.mail_code(credentials.email, Goal::SignIn);
    }
    grant(call, &world.log_in(id))
}

pub(super) fn verify_otp(world: &mut World, call: &Call) -> Answer {
    if phone::is_step(call) {
        return phone::verify(world, call);
    }
    let (step, credentials): (Step, Credentials) = (body(call)?, body(call)?);
    let goal = world.goal(&step, &[Goal::SignUp, Goal::SignIn])?;
    check_code(&body::<Code>(call)?.otp)?;
    let id = if goal == Goal::SignUp {
        check_password(&credentials.password)?;
        world.add_account(credentials.email, credentials.password)?
    } else {
        world.authenticate(&credentials)?
    };
    world.flows.remove(&step.flow_token);
    grant(call, &world.log_in(id))
}

pub(super) fn resend_otp(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    struct Resent {
        message: &'static str,
        email: String,
    }

    if phone::is_step(call) {
        return phone::resend(world, call);
    }
    let step = body(call)?;
    world.goal(&step, &[Goal::SignUp, Goal::SignIn, Goal::Reset])?;
    ok(Resent { message: "The code was sent again", email: step.email })
}

pub(super) fn forgot_password(world: &mut World, call: &Call) -> Answer {
    check_captcha(call)?;
    world.mail_code(body::<Email>(call)?.email, Goal::Reset)
}

pub(super) fn reset_password(world: &mut World, call: &Call) -> Answer {
    let (step, NewPassword { new_password }): (Step, _) = (body(call)?, body(call)?);
    world.goal(&step, &[Goal::Reset])?;
    check_code(&body::<Code>(call)?.otp)?;
    check_password(&new_password)?;
    let id = world.by_email(&step.email).ok_or(Refusal::not_found("No such account"))?;
    world.flows.remove(&step.flow_token);
    world.accounts[&id].password = new_password;
    world.sessions.revoke(&id, None);
    ok(field("message", "The password was changed"))
}

pub(super) fn change_password(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Change {
        current_password: String,
        new_password: String,
    }

    let (me, change): (_, Change) = (world.account_of(call)?, body(call)?);
    if world.accounts[&me].password != change.current_password {
        return Err(Refusal::bad_request("INVALID_OLD_PASSWORD", "Wrong password"));
    }
    check_password(&change.new_password)?;
    world.accounts[&me].password = change.new_password;
    ok(field("message", "The password was changed"))
}
