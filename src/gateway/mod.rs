//! One call through one contract. Each stage takes what only the one before it can make.

mod admit;
mod authorize;
mod budget;
mod confirm;
mod decode;
mod encode;
mod errors;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod judge;
mod pages;
mod position;
mod project;
mod record;
mod seal;
mod send;
mod shape;
mod shared;
mod verbatim;
mod write;

use std::{collections::HashMap, panic::AssertUnwindSafe, pin::pin, sync::Arc};

use futures::FutureExt;
use serde_json::Value;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::{admit::Admission, judge::Tape, position::Position};
pub use self::{
    confirm::{Answer, Question},
    judge::{Difference, Judgement, Recording},
    seal::Sealer,
    shared::Shared,
};
use crate::{
    contract::{Arguments, Caller, Catalog, Envelope, ErrorCode, Failure, Meta, Success, Tool},
    observe::{Client, Line, Meter, Trace},
    store::{self, Store},
    upstream::{Api, Credential, Request, Secrets},
};

pub struct Gateway {
    pub catalog: Catalog,
    pub shared: Arc<Shared>,
    pub api: Api,
    admission: Admission,
    meters: HashMap<String, Meter>,
    /// Judges each call too, and sends nothing.
    pub shadow: Option<Box<Self>>,
}

/// All that comes with a call, beside the tool and the caller.
#[derive(Clone, Default)]
pub struct Incoming {
    pub client: Client,
    /// What a person said to the question of an earlier call.
    pub answer: Option<Answer>,
    pub cancel: CancellationToken,
    pub trace: Trace,
    /// The envelope will only be written out, with [`Envelope::to_bytes`], so its `data` need not be a tree.
    pub wants_text: bool,
}

pub struct Reply {
    pub envelope: Envelope,
    /// With `confirmation_required`, what a client that can ask should ask.
    pub question: Option<Question>,
}

/// What expressions can read.
#[derive(Default)]
struct Facts {
    arguments: Value,
    lookups: serde_json::Map<String, Value>,
}

/// One call on its way through the stages.
struct Call<'c> {
    gateway: &'c Gateway,
    tool: &'c Tool,
    caller: &'c Caller,
    incoming: &'c Incoming,
    started: Instant,
    deadline: Instant,
    facts: Facts,
    meta: Meta,
    line: Line<'c>,
    question: Option<Question>,
    notice: Option<String>,
    /// Whether some request of the write may have taken effect.
    in_doubt: bool,
    tape: Tape<'c>,
}

/// The contract has accepted the arguments. The request is there unless it waits for a lookup.
struct Valid {
    request: Option<Request>,
    position: Option<Position>,
    write: Option<Arc<store::Identity>>,
}

/// The caller may make this request.
struct Permitted {
    request: Request,
    position: Option<Position>,
    write: Option<Arc<store::Identity>>,
}

/// The call needs no confirmation, or has this approval to use up.
struct Confirmed(Permitted, Option<String>);

impl Gateway {
    pub fn new(catalog: Catalog, shared: Arc<Shared>) -> Self {
        let meter = |tool: &Arc<Tool>| (tool.name.clone(), shared.metrics.meter(&catalog.name, tool));
        let meters = catalog.tools.values().map(meter).collect();
        Self { api: Api::new(&catalog), admission: Admission::new(&catalog), meters, shadow: None, catalog, shared }
    }

    /// Goes on counting where the gateway that it replaces stands, so that a reload lifts no limit.
    pub fn succeed(&mut self, earlier: &Self) {
        self.admission.succeed(&earlier.admission);
    }

    pub fn without_rates(mut self) -> Self {
        self.admission.lift_rates();
        self
    }

    /// Whether the environment has all that calls need, so that a server fails at its start and not at each call.
    pub fn ready(&self, to_send: bool) -> Result<(), String> {
        self.catalog.urls().try_for_each(|url| url.as_ref().map(drop).map_err(Clone::clone))?;

        if to_send { self.api.ready() } else { Ok(()) }
    }

    fn begin<'c>(&'c self, tool: &'c Tool, caller: &'c Caller, incoming: &'c Incoming) -> Call<'c> {
        let (started, meta) = (Instant::now(), Meta::new(tool));
        let deadline = started + self.catalog.upstream.timeout;
        Call {
            gateway: self,
            tool,
            caller,
            incoming,
            started,
            deadline,
            meta,
            facts: Facts::default(),
            line: Line::default(),
            question: None,
            notice: None,
            in_doubt: false,
            tape: Tape::Off,
        }
    }

    /// None if the call was cancelled. A write that is out runs to its end, so this must not be dropped halfway.
    pub async fn call(&self, tool: &Tool, caller: &Caller, arguments: Arguments, incoming: &Incoming) -> Option<Reply> {
        let _under_way = self.shared.calls.token();
        let mut call = self.begin(tool, caller, incoming);
        call.open_line(&arguments);
        let shadow = self.shadow.as_ref().map(|shadow| (shadow, arguments.clone()));
        if shadow.is_some() {
            call.tape = Tape::Recording(Recording::default());
        }
        let outcome = AssertUnwindSafe(call.run(arguments)).catch_unwind().await;
        if let (Some((shadow, arguments)), Tape::Recording(recording)) = (shadow, &call.tape) {
            call.line.shadow = Some(shadow.shadow_of(&tool.name, caller, arguments, call.line.verdict, recording));
        }
        call.end(outcome.unwrap_or_else(|_| Some(Err(Failure::internal("the call panicked")))))
    }

    /// The request that a call would send, with secrets masked. Nothing is sent, so nothing that needs a lookup is checked.
    pub fn dry_run(&self, tool: &Tool, caller: &Caller, arguments: Arguments) -> Result<Value, Failure> {
        let incoming = Incoming::default();
        let mut call = self.begin(tool, caller, &incoming);
        let valid = call.validate(arguments)?;
        call.allow_all(false)?;
        let mut request = valid.request.ok_or_else(|| {
            Failure::new(ErrorCode::PolicyDenied, "This request is made from a lookup, and a dry run sends none.")
        })?;
        if let Some(auth) = &self.catalog.upstream.auth {
            Credential::masked(auth).sign(&mut request).map_err(Failure::internal)?;
        }
        call.add_key(&mut request, "WRITE_ID");
        let (mut shown, mut secrets) = (request.describe().to_string(), Secrets::default());
        self.api.add_secrets(&mut secrets);
        secrets.scrub(&mut shown, project::SHORTEST_SECRET);
        serde_json::from_str(&shown).map_err(Failure::internal)
    }
}

/// A stage either hands the call on, or ends it with this.
type Outcome = Result<Success, Failure>;

enum Stop {
    Failed(Failure),
    /// The result of the same write, made earlier.
    Replayed(Box<Outcome>),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl Call<'_> {
    async fn run(&mut self, arguments: Arguments) -> Option<Outcome> {
        let (gateway, cancel) = (self.gateway, &self.incoming.cancel);
        // A future that is passed by value is stored twice, and the whole call is copied when it is spawned.
        let stages = async {
            let _in_flight = gateway.admission.admit(self.tool, self.caller)?;
            let Some(confirmed) = cancel.run_until_cancelled(pin!(self.prepare(arguments))).await.transpose()? else {
                return Ok(None);
            };
            if confirmed.0.write.is_none() {
                return Ok(cancel.run_until_cancelled(pin!(self.read(confirmed))).await);
            }
            let claimed = Box::pin(self.claim(confirmed)).await?;
            Ok(Some(Box::pin(self.write(claimed)).await))
        };
        stages.await.unwrap_or_else(|stop| match stop {
            Stop::Failed(failure) => Some(Err(failure)),
            Stop::Replayed(outcome) => Some(*outcome),
        })
    }

    async fn prepare(&mut self, arguments: Arguments) -> Result<Confirmed, Stop> {
        let valid = self.validate(arguments).inspect_err(|failure| self.note_refusal(failure))?;
        self.recall(&valid).await?;
        let permitted = self.authorize(valid).await.inspect_err(|failure| self.note_refusal(failure))?;
        Ok(self.confirm(permitted).await?)
    }

    fn validate(&mut self, arguments: Arguments) -> Result<Valid, Failure> {
        self.facts.arguments =
            self.tool.input.accept(&self.tool.schemas, arguments, self.gateway.shared.dialect)?.into();
        self.screen()?;
        let position = self.first_position()?;
        let waits = self.tool.bindings().any(|expr| self.tool.reads_lookup(expr));
        let request = (!waits).then(|| self.encode(self.tool, position.as_ref())).transpose()?;
        request.iter().for_each(|request| self.note_request(request));
        Ok(Valid { request, position, write: self.tool.risk.is_write().then(|| self.identity().into()) })
    }

    async fn read(&mut self, Confirmed(permitted, approval): Confirmed) -> Outcome {
        if let Some(id) = approval
            && !self.store()?.take_approval(&id).await.map_err(errors::of_store)?
        {
            return Err(confirm::used_up());
        }
        if let Some((paging, position)) = self.tool.paging.as_ref().zip(permitted.position) {
            return Box::pin(self.pages(paging, position)).await;
        }
        let response = self.send(self.tool, &permitted.request).await?;
        let room = || budget::room(self.tool.output.max_bytes, &self.meta).saturating_sub(r#"{"data":}"#.len());
        match self.incoming.wants_text.then(|| verbatim::data(self.tool, &response, room())).flatten() {
            None => self.shape(&response),
            text => Ok(Success { text, ..Success::default() }),
        }
    }

    fn end(mut self, outcome: Option<Outcome>) -> Option<Reply> {
        let spare = self.notice.as_deref().map_or(0, write::notice_bytes);
        let outcome = outcome.map(|outcome| self.fit(outcome, spare));
        self.close_line(outcome.as_ref());
        Some(Reply {
            envelope: Envelope { notice: self.notice, outcome: outcome?, meta: self.meta },
            question: self.question,
        })
    }

    /// The outcome within the tool's budget, less `spare` bytes.
    fn fit(&mut self, outcome: Outcome, spare: usize) -> Outcome {
        if outcome.as_ref().is_ok_and(|success| success.text.is_some()) {
            return outcome;
        }
        let outcome = outcome.map_err(|failure| self.conceal(failure));
        let room = budget::room(self.tool.output.max_bytes - spare, &self.meta);
        let mut outcome = outcome.and_then(|mut success| budget::fit(&mut success, room).map(|()| success));
        outcome.as_mut().err().into_iter().for_each(|failure| budget::fit_failure(failure, room));
        outcome
    }

    fn variable(&self, name: &str) -> Option<&Value> {
        match name {
            "args" => Some(&self.facts.arguments),
            "caller" => Some(&self.caller.facts),
            _ => self.facts.lookups.get(name),
        }
    }
}

impl<'c> Call<'c> {
    fn store(&self) -> Result<&'c Store, Failure> {
        self.gateway.shared.store.as_ref().ok_or_else(|| Failure::internal("there is no store"))
    }
}
