//! Answers `tools/list` and `tools/call`.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use base64::{Engine, engine::general_purpose::STANDARD};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, InputRequiredResult,
        ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ProgressToken, ServerCapabilities,
        ServerConfig, SubscriptionFilter,
    },
    service::{NotificationContext, RequestContext, SubscriptionContext},
};

use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{
    Live,
    arrival::{self, Arrival},
    elicit,
};
use crate::{
    contract::{Caller, Envelope},
    gateway::{Incoming, Unanswered},
    text::shorten,
};

pub(super) const PROGRESS_EVERY: std::time::Duration = std::time::Duration::from_secs(1);

/// One for each session.
pub struct Server {
    pub live: Arc<Live>,
    pub local: Arc<Caller>,
    /// Whether its client is among those that hear of changes.
    is_known: AtomicBool,
    /// On stdio, set when the input ends. Over HTTP each request brings its own.
    pub(super) hung_up: CancellationToken,
}

impl Server {
    pub fn new(live: Arc<Live>, local: impl Into<Arc<Caller>>) -> Self {
        Self { live, local: local.into(), is_known: AtomicBool::new(false), hung_up: CancellationToken::new() }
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
        match self.live.definitions_for(&*self.caller(&context)?) {
            Some(tools) => Ok(ListToolsResult::with_all_items(tools)),
            None => Err(ErrorData::internal_error("a definition is not valid", None)),
        }
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (caller, traces) = (self.caller(&context)?, &self.live.shared.traces);
        let over_http = context.extensions.get::<http::request::Parts>();
        let headers = over_http.map(|parts| &parts.headers);
        let hung_up = over_http.map_or(Some(&self.hung_up), |parts| parts.extensions.get()).cloned();
        let (version, client) = (context.protocol_version(), context.client_info());
        let arrival = Arrival { id: &context.id, tool: &request.name, meta: &context.meta, headers, version, client };
        let incoming =
            Incoming { vote: elicit::brought(&request), hung_up, ..arrival.begin(traces, context.ct.clone()) };
        let trace = incoming.trace.clone();
        let ending = self.converse(request, &caller, incoming, &context).await;
        arrival::end(traces, &trace, ending.as_ref().map(|ending| ending.as_ref().ok()));
        Ok(ending?.map_or_else(CallToolResponse::InputRequired, |envelope| result(envelope).into()))
    }
}

impl Server {
    /// Makes the call, and again if a handshake-era client answers its question. Any other is given the question.
    async fn converse(
        &self,
        request: CallToolRequestParams,
        caller: &Arc<Caller>,
        mut incoming: Incoming,
        context: &RequestContext<RoleServer>,
    ) -> Result<Result<Envelope, InputRequiredResult>, ErrorData> {
        let mut arguments = request.arguments.unwrap_or_default();
        loop {
            let served = self.live.served();
            let may_ask = served.tool_for(&request.name, caller).is_some_and(|tool| tool.policy.confirm.is_some());
            let given = if may_ask { arguments.clone() } else { std::mem::take(&mut arguments) };
            let call = served.call(&request.name, caller, given, &incoming);
            let reply =
                tokio::select! { biased; reply = call => reply, never = report_progress(context) => match never {} };
            let reply = reply.map_err(|why| unanswered(why, &request.name))?;
            let vote = match reply.question.filter(|_| elicit::can_ask(context)) {
                Some(question) if context.protocol_version().is_none_or(|version| version.has_initialize()) => {
                    self.live.stopping.run_until_cancelled(elicit::ask(question, context)).await.flatten()
                }
                question => match question.and_then(elicit::input_required) {
                    Some(result) => return Ok(Err(result)),
                    None => None,
                },
            };
            if vote.is_none() {
                return Ok(Ok(reply.envelope));
            }
            incoming.vote = vote;
        }
    }
}

pub(super) fn unanswered(why: Unanswered, tool: &str) -> ErrorData {
    match why {
        Unanswered::UnknownTool => ErrorData::invalid_params(format!("unknown tool `{}`", shorten(tool, 80)), None),
        Unanswered::Cancelled => ErrorData::internal_error("the call was cancelled", None),
    }
}

pub(super) fn progress(token: &ProgressToken, seconds: u32) -> ProgressNotificationParam {
    ProgressNotificationParam::new(token.clone(), seconds.into()).with_message("Waiting for the API")
}

/// Tells a client that asked for progress how many seconds the call has taken.
async fn report_progress(context: &RequestContext<RoleServer>) -> std::convert::Infallible {
    if let Some(token) = context.meta.get_progress_token() {
        for seconds in 1..u32::MAX {
            tokio::time::sleep(PROGRESS_EVERY).await;
            let _ = context.peer.notify_progress(progress(&token, seconds)).await;
        }
    }
    std::future::pending().await
}

pub(super) fn image(envelope: &mut Envelope) -> Option<ContentBlock> {
    let image = envelope.outcome.as_mut().ok()?.image.take()?;
    Some(ContentBlock::image(STANDARD.encode(image.bytes), image.media_type))
}

fn result(mut envelope: Envelope) -> CallToolResult {
    let (image, failed, json) = (image(&mut envelope), envelope.outcome.is_err(), json!(envelope));
    let content = [ContentBlock::text(json.to_string())].into_iter().chain(image).collect();
    let mut result = if failed { CallToolResult::error(content) } else { CallToolResult::success(content) };
    result.structured_content = Some(json);
    result
}
