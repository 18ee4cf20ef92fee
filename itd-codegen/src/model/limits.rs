//! What a spec says of its limits beyond the limiter's own [`Limits`], and ways to look them up.

use std::time::Duration;

use itd_limiter::{Bucket, Ceiling, Cost, KeyPart, Limits, RefusalRule, Route};

use super::{Api, Ident, Operation, Param, Style};

/// The last arm of a match on one of the limiter's open enums.
pub(crate) fn never_checked(value: impl std::fmt::Debug) -> ! {
    unreachable!("no spec can say {value:?}")
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct BucketNote {
    /// [`Namespace::Variant`](super::Namespace::Variant).
    pub variant: Ident,
    pub doc: String,
    /// The reason, which `doc` ends with too.
    pub deprecated: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct CeilingNote {
    pub doc: String,
    /// The ids of the operations that it lists. Their aliases are covered without being listed.
    pub operations: Vec<String>,
}

impl Api {
    pub(crate) fn buckets(&self) -> impl Iterator<Item = (&Bucket, &BucketNote)> {
        self.limits.buckets.iter().zip(&self.bucket_notes)
    }

    pub(crate) fn ceilings(&self) -> impl Iterator<Item = (&Ceiling, &CeilingNote)> {
        self.limits.ceilings.iter().zip(&self.ceiling_notes)
    }

    /// The ceilings that name `operation`, or the operation that it is an alias of.
    pub(crate) fn ceilings_naming(&self, operation: &Operation) -> impl Iterator<Item = &Ceiling> {
        let id = operation.alias_of.as_ref().unwrap_or(&operation.id);
        let naming = self.ceilings().filter(move |(_, note)| note.operations.contains(id));
        naming.map(|(ceiling, _)| ceiling)
    }

    /// What the requests of `operation` are charged.
    pub(crate) fn route(&self, operation: &Operation) -> Route {
        let is_joined = |param: &Param| {
            let mut lists = operation.costs().filter_map(|(_, cost)| cost.items.as_ref());
            param.field.style == Style::Comma && lists.any(|list| *list == param.field.wire)
        };
        let mut route = Route::new(operation.method.as_str(), &operation.path)
            .operation(&operation.id)
            .bucket(&operation.bucket)
            .cost(operation.cost.clone())
            .comma_separated(operation.params.iter().any(is_joined));
        route.host = Some(operation.host.clone()).filter(|host| !self.is_first_host(host));
        route.also.clone_from(&operation.also);
        route.per.clone_from(&operation.per);
        route.ceilings = self.ceilings_naming(operation).map(|it| it.name.clone()).collect();
        route
    }

    /// The bucket's own window, or else the API's.
    pub(crate) fn window(&self, bucket: &Bucket) -> Duration {
        bucket.window.unwrap_or(self.limits.window)
    }

    /// Whether `host` is the one that needs no naming.
    pub(crate) fn is_first_host(&self, host: &str) -> bool {
        self.limits.hosts.first().is_some_and(|first| first.name == host)
    }
}

impl Operation {
    /// The operation that a request for this one is taken for, by whoever sees only its route.
    pub(crate) fn route_owner(&self) -> Option<&String> {
        self.shares_route_with.as_ref().or(self.alias_of.as_ref())
    }

    /// Its cost, unless that is the usual one unit.
    pub(crate) fn unusual_cost(&self) -> Option<&Cost> {
        Some(&self.cost).filter(|cost| !cost.is_default())
    }

    /// Each bucket that a request takes from, with its cost.
    pub(crate) fn costs(&self) -> impl Iterator<Item = (&str, &Cost)> {
        let others = self.also.iter().map(|(bucket, cost)| (bucket.as_str(), cost));
        std::iter::once((self.bucket.as_str(), &self.cost)).chain(others)
    }
}

/// The name of the credential, parameter or header.
pub(crate) fn key_name(part: &KeyPart) -> &str {
    match part {
        KeyPart::Credential(name) | KeyPart::Param(name) | KeyPart::Header(name) => name,
        other => never_checked(other),
    }
}

/// The rules that say more than that a 429 is a refusal.
pub(crate) fn other_refusals(limits: &Limits) -> impl Iterator<Item = &RefusalRule> {
    limits.signals.refused_with.iter().filter(|rule| **rule != RefusalRule::status(429))
}
