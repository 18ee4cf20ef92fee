//! From an operation to its request type and its help, for programs that take operations by id.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use serde_json::Value;

use super::{argument_keys, source};
use crate::Files;
use crate::emit::{prose, reference};
use crate::model::{Api, IdKind, Operation, Param, Response, Shape, Type};

pub(in crate::emit) fn dispatch(api: &Api) -> Files {
    let client = format_ident!("{}", api.package_name().replace('-', "_"));
    let arms = api.operations.iter().map(|Operation { names, response, .. }| {
        let variant = &names.variant;
        let request = &names.request;
        let mut modules: Vec<_> = names.resource.iter().map(|s| s.module.to_string()).collect();
        modules.extend(modules.is_empty().then(|| "requests".to_owned()));
        let modules = modules.iter().map(|module| format_ident!("{module}"));
        let method = match response {
            Response::Page { .. } => quote!(paged),
            Response::Events(_) => quote!(stream),
            Response::Ignored | Response::Value { .. } | Response::Text | Response::Bytes => {
                quote!(call)
            }
        };
        quote!(Operation::#variant => visitor.#method::<#client #(::#modules)*::#request>())
    });
    let top = quote! {
        #![doc = " From an operation to its request type and its help."]
        #![allow(dead_code, unused_imports, reason = "a program uses what it needs of this")]
        mod help;
        use #client::{Operation, Paged, Request, Subscribe};
        use serde::de::DeserializeOwned;
        pub(crate) use self::help::{Argument, Help, help};
    };
    let items = quote! {
        #[doc = " What to do with the request type of an operation."]
        pub(crate) trait Visitor {
            type Output;
            #[doc = " For an operation with one reply."]
            fn call<R: Request + DeserializeOwned>(self) -> Self::Output;
            #[doc = " For one that answers a page at a time."]
            fn paged<R: Paged + DeserializeOwned>(self) -> Self::Output;
            #[doc = " For one that answers with events."]
            fn stream<R: Subscribe + DeserializeOwned>(self) -> Self::Output;
        }

        #[doc = " `None` for an operation that a later release of the client added."]
        pub(crate) fn dispatch<V: Visitor>(operation: Operation, visitor: V) -> Option<V::Output> {
            Some(match operation { #(#arms,)* _ => return None })
        }
    };
    let mut files = Files::default();
    files.insert("mod.rs", source::file(top, &[], items));
    files.insert("help.rs", help(api, &client));
    files
}

fn help(api: &Api, client: &syn::Ident) -> String {
    let arms = api.operations.iter().map(|operation| {
        let variant = &operation.names.variant;
        let doc = prose::printable(operation.doc.trim());
        let returns = reference::returns(operation);
        let arguments = operation.params.iter().zip(argument_keys(operation));
        let arguments = arguments.map(|(param, key)| argument(api, param, &key));
        quote! {
            Operation::#variant => &Help { doc: #doc, returns: #returns, arguments: &[#(#arguments),*] }
        }
    });
    let items = quote! {
        pub(crate) struct Help {
            pub(crate) doc: &'static str,
            pub(crate) returns: &'static str,
            pub(crate) arguments: &'static [Argument],
        }

        pub(crate) struct Argument {
            #[doc = " Its key among the arguments."]
            pub(crate) name: &'static str,
            #[doc = " Its type, as a spec writes it."]
            pub(crate) kind: &'static str,
            #[doc = " Whether its value is a JSON string."]
            pub(crate) text: bool,
            pub(crate) required: bool,
            #[doc = " The known values of an enum."]
            pub(crate) values: &'static [&'static str],
            pub(crate) doc: &'static str,
        }

        #[doc = " `None` for an operation that a later release of the client added."]
        pub(crate) fn help(operation: Operation) -> Option<&'static Help> {
            Some(match operation { #(#arms,)* _ => return None })
        }
    };
    source::file(quote! { use #client::Operation; }, &[], items)
}

fn argument(api: &Api, Param { field, .. }: &Param, name: &str) -> TokenStream {
    let values = match api.shape(&field.ty) {
        Some(Shape::Enum(values)) => values.iter().map(|value| &value.wire).collect(),
        _ => vec![],
    };
    let text = match &field.ty {
        Type::String | Type::Secret | Type::Timestamp | Type::Cursor | Type::File => true,
        ty => match api.shape(ty) {
            Some(Shape::Id { kind, .. }) => *kind == IdKind::String,
            _ => values.iter().any(|value| value.is_string()),
        },
    };
    let values = values.iter().map(|value| match value {
        Value::String(text) => text.clone(),
        number => number.to_string(),
    });
    let kind = field.ty.to_string();
    let required = field.is_required();
    let doc = prose::printable(field.doc.trim());
    quote! {
        Argument {
            name: #name, kind: #kind, text: #text, required: #required, values: &[#(#values),*], doc: #doc
        }
    }
}
