//! Access tokens, and what can be read from them.

use std::time::Duration;

use itd_runtime::{Claims, Client, Secret};
use jiff::{SignedDuration, Timestamp};

/// How long before its end a token is replaced.
const MARGIN: Duration = Duration::from_secs(30);

/// When to replace a token and when it ends, by the local clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Expiry {
    pub(super) refresh_at: Timestamp,
    pub(super) expires_at: Timestamp,
}

impl Expiry {
    /// The end of a token of unknown age, which is only as right as the local clock.
    pub(super) fn of(token: &Secret) -> Option<Self> {
        let since_1970 = SignedDuration::try_from_secs_f64(Claims::of(token).expires_at()?).ok()?;
        let at = Timestamp::from_duration(since_1970).ok()?;
        Some(Self { refresh_at: at.checked_sub(MARGIN).ok()?, expires_at: at })
    }

    /// The end of a token that was issued just `now`.
    ///
    /// Only its lifetime is taken from the server, so a wrong local clock cannot make every new
    /// token look old. With no telling the lifetime, a 401 will show the end.
    pub(super) fn of_new(
        token: &Secret,
        now: Timestamp,
        server_time: Option<Timestamp>,
    ) -> Option<Self> {
        let claims = Claims::of(token);
        let server_time = server_time.unwrap_or(now).as_duration().as_secs_f64();
        let life = claims.expires_at()? - claims.issued_at().unwrap_or(server_time);
        let life = Duration::try_from_secs_f64(life).ok().filter(|life| life.as_secs() > 0)?;
        let expires_at = now.checked_add(life).ok()?;
        Some(Self { refresh_at: expires_at.checked_sub(MARGIN.min(life / 2)).ok()?, expires_at })
    }
}

/// An access token, with what was read from it.
#[derive(Debug, Clone)]
pub(super) struct AccessToken {
    pub(super) secret: Secret,
    pub(super) user: Option<String>,
    pub(super) expiry: Option<Expiry>,
}

impl AccessToken {
    pub(super) fn new(token: &Secret, expiry: Option<Expiry>) -> Self {
        Self { secret: token.clone(), user: Claims::of(token).subject(), expiry }
    }

    /// False only if it names another user.
    pub(super) fn may_be_of(&self, user: &str) -> bool {
        self.user.as_deref().is_none_or(|own| own == user)
    }

    pub(super) fn is_due(&self, now: Timestamp) -> bool {
        self.expiry.is_some_and(|expiry| expiry.refresh_at <= now)
    }

    pub(super) fn is_expired(&self, now: Timestamp) -> bool {
        self.expiry.is_some_and(|expiry| expiry.expires_at <= now)
    }
}

/// The client's time of day, which a mock may control.
pub(super) fn now(client: &Client) -> Timestamp {
    Timestamp::try_from(client.now()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::engine::general_purpose::URL_SAFE_NO_PAD;

    use super::*;

    fn token(json: &str) -> Secret {
        format!("e30.{}.signature", URL_SAFE_NO_PAD.encode(json)).into()
    }

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn a_new_token_lives_as_long_whatever_the_local_clock_says() {
        for now in [0, 5_000, 4_000_000_000] {
            let expected = Some(Expiry { refresh_at: at(now + 870), expires_at: at(now + 900) });
            assert_eq!(
                Expiry::of_new(&token(r#"{"iat":1000,"exp":1900}"#), at(now), None),
                expected
            );
            assert_eq!(
                Expiry::of_new(&token(r#"{"exp":1900}"#), at(now), Some(at(1000))),
                expected
            );
        }
    }

    #[test]
    fn a_new_token_is_never_due_at_once() {
        assert_eq!(Expiry::of_new(&token(r#"{"exp":1900}"#), at(5_000), None), None);
        assert_eq!(
            Expiry::of_new(&token(r#"{"iat":0,"exp":10}"#), at(0), None).unwrap().refresh_at,
            at(5)
        );
    }

    #[test]
    fn nonsense_has_no_expiry() {
        for json in
            ["", "[]", r#"{"exp":"soon"}"#, r#"{"exp":1e300}"#, r#"{"iat":1e300,"exp":-1e300}"#]
        {
            assert_eq!(Expiry::of(&token(json)), None, "{json}");
            assert_eq!(Expiry::of_new(&token(json), at(0), None), None, "{json}");
        }
        assert_eq!(AccessToken::new(&"demo".into(), None).user, None);
    }
}
