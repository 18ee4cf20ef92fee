//! The specs of other vendors' limits that the proxy has built in.

use std::fmt;

use itd_codegen::Spec;

/// A short spec of one vendor's limits. It follows the vendor's documents, and was not tried live.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Preset {
    /// What `--preset` calls it.
    pub name: &'static str,
    /// Its YAML.
    pub text: &'static str,
}

macro_rules! presets {
    ($($name:literal),*) => {
        &[$(Preset { name: $name, text: include_str!(concat!("../../spec/presets/", $name, ".yaml")) }),*]
    };
}

impl Preset {
    /// Every preset.
    pub const ALL: &[Self] = presets!("openai", "anthropic", "github", "shopify", "discord");

    /// The checked spec.
    pub fn spec(self) -> Spec {
        Spec::parse(self.name, self.text).expect("a preset is a valid spec")
    }
}

impl fmt::Display for Preset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name)
    }
}
