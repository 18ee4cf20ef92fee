//! Rate limiters that others wrote. Each logs `status N` for every request.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::support::Server;

/// So many requests in so many seconds.
#[derive(Clone, Copy)]
pub(crate) struct Rate(pub u32, pub u32);

#[derive(Clone, Copy)]
pub(crate) enum Limiter {
    /// `limit_req`: a token bucket that holds `burst` requests, and refuses with `status`.
    Nginx { burst: u32, status: u16 },
    /// A stick table: a weighted window that counts refused requests too.
    Haproxy,
    /// express-rate-limit: a fixed window, with its `legacy` headers, those of an IETF draft such as
    /// `draft-8`, or `none`.
    Express { headers: &'static str },
}

impl Limiter {
    pub(crate) async fn start(self, Rate(limit, window): Rate) -> Result<Server> {
        match self {
            Self::Nginx { burst, status } => {
                let zone = format!(
                    "log_format short 'status $status'; access_log log short;
                     limit_req_zone $binary_remote_addr zone=all:1m rate={}r/m;",
                    limit * 60 / window
                );
                // nginx counts its burst beyond the first request, and `return` alone skips the limit.
                let extra =
                    if burst > 1 { format!("burst={} nodelay", burst - 1) } else { String::new() };
                let server = format!(
                    "limit_req_status {status}; location @done {{ return 200; }}
                     location / {{ limit_req zone=all {extra}; try_files /none @done; }}"
                );
                Server::nginx(&zone, &server).await
            }
            Self::Haproxy => {
                let config = |port| {
                    format!(
                        "global\n maxconn 100
                         frontend limited\n mode http\n bind 127.0.0.1:{port}\n timeout client 1m
                         log stdout format raw daemon\n log-format 'status %ST'\n option dontlognull
                         stick-table type ip size 10 expire 10m store http_req_rate({window}s)
                         http-request track-sc0 src
                         http-request deny deny_status 429 if {{ sc_http_req_rate(0) gt {limit} }}
                         http-request return status 200\n"
                    )
                };
                let start = |_, file: &Path| {
                    let mut haproxy = Command::new("haproxy");
                    haproxy.args(["-db", "-f"]).arg(file);
                    haproxy
                };
                Server::start(config, start).await
            }
            Self::Express { headers } => {
                let config = |port| {
                    format!(
                        r#"{{"port":{port},"limit":{limit},"seconds":{window},"headers":"{headers}"}}"#
                    )
                };
                let start = |_, file: &Path| {
                    let tools = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tools");
                    let mut node = Command::new("node");
                    node.args(["--eval", include_str!("express.cjs")]).arg(file);
                    node.env("NODE_PATH", tools.join("node_modules"));
                    node
                };
                Server::start(config, start).await
            }
        }
    }

    /// The first second at which it could admit the call with this index, from 0, of a backlog.
    pub(crate) fn earliest(self, Rate(limit, window): Rate, index: u32) -> f64 {
        let gap = f64::from(window) / f64::from(limit);
        match self {
            Self::Nginx { burst, .. } => f64::from((index + 1).saturating_sub(burst)) * gap,
            Self::Haproxy if index < limit => 0.0,
            // The first window's requests begin to fade only when it ends.
            Self::Haproxy => f64::from(index) * gap,
            Self::Express { .. } => f64::from(index / limit * window),
        }
    }
}
