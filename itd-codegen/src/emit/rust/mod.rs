//! Rust source. It is built from tokens, so no text of a spec can become code.

mod credentials;
mod dispatch;
mod fields;
mod fill;
mod limits;
mod lookups;
mod models;
mod module_file;
mod reader;
mod replies;
mod requests;
mod resources;
pub(super) mod source;
mod table;
mod types;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

pub(crate) use self::credentials::view_names;
pub(super) use self::dispatch::dispatch;
pub(super) use self::requests::argument_keys;
use self::resources::Resource;
use self::source::doc;
use crate::Files;
use crate::model::{Api, Place};

/// Who defines the client and its builder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Structs {
    Generated,
    HandWritten,
}

pub(super) fn client(api: &Api, structs: Structs) -> Files {
    let mut files = Files::default();
    files.insert("lookups.rs", lookups::file(api));
    files.insert("models.rs", models::file(api));
    let (methods, modules) = Resource::root(api).of_client(api, &mut files);

    let client = &api.client;
    let builder = format_ident!("{client}Builder");
    let (structs, client) = match structs {
        Structs::Generated => (client_and_builder(api, &builder), quote!(#client)),
        Structs::HandWritten => (quote!(), quote!(crate::#client)),
    };
    let error_models = replies::error_models(api);
    let top = quote! {
        #![doc = " The typed client."]
        #![allow(
            clippy::approx_constant,
            clippy::clone_on_copy,
            clippy::disallowed_names,
            clippy::duplicate_underscore_argument,
            clippy::excessive_precision,
            clippy::large_enum_variant,
            clippy::len_without_is_empty,
            clippy::module_inception,
            clippy::new_ret_no_self,
            clippy::self_named_constructors,
            clippy::should_implement_trait,
            clippy::too_many_arguments,
            clippy::type_complexity,
            clippy::wrong_self_convention,
            reason = "the spec chooses the names, numbers and shapes"
        )]
        mod lookups;
        pub mod models;
        #modules
        pub use self::lookups::*;
    };
    let items = quote! {
        rt::define_call!();
        #structs
        impl #client { #methods }
        #error_models
    };
    let imports =
        [("rt", quote! { use itd_runtime as rt; }), ("typed", quote! { use itd_runtime::typed; })];
    files.insert("mod.rs", source::file(top, &imports, items));
    files
}

fn client_and_builder(api: &Api, builder: &syn::Ident) -> TokenStream {
    let client = &api.client;
    let client_doc = doc(&format!(
        "{}\n\nCloning it is cheap, and clones share their connections, queues and quota.",
        api.doc
    ));
    let setters = credentials::setters(api);
    let views = credentials::views(api);
    quote! {
        #client_doc
        #[derive(Debug, Clone)]
        pub struct #client { core: rt::Client }

        impl #client {
            #[doc = " Starts to configure a client."]
            pub fn builder() -> #builder {
                #builder { core: rt::Client::builder(&API) }
            }
            #views
        }
        rt::client_methods!(#client);

        #[doc = " The options of a client. A wrong one is reported by `build`."]
        #[derive(Debug)]
        #[must_use]
        pub struct #builder { core: rt::ClientBuilder }

        impl #builder {
            #setters
            #[doc = " Names the account whose ceilings the calls count against. Without a name, clients are"]
            #[doc = " of one account if their first credential is the same."]
            pub fn account(self, name: impl Into<String>) -> Self {
                Self { core: self.core.account(name) }
            }
            #[doc = " Joins the queues of another client, whose rate-limit options then apply."]
            pub fn share_limiter(self, other: &#client) -> Self {
                Self { core: self.core.share_limiter(&other.core) }
            }
            #[doc = " Builds the client, without any I/O. Fails if an option is wrong."]
            pub fn build(self) -> Result<#client, rt::Error> {
                Ok(#client { core: self.core.build()? })
            }
        }
        rt::builder_methods!(#builder);
    }
}

/// `&["a.b", "c"]`.
fn places(places: &[Place]) -> TokenStream {
    let places = places.iter().map(|place| place.join("."));
    quote!(&[#(#places),*])
}
