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

use super::Served;
use crate::{
    contract::{Caller, Envelope},
    text::shorten,
};

#[derive(Clone)]
pub struct Server {
    pub served: Arc<Served>,
    pub local: Arc<Caller>,
}

impl Server {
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
        let unknown = || ErrorData::invalid_params(format!("unknown tool `{}`", shorten(&request.name, 80)), None);
        let caller = self.caller(&context)?;
        let entry = self.served.find(&request.name, &caller).ok_or_else(unknown)?;
        let (gateway, tool, arguments) =
            (entry.gateway.clone(), entry.tool.clone(), request.arguments.unwrap_or_default());

        let call = async move { gateway.call(&tool, &caller, arguments).await };
        // A write that is out runs to its end, whatever the client does.
        let finished = async {
            match entry.tool.risk.is_write() {
                true => tokio::spawn(call).await.ok(),
                false => context.ct.run_until_cancelled(call).await,
            }
        };
        let envelope = tokio::select! { biased; envelope = finished => envelope, never = report_progress(&context) => match never {} };
        Ok(result(envelope.ok_or_else(|| ErrorData::internal_error("the call was cancelled", None))?).into())
    }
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
