//! The subcommands, one a file.

mod account;
mod batch;
mod buckets;
mod call;
mod completions;
mod demo;
mod feed;
mod list;
mod login;
mod mock;
mod ops;
mod post;
mod proxy;
mod quota;
mod watch;

use clap::Subcommand;
use itd_api::ItdClient;

use crate::failure::{Failure, INTERRUPTED, cannot};
use crate::interrupt::Interrupts;
use crate::settings::Settings;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Watch a client run out of quota, wait and resume, against a built-in mock
    Demo,
    /// Sign in, by QR code unless another way is chosen
    Login(login::Args),
    /// End the login and forget it
    Logout(account::LogoutArgs),
    /// Show who is signed in
    Whoami,
    /// List the stored logins
    Accounts,
    /// Read the feed
    Feed(feed::Args),
    /// Publish a post written in Markdown
    Post(post::Args),
    /// Print notifications as they come
    Watch(watch::Args),
    /// Make one call of any operation
    Call(call::Args),
    /// Make many calls, read as JSON Lines
    Batch(batch::Args),
    /// List the operations, or describe one
    Ops(ops::Args),
    /// List the rate-limit buckets
    Buckets,
    /// Show what is left of each bucket and ceiling, and how long more calls would take
    Quota(quota::Args),
    /// Pace the requests of any program that takes this as its base URL
    Proxy(proxy::Args),
    /// Serve a mock of the API on this machine
    Mock(mock::Args),
    /// Print a script that makes a shell complete this command
    Completions(completions::Args),
}

pub(crate) async fn run(command: Command, settings: &Settings) -> Result<(), Failure> {
    let json = settings.json;
    let (signed_in, stored) = (|| settings.client(), || settings.client_without_tokens());
    match command {
        Command::Demo => demo::run(settings.window).await,
        Command::Login(args) => supervise(stored()?, async |itd| args.run(itd, json).await).await,
        Command::Logout(args) => {
            supervise(signed_in()?, async |itd| args.run(itd, json).await).await
        }
        Command::Whoami => {
            supervise(signed_in()?, async |itd| account::whoami(itd, json).await).await
        }
        Command::Accounts => account::list(&stored()?, json).await,
        Command::Feed(args) => supervise(signed_in()?, async |itd| args.run(itd, json).await).await,
        Command::Post(args) => supervise(signed_in()?, async |itd| args.run(itd, json).await).await,
        Command::Watch(args) => {
            supervise(signed_in()?, async |itd| args.run(itd, json).await).await
        }
        Command::Call(args) if args.help => args.help(json).await,
        Command::Call(args) => supervise(signed_in()?, async |itd| args.run(itd, json).await).await,
        Command::Batch(args) => {
            let batch = async |itd: &_, interrupts: &mut _| {
                args.run(itd, interrupts, settings.max_wait).await
            };
            session(signed_in()?, batch).await
        }
        Command::Ops(args) => args.run(json).await,
        Command::Buckets => buckets::run(json).await,
        Command::Quota(args) => args.run(&signed_in()?, json).await,
        Command::Proxy(args) => args.run(settings).await,
        Command::Mock(args) => args.run(settings).await,
        Command::Completions(args) => args.run().await,
    }
}

/// A [`session`] for a command that leaves interrupts to us.
async fn supervise(
    itd: ItdClient,
    command: impl AsyncFnOnce(&ItdClient) -> Result<(), Failure>,
) -> Result<(), Failure> {
    session(itd, async |itd, interrupts| interrupts.supervise(itd, command(itd)).await).await
}

/// Runs a command that makes calls. However it ends, a login that it renewed is stored.
async fn session(
    itd: ItdClient,
    command: impl AsyncFnOnce(&ItdClient, &mut Interrupts) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut interrupts = Interrupts::listen().map_err(|cause| cannot("handle signals", cause))?;
    let result = command(&itd, &mut interrupts).await;
    let stored = async {
        itd.close().await;
        itd.login().save().await
    };
    tokio::select! {
        biased;
        stored = stored => result.and(stored.map_err(Failure::from)),
        () = interrupts.next() => result.and(Err(Failure::Exit(INTERRUPTED))),
    }
}
