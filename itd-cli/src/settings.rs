//! The options and variables that every command shares, and the client that they describe.

use clap::Args;
use itd_api::login::{DEFAULT_ACCOUNT, LoginEvent};
use itd_api::{Error, ItdAccounts, ItdClient, ItdClientBuilder, StateDir};
use itd_proxy::command::{PacingArgs, home};
pub(crate) use itd_proxy::command::{one_of, period, variable};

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

    #[command(flatten)]
    pub pacing: PacingArgs,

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
        self.tokens()?.give_to(self.builder()?).build()
    }

    /// The stored logins, and among them the one that [`client`](Self::client) would be.
    pub(crate) fn accounts(&self) -> Result<(ItdAccounts, ItdClient), Error> {
        let accounts = ItdAccounts::new(self.builder()?);
        let tokens = self.tokens()?;
        let name = self.account.as_deref().unwrap_or(DEFAULT_ACCOUNT);
        let own = accounts.add(name, |builder| tokens.give_to(builder))?;
        Ok((accounts, own))
    }

    pub(crate) fn tokens(&self) -> Result<Tokens, Error> {
        // A token that was left in the environment must not act under another account's name.
        if self.account.is_some() {
            return Ok(Tokens::default());
        }
        Ok(Tokens {
            access: variable("ITD_ACCESS_TOKEN")?,
            refresh: variable("ITD_REFRESH_TOKEN")?,
        })
    }

    /// A client that knows the stored logins only.
    pub(crate) fn client_without_tokens(&self) -> Result<ItdClient, Error> {
        self.builder()?.build()
    }

    fn builder(&self) -> Result<ItdClientBuilder, Error> {
        let home = StateDir::new(&home()?)?;
        let limits = self.pacing.options()?.on_event(stderr::delayed);
        // A state folder would bring its own quota store.
        let builder = match limits.has_store() {
            true => ItdClient::builder().state_dir(home.path()),
            false => ItdClient::builder().login_store(home.logins()),
        };
        let mut builder = builder.rate_limit(limits).on_login_event(announce);
        if let Some(url) = variable("ITD_BASE_URL")? {
            builder = builder.base_url(url);
        }
        if let Some(url) = variable("ITD_STATUS_URL")? {
            builder = builder.status_url(url);
        }
        if let Some(name) = &self.account {
            builder = builder.account_name(name);
        }
        if let Some(max_wait) = self.pacing.max_wait {
            builder = builder.max_wait(max_wait);
        }
        Ok(builder)
    }
}

/// The tokens in the environment.
#[derive(Default)]
pub(crate) struct Tokens {
    access: Option<String>,
    refresh: Option<String>,
}

impl Tokens {
    pub(crate) fn is_empty(&self) -> bool {
        self.access.is_none() && self.refresh.is_none()
    }

    /// The builder takes a blank token for none.
    fn give_to(self, builder: ItdClientBuilder) -> ItdClientBuilder {
        builder
            .access_token(self.access.unwrap_or_default())
            .refresh_token(self.refresh.unwrap_or_default())
    }
}

/// Tells the user of a wait for the login. Its failures come through the log.
fn announce(event: &LoginEvent) {
    if let LoginEvent::WaitingForLock = event {
        stderr::note("Waiting for the login's lock. A process that holds it may be suspended.");
    }
}
