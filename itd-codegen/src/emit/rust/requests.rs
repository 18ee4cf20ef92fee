//! The request type of one operation.

use std::collections::{BTreeSet, HashSet};

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::fields::{Member, Naming, serde_attribute};
use super::fill::fill;
use super::source::{doc, number};
use super::types::Types;
use super::{places, replies};
use crate::emit::prose::code;
use crate::model::{
    Assumption, Field, Operation, Pagination, Param, Place, Response, Scheme, Shape, Type,
};

pub(super) fn members<'a>(types: Types<'a>, operation: &'a Operation) -> Vec<Member<'a>> {
    let member = |param: &'a Param| Member { types, field: &param.field, boxed: false };
    operation.params.iter().map(member).collect()
}

/// The type, its setters on `Call`, and its traits.
pub(super) fn request(types: Types<'_>, operation: &Operation) -> TokenStream {
    let ident = &operation.names.request;
    let members = members(types, operation);
    let naming = Naming::of(&members);

    let doc = doc(&format!(
        "The values of {}. It can be deserialised from one flat object with their wire names.",
        code(&operation.id)
    ));
    let serde = serde_attribute(naming.rule().into_iter().chain([quote!(deny_unknown_fields)]));
    let sealed = members.is_empty().then(|| quote!(#[non_exhaustive]));
    let declarations = members.iter().zip(argument_keys(operation)).map(|(member, key)| {
        let (field, ty) = (&member.field.ident, member.ty());
        let options = naming.rename(field, &key).into_iter().chain(member.reading(ident));
        let serde = serde_attribute(options);
        quote!(#serde pub(crate) #field: #ty)
    });

    let mut inherent: TokenStream = members.iter().map(|member| limits(member.field)).collect();
    inherent.extend(members.iter().filter_map(Member::own_default));
    let inherent = (!inherent.is_empty()).then(|| quote!(impl #ident { #inherent }));

    let taken = if matches!(operation.response, Response::Events(_)) { "open" } else { "" };
    let setters = |m: &Member<'_>| m.setters(&m.field.ident.avoiding(taken), &quote!(self.request));
    let setters: TokenStream = members.iter().map(setters).collect();
    let setters = (!setters.is_empty()).then(|| quote!(impl Call<#ident> { #setters }));

    let traits = traits(types, operation);
    quote! {
        #doc
        #[derive(Debug, Clone, Deserialize)]
        #serde
        #sealed
        pub struct #ident { #(#declarations),* }
        #inherent
        #setters
        #traits
    }
}

/// The key of each parameter in the flat object: its wire name, unless an earlier one has that too.
pub(in crate::emit) fn argument_keys(operation: &Operation) -> Vec<String> {
    let mut taken: HashSet<String> = HashSet::new();
    let key = |Param { field, .. }: &Param| {
        let renamed = (0..).map(|n| format!("{}{}", field.ident, "_".repeat(n)));
        let mut keys = std::iter::once(field.wire.clone()).chain(renamed);
        keys.find(|key| taken.insert(key.clone())).unwrap_or_default()
    };
    operation.params.iter().map(key).collect()
}

/// What the spec says that the server takes, as constants.
fn limits(Field { wire, ident, max_items, mime, .. }: &Field) -> TokenStream {
    let name = |suffix| format_ident!("{}_{suffix}", ident.as_str().to_uppercase());
    let max_items = max_items.map(|most| {
        let doc = doc(&format!("The most items that the server takes in {}.", code(wire)));
        let (name, most) = (name("MAX_ITEMS"), number(most));
        quote!(#doc pub const #name: usize = #most;)
    });
    let mime = (!mime.is_empty()).then(|| {
        let doc = doc(&format!("The media types that the server takes in {}.", code(wire)));
        let name = name("MIME");
        quote!(#doc pub const #name: &'static [&'static str] = &[#(#mime),*];)
    });
    quote!(#max_items #mime)
}

fn traits(types: Types<'_>, operation: &Operation) -> TokenStream {
    let (ident, variant) = (&operation.names.request, &operation.names.variant);
    let fill = fill(types.api, operation);
    let sending = quote! {
        const ENDPOINT: &'static rt::table::Endpoint = Operation::#variant.endpoint();
        #fill
    };
    let request = |output, reply, decode| {
        let (output, methods) = replies::reading(operation, output, reply, decode);
        quote! {
            impl typed::Request for #ident {
                type Output = #output;
                #sending
                #methods
            }
        }
    };
    match &operation.response {
        Response::Ignored => request(quote!(()), quote!(_), quote!(Ok(()))),
        Response::Text => request(quote!(String), quote!(reply), quote!(typed::text(reply))),
        Response::Bytes => request(quote!(rt::Download), quote!(reply), quote!(Ok(reply.into()))),
        Response::Value { ty, at, optional, or_empty } => {
            let (at, fields) = (value_places(operation, at), open_fields(types, operation, ty));
            let (ty, at) = (types.rust(ty), quote!(#at #fields));
            if let Some(assumptions) = &operation.assumptions {
                let decoding = assuming(assumptions, &ty, &at);
                return quote!(impl typed::Request for #ident { type Output = #ty; #sending #decoding });
            }
            let (output, read) = match (optional, or_empty) {
                (true, _) => (quote!(Option<#ty>), quote!(optional(reply))),
                (_, true) => (ty, quote!(optional(reply).map(Option::unwrap_or_default))),
                _ => (ty, quote!(required(reply))),
            };
            request(output, quote!(reply), quote!(#at.#read))
        }
        Response::Page { item, at, or_empty, beside, pagination } => {
            let Pagination { next, last_item, has_more, total, .. } = &**pagination;
            let at = value_places(operation, at);
            let mut layout = quote!(typed::PageLayout::new(#at));
            layout.extend(or_empty.then(|| quote!(.or_empty())));
            for (name, at) in
                [("next", next), ("last_item", last_item), ("has_more", has_more), ("total", total)]
            {
                let (name, list) = (format_ident!("{name}"), places(at));
                layout.extend((!at.is_empty()).then(|| quote!(.#name(#list))));
            }
            layout.extend((pagination.scheme == Scheme::Link).then(|| quote!(.by_link())));
            layout.extend(pagination.total_header.iter().map(|name| quote!(.total_header(#name))));
            let rust = types.rust(item);
            let beside = beside.clone().map(|name| types.rust(&Type::Model(name)));
            let (output, read) = match &beside {
                Some(beside) => (quote!(typed::Page<#rust, #beside>), quote!(read_beside)),
                None => (quote!(typed::Page<#rust>), quote!(read)),
            };
            let request =
                request(output, quote!(reply), quote!(<Self as typed::Paged>::LAYOUT.#read(reply)));
            let beside = beside.unwrap_or(quote!(()));
            let (position, identity) =
                (position(operation, pagination), identity(types, item, &pagination.unique_by));
            quote! {
                #request
                impl typed::Paged for #ident {
                    type Item = #rust;
                    type Beside = #beside;
                    const LAYOUT: typed::PageLayout = #layout;
                    fn position(&mut self) -> typed::Position<'_> { #position }
                    #identity
                }
            }
        }
        Response::Events(ty) => {
            let ty = types.rust(ty);
            quote! {
                impl typed::Subscribe for #ident {
                    type Event = #ty;
                    #sending
                }
                impl IntoFuture for Call<#ident> {
                    type Output = Result<typed::EventStream<#ty>, rt::Error>;
                    type IntoFuture = typed::Pending<typed::EventStream<#ty>>;
                    fn into_future(self) -> Self::IntoFuture { self.open() }
                }
            }
        }
    }
}

fn value_places(operation: &Operation, at: &[Place]) -> TokenStream {
    let envelope = operation.envelope.as_ref().map(|key| quote!(.envelope(#key)));
    if at.iter().all(Vec::is_empty) {
        return quote!(typed::Places::BODY #envelope);
    }
    let at = places(at);
    quote!(typed::Places::new(#at) #envelope)
}

fn position(operation: &Operation, pagination: &Pagination) -> Option<TokenStream> {
    let mut fields = operation.params.iter().map(|param| &param.field);
    let field = fields.rfind(|field| field.wire == pagination.param && !field.is_required())?;
    let ident = &field.ident;
    let (variant, first) = match pagination.scheme {
        Scheme::Cursor | Scheme::Link => {
            return Some(quote!(typed::Position::Cursor(&mut self.#ident)));
        }
        Scheme::Page { first } => (quote!(Page), number(first)),
        Scheme::Offset { first } => (quote!(Offset), number(first)),
    };
    Some(match field.default {
        Some(_) => quote!(typed::Position::#variant(&mut self.#ident)),
        None => quote!(typed::Position::#variant(self.#ident.get_or_insert(#first))),
    })
}

/// The keys of a model that keeps unknown ones, which the runtime needs to tell it from an envelope.
fn open_fields(types: Types<'_>, operation: &Operation, ty: &Type) -> Option<TokenStream> {
    operation.envelope.as_ref()?;
    let Shape::Struct { fields, keep_unknown: true } = types.api.shape(ty)? else { return None };
    let others = fields.iter().flat_map(|field| &field.also).filter_map(|place| place.first());
    let keys: BTreeSet<_> = fields.iter().map(|field| &field.wire).chain(others).collect();
    let keys = keys.iter();
    Some(quote!(.fields(&[#(#keys),*])))
}

/// The methods that read a `ty` from a reply that may lack some of its fields.
fn assuming(assumptions: &[Assumption], ty: &TokenStream, at: &TokenStream) -> TokenStream {
    let rows = assumptions.iter().map(|Assumption { key, json, unless, .. }| {
        let unless = (!unless.is_empty()).then(|| places(unless)).map(|at| quote!(.unless(#at)));
        match json.as_ref().map(ToString::to_string) {
            Some(json) => quote!(typed::Assumption::new(#key, #json) #unless),
            None => quote!(typed::Assumption::now(#key) #unless),
        }
    });
    let sent = assumptions.iter().filter_map(|Assumption { key, param, .. }| {
        param.as_ref().map(|Field { ident, .. }| quote!(.with(#key, &self.#ident)))
    });
    let sent: TokenStream = sent.collect();
    let sent = (!sent.is_empty())
        .then(|| quote!(fn sent(&self) -> typed::Sent { typed::Sent::default() #sent }));
    quote! {
        #sent
        fn decode(reply: &rt::Reply) -> Result<Self::Output, rt::Error> {
            <Self as typed::Request>::decode_with(reply, &typed::Sent::default())
        }
        fn decode_with(reply: &rt::Reply, sent: &typed::Sent) -> Result<Self::Output, rt::Error> {
            let assumptions = [#(#rows),*];
            let (value, assumed) = #at.assuming(reply, &assumptions, sent)?;
            Ok(#ty { assumed, ..value })
        }
    }
}

/// An item that lacks one of the `keys` has no identity.
fn identity(types: Types<'_>, item: &Type, keys: &[String]) -> Option<TokenStream> {
    let fields = match types.api.shape(item) {
        Some(Shape::Struct { fields, .. }) => fields.as_slice(),
        _ => &[],
    };
    let part = |key: &String| match fields.iter().find(|field| field.wire == *key) {
        Some(Field { ident, optional: true, nullable: true, .. }) => quote!(item.#ident.value()),
        Some(field @ Field { ident, .. }) if field.is_required() => quote!(Some(&item.#ident)),
        Some(Field { ident, .. }) => quote!(item.#ident.as_ref()),
        None => quote!(Some(item)),
    };
    let identity = keys.iter().map(part).reduce(|all, part| quote!(#all.zip(#part)))?;
    Some(quote!(fn identity(item: &Self::Item) -> Option<impl std::hash::Hash> { #identity }))
}
