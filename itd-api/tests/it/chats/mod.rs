//! The messenger against the mock: sending, files and the stream.

mod files;
mod sending;
mod stream;

use std::time::Duration;

use itd_api::models::ChatId;
use itd_api::{ItdClient, ItdClientBuilder};
use itd_mock::{ItdMock, User};

pub(crate) const SECOND: Duration = Duration::from_secs(1);
pub(crate) const MINUTE: Duration = Duration::from_secs(60);

/// A mock with no chats, and a client of its user `demo`.
pub(crate) struct Site {
    pub(crate) mock: ItdMock,
    pub(crate) itd: ItdClient,
    pub(crate) me: User,
    pub(crate) alice: User,
}

impl Site {
    pub(crate) fn new() -> Self {
        Self::with(|builder| builder)
    }

    pub(crate) fn with(options: impl FnOnce(ItdClientBuilder) -> ItdClientBuilder) -> Self {
        let mock = ItdMock::new();
        mock.clear_chats();
        mock.enforce_ceilings(false);
        let me = mock.demo();
        let alice = mock.user("alice").unwrap();
        let builder = ItdClient::builder().transport(mock.clone());
        let itd = options(builder.refresh_token(me.login().refresh_token)).build().unwrap();
        Self { mock, itd, me, alice }
    }

    pub(crate) fn says(&self, user: &User, text: &str) -> ChatId {
        user.send_message(&self.me, text).unwrap();
        user.chat_with(&self.me).unwrap().into()
    }

    pub(crate) fn strangers(&self, count: usize) -> Vec<User> {
        (0..count).map(|number| self.mock.add_user(&format!("stranger{number}")).unwrap()).collect()
    }

    /// What we have written to `user`.
    pub(crate) fn sent_to(&self, user: &User) -> Vec<String> {
        let messages = user.messages_with(&self.me).into_iter();
        messages.filter(|it| it.sender == self.me.username()).map(|it| it.text).collect()
    }
}

pub(crate) fn numbers(range: std::ops::Range<usize>) -> Vec<String> {
    range.map(|number| number.to_string()).collect()
}
