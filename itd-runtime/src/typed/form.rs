//! From typed values to the text and JSON of a request.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::body::{Sending, with_value};
use super::style::is_compound;
use super::{Cursor, Decimal, Patch, Style, Timestamp};
use crate::describe::{Link, Payload, unwritable};
use crate::table::Endpoint;
use crate::{Draft, Error, Secret, Upload};

/// A request being filled in. A wrong value is kept, and reported when the call is made.
#[derive(Debug)]
pub struct Form {
    draft: Draft,
    object: Option<Object>,
}

/// The keys of a JSON body, each with its value as JSON text.
#[derive(Debug, Default)]
struct Object(Vec<(&'static str, Box<RawValue>)>);

impl Serialize for Object {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

impl Form {
    pub(super) fn write(endpoint: &'static Endpoint, fill: impl FnOnce(&mut Self)) -> Draft {
        let _sending = Sending::begin();
        let mut form = Self { draft: Draft::new(endpoint), object: None };
        fill(&mut form);
        form.end_object();
        form.draft
    }

    /// Fills `{name}` in the path. The items of a list are joined by commas.
    pub fn path(&mut self, name: &'static str, value: &dyn Param) {
        let items = self.texts(value);
        self.draft.path_items(name, &items);
    }

    /// Adds a query parameter for each of the values.
    pub fn query(&mut self, name: &'static str, value: &dyn Param) {
        self.put(name, value, Draft::query);
    }

    /// Puts the URL of a page, if there is one, in place of the path and the query.
    pub fn link(&mut self, url: &Option<Cursor>) {
        self.draft.link = url.as_ref().map(|url| Link::Page(url.as_str().into()));
    }

    /// Sets a header, if there is a value. The items of a list are joined by commas.
    pub fn header(&mut self, name: &'static str, value: &dyn Param) {
        let items = self.texts(value);
        if items.len() > 1 && items.iter().any(|item| item.contains(',')) {
            self.draft.fail(Error::invalid(format!("an item of {name} cannot have a comma")));
        } else if !items.is_empty() {
            self.draft.header(name, &items.join(","));
        }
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
                draft.json_part(name, value.get());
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

    /// Sets the whole JSON body, if there is one.
    pub fn optional_json(&mut self, body: Option<impl Serialize>) {
        if let Some(body) = body {
            self.draft.json(&body);
        }
    }

    /// Makes the body a JSON object, even if no field follows.
    pub fn object(&mut self) {
        self.object.get_or_insert_default();
    }

    /// Adds a key to the JSON body.
    pub fn field(&mut self, name: &'static str, value: &impl Serialize) {
        match to_raw_value(value) {
            Ok(value) => self.object.get_or_insert_default().0.push((name, value)),
            Err(cause) => {
                self.draft.fail(unwritable(name, &cause));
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

    /// Puts a value, if there is one, at `place` in the JSON body that has been written so far.
    pub fn override_body(&mut self, place: &str, value: Option<impl Serialize>) {
        self.end_object();
        self.styled(place, value.as_ref().map(to_raw_value), &|draft, value| {
            let body = match &draft.payload {
                Payload::Json(body) => &body[..],
                _ => b"null",
            };
            let body = with_value(body, place, value)
                .map_err(|_| Error::invalid(format!("the body has no object to hold {place}")))?;
            draft.json(&body);
            Ok(())
        });
    }

    /// Keeps a secret of the JSON body out of the error, should the server repeat it.
    pub fn conceal(&mut self, value: &dyn Param) {
        self.texts(value);
    }

    fn end_object(&mut self) {
        if let Some(object) = self.object.take() {
            self.draft.json(&object);
        }
    }

    fn texts(&mut self, value: &dyn Param) -> Vec<String> {
        let mut texts = Vec::new();
        self.put("", value, |_, _, text| texts.push(text.to_owned()));
        texts
    }

    /// Values come as JSON text, so that a model needs no second serialiser to be compiled.
    fn styled(
        &mut self,
        name: &str,
        json: Option<serde_json::Result<Box<RawValue>>>,
        write: &dyn Fn(&mut Draft, &RawValue) -> Result<(), Error>,
    ) {
        let Some(json) = json else { return };
        let written = json
            .map_err(|cause| unwritable(name, &cause))
            .and_then(|value| write(&mut self.draft, &value));
        written.unwrap_or_else(|error| self.draft.fail(error));
    }

    fn put(
        &mut self,
        name: &'static str,
        value: &dyn Param,
        mut text: impl FnMut(&mut Draft, &'static str, &str),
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

displayed!(String, bool, i64, u64, f64, Cursor, Decimal);

impl Param for Timestamp {
    fn pieces(&self, put: &mut dyn FnMut(Piece<'_>)) {
        put(Piece::Text(&self.on_the_wire().to_string()));
    }
}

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
