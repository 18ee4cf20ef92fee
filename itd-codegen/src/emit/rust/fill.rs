//! How a request's values get into the runtime's `Form`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::table::{set, variant};
use super::types::holds_floats;
use crate::model::{
    Api, Body, Field, Operation, Param, Position, Shape, Style, Type, innermost, word,
};

pub(super) fn fill(api: &Api, operation: &Operation) -> Option<TokenStream> {
    let mut statements = TokenStream::new();
    if matches!(operation.body, Body::Form | Body::WholeForm) {
        statements.extend(quote!(form.url_encoded();));
    }
    if operation.body == Body::Object && operation.body_fields().next().is_none() {
        statements.extend(quote!(form.object();));
    }
    // The overrides come last among the parameters, so they find the body written.
    statements.extend(operation.params.iter().map(|param| write(api, param, operation.body)));
    (!statements.is_empty()).then(|| quote!(fn fill(&self, form: &mut typed::Form) { #statements }))
}

/// The rows of `Endpoint::generated`.
pub(super) fn generated(operation: &Operation) -> impl Iterator<Item = TokenStream> {
    operation.body_fields().filter_map(|Field { wire, generate, .. }| {
        let generate = generate.as_ref()?;
        let new = format_ident!("{}", word(generate.value));
        let for_each = set("for_each", generate.for_each.as_ref());
        Some(quote!(table::Generated::#new(#wire) #for_each))
    })
}

fn write(api: &Api, Param { position, field }: &Param, body: Body) -> TokenStream {
    let Field { wire, ident, ty, style, .. } = field;
    let value = quote!(&self.#ident);
    let is_plain = api.is_flat(ty) && *style == Style::Repeat && !field.nullable;
    let style = variant(style);
    let given = given(field);
    let styled = quote!((#wire, typed::Style::#style, #given));
    let call = match (position, body) {
        (Position::Link, _) => return quote!(form.link(#value);),
        (Position::Path, _) => return quote!(form.path(#wire, #value);),
        (Position::Header, _) => return quote!(form.header(#wire, #value);),
        (Position::Query, _) if is_plain => return quote!(form.query(#wire, #value);),
        (Position::Query, _) => quote!(styled_query #styled),
        (Position::Override, _) => quote!(override_body(#wire, #given)),
        (Position::Body, Body::Whole) if field.optional => quote!(optional_json(#given)),
        (Position::Body, Body::Multipart) if is_plain => return quote!(form.part(#wire, #value);),
        (Position::Body, Body::Multipart) => quote!(styled_part #styled),
        (Position::Body, Body::Form) => quote!(styled_field #styled),
        (Position::Body, Body::WholeForm) => quote!(styled_field("", typed::Style::Flat, #given)),
        (Position::Body, Body::Bytes) => quote!(bytes(#value)),
        (Position::Body, Body::Text) => quote!(text(#value)),
        (Position::Body, Body::None | Body::Object | Body::Whole) => json(field, body),
    };
    let conceal = (*innermost(ty) == Type::Secret).then(|| quote!(form.conceal(#value);));
    let inner = conceal_fields(api, field);
    quote!(form.#call; #conceal #inner)
}

/// Conceals the secrets that are fields of an argument's model.
fn conceal_fields(api: &Api, argument: &Field) -> Option<TokenStream> {
    let Field { ident, optional, nullable, ty: Type::Model(name), .. } = argument else {
        return None;
    };
    let Shape::Struct { fields, .. } = &api.models[name].shape else { return None };
    let secrets = fields.iter().filter(|field| *innermost(&field.ty) == Type::Secret);
    let secrets: Vec<_> = secrets.map(|field| &field.ident).collect();
    let model = match (optional, nullable) {
        _ if secrets.is_empty() => return None,
        (false, false) => return Some(quote!(#(form.conceal(&self.#ident.#secrets);)*)),
        (true, true) => quote!(self.#ident.value()),
        _ => quote!(&self.#ident),
    };
    Some(quote!(if let Some(model) = #model { #(form.conceal(&model.#secrets);)* }))
}

fn json(field: &Field, body: Body) -> TokenStream {
    let Field { wire, ident, optional, nullable, ty, .. } = field;
    let floats = holds_floats(ty);
    let given = given(field);
    let value = if floats { quote!(&typed::Whole(&self.#ident)) } else { quote!(&self.#ident) };
    match (body, optional, nullable) {
        (Body::Whole, ..) => quote!(json(#value)),
        (_, false, _) => quote!(field(#wire, #value)),
        _ if floats => quote!(optional(#wire, &#given)),
        (_, true, false) => quote!(optional(#wire, #value)),
        (_, true, true) => quote!(patch(#wire, #value)),
    }
}

/// An `Option` of something to serialise, which is `None` if the field is left out.
fn given(Field { ident, optional, nullable, ty, .. }: &Field) -> TokenStream {
    let floats = holds_floats(ty);
    let value = if floats { quote!(&typed::Whole(&self.#ident)) } else { quote!(&self.#ident) };
    match (optional, nullable) {
        (false, _) => quote!(Some(#value)),
        (true, false) if floats => quote!(self.#ident.as_ref().map(typed::Whole)),
        (true, false) => quote!(self.#ident.as_ref()),
        (true, true) => quote!((!self.#ident.is_absent()).then_some(#value)),
    }
}
