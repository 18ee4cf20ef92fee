//! The command line of `itd-proxy`, and the parts of it that `itd` has too.

mod interrupts;
mod pacing;
mod values;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itd_codegen::{Blueprint, Spec};
use itd_limiter::Rate;
use url::Url;

pub use self::interrupts::Interrupts;
pub use self::pacing::{PacingArgs, home};
pub use self::values::{config_error, one_of, period, variable};
use crate::{Config, Error, Preset, Proxy};

/// What the proxy paces, and where it listens.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Past --max-wait the proxy answers 429 itself. That is 2m with --upstream alone, and else 15s unless the spec or the preset says otherwise."
)]
pub struct ProxyArgs {
    /// Pace the API at this URL. With a spec or a preset, it replaces the URL of the first host
    #[arg(long, value_name = "URL")]
    upstream: Option<String>,

    /// Pace the API of this spec
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,

    /// Pace one of these vendors' APIs
    #[arg(long, value_name = "NAME", conflicts_with = "spec", ignore_case = true)]
    #[arg(value_parser = one_of(Preset::ALL))]
    preset: Option<Preset>,

    /// Print a preset, which is a spec that you can edit or include, and exit
    #[arg(long, value_name = "NAME", exclusive = true, ignore_case = true)]
    #[arg(value_parser = one_of(Preset::ALL))]
    print_preset: Option<Preset>,

    /// Keep to a limit that you know, such as 100/m or 5/10s. It may be given several times
    #[arg(long, value_name = "COUNT/TIME", value_parser = values::rate)]
    limit: Vec<Rate>,

    /// The port [default: a free one]
    #[arg(long)]
    port: Option<u16>,

    /// The address to listen on. Whoever reaches it can spend your quota
    #[arg(long, value_name = "ADDRESS", default_value_t = Ipv4Addr::LOCALHOST.into())]
    listen: IpAddr,

    /// Let callers reach the proxy by this public domain name
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,

    /// How many requests may be without a reply at once [default: 16384]
    #[arg(long, value_name = "N")]
    max_queue: Option<NonZeroU32>,

    /// The most requests in flight to one host [default: the spec's, or 500]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroU32>,

    /// How long the server may take to begin a reply, unless an operation has its own time [default: the spec's, or 30s]
    #[arg(long, value_name = "TIME", value_parser = period)]
    timeout: Option<Duration>,
}

/// What a program that runs the proxy adds to its command line.
pub trait Program {
    /// The API to pace if the command line names none.
    fn default_api(&self) -> Option<Blueprint> {
        None
    }

    /// Points the hosts of that API, or of a spec, where the program's own settings say.
    ///
    /// # Errors
    ///
    /// If those settings are wrong.
    fn point_hosts(&self, _config: &mut Config) -> Result<(), Error> {
        Ok(())
    }

    /// Shows the user a notice, which may have several lines.
    fn tell(&self, notice: &str);
}

impl ProxyArgs {
    /// The text that the command line asks for in place of a proxy.
    pub fn text_to_print(&self) -> Option<&'static str> {
        Some(self.print_preset?.text.trim_end())
    }

    /// Opens the proxy's port.
    ///
    /// # Errors
    ///
    /// If an option or the spec is wrong, or the port cannot be had.
    pub fn bind(self, pacing: &PacingArgs, program: &impl Program) -> Result<Proxy, Error> {
        let mut config = self.api(program)?;
        config.options = pacing.options()?;
        config.address = SocketAddr::new(self.listen, self.port.unwrap_or(0));
        config.max_wait = pacing.max_wait.unwrap_or(config.max_wait);
        config.allowed_hosts = self.allow_host;
        if let Some(timeout) = self.timeout {
            config.replace_timeouts(timeout);
        }
        if let Some(concurrency) = self.concurrency {
            config.options = config.options.concurrency(concurrency.get() as usize);
        }
        if let Some(max_queue) = self.max_queue {
            config.max_queue = max_queue.get() as usize;
        }
        if !self.limit.is_empty() {
            config.limit(&self.limit);
        }

        let wanted_queue = config.max_queue;
        let proxy = Proxy::bind(config)?;
        let room = proxy.max_queue();
        if room < wanted_queue {
            program
                .tell(&format!("The limit on open files leaves room for {room} requests at once."));
        }
        Ok(proxy)
    }

    fn api(&self, program: &impl Program) -> Result<Config, Error> {
        let mut config = match (&self.spec, self.preset, &self.upstream) {
            (Some(path), ..) => Config::for_spec(&load_spec(path, program)?),
            (None, Some(preset), _) => Config::for_spec(&preset.spec()),
            (None, None, Some(url)) => match program.default_api().filter(|api| is_on(api, url)) {
                // Its spec has limits that no reply shows.
                Some(api) => Config::for_blueprint(api),
                None => return Ok(Config::for_upstream(url)),
            },
            (None, None, None) => {
                let unnamed = || config_error("name the API with --upstream, --preset or --spec");
                Config::for_blueprint(program.default_api().ok_or_else(unnamed)?)
            }
        };
        program.point_hosts(&mut config)?;
        if let (Some(url), Some(first)) = (&self.upstream, config.hosts_mut().first_mut()) {
            first.url.clone_from(url);
        }
        // Where each customer has a host of their own, the preset has one that cannot exist.
        if self.preset.is_some() && config.hosts_mut().iter().any(|it| it.url.ends_with(".invalid"))
        {
            return Err(config_error("this preset needs the URL of your own host: add --upstream"));
        }
        Ok(config)
    }
}

/// Whether `url` is that of the API's first host, in any spelling.
fn is_on(api: &Blueprint, url: &str) -> bool {
    let own = api.limits.hosts.first().and_then(|host| Url::parse(&host.url).ok());
    own.is_some() && own == Url::parse(url).ok()
}

fn load_spec(path: &Path, program: &impl Program) -> Result<Spec, Error> {
    let spec = Spec::load(path).map_err(|errors| {
        program.tell(&errors.to_string());
        config_error(format!("the spec {} cannot be used", path.display()))
    })?;
    for warning in spec.warnings() {
        program.tell(&warning.to_string());
    }
    Ok(spec)
}
