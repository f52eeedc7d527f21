//! A tool's definition, as `tools/list` gives it.

use serde_json::{Map, Value, json};

use super::{Dialect, Pick, Place, Risk, Tool, Types, View, shown};

/// VS Code cuts longer descriptions for some models, so examples are added only while they fit.
pub const DESCRIPTION_CHARS: usize = 1024;

impl Tool {
    pub fn definition(&self, dialect: Dialect) -> Value {
        let mut description = self.description.clone();
        for example in &self.input.examples {
            let line = format!("\nExample: {}", json!(example));
            if description.chars().count() + line.chars().count() <= DESCRIPTION_CHARS {
                description.push_str(&line);
            }
        }
        let mut definition = json!({
            "name": self.name,
            "description": description,
            "inputSchema": shown::input_schema(&self.schemas, &self.input, dialect),
            "outputSchema": self.output_schema(),
            "annotations": {
                "readOnlyHint": !self.risk.is_write(),
                "destructiveHint": self.risk.is_guarded(),
                "idempotentHint": !self.risk.is_write(),
                "openWorldHint": matches!(self.risk, Risk::WriteExternal | Risk::HumanFacing),
            },
            "_meta": {"strait/contract": {
                "operation": self.plan.main.operation,
                "version": self.version,
                "risk": self.risk,
                "owner": self.owner,
            }},
        });
        if let Some(deprecated) = &self.deprecated {
            definition["_meta"]["strait/contract"]["deprecated"] = json!(deprecated);
        }
        definition
    }

    /// Admits failures too, because some clients check those against it.
    fn output_schema(&self) -> Value {
        let output = &self.plan.main.output;
        let is_json_only = output.answers.iter().all(|answer| answer.other_types.is_empty());
        let data = match &output.from {
            Place::Parameter(..) => json!({"type": ["string", "null"]}),
            Place::Body(steps) if steps.0.is_empty() && output.pick == Pick::All && !is_json_only => json!({}),
            Place::Body(steps) => shape(&output.body(&self.schemas).at(steps), &output.pick, Level::Top),
        };
        let mut schema = json!({
            "type": "object",
            "properties": {
                "data": data,
                "omitted": {"type": "array", "items": {"type": "object"}},
                "error": {"type": "object", "properties": {
                    "code": {"type": "string"}, "message": {"type": "string"}, "retryable": {"type": "boolean"},
                }},
                "meta": {"type": "object"},
            },
            "required": ["meta"],
        });
        if self.plan.main.paging.is_some() {
            schema["properties"]["next_cursor"] = json!({"type": "string"});
        }
        schema
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Top,
    Record,
    Field,
}

/// Names and types only. Any value may be null, and a large integer is text.
fn shape(view: &View<'_>, pick: &Pick, level: Level) -> Value {
    let types = view.types();
    let mut schema = Map::new();
    if !types.is_any() {
        let text = if types.has(Types::INTEGER) { Types::STRING } else { Types::NONE };
        schema.insert("type".into(), (types | text | Types::NULL).keyword());
    }
    if types.has(Types::ARRAY) && !types.is_any() {
        let items = match (level, pick) {
            (Level::Top, _) | (Level::Field, Pick::Fields(_)) => shape(&view.items(), pick, Level::Record),
            _ => json!({}),
        };
        schema.insert("items".into(), items);
    }
    let properties: Map<String, Value> = match pick {
        _ if !types.has(Types::OBJECT) => Map::new(),
        Pick::All if level == Level::Field => Map::new(),
        Pick::All => view
            .names()
            .into_iter()
            .map(|name| (name.into(), shape(&view.property(name), pick, Level::Field)))
            .collect(),
        Pick::Fields(fields) => {
            let field =
                |(name, field): (&String, &super::Field)| (name.clone(), renamed(view, &field.from.0, &field.pick));
            fields.iter().map(field).collect()
        }
    };
    if !properties.is_empty() {
        schema.insert("properties".into(), properties.into());
    }
    schema.into()
}

/// The shape of the value at a path that may pass through lists.
fn renamed(view: &View<'_>, steps: &[super::Selector], pick: &Pick) -> Value {
    match steps {
        [] => shape(view, pick, Level::Field),
        [super::Selector::Key(_), ..] if view.types().is(Types::ARRAY) && !view.items().types().has(Types::ARRAY) => {
            json!({"type": ["array", "null"], "items": renamed(&view.items(), steps, pick)})
        }
        [step, rest @ ..]
            if rest.is_empty()
                || view.step(step).types().is(Types::OBJECT)
                || view.step(step).types().is(Types::ARRAY) =>
        {
            match (step, view.types().is(Types::ARRAY)) {
                (super::Selector::Key(_), true) => json!({}),
                _ => renamed(&view.step(step), rest, pick),
            }
        }
        _ => json!({}),
    }
}
