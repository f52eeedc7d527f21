//! The keys of a selection that say how an answer is read.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

use super::Expression;
use crate::contract::{ErrorCode, FieldPath, Place};

/// What the tool returns of the API's answer.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// Where the data is: a part of the body, or a header. The default is `body`.
    pub from: Option<Place>,
    /// The fields to keep. Without it, all but `writeOnly` ones.
    pub fields: Option<Vec<Field>>,
    /// A condition on `item`. It drops items from a list, and makes a single record `not_found`.
    pub keep_if: Option<Expression>,
    /// The most bytes that a result may have. The default is 24,000.
    #[schemars(range(min = 1000))]
    pub max_bytes: Option<u32>,
    /// `true` makes any difference from the document an error.
    #[serde(default)]
    pub strict: bool,
}

/// A dotted path that passes through lists, or `{name: path}` to give it a name of its own.
#[derive(Debug, JsonSchema)]
#[schemars(untagged)]
pub enum Field {
    Path(FieldPath),
    Named(IndexMap<String, FieldPath>),
}

impl<'de> Deserialize<'de> for Field {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            named @ Value::Object(_) => IndexMap::deserialize(named).map(Self::Named),
            path => FieldPath::deserialize(path).map(Self::Path),
        }
        .map_err(D::Error::custom)
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ErrorRule {
    /// A condition on `response.status`, `response.headers` and `response.body`.
    #[serde(rename = "if")]
    pub condition: Expression,
    pub code: ErrorCode,
    /// What to tell the model.
    pub message: Option<String>,
}
