//! What to do about a layer, in order, as far as the constraints allow.

use std::time::Duration;

use serde::Serialize;

use super::{
    Layer,
    case::{
        Authority::{self, *},
        Constraints,
        Level::{self, Low, Medium},
    },
    word,
};

#[derive(Serialize)]
pub struct Action {
    pub action: String,
    pub risk: Level,
    pub authority: Authority,
    pub expect: &'static str,
    /// Rough guesses, for the constraints.
    minutes: u64,
    downtime_minutes: u64,
    /// Why the plan ends here, with this action not to be taken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<String>,
}

fn action(action: &str, (risk, authority, minutes): (Level, Authority, u64), expect: &'static str) -> Action {
    Action { action: action.into(), risk, authority, expect, minutes, downtime_minutes: 0, stop: None }
}

fn actions(layer: Layer, gaps: &[String]) -> Vec<Action> {
    let look = |text: &str, expect| action(text, (Level::None, ReadOnly, 5), expect);
    let edit = |text, expect| action(text, (Low, Selection, 15), expect);
    let mut actions = match layer {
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
            action(
                "Replace the credential, grant what is missing, or restore the issuer. A secret in a file is picked up at once; one in the environment needs a restart.",
                (Medium, Operator, 15),
                "the examples are no longer refused",
            ),
        ],
        Layer::Upstream => vec![
            look(
                "Check `upstream.url`, then the API's own status and certificate, from this host.",
                "the same failure without Strait, or a wrong address",
            ),
            action(
                "Correct the address or `upstream.tls`, or have the API's owner restore it.",
                (Medium, Operator, 30),
                "the API answers the examples",
            ),
        ],
        Layer::Store => vec![
            look("Check the store's address, its server or disk, and its permissions.", "why it cannot be opened"),
            Action {
                downtime_minutes: 1,
                ..action(
                    "Mend the store and restart. Do not start with an empty one: the ledger is what stops a repeated write.",
                    (Level::High, Operator, 30),
                    "`strait ledger` lists the earlier writes",
                )
            },
        ],
        Layer::None => {
            return gaps
                .iter()
                .map(|gap| look(&format!("Get the missing evidence. {gap}"), "a check that passes or fails"))
                .collect();
        }
    };
    if actions.iter().any(|action| action.authority == Selection) {
        actions.push(action(
            "Review `strait diff`, run `strait lock`, and send the server SIGHUP.",
            (Medium, Selection, 10),
            "the log says `reloaded`",
        ));
    }
    actions.push(look("Run `strait doctor` again.", "the layer is `none`"));
    actions
}

pub fn plan(layer: Layer, gaps: &[String], limits: &Constraints) -> Vec<Action> {
    let (mut plan, mut minutes) = (Vec::new(), 0);
    let passes =
        |minutes: u64, limit: Option<Duration>| limit.is_some_and(|limit| Duration::from_secs(minutes * 60) > limit);
    for mut action in actions(layer, gaps) {
        minutes += action.minutes;
        action.stop = match (limits.authority, limits.risk) {
            (Some(held), _) if action.authority > held => Some(format!(
                "it needs the authority `{}`, and the case gives `{}`",
                word(action.authority),
                word(held)
            )),
            (_, Some(most)) if action.risk > most => {
                Some(format!("its risk is {}, and the case allows {}", word(action.risk), word(most)))
            }
            _ if passes(action.downtime_minutes, limits.downtime) => {
                Some("it needs more downtime than the case allows".into())
            }
            _ if passes(minutes, limits.budget) => {
                Some(format!("it would bring the work to about {minutes} minutes, past the budget"))
            }
            _ => None,
        };
        let stops = action.stop.is_some();
        plan.push(action);
        if stops {
            break;
        }
    }
    plan
}
