//! The options that say how requests are paced.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use itd_limiter::{LocalStore, Options, Pacing, RedisStore};

use super::values::{config_error, duration, one_of, period, variable};
use crate::Error;

/// How requests are paced.
#[derive(clap::Args)]
#[expect(missing_debug_implementations, reason = "the store's URL may hold a password")]
pub struct PacingArgs {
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

    /// Where quota is shared: local, memory or a redis://, redis+cluster:// or redis+sentinel:// URL [default: local]
    // Checked later, as clap would repeat a wrong value with the password in it.
    #[arg(long, global = true, value_name = "STORE")]
    quota_store: Option<String>,

    /// The rate-limit window, for a mock with a short one
    #[arg(long, global = true, value_name = "TIME", value_parser = period)]
    pub window: Option<Duration>,
}

impl PacingArgs {
    /// The limiter's options, with its store.
    ///
    /// # Errors
    ///
    /// If the store is none that is known.
    pub fn options(&self) -> Result<Options, Error> {
        let mut options = Options::recommended().ceilings(!self.no_ceilings);
        if let Some(pacing) = self.pacing {
            options = options.pacing(pacing);
        }
        if let Some(window) = self.window {
            options = options.window(window);
        }
        let store = self.quota_store.clone().or(variable("ITD_QUOTA_STORE")?);
        match store.as_deref().unwrap_or("local") {
            "local" => Ok(options.store(LocalStore::new(home()?.join("quota.db")))),
            "memory" => Ok(options),
            url if url.contains("://") => Ok(options.store(RedisStore::new(url)?)),
            _ => Err(config_error("the quota store is one of local, memory and redis://HOST")),
        }
    }
}

/// The folder for what is kept between runs.
///
/// # Errors
///
/// If the user has none, and `ITD_HOME` is not set.
pub fn home() -> Result<PathBuf, Error> {
    let given = env::var_os("ITD_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
    let home = given.or_else(|| Some(dirs::data_local_dir()?.join("itd")));
    home.ok_or_else(|| config_error("there is no home folder; set ITD_HOME"))
}
