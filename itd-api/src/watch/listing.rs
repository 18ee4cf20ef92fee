//! One page of the list, in which a notification that cannot be read keeps its place.

use itd_runtime::Client;
use itd_runtime::typed::draft;
use serde::Deserialize;
use uuid::Uuid;

use super::checkpoint::Seen;
use crate::models::{Notification, NotificationId};
use crate::notifications::List;
use crate::{CallOptions, Error, ErrorKind, Request, Timestamp, UnreadableItem};

/// How many notifications a page is asked for.
const PAGE: i64 = 50;
/// Begins the id that we make up for a notification that has none.
const NAMELESS: &str = "nameless:";

pub(super) struct Listing {
    /// Newest first.
    pub(super) items: Vec<Listed>,
    pub(super) has_more: bool,
}

/// A notification, or why it cannot be read.
pub(super) struct Listed {
    pub(super) seen: Seen,
    pub(super) content: Result<Notification, Error>,
}

impl Listing {
    pub(super) async fn fetch(
        client: &Client,
        offset: usize,
        options: CallOptions,
    ) -> Result<Self, Error> {
        let offset = i64::try_from(offset).unwrap_or(i64::MAX);
        let request = List { limit: Some(PAGE), offset: Some(offset) };
        let reply = client.execute(draft(&request), options.fresh()).await?;
        let page = List::decode(&reply)?;
        let has_more = page.has_more;
        let now = jiff::Timestamp::try_from(client.now()).unwrap_or_default();
        let mut items = name_all(page.with_unreadable().collect(), now.into());
        if items.is_empty() && has_more && offset == 0 {
            let message = "the list of notifications announces items and shows none";
            return Err(Error::new(ErrorKind::Decode, message));
        }
        if is_shuffled(&items) {
            items.sort_by_key(|item| std::cmp::Reverse(item.seen.at));
        }
        Ok(Self { items, has_more })
    }
}

impl From<Notification> for Listed {
    fn from(notification: Notification) -> Self {
        let seen = Seen { id: notification.id.clone(), at: notification.created_at };
        Self { seen, content: Ok(notification) }
    }
}

/// Whether we made this id up. Such an item may be mere litter that every page has, so it says
/// nothing about a position in the list.
pub(super) fn is_nameless(id: &NotificationId) -> bool {
    id.as_str().starts_with(NAMELESS)
}

/// Gives each item an id and a time. An unreadable one takes the time of a neighbour.
fn name_all(page: Vec<Result<Notification, UnreadableItem>>, now: Timestamp) -> Vec<Listed> {
    let oldest = page.iter().rev().flatten().next();
    let mut at = oldest.map_or(now, |notification| notification.created_at);
    let mut items: Vec<Listed> = Vec::new();
    for item in page.into_iter().rev() {
        let listed = match item {
            Ok(notification) => Listed::from(notification),
            Err(item) => unreadable(item, at, items.last()),
        };
        at = listed.seen.at;
        items.push(listed);
    }
    items.reverse();
    items
}

fn unreadable(item: UnreadableItem, at: Timestamp, below: Option<&Listed>) -> Listed {
    #[derive(Deserialize)]
    struct Named {
        id: NotificationId,
    }

    let (id, name) = match serde_json::from_str(item.json()) {
        Ok(Named { id }) => (id.clone(), format!("the notification {:?}", id.as_str())),
        Err(_) => {
            let below = below.map_or("", |it| it.seen.id.as_str());
            let digest =
                Uuid::new_v5(&Uuid::NAMESPACE_OID, [below, item.json()].concat().as_bytes());
            (format!("{NAMELESS}{digest}").into(), "a notification with no id".to_owned())
        }
    };
    let error = Error::new(ErrorKind::Incomplete, format!("{name} cannot be read: {item}"));
    Listed { seen: Seen { id, at }, content: Err(error.with_source(item)) }
}

/// A wrong clock makes the times rise here and there. If they rise all over, the order is wrong.
fn is_shuffled(items: &[Listed]) -> bool {
    let rises = items.windows(2).filter(|pair| pair[0].seen.at < pair[1].seen.at).count();
    rises >= 3 && rises * 4 > items.len()
}
