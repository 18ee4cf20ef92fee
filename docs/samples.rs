//! Makes a doc test of each Rust sample in the manual.
#![cfg(doctest)]

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

pages! {
    readme: "../README.md",
    readme_ru: "../README.ru.md",
    chastify: "chastify.md",
    chat_bot: "guides/chat-bot.md",
    content: "content.md",
    credentials: "credentials.md",
    guide_backend: "guides/backend.md",
    downloads: "downloads.md",
    guide_first_bot: "guides/first-bot.md",
    logins: "logins.md",
    messenger: "messenger.md",
    mock: "mock.md",
    notifications: "notifications.md",
    pacing: "pacing.md",
    rate_limits: "rate-limits.md",
    requests: "requests.md",
    shared_quota: "shared-quota.md",
    spec: "spec.md",
}

#[cfg(feature = "adapters")]
pages! { limiter: "limiter.md", }
