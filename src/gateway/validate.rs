//! The first stage: the checks that need only the arguments and the caller.

use serde_json::Value;

use super::{call::Call, encode::encode_main, pages::first_position};
use crate::{
    contract::{Arguments, CURSOR, ErrorCode, Failure},
    shape::Position,
    upstream::Request,
};

/// The contract has accepted the arguments.
pub struct Valid {
    /// None while it waits for a lookup to fill a place.
    pub request: Option<Request>,
    /// For a paged tool, the page to start at.
    pub position: Option<Position>,
    _proof: (),
}

pub fn validate(call: &mut Call<'_>, arguments: Arguments) -> Result<Valid, Failure> {
    check(call, arguments).inspect_err(|failure| call.journal.note_refusal(failure))
}

fn check(call: &mut Call<'_>, arguments: Arguments) -> Result<Valid, Failure> {
    let tool = call.tool;
    call.facts.arguments = tool.input.accept(&tool.schemas, arguments, call.gateway.shared.dialect)?.into();
    refuse_protected_text(call)?;
    refuse_missing_claims(call)?;
    let position = first_position(call)?;
    let waits_for_lookup = tool.plan.main.bindings().any(|expr| tool.plan.reads_lookup(expr));
    let request = if waits_for_lookup { None } else { Some(encode_main(call, position.as_ref())?) };
    Ok(Valid { request, position, _proof: () })
}

fn refuse_protected_text(call: &Call<'_>) -> Result<(), Failure> {
    let Some(arguments) = call.facts.arguments.as_object() else { return Ok(()) };
    for (name, value) in arguments {
        // A cursor is sealed, so any match in it would be by chance.
        if name == CURSOR && call.tool.plan.main.paging.is_some() {
            continue;
        }
        if let Some(protection) = call.tool.policy.protect.iter().find(|protection| protection.is_in_value(value)) {
            let message = format!("`{name}` holds protected data ({}). Leave that out.", protection.name);
            return Err(Failure::new(ErrorCode::PolicyDenied, message));
        }
    }
    Ok(())
}

/// Checked this early so that nothing is sent for a caller whose answer could never be let through.
fn refuse_missing_claims(call: &Call<'_>) -> Result<(), Failure> {
    for path in &call.tool.policy.needs {
        if path.get(&call.caller.facts).is_none_or(Value::is_null) {
            let message = format!("The server does not know this caller's `{path}`. Tell its operator.");
            return Err(Failure::new(ErrorCode::PolicyDenied, message));
        }
    }
    Ok(())
}
