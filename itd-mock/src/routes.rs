//! Finds the operation that a request is for.

use std::cmp::Reverse;

use itd_codegen::blueprint::{Credential, Route};
use percent_encoding::percent_decode_str;

/// Path parameters: each name with its decoded value.
pub(crate) type Params<'a> = Vec<(&'a str, String)>;

pub(crate) struct Routes {
    /// The most specific first.
    routes: Vec<Route>,
    credentials: Vec<Credential>,
}

impl Routes {
    pub(crate) fn new(mut routes: Vec<Route>, credentials: Vec<Credential>) -> Self {
        routes.sort_by_cached_key(|route| Reverse(specificity(&route.path)));
        Self { routes, credentials }
    }

    /// The operation with this id, or the one that it is an alias of.
    pub(crate) fn by_id(&self, id: &str) -> Option<&Route> {
        let route = self.routes.iter().find(|route| route.id == id)?;
        route.alias_of.as_deref().map_or(Some(route), |original| self.by_id(original))
    }

    pub(crate) fn find(&self, method: &str, path: &str) -> Option<(&Route, Params<'_>)> {
        let candidates = self.routes.iter().filter(|r| r.method == method && r.alias_of.is_none());
        candidates.into_iter().find_map(|route| Some((route, capture(&route.path, path)?)))
    }

    pub(crate) fn issues_tokens_at(&self, path: &str) -> bool {
        self.credentials.iter().any(|credential| credential.token_path.as_deref() == Some(path))
    }

    pub(crate) fn credential(&self, name: &str) -> Option<&Credential> {
        self.credentials.iter().find(|credential| credential.name == name)
    }
}

/// From the left, a literal segment beats one with a parameter, and then the longer fixed text wins.
fn specificity(template: &str) -> Vec<(bool, usize)> {
    let fixed = |part: &str| part.rsplit('}').next().map_or(0, str::len);
    let rank = |segment: &str| (!segment.contains('{'), segment.split('{').map(fixed).sum());
    template.split('/').map(rank).collect()
}

/// The parameters of `path`, if it fits `template`.
fn capture<'a>(template: &'a str, path: &str) -> Option<Params<'a>> {
    let mut segments = path.split('/');
    let mut params = Params::new();
    for mut pattern in template.split('/') {
        let segment = percent_decode_str(segments.next()?).decode_utf8().ok()?;
        let mut rest = &*segment;
        while let Some((before, tail)) = pattern.split_once('{') {
            let (name, after) = tail.split_once('}')?;
            rest = rest.strip_prefix(before)?;
            let end = match after.split_once('{') {
                Some((separator, _)) => rest.find(separator)?,
                None => rest.strip_suffix(after)?.len(),
            };
            params.push((name, (end > 0).then(|| rest[..end].to_owned())?));
            (pattern, rest) = (after, &rest[end..]);
        }
        if rest != pattern {
            return None;
        }
    }
    segments.next().is_none().then_some(params)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(template: &str, path: &str) -> Option<Vec<String>> {
        Some(capture(template, path)?.into_iter().map(|(_, value)| value).collect())
    }

    #[test]
    fn parameters_are_decoded_and_may_share_a_segment() {
        assert_eq!(values("/tags/{tag}", "/tags/%D1%8F%2Fa").unwrap(), ["я/a"]);
        assert_eq!(values("/f/v{a}-{b}.json", "/f/v1-x.json.json").unwrap(), ["1", "x.json"]);
    }

    #[test]
    fn a_path_must_fit_whole() {
        for path in ["/tags", "/tags/", "/tags/a/", "/tags/a/b", "/tags/%FF", "/tag/a"] {
            assert_eq!(values("/tags/{tag}", path), None, "{path}");
        }
    }

    #[test]
    fn fixed_text_beats_a_parameter() {
        let order = ["/a/me/{x}", "/a/{long_name}.json/b", "/a/{longer_name}/b"];
        assert!(order.map(specificity).is_sorted_by(|a, b| a > b));
    }
}
