//! A few calls of Gitea, generated from `api.yaml` to be tested against the real server.

#[rustfmt::skip]
mod generated;

pub use itd_runtime as runtime;
pub use itd_runtime::typed::exports::*;

pub use self::generated::*;
