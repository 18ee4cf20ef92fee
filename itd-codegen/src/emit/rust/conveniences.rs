//! Later methods of calls and clients that are not options. They give way to a spec's names likewise.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::options::{name_beside, taken_names};
use crate::model::Api;

/// Each method, and its name in the crate of `api`.
pub(super) fn names(api: &Api) -> [(&'static str, String); 3] {
    let [on_calls, on_clients, _] = taken_names(api);
    [("when_some", &on_calls), ("estimate_plan", &on_clients), ("download", &on_clients)]
        .map(|(name, taken)| (name, name_beside(name, taken)))
}

/// `client` is the path of the client's type.
pub(super) fn methods(api: &Api, client: &TokenStream) -> TokenStream {
    let [when_some, estimate_plan, download] = names(api).map(|(_, name)| format_ident!("{name}"));
    quote! {
        impl<R> Call<R> {
            #[doc = " Calls a setter if there is a value: `call.when_some(limit, |call, n| call.limit(n))`."]
            pub fn #when_some<T>(self, value: Option<T>, set: impl FnOnce(Self, T) -> Self) -> Self {
                match value {
                    Some(value) => set(self, value),
                    None => self,
                }
            }
        }
        impl #client {
            #[doc = " Downloads a URL that a reply gave: absolute, or relative to the first host. Only that"]
            #[doc = " host's origin gets credentials."]
            pub fn #download(&self, url: impl AsRef<str>) -> rt::DownloadRequest {
                self.core.download(url)
            }
            #[doc = " Like [`estimate`](Self::estimate), for so many calls of each of several operations."]
            #[doc = ""]
            #[doc = " # Errors"]
            #[doc = ""]
            #[doc = " If the client was disposed of."]
            pub async fn #estimate_plan(
                &self,
                plan: impl IntoIterator<Item = (Operation, usize)>,
            ) -> Result<std::time::Duration, rt::Error> {
                let plan = plan.into_iter().map(|(operation, calls)| (operation.endpoint(), calls));
                let plan: Vec<_> = plan.collect();
                self.core.estimate_plan(&plan).await
            }
        }
    }
}
