//! A valid value of any type.

use serde_json::{Map, Value, json};

use crate::model::{Api, IdKind, Response, Shape, Type};

/// Models that nest deeper than this get only what they must have, which keeps samples small.
const FULL_DEPTH: usize = 3;
/// Twice what the checker lets the smallest value of a model need.
const MAX_DEPTH: usize = 64;

/// The memory for one sample, and for all of a spec. A value can double with each line of a spec.
const MAX_BYTES: usize = 4 << 20;
const MAX_BYTES_IN_ALL: usize = 128 << 20;
/// About what a value takes beside its text, and what an object takes beside its values.
const VALUE_BYTES: usize = 64;
const OBJECT_BYTES: usize = 512;

pub(super) struct Sampler<'a> {
    api: &'a Api,
    /// The models being built, outermost first.
    open: Vec<&'a str>,
    /// How deep models get more than they must have, and how deep they may be at all.
    full_depth: usize,
    max_depth: usize,
    /// What may still be built, whether it is kept or not.
    bytes: usize,
    /// Which item of a list it builds, from 1. Their ids, strings and integers differ.
    ordinal: u8,
}

/// What `build` makes with full values, or else with the shallowest. `None` if even that is too
/// large. It is one of `parts` that share the memory of an operation.
pub(super) fn sample<'a>(
    api: &'a Api,
    parts: usize,
    build: impl Fn(&mut Sampler<'a>) -> Option<Value>,
) -> Option<Value> {
    let bytes = MAX_BYTES.min(MAX_BYTES_IN_ALL / api.operations.len().max(1) / parts);
    let new = |full_depth| Sampler {
        api,
        open: vec![],
        full_depth,
        max_depth: MAX_DEPTH,
        bytes,
        ordinal: 1,
    };
    let mut full = new(FULL_DEPTH);
    let mut least = new(0);
    build(&mut full).filter(|_| full.bytes > 0).or_else(|| {
        (1..=MAX_DEPTH).find_map(|depth| {
            least.max_depth = depth;
            build(&mut least)
        })
    })
}

impl<'a> Sampler<'a> {
    pub(super) fn reply(&mut self, response: &'a Response) -> Option<Value> {
        let mut reply = Value::Null;
        match response {
            Response::Ignored => return None,
            Response::Text | Response::Bytes => reply = json!("sample"),
            Response::Events(ty) => reply = self.value(ty)?,
            Response::Value { ty, at, .. } => *slot(&mut reply, at.first()?)? = self.value(ty)?,
            Response::Page { item, at, beside, pagination, .. } => {
                let at = at.first()?;
                if let (Some(beside), Some((_, parent))) = (beside, at.split_last()) {
                    *slot(&mut reply, parent)? = self.model(beside)?;
                }
                *slot(&mut reply, at)? = json!([self.value(item)?]);
                let total = if pagination.is_by_link_header() { 2 } else { 1 };
                let facts =
                    [(&pagination.has_more, json!(false)), (&pagination.total, json!(total))];
                for (places, value) in facts {
                    if let Some(slot) = places.first().and_then(|at| slot(&mut reply, at)) {
                        *slot = value;
                    }
                }
            }
        }
        Some(reply)
    }

    pub(super) fn second_page(&mut self, response: &'a Response) -> Option<Value> {
        self.ordinal = 2;
        self.reply(response)
    }

    fn text(&self, first: &str) -> Value {
        if self.ordinal == 1 { json!(first) } else { json!(format!("{first}-{}", self.ordinal)) }
    }

    /// `None` if every value of `ty` holds one of the models being built, or is past the bounds.
    pub(super) fn value(&mut self, ty: &'a Type) -> Option<Value> {
        self.spend(VALUE_BYTES)?;
        Some(match ty {
            Type::String | Type::Cursor => self.text("sample"),
            Type::Secret => json!("sample-secret"),
            Type::Integer | Type::Unsigned => json!(self.ordinal),
            Type::Number | Type::Decimal => json!(1.5),
            Type::Boolean => json!(false),
            Type::Timestamp => json!("2026-01-01T00:00:00Z"),
            Type::File => json!("@sample"),
            Type::Json => json!({}),
            Type::List(item) => self.spare(item).into_iter().collect(),
            Type::Map(key, value) => {
                let key = self.value(key)?.as_str()?.to_owned();
                Value::Object(self.spare(value).map(|value| (key, value)).into_iter().collect())
            }
            Type::Model(name) => self.model(name)?,
        })
    }

    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.bytes = self.bytes.saturating_sub(bytes);
        (self.bytes > 0).then_some(())
    }

    /// A value that could also be left out.
    fn spare(&mut self, ty: &'a Type) -> Option<Value> {
        (self.open.len() < self.full_depth).then(|| self.value(ty))?
    }

    pub(super) fn model(&mut self, name: &'a str) -> Option<Value> {
        if self.open.len() == self.max_depth || self.open.contains(&name) {
            return None;
        }
        self.open.push(name);
        let value = self.shape(&self.api.models[name].shape);
        self.open.pop();
        value
    }

    fn shape(&mut self, shape: &'a Shape) -> Option<Value> {
        match shape {
            Shape::Id { kind: IdKind::String, .. } => Some(self.text("sample-id")),
            Shape::Id { kind: IdKind::Integer, .. } => Some(json!(self.ordinal)),
            Shape::Enum(values) => {
                let wire = &values.first()?.wire;
                self.spend(wire.as_str().map_or(0, str::len)).map(|()| wire.clone())
            }
            // A tagged variant is often the exception, such as a deleted record.
            Shape::Union(variants) => {
                self.spend(variants.len())?;
                let (plain, tagged): (Vec<_>, _) = variants.iter().partition(|v| v.when.is_empty());
                plain.into_iter().chain(tagged).find_map(|variant| {
                    let mut value = self.value(&variant.ty)?;
                    if let Some(object) = value.as_object_mut() {
                        for (key, tag) in &variant.when {
                            self.spend(VALUE_BYTES + key.len() + tag.as_str().map_or(0, str::len))?;
                            object.insert(key.clone(), tag.clone());
                        }
                    }
                    Some(value)
                })
            }
            Shape::Struct { fields, .. } => {
                self.spend(OBJECT_BYTES)?;
                let mut object = Map::new();
                for field in fields {
                    self.spend(VALUE_BYTES + field.wire.len())?;
                    let value = match &field.default {
                        _ if field.is_required() => Some(self.value(&field.ty)?),
                        Some(flag @ Value::Bool(_)) => Some(flag.clone()),
                        _ => self.spare(&field.ty),
                    };
                    let value =
                        value.or((field.nullable && !field.optional).then_some(Value::Null));
                    object.extend(value.map(|value| (field.wire.clone(), value)));
                }
                Some(Value::Object(object))
            }
        }
    }
}

/// The value at `place`, made if need be. `None` if something that is no object is in the way.
fn slot<'v>(root: &'v mut Value, place: &[String]) -> Option<&'v mut Value> {
    place.iter().try_fold(root, |value, key| {
        (value.is_null() || value.is_object()).then(|| &mut value[key])
    })
}
