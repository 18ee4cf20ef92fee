//! `itd quota`: what the quota store knows. It makes no request.

use std::time::Duration;

use itd_api::{API, ItdClient, Operation, Quota, Scope};
use serde::Serialize;

use crate::failure::Failure;
use crate::operation;
use crate::terminal::{Table, seconds, stdout, time};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Show only the limits on this operation, and when its next call could leave
    operation: Option<String>,

    /// Estimate when the last of this many calls could leave
    #[arg(long, short = 'n', value_name = "N", requires = "operation", default_value_t = 1)]
    calls: usize,
}

#[derive(Serialize)]
struct Report {
    buckets: Vec<Entry>,
    ceilings: Vec<Entry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    estimate: Option<Estimate>,
}

#[derive(Serialize)]
struct Entry {
    name: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    scope: Option<Scope>,
    limit: u32,
    #[serde(serialize_with = "seconds")]
    window: Duration,
    available: u32,
    #[serde(serialize_with = "seconds")]
    wait: Duration,
}

#[derive(Serialize)]
struct Estimate {
    operation: &'static str,
    calls: usize,
    #[serde(serialize_with = "seconds")]
    wait: Duration,
}

impl Args {
    pub(super) async fn run(self, itd: &ItdClient, json: bool) -> Result<(), Failure> {
        let operation = self.operation.as_deref().map(operation::find).transpose()?;
        // An account's ceilings go by its user, whom the stored login names.
        itd.login().status().await?;

        let quotas = itd.quota().await;
        let shown = quotas.iter().filter(|quota| operation.is_none_or(|op| covers(quota, op)));
        let (buckets, ceilings) = shown.map(Entry::of).partition(|entry| entry.scope.is_none());
        let mut report = Report { buckets, ceilings, estimate: None };
        if let Some(operation) = operation {
            let wait = itd.estimate(operation, self.calls).await?;
            report.estimate = Some(Estimate { operation: operation.id(), calls: self.calls, wait });
        }
        if json { stdout::json(&report).await } else { report.print().await }
    }
}

fn covers(quota: &Quota, operation: Operation) -> bool {
    let endpoint = operation.endpoint();
    let first_host = API.hosts.first().map(|host| host.name);
    let host = endpoint.host.or(first_host);
    match quota.ceiling {
        None => host == first_host && quota.name == endpoint.bucket,
        Some(_) => {
            endpoint.ceilings.contains(&quota.name)
                || API.ceilings.iter().any(|other| other.name == quota.name && other.host == host)
        }
    }
}

impl Entry {
    fn of(&Quota { name, ceiling, limit, window, available, wait, .. }: &Quota) -> Self {
        Self { name, scope: ceiling, limit, window, available, wait }
    }

    fn row(&self) -> [String; 6] {
        let kind = match self.scope {
            None => "bucket",
            Some(Scope::Account) => "account ceiling",
            Some(_) => "address ceiling",
        };
        let next =
            if self.wait.is_zero() { "now".into() } else { format!("in {}", time(self.wait)) };
        let (left, limit) = (self.available.to_string(), self.limit.to_string());
        [self.name.to_owned(), kind.to_owned(), left, limit, time(self.window), next]
    }
}

impl Report {
    async fn print(&self) -> Result<(), Failure> {
        let rows = self.buckets.iter().chain(&self.ceilings).map(Entry::row);
        Table::new(["NAME", "KIND", "LEFT", "LIMIT", "WINDOW", "NEXT CALL"], rows).print().await?;
        let Some(Estimate { operation, calls, wait }) = self.estimate else { return Ok(()) };
        let which = match calls {
            1 => "The next call".to_owned(),
            _ => format!("The last of {calls} calls"),
        };
        let when = if wait.is_zero() { "now".into() } else { format!("in about {}", time(wait)) };
        stdout::line(format!("\n{which} of {operation} could leave {when}.")).await
    }
}
