//! What a call's failure says of its cause, and what many recorded calls say.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::check::{Blame, Check, Layer, is_stale};
use crate::{
    contract::{Catalog, ErrorCode},
    observe::{Code, Event, Line},
};

/// A kind of failure counts once it has hit this many of a tool's calls, and one in `ONE_IN`.
const LEAST: usize = 3;
const ONE_IN: usize = 4;

pub(super) fn blame(code: ErrorCode, status: Option<u16>) -> Blame {
    use {ErrorCode::*, Layer::*};
    match (code, status) {
        (Unauthenticated | Forbidden, _) => Blame::Only(Authorization),
        (PolicyDenied, _) => Blame::Likely(Authorization, &[ToolDesign]),
        (UpstreamUnavailable | OutcomeUnknown, Some(500)) => Blame::Likely(Upstream, &[SchemaMapping]),
        (UpstreamUnavailable | OutcomeUnknown | Timeout, _) => Blame::Only(Upstream),
        (RateLimited, _) => Blame::Likely(Upstream, &[ToolDesign]),
        (UpstreamRejected, _) => Blame::Likely(SchemaMapping, &[Spec]),
        (UpstreamContract, Some(300..400)) => Blame::AnyOf(&[Upstream, Authorization, Spec]),
        (UpstreamContract, _) => Blame::Likely(Spec, &[SchemaMapping, Upstream]),
        (ResponseTooLarge, _) => Blame::Only(OutputDesign),
        (InvalidArguments, _) => Blame::Likely(ToolDesign, &[SchemaMapping]),
        (Internal, _) => Blame::Likely(Store, &[]),
        // The record may be gone, or another's, or the path wrong.
        _ => Blame::AnyOf(&[SchemaMapping, Spec, Authorization, Upstream]),
    }
}

struct Symptom {
    blame: Blame,
    calls: usize,
    last: Timestamp,
}

/// The recorded calls of one tool.
#[derive(Default)]
struct History {
    calls: usize,
    symptoms: BTreeMap<String, Symptom>,
}

/// The recorded calls that still count: recent, and under today's contracts.
#[derive(Default)]
pub struct Recorded {
    tools: BTreeMap<String, History>,
    stale: usize,
}

fn symptom(line: &Line<'_>) -> Option<(String, Blame)> {
    use ErrorCode::*;
    let status = line.upstream.as_ref().and_then(|exchange| exchange.status);
    if let Some(Code::Failed(code)) = line.code {
        return match code {
            // A sound set-up gives these too.
            ConfirmationRequired | ConfirmationDeclined | IdempotencyConflict | InProgress | NotFound | Conflict => {
                None
            }
            RateLimited if status.is_none() => None,
            _ => Some((format!("ended in {code}"), blame(code, status))),
        };
    }
    let output = line.output.clone().unwrap_or_default();
    if output.contract > 0 {
        return Some(("had values of another type than the document's".into(), blame(UpstreamContract, status)));
    }
    (output.too_long > 0).then(|| ("were cut to fit".into(), Blame::Only(Layer::OutputDesign)))
}

impl Recorded {
    pub fn add(&mut self, catalog: &Catalog, line: &Line<'_>) {
        let is_ours = line.event == Event::Call && line.selection == catalog.name;
        let Some(tool) = catalog.tools.get(&*line.tool).filter(|_| is_ours) else { return };
        if is_stale(line.time) || tool.hash() != line.contract {
            self.stale += 1;
            return;
        }
        let History { calls, symptoms } = self.tools.entry(tool.name.clone()).or_default();
        *calls += 1;
        if let Some((name, blame)) = symptom(line) {
            let found = symptoms.entry(name).or_insert(Symptom { blame, calls: 0, last: line.time });
            found.calls += 1;
            found.last = found.last.max(line.time);
        }
    }

    pub fn checks(&self) -> Vec<Check> {
        let mut checks = Vec::new();
        for (tool, History { calls, symptoms }) in &self.tools {
            let name = format!("audit:{tool}");
            let earlier = checks.len();
            let is_frequent = |found: &Symptom| found.calls >= LEAST && found.calls * ONE_IN >= *calls;
            for (what, found) in symptoms.iter().filter(|(_, found)| is_frequent(found)) {
                // A past failure can suggest a layer, but cannot prove that it is at fault now.
                let blame = if let Blame::Only(layer) = found.blame { Blame::Likely(layer, &[]) } else { found.blame };
                // One good example says nothing of what models send, or of other callers and records.
                let retest = match blame {
                    Blame::Likely(Layer::Store, _) => Some("store".into()),
                    Blame::Likely(Layer::Upstream, _) | Blame::Likely(Layer::Authorization, []) => {
                        Some(format!("example:{tool}"))
                    }
                    _ => None,
                };
                let detail = format!("{} of {calls} recorded calls {what}", found.calls);
                checks.push(Check { time: found.last, retest, ..Check::failed(&name, blame, detail) });
            }
            if checks.len() == earlier {
                checks.push(Check::passed(name, format!("no kind of failure stands out in {calls} recorded calls")));
            }
        }
        if self.stale > 0 {
            let why =
                format!("{} recorded calls are stale: over a day old, or made under another contract", self.stale);
            checks.push(Check::skipped("audit", why));
        } else if self.tools.is_empty() {
            checks.push(Check::skipped("audit", "it has no call to these tools"));
        }
        checks
    }
}
