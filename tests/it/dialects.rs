//! Each dialect keeps its provider's rules, and an argument written for it sends the same request.
//!
//! The operations are those of `mcp-fixtures/`, so each new case there is tried in every dialect.

use serde_json::{Map, Value, json};

use crate::{
    support::{
        Agent, Api, GARDEN, Project, SELECTION, Way, assert_contains, assert_lacks,
        cases::{self, Case, TOOL},
    },
    wire::FILES,
};

/// What no dialect may hold.
const NEVER: [&str; 9] = ["$ref", "$defs", "allOf", "oneOf", "nullable", "example", "xml", "discriminator", "readOnly"];

fn refused_by(dialect: &str) -> &'static [&'static str] {
    match dialect {
        "openai" => &["not", "if", "patternProperties", "prefixItems", "uniqueItems", "maxProperties"],
        "anthropic" => &["not", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "maxItems"],
        "gemini" => &["additionalProperties", "const", "exclusiveMinimum", "exclusiveMaximum", "prefixItems"],
        _ => &[],
    }
}

fn assert_keeps_rules(dialect: &str, schema: &Value) {
    for keyword in schema.as_object().unwrap().keys() {
        let refused = NEVER.iter().chain(refused_by(dialect)).any(|refused| refused == keyword);
        assert!(!refused && !keyword.starts_with("x-"), "`{keyword}` in {schema}");
    }
    let properties = schema["properties"].as_object().cloned().unwrap_or_default();
    let is_object = schema["type"] == "object";
    let text = |keyword| schema.get(keyword).and_then(Value::as_str).unwrap_or_default();
    let values = schema["enum"].as_array().cloned().unwrap_or_default();
    let mut rules = vec![
        ("no list of types", !schema["type"].is_array()),
        ("items on every array", schema["type"] != "array" || schema["items"].is_object()),
        ("no union of one", schema["anyOf"].as_array().is_none_or(|branches| branches.len() > 1)),
    ];
    let closed = ("objects are closed", !is_object || schema["additionalProperties"] == false);
    let typed = ("all is typed", schema["type"].is_string() || schema["anyOf"].is_array());
    rules.extend(match dialect {
        "openai" => vec![
            closed,
            typed,
            ("all is required", !is_object || schema["required"] == json!(Vec::from_iter(properties.keys()))),
            ("no format uri", text("format") != "uri"),
            ("no lookaround", !["(?=", "(?!", "(?<"].iter().any(|mark| text("pattern").contains(mark))),
        ],
        "anthropic" => vec![closed, typed, ("minItems up to 1", schema["minItems"].as_u64().unwrap_or(0) <= 1)],
        "gemini" => vec![
            typed,
            ("enums are text", values.iter().all(Value::is_string)),
            ("no format but date-time", ["", "date-time"].contains(&text("format"))),
        ],
        _ => vec![("null is no branch", !branches(schema).iter().any(|branch| branch["type"] == "null"))],
    });
    for (rule, holds) in rules {
        assert!(holds, "{rule}: {schema}");
    }
    let nested = [&schema["items"], &schema["additionalProperties"]].into_iter().filter(|child| child.is_object());
    properties.values().chain(branches(schema)).chain(nested).for_each(|child| assert_keeps_rules(dialect, child));
}

fn branches(schema: &Value) -> &[Value] {
    schema["anyOf"].as_array().map_or(&[], Vec::as_slice)
}

/// The value as a model that is held to this schema would write it: null for "not given", JSON text for a map.
fn written_for(schema: &Value, value: &Value) -> Value {
    if !branches(schema).is_empty() {
        if jsonschema::is_valid(schema, value) {
            return value.clone();
        }
        // A branch that has the value's own shape comes before one that takes it as text.
        let fitting = |branch: &Value| {
            let is_for_text = |schema: &Value| schema["type"] == "string" && schema.get("description").is_none();
            let is_spelt = value.is_array() && is_for_text(&branch["items"]);
            Some(written_for(branch, value)).filter(|attempt| !is_spelt && jsonschema::is_valid(branch, attempt))
        };
        return branches(schema).iter().filter_map(fitting).min_by_key(Value::is_string).unwrap_or(value.clone());
    }
    match value {
        Value::Object(_) | Value::Array(_) if schema["type"] == "string" => value.to_string().into(),
        Value::Array(items) => items.iter().map(|item| written_for(&schema["items"], item)).collect(),
        Value::Object(fields) => {
            let required = schema["required"].as_array().into_iter().flatten();
            let mut written: Map<_, _> = required.map(|name| (name.as_str().unwrap().into(), Value::Null)).collect();
            written.extend(
                fields.iter().map(|(name, field)| (name.clone(), written_for(&schema["properties"][name], field))),
            );
            written.into()
        }
        _ => value.clone(),
    }
}

async fn holds_in_each_dialect(case: Case) {
    let api = Api::start();
    let project = case.project(&api);
    let mut mcp = Value::Null;
    for dialect in ["mcp", "openai", "anthropic", "gemini"] {
        let agent = Agent::connect_by(Way::Stdio, &project, &["--dialect", dialect]).await;
        let schema = &agent.tool(TOOL)["inputSchema"];
        assert!(jsonschema::draft202012::meta::is_valid(schema), "{dialect}: {schema}");
        assert!(schema["type"] == "object" && schema["properties"].is_object(), "{dialect}: {schema}");
        assert!(dialect == "gemini" || schema["additionalProperties"] == false, "{dialect}: {schema}");
        assert_keeps_rules(dialect, schema);
        if dialect == "mcp" {
            mcp = schema.clone();
            continue;
        }
        for call in &case.calls {
            let mut call = call.clone();
            // Arguments outside the default definition rely on a repair, which no dialect needs to offer.
            if call.sends.is_some() && jsonschema::is_valid(&mcp, &call.args) {
                call.args = written_for(schema, &call.args);
                assert!(jsonschema::is_valid(schema, &call.args), "{dialect} cannot say {}: {schema}", call.args);
            } else if call.refused.is_none() {
                continue;
            }
            api.answer(call.answer());
            call.check(&agent, TOOL, &api, case.method()).await;
        }
    }
}

#[tokio::test]
async fn every_case_holds_in_each_dialect() {
    let about_requests = FILES.into_iter().filter(|file| *file != "answers.yaml").flat_map(cases::load::<Case>);
    let compiling = about_requests.filter(|case| case.diagnostic.is_none());
    cases::all(compiling.map(|case| (case.name.clone(), holds_in_each_dialect(case)))).await;
}

#[test]
fn bound_that_a_dialect_cannot_say_moves_into_the_description() {
    let project =
        Project::new(&Api::start(), GARDEN, "tools: {t: {operation: listBeds, description: D., input: {take: }}}");
    let take = |dialect| {
        let tools = project.run(&["tools", SELECTION, "--json", "--dialect", dialect]).exits(0).json();
        tools[0]["inputSchema"]["properties"]["take"].clone()
    };
    assert_eq!(take("mcp"), json!({"type": "integer", "minimum": 1, "maximum": 100}));
    assert_contains(take("anthropic")["description"].as_str().unwrap(), "100");
}

#[test]
fn enum_too_long_to_show_still_bounds_its_text() {
    let soils = json!(Vec::from_iter((0..2000).map(|index| format!("soil{index}"))));
    let document = GARDEN.replace("[clay, sand]", &soils.to_string());
    let project =
        Project::new(&Api::start(), &document, "tools: {t: {operation: listBeds, description: D., input: {soil: }}}");
    let tools = project.run(&["tools", SELECTION, "--json"]).exits(0).json();
    let soil = &tools[0]["inputSchema"]["properties"]["soil"];
    assert_eq!((soil.get("enum"), &soil["maxLength"]), (None, &json!(8)));
}

#[test]
fn check_warns_when_a_catalog_passes_a_clients_limit() {
    let check = |count: usize| {
        let tools =
            (0..count).map(|index| (format!("get_{index}"), json!({"operation": "getBed", "description": "Read."})));
        let project = Project::new(&Api::start(), GARDEN, &format!("tools: {}", Value::from_iter(tools)));
        project.run(&["check", SELECTION]).exits(0).shown()
    };
    assert_lacks(&check(20), "client-limit");
    assert_contains(&check(129), "warning[client-limit]");
}
