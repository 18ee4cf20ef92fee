//! The lines in which [chains](crate::Chain) wait. The limiter sees only a chain's current call, so
//! the calls that are still to come are counted here.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use http::HeaderValue;
use itd_limiter::Charge;
use tokio::sync::Notify;

use super::Demand;
use crate::request::Overrides;
use crate::table::Endpoint;
use crate::{Client, Draft, Error, Priority, lock};

/// A call that is yet to be made.
pub(crate) struct Intent {
    client: Client,
    endpoint: &'static Endpoint,
    host: usize,
    params: Vec<(&'static str, String)>,
    demand: Demand,
}

impl Intent {
    pub(crate) fn new(client: &Client, draft: &Draft, options: &Overrides) -> Result<Self, Error> {
        Ok(Self {
            client: client.clone(),
            endpoint: draft.endpoint,
            host: client.host_of(draft.endpoint)?,
            params: draft.params.clone(),
            demand: Demand::new(&client.life()?.limiter, client, draft, options),
        })
    }

    pub(crate) fn charge(&self) -> Charge {
        self.demand.charge(&self.client, self.endpoint, self.host, &self.params)
    }
}

/// So many calls with each charge.
type Charges = Vec<(Charge, usize)>;

#[derive(Default, Clone)]
pub(crate) struct Lines(Arc<Mutex<HashMap<Name, Line>>>);

/// Which chains wait for each other.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Name {
    owner: Owner,
    /// The credentials among a call's own headers, which make it another account's.
    credentials: Vec<HeaderValue>,
    operation: &'static str,
    priority: Priority,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Owner {
    Account(String),
    /// The address of an authenticator, which may learn its account only with its first call.
    Authenticator(usize),
}

impl Owner {
    /// The owner of a client's new lines, and the one that it had before its account was known.
    fn of(client: &Client) -> [Self; 2] {
        let address = client.authenticator().map(|it| std::ptr::from_ref(it).addr());
        let account = Some(client.account()).filter(|it| !it.is_empty() || address.is_none());
        let unknown = Self::Authenticator(address.unwrap_or(0));
        [account.map_or(unknown.clone(), Self::Account), unknown]
    }
}

/// It is never empty.
struct Line {
    /// A step and the last call of its first chain, which stand for those of all.
    intents: Arc<[Intent; 2]>,
    /// By order of arrival.
    chains: BTreeMap<u64, Waiter>,
}

struct Waiter {
    /// The calls that it has yet to begin, the last included.
    calls: usize,
    turn: Arc<Notify>,
}

impl Line {
    /// The steps and the last calls that its first `chains` have yet to begin.
    fn to_come(&self, chains: usize) -> (Arc<[Intent; 2]>, [usize; 2]) {
        let calls = self.chains.values().take(chains).filter_map(|it| it.calls.checked_sub(1));
        let counts =
            calls.fold([0, 0], |[all, lasts], steps| [steps.saturating_add(all), lasts + 1]);
        (self.intents.clone(), counts)
    }
}

impl Lines {
    /// Puts a chain of `steps` and a last call at the end of its line.
    pub(crate) fn join(&self, intents: [Intent; 2], steps: usize, options: &Overrides) -> Place {
        let intents = Arc::new(intents);
        let Intent { client, endpoint, demand, .. } = &intents[1];
        let own = endpoint.auth.iter().filter_map(|it| options.headers.get(it.header));
        let [name, earlier] = Owner::of(client).map(|owner| Name {
            owner,
            credentials: own.clone().cloned().collect(),
            operation: endpoint.id,
            priority: demand.priority,
        });

        let mut lines = lock(&self.0);
        let name = if lines.contains_key(&earlier) { earlier } else { name };
        let new = || Line { intents: intents.clone(), chains: BTreeMap::new() };
        let chains = &mut lines.entry(name.clone()).or_insert_with(new).chains;
        let number = chains.last_key_value().map_or(0, |(last, _)| last + 1);
        let turn = Arc::new(Notify::new());
        chains.insert(number, Waiter { calls: steps.saturating_add(1), turn: turn.clone() });
        Place { lines: self.clone(), name, number, turn }
    }

    /// The calls of waiting chains that would leave before the end of `plan`: those of the client's
    /// own account, and those of others.
    pub(crate) fn waiting_before(
        &self,
        client: &Client,
        plan: &[(Intent, usize)],
    ) -> (Charges, Charges) {
        let owners = Owner::of(client);
        let is_own = |name: &Name| owners.contains(&name.owner) && name.credentials.is_empty();
        let planned = |name: &Name| {
            let behind = plan.iter().filter(|(it, _)| it.demand.priority <= name.priority);
            let alike = behind.filter(|(it, _)| it.endpoint.id == name.operation);
            alike.map(|(_, calls)| *calls).fold(0, usize::saturating_add)
        };
        let (mut own, mut others) = (Vec::new(), Vec::new());
        let lines = lock(&self.0);
        let longest = |wanted: &Name| {
            let alike = owners.clone().map(|owner| Name { owner, ..wanted.clone() });
            alike.iter().filter_map(|name| Some(lines.get(name)?.chains.len())).sum::<usize>()
        };
        for (name, line) in lines.iter() {
            match planned(name) {
                0 => {}
                _ if is_own(name) => own.push(line.to_come(usize::MAX)),
                // Lines take turns, so another gets no further than ours.
                calls => others.push(line.to_come(calls.saturating_add(longest(name)))),
            }
        }
        drop(lines);
        (charges(own), charges(others))
    }
}

/// It asks authenticators, so no lock may be held.
fn charges(lines: impl IntoIterator<Item = (Arc<[Intent; 2]>, [usize; 2])>) -> Charges {
    let each = lines
        .into_iter()
        .flat_map(|(intents, counts)| [0, 1].map(|index| (intents[index].charge(), counts[index])));
    each.collect()
}

/// A chain's place in its line. Dropping it lets the next chain begin.
pub(crate) struct Place {
    lines: Lines,
    name: Name,
    number: u64,
    turn: Arc<Notify>,
}

impl Place {
    /// Waits until the chains before it have ended.
    pub(crate) async fn turn(&self) {
        let is_first = |line: &mut Line| line.chains.keys().next() == Some(&self.number);
        while self.in_line(is_first) == Some(false) {
            self.turn.notified().await;
        }
    }

    /// Notes that the limiter now knows of one more of its calls.
    pub(crate) fn begin_call(&self) {
        self.in_line(|line| {
            line.chains.entry(self.number).and_modify(|it| it.calls = it.calls.saturating_sub(1));
        });
    }

    /// The calls that are still to come, of this chain and of those before it.
    pub(crate) fn to_come(&self) -> Charges {
        charges(self.in_line(|line| line.to_come(line.chains.range(..=self.number).count())))
    }

    fn in_line<T>(&self, look: impl FnOnce(&mut Line) -> T) -> Option<T> {
        lock(&self.lines.0).get_mut(&self.name).map(look)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut lines = lock(&self.lines.0);
        let Some(line) = lines.get_mut(&self.name) else { return };
        line.chains.remove(&self.number);
        match line.chains.values().next() {
            Some(first) => first.turn.notify_one(),
            None => {
                // The line holds a client, whose end may run the user's code.
                let _ended = lines.remove(&self.name);
                drop(lines);
            }
        }
    }
}
