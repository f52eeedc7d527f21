//! Weighs the checks. A culprit is named only where the evidence agrees on one.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use super::{
    case::{Case, Grade},
    check::{Blame, Check, Layer, Status, word},
    plan::{Remedy, plan},
};

/// All that `strait doctor` prints.
#[derive(Serialize)]
pub struct Report {
    doctor: u32,
    diagnosis: Diagnosis,
    plan: Vec<Remedy>,
    verification: Vec<Check>,
    handoff: Handoff,
}

#[derive(Serialize)]
struct Diagnosis {
    layer: Layer,
    confidence: Grade,
    summary: &'static str,
    evidence: Vec<Check>,
    alternatives: BTreeSet<Layer>,
}

#[derive(Serialize)]
struct Handoff {
    #[serde(skip_serializing_if = "Value::is_null")]
    context: Value,
    clean_evidence: Vec<String>,
    remaining_risks: Vec<String>,
    rollback_state: String,
}

/// Whether the checks that would show this old fault now all pass.
fn is_contradicted(check: &Check, all: &[Check]) -> bool {
    let covers =
        |name: &String, other: &Check| other.check == *name || (name.ends_with(':') && other.check.starts_with(name));
    let again = || all.iter().filter(|other| check.retest.as_ref().is_some_and(|name| covers(name, other)));
    again().any(|other| other.status == Status::Passed) && again().all(|other| other.status != Status::Failed)
}

fn diagnose(checks: &[Check]) -> Diagnosis {
    let with = |status| checks.iter().filter(move |check| check.status == status);
    let (mut sure, mut likely, mut alternatives) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    let mut has_contradiction = false;
    for check in with(Status::Failed) {
        let is_contradicted = is_contradicted(check, checks);
        has_contradiction |= is_contradicted;
        match check.blame {
            Some(Blame::Only(layer)) => {
                sure.insert(layer);
            }
            Some(Blame::Likely(layer, others)) => {
                if !is_contradicted {
                    likely.insert(layer);
                }
                alternatives.extend(others.iter().copied().chain([layer]));
            }
            Some(Blame::AnyOf(layers)) => alternatives.extend(layers),
            None => {}
        }
    }
    let has_reached_api = with(Status::Passed).any(|check| check.check.starts_with("example:"));
    let (layer, confidence, summary) = match (sure.first(), likely.first()) {
        (Some(layer), _) if sure.len() == 1 => {
            (*layer, Grade::High, "A check failed in a way that only this layer explains.")
        }
        (Some(layer), _) => (*layer, Grade::Medium, "Several layers have faults. Mend this one first."),
        (None, Some(layer)) if likely.len() == 1 => {
            (*layer, Grade::Medium, "The evidence points to this layer, and no check isolates it.")
        }
        (None, Some(_)) => (
            Layer::None,
            Grade::Low,
            "The evidence is contradictory: it points to several layers, and no check isolates one.",
        ),
        _ if has_contradiction => {
            (Layer::None, Grade::Low, "The evidence is contradictory: what failed earlier passes now.")
        }
        _ if !alternatives.is_empty() => {
            (Layer::None, Grade::Low, "A check failed, and the evidence that would tell its cause is missing.")
        }
        _ if !has_reached_api => {
            (Layer::None, Grade::Low, "No check failed, but evidence is missing: no example reached the API.")
        }
        _ if with(Status::Skipped).next().is_some() => {
            (Layer::None, Grade::Medium, "No check failed. Some evidence is missing or stale.")
        }
        _ => (Layer::None, Grade::High, "Every check passed."),
    };
    alternatives.extend(sure);
    alternatives.remove(&layer);
    let mut evidence: Vec<_> = with(Status::Failed).cloned().collect();
    if layer == Layer::None {
        evidence.extend(with(Status::Skipped).chain(with(Status::Passed)).cloned());
    }
    Diagnosis { layer, confidence, summary, evidence, alternatives }
}

/// Whether the checks that the case names under `success` all passed.
fn success_check(name: &str, checks: &[Check]) -> Check {
    let title = format!("success:{name}");
    let named = || checks.iter().filter(|check| check.check == name || check.check.split(':').next() == Some(name));
    let was = match named().find(|check| check.status != Status::Passed) {
        Some(check) => format!("it was {}", word(check.status)),
        None if named().next().is_none() => "no such check was made".into(),
        None => return Check::passed(title, "as the case needs"),
    };
    Check::new(title, Status::Failed, format!("the case needs it to pass, and {was}"))
}

fn lines_with(status: Status, checks: &[Check]) -> Vec<String> {
    let found = checks.iter().filter(|check| check.status == status);
    found.map(|check| format!("{}: {}", check.check, check.detail)).collect()
}

fn any_failed(checks: &[Check]) -> bool {
    checks.iter().any(|check| check.status == Status::Failed)
}

impl Report {
    pub fn new(mut checks: Vec<Check>, case: Case, rollback_state: String) -> Self {
        checks.extend(case.checks());
        let mut diagnosis = diagnose(&checks);
        let asked_for: Vec<_> = case.success.iter().map(|name| success_check(name, &checks)).collect();
        if any_failed(&asked_for) && !any_failed(&checks) {
            diagnosis.confidence = Grade::Low;
            diagnosis.summary = "Evidence that the case asks for is missing.";
        }
        checks.extend(asked_for);
        let passed = lines_with(Status::Passed, &checks);
        let failed = lines_with(Status::Failed, &checks);
        let skipped = lines_with(Status::Skipped, &checks);
        let gaps = if diagnosis.confidence == Grade::Low { [&failed[..], &skipped].concat() } else { Vec::new() };
        let unchecked = skipped.iter().map(|line| format!("not checked: {line}"));
        let remaining_risks = failed.into_iter().chain(unchecked).chain(["No write was tried.".into()]).collect();
        Self {
            doctor: 1,
            plan: plan(diagnosis.layer, &gaps, &case.constraints),
            handoff: Handoff { context: case.context, clean_evidence: passed, remaining_risks, rollback_state },
            diagnosis,
            verification: checks,
        }
    }

    pub fn has_fault(&self) -> bool {
        any_failed(&self.verification)
    }

    pub fn text(&self) -> String {
        let Diagnosis { layer, confidence, summary, alternatives, .. } = &self.diagnosis;
        let check = |check: &Check| format!("{:8}{}: {}", word(check.status), check.check, check.detail);
        let mut lines: Vec<_> = self.verification.iter().map(check).collect();
        lines.push(format!("\nLayer at fault: {}, with {} confidence. {summary}", word(layer), word(confidence)));
        if !alternatives.is_empty() {
            lines.push(format!("It may also be: {}.", Vec::from_iter(alternatives.iter().map(word)).join(", ")));
        }
        for (position, Remedy { action, risk, expect, stop, .. }) in self.plan.iter().enumerate() {
            lines.push(format!("\n{}. {action}\n   Risk: {}. Expect: {expect}.", position + 1, word(risk)));
            if let Some(why) = stop {
                lines.push(format!("   Stop before this step: {why}."));
            }
        }
        lines.push(format!("\n{}", self.handoff.rollback_state));
        lines.join("\n")
    }
}
