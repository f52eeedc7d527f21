//! Reads a selection's text into its types, going on past each fault so that one run reports them all.

use serde_json::Value;
use serde_path_to_error::Segment;

use super::{At, Code, Diagnostics, Selection, Site, Variables, suggest, variables};
use crate::yaml;

/// Each fault costs another pass over the file.
const MAX_FAULTS: usize = 100;

/// The selection without its faulty parts, if the rest can stand without them.
pub fn read(text: &str, diagnostics: &mut Diagnostics) -> Option<(Selection, Variables)> {
    let mut value = match yaml::parse(text) {
        Ok(value @ Value::Object(_)) if value.get("openapi").or(value.get("swagger")).is_none() => value,
        Ok(_) => {
            let fix = "`strait init DOCUMENT` writes one for an OpenAPI document";
            diagnostics.push(Code::Syntax, Site::Text(1, 1), "this file is not a selection".into(), fix.into());
            return None;
        }
        Err(error) => {
            let (line, column) = error.position.unwrap_or((1, 1));
            let fix =
                "indent with spaces, give each key once, and quote a value that holds `: `, ` #`, braces or brackets";
            diagnostics.push(Code::Syntax, Site::Text(line, column), error.message, fix.into());
            return None;
        }
    };
    refuse_empty(&value, &At::default(), diagnostics);
    let found = variables::expand(&mut value, diagnostics);
    let mut removed: Vec<At> = found.unset.iter().map(|(at, _)| at.clone()).collect();
    for _ in 0..MAX_FAULTS {
        let error = match serde_path_to_error::deserialize(&value) {
            Ok(selection) => return Some((selection, found)),
            Err(error) => error,
        };
        let key = |segment: &Segment| match segment {
            Segment::Seq { index } => index.to_string(),
            Segment::Map { key } | Segment::Enum { variant: key } => key.clone(),
            Segment::Unknown => String::new(),
        };
        let at = At(error.path().iter().map(key).collect());
        if let Some(at) = report(at, &error.inner().to_string(), &mut value, &removed, diagnostics) {
            remove(&mut value, &at)?;
            removed.push(at);
        }
    }
    None
}

/// Refuses a guard that has a key and no value. If it were read as absent, the guard would silently be off.
fn refuse_empty(value: &Value, at: &At, diagnostics: &mut Diagnostics) {
    const PROTECTIONS: [&str; 13] = [
        "allow",
        "bind",
        "lookups",
        "protect",
        "scopes",
        "fields",
        "keep_if",
        "confirm",
        "spend",
        "rate",
        "enabled",
        "max_bytes",
        "idempotency",
    ];
    let needs_value = match at.0.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [_, _, "input", _, .., keyword] => !matches!(keyword, "default" | "description"),
        ["tools" | "lookups", _, key] | [_, _, "output", key] => PROTECTIONS.contains(&key),
        ["allow" | "protect" | "rate"] | ["upstream", "bind"] => true,
        _ => false,
    };
    match value {
        Value::Null if needs_value => diagnostics.add_key(
            Code::InvalidValue,
            at,
            format!("`{at}` has no value"),
            "give it one, or remove the key",
        ),
        Value::Object(fields) if at.0.len() < 5 || at.0.last().is_some_and(|key| key == "items") => {
            for (key, field) in fields {
                refuse_empty(field, &at.key(key), diagnostics);
            }
        }
        _ => {}
    }
}

/// Records one fault, and returns the part to remove before the next try. None if the fault was mended in place.
fn report(mut at: At, message: &str, value: &mut Value, removed: &[At], diagnostics: &mut Diagnostics) -> Option<At> {
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let in_auth = at.0.get(1).is_some_and(|key| key == "auth");
    match quoted.split_first() {
        Some((name, known)) if message.starts_with("unknown field") => {
            if at.0.last().is_none_or(|last| last != name) {
                at = at.key(name);
            }
            let fix = suggest(name, known.iter().copied());
            diagnostics.add_key(Code::UnknownKey, &at, format!("`{name}` is not a key here"), fix);
            // Read as the key that was meant, so that the typo is not reported again as a missing key.
            if let Some(meant) = crate::text::near_miss(name, known.iter().copied())
                && rename_key(get(value, &at.parent()?), name, meant)
            {
                return None;
            }
        }
        Some((name, _)) if message.starts_with("missing field") => {
            if !removed.contains(&at.key(name)) {
                let owner = if at.0.is_empty() { "the selection".into() } else { format!("`{at}`") };
                diagnostics.add_key(Code::MissingKey, &at, format!("{owner} has no `{name}`"), format!("add `{name}`"));
            }
        }
        // serde quotes the value that it could not read, which here may be a credential.
        _ if in_auth && !message.starts_with("a secret") && !message.contains("place") => {
            let fix = "write `bearer: {env: NAME}`, or one of `basic`, `api_key`, `client_credentials`, `token_exchange` and `login` with its keys";
            diagnostics.add(Code::InvalidValue, &at, format!("`{at}` is not a credential that Strait knows"), fix);
            return Some(At(at.0[..2].into()));
        }
        Some((name, known)) if message.starts_with("unknown variant") => {
            let fix = suggest(name, known.iter().copied());
            diagnostics.add(Code::InvalidValue, &at, format!("`{at}` cannot be `{name}`"), fix);
        }
        _ => report_invalid(&at, message, diagnostics),
    }
    Some(if in_auth { At(at.0[..2].into()) } else { at })
}

/// Renames a key unless the new name is taken, and tells whether it did.
fn rename_key(parent: Option<&mut Value>, from: &str, to: &str) -> bool {
    if let Some(Value::Object(fields)) = parent
        && !fields.contains_key(to)
        && let Some(entry) = fields.shift_remove(from)
    {
        fields.insert(to.into(), entry);
        return true;
    }
    false
}

/// serde writes `invalid type: X, expected Y`, and Strait's own types write `problem; fix`.
fn report_invalid(at: &At, message: &str, diagnostics: &mut Diagnostics) {
    let mut add = |problem: &str, fix: &str| diagnostics.add(Code::InvalidValue, at, format!("`{at}`: {problem}"), fix);
    if message.starts_with("invalid ")
        && let Some((found, expected)) = message.split_once(", expected ")
    {
        add(found, &format!("write {}", in_plain_words(expected)));
    } else if let Some((problem, fix)) = message.split_once("; ") {
        add(problem, fix);
    } else {
        add(message, "correct it");
    }
}

fn in_plain_words(expected: &str) -> &str {
    match expected {
        "a string" | "path string" => "text, in quotes if it looks like something else",
        "a boolean" => "`true` or `false`",
        "a sequence" => "a list, such as `[a, b]`",
        "u32" | "u64" | "usize" => "a whole number, 0 or more",
        "u8" => "a whole number from 0 to 255",
        "a nonzero u16" => "a whole number from 1 to 65535",
        "a nonzero u32" => "a whole number above 0",
        "a JSON number" => "a number",
        _ if expected.starts_with("struct") || expected == "a map" => "keys with values, indented under it",
        _ => expected,
    }
}

fn get<'v>(value: &'v mut Value, at: &At) -> Option<&'v mut Value> {
    at.0.iter().try_fold(value, |value, key| match value {
        Value::Array(items) => items.get_mut(key.parse::<usize>().ok()?),
        value => value.get_mut(key),
    })
}

fn remove(value: &mut Value, at: &At) -> Option<()> {
    let parent = at.parent()?;
    match get(value, &parent)? {
        Value::Object(fields) => fields.shift_remove(at.0.last()?).map(drop),
        // Taking one item out would renumber the rest, and misplace their diagnostics.
        _ => remove(value, &parent),
    }
}
