//! Users who post once and leave, in virtual time. The benchmark and a test share this.

use std::time::Duration;

use itd_api::runtime::{Body, BoxFuture, TransportError};
use itd_api::{Error, ItdAccounts, ItdClient, Pacing, RateLimitOptions, Transport};
use peak_alloc::PeakAlloc;
use tokio::time::sleep;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// How a program gets a user's client.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Way {
    WithAccessToken,
    Accounts,
}

/// Bytes above what the program held before the users came.
#[derive(Debug)]
pub(crate) struct Memory {
    pub peak: usize,
    pub left: usize,
}

struct Agreeable;

impl Transport for Agreeable {
    fn send(
        &self,
        _: http::Request<Body>,
    ) -> BoxFuture<'_, Result<http::Response<Body>, TransportError>> {
        Box::pin(async { Ok(http::Response::new(r#"{"id":"1"}"#.into())) })
    }
}

/// A hundred come in a second, and each posts under ceilings that count for an hour.
pub(crate) async fn come_and_go(users: u32, way: Way) -> Result<Memory, Error> {
    // One address could not serve so many, and its quota is not what is measured.
    let options = RateLimitOptions::recommended().pacing(Pacing::Off).ceiling("address", []);
    let template = ItdClient::builder().transport(Agreeable).rate_limit(options);
    let (itd, accounts) = (template.clone().build()?, ItdAccounts::new(template));
    let visit = async |token: String| {
        let user = match way {
            Way::WithAccessToken => itd.with_access_token(&token),
            Way::Accounts => accounts.add(&token, |user| user.access_token(&token))?,
        };
        user.posts().create("Hello").await?;
        accounts.remove(&token).await;
        sleep(Duration::from_millis(10)).await;
        Ok::<_, Error>(())
    };

    visit("first".to_owned()).await?;
    HEAP.reset_peak_usage();
    let before = HEAP.current_usage();
    for user in 0..users {
        visit(format!("user-{user}")).await?;
    }
    sleep(Duration::from_secs(65 * 60)).await;
    let [peak, left] =
        [HEAP.peak_usage(), HEAP.current_usage()].map(|it| it.saturating_sub(before));
    Ok(Memory { peak, left })
}
