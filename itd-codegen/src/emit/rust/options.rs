//! The options that calls, clients and builders have gained since the first release.
//!
//! The runtime's macros cannot add them: an older crate may have a method of the same name from its
//! spec. Here the spec is known, so its names stay as they are and the option gives way.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::conveniences;
use super::source::doc;
use crate::model::{Api, Operation};

/// To add an option, give the runtime a method with one argument and list it here.
fn options() -> Options {
    Options {
        // Methods of `CallOptions`.
        of_calls: vec![
            Setter {
                name: "priority",
                takes: quote!(rt::Priority),
                doc: "Which of the waiting calls leaves first. The default is the client's.",
            },
            Setter {
                name: "cost",
                takes: quote!(u32),
                doc: "The units that each request takes from its bucket, whatever the spec says.",
            },
        ],
        // Methods of `Client` that take `&self` and give another client.
        of_clients: vec![
            Setter {
                name: "with_account",
                takes: quote!(impl Into<String>),
                doc: "A client whose calls count against the account of this name, whatever its tokens say. All else is shared.",
            },
            Setter {
                name: "with_priority",
                takes: quote!(rt::Priority),
                doc: "A client whose calls have this priority, unless they name another. All else is shared.",
            },
        ],
        // Methods of `ClientBuilder`.
        of_builders: vec![Setter {
            name: "connect_timeout",
            takes: quote!(std::time::Duration),
            doc: "How long making a connection may take, with its proxy and TLS handshakes: 10 s.",
        }],
    }
}

struct Options {
    of_calls: Vec<Setter>,
    of_clients: Vec<Setter>,
    of_builders: Vec<Setter>,
}

/// A method that hands its argument to the runtime's method of this name.
struct Setter {
    name: &'static str,
    /// The type of the argument.
    takes: TokenStream,
    doc: &'static str,
}

/// The methods for the options, and the type that they take. `client` and `builder` are the paths of those types.
pub(super) fn methods(api: &Api, client: &TokenStream, builder: &TokenStream) -> TokenStream {
    let methods = options().methods(api, client, builder);
    let conveniences = conveniences::methods(api, client);
    let exports = type_names(api).map(|(name, exported)| {
        let alias = (exported != name).then(|| format_ident!("{exported}")).into_iter();
        let name = format_ident!("{name}");
        quote!(pub use rt::#name #(as #alias)*;)
    });
    quote! {
        #(#exports)*
        #methods
        #conveniences
    }
}

/// The runtime's later types, and their names in the crate of `api`. They give way to models, as a
/// program may import all of the crate and all of its models.
fn type_names(api: &Api) -> impl Iterator<Item = (&'static str, String)> {
    let models: Vec<_> = api.models.values().map(|model| model.ident.to_string()).collect();
    let types = ["Priority", "Download", "DownloadRequest", "Bookmark", "WithJson"];
    types.into_iter().map(move |name| (name, name_beside(name, &models)))
}

/// Each option, and the name of its method or type in the crate of `api`.
pub(crate) fn option_names(api: &Api) -> Vec<(&'static str, String)> {
    let options = options();
    let named = options.named(api).into_iter().flatten();
    let methods = named.map(|(setter, method)| (setter.name, method));
    methods.chain(conveniences::names(api)).chain(type_names(api)).collect()
}

/// The methods that the client has from its spec and its options.
pub(super) fn client_methods(api: &Api) -> Vec<String> {
    let options = options();
    let [_, of_clients, _] = options.named(api);
    of_clients.into_iter().map(|(_, method)| method).chain(entrances(api)).collect()
}

/// The client's method on the way to each operation.
fn entrances(api: &Api) -> impl Iterator<Item = String> {
    api.operations.iter().map(|Operation { names, .. }| {
        names.resource.first().map_or(&names.method, |step| &step.method).to_string()
    })
}

impl Options {
    /// The setters of calls, clients and builders, each with its name beside those of `api`.
    fn named(&self, api: &Api) -> [Vec<(&Setter, String)>; 3] {
        let [on_calls, on_clients, on_builders] = taken_names(api);
        let groups: [(_, Vec<_>); 3] = [
            (&self.of_calls, on_calls),
            (&self.of_clients, on_clients),
            (&self.of_builders, on_builders),
        ];
        groups.map(|(setters, taken)| {
            setters.iter().map(|setter| (setter, name_beside(setter.name, &taken))).collect()
        })
    }

    fn methods(&self, api: &Api, client: &TokenStream, builder: &TokenStream) -> TokenStream {
        // The block, the receiver, the field with the runtime's value, and the way to own `self`.
        let owners = [
            (quote!(impl<R> Call<R>), quote!(self), quote!(options), quote!(self)),
            (quote!(impl #client), quote!(&self), quote!(core), quote!(self.clone())),
            (quote!(impl #builder), quote!(self), quote!(core), quote!(self)),
        ];
        let mut blocks = quote!();
        for (setters, (block, receiver, field, owned)) in self.named(api).iter().zip(owners) {
            let methods = setters.iter().map(|(Setter { name, takes, doc: text }, method)| {
                let value = format_ident!("{}", name.rsplit('_').next().unwrap_or(name));
                let (doc, name) = (doc(text), format_ident!("{name}"));
                let method = format_ident!("{method}");
                quote! {
                    #doc
                    pub fn #method(#receiver, #value: #takes) -> Self {
                        let mut changed = #owned;
                        changed.#field = changed.#field.#name(#value);
                        changed
                    }
                }
            });
            blocks.extend((!setters.is_empty()).then(|| quote!(#block { #(#methods)* })));
        }
        blocks
    }
}

/// The methods that the spec gives to calls, clients and builders.
pub(super) fn taken_names(api: &Api) -> [Vec<String>; 3] {
    let params = api.operations.iter().flat_map(|operation| &operation.params);
    let on_calls = params
        .filter(|param| !param.field.is_required())
        .flat_map(|param| [param.field.ident.to_string(), format!("clear_{}", param.field.ident)]);
    let on_builders = api.credentials.iter().map(|credential| credential.ident.to_string());
    [on_calls.collect(), entrances(api).collect(), on_builders.collect()]
}

/// A name from a spec ends in `_` only after a reserved word, which no option is.
pub(super) fn name_beside(name: &str, taken: &[String]) -> String {
    let is_taken = taken.iter().any(|other| other == name);
    format!("{name}{}", if is_taken { "_" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Spec;
    use crate::emit::rust::source;
    use crate::model::{Ident, Namespace};

    /// The names of the methods for an option `extra` of calls, of clients and of builders.
    fn methods_beside(rest: &str) -> Vec<String> {
        let head = "name: a\nhosts: { a: https://a.example }\nbuckets: { default: { limit: 1 } }\n";
        let file = tempfile::NamedTempFile::new().expect("a file");
        std::fs::write(&file, format!("{head}{rest}")).expect("room");
        let api = Spec::load(&file).expect("a good spec").api;
        let extra = || vec![Setter { name: "extra", takes: quote!(u32), doc: "More." }];
        let options = Options { of_calls: extra(), of_clients: extra(), of_builders: extra() };
        let text = source::print(options.methods(&api, &quote!(Client), &quote!(Builder)));
        assert_eq!(text.matches(".extra(extra)").count(), 3, "{text}");
        let heads = text.split("fn ").skip(1);
        heads.filter_map(|head| Some(head.split_once('(')?.0.to_owned())).collect()
    }

    #[test]
    fn an_option_gives_way_only_where_the_spec_has_its_name() {
        for (id, keys, credential, expected) in [
            ("a.extra", "query: { extra: string }", "key", ["extra", "extra", "extra"]),
            ("get", "query: { extra: string? }", "key", ["extra_", "extra", "extra"]),
            ("extra", "", "key", ["extra", "extra_", "extra"]),
            ("extra.get", "", "key", ["extra", "extra_", "extra"]),
            ("get", "", "extra", ["extra", "extra", "extra_"]),
        ] {
            let spec = format!(
                "credentials: {{ {credential}: bearer }}\n\
                 operations: {{ {id}: {{ method: GET, path: /, {keys} }} }}"
            );
            assert_eq!(methods_beside(&spec), expected, "{spec}");
        }
    }

    #[test]
    fn no_option_is_a_reserved_word() {
        let Options { of_calls, of_clients, of_builders } = options();
        for (setters, namespace) in [
            (of_calls, Namespace::Param),
            (of_clients, Namespace::Client),
            (of_builders, Namespace::Builder),
        ] {
            for Setter { name, .. } in setters {
                assert_eq!(Ident::new(name, namespace).as_ref().map(Ident::as_str), Some(name));
            }
        }
    }
}
