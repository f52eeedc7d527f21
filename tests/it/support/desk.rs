//! A help desk API, and a project whose processes share one store and one audit log.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicU32, Ordering},
        mpsc,
    },
    time::Duration,
};

use serde_json::{Value, json};

use super::{Agent, Answer, Api, Outcome, Person, Project, Store, Way, column, dedent};

pub const DESK: &str = include_str!("desk.yaml");

pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);

pub struct Desk {
    /// Gives each write the next `serial`, from 1.
    pub api: Api,
    pub project: Project,
    pub store: Store,
}

/// The tools `open`, `edit` and `read`. `keys`, one to a line, are added to `open`.
pub fn tools(keys: &str) -> String {
    let keys: String = dedent(keys).lines().flat_map(|line| ["    ", line, "\n"]).collect();
    let tools = "
        tools:
          read: {operation: getTicket, description: Read a ticket.}
          edit: {operation: editTicket, description: Edit a ticket., risk: write_internal, other_inputs: expose}
          open:
            operation: openTicket
            description: Open a ticket.
            risk: write_external
            other_inputs: expose";
    dedent(tools) + &keys
}

impl Desk {
    /// One for each kind of store.
    pub fn each(selection: &str) -> impl Iterator<Item = Self> {
        Store::each().map(move |store| Self::new(store, selection))
    }

    pub fn new(store: Store, selection: &str) -> Self {
        let api = Api::start();
        let project = Project::new(&api, DESK, selection);
        let project = project.env("STRAIT_STORE", &store.url).env("STRAIT_AUDIT", "audit.jsonl");
        let desk = Self { api, project, store };
        desk.reset();
        desk
    }

    /// Takes back any change to the API's answers, and starts the serials again.
    pub fn reset(&self) {
        let writes = AtomicU32::new(0);
        self.api.script(move |request| match request.method.as_str() {
            "GET" => Answer::json(json!({"title": "Printer on fire", "locked": false})),
            "DELETE" => Answer::empty(204),
            _ => Answer::json(json!({"serial": writes.fetch_add(1, Ordering::SeqCst) + 1})),
        });
    }

    /// Keeps back the answers to a route until what this returns is dropped.
    pub fn hold(&self, route: &str) -> mpsc::Sender<()> {
        let (holder, released) = mpsc::channel();
        let released = Mutex::new(released);
        self.api.alter(route, move |answer| {
            let _ = released.lock().unwrap().recv();
            answer
        });
        holder
    }

    /// A new process, whose client cannot ask a person.
    pub async fn agent(&self) -> Agent {
        Agent::connect(&self.project).await
    }

    pub async fn agent_with(&self, flags: &[&str]) -> Agent {
        Agent::connect_by(Way::Stdio, &self.project, flags).await
    }

    pub async fn agent_for(&self, person: Person, way: Way) -> Agent {
        Agent::connect_for(person, way, &self.project, &[]).await
    }

    /// What `strait ledger` lists, newest first.
    pub fn ledger(&self) -> Value {
        self.project.run(&["ledger", "--json"]).exits(0).json()
    }

    pub fn states(&self) -> Vec<String> {
        column(&self.ledger(), "state").into_iter().map(String::from).collect()
    }

    /// Runs `strait approve` at a terminal for the call that gave this outcome, and returns what the terminal showed.
    #[track_caller]
    pub fn answer(&self, pending: &Outcome, typed: &str) -> String {
        self.project.at_terminal(&["approve", pending.approval_id()], &format!("{typed}\n")).exits(0).stdout
    }

    /// The lines of the audit log so far.
    pub fn audit(&self) -> Vec<Value> {
        self.project.read("audit.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
