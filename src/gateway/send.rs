//! Sends a request, and again where that is safe and may help.

use std::{borrow::Cow, pin::pin, time::Duration};

use opentelemetry::{KeyValue, trace::SpanKind};

use serde_json::{Map, Value, json};

use super::{Call, Tape, decode, errors, record::milliseconds};
use crate::{
    contract::{ErrorCode, ErrorRule, Failure, Tool},
    upstream::{Connection, Fault, Request, Response},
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
            let may_help = !self.gateway.shared.out_of_time.is_cancelled()
                && (!is_write || tool.idempotency.header.is_some())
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
        let sent = match self.tape {
            Tape::Playing(recording) => Ok(recording.answer(&self.digest(&tool.route, request))?),
            _ => self.exchange(tool, request).await,
        };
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

    async fn exchange(&mut self, tool: &Tool, request: &Request) -> Result<Response, Fault> {
        let traces = &self.gateway.shared.traces;
        let trace = traces.start(&self.incoming.trace, SpanKind::Client, || {
            let attributes = vec![
                KeyValue::new("http.request.method", request.method.to_string()),
                KeyValue::new("url.template", tool.route.template.clone()),
                KeyValue::new("server.address", request.url.host_str().unwrap_or_default().to_owned()),
                KeyValue::new("server.port", i64::from(request.url.port_or_known_default().unwrap_or(0))),
            ];
            (tool.operation.clone(), attributes)
        });
        let mut traced = Cow::Borrowed(request);
        if !request.headers.contains_key("traceparent") {
            trace.headers().iter().for_each(|(name, value)| drop(traced.to_mut().headers.insert(name, value.clone())));
        }
        // A write that meets a stale connection has an unknown outcome, and a retry could meet a second one.
        let has_retried = self.line.upstream.as_ref().is_some_and(|so_far| so_far.retries > 0);
        let connection = if tool.risk.is_write() || has_retried { Connection::Fresh } else { Connection::Pooled };
        let sent = pin!(self.gateway.api.send(&traced, connection, self.caller, self.deadline));
        let sent = self.gateway.shared.out_of_time.run_until_cancelled(sent).await.unwrap_or(Err(Fault::Timeout));
        traces.end(&trace, || match sent.as_ref().map(|response| response.status.as_u16()) {
            Ok(status) => (
                (status >= 400).then(|| status.to_string()),
                vec![KeyValue::new("http.response.status_code", i64::from(status))],
            ),
            Err(fault) => (Some(errors::of_fault(fault.clone(), false).code.to_string()), Vec::new()),
        });
        let is_kept = matches!(self.tape, Tape::Recording(_)) && !tool.risk.is_write() && tool.paging.is_none();
        let kept = sent
            .as_ref()
            .ok()
            .filter(|_| is_kept)
            .map(|response| (self.digest(&tool.route, request), response.clone()));
        if let Tape::Recording(recording) = &mut self.tape {
            recording.answers.extend(kept);
        }
        sent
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
