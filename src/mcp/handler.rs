//! Answers `tools/list` and `tools/call`.

use std::sync::Arc;

use base64::{Engine, engine::general_purpose::STANDARD};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
};

use super::{Served, elicit};
use crate::{
    contract::{Caller, Envelope},
    gateway::Incoming,
    observe::Client,
    text::shorten,
};

#[derive(Clone)]
pub struct Server {
    pub served: Arc<Served>,
    pub local: Arc<Caller>,
}

impl Server {
    pub fn new(served: Arc<Served>, local: Caller) -> Self {
        Self { served, local: Arc::new(local) }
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
        let implementation = Implementation::new(self.served.name.clone(), env!("CARGO_PKG_VERSION"));
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build()).with_server_info(implementation)
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.is_some_and(|page| page.cursor.is_some()) {
            return Err(ErrorData::invalid_params("the tool list has one page, so no cursor is valid", None));
        }
        let caller = self.caller(&context)?;
        let visible = self.served.entries.values().filter(|entry| entry.tool.is_visible_to(&caller));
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
        let caller = self.caller(&context)?;
        let mut incoming =
            Incoming { client: client(&context), answer: elicit::brought(&request), cancel: context.ct.clone() };
        let mut arguments = request.arguments.unwrap_or_default();
        loop {
            let Some(entry) = self.served.find(&request.name, &caller) else {
                self.served.shared.record_unknown(&request.name, &caller, incoming.client);
                return Err(ErrorData::invalid_params(format!("unknown tool `{}`", shorten(&request.name, 80)), None));
            };
            let given = if entry.tool.confirm.is_some() { arguments.clone() } else { std::mem::take(&mut arguments) };
            let call = async {
                if !entry.tool.risk.is_write() {
                    return entry.gateway.call(&entry.tool, &caller, given, &incoming).await;
                }
                // In a task of its own, a write that is out runs to its end, whatever becomes of the connection.
                let (gateway, tool, caller, incoming) =
                    (entry.gateway.clone(), entry.tool.clone(), caller.clone(), incoming.clone());
                tokio::spawn(async move { gateway.call(&tool, &caller, given, &incoming).await }).await.ok()?
            };
            let reply =
                tokio::select! { biased; reply = call => reply, never = report_progress(&context) => match never {} };
            let reply = reply.ok_or_else(|| ErrorData::internal_error("the call was cancelled", None))?;
            let answer = match reply.question.filter(|_| elicit::can_ask(&context)) {
                Some(question) if context.protocol_version().is_none_or(|version| version.has_initialize()) => {
                    elicit::ask(question, &context).await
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
