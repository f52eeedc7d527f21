//! One call through one contract. Each stage takes what only the one before it can make.

mod decode;
mod errors;
mod project;
mod send;
mod shape;

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use serde_json::Value;
use tokio::time::Instant;

use crate::{
    contract::{Arguments, Catalog, Dialect, Envelope, ErrorCode, Failure, Meta, Success, Tool},
    upstream::{Api, Credential},
};

pub struct Gateway {
    pub catalog: Catalog,
    pub dialect: Dialect,
    api: Api,
}

/// Arguments that the contract has accepted.
struct Valid<'c> {
    tool: &'c Tool,
    arguments: Arguments,
}

/// A call that needs no confirmation, or has it.
struct Confirmed<'c>(Valid<'c>);

impl Gateway {
    pub fn new(catalog: Catalog, dialect: Dialect) -> Result<Self, String> {
        Ok(Self { api: Api::new(&catalog.upstream)?, catalog, dialect })
    }

    /// Whether the environment has all that calls need, so that a server fails at its start and not at each call.
    pub fn ready(&self, to_send: bool) -> Result<(), String> {
        let own = self.catalog.tools.values().filter_map(|tool| tool.route.base.as_ref());
        own.chain([&self.catalog.upstream.url]).try_for_each(|url| url.as_ref().map(drop).map_err(Clone::clone))?;
        if to_send { self.api.credential().map(drop) } else { Ok(()) }
    }

    pub async fn call(&self, tool: &Tool, arguments: Arguments) -> Envelope {
        let mut meta = Meta::new(tool);
        let outcome = AssertUnwindSafe(self.run(tool, arguments, &mut meta)).catch_unwind().await;
        let outcome = outcome.unwrap_or_else(|_| Err(Failure::internal("the call panicked")));
        if let Err(Failure { code, for_log: Some(cause), .. }) = &outcome {
            tracing::warn!(tool = tool.name, request_id = meta.request_id, %code, cause, "call failed");
        }
        Envelope { outcome, meta }
    }

    async fn run(&self, tool: &Tool, arguments: Arguments, meta: &mut Meta) -> Result<Success, Failure> {
        let deadline = Instant::now() + self.catalog.upstream.timeout;
        let valid = self.validate(tool, arguments)?;
        let request = self.encode(&valid)?;
        let confirmed = confirm(valid)?;
        let response = self.send(&confirmed, request, deadline, meta).await?;
        shape::answer(tool, &response)
    }

    /// The request that a call would send, with the credential masked.
    pub fn dry_run(&self, tool: &Tool, arguments: Arguments) -> Result<Value, Failure> {
        let mut request = self.encode(&self.validate(tool, arguments)?)?;
        if let Some(auth) = &self.catalog.upstream.auth {
            Credential::masked(auth).sign(&mut request).map_err(Failure::internal)?;
        }
        Ok(request.describe())
    }

    fn validate<'c>(&self, tool: &'c Tool, arguments: Arguments) -> Result<Valid<'c>, Failure> {
        Ok(Valid { tool, arguments: tool.input.accept(&tool.schemas, arguments, self.dialect)? })
    }
}

fn confirm(valid: Valid<'_>) -> Result<Confirmed<'_>, Failure> {
    match valid.tool.risk.is_guarded() {
        true => Err(Failure::new(
            ErrorCode::ConfirmationRequired,
            "This tool needs a person's confirmation, and this server cannot ask for one.",
        )),
        false => Ok(Confirmed(valid)),
    }
}
