//! URLs, paths and headers.

use url::Url;

use super::Checker;
use super::names::Claims;
use crate::diagnostics::At;
use crate::parse::shape::Map;

const MAX_PATH: usize = 2048;
/// The HTTP library writes these, and a second one would break the request.
const FRAMING_HEADERS: [&str; 4] = ["connection", "content-length", "host", "transfer-encoding"];

/// A path with its parameters taken out.
pub(super) struct Template {
    /// The path with `{}` for each parameter. Two paths with the same one match the same requests.
    pub(super) route: String,
    pub(super) params: Vec<String>,
}

impl Template {
    pub(super) fn parse(path: &str) -> Result<Self, (String, &'static str)> {
        const BRACES: &str = "write each parameter as `{name}`, once";
        if !path.starts_with('/') {
            return Err((
                "it does not start with `/`".to_owned(),
                "write what follows the host, such as `/posts`",
            ));
        }
        if path.len() > MAX_PATH {
            return Err((format!("it is over the limit of {MAX_PATH} bytes"), "shorten it"));
        }
        let mut pieces = path.split('{');
        let mut route = pieces.next().unwrap_or_default().to_owned();
        let mut params: Vec<String> = Vec::new();
        for piece in pieces {
            let closed =
                piece.split_once('}').filter(|(name, _)| !name.is_empty() && !name.contains('/'));
            let (name, rest) =
                closed.ok_or(("a `{` has no name and `}` after it".to_owned(), BRACES))?;
            if params.iter().any(|known| known == name) {
                return Err((format!("it has `{{{name}}}` twice"), BRACES));
            }
            params.push(name.to_owned());
            route.extend(["{}", rest]);
        }

        let literal = route.replace("{}", "p");
        match literal
            .chars()
            .find(|&c| !c.is_ascii_alphanumeric() && !"/-._~!$&'()*+,;=:@%".contains(c))
        {
            Some('?') => {
                return Err(("it has a query".to_owned(), "declare the parameters under `query`"));
            }
            Some('}') => return Err(("a `}` closes nothing".to_owned(), BRACES)),
            Some(c) => return Err((format!("it has `{c}`"), "percent-encode that character")),
            None => {}
        }
        if !literal
            .split('%')
            .skip(1)
            .all(|rest| rest.bytes().take_while(u8::is_ascii_hexdigit).count() >= 2)
        {
            return Err(("a `%` starts no escape".to_owned(), "write it as `%25`"));
        }
        for segment in literal.to_lowercase().replace("%2e", ".").split('/') {
            if segment == "." || segment == ".." {
                return Err((
                    format!("it has the segment `{segment}`"),
                    "write the path that it leads to",
                ));
            } else if segment.starts_with(':') {
                return Err(("a segment starts with `:`".to_owned(), BRACES));
            }
        }
        Ok(Self { route, params })
    }
}

impl Checker<'_> {
    /// Gives the URL in ASCII, with no slash at its end.
    pub(super) fn base_url(&mut self, text: &At<String>) -> Option<String> {
        let fault = match Url::parse(text) {
            Err(error) => error.to_string(),
            Ok(url) if !matches!(url.scheme(), "http" | "https") => {
                "it is neither http nor https".to_owned()
            }
            Ok(url) if url.query().or(url.fragment()).is_some() => {
                "it has a query or a fragment".to_owned()
            }
            Ok(url) if url.authority().contains('@') => {
                "it has a user name or a password".to_owned()
            }
            Ok(_) if text.contains(['{', '}']) => "it has a parameter".to_owned(),
            Ok(url) => return Some(url.as_str().trim_end_matches('/').to_owned()),
        };
        self.report.error(
            text.at,
            format!("bad URL: {fault}"),
            "write one such as `https://api.example.com/v1`",
        );
        None
    }

    /// Gives the name in lower case.
    pub(super) fn header_name(&mut self, name: &At<String>) -> String {
        let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
        if !(1..=256).contains(&name.len()) || !name.chars().all(is_token) {
            let hint = "use up to 256 ASCII letters, digits and `-`";
            self.report.error(name.at, format!("`{}` cannot name a header", name.value), hint);
        }
        name.to_ascii_lowercase()
    }

    pub(super) fn request_header(&mut self, name: &At<String>) -> String {
        let header = self.header_name(name);
        if FRAMING_HEADERS.contains(&header.as_str()) {
            self.report.error(
                name.at,
                format!("`{}` is set by the HTTP client", name.value),
                "remove it",
            );
        }
        header
    }

    /// Checks a header that one request sends beside the `others`.
    pub(super) fn claim_header(&mut self, name: &At<String>, others: &mut Claims) -> String {
        let header = self.request_header(name);
        others.claim(format!("the header `{header}`"), name, "remove one", self.report);
        header
    }

    pub(super) fn header_value(&mut self, value: &At<String>) -> String {
        if !value.chars().all(|c| c == ' ' || c.is_ascii_graphic()) {
            self.report.error(
                value.at,
                "a header cannot hold this text",
                "use printable ASCII on one line",
            );
        }
        value.value.clone()
    }

    pub(super) fn static_headers(
        &mut self,
        headers: &Map<At<String>>,
        others: &mut Claims,
    ) -> Vec<(String, String)> {
        let check = |(name, value): (_, &At<String>)| {
            let name = self.claim_header(&name, others);
            if name == "content-type" && !value.to_ascii_lowercase().contains("json") {
                let hint = "remove it; a `body` is sent as JSON, unless it is `bytes` or `text`";
                self.report.error(value.at, "no body is sent in this format", hint);
            }
            (name, self.header_value(value))
        };
        headers.iter().map(check).collect()
    }
}
