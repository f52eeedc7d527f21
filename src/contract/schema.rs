//! The one form of schema that Strait works with: a graph, with `$ref` and `allOf` already resolved.
//!
//! A graph rather than a tree, because inlining real recursive schemas takes exponential space.

use std::ops::Index;

use indexmap::IndexMap;
use serde_json::{Map, Number, Value};

use super::Types;
use crate::number;

/// Default bounds, for input that neither the document nor the selection bounded.
pub mod bounds {
    /// Room for a long issue or article.
    pub const TEXT: u64 = 65_536;
    /// Servers commonly refuse a request line or a header past 8 kB.
    pub const PARAMETER_TEXT: u64 = 4_096;
    /// 2 MiB as base64, which leaves room in a 4 MiB MCP message.
    pub const FILE_TEXT: u64 = 2_796_204;
    /// Items of a list, and entries of a map.
    pub const ENTRIES: u64 = 1_000;
    /// Levels of nesting in a call's arguments.
    pub const DEPTH: usize = 32;
}

/// The position of a schema in [`Schemas`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SchemaId(usize);

/// A minimum or a maximum.
#[derive(Debug, Clone, PartialEq)]
pub struct Bound {
    pub value: Number,
    pub exclusive: bool,
}

impl Bound {
    /// `inward` is 1 for a minimum and -1 for a maximum.
    pub fn tighter(self, other: Self, inward: f64) -> Self {
        let order = number::compare(&other.value, &self.value);
        let gain = if inward > 0.0 { order } else { order.reverse() };
        if gain.is_gt() || (gain.is_eq() && other.exclusive) { other } else { self }
    }
}

/// Limits on a length or a count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Count {
    pub min: Option<u64>,
    pub max: Option<u64>,
}

impl Count {
    pub fn max_or(self, default: u64) -> u64 {
        self.max.unwrap_or(default.max(self.min.unwrap_or(0)))
    }
}

/// What an object says of properties that it does not declare.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Others {
    #[default]
    Unsaid,
    Forbidden,
    Allowed(SchemaId),
}

/// The value of one keyword of a [`Rule`].
#[derive(Debug, Clone, PartialEq)]
pub enum Operand {
    Literal(Value),
    Schema(SchemaId),
    List(Vec<SchemaId>),
    Map(IndexMap<String, SchemaId>),
}

/// Keywords that the contract enforces and a definition cannot show, such as `not` or `if`.
pub type Rule = Vec<(&'static str, Operand)>;

/// Groups of an object's fields, of which one must be given whole.
#[derive(Debug, Clone, PartialEq)]
pub struct Choice {
    pub groups: Vec<Vec<String>>,
    pub exclusive: bool,
}

impl std::fmt::Display for Choice {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let groups = Vec::from_iter(self.groups.iter().map(|group| group.join(" and "))).join("; ");
        write!(f, "Give {} one of: {groups}", if self.exclusive { "exactly" } else { "at least" })
    }
}

/// What one value may be. The schemas of its items and properties are named by ID.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Schema {
    pub types: Types,
    pub description: Option<String>,
    /// One of its `rules`, in a form that can be put in words.
    pub choice: Option<Box<Choice>>,
    /// The allowed values other than null.
    pub values: Option<Vec<Value>>,
    pub format: Option<String>,
    pub minimum: Option<Bound>,
    pub maximum: Option<Bound>,
    pub multiple_of: Option<Number>,
    pub length: Count,
    /// The bound for text of no stated length, where it is not [`bounds::TEXT`].
    pub default_length: Option<u64>,
    pub pattern: Option<String>,
    pub items: Option<SchemaId>,
    pub prefix_items: Vec<SchemaId>,
    pub item_count: Count,
    pub unique: bool,
    pub properties: IndexMap<String, SchemaId>,
    pub patterned: IndexMap<String, SchemaId>,
    pub required: Vec<String>,
    pub others: Others,
    pub property_count: Count,
    /// Properties that must not travel in this direction: `readOnly` ones in, `writeOnly` ones out.
    pub withheld: Vec<String>,
    /// The alternatives of a union. Each is whole, so a union has no other constraint than its `types`.
    pub branches: Vec<Schema>,
    /// Whether a value must fit exactly one branch.
    pub exclusive: bool,
    /// The names by which `variant` can pick this branch.
    pub names: Vec<String>,
    /// The property that tells this branch from its siblings.
    pub discriminator: Option<String>,
    pub rules: Vec<Rule>,
    /// Why this schema could not be read. It is an obstacle only to a tool that exposes it.
    pub broken: Option<String>,
}

impl Schema {
    pub fn of(types: Types) -> Self {
        Self { types, ..Self::default() }
    }

    /// Whether an input object refuses undeclared properties.
    pub fn is_closed(&self) -> bool {
        match self.others {
            Others::Forbidden => true,
            Others::Unsaid => !self.properties.is_empty() || !self.patterned.is_empty(),
            Others::Allowed(_) => false,
        }
    }

    /// Whether this is an object whose fields can stand as arguments of their own.
    pub fn is_plain_object(&self) -> bool {
        self.branches.is_empty()
            && self.types.is(Types::OBJECT)
            && (!self.properties.is_empty() || (self.is_closed() && self.patterned.is_empty()))
    }

    pub fn is_file(&self) -> bool {
        self.format.as_deref() == Some("binary")
    }

    pub fn is_base64(&self) -> bool {
        self.is_file() || self.format.as_deref() == Some("byte")
    }

    pub fn max_length(&self) -> u64 {
        let usual = if self.is_base64() { bounds::FILE_TEXT } else { bounds::TEXT };
        self.length.max_or(self.default_length.unwrap_or(usual))
    }

    /// The branches of a union at any depth, or else the schema itself.
    pub fn alternatives(&self) -> Vec<&Self> {
        if self.branches.is_empty() { vec![self] } else { self.branches.iter().flat_map(Self::alternatives).collect() }
    }

    pub fn each_alternative(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        if self.branches.is_empty() {
            return visit(self);
        }
        for branch in &mut self.branches {
            branch.each_alternative(visit);
        }
        self.branches.retain(|branch| branch.types != Types::NONE);
        self.types = self.branches.iter().fold(Types::NONE, |types, branch| types | branch.types);
    }

    pub fn strip_null(&mut self) {
        self.each_alternative(&mut |branch| branch.types = branch.types.without(Types::NULL));
    }

    /// What the schema takes, without what it is called.
    pub fn unnamed(&self) -> Self {
        Self { description: None, names: Vec::new(), ..self.clone() }
    }

    /// Narrows to those of the values that have one of the schema's types.
    pub fn allow_only(&mut self, mut values: Vec<Value>) {
        let mut seen = std::collections::HashSet::new();
        values.retain(|value| !value.is_null() && self.types.has(Types::of(value)) && seen.insert(value.to_string()));
        self.types = values.iter().fold(Types::NONE, |types, value| types | Types::of(value));
        self.values = Some(values);
    }

    pub fn require_pattern(&mut self, pattern: String) {
        if let Some(earlier) = self.pattern.replace(pattern).filter(|earlier| Some(earlier) != self.pattern.as_ref()) {
            self.rules.push(vec![("pattern", Operand::Literal(earlier.into()))]);
        }
    }

    pub fn require_multiple(&mut self, factor: Number) {
        if let Some(earlier) = self.multiple_of.replace(factor) {
            self.rules.push(vec![("multipleOf", Operand::Literal(earlier.into()))]);
        }
    }

    pub fn children(&self) -> Vec<SchemaId> {
        let mut children = Vec::from_iter(self.items);
        children.extend(self.prefix_items.iter().chain(self.properties.values()).chain(self.patterned.values()));
        if let Others::Allowed(id) = self.others {
            children.push(id);
        }
        for (_, operand) in self.rules.iter().flatten() {
            match operand {
                Operand::Literal(_) => {}
                Operand::Schema(id) => children.push(*id),
                Operand::List(ids) => children.extend(ids),
                Operand::Map(ids) => children.extend(ids.values()),
            }
        }
        children.extend(self.branches.iter().flat_map(Self::children));
        children
    }

    /// The limits that were stated for values of the given types, as JSON Schema keywords.
    pub fn limits(&self, types: Types) -> Map<String, Value> {
        let mut keywords = Map::new();
        let mut put = |applies: Types, name: &str, value: Option<Value>| {
            if let Some(value) = value
                && types.meets(applies)
            {
                keywords.insert(name.into(), value);
            }
        };
        if let Some(Bound { value, exclusive }) = &self.minimum {
            put(Types::NUMBER, if *exclusive { "exclusiveMinimum" } else { "minimum" }, Some(value.clone().into()));
        }
        if let Some(Bound { value, exclusive }) = &self.maximum {
            put(Types::NUMBER, if *exclusive { "exclusiveMaximum" } else { "maximum" }, Some(value.clone().into()));
        }
        put(Types::NUMBER, "multipleOf", self.multiple_of.clone().map(Value::from));
        for (applies, count, min, max) in [
            (Types::STRING, self.length, "minLength", "maxLength"),
            (Types::ARRAY, self.item_count, "minItems", "maxItems"),
            (Types::OBJECT, self.property_count, "minProperties", "maxProperties"),
        ] {
            put(applies, min, count.min.filter(|min| *min > 0).map(Value::from));
            put(applies, max, count.max.map(Value::from));
        }
        put(Types::STRING, "pattern", self.pattern.clone().map(Value::from));
        put(Types::ARRAY, "uniqueItems", self.unique.then_some(true.into()));
        keywords
    }

    /// [`Self::limits`], with a default bound wherever input would otherwise have none.
    pub fn bounded_limits(&self, types: Types) -> Map<String, Value> {
        let mut keywords = self.limits(types);
        if self.values.is_some() {
            return keywords;
        }
        if types.has(Types::STRING) {
            keywords.insert("maxLength".into(), self.max_length().into());
        }
        if types.has(Types::ARRAY) {
            keywords.insert("maxItems".into(), self.item_count.max_or(bounds::ENTRIES).into());
        }
        let has_fixed_keys = self.is_closed() && self.patterned.is_empty();
        if types.has(Types::OBJECT) && !has_fixed_keys {
            keywords.insert("maxProperties".into(), self.property_count.max_or(bounds::ENTRIES).into());
        }
        keywords
    }
}

/// All the schemas of one catalog.
#[derive(Debug)]
pub struct Schemas(Vec<Schema>);

impl Schemas {
    /// The schema that takes any value.
    pub const ANY: SchemaId = SchemaId(0);

    pub fn add(&mut self, schema: Schema) -> SchemaId {
        self.0.push(schema);
        SchemaId(self.0.len() - 1)
    }

    pub fn set(&mut self, id: SchemaId, schema: Schema) {
        self.0[id.0] = schema;
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

impl Default for Schemas {
    fn default() -> Self {
        Self(vec![Schema::default()])
    }
}

impl Index<SchemaId> for Schemas {
    type Output = Schema;
    fn index(&self, id: SchemaId) -> &Schema {
        &self.0[id.0]
    }
}
