//! A confirmation as an elicitation: a form with one boolean.

use rmcp::{
    RoleServer,
    model::{
        CallToolRequestParams, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema,
        InputRequest, InputRequiredResult,
    },
    service::RequestContext,
};

use crate::gateway::{Question, Vote};

const NAME: &str = "confirm";
/// A handshake-era call stays open while its user thinks.
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(120);

pub fn can_ask(context: &RequestContext<RoleServer>) -> bool {
    context.client_capabilities().is_some_and(|can| can.elicitation.as_ref().is_some_and(|modes| modes.supports_form()))
}

fn form(message: String) -> Option<ElicitRequestParams> {
    let schema = serde_json::json!({"type": "object", "properties": {NAME: {"type": "boolean", "title": "Allow this call"}}, "required": [NAME]});
    let requested_schema: ElicitationSchema = serde_json::from_value(schema).ok()?;
    Some(ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema })
}

fn agreed(result: ElicitResult) -> Option<bool> {
    match result.action {
        ElicitationAction::Accept => result.content?.get(NAME)?.as_bool(),
        ElicitationAction::Decline => Some(false),
        _ => None,
    }
}

/// The result that makes a client of 2026-07-28 ask, and call again.
pub fn input_required(question: Question) -> Option<InputRequiredResult> {
    let request = InputRequest::Elicitation(ElicitRequest::new(form(question.message)?));
    Some(InputRequiredResult::new(Some([(NAME.into(), request)].into()), Some(question.state)))
}

/// The answer that such a client brings.
pub fn brought(request: &CallToolRequestParams) -> Option<Vote> {
    let given = request.input_responses.as_ref().and_then(|all| serde_json::from_value(all.get(NAME)?.clone()).ok());
    Some(Vote { state: request.request_state.clone()?, agreed: given.and_then(agreed) })
}

/// Asks a handshake-era client in the middle of its call. None if it gives no answer.
pub async fn ask(question: Question, context: &RequestContext<RoleServer>) -> Option<Vote> {
    let asked = context.peer.create_elicitation_with_timeout(form(question.message)?, Some(PATIENCE));
    Some(Vote { state: question.state, agreed: Some(agreed(context.ct.run_until_cancelled(asked).await?.ok()?)?) })
}
