//! A part of a JSON text, which is split or parsed when it is first looked at.

use std::cell::OnceCell;

use indexmap::IndexMap;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::{extent::extent, parse_value};

const WHITESPACE: [char; 4] = [' ', '\n', '\r', '\t'];

type Members<'t> = IndexMap<String, Node<'t>>;

pub struct Node<'t> {
    text: &'t str,
    children: OnceCell<Box<Members<'t>>>,
    value: OnceCell<Box<Result<Value, String>>>,
}

impl<'t> Node<'t> {
    /// The members of a JSON object or list. In the same pass, each is split as many levels down as `depth` says.
    pub(super) fn members(json: &'t str, depth: impl Fn(&str) -> usize) -> Option<Members<'t>> {
        let mut rest = Rest(json);
        rest.members(&depth).filter(|_| rest.0.trim_start_matches(WHITESPACE).is_empty())
    }

    pub(super) fn text(&self) -> &'t str {
        self.text
    }

    pub fn children(&self) -> &Members<'t> {
        self.children.get_or_init(|| {
            // Parsing what cannot be split leaves its fault to be seen.
            let unsplit = || (self.value(), Members::new()).1;
            Self::members(self.text, |_| 0).unwrap_or_else(unsplit).into()
        })
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.children().get(key)
    }

    pub fn value(&self) -> Result<&Value, String> {
        self.value.get_or_init(|| parse_value(self.text).into()).as_ref().as_ref().map_err(Clone::clone)
    }

    /// Whether some part that was looked at could not be read.
    pub(super) fn has_shown_a_fault(&self) -> bool {
        self.value.get().is_some_and(|value| value.is_err())
            || self.children.get().is_some_and(|children| children.values().any(Self::has_shown_a_fault))
    }

    /// The text of one field, read without looking at those after it.
    pub fn first(&self, key: &str) -> Option<String> {
        let mut rest = Rest(self.text.strip_prefix('{')?);
        while rest.key()? != key {
            rest.skip()?;
            rest.eat(',');
        }
        rest.take()
    }

    pub fn string(&self) -> Option<String> {
        Rest(self.text).take()
    }
}

/// The text not yet read.
struct Rest<'t>(&'t str);

impl<'t> Rest<'t> {
    fn eat(&mut self, mark: char) -> bool {
        self.0.trim_start_matches(WHITESPACE).strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn take<T: DeserializeOwned>(&mut self) -> Option<T> {
        let mut values = serde_json::Deserializer::from_str(self.0).into_iter();
        let value = values.next()?.ok()?;
        self.0 = &self.0[values.byte_offset()..];
        Some(value)
    }

    fn skip(&mut self) -> Option<()> {
        let text = self.0.trim_start_matches(WHITESPACE);
        match text.starts_with(['{', '[']) {
            true => self.0 = &text[extent(text.as_bytes())?..],
            false => _ = self.take::<IgnoredAny>()?,
        }
        Some(())
    }

    fn key(&mut self) -> Option<String> {
        self.take().filter(|_| self.eat(':'))
    }

    fn members(&mut self, depth: &dyn Fn(&str) -> usize) -> Option<Members<'t>> {
        let (_, end) = [('{', '}'), ('[', ']')].into_iter().find(|(start, _)| self.eat(*start))?;
        let mut members = Members::new();
        while !self.eat(end) {
            (members.is_empty() || self.eat(',')).then_some(())?;
            let key = if end == '}' { self.key()? } else { members.len().to_string() };
            let node = self.node(depth(&key))?;
            members.insert(key, node);
        }
        Some(members)
    }

    fn node(&mut self, depth: usize) -> Option<Node<'t>> {
        let (text, children) = (self.0, OnceCell::new());
        match depth.checked_sub(1).and_then(|depth| self.members(&|_| depth)) {
            Some(members) => _ = children.set(members.into()),
            None => {
                self.0 = text;
                self.skip()?;
            }
        }
        let text = text[..text.len() - self.0.len()].trim_start_matches(WHITESPACE);
        Some(Node { text, children, value: OnceCell::new() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_one_character_slip_is_judged_as_serde_json_judges_it() {
        let json = r#" { "a" : {"b":[1, {"c":"}\"é"} ],"d":{}},"e":-1.5e3 ,"f":[true,null]} "#;
        let slips = ["", " ", ",", ":", "{", "}", "[", "]", "\"", "1", "\u{c}"];
        for ((at, letter), slip) in json.char_indices().flat_map(|place| slips.map(|slip| (place, slip))) {
            for text in [at, at + letter.len_utf8()].map(|end| format!("{}{slip}{}", &json[..at], &json[end..])) {
                let expected = serde_json::from_str::<Value>(&text).ok();
                for depth in 0..4 {
                    let values = |members: Members<'_>| {
                        members.iter().map(|(key, node)| Some((key.clone(), node.value().ok()?.clone()))).collect()
                    };
                    assert_eq!(Node::members(&text, |_| depth).and_then(values), expected, "{text}");
                }
            }
        }
    }
}
