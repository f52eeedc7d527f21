//! A document that is parsed only where it is looked at, so that size and faults elsewhere cost nothing.

use std::{borrow::Cow, cell::OnceCell};

use indexmap::IndexMap;
use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

use crate::{text, yaml};

/// References that only lead to further references are followed this far.
const MAX_HOPS: usize = 64;

/// The text of a document or an overlay as JSON, whichever way it was written.
pub fn json_text(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    if bytes.len() > yaml::MAX_BYTES {
        return Err(format!("it is larger than the limit of {} MiB", yaml::MAX_BYTES >> 20));
    }
    let text = text::decode(bytes)?;
    match text.trim_start().chars().next() {
        None => Err("it is empty".into()),
        Some('<') => Err("it is a web page or XML; use the address of the raw JSON or YAML document".into()),
        Some('{') if text.trim_start()[1..].trim_start().starts_with(['"', '}']) => Ok(text),
        Some(_) => Ok(yaml::parse(&text)
            .map_err(|error| format!("it is not valid YAML: {}", error.message))?
            .to_string()
            .into()),
    }
}

pub fn parse_value(json: &str) -> Result<Value, String> {
    serde_json::from_str(json).map(|yaml::Json(value)| value).map_err(|error| match error.to_string() {
        message if message.starts_with("recursion limit") => {
            format!("it is nested deeper than {} levels", yaml::MAX_DEPTH)
        }
        message => format!("it is not valid JSON: {message}"),
    })
}

pub struct Node<'t> {
    /// None if only its children were kept.
    raw: Option<&'t RawValue>,
    children: OnceCell<Box<IndexMap<String, Node<'t>>>>,
    value: OnceCell<Box<Result<Value, String>>>,
}

impl<'t> Deserialize<'t> for Node<'t> {
    fn deserialize<D: Deserializer<'t>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self {
            raw: Some(Deserialize::deserialize(deserializer)?),
            children: OnceCell::new(),
            value: OnceCell::new(),
        })
    }
}

impl<'t> Node<'t> {
    fn opened(children: IndexMap<String, Self>) -> Self {
        Self { raw: None, children: Box::new(children).into(), value: OnceCell::new() }
    }

    fn text(&self) -> &'t str {
        self.raw.map_or("", RawValue::get)
    }

    pub fn children(&self) -> &IndexMap<String, Node<'t>> {
        self.children.get_or_init(|| {
            Box::new(if self.text().starts_with('[') {
                let items = self.peek::<Vec<Self>>().unwrap_or_default();
                items.into_iter().enumerate().map(|(index, node)| (index.to_string(), node)).collect()
            } else {
                self.peek().unwrap_or_default()
            })
        })
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.children().get(key)
    }

    pub fn value(&self) -> Result<&Value, String> {
        let parse = || match self.raw {
            Some(raw) => parse_value(raw.get()),
            None => self.children().iter().map(|(key, child)| Ok((key.as_str(), child.value()?.clone()))).collect(),
        };
        self.value.get_or_init(|| Box::new(parse())).as_ref().as_ref().map_err(Clone::clone)
    }

    /// The text of one field, read without looking at those after it.
    pub fn first(&self, key: &str) -> Option<String> {
        let mut found = None;
        // serde_json objects to a visitor that stops early, by which time it has done its work.
        let _ = serde_json::Deserializer::from_str(self.text()).deserialize_map(First(key, &mut found));
        found
    }

    /// This node as a `T`, of which nothing is kept.
    pub fn peek<T: Deserialize<'t>>(&self) -> Option<T> {
        serde_json::from_str(self.text()).ok()
    }
}

struct First<'f>(&'f str, &'f mut Option<String>);

impl<'t> Visitor<'t> for First<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'t>>(self, mut map: M) -> Result<(), M::Error> {
        while map.next_key::<String>()?.is_some_and(|key| key != self.0) {
            map.next_value::<serde::de::IgnoredAny>()?;
        }
        map.next_value().map(|text| *self.1 = text)
    }
}

/// The top of a document, with `paths` and `components` opened two levels deep in the same pass over the text.
struct Top<'t>(IndexMap<String, Node<'t>>);

impl<'t> Visitor<'t> for Top<'t> {
    type Value = IndexMap<String, Node<'t>>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'t>>(mut self, mut map: M) -> Result<Self::Value, M::Error> {
        while let Some(key) = map.next_key::<String>()? {
            let node = match key.as_str() {
                "paths" | "components" => {
                    let groups = map.next_value::<IndexMap<String, IndexMap<String, Node<'t>>>>()?;
                    Node::opened(groups.into_iter().map(|(key, members)| (key, Node::opened(members))).collect())
                }
                _ => map.next_value()?,
            };
            self.0.insert(key, node);
        }
        Ok(self.0)
    }
}

pub struct Document<'t> {
    root: IndexMap<String, Node<'t>>,
    pub is_swagger: bool,
}

impl<'t> Document<'t> {
    pub fn new(json: &'t str) -> Result<Self, String> {
        const NOT_OPENAPI: &str = "it is not an OpenAPI document: it has no `openapi` or `swagger` version at its top";
        let mut reader = serde_json::Deserializer::from_str(json);
        let opened = reader.deserialize_map(Top(IndexMap::new())).and_then(|root| reader.end().map(|()| root));
        // Where something at those levels is no object, each level is opened when it is looked at.
        let root = opened.or_else(|_| serde_json::from_str(json)).map_err(|error| match error.is_data() {
            true => NOT_OPENAPI.into(),
            false => format!("it is not valid JSON: {error}"),
        })?;
        let version = root.get("openapi").or(root.get("swagger")).ok_or(NOT_OPENAPI)?.text().trim_matches('"');
        let is_swagger = match version.split(['.', '-']).collect::<Vec<_>>()[..] {
            ["2", ..] => true,
            ["3"] | ["3", "0" | "1" | "2", ..] => false,
            _ => {
                let version = text::shorten(version, 20);
                return Err(format!("it has version {version}; Strait reads Swagger 2.0 and OpenAPI 3.0, 3.1 and 3.2"));
            }
        };
        Ok(Self { root, is_swagger })
    }

    pub fn top(&self, key: &str) -> Option<&Node<'t>> {
        self.root.get(key)
    }

    pub fn top_value(&self, key: &str) -> &Value {
        self.top(key).and_then(|node| node.value().ok()).unwrap_or(&Value::Null)
    }

    /// The node that a `$ref` names. Only the pinned bytes are ever looked at.
    pub fn node(&self, reference: &str) -> Result<&Node<'t>, String> {
        let Some(pointer) = reference.strip_prefix("#/") else {
            return Err(match reference.starts_with('#') {
                true => format!("`$ref: {reference}` is not a JSON pointer"),
                false => format!(
                    "`$ref: {reference}` leads out of the pinned file; `strait init` gathers such files into one"
                ),
            });
        };
        let mut keys = pointer_keys(pointer).into_iter();
        let first = keys.next().and_then(|key| self.root.get(&key));
        let found = first.and_then(|first| keys.try_fold(first, |node, key| node.get(&key)));
        found.ok_or_else(|| format!("`$ref: {reference}` leads nowhere"))
    }

    pub fn target(&self, reference: &str) -> Result<&Value, String> {
        self.node(reference)?.value().map_err(|error| format!("`{reference}` cannot be read: {error}"))
    }

    /// The value itself, or what its chain of references ends at.
    pub fn resolve<'d>(&'d self, mut value: &'d Value) -> Result<&'d Value, String> {
        for _ in 0..MAX_HOPS {
            match value["$ref"].as_str() {
                Some(reference) => value = self.target(reference)?,
                None => return Ok(value),
            }
        }
        Err(format!("`$ref: {}` is part of a reference loop", value["$ref"].as_str().unwrap_or_default()))
    }
}

/// The keys of a JSON pointer as it is written in a URL fragment, after `#/`.
pub fn pointer_keys(pointer: &str) -> Vec<String> {
    let decode =
        |key| percent_encoding::percent_decode_str(key).decode_utf8_lossy().replace("~1", "/").replace("~0", "~");
    pointer.split('/').map(decode).collect()
}
