//! Builds the graph's nodes.
//!
//! A node stands for a set of raw schemas that must all hold. Equal sets share a node, which is what ends recursion.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

use serde_json::Value;
use typed_arena::Arena;

use super::pattern::Patterns;
use crate::{
    contract::{Schema, SchemaId, Schemas},
    spec::{Document, members},
};

/// All of GitHub's document needs under a tenth of this.
const MAX_NODES: usize = 500_000;

/// Whether a schema describes a request or an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    In,
    /// Names and types only, as answers are taken tolerantly.
    Out,
    StrictOut,
}

/// Raw schemas that all hold of one value, with each `$ref` and `allOf` followed.
#[derive(Clone, Default)]
pub(super) struct Parts<'d> {
    pub(super) raws: Vec<&'d Value>,
    pub(super) broken: Option<String>,
}

impl<'d> Parts<'d> {
    pub(super) fn has(&self, raw: &Value) -> bool {
        self.raws.iter().any(|known| std::ptr::eq(*known, raw))
    }

    /// Each value that the parts give a keyword.
    pub(super) fn each(&self, keyword: &str) -> impl Iterator<Item = &'d Value> {
        // A schema has few keywords, and comparing them is quicker than hashing one.
        self.raws.iter().filter_map(move |raw| Some(raw.as_object()?.iter().find(|(key, _)| *key == keyword)?.1))
    }

    pub(super) fn flag(&self, keyword: &str) -> bool {
        self.each(keyword).any(crate::spec::is_true)
    }
}

/// The graph so far, and the nodes that are still to be filled in.
pub struct Lowering<'d, 't> {
    pub schemas: Schemas,
    pub patterns: Patterns,
    pub(super) document: &'d Document<'t>,
    /// Holds schemas that are not in the document as such, so that they too are known by their address.
    arena: &'d Arena<Value>,
    kept: HashMap<String, &'d Value>,
    known: HashMap<(Direction, Vec<*const Value>), SchemaId>,
    pending: Vec<(SchemaId, Parts<'d>, Direction)>,
    sound: HashSet<SchemaId>,
}

impl<'d, 't> Lowering<'d, 't> {
    pub fn new(document: &'d Document<'t>, arena: &'d Arena<Value>) -> Self {
        let (schemas, patterns, kept, known, pending, sound) = Default::default();
        Self { schemas, patterns, document, arena, kept, known, pending, sound }
    }

    #[expect(clippy::ptr_arg, reason = "a borrowed schema is known by its address")]
    pub fn lower(&mut self, raw: &Cow<'d, Value>, direction: Direction) -> SchemaId {
        let raw = match raw {
            Cow::Borrowed(raw) => raw,
            Cow::Owned(raw) => self.keep(raw.clone()),
        };
        let root = self.node(&[raw], direction);
        while let Some((id, parts, direction)) = self.pending.pop() {
            let schema = self.with_unions(&parts, direction);
            self.schemas.set(id, schema);
        }
        root
    }

    /// Why some part of this schema cannot be enforced, if any cannot.
    pub fn fault(&mut self, schema: &Schema) -> Option<String> {
        let own = |schema: &Schema| schema.alternatives().iter().find_map(|branch| branch.broken.clone());
        let (mut seen, mut next) = (HashSet::new(), schema.children());
        while let Some(id) = next.pop() {
            if !self.sound.contains(&id) && seen.insert(id) {
                if let Some(fault) = own(&self.schemas[id]) {
                    return Some(fault);
                }
                next.extend(self.schemas[id].children());
            }
        }
        self.sound.extend(seen);
        own(schema)
    }

    pub(super) fn keep(&mut self, raw: Value) -> &'d Value {
        self.kept.entry(raw.to_string()).or_insert_with(|| self.arena.alloc(raw))
    }

    pub(super) fn node(&mut self, raws: &[&'d Value], direction: Direction) -> SchemaId {
        let parts = self.flatten(Parts::default(), raws);
        self.node_of(parts, direction)
    }

    pub(super) fn node_of(&mut self, mut parts: Parts<'d>, direction: Direction) -> SchemaId {
        if self.schemas.count() > MAX_NODES {
            parts = Parts { raws: Vec::new(), broken: Some(format!("the schemas combine to over {MAX_NODES} forms")) };
        }
        if parts.broken.is_some() {
            return self.schemas.add(Schema { broken: parts.broken, ..Schema::default() });
        }
        if parts.raws.is_empty() {
            return Schemas::ANY;
        }
        let mut key: Vec<_> = parts.raws.iter().map(|raw| std::ptr::from_ref(*raw)).collect();
        key.sort();
        *self.known.entry((direction, key)).or_insert_with(|| {
            let id = self.schemas.add(Schema::default());
            self.pending.push((id, parts, direction));
            id
        })
    }

    pub(super) fn flatten(&self, mut parts: Parts<'d>, raws: &[&'d Value]) -> Parts<'d> {
        let mut seen: HashSet<_> = parts.raws.iter().map(|raw| std::ptr::from_ref(*raw)).collect();
        let mut next: Vec<_> = raws.iter().rev().copied().collect();
        let mut repeats = false;
        while let Some(raw) = next.pop() {
            match raw {
                Value::Null | Value::Bool(true) => {}
                _ if !seen.insert(std::ptr::from_ref(raw)) => repeats = true,
                Value::Bool(false) => parts.raws.push(raw),
                Value::Object(keywords) => {
                    next.extend(raw["allOf"].as_array().into_iter().flatten().rev());
                    let reference = raw["$ref"].as_str().or(raw["$dynamicRef"].as_str());
                    if keywords.len() > usize::from(reference.is_some()) {
                        parts.raws.push(raw);
                    }
                    match reference.map(|reference| self.document.resolve(raw).and(self.document.target(reference))) {
                        Some(Ok(target)) => next.push(target),
                        Some(Err(fault)) => parts.broken = Some(fault),
                        None => {}
                    }
                }
                _ => parts.broken = Some("the document has a schema that is not an object".into()),
            }
        }
        if repeats
            && !parts.raws.is_empty()
            && parts.raws.iter().all(|raw| members(raw).all(|(key, _)| key == "allOf") && raw.is_object())
        {
            parts.broken = Some("its `allOf` is a reference loop".into());
        }
        parts
    }
}
