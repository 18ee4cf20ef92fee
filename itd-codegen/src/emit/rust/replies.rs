//! What a client needs for replies other than a JSON value with a 2xx status.

use indexmap::IndexMap;
use proc_macro2::TokenStream;
use quote::quote;

use super::table::set;
use super::types::Types;
use crate::model::{Api, Operation, Response, Type};

/// The setters of the operation's row in the table.
pub(super) fn facts(Operation { response, replies, .. }: &Operation) -> TokenStream {
    let format = match response {
        Response::Bytes => Some(quote!(table::ReplyFormat::Bytes)),
        Response::Text => Some(quote!(table::ReplyFormat::Text)),
        _ => None,
    };
    let facts = [
        set("reply_format", format),
        set("follows_redirects", replies.follows_redirects.then_some(true)),
        set("not_modified", replies.not_modified.then_some(true)),
        set("not_ready", replies.not_ready.as_ref().map(|_| true)),
        set("stream_end", replies.stream_end.as_ref()),
    ];
    quote!(#(#facts)*)
}

/// The items of `impl Request` that give an `output`, which `decode` finds in `reply`.
pub(super) fn reading(
    operation: &Operation,
    output: TokenStream,
    reply: TokenStream,
    decode: TokenStream,
) -> (TokenStream, TokenStream) {
    let fetch = quote!(client.fetch(typed::draft(self), options));
    let (output, reply, decode, fetch) = if operation.replies.not_modified {
        let decode = match operation.response {
            Response::Text => quote!(typed::if_modified(reply, typed::text)),
            _ => quote!(typed::if_modified(reply, |#reply| #decode)),
        };
        (
            quote!(Option<#output>),
            quote!(reply),
            decode,
            quote!(typed::download_if_modified(#fetch)),
        )
    } else {
        (output, reply, decode, fetch)
    };
    let perform = (operation.response == Response::Bytes).then(|| {
        quote! {
            fn perform(&self, client: &rt::Client, options: rt::CallOptions) -> typed::Pending<Self::Output> {
                #fetch
            }
        }
    });
    let methods = quote! {
        fn decode(#reply: &rt::Reply) -> Result<Self::Output, rt::Error> { #decode }
        #perform
    };
    (output, methods)
}

/// Ties each model of an error's body to its operations.
pub(super) fn error_models(api: &Api) -> TokenStream {
    #[derive(Default)]
    struct Uses<'a> {
        errors: Vec<&'a str>,
        not_ready: Vec<&'a str>,
    }
    let mut models: IndexMap<&String, Uses<'_>> = IndexMap::new();
    for Operation { id, replies, .. } in &api.operations {
        if let Some(name) = &replies.error {
            models.entry(name).or_default().errors.push(id);
        }
        if let Some(Type::Model(name)) = &replies.not_ready {
            models.entry(name).or_default().not_ready.push(id);
        }
    }
    let constant = |name: TokenStream, ids: &[&str]| {
        (!ids.is_empty()).then(|| quote!(const #name: &'static [&'static str] = &[#(#ids),*];))
    };
    let implementations = models.into_iter().map(|(name, uses)| {
        let model = Types { api, in_models: false }.rust(&Type::Model(name.clone()));
        let errors = constant(quote!(OPERATIONS), &uses.errors);
        let not_ready = constant(quote!(NOT_READY), &uses.not_ready);
        quote!(impl typed::ErrorModel for #model { #errors #not_ready })
    });
    implementations.collect()
}
