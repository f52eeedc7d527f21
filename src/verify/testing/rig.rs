//! The real server, with a mock in the API's place, and an MCP client to call it through.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use serde_json::Value;

use super::mock::{Answer, Mock};
use crate::{
    contract::{Arguments, Caller, Catalog, Tool},
    gateway::{Gateway, Served, Shared},
    mcp::{Agent, Live, Server},
    text::shorten,
    upstream::Request,
};

pub const SHORT_TIMEOUT: Duration = Duration::from_secs(2);
pub const SMALL_ANSWER: usize = 256 << 10;

/// A catalog that has no way left to the real API: no address, credential or certificate.
#[derive(Clone)]
pub struct Offline {
    pub catalog: Catalog,
    /// The path of the real base URL, if that is known.
    pub base_path: String,
}

impl Offline {
    pub fn new(mut catalog: Catalog) -> anyhow::Result<Self> {
        for tool in catalog.tools.values_mut() {
            let tool: &mut Tool = Arc::get_mut(tool).context("a tool is in use")?;
            tool.plan.main.route.base = None;
            tool.plan.lookups.iter_mut().for_each(|lookup| lookup.route.base = None);
        }
        let upstream = &mut catalog.upstream;
        let real = std::mem::replace(&mut upstream.url, Err("there is no mock yet".into()));
        (upstream.auth, upstream.tls, upstream.retries, upstream.direct) = (None, None, 0, true);
        Ok(Self { catalog, base_path: real.map(|url| url.path().trim_end_matches('/').into()).unwrap_or_default() })
    }
}

pub struct Rig {
    pub mock: Mock,
    live: Arc<Live>,
}

/// What a person says when a call needs confirmation.
#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Person {
    Accept,
    Decline,
}

impl Rig {
    pub async fn new(mut catalog: Catalog, shared: &Arc<Shared>, keeps_rates: bool) -> anyhow::Result<Self> {
        let mock = Mock::start().await?;
        catalog.upstream.url = Ok(mock.url());
        let gateway = Gateway::new(catalog, shared.clone());
        let gateway = if keeps_rates { gateway } else { gateway.without_rates() };
        Ok(Self { mock, live: Live::new(Served::new(vec![gateway], shared.clone())?) })
    }

    pub async fn connect(&self, caller: Caller, person: Option<Person>) -> anyhow::Result<Session<'_>> {
        let server = Server::new(self.live.clone(), caller);
        Ok(Session { rig: self, person, agent: Agent::connect(server, None).await? })
    }
}

pub struct Session<'r> {
    pub rig: &'r Rig,
    pub agent: Agent,
    person: Option<Person>,
}

/// What came back, and what reached the API.
pub struct Seen {
    /// Null if the tool is unknown.
    pub envelope: Value,
    pub requests: Vec<Request>,
}

impl Session<'_> {
    /// `answers` has one for each lookup, and then the tool's own.
    pub async fn call(&self, tool: &Tool, arguments: Arguments, answers: Vec<Answer>) -> anyhow::Result<Seen> {
        let seen = self.call_once(tool, arguments.clone(), answers.clone()).await?;
        if self.answer(&seen).await? { self.call_once(tool, arguments, answers).await } else { Ok(seen) }
    }

    /// Gives the person's answer, if the call waits for one and there is a person.
    pub async fn answer(&self, seen: &Seen) -> anyhow::Result<bool> {
        let Some((id, person)) = seen.envelope["error"]["details"]["approval_id"].as_str().zip(self.person) else {
            return Ok(false);
        };
        let store = self.rig.live.shared.store.as_ref().context("there is no store")?;
        Ok(store.answer_approval(id, person == Person::Accept).await?)
    }

    pub async fn call_once(&self, tool: &Tool, arguments: Arguments, answers: Vec<Answer>) -> anyhow::Result<Seen> {
        self.rig.mock.give(answers);
        let envelope = self.agent.call(&tool.name, arguments).await?.unwrap_or_default();
        Ok(Seen { envelope, requests: self.rig.mock.received() })
    }
}

pub fn line(request: &Request) -> String {
    format!("{} {}", request.method, &request.url[url::Position::BeforePath..])
}

impl Seen {
    pub fn code(&self) -> &str {
        match self.envelope["error"]["code"].as_str() {
            _ if self.envelope.is_null() => "an unknown tool",
            code => code.unwrap_or("success"),
        }
    }

    pub fn expect(&self, code: &str) -> anyhow::Result<&Self> {
        let said = self.envelope["error"]["message"].as_str().map(|message| format!(" ({})", shorten(message, 300)));
        ensure!(self.code() == code, "expected {code}, and got {}{}", self.code(), said.unwrap_or_default());
        Ok(self)
    }

    pub fn expect_at_most(&self, requests: usize) -> anyhow::Result<&Self> {
        match self.requests.get(requests) {
            Some(request) => bail!("the API was sent `{}`, and should not have been", shorten(&line(request), 300)),
            None => Ok(self),
        }
    }

    pub fn expect_refusal_of(&self, argument: &str) -> anyhow::Result<()> {
        self.expect("invalid_arguments")?.expect_at_most(0)?;
        ensure!(self.envelope["error"].to_string().contains(argument), "the refusal does not name `{argument}`");
        Ok(())
    }
}
