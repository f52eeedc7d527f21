//! Drafts the `input` block of a tool.

use super::guess::first_sentence;
use crate::{
    compile::{Candidate, argument_name, free_name, is_argument_name, snake_case},
    contract::{Place, Schema, Types},
    text::{of_value, one_line, shorten},
    yaml::scalar,
};

/// Writes out the required inputs that need keys of their own, and the `offered` places. Optional inputs follow as
/// comments. `own` holds the names of Strait's own arguments.
pub fn draft_inputs(candidates: &[Candidate], offered: &[Place], own: &[&str]) -> Vec<String> {
    let mut written = Vec::new();
    let mut comments = Vec::new();
    let mut taken: Vec<String> = own.iter().map(ToString::to_string).collect();
    let mut order: Vec<_> = candidates.iter().collect();
    order.sort_by_key(|each| (!each.slot.required, !each.is_nameable() || !is_argument_name(&each.wire_name())));
    for candidate in order {
        let slot = &candidate.slot;
        let name = input_name(candidate, &taken);
        let keys = keys(candidate, &name, candidates);
        // A required input is an argument whether or not it is written.
        let is_implied = slot.required && keys.is_empty();
        let heading = format!("{}:  # {}", scalar(&name), summary(&slot.schema));
        let lines = std::iter::once(heading).chain(keys);
        if !slot.required && slot.place != Place::BODY && !offered.contains(&slot.place) {
            // YAML would end the comment at any of these line breaks.
            comments.extend(lines.map(|line| format!("  # {}", line.replace(['\u{85}', '\u{2028}', '\u{2029}'], " "))));
        } else if !is_implied {
            written.extend(lines.map(|line| format!("  {line}")));
        }
        taken.push(name);
    }
    if written.is_empty() && comments.is_empty() {
        return Vec::new();
    }
    [vec!["input:".to_owned()], written, comments].concat()
}

fn input_name(candidate: &Candidate, taken: &[String]) -> String {
    let natural = if candidate.is_nameable() {
        candidate.natural_name()
    } else {
        argument_name(&snake_case(&candidate.wire_name()))
    };
    let is_taken = |name: &str| taken.iter().any(|known| known == name);
    if is_taken(&natural) { free_name(&candidate.prefixed_name(), is_taken) } else { natural }
}

/// The lines below an input's name.
fn keys(candidate: &Candidate, name: &str, all: &[Candidate]) -> Vec<String> {
    let slot = &candidate.slot;
    let shares_name =
        all.iter().any(|other| other.slot.place != slot.place && other.is_nameable() && other.natural_name() == name);
    let mut lines = Vec::new();
    if name != candidate.wire_name() || !candidate.is_nameable() || (shares_name && !slot.required) {
        lines.push(format!("  from: {}", scalar(&slot.place.to_string())));
    }
    // A body that the document calls optional, and whose fields it requires, is seldom optional in fact.
    if slot.required && !candidate.in_sent_object {
        lines.push("  required: true".into());
    }
    if slot.required && !candidate.is_nameable() {
        lines.push("  # The model chooses this. If it names a tenant or a user, use `fixed` or `bind` instead.".into());
    }
    lines
}

/// The values or the type, and the start of the description.
fn summary(schema: &Schema) -> String {
    let types = schema.types.without(Types::NULL);
    let kind = match &schema.values {
        Some(values) => values.iter().map(of_value).collect::<Vec<_>>().join(" | "),
        None if types.is_any() => "any value".into(),
        None => types.to_string(),
    };
    let about = schema.description.as_deref().map(|text| format!(": {}", first_sentence(text))).unwrap_or_default();
    one_line(&shorten(&(kind + &about), 90))
}
