//! From typed values to the text and JSON of a request.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Cursor, Patch, Timestamp};
use crate::table::Endpoint;
use crate::{Draft, Error, Secret, Upload};

/// A request being filled in. A wrong value is kept, and reported when the call is made.
#[derive(Debug)]
pub struct Form {
    draft: Draft,
    object: Option<Object>,
}

/// The keys of a JSON body, each with its value as JSON text.
type Object = Vec<(&'static str, Box<serde_json::value::RawValue>)>;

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

    /// Sets a header, if there is a value.
    pub fn header(&mut self, name: &'static str, value: &dyn Param) {
        self.put(name, value, Draft::header);
    }

    /// Adds a part to a multipart body for each of the values.
    pub fn part(&mut self, name: &'static str, value: &dyn Param) {
        self.put(name, value, Draft::text_part);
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
        match serde_json::value::to_raw_value(value) {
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

/// Only to be concealed: a map travels in a JSON body alone.
impl<K, T: Param> Param for BTreeMap<K, T> {
    fn pieces(&self, put: &mut dyn FnMut(Piece<'_>)) {
        self.values().for_each(|value| value.pieces(put));
    }
}
