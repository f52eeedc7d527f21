//! Answers `tools/list` and `tools/call`.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use opentelemetry::{KeyValue, trace::SpanKind};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig, SubscriptionFilter,
    },
    service::{NotificationContext, RequestContext, SubscriptionContext},
};

use super::{Live, elicit};
use crate::{
    contract::{Caller, Envelope},
    gateway::Incoming,
    observe::{Client, Trace},
    text::shorten,
};

/// One for each session.
pub struct Server {
    pub live: Arc<Live>,
    pub local: Arc<Caller>,
    /// Whether its client is among those that hear of changes.
    is_known: AtomicBool,
}

impl Server {
    pub fn new(live: Arc<Live>, local: impl Into<Arc<Caller>>) -> Self {
        Self { live, local: local.into(), is_known: AtomicBool::new(false) }
    }

    /// Over HTTP, the one whom this very request was authenticated as.
    fn caller(&self, context: &RequestContext<RoleServer>) -> Result<Arc<Caller>, ErrorData> {
        match context.extensions.get::<http::request::Parts>() {
            Some(parts) => parts
                .extensions
                .get()
                .cloned()
                .ok_or_else(|| ErrorData::internal_error("the caller is not known", None)),
            None => Ok(self.local.clone()),
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let implementation = Implementation::new(self.live.served().name.clone(), env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
            .with_server_info(implementation)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        if !self.is_known.swap(true, Ordering::Relaxed) {
            self.live.open_peers().push(context.peer);
        }
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.live.changes.subscribe();
        let tell = async {
            while changes.changed().await.is_ok() {
                let _ = context.sink().notify_tool_list_changed().await;
            }
        };
        tokio::select! { () = tell => {}, () = context.cancelled() => {}, () = self.live.stopping.cancelled() => {} }
        Ok(())
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.is_some_and(|page| page.cursor.is_some()) {
            return Err(ErrorData::invalid_params("the tool list has one page, so no cursor is valid", None));
        }
        let (caller, served) = (self.caller(&context)?, self.live.served());
        let visible = served.entries.values().filter(|entry| entry.tool.is_visible_to(&caller));
        let tools = visible.map(|entry| entry.definition()).collect::<Option<_>>();
        Ok(ListToolsResult::with_all_items(
            tools.ok_or_else(|| ErrorData::internal_error("a definition is not valid", None))?,
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (caller, traces) = (self.caller(&context)?, &self.live.shared.traces);
        let headers = context.extensions.get::<http::request::Parts>().map(|parts| &parts.headers);
        let parent = Trace::read(|name| context.meta.get(name)?.as_str())
            .or_else(|| Trace::read(|name| headers?.get(name)?.to_str().ok()));
        let trace = traces.start(&parent.unwrap_or_default(), SpanKind::Server, || {
            let name = shorten(&request.name, 80);
            let attributes = [
                ("mcp.method.name", "tools/call".into()),
                (
                    "mcp.protocol.version",
                    context.protocol_version().map(|version| version.to_string()).unwrap_or_default(),
                ),
                ("gen_ai.operation.name", "execute_tool".into()),
                ("gen_ai.tool.name", name.clone()),
                ("jsonrpc.request.id", shorten(&context.id.to_string(), 80)),
                ("network.transport", if headers.is_some() { "tcp" } else { "pipe" }.into()),
            ];
            (format!("tools/call {name}"), attributes.map(|(key, value)| KeyValue::new(key, value)).into())
        });
        let incoming = Incoming {
            client: client(&context),
            answer: elicit::brought(&request),
            cancel: context.ct.clone(),
            trace: trace.clone(),
        };
        let response = self.converse(request, &caller, incoming, &context).await;
        traces.end(&trace, || match &response {
            Ok(CallToolResponse::Complete(result)) => {
                let envelope = result.structured_content.as_ref().unwrap_or(&serde_json::Value::Null);
                let facts = [
                    ("strait.request_id", &envelope["meta"]["request_id"]),
                    ("strait.error.code", &envelope["error"]["code"]),
                ];
                let facts =
                    facts.into_iter().filter_map(|(key, value)| Some(KeyValue::new(key, value.as_str()?.to_owned())));
                ((result.is_error == Some(true)).then(|| "tool_error".into()), facts.collect())
            }
            Ok(_) => (None, Vec::new()),
            Err(error) => (
                Some(error.code.0.to_string()),
                vec![KeyValue::new("rpc.response.status_code", error.code.0.to_string())],
            ),
        });
        response
    }
}

impl Server {
    /// Makes the call, and again if a handshake-era client answers its question.
    async fn converse(
        &self,
        request: CallToolRequestParams,
        caller: &Arc<Caller>,
        mut incoming: Incoming,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut arguments = request.arguments.unwrap_or_default();
        loop {
            let served = self.live.served();
            let Some(entry) = served.find(&request.name, caller) else {
                served.record_unknown(&request.name, caller, arguments, &incoming);
                return Err(ErrorData::invalid_params(format!("unknown tool `{}`", shorten(&request.name, 80)), None));
            };
            let given = if entry.tool.confirm.is_some() { arguments.clone() } else { std::mem::take(&mut arguments) };
            let call = entry.call(caller, given, &incoming);
            let reply =
                tokio::select! { biased; reply = call => reply, never = report_progress(context) => match never {} };
            let reply = reply.ok_or_else(|| ErrorData::internal_error("the call was cancelled", None))?;
            let answer = match reply.question.filter(|_| elicit::can_ask(context)) {
                Some(question) if context.protocol_version().is_none_or(|version| version.has_initialize()) => {
                    self.live.stopping.run_until_cancelled(elicit::ask(question, context)).await.flatten()
                }
                question => match question.and_then(elicit::input_required) {
                    Some(result) => return Ok(CallToolResponse::InputRequired(result)),
                    None => None,
                },
            };
            if answer.is_none() {
                return Ok(result(reply.envelope).into());
            }
            incoming.answer = answer;
        }
    }
}

/// MCP has no keys for the model and the agent's step, so any `_meta` key that ends in such a word counts.
fn client(context: &RequestContext<RoleServer>) -> Client {
    let given = |word: &str| {
        let is_named =
            |key: &str| key.rsplit(['/', '.', '_', '-']).next().is_some_and(|last| last.eq_ignore_ascii_case(word));
        let (_, value) =
            context.meta.iter().find(|(key, value)| is_named(key) && (value.is_string() || value.is_number()))?;
        Some(shorten(&value.as_str().map_or_else(|| value.to_string(), String::from), 100))
    };
    let name = context.client_info().map(|info| shorten(&format!("{} {}", info.name, info.version), 100));
    Client { name, model: given("model"), step: given("step") }
}

/// Tells a client that asked for progress how many seconds the call has taken.
async fn report_progress(context: &RequestContext<RoleServer>) -> std::convert::Infallible {
    if let Some(token) = context.meta.get_progress_token() {
        for seconds in 1..u32::MAX {
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            let progress =
                ProgressNotificationParam::new(token.clone(), seconds.into()).with_message("Waiting for the API");
            let _ = context.peer.notify_progress(progress).await;
        }
    }
    std::future::pending().await
}

fn result(mut envelope: Envelope) -> CallToolResult {
    let image = envelope.outcome.as_mut().ok().and_then(|success| success.image.take());
    let failed = envelope.outcome.is_err();
    let json = envelope.into_json();
    let mut content = vec![ContentBlock::text(json.to_string())];
    content.extend(image.map(|image| ContentBlock::image(STANDARD.encode(image.bytes), image.media_type)));
    let mut result = if failed { CallToolResult::error(content) } else { CallToolResult::success(content) };
    result.structured_content = Some(json);
    result
}
