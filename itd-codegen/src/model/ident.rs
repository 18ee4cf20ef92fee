//! The one way from a name in a spec to a Rust identifier.

use std::fmt;

use heck::{ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;

/// A valid identifier that is neither a keyword nor taken by generated code.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Ident(String);

/// Where an identifier lives, which decides its case and the names that it must avoid.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Namespace {
    /// A method of the client.
    Client,
    /// A method of the client's builder.
    Builder,
    /// A method of a resource.
    Resource,
    /// The module of a resource.
    Module,
    /// The client's type.
    Root,
    /// A request type in a resource's module.
    Request,
    /// A field of a request, and its setter on a call.
    Param,
    /// A type in `models`.
    Model,
    /// A field of a model, and its setter.
    Field,
    /// A variant of an open enum.
    EnumValue,
    /// A variant of any other enum.
    Variant,
}

const KEYWORDS: &str = "Self abstract as async await become box break const continue crate do dyn \
    else enum extern false final fn for gen if impl in let loop macro match mod move mut override \
    priv pub ref return self static struct super trait true try type typeof unsafe unsized use \
    virtual where while yield";

/// The names that generated code, or a macro it calls, writes without a path.
const PRELUDE: &str = "AsRef Box Clone Default Deserialize Err From Into IntoFuture IntoIterator \
    None Ok Option Result Send Serialize Sized Some String Sync Vec";

/// Methods of standard traits, which an inherent method would hide or be hidden by.
const TRAIT_METHODS: &str = "clone into try_into";

impl Namespace {
    /// The names that generated code takes here, as lists of words.
    fn reserved(self) -> &'static [&'static str] {
        match self {
            Self::Client => &[
                TRAIT_METHODS,
                "builder call close dispose download estimate estimate_plan new quota \
                 rate_limit_state request runtime set_limit with_account with_priority",
            ],
            Self::Builder => &[
                TRAIT_METHODS,
                "account base_url build cache client connect_timeout credential default header \
                 host_url max_reply_size max_wait proxy rate_limit retry share_limiter timeout \
                 transport user_agent",
            ],
            Self::Resource => &[TRAIT_METHODS],
            Self::Module => &[
                "clippy core generated itd_runtime jiff lookups models requests rt runtime rustfmt \
                 serde serde_json std typed",
            ],
            Self::Root => &["Client"],
            Self::Request => &[PRELUDE, "Call D Operation Resource"],
            Self::Param => &[
                TRAIT_METHODS,
                "cost estimate fresh header into_future max_wait new options priority \
                 rate_limit_bucket reply retry timeout when_some",
            ],
            Self::Model => &[PRELUDE, "D MapAccess S Wire"],
            Self::Field => {
                &[TRAIT_METHODS, "default new unknown unreadable_fields unreadable_items"]
            }
            Self::EnumValue => &["Unknown"],
            Self::Variant => &["ALL FALLBACK"],
        }
    }

    /// Whether `name` is a keyword, or one that generated code takes here.
    pub(crate) fn reserves(self, name: &str) -> bool {
        let taken = self.reserved().iter().chain([&KEYWORDS]);
        taken.flat_map(|words| words.split(' ')).any(|word| word == name)
    }

    fn holds_types(self) -> bool {
        matches!(self, Self::Root | Self::Request | Self::Model | Self::EnumValue | Self::Variant)
    }
}

impl Ident {
    /// Converts `name` to the case of `namespace`.
    ///
    /// A leading digit gets an `n` before it, and a keyword or reserved name a `_` after it. Fails
    /// if `name` has no letter or digit, or has one that is not ASCII. Different names can give the
    /// same identifier.
    pub(crate) fn new(name: &str, namespace: Namespace) -> Option<Self> {
        let (mut text, digit_prefix) = match namespace.holds_types() {
            true => (name.to_upper_camel_case(), 'N'),
            false => (name.to_snake_case(), 'n'),
        };
        if text.is_empty() || !text.is_ascii() {
            return None;
        }
        if text.starts_with(|first: char| first.is_ascii_digit()) {
            text.insert(0, digit_prefix);
        }
        if namespace.reserves(&text) {
            text.push('_');
        }
        Some(Self(text))
    }

    /// The same name with a `_` after it, for a place where one more name is taken.
    pub(crate) fn avoiding(&self, taken: &str) -> Self {
        Self(if self.0 == taken { format!("{taken}_") } else { self.0.clone() })
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl ToTokens for Ident {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        proc_macro2::Ident::new(&self.0, Span::call_site()).to_tokens(tokens);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_names_become_identifiers_or_are_refused() {
        for (name, namespace, expected) in [
            ("postId", Namespace::Param, Some("post_id")),
            ("X-Order-Token", Namespace::Param, Some("x_order_token")),
            ("type", Namespace::Field, Some("type_")),
            ("gen", Namespace::Module, Some("gen_")),
            ("self", Namespace::Variant, Some("Self_")),
            ("2fa", Namespace::Field, Some("n2fa")),
            ("timeout", Namespace::Param, Some("timeout_")),
            ("timeout", Namespace::Field, Some("timeout")),
            ("option", Namespace::Model, Some("Option_")),
            ("posts.create", Namespace::Variant, Some("PostsCreate")),
            ("имя", Namespace::Field, None),
            ("_", Namespace::Field, None),
        ] {
            assert_eq!(Ident::new(name, namespace).as_ref().map(Ident::as_str), expected, "{name}");
        }
    }
}
