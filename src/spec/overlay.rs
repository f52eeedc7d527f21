//! OpenAPI Overlay files, with which an owner mends a document without editing it.

use serde::Deserialize;
use serde_json::Value;
use serde_json_path::JsonPath;

use crate::{
    contract::{FieldPath, Selector},
    yaml::MAX_BYTES,
};

#[derive(Deserialize)]
struct Overlay {
    overlay: Value,
    actions: Vec<Action>,
}

#[derive(Deserialize)]
struct Action {
    target: String,
    update: Option<Value>,
    copy: Option<String>,
    #[serde(default)]
    remove: bool,
}

/// Applies the overlay, and returns the targets that matched nothing.
pub fn apply_overlay(document: &mut Value, overlay: Value) -> Result<Vec<String>, String> {
    let overlay = Overlay::deserialize(overlay).map_err(|error| format!("it is not an OpenAPI Overlay: {error}"))?;
    if !overlay.overlay.to_string().trim_start_matches('"').starts_with("1.") {
        return Err(format!("it has version {}; Strait reads Overlay 1.0 and 1.1", overlay.overlay));
    }
    let mut unmatched = Vec::new();
    let mut added = 0;
    for action in overlay.actions {
        let targets = locate(document, &action.target)?;
        if targets.is_empty() {
            unmatched.push(action.target.clone());
        }
        if action.remove {
            remove_all(document, targets);
            continue;
        }
        let update = update_of(&action, document)?;
        added += update.to_string().len() * targets.len();
        if added > MAX_BYTES {
            return Err(format!("it makes the document too large, by adding over {} MiB", MAX_BYTES >> 20));
        }
        for target in targets {
            match (target.get_mut(document), update.clone()) {
                (Some(Value::Array(items)), item) if !item.is_array() => items.push(item),
                (Some(Value::Object(_)), update) if !update.is_object() => {
                    return Err(format!("`{}` is an object, so its `update` must be one", action.target));
                }
                (Some(node), update) => merge(node, update),
                (None, _) => {}
            }
        }
    }
    Ok(unmatched)
}

/// The value that an action merges into each target: its own `update`, or the node that it copies.
fn update_of(action: &Action, document: &Value) -> Result<Value, String> {
    match (&action.update, &action.copy) {
        (Some(update), None) => Ok(update.clone()),
        (None, Some(source)) => match &locate(document, source)?[..] {
            [only] => Ok(only.get(document).cloned().unwrap_or_default()),
            found => Err(format!("`copy: {source}` must match one node, and matches {}", found.len())),
        },
        _ => Err(format!("the action on `{}` needs one of `update`, `copy` and `remove: true`", action.target)),
    }
}

/// Works from the back of each list, so that one removal does not move the next.
fn remove_all(document: &mut Value, mut targets: Vec<FieldPath>) {
    let position = |selector: &Selector| if let Selector::Index(index) = selector { *index } else { 0 };
    targets.sort_by_key(|target| (target.0.len(), target.0.last().map(position)));
    targets.dedup();
    for target in targets.into_iter().rev() {
        remove(document, target);
    }
}

fn locate(document: &Value, query: &str) -> Result<Vec<FieldPath>, String> {
    let path = JsonPath::parse(query)
        .map_err(|error| format!("`{query}` is not an RFC 9535 JSONPath ({error}); write odd names as ['/a/b']"))?;
    let selector = |element: &serde_json_path::PathElement<'_>| match element.as_index() {
        Some(index) => Selector::Index(index),
        None => Selector::Key(element.as_name().unwrap_or_default().into()),
    };
    Ok(path
        .query_located(document)
        .locations()
        .map(|location| FieldPath(location.iter().map(selector).collect()))
        .collect())
}

fn remove(document: &mut Value, mut target: FieldPath) {
    let last = target.0.pop();
    match (target.get_mut(document), last) {
        (Some(Value::Object(fields)), Some(Selector::Key(key))) => drop(fields.shift_remove(&key)),
        (Some(Value::Array(items)), Some(Selector::Index(index))) if index < items.len() => drop(items.remove(index)),
        _ => {}
    }
}

fn merge(node: &mut Value, update: Value) {
    match (node, update) {
        (Value::Object(fields), Value::Object(updates)) => {
            for (key, update) in updates {
                merge(fields.entry(key).or_insert(Value::Null), update);
            }
        }
        (Value::Array(items), Value::Array(more)) => items.extend(more),
        (node, update) => *node = update,
    }
}
