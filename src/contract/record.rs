//! A contract written out whole, as a lock holds it and as its hash covers it.

use serde_json::{Map, Value, json};

use super::{
    BodyFormat, PagingStyle, Pick, Reading, Route, Source, Style, Summary, Tool, Types, described_schema, exposure,
};
use crate::{expr::Expr, text::sha256};

/// Without the keys that say nothing, so that a lock stays short, and a later key does not change it.
pub fn pruned(mut record: Value) -> Value {
    let is_empty = |value: &Value| value.is_null() || *value == false || *value == json!([]) || *value == json!({});
    record.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !is_empty(value)));
    record
}

impl Tool {
    pub fn hash(&self) -> &str {
        self.hash.get_or_init(|| sha256(super::canonical(&self.record()).as_bytes())[..32].into())
    }

    pub fn record(&self) -> Value {
        let source = |expr: &Expr| expr.source().to_owned();
        let summary = |summary: &Summary| match summary {
            Summary::Text(text) => text.clone(),
            Summary::Computed(expr) => source(expr),
        };
        let confirm = self.confirm.as_ref().map(|confirm| {
            let condition = confirm.condition.as_ref().map_or("true".into(), source);
            pruned(json!({"if": condition, "summary": confirm.summary.as_ref().map(summary), "route": confirm.route}))
        });
        let idempotency = self.risk.is_write().then(|| {
            let window = humantime::format_duration(self.idempotency.window).to_string();
            pruned(json!({"header": self.idempotency.header.as_ref().map(http::HeaderName::as_str), "window": window}))
        });
        let allow =
            self.policy.allow.iter().map(|rule| pruned(json!({"if": source(&rule.condition), "else": rule.otherwise})));
        let lookups = self.policy.lookups.iter().enumerate().map(|(position, lookup)| {
            let mut record =
                lookup.exchange(Map::from_iter((position > 0).then(|| ("position".into(), position.into()))));
            // Rules see such a record as the API gave it, whatever the document says.
            record["output"]
                .as_object_mut()
                .filter(|_| lookup.output.pick == Pick::All)
                .map(|output| ["fields", "withheld"].map(|key| output.shift_remove(key)));
            (lookup.name.clone(), record)
        });
        let head = json!({
            "version": self.version,
            "owner": self.owner,
            "description": self.description, "deprecated": self.deprecated,
            "risk": self.risk,
            "scopes": self.scopes,
            "rate": self.rate,
            "lookups": lookups.collect::<Value>(),
            "allow": allow.collect::<Value>(),
            "reads": self.fields_read().into_iter().map(|(path, found)| (path, found.unwrap_or("not declared".into()))).collect::<Value>(),
            "confirm": confirm,
            "spend": self.spend.as_ref().map(|spend| json!({"amount": source(&spend.amount), "limit": spend.limit})),
            "idempotency": idempotency,
            "protect": self.protect.iter().map(|each| json!({"name": each.name, "pattern": each.pattern.as_str()})).collect::<Value>(),
            "sensitive": self.sensitive,
            "waive": self.waived,
            "input": described_schema(&self.schemas, &self.input.check.schema, Reading::Input),
            "defaults": self.input.defaults,
            "examples": self.input.examples,
        });
        self.exchange(head.as_object().cloned().unwrap_or_default())
    }

    /// Adds what is sent and what is kept of the answer, which is all that a lookup has.
    fn exchange(&self, head: Map<String, Value>) -> Value {
        let (output, exposure) = (&self.output, exposure::of(self));
        let errors = self
            .errors
            .iter()
            .map(|rule| pruned(json!({"if": rule.condition.source(), "code": rule.code, "message": rule.message})));
        let strict = output.answers.iter().filter_map(|answer| {
            let (first, last) = (answer.statuses.start(), answer.statuses.end());
            let statuses = if first == last { first.to_string() } else { format!("{first}-{last}") };
            Some((statuses, described_schema(&self.schemas, &answer.strict.as_ref()?.schema, Reading::Exact)))
        });
        let other_types: std::collections::BTreeSet<_> =
            output.answers.iter().flat_map(|answer| &answer.other_types).collect();
        let paging = self.paging.as_ref().map(|paging| {
            let style =
                if matches!(paging.style, PagingStyle::Slice) { json!({"slice": {}}) } else { json!(paging.style) };
            let sizes = (paging.sizes != (1..=u64::MAX)).then(|| [paging.sizes.start(), paging.sizes.end()]);
            pruned(json!({"style": style, "total": paging.total, "sizes": sizes}))
        });
        let mut record = Map::from_iter([("operation".to_owned(), json!(self.operation))]);
        record.extend(head);
        record.extend([
            ("request".into(), self.request()),
            ("pagination".into(), json!(paging)),
            ("errors".into(), errors.collect()),
            (
                "output".into(),
                pruned(json!({
                    "from": output.from,
                    "keep_if": output.keep_if.as_ref().map(Expr::source),
                    "max_bytes": output.max_bytes,
                    "other_types": other_types,
                    "strict": strict.collect::<Value>(),
                    "whole": exposure.whole,
                    "withheld": exposure.withheld,
                    "fields": exposure.fields,
                })),
            ),
        ]);
        pruned(record.into())
    }

    fn request(&self) -> Value {
        let route = &self.route;
        let spelt = |place: Option<&super::Place>| {
            route.spellings.iter().find(|(known, _)| known.as_ref() == place).map(|(_, text)| json!(text))
        };
        let fill = |fill: &super::Fill| {
            let mut record = source(&fill.source, self);
            if let (Some(text), Some(value)) =
                (spelt(Some(&fill.place)), record.as_object_mut().and_then(|record| record.values_mut().next()))
            {
                *value = text;
            }
            record["style"] = json!(
                route
                    .parameters
                    .iter()
                    .find(|each| each.place() == fill.place)
                    .and_then(|each| style(&each.style, self.is_scalar(&fill.source)))
            );
            record
                .as_object_mut()
                .into_iter()
                .for_each(|record| record.retain(|key, value| key == "fixed" || !value.is_null()));
            (fill.place.to_string(), record)
        };
        let mut fills: Map<_, _> = route.fills.iter().map(fill).collect();
        fills.sort_keys();
        let checks = route.body.iter().flat_map(|body| &body.checks).map(|(steps, check)| {
            (
                super::Place::Body(steps.clone()).to_string(),
                described_schema(&self.schemas, &check.schema, Reading::Exact),
            )
        });
        let has_map = self.input.check.schema.properties.values().any(|id| self.schemas[*id].types.has(Types::OBJECT));
        let unfilled = route
            .parameters
            .iter()
            .map(super::Parameter::place)
            .chain(route.reserved.iter().cloned())
            .map(|place| place.to_string());
        let reserved: std::collections::BTreeSet<_> =
            unfilled.filter(|place| has_map && !fills.contains_key(place)).collect();
        let mut rivals = route.rivals.clone();
        rivals.sort();
        pruned(json!({
            "url": spelt(None).or_else(|| Some(json!(route.base.as_ref()?.as_ref().ok()?.as_str()))),
            "accept": route.accept,
            "content_type": route.body.as_ref().map(|body| &body.media_type),
            "parts": parts(route),
            "fills": fills,
            "checks": checks.collect::<Value>(),
            "reserved": reserved,
            "rivals": rivals,
        }))
    }

    fn is_scalar(&self, source: &Source) -> bool {
        match source {
            Source::Argument(name) => self
                .input
                .check
                .schema
                .properties
                .get(name)
                .is_some_and(|id| !self.schemas[*id].types.meets(Types::NESTED)),
            Source::Fixed(value) => !value.is_array() && !value.is_object(),
            Source::Bound(_, check) => !check.schema.types.meets(Types::NESTED),
            _ => true,
        }
    }
}

fn source(from: &Source, tool: &Tool) -> Value {
    match from {
        Source::Argument(name) => json!({"argument": name}),
        Source::Fixed(value) => json!({"fixed": value}),
        Source::Bound(expr, check) => {
            let takes = (!check.schema.types.is_any())
                .then(|| super::json_schema(&tool.schemas, &check.schema, Reading::Exact));
            json!({"bind": expr.source(), "takes": takes})
        }
        Source::Position => json!({"paging": "position"}),
        Source::Size => json!({"paging": "size"}),
        Source::AsText(inner) => json!({"text_of": source(inner, tool)}),
    }
}

/// None where the style makes no difference to the values that the place takes.
fn style(style: &Style, is_scalar: bool) -> Option<String> {
    let exploded = |explode: &bool| if *explode { ", exploded" } else { "" };
    Some(match style {
        Style::Delimited { allow_reserved: false, .. } if is_scalar => return None,
        Style::Delimited { separator, explode, allow_reserved } => {
            let reserved = if *allow_reserved { ", reserved characters kept" } else { "" };
            format!("joined by `{separator}`{}{reserved}", exploded(explode))
        }
        Style::Label { explode } => format!("label{}", exploded(explode)),
        Style::Matrix { explode } => format!("matrix{}", exploded(explode)),
        Style::Cookie { explode } => format!("cookie{}", exploded(explode)),
        Style::DeepObject => "deepObject".into(),
        Style::Json => "JSON".into(),
        Style::WholeQuery(inner) => format!("the whole query, {}", self::style(inner, false)?),
    })
}

fn parts(route: &Route) -> Value {
    let Some(BodyFormat::Form(parts) | BodyFormat::Multipart(parts)) = route.body.as_ref().map(|body| &body.format)
    else {
        return Value::Null;
    };
    let is_filled = |name: &str| {
        name.is_empty()
            || route.fills.iter().any(|fill| match &fill.place {
                super::Place::Body(steps) => {
                    steps.0.first().map_or(!matches!(fill.source, Source::Fixed(_)), |first| first.key() == name)
                }
                _ => false,
            })
    };
    let part = |(name, part): (&String, &super::Part)| {
        let style = part.style.as_ref().and_then(|each| style(each, false));
        (name.clone(), pruned(json!({"style": style, "content_type": part.media_type, "file": part.file})))
    };
    pruned(parts.iter().filter(|(name, _)| is_filled(name)).map(part).collect())
}
