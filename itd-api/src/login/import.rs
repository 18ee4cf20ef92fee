//! Reading the session files of the TypeScript package.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use itd_runtime::{Client, Error, Secret};
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;

use super::access_token::{Expiry, now};
use super::cookies::{Cookie, Jar};
use super::lock_wait::LockWait;
use super::shared::{SharedLogin, cannot, joined};
use super::{LoginKey, LoginStore, StoredLogin, json_file};

const VERSION: u64 = 1;

/// A login that [`Login::import`](super::Login::import) found.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// Its account name.
    pub account: String,
    /// The server that it belongs to.
    pub origin: String,
    /// False if it was left out, because the account has a login or had this one before.
    pub stored: bool,
}

#[derive(Deserialize)]
struct SessionFile {
    values: BTreeMap<String, Lenient<Session>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Session {
    access_token: Option<Secret>,
    refresh_token: Option<Secret>,
    device_id: Option<String>,
    /// Each is an origin, a space and a `Set-Cookie` value.
    cookies: Option<Vec<Lenient<String>>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Lenient<T> {
    Read(T),
    Other(IgnoredAny),
}

pub(super) async fn run(
    shared: &SharedLogin,
    client: &Client,
    path: PathBuf,
) -> Result<Vec<Imported>, Error> {
    let own = shared.key.clone();
    let now = now(client);
    let reading = move || {
        read(&path, &own, now).map_err(|cause| cannot("import", &json_file::at(&path, cause)))
    };
    let mut imported = Vec::new();
    for (key, login) in joined(tokio::task::spawn_blocking(reading).await)? {
        let locking = shared.store.lock(&key);
        let _lock = shared.wait_for_lock(locking, LockWait::of_client(client)).await?;
        let stored =
            store(&*shared.store, &key, login).await.map_err(|cause| cannot("import", &cause))?;
        imported.push(Imported { account: key.account, origin: key.origin, stored });
    }
    Ok(imported)
}

/// The logins in the file. `own` fills in the name or origin of one that states none.
fn read(path: &Path, own: &LoginKey, now: Timestamp) -> io::Result<Vec<(LoginKey, StoredLogin)>> {
    let file: SessionFile =
        json_file::read(path, VERSION)?.ok_or_else(|| json_file::invalid("empty"))?;
    let mut logins = Vec::new();
    for (key, value) in file.values {
        let account = match key.strip_prefix("accounts/") {
            Some(name) => percent_decode_str(name).decode_utf8_lossy().into_owned(),
            None if key == "session" => own.account.clone(),
            None => continue,
        };
        let Lenient::Read(session) = value else {
            return Err(json_file::invalid(format!("damaged: {key:?} is not a session")));
        };
        let (origin, login) = session.convert(&own.origin, now);
        if login.has_tokens() {
            logins.push((LoginKey::new(origin, account), login));
        }
    }
    Ok(logins)
}

/// Saves a login unless that would replace another, or bring back a token that is already spent.
async fn store(store: &dyn LoginStore, key: &LoginKey, login: StoredLogin) -> io::Result<bool> {
    let mut present = store.load(key).await?.unwrap_or_default();
    if present.has_tokens()
        || login.refresh_token.as_ref().is_some_and(|token| present.remembers(token))
    {
        return Ok(false);
    }
    if let Some(token) = &login.refresh_token {
        present.start_from(token);
    }
    if let Some(token) = login.access_token {
        let expiry = Expiry::of(&token);
        present.set_access(token, expiry);
    }
    present.cookies = login.cookies;
    present.device_id = login.device_id.or(present.device_id);
    store.save(key, &present).await.map(|()| true)
}

impl Session {
    fn convert(self, own_origin: &str, now: Timestamp) -> (String, StoredLogin) {
        let mut jars = BTreeMap::<String, (Jar, Option<Secret>)>::new();
        for entry in self.cookies.into_iter().flatten() {
            if let Lenient::Read(entry) = entry
                && let Some((origin, cookie)) = entry.split_once(' ')
                && let Ok(url) = Url::parse(origin)
            {
                let (jar, token) = jars.entry(url.origin().ascii_serialization()).or_default();
                if let Some(found) = jar.add(Cookie::parse(cookie, "/", now).into_iter(), now) {
                    *token = Some(found);
                }
            }
        }
        // The origin that set the refresh token is the login's. Failing that, the shortest, which
        // puts a site before its subdomains.
        let best =
            jars.into_iter().min_by_key(|(origin, (_, token))| (token.is_none(), origin.len()));
        let (origin, (cookies, token)) =
            best.unwrap_or_else(|| (own_origin.to_owned(), Default::default()));
        let given = |token: Option<Secret>| token.filter(|token| !token.expose().is_empty());
        let mut login = StoredLogin::default();
        login.refresh_token = token.or(given(self.refresh_token));
        login.access_token = given(self.access_token);
        login.device_id = self.device_id;
        login.cookies = cookies;
        (origin, login)
    }
}
