//! Drafts a tool for `add`: one that compiles as it stands, with the further choices in comments.

use std::fmt::Write;

use serde::Deserialize;

use super::paging::draft_paging;
use crate::{
    compile::{Candidate, Compiler, Survey, argument_name, base_url, free_name, is_argument_name, snake_case},
    contract::{CURSOR, FieldPath, IDEMPOTENCY_KEY, LIMIT, Output, Place, Risk, Schemas, Selector, Types},
    selection,
    spec::{Entry, Operation},
    text::{one_line, shorten},
    yaml::{self, scalar},
};

const VERBS: [&str; 45] = [
    "get", "list", "create", "update", "delete", "add", "remove", "set", "search", "find", "edit", "check", "send",
    "cancel", "start", "stop", "upload", "download", "replace", "read", "fetch", "patch", "post", "put", "merge",
    "move", "copy", "enable", "disable", "accept", "reject", "approve", "revoke", "run", "retrieve", "query",
    "validate", "test", "import", "export", "rename", "reset", "submit", "destroy", "show",
];

fn words(entry: &Entry<'_, '_>) -> Vec<String> {
    let text = snake_case(&format!(
        "{} {}",
        entry.id.as_deref().unwrap_or_default(),
        entry.path.split(['{', '}']).step_by(2).collect::<String>()
    ));
    text.split('_').map(|word| word.trim_end_matches('s').to_owned()).collect()
}

/// A guess that errs on the side of caution.
pub fn draft_risk(entry: &Entry<'_, '_>) -> Risk {
    let words = words(entry);
    let has = |marks: &[&str]| words.iter().any(|word| marks.contains(&word.as_str()));
    match entry.method.as_str() {
        _ if entry.is_safe() => Risk::ReadOnly,
        "DELETE" => Risk::Destructive,
        _ if has(&[
            "admin",
            "permission",
            "role",
            "token",
            "password",
            "credential",
            "secret",
            "impersonate",
            "sudo",
            "collaborator",
        ]) =>
        {
            Risk::Privileged
        }
        _ if has(&["delete", "destroy", "purge", "prune", "wipe", "terminate", "kill", "revoke"]) => Risk::Destructive,
        _ if has(&["message", "comment", "email", "mail", "notify", "invite", "invitation", "sm", "reply"]) => {
            Risk::HumanFacing
        }
        _ => Risk::WriteExternal,
    }
}

/// `action_object`: `issueCreateIssue` becomes `create_issue`, and `GET /beds/{id}` becomes `get_beds`.
fn tool_name(entry: &Entry<'_, '_>) -> String {
    let id = snake_case(entry.id.as_deref().unwrap_or_default());
    let mut words: Vec<&str> = id.split('_').filter(|word| !word.is_empty()).collect();
    let literals = snake_case(&entry.path.split(['{', '}']).step_by(2).collect::<String>());
    let is_item = entry.path.trim_end_matches('/').ends_with('}');
    let by_method = match entry.method.as_str() {
        "GET" if !is_item && literals.ends_with('s') => "list",
        "GET" => "get",
        "POST" => "create",
        "PUT" | "PATCH" => "update",
        "DELETE" => "delete",
        _ => "check",
    };
    if words.is_empty() {
        words = literals
            .split('_')
            .filter(|word| {
                !word.is_empty() && *word != "api" && !word.trim_start_matches('v').starts_with(char::is_numeric)
            })
            .collect();
    }
    // An id that only spells out the route, such as `post_files_id_copy`.
    if words.first().is_some_and(|first| ["post", "put"].contains(first) && first.eq_ignore_ascii_case(&entry.method)) {
        words[0] = by_method;
    }
    if entry.id.as_ref().is_some_and(|id| id.contains("_id_")) {
        words.retain(|word| *word != "id");
    }
    match words.iter().position(|word| VERBS.contains(word)) {
        Some(at) => {
            let stem = |word: &str| word.trim_end_matches('s').to_owned();
            let (group, rest) = words.split_at(at);
            let group = group.iter().filter(|word| !rest.iter().any(|later| stem(later) == stem(word)));
            words = rest[..1].iter().chain(group).chain(&rest[1..]).copied().collect();
        }
        None if entry.id.is_some() && entry.method == "POST" && id.starts_with(char::is_alphabetic) => {}
        None => words.insert(0, by_method),
    }
    words.join("_")
}

fn first_sentence(text: &str) -> String {
    let text = one_line(text);
    shorten(text.split_inclusive(". ").next().unwrap_or_default().trim(), 200)
}

fn description(entry: &Entry<'_, '_>, operation: &Operation<'_>) -> String {
    let (summary, detail) = (first_sentence(operation.summary), first_sentence(operation.description));
    let adds_to = !detail.to_lowercase().contains(summary.to_lowercase().trim_end_matches('.'));
    let sentences =
        [summary.as_str(), detail.as_str()].into_iter().skip(usize::from(!adds_to)).filter(|text| !text.is_empty());
    let text = sentences.map(|text| format!("{}.", text.trim_end_matches('.'))).collect::<Vec<_>>().join(" ");
    if text.is_empty() { format!("Call {}.", entry.label) } else { text }
}

pub struct Draft {
    pub name: String,
    /// Block YAML that starts in the first column.
    pub text: String,
}

/// A tool for the operation, or why there can be none.
pub fn draft<'d, 't>(
    compiler: &mut Compiler<'d, 't>,
    entry: &'d Entry<'d, 't>,
    is_taken: impl Fn(&str) -> bool,
) -> Result<Draft, String> {
    let name = free_name(&tool_name(entry), is_taken);
    let survey = compiler.survey(entry)?;
    let text = draft_text(compiler, entry, &name, survey);
    let parsed = yaml::parse(&text).map_err(|error| error.message)?;
    let written = selection::Tool::deserialize(&parsed[&name]).map_err(|error| error.to_string())?;
    compiler.try_tool(&name, &written)?;
    Ok(Draft { name, text })
}

fn draft_text(compiler: &Compiler<'_, '_>, entry: &Entry<'_, '_>, name: &str, survey: Survey<'_>) -> String {
    let Survey { operation, own_server, variants: choices, choice, mut candidates, mut output } = survey;
    let mut lines = vec![
        format!("operation: {}", scalar(compiler.index.name_of(entry))),
        format!("description: {}", scalar(&description(entry, &operation))),
    ];
    lines.extend(operation.deprecated.then(|| "# The document marks this operation as deprecated.".into()));
    let risk = draft_risk(entry);
    lines.extend(risk.is_write().then(|| format!("risk: {risk}  # a cautious guess")));
    if risk.is_guarded() {
        let group = operation
            .tags
            .iter()
            .copied()
            .chain(entry.path.rsplit('/').filter(|segment| !segment.contains('{')))
            .map(snake_case)
            .find(|group| !group.is_empty())
            .unwrap_or(name.into());
        lines.push(format!("scopes: [\"{group}:{}\"]", if risk == Risk::Destructive { "delete" } else { "admin" }));
    }
    if let Some(server) = own_server {
        let joined =
            base_url(&compiler.selection.upstream.url).ok().and_then(|base| base.join(&server).ok()).map(String::from);
        let url = [Some(server), joined].into_iter().flatten().find(|url| base_url(url).is_ok());
        let url = url.unwrap_or_else(|| format!("{}/", compiler.selection.upstream.url.trim_end_matches('/')));
        lines.push(format!("url: {}  # its own server; it gets the same credential", scalar(&url)));
    }
    if let Some(first) = choices.first() {
        lines.push(format!("# variant: {}  # one of: {}", scalar(first), one_line(&shorten(&choices.join(", "), 200))));
    }
    lines.extend(choice.iter().map(|choice| format!("# {}.", one_line(&shorten(&choice.to_string(), 200)))));
    let groups = choice.into_iter().flat_map(|choice| choice.groups);
    let offered = Vec::from_iter(groups.flatten().map(|name| Place::Body(FieldPath(vec![Selector::Key(name)]))));
    if let Some(paging) =
        draft_paging(compiler.schemas(), &candidates, &output, &operation).filter(|_| !risk.is_write())
    {
        candidates.retain(|candidate| !paging.places.contains(&candidate.slot.place));
        lines.extend(inputs(&candidates, &offered, &[LIMIT, CURSOR]).into_iter().chain(paging.lines));
        output.from = Place::Body(paging.items);
    } else {
        let is_key = |each: &Candidate| each.slot.place == Place::header("idempotency-key");
        if risk.is_write() && candidates.iter().any(is_key) {
            candidates.retain(|each| !is_key(each));
            lines.push("idempotency: {header: Idempotency-Key}".into());
        }
        lines.extend(inputs(&candidates, &offered, if risk.is_write() { &[IDEMPOTENCY_KEY] } else { &[] }));
    }
    lines.extend(draft_output(compiler.schemas(), &output));
    lines.iter().fold(format!("{name}:\n"), |mut text, line| {
        let _ = writeln!(text, "  {line}");
        text
    })
}

fn draft_output(schemas: &Schemas, output: &Output) -> Vec<String> {
    let names = output.body(schemas).at(&output.data_path()).records().names();
    let paths: Vec<_> = names.into_iter().map(|name| FieldPath(vec![Selector::Key(name.into())]).to_string()).collect();
    let paths: Vec<_> = paths.iter().map(|path| one_line(&scalar(path))).collect();
    let fields = (!paths.is_empty()).then(|| format!("fields: [{}]", paths.join(", ")));
    match output.from == Place::BODY {
        true => fields.into_iter().flat_map(|fields| ["# output:".into(), format!("#   {fields}")]).collect(),
        false => ["output:".into(), format!("  from: {}", scalar(&output.from.to_string()))]
            .into_iter()
            .chain(fields.map(|fields| format!("  # {fields}")))
            .collect(),
    }
}

/// What must be written out is, and so are the `offered` places. The other inputs follow as comments.
fn inputs(candidates: &[Candidate], offered: &[Place], own: &[&str]) -> Vec<String> {
    let (mut needed, mut optional, mut taken) = (Vec::new(), Vec::new(), Vec::new());
    let mut order: Vec<_> = candidates.iter().collect();
    order.sort_by_key(|each| (!each.slot.required, !each.is_nameable() || !is_argument_name(&each.wire_name())));
    for candidate in order {
        let slot = &candidate.slot;
        let natural = if candidate.is_nameable() {
            candidate.natural_name()
        } else {
            argument_name(&snake_case(&candidate.wire_name()))
        };
        let is_taken = |name: &str| own.contains(&name) || taken.iter().any(|known| known == name);
        let name = if is_taken(&natural) { free_name(&candidate.prefixed_name(), is_taken) } else { natural };
        let shares_name = candidates
            .iter()
            .any(|other| other.slot.place != slot.place && other.is_nameable() && other.natural_name() == name);
        let mut lines = Vec::new();
        if name != candidate.wire_name() || !candidate.is_nameable() || (shares_name && !slot.required) {
            lines.push(format!("  from: {}", scalar(&slot.place.to_string())));
        }
        let is_offered = slot.place == Place::BODY || offered.contains(&slot.place);
        // A body that the document calls optional, and whose fields it requires, is seldom optional in fact.
        lines.extend((slot.required && !candidate.in_sent_object).then(|| "  required: true".into()));
        let values = slot
            .schema
            .values
            .as_ref()
            .map(|values| values.iter().map(crate::text::of_value).collect::<Vec<_>>().join(" | "));
        let types = slot.schema.types.without(Types::NULL);
        let kind = values.unwrap_or_else(|| if types.is_any() { "any value".into() } else { types.to_string() });
        let about =
            slot.schema.description.as_deref().map(|text| format!(": {}", first_sentence(text))).unwrap_or_default();
        lines.extend((slot.required && !candidate.is_nameable()).then(|| {
            "  # The model chooses this. If it names a tenant or a user, use `fixed` or `bind` instead.".into()
        }));
        let has_details = !lines.is_empty();
        lines.insert(0, format!("{}:  # {}", scalar(&name), one_line(&shorten(&(kind + &about), 90))));
        match slot.required || is_offered {
            true if has_details || !slot.required => needed.extend(lines.into_iter().map(|line| format!("  {line}"))),
            true => {}
            false => optional.extend(
                lines.into_iter().map(|line| format!("  # {}", line.replace(['\u{85}', '\u{2028}', '\u{2029}'], " "))),
            ),
        }
        taken.push(name);
    }
    let heading = (!needed.is_empty() || !optional.is_empty()).then(|| "input:".to_owned());
    heading.into_iter().chain(needed).chain(optional).collect()
}
