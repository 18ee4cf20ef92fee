//! Resources: a handle with a method for each operation, and a module for their requests.

use std::path::Path;

use indexmap::IndexMap;
use proc_macro2::TokenStream;
use quote::quote;

use super::fields::Member;
use super::module_file::ModuleFile;
use super::requests::{members, request};
use super::source::{self, doc, doc_lines};
use super::types::Types;
use crate::Files;
use crate::emit::prose::{self, code};
use crate::model::{Api, Field, Ident, Operation, Response, Retry, Scope, Step};

/// The operations and inner resources of one handle. The client is the outermost.
#[derive(Default)]
pub(super) struct Resource<'a> {
    operations: Vec<&'a Operation>,
    inner: IndexMap<&'a Ident, (&'a Step, Resource<'a>)>,
    /// The scope that it is, or is in.
    scope: Option<&'a Scope>,
}

impl<'a> Resource<'a> {
    pub(super) fn root(api: &'a Api) -> Self {
        let mut root = Self::default();
        for operation in &api.operations {
            let scope = api.scopes.iter().find(|s| Some(&s.name) == operation.scope.as_ref());
            let resource = operation.names.resource.iter().fold(&mut root, |outer, step| {
                let new = || (step, Self { scope, ..Self::default() });
                &mut outer.inner.entry(&step.module).or_insert_with(new).1
            });
            resource.operations.push(operation);
        }
        root
    }

    /// The client's methods and the declarations of the modules. Adds the modules to `files`.
    pub(super) fn of_client(&self, api: &Api, files: &mut Files) -> (TokenStream, TokenStream) {
        let types = Types { api, in_models: false };
        let mut modules = self.write_inner(types, Path::new("mod.rs"), Path::new(""), "", files);
        if !self.operations.is_empty() {
            let top = quote!(#![doc = " The requests of the client's own methods."]);
            let requests = self.operations.iter().map(|operation| request(types, operation));
            files.insert("requests.rs", source::file(top, &imports(), requests.collect()));
            modules.extend(quote! { pub mod requests; });
        }
        (self.methods(types, "", &quote!(self.core), &quote!(requests::)), modules)
    }

    /// Adds the inner resources' files in the folder `at`, and returns their declarations, which
    /// are to stand in `file`.
    fn write_inner(
        &self,
        types: Types<'_>,
        file: &Path,
        at: &Path,
        id: &str,
        files: &mut Files,
    ) -> TokenStream {
        let declare = |(step, inner): &(&Step, Self)| {
            let module = &step.module;
            let id = join(id, &step.name);
            let ModuleFile { path, folder, attribute } = ModuleFile::new(file, at, module);
            let modules = inner.write_inner(types, &path, &folder, &id, files);
            files.insert(path, inner.file(types, &id, modules));
            quote! { #attribute pub mod #module; }
        };
        self.inner.values().map(declare).collect()
    }

    fn file(&self, types: Types<'_>, id: &str, modules: TokenStream) -> String {
        let summary = doc_lines(&format!("The operations under {}.", code(id)));
        let doc = doc(&format!("The methods under {}. Cloning it is cheap.", code(id)));
        let bound = self.bound().iter().map(|field| {
            let name = slot(field);
            let ty = types.rust(&field.ty);
            quote!(#name: #ty)
        });
        let visibility = quote!(pub(crate));
        let methods = self.methods(types, id, &quote!(self.client), &quote!());
        let requests = self.operations.iter().map(|operation| request(types, operation));
        let items = quote! {
            #doc
            #[derive(Debug, Clone)]
            #[must_use]
            pub struct Resource { #visibility client: rt::Client, #(#visibility #bound),* }
            impl Resource { #methods }
            #(#requests)*
        };
        source::file(quote!(#(#![doc = #summary])* #modules), &imports(), items)
    }

    /// The path parameters that the handle holds.
    fn bound(&self) -> &'a [Field] {
        self.scope.map_or(&[], |scope| &scope.params)
    }

    /// `client` is the runtime's client, and `module` the way to the request types.
    fn methods(
        &self,
        types: Types<'_>,
        id: &str,
        client: &TokenStream,
        module: &TokenStream,
    ) -> TokenStream {
        let inner = self.inner.values().map(|(step, inner)| {
            let Step { name, method, module } = step;
            let summary = format!("The operations under {}.", code(&join(id, name)));
            let (text, arguments, fields) = match inner.scope {
                Some(scope) if self.scope.is_none() => {
                    let (arguments, fields) = binding(types, scope, client);
                    (format!("{}\n\n{summary}", scope.doc), arguments, fields)
                }
                _ => {
                    let slots: Vec<_> = self.bound().iter().map(slot).collect();
                    let fields = quote!(client: #client.clone(), #(#slots: self.#slots.clone()),*);
                    (summary, vec![], fields)
                }
            };
            let doc = doc(&text);
            quote! {
                #doc
                pub fn #method(&self, #(#arguments),*) -> #module::Resource {
                    #module::Resource { #fields }
                }
            }
        });
        let operations = self.operations.iter().map(|operation| {
            let method = &operation.names.method;
            let request = &operation.names.request;
            let doc = doc(&method_doc(types.api, operation));
            let deprecated = source::deprecated(&operation.deprecated);
            let mut arguments = vec![];
            let mut fields = vec![];
            for member in members(types, operation) {
                let ident = &member.field.ident;
                if self.bound().iter().any(|bound| bound.ident == *ident) {
                    let slot = slot(member.field);
                    fields.push(quote!(#ident: self.#slot.clone()));
                } else {
                    arguments.extend(member.is_argument.then(|| member.argument()));
                    fields.push(member.initializer());
                }
            }
            quote! {
                #doc
                #deprecated
                pub fn #method(&self, #(#arguments),*) -> Call<#module #request> {
                    Call::new(#client.clone(), #module #request { #(#fields),* })
                }
            }
        });
        operations.chain(inner).collect()
    }
}

/// The arguments of the method that enters a scope, and the fields of the handle it returns.
fn binding(
    types: Types<'_>,
    scope: &Scope,
    client: &TokenStream,
) -> (Vec<TokenStream>, TokenStream) {
    let mut arguments = vec![];
    let mut fields = vec![];
    let mut client = client.clone();
    for field in &scope.params {
        let (ident, slot, (_, convert)) = (&field.ident, slot(field), types.argument(&field.ty));
        arguments.push(Member::new(types, field).argument());
        let is_same = convert.is_empty() && slot == *ident;
        fields.push(if is_same { quote!(#slot) } else { quote!(#slot: #ident #convert) });
    }
    for credential in scope.credentials.iter().filter_map(|name| types.api.credential(name)) {
        let (name, (argument, source)) =
            (&credential.name, super::credentials::argument(credential));
        arguments.push(argument);
        client.extend(quote!(.with_credential(#name, #source)));
    }
    client.extend(scope.credentials.is_empty().then(|| quote!(.clone())));
    (arguments, quote!(client: #client, #(#fields),*))
}

/// The field of a handle that holds a bound parameter.
fn slot(field: &Field) -> Ident {
    field.ident.avoiding("client")
}

fn join(outer: &str, name: &str) -> String {
    if outer.is_empty() { name.to_owned() } else { format!("{outer}.{name}") }
}

/// The spec's words, the required arguments, and what the call costs.
fn method_doc(api: &Api, operation: &Operation) -> String {
    let mut text = format!("{}\n\n", operation.doc);
    for field in operation.params.iter().map(|param| &param.field).filter(|f| f.is_required()) {
        let most = field.max_items.map(|most| format!("The server takes at most {most}."));
        let words = field.doc.split_whitespace().chain(most.as_deref()).collect::<Vec<_>>();
        if !words.is_empty() {
            text += &format!("- `{}`: {}\n", field.ident, words.join(" "));
        }
    }

    let route = code(&format!("{} {}", operation.method.as_str(), operation.path));
    text += &format!("\n{route}. A request counts against the bucket {}", code(&operation.bucket));
    if let Some(bucket) = api.limits.buckets.iter().find(|it| it.name == operation.bucket) {
        text += &format!(" ({})", prose::quota(api, bucket));
    }
    for ceiling in api.ceilings_naming(operation) {
        text += &format!(" and the ceiling {}", code(&ceiling.name));
    }
    if let Some(cost) = operation.unusual_cost() {
        text += &format!(". It costs {}", prose::cost(cost));
    }
    for (bucket, cost) in &operation.also {
        text += &format!(". From the bucket {} it takes {}", code(bucket), prose::cost(cost));
    }
    text += match (&operation.response, operation.retry) {
        (Response::Events(_), _) => ". It answers with a stream of events.",
        (_, Retry::Safe | Retry::Idempotent) => ". It is repeated after a transient failure.",
        (_, Retry::Unsafe) => ". It is never repeated once it may have taken effect.",
    };
    if let Some((key, size)) = &operation.split {
        text += &format!(" It makes one request for every {size} items of {}.", code(key));
    }
    if matches!(operation.response, Response::Page { .. }) {
        text += " Await it for one page, or go on with `pages` or `items`.";
    }
    if operation.replies.not_modified {
        text += " A 304 gives `None`.";
    }
    if operation.replies.not_ready.is_some() {
        text += " A 202 is a `NotReady` error.";
    }
    if let Some(name) = &operation.replies.error {
        text += &format!(" The body of an error is a {}.", code(api.models[name].ident.as_str()));
    }
    text
}

fn imports() -> [(&'static str, TokenStream); 6] {
    [
        ("rt", quote! { use itd_runtime as rt; }),
        ("typed", quote! { use itd_runtime::typed; }),
        ("Deserialize", quote! { use serde::Deserialize; }),
        ("Call", quote! { use crate::Call; }),
        ("Operation", quote! { use crate::Operation; }),
        ("models", quote! { use crate::models; }),
    ]
}
