//! `itd login --phone`.

use std::time::Duration;

use itd_api::login::{PhoneCode, PhoneSignIn};
use itd_api::models::{ConsentBundle, PhoneCallState, PhoneChannel};
use itd_api::{Error, ErrorKind, ItdClient};

use super::until_right;
use crate::failure::{Failure, invalid};
use crate::terminal::{stderr, stdin};

/// Leaves most of the `auth` bucket free.
const POLL: Duration = Duration::from_secs(4);

pub(super) async fn run(itd: &ItdClient, number: &str) -> Result<(), Failure> {
    let consent = itd.login().phone(number).await?;
    show(consent.terms());
    let answer = stdin::line("Do you accept these documents? Type yes or no.").await?;
    if !["yes", "y", "да"].contains(&answer.trim().to_lowercase().as_str()) {
        return Err(invalid("the documents were not accepted, so no code was sent").into());
    }
    let flow = consent.accept(&stdin::secret("captcha token").await?).await?;
    let proved = match flow.delivery().reverse_only {
        true => by_call(&flow).await?,
        false => by_code(&flow).await?,
    };
    match proved {
        PhoneSignIn::Done => {
            // Only a hint depends on the answer, and the login is stored already.
            if itd.auth().check().await.is_ok_and(|account| account.profile_required) {
                stderr::say(
                    "The account needs a profile: itd call users.createProfile username=… displayName=…",
                );
            }
            Ok(())
        }
        PhoneSignIn::NeedsPassword(step) => {
            until_right("password", "INVALID_CREDENTIALS", async |it| step.verify(it).await).await
        }
        _ => Err(Error::new(ErrorKind::Unauthorized, "the server wants an unknown step").into()),
    }
}

fn show(terms: &ConsentBundle) {
    stderr::say(&terms.text.iter().map(|piece| piece.text.as_str()).collect::<String>());
    for document in &terms.documents {
        stderr::say(&format!("  {} of {}: {}", document.slug, document.version, document.url));
    }
    stderr::say("A number that has no account gets a new one.");
}

async fn by_code(flow: &PhoneCode) -> Result<PhoneSignIn, Failure> {
    let channel = match flow.delivery().channel {
        Some(PhoneChannel::Sms) => " by SMS",
        Some(PhoneChannel::Push) => " by a push message",
        Some(PhoneChannel::VoiceCall) => " by a voice call",
        Some(PhoneChannel::MissedCall) => " by a missed call",
        _ => "",
    };
    let digits = flow.delivery().code_length.map(|digits| format!(" of {digits} digits"));
    stderr::say(&format!("A code{} comes{channel}.", digits.unwrap_or_default()));
    until_right("code", "OTP_INVALID", async |code| flow.verify(code).await).await
}

async fn by_call(flow: &PhoneCode) -> Result<PhoneSignIn, Failure> {
    let mut call = flow.start_call().await?;
    let mut shown = None;
    loop {
        match call.state {
            PhoneCallState::Confirmed => return Ok(flow.finish_call().await?),
            PhoneCallState::Preparing | PhoneCallState::Waiting => {}
            state => {
                let message = format!("the call did not prove the number: {state}");
                return Err(Error::new(ErrorKind::Unauthorized, message).into());
            }
        }
        if let Some(number) = call.phone.filter(|number| shown.as_ref() != Some(number)) {
            stderr::say(&format!("Call {number} from your phone."));
            shown = Some(number);
        }
        tokio::time::sleep(POLL).await;
        call = flow.call().await?;
    }
}
