//! From typed values to the text and JSON of a request.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::style::is_compound;
use super::{Cursor, Patch, Style, Timestamp};
use crate::request::{Link, Payload};
use crate::table::{Cost, Endpoint};
use crate::{Draft, Error, Secret, Upload};

/// A request being filled in. A wrong value is kept, and reported when the call is made.
#[derive(Debug)]
pub struct Form {
    draft: Draft,
    object: Option<Object>,
}

/// The keys of a JSON body, each with its value as JSON text.
type Object = Vec<(&'static str, Box<RawValue>)>;

impl Form {
    pub(super) fn write(endpoint: &'static Endpoint, fill: impl FnOnce(&mut Self)) -> Draft {
        struct Body(Object);

        impl Serialize for Body {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
            }
        }

        let mut form = Self { draft: Draft::new(endpoint), object: None };
        fill(&mut form);
        if let Some(object) = form.object {
            form.draft.json(&Body(object));
        }
        form.draft.find_counter_keys();
        form.draft
    }

    /// Fills `{name}` in the path.
    pub fn path(&mut self, name: &'static str, value: &dyn Param) {
        self.put(name, value, Draft::path_param);
    }

    /// Adds a query parameter for each of the values.
    pub fn query(&mut self, name: &'static str, value: &dyn Param) {
        self.put(name, value, Draft::query);
    }

    /// Puts the URL of a page, if there is one, in place of the path and the query.
    pub fn link(&mut self, url: &Option<Cursor>) {
        self.draft.link = url.as_ref().map(|url| Link::Page(url.as_str().into()));
    }

    /// Sets a header, if there is a value.
    pub fn header(&mut self, name: &'static str, value: &dyn Param) {
        self.put(name, value, Draft::header);
    }

    /// Adds a part to a multipart body for each of the values.
    pub fn part(&mut self, name: &'static str, value: &dyn Param) {
        self.put(name, value, Draft::text_part);
    }

    /// Adds the query parameters that a value of any shape makes.
    pub fn styled_query(&mut self, name: &str, style: Style, value: Option<impl Serialize>) {
        self.styled(name, value.as_ref().map(to_raw_value), &|draft, value| {
            style.url_encode(name, value, &mut draft.query)
        });
    }

    /// Adds the parts that a value of any shape makes. Unless a style spreads it over several, a
    /// list or an object is one part of JSON.
    pub fn styled_part(&mut self, name: &str, style: Style, value: Option<impl Serialize>) {
        self.styled(name, value.as_ref().map(to_raw_value), &|draft, value| {
            if style == Style::Json || style == Style::Repeat && is_compound(value) {
                draft.json_part(name, &value.to_string());
                return Ok(());
            }
            for (name, texts) in style.pairs(name, value)? {
                draft.text_part(&name, &texts.join(style.separator()));
            }
            Ok(())
        });
    }

    /// Makes the body URL-encoded, even if no field follows.
    pub fn url_encoded(&mut self) {
        self.draft.payload = Payload::UrlEncoded(String::new());
    }

    /// Adds a value of any shape to the body, once that is [`url_encoded`](Self::url_encoded).
    pub fn styled_field(&mut self, name: &str, style: Style, value: Option<impl Serialize>) {
        self.styled(name, value.as_ref().map(to_raw_value), &|draft, value| {
            let Payload::UrlEncoded(pairs) = &mut draft.payload else {
                return Err(Error::invalid("the body is not URL-encoded"));
            };
            style.url_encode(name, value, pairs)
        });
    }

    /// Makes a file the whole body.
    pub fn bytes(&mut self, file: &Upload) {
        self.draft.payload = Payload::File(Box::new(file.clone()));
    }

    /// Makes a text the whole body.
    pub fn text(&mut self, text: &str) {
        self.draft.payload = Payload::Text(text.to_owned().into());
    }

    /// Sets the whole JSON body.
    pub fn json(&mut self, body: &impl Serialize) {
        self.draft.json(body);
    }

    /// Makes the body a JSON object, even if no field follows.
    pub fn object(&mut self) {
        self.object.get_or_insert_default();
    }

    /// Adds a key to the JSON body.
    pub fn field(&mut self, name: &'static str, value: &impl Serialize) {
        match to_raw_value(value) {
            Ok(value) => self.object.get_or_insert_default().push((name, value)),
            Err(cause) => {
                self.draft.fail(Error::invalid(format!("{name} is not JSON")).with_source(cause));
            }
        }
    }

    /// Adds a key to the JSON body, if there is a value.
    pub fn optional(&mut self, name: &'static str, value: &Option<impl Serialize>) {
        match value {
            Some(value) => self.field(name, value),
            None => self.object(),
        }
    }

    /// Adds a key to the JSON body, if there is a value or a null.
    pub fn patch(&mut self, name: &'static str, value: &Patch<impl Serialize>) {
        match value {
            Patch::Absent => self.object(),
            _ => self.field(name, value),
        }
    }

    /// Keeps a secret of the JSON body out of the error, should the server repeat it.
    pub fn conceal(&mut self, value: &dyn Param) {
        self.put("", value, |_, _, _| {});
    }

    /// Values come as JSON text, so that a model needs no second serialiser to be compiled.
    fn styled(
        &mut self,
        name: &str,
        json: Option<serde_json::Result<Box<RawValue>>>,
        write: &dyn Fn(&mut Draft, &Value) -> Result<(), Error>,
    ) {
        let Some(json) = json else { return };
        let written = json
            .and_then(|json| serde_json::from_str::<Value>(json.get()))
            .map_err(|cause| Error::invalid(format!("{name} is not JSON")).with_source(cause))
            .and_then(|value| {
                if matches!(self.draft.endpoint.cost, Cost::Items(list) if list == name) {
                    self.draft.items = value.as_array().map(Vec::len).or(self.draft.items);
                }
                write(&mut self.draft, &value)
            });
        written.unwrap_or_else(|error| self.draft.fail(error));
    }

    fn put(
        &mut self,
        name: &'static str,
        value: &dyn Param,
        text: impl Fn(&mut Draft, &'static str, &str),
    ) {
        value.pieces(&mut |piece| match piece {
            Piece::Text(value) => text(&mut self.draft, name, value),
            Piece::Secret(secret) => {
                self.draft.conceal(secret);
                text(&mut self.draft, name, secret.expose());
            }
            Piece::File(file) => self.draft.file(name, file.clone()),
        });
    }
}

/// A value that travels outside a JSON body.
pub trait Param {
    /// Hands over what is to be sent: nothing for `None`, and each item of a list.
    fn pieces(&self, put: &mut dyn FnMut(Piece<'_>));
}

/// One value of a [`Param`].
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Piece<'a> {
    /// Text, not yet escaped.
    Text(&'a str),
    /// Text that no error may show.
    Secret(&'a Secret),
    /// A file.
    File(&'a Upload),
}

macro_rules! displayed {
    ($($type:ty),*) => {$(
        impl Param for $type {
            fn pieces(&self, put: &mut dyn FnMut(Piece<'_>)) {
                put(Piece::Text(&self.to_string()));
            }
        }
    )*};
}

displayed!(String, bool, i64, f64, Cursor, Timestamp);

impl Param for Secret {
    fn pieces(&self, put: &mut dyn FnMut(Piece<'_>)) {
        put(Piece::Secret(self));
    }
}

impl Param for Upload {
    fn pieces(&self, put: &mut dyn FnMut(Piece<'_>)) {
        put(Piece::File(self));
    }
}

impl<T: Param> Param for Option<T> {
    fn pieces(&self, put: &mut dyn FnMut(Piece<'_>)) {
        self.iter().for_each(|value| value.pieces(put));
    }
}

impl<T: Param> Param for Patch<T> {
    fn pieces(&self, put: &mut dyn FnMut(Piece<'_>)) {
        self.value().into_iter().for_each(|value| value.pieces(put));
    }
}

impl<T: Param> Param for Vec<T> {
    fn pieces(&self, put: &mut dyn FnMut(Piece<'_>)) {
        self.iter().for_each(|value| value.pieces(put));
    }
}

/// Only to be concealed: a map is sent by way of its JSON.
impl<K, T: Param> Param for BTreeMap<K, T> {
    fn pieces(&self, put: &mut dyn FnMut(Piece<'_>)) {
        self.values().for_each(|value| value.pieces(put));
    }
}
