//! One operation in the shape of OpenAPI 3. Schemas stay JSON beside openapiv3's types, which would drop keywords.

use std::borrow::Cow;

use indexmap::IndexMap;
use openapiv3::Server;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Document, Entry, Index, swagger};

pub struct Operation<'d> {
    pub summary: &'d str,
    pub description: &'d str,
    pub tags: Vec<&'d str>,
    pub deprecated: bool,
    pub parameters: Vec<Parameter<'d>>,
    pub body: Option<Body<'d>>,
    pub responses: Vec<Response<'d>>,
    /// Servers that the operation or its path names in place of the document's.
    pub servers: Vec<Server>,
}

pub struct Parameter<'d> {
    pub shape: openapiv3::Parameter,
    pub beyond: Option<Beyond>,
    /// The media type of a `content` parameter.
    pub media_type: Option<&'d str>,
    pub schema: Cow<'d, Value>,
}

/// Ways to write a parameter that OpenAPI 3.0, and so openapiv3, has no name for.
#[derive(Clone, Copy, PartialEq)]
pub enum Beyond {
    /// Swagger's `collectionFormat`, in any location.
    Separator(char),
    CookieStyle,
    WholeQuery,
}

pub struct Body<'d> {
    pub required: bool,
    pub description: Option<&'d str>,
    pub content: Vec<Content<'d>>,
}

pub struct Content<'d> {
    pub media_type: &'d str,
    pub schema: Cow<'d, Value>,
    pub encoding: IndexMap<&'d str, Encoding>,
}

#[derive(Clone)]
pub struct Encoding {
    pub shape: openapiv3::Encoding,
    /// Whether the document gave a style. Only then does it outrank the content type.
    pub styled: bool,
    pub separator: Option<char>,
}

pub struct Response<'d> {
    pub status: &'d str,
    pub headers: Vec<&'d str>,
    pub content: Vec<Content<'d>>,
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub fn members(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

/// Documents that were converted from other formats write booleans as text.
pub fn is_true(value: &Value) -> bool {
    value == true || value == "true"
}

impl<'d, 't> Index<'d, 't> {
    pub fn operation(&self, entry: &Entry<'d, 't>) -> Result<Operation<'d>, String> {
        let document = self.document;
        let raw = document.resolve(entry.node.value()?)?;
        if !raw.is_object() {
            return Err("its description is not an object".into());
        }
        let shared =
            |key| entry.items.iter().find_map(|item| item.get(key)).map_or(Ok(&Value::Null), |node| node.value());
        let mut declared: IndexMap<(&str, String), &Value> = IndexMap::new();
        for list in [shared("parameters")?, &raw["parameters"]] {
            let list = document.resolve(list)?;
            if !list.is_array() && !list.is_null() {
                return Err("its `parameters` are not a list".into());
            }
            for parameter in items(list) {
                let parameter = document.resolve(parameter)?;
                let (Some(location), Some(name)) = (parameter["in"].as_str(), name_of(parameter)) else {
                    return Err("a parameter has no `name` or no `in`".into());
                };
                let key = match location {
                    "header" => name.to_lowercase(),
                    "body" => String::new(),
                    _ => name,
                };
                declared.insert((location, key), parameter);
            }
        }
        let (in_body, outside): (Vec<_>, Vec<_>) = declared
            .into_values()
            .partition(|parameter| document.is_swagger && (parameter["in"] == "body" || parameter["in"] == "formData"));
        let servers = if items(&raw["servers"]).next().is_some() { &raw["servers"] } else { shared("servers")? };
        Ok(Operation {
            summary: raw["summary"].as_str().unwrap_or_default(),
            description: raw["description"].as_str().unwrap_or_default(),
            tags: items(&raw["tags"]).filter_map(Value::as_str).collect(),
            deprecated: is_true(&raw["deprecated"]),
            parameters: outside.into_iter().map(|raw| parameter(document, raw)).collect::<Result<_, _>>()?,
            body: match document.is_swagger {
                true => swagger::body(document, raw, &in_body)?,
                false => body(document, &raw["requestBody"])?,
            },
            responses: responses(document, raw),
            servers: super::servers::parse(servers),
        })
    }
}

/// A name that YAML read as a number or a boolean is still a name.
pub(super) fn name_of(parameter: &Value) -> Option<String> {
    match &parameter["name"] {
        Value::String(name) => Some(name.clone()),
        name @ (Value::Number(_) | Value::Bool(_)) => Some(name.to_string()),
        _ => None,
    }
}

fn parameter<'d>(document: &'d Document<'_>, raw: &'d Value) -> Result<Parameter<'d>, String> {
    let name = name_of(raw).unwrap_or_default();
    let mut shape: Map<_, _> = ["in", "style", "explode", "allowReserved"]
        .into_iter()
        .filter(|key| !raw[key].is_null())
        .map(|key| (key.to_owned(), raw[key].clone()))
        .collect();
    let mut beyond = None;
    if raw["in"] == "querystring" {
        beyond = Some(Beyond::WholeQuery);
        shape.insert("in".into(), "query".into());
    } else if raw["style"] == "cookie" {
        beyond = Some(Beyond::CookieStyle);
        shape.remove("style");
    } else if document.is_swagger {
        beyond = swagger::separator(raw)?.map(Beyond::Separator);
    }
    shape.extend([
        ("name".into(), name.as_str().into()),
        ("description".into(), raw["description"].as_str().into()),
        ("required".into(), (is_true(&raw["required"]) || raw["in"] == "path").into()),
        ("schema".into(), json!({})),
    ]);
    let shape = openapiv3::Parameter::deserialize(Value::from(shape))
        .map_err(|error| format!("the parameter `{name}`: {error}"))?;
    let content = contents(document, &raw["content"])?.into_iter().next();
    Ok(Parameter {
        shape,
        beyond,
        media_type: content.as_ref().map(|content| content.media_type),
        schema: match content {
            Some(content) => content.schema,
            None if raw["schema"].is_null() => Cow::Owned(swagger::schema(raw)),
            None => Cow::Borrowed(&raw["schema"]),
        },
    })
}

fn body<'d>(document: &'d Document<'_>, raw: &'d Value) -> Result<Option<Body<'d>>, String> {
    let raw = document.resolve(raw)?;
    let content = contents(document, &raw["content"])?;
    let required = is_true(&raw["required"]);
    Ok((!content.is_empty()).then(|| Body { required, description: raw["description"].as_str(), content }))
}

fn contents<'d>(document: &'d Document<'_>, raw: &'d Value) -> Result<Vec<Content<'d>>, String> {
    let content = |(media_type, raw): (&'d str, &'d Value)| {
        let raw = document.resolve(raw)?;
        let encoding = members(&raw["encoding"]).map(|(name, raw)| Ok((name, encoding(name, raw)?)));
        let schema = match (&raw["schema"], &raw["itemSchema"]) {
            (Value::Null, item @ Value::Object(_)) => Cow::Owned(json!({"type": "array", "items": item})),
            (schema, _) => Cow::Borrowed(schema),
        };
        Ok(Content { media_type, schema, encoding: encoding.collect::<Result<_, String>>()? })
    };
    members(document.resolve(raw)?).map(content).collect()
}

fn encoding(name: &str, raw: &Value) -> Result<Encoding, String> {
    let is_form = raw["style"].is_null() || raw["style"] == "form";
    // openapiv3 takes a missing `explode` as false, where the format says true for `form`.
    let shape = json!({
        "contentType": raw["contentType"],
        "style": raw["style"],
        "explode": raw["explode"].as_bool().unwrap_or(is_form),
        "allowReserved": is_true(&raw["allowReserved"]),
    });
    Ok(Encoding {
        shape: openapiv3::Encoding::deserialize(shape).map_err(|error| format!("the encoding of `{name}`: {error}"))?,
        styled: ["style", "explode", "allowReserved"].iter().any(|key| !raw[key].is_null()),
        separator: None,
    })
}

/// A response that cannot be read counts as undescribed: answers are taken tolerantly.
fn responses<'d>(document: &'d Document<'_>, operation: &'d Value) -> Vec<Response<'d>> {
    let response = |(status, raw): (&'d str, &'d Value)| {
        let raw = document.resolve(raw).unwrap_or(&Value::Null);
        let content = match document.is_swagger {
            true => swagger::response(document, operation, raw),
            false => contents(document, &raw["content"]).unwrap_or_default(),
        };
        Response { status, headers: members(&raw["headers"]).map(|(name, _)| name).collect(), content }
    };
    members(document.resolve(&operation["responses"]).unwrap_or(&Value::Null)).map(response).collect()
}
