//! Accounts for every operation of the document: exposed, excluded or not yet looked at, and what is alarming about it.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use crate::{
    author::draft::draft_risk,
    compile::{Compiler, Kind, exclusion_of, looks_like, snake_case},
    contract::Risk,
    spec::{Document, Entry, Operation, items, members},
    text::{one_line, shorten},
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Exposed,
    Lookup,
    Excluded,
    Unreviewed,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Serialize)]
pub struct Accounted {
    pub operation: String,
    pub id: Option<String>,
    pub summary: String,
    pub status: Status,
    pub reason: Option<String>,
    /// The highest of its tools' risks, or else a guess.
    pub risk: Risk,
    pub flags: Vec<&'static str>,
    pub evidence: IndexMap<&'static str, String>,
}

#[derive(Serialize)]
pub struct Inventory {
    pub title: String,
    pub version: String,
    /// Flagged, unreviewed ones first.
    pub operations: Vec<Accounted>,
    /// Paths whose operations cannot be listed.
    pub unreadable: Vec<String>,
}

/// Words of a path, an id or a tag, in the singular.
const MARKS: [(&str, &[&str]); 5] = [
    (
        "admin",
        &[
            "admin",
            "administration",
            "sudo",
            "impersonate",
            "impersonation",
            "superuser",
            "permission",
            "role",
            "acl",
            "exec",
        ],
    ),
    ("bulk", &["bulk", "batch", "mass", "purge", "prune", "truncate", "flush"]),
    ("delete", &["delete", "destroy", "purge", "prune", "wipe", "erase", "truncate", "kill", "clear"]),
    ("payment", &["payment", "pay", "refund", "charge", "payout", "invoice", "billing", "withdrawal", "purchase"]),
    (
        "credential",
        &["token", "secret", "password", "credential", "apikey", "login", "key", "certificate", "oauth", "oauth2"],
    ),
];

pub fn inventory(compiler: &Compiler<'_, '_>) -> Inventory {
    let (index, selection) = (compiler.index, compiler.selection);
    let label = |name: &str| index.find(name).ok().map(|entry| entry.label.as_str());
    let tools: Vec<_> = selection.tools.iter().map(|(name, tool)| (label(&tool.operation), name, tool)).collect();
    let is_used = |lookup: &String| {
        selection.tools.values().any(|tool| tool.enabled != Some(false) && tool.lookups.contains(lookup))
    };
    let lookups: Vec<_> = selection
        .lookups
        .iter()
        .filter(|(name, _)| is_used(name))
        .map(|(name, lookup)| (label(&lookup.operation), name))
        .collect();
    let account = |entry: &Entry<'_, '_>| {
        let own = || tools.iter().filter(|(label, ..)| *label == Some(&entry.label));
        let (on, off): (Vec<_>, Vec<_>) = own().partition(|(.., tool)| tool.enabled != Some(false));
        let names =
            |tools: &[&(_, &String, _)]| Vec::from_iter(tools.iter().map(|(_, name, _)| name.as_str())).join(", ");
        let lookup = lookups.iter().find(|(label, _)| *label == Some(&entry.label));
        let (status, reason) = match (lookup, exclusion_of(&selection.excluded, entry)) {
            _ if !on.is_empty() => (Status::Exposed, Some(format!("as {}", names(&on)))),
            (Some((_, name)), _) => (Status::Lookup, Some(format!("as the lookup {name}"))),
            (_, Some(exclusion)) => (Status::Excluded, Some(exclusion.reason.clone())),
            _ => (Status::Unreviewed, (!off.is_empty()).then(|| format!("{} has `enabled: false`", names(&off)))),
        };
        (status, reason, on.iter().map(|(.., tool)| tool.risk.unwrap_or(Risk::ReadOnly)).max())
    };
    let accounted = index.entries.iter().map(|entry| {
        let ((status, reason, risk), operation) = (account(entry), index.operation(entry).ok());
        let evidence = flags(index.document, entry, operation.as_ref());
        Accounted {
            operation: entry.label.clone(),
            id: entry.id.clone(),
            summary: shorten(&one_line(operation.map_or("", |operation| operation.summary)), 200),
            status,
            reason,
            risk: risk.unwrap_or_else(|| if status == Status::Lookup { Risk::ReadOnly } else { draft_risk(entry) }),
            flags: evidence.keys().copied().collect(),
            evidence,
        }
    });
    let mut operations: Vec<_> = accounted.collect();
    operations.sort_by_key(|each| {
        let is_urgent = each.status == Status::Unreviewed && !each.flags.is_empty();
        (!is_urgent, each.status, std::cmp::Reverse(is_urgent.then_some(each.risk)))
    });
    let info = |key: &str| match &index.document.top_value("info")[key] {
        Value::Number(number) => number.to_string(),
        text => one_line(text.as_str().unwrap_or_default()),
    };
    let unreadable = index.unreadable.iter().map(|(path, why)| format!("{path}: {why}")).collect();
    Inventory { title: info("title"), version: info("version"), operations, unreadable }
}

fn flags(
    document: &Document<'_>,
    entry: &Entry<'_, '_>,
    operation: Option<&Operation<'_>>,
) -> IndexMap<&'static str, String> {
    let mut found = IndexMap::new();
    let mut flag = |name: &'static str, evidence: String| {
        found.entry(name).or_insert_with(|| shorten(&one_line(&evidence), 160));
    };
    if entry.method == "DELETE" {
        flag("delete", "the method is DELETE".into());
    }
    let path = crate::text::without_variables(entry.path, "/");
    let tags = operation.map(|operation| operation.tags.join(" ")).unwrap_or_default();
    for (place, text) in [("path", path.as_str()), ("id", entry.id.as_deref().unwrap_or_default()), ("tags", &tags)] {
        for word in snake_case(text).split('_') {
            let marks = MARKS.iter().filter(|(_, marks)| marks.contains(&word.strip_suffix('s').unwrap_or(word)));
            marks
                .filter(|(name, _)| *name != "delete" || !entry.is_safe())
                .for_each(|(name, _)| flag(name, format!("`{word}` is in its {place}")));
        }
        if !entry.is_safe() && place != "tags" && snake_case(text).split('_').any(|word| word == "all") {
            flag("bulk", format!("it writes, and `all` is in its {place}"));
        }
    }
    let Some(operation) = operation else { return found };
    let (mut inputs, mut seen) = (Vec::new(), HashSet::new());
    for parameter in &operation.parameters {
        gather(document, parameter.shape.parameter_data_ref().name.clone(), &parameter.schema, &mut seen, &mut inputs);
    }
    for content in operation.body.iter().flat_map(|body| &body.content) {
        gather(document, "body".into(), &content.schema, &mut seen, &mut inputs);
        if ["application/octet-stream", "application/zip", "image/", "audio/", "video/"]
            .iter()
            .any(|kind| content.media_type.starts_with(kind))
        {
            flag("file_input", format!("its body is {}", content.media_type));
        }
    }
    let is_patch = inputs.iter().any(|(name, _)| name == "body.op");
    for (name, schema) in inputs {
        let (last, format) =
            (name.rsplit('.').next().unwrap_or_default(), schema["format"].as_str().unwrap_or_default());
        let is_text = !["boolean", "integer", "number"].iter().any(|kind| schema["type"] == *kind);
        let is_file = format == "binary" || schema["type"] == "file" || schema.get("contentMediaType").is_some();
        let is_id = snake_case(last).ends_with("_id");
        let is_records = (name == "body" && !is_patch)
            || entry.path.rsplit('/').next().is_some_and(|end| name == format!("body.{end}"));
        let is_many = schema["type"] == "array" && (is_records || snake_case(last).rsplit('_').next() == Some("ids"));
        let tests = [
            (
                "url_input",
                is_text
                    && ((looks_like(last) == Some(Kind::Url) && !is_id)
                        || format.starts_with("uri")
                        || format == "url"),
                "looks like a URL",
            ),
            ("file_input", is_file, "is a file"),
            (
                "credential",
                is_text && (looks_like(last) == Some(Kind::Credential) || format == "password"),
                "looks like a credential",
            ),
            ("bulk", is_many && !entry.is_safe(), "is a list of records"),
        ];
        tests
            .into_iter()
            .filter(|test| test.1)
            .for_each(|(kind, _, why)| flag(kind, format!("the input `{name}` {why}")));
    }
    found
}

/// Each input with its dotted name. A schema that is referred to twice is opened once.
fn gather<'d>(
    document: &'d Document<'_>,
    name: String,
    schema: &'d Value,
    seen: &mut HashSet<*const Value>,
    inputs: &mut Vec<(String, &'d Value)>,
) {
    let Ok(schema) = document.resolve(schema) else { return };
    if crate::spec::is_true(&schema["readOnly"]) {
        return;
    }
    inputs.push((name.clone(), schema));
    if name.matches('.').count() < 4 && seen.insert(schema) {
        let parts =
            ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|key| items(&schema[key])).chain(schema.get("items"));
        parts.for_each(|part| gather(document, name.clone(), part, seen, inputs));
        members(&schema["properties"])
            .for_each(|(key, field)| gather(document, format!("{name}.{key}"), field, seen, inputs));
    }
}
