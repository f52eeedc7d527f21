//! Swagger 2.0's bodies, responses and list formats, in the shape of OpenAPI 3.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::{Body, Content, Document, Encoding, is_true, items, members, operation::name_of};

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

/// The schema that a parameter writes among its own keys.
pub fn schema(parameter: &Value) -> Value {
    let is_schema = |(key, _): &(&str, &Value)| !["name", "in", "required"].contains(key);
    members(parameter).filter(is_schema).map(|(key, value)| (key, value.clone())).collect()
}

/// What joins the items of a list, or none where each item is a pair of its own.
pub fn separator(parameter: &Value) -> Result<Option<char>, String> {
    match parameter["collectionFormat"].as_str().unwrap_or("csv") {
        _ if parameter["type"] != "array" => Ok(None),
        "csv" => Ok(Some(',')),
        "ssv" => Ok(Some(' ')),
        "tsv" => Ok(Some('\t')),
        "pipes" => Ok(Some('|')),
        "multi" => Ok(None),
        other => Err(format!("`collectionFormat: {other}` is not part of Swagger 2.0")),
    }
}

fn media_types<'d>(document: &'d Document<'_>, operation: &'d Value, key: &str) -> Vec<&'d str> {
    items(operation.get(key).unwrap_or(document.top_value(key))).filter_map(Value::as_str).collect()
}

fn content_for_each<'d>(mut media_types: Vec<&'d str>, schema: &'d Value) -> Vec<Content<'d>> {
    if media_types.is_empty() {
        media_types.push("*/*");
    }
    let content = |media_type| Content { media_type, schema: Cow::Borrowed(schema), encoding: IndexMap::new() };
    media_types.into_iter().map(content).collect()
}

pub fn body<'d>(
    document: &'d Document<'_>,
    operation: &'d Value,
    parameters: &[&'d Value],
) -> Result<Option<Body<'d>>, String> {
    let mut consumes = media_types(document, operation, "consumes");
    if let Some(body) = parameters.iter().find(|parameter| parameter["in"] == "body") {
        // Generators leave `required` out of a body that the API needs. Where its fields are required, so is it.
        let has_required_fields =
            || document.resolve(&body["schema"]).is_ok_and(|schema| items(&schema["required"]).next().is_some());
        let required = body.get("required").map_or_else(has_required_fields, is_true);
        if consumes.is_empty() && body["schema"]["format"] != "binary" {
            consumes.push("application/json");
        }
        return Ok(Some(Body {
            required,
            description: body["description"].as_str(),
            content: content_for_each(consumes, &body["schema"]),
        }));
    }
    if parameters.is_empty() {
        return Ok(None);
    }
    form_body(parameters, consumes).map(Some)
}

/// The body that an operation's `formData` parameters make together.
fn form_body<'d>(parameters: &[&'d Value], mut consumes: Vec<&'d str>) -> Result<Body<'d>, String> {
    let mut properties = Map::new();
    let mut required = Vec::new();
    let mut encoding = IndexMap::new();
    for parameter in parameters {
        let name = name_of(parameter).unwrap_or_default();
        if is_true(&parameter["required"]) {
            required.push(name.clone());
        }
        if let (Some(separator), Some(name)) = (separator(parameter)?, parameter["name"].as_str()) {
            encoding.insert(
                name,
                Encoding { shape: openapiv3::Encoding::default(), styled: true, separator: Some(separator) },
            );
        }
        properties.insert(name, schema(parameter));
    }
    let has_file =
        parameters.iter().any(|parameter| parameter["type"] == "file" || parameter["items"]["type"] == "file");
    consumes.retain(|media_type| media_type.starts_with(MULTIPART) || (media_type.starts_with(FORM) && !has_file));
    if consumes.is_empty() {
        consumes.push(if has_file { MULTIPART } else { FORM });
    }
    let form = json!({"type": "object", "properties": properties, "required": required});
    let content = |media_type| Content { media_type, schema: Cow::Owned(form.clone()), encoding: encoding.clone() };
    Ok(Body { required: !required.is_empty(), description: None, content: consumes.into_iter().map(content).collect() })
}

pub fn response<'d>(document: &'d Document<'_>, operation: &'d Value, response: &'d Value) -> Vec<Content<'d>> {
    match &response["schema"] {
        Value::Null => Vec::new(),
        schema => content_for_each(media_types(document, operation, "produces"), schema),
    }
}
