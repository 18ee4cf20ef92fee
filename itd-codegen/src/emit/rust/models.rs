//! The module `models`.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::quote;
use serde_json::Value;

use super::fields::{Member, Naming, serde_attribute};
use super::reader::Reader;
use super::source::{self, doc_or, number};
use super::types::{Types, holds_floats};
use crate::emit::prose::code;
use crate::model::{
    Api, Boxing, EnumValue, Field, IdKind, Ident, OnUnreadable, Shape, Type, Variant,
};

pub(super) fn file(api: &Api) -> String {
    let models = Models {
        types: Types { api, in_models: true },
        sent: api.sent_models(),
        received: api.received_models(),
        answers: api.answer_models(),
        boxing: Boxing::of(api),
        has_decimals: api.has_decimals(),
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
        ("MapAccess", quote! { use serde::de::MapAccess; }),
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
    /// The models that are only ever the whole reply to a read.
    answers: HashSet<&'a str>,
    boxing: Boxing<'a>,
    /// Unions must then keep JSON as text, which ties them to serde_json.
    has_decimals: bool,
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
        let declarations = variants.iter().map(|Variant { ident, doc, ty, .. }| {
            let doc = doc_or(doc, || format!("The {} form.", code(ident.as_str())));
            let mut rust = self.types.rust(ty);
            if self.boxing.is_boxed(name, ty) {
                rust = quote!(Box<#rust>);
            }
            quote!(#doc #ident(#rust))
        });
        let (buffer, tag) = match self.has_decimals {
            true => (quote!(read_exactly), quote!(tagged_exactly)),
            false => (quote!(read), quote!(tagged)),
        };
        let writes = variants.iter().map(|variant| write_variant(variant, &tag));
        let reads = self.read_variants(variants);
        let read = deserialize(ident, quote!(typed::Union::#buffer(deserializer)? #reads.finish()));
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

    /// The calls on a `Union` that try each variant.
    fn read_variants(&self, variants: &[Variant]) -> TokenStream {
        let catch_all = self.catch_all(variants);
        let reads = variants.iter().map(|Variant { ident, when, .. }| {
            if !when.is_empty() {
                let tags = tags(when);
                quote!(.or_tagged(#tags, Self::#ident))
            } else if catch_all == Some(ident) {
                quote!(.or_catch_all(Self::#ident))
            } else {
                quote!(.or(Self::#ident))
            }
        });
        reads.collect()
    }

    /// The last variant, if it takes any object. One of several models with only optional fields
    /// is no catch-all: the types of those fields are all that tells them apart.
    fn catch_all<'v>(&self, variants: &'v [Variant]) -> Option<&'v Ident> {
        let needs_no_field = |variant: &Variant| match self.types.api.shape(&variant.ty) {
            Some(Shape::Struct { fields, .. }) => {
                variant.when.is_empty() && !fields.iter().any(Field::is_required)
            }
            _ => false,
        };
        let (last, earlier) = variants.split_last()?;
        let takes_any = match &last.ty {
            Type::Json => true,
            Type::Map(_, values) => **values == Type::Json,
            _ => needs_no_field(last) && !earlier.iter().any(needs_no_field),
        };
        takes_any.then_some(&last.ident)
    }

    fn record(&self, name: &str, fields: &[Field], keep_unknown: bool) -> TokenStream {
        let ident = &self.types.api.models[name].ident;
        // Every cycle has a field or variant that is not required, and the box goes there.
        let members = fields.iter().map(|field| {
            let boxed = !field.is_required() && self.boxing.is_boxed(name, &field.ty);
            Member { boxed, ..Member::new(self.types, field) }
        });
        let members: Vec<_> = members.collect();
        let is_sent = self.sent.contains(name);
        let is_argument = is_sent
            && !self.received.contains(name)
            && !keep_unknown
            && fields.iter().all(|field| field.also.is_empty());
        if is_argument {
            return argument_record(ident, &members);
        }

        let is_answer = self.answers.contains(name);
        let reader = Reader { members: &members, keep_unknown, is_answer };
        let (added, initializers) = added_fields(&reader, is_sent);
        let naming = Naming::of(&members);
        let serde = serde_attribute(naming.rule());
        let declarations = members.iter().map(|member| declaration(member, naming, Vec::new()));
        let builder = is_sent.then(|| builder(ident, &members, &initializers, &quote!()));
        let deserialize = deserialize(ident, quote!(typed::read_model(deserializer)));
        let read = reader.implementation(ident);
        quote! {
            #[derive(Debug, Clone, PartialEq, Serialize)]
            #serde
            #[non_exhaustive]
            pub struct #ident { #(#declarations)* #added }
            #builder
            #deserialize
            #read
        }
    }
}

/// A model that only callers write. A mistyped key in their JSON is an error.
fn argument_record(ident: &Ident, members: &[Member<'_>]) -> TokenStream {
    let naming = Naming::of(members);
    let serde = serde_attribute(naming.rule().into_iter().chain([quote!(deny_unknown_fields)]));
    let declarations =
        members.iter().map(|member| declaration(member, naming, member.reading(ident)));
    let defaults = members.iter().filter_map(Member::own_default).collect();
    let builder = builder(ident, members, &quote!(), &defaults);
    quote! {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #serde
        #[non_exhaustive]
        pub struct #ident { #(#declarations)* }
        #builder
    }
}

/// A public field, with serde's options for `reading` it and those for writing it.
fn declaration(member: &Member<'_>, naming: Naming, reading: Vec<TokenStream>) -> TokenStream {
    let Field { ident, wire, .. } = member.field;
    let rename = naming.rename(ident, wire);
    let serde = serde_attribute(rename.into_iter().chain(reading).chain(member.writing()));
    let doc = member.doc();
    let ty = member.ty();
    quote!(#doc #serde pub #ident: #ty,)
}

/// The declarations of the fields that the spec does not name, and their values in a new model.
fn added_fields(reader: &Reader<'_>, is_sent: bool) -> (TokenStream, TokenStream) {
    // Sent back, a model that was read only in part would delete the rest.
    let serde = match is_sent {
        true => quote! {
            #[serde(skip_serializing_if = "typed::skips_unreadable")]
            #[serde(serialize_with = "typed::refuse_unreadable")]
        },
        false => quote!(#[serde(skip_serializing_if = "Vec::is_empty")]),
    };
    let mut declarations = quote!();
    let mut initializers = quote!();
    if reader.may(OnUnreadable::SetAside) {
        declarations.extend(quote! {
            #[doc = " The items that do not fit their model, and so are missing from their list."]
            #serde
            pub unreadable_items: Vec<typed::UnreadableItem>,
        });
        initializers.extend(quote!(unreadable_items: Vec::new(),));
    }
    if reader.may(OnUnreadable::Drop) {
        declarations.extend(quote! {
            #[doc = " The keys whose value, or an element of it, did not fit and was left out."]
            #serde
            pub unreadable_fields: Vec<String>,
        });
        initializers.extend(quote!(unreadable_fields: Vec::new(),));
    }
    if reader.keep_unknown {
        declarations.extend(quote! {
            #[doc = " The keys that the spec does not name."]
            #[serde(flatten)]
            pub unknown: serde_json::Map<String, serde_json::Value>,
        });
        initializers.extend(quote!(unknown: serde_json::Map::new(),));
    }
    (declarations, initializers)
}

/// The arm that serialises a variant. `tag` is the function that adds its tags.
fn write_variant(Variant { ident, ty, when, .. }: &Variant, tag: &TokenStream) -> TokenStream {
    let write = if !when.is_empty() {
        let tags = tags(when);
        quote!(typed::#tag(value, #tags, serializer))
    } else if holds_floats(ty) {
        quote!(typed::Numbers::whole(value, serializer))
    } else {
        quote!(value.serialize(serializer))
    };
    quote!(Self::#ident(value) => #write)
}

fn tags(when: &[(String, Value)]) -> TokenStream {
    let pairs = when.iter().map(|(key, value)| {
        let json = value.to_string();
        quote!((#key, #json))
    });
    quote!(&[#(#pairs),*])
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

/// `new` with the required fields, a setter for each of the others, and `more` methods. `added`
/// initialises the fields that the spec does not name.
fn builder(
    ident: &Ident,
    members: &[Member<'_>],
    added: &TokenStream,
    more: &TokenStream,
) -> TokenStream {
    let required = members.iter().filter(|member| member.field.is_required());
    let arguments: Vec<_> = required.map(Member::argument).collect();
    let initializers = members.iter().map(Member::initializer);
    let setters = members.iter().map(|member| member.setters(&member.field.ident, &quote!(self)));
    let default = arguments.is_empty().then(|| {
        quote! { impl Default for #ident { fn default() -> Self { Self::new() } } }
    });
    quote! {
        impl #ident {
            #[doc = " A value with only its required fields."]
            pub fn new(#(#arguments),*) -> Self {
                Self { #(#initializers,)* #added }
            }
            #(#setters)*
            #more
        }
        #default
    }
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
