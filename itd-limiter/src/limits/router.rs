//! Finding a request's route, in a time that does not grow with the number of routes.

use std::collections::HashMap;

use super::pattern::{WILDCARD, match_segment, segments, unescaped};
use super::{Limits, Route};

/// An API's routes, by host, method and path.
#[derive(Debug, Clone, Default)]
pub struct Router {
    hosts: HashMap<String, Node>,
}

/// The routes whose paths begin with the same segments.
#[derive(Debug, Clone, Default)]
struct Node {
    /// Those that end here, by method.
    routes: HashMap<String, Route>,
    literals: HashMap<String, Node>,
    /// By a segment such as `{}.json`, the one with the most literal text first.
    parameters: Vec<(String, Node)>,
    wildcard: Option<Box<Node>>,
}

impl Router {
    /// Indexes the routes of `limits`. Of two with the same method and path, the first holds.
    pub fn new(limits: &Limits) -> Self {
        let first_host = limits.hosts.first().map_or(super::DEFAULT_HOST, |host| &host.name);
        let mut router = Self::default();
        for route in &limits.routes {
            let host = route.host.as_deref().unwrap_or(first_host);
            let mut node = router.hosts.entry(host.to_owned()).or_default();
            for segment in segments(&route.path) {
                node = node.child(segment);
            }
            node.routes.entry(route.method.clone()).or_insert_with(|| route.clone());
        }
        router
    }

    /// The route of a request to the host of this name. `path` has no query, and a slash at its end
    /// makes no difference. From the left, literal text beats a parameter, and that beats a `*`.
    pub fn find(&self, host: &str, method: &str, path: &str) -> Option<&Route> {
        let root = self.hosts.get(host)?;
        let path = segments(path);
        // A server treats HEAD as GET.
        root.find(method, &path).or_else(|| root.find("GET", &path).filter(|_| method == "HEAD"))
    }
}

impl Node {
    fn child(&mut self, segment: &str) -> &mut Self {
        if segment == WILDCARD {
            return self.wildcard.get_or_insert_default();
        }
        if !segment.contains('{') {
            return self.literals.entry(unescaped(segment).into()).or_default();
        }
        let literals: Vec<_> = segment.split(['{', '}']).step_by(2).collect();
        let shape = literals.join("{}");
        let known = self.parameters.iter().position(|(other, _)| *other == shape);
        let index = known.unwrap_or_else(|| {
            let text = |shape: &str| shape.replace("{}", "").len();
            let index = self.parameters.partition_point(|(other, _)| text(other) >= text(&shape));
            self.parameters.insert(index, (shape, Self::default()));
            index
        });
        &mut self.parameters[index].1
    }

    fn find(&self, method: &str, path: &[&str]) -> Option<&Route> {
        let exact = match path {
            [] => self.routes.get(method),
            [segment, rest @ ..] => {
                let fitting =
                    self.parameters.iter().filter(|(it, _)| match_segment(it, segment).is_some());
                let children = self.literals.get(&*unescaped(segment)).into_iter();
                children.chain(fitting.map(|(_, node)| node)).find_map(|it| it.find(method, rest))
            }
        };
        exact.or_else(|| self.wildcard.as_ref()?.find_after_wildcard(method, path))
    }

    /// The `*` takes as few segments as it can.
    fn find_after_wildcard(&self, method: &str, path: &[&str]) -> Option<&Route> {
        let is_last = self.literals.is_empty() && self.parameters.is_empty();
        let fewest = if is_last { path.len() } else { 0 };
        (fewest..=path.len()).find_map(|taken| self.find(method, &path[taken..]))
    }
}
