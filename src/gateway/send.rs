//! Makes a call's request, and sends it.

use std::borrow::Cow;

use tokio::time::Instant;

use super::{Confirmed, Gateway, Valid, errors};
use crate::{
    contract::{ErrorCode, Failure, Meta, Place, Problem, Route, Source, Steps, explain},
    upstream::{Filled, Request, Response, Unsendable, assemble},
};

impl Gateway {
    pub(super) fn encode(&self, valid: &Valid<'_>) -> Result<Request, Failure> {
        let (route, upstream) = (&valid.tool.route, &self.catalog.upstream);
        let value = |source| match source {
            &Source::Argument(ref name) => valid.arguments.get(name),
            Source::Fixed(value) => Some(value),
        };
        let filled: Filled<'_> =
            route.fills.iter().filter_map(|fill| Some((&fill.place, Cow::Borrowed(value(&fill.source)?)))).collect();
        let body = assemble(&filled);
        for (steps, check) in route.body.iter().flat_map(|body| &body.checks) {
            let Some(part) = body.as_ref().and_then(|body| steps.get(body)) else { continue };
            let problems = explain::problems(check.validator(&valid.tool.schemas)?, part, &check.schema);
            if !problems.is_empty() {
                return Err(Problem::refusal(
                    problems
                        .into_iter()
                        .map(|each| as_argument(route, steps, each, check.schema.note.as_deref()))
                        .collect(),
                ));
            }
        }
        let base = route.base.as_ref().unwrap_or(&upstream.url).as_ref().map_err(Failure::internal)?;
        let credential = upstream.auth.as_ref().map(|auth| auth.place());
        Request::encode(route, base, &filled, body.as_ref(), credential.as_ref()).map_err(
            |Unsendable { place, problem }| match route.argument_at(&place) {
                Some(name) => Problem::refusal(vec![Problem::new(name, problem)]),
                None => Failure::new(ErrorCode::PolicyDenied, "The server could not fill in this request.")
                    .because(format!("`{place}` {problem}")),
            },
        )
    }

    pub(super) async fn send(
        &self,
        call: &Confirmed<'_>,
        request: Request,
        deadline: Instant,
        meta: &mut Meta,
    ) -> Result<Response, Failure> {
        let is_write = call.0.tool.risk.is_write();
        let response = self.api.send(request, deadline).await.map_err(|fault| errors::of_fault(fault, is_write))?;
        (meta.status, meta.observed_at) =
            (Some(response.status.as_u16()), jiff::Timestamp::now().round(jiff::Unit::Second).ok());
        errors::of_status(&response, is_write).map_or(Ok(response), Err)
    }
}

/// A fault in the assembled body, under the name of the argument that can mend it.
fn as_argument(route: &Route, outer: &Steps, found: Problem, note: Option<&str>) -> Problem {
    let inner = if found.argument.is_empty() { Steps::default() } else { found.argument.parse().unwrap_or_default() };
    let place = Place::Body(Steps([&outer.0[..], &inner.0[..]].concat()));
    match (route.argument_at(&place), note) {
        (Some(name), _) => Problem::new(name, format!("{}, along with the other fields given", found.problem)),
        (None, Some(note)) => {
            Problem::new(&place.to_string(), format!("{}. {}", found.problem, note.trim_end_matches('.')))
        }
        (None, None) => Problem::new(&place.to_string(), found.problem),
    }
}
