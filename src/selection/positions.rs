//! Where each key and value stands in a selection's text.

use std::{collections::HashMap, fmt::Display, ops::Range};

use serde_saphyr::granit_parser::{Event, Parser};

/// The route to a key of the selection, such as `tools`, `get_order`, `risk`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct At(pub Vec<String>);

impl At {
    pub fn top(key: &str) -> Self {
        Self(vec![key.into()])
    }

    pub fn key(&self, key: impl Display) -> Self {
        Self(self.0.iter().cloned().chain([key.to_string()]).collect())
    }

    /// Whether this is under `upstream`, and so holds for every tool.
    pub fn is_shared(&self) -> bool {
        self.0.first().is_some_and(|key| key == "upstream")
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.split_last().map(|(_, parent)| Self(parent.into()))
    }
}

impl Display for At {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.join("."))
    }
}

/// The byte ranges of one key and its value.
#[derive(Debug, Clone, Default)]
pub struct Spans {
    pub key: Range<usize>,
    /// None for a list, a map or an empty value, which are pointed at by their key.
    pub scalar: Option<Range<usize>>,
}

/// The spans of every key in a text.
pub struct Positions(HashMap<At, Spans>);

/// A map or a list that is being read. A map holds a key until that key's value arrives.
enum Frame {
    Map { key: Option<(String, Range<usize>)> },
    List { next: usize },
}

impl Positions {
    pub fn new(text: &str) -> Self {
        let mut found = HashMap::new();
        let mut frames = Vec::new();
        let mut at = At::default();
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            let range = span.byte_range().unwrap_or_default();
            let opened = match event {
                Event::MappingStart { .. } => Some(Frame::Map { key: None }),
                Event::SequenceStart { .. } => Some(Frame::List { next: 0 }),
                Event::Scalar { .. } | Event::Alias { .. } => None,
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                    frames.pop();
                    at.0.pop();
                    continue;
                }
                _ => continue,
            };
            let (name, key) = match frames.last_mut() {
                Some(Frame::Map { key }) => match (key.take(), &event) {
                    (Some(key), _) => key,
                    (None, Event::Scalar { value, .. }) => {
                        *key = Some((value.to_string(), range));
                        continue;
                    }
                    (None, _) => break,
                },
                Some(Frame::List { next }) => {
                    let index = *next;
                    *next += 1;
                    (index.to_string(), range.clone())
                }
                None => {
                    frames.extend(opened);
                    continue;
                }
            };
            at.0.push(name);
            found.insert(at.clone(), Spans { key, scalar: (opened.is_none() && !range.is_empty()).then_some(range) });
            match opened {
                Some(frame) => frames.push(frame),
                None => drop(at.0.pop()),
            }
        }
        Self(found)
    }

    pub fn exact(&self, at: &At) -> Option<&Spans> {
        self.0.get(at)
    }

    /// The spans of the key, or of the nearest one above it that the text has.
    pub fn nearest(&self, at: &At) -> Spans {
        let above = std::iter::successors(at.parent(), At::parent).find_map(|at| self.0.get(&at));
        self.0.get(at).or(above).cloned().unwrap_or_default()
    }

    /// The spans of the keys directly under one, in the order of the text.
    pub fn keys_under(&self, parent: &At) -> Vec<Range<usize>> {
        let is_child = |at: &At| at.0.split_last().is_some_and(|(_, above)| above == parent.0);
        let mut keys: Vec<_> =
            self.0.iter().filter(|(at, _)| is_child(at)).map(|(_, spans)| spans.key.clone()).collect();
        keys.sort_by_key(|key| key.start);
        keys
    }
}
