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
    buckets: Vec<Row>,
    ceilings: Vec<Row>,
    #[serde(skip_serializing_if = "Option::is_none")]
    estimate: Option<Estimate>,
}

#[derive(Serialize)]
struct Row {
    name: String,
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
        let (buckets, ceilings) = shown.map(Row::of).partition(|entry| entry.scope.is_none());
        let mut report = Report { buckets, ceilings, estimate: None };
        if let Some(operation) = operation {
            let wait = itd.estimate(operation, self.calls).await?;
            report.estimate = Some(Estimate { operation: operation.id(), calls: self.calls, wait });
        }
        if json { stdout::json(&report).await } else { report.print().await }
    }
}

fn covers(quota: &Quota, operation: Operation) -> bool {
    let route = operation.endpoint().route();
    if quota.ceiling.is_none() {
        return route.host.is_none() && quota.name == route.bucket;
    }
    let host = route.host.as_ref().or(API.limits.hosts.first().map(|first| &first.name));
    let mut ceilings = API.limits.ceilings.iter();
    route.ceilings.contains(&quota.name)
        || ceilings.any(|ceiling| ceiling.name == quota.name && ceiling.host.as_ref() == host)
}

impl Row {
    fn of(quota: &Quota) -> Self {
        let Quota { name, ceiling, limit, window, available, wait, .. } = quota.clone();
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
        let left = self.available.to_string();
        let limit = self.limit.to_string();
        [self.name.clone(), kind.to_owned(), left, limit, time(self.window), next]
    }
}

impl Report {
    async fn print(&self) -> Result<(), Failure> {
        let rows = self.buckets.iter().chain(&self.ceilings).map(Row::row);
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
