//! Rate limiter and request path for generated API clients.
