//! One tool, in the few lines that a reviewer needs.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::Value;

use crate::{
    contract::{Allow, Catalog, ConfirmRoute, DEFAULT_EXPIRY, Dialect, Risk, Tool},
    review::Accounted,
    spec::{items, members},
    text::shorten,
};

/// One tool's entry in the report.
#[derive(Serialize)]
pub struct Sheet {
    pub name: String,
    pub operation: String,
    pub risk: Risk,
    /// Strait's own guess, if that is higher.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guessed_risk: Option<Risk>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<String>,
    pub description: String,
    /// Of its definition.
    pub bytes: usize,
    /// As the lock holds it.
    pub contract: Value,
    pub definition: Value,
    /// The rules in `contract` that can refuse no call of this tool, as it lacks their arguments.
    pub void_rules: Vec<String>,
    #[serde(skip)]
    rules: Vec<String>,
    #[serde(skip)]
    ties: IndexSet<String>,
    #[serde(skip)]
    confirmation: Option<String>,
}

const NO_CONFIRMATION: &str = "none";

/// A rule as it bears on one tool.
fn rule_line(rule: &Allow, tool: &Tool) -> String {
    let absent = tool.absent_arguments(rule).join(" or ");
    if absent.is_empty() {
        rule.condition.source().into()
    } else if tool.voids(rule) {
        format!("not guarded by the rule on {absent}: this tool has no such argument")
    } else {
        format!("{} (only in part: this tool has no argument {absent})", rule.condition.source())
    }
}

/// What keeps a call to its caller's own records, with each expression once.
fn ties(tool: &Tool) -> IndexSet<String> {
    let bindings = tool.plan.steps().flat_map(|step| step.bindings()).filter(|expr| expr.reads_variable("caller"));
    let checks = tool.plan.steps().filter_map(|step| step.output.keep_if.as_ref());
    let bindings = bindings.map(|expr| format!("bound to {}", expr.source()));
    bindings.chain(checks.map(|expr| format!("only for a record where {}", expr.source()))).collect()
}

fn confirmation_line(tool: &Tool) -> Option<String> {
    let Some(confirm) = &tool.policy.confirm else { return tool.risk.is_write().then(|| NO_CONFIRMATION.into()) };
    let when = match &confirm.condition {
        Some(condition) if condition.constant() == Some(false) => return Some(NO_CONFIRMATION.into()),
        Some(condition) if condition.constant().is_none() => format!("when {}", condition.source()),
        _ => "always".into(),
    };
    let whose = match (&confirm.by, confirm.route) {
        (Some(by), _) => format!(", by a second person, if {}", by.source()),
        (None, ConfirmRoute::Approve) => ", by the caller on the page, or with `strait approve`".into(),
        (None, ConfirmRoute::Any) => ", by the caller".into(),
    };
    let wait = (confirm.expires != DEFAULT_EXPIRY)
        .then(|| format!(", within {}", humantime::format_duration(confirm.expires)));
    Some(format!("{when}{whose}{}", wait.unwrap_or_default()))
}

/// A value as a person would write it: text without quotes, and a list with commas.
pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        Value::Array(values) => values.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

impl Sheet {
    pub fn of_all(catalog: &Catalog, operations: &[Accounted]) -> Vec<Self> {
        let mut guesses = HashMap::new();
        for each in operations {
            let highest = guesses.entry(each.operation.as_str()).or_insert(each.guessed_risk);
            *highest = each.guessed_risk.max(*highest);
        }
        catalog.tools.values().map(|tool| Self::new(tool, &guesses)).collect()
    }

    /// `guesses` has Strait's guess at the risk of each operation.
    fn new(tool: &Tool, guesses: &HashMap<&str, Risk>) -> Self {
        let guessed = tool.plan.own_steps().filter_map(|step| guesses.get(step.operation.as_str())).max();
        let definition = tool.definition(Dialect::Mcp);
        let void_rules = tool.policy.allow.iter().filter(|rule| tool.voids(rule));
        Self {
            name: tool.name.clone(),
            operation: tool.plan.label(),
            risk: tool.risk,
            guessed_risk: guessed.copied().filter(|guess| *guess > tool.risk),
            why: tool.why.clone(),
            description: tool.description.clone(),
            bytes: definition.to_string().len(),
            contract: tool.record(),
            definition,
            void_rules: void_rules.map(|rule| rule.condition.source().into()).collect(),
            rules: tool.policy.allow.iter().map(|rule| rule_line(rule, tool)).collect(),
            ties: ties(tool),
            confirmation: confirmation_line(tool),
        }
    }

    pub fn who(&self) -> String {
        let who = labelled("callers with ", &self.contract["scopes"]).unwrap_or("every caller".into());
        if self.contract["step_up"] == true {
            format!("{who}; others see it, and are asked for the scopes")
        } else {
            who
        }
    }

    pub fn risk_lines(&self) -> Vec<String> {
        let guess = self.guessed_risk.map(|guess| format!("below Strait's guess, {guess}"));
        [self.risk.to_string()].into_iter().chain(guess).collect()
    }

    /// All that can stop a call which its schema accepts. It is empty for a tool with no guard.
    pub fn guards(&self) -> Vec<String> {
        let confirmation = self.confirmation.iter().filter(|line| *line != NO_CONFIRMATION);
        let mut guards = Vec::from_iter(confirmation.map(|line| format!("confirmed {line}")));
        let rules = items(&self.contract["allow"]).map(|rule| plain(&rule["if"]));
        guards.extend(rules.filter(|rule| !self.void_rules.contains(rule)).map(|rule| format!("only if {rule}")));
        guards.extend(self.ties.iter().cloned());
        guards.extend(labelled("at most ", &self.contract["rate"]));
        guards.extend(spend_line(&self.contract));
        guards
    }

    /// Each heading with its lines. A heading with none is left out.
    pub fn rows(&self) -> Vec<(&'static str, Vec<String>)> {
        let contract = &self.contract;
        let owner = contract["owner"].as_str().unwrap_or("not named");
        let masks = items(&contract["protect"])
            .map(|each| format!("{} is refused in arguments and masked in results", plain(&each["name"])));
        let errors =
            items(&contract["errors"]).map(|rule| format!("{} when {}", plain(&rule["code"]), plain(&rule["if"])));
        let waivers = members(&contract["waive"]).map(|(code, reason)| format!("{code}: {}", plain(reason)));
        let rows = [
            ("Operation", vec![format!("{} ({})", self.operation, self.risk_lines().join(", "))]),
            ("Why", self.why.iter().cloned().collect()),
            ("Version", vec![format!("{}; {} bytes; owner: {owner}", plain(&contract["version"]), self.bytes)]),
            ("Deprecated", contract.get("deprecated").map(plain).into_iter().collect()),
            ("Pinned", contract.get("pinned").map(|_| "listed under --search too".into()).into_iter().collect()),
            ("Who", vec![self.who()]),
            ("Identity", or_else(identity_lines(contract), "nothing ties it to the caller")),
            ("Arguments", or_else(argument_lines(&self.definition["inputSchema"]), "none")),
            ("Fixed", fill_lines(contract, "fixed")),
            ("Steps", step_lines(contract)),
            ("Rules", self.rules.clone()),
            ("Confirmation", self.confirmation.iter().cloned().collect()),
            ("Limits", limit_lines(contract)),
            ("Files in", conversion_lines(contract)),
            (
                "Gives",
                if contract["steps"].is_null() { output_lines(&contract["output"]) } else { result_lines(contract) },
            ),
            ("Redirects", labelled("followed, with no credential, to ", &contract["redirects"]).into_iter().collect()),
            ("Masks", masks.chain(labelled("in the audit log: ", &contract["sensitive"])).collect()),
            ("Errors", errors.collect()),
            ("Waived", waivers.collect()),
        ];
        rows.into_iter().filter(|(_, lines)| !lines.is_empty()).collect()
    }
}

fn or_else(lines: Vec<String>, otherwise: &str) -> Vec<String> {
    if lines.is_empty() { vec![otherwise.into()] } else { lines }
}

fn labelled(label: &str, value: &Value) -> Option<String> {
    (!value.is_null()).then(|| format!("{label}{}", plain(value)))
}

/// Each place in the request of a tool or a lookup that has a fill of this kind: `fixed` or `bind`.
fn fill_lines(contract: &Value, kind: &str) -> Vec<String> {
    members(&contract["request"]["fills"])
        .filter(|(place, fill)| *place != "body" || fill[kind] != serde_json::json!({}))
        .filter_map(|(place, fill)| Some(format!("{place} = {}", plain(fill.get(kind)?))))
        .collect()
}

/// What ties a call to its caller: bindings, lookups and `keep_if`.
fn identity_lines(contract: &Value) -> Vec<String> {
    let mut lines = fill_lines(contract, "bind");
    for (name, lookup) in members(&contract["lookups"]) {
        let bindings = or_else(fill_lines(lookup, "bind"), "no binding").join(", ");
        lines.push(format!("first reads {} as {name}, with {bindings}", plain(&lookup["operation"])));
        lines.extend(labelled(&format!("{name} exists only if "), &lookup["output"]["keep_if"]));
    }
    for (name, step) in members(&contract["steps"]) {
        let of_caller = fill_lines(step, "bind").into_iter().filter(|line| line.contains("caller."));
        lines.extend(of_caller.map(|line| format!("in {name}, {line}")));
        lines.extend(labelled(&format!("{name} exists only if "), &step["output"]["keep_if"]));
    }
    lines.extend(labelled("a record is given only if ", &contract["output"]["keep_if"]));
    lines
}

fn step_lines(contract: &Value) -> Vec<String> {
    let request = |step: &Value| {
        let fills = [fill_lines(step, "bind"), fill_lines(step, "fixed"), fill_lines(step, "argument")].concat();
        format!(
            "{} ({}), with {}",
            plain(&step["operation"]),
            plain(&step["risk"]),
            or_else(fills, "no value").join(", ")
        )
    };
    let mut lines = Vec::new();
    for (name, step) in members(&contract["steps"]) {
        let flow = [("; only if ", "if"), ("; for each of ", "each"), ("; until ", "until")];
        lines.push(format!(
            "{name}: {}{}",
            request(step),
            String::from_iter(flow.iter().filter_map(|(words, key)| labelled(words, &step[key])))
        ));
        match step.get("undo") {
            Some(undo) => lines.push(format!("{name} is undone by {}", request(undo))),
            None if step["risk"] != "read_only" => lines.push(format!("{name} has no undo")),
            None => {}
        }
    }
    lines
}

fn result_lines(contract: &Value) -> Vec<String> {
    match members(&contract["steps"]).last() {
        Some((_, last)) if contract["result"].is_null() => vec![output_line(&last["output"])],
        _ => members(&contract["result"]).map(|(name, source)| format!("{name} = {}", plain(source))).collect(),
    }
}

fn argument_lines(input: &Value) -> Vec<String> {
    let mut lines = Vec::new();
    for (name, schema) in members(&input["properties"]) {
        let mut words = vec![schema["type"].as_str().unwrap_or("several forms").to_owned()];
        if items(&input["required"]).any(|required| required == name) {
            words.push("required".into());
        }
        for (key, value) in members(schema) {
            if !["description", "type", "anyOf"].contains(&key) && !value.is_object() {
                words.push(format!("{key} {}", shorten(&value.to_string(), 120)));
            }
        }
        lines.push(format!("{name}: {}", words.join(", ")));
    }
    lines
}

fn spend_line(contract: &Value) -> Option<String> {
    let spend = contract.get("spend")?;
    Some(format!("{} adds up to at most {}", plain(&spend["amount"]), plain(&spend["limit"])))
}

fn limit_lines(contract: &Value) -> Vec<String> {
    let mut lines = Vec::from_iter(labelled("rate: ", &contract["rate"]));
    lines.extend(spend_line(contract));
    lines.extend(labelled("a repeat is not sent within ", &contract["idempotency"]["window"]));
    lines.extend(labelled("bytes in a result: ", &contract["output"]["max_bytes"]));
    lines
}

/// The arguments that Strait encodes, and the path values that may span segments.
fn conversion_lines(contract: &Value) -> Vec<String> {
    let conversions = members(&contract["conversions"]);
    let given = conversions.map(|(name, conversion)| format!("{name} is given as {}", plain(&conversion["given"])));
    let fills = members(&contract["request"]["fills"]);
    let spanning =
        fills.filter(|(_, fill)| fill["style"].as_str().is_some_and(|style| style.ends_with("slashes kept")));
    given.chain(spanning.map(|(place, _)| format!("{place} may span segments"))).collect()
}

fn output_lines(output: &Value) -> Vec<String> {
    let mut lines = vec![output_line(output)];
    lines.extend(labelled("unless the model asks for more, only ", &output["usual_fields"]));
    lines.extend(members(&output["headers"]).map(|(name, header)| format!("the header {} as {name}", plain(header))));
    lines.extend(labelled("decoded from base64: ", &output["decode"]));
    lines.extend(labelled("paged by lines: ", &output["lines"]));
    lines.extend(output.get("attach").map(|_| "a binary answer, as an attachment".into()));
    lines.extend(output.get("save").map(|_| "the answer, as a new file in the files folder".into()));
    lines
}

fn output_line(output: &Value) -> String {
    let paths = members(&output["fields"]).filter_map(|(path, _)| path.strip_prefix("data."));
    let fields = Vec::from_iter(paths).join(", ");
    if output["whole"][0] == "data" { format!("the whole answer. {}", shorten(&fields, 400)) } else { fields }
}
