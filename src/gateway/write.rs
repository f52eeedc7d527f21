//! Makes a write happen at most once: recalls it, claims it, sends it, and records how it ended.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Call, Confirmed, Outcome, Stop, Valid, authorize::undecided, confirm, errors, shape};
use crate::{
    contract::{ErrorCode, Failure, IDEMPOTENCY_KEY, Source, Spend, Success, digest, new_id},
    observe::Event,
    store::{Claim, Earlier, Ending, Identity, Owner, Recorded, Refusal, Spending, Target},
    text::one_line,
    upstream::Request,
};

/// The claim is on disk, and this call alone may send the request.
pub struct Claimed {
    request: Request,
    write: Arc<Identity>,
    id: String,
}

/// A model that skims a replay would take it for a second write, so the envelope starts with this.
fn replay_notice(made: jiff::Timestamp) -> String {
    format!(
        "Nothing was sent: this is the result of the same call, made at {made:.0}. \
         To do it again, call with a new `idempotency_key`."
    )
}

/// The room that a notice takes in an envelope.
pub(super) fn notice_bytes(notice: &str) -> usize {
    r#""notice":"","#.len() + notice.len()
}

impl Call<'_> {
    /// Selections and processes share a store, so all in it is kept under the caller and the API.
    pub(super) fn owner(&self) -> Owner {
        let upstream = &self.gateway.catalog.upstream;
        Owner {
            caller_id: self.caller.id.clone(),
            facts: self.caller.lasting(),
            api_url: upstream.url.as_ref().map_or("", |url| url.as_str().trim_end_matches('/')).into(),
            holder: upstream.auth.as_ref().map(|auth| auth.holder()),
        }
    }

    pub(super) fn arguments_without_key(&self) -> Value {
        let mut arguments = self.facts.arguments.clone();
        arguments.as_object_mut().filter(|_| self.tool.risk.is_write()).map(|all| all.shift_remove(IDEMPOTENCY_KEY));
        arguments
    }

    pub(super) fn identity(&self) -> Identity {
        let (route, secrets) = (&self.tool.route, &self.gateway.catalog.upstream.fixed_secrets);
        let is_secret =
            |value: &Value| secrets.iter().any(|secret| value == secrecy::ExposeSecret::expose_secret(secret));
        // Two selections may give one name to tools that differ only in a fixed place.
        let fixed = route.fills.iter().filter_map(|fill| match &fill.source {
            Source::Fixed(value) if !is_secret(value) => Some((fill.place.to_string(), value.clone())),
            _ => None,
        });
        let base = route.base.as_ref().and_then(|base| Some(base.as_ref().ok()?.as_str()));
        Identity {
            owner: self.owner(),
            claims: self.tool.scoping_claims(),
            digest: digest(&json!([
                self.tool.name,
                self.tool.operation,
                base,
                fixed.collect::<Value>(),
                self.arguments_without_key()
            ])),
            key: self.facts.arguments.get(IDEMPOTENCY_KEY).map(digest),
            window: self.tool.idempotency.window,
        }
    }

    /// Ends a repeat before it meets a rule, a lookup or a question. A tool with none of them skips this: its claim
    /// detects the repeat.
    pub(super) async fn recall(&mut self, valid: &Valid) -> Result<(), Stop> {
        let is_guarded =
            self.tool.confirm.is_some() || !self.tool.policy.lookups.is_empty() || !self.tool.policy.allow.is_empty();
        let Some(write) = valid.write.as_ref().filter(|_| is_guarded) else { return Ok(()) };
        let earlier = tokio::time::timeout_at(self.deadline, Box::pin(self.store()?.recall(write.clone()))).await;
        earlier
            .unwrap_or(Err(sqlx::Error::PoolTimedOut))
            .map_err(errors::of_store)?
            .map_or(Ok(()), |earlier| Err(self.repeat(earlier)))
    }

    fn repeat(&mut self, earlier: Earlier) -> Stop {
        let (id, failure) = match earlier {
            Earlier::Conflict => {
                let message =
                    "This `idempotency_key` names a write with other arguments. Use a new key for a new write.";
                return Failure::new(ErrorCode::IdempotencyConflict, message).into();
            }
            Earlier::Running { id } => {
                let failure = Failure::new(
                    ErrorCode::InProgress,
                    "The same write is under way. Repeat this call to get its result.",
                );
                (id, failure.retry_after(Some(Duration::from_secs(1))))
            }
            Earlier::Unknown { id } => (id, errors::unknown_outcome()),
            Earlier::Done { id, result, made } => {
                (self.meta.write_id, self.meta.replayed) = (Some(id), true);
                self.notice = Some(replay_notice(made.unwrap_or_default()));
                // A write that a person settled has no result.
                let Ok::<Recorded, _>(recorded) = serde_json::from_str(&result) else {
                    return Stop::Replayed(Ok(Success::default()).into());
                };
                (self.meta.status, self.meta.observed_at) = (recorded.status, recorded.observed_at);
                return Stop::Replayed(recorded.outcome.into());
            }
        };
        self.meta.write_id = Some(id);
        failure.into()
    }

    pub(super) fn spending(&self, spend: &Spend) -> Result<Spending, Failure> {
        let amount = spend.amount.value(|name| self.variable(name)).map_err(undecided)?;
        // A negative amount would buy room under the limit.
        let amount = amount.as_f64().or_else(|| amount.as_str()?.parse().ok()).filter(|amount| *amount >= 0.0);
        let amount =
            amount.ok_or_else(|| undecided(format!("`{}` is not an amount of 0 or more", spend.amount.source())))?;
        let millionths = |amount: f64| ((amount * 1e6).round() as i64).max((amount > 0.0).into());
        match amount <= spend.limit.amount {
            true => Ok(Spending {
                amount: millionths(amount),
                limit: millionths(spend.limit.amount),
                period: spend.limit.period,
            }),
            false => Err(Failure::new(
                ErrorCode::PolicyDenied,
                format!("This alone passes the spending limit of {}.", spend.limit),
            )),
        }
    }

    pub(super) async fn claim(&mut self, Confirmed(permitted, approval): Confirmed) -> Result<Claimed, Stop> {
        let (id, write) = (new_id(), permitted.write.ok_or_else(|| Failure::internal("a read cannot be claimed"))?);
        let claim = Claim {
            identity: write.clone(),
            id: id.clone(),
            target: Target::new(&permitted.request.method, permitted.request.url.path()),
            caller: one_line(&self.caller.label(&self.gateway.catalog.identity)),
            tool: self.tool.name.clone(),
            arguments: self.line.arguments.as_ref().map_or("{}", |text| text.get()).into(),
            time_left: self.deadline.saturating_duration_since(Instant::now()),
            spend: self.tool.spend.as_ref().map(|spend| self.spending(spend)).transpose()?,
            approval,
        };
        // The claim is on disk before the first byte is sent: in the other order, a crash would let a retry write twice.
        match self.store()?.claim(claim).await.map_err(errors::of_store)? {
            Ok(()) => Ok(Claimed { request: permitted.request, write, id }),
            Err(Refusal::Earlier(earlier)) => Err(self.repeat(earlier)),
            Err(Refusal::ApprovalGone) => Err(confirm::used_up().into()),
            Err(Refusal::Overspent(left)) => {
                let limit = self.tool.spend.as_ref().map(|spend| spend.limit.to_string()).unwrap_or_default();
                let message =
                    format!("This would pass the spending limit of {limit}, of which {} is left.", left as f64 / 1e6);
                Err(Failure::new(ErrorCode::PolicyDenied, message).into())
            }
        }
    }

    pub(super) fn add_key(&self, request: &mut Request, key: &str) {
        request.headers.extend(self.tool.idempotency.header.clone().zip(key.parse().ok()));
    }

    pub(super) async fn write(&mut self, Claimed { mut request, write, id }: Claimed) -> Outcome {
        self.meta.write_id = Some(id.clone());
        self.add_key(&mut request, &id);
        let sent = match self.write_line(Event::Claimed) {
            Ok(()) => self.send(self.tool, &request).await,
            Err(cause) => {
                Err(Failure::new(ErrorCode::Internal, "The server cannot write its audit log, so nothing was sent.")
                    .because(cause))
            }
        };
        let has_happened = sent.as_ref().map_or_else(|failure| failure.code == ErrorCode::ResponseTooLarge, |_| true);
        let outcome = sent.and_then(|response| shape::answer(self.tool, &response, true, |_| Ok(true)));
        // Cut once, with room for what a replay adds, so that a replay gives the very same data.
        let added = notice_bytes(&replay_notice(jiff::Timestamp::UNIX_EPOCH)) + r#","replayed":true"#.len();
        let recorded = Recorded {
            outcome: self.fit(outcome, added),
            status: self.meta.status,
            observed_at: self.meta.observed_at,
        };
        let ending = match (has_happened, self.in_doubt) {
            (true, _) => Ending::Done {
                result: serde_json::to_string(&recorded).unwrap_or_default(),
                is_given: !self.incoming.cancel.is_cancelled(),
            },
            (false, true) => Ending::Unknown,
            (false, false) => Ending::Freed,
        };
        let store = self.store()?;
        if store.finish(&write, &id, &ending).await.is_err() && store.finish(&write, &id, &ending).await.is_err() {
            tracing::error!(write_id = id, "the write's end could not be recorded, so a repeat will find it unknown");
        }
        recorded.outcome
    }
}
