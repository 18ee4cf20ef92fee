//! Where error replies hold their parts.

use super::Checker;
use crate::diagnostics::At;
use crate::model::{ErrorCase, Errors, Place};
use crate::parse::format;

impl Checker<'_> {
    pub(super) fn errors(&mut self) -> Errors {
        let raw = &self.spec.errors;
        let parts = [
            ("code", &raw.code),
            ("message", &raw.message),
            ("wait", &raw.wait),
            ("fields", &raw.fields),
            ("echo", &raw.echo),
            ("failed_if_set", &raw.failed_if_set),
            ("failed_if_false", &raw.failed_if_false),
        ];
        let stated = parts.into_iter().filter_map(|(part, words)| Some((part, words.as_deref()?)));
        Errors {
            places: stated.map(|(part, words)| (part, self.inner_places(words))).collect(),
            refusal_code: raw.refusal_code.as_deref().cloned(),
            cases: (raw.cases.as_deref())
                .map(|cases| cases.iter().filter_map(|case| self.error_case(case)).collect()),
        }
    }

    fn error_case(&mut self, raw: &format::ErrorCase) -> Option<ErrorCase> {
        let message = raw.message.as_ref().and_then(|text| self.template(text));
        let at = raw.at.as_ref()?;
        let is = raw.is.as_ref()?;
        if !raw.keys.meant("code") && !raw.keys.meant("message") {
            self.report.error(at.at, "this case says nothing", "add a `code` or a `message`");
        }
        let at = self.inner_place(at.clone())?;
        let code = raw.code.as_deref().cloned();
        Some(ErrorCase { at, is: is.value.clone(), code, message })
    }

    /// Checks each `{place}` of a message, and writes it in its plain form.
    fn template(&mut self, text: &At<String>) -> Option<String> {
        let braces: String = text.matches(['{', '}']).collect();
        if braces != "{}".repeat(braces.len() / 2) {
            let hint = "write a place as `{error.field}`, and no other brace";
            self.report.error(text.at, "the braces of this message do not pair up", hint);
            return None;
        }
        let pieces = text.split(['{', '}']).enumerate().map(|(index, piece)| match index % 2 {
            0 => Some(piece.to_owned()),
            _ => Some(format!("{{{}}}", self.inner_place(text.at.holds(piece.into()))?.join("."))),
        });
        pieces.collect()
    }

    fn inner_place(&mut self, word: At<String>) -> Option<Place> {
        self.inner_places(&vec![word]).pop()
    }
}
