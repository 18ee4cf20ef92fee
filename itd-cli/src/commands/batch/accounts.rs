//! The accounts that lines name. They wait in the same queues, each under its own ceilings.

use std::collections::BTreeMap;

use itd_api::login::DEFAULT_ACCOUNT;
use itd_api::{Error, ItdAccounts, ItdClient};

use crate::failure::invalid;
use crate::settings::Settings;

/// Each has a client until the batch ends.
const MAX_NAMED: usize = 1000;

pub(in crate::commands) struct Accounts {
    /// For lines that name none.
    pub own: ItdClient,
    all: ItdAccounts,
    /// Whether `own` has the default login's name and a token that may be another user's.
    hides_default: bool,
    named: BTreeMap<String, (usize, ItdClient)>,
}

impl Accounts {
    pub(in crate::commands) fn new(settings: &Settings) -> Result<Self, Error> {
        let (all, own) = settings.accounts()?;
        let hides_default = !settings.tokens()?.is_empty();
        Ok(Self { own, all, hides_default, named: BTreeMap::new() })
    }

    /// The account's client, and a number that stands for it.
    pub(super) fn get(&mut self, name: Option<&str>) -> Result<(usize, ItdClient), Error> {
        let Some(name) = name else { return Ok((0, self.own.clone())) };
        if let Some(known) = self.named.get(name) {
            return Ok(known.clone());
        }
        if self.hides_default && name == DEFAULT_ACCOUNT {
            return Err(invalid(
                "ITD_ACCESS_TOKEN or ITD_REFRESH_TOKEN hides the account \"default\"; unset it",
            ));
        }
        if self.named.len() == MAX_NAMED {
            return Err(invalid(format!("a batch can name at most {MAX_NAMED} accounts")));
        }
        let new = (self.named.len() + 1, self.all.get(name)?);
        Ok(self.named.entry(name.to_owned()).or_insert(new).clone())
    }

    pub(in crate::commands) fn clients(&self) -> impl Iterator<Item = &ItdClient> {
        self.named.values().map(|(_, client)| client).chain([&self.own])
    }
}
