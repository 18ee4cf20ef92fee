//! Two accounts in one program, with their logins in one file, against a mock that it starts.
//!
//! Run it with `cargo run -p itd-api --example accounts`.

use std::error::Error;

use itd_api::login::LoginFile;
use itd_api::{ItdAccounts, ItdClient, RateLimitOptions};
use itd_mock::ItdMock;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mock = ItdMock::new();
    let server = mock.serve().await?;
    let folder = tempfile::tempdir()?;
    let template = ItdClient::builder()
        .base_url(server.url())
        .rate_limit(RateLimitOptions::recommended())
        .login_store(LoginFile::new(folder.path().join("logins.json")));

    // The first run signs each account in. A real refresh token comes from a browser's cookies.
    let accounts = ItdAccounts::new(template.clone());
    for name in ["alice", "bob"] {
        let refresh_token = mock.user(name)?.login().refresh_token;
        accounts.get(name)?.login().with_refresh_token(refresh_token).await?;
    }
    accounts.close().await;

    // A later run finds them in the file, and renews their expired tokens by itself.
    mock.expire_tokens();
    let accounts = ItdAccounts::new(template);
    for name in accounts.names().await? {
        let post = accounts.get(&name)?.posts().create(format!("Hello from {name}")).await?;
        println!("{name} posted {}", post.id);
    }

    // Both leave from one address, so they have spent one quota.
    for bucket in accounts.get("alice")?.rate_limit_state() {
        if let (Some(remaining), Some(limit)) = (bucket.remaining, bucket.limit) {
            println!("{}: {remaining} of {limit} left", bucket.bucket);
        }
    }
    accounts.close().await;
    Ok(())
}
