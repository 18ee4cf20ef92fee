//! The choices that a user or a spec makes by name.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How a bucket's calls are spread over time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Pacing {
    /// No delay while the server reports quota left; at zero, a pause of `window / limit`.
    #[default]
    React,
    /// One call every `window / limit`, from the first call on.
    Smooth,
    /// Reported quota does not affect the pace. The pause after a refusal remains.
    Off,
    /// Learns how the server counts, and sends only what is certain to be admitted.
    Adaptive,
}

/// How a server counts "N requests a window".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Counting {
    /// A window opens with the first request after the previous one ended.
    Fixed,
    /// Windows follow the server's clock, back to back.
    Aligned,
    /// Aligned windows, with the previous one weighted by its overlap with the last window's time.
    Weighted,
    /// Each request counts for exactly one window.
    Sliding,
    /// A bucket of N tokens that refills evenly.
    Token,
}

/// Which of the waiting calls leaves first.
///
/// Nothing starves: after nine calls in a row have overtaken a lower one, it is next.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Priority {
    /// Background work. It leaves a tenth of each limit and one slot to the others, so that a rare
    /// call of another priority need not wait.
    Low,
    /// Ordinary work.
    #[default]
    Normal,
    /// Work that goes ahead of the calls that are waiting.
    High,
}

impl Priority {
    /// How many calls in a row may overtake one of a lower priority, which so gets a tenth.
    pub(crate) const MOST_OVERTAKES: u8 = 9;

    /// The part of `limit` that a call of this priority must leave unused.
    pub(crate) fn reserve(self, limit: i64) -> i64 {
        match self {
            Self::Low => (limit / 10).max(1).min(limit - 1),
            Self::Normal | Self::High => 0,
        }
    }
}

/// A name that is none of the values of [`Pacing`], [`Counting`] or [`Priority`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown {what} {name:?}; expected one of {expected}")]
pub struct UnknownName {
    what: &'static str,
    name: String,
    expected: String,
}

macro_rules! named {
    ($type:ident, $what:literal: $($variant:ident = $name:literal),+) => {
        impl $type {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The name in lower case, as `Display` writes it. `FromStr` reads it in any case.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),+
                }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl FromStr for $type {
            type Err = UnknownName;

            fn from_str(name: &str) -> Result<Self, UnknownName> {
                let mut values = Self::ALL.iter().copied();
                values.find(|value| value.as_str().eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
                    UnknownName { what: $what, name: name.to_owned(), expected: [$($name),+].join(", ") }
                })
            }
        }
    };
}

named!(Pacing, "pacing mode": React = "react", Smooth = "smooth", Off = "off", Adaptive = "adaptive");
named!(Counting, "counting rule":
    Fixed = "fixed", Aligned = "aligned", Weighted = "weighted", Sliding = "sliding", Token = "token");
named!(Priority, "priority": Low = "low", Normal = "normal", High = "high");
