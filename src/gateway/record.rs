//! Fills in a call's audit line as the call goes along.

use sha2::{Digest, Sha256};

use super::{Call, Gateway, Incoming, Outcome, Recording, Shared, Tape};
use crate::{
    contract::{Arguments, Caller, ErrorCode, Reason, Route, new_id},
    observe::{AUDIT_VERSION, Code, Decision, Event, Line, OutputCheck, Verdict, Who, recordable},
    text::shorten,
    upstream::Request,
};

pub fn milliseconds(duration: std::time::Duration) -> f64 {
    duration.as_micros() as f64 / 1e3
}

impl Shared {
    /// Records a call to a tool that does not exist for this caller. Nothing says which arguments are sensitive.
    pub fn record_unknown(
        &self,
        tool: &str,
        caller: &Caller,
        arguments: Arguments,
        incoming: &Incoming,
        shadow: Option<&Gateway>,
    ) {
        let verdict = Some(Verdict::UNKNOWN_TOOL);
        let mut line = Line {
            audit: AUDIT_VERSION,
            time: jiff::Timestamp::now(),
            request_id: new_id().into(),
            caller: Who::new(caller, &[]),
            client: incoming.client.clone(),
            trace_id: incoming.trace.id(),
            verdict,
            shadow: shadow.map(|shadow| shadow.shadow_of(tool, caller, arguments, verdict, &Recording::default())),
            tool: shorten(tool, 80).into(),
            policy: Decision::Denied,
            code: Some(Code::UnknownTool),
            ..Line::default()
        };
        self.metrics.count(None, &line);
        if !self.audit.count_if_flooding(caller, &line) {
            line.make_brief();
            let _ = self.audit.record(&line, false);
        }
    }
}

impl Call<'_> {
    pub(super) fn open_line(&mut self, arguments: &Arguments) {
        let recorded = recordable(self.tool, arguments);
        let catalog = &self.gateway.catalog;
        self.line = Line {
            audit: AUDIT_VERSION,
            time: jiff::Timestamp::now(),
            request_id: self.meta.request_id.clone().into(),
            caller: Who::new(self.caller, &catalog.caller_reads),
            client: self.incoming.client.clone(),
            trace_id: self.incoming.trace.id(),
            selection: catalog.name.as_str().into(),
            tool: self.tool.name.as_str().into(),
            version: self.meta.version.clone().into(),
            contract: self.tool.hash().into(),
            arguments: recorded.arguments,
            masked: recorded.masked,
            arguments_left_out: recorded.left_out,
            ..Line::default()
        };
    }

    pub(super) fn note_request(&mut self, request: &Request) {
        let digest = self.digest(&self.tool.route, request);
        if let Tape::Recording(recording) = &mut self.tape {
            recording.request = Some(digest.clone());
        }
        // A digest would let a short masked value be guessed.
        self.line.request_digest = self.line.masked.is_empty().then_some(digest);
    }

    /// It leaves out the base URL and the headers that variables fill, so that a replay elsewhere gets the same one.
    pub(super) fn digest(&self, route: &Route, request: &Request) -> String {
        let base = route.base.as_ref().unwrap_or(&self.gateway.catalog.upstream.url).as_ref();
        let target = request
            .url
            .as_str()
            .get(base.map_or(0, |base| base.as_str().trim_end_matches('/').len())..)
            .unwrap_or_default();
        let is_kept =
            |name: &str| !route.spellings.iter().any(|(place, _)| *place == Some(crate::contract::Place::header(name)));
        let mut headers: Vec<_> = request
            .headers
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_bytes()))
            .filter(|(name, _)| is_kept(name))
            .collect();
        headers.sort_unstable();
        let mut hash = Sha256::new();
        let parts = [request.method.as_str().as_bytes(), target.as_bytes()]
            .into_iter()
            .chain(headers.into_iter().flat_map(|(name, value)| [name.as_bytes(), value]));
        parts.chain(request.body.as_deref()).for_each(|part| [part, b"\n"].iter().for_each(|bytes| hash.update(bytes)));
        hex::encode(&hash.finalize()[..16])
    }

    pub(super) fn write_line(&mut self, event: Event) -> std::io::Result<()> {
        let line = &mut self.line;
        (line.event, line.write_id, line.replayed) = (event, self.meta.write_id.clone(), self.meta.replayed);
        line.duration_ms = milliseconds(self.started.elapsed());
        self.gateway.shared.audit.record(line, self.tool.risk.is_write())
    }

    pub(super) fn close_line(&mut self, outcome: Option<&Outcome>) {
        match outcome {
            None => self.line.code = Some(Code::Cancelled),
            Some(Ok(success)) => {
                let count = |reason| success.omitted.iter().filter(|each| each.reason == reason).count();
                self.line.output = Some(OutputCheck {
                    contract: count(Reason::Contract),
                    too_long: count(Reason::TooLong),
                    masked: count(Reason::Masked),
                });
            }
            Some(Err(failure)) => {
                self.line.code = Some(Code::Failed(failure.code));
                if failure.code == ErrorCode::PolicyDenied {
                    self.line.policy = Decision::Denied;
                }
            }
        }
        self.line.replayed = self.meta.replayed;
        self.line.duration_ms = milliseconds(self.started.elapsed());
        let shared = &self.gateway.shared;
        shared.metrics.count(self.gateway.meters.get(&self.tool.name), &self.line);

        let is_refusal = self.line.is_refusal();
        if is_refusal && shared.audit.count_if_flooding(self.caller, &self.line) {
            return;
        }
        // The arguments of a replay are in the line of the write that it repeats.
        if is_refusal || self.line.replayed {
            self.line.make_brief();
        }
        if let Some(Err(failure)) = outcome
            && let Some(cause) = &failure.for_log
            && shared.audit.is_kept()
        {
            tracing::warn!(tool = self.tool.name, request_id = self.meta.request_id, code = %failure.code, cause, "call failed");
        }
        let _ = self.write_line(Event::Call);
    }
}
