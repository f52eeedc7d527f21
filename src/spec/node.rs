//! A part of a JSON text, which is split or parsed when it is first looked at.

use std::cell::OnceCell;

use indexmap::IndexMap;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::{extent::extent, parse_value};

const WHITESPACE: [char; 4] = [' ', '\n', '\r', '\t'];

type Members<'t> = IndexMap<String, Node<'t>>;

/// How a part of the text failed. The later variant is the worse.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Damage {
    /// The part could not be parsed, and the code that asked for its value got an error.
    Unread,
    /// The part could not be split, so it looked empty and no error was given.
    Unsplit,
}

/// One JSON value of the document.
pub struct Node<'t> {
    text: &'t str,
    children: OnceCell<Box<Members<'t>>>,
    value: OnceCell<Box<Result<Value, String>>>,
}

impl<'t> Node<'t> {
    /// The members of a JSON object or list, unless a key has two values.
    /// In the same pass, each is split as many levels down as `depth` says.
    pub(super) fn members(json: &'t str, depth: impl Fn(&str) -> usize) -> Option<Members<'t>> {
        let mut rest = Rest(json);
        rest.members(&depth).filter(|_| rest.0.trim_start_matches(WHITESPACE).is_empty())
    }

    pub(super) fn text(&self) -> &'t str {
        self.text
    }

    pub fn children(&self) -> &Members<'t> {
        self.children.get_or_init(|| {
            let members = Self::members(self.text, |_| 0);
            if members.is_none() {
                // Parsing what cannot be split leaves its fault to be seen.
                _ = self.value();
            }
            members.unwrap_or_default().into()
        })
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.children().get(key)
    }

    pub fn value(&self) -> Result<&Value, String> {
        // serde counts lines from the start of this part, which a reader would mistake for lines of the file.
        let unplaced = |why: &String| why.rsplit_once(" at line ").map_or(&**why, |(cause, _)| cause).to_owned();
        self.value.get_or_init(|| parse_value(self.text).into()).as_ref().as_ref().map_err(unplaced)
    }

    fn equals(&self, other: &Self) -> bool {
        self.text == other.text || self.value().is_ok_and(|value| other.value() == Ok(value))
    }

    /// The worst fault of the parts that were looked at.
    pub(super) fn fault(&self) -> Option<Damage> {
        let has_failed = self.value.get().is_some_and(|value| value.is_err());
        match self.children.get() {
            None => has_failed.then_some(Damage::Unread),
            Some(children) if children.is_empty() => has_failed.then_some(Damage::Unsplit),
            Some(children) => children.values().map(Self::fault).fold(has_failed.then_some(Damage::Unread), Ord::max),
        }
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
        let Some(rest) = self.0.trim_start_matches(WHITESPACE).strip_prefix(mark) else { return false };
        self.0 = rest;
        true
    }

    fn take<T: DeserializeOwned>(&mut self) -> Option<T> {
        let mut values = serde_json::Deserializer::from_str(self.0).into_iter();
        let value = values.next()?.ok()?;
        self.0 = &self.0[values.byte_offset()..];
        Some(value)
    }

    fn skip(&mut self) -> Option<()> {
        let text = self.0.trim_start_matches(WHITESPACE);
        if text.starts_with(['{', '[']) {
            self.0 = &text[extent(text.as_bytes())?..];
        } else {
            self.take::<IgnoredAny>()?;
        }
        Some(())
    }

    fn key(&mut self) -> Option<String> {
        self.take().filter(|_| self.eat(':'))
    }

    fn members(&mut self, depth: &dyn Fn(&str) -> usize) -> Option<Members<'t>> {
        let end = if self.eat('{') {
            '}'
        } else if self.eat('[') {
            ']'
        } else {
            return None;
        };
        let mut members = Members::new();
        while !self.eat(end) {
            if !members.is_empty() && !self.eat(',') {
                return None;
            }
            let key = if end == '}' { self.key()? } else { members.len().to_string() };
            let node = self.node(depth(&key))?;
            if members.get(&key).is_some_and(|earlier| !earlier.equals(&node)) {
                return None;
            }
            members.insert(key, node);
        }
        Some(members)
    }

    fn node(&mut self, depth: usize) -> Option<Node<'t>> {
        let text = self.0;
        let children = OnceCell::new();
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
