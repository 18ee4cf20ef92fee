//! The pieces of the chains of setters that build the runtime's tables and the limits.

use std::fmt::Debug;
use std::time::Duration;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use super::source::number;

/// `.name(value)`, if there is a value.
pub(super) fn set(name: &str, value: Option<impl quote::ToTokens>) -> Option<TokenStream> {
    let name = format_ident!("{name}");
    value.map(|value| quote!(.#name(#value)))
}

/// `.name(&[..])`, unless there are no items.
pub(super) fn set_all(
    name: &str,
    items: impl IntoIterator<Item = impl quote::ToTokens>,
) -> Option<TokenStream> {
    let items: Vec<_> = items.into_iter().collect();
    set(name, (!items.is_empty()).then(|| quote!(&[#(#items),*])))
}

/// The same in a `const` block, for a list that is made by calls and must last for good.
pub(super) fn set_all_const(
    name: &str,
    items: impl IntoIterator<Item = impl quote::ToTokens>,
) -> Option<TokenStream> {
    let items: Vec<_> = items.into_iter().collect();
    set(name, (!items.is_empty()).then(|| quote!(const { &[#(#items),*] })))
}

/// The name of a variant with no data, which its twin in the runtime has too.
pub(super) fn variant(value: impl Debug) -> syn::Ident {
    format_ident!("{}", format!("{value:?}"))
}

pub(super) fn duration(duration: Duration) -> TokenStream {
    let (unit, count) = match duration.subsec_nanos() {
        0 => (quote!(from_secs), number(duration.as_secs())),
        _ => (quote!(from_millis), number(duration.as_millis() as u64)),
    };
    quote!(time::Duration::#unit(#count))
}
