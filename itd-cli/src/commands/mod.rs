//! The subcommands, one a file.

mod account;
mod batch;
mod buckets;
mod call;
mod chats;
mod comment;
mod completions;
mod demo;
mod draft;
mod feed;
mod head;
mod list;
mod login;
mod mock;
mod ops;
mod post;
mod proxy;
mod quota;
mod request;
mod send;
mod watch;

use clap::Subcommand;
use futures_util::future::join_all;
use itd_api::ItdClient;

use crate::failure::{Failure, INTERRUPTED, cannot};
use crate::interrupt::{self, Interrupts};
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
    /// Comment on a post, or reply to a comment
    Comment(comment::Args),
    /// List the chats, or show the messages of one
    Chats(chats::Args),
    /// Send a chat message written in Markdown
    Send(send::Args),
    /// Print notifications or chat messages as they come
    Watch(watch::Args),
    /// Make one call of any operation
    Call(call::Args),
    /// Make one request by its method and path
    Request(request::Args),
    /// Make many calls, read as JSON Lines
    Batch(batch::Args),
    /// List the operations, or describe one
    Ops(ops::Args),
    /// List the rate-limit buckets
    Buckets,
    /// Show what is left of each bucket and ceiling, and how long more calls would take
    Quota(quota::Args),
    /// Pace the requests of any program that takes this as its base URL
    Proxy(itd_proxy::command::ProxyArgs),
    /// Serve a mock of the API on this machine
    Mock(mock::Args),
    /// Print a script that makes a shell complete this command
    Completions(completions::Args),
}

pub(crate) async fn run(command: Command, settings: &Settings) -> Result<(), Failure> {
    let json = settings.json;
    let signed_in = || settings.client();
    let stored = || settings.client_without_tokens();
    match command {
        Command::Demo => demo::run(settings.pacing.window).await,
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
        Command::Comment(args) => {
            supervise(signed_in()?, async |itd| args.run(itd, json).await).await
        }
        Command::Chats(args) => {
            supervise(signed_in()?, async |itd| args.run(itd, json).await).await
        }
        Command::Send(args) => supervise(signed_in()?, async |itd| args.run(itd, json).await).await,
        Command::Watch(args) => {
            let itd = signed_in()?;
            let mut interrupts = listen()?;
            let result = args.run(&itd, &mut interrupts, json).await;
            end([&itd], interrupts, result).await
        }
        Command::Call(args) if args.help => args.help(json).await,
        Command::Call(args) => supervise(signed_in()?, async |itd| args.run(itd, json).await).await,
        Command::Request(args) => supervise(signed_in()?, async |itd| args.run(itd).await).await,
        Command::Batch(args) => {
            let mut accounts = batch::Accounts::new(settings)?;
            let mut interrupts = listen()?;
            let result = args.run(&mut accounts, &mut interrupts, settings.pacing.max_wait).await;
            end(accounts.clients(), interrupts, result).await
        }
        Command::Ops(args) => args.run(json).await,
        Command::Buckets => buckets::run(json).await,
        Command::Quota(args) => args.run(&signed_in()?, json).await,
        Command::Proxy(args) => proxy::run(args, settings, listen()?).await,
        Command::Mock(args) => args.run(settings).await,
        Command::Completions(args) => args.run().await,
    }
}

/// Runs a command that leaves interrupts to us.
async fn supervise(
    itd: ItdClient,
    command: impl AsyncFnOnce(&ItdClient) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let mut interrupts = listen()?;
    let result = interrupt::supervise(&mut interrupts, &itd, command(&itd)).await;
    end([&itd], interrupts, result).await
}

fn listen() -> Result<Interrupts, Failure> {
    Ok(Interrupts::listen().map_err(|cause| cannot("handle signals", cause))?)
}

/// Ends a command that made calls. Whatever its `result`, the logins that it renewed are stored.
async fn end(
    clients: impl IntoIterator<Item = &ItdClient>,
    mut interrupts: Interrupts,
    result: Result<(), Failure>,
) -> Result<(), Failure> {
    let stored = join_all(clients.into_iter().map(|itd| async move {
        itd.close().await;
        itd.login().save().await
    }));
    tokio::select! {
        biased;
        stored = stored => result.and(stored.into_iter().try_for_each(|it| Ok(it?))),
        () = interrupts.next() => result.and(Err(Failure::Exit(INTERRUPTED))),
    }
}
