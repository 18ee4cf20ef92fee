//! `itd proxy`: the proxy, with итд.com as its default API.

use itd_api::Error;
use itd_codegen::Blueprint;
use itd_proxy::Config;
use itd_proxy::command::{Interrupts, Program, ProxyArgs, variable};

use crate::failure::{Failure, INTERRUPTED};
use crate::settings::Settings;
use crate::terminal::{stderr, stdout};

struct Itd;

impl Program for Itd {
    fn default_api(&self) -> Option<Blueprint> {
        Some(itd_mock::blueprint())
    }

    fn point_hosts(&self, config: &mut Config) -> Result<(), Error> {
        let base_url = variable("ITD_BASE_URL")?;
        let status_url = variable("ITD_STATUS_URL")?;
        for host in config.hosts_mut() {
            let own_url = status_url.as_ref().filter(|_| host.name == "status");
            if let Some(url) = own_url.or(base_url.as_ref()) {
                host.url.clone_from(url);
            }
        }
        Ok(())
    }

    fn tell(&self, notice: &str) {
        stderr::say_lines(notice);
    }
}

pub(super) async fn run(
    args: ProxyArgs,
    settings: &Settings,
    mut interrupts: Interrupts,
) -> Result<(), Failure> {
    if let Some(text) = args.text_to_print() {
        for line in text.lines() {
            stdout::line(line).await?;
        }
        return Ok(());
    }
    let proxy = args.bind(&settings.pacing, &Itd)?;
    stdout::line(proxy.url()).await?;
    stderr::note("Give this URL to your program as its base URL. Ctrl-C stops the proxy.");

    let drain = proxy.serve(interrupts.next()).await;
    stderr::note(Interrupts::WAITING);
    tokio::select! {
        () = drain.finish() => Ok(()),
        () = interrupts.next() => Err(Failure::Exit(INTERRUPTED)),
    }
}
