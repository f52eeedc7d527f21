//! Gives each place of a route its value, and makes the request.

use std::borrow::Cow;

use serde_json::Value;

use super::{Call, position::Position};
use crate::{
    contract::{
        Choice, ErrorCode, Failure, Location, PagingStyle, Place, Problem, Route, Source, Steps, Tool, explain,
    },
    upstream::{Filled, Request, Unsendable, assemble},
};

impl Call<'_> {
    fn value<'v>(
        &'v self,
        source: &'v Source,
        place: &Place,
        position: Option<&'v Position>,
    ) -> Result<Option<Cow<'v, Value>>, Failure> {
        Ok(match source {
            Source::Argument(name) => self.facts.arguments.get(name).map(Cow::Borrowed),
            Source::Fixed(value) => Some(Cow::Borrowed(value)),
            Source::Bound(expr, check) => self.bound(expr, check, place)?.map(Cow::Owned),
            Source::Position => position.map(|position| &position.at).filter(|at| !at.is_null()).map(Cow::Borrowed),
            Source::Size => position.map(|position| Cow::Owned(position.size.into())),
            Source::AsText(inner) => self
                .value(inner, place, position)?
                .map(|value| if value.is_number() { Cow::Owned(value.to_string().into()) } else { value }),
        })
    }

    pub(super) fn encode(&self, tool: &Tool, position: Option<&Position>) -> Result<Request, Failure> {
        let (route, upstream) = (&tool.route, &self.gateway.catalog.upstream);
        let mut filled = Filled::with_capacity(route.fills.len());
        for fill in &route.fills {
            filled.extend(self.value(&fill.source, &fill.place, position)?.map(|value| (&fill.place, value)));
        }
        let body = assemble(&filled);
        for place in &route.reserved {
            if let (Place::Body(steps), Some(body), Some(name)) = (place, &body, route.argument_at(place))
                && steps.get(body).is_some()
            {
                return Err(Problem::refusal(vec![Problem::new(
                    name,
                    format!("cannot set `{steps}`, which is the server's to fill"),
                )]));
            }
        }
        for (steps, check) in route.body.iter().flat_map(|body| &body.checks) {
            let Some(part) = body.as_ref().and_then(|body| steps.get(body)) else { continue };
            let problems = explain::problems(check.validator(&tool.schemas)?, part, &check.schema);
            if !problems.is_empty() {
                return Err(Problem::refusal(
                    problems
                        .into_iter()
                        .map(|each| as_argument(route, steps, each, check.schema.choice.as_deref()))
                        .collect(),
                ));
            }
        }
        let base = route.base.as_ref().unwrap_or(&upstream.url).as_ref().map_err(Failure::internal)?;
        let credential = upstream.auth.as_ref().map(|auth| auth.place());
        let refusal = |Unsendable { place, problem }| match route.argument_behind(&place) {
            Some(name) => Problem::refusal(vec![Problem::new(name, problem)]),
            None => Failure::new(ErrorCode::PolicyDenied, "The server could not fill in this request.")
                .because(format!("`{place}` {problem}")),
        };
        let mut request = Request::encode(route, base, &filled, body.as_ref(), credential.as_ref()).map_err(refusal)?;
        if let (Some(PagingStyle::Link { .. }), Some(query)) =
            (tool.paging.as_ref().map(|paging| &paging.style), position.and_then(|at| at.at.as_str()))
        {
            follow(&mut request, query, &route.reserved);
        }
        Ok(request)
    }
}

/// Takes over a next link's query, but for the places that the server fills: a link cannot undo a binding.
fn follow(request: &mut Request, query: &str, reserved: &[Place]) {
    let stem = |name: &str| name.trim_end_matches("[]").to_lowercase();
    let is_reserved = |key: &str| {
        let covers = |name: &str| stem(key) == stem(name) || stem(key).starts_with(&format!("{}[", stem(name)));
        reserved.iter().any(|place| matches!(place, Place::Parameter(Location::Query, name) if covers(name)))
    };
    let taken: Vec<_> = url::form_urlencoded::parse(query.as_bytes()).filter(|(key, _)| !is_reserved(key)).collect();
    let is_replaced = |pair: &&str| {
        url::form_urlencoded::parse(pair.as_bytes()).any(|(own, _)| taken.iter().any(|(key, _)| *key == own))
    };
    let kept: Vec<_> =
        request.url.query().into_iter().flat_map(|query| query.split('&')).filter(|pair| !is_replaced(pair)).collect();
    let query = url::form_urlencoded::Serializer::new(kept.join("&")).extend_pairs(&taken).finish();
    request.url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
}

/// A fault in the assembled body, under the name of the argument that can mend it.
fn as_argument(route: &Route, outer: &Steps, found: Problem, choice: Option<&Choice>) -> Problem {
    let inner = if found.argument.is_empty() { Steps::default() } else { found.argument.parse().unwrap_or_default() };
    let place = Place::Body(Steps([&outer.0[..], &inner.0[..]].concat()));
    match (route.argument_at(&place), choice) {
        (Some(name), _) => Problem::new(name, format!("{}, along with the other fields given", found.problem)),
        (None, Some(choice)) => Problem::new(&place.to_string(), format!("{}. {choice}", found.problem)),
        (None, None) => Problem::new(&place.to_string(), found.problem),
    }
}
