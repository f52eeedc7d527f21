//! A document that is parsed only where it is looked at, so that size and faults elsewhere cost nothing.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde_json::Value;

use super::{
    Node,
    json::{check_syntax, parse_value},
    node::Damage,
};
use crate::{text, yaml};

/// References that only lead to further references are followed this far.
const MAX_HOPS: usize = 64;

/// An OpenAPI or Swagger document, over its JSON text.
pub struct Document<'t> {
    json: &'t str,
    root: IndexMap<String, Node<'t>>,
    pub is_swagger: bool,
}

impl<'t> Document<'t> {
    pub fn new(json: &'t str) -> Result<Self, String> {
        Self::split(json).map_err(|why| check_syntax(json).err().unwrap_or(why))
    }

    fn split(json: &'t str) -> Result<Self, String> {
        const NOT_OPENAPI: &str = "it is not an OpenAPI document: it has no `openapi` or `swagger` version at its top";
        let depth = |key: &str| if matches!(key, "paths" | "components") { 2 } else { 0 };
        let root = Node::members(json, depth).ok_or_else(|| parse_value(json).err().unwrap_or(NOT_OPENAPI.into()))?;
        let version = root.get("openapi").or(root.get("swagger")).ok_or(NOT_OPENAPI)?.text().trim_matches('"');
        let is_swagger = match version.split(['.', '-']).collect::<Vec<_>>()[..] {
            ["2", ..] => true,
            ["3"] | ["3", "0" | "1" | "2", ..] => false,
            _ => {
                let version = text::shorten(version, 20);
                return Err(format!("it has version {version}; Strait reads Swagger 2.0 and OpenAPI 3.0, 3.1 and 3.2"));
            }
        };
        Ok(Self { json, root, is_swagger })
    }

    /// Checks the syntax of the whole text. With `skims`, that is skipped unless a part that was read had a fault.
    pub fn check(&self, skims: bool) -> Result<(), String> {
        match self.root.values().filter_map(Node::fault).max() {
            None if skims => Ok(()),
            None | Some(Damage::Unread) => check_syntax(self.json),
            Some(Damage::Unsplit) => parse_value(self.json).map(drop),
        }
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
            if reference.starts_with('#') {
                return Err(format!("`$ref: {reference}` is not a JSON pointer"));
            }
            return Err(format!(
                "`$ref: {reference}` leads out of the pinned file; `strait init` gathers such files into one"
            ));
        };
        if pointer.split('/').nth(yaml::MAX_DEPTH).is_some() {
            return Err(format!("a `$ref` leads deeper than {} levels", yaml::MAX_DEPTH));
        }
        let mut keys = pointer_keys(pointer);
        let first = keys.next().and_then(|key| self.root.get(&*key));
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
pub fn pointer_keys(pointer: &str) -> impl Iterator<Item = Cow<'_, str>> {
    pointer.split('/').map(|key| match percent_encoding::percent_decode_str(key).decode_utf8_lossy() {
        key if key.contains('~') => key.replace("~1", "/").replace("~0", "~").into(),
        key => key,
    })
}
