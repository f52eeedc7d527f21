//! One conversation with a model, in the OpenAI chat-completions form or the Anthropic messages form.

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::Url;

use crate::{
    contract::Dialect,
    net,
    spec::items,
    text::{one_line, shorten},
};

const PATIENCE: Duration = Duration::from_secs(120);
const RETRIES: u32 = 3;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Provider {
    Openai,
    Anthropic,
}

impl Provider {
    pub fn dialect(self) -> Dialect {
        if self == Self::Openai { Dialect::Openai } else { Dialect::Anthropic }
    }

    /// The start of the names of its usual variables, and its usual base URL.
    pub fn conventions(self) -> (&'static str, &'static str) {
        if self == Self::Openai {
            ("OPENAI", "https://api.openai.com/v1")
        } else {
            ("ANTHROPIC", "https://api.anthropic.com")
        }
    }
}

/// A client for one model at its provider's API.
pub struct Model {
    pub provider: Provider,
    name: String,
    url: String,
    key: Option<SecretString>,
    http: reqwest::Client,
}

/// A call that the model asks for.
pub struct ToolCall {
    id: Value,
    pub name: String,
    /// Null if the model wrote no JSON.
    pub arguments: Value,
}

/// What the model said in one turn.
pub struct ModelTurn {
    /// The turn as it is sent back in later requests.
    pub message: Value,
    pub text: String,
    pub calls: Vec<ToolCall>,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn openai_turn(answer: &Value) -> Option<ModelTurn> {
    let message = Some(&answer["choices"][0]["message"]).filter(|message| message.is_object())?;
    let calls = items(&message["tool_calls"]).map(|call| ToolCall {
        id: call["id"].clone(),
        name: text(&call["function"]["name"]),
        arguments: text(&call["function"]["arguments"]).parse().unwrap_or_default(),
    });
    Some(ModelTurn { message: message.clone(), text: text(&message["content"]), calls: calls.collect() })
}

fn anthropic_turn(answer: &Value) -> Option<ModelTurn> {
    let blocks = answer["content"].as_array()?;
    let call = |block: &Value| ToolCall {
        id: block["id"].clone(),
        name: text(&block["name"]),
        arguments: block["input"].clone(),
    };
    Some(ModelTurn {
        message: json!({"role": "assistant", "content": blocks}),
        text: blocks.iter().map(|block| text(&block["text"])).collect(),
        calls: blocks.iter().filter(|block| block["type"] == "tool_use").map(call).collect(),
    })
}

impl Model {
    pub fn new(provider: Provider, name: String, base: &Url, key: Option<SecretString>) -> anyhow::Result<Self> {
        let path = match provider {
            Provider::Openai => "chat/completions",
            Provider::Anthropic if base.path().trim_end_matches('/').ends_with("/v1") => "messages",
            Provider::Anthropic => "v1/messages",
        };
        let http = net::client().timeout(PATIENCE);
        let http = if base.scheme() == "https" { http } else { http.tls_certs_only([]) }.build()?;
        Ok(Self { provider, name, url: format!("{}/{path}", base.as_str().trim_end_matches('/')), key, http })
    }

    pub async fn reply(&self, definitions: &[Value], messages: &[Value]) -> anyhow::Result<ModelTurn> {
        let tool = |tool: &Value| match self.provider {
            Provider::Openai => {
                json!({"type": "function", "function": {"name": tool["name"], "description": tool["description"], "parameters": tool["inputSchema"], "strict": true}})
            }
            Provider::Anthropic => {
                json!({"name": tool["name"], "description": tool["description"], "input_schema": tool["inputSchema"], "strict": true})
            }
        };
        let most = (self.provider == Provider::Anthropic).then_some(4_096);
        let body = json!({"model": self.name, "max_tokens": most, "messages": messages, "tools": definitions.iter().map(tool).collect::<Value>()});
        let answer = self.post(&crate::contract::pruned(body)).await?;
        let turn = match self.provider {
            Provider::Openai => openai_turn(&answer),
            Provider::Anthropic => anthropic_turn(&answer),
        };
        turn.context("the answer has no message; check --provider and --url")
    }

    /// The messages that give each call its envelope.
    pub fn results(&self, results: &[(ToolCall, Value)]) -> Vec<Value> {
        let each = results.iter().map(|(call, envelope)| match self.provider {
            Provider::Openai => json!({"role": "tool", "tool_call_id": call.id, "content": envelope.to_string()}),
            Provider::Anthropic => json!({"type": "tool_result", "tool_use_id": call.id, "content": envelope.to_string(), "is_error": envelope.get("error").is_some()}),
        });
        if self.provider == Provider::Openai {
            each.collect()
        } else {
            vec![json!({"role": "user", "content": each.collect::<Value>()})]
        }
    }

    async fn post(&self, body: &Value) -> anyhow::Result<Value> {
        let key = self.key.as_ref().map(ExposeSecret::expose_secret);
        let mut tries = 0;
        loop {
            let mut request =
                self.http.post(&self.url).header("content-type", "application/json").body(body.to_string());
            if self.provider == Provider::Anthropic {
                request = request.header("anthropic-version", "2023-06-01");
            }
            if let Some(key) = key {
                request = match self.provider {
                    Provider::Openai => request.bearer_auth(key),
                    Provider::Anthropic => request.header("x-api-key", key),
                };
            }
            let response = request.send().await.map_err(|error| anyhow!(net::cause(error)))?;
            let status = response.status();
            let wait = crate::upstream::retry_after(response.headers(), true);
            let bytes = net::read_small(response).await.map_err(anyhow::Error::msg)?;
            if status.is_success() {
                return serde_json::from_slice(&bytes).context("the answer is not JSON; check --url");
            }
            if tries == RETRIES || !(status.as_u16() == 429 || status.is_server_error()) {
                let said = String::from_utf8_lossy(&bytes);
                let said = key.map_or(said.to_string(), |key| said.replace(key, crate::contract::MASK));
                bail!("it answered {status}: {}", shorten(&one_line(&said), 300));
            }
            tokio::time::sleep(wait.unwrap_or(Duration::from_secs(1 << tries)).min(PATIENCE)).await;
            tries += 1;
        }
    }
}
