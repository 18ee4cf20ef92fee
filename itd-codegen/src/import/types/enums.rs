//! Enums, and names for their values.

use indexmap::IndexMap;

use crate::import::document::{Kind, Node, Schema};
use crate::import::draft::EnumValue;
use crate::import::names::Taken;
use crate::import::prose::brief;
use crate::model::Namespace;

/// The strings or integers that `schemas` list, if they list any.
pub(super) fn values(schemas: &[Schema<'_>], kind: Kind) -> Option<Vec<EnumValue>> {
    let mut values = IndexMap::new();
    for constant in schemas.iter().flat_map(Schema::values) {
        let value = kind.cast(constant.value).filter(|_| kind != Kind::Boolean);
        let Some((text, value)) = value.and_then(|it| Some((it.spelled()?, it))) else { continue };
        // A string is its own best name, and one that a new title does not change.
        let name = constant.name.filter(|_| matches!(value, Node::Integer(_)));
        let name = name.map_or_else(|| text.clone(), str::to_owned);
        values.entry(text).or_insert(EnumValue { name, value, doc: brief(constant.doc) });
    }
    let wanted: Vec<_> = values.values().map(|value| value.name.as_str()).collect();
    let names = Taken::new(Namespace::EnumValue).distinct(&wanted, "");
    let values = values.into_values().zip(names).map(|(value, name)| EnumValue { name, ..value });
    Some(values.collect::<Vec<_>>()).filter(|values| !values.is_empty())
}
