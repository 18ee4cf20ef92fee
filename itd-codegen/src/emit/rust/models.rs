//! The module `models`.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::quote;
use serde_json::Value;

use super::fields::{Member, Naming, serde_attribute};
use super::source::{self, doc_or, number};
use super::types::{Types, holds_floats};
use crate::emit::prose::code;
use crate::model::{Api, Cycles, EnumValue, Field, IdKind, Ident, Shape, Variant};

pub(super) fn file(api: &Api) -> String {
    let models = Models {
        types: Types { api, in_models: true },
        sent: api.sent_models(),
        received: api.received_models(),
        cycles: Cycles::of(api),
        assuming: api.assuming_models(),
    };

    let items = api.models.iter().map(|(name, model)| {
        let doc = doc_or(&model.doc, || format!("The {} model.", code(name)));
        let item = match &model.shape {
            Shape::Id { kind, accepts } => models.id(&model.ident, *kind, accepts),
            Shape::Enum(values) => open_enum(&model.ident, values),
            Shape::Union(variants) => models.union(name, variants),
            Shape::Struct { fields, keep_unknown } => models.record(name, fields, *keep_unknown),
        };
        quote!(#doc #item)
    });
    let imports = [
        ("rt", quote! { use itd_runtime as rt; }),
        ("typed", quote! { use itd_runtime::typed; }),
        ("Deserialize", quote! { use serde::Deserialize; }),
        ("Serialize", quote! { use serde::Serialize; }),
    ];
    let top = quote!(#![doc = " What requests carry and replies hold."]);
    source::file(top, &imports, items.collect())
}

struct Models<'a> {
    types: Types<'a>,
    /// The models that requests carry, which users must be able to build.
    sent: HashSet<&'a str>,
    /// The models that replies hold, which must tolerate unknown keys.
    received: HashSet<&'a str>,
    cycles: Cycles<'a>,
    /// The models that list what was assumed in them.
    assuming: HashSet<&'a str>,
}

impl Models<'_> {
    fn id(&self, ident: &Ident, kind: IdKind, accepts: &[String]) -> TokenStream {
        let others = accepts.iter().map(|name| &self.types.api.models[name].ident);
        let accepts = (!accepts.is_empty()).then(|| quote!(accepts #(#others),*));
        let (copy, inner, complete) = match kind {
            IdKind::String => (quote!(), quote!(String), quote!(string_id)),
            IdKind::Integer => (quote!(Copy,), quote!(i64), quote!(integer_id)),
        };
        quote! {
            #[derive(Debug, Clone, #copy PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
            #[serde(transparent)]
            pub struct #ident(#inner);
            rt::#complete!(#ident #accepts);
        }
    }

    fn union(&self, name: &str, variants: &[Variant]) -> TokenStream {
        let ident = &self.types.api.models[name].ident;
        let (mut declarations, mut reads, mut writes) = (vec![], vec![], vec![]);
        for Variant { ident, doc, ty, when } in variants {
            let doc = doc_or(doc, || format!("The {} form.", code(ident.as_str())));
            let mut rust = self.types.rust(ty);
            if self.cycles.is_recursive(name, ty) {
                rust = quote!(Box<#rust>);
            }
            declarations.push(quote!(#doc #ident(#rust)));

            let (keys, values): (Vec<_>, Vec<_>) =
                when.iter().map(|(key, value)| (key, value.to_string())).unzip();
            let tags = quote!(&[#((#keys, #values)),*]);
            let (read, write) = match (when.is_empty(), holds_floats(ty)) {
                (true, false) => (quote!(or(Self::#ident)), quote!(value.serialize(serializer))),
                (true, true) => {
                    (quote!(or(Self::#ident)), quote!(typed::Numbers::whole(value, serializer)))
                }
                (false, _) => (
                    quote!(or_tagged(#tags, Self::#ident)),
                    quote!(typed::tagged(value, #tags, serializer)),
                ),
            };
            reads.push(read);
            writes.push(quote!(Self::#ident(value) => #write));
        }
        let read =
            deserialize(ident, quote!(typed::Union::read(deserializer)? #(.#reads)*.finish()));
        quote! {
            #[derive(Debug, Clone, PartialEq)]
            #[non_exhaustive]
            pub enum #ident { #(#declarations),* }

            impl Serialize for #ident {
                fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    match self { #(#writes),* }
                }
            }
            #read
        }
    }

    fn record(&self, name: &str, fields: &[Field], keep_unknown: bool) -> TokenStream {
        let Types { api, .. } = self.types;
        let ident = &api.models[name].ident;
        // Every cycle has a field or variant that is not required, and the box goes there.
        let members = fields.iter().map(|field| {
            let boxed = !field.is_required() && self.cycles.is_recursive(name, &field.ty);
            Member { types: self.types, field, boxed }
        });
        let members: Vec<_> = members.collect();
        let naming = Naming::of(&members);
        let is_sent = self.sent.contains(name);
        let is_assuming = self.assuming.contains(name);
        let is_respelled = fields.iter().any(|field| !field.also.is_empty());

        // The fields of a struct that is read, written or both.
        let declare = |read: bool, write: bool| {
            let public = |doc| write.then(|| (doc, quote!(pub))).unzip();
            let declare = |member: &Member<'_>| {
                let (field, ty, (doc, public)) = (member.field, member.ty(), public(member.doc()));
                let mut options = Vec::from_iter(naming.rename(&field.ident, &field.wire));
                options.extend(member.reading(ident).into_iter().filter(|_| read));
                options.extend(member.writing().into_iter().filter(|_| write));
                let (serde, ident) = (serde_attribute(options), &field.ident);
                quote!(#doc #serde #public #ident: #ty,)
            };
            let (doc, visibility) = public(quote! {
                #[doc = " The keys that the reply to a write lacked or had in another shape."]
                #[doc = " Their fields hold stand-ins, not the server's word."]
            });
            let assumed = is_assuming.then(|| {
                let serde =
                    quote!(#[serde(skip_deserializing, skip_serializing_if = "Vec::is_empty")]);
                quote!(#doc #serde #visibility assumed: Vec<String>,)
            });
            let (doc, public) = public(quote!(#[doc = " The keys that the spec does not name."]));
            let unknown = keep_unknown.then(|| {
                quote!(#doc #[serde(flatten)] #public unknown: serde_json::Map<String, serde_json::Value>,)
            });
            members.iter().map(declare).chain(assumed).chain(unknown).collect::<TokenStream>()
        };

        // A mistyped key in a caller's JSON should be an error; one from a server should not.
        let is_strict = is_sent && !self.received.contains(name) && !keep_unknown && !is_respelled;
        let strict = is_strict.then(|| quote!(deny_unknown_fields));
        let serde = serde_attribute(naming.rule().into_iter().chain(strict));
        let declarations = declare(!is_respelled, true);
        let derive = (!is_respelled).then(|| quote!(Deserialize));
        let respelled = is_respelled.then(|| {
            let remote = ident.as_str();
            let serde =
                serde_attribute([quote!(remote = #remote)].into_iter().chain(naming.rule()));
            let (declarations, spellings) = (declare(true, false), spellings(fields));
            let body = quote! {
                #[derive(Deserialize)]
                #serde
                struct Wire { #declarations }
                Wire::deserialize(typed::Respell::new(deserializer, #spellings))
            };
            deserialize(ident, body)
        });

        let assumed = is_assuming.then(|| quote!(assumed: Vec::new(),));
        let unknown = keep_unknown.then(|| quote!(unknown: serde_json::Map::new()));
        let added = &quote!(#assumed #unknown);
        let mut methods = if is_sent { builder(&members, added) } else { quote!() };
        methods.extend(members.iter().filter_map(Member::own_default));
        let methods = (!methods.is_empty()).then(|| quote!(impl #ident { #methods }));
        let default = (is_sent && !fields.iter().any(Field::is_required)).then(|| {
            quote! { impl Default for #ident { fn default() -> Self { Self::new() } } }
        });
        quote! {
            #[derive(Debug, Clone, PartialEq, Serialize, #derive)]
            #serde
            #[non_exhaustive]
            pub struct #ident { #declarations }
            #methods
            #default
            #respelled
        }
    }
}

fn open_enum(ident: &Ident, values: &[EnumValue]) -> TokenStream {
    let (copy, inner, complete) = match values.iter().all(|value| value.wire.is_string()) {
        true => (quote!(), quote!(String), quote!(string_enum)),
        false => (quote!(Copy,), quote!(i64), quote!(integer_enum)),
    };
    let idents: Vec<_> = values.iter().map(|value| &value.ident).collect();
    let docs = values.iter().map(|value| doc_or(&value.doc, || code(&value.wire.to_string())));
    let wires = values.iter().map(|value| match &value.wire {
        Value::String(text) => proc_macro2::Literal::string(text),
        other => number(other.as_i64().unwrap_or_default()),
    });
    quote! {
        #[derive(Debug, Clone, #copy PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum #ident {
            #(#docs #idents,)*
            #[doc = " A value that the spec does not name."]
            Unknown(#inner),
        }
        rt::#complete!(#ident { #(#idents = #wires),* });
    }
}

/// `new` with the required fields, and a setter for each of the others. `added` initialises the
/// fields that the spec does not name.
fn builder(members: &[Member<'_>], added: &TokenStream) -> TokenStream {
    let arguments = members.iter().filter(|m| m.field.is_required()).map(Member::argument);
    let initializers = members.iter().map(Member::initializer);
    let setters = members.iter().map(|member| member.setters(&member.field.ident, &quote!(self)));
    quote! {
        #[doc = " A value with only its required fields."]
        pub fn new(#(#arguments),*) -> Self {
            Self { #(#initializers,)* #added }
        }
        #(#setters)*
    }
}

/// The table for `Respell`: the fields that have other places.
fn spellings(fields: &[Field]) -> TokenStream {
    let rows =
        fields.iter().filter(|field| !field.also.is_empty()).map(|Field { wire, also, .. }| {
            let places = super::places(also);
            quote!((#wire, #places))
        });
    quote!(&[#(#rows),*])
}

fn deserialize(ident: &Ident, body: TokenStream) -> TokenStream {
    quote! {
        impl<'de> Deserialize<'de> for #ident {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                #body
            }
        }
    }
}
