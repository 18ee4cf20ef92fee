//! Where a stream begins, and who keeps its checkpoint.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use itd_runtime::Client;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::CheckpointFile;
use crate::client::ask_user_id;
use crate::login::Login;
use crate::models::UserId;
use crate::{Error, ErrorKind};

/// The checkpoint of one of the streams.
pub(crate) trait Place:
    Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + Sync + 'static
{
    /// Begins the name of its file in the state folder.
    const NAME: &str;
}

/// What a stream needs to know of its `ItdClient`. It travels as an extension of the runtime's
/// client, which is all that a generated resource holds.
#[derive(Clone)]
pub(crate) struct StreamDefaults {
    pub(crate) login: Login,
    pub(crate) state_dir: Option<Arc<Path>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Start<C> {
    /// The account's file in the client's state folder, or with no such folder, the present.
    Default,
    File(PathBuf),
    /// The caller keeps the checkpoint. `None` is the present.
    Given(Option<C>),
}

impl<C: Place> Start<C> {
    /// The checkpoint to go on from, and the file in which the stream is to keep it.
    pub(crate) async fn load(
        &self,
        client: &Client,
        user_id: Option<&UserId>,
    ) -> Result<(Option<C>, Option<CheckpointFile<C>>), Error> {
        let state_dir = client.extension::<StreamDefaults>().and_then(|it| it.state_dir.as_deref());
        let path = match (self, state_dir) {
            (Self::Given(checkpoint), _) => return Ok((checkpoint.clone(), None)),
            (Self::Default, None) => return Ok((None, None)),
            (Self::Default, Some(folder)) => {
                let unknown = "the server does not tell whose login this is";
                let user_id = user_id.ok_or_else(|| Error::new(ErrorKind::Decode, unknown))?;
                account_file(folder, C::NAME, user_id).with_added_extension("json")
            }
            (Self::File(path), _) => path.clone(),
        };
        let file = CheckpointFile::new(path);
        Ok((file.load().await?, Some(file)))
    }
}

/// `name-USER` in `folder`. The server chose the id, so it is escaped.
pub(crate) fn account_file(folder: &Path, name: &str, user_id: &UserId) -> PathBuf {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');
    folder.join(format!("{name}-{}", utf8_percent_encode(user_id.as_str(), ESCAPED)))
}

/// The account, as its token names it or else as the server does. Notifications can be followed
/// without knowing it, so an answer that cannot be read gives `None`.
pub(crate) async fn whose_notifications(client: &Client) -> Result<Option<UserId>, Error> {
    if let Some(defaults) = client.extension::<StreamDefaults>()
        && let Some(user_id) = defaults.login.status().await?.user_id
    {
        return Ok(Some(user_id));
    }
    match ask_user_id(client).await {
        Err(error) if error.kind() == ErrorKind::Decode => Ok(None),
        answer => answer.map(Some),
    }
}

pub(crate) fn foreign_checkpoint(owner: &UserId) -> Error {
    let message = format!("the checkpoint is another account's: that of the user {owner}");
    Error::new(ErrorKind::Config, message)
}
