//! What a new mock starts with.

use jiff::{SignedDuration, Timestamp};

use super::refusal::Refusal;
use super::sessions::DEMO;
use super::text::Text;
use super::world::World;

const AUTHORS: [&str; 3] = ["alice", "bob", "carol"];
const POSTS: usize = 100;
const TEXTS: [&str; 7] = [
    "Первый снег, а я без шапки ❄️",
    "The borrow checker was right again #rust",
    "Кот занял клавиатуру, работа стоит #коты",
    "Baked bread. It could stop a door",
    "Кто-нибудь знает хорошую книгу про маяки?",
    "Rewrote it in a weekend 🦀 #rust",
    "Чай остыл, пока собирался проект",
];

/// The demo user, and others who have posted once a minute until `now`.
pub(super) fn world(now: Timestamp) -> Result<World, Refusal> {
    let minute = SignedDuration::from_mins(1);
    let mut world = World { now: now - minute * POSTS as i32, ..World::default() };
    world.add_user(DEMO)?;
    let authors: Vec<_> =
        AUTHORS.iter().map(|name| world.add_user(name)).collect::<Result<_, _>>()?;
    for (author, text) in authors.iter().cycle().zip(TEXTS.into_iter().cycle()).take(POSTS) {
        world.publish(author, Text::from(text).into())?;
        world.now += minute;
    }
    Ok(world)
}
