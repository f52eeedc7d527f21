//! What the compiler makes and the gateway enforces: tool contracts, their definitions, and the result envelope.

/// Gives a type that has `FromStr` and `Display` its serde and JSON Schema forms, as text.
macro_rules! written_as_text {
    ($type:ty, $expected:literal) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = String::deserialize(deserializer).map_err(|_| concat!("expected ", $expected).to_owned());
                text.and_then(|text| text.parse()).map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string"})
            }
        }
    };
}
pub(crate) use written_as_text;

mod caller;
mod card;
mod catalog;
mod definition;
mod deprecated;
mod dialect;
mod digest;
mod envelope;
pub mod explain;
mod exposure;
mod input;
pub mod lock;
mod media;
mod output;
mod paging;
mod place;
mod plan;
mod policy;
mod protection;
mod rate;
mod record;
mod request;
mod risk;
mod schema;
mod secrets;
mod shown;
mod tool;
mod upstream;
mod validator;
mod view;
mod writes;

pub use self::{
    caller::*,
    catalog::*,
    definition::*,
    deprecated::*,
    dialect::*,
    digest::digest,
    envelope::*,
    explain::Problem,
    exposure::{FieldShape, OutputField},
    input::*,
    media::*,
    output::*,
    paging::*,
    place::*,
    plan::*,
    policy::*,
    protection::*,
    rate::*,
    record::pruned,
    request::*,
    risk::*,
    schema::*,
    secrets::*,
    tool::*,
    upstream::*,
    validator::*,
    view::*,
    writes::*,
};

/// Whether a key of a lock says nothing, and so is not written.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
