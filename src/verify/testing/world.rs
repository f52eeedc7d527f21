//! Makes up a caller and the API's records so that a tool's rules come out as a case needs.
//!
//! It is a small search: it sets what a rule reads to the values that the rule mentions, until all goals are met.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{mock::Answer, sample::sample};
use crate::{
    contract::{Arguments, Caller, Check, Dialect, FieldPath, Place, Schemas, Selector, Source, Step, Tool, new_id},
    expr::Expr,
    upstream::slot,
};

const MAX_MOVES: usize = 40;

#[derive(Clone)]
pub enum Want {
    Truth(bool),
    Fit(Arc<Check>),
    AmountUpTo(f64),
}

#[derive(Clone)]
pub struct Goal {
    pub expr: Expr,
    /// The position, among the lookups and then the tool, of the request whose `item` and `response` it reads.
    pub owner: usize,
    pub want: Want,
}

#[derive(Clone)]
pub struct World<'t> {
    pub tool: &'t Tool,
    /// `args`, `caller`, and `answers` with a `{status, headers, body}` for each request.
    pub facts: Value,
    /// What the search must leave alone.
    pub given: Vec<FieldPath>,
}

pub fn steps<'k>(keys: impl IntoIterator<Item = &'k str>) -> FieldPath {
    FieldPath(
        keys.into_iter().map(|key| key.parse().map_or_else(|_| Selector::Key(key.into()), Selector::Index)).collect(),
    )
}

fn answer(step: &Step) -> Value {
    let main = step.output.answers.first();
    let mut answer = json!({"status": main.map_or(200, |main| *main.statuses.start()), "headers": {}});
    match (main.and_then(|main| main.json), main.and_then(|main| main.other_types.first())) {
        (Some(id), _) => answer["body"] = sample(&step.schemas, &step.schemas[id], 4 + step.output.data_path().0.len()),
        (None, Some(other)) => {
            answer["headers"]["content-type"] = if other.contains('*') { "text/plain" } else { other }.into();
            answer["text"] = "sample".into();
        }
        (None, None) => {}
    }
    match &step.output.from {
        Place::Parameter(_, name) => answer["headers"][name.to_lowercase()] = "sample".into(),
        Place::Body(from) if answer["status"] != 204 && answer.get("text").is_none() => {
            let data = slot(&mut answer["body"], from);
            let is_unsaid = main.and_then(|main| main.json).is_none_or(|id| id == Schemas::ANY)
                || step.output.body(&step.schemas).at(from).types().is_any();
            if data.is_null() || (is_unsaid && data.is_string()) {
                *data = json!({"id": "sample"});
            }
            if step.paging.is_some() && !data.is_array() {
                *data = json!([data]);
            }
        }
        Place::Body(_) => {}
    }
    answer
}

impl<'t> World<'t> {
    pub fn new(tool: &'t Tool, arguments: Arguments) -> Self {
        let caller = json!({"subject": "tester", "scopes": tool.policy.scopes, "claims": {}});
        let facts =
            json!({"args": arguments, "caller": caller, "answers": tool.plan.steps().map(answer).collect::<Value>()});
        let mut world = Self { tool, facts, given: Vec::new() };
        for goal in
            world.goals().iter().filter(|goal| goal.expr.asked().iter().all(|read| !goal.expr.reads().contains(read)))
        {
            for read in goal.expr.reads().iter().filter(|read| read[0] != "args") {
                let place = world.place(goal.owner, read);
                if place.get(&world.facts).is_none() {
                    *slot(&mut world.facts, &place) = match &goal.want {
                        Want::Fit(check) if !check.schema.types.is_any() => sample(&tool.schemas, &check.schema, 0),
                        _ => "sample".into(),
                    };
                }
            }
        }
        world
    }

    /// With the arguments and the caller not to be changed. Claims that are null are made up.
    pub fn given(tool: &'t Tool, arguments: Arguments, caller: &Value) -> Self {
        let accepted = tool.input.accept(&tool.schemas, arguments.clone(), Dialect::Mcp);
        let mut world = Self::new(tool, accepted.unwrap_or(arguments));
        world.given.push(steps(["args"]));
        for (key, value) in crate::spec::members(caller).filter(|(_, value)| !value.is_null()) {
            world.facts["caller"][key] = value.clone();
            world.given.push(steps(["caller", key]));
        }
        world
    }

    pub fn give_answer(&mut self, position: usize, facts: Value) {
        self.facts["answers"][position] = facts;
        self.given.push(steps(["answers", &position.to_string()]));
    }

    /// The position of the tool's own request.
    pub fn own(&self) -> usize {
        self.tool.plan.lookups.len()
    }

    pub fn goal(&self, expr: &Expr, want: Want) -> Goal {
        Goal { expr: expr.clone(), owner: self.own(), want }
    }

    /// What must hold for a call to go through.
    pub fn goals(&self) -> Vec<Goal> {
        let mut goals = Vec::new();
        let mut add = |owner, expr: &Expr, want| goals.push(Goal { expr: expr.clone(), owner, want });
        for (owner, each) in self.tool.plan.steps().enumerate() {
            for fill in &each.route.fills {
                if let Source::Bound(expr, check) = &fill.source {
                    add(owner, expr, Want::Fit(check.clone()));
                }
            }
            each.output.keep_if.iter().for_each(|expr| add(owner, expr, Want::Truth(true)));
            each.errors.iter().for_each(|rule| add(owner, &rule.condition, Want::Truth(false)));
        }
        self.tool.policy.allow.iter().for_each(|rule| add(self.own(), &rule.condition, Want::Truth(true)));
        self.tool
            .policy
            .spend
            .iter()
            .for_each(|spend| add(self.own(), &spend.amount, Want::AmountUpTo(spend.limit.amount)));
        goals
    }

    /// Where a request's data is in the facts.
    pub fn data(&self, owner: usize) -> FieldPath {
        let from = self.tool.plan.steps().nth(owner).map(|each| each.output.data_path()).unwrap_or_default();
        FieldPath([steps(["answers", &owner.to_string(), "body"]).0, from.0].concat())
    }

    pub fn place(&self, owner: usize, read: &[String]) -> FieldPath {
        let lookup = self.tool.plan.lookups.iter().position(|lookup| lookup.name == read[0]);
        let root = match (read[0].as_str(), lookup) {
            (_, Some(lookup)) => self.data(lookup),
            ("item", _) if self.data(owner).get(&self.facts).is_some_and(Value::is_array) => {
                self.data(owner).child(Selector::Index(0))
            }
            ("item", _) => self.data(owner),
            ("response", _) => steps(["answers", &owner.to_string()]),
            (name, _) => steps([name]),
        };
        read[1..].iter().fold(root, |place, key| place.child(Selector::Key(key.clone())))
    }

    pub fn value(&self, goal: &Goal) -> Option<Value> {
        goal.expr.value(|name| self.place(goal.owner, &[name.into()]).get(&self.facts)).ok()
    }

    pub fn meets(&self, goal: &Goal) -> bool {
        self.value(goal).is_some_and(|value| match &goal.want {
            Want::Truth(truth) => value == *truth,
            Want::Fit(_) if value.is_null() => {
                goal.expr.binding(|name| self.place(goal.owner, &[name.into()]).get(&self.facts)) == Ok(None)
            }
            Want::Fit(check) => check
                .validator(&self.tool.schemas)
                .is_ok_and(|takes| takes.is_valid(&check.schema.types.coerce(&value))),
            Want::AmountUpTo(limit) => value
                .as_f64()
                .or_else(|| value.as_str()?.parse().ok())
                .is_some_and(|amount| (0.0..=*limit).contains(&amount)),
        })
    }

    /// Changes the facts until every goal is met. The fault is the source of a rule that could not be.
    pub fn solve(&mut self, goals: &[Goal]) -> Result<(), String> {
        let split = |goal: &Goal| match goal.want {
            Want::Truth(truth) => {
                goal.expr.parts(truth).into_iter().map(|expr| Goal { expr, ..goal.clone() }).collect()
            }
            _ => vec![goal.clone()],
        };
        let (goals, mut tried): (Vec<_>, _) = (goals.iter().flat_map(split).collect(), Vec::new());
        let mut stuck = Vec::new();
        for _ in 0..MAX_MOVES {
            let Some(at) = (0..goals.len()).find(|at| !stuck.contains(at) && !self.meets(&goals[*at])) else { break };
            let moves = self.moves(&goals[at]).into_iter().filter(|each| !tried.contains(each));
            let made = moves.map(|each| (self.with(&each), each)).filter(|(world, (place, _))| {
                world.meets(&goals[at]) && (place.0[0].key() != "args" || world.has_valid_arguments())
            });
            match made.min_by_key(|(world, _)| goals.iter().filter(|goal| !world.meets(goal)).count()) {
                Some((world, made)) => {
                    *self = world;
                    tried.push(made);
                }
                None => stuck.push(at),
            }
        }
        goals.iter().find(|goal| !self.meets(goal)).map_or(Ok(()), |goal| Err(goal.expr.source().into()))
    }

    pub fn has_valid_arguments(&self) -> bool {
        self.tool.input.accept(&self.tool.schemas, self.arguments(), Dialect::Mcp).is_ok()
    }

    fn with(&self, (place, value): &(FieldPath, Option<Value>)) -> Self {
        let mut world = self.clone();
        match (value, place.0.split_last()) {
            (Some(value), _) => *slot(&mut world.facts, place) = value.clone(),
            (None, Some((last, above))) => drop(
                slot(&mut world.facts, &FieldPath(above.into()))
                    .as_object_mut()
                    .map(|fields| fields.shift_remove(&last.key())),
            ),
            (None, None) => {}
        }
        world
    }

    /// The changes worth trying, those that keep a value's type first. None removes the value.
    fn moves(&self, goal: &Goal) -> Vec<(FieldPath, Option<Value>)> {
        let places: Vec<_> = goal.expr.reads().iter().map(|read| self.place(goal.owner, read)).collect();
        let mut known = goal.expr.literals();
        known.extend(places.iter().filter_map(|place| place.get(&self.facts).cloned()));
        known.extend(known.iter().filter_map(|value| value.get(0).cloned()).collect::<Vec<_>>());
        known.extend([json!("other"), json!(true), json!(false), json!(0), json!(1_000_000), json!([]), Value::Null]);
        if let Want::Fit(check) = &goal.want {
            known.push(sample(&self.tool.schemas, &check.schema, 0));
        }
        let is_free =
            |place: &&FieldPath| !self.given.iter().any(|given| place.starts_with(given) || given.starts_with(place));
        let mut moves = Vec::new();
        for place in places.iter().filter(is_free).filter(|place| place.0.len() > 1) {
            let now = place.get(&self.facts).unwrap_or(&Value::Null);
            let near = |value: &Value| match (value, now) {
                (Value::Number(number), _) => [0, 1, -1]
                    .map(|step| {
                        number.as_i64().map_or(json!(crate::contract::float(number) + step as f64), |whole| {
                            json!(whole.saturating_add(step))
                        })
                    })
                    .into(),
                (Value::String(text), Value::String(now)) => {
                    vec![json!(text), json!(format!("{now}{text}")), json!(format!("{text}{now}")), json!([text])]
                }
                (_, Value::Array(items)) => vec![value.clone(), items.iter().chain([value]).cloned().collect()],
                _ => vec![value.clone()],
            };
            moves.extend(known.iter().flat_map(near).map(Some).chain([None]).map(|value| (place.clone(), value)));
        }
        let kind = |value: Option<&Value>| value.map(std::mem::discriminant);
        moves.sort_by_key(|(place, value)| {
            let root = place.0[0].key();
            (kind(value.as_ref()) != kind(place.get(&self.facts)), root != "caller", root == "args")
        });
        moves
    }

    pub fn arguments(&self) -> Arguments {
        self.facts["args"].as_object().cloned().unwrap_or_default()
    }

    /// New to the ledger and the rates each time.
    pub fn caller(&self) -> Caller {
        let facts = &self.facts["caller"];
        let scopes = crate::spec::items(&facts["scopes"]).filter_map(Value::as_str).map(String::from).collect();
        let claims = facts["claims"].as_object().cloned().unwrap_or_default();
        Caller { id: new_id(), ..Caller::new(None, facts["subject"].as_str(), scopes, claims) }
    }

    pub fn answers(&self) -> Vec<Answer> {
        crate::spec::items(&self.facts["answers"]).map(Answer::from).collect()
    }
}
