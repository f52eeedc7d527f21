//! What to do about a layer, in order, as far as the constraints allow.

use std::time::Duration;

use serde::Serialize;

use super::{
    case::{
        Authority::{self, *},
        Constraints,
        Grade::{self, Low, Medium},
    },
    check::{Layer, word},
};

/// One thing for a person to do, and what they should then see.
#[derive(Serialize)]
pub struct Remedy {
    pub action: String,
    pub risk: Grade,
    pub authority: Authority,
    pub expect: &'static str,
    /// Rough guesses, for the constraints.
    minutes: u64,
    downtime_minutes: u64,
    /// Why the plan ends here, with this action not to be taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<String>,
}

fn remedy(action: &str, risk: Grade, authority: Authority, minutes: u64, expect: &'static str) -> Remedy {
    Remedy { action: action.into(), risk, authority, expect, minutes, downtime_minutes: 0, stop: None }
}

fn look(action: &str, expect: &'static str) -> Remedy {
    remedy(action, Grade::None, ReadOnly, 5, expect)
}

fn edit(action: &str, expect: &'static str) -> Remedy {
    remedy(action, Low, Selection, 15, expect)
}

/// A table: for each layer, how to confirm the fault and then how to mend it.
fn remedies_for(layer: Layer) -> Vec<Remedy> {
    match layer {
        Layer::Spec => vec![
            look(
                "Run `strait update SELECTION --dry-run`, with the API's current document.",
                "the tools that the document's change touches, or none if the document itself is wrong",
            ),
            edit(
                "Restore the pinned file, or pin the current one with `strait update`. Correct a wrong document with an overlay.",
                "`strait check --live` passes",
            ),
        ],
        Layer::SchemaMapping => vec![
            look(
                "Run `strait check`, and compare `strait call SELECTION TOOL ARGS --dry-run` with a request that is known to work.",
                "a diagnostic, or the place where the requests differ",
            ),
            edit(
                "Correct the tool's `input`, `fixed`, `bind` or `output.from`.",
                "the dry run equals the good request",
            ),
        ],
        Layer::OutputDesign => vec![
            look(
                "Run `strait call` for the tool, and read its `data` and `omitted`.",
                "the fields that are missing, or that fill the budget",
            ),
            edit(
                "Choose `output.fields`, add `pagination`, or raise `output.max_bytes`.",
                "a result with the needed fields and no omission",
            ),
        ],
        Layer::ToolDesign => vec![
            look(
                "Read the lints of `strait check`, and the arguments of the refused calls in the audit log.",
                "the tools that are confused, or the argument that models get wrong",
            ),
            edit("Reword the tool's `description` and `not_for`, and add `examples`.", "`strait eval` scores higher"),
        ],
        Layer::Authorization => vec![
            look(
                "Check the credential's expiry and grants with its issuer, and the caller's claims against the tool's rules.",
                "which credential, grant or claim is missing",
            ),
            remedy(
                "Replace the credential, grant what is missing, or restore the issuer. A secret in a file is picked up at once; one in the environment needs a restart.",
                Medium,
                Operator,
                15,
                "the examples are no longer refused",
            ),
        ],
        Layer::Upstream => vec![
            look(
                "Check `upstream.url` and any proxy variable, such as HTTPS_PROXY, then the API's own status and certificate, from this host.",
                "the same failure without Strait, or a wrong address",
            ),
            remedy(
                "Correct the address or `upstream.tls`, or have the API's owner restore it.",
                Medium,
                Operator,
                30,
                "the API answers the examples",
            ),
        ],
        Layer::Store => vec![
            look("Check the store's address, its server or disk, and its permissions.", "why it cannot be opened"),
            Remedy {
                downtime_minutes: 1,
                ..remedy(
                    "Mend the store and restart. Do not start with an empty one: the ledger is what stops a repeated write.",
                    Grade::High,
                    Operator,
                    30,
                    "`strait ledger` lists the earlier writes",
                )
            },
        ],
        Layer::None => Vec::new(),
    }
}

fn remedies(layer: Layer, gaps: &[String]) -> Vec<Remedy> {
    if layer == Layer::None {
        let fill = |gap: &String| look(&format!("Get the missing evidence. {gap}"), "a check that passes or fails");
        return gaps.iter().map(fill).collect();
    }
    let mut remedies = remedies_for(layer);
    if remedies.iter().any(|remedy| remedy.authority == Selection) {
        let reload = "Review `strait diff`, run `strait lock`, and send the server SIGHUP.";
        remedies.push(remedy(reload, Medium, Selection, 10, "the log says `reloaded`"));
    }
    remedies.push(look("Run `strait doctor` again.", "the layer is `none`"));
    remedies
}

/// `minutes` is the work so far, including this remedy.
fn reason_to_stop(remedy: &Remedy, minutes: u64, limits: &Constraints) -> Option<String> {
    let exceeds =
        |minutes: u64, limit: Option<Duration>| limit.is_some_and(|limit| Duration::from_secs(minutes * 60) > limit);
    if let Some(held) = limits.authority.filter(|held| remedy.authority > *held) {
        return Some(format!(
            "it needs the authority `{}`, and the case gives `{}`",
            word(remedy.authority),
            word(held)
        ));
    }
    if let Some(most) = limits.risk.filter(|most| remedy.risk > *most) {
        return Some(format!("its risk is {}, and the case allows {}", word(remedy.risk), word(most)));
    }
    if exceeds(remedy.downtime_minutes, limits.downtime) {
        return Some("it needs more downtime than the case allows".into());
    }
    exceeds(minutes, limits.budget)
        .then(|| format!("it would bring the work to about {minutes} minutes, past the budget"))
}

pub fn plan(layer: Layer, gaps: &[String], limits: &Constraints) -> Vec<Remedy> {
    let mut plan = Vec::new();
    let mut minutes = 0;
    for mut remedy in remedies(layer, gaps) {
        minutes += remedy.minutes;
        remedy.stop = reason_to_stop(&remedy, minutes, limits);
        let stops = remedy.stop.is_some();
        plan.push(remedy);
        if stops {
            break;
        }
    }
    plan
}
