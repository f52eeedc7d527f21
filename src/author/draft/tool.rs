//! Writes the YAML of a drafted tool, and checks that it compiles.

use serde::Deserialize;

use super::{
    guess::{description, draft_risk, tool_name},
    inputs::draft_inputs,
    paging::draft_paging,
};
use crate::{
    compile::{Candidate, Compiler, Survey, base_url, free_name, snake_case},
    contract::{CURSOR, FieldPath, IDEMPOTENCY_KEY, LIMIT, Output, Place, Risk, Schemas, Selector},
    selection,
    spec::{Entry, Operation},
    text::{one_line, shorten},
    yaml::{self, scalar},
};

/// A tool that is ready to be added to a selection.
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
    let Survey { operation, own_server, variants, choice, mut candidates, mut output } = survey;
    let risk = draft_risk(entry);
    let mut lines = vec![
        format!("operation: {}", scalar(compiler.index.name_of(entry))),
        format!("description: {}", scalar(&description(entry, &operation))),
    ];
    if operation.deprecated {
        lines.push("# The document marks this operation as deprecated.".into());
    }
    if risk.is_write() {
        lines.push(format!("risk: {risk}  # a cautious guess"));
    }
    if risk.is_guarded() {
        lines.push(format!("scopes: [\"{}\"]", scope(entry, &operation, name, risk)));
    }
    if let Some(server) = own_server {
        let url = own_url(server, &compiler.selection.upstream.url);
        lines.push(format!("url: {}  # its own server; it gets the same credential", scalar(&url)));
    }
    if let Some(first) = variants.first() {
        lines.push(format!(
            "# variant: {}  # one of: {}",
            scalar(first),
            one_line(&shorten(&variants.join(", "), 200))
        ));
    }
    let mut offered = Vec::new();
    if let Some(choice) = choice {
        lines.push(format!("# {}.", one_line(&shorten(&choice.to_string(), 200))));
        offered
            .extend(choice.groups.into_iter().flatten().map(|name| Place::Body(FieldPath(vec![Selector::Key(name)]))));
    }
    if risk.is_write() {
        let is_key = |each: &Candidate| each.slot.place == Place::header("idempotency-key");
        if candidates.iter().any(is_key) {
            candidates.retain(|each| !is_key(each));
            lines.push("idempotency: {header: Idempotency-Key}".into());
        }
        lines.extend(draft_inputs(&candidates, &offered, &[IDEMPOTENCY_KEY]));
    } else if let Some(paging) = draft_paging(compiler.schemas(), &candidates, &output, &operation) {
        candidates.retain(|candidate| !paging.places.contains(&candidate.slot.place));
        lines.extend(draft_inputs(&candidates, &offered, &[LIMIT, CURSOR]));
        lines.extend(paging.lines);
        output.from = Place::Body(paging.items);
    } else {
        lines.extend(draft_inputs(&candidates, &offered, &[]));
    }
    lines.extend(draft_output(compiler.schemas(), &output));
    format!("{name}:\n  {}\n", lines.join("\n  "))
}

/// Such as `orders:delete`. The first part is the operation's tag, or else the last literal segment of its path.
fn scope(entry: &Entry<'_, '_>, operation: &Operation<'_>, name: &str, risk: Risk) -> String {
    let segments = entry.path.rsplit('/').filter(|segment| !segment.contains('{'));
    let group = operation.tags.iter().copied().chain(segments).map(snake_case).find(|group| !group.is_empty());
    let action = if risk == Risk::Destructive { "delete" } else { "admin" };
    format!("{}:{action}", group.as_deref().unwrap_or(name))
}

/// The operation's own server as a whole URL. A relative one is resolved against `upstream.url`.
fn own_url(server: String, upstream: &str) -> String {
    if base_url(&server).is_ok() {
        return server;
    }
    let joined = base_url(upstream).ok().and_then(|base| base.join(&server).ok()).map(String::from);
    joined.filter(|url| base_url(url).is_ok()).unwrap_or_else(|| format!("{}/", upstream.trim_end_matches('/')))
}

fn draft_output(schemas: &Schemas, output: &Output) -> Vec<String> {
    let names = output.body(schemas).at(&output.data_path()).records().names();
    let as_path = |name: &str| one_line(&scalar(&FieldPath(vec![Selector::Key(name.into())]).to_string()));
    let paths: Vec<_> = names.into_iter().map(as_path).collect();
    let fields = format!("fields: [{}]", paths.join(", "));
    if output.from == Place::BODY {
        return if paths.is_empty() { Vec::new() } else { vec!["# output:".into(), format!("#   {fields}")] };
    }
    let mut lines = vec!["output:".into(), format!("  from: {}", scalar(&output.from.to_string()))];
    if !paths.is_empty() {
        lines.push(format!("  # {fields}"));
    }
    lines
}
