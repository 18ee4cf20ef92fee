//! The limiter inside other libraries' clients. A request is charged by its method and path, unless
//! it carries a [`Charge`](crate::Charge) as an extension.

#[cfg(feature = "reqwest-middleware")]
mod body;
#[cfg(feature = "reqwest-middleware")]
pub(crate) mod reqwest;
#[cfg(feature = "tower")]
pub(crate) mod tower;
