/// Completes `struct Id(String)`.
#[doc(hidden)]
#[macro_export]
macro_rules! string_id {
    ($name:ident $(accepts $($other:ident),+)?) => {
        impl $name {
            /// The id as the server writes it.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id)
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl ::std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        $crate::scalar!($name by as_str);
        $crate::scalar!(text $name);
        $($(
            impl From<$other> for $name {
                fn from(id: $other) -> Self {
                    Self(id.to_string())
                }
            }

            impl From<&$other> for $name {
                fn from(id: &$other) -> Self {
                    Self(id.to_string())
                }
            }
        )+)?
    };
}

/// Completes `struct Id(i64)`.
#[doc(hidden)]
#[macro_export]
macro_rules! integer_id {
    ($name:ident $(accepts $($other:ident),+)?) => {
        impl $name {
            /// The id as the server writes it.
            pub const fn as_i64(&self) -> i64 {
                self.0
            }
        }

        impl From<i64> for $name {
            fn from(id: i64) -> Self {
                Self(id)
            }
        }

        $crate::scalar!($name by as_i64);
        $($(
            impl From<$other> for $name {
                fn from(id: $other) -> Self {
                    Self(id.as_i64())
                }
            }

            impl From<&$other> for $name {
                fn from(id: &$other) -> Self {
                    Self(id.as_i64())
                }
            }
        )+)?
    };
}

/// Completes an enum of unit variants and `Unknown(String)`.
#[doc(hidden)]
#[macro_export]
macro_rules! string_enum {
    ($name:ident { $($variant:ident = $wire:literal),+ }) => {
        impl $name {
            /// The value as the server writes it.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $wire,)+
                    Self::Unknown(text) => text,
                }
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                match text.as_str() {
                    $($wire => Self::$variant,)+
                    _ => Self::Unknown(text),
                }
            }
        }

        $crate::scalar!($name by as_str);
        $crate::scalar!(text $name);
        $crate::scalar!(serde $name by as_str from String);
    };
}

/// Completes an enum of unit variants and `Unknown(i64)`.
#[doc(hidden)]
#[macro_export]
macro_rules! integer_enum {
    ($name:ident { $($variant:ident = $wire:literal),+ }) => {
        impl $name {
            /// The value as the server writes it.
            pub const fn as_i64(&self) -> i64 {
                match self {
                    $(Self::$variant => $wire,)+
                    Self::Unknown(number) => *number,
                }
            }
        }

        impl From<i64> for $name {
            fn from(number: i64) -> Self {
                match number {
                    $($wire => Self::$variant,)+
                    _ => Self::Unknown(number),
                }
            }
        }

        $crate::scalar!($name by as_i64);
        $crate::scalar!(serde $name by as_i64 from i64);
    };
}

/// What ids and open enums have in common.
#[doc(hidden)]
#[macro_export]
macro_rules! scalar {
    (text $name:ident) => {
        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                text.to_owned().into()
            }
        }

        impl From<&String> for $name {
            fn from(text: &String) -> Self {
                text.clone().into()
            }
        }

        impl ::std::str::FromStr for $name {
            type Err = ::std::convert::Infallible;

            fn from_str(text: &str) -> Result<Self, ::std::convert::Infallible> {
                Ok(text.into())
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                self.as_str()
            }
        }
    };
    (serde $name:ident by $get:ident from $wire:ty) => {
        impl ::serde::Serialize for $name {
            fn serialize<S: ::serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                ::serde::Serialize::serialize(&self.$get(), to)
            }
        }

        impl<'de> ::serde::Deserialize<'de> for $name {
            fn deserialize<D: ::serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                <$wire as ::serde::Deserialize>::deserialize(from).map(Self::from)
            }
        }
    };
    ($name:ident by $get:ident) => {
        impl From<&$name> for $name {
            fn from(value: &$name) -> Self {
                value.to_owned()
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::std::fmt::Display::fmt(&self.$get(), f)
            }
        }

        impl $crate::typed::Param for $name {
            fn pieces(&self, put: &mut dyn ::std::ops::FnMut($crate::typed::Piece<'_>)) {
                put($crate::typed::Piece::Text(&self.to_string()));
            }
        }
    };
}
