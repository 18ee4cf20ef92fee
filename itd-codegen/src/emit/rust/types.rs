//! The Rust type of a spec's type, and how an argument becomes one.

use proc_macro2::{Literal, TokenStream};
use quote::quote;
use serde_json::Value;

use super::source::number;
use crate::model::{Api, Shape, Type, innermost};

/// Writes types as one module sees them.
#[derive(Clone, Copy)]
pub(super) struct Types<'a> {
    pub api: &'a Api,
    /// Whether that module is `models`.
    pub in_models: bool,
}

impl Types<'_> {
    pub(super) fn rust(self, ty: &Type) -> TokenStream {
        match ty {
            Type::String => quote!(String),
            Type::Secret => quote!(rt::Secret),
            Type::Integer => quote!(i64),
            Type::Unsigned => quote!(u64),
            Type::Number => quote!(f64),
            Type::Decimal => quote!(typed::Decimal),
            Type::Boolean => quote!(bool),
            Type::Timestamp => quote!(typed::Timestamp),
            Type::Cursor => quote!(typed::Cursor),
            Type::File => quote!(rt::Upload),
            Type::Json => quote!(serde_json::Value),
            Type::List(item) => {
                let item = self.rust(item);
                quote!(Vec<#item>)
            }
            Type::Map(key, value) => {
                let key = self.rust(key);
                let value = self.rust(value);
                quote!(std::collections::BTreeMap<#key, #value>)
            }
            Type::Model(name) => {
                let ident = &self.api.models[name].ident;
                if self.in_models { quote!(#ident) } else { quote!(models::#ident) }
            }
        }
    }

    /// The type of an argument that gives a `ty`, and the calls that convert it.
    pub(super) fn argument(self, ty: &Type) -> (TokenStream, TokenStream) {
        let rust = self.rust(ty);
        match ty {
            Type::List(item) if self.converts(item) => {
                let item = self.rust(item);
                let convert = quote!(.into_iter().map(Into::into).collect());
                (quote!(impl IntoIterator<Item = impl Into<#item>>), convert)
            }
            Type::List(item) => {
                let item = self.rust(item);
                (quote!(impl IntoIterator<Item = #item>), quote!(.into_iter().collect()))
            }
            _ if self.converts(ty) => (quote!(impl Into<#rust>), quote!(.into())),
            _ => (rust, quote!()),
        }
    }

    /// Whether other types convert into `ty` in a way that spares the caller some typing.
    fn converts(self, ty: &Type) -> bool {
        match ty {
            Type::Integer | Type::Unsigned | Type::Number | Type::Decimal => false,
            Type::Boolean | Type::List(_) | Type::Map(..) => false,
            Type::Model(_) => matches!(self.api.shape(ty), Some(Shape::Id { .. } | Shape::Enum(_))),
            _ => true,
        }
    }

    /// The expression for a field's default.
    pub(super) fn value(self, ty: &Type, value: &Value) -> TokenStream {
        let rust = self.rust(ty);
        if let Some(Shape::Enum(values)) = self.api.shape(ty) {
            let variant =
                values.iter().find(|known| known.wire == *value).map(|known| &known.ident);
            return quote!(#rust::#variant);
        }
        match (ty, value) {
            (_, Value::String(text)) if text.is_empty() => quote!(String::new()),
            (_, Value::String(text)) => quote!(#text.to_owned()),
            (_, Value::Bool(flag)) => quote!(#flag),
            (Type::Number, value) => {
                let literal = Literal::f64_unsuffixed(value.as_f64().unwrap_or_default());
                quote!(#literal)
            }
            (_, Value::Number(value)) => {
                let literal = number(value.as_i64().unwrap_or_default());
                quote!(#literal)
            }
            (_, Value::Array(_)) => quote!(Vec::new()),
            _ => quote!(Default::default()),
        }
    }
}

/// Whether `ty` is a float or a collection of them.
pub(super) fn holds_floats(ty: &Type) -> bool {
    *innermost(ty) == Type::Number
}
