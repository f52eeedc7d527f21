//! Holds a call until a person agrees. The wait happens between calls, so all rules are checked again after it.

use serde_json::{Value, json};

use super::{Call, Confirmed, Permitted, authorize::undecided, errors, write::digest};
use crate::{
    contract::{Confirm, ConfirmRoute, ErrorCode, Failure, Summary, new_id},
    observe::{Confirmation, Verdict},
    store::{Approval, Standing},
    text::{escape_invisible, one_line, shorten},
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
        match self.decide()? {
            Some(confirm) => Ok(Confirmed(permitted, Some(Box::pin(self.approval(confirm)).await?))),
            None => Ok(Confirmed(permitted, None)),
        }
    }

    async fn approval(&mut self, confirm: &Confirm) -> Result<String, Failure> {
        let (store, sealer, scope, arguments) =
            (self.store()?, &self.gateway.shared.sealer, self.scope(), self.arguments_without_key());
        let (binding, message) = (
            digest(&json!(["approval", scope, self.tool.name, self.tool.hash(), arguments])),
            self.wording(confirm, &arguments)?,
        );
        let new = Approval {
            id: new_id().replace('-', "")[..12].into(),
            caller: one_line(&self.caller.label(&self.gateway.catalog.identity)),
            tool: self.tool.name.clone(),
            question: message.clone(),
        };
        let (id, standing) = store.request_approval(&scope, &binding, new).await.map_err(errors::of_store)?;
        let may_ask = confirm.route == ConfirmRoute::Any;
        let answer = self.incoming.answer.as_ref().filter(|answer| {
            may_ask && sealer.open::<String>(&binding, &answer.state).is_some_and(|asked| asked == id)
        });
        let confirmation = match (standing, answer.and_then(|answer| answer.agreed)) {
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
                if may_ask && self.incoming.answer.is_none() {
                    self.question = Some(Question { message, state: sealer.seal(&binding, &id)? });
                }
                let message = format!(
                    "A person must confirm this call. Ask them to run `strait approve {id}`, then make the same call again."
                );
                Err(Failure::new(ErrorCode::ConfirmationRequired, message).detail("approval_id", id))
            }
        }
    }

    /// Each value is on one line, as JSON, so that no argument can pose as a part of the question.
    fn wording(&self, confirm: &Confirm, arguments: &Value) -> Result<String, Failure> {
        let summary = match &confirm.summary {
            Some(Summary::Computed(expr)) => Some(expr.value(|name| self.variable(name)).map_err(undecided)?),
            Some(Summary::Text(text)) => Some(text.as_str().into()),
            None => None,
        };
        let mut lines =
            vec![format!("Allow {} ({}) on {}?", self.tool.name, self.tool.risk, one_line(&self.gateway.catalog.name))];
        lines.extend(summary.map(|summary| shorten(&one_line(&crate::text::of_value(&summary)), 1_000)));
        lines.extend(arguments.as_object().into_iter().flatten().map(|(name, value)| format!("  {name}: {value}")));
        Ok(lines.iter().map(|line| escape_invisible(line)).collect::<Vec<_>>().join("\n"))
    }
}
