//! One tool under test: finds a call that goes through, which the other cases then vary.

use std::sync::Arc;

use anyhow::{bail, ensure};

use super::{
    Outcome, Person, Rig, SHORT_TIMEOUT, SMALL_ANSWER, Seen, Session, Tested, line,
    sample::sample,
    underived,
    world::{Want, World, steps},
};
use crate::{
    contract::{Arguments, Catalog, Pick, Tool},
    gateway::Shared,
    text::fits,
};

pub struct Subject<'t> {
    pub tool: &'t Tool,
    rig: Rig,
    /// With a short time-out, and a low limit on answers.
    pub impatient: Rig,
    /// A call that goes through.
    good: Option<World<'t>>,
    pub cases: Vec<Tested>,
}

pub async fn test(tool: &Tool, mut catalog: Catalog, shared: &Arc<Shared>) -> anyhow::Result<Vec<Tested>> {
    catalog.upstream.timeout = SHORT_TIMEOUT * 15;
    let rig = Rig::new(catalog.clone(), shared, false).await?;
    (catalog.upstream.timeout, catalog.upstream.max_response_bytes) = (SHORT_TIMEOUT, SMALL_ANSWER);
    let impatient = Rig::new(catalog, shared, false).await?;
    let mut subject = Subject { tool, rig, impatient, good: None, cases: Vec::new() };
    subject.examples().await;
    subject.arguments().await;
    subject.guards().await;
    subject.faults().await;
    Ok(subject.cases)
}

impl<'t> Subject<'t> {
    pub fn note(&mut self, kind: &'static str, name: &str, outcome: Outcome) {
        self.cases.push(super::tested(&self.tool.name, kind, name, outcome));
    }

    pub fn good(&self) -> anyhow::Result<World<'t>> {
        self.good.clone().map_or_else(|| underived("it needs a call that goes through"), Ok)
    }

    /// For a case that is refused before any rule is checked.
    pub fn any_world(&self) -> World<'t> {
        self.good().unwrap_or_else(|_| World::new(self.tool, self.plain_arguments(0)))
    }

    pub async fn connect(&self, world: &World<'_>, person: Option<Person>) -> anyhow::Result<Session<'_>> {
        self.rig.connect(world.caller(), person).await
    }

    /// One call by a new caller, with any confirmation given.
    pub async fn call(&self, world: &World<'_>) -> anyhow::Result<Seen> {
        self.connect(world, Some(Person::Accept)).await?.call(self.tool, world.arguments(), world.answers()).await
    }

    fn plain_arguments(&self, full_levels: usize) -> Arguments {
        let mut arguments = sample(&self.tool.schemas, &self.tool.input.check.schema, full_levels)
            .as_object()
            .cloned()
            .unwrap_or_default();
        arguments.retain(|name, _| self.tool.input.check.schema.required.contains(name) || !self.is_own(name));
        arguments
    }

    /// Whether this is one of Strait's own arguments, which other cases cover.
    pub fn is_own(&self, name: &str) -> bool {
        use crate::contract::{CLEAR_FIELDS, CURSOR};
        (name == CURSOR && self.tool.plan.main.paging.is_some())
            || (name == CLEAR_FIELDS && self.tool.input.clears)
            || (name == crate::contract::IDEMPOTENCY_KEY && self.tool.risk.is_write())
    }

    async fn examples(&mut self) {
        for (position, example) in self.tool.input.examples.iter().enumerate() {
            let outcome = self.try_arguments(example.clone(), true).await;
            self.note("example", &format!("number {}", position + 1), outcome);
        }
        if self.good.is_none() {
            let mut outcome = self.try_arguments(self.plain_arguments(0), false).await;
            if outcome.is_err() && self.try_arguments(self.plain_arguments(1), false).await.is_ok() {
                outcome = Ok(());
            }
            self.note("example", "made from the schema", outcome);
        }
    }

    async fn try_arguments(&mut self, mut arguments: Arguments, is_owners: bool) -> Outcome {
        let tool = self.tool;
        for (name, value) in &tool.input.defaults {
            arguments.entry(name).or_insert(value.clone());
        }
        let mut world = World::new(tool, arguments);
        world.given.extend(is_owners.then(|| steps(["args"])));
        let mut goals = world.goals();
        // The condition may go either way, but it must be decidable.
        let asks = tool.policy.confirm.iter().flat_map(|confirm| &confirm.condition);
        goals.extend(asks.map(|expr| world.goal(expr, Want::Truth(false))).filter(|goal| world.value(goal).is_none()));
        if let Err(rule) = world.solve(&goals) {
            let is_decided = |goal: &super::world::Goal| {
                goal.expr.reads().iter().all(|read| read[0] == "args") && !world.meets(goal)
            };
            match goals.iter().find(|goal| is_owners && is_decided(goal)) {
                Some(goal) => bail!("`{}` refuses it", goal.expr.source()),
                None => {
                    return underived(format!(
                        "no caller and records were found for which `{rule}` lets it through; write a fixture"
                    ));
                }
            }
        }
        let seen = self.call(&world).await?;
        let is_inexact = |each: &crate::contract::Step| {
            each.output.answers.iter().any(|answer| answer.strict.is_some())
                || (each.name != tool.name && each.output.pick != Pick::All)
        };
        match seen.code() {
            "invalid_arguments" if !is_owners => return underived("made-up arguments do not fit; add an example"),
            "upstream_contract" | "policy_denied" if tool.plan.steps().any(is_inexact) => {
                return underived("made-up records do not fit; write a fixture");
            }
            _ => seen.expect("success")?,
        };
        ensure!(seen.requests.len() > world.own(), "the API was not called");
        for (request, each) in seen.requests.iter().zip(tool.plan.steps()) {
            let route = each.route.template.split(['?', '#']).next().unwrap_or_default();
            let route = crate::text::without_variables(route, "*");
            let path = percent_encoding::percent_decode_str(request.url.path()).decode_utf8_lossy();
            ensure!(
                request.method == each.route.method && fits(&format!("*{route}"), &path),
                "`{}` is not {}",
                line(request),
                each.operation
            );
        }
        world.given.clear();
        self.good.get_or_insert(world);
        Ok(())
    }
}
