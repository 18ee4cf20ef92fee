//! The code that reads a model from an object in a reply.

use indexmap::IndexSet;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde_json::Value;

use super::fields::Member;
use super::places;
use crate::model::{Field, Ident, OnUnreadable, Shape, Type};

/// How one model is read.
pub(super) struct Reader<'a> {
    pub members: &'a [Member<'a>],
    pub keep_unknown: bool,
    /// Whether the model is only ever the whole reply to a read.
    pub is_answer: bool,
}

impl Reader<'_> {
    /// Whether some field of the model deals so with what does not fit.
    pub(super) fn may(&self, way: OnUnreadable) -> bool {
        self.members.iter().any(|member| self.on_unreadable(member) == way)
    }

    /// Whatever may be absent is a detail, but for the objects that a read was made to list.
    fn on_unreadable(&self, member: &Member<'_>) -> OnUnreadable {
        let Member { field, types, .. } = member;
        let lists_objects = match &field.ty {
            Type::List(item) => {
                matches!(types.api.shape(item), Some(Shape::Struct { .. } | Shape::Union(_)))
            }
            _ => false,
        };
        match field.on_unreadable {
            Some(way) => way,
            None if field.is_required() || self.is_answer && lists_objects => OnUnreadable::Fail,
            None => OnUnreadable::Drop,
        }
    }

    /// `impl Model` for `ident`.
    pub(super) fn implementation(&self, ident: &Ident) -> TokenStream {
        let object = &self.object_name();
        let fields = || self.members.iter().map(|member| member.field);
        let other_keys: IndexSet<_> =
            fields().flat_map(|field| &field.also).filter_map(|place| place.first()).collect();
        let keys = fields().map(|field| &field.wire).chain(other_keys.iter().copied());

        let variables = fields().map(|field| {
            let ident = &field.ident;
            let absent = if field.is_patch() { quote!(typed::Patch::Absent) } else { quote!(None) };
            quote!(let mut #ident = #absent;)
        });
        let entry = self.entry(object, &other_keys);
        let recalls = self.members.iter().filter_map(|member| self.recall(member, object));
        let values = self.members.iter().map(|member| final_value(member, object));
        let rest = self.rest(object);
        quote! {
            impl typed::Model for #ident {
                const KEYS: &'static [&'static str] = &[#(#keys),*];
                fn read<'de, D: MapAccess<'de>>(mut #object: typed::Object<'de, D>) -> Result<Self, D::Error> {
                    #(#variables)*
                    while #object.advance()? { #entry }
                    #(#recalls)*
                    Ok(Self { #(#values,)* #rest })
                }
            }
        }
    }

    /// Each field has a variable of its own name, so the object needs another.
    fn object_name(&self) -> syn::Ident {
        let mut name = "object".to_owned();
        while self.members.iter().any(|member| member.field.ident.as_str() == name) {
            name.push('_');
        }
        format_ident!("{name}")
    }

    /// What is done with one entry of the object. Other places of fields start at `other_keys`.
    fn entry(&self, object: &syn::Ident, other_keys: &IndexSet<&String>) -> TokenStream {
        let otherwise =
            if self.keep_unknown { quote!(#object.keep()?) } else { quote!(#object.skip()?) };
        if self.members.is_empty() {
            return quote!(#otherwise;);
        }
        let arms = self.members.iter().map(|member| {
            let Field { wire, ident, .. } = member.field;
            let value = self.value(member, object);
            quote!(#wire => #ident = #value,)
        });
        let kept = (!other_keys.is_empty() && !self.keep_unknown).then(|| {
            let keys = other_keys.iter();
            quote!(#(#keys)|* => #object.keep()?,)
        });
        quote!(match #object.key() { #(#arms)* #kept _ => #otherwise })
    }

    /// The new value of a field's variable, which is an `Option` or a `Patch`.
    fn value(&self, member: &Member<'_>, object: &syn::Ident) -> TokenStream {
        let field = member.field;
        match (self.on_unreadable(member), &field.ty) {
            (OnUnreadable::SetAside, _) => quote!(#object.items()?),
            (OnUnreadable::Drop, _) if has_separate_elements(field) => quote!(#object.details()?),
            (OnUnreadable::Drop, _) => quote!(#object.detail()?),
            (OnUnreadable::Fail, _) if !field.is_required() => quote!(#object.value()?),
            // Servers written in Go send `null` for a list or a map that is empty.
            (OnUnreadable::Fail, Type::List(_) | Type::Map(..)) => {
                quote!(Some(#object.value::<Option<_>>()?.unwrap_or_default()))
            }
            (OnUnreadable::Fail, _) => quote!(Some(#object.value()?)),
        }
    }

    /// Reads a field from its other places, if it has any and its own key gave nothing.
    fn recall(&self, member: &Member<'_>, object: &syn::Ident) -> Option<TokenStream> {
        let Field { wire, ident, also, .. } = member.field;
        if also.is_empty() {
            return None;
        }
        let places = places(also);
        let is_absent = if member.field.is_patch() { quote!(is_absent) } else { quote!(is_none) };
        let value = self.value(member, object);
        Some(quote! {
            if #object.recall(#wire, #places) && #ident.#is_absent() { #ident = #value; }
        })
    }

    /// The fields that the spec does not name.
    fn rest(&self, object: &syn::Ident) -> TokenStream {
        let mut rest = quote!();
        if self.may(OnUnreadable::SetAside) {
            rest.extend(quote!(unreadable_items: #object.unreadable_items(),));
        }
        if self.may(OnUnreadable::Drop) {
            rest.extend(quote!(unreadable_fields: #object.unreadable_fields(),));
        }
        if self.keep_unknown {
            rest.extend(quote!(unknown: #object.unknown(),));
        }
        rest
    }
}

/// Whether one element can be left out with no harm to the others. In a list of plain values, such
/// as coordinates, the position may be what gives each its meaning.
fn has_separate_elements(field: &Field) -> bool {
    match &field.ty {
        _ if field.is_patch() => false,
        Type::List(item) => matches!(**item, Type::Model(_)),
        Type::Map(..) => true,
        _ => false,
    }
}

/// `name: value`, from the field's variable.
fn final_value(member: &Member<'_>, object: &syn::Ident) -> TokenStream {
    let field @ Field { ident, wire, ty, .. } = member.field;
    match &field.default {
        None if field.is_required() => quote!(#ident: #object.require(#ident, #wire)?),
        None => quote!(#ident),
        Some(default @ Value::String(_)) if *ty == Type::String && member.has_own_default() => {
            let default = member.types.value(ty, default);
            quote!(#ident: #ident.unwrap_or_else(|| #default))
        }
        Some(default) if member.has_own_default() || *default == true => {
            let default = member.types.value(ty, default);
            quote!(#ident: #ident.unwrap_or(#default))
        }
        Some(_) => quote!(#ident: #ident.unwrap_or_default()),
    }
}
