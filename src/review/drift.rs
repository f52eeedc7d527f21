//! Whether a selection still equals its lock, and its document the live one. Findings become its diagnostics.

use indexmap::IndexSet;

use super::{Diff, EVERY_TOOL, Lock, diff};
use crate::{
    author::load::SelectionFile,
    author::pin,
    contract::{Catalog, Dialect},
    selection::{At, Code, Severity, Site},
    text::sha256,
};

fn note(source: &mut SelectionFile, diff: &Diff, code: Code, what: &str, fix: &str) {
    for (tool, changes) in diff.by_tool() {
        let first: IndexSet<_> = changes.iter().map(|change| change.what.as_str()).collect();
        let more = if first.len() > 3 { format!("; and {} more", first.len() - 3) } else { String::new() };
        let first = Vec::from_iter(first.into_iter().take(3)).join("; ");
        let (at, name) = if tool == EVERY_TOOL {
            (At::top("name"), "the selection".into())
        } else {
            (At::top("tools").key(tool), format!("`{tool}`"))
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
    // The gate does not rest on the diff's having seen everything.
    if now != locked {
        let diff = diff(&locked, &now);
        if diff.changes.is_empty() {
            let fix = "run `strait lock`, and read its change in version control";
            refuse(source, "the lock is written differently now".into(), fix);
        }
        let fix = "review `strait diff`, then run `strait lock`";
        note(source, &diff, Code::LockMismatch, "differs from its lock", fix);
    }
    locked.format_note(&path)
}

fn refuse(source: &mut SelectionFile, message: String, fix: &str) {
    source.diagnostics.add_key(Code::LockMismatch, &At::top("name"), message, fix);
}

pub async fn check_live(source: &mut SelectionFile, catalog: &Catalog) {
    const UPDATE: &str = "run `strait update` to see the whole effect";
    let (Some((selection, _)), at) = (source.selection(), At::top("spec").key("url")) else { return };
    let Some(url) = selection.spec.url.as_deref().filter(|url| pin::web_address(url).is_some()) else {
        return source.diagnostics.add_key(
            Code::MissingKey,
            &at,
            "nothing says where the live document is",
            "add `spec.url`, with its HTTP or HTTPS address",
        );
    };
    let live = match pin::gather(url, None, selection.spec.auth.as_ref()).await {
        Ok(live) if sha256(&live.bytes).eq_ignore_ascii_case(selection.spec.sha256.trim()) => return,
        Ok(live) => live,
        Err(error) => {
            return source.diagnostics.add(
                Code::UnreadableFile,
                &at,
                format!("{error:#}"),
                "check `spec.url` and `spec.auth`",
            );
        }
    };
    let (mut trial, errors) = (source.on_trial(live.bytes), source.diagnostics.errors());
    if let Some(now) = trial.compile(Dialect::Mcp) {
        let diff = diff(&Lock::new(catalog, &source.text), &Lock::new(&now, &source.text));
        note(source, &diff, Code::LiveChange, "has changed in the live document", UPDATE);
    }
    for fault in trial.diagnostics.0.iter().filter(|each| each.code.severity() == Severity::Error) {
        let (Site::Key(place) | Site::Value(place) | Site::Part(place, _)) = &fault.site else { continue };
        let uses = |(name, tool): &(&String, &crate::selection::Tool)| match &place.0[..] {
            [block, own, ..] if block == "tools" => own == *name,
            [block, lookup, ..] if block == "lookups" => tool.lookups.contains(lookup),
            _ => true,
        };
        let tools: Vec<_> = selection.tools.iter().filter(uses).map(|(name, _)| format!("`{name}`")).collect();
        let message = format!("{} would not compile with the live document: {}", tools.join(", "), fault.message);
        source.diagnostics.push(Code::LiveChange, fault.site.clone(), message, UPDATE.into());
    }
    if source.diagnostics.errors() == errors {
        source.diagnostics.add(
            Code::LiveDrift,
            &at,
            "the live document has changed, though in nothing that the tools use",
            "`strait update` pins it",
        );
    }
}
