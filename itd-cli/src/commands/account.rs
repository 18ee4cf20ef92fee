//! `itd whoami`, `itd accounts` and `itd logout`.

use itd_api::ItdClient;
use itd_api::models::Me;

use crate::failure::Failure;
use crate::terminal::{Table, printable, stderr, stdout};

#[derive(clap::Args)]
pub(crate) struct LogoutArgs {
    /// Only forget the login; it stays valid on the server
    #[arg(long)]
    local: bool,
}

impl LogoutArgs {
    pub(super) async fn run(self, itd: &ItdClient, json: bool) -> Result<(), Failure> {
        let login = itd.login();
        let before = login.status().await?;
        if self.local {
            login.forget().await?;
        } else {
            login.logout().await.inspect_err(|_| {
                stderr::note("The login is kept. `itd logout --local` forgets it regardless.");
            })?;
        }
        if json {
            return stdout::json(&login.status().await?).await;
        }
        let outcome = if before.signed_in { "is signed out" } else { "was not signed in" };
        stdout::line(format!("The account \"{}\" {outcome}.", printable(&before.account))).await
    }
}

pub(super) async fn whoami(itd: &ItdClient, json: bool) -> Result<(), Failure> {
    let me = itd.users().me().await?;
    if json {
        return stdout::json(&me).await;
    }
    let Me::Profile(profile) = me else {
        return stdout::line("The account is deleted. `itd call users.restore` may bring it back.")
            .await;
    };
    let count = |count: Option<i64>| count.map(|count| count.to_string()).unwrap_or_default();
    let row = [
        profile.id.to_string(),
        profile.username.as_ref().map(|name| format!("@{name}")).unwrap_or_default(),
        count(profile.posts_count),
        count(profile.followers_count),
        profile.display_name,
    ];
    Table::new(["ID", "USERNAME", "POSTS", "FOLLOWERS", "NAME"], [row]).print().await
}

pub(super) async fn list(itd: &ItdClient, json: bool) -> Result<(), Failure> {
    let accounts = itd.login().accounts().await?;
    if json {
        return stdout::json(&accounts).await;
    }
    if accounts.is_empty() {
        stderr::note("No login is stored for this server. Sign in with `itd login`.");
        return Ok(());
    }
    let rows = accounts.into_iter().map(|login| {
        let renews = if login.renewable { "yes" } else { "no" };
        [login.account, renews.to_owned(), login.user_id.map(String::from).unwrap_or_default()]
    });
    Table::new(["ACCOUNT", "RENEWS", "USER"], rows).print().await
}
