//! Signing in, signing up and resetting a password by e-mail.

use std::collections::BTreeMap;

use itd_runtime::typed::Request;
use itd_runtime::{CallOptions, Draft, Error, ErrorKind, Secret};

use super::Login;
use crate::auth;

/// The captcha's field on a server that does not say.
const USUAL_CAPTCHA_FIELD: &str = "turnstileToken";

/// How a sign-in with a password stands.
#[derive(Debug)]
#[must_use = "the server may want a mailed code"]
#[non_exhaustive]
pub enum SignIn {
    /// The client is signed in.
    Done,
    /// The server has mailed a code.
    NeedsCode(EmailCode),
}

/// A sign-in or sign-up that waits for a mailed code. Dropping it abandons the flow.
#[derive(Debug)]
#[must_use = "nothing happens until the code is verified"]
pub struct EmailCode {
    flow: EmailFlow,
    password: Secret,
}

/// A password reset that waits for a mailed code. Dropping it abandons the flow.
#[derive(Debug)]
#[must_use = "nothing happens until the reset is finished"]
pub struct PasswordReset {
    flow: EmailFlow,
}

#[derive(Debug)]
struct EmailFlow {
    login: Login,
    email: String,
    token: Secret,
}

impl Login {
    /// Signs in with a password and a captcha token that the caller has obtained.
    ///
    /// Costs two requests, as the server is first asked which captcha it uses. The present login
    /// stays in use until the new one is complete.
    ///
    /// # Errors
    ///
    /// The server's, such as the code `INVALID_CREDENTIALS`. [`ErrorKind::Storage`] if the login
    /// cannot be stored.
    pub async fn sign_in(
        &self,
        email: &str,
        password: &str,
        captcha_token: &str,
    ) -> Result<SignIn, Error> {
        let fields = [("email", email), ("password", password)];
        let reply = self.with_captcha::<auth::SignIn>(&fields, captcha_token).await?;
        match (reply.access_token, reply.flow_token) {
            (Some(_), _) => self.save().await.map(|()| SignIn::Done),
            (None, Some(token)) => Ok(SignIn::NeedsCode(EmailCode {
                flow: self.flow(email, token),
                password: password.into(),
            })),
            (None, None) => Err(Error::new(
                ErrorKind::Decode,
                "the reply has neither an access token nor a flow token",
            )),
        }
    }

    /// Registers an account. After [`EmailCode::verify`], give it a profile with `users().create_profile`.
    ///
    /// # Errors
    ///
    /// The server's, such as for a password that breaks its rules.
    #[deprecated = "the server answers `EMAIL_SIGNUP_DISABLED`; accounts are made with `phone`"]
    pub async fn sign_up(
        &self,
        email: &str,
        password: &str,
        captcha_token: &str,
    ) -> Result<EmailCode, Error> {
        let fields = [("email", email), ("password", password)];
        let reply = self.with_captcha::<auth::SignUp>(&fields, captcha_token).await?;
        Ok(EmailCode { flow: self.flow(email, reply.flow_token), password: password.into() })
    }

    /// Has the server mail a code for setting a new password.
    ///
    /// # Errors
    ///
    /// The server's, such as for a captcha token that it refuses.
    pub async fn reset_password(
        &self,
        email: &str,
        captcha_token: &str,
    ) -> Result<PasswordReset, Error> {
        let reply =
            self.with_captcha::<auth::ForgotPassword>(&[("email", email)], captcha_token).await?;
        Ok(PasswordReset { flow: self.flow(email, reply.flow_token) })
    }

    fn flow(&self, email: &str, token: Secret) -> EmailFlow {
        EmailFlow { login: self.clone(), email: email.to_owned(), token }
    }

    /// Makes a call that carries a captcha token. The server names the token's field and may name
    /// a new one, which the typed request could not hold.
    pub(super) async fn with_captcha<R: Request>(
        &self,
        fields: &[(&str, &str)],
        captcha: &str,
    ) -> Result<R::Output, Error> {
        let field = match self.auth().captcha_provider().await {
            Ok(provider) => provider.field,
            Err(error) if error.kind() == ErrorKind::NotFound => USUAL_CAPTCHA_FIELD.to_owned(),
            Err(error) => return Err(error),
        };
        let body: BTreeMap<&str, &str> =
            [(field.as_str(), captcha.trim())].into_iter().chain(fields.iter().copied()).collect();
        let mut draft = Draft::new(R::ENDPOINT);
        draft.json(&body);
        for &value in body.values() {
            draft.conceal(&value.into());
        }
        R::decode(&self.client.execute(draft, CallOptions::default()).await?)
    }
}

impl EmailFlow {
    async fn resend(&self) -> Result<(), Error> {
        self.login.auth().resend_otp(&self.email, &self.token).await.map(drop)
    }
}

impl EmailCode {
    /// Signs in with the mailed code.
    ///
    /// # Errors
    ///
    /// After the code `OTP_INVALID`, try another; after `INVALID_FLOW_TOKEN`, start again.
    /// [`ErrorKind::Storage`] if the login cannot be stored.
    pub async fn verify(&self, code: &str) -> Result<(), Error> {
        let EmailFlow { login, email, token } = &self.flow;
        login.auth().verify_otp(email, &self.password, code.trim(), token).await?;
        login.save().await
    }

    /// Has the code mailed again.
    ///
    /// # Errors
    ///
    /// The server's.
    pub async fn resend(&self) -> Result<(), Error> {
        self.flow.resend().await
    }
}

impl PasswordReset {
    /// Sets the new password. This does not sign in.
    ///
    /// # Errors
    ///
    /// After the code `OTP_INVALID`, try another; after `INVALID_FLOW_TOKEN`, start again.
    pub async fn finish(&self, code: &str, new_password: &str) -> Result<(), Error> {
        let EmailFlow { login, email, token } = &self.flow;
        login.auth().reset_password(email, code.trim(), token, new_password).await.map(drop)
    }

    /// Has the code mailed again.
    ///
    /// # Errors
    ///
    /// The server's.
    pub async fn resend(&self) -> Result<(), Error> {
        self.flow.resend().await
    }
}
