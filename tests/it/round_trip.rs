//! Whatever text an argument holds, an API that decodes its style reads the same value back, or nothing is sent.

use std::collections::BTreeMap;

use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};

use crate::support::{Agent, Api, Project, Request, decode};

const SEED: u64 = 20_260_301;
const CASES: u32 = 64;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Shape {
    Text,
    List,
    Map,
}

/// A way to send the parameter `v`.
#[derive(Debug, Clone, Copy)]
struct Style {
    location: &'static str,
    name: &'static str,
    explode: bool,
    shape: Shape,
}

/// Short text, rich in all that means something to a URL, a header or a style.
fn text() -> impl Strategy<Value = String> + Clone {
    prop_oneof![
        3 => "[a-c]{1,3}",
        4 => r#"[ab,.;=&|+%/?#:@ "\\\[\]{}é🌿]{0,4}"#,
        1 => "(%2[CEF0]|\\.\\.|\r\n|\t|a){1,2}",
        1 => "\\PC{0,4}",
    ]
    .boxed()
}

impl Shape {
    fn schema(self) -> Value {
        match self {
            Self::Text => json!({"type": "string"}),
            Self::List => json!({"type": "array", "items": {"type": "string"}}),
            Self::Map => json!({"type": "object", "additionalProperties": {"type": "string"}}),
        }
    }

    fn values(self) -> BoxedStrategy<Value> {
        match self {
            Self::Text => text().prop_map(Value::from).boxed(),
            Self::List => vec(text(), 1..4).prop_map(Value::from).boxed(),
            Self::Map => btree_map(text(), text(), 1..3).prop_map(|map: BTreeMap<_, _>| json!(map)).boxed(),
        }
    }
}

/// Every text in the value, keys too.
fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.iter().flat_map(|(key, field)| [key, field.as_str().unwrap()]).collect(),
        text => vec![text.as_str().unwrap()],
    }
}

impl Style {
    fn document(self) -> String {
        let encoding = json!({"style": self.name, "explode": self.explode});
        let mut parameter = json!({"name": "v", "in": self.location, "required": true});
        let mut operation = if self.location == "body" {
            let schema = json!({"type": "object", "properties": {"v": self.shape.schema()}});
            let form = json!({"schema": schema, "encoding": {"v": encoding}});
            json!({"requestBody": {"required": true, "content": {"application/x-www-form-urlencoded": form}}})
        } else if self.name == "json" {
            parameter["content"] = json!({"application/json": {"schema": self.shape.schema()}});
            json!({"parameters": [parameter]})
        } else {
            parameter["schema"] = self.shape.schema();
            parameter.as_object_mut().unwrap().extend(encoding.as_object().cloned().unwrap());
            json!({"parameters": [parameter]})
        };
        let path = if self.location == "path" { "/before/{v}/after" } else { "/before/-/after" };
        operation["operationId"] = "send".into();
        json!({"openapi": "3.0.3", "paths": {path: {"post": operation}}}).to_string()
    }

    /// Whether the style has no faithful way to write the value, so that a refusal is right.
    fn cannot_carry(self, value: &Value) -> bool {
        let any = |test: &dyn Fn(&str) -> bool| texts(value).into_iter().any(test);
        let keys = || value.as_object().into_iter().flatten().map(|(key, _)| key);
        let is_nested = self.shape != Shape::Text;
        let in_style = match self.name {
            "spaceDelimited" => is_nested && !self.explode && any(&|text| text.contains(' ')),
            "pipeDelimited" => is_nested && !self.explode && any(&|text| text.contains('|')),
            "label" => is_nested && self.explode && any(&|text| text.contains('.')),
            _ => false,
        };
        // Many servers read brackets in a name as structure.
        let poses = self.explode && keys().any(|key| key.is_empty() || key == "v" || key.contains(['[', ']']));
        let in_location = match self.location {
            "path" => {
                any(&|text| text.is_empty() || text.split(['/', '\\']).any(|piece| piece == "." || piece == ".."))
            }
            "header" => any(&|text| {
                let splits = is_nested && (text.is_empty() || text.contains([',', '=']));
                splits || text.trim() != text || !text.chars().all(|char| char == ' ' || char.is_ascii_graphic())
            }),
            _ => false,
        };
        in_style || poses || in_location
    }

    fn decode(self, request: &Request) -> Value {
        let segments: Vec<_> = request.path().split('/').collect();
        assert!(matches!(segments[..], ["", "before", _, "after"]), "the route changed");
        assert!(self.location == "query" || !request.target.contains('?'), "a query was added");
        let body = request.text();
        match (self.location, self.name) {
            ("path", "simple") => self.joined(segments[2], ",", decode::percent),
            ("path", "label") => self.joined(
                segments[2].strip_prefix('.').unwrap(),
                if self.explode { "." } else { "," },
                decode::percent,
            ),
            ("path", "matrix") => self.named(split_pairs(segments[2].strip_prefix(';').unwrap(), ";"), decode::percent),
            ("path", _) => decode::percent(segments[2]).parse().unwrap(),
            ("header", _) => self.joined(request.header("v").unwrap(), ",", str::to_owned),
            ("cookie", _) => self.named(split_pairs(request.header("cookie").unwrap(), "; "), decode::percent),
            ("query", _) => self.named(decode::raw_pairs(request.query()), decode::form_text),
            _ => self.named(decode::raw_pairs(&body), decode::form_text),
        }
    }

    /// A value written as one text, with no name.
    fn joined(self, raw: &str, separator: &str, unescape: fn(&str) -> String) -> Value {
        let pieces: Vec<_> = raw.split(separator).collect();
        match self.shape {
            Shape::Text => unescape(raw).into(),
            Shape::List => pieces.into_iter().map(unescape).collect(),
            Shape::Map if self.explode => {
                split_pairs(raw, separator).into_iter().map(|(key, value)| (unescape(key), unescape(value))).collect()
            }
            Shape::Map => pieces.chunks(2).map(|pair| (unescape(pair[0]), unescape(pair[1]))).collect(),
        }
    }

    /// A value written as one or more pairs.
    fn named(self, pairs: Vec<(&str, &str)>, unescape: fn(&str) -> String) -> Value {
        if self.explode && self.shape == Shape::Map {
            let key = |raw| match unescape(raw) {
                key if self.name == "deepObject" => key.strip_prefix("v[").unwrap().strip_suffix(']').unwrap().into(),
                key => key,
            };
            return pairs.into_iter().map(|(name, value)| (key(name), unescape(value))).collect();
        }
        assert!(pairs.iter().all(|(name, _)| *name == "v"), "a parameter was added");
        if self.explode && self.shape == Shape::List {
            return pairs.into_iter().map(|(_, value)| unescape(value)).collect();
        }
        let [(_, raw)] = pairs[..] else { panic!("the parameter came {} times", pairs.len()) };
        match self.name {
            "json" => unescape(raw).parse().unwrap(),
            // These delimiters are escaped themselves, so a server decodes first and splits after.
            "spaceDelimited" => self.joined(&unescape(raw), " ", str::to_owned),
            "pipeDelimited" => self.joined(&unescape(raw), "|", str::to_owned),
            _ => self.joined(raw, ",", unescape),
        }
    }

    fn assert_round_trips(self) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let api = Api::start();
        let input = json!({"v": {"from": format!("{}.v", self.location)}});
        let tool = json!({"operation": "send", "description": "Send.", "risk": "read_only", "input": input});
        let project = Project::new(&api, &self.document(), &format!("tools: {}", json!({"send": tool})));
        let agent = runtime.block_on(Agent::connect(&project));

        let config =
            Config { cases: CASES, rng_seed: RngSeed::Fixed(SEED), failure_persistence: None, ..Config::default() };
        let sent = std::cell::Cell::new(0);
        let outcome = TestRunner::new(config).run(&self.shape.values(), |value| {
            let outcome = runtime.block_on(agent.call("send", json!({"v": value})));
            match &api.take()[..] {
                [] => {
                    outcome.assert_refuses("v");
                    prop_assert!(self.cannot_carry(&value), "refused for no reason: {}", outcome.envelope);
                }
                [request] => {
                    sent.set(sent.get() + 1);
                    prop_assert_eq!(self.decode(request), value, "{:?}", request);
                }
                several => panic!("{several:?}"),
            }
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{self:?}: {failure}"));
        assert!(sent.get() > 0, "{self:?} refused everything");
        let _in_runtime = runtime.enter();
        drop(agent);
    }
}

fn split_pairs<'t>(text: &'t str, separator: &str) -> Vec<(&'t str, &'t str)> {
    text.split(separator).map(|pair| pair.split_once('=').unwrap_or((pair, ""))).collect()
}

fn round_trips(location: &'static str, name: &'static str, explodes: &[bool]) {
    for &explode in explodes {
        for shape in [Shape::Text, Shape::List, Shape::Map] {
            Style { location, name, explode, shape }.assert_round_trips();
        }
    }
}

#[test]
fn simple_in_the_path() {
    round_trips("path", "simple", &[false, true]);
}

#[test]
fn label() {
    round_trips("path", "label", &[false, true]);
}

#[test]
fn matrix() {
    round_trips("path", "matrix", &[false, true]);
}

#[test]
fn form() {
    round_trips("query", "form", &[false, true]);
    round_trips("body", "form", &[false, true]);
    round_trips("cookie", "form", &[false]);
}

#[test]
fn delimited() {
    round_trips("query", "spaceDelimited", &[false]);
    round_trips("query", "pipeDelimited", &[false]);
}

#[test]
fn deep_object() {
    for location in ["query", "body"] {
        Style { location, name: "deepObject", explode: true, shape: Shape::Map }.assert_round_trips();
    }
}

#[test]
fn simple_in_a_header() {
    round_trips("header", "simple", &[false, true]);
}

#[test]
fn json_content() {
    round_trips("path", "json", &[false]);
    round_trips("query", "json", &[false]);
}
