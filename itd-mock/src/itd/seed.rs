//! What a new mock starts with.

use jiff::{SignedDuration, Timestamp};

use super::refusal::Refusal;
use super::sessions::DEMO;
use super::text::Text;
use super::world::World;

/// The first accounts, in order.
pub(super) const USERS: [&str; 4] = [DEMO, "alice", "bob", "carol"];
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
const GREETINGS: [&str; 2] = ["Привет! Ты тут?", "Did the build pass?"];

/// The demo user, and others who have posted once a minute until `now` and written to it.
pub(super) fn world(now: Timestamp) -> Result<World, Refusal> {
    let minute = SignedDuration::from_mins(1);
    let mut world = World { now: now - minute * POSTS as i32, ..World::default() };
    let users: Vec<_> = USERS.iter().map(|name| world.add_user(name)).collect::<Result<_, _>>()?;
    let demo = &users[0];
    let authors = &users[1..];
    for (author, text) in authors.iter().cycle().zip(TEXTS.into_iter().cycle()).take(POSTS) {
        world.publish(author, Text::from(text).into())?;
        world.now += minute;
    }
    for (author, text) in authors.iter().zip(GREETINGS) {
        world.write_texts(author, demo, &[text])?;
    }
    Ok(world)
}
