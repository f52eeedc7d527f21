//! An answer's bytes as JSON, text or a binary.

use std::borrow::Cow;

use regex::{Captures, regex};
use serde_json::Value;

use crate::{
    contract::{Output, Types, View, admits, essence, is_json},
    number,
    upstream::Response,
};

pub enum Content {
    Empty,
    Json(Value),
    Text(String),
    Binary(String),
    /// Not what the document promised.
    Unusable,
}

pub fn header<'r>(response: &'r Response, name: &str) -> Option<&'r str> {
    std::str::from_utf8(response.headers.get(name)?.as_bytes()).ok()
}

fn charset(response: &Response) -> Option<&'static encoding_rs::Encoding> {
    crate::contract::charset(header(response, "content-type")?)
}

pub fn text(response: &Response) -> Cow<'_, str> {
    charset(response).unwrap_or(encoding_rs::UTF_8).decode(&response.body).0
}

/// A number that a float would round is read as text.
pub fn json(text: &str) -> Option<Value> {
    parse(&number::quote_long(text))
}

/// JSON allows half of a surrogate pair, as in an emoji that an API cut in two, and Rust's text does not.
fn parse(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().or_else(|| {
        let escapes = regex!(r"(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)");
        serde_json::from_str(&escapes.replace_all(text, |found: &Captures<'_>| {
            if found.get(1).is_some() { "\u{fffd}".into() } else { found[0].to_owned() }
        }))
        .ok()
    })
}

pub fn content(response: &Response, output: &Output, promised: &View<'_>) -> Content {
    if response.body.is_empty() {
        return Content::Empty;
    }
    let media_type = essence(header(response, "content-type").unwrap_or_default());
    let answer = output.answer(response.status.as_u16());
    let is_offered = answer.is_some_and(|answer| answer.other_types.iter().any(|offered| admits(offered, &media_type)));
    let only_json = answer.is_none_or(|answer| answer.other_types.is_empty())
        && output.answers.iter().any(|each| each.json.is_some());
    let only_json = only_json || (!is_offered && answer.is_some_and(|answer| answer.json.is_some()));
    let is_text = media_type.starts_with("text/")
        || ["json", "jsonl", "xml", "yaml", "javascript", "urlencoded", "sql", "graphql"]
            .iter()
            .any(|end| media_type.ends_with(end))
        || charset(response).is_some()
        || (media_type.is_empty() && std::str::from_utf8(&response.body).is_ok());
    if !is_text && !only_json {
        return Content::Binary(media_type);
    }
    let text = text(response);
    match (only_json || is_json(&media_type)).then(|| json(&text)) {
        Some(Some(value)) => Content::Json(value),
        Some(None) if text.trim().is_empty() => Content::Empty,
        Some(None) if only_json && (media_type.contains("html") || !promised.types().is(Types::STRING)) => {
            Content::Unusable
        }
        Some(None) if !only_json && answer.is_none_or(|answer| answer.other_types.is_empty()) => Content::Unusable,
        _ => Content::Text(text.into()),
    }
}
