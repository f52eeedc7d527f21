//! What went wrong upstream, as a stable code with advice. The API's own words stay apart, in `details`.

use serde_json::{Map, Value, json};

use super::{complaints, decode, field_names::Inputs};
use crate::{
    contract::{ErrorCode, ErrorRule, Failure, JsonRef, Kind, Step},
    text::{one_line, shorten},
    upstream::{Fault, Response, retry_after, says_to_wait},
};

const MAX_MESSAGE_CHARS: usize = 500;
const MESSAGE_KEYS: [&str; 12] = [
    "message",
    "msg",
    "error",
    "errors",
    "error_description",
    "detail",
    "details",
    "title",
    "description",
    "reason",
    "non_field_errors",
    "__all__",
];
/// These hold the name of the field at fault.
const FIELD_KEYS: [&str; 2] = ["field", "loc"];

const NO_CREDENTIAL: &str = "The server has no credential for the API. Tell its operator.";
const REDIRECTED: &str = "The API answered with a redirect, which Strait does not follow. Tell the server's operator.";
const MOVED: &str =
    "The record has moved. Call again with the arguments in `details.moved_to`, and any others as they were.";
const LIMITED: &str = "The API is limiting calls. Wait, then try again.";
const MAX_FIELDS: usize = 20;
const NO_RECORD: &str = "No such record was found. Check its identifiers.";

/// A redirect of which more can be said than its status.
pub enum Unfollowed {
    /// To the same operation, with these arguments.
    Moved(Map<String, Value>),
    /// Why it was not followed.
    Refused(String),
}

pub fn not_found() -> Failure {
    Failure::new(ErrorCode::NotFound, NO_RECORD)
}

pub fn unknown_outcome() -> Failure {
    let advice = "The write was sent, and there is no sure answer. Do not repeat it; read the record to see whether it happened.";
    Failure::new(ErrorCode::OutcomeUnknown, advice)
}

pub fn of_fault(fault: Fault, is_write: bool) -> Failure {
    let unreachable = || Failure::new(ErrorCode::UpstreamUnavailable, "The API could not be reached. Try again later.");
    match fault {
        Fault::Credential(cause) => Failure::new(ErrorCode::Unauthenticated, NO_CREDENTIAL).because(cause),
        Fault::NotSent(cause) | Fault::Unprocessed(cause) => unreachable().because(cause),
        Fault::Setup(advice) => {
            let message = format!("Nothing was sent. Tell the server's operator that {advice}.");
            Failure { retryable: false, ..Failure::new(ErrorCode::UpstreamUnavailable, message).because(advice) }
        }
        Fault::Lost(cause) if is_write => unknown_outcome().because(cause),
        Fault::Lost(cause) => unreachable().because(cause),
        Fault::Timeout if is_write => unknown_outcome().because("no answer in time"),
        Fault::Timeout => {
            Failure::new(ErrorCode::Timeout, "The API did not answer in time. Try again, or ask for less.")
        }
        Fault::TooLarge(status, _) if is_write && !status.is_success() => {
            unknown_outcome().because("the answer was too large")
        }
        Fault::TooLarge(_, limit) => {
            let advice = if is_write { "The write itself succeeded." } else { "Ask for less." };
            let message =
                format!("The API's answer is larger than {limit} bytes, the server's `max_response_bytes`. {advice}");
            Failure::new(ErrorCode::ResponseTooLarge, message)
        }
    }
}

/// Fails if one of the step's error rules holds for the answer, or else if its status is not a success.
///
/// `redirect` says what a redirect that was not followed comes to.
pub fn check_answer<'v>(
    step: &Step,
    response: &Response,
    redirect: Option<&Unfollowed>,
    variable: impl Fn(&str) -> Option<&'v Value>,
) -> Result<(), Failure> {
    let is_write = step.risk.is_write();
    let failure = match matching_rule(&step.errors, response, variable) {
        Ok(Some(rule)) => Some(of_rule(step, rule, response)),
        Err(cause) if response.status.is_success() => Some(of_broken_rule(is_write).because(cause)),
        // A rule written for the API's JSON cannot read a proxy's error page, and the status still says enough.
        Ok(None) | Err(_) => redirect.map(of_redirect).or_else(|| of_status(step, response)),
    };
    failure.map_or(Ok(()), Err)
}

/// The first rule that holds. If none does and one could not be run, its fault.
fn matching_rule<'r, 'v>(
    rules: &'r [ErrorRule],
    response: &Response,
    variable: impl Fn(&str) -> Option<&'v Value>,
) -> Result<Option<&'r ErrorRule>, String> {
    if rules.is_empty() {
        return Ok(None);
    }
    let seen = as_rules_see_it(response, rules);
    let mut first_fault = None;
    for rule in rules {
        match rule.condition.holds(|name| if name == "response" { Some(&seen) } else { variable(name) }) {
            Ok(true) => return Ok(Some(rule)),
            Ok(false) => {}
            Err(fault) => first_fault = first_fault.or(Some(fault)),
        }
    }
    first_fault.map_or(Ok(None), Err)
}

/// The value of `response`. Its body holds only what the rules read.
fn as_rules_see_it(response: &Response, rules: &[ErrorRule]) -> Value {
    let reads = || rules.iter().flat_map(|rule| rule.condition.reads()).filter(|read| read[0] == "response");
    // A header is found under its name in lower case, and under any spelling that a rule uses.
    let spellings = reads().filter_map(|read| read.get(2)).map(String::as_str);
    let mut headers = Map::new();
    for name in response.headers.keys().map(http::HeaderName::as_str).chain(spellings) {
        if let Some(value) = decode::header(response, name) {
            headers.insert(name.into(), value.into());
        }
    }
    let mut seen = json!({"status": response.status.as_u16(), "headers": headers});
    let in_body = reads().filter(|read| read.get(1).is_none_or(|field| field == "body"));
    let paths = Vec::from_iter(in_body.map(|read| read.get(2..).unwrap_or_default()));
    if !paths.is_empty() {
        let text = decode::text(response);
        seen["body"] = match decode::json(&text) {
            Some(body) => body.root().to_value_at(&paths),
            None if text.is_empty() => json!({}),
            None => text.into(),
        };
    }
    seen
}

fn of_redirect(redirect: &Unfollowed) -> Failure {
    match redirect {
        Unfollowed::Moved(arguments) => Failure::new(ErrorCode::UpstreamContract, MOVED)
            .detail("moved_to", arguments.clone())
            .detail("difference", "it is a redirect to another record of the same operation"),
        Unfollowed::Refused(why) => {
            Failure::new(ErrorCode::UpstreamContract, REDIRECTED).detail("difference", why.as_str())
        }
    }
}

fn of_status(step: &Step, response: &Response) -> Option<Failure> {
    use ErrorCode::*;
    let is_write = step.risk.is_write();
    let (code, advice) = match response.status.as_u16() {
        200..300 | 304 => return None,
        // After a write, these usually point at what was made.
        301..=303 if is_write => return Some(unknown_outcome()),
        status @ 300..400 => {
            return Some(of_redirect(&Unfollowed::Refused(format!("it is a redirect, with status {status}"))));
        }
        401 => (Unauthenticated, "The API did not accept the server's credential. Tell its operator."),
        403 if says_to_wait(&response.headers) => (RateLimited, LIMITED),
        403 => (Forbidden, "The API does not allow this."),
        404 | 410 => (NotFound, NO_RECORD),
        409 | 412 => (Conflict, "This conflicts with the record's current state. Read it again before another try."),
        408 => (Timeout, "The API stopped waiting for the request, and did nothing. Try again."),
        429 => (RateLimited, LIMITED),
        400..500 => (UpstreamRejected, "The API refused the request. Change the arguments before another try."),
        _ if is_write => return Some(unknown_outcome()),
        _ => (UpstreamUnavailable, "The API failed. Try again later."),
    };
    let failure = explained(Failure::new(code, advice), step, response);
    Some(if code == Unauthenticated { failure.because("the API answered 401; check `upstream.auth`") } else { failure })
}

/// A rule cannot make a write that may have happened look safe to repeat.
fn of_rule(step: &Step, rule: &ErrorRule, response: &Response) -> Failure {
    use ErrorCode::*;
    let is_vague = matches!(rule.code, Timeout | UpstreamUnavailable | Internal | ResponseTooLarge | UpstreamContract)
        || (rule.code == RateLimited && response.status.is_server_error());
    if step.risk.is_write() && is_vague && !response.status.is_client_error() {
        return unknown_outcome();
    }
    let failure = explained(
        Failure::new(rule.code, rule.message.as_deref().unwrap_or("The API reported a failure.")),
        step,
        response,
    );
    if rule.code == UpstreamContract {
        failure.detail("difference", "one of the server's error rules holds for it")
    } else {
        failure
    }
}

fn of_broken_rule(is_write: bool) -> Failure {
    if is_write {
        return unknown_outcome();
    }
    Failure::new(ErrorCode::PolicyDenied, "A rule of the server could not be checked on the API's answer.")
}

/// Adds the API's own words, and the wait that it asks for.
fn explained(mut failure: Failure, step: &Step, response: &Response) -> Failure {
    let wait = retry_after(&response.headers, failure.code == ErrorCode::RateLimited).filter(|_| failure.retryable);
    if !response.status.is_client_error() && !response.status.is_success() {
        return failure.retry_after(wait);
    }
    // Masked before it is cut, or half a secret would pass.
    let safe = |text: &str| shorten(&one_line(&response.secrets.masked(text, 1)), MAX_MESSAGE_CHARS);
    let text = decode::text(response);
    let body = decode::json(&text);
    let texts = match &body {
        Some(body) => explanations(body.root(), response),
        None => Vec::from_iter(is_plain_refusal(response, &text).then_some(&*text)),
    };
    let message = safe(&texts.join("; "));
    if !message.is_empty() {
        failure = failure.detail("upstream_message", message);
    }
    if matches!(failure.code, ErrorCode::UpstreamRejected | ErrorCode::Conflict | ErrorCode::InvalidArguments) {
        let inputs = Inputs::of(&step.route);
        let mut found = body
            .as_ref()
            .map(|body| complaints::read(body.root(), &inputs, response.status.is_success()))
            .unwrap_or_default();
        if found.is_empty() {
            found = complaints::in_sentences(&texts, &inputs);
        }
        let fields = found
            .iter()
            .take(MAX_FIELDS)
            .map(|each| json!({"field": safe(&inputs.name(&each.field)), "message": safe(each.message)}));
        if !found.is_empty() {
            failure = failure.detail("upstream_fields", Value::from_iter(fields));
        }
    }
    failure.retry_after(wait)
}

/// A page is a proxy's or a framework's, and seldom the API's own words.
fn is_plain_refusal(response: &Response, text: &str) -> bool {
    let media_type = decode::media_type(response);
    let is_page = decode::is_html(&media_type, text) && text.contains('<');
    response.status.is_client_error() && decode::is_text(response, &media_type) && !is_page
}

fn explanations<'j>(body: JsonRef<'j>, response: &Response) -> Vec<&'j str> {
    let mut texts = Vec::new();
    gather(body, false, &mut texts);
    // The rest of a 2xx body is data, which only `output.fields` may let out.
    if texts.is_empty() && !response.status.is_success() {
        gather(body, true, &mut texts);
    }
    texts
}

/// The texts under the keys that APIs use for an explanation.
fn gather<'j>(value: JsonRef<'j>, take_all: bool, texts: &mut Vec<&'j str>) {
    let explains = |key: &str| MESSAGE_KEYS.iter().chain(&FIELD_KEYS).any(|known| known.eq_ignore_ascii_case(key));
    match value.kind() {
        Kind::Text(text) if texts.len() < 20 && !texts.contains(&text) => texts.push(text),
        Kind::List => {
            for item in value.items() {
                gather(item, take_all, texts);
            }
        }
        Kind::Object => {
            for (key, field) in value.fields() {
                if take_all || explains(key) {
                    gather(field, take_all, texts);
                }
            }
        }
        _ => {}
    }
}
