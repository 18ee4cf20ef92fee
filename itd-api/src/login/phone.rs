//! Signing in by phone, which is also how an account is made.

use itd_runtime::{Error, ErrorKind, Secret};

use super::Login;
use crate::auth;
use crate::models::{
    AcceptedConsent, CaptchaKind, Consent, ConsentBundle, PhoneCall, PhoneDelivery,
    PhoneSignInResult, SolvedCaptcha,
};

/// A sign-in by phone that waits for the person to accept the site's documents.
#[derive(Debug)]
#[must_use = "no code is sent until the documents are accepted"]
pub struct PhoneConsent {
    login: Login,
    phone: String,
    consent: Consent,
}

/// A sign-in that waits for proof of the number. Dropping it abandons the flow.
#[derive(Debug)]
#[must_use = "nothing happens until the number is proved"]
pub struct PhoneCode {
    flow: PhoneFlow,
    delivery: PhoneDelivery,
}

/// How a sign-in stands once its number is proved.
#[derive(Debug)]
#[must_use = "the server may want the account's password"]
#[non_exhaustive]
pub enum PhoneSignIn {
    /// The client is signed in. A new account needs `users().create_profile` next.
    Done,
    /// The account has a password.
    NeedsPassword(PhonePassword),
}

/// A sign-in by phone that waits for the account's password. Dropping it abandons the flow.
#[derive(Debug)]
#[must_use = "nothing happens until the password is given"]
pub struct PhonePassword {
    flow: PhoneFlow,
}

#[derive(Debug)]
struct PhoneFlow {
    login: Login,
    phone: String,
    token: Secret,
}

impl Login {
    /// Begins a sign-in by phone, by fetching the documents that the person must accept. A number
    /// that has no account gets a new one. The present login stays until the new one is complete.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::InvalidInput`] unless `number` is a `+` and 7 to 15 digits, between which spaces,
    /// hyphens and brackets may stand. Otherwise the server's.
    pub async fn phone(&self, number: &str) -> Result<PhoneConsent, Error> {
        let phone = international(number).ok_or_else(|| {
            let rule = "a phone number is a `+`, the country code and the rest, as in +79991234567";
            Error::new(ErrorKind::InvalidInput, rule)
        })?;
        let consent = self.auth().phone().consent().await?;
        Ok(PhoneConsent { login: self.clone(), phone, consent })
    }
}

fn international(number: &str) -> Option<String> {
    let number = number.replace(|c: char| c.is_whitespace() || "-()".contains(c), "");
    let digits = number.strip_prefix('+')?;
    let is_valid = (7..=15).contains(&digits.len()) && digits.bytes().all(|b| b.is_ascii_digit());
    is_valid.then_some(number)
}

impl PhoneConsent {
    /// The sentence and the documents to show.
    pub fn terms(&self) -> &ConsentBundle {
        &self.consent.bundle
    }

    /// Tells the server that the person accepts the [`terms`](Self::terms), and has a code sent.
    /// Call it only once they have said so, with a captcha token that they have obtained.
    ///
    /// Costs two requests, as the server is first asked which captcha it uses.
    ///
    /// # Errors
    ///
    /// The server's, such as for a captcha token that it refuses or a consent that has expired.
    pub async fn accept(&self, captcha_token: &str) -> Result<PhoneCode, Error> {
        let Self { login, phone, consent } = self;
        let provider = match login.auth().captcha_provider().await {
            Ok(captcha) => captcha.provider,
            Err(error) if error.kind() == ErrorKind::NotFound => CaptchaKind::Cloudflare,
            Err(error) => return Err(error),
        };
        let captcha = SolvedCaptcha::new(provider, captcha_token.trim());
        let legal = AcceptedConsent::new(consent.protocol_version, &consent.context_token);
        let mut delivery = login.auth().phone().start(phone, captcha, legal).await?;
        Ok(PhoneCode { flow: PhoneFlow::new(login, phone, delivery.flow_token.take())?, delivery })
    }
}

impl PhoneCode {
    /// How the code was sent. With `reverse_only` there is none: use [`start_call`](Self::start_call).
    pub fn delivery(&self) -> &PhoneDelivery {
        &self.delivery
    }

    /// Proves the number with the code.
    ///
    /// # Errors
    ///
    /// After the code `OTP_INVALID`, try another; after `INVALID_FLOW_TOKEN`, start again.
    /// [`ErrorKind::Storage`] if the login cannot be stored.
    pub async fn verify(&self, code: &str) -> Result<PhoneSignIn, Error> {
        let PhoneFlow { phone, token, .. } = &self.flow;
        self.flow.proved(self.flow.calls().verify(phone, token, code.trim()).await?).await
    }

    /// Has the code sent again, which may change the [`delivery`](Self::delivery).
    ///
    /// # Errors
    ///
    /// The server's.
    pub async fn resend(&mut self) -> Result<(), Error> {
        self.delivery = self.flow.calls().resend(&self.flow.phone, &self.flow.token).await?;
        Ok(())
    }

    /// Asks for a number that the person can call from theirs, in place of entering a code.
    ///
    /// # Errors
    ///
    /// The server's.
    pub async fn start_call(&self) -> Result<PhoneCall, Error> {
        self.flow.calls().reverse_start(&self.flow.phone, &self.flow.token).await
    }

    /// Asks how the call stands.
    ///
    /// # Errors
    ///
    /// The server's.
    pub async fn call(&self) -> Result<PhoneCall, Error> {
        self.flow.calls().reverse_status(&self.flow.phone, &self.flow.token).await
    }

    /// Proves the number with a call whose state is `Confirmed`.
    ///
    /// # Errors
    ///
    /// The server's. [`ErrorKind::Storage`] if the login cannot be stored.
    pub async fn finish_call(&self) -> Result<PhoneSignIn, Error> {
        let PhoneFlow { phone, token, .. } = &self.flow;
        self.flow.proved(self.flow.calls().reverse_complete(phone, token).await?).await
    }
}

impl PhonePassword {
    /// Signs in with the account's password.
    ///
    /// # Errors
    ///
    /// The server's. [`ErrorKind::Storage`] if the login cannot be stored.
    pub async fn verify(&self, password: &str) -> Result<(), Error> {
        let PhoneFlow { login, phone, token } = &self.flow;
        self.flow.calls().password(phone, token, password).await?;
        login.save().await
    }

    /// Replaces a forgotten password, and signs in.
    ///
    /// # Errors
    ///
    /// The server's. [`ErrorKind::Storage`] if the login cannot be stored.
    pub async fn reset(&self, new_password: &str) -> Result<(), Error> {
        let PhoneFlow { login, phone, token } = &self.flow;
        self.flow.calls().reset_password(phone, token, new_password).await?;
        login.save().await
    }
}

impl PhoneFlow {
    fn new(login: &Login, phone: &str, token: Option<Secret>) -> Result<Self, Error> {
        let missing = || Error::new(ErrorKind::Decode, "the reply has no token to go on with");
        Ok(Self {
            login: login.clone(),
            phone: phone.to_owned(),
            token: token.ok_or_else(missing)?,
        })
    }

    fn calls(&self) -> auth::phone::Resource {
        self.login.auth().phone()
    }

    async fn proved(&self, reply: PhoneSignInResult) -> Result<PhoneSignIn, Error> {
        match (reply.access_token, reply.step.as_deref()) {
            (Some(_), _) => self.login.save().await.map(|()| PhoneSignIn::Done),
            (None, Some("password")) => {
                let flow = Self::new(&self.login, &self.phone, reply.flow_token)?;
                Ok(PhoneSignIn::NeedsPassword(PhonePassword { flow }))
            }
            (None, _) => Err(Error::new(
                ErrorKind::Decode,
                "the reply has neither an access token nor a step that this release knows",
            )),
        }
    }
}
