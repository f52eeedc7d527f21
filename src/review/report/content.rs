//! What the report says, in any format.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    groups::{Group, groups},
    sheet::{Sheet, plain},
};
use crate::{
    author::load::SelectionFile,
    contract::{Auth, Catalog},
    review::{
        Accounted, Inventory, Lock, Status, inventory,
        tested::{self, Tested, Verdict},
    },
    selection::Spec,
    spec::items,
};

const FORMAT_VERSION: u32 = 1;
pub const STATUSES: [Status; 4] = [Status::Exposed, Status::Lookup, Status::Excluded, Status::Unreviewed];

/// All that the report holds. Its JSON form is the output of `strait report --json`.
#[derive(Serialize)]
pub struct Report {
    report: u32,
    pub(super) name: String,
    owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    prefix: String,
    /// The conditions under which each scope is granted.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    grants: BTreeMap<String, BTreeSet<String>>,
    pin: Value,
    /// `equal`, `differs` or `missing`.
    lock: &'static str,
    upstream: Value,
    #[serde(skip)]
    is_personal: bool,
    rate: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    files: Option<String>,
    pub(super) operations: Vec<Accounted>,
    /// The flagged and unreviewed operations, by the pattern that would exclude them.
    pub(super) groups: Vec<Group>,
    pub(super) tools: Vec<Sheet>,
    pub(super) warnings: Vec<Warning>,
    pub tests: Option<Vec<Tested>>,
    pub limits: Vec<String>,
    pub(super) rollback: [&'static str; 3],
}

/// A diagnostic of the selection.
#[derive(Serialize)]
pub struct Warning {
    pub code: String,
    pub line: usize,
    pub message: String,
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
        let warnings = warnings.collect();
        let lock = Lock::new(catalog, &source.text);
        let read = source.with_compiler(|compiler| {
            let inventory = inventory(&compiler);
            (pin_of(&compiler.selection.spec, &inventory), compiler.selection.owner.clone(), inventory)
        });
        let (pin, owner, Inventory { operations, unreadable, .. }) =
            read.context("the document changed while it was read")?;
        let unreadable = unreadable.iter().map(|why| format!("These operations could not be listed: {why}"));
        Ok(Self {
            report: FORMAT_VERSION,
            name: catalog.name.clone(),
            owner,
            instructions: catalog.instructions.clone(),
            prefix: catalog.prefix.clone(),
            grants: lock.grants.clone(),
            pin,
            lock: match Lock::read(&Lock::path_of(&source.path)) {
                Ok(None) => "missing",
                Ok(Some(locked)) if locked.fits(catalog, &source.text) => "equal",
                _ => "differs",
            },
            upstream: json!(lock.upstream),
            is_personal: catalog.upstream.auth.as_ref().is_some_and(Auth::is_personal),
            rate: json!(lock.rate),
            files: lock.files,
            groups: groups(&operations),
            tools: Sheet::of_all(catalog, &operations),
            operations,
            warnings,
            tests: None,
            limits: unreadable.chain(LIMITS.map(String::from)).collect(),
            rollback: ROLLBACK,
        })
    }

    pub(super) fn with(&self, status: Status) -> impl Iterator<Item = &Accounted> + Clone {
        self.operations.iter().filter(move |each| each.status == status)
    }

    /// The tools that write, or that Strait takes to. The highest risk is first.
    pub(super) fn writers(&self) -> Vec<&Sheet> {
        let mut writers =
            Vec::from_iter(self.tools.iter().filter(|tool| tool.risk.is_write() || tool.guessed_risk.is_some()));
        writers.sort_by_key(|tool| std::cmp::Reverse(tool.guessed_risk.unwrap_or(tool.risk)));
        writers
    }

    /// Who has each of the tool's scopes through a grant, beside those whose token has it.
    pub(super) fn who(&self, tool: &Sheet) -> Vec<String> {
        let scopes = items(&tool.contract["scopes"]).filter_map(Value::as_str);
        let grants = scopes.filter_map(|scope| self.grants.get_key_value(scope));
        let grants = grants
            .flat_map(|(scope, all)| all.iter().map(move |condition| format!("{scope} is granted if {condition}")));
        [tool.who()].into_iter().chain(grants).collect()
    }

    pub fn failed_tests(&self) -> usize {
        tested::count(self.tests.as_deref().unwrap_or_default(), Verdict::Failed)
    }

    /// The place, the code and the words of each warning, and then of each test that failed.
    pub(super) fn alarms(&self) -> Vec<[String; 3]> {
        let warnings =
            self.warnings.iter().map(|it| [format!("line {}", it.line), it.code.clone(), it.message.clone()]);
        let failures = self.tests.iter().flatten().filter(|case| case.verdict == Verdict::Failed).map(|case| {
            [
                case.tool.clone(),
                "failed test".into(),
                format!("{}; {}", case.title(), case.why.as_deref().unwrap_or_default()),
            ]
        });
        warnings.chain(failures).collect()
    }

    pub(super) fn headline(&self) -> String {
        let [exposed, lookups, excluded, unreviewed] = STATUSES.map(|status| self.with(status).count());
        let flagged = self.operations.iter().filter(|each| each.is_urgent()).count();
        let lookups = if lookups == 0 { String::new() } else { format!(" The server alone reads {lookups} more.") };
        format!(
            "The agent can reach {exposed} of {} operations.{lookups} Out of its reach are {excluded} excluded and {unreviewed} unreviewed, {flagged} of those flagged.",
            self.operations.len()
        )
    }

    pub(super) fn facts(&self) -> Vec<(&'static str, String)> {
        let Self { pin, upstream, .. } = self;
        let document = format!("{} {} ({})", plain(&pin["title"]), plain(&pin["version"]), plain(&pin["file"]));
        let credential =
            upstream["auth"].as_object().and_then(|auth| auth.keys().next()).map_or("none", String::as_str);
        let whose = if self.is_personal { ", each person's own, so the API checks what they may reach" } else { "" };
        let [rate, timeout, retries] = [&self.rate, &upstream["timeout"], &upstream["retries"]].map(plain);
        let mut facts = vec![
            ("Owner", self.owner.clone().unwrap_or("not named".into())),
            ("Document", document),
            ("SHA-256", plain(&pin["sha256"])),
        ];
        facts.extend(items(&pin["overlays"]).map(|hash| ("Overlay", plain(hash))));
        facts.extend(
            self.files.iter().map(|folder| ("Files", format!("a local caller may send and save files in {folder}"))),
        );
        facts.extend([
            ("Lock", self.lock.into()),
            ("API", format!("{} (credential: {credential}{whose})", plain(&upstream["url"]))),
            ("Limits", format!("{rate} for each caller; a call may take {timeout}, with {retries} retries")),
            ("Tests", self.tests.as_deref().map_or("not run".into(), tested::summary)),
        ]);
        facts.extend((!self.prefix.is_empty()).then(|| ("Prefix", self.prefix.clone())));
        for (scope, conditions) in &self.grants {
            facts.extend(conditions.iter().map(|condition| ("Grant", format!("{scope}, if {condition}"))));
        }
        facts.extend(self.instructions.clone().map(|text| ("Instructions", text)));
        facts
    }

    /// The tool, title and reason of each case that did not pass, failures first.
    pub(super) fn shortfalls(&self) -> Vec<[String; 3]> {
        let mut cases = Vec::from_iter(self.tests.iter().flatten());
        cases.sort_by_key(|case| case.verdict != Verdict::Failed);
        let mut rows = Vec::new();
        for case in cases {
            let Some(why) = &case.why else { continue };
            let verdict = if case.verdict == Verdict::Failed { "FAILED" } else { "not derived" };
            rows.push([case.tool.clone(), case.title(), format!("{verdict}: {why}")]);
        }
        rows
    }
}

fn pin_of(spec: &Spec, inventory: &Inventory) -> Value {
    let Inventory { title, version, .. } = inventory;
    let overlays: Vec<_> = spec.overlays.iter().map(|overlay| &overlay.sha256).collect();
    let file = spec.path.file_name().map(|name| name.display().to_string());
    json!({"title": title, "version": version, "file": file, "sha256": spec.sha256, "overlays": overlays})
}
