//! One tool, in the few lines that a reviewer needs.

use serde::Serialize;
use serde_json::Value;

use crate::{
    contract::{Allow, ConfirmRoute, Dialect, Risk, Tool},
    review::diff::list,
    spec::members,
    text::shorten,
};

#[derive(Serialize)]
pub struct Sheet {
    pub name: String,
    pub operation: String,
    pub risk: Risk,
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
    confirmation: Option<String>,
}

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

fn confirmation_line(tool: &Tool) -> Option<String> {
    let Some(confirm) = &tool.policy.confirm else { return tool.risk.is_write().then(|| "none".into()) };
    let when = match &confirm.condition {
        Some(condition) if condition.constant() == Some(false) => return Some("none".into()),
        Some(condition) if condition.constant().is_none() => format!("when {}", condition.source()),
        _ => "always".into(),
    };
    let at_terminal = confirm.route == ConfirmRoute::Approve;
    Some(if at_terminal { format!("{when}, with `strait approve` only") } else { when })
}

pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

impl Sheet {
    pub fn new(tool: &Tool) -> Self {
        let definition = tool.definition(Dialect::Mcp);
        let void_rules = tool.policy.allow.iter().filter(|rule| tool.voids(rule));
        Self {
            name: tool.name.clone(),
            operation: tool.plan.main.operation.clone(),
            risk: tool.risk,
            description: tool.description.clone(),
            bytes: definition.to_string().len(),
            contract: tool.record(),
            definition,
            void_rules: void_rules.map(|rule| rule.condition.source().into()).collect(),
            rules: tool.policy.allow.iter().map(|rule| rule_line(rule, tool)).collect(),
            confirmation: confirmation_line(tool),
        }
    }

    /// Each heading with its lines. One with nothing to say is left out, unless its absence is the news.
    pub fn rows(&self) -> Vec<(&'static str, Vec<String>)> {
        let (contract, output) = (&self.contract, &self.contract["output"]);
        let fills = |contract: &Value, kind: &str| -> Vec<_> {
            members(&contract["request"]["fills"])
                .filter(|(place, fill)| *place != "body" || fill[kind] != serde_json::json!({}))
                .filter_map(|(place, fill)| Some(format!("{place} = {}", plain(fill.get(kind)?))))
                .collect()
        };
        let or = |lines: Vec<String>, otherwise: &str| if lines.is_empty() { vec![otherwise.into()] } else { lines };
        let labelled = |label: &str, value: &Value| (!value.is_null()).then(|| format!("{label}{}", plain(value)));
        let lookups = members(&contract["lookups"]).flat_map(|(name, lookup)| {
            let first = format!(
                "first reads {} as {name}, with {}",
                plain(&lookup["operation"]),
                or(fills(lookup, "bind"), "no binding").join(", ")
            );
            [first].into_iter().chain(labelled(&format!("{name} exists only if "), &lookup["output"]["keep_if"]))
        });
        let identity = fills(contract, "bind")
            .into_iter()
            .chain(lookups)
            .chain(labelled("a record is given only if ", &output["keep_if"]));
        let spend = contract
            .get("spend")
            .map(|spend| format!("{} adds up to at most {}", plain(&spend["amount"]), plain(&spend["limit"])));
        let limits = [
            labelled("rate: ", &contract["rate"]),
            spend,
            labelled("a repeat is not sent within ", &contract["idempotency"]["window"]),
            labelled("bytes in a result: ", &output["max_bytes"]),
        ];
        let fields = members(&output["fields"])
            .filter_map(|(path, _)| path.strip_prefix("data."))
            .collect::<Vec<_>>()
            .join(", ");
        let fields =
            if output["whole"][0] == "data" { format!("the whole answer. {}", shorten(&fields, 400)) } else { fields };
        let masks = list(&contract["protect"])
            .iter()
            .map(|each| format!("{} is refused in arguments and masked in results", plain(&each["name"])));
        let rows = [
            ("Operation", vec![format!("{} ({})", self.operation, self.risk)]),
            (
                "Version",
                vec![format!(
                    "{}; {} bytes; owner: {}",
                    plain(&contract["version"]),
                    self.bytes,
                    contract["owner"].as_str().unwrap_or("not named")
                )],
            ),
            ("Deprecated", contract.get("deprecated").map(plain).into_iter().collect()),
            ("Who", or(labelled("callers with ", &contract["scopes"]).into_iter().collect(), "every caller")),
            ("Identity", or(identity.collect(), "nothing ties it to the caller")),
            ("Arguments", or(self.arguments(), "none")),
            ("Fixed", fills(contract, "fixed")),
            ("Rules", self.rules.clone()),
            ("Confirmation", self.confirmation.iter().cloned().collect()),
            ("Limits", limits.into_iter().flatten().collect()),
            ("Gives", vec![fields]),
            ("Masks", masks.chain(labelled("in the audit log: ", &contract["sensitive"])).collect()),
            (
                "Errors",
                list(&contract["errors"])
                    .iter()
                    .map(|rule| format!("{} when {}", plain(&rule["code"]), plain(&rule["if"])))
                    .collect(),
            ),
            (
                "Waived",
                members(&contract["waive"]).map(|(code, reason)| format!("{code}: {}", plain(reason))).collect(),
            ),
        ];
        rows.into_iter().filter(|(_, lines)| !lines.is_empty()).collect()
    }

    fn arguments(&self) -> Vec<String> {
        let input = &self.definition["inputSchema"];
        let argument = |(name, schema): (&str, &Value)| {
            let limits = members(schema)
                .filter(|(key, value)| !["description", "type"].contains(key) && !value.is_object() && *key != "anyOf");
            let required = list(&input["required"]).contains(&name.into()).then(|| "required".into());
            let words = [schema["type"].as_str().unwrap_or("several forms").to_owned()].into_iter().chain(required);
            let words = words.chain(limits.map(|(key, value)| format!("{key} {}", shorten(&value.to_string(), 120))));
            format!("{name}: {}", words.collect::<Vec<_>>().join(", "))
        };
        members(&input["properties"]).map(argument).collect()
    }
}
