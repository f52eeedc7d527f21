//! The reviewer's account of a selection, which is also its handoff record.

mod html;
mod markdown;
mod sarif;
mod sheet;

use anyhow::Context;
use serde::Serialize;
use serde_json::{Value, json};

use self::sheet::Sheet;
pub use self::{markdown::markdown_text, sarif::sarif};
use super::{
    Accounted, Inventory, Lock, Status, inventory,
    tested::{self, Tested},
};
use crate::{author::load::SelectionFile, contract::Catalog};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Report {
    report: u32,
    name: String,
    owner: Option<String>,
    pin: Value,
    /// `equal`, `differs` or `missing`.
    lock: &'static str,
    upstream: Value,
    rate: Value,
    operations: Vec<Accounted>,
    tools: Vec<Sheet>,
    warnings: Vec<Warning>,
    pub tests: Option<Vec<Tested>>,
    pub limits: Vec<String>,
    rollback: [&'static str; 3],
}

#[derive(Serialize)]
struct Warning {
    code: String,
    line: usize,
    message: String,
}

const LIMITS: [&str; 4] = [
    "Flags, and the risk of an operation that is not exposed, are guesses from names and schemas.",
    "The tests ran against a mock. They show what Strait sends and refuses, not what the API does.",
    "Strait cannot stop prompt injection: a model may misuse any call that is allowed here.",
    "A record can change between a lookup and the write that follows it. Only the API can refuse then.",
];

const ROLLBACK: [&str; 3] = [
    "To switch one tool off, give it `enabled: false`, lock that with --allow-breaking, and send the server SIGHUP.",
    "To undo a change, restore the earlier selection, document and lock from version control, and send SIGHUP.",
    "Neither undoes a write. `strait ledger` and the audit log list those that were made.",
];

impl Report {
    pub fn new(source: &mut SelectionFile, catalog: &Catalog) -> anyhow::Result<Self> {
        let warnings = source.located().into_iter().map(|each| Warning {
            code: each.code.to_string(),
            line: each.line,
            message: each.message.into(),
        });
        let (warnings, lock) = (warnings.collect(), Lock::new(catalog, &source.text));
        let read = source.with_compiler(|compiler| {
            let (Inventory { title, version, operations, unreadable }, spec) =
                (inventory(&compiler), &compiler.selection.spec);
            let overlays: Vec<_> = spec.overlays.iter().map(|overlay| &overlay.sha256).collect();
            let file = spec.path.file_name().map(|name| name.display().to_string());
            let pin =
                json!({"title": title, "version": version, "file": file, "sha256": spec.sha256, "overlays": overlays});
            (pin, compiler.selection.owner.clone(), operations, unreadable)
        });
        let (pin, owner, operations, unreadable) = read.context("the document changed while it was read")?;
        let unreadable = unreadable.iter().map(|why| format!("These operations could not be listed: {why}"));
        Ok(Self {
            report: FORMAT_VERSION,
            name: catalog.name.clone(),
            owner,
            pin,
            lock: match Lock::read(&Lock::path_of(&source.path)) {
                Ok(None) => "missing",
                Ok(Some(locked)) if locked.fits(catalog, &source.text) => "equal",
                _ => "differs",
            },
            upstream: json!(lock.upstream),
            rate: json!(lock.rate),
            operations,
            tools: catalog.tools.values().map(|tool| Sheet::new(tool)).collect(),
            warnings,
            tests: None,
            limits: unreadable.chain(LIMITS.map(String::from)).collect(),
            rollback: ROLLBACK,
        })
    }

    fn with(&self, status: Status) -> impl Iterator<Item = &Accounted> + Clone {
        self.operations.iter().filter(move |each| each.status == status)
    }

    fn headline(&self) -> String {
        let [exposed, lookups, excluded, unreviewed] = STATUSES.map(|status| self.with(status).count());
        let flagged = self.with(Status::Unreviewed).filter(|each| !each.flags.is_empty()).count();
        let lookups = if lookups == 0 { String::new() } else { format!(" The server alone reads {lookups} more.") };
        format!(
            "The agent can reach {exposed} of {} operations.{lookups} Out of its reach are {excluded} excluded and {unreviewed} unreviewed, {flagged} of those flagged.",
            self.operations.len()
        )
    }

    fn facts(&self) -> Vec<(&'static str, String)> {
        let (text, upstream) = (sheet::plain, &self.upstream);
        let credential =
            upstream["auth"].as_object().and_then(|auth| auth.keys().next()).map_or("none", String::as_str);
        let overlays = super::diff::list(&self.pin["overlays"]).iter().map(|hash| ("Overlay", text(hash)));
        let mut facts = vec![
            ("Owner", self.owner.clone().unwrap_or("not named".into())),
            (
                "Document",
                format!("{} {} ({})", text(&self.pin["title"]), text(&self.pin["version"]), text(&self.pin["file"])),
            ),
            ("SHA-256", text(&self.pin["sha256"])),
        ];
        facts.extend(overlays.chain([
            ("Lock", self.lock.into()),
            ("API", format!("{} (credential: {credential})", text(&upstream["url"]))),
            (
                "Limits",
                format!(
                    "{} for each caller; a call may take {}, with {} retries",
                    text(&self.rate),
                    text(&upstream["timeout"]),
                    text(&upstream["retries"])
                ),
            ),
            ("Tests", self.tests.as_deref().map_or("not run".into(), tested::summary)),
        ]));
        facts
    }

    /// The cases that did not pass, failures first.
    fn shortfalls(&self) -> Vec<[String; 3]> {
        let mut cases: Vec<_> =
            self.tests.iter().flatten().filter_map(|case| Some((case, case.why.as_ref()?))).collect();
        cases.sort_by_key(|(case, _)| case.verdict != tested::Verdict::Failed);
        let verdict = |case: &Tested| if case.verdict == tested::Verdict::Failed { "FAILED" } else { "not derived" };
        cases
            .into_iter()
            .map(|(case, why)| [case.tool.clone(), case.title(), format!("{}: {why}", verdict(case))])
            .collect()
    }
}

const STATUSES: [Status; 4] = [Status::Exposed, Status::Lookup, Status::Excluded, Status::Unreviewed];
