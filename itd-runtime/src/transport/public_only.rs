//! Keeping a URL that a stranger may have chosen away from the private network.

use std::net::{IpAddr, SocketAddr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

/// Travels in the extensions of a request that may go to public addresses only.
#[derive(Clone, Copy)]
pub(crate) struct PublicOnly;

#[derive(Debug, thiserror::Error)]
#[error("the URL leads into a private network; `allow_private_network` permits that")]
pub(crate) struct PrivateAddress;

/// Fails for an address that is written out, as that never reaches a resolver.
pub(super) fn check(url: &Url) -> Result<(), PrivateAddress> {
    let is_allowed = match url.host() {
        Some(Host::Ipv4(address)) => is_public(address.into()),
        Some(Host::Ipv6(address)) => is_public(address.into()),
        Some(Host::Domain(name)) => name.trim_end_matches('.') != "localhost",
        None => false,
    };
    if is_allowed { Ok(()) } else { Err(PrivateAddress) }
}

/// Judges the very addresses that are connected to, so a name cannot change its answer in between.
pub(super) struct PublicResolver {
    /// The names of proxies, which are most often on the private network.
    pub exempt: Vec<String>,
}

impl Resolve for PublicResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let is_exempt = self.exempt.iter().any(|other| other.eq_ignore_ascii_case(name.as_str()));
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let allowed: Vec<SocketAddr> =
                found.filter(|it| is_exempt || is_public(it.ip())).collect();
            if allowed.is_empty() {
                return Err(PrivateAddress.into());
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

fn is_public(address: IpAddr) -> bool {
    let is_private = match address.to_canonical() {
        IpAddr::V4(address) => {
            // 0.0.0.0/8 is this machine, and 100.64.0.0/10 a provider's own network.
            matches!(address.octets(), [0, ..] | [100, 64..128, ..])
                || address.is_loopback()
                || address.is_private()
                || address.is_link_local()
        }
        IpAddr::V6(address) => {
            address.is_unspecified()
                || address.is_loopback()
                || address.is_unique_local()
                || address.is_unicast_link_local()
        }
    };
    !is_private
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn private_addresses_are_known_in_every_spelling() {
        let is_allowed = |host| check(&format!("http://{host}/").parse().expect("a URL")).is_ok();
        for host in ["10.1.2.3", "0x7f.1", "0", "100.64.0.1", "[::ffff:192.168.0.1]", "[fd00::1]"] {
            assert!(!is_allowed(host), "{host}");
        }
        for host in ["203.0.113.7", "[2001:db8::1]", "files.example"] {
            assert!(is_allowed(host), "{host}");
        }
    }

    #[tokio::test]
    async fn a_name_of_this_machine_resolves_only_as_a_proxys() {
        let resolve = |proxy: &str| {
            let resolver = PublicResolver { exempt: vec![proxy.to_owned()] };
            resolver.resolve("localhost".parse().expect("a name"))
        };
        assert!(resolve("proxy.example").await.is_err_and(|error| error.is::<PrivateAddress>()));
        assert!(resolve("localhost").await.is_ok());
    }
}
