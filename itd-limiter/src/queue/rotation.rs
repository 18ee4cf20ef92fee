//! The accounts whose calls of one priority wait in a bucket. They are served in rotation, one call
//! each, so that one user's backlog holds up no other user.
//!
//! Thousands of accounts may wait, so what is asked for each call is kept in an index.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::time::Instant;

use super::lanes::{Lanes, Waiter};
use crate::admission::{Claim, Class, Key, Place};
use crate::counter::Ticket;

#[derive(Default)]
pub(super) struct Rotation {
    accounts: BTreeMap<Key, Account>,
    last_position: u64,
    /// The accounts that have an open lane, by their position.
    open: BTreeMap<u64, Key>,
    /// The calls in open lanes, and their units of the bucket.
    open_calls: i64,
    open_units: i64,
    /// For each account, when the next of its closed lanes opens, and its first deadline.
    openings: BTreeSet<(Instant, Key)>,
    deadlines: BTreeSet<(Instant, Key)>,
}

struct Account {
    position: u64,
    lanes: Lanes,
}

impl Rotation {
    pub(super) fn is_empty(&self) -> bool {
        self.accounts.is_empty()
    }

    pub(super) fn lanes_of(&self, account: &str) -> Option<&Lanes> {
        Some(&self.accounts.get(account)?.lanes)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Key, &Lanes)> {
        self.accounts.iter().map(|(name, account)| (name, &account.lanes))
    }

    /// Adds a call. An account that had none goes last.
    pub(super) fn push(&mut self, class: Arc<Class>, place: Place, waiter: Waiter) -> Arc<Class> {
        let name = class.account.clone();
        let known = self.take(&name).map(|(_, account)| account);
        let mut account = known
            .unwrap_or_else(|| Account { position: self.next_position(), lanes: Lanes::default() });
        let class = account.lanes.push(class, place, waiter);
        self.put(name, account);
        class
    }

    /// Takes out a call that is granted, and puts its account last.
    pub(super) fn serve(&mut self, account: &str, place: Place) -> Option<Waiter> {
        let (name, mut account) = self.take(account)?;
        let waiter = account.lanes.remove(place);
        account.position = self.next_position();
        self.put(name, account);
        waiter
    }

    /// Changes an account's lanes, if it has any.
    pub(super) fn edit<T>(
        &mut self,
        account: &str,
        change: impl FnOnce(&mut Lanes) -> T,
    ) -> Option<T> {
        let (name, mut account) = self.take(account)?;
        let result = change(&mut account.lanes);
        self.put(name, account);
        Some(result)
    }

    pub(super) fn edit_all(&mut self, mut change: impl FnMut(&mut Lanes)) {
        for account in self.accounts.keys().cloned().collect::<Vec<_>>() {
            self.edit(&account, &mut change);
        }
    }

    /// Opens the lanes whose time has come.
    pub(super) fn open_due(&mut self, now: Instant) {
        while let Some((_, account)) = self.openings.first().filter(|(at, _)| *at <= now).cloned() {
            self.edit(&account, |lanes| lanes.reopen(|lane| lane.closed_until <= Some(now)));
        }
    }

    pub(super) fn opens_at(&self) -> Option<Instant> {
        Some(self.openings.first()?.0)
    }

    /// The accounts with a call that cannot wait `until` then.
    pub(super) fn expiring_before(&self, until: Instant) -> Vec<Key> {
        let expiring = self.deadlines.iter().take_while(|(deadline, _)| *deadline < until);
        expiring.map(|(_, account)| account.clone()).collect()
    }

    /// The next `most` calls: the first of each account, then the second of each, and so on.
    pub(super) fn claims(&self, most: usize, now: Instant) -> Vec<Claim> {
        // Each other account has at least one call before an account's second.
        let most_each = most.saturating_sub(self.open.len().saturating_sub(1)).max(1);
        let accounts = self.open.values().take(most).filter_map(|name| self.lanes_of(name));
        let mut calls: Vec<_> =
            accounts.flat_map(|lanes| lanes.first(most_each).into_iter().enumerate()).collect();
        calls.sort_by_key(|(rank, _)| *rank);

        let mut waiting_calls = self.open_calls;
        let mut waiting_units = self.open_units;
        let claims = calls.into_iter().take(most).map(|(_, (class, place, waiter))| {
            let claim = Claim {
                class: class.clone(),
                place,
                ticket: Ticket::random(),
                asks: class.asks(&waiter.amounts),
                waiting_calls,
                waiting_units,
                lease: waiter.lease,
                time_left: waiter.deadline.map(|at| at.saturating_duration_since(now)),
            };
            waiting_calls -= 1;
            waiting_units -= waiter.units[0];
            claim
        });
        claims.collect()
    }

    fn next_position(&mut self) -> u64 {
        self.last_position += 1;
        self.last_position
    }

    /// Takes an account out, also of every index. It changes only between this and `put`.
    fn take(&mut self, account: &str) -> Option<(Key, Account)> {
        let (name, account) = self.accounts.remove_entry(account)?;
        self.open.remove(&account.position);
        for lane in account.lanes.open() {
            self.open_calls -= lane.total.calls;
            self.open_units -= lane.total.units_of(0);
        }
        if let Some(at) = account.lanes.opens_at() {
            self.openings.remove(&(at, name.clone()));
        }
        if let Some(at) = account.lanes.first_deadline() {
            self.deadlines.remove(&(at, name.clone()));
        }
        Some((name, account))
    }

    fn put(&mut self, name: Key, account: Account) {
        if account.lanes.is_empty() {
            return;
        }
        for lane in account.lanes.open() {
            self.open.insert(account.position, name.clone());
            self.open_calls += lane.total.calls;
            self.open_units += lane.total.units_of(0);
        }
        self.openings.extend(account.lanes.opens_at().map(|at| (at, name.clone())));
        self.deadlines.extend(account.lanes.first_deadline().map(|at| (at, name.clone())));
        self.accounts.insert(name, account);
    }
}
