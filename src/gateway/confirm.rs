//! Holds a call until a person agrees. The wait happens between calls, so all rules are checked again after it.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Call, Confirmed, Permitted, authorize::undecided, errors};
use crate::{
    contract::{Confirm, ConfirmRoute, ErrorCode, Failure, Source, Summary, digest, mask_spans, new_id},
    observe::{Confirmation, Verdict},
    store::{Approval, Standing, Terms},
    text::{escape_invisible, one_line, shorten},
    upstream::Request,
};

pub struct Question {
    pub message: String,
    /// What must come back with the answer.
    pub state: String,
}

#[derive(Clone)]
pub struct Answer {
    pub state: String,
    /// None if the person made no choice.
    pub agreed: Option<bool>,
}

/// What a client holds, sealed, between a question and its answer.
#[derive(Serialize, Deserialize)]
struct Asked {
    id: String,
    /// A hash of the question and the request.
    shown: String,
}

pub fn used_up() -> Failure {
    Failure::new(
        ErrorCode::ConfirmationRequired,
        "The confirmation has been used, or has expired. Make the call again to ask anew.",
    )
}

impl<'c> Call<'c> {
    pub(super) fn confirmation_needed(&self) -> Result<Option<&'c Confirm>, Failure> {
        let Some(confirm) = &self.tool.confirm else { return Ok(None) };
        Ok(confirm.condition.as_ref().map_or(Ok(true), |condition| self.holds(condition))?.then_some(confirm))
    }

    /// The last word on a permitted call: it is allowed, or needs this confirmation.
    pub(super) fn decide(&mut self) -> Result<Option<&'c Confirm>, Failure> {
        let confirm = self.confirmation_needed().inspect_err(|failure| self.note_refusal(failure))?;
        self.line.verdict = Some(if confirm.is_some() { Verdict::ASKS } else { Verdict::Allowed });
        Ok(confirm)
    }

    pub(super) async fn confirm(&mut self, permitted: Permitted) -> Result<Confirmed, Failure> {
        let Some(confirm) = self.decide()? else { return Ok(Confirmed(permitted, None)) };
        let approval = Box::pin(self.approval(confirm, &permitted.request)).await?;
        Ok(Confirmed(permitted, Some(approval)))
    }

    fn terms(&self, request: &Request) -> Terms {
        let owner = self.owner();
        let scope = digest(&json!([self.caller.identity(&self.gateway.catalog.identity), owner.api_url, owner.holder]));
        let call = digest(&json!(["approval", scope, self.tool.name, self.tool.hash(), self.arguments_without_key()]));
        Terms { scope, call, request: request.fingerprint() }
    }

    async fn approval(&mut self, confirm: &Confirm, request: &Request) -> Result<String, Failure> {
        let (store, sealer) = (self.store()?, &self.gateway.shared.sealer);
        let (terms, message) = (self.terms(request), self.wording(confirm)?);
        let (binding, shown) = (terms.call.clone(), digest(&json!([message, terms.request])));
        let new = Approval {
            id: new_id().replace('-', "")[..12].into(),
            caller: one_line(&self.caller.label(&self.gateway.catalog.identity)),
            tool: self.tool.name.clone(),
            question: message.clone(),
        };
        let (id, standing) = store.request_approval(terms, new).await.map_err(errors::of_store)?;

        let may_ask = confirm.route == ConfirmRoute::Any;
        let answer = self.incoming.answer.as_ref().filter(|_| may_ask);
        let asked = answer.and_then(|answer| sealer.open::<Asked>(&binding, &answer.state));
        let has_changed = asked.as_ref().is_some_and(|asked| asked.shown != shown);
        let agreed = match (asked, answer.and_then(|answer| answer.agreed)) {
            (Some(asked), agreed) if asked.id == id => agreed,
            // A no holds though the request has changed since. A yes does not.
            (Some(_), Some(false)) if has_changed => Some(false),
            _ => None,
        };
        let is_unasked = answer.is_none() || has_changed;
        let confirmation = match (standing, agreed) {
            (Standing::Declined, _) | (_, Some(false)) => Confirmation::Declined,
            (Standing::Approved, _) => Confirmation::Approved,
            (Standing::Pending, Some(true)) => Confirmation::Accepted,
            (Standing::Pending, None) => Confirmation::Pending,
        };
        self.line.confirmation = Some(confirmation);
        match confirmation {
            Confirmation::Approved | Confirmation::Accepted => Ok(id),
            Confirmation::Declined => {
                store.take_approval(&id).await.map_err(errors::of_store)?;
                Err(Failure::new(
                    ErrorCode::ConfirmationDeclined,
                    "A person declined this call. Do not make it again unless they ask.",
                ))
            }
            Confirmation::Pending => {
                if may_ask && is_unasked {
                    let state = sealer.seal(&binding, &Asked { id: id.clone(), shown })?;
                    self.question = Some(Question { message, state });
                }
                let message = format!(
                    "A person must confirm this call. Ask them to run `strait approve {id}`, then make the same call again."
                );
                Err(Failure::new(ErrorCode::ConfirmationRequired, message).detail("approval_id", id))
            }
        }
    }

    /// Each value is on one line, as JSON, so that no argument can pose as a part of the question.
    fn wording(&self, confirm: &Confirm) -> Result<String, Failure> {
        let summary = match &confirm.summary {
            Some(Summary::Computed(expr)) => Some(expr.value(|name| self.variable(name)).map_err(undecided)?),
            Some(Summary::Text(text)) => Some(text.as_str().into()),
            None => None,
        };
        let mut lines =
            vec![format!("Allow {} ({}) on {}?", self.tool.name, self.tool.risk, one_line(&self.gateway.catalog.name))];
        lines.extend(summary.map(|summary| shorten(&one_line(&crate::text::of_value(&summary)), 1_000)));
        let arguments = self.arguments_without_key();
        lines.extend(arguments.as_object().into_iter().flatten().map(|(name, value)| format!("  {name}: {value}")));
        lines.extend(self.looked_up_values()?);
        Ok(lines.iter().map(|line| escape_invisible(line)).collect::<Vec<_>>().join("\n"))
    }

    /// A line for each place that a lookup fills. The arguments do not show these, and they may change during the wait.
    fn looked_up_values(&self) -> Result<Vec<String>, Failure> {
        let mut lines = Vec::new();
        for fill in &self.tool.route.fills {
            if let Source::Bound(expr, check) = &fill.source
                && self.tool.reads_lookup(expr)
            {
                let value = self.bound(expr, check, &fill.place)?.unwrap_or_default().to_string();
                let protected = self.tool.protect.iter().flat_map(|protection| protection.spans(&value));
                let value = mask_spans(&value, protected.collect());
                lines.push(format!("  {} (looked up): {}", fill.place, shorten(&value, 1_000)));
            }
        }
        Ok(lines)
    }
}
