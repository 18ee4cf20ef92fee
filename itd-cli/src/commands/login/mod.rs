//! `itd login`: the ways to a stored login. No secret is taken from the command line.

mod phone;

use std::path::PathBuf;

use console::style;
use itd_api::login::{Login, QrStep, SignIn};
use itd_api::{Error, ErrorKind, ItdClient};
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

use crate::failure::Failure;
use crate::terminal::{Table, printable, stderr, stdin, stdout, time};

#[derive(clap::Args)]
#[group(multiple = false)]
#[command(after_help = "Secrets are asked for without echo, or read from a pipe, one a line.")]
pub(crate) struct Args {
    /// Ask for the value of a browser's refresh_token cookie
    #[arg(long)]
    refresh_token: bool,

    /// Ask for this account's password, then a captcha token, then the mailed code if one is sent
    #[arg(long, value_name = "ADDRESS")]
    email: Option<String>,

    /// Show the site's documents to accept, then ask for a captcha token and the code sent to this
    /// number. A number that has no account gets one
    #[arg(long, value_name = "NUMBER")]
    phone: Option<String>,

    /// Copy the logins in a session file of the TypeScript package itd-api
    #[arg(long, value_name = "FILE")]
    import: Option<PathBuf>,
}

impl Args {
    pub(super) async fn run(self, itd: &ItdClient, json: bool) -> Result<(), Failure> {
        let login = itd.login();
        // A store that cannot be read is better found before the user has typed a password.
        login.status().await?;
        if let Some(file) = self.import {
            return import(&login, file, json).await;
        } else if let Some(email) = &self.email {
            by_password(&login, email).await?;
        } else if let Some(number) = &self.phone {
            phone::run(itd, number).await?;
        } else if self.refresh_token {
            login.with_refresh_token(stdin::secret("refresh token").await?).await?;
        } else {
            by_qr_code(&login).await?;
        }
        login.save().await?;

        let status = login.status().await?;
        if json {
            return stdout::json(&status).await;
        }
        stdout::line(format!("The account \"{}\" is signed in.", printable(&status.account))).await
    }
}

async fn by_password(login: &Login, email: &str) -> Result<(), Failure> {
    let password = stdin::secret("password").await?;
    let captcha = stdin::secret("captcha token").await?;
    let SignIn::NeedsCode(mailed) = login.sign_in(email, &password, captcha.trim()).await? else {
        return Ok(());
    };
    stderr::say(&format!("A code was mailed to {email}."));
    until_right("code", "OTP_INVALID", async |code| mailed.verify(code).await).await
}

/// Asks a person again after the error code `wrong`, as starting anew would take another captcha.
async fn until_right<T>(
    what: &str,
    wrong: &str,
    attempt: impl AsyncFn(&str) -> Result<T, Error>,
) -> Result<T, Failure> {
    loop {
        match attempt(&stdin::secret(what).await?).await {
            Err(error) if error.code() == Some(wrong) && stdin::is_terminal() => {
                stderr::say(error.message());
            }
            outcome => return Ok(outcome?),
        }
    }
}

async fn by_qr_code(login: &Login) -> Result<(), Failure> {
    let mut flow = login.qr().await?;
    stderr::say_raw(draw(flow.payload())?);
    let left = time(flow.expires_in());
    stderr::say(&format!("Scan this with the итд app within {left}. It holds {}", flow.payload()));
    loop {
        let refusal = match flow.next().await? {
            QrStep::SignedIn => return Ok(()),
            QrStep::Rejected => "the sign-in was rejected in the app",
            QrStep::Expired => "the QR code has expired",
            QrStep::NeedsCaptcha => {
                flow.set_captcha(stdin::secret("captcha token").await?.trim());
                continue;
            }
            _ => {
                stderr::say("Scanned. Approve the sign-in in the app.");
                continue;
            }
        };
        return Err(Error::new(ErrorKind::Unauthorized, refusal).into());
    }
}

/// Draws the light parts, which suits a dark terminal, and asks for one where colours are on.
fn draw(payload: &str) -> Result<String, Error> {
    let code = QrCode::with_error_correction_level(payload, EcLevel::L)
        .map_err(|cause| Error::new(ErrorKind::Decode, format!("cannot draw the code: {cause}")))?;
    let picture = code.render().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build();
    let line = |line| format!("{}\n", style(line).for_stderr().color256(231).on_color256(16));
    Ok(picture.lines().map(line).collect())
}

async fn import(login: &Login, file: PathBuf, json: bool) -> Result<(), Failure> {
    let logins = login.import(file).await?;
    if logins.is_empty() {
        return Err(Error::new(ErrorKind::Unauthorized, "the file holds no login").into());
    }
    stderr::note("Stop the program that used this file: the next refresh ends its login.");
    if json {
        return stdout::json(&logins).await;
    }
    let rows = logins.into_iter().map(|login| {
        let outcome = if login.stored { "imported" } else { "skipped: it is signed in already" };
        [login.account, login.origin, outcome.to_owned()]
    });
    Table::new(["ACCOUNT", "SERVER", "OUTCOME"], rows).print().await
}
