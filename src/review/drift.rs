//! Whether a selection still equals its lock, and its document the live one. Findings become its diagnostics.

use indexmap::IndexSet;

use super::{Diff, EVERY_TOOL, Lock, Usage, diff, lost_operations, notices};
use crate::{
    author::load::SelectionFile,
    author::pin,
    contract::{Catalog, Dialect},
    selection::{At, Code, Selection, Severity, Site},
    text::sha256,
};

/// Adds a diagnostic for each changed tool, which names its first three changes.
fn add_changes(source: &mut SelectionFile, catalog: &Catalog, diff: &Diff, code: Code, what: &str, fix: &str) {
    for (tool, changes) in diff.by_tool() {
        let distinct: IndexSet<_> = changes.iter().map(|change| change.what.as_str()).collect();
        let more = if distinct.len() > 3 { format!("; and {} more", distinct.len() - 3) } else { String::new() };
        let first = Vec::from_iter(distinct.into_iter().take(3)).join("; ");
        let (at, name) = if tool == EVERY_TOOL {
            (At::top("name"), "the selection".into())
        } else {
            (At::top("tools").key(tool.strip_prefix(&catalog.prefix).unwrap_or(tool)), format!("`{tool}`"))
        };
        source.diagnostics.add_key(code, &at, format!("{name} {what}: {first}{more}"), fix);
    }
}

/// Makes each difference from the lock an error. Returns a note to show if the lock has an older format.
pub fn check_locked(source: &mut SelectionFile, catalog: &Catalog) -> Option<String> {
    let path = Lock::path_of(&source.path);
    let locked = match Lock::read(&path) {
        Ok(Some(locked)) => locked,
        Ok(None) => {
            refuse(source, format!("there is no {}", path.display()), "run `strait lock`");
            return None;
        }
        Err(error) => {
            refuse(source, error.to_string(), "mend the lock");
            return None;
        }
    };
    let now = Lock::in_format(locked.format, catalog, &source.text);
    // The locks themselves are compared, so that a change which the diff misses is still refused.
    if now != locked {
        let diff = diff(&locked, &now);
        if diff.changes.is_empty() {
            let fix = "run `strait lock`, and read its change in version control";
            refuse(source, "the lock is written differently now".into(), fix);
        }
        let fix = "review `strait diff`, then run `strait lock`";
        add_changes(source, catalog, &diff, Code::LockMismatch, "differs from its lock", fix);
    }
    locked.format_note(&path)
}

fn refuse(source: &mut SelectionFile, message: String, fix: &str) {
    source.diagnostics.add_key(Code::LockMismatch, &At::top("name"), message, fix);
}

/// Fetches `spec.url`, and makes each change in it that affects a tool an error.
pub async fn check_live(source: &mut SelectionFile, catalog: &Catalog) {
    const UPDATE: &str = "run `strait update` to see the whole effect";
    let Some((selection, _)) = source.selection() else { return };
    let at = At::top("spec").key("url");
    let Some(url) = selection.spec.url.as_deref().filter(|url| pin::web_address(url).is_some()) else {
        let fix = "add `spec.url`, with its HTTP or HTTPS address";
        return source.diagnostics.add_key(Code::MissingKey, &at, "nothing says where the live document is", fix);
    };
    let live = match pin::gather(url, None, pin::Access::of(&selection)).await {
        Ok(live) if sha256(&live.bytes).eq_ignore_ascii_case(selection.spec.sha256.trim()) => return,
        Ok(live) => live,
        Err(error) => {
            let fix = "check `spec.url` and `spec.auth`";
            return source.diagnostics.add(Code::UnreadableFile, &at, format!("{error:#}"), fix);
        }
    };
    let errors_before = source.diagnostics.errors();
    let mut trial = source.on_trial(live.bytes);
    let old = source.with_compiler(Usage::new).unwrap_or_default();
    let mut news = Vec::new();
    if let Some(now) = trial.compile(Dialect::Mcp) {
        let now = Lock::new(&now, &source.text);
        let diff = diff(&Lock::new(catalog, &source.text), &now);
        add_changes(source, catalog, &diff, Code::LiveChange, "has changed in the live document", UPDATE);
        news = notices(&old, &trial.with_compiler(Usage::new).unwrap_or_default(), &now);
    }
    let lost = lost_operations(&old, &mut trial);
    for fault in trial.diagnostics.0.iter().filter(|each| each.code.severity() == Severity::Error) {
        let (Site::Key(place) | Site::Value(place) | Site::Part(place, _)) = &fault.site else { continue };
        let tools = tools_that_use(&selection, place).join(", ");
        let why = lost.iter().find(|lost| lost.at == *place).map_or(&fault.message, |lost| &lost.fate);
        let message = format!("{tools} would not compile with the live document: {why}");
        source.diagnostics.push(Code::LiveChange, fault.site.clone(), message, UPDATE.into());
    }
    for notice in &news {
        let message = format!("in the live document, {}", notice.what);
        source.diagnostics.add_key(Code::LiveDrift, &notice.at, message, UPDATE);
    }
    if source.diagnostics.errors() == errors_before && news.is_empty() {
        let message = "the live document has changed, though in nothing that the tools use";
        source.diagnostics.add(Code::LiveDrift, &at, message, "`strait update` pins it");
    }
}

/// The quoted names of the tools that depend on this part of the selection.
fn tools_that_use(selection: &Selection, place: &At) -> Vec<String> {
    let users = selection.tools.iter().filter(|(name, tool)| match &place.0[..] {
        [block, own, ..] if block == "tools" => own == *name,
        [block, lookup, ..] if block == "lookups" => tool.lookups.contains(lookup),
        _ => true,
    });
    users.map(|(name, _)| format!("`{name}`")).collect()
}
