//! Variants of a union that are never read, because an earlier one takes all that they would.

use std::collections::HashMap;

use serde_json::Value;

use crate::diagnostics::Report;
use crate::model::{Api, Field, IdKind, Shape, Type, Variant};
use crate::parse::format::Spec;

/// Types may refer to each other without end, so each variant gets only this many comparisons.
const MAX_STEPS: usize = 256;

type Tags = [(String, Value)];

pub(crate) fn report_shadowed(spec: &Spec, api: &Api, report: &mut Report) {
    let sent = api.sent_models();
    let received = api.received_models();
    for (name, model) in &api.models {
        let (Shape::Union(variants), Some(raw)) = (&model.shape, spec.models.get(name)) else {
            continue;
        };
        // A caller picks the variant itself.
        if sent.contains(name.as_str()) && !received.contains(name.as_str()) {
            continue;
        }
        let named: Vec<_> = raw.union.iter().map(|(name, _)| name).zip(variants).collect();
        for (index, (late_name, late)) in named.iter().enumerate() {
            let mut comparison = Comparison { api, steps: MAX_STEPS };
            let mut earlier = named[..index].iter().take(MAX_STEPS);
            let first = earlier.find(|(_, early)| comparison.fits(early, &late.ty, &late.when));
            if let Some((early, _)) = first {
                let late = &late_name.value;
                let early_name = &early.value;
                report.clash(
                    late_name.at,
                    early.at,
                    format!(
                        "`{late}` is never read: `{early_name}` comes first and fits its values"
                    ),
                    "put the narrower variant first, or tell objects apart with `when`",
                );
            }
        }
    }
}

struct Comparison<'a> {
    api: &'a Api,
    steps: usize,
}

impl Comparison<'_> {
    /// Whether `variant` reads every value of `ty` that has these `tags`.
    fn fits(&mut self, variant: &Variant, ty: &Type, tags: &Tags) -> bool {
        variant.when.iter().all(|tag| tags.contains(tag)) && self.reads(&variant.ty, ty, tags)
    }

    /// Whether `wide` reads every value of `narrow` that has these `tags`. In doubt it does not.
    fn reads(&mut self, wide: &Type, narrow: &Type, tags: &Tags) -> bool {
        if wide == narrow || *wide == Type::Json {
            return true;
        }
        let Some(steps) = self.steps.checked_sub(1) else { return false };
        self.steps = steps;
        match (self.api.shape(wide), self.api.shape(narrow)) {
            (_, Some(Shape::Union(all))) => all.iter().all(|v| self.reads(wide, &v.ty, &v.when)),
            (Some(Shape::Union(any)), _) => any.iter().any(|v| self.fits(v, narrow, tags)),
            (Some(Shape::Struct { fields, .. }), Some(Shape::Struct { fields: given, .. })) => {
                let given: HashMap<_, _> = given.iter().map(|field| (&field.wire, field)).collect();
                fields.iter().all(|field| self.fills(field, given.get(&field.wire).copied(), tags))
            }
            (_, shape) => match (self.on_the_wire(wide), self.on_the_wire(narrow)) {
                (Type::List(wide), Type::List(narrow))
                | (Type::Map(_, wide), Type::Map(_, narrow)) => self.reads(wide, narrow, &[]),
                (Type::Map(_, values), _) => {
                    **values == Type::Json && matches!(shape, Some(Shape::Struct { .. }))
                }
                (Type::Number | Type::Decimal | Type::Cursor, Type::Integer | Type::Unsigned)
                | (Type::Cursor, Type::String) => true,
                (wide, narrow) => wide == narrow,
            },
        }
    }

    /// Whether `field` is content with an object that has `tags`, and `given` under its key.
    fn fills(&mut self, field: &Field, given: Option<&Field>, tags: &Tags) -> bool {
        if let Some((_, tag)) = tags.iter().find(|(key, _)| *key == field.wire) {
            let ty = match tag {
                Value::String(_) => Type::String,
                Value::Bool(_) => Type::Boolean,
                _ => Type::Integer,
            };
            return self.reads(&field.ty, &ty, &[]);
        }
        let Some(given) = given else { return !field.is_required() };
        let is_there = given.is_required() && given.also.iter().all(|at| field.also.contains(at));
        (is_there || !field.is_required()) && self.reads(&field.ty, &given.ty, &[])
    }

    /// Ids, secrets and open enums take any string, or any integer.
    fn on_the_wire<'t>(&self, ty: &'t Type) -> &'t Type {
        match self.api.shape(ty) {
            Some(Shape::Id { kind: IdKind::String, .. }) => &Type::String,
            Some(Shape::Enum(values)) if values.iter().all(|v| v.wire.is_string()) => &Type::String,
            Some(Shape::Id { .. } | Shape::Enum(_)) => &Type::Integer,
            _ if *ty == Type::Secret => &Type::String,
            _ => ty,
        }
    }
}
