//! Functions for serde's field attributes.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::typed::Patch;

/// Reads `null` as the type's default.
///
/// # Errors
///
/// Those of `T`.
pub fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

/// Reads `null` as `true`.
///
/// # Errors
///
/// If the value is neither `null` nor a boolean.
pub fn or_true<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or(true))
}

/// The default of a flag that is on when absent.
pub const fn yes() -> bool {
    true
}

/// An `f64` or a collection of them, which can be serialised with `100` for `100.0`.
pub trait Numbers {
    /// Serialises it so.
    ///
    /// # Errors
    ///
    /// If a number is infinite or NaN. JSON would make it `null`, which clears a field.
    fn whole<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error>;
}

/// Serialises as [`Numbers::whole`] does.
#[derive(Debug)]
pub struct Whole<'a, T>(pub &'a T);

impl<T: Numbers> Serialize for Whole<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.whole(serializer)
    }
}

impl Numbers for f64 {
    fn whole<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        const EXACT_BELOW: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

        if !self.is_finite() {
            Err(serde::ser::Error::custom(format_args!("{self} is not a JSON number")))
        } else if self.fract() == 0.0 && self.abs() < EXACT_BELOW {
            serializer.serialize_i64(*self as i64)
        } else {
            serializer.serialize_f64(*self)
        }
    }
}

impl<T: Numbers> Numbers for Option<T> {
    fn whole<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_ref().map(Whole).serialize(serializer)
    }
}

impl<T: Numbers> Numbers for Patch<T> {
    fn whole<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value().map(Whole).serialize(serializer)
    }
}

impl<T: Numbers> Numbers for Vec<T> {
    fn whole<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter().map(Whole))
    }
}

impl<K: Serialize, T: Numbers> Numbers for BTreeMap<K, T> {
    fn whole<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(key, value)| (key, Whole(value))))
    }
}
