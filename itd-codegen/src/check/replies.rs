//! Replies other than a JSON value with a 2xx status: text, bytes, redirects, 304 and errors.

use super::{Checker, copied, setting};
use crate::diagnostics::At;
use crate::model::{Method, Replies, Response, Type};
use crate::parse::format;

impl Checker<'_> {
    /// `response: bytes` or `response: text`, unless the spec has a model of that name.
    pub(super) fn raw_response(&mut self, operation: &format::Operation) -> Option<Response> {
        let raw = operation.response.as_ref()?;
        let notation = raw.type_.as_ref()?;
        let response = match &notation.ty {
            Type::Model(name) if self.spec.models.contains(name) => return None,
            Type::Model(name) if name == "bytes" => Response::Bytes,
            Type::Model(name) if name == "text" => Response::Text,
            _ => return None,
        };
        let place = "on a reply that is not JSON";
        let of_json = ["pagination", "envelope", "stream", "split"];
        operation.keys.refuse(|key| of_json.contains(&key), place, self.report);
        raw.keys.refuse(|key| key == "at" || key == "beside", place, self.report);
        if !notation.is_bare() {
            let hint = "drop the `?`, `| null` or default";
            self.report.error(notation.at, "this must be a plain type", hint);
        }
        Some(response)
    }

    pub(super) fn replies(&mut self, raw: &format::Operation) -> Replies {
        let not_modified = raw.not_modified.as_ref().filter(|flag| flag.value);
        if let Some(flag) = not_modified {
            let is_read = matches!(copied(&raw.method), None | Some(Method::Get | Method::Head));
            if !is_read {
                let message = "only a GET or a HEAD is answered with 304";
                self.report.error(flag.at, message, "remove `not_modified`");
            } else if raw.stream.is_some() || raw.pagination.is_some() {
                let message = "pages and streams cannot be `not_modified`";
                self.report.error(flag.at, message, "remove it; a 304 is then an error");
            }
        }
        if let Some(marker) = &raw.stream_end {
            if !matches!(raw.stream.as_deref(), Some(format::Stream::Sse)) {
                let message = "only a stream of server-sent events has an end marker";
                self.report.error(marker.at, message, "add `stream: sse`, or remove `stream_end`");
            } else if marker.trim().is_empty() || marker.contains(char::is_control) {
                let hint = "write the data of the last event, such as `\"[DONE]\"`";
                self.report.error(marker.at, "an end marker is one line of text", hint);
            }
        }
        Replies {
            follows_redirects: matches!(raw.redirects.as_deref(), Some(format::Redirects::Follow)),
            not_modified: not_modified.is_some(),
            not_ready: raw.not_ready.as_ref().and_then(|name| self.not_ready(name)),
            stream_end: raw.stream_end.as_deref().cloned(),
            error: self.error_model(&raw.error),
        }
    }

    fn not_ready(&mut self, name: &At<String>) -> Option<Type> {
        if name.value == "json" {
            return Some(Type::Json);
        }
        self.spec.models.find("model", name, self.report).map(|_| Type::Model(name.value.clone()))
    }

    /// The model that an operation names for its errors, or else the default one.
    pub(super) fn error_model(&mut self, own: &format::Key<String>) -> Option<String> {
        let spec = self.spec;
        let name = setting(own, &spec.defaults.error)?;
        spec.models.find("model", name, self.report).map(|_| name.value.clone())
    }
}
