//! Where an API's error bodies hold the parts that the limiter has no use for.

/// Defines a setter for each list of places.
macro_rules! place_setters {
    ($($field:ident),*) => {$(
        #[doc = concat!("Sets `", stringify!($field), "`.")]
        pub fn $field(self, places: &[&str]) -> Self {
            Self { $field: owned(places), ..self }
        }
    )*};
}

/// The places of an error's parts in a JSON body, beside its
/// [code, message and wait](itd_limiter::ErrorPlaces).
#[derive(Debug, Clone)]
#[must_use]
#[non_exhaustive]
pub struct ErrorShape {
    /// The complaints about single fields. All of these places are read.
    pub fields: Vec<String>,
    /// Copies of the request, which are removed from the body.
    pub echo: Vec<String>,
    /// A 2xx reply is an error if one of these holds anything but `null`, `false` or an empty value.
    pub failed_if_set: Vec<String>,
    /// A 2xx reply is an error if one of these holds `false`.
    pub failed_if_false: Vec<String>,
}

impl Default for ErrorShape {
    /// The shape of an API that states none.
    fn default() -> Self {
        Self {
            fields: owned(&["error.errors", "error.violations", "errors", "violations"]),
            echo: Vec::new(),
            failed_if_set: Vec::new(),
            failed_if_false: Vec::new(),
        }
    }
}

impl ErrorShape {
    place_setters!(fields, echo, failed_if_set, failed_if_false);
}

fn owned(places: &[&str]) -> Vec<String> {
    places.iter().map(|place| (*place).to_owned()).collect()
}
