//! Sends a request, and again where that is safe and may help.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{Call, decode, errors, record::milliseconds};
use crate::{
    contract::{ErrorCode, ErrorRule, Failure, Tool},
    upstream::{Request, Response},
};

impl Call<'_> {
    /// The answer, if it is a success.
    pub(super) async fn send(&mut self, tool: &Tool, request: &Request) -> Result<Response, Failure> {
        let retries = &self.gateway.api.retries;
        retries.count_request();
        let mut made = 0;
        loop {
            let failure = match self.attempt(tool, request).await {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            let is_write = tool.risk.is_write();
            // An earlier try may have taken effect, whatever this one was told.
            let has_failed_since =
                self.in_doubt && ![ErrorCode::OutcomeUnknown, ErrorCode::ResponseTooLarge].contains(&failure.code);
            self.in_doubt |= is_write
                && (failure.code == ErrorCode::OutcomeUnknown || self.meta.status.is_some_and(|status| status >= 500));
            let may_help = (!is_write || tool.idempotency.header.is_some())
                && matches!(
                    failure.code,
                    ErrorCode::UpstreamUnavailable | ErrorCode::RateLimited | ErrorCode::OutcomeUnknown
                );
            let asked = failure.retry_after_ms.map(Duration::from_millis);
            let Some(wait) = may_help.then(|| retries.next(made, asked, self.deadline)).flatten() else {
                return Err(if has_failed_since {
                    errors::unknown_outcome().because(failure.message)
                } else {
                    failure
                });
            };
            tokio::time::sleep(wait).await;
            made += 1;
            self.line.upstream.get_or_insert_default().retries += 1;
        }
    }

    async fn attempt(&mut self, tool: &Tool, request: &Request) -> Result<Response, Failure> {
        let is_write = tool.risk.is_write();
        self.meta.status = None;
        let started = tokio::time::Instant::now();
        let sent = self.gateway.api.send(request, self.caller, self.deadline).await;
        let exchange = self.line.upstream.get_or_insert_default();
        (exchange.status, exchange.requests) =
            (sent.as_ref().ok().map(|response| response.status.as_u16()), exchange.requests + 1);
        exchange.latency_ms = ((exchange.latency_ms + milliseconds(started.elapsed())) * 1e3).round() / 1e3;
        let mut response = sent.map_err(|fault| errors::of_fault(fault, is_write))?;
        response.secrets.protect = tool.protect.clone();
        (self.meta.status, self.meta.observed_at) =
            (Some(response.status.as_u16()), jiff::Timestamp::now().round(jiff::Unit::Second).ok());
        let failure = match self.matching_rule(&tool.errors, &response) {
            Ok(Some(rule)) => Some(errors::of_rule(rule, &response, is_write)),
            Err(cause) if response.status.is_success() => Some(errors::of_broken_rule(is_write).because(cause)),
            // A rule written for the API's JSON cannot read a proxy's error page, and the status still says enough.
            Ok(None) | Err(_) => errors::of_status(&response, is_write),
        };
        failure.map_or(Ok(response), Err)
    }

    fn matching_rule<'r>(&self, rules: &'r [ErrorRule], response: &Response) -> Result<Option<&'r ErrorRule>, String> {
        if rules.is_empty() {
            return Ok(None);
        }
        let reads = || rules.iter().flat_map(|rule| rule.condition.reads()).filter(|read| read[0] == "response");
        // A header is found under its name in lower case, and under any spelling that a rule uses.
        let spellings = reads().filter_map(|read| read.get(2)).map(String::as_str);
        let names = response.headers.keys().map(http::HeaderName::as_str).chain(spellings);
        let headers: Map<_, _> =
            names.filter_map(|name| Some((name.into(), decode::header(response, name)?.into()))).collect();
        let mut facts = json!({"status": response.status.as_u16(), "headers": headers});
        if reads().any(|read| read.get(1).is_none_or(|field| field == "body")) {
            let text = decode::text(response);
            facts["body"] =
                decode::json(&text).unwrap_or_else(|| if text.is_empty() { json!({}) } else { Value::from(text) });
        }
        let mut first_fault = None;
        for rule in rules {
            match rule.condition.holds(|name| if name == "response" { Some(&facts) } else { self.variable(name) }) {
                Ok(true) => return Ok(Some(rule)),
                Ok(false) => {}
                Err(fault) => first_fault = first_fault.or(Some(fault)),
            }
        }
        first_fault.map_or(Ok(None), Err)
    }
}
