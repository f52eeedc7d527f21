//! Takes a call through the stages that decide it, and sends nothing. The shadow and `replay` do this.

use std::panic::{AssertUnwindSafe, catch_unwind};

use futures::FutureExt;

use super::{Call, Gateway, Incoming, shape};
use crate::{
    contract::{Arguments, CURSOR, Caller, ErrorCode, Failure, Tool, Types},
    observe::{Shadow, Verdict},
    upstream::Response,
};

/// What a real call asked of the API, by digest, and was told.
#[derive(Default)]
pub struct Recording {
    pub(super) request: Option<String>,
    pub(super) answers: Vec<(String, Response)>,
}

pub(super) enum Tape<'c> {
    Off,
    Recording(Recording),
    /// Stands in for the API.
    Playing(&'c Recording),
}

impl Recording {
    pub(super) fn answer(&self, digest: &str) -> Result<Response, Failure> {
        let found = self.answers.iter().rfind(|(known, _)| known == digest);
        found.map(|(_, response)| response.clone()).ok_or_else(|| Failure::internal("no answer is on record"))
    }
}

pub struct Judgement {
    pub verdict: Verdict,
    pub refusal: Option<Failure>,
    pub request: Option<String>,
    /// Whether a person would be asked. This may be known where the verdict is not.
    asks: Option<bool>,
    /// A cursor opens only under the server's own key, so a later page is judged as the first.
    had_cursor: bool,
}

#[derive(PartialEq)]
pub enum Difference {
    None,
    Unknown,
    Verdict(String),
    Request,
}

impl Judgement {
    fn new(verdict: Verdict) -> Self {
        Self { verdict, refusal: None, request: None, asks: None, had_cursor: false }
    }

    /// Against the verdict and the request of the real call.
    pub fn compare(&self, real: Verdict, request: Option<&str>) -> Difference {
        let is_open = self.verdict == Verdict::NotJudged;
        let now = match (real, self.asks) {
            (Verdict::INVALID, _) if self.had_cursor && self.verdict != Verdict::UNKNOWN_TOOL => {
                return Difference::Unknown;
            }
            _ if !is_open && self.verdict != real => self.verdict.to_string(),
            (Verdict::INVALID | Verdict::UNKNOWN_TOOL, _) if is_open => "left to a lookup".into(),
            (Verdict::Allowed, Some(true)) if is_open => Verdict::ASKS.to_string(),
            (Verdict::ASKS, Some(false)) if is_open => "not confirmed".into(),
            (Verdict::Allowed | Verdict::ASKS, _)
                if request.zip(self.request.as_deref()).is_some_and(|(a, b)| a != b) =>
            {
                return Difference::Request;
            }
            _ => return if is_open { Difference::Unknown } else { Difference::None },
        };
        Difference::Verdict(now)
    }
}

impl Gateway {
    pub fn judge(&self, name: &str, caller: &Caller, mut arguments: Arguments, recording: &Recording) -> Judgement {
        let Some(tool) = self.catalog.tools.get(name).filter(|tool| tool.is_visible_to(caller)) else {
            return Judgement::new(Verdict::UNKNOWN_TOOL);
        };
        let had_cursor =
            tool.paging.is_some() && arguments.shift_remove(CURSOR).is_some_and(|cursor| !cursor.is_null());
        let incoming = Incoming::default();
        let mut call = Call { tape: Tape::Playing(recording), ..self.begin(tool, caller, &incoming) };
        // With every answer at hand, nothing waits.
        let Ok(Some(outcome)) = catch_unwind(AssertUnwindSafe(|| call.judge(arguments).now_or_never())) else {
            return Judgement::new(Verdict::NotJudged);
        };
        Judgement {
            verdict: call.line.verdict.unwrap_or(Verdict::NotJudged),
            refusal: outcome.err(),
            asks: call.confirmation_needed().ok().map(|confirm| confirm.is_some()),
            request: call.line.request_digest.filter(|_| !had_cursor),
            had_cursor,
        }
    }

    /// What this gateway, as a shadow, makes of a real call.
    pub(super) fn shadow_of(
        &self,
        name: &str,
        caller: &Caller,
        arguments: Arguments,
        real: Option<Verdict>,
        recording: &Recording,
    ) -> Shadow {
        let judgement = self.judge(name, caller, arguments, recording);
        let difference = real.map(|real| judgement.compare(real, recording.request.as_deref()));
        let differs = difference.filter(|found| *found != Difference::Unknown).map(|found| found != Difference::None);
        Shadow { verdict: judgement.verdict, differs }
    }
}

/// Whether `keep_if` decides on the tool's one record, and not on the items of a list.
fn checks_its_record(tool: &Tool) -> bool {
    tool.output.keep_if.is_some() && tool.paging.is_none() && !tool.data().types().is(Types::ARRAY)
}

impl Call<'_> {
    async fn judge(&mut self, arguments: Arguments) -> Result<(), Failure> {
        let valid = self.validate(arguments).inspect_err(|failure| self.note_refusal(failure))?;
        let permitted = self.authorize(valid).await.inspect_err(|failure| self.note_refusal(failure))?;
        if self.decide()?.is_none() && checks_its_record(self.tool) {
            match self.send(self.tool, &permitted.request).await {
                Ok(response) => drop(self.shape(&response)?),
                Err(failure) if failure.code == ErrorCode::Internal => self.line.verdict = None,
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Other failures come from the API or the server, and leave the call undecided.
    pub(super) fn note_refusal(&mut self, failure: &Failure) {
        if [ErrorCode::InvalidArguments, ErrorCode::PolicyDenied, ErrorCode::NotFound].contains(&failure.code) {
            self.line.verdict = Some(Verdict::of(failure.code));
        }
    }

    pub(super) fn shape(&mut self, response: &Response) -> super::Outcome {
        shape::answer(self.tool, response, true, |item| self.keeps(self.tool, item))
            .inspect_err(|failure| self.note_refusal(failure))
    }
}
