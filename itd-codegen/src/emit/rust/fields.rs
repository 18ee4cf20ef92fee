//! The fields of a model or a request: declarations, arguments and setters.

use heck::ToLowerCamelCase;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde_json::Value;

use super::source::{doc, doc_or};
use super::types::{Types, holds_floats};
use crate::emit::prose::code;
use crate::model::{Field, Ident, Type};

/// One field in Rust.
pub(super) struct Member<'a> {
    pub types: Types<'a>,
    pub field: &'a Field,
    /// Whether the value is in a `Box`, to give a recursive type a size.
    pub boxed: bool,
    /// Whether the constructor takes it, rather than a setter.
    pub is_argument: bool,
}

impl<'a> Member<'a> {
    pub(super) fn new(types: Types<'a>, field: &'a Field) -> Self {
        Self { types, field, boxed: false, is_argument: field.is_required() }
    }

    pub(super) fn ty(&self) -> TokenStream {
        let mut ty = self.types.rust(&self.field.ty);
        if self.boxed {
            ty = quote!(Box<#ty>);
        }
        match (self.field.optional, self.field.nullable) {
            (true, true) => quote!(typed::Patch<#ty>),
            (false, false) => ty,
            _ => quote!(Option<#ty>),
        }
    }

    pub(super) fn doc(&self) -> TokenStream {
        let own = doc_or(&self.field.doc, || format!("The {} field.", code(&self.field.wire)));
        if !self.field.read_only {
            return own;
        }
        quote! {
            #own
            #[doc = ""]
            #[doc = " Only the server sets it: requests leave it out."]
        }
    }

    /// Whether it is an argument that takes a value, or an `Option` or a `Patch` of one.
    fn is_optional_argument(&self) -> bool {
        self.is_argument && !self.field.is_required()
    }

    /// `name: impl Into<T>`.
    pub(super) fn argument(&self) -> TokenStream {
        let ident = &self.field.ident;
        if self.is_optional_argument() {
            let ty = self.ty();
            return quote!(#ident: impl Into<#ty>);
        }
        let (ty, _) = self.types.argument(&self.field.ty);
        quote!(#ident: #ty)
    }

    /// The field's value, from its argument.
    fn converted(&self) -> TokenStream {
        let ident = &self.field.ident;
        let (_, convert) = self.types.argument(&self.field.ty);
        let mut value = quote!(#ident #convert);
        if self.boxed {
            value = quote!(Box::new(#value));
        }
        match (self.field.optional, self.field.nullable) {
            (true, true) => quote!(typed::Patch::Value(#value)),
            (false, false) => value,
            _ => quote!(Some(#value)),
        }
    }

    /// `name: value` for a new struct, from its argument if it is required.
    pub(super) fn initializer(&self) -> TokenStream {
        let ident = &self.field.ident;
        let value = match &self.field.default {
            Some(default) => self.types.value(&self.field.ty, default),
            None if self.is_optional_argument() => quote!(#ident.into()),
            None if self.field.is_patch() => quote!(typed::Patch::Absent),
            None if !self.field.is_required() => quote!(None),
            None => self.converted(),
        };
        if value.to_string() == ident.as_str() { value } else { quote!(#ident: #value) }
    }

    /// The methods that set a field that is not required, which is in `owner`.
    pub(super) fn setters(&self, name: &Ident, owner: &TokenStream) -> TokenStream {
        let Field { ident, wire, .. } = self.field;
        if self.is_argument || self.field.read_only {
            return quote!();
        }
        let mut text = match self.field.doc.trim() {
            "" => format!("Sets {}.", code(wire)),
            text => text.to_owned(),
        };
        if self.field.generate.is_some() {
            text += "\n\nAn id that you do not give is made as the first attempt leaves.";
        }
        if let Some(most) = self.field.max_items {
            text += &format!("\n\nThe server takes at most {most}.");
        }
        let (argument, value) = if self.takes_option() {
            text += "\n\nIt takes an `Option` too.";
            (quote!(#ident: impl typed::MaybeCursor), quote!(#ident.into_cursor()))
        } else {
            (self.argument(), self.converted())
        };
        let set_doc = doc(&text);
        let clear = self.field.is_patch().then(|| {
            let doc = doc(&format!("Sends {} as `null`.", code(wire)));
            let name = format_ident!("clear_{ident}");
            quote! {
                #doc
                pub fn #name(mut self) -> Self {
                    #owner.#ident = typed::Patch::Null;
                    self
                }
            }
        });
        quote! {
            #set_doc
            pub fn #name(mut self, #argument) -> Self {
                #owner.#ident = #value;
                self
            }
            #clear
        }
    }

    /// Whether it is a cursor that a call may lack. No other setter can take an `Option` too without
    /// a new type parameter, or a break in the inference of its argument.
    fn takes_option(&self) -> bool {
        let Field { ty, optional, nullable, .. } = self.field;
        *ty == Type::Cursor && *optional && !nullable && !self.types.in_models
    }

    /// serde's options for reading the field from a caller's JSON, in the struct `owner`.
    pub(super) fn reading(&self, owner: &Ident) -> Vec<TokenStream> {
        let or_default = quote!(deserialize_with = "typed::or_default");
        match &self.field.default {
            _ if self.has_own_default() => {
                let [default, read] =
                    self.own_default_names().map(|name| format!("{owner}::{name}"));
                vec![quote!(default = #default), quote!(deserialize_with = #read)]
            }
            Some(Value::Bool(true)) => {
                vec![quote!(default = "typed::yes"), quote!(deserialize_with = "typed::or_true")]
            }
            Some(_) => vec![quote!(default), or_default],
            None if self.field.is_patch() => vec![quote!(default)],
            None => vec![],
        }
    }

    /// serde's options for writing the field.
    pub(super) fn writing(&self) -> Vec<TokenStream> {
        let absent = match self.field {
            Field { read_only: true, .. } => "typed::skips_read_only",
            Field { nullable: true, .. } => "typed::Patch::is_absent",
            _ => "Option::is_none",
        };
        let skip = self.field.optional.then(|| quote!(skip_serializing_if = #absent));
        let whole =
            holds_floats(&self.field.ty).then(|| quote!(serialize_with = "typed::Numbers::whole"));
        skip.into_iter().chain(whole).collect()
    }

    /// The private functions that [`reading`](Self::reading) names, if any.
    pub(super) fn own_default(&self) -> Option<TokenStream> {
        let default = self.field.default.as_ref().filter(|_| self.has_own_default())?;
        let ty = self.ty();
        let value = self.types.value(&self.field.ty, default);
        let [default, read] = self.own_default_names();
        Some(quote! {
            fn #default() -> #ty {
                #value
            }
            fn #read<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<#ty, D::Error> {
                Ok(Option::deserialize(deserializer)?.unwrap_or_else(Self::#default))
            }
        })
    }

    /// Whether its default is not that of its Rust type, or `true`.
    pub(super) fn has_own_default(&self) -> bool {
        match &self.field.default {
            Some(_) if matches!(self.field.ty, Type::Model(_)) => true,
            Some(Value::String(text)) => !text.is_empty(),
            Some(Value::Number(number)) => number.as_f64() != Some(0.0),
            _ => false,
        }
    }

    /// No setter's name starts with `_`.
    fn own_default_names(&self) -> [syn::Ident; 2] {
        let ident = &self.field.ident;
        [format_ident!("_default_{ident}"), format_ident!("_read_{ident}")]
    }
}

/// How a struct's field names become keys: by the rule that leaves the fewest exceptions.
#[derive(Clone, Copy)]
pub(super) struct Naming {
    camel_case: bool,
}

impl Naming {
    pub(super) fn of(members: &[Member<'_>]) -> Self {
        let exceptions = |camel_case| {
            let renamed = |member: &&Member<'_>| {
                Self { camel_case }.rename(&member.field.ident, &member.field.wire).is_some()
            };
            members.iter().filter(renamed).count()
        };
        Self { camel_case: exceptions(true) < exceptions(false) }
    }

    pub(super) fn rule(self) -> Option<TokenStream> {
        self.camel_case.then(|| quote!(rename_all = "camelCase"))
    }

    pub(super) fn rename(self, ident: &Ident, key: &str) -> Option<TokenStream> {
        let ruled = match self.camel_case {
            true => ident.as_str().to_lower_camel_case(),
            false => ident.to_string(),
        };
        (ruled != key).then(|| quote!(rename = #key))
    }
}

/// `#[serde(..)]`, or nothing if there are no options.
pub(super) fn serde_attribute(options: impl IntoIterator<Item = TokenStream>) -> TokenStream {
    let options: Vec<_> = options.into_iter().collect();
    if options.is_empty() { quote!() } else { quote!(#[serde(#(#options),*)]) }
}
