//! Random histories of writes, retries, keys, cancels, overlaps, restarts and edits, against a model of the rule for
//! repeats. Each history follows from its seed, and a failure prints its steps.

mod model;

use std::{
    collections::{HashMap, HashSet},
    mem::discriminant,
    sync::{Mutex, mpsc},
};

use fastrand::Rng;
use rmcp::{RoleClient, service::RequestHandle};
use serde_json::{Value, json};

use self::model::{Action, Call, Expected, Fate, Model, SPENDING_LIMIT, TIMEOUT_MINUTES, WINDOW_MINUTES};
use crate::support::{
    Agent, Answer, Store,
    desk::{Desk, MINUTE},
    eventually,
};

const SEEDS: u64 = 8;
const STEPS: usize = 70;
/// No multiple of it is the timeout or the window, so the seconds that the test itself takes decide nothing.
const LEAP_MINUTES: u32 = 7;

const ACTIONS: [Action; 6] = [
    Action::Open { title: "A" },
    Action::Open { title: "B" },
    Action::Edit { id: "t1", state: "open" },
    Action::Edit { id: "t1", state: "closed" },
    Action::Edit { id: "t2", state: "closed" },
    Action::Remove { id: "t1" },
];
const CALLER: [&str; 6] = ["--subject", "ann", "--claim", "tenant=acme", "--claim", "region=eu"];

/// One of the selections that differ only in ways that must not change which calls are repeats.
fn selection(random: &mut Rng) -> String {
    let mut maybe = |text: &'static str| if random.bool() { text } else { "" };
    let (tenant, region) = ("header.X-Tenant: caller.claims.tenant", "header.X-Region: caller.claims.region");
    let write = format!("risk: write_internal, other_inputs: expose, idempotency: {{window: {WINDOW_MINUTES}m}}");
    format!(
        "
        upstream: {{url: '${{API_URL}}', timeout: {TIMEOUT_MINUTES}m, bind: {{{}}}}}
        allow: [{}]
        tools:
          read: {{operation: getTicket, description: Read., bind: {{{}}}}}
          edit: {{operation: editTicket, description: Edit., {write}, bind: {{{}}}}}
          remove: {{operation: deleteTicket, description: Remove., {write}}}
          open: {{operation: openTicket, description: Open., {write}, spend: {{amount: 1, limit: {SPENDING_LIMIT}/day}}}}",
        maybe(tenant),
        maybe("{if: caller.subject != ''}"),
        maybe(region),
        maybe(region),
    )
}

fn tool_and_arguments(call: Call) -> (&'static str, Value) {
    let (tool, mut arguments) = match call.action {
        Action::Open { title } => ("open", json!({"title": title})),
        Action::Edit { id, state } => ("edit", json!({"id": id, "state": state})),
        Action::Remove { id } => ("remove", json!({"id": id})),
    };
    arguments["idempotency_key"] = json!(call.key);
    (tool, arguments)
}

/// A write that has reached the API, which has yet to answer.
struct Out {
    number: usize,
    answer: mpsc::Sender<Answer>,
    /// None once the client has cancelled it.
    call: Option<RequestHandle<RoleClient>>,
}

struct History {
    desk: Desk,
    agent: Agent,
    model: Model,
    random: Rng,
    out: Vec<Out>,
    write_ids: HashMap<usize, String>,
    last_call: Call,
}

impl History {
    async fn start(store: Store, seed: u64) -> Self {
        println!("seed {seed}, on {}", store.kind());
        let mut random = Rng::with_seed(seed);
        let desk = Desk::new(store, &selection(&mut random));
        let agent = desk.agent_with(&CALLER).await;
        let last_call = Call { action: ACTIONS[0], key: None };
        Self { desk, agent, model: Model::default(), random, out: Vec::new(), write_ids: HashMap::new(), last_call }
    }

    /// What the model expected, if the step was a call.
    async fn step(&mut self) -> Option<Expected> {
        match self.random.u8(..100) {
            0..50 => return Some(self.call().await),
            50..82 => self.answer().await,
            82..88 => self.cancel().await,
            88..92 => self.leap(),
            92..95 => self.settle(),
            95..98 => self.edit().await,
            _ => self.restart().await,
        }
        None
    }

    async fn call(&mut self) -> Expected {
        if self.random.u8(..4) > 0 {
            let key = self.random.choice(["k1", "k2", "k3", "k4"]).filter(|_| self.random.u8(..4) == 0);
            self.last_call = Call { action: self.random.choice(ACTIONS).unwrap(), key };
        }
        let (call, expected) = (self.last_call, self.model.call(self.last_call));
        println!("{call:?} should be {expected:?}");
        let (code, earlier) = match expected {
            Expected::Sent(number) => {
                self.send(call, number).await;
                return expected;
            }
            Expected::Replay(number) => (Value::Null, Some(number)),
            Expected::InProgress(number) => (json!("in_progress"), Some(number)),
            Expected::Unknown(number) => (json!("outcome_unknown"), Some(number)),
            Expected::Conflict => (json!("idempotency_conflict"), None),
            Expected::Overspent => (json!("policy_denied"), None),
        };
        let (tool, arguments) = tool_and_arguments(call);
        let envelope = self.agent.call(tool, arguments).await.envelope;
        self.desk.api.assert_untouched();
        assert_eq!(envelope["error"]["code"], code, "{envelope}");
        assert_eq!(envelope["meta"]["write_id"], json!(earlier.map(|number| &self.write_ids[&number])));
        expected
    }

    async fn send(&mut self, call: Call, number: usize) {
        let (answer, answers) = mpsc::channel();
        let answers = Mutex::new(answers);
        self.desk.api.script(move |_| answers.lock().unwrap().recv().unwrap_or_else(|_| Answer::hang_up()));
        let (tool, arguments) = tool_and_arguments(call);
        let mut handle = self.agent.begin(tool, arguments).await;
        tokio::select! {
            request = self.desk.api.next_request() => assert_eq!(request.line(), call.action.request()),
            result = &mut handle.rx => panic!("nothing was sent: {result:?}"),
        }
        self.desk.reset();
        let claimed = self.desk.audit().into_iter().rfind(|line| line["event"] == "claimed").unwrap();
        self.write_ids.insert(number, claimed["write_id"].as_str().unwrap().into());
        self.out.push(Out { number, answer, call: Some(handle) });
    }

    async fn answer(&mut self) {
        let Some(position) = self.random.choice(0..self.out.len()) else { return };
        let Out { number, answer, call } = self.out.remove(position);
        let (fate, given) = match self.random.u8(..10) {
            0 => (Fate::Refused, Answer::empty(409)),
            1 => (Fate::ReplyLost, Answer::hang_up()),
            _ => (Fate::Done, Answer::json(json!({"serial": number}))),
        };
        println!("write {number} ends: {fate:?}");
        self.model.end(number, fate, call.is_none());
        answer.send(given).unwrap();
        match call {
            Some(call) => drop(call.await_response().await.unwrap()),
            None => {
                let id = &self.write_ids[&number];
                let running = format!("SELECT count(*) FROM strait_writes WHERE id = '{id}' AND state = 'running'");
                eventually("the write's end", || (self.desk.store.number(&running) == 0).then_some(())).await;
            }
        }
    }

    async fn cancel(&mut self) {
        let Some(out) = self.out.iter_mut().find(|out| out.call.is_some()) else { return };
        println!("write {} is cancelled", out.number);
        out.call.take().unwrap().cancel(None).await.unwrap();
        // Its answer shows that the server has read the cancellation.
        self.agent.call("read", json!({"id": "t1"})).await.data();
        self.desk.api.take_one();
    }

    fn leap(&mut self) {
        let minutes = LEAP_MINUTES * self.random.u32(1..=5);
        println!("{minutes} minutes pass");
        self.model.minute += minutes;
        self.desk.store.pass(minutes * MINUTE);
    }

    fn settle(&mut self) {
        let Some(number) = self.random.choice(self.model.lost_replies()) else { return };
        let (fate, finding) = if self.random.bool() { (Fate::Done, "done") } else { (Fate::Refused, "not-done") };
        println!("write {number} is settled as {finding}");
        self.desk.project.run(&["ledger", "--settle", &self.write_ids[&number], "--as", finding]).exits(0);
        // As after a cancel, the caller has not seen the result.
        self.model.end(number, fate, true);
    }

    async fn edit(&mut self) {
        println!("the selection is edited");
        self.desk.project.select(&selection(&mut self.random));
        self.agent.reload().await;
        assert!(!self.agent.log().contains("reload failed"));
    }

    async fn restart(&mut self) {
        println!("the server is killed");
        self.agent.kill();
        self.out.clear();
        self.agent = self.desk.agent_with(&CALLER).await;
    }
}

#[tokio::test]
async fn random_histories_follow_the_rule_for_repeats() {
    let mut kinds_seen = HashSet::new();
    for seed in 0..SEEDS {
        for store in Store::each() {
            let mut history = History::start(store, seed).await;
            for _ in 0..STEPS {
                kinds_seen.extend(history.step().await.as_ref().map(discriminant));
            }
            history.desk.api.assert_untouched();
        }
    }
    assert_eq!(kinds_seen.len(), 6, "some kind of outcome never came up");
}
