//! What a `tools/call` brings beside its arguments: who the client says it is, and its place in a trace.

use http::HeaderMap;
use opentelemetry::{KeyValue, trace::SpanKind};
use rmcp::{
    ErrorData,
    model::{Implementation, ProtocolVersion, RequestId, RequestMetaObject},
};
use tokio_util::sync::CancellationToken;

use crate::{
    contract::Envelope,
    gateway::Incoming,
    observe::{Client, Trace, Traces},
    text::shorten,
};

pub struct Arrival<'a> {
    pub id: &'a RequestId,
    pub tool: &'a str,
    pub meta: &'a RequestMetaObject,
    /// None on stdio.
    pub headers: Option<&'a HeaderMap>,
    pub version: Option<ProtocolVersion>,
    pub client: Option<Implementation>,
}

impl Arrival<'_> {
    /// Opens the call's span.
    pub fn begin(&self, traces: &Traces, cancel: CancellationToken) -> Incoming {
        let parent = Trace::read(|name| self.meta.get(name)?.as_str())
            .or_else(|| Trace::read(|name| self.headers?.get(name)?.to_str().ok()));
        let trace = traces.start(&parent.unwrap_or_default(), SpanKind::Server, || {
            let name = shorten(self.tool, 80);
            let attributes = [
                ("mcp.method.name", "tools/call".into()),
                ("mcp.protocol.version", self.version.as_ref().map(ToString::to_string).unwrap_or_default()),
                ("gen_ai.operation.name", "execute_tool".into()),
                ("gen_ai.tool.name", name.clone()),
                ("jsonrpc.request.id", shorten(&self.id.to_string(), 80)),
                ("network.transport", if self.headers.is_some() { "tcp" } else { "pipe" }.into()),
            ];
            (format!("tools/call {name}"), attributes.map(|(key, value)| KeyValue::new(key, value)).into())
        });
        let name = self.client.as_ref().map(|info| shorten(&format!("{} {}", info.name, info.version), 100));
        Incoming {
            client: Client { name, model: self.told("model"), step: self.told("step") },
            cancel,
            trace,
            vote: None,
            hung_up: None,
        }
    }

    /// MCP has no keys for the model and the agent's step, so any `_meta` key that ends in such a word counts.
    fn told(&self, word: &str) -> Option<String> {
        let is_named =
            |key: &str| key.rsplit(['/', '.', '_', '-']).next().is_some_and(|last| last.eq_ignore_ascii_case(word));
        let (_, value) =
            self.meta.iter().find(|(key, value)| is_named(key) && (value.is_string() || value.is_number()))?;
        Some(shorten(&crate::text::of_value(value), 100))
    }
}

/// Closes the call's span. A call that ends in a question has no envelope.
pub fn end(traces: &Traces, trace: &Trace, ending: Result<Option<&Envelope>, &ErrorData>) {
    traces.end(trace, || match ending {
        Ok(Some(envelope)) => {
            let code = envelope
                .outcome
                .as_ref()
                .err()
                .map(|failure| KeyValue::new("strait.error.code", failure.code.to_string()));
            let id = KeyValue::new("strait.request_id", envelope.meta.request_id.clone());
            (code.is_some().then(|| "tool_error".into()), code.into_iter().chain([id]).collect())
        }
        Ok(None) => (None, Vec::new()),
        Err(error) => {
            let code = error.code.0.to_string();
            (Some(code.clone()), vec![KeyValue::new("rpc.response.status_code", code)])
        }
    });
}
