//! The options and variables that every command shares, and the client that they describe.

use std::env::{self, VarError};
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use itd_api::login::{DEFAULT_ACCOUNT, LoginEvent, LoginFile};
use itd_api::runtime::{LocalStore, RedisStore, UnknownName};
use itd_api::{
    Error, ErrorKind, ItdAccounts, ItdClient, ItdClientBuilder, Pacing, RateLimitOptions,
};
use itd_limiter::{Limiter, LimiterBuilder, Limits, Options};

use crate::terminal::stderr;

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub(crate) struct Settings {
    /// Print JSON in place of a table
    #[arg(long, global = true)]
    pub json: bool,

    /// Use the stored login of this name, whatever tokens the environment has
    #[arg(long, global = true, value_name = "NAME")]
    pub account: Option<String>,

    /// How calls are spread over time [default: adaptive]
    #[arg(long, global = true, value_name = "MODE", ignore_case = true)]
    #[arg(value_parser = one_of(Pacing::ALL))]
    pacing: Option<Pacing>,

    /// Fail a call that would wait longer than this, such as 3s or 10m
    #[arg(long, global = true, value_name = "TIME", value_parser = duration)]
    pub max_wait: Option<Duration>,

    /// Ignore the account and address limits that no header shows
    #[arg(long, global = true)]
    pub no_ceilings: bool,

    /// Where quota is shared: local, memory or redis://HOST [default: local]
    // Checked later, as clap would repeat a wrong value with the password in it.
    #[arg(long, global = true, value_name = "STORE")]
    quota_store: Option<String>,

    /// The rate-limit window, for a mock with a short one
    #[arg(long, global = true, value_name = "TIME", value_parser = period)]
    pub window: Option<Duration>,

    /// Show no progress and no waits
    #[arg(long, short, global = true)]
    pub quiet: bool,

    /// Log every reply and wait
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

impl Settings {
    /// A client that is signed in by the environment's tokens or a stored login.
    pub(crate) fn client(&self) -> Result<ItdClient, Error> {
        self.tokens()?(self.builder()?).build()
    }

    /// The stored logins, and among them the one that [`client`](Self::client) would be.
    pub(crate) fn accounts(&self) -> Result<(ItdAccounts, ItdClient), Error> {
        let accounts = ItdAccounts::new(self.builder()?);
        let own =
            accounts.add(self.account.as_deref().unwrap_or(DEFAULT_ACCOUNT), self.tokens()?)?;
        Ok((accounts, own))
    }

    /// What gives a builder the environment's tokens.
    fn tokens(&self) -> Result<impl FnOnce(ItdClientBuilder) -> ItdClientBuilder, Error> {
        // A token that was left in the environment must not act under another account's name.
        let token = |name| if self.account.is_none() { variable(name) } else { Ok(None) };
        let (access, refresh) = (token("ITD_ACCESS_TOKEN")?, token("ITD_REFRESH_TOKEN")?);
        Ok(|builder: ItdClientBuilder| {
            let builder = access.into_iter().fold(builder, ItdClientBuilder::access_token);
            refresh.into_iter().fold(builder, ItdClientBuilder::refresh_token)
        })
    }

    /// A client that knows the stored logins only.
    pub(crate) fn client_without_tokens(&self) -> Result<ItdClient, Error> {
        self.builder()?.build()
    }

    fn builder(&self) -> Result<ItdClientBuilder, Error> {
        let mut builder = ItdClient::builder()
            .rate_limit(self.rate_limit()?)
            .login_store(LoginFile::new(home()?.join("logins.json")))
            .on_login_event(announce);
        if let Some(url) = variable("ITD_BASE_URL")? {
            builder = builder.base_url(url);
        }
        if let Some(url) = variable("ITD_STATUS_URL")? {
            builder = builder.status_url(url);
        }
        if let Some(name) = &self.account {
            builder = builder.account_name(name);
        }
        if let Some(max_wait) = self.max_wait {
            builder = builder.max_wait(max_wait);
        }
        Ok(builder)
    }

    fn rate_limit(&self) -> Result<RateLimitOptions, Error> {
        let mut options =
            RateLimitOptions::recommended().ceilings(!self.no_ceilings).on_event(stderr::delayed);
        if let Some(pacing) = self.pacing {
            options = options.pacing(pacing);
        }
        if let Some(window) = self.window {
            options = options.window(window);
        }
        Ok(match self.quota_store()? {
            QuotaStore::Local(path) => options.store(LocalStore::new(path)),
            QuotaStore::Memory => options,
            QuotaStore::Redis(url) => options.store(RedisStore::new(&url)?),
        })
    }

    /// A bare limiter that paces as the client does, and shares its quota.
    pub(crate) fn limiter(&self, limits: Limits) -> Result<LimiterBuilder, Error> {
        let pacing = self.pacing.unwrap_or(Pacing::Adaptive);
        let mut options = Options::default().pacing(pacing).ceilings(!self.no_ceilings);
        options.window = self.window;
        let builder = Limiter::builder(limits).options(options);
        Ok(match self.quota_store()? {
            QuotaStore::Local(path) => builder.store(LocalStore::new(path)),
            QuotaStore::Memory => builder,
            QuotaStore::Redis(url) => builder.store(
                itd_limiter::RedisStore::new(&url).map_err(|fault| config(fault.to_string()))?,
            ),
        })
    }

    fn quota_store(&self) -> Result<QuotaStore, Error> {
        let store = self.quota_store.clone().or(variable("ITD_QUOTA_STORE")?);
        match store.as_deref().unwrap_or("local") {
            "local" => Ok(QuotaStore::Local(home()?.join("quota.db"))),
            "memory" => Ok(QuotaStore::Memory),
            url if url.contains("://") => Ok(QuotaStore::Redis(url.to_owned())),
            _ => Err(config("the quota store is one of local, memory and redis://HOST")),
        }
    }
}

enum QuotaStore {
    Local(PathBuf),
    Memory,
    Redis(String),
}

/// Tells the user of a wait for the login. Its failures come through the log.
fn announce(event: &LoginEvent) {
    if let LoginEvent::WaitingForLock = event {
        stderr::note("Waiting for the login's lock. A process that holds it may be suspended.");
    }
}

/// A variable's text. A blank one counts as unset.
pub(crate) fn variable(name: &str) -> Result<Option<String>, Error> {
    match env::var(name) {
        Ok(text) => Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty())),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(config(format!("{name} is not UTF-8"))),
    }
}

fn home() -> Result<PathBuf, Error> {
    let given = env::var_os("ITD_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    given
        .or_else(|| Some(dirs::data_local_dir()?.join("itd")))
        .ok_or_else(|| config("there is no home folder; set ITD_HOME"))
}

pub(crate) fn config(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Config, message)
}

/// Takes the name of one of `values`, and lists them in help and completions.
pub(crate) fn one_of<T>(values: &[T]) -> impl TypedValueParser<Value = T> + use<T>
where
    T: Display + FromStr<Err = UnknownName> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(values.iter().map(T::to_string)).try_map(|name| name.parse())
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let signed = text.parse::<jiff::SignedDuration>().ok();
    signed
        .and_then(|signed| signed.try_into().ok())
        .ok_or("write a time with its unit, such as 0s, 500ms, 3s, 10m or 2h")
}

/// A [`duration`] after which something repeats.
pub(crate) fn period(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|time| !time.is_zero()).ok_or("the time must be above zero")
}
