//! A reverse proxy that makes every request wait for the limiter.
//!
//! A *caller* is the program that sends requests to the proxy, and a *host* is a server of the API.
//! The proxy charges and sends a request with the same code as a generated client.
//!
//! ```no_run
//! use itd_proxy::{Config, Proxy};
//!
//! # async fn run(stop: impl Future<Output = ()>) -> Result<(), itd_proxy::Error> {
//! let proxy = Proxy::bind(Config::for_upstream("https://api.example.com"))?;
//! println!("{}", proxy.url());
//! proxy.serve(stop).await.finish().await;
//! # Ok(()) }
//! ```

// Each module uses only those above it.

// What the user sets.
mod config;
mod preset;

// The replies that the proxy makes itself, and the phases of a stop.
mod problem;
mod shutdown;

// Which host a request goes to, and what changes in its headers, both ways.
mod api;
mod headers;

// Who may use the proxy.
mod callers;

// A request's body, kept so that it can be sent again.
mod spool;

// What a request is charged.
mod charge;

// A reply's body on its way back.
mod reply;

// One request's way through, and the counts of all.
mod metrics;
mod relay;

// The callers' connections.
mod connection;
mod server;

// The command line, which `itd proxy` shares.
#[doc(hidden)]
pub mod command;

pub use itd_limiter::Options;
pub use itd_runtime::Error;

pub use self::config::Config;
pub use self::preset::Preset;
pub use self::server::{Drain, Proxy};
