//! `itd proxy`: the limiter for programs in any language.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use itd_api::Error;
use itd_codegen::{Blueprint, Spec};

use crate::failure::{Failure, INTERRUPTED, USAGE, cannot};
use crate::interrupt::{Interrupts, WAITING};
use crate::proxy::{Api, Bounds, Metrics, Relay, Server, point_hosts, raise_connection_limit};
use crate::settings::{Settings, config, period, variable};
use crate::terminal::{stderr, stdout};

/// Clients commonly give up after 30 s, and the host needs some of that.
const MAX_WAIT: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
#[command(
    after_help = "Past --max-wait, which is 15s by default here, the proxy answers 429 itself."
)]
pub(crate) struct Args {
    /// The port [default: a free one]
    #[arg(long)]
    port: Option<u16>,

    /// The address to listen on. Whoever reaches it can spend your quota
    #[arg(long, value_name = "ADDRESS", default_value_t = Ipv4Addr::LOCALHOST.into())]
    listen: IpAddr,

    /// Pace the API of this spec in place of итд.com
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,

    /// How many requests may be without a reply at once
    #[arg(long, value_name = "N", default_value = "16384")]
    max_queue: NonZeroU32,

    /// How long the server may take to begin a reply; an upload has at least 5m
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = period)]
    timeout: Duration,
}

impl Args {
    pub(super) async fn run(self, settings: &Settings) -> Result<(), Failure> {
        let wanted = self.max_queue.get() as usize;
        let max_queue = raise_connection_limit(wanted);
        if max_queue < wanted {
            stderr::note(&format!(
                "The limit on open files leaves room for {max_queue} requests at once."
            ));
        }
        let max_wait = settings.max_wait.unwrap_or(MAX_WAIT);
        let relay = relay(
            self.blueprint()?,
            settings,
            Bounds { max_wait, max_queue, timeout: self.timeout },
        )?;

        let mut interrupts =
            Interrupts::listen().map_err(|cause| cannot("handle signals", cause))?;
        let address = SocketAddr::new(self.listen, self.port.unwrap_or(0));
        let unusable = |cause| config(format!("cannot listen on {address}: {cause}"));
        let server = Server::listen(address, relay).map_err(unusable)?;
        stdout::line(server.url().map_err(unusable)?).await?;
        stderr::note("Give this URL to your program as its base URL. Ctrl-C stops the proxy.");

        let drain = server.serve(interrupts.next()).await;
        stderr::note(WAITING);
        tokio::select! {
            () = drain.finish() => Ok(()),
            () = interrupts.next() => Err(Failure::Exit(INTERRUPTED)),
        }
    }

    fn blueprint(&self) -> Result<Blueprint, Failure> {
        let Some(path) = &self.spec else { return Ok(itd_mock::blueprint()) };
        Spec::load(path).map(|spec| spec.blueprint()).map_err(|faults| {
            stderr::say_lines(&faults.to_string());
            Failure::Exit(USAGE)
        })
    }
}

fn relay(mut blueprint: Blueprint, settings: &Settings, bounds: Bounds) -> Result<Relay, Error> {
    let (base_url, status_url) = (variable("ITD_BASE_URL")?, variable("ITD_STATUS_URL")?);
    let url_for =
        |host: &str| status_url.as_deref().filter(|_| host == "status").or(base_url.as_deref());
    let urls = point_hosts(&mut blueprint.limits, url_for).map_err(config)?;

    let metrics = Metrics::default();
    let observer = metrics.clone();
    let limiter = settings.limiter(blueprint.limits.clone())?.on_event(move |event| {
        observer.observe(event);
        event.log();
    });
    let limiter = limiter.build().map_err(|fault| config(fault.to_string()))?;
    Relay::new(Api::new(blueprint, urls), limiter, metrics, bounds)
        .map_err(|cause| config(format!("cannot set up HTTP: {cause}")))
}
