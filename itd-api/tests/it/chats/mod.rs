//! The messenger against the mock: sending, files, the stream and the bot.

mod bot;
mod day;
mod files;
mod sending;
mod stream;

use std::time::Duration;

use itd_api::models::ChatId;
use itd_api::{ItdClient, ItdClientBuilder};
use itd_mock::{ItdMock, User};

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

/// A mock with no chats, and a client of its user `demo`.
struct Site {
    mock: ItdMock,
    itd: ItdClient,
    me: User,
    alice: User,
}

impl Site {
    fn new() -> Self {
        Self::with(|builder| builder)
    }

    fn with(options: impl FnOnce(ItdClientBuilder) -> ItdClientBuilder) -> Self {
        let mock = ItdMock::new();
        mock.clear_chats();
        mock.enforce_ceilings(false);
        let (me, alice) = (mock.demo(), mock.user("alice").unwrap());
        let builder = ItdClient::builder().transport(mock.clone());
        let itd = options(builder.refresh_token(me.login().refresh_token)).build().unwrap();
        Self { mock, itd, me, alice }
    }

    fn says(&self, user: &User, text: &str) -> ChatId {
        user.send_message(&self.me, text).unwrap();
        user.chat_with(&self.me).unwrap().into()
    }

    fn strangers(&self, count: usize) -> Vec<User> {
        (0..count).map(|number| self.mock.add_user(&format!("stranger{number}")).unwrap()).collect()
    }

    /// What we have written to `user`.
    fn sent_to(&self, user: &User) -> Vec<String> {
        let messages = user.messages_with(&self.me).into_iter();
        messages.filter(|it| it.sender == self.me.username()).map(|it| it.text).collect()
    }
}

fn numbers(range: std::ops::Range<usize>) -> Vec<String> {
    range.map(|number| number.to_string()).collect()
}
