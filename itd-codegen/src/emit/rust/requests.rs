//! The request type of one operation.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::fields::{Member, Naming, serde_attribute};
use super::fill::fill;
use super::source::{doc, number};
use super::types::Types;
use super::{places, replies};
use crate::emit::prose::code;
use crate::model::{
    Assumed, Assumption, Field, Operation, Pagination, Param, Place, Position, Response, Scheme,
    Shape, Type,
};

pub(super) fn members<'a>(types: Types<'a>, operation: &'a Operation) -> Vec<Member<'a>> {
    let member = |param: &'a Param| Member {
        is_argument: operation.is_argument(param),
        ..Member::new(types, &param.field)
    };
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
        let field = &member.field.ident;
        let ty = member.ty();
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
        let name = name("MAX_ITEMS");
        let most = number(most);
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
    let ident = &operation.names.request;
    let variant = &operation.names.variant;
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
            let ty = types.rust(ty);
            let at = value_places(operation, at);
            if !operation.assumptions.is_empty() {
                let decoding = assuming(&operation.assumptions, &at);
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
            let rust = types.rust(item);
            let beside = beside.clone().map(|name| types.rust(&Type::Model(name)));
            let (output, read) = match &beside {
                Some(beside) => (quote!(typed::Page<#rust, #beside>), quote!(read_beside)),
                None => (quote!(typed::Page<#rust>), quote!(read)),
            };
            let request =
                request(output, quote!(reply), quote!(<Self as typed::Paged>::LAYOUT.#read(reply)));
            let beside = beside.unwrap_or(quote!(()));
            let layout = page_layout(&value_places(operation, at), *or_empty, pagination);
            let position = position(operation, pagination);
            let identity = identity(types, item, &pagination.unique_by);
            let moves_to_top = pagination.moves_to_top.then(|| {
                quote!(
                    const MOVES_TO_TOP: bool = true;
                )
            });
            quote! {
                #request
                impl typed::Paged for #ident {
                    type Item = #rust;
                    type Beside = #beside;
                    const LAYOUT: typed::PageLayout = #layout;
                    #moves_to_top
                    #position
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

/// Where a reply holds the list, which is `at`, and the facts about the next page.
fn page_layout(at: &TokenStream, or_empty: bool, pagination: &Pagination) -> TokenStream {
    let Pagination { scheme, next, last_item, has_more, total, total_header, .. } = pagination;
    let mut layout = quote!(typed::PageLayout::new(#at));
    if or_empty {
        layout.extend(quote!(.or_empty()));
    }
    let facts =
        [("next", next), ("last_item", last_item), ("has_more", has_more), ("total", total)];
    for (name, at) in facts.into_iter().filter(|(_, at)| !at.is_empty()) {
        let name = format_ident!("{name}");
        let at = places(at);
        layout.extend(quote!(.#name(#at)));
    }
    if *scheme == Scheme::Link {
        layout.extend(quote!(.by_link()));
    }
    if let Some(name) = total_header {
        layout.extend(quote!(.total_header(#name)));
    }
    layout
}

/// The items of `impl Paged` that say which parameter chooses the page.
fn position(operation: &Operation, pagination: &Pagination) -> Option<TokenStream> {
    let is_it = |param: &&Param| param.field.wire == pagination.param && !param.field.is_required();
    let Param { position, field } = operation.params.iter().rfind(is_it)?;
    let Field { wire, ident, default, .. } = field;
    // The caller may have named the first page in the body's own model.
    let start = (*position == Position::Override && default.is_none())
        .then(|| quote!(if self.#ident.is_none() { self.#ident = typed::in_body(self, #wire); }));
    let (variant, first) = match pagination.scheme {
        Scheme::Cursor | Scheme::Link => {
            return Some(quote! {
                fn position(&mut self) -> typed::Position<'_> {
                    #start
                    typed::Position::Cursor(&mut self.#ident)
                }
            });
        }
        Scheme::Page { first } => (quote!(Page), number(first)),
        Scheme::Offset { first } => (quote!(Offset), number(first)),
    };
    let number = match default {
        Some(_) => quote!(&mut self.#ident),
        None => quote!(self.#ident.get_or_insert(#first)),
    };
    Some(quote! {
        const FIRST: i64 = #first;
        fn position(&mut self) -> typed::Position<'_> {
            #start
            typed::Position::#variant(#number)
        }
    })
}

/// The methods that read a value at `at`, from a reply that may lack what success proves.
fn assuming(assumptions: &[Assumption], at: &TokenStream) -> TokenStream {
    let rows = assumptions.iter().map(|Assumption { key, value, unless }| {
        let unless = places(unless);
        match value {
            Assumed::Fixed(json) => {
                let json = json.to_string();
                quote!(.fixed(#key, #json, #unless))
            }
            Assumed::Sent(param) => {
                let ident = &param.ident;
                quote!(.sent(#key, &self.#ident, #unless))
            }
        }
    });
    quote! {
        fn assumptions(&self) -> typed::Assumptions {
            typed::Assumptions::default() #(#rows)*
        }
        fn decode(reply: &rt::Reply) -> Result<Self::Output, rt::Error> {
            #at.required(reply)
        }
        fn decode_assuming(reply: &rt::Reply, assumptions: &typed::Assumptions) -> Result<Self::Output, rt::Error> {
            #at.assuming(reply, assumptions)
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
