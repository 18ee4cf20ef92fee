//! A cell is a server, its true rate, and what the spec says of it.

use crate::servers::Limiter::{self, Express, Haproxy, Nginx};
use crate::servers::Rate;

pub(crate) struct Cell {
    pub name: &'static str,
    pub limiter: Limiter,
    pub rate: Rate,
    pub declared: Rate,
    /// More keys for the spec's bucket, and those of its `rate_limit`.
    pub bucket: &'static str,
    pub rate_limit: &'static str,
    /// Whether the spec or a header gives the true limit and the way it is counted.
    pub is_told: bool,
    pub is_write: bool,
    pub is_in_short_form: bool,
}

impl Cell {
    const fn new(name: &'static str, limiter: Limiter, rate: Rate) -> Self {
        let (bucket, rate_limit) = ("", "");
        Self {
            name,
            limiter,
            rate,
            declared: rate,
            bucket,
            rate_limit,
            is_told: true,
            is_write: false,
            is_in_short_form: false,
        }
    }

    const fn short(self) -> Self {
        Self { is_in_short_form: true, ..self }
    }

    const fn untold(self) -> Self {
        Self { is_told: false, ..self }
    }

    const fn writes(self) -> Self {
        Self { is_write: true, ..self }
    }

    const fn declared(self, declared: Rate) -> Self {
        Self { declared, ..self }
    }

    const fn bucket(self, bucket: &'static str) -> Self {
        Self { bucket, ..self }
    }

    const fn rate_limit(self, rate_limit: &'static str) -> Self {
        Self { rate_limit, ..self }
    }
}

const fn nginx(burst: u32, status: u16) -> Limiter {
    Nginx { burst, status }
}

const fn express(headers: &'static str) -> Limiter {
    Express { headers }
}

const WEIGHTED: &str = "counting: weighted";

#[rustfmt::skip]
pub(crate) const CELLS: &[Cell] = &[
    Cell::new("express, legacy headers", express("legacy"), Rate(12, 3)).short(),
    Cell::new("express, legacy headers", express("legacy"), Rate(25, 2)),
    Cell::new("express, draft 6", express("draft-6"), Rate(7, 6)),
    Cell::new("express, draft 7, spec too high", express("draft-7"), Rate(8, 4)).declared(Rate(30, 4)).short(),
    Cell::new("express, draft 8, spec too low", express("draft-8"), Rate(45, 3)).declared(Rate(15, 3)),
    Cell::new("express, no headers", express("none"), Rate(16, 4)),
    Cell::new("nginx, no burst, writes", nginx(1, 503), Rate(9, 3)).bucket("burst: 1").rate_limit("refused_with: [503]").writes().short(),
    Cell::new("nginx, burst of 4", nginx(4, 429), Rate(24, 4)).bucket("burst: 4").short(),
    Cell::new("nginx, burst of 15", nginx(15, 429), Rate(15, 10)).bucket("burst: 15"),
    Cell::new("HAProxy", Haproxy, Rate(15, 3)).rate_limit(WEIGHTED).short(),
    Cell::new("HAProxy", Haproxy, Rate(40, 8)).rate_limit(WEIGHTED),
    Cell::new("nginx, burst not declared", nginx(3, 429), Rate(18, 3)).untold().short(),
    Cell::new("HAProxy, rule not declared", Haproxy, Rate(24, 6)).untold(),
    Cell::new("express, no headers, spec too high", express("none"), Rate(10, 4)).declared(Rate(16, 4)).untold(),
];
