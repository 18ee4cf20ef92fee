//! The keys of a JSON body that get a fresh id.

use super::{Checker, copied};
use crate::model::{Field, Generate, Param, Position, Type};
use crate::parse::format;
use crate::parse::shape::Map;

impl Checker<'_> {
    /// Gives each of `params` the `generate` that it has among the `fields` of the body.
    pub(super) fn generated(&mut self, fields: &Map<format::Field>, params: &mut [Param]) {
        for (wire, raw) in fields.iter() {
            let is_it = |it: &Param| it.position == Position::Body && it.field.wire == wire.value;
            if let Some(index) = params.iter().position(is_it)
                && let Some(generate) = self.generate(raw, &params[index].field, fields)
            {
                let field = &mut params[index].field;
                (field.optional, field.generate) = (true, Some(generate));
            }
        }
    }

    fn generate(
        &mut self,
        raw: &format::Field,
        field: &Field,
        fields: &Map<format::Field>,
    ) -> Option<Generate> {
        let generate = raw.generate.as_ref()?;
        if let Some(name) = &generate.for_each
            && let Some(list) = fields.find("body field", name, self.report)
            && let Some(notation) = &list.type_
            && !matches!(&notation.ty, Type::List(item) if self.is_text(item))
        {
            let hint = "name a list of strings, or of ids that are strings";
            self.report.error(name.at, format!("`{}` is not a list of texts", name.value), hint);
        }
        let (fits, hint) = match (&generate.for_each, &field.ty) {
            (None, ty) => (self.is_text(ty), "its type must be `string` or an id of strings"),
            (Some(_), ty) => (
                matches!(ty, Type::Map(_, id) if self.is_text(id)),
                "with `for_each`, write a map such as `map<MessageId => string>`",
            ),
        };
        if !fits {
            self.report.error(generate.at, "this field cannot hold a generated id", hint);
        } else if field.nullable || field.default.is_some() {
            let hint = "drop the `| null` or the default";
            self.report.error(generate.at, "a generated field always has an id", hint);
        }
        let for_each = generate.for_each.as_deref().cloned();
        Some(Generate { value: copied(&generate.value.value)?, for_each })
    }
}
