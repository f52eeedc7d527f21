//! Decides whether this caller may make this call. Whatever cannot be decided is refused.

use serde_json::Value;

use super::{Call, Permitted, Valid, errors, shape};
use crate::{
    contract::{Allow, CURSOR, Check, ErrorCode, Failure, Place, Tool, caller_paths, caller_paths_in},
    expr::Expr,
    observe::Decision,
};

fn denied(message: impl Into<String>) -> Failure {
    Failure::new(ErrorCode::PolicyDenied, message)
}

pub fn undecided(cause: String) -> Failure {
    denied("A rule of the server could not be checked for this call, so it is refused.").because(cause)
}

fn is_empty_collection(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(|fields| fields.is_empty())
}

fn holds_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(holds_null),
        Value::Object(fields) => fields.values().any(holds_null),
        _ => value.is_null(),
    }
}

impl Call<'_> {
    /// The checks that need nothing but the arguments and the caller.
    pub(super) fn screen(&self) -> Result<(), Failure> {
        for (name, value) in self
            .facts
            .arguments
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| self.tool.paging.is_none() || *name != CURSOR)
        {
            if let Some(protection) = self.tool.protect.iter().find(|protection| protection.is_in_value(value)) {
                return Err(denied(format!("`{name}` holds protected data ({}). Leave that out.", protection.name)));
            }
        }
        // Found now, so that nothing is sent for a caller whose answer could never be let through.
        match self.tool.needs.iter().find(|path| path.get(&self.caller.facts).is_none_or(Value::is_null)) {
            Some(path) => Err(denied(format!("The server does not know this caller's `{path}`. Tell its operator."))),
            None => Ok(()),
        }
    }

    pub(super) async fn authorize(&mut self, valid: Valid) -> Result<Permitted, Failure> {
        let policy = &self.tool.policy;
        self.allow_all(false)?;
        self.facts.lookups.clear();
        for lookup in &policy.lookups {
            let record = Box::pin(self.look_up(lookup)).await?;
            // A lookup that nothing reads is there only to find a record.
            let is_read = || self.tool.expressions().iter().any(|expr| expr.reads_variable(&lookup.name));
            if record.as_array().is_some_and(Vec::is_empty) && !is_read() {
                return Err(errors::not_found());
            }
            self.facts.lookups.insert(lookup.name.clone(), record);
        }
        (self.meta.status, self.meta.observed_at) = (None, None);
        self.allow_all(true)?;
        let request = match valid.request {
            Some(request) => request,
            None => self.encode(self.tool, valid.position.as_ref()).inspect(|request| self.note_request(request))?,
        };
        self.tool.spend.iter().try_for_each(|spend| self.spending(spend).map(drop))?;
        self.line.policy = Decision::Allowed;
        Ok(Permitted { request, position: valid.position, write: valid.write })
    }

    /// Checks the rules that read a lookup, or those that do not. The latter come first, and spare the API a request.
    pub(super) fn allow_all(&self, with_lookups: bool) -> Result<(), Failure> {
        let mut rules =
            self.tool.policy.allow.iter().filter(|rule| self.tool.reads_lookup(&rule.condition) == with_lookups);
        rules.try_for_each(|rule| self.allow(rule))
    }

    fn allow(&self, rule: &Allow) -> Result<(), Failure> {
        match self.holds(&rule.condition)? {
            true => Ok(()),
            false => Err(denied(rule.otherwise.as_deref().unwrap_or("A rule of the server does not allow this call."))),
        }
    }

    pub(super) fn holds(&self, condition: &Expr) -> Result<bool, Failure> {
        condition.holds(|name| self.variable(name)).map_err(undecided)
    }

    async fn look_up(&mut self, lookup: &Tool) -> Result<Value, Failure> {
        let request = self.encode(lookup, None)?;
        // The model did not make this request, and is told nothing of what the API said to it.
        let sent = self.send(lookup, &request).await;
        let answer = sent.and_then(|response| shape::answer(lookup, &response, false, |item| self.keeps(lookup, item)));
        answer.map(|success| success.data).map_err(|failure| Failure { details: Box::default(), ..failure })
    }

    pub(super) fn keeps(&self, tool: &Tool, item: &Value) -> Result<bool, Failure> {
        let holds =
            |condition: &Expr| condition.holds(|name| if name == "item" { Some(item) } else { self.variable(name) });
        tool.output.keep_if.as_ref().map_or(Ok(true), holds).map_err(undecided)
    }

    /// The value of a bound place, or none where its author wrote `null` in the branch that is taken.
    pub(super) fn bound(&self, expr: &Expr, check: &Check, place: &Place) -> Result<Option<Value>, Failure> {
        let refusal = || undecided(format!("`{}` gave a value that `{place}` does not take", expr.source()));
        let Some(value) = expr.binding(|name| self.variable(name)).map_err(undecided)? else {
            return if self.has_unexpected_null_claim(expr) { Err(refusal()) } else { Ok(None) };
        };
        let value = check.schema.types.coerce(&value);
        // An API reads an empty or missing tenant as every tenant.
        let is_empty = value == "" || is_empty_collection(&value);
        // A parameter has no spelling for these, so it would be left out.
        let would_vanish = place.location().is_some()
            && (holds_null(&value) || (is_empty_collection(&value) && self.tool.reads_lookup(expr)));
        match value.is_null()
            || would_vanish
            || (is_empty && expr.reads_variable("caller"))
            || !check.validator(&self.tool.schemas)?.is_valid(&value)
        {
            true => Err(refusal()),
            false => Ok(Some(value)),
        }
    }

    /// Whether a null claim may have chosen a branch, in an expression that never asks whether it is null.
    fn has_unexpected_null_claim(&self, expr: &Expr) -> bool {
        caller_paths([expr]).iter().any(|path| {
            path.get(&self.caller.facts).is_some_and(Value::is_null)
                && !caller_paths_in(&expr.compared_with_null()).contains(path)
        })
    }

    /// Makes another caller's record look just like one that does not exist.
    pub(super) fn conceal(&mut self, failure: Failure) -> Failure {
        let checks_ownership = self.tool.with_lookups().any(|each| each.output.keep_if.is_some());
        if failure.code != ErrorCode::NotFound || !checks_ownership {
            return failure;
        }
        // The log tells the two apart: here the API had the record.
        if self.meta.status.is_some_and(|status| status < 300) && failure.message == errors::NO_RECORD {
            self.line.policy = Decision::Denied;
        }
        (self.meta.status, self.meta.observed_at) = (Some(404), None);
        errors::not_found()
    }
}
