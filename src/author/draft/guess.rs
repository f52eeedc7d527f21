//! Guesses a tool's name, risk and description from what the document says of its operation.

use crate::{
    compile::snake_case,
    contract::Risk,
    spec::{Entry, Operation},
    text::{one_line, shorten},
};

const VERBS: [&str; 45] = [
    "get", "list", "create", "update", "delete", "add", "remove", "set", "search", "find", "edit", "check", "send",
    "cancel", "start", "stop", "upload", "download", "replace", "read", "fetch", "patch", "post", "put", "merge",
    "move", "copy", "enable", "disable", "accept", "reject", "approve", "revoke", "run", "retrieve", "query",
    "validate", "test", "import", "export", "rename", "reset", "submit", "destroy", "show",
];

// The words that mark a risk. They are compared without a final `s`, so `sm` stands for SMS.
const PRIVILEGED: [&str; 10] =
    ["admin", "permission", "role", "token", "password", "credential", "secret", "impersonate", "sudo", "collaborator"];
const DESTRUCTIVE: [&str; 8] = ["delete", "destroy", "purge", "prune", "wipe", "terminate", "kill", "revoke"];
const HUMAN_FACING: [&str; 9] =
    ["message", "comment", "email", "mail", "notify", "invite", "invitation", "sm", "reply"];

fn stem(word: &str) -> &str {
    word.trim_end_matches('s')
}

/// The path without its `{variables}`.
fn literal_path(entry: &Entry<'_, '_>) -> String {
    entry.path.split(['{', '}']).step_by(2).collect()
}

/// A guess that errs on the side of caution.
pub fn draft_risk(entry: &Entry<'_, '_>) -> Risk {
    let words = snake_case(&format!("{} {}", entry.id.as_deref().unwrap_or_default(), literal_path(entry)));
    let has = |marks: &[&str]| words.split('_').any(|word| marks.contains(&stem(word)));
    match entry.method.as_str() {
        _ if entry.is_safe() => Risk::ReadOnly,
        "DELETE" => Risk::Destructive,
        _ if has(&PRIVILEGED) => Risk::Privileged,
        _ if has(&DESTRUCTIVE) => Risk::Destructive,
        _ if has(&HUMAN_FACING) => Risk::HumanFacing,
        _ => Risk::WriteExternal,
    }
}

/// `action_object`: `issueCreateIssue` becomes `create_issue`, and `GET /beds/{id}` becomes `get_beds`.
pub fn tool_name(entry: &Entry<'_, '_>) -> String {
    let id = snake_case(entry.id.as_deref().unwrap_or_default());
    let mut words: Vec<&str> = id.split('_').filter(|word| !word.is_empty()).collect();
    let literals = snake_case(&literal_path(entry));
    let is_item = entry.path.trim_end_matches('/').ends_with('}');
    let method_verb = match entry.method.as_str() {
        "GET" if !is_item && literals.ends_with('s') => "list",
        "GET" => "get",
        "POST" => "create",
        "PUT" | "PATCH" => "update",
        "DELETE" => "delete",
        _ => "check",
    };
    if words.is_empty() {
        let is_version = |word: &str| word.trim_start_matches('v').starts_with(char::is_numeric);
        words = literals.split('_').filter(|word| !word.is_empty() && *word != "api" && !is_version(word)).collect();
    }
    // An id that only spells out the route, such as `post_files_id_copy`.
    if words.first().is_some_and(|first| ["post", "put"].contains(first) && first.eq_ignore_ascii_case(&entry.method)) {
        words[0] = method_verb;
    }
    if entry.id.as_ref().is_some_and(|id| id.contains("_id_")) {
        words.retain(|word| *word != "id");
    }
    match words.iter().position(|word| VERBS.contains(word)) {
        Some(at) => {
            // The verb moves to the front. A word before it is dropped if it comes again later.
            let (group, rest) = words.split_at(at);
            let group = group.iter().filter(|word| !rest.iter().any(|later| stem(later) == stem(word)));
            words = rest[..1].iter().chain(group).chain(&rest[1..]).copied().collect();
        }
        None if entry.id.is_some() && entry.method == "POST" && id.starts_with(char::is_alphabetic) => {}
        None => words.insert(0, method_verb),
    }
    words.join("_")
}

pub fn first_sentence(text: &str) -> String {
    let text = one_line(text);
    shorten(text.split_inclusive(". ").next().unwrap_or_default().trim(), 200)
}

pub fn description(entry: &Entry<'_, '_>, operation: &Operation<'_>) -> String {
    let summary = first_sentence(operation.summary);
    let detail = first_sentence(operation.description);
    let repeats_summary = detail.to_lowercase().contains(summary.to_lowercase().trim_end_matches('.'));
    let mut sentences = if repeats_summary { vec![detail] } else { vec![summary, detail] };
    sentences.retain(|text| !text.is_empty());
    if sentences.is_empty() {
        return format!("Call {}.", entry.label);
    }
    Vec::from_iter(sentences.iter().map(|text| format!("{}.", text.trim_end_matches('.')))).join(" ")
}
