//! Records in the ledger how a write ended.

use super::{call::Call, conclude::fit_for_replay, exchange::Effect, patience::before_replying};
use crate::{
    contract::{Failure, Success},
    store::{Ending, Identity, Recorded},
};

/// The outcome as it was recorded, which is also what a replay gives.
pub async fn record_end(
    call: &Call<'_>,
    identity: &Identity,
    id: String,
    outcome: Result<Success, Failure>,
    effect: Effect,
) -> Result<Success, Failure> {
    let observed = call.journal.observation(outcome.is_ok());
    let recorded =
        Recorded { outcome: fit_for_replay(call, outcome), status: observed.status, observed_at: observed.at };
    let is_given = call.incoming.awaits_result();
    let ending = match effect {
        Effect::Happened => Ending::Done { result: serde_json::to_string(&recorded).unwrap_or_default(), is_given },
        Effect::Unknown => Ending::Unknown,
        Effect::None => Ending::Freed,
    };
    let store = call.store()?;
    before_replying(call, store.finish(identity, id.clone(), ending)).await;
    if effect == Effect::Happened && is_given && !call.incoming.awaits_result() {
        before_replying(call, store.finish(identity, id, Ending::NotGiven)).await;
    }
    recorded.outcome
}
