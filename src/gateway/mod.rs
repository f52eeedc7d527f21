//! One call through one contract. Each stage takes what only the one before it can make.

mod admit;
mod authorize;
mod budget;
mod decode;
mod encode;
mod errors;
mod pages;
mod position;
mod project;
mod seal;
mod send;
mod shape;

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures::FutureExt;
use serde_json::Value;
use tokio::time::Instant;

pub use self::seal::Sealer;
use self::{admit::Admission, position::Position};
use crate::{
    contract::{Arguments, Caller, Catalog, Dialect, Envelope, ErrorCode, Failure, Meta, Success, Tool},
    upstream::{Api, Credential, Request, Secrets},
};

/// What all the gateways of a process have in common.
pub struct Shared {
    pub dialect: Dialect,
    pub sealer: Sealer,
}

pub struct Gateway {
    pub catalog: Catalog,
    pub shared: Arc<Shared>,
    api: Api,
    admission: Admission,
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
    deadline: Instant,
    facts: Facts,
    meta: Meta,
}

/// The contract has accepted the arguments. The request is there unless it waits for a lookup.
struct Valid {
    request: Option<Request>,
    position: Option<Position>,
}

/// The caller may make this request.
struct Permitted {
    request: Request,
    position: Option<Position>,
}

/// The call needs no confirmation, or has it.
struct Confirmed(Permitted);

impl Gateway {
    pub fn new(catalog: Catalog, shared: Arc<Shared>) -> Self {
        Self { api: Api::new(&catalog), admission: Admission::new(&catalog), catalog, shared }
    }

    /// Whether the environment has all that calls need, so that a server fails at its start and not at each call.
    pub fn ready(&self, to_send: bool) -> Result<(), String> {
        self.catalog.urls().try_for_each(|url| url.as_ref().map(drop).map_err(Clone::clone))?;
        if to_send { self.api.ready() } else { Ok(()) }
    }

    fn begin<'c>(&'c self, tool: &'c Tool, caller: &'c Caller) -> Call<'c> {
        let deadline = Instant::now() + self.catalog.upstream.timeout;
        Call { gateway: self, tool, caller, deadline, facts: Facts::default(), meta: Meta::new(tool) }
    }

    pub async fn call(&self, tool: &Tool, caller: &Caller, arguments: Arguments) -> Envelope {
        let mut call = self.begin(tool, caller);
        let outcome = AssertUnwindSafe(call.run(arguments)).catch_unwind().await;
        call.end(outcome.unwrap_or_else(|_| Err(Failure::internal("the call panicked"))))
    }

    /// The request that a call would send, with secrets masked. Nothing is sent, so nothing that needs a lookup is checked.
    pub fn dry_run(&self, tool: &Tool, caller: &Caller, arguments: Arguments) -> Result<Value, Failure> {
        let mut call = self.begin(tool, caller);
        let valid = call.validate(arguments)?;
        call.allow_all(false)?;
        let mut request = valid.request.ok_or_else(|| {
            Failure::new(ErrorCode::PolicyDenied, "This request is made from a lookup, and a dry run sends none.")
        })?;
        if let Some(auth) = &self.catalog.upstream.auth {
            Credential::masked(auth).sign(&mut request).map_err(Failure::internal)?;
        }
        let (mut shown, mut secrets) = (request.describe().to_string(), Secrets::default());
        self.api.add_secrets(&mut secrets);
        secrets.scrub(&mut shown, 8);
        serde_json::from_str(&shown).map_err(Failure::internal)
    }
}

impl Call<'_> {
    async fn run(&mut self, arguments: Arguments) -> Result<Success, Failure> {
        let _in_flight = self.gateway.admission.admit(self.tool, self.caller)?;
        let valid = self.validate(arguments)?;
        let permitted = self.authorize(valid).await?;
        let confirmed = self.confirm(permitted)?;
        self.fetch(confirmed).await
    }

    fn validate(&mut self, arguments: Arguments) -> Result<Valid, Failure> {
        self.facts.arguments =
            self.tool.input.accept(&self.tool.schemas, arguments, self.gateway.shared.dialect)?.into();
        self.screen()?;
        let position = self.first_position()?;
        let waits = self.tool.bindings().any(|expr| self.tool.reads_lookup(expr));
        Ok(Valid { request: (!waits).then(|| self.encode(self.tool, position.as_ref())).transpose()?, position })
    }

    fn confirm(&self, permitted: Permitted) -> Result<Confirmed, Failure> {
        match self.tool.risk.is_guarded() {
            true => Err(Failure::new(
                ErrorCode::ConfirmationRequired,
                "This tool needs a person's confirmation, and this server cannot ask for one.",
            )),
            false => Ok(Confirmed(permitted)),
        }
    }

    async fn fetch(&mut self, Confirmed(permitted): Confirmed) -> Result<Success, Failure> {
        if let Some((paging, position)) = self.tool.paging.as_ref().zip(permitted.position) {
            return self.pages(paging, position).await;
        }
        let response = self.send(self.tool, &permitted.request).await?;
        shape::answer(self.tool, &response, true, |item| self.keeps(self.tool, item))
    }

    fn end(mut self, outcome: Result<Success, Failure>) -> Envelope {
        let outcome = outcome.map_err(|failure| self.conceal(failure));
        let room = budget::room(self.tool.output.max_bytes, &self.meta);
        let mut outcome = outcome.and_then(|mut success| budget::fit(&mut success, room).map(|()| success));
        if let Err(failure) = &mut outcome {
            budget::fit_failure(failure, room);
            if let Some(cause) = &failure.for_log {
                tracing::warn!(tool = self.tool.name, request_id = self.meta.request_id, code = %failure.code, cause, "call failed");
            }
        }
        Envelope { outcome, meta: self.meta }
    }

    fn variable(&self, name: &str) -> Option<&Value> {
        match name {
            "args" => Some(&self.facts.arguments),
            "caller" => Some(&self.caller.facts),
            _ => self.facts.lookups.get(name),
        }
    }
}
