//! Unofficial typed client for итд.com that stays inside the server's rate limits.
