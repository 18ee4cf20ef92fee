//! Rate limiter and request path for generated API clients.

mod pacer;

pub use pacer::{Counting, Pacing, UnknownName};
