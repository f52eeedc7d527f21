//! Answers a `tools/call`, with its progress and any question to a person.

use std::{convert::Infallible, pin::pin, time::Duration};

use serde_json::{Value, json};
use tokio::{
    sync::{oneshot, watch},
    time::sleep,
};

use super::{
    elicit::{self, Choice, Returned},
    error::RpcError,
    link::Link,
    message::{Id, ToolCall},
    meta::Meta,
    room::read_inner_arguments,
    span, write,
};
use crate::{
    contract::{Arguments, new_id},
    gateway::{Incoming, Question, Reply, Unanswered, Vote, wait_for_page},
    observe::Client,
    text::shorten,
};

const PROGRESS_EVERY: Duration = Duration::from_secs(1);
/// A handshake-era call stays open while its user thinks.
const QUESTION_PATIENCE: Duration = Duration::from_secs(120);
/// Each holds its call's arguments. Past this a call gets `confirmation_required`, which holds nothing.
const MAX_OPEN_QUESTIONS: usize = 1_024;

pub async fn answer(link: &Link, id: &Id, call: ToolCall, meta: Meta) -> Result<String, RpcError> {
    let ToolCall { tool, mut arguments, returned, room: _held_to_the_end } = call;
    let (trace, _also_held) = {
        let served = link.live.served();
        let room = if served.is_wrapper(&tool) { read_inner_arguments(&mut arguments)? } else { None };
        (span::begin(link, id, served.real_name(&tool, &arguments), &meta.trace.unwrap_or_default()), room)
    };
    let (doing, told) = meta.progress_token.as_ref().map(|_| watch::channel("Waiting for the API".to_owned())).unzip();
    let mut incoming = Incoming {
        doing,
        client: Client { name: link.peer.name.clone(), model: meta.model, step: meta.step },
        shows: link.peer.shows,
        vote: None,
        cancel: link.cancel.clone(),
        hung_up: link.hung_up.clone(),
        trace,
    };
    let mut progress = Progress { watching: meta.progress_token.zip(told), count: 0 };
    if let Some(returned) = returned {
        Box::pin(take_in(link, returned, &mut incoming, &mut progress)).await;
    }
    let ending = converse(link, &tool, arguments, &mut incoming, &mut progress).await;
    span::end(link, &incoming.trace, ending.as_ref().map(|reply| reply.question.is_none().then_some(&reply.envelope)));
    let Reply { envelope, question } = ending?;
    let response = match question {
        None => write::tool_result(id, link.peer.revision, envelope).map_err(RpcError::internal)?,
        Some(question) => write::result(id, elicit::input_required(&question)),
    };
    link.live.shared.give_way().await;
    Ok(response)
}

/// Makes the call, and again if a handshake-era client answers its question. The reply has a question only for a client
/// of 2026-07-28, which is to ask it and call again.
async fn converse(
    link: &Link,
    tool: &str,
    mut arguments: Arguments,
    incoming: &mut Incoming,
    progress: &mut Progress,
) -> Result<Reply, RpcError> {
    loop {
        let served = link.live.served();
        let may_ask = served.may_ask(served.real_name(tool, &arguments), incoming.shows);
        let given = if may_ask { arguments.clone() } else { std::mem::take(&mut arguments) };
        let mut reply = {
            let answering = pin!(served.answer(tool, &link.caller, given, incoming));
            tokio::select! {
                biased;
                reply = answering => reply.map_err(|why| unanswered(why, tool))?,
                never = progress.report(link) => match never {},
            }
        };
        let Some(question) = reply.question.take().filter(|_| may_ask) else { return Ok(reply) };
        if !link.peer.revision.has_handshake() {
            return Ok(Reply { question: Some(question), ..reply });
        }
        let id = new_id();
        let Some(choice) = Box::pin(ask(link, &id, &question)).await else {
            if let (Err(failure), true) = (&mut reply.envelope.outcome, link.live.stopping.is_cancelled()) {
                failure.message = "The server stopped before a person answered. Make the same call again.".into();
                failure.retryable = true;
            }
            return Ok(reply);
        };
        let is_of_a_page = question.page.is_some();
        let returned = Returned { state: question.state, is_of_a_page, choice: Some(choice) };
        if Box::pin(take_in(link, returned, incoming, progress)).await {
            link.send(write::notification(elicit::PAGE_DONE, &json!({"elicitationId": id}))).await;
        }
    }
}

/// Makes ready for the call that follows a question. True if the person has done what a page was opened for.
async fn take_in(link: &Link, returned: Returned, incoming: &mut Incoming, progress: &mut Progress) -> bool {
    let Returned { state, is_of_a_page, choice } = returned;
    if !is_of_a_page {
        incoming.vote = Some(Vote { state, agreed: choice.and_then(Choice::agreed) });
        return false;
    }
    let is_done = choice.is_some_and(Choice::opens_the_page)
        && tokio::select! {
            is_done = wait_for_page(&link.live.shared, &link.caller, &state) => is_done,
            () = link.closed() => false,
            never = progress.report(link) => match never {},
        };
    // If it is not done, the result gives the link, and the client is not asked to open it again.
    (incoming.shows.pages, incoming.vote) = (is_done, None);
    is_done
}

fn unanswered(why: Unanswered, tool: &str) -> RpcError {
    match why {
        Unanswered::UnknownTool => RpcError::invalid_params(format_args!("unknown tool `{}`", shorten(tool, 80))),
        Unanswered::Cancelled => RpcError::internal("the call was cancelled"),
    }
}

/// Asks a handshake-era client in the middle of its call. None if no choice comes back.
async fn ask(link: &Link, id: &str, question: &Question) -> Option<Choice> {
    if link.live.questions.count() >= MAX_OPEN_QUESTIONS {
        return None;
    }
    let mut parameters = elicit::parameters(question);
    if question.page.is_some() {
        parameters["elicitationId"] = id.into();
    }
    let id = Id::Text(id.into());
    let (sender, answer) = oneshot::channel();
    let _waiting = link.live.questions.add(link.session?, id.clone(), sender);
    link.send(write::request(&id, elicit::METHOD, &parameters)).await;
    tokio::select! {
        choice = answer => return choice.ok().flatten().filter(|it| it.agreed().is_some() || question.page.is_some()),
        () = link.closed() => {}
        () = sleep(QUESTION_PATIENCE) => {}
    }
    // So that the client takes its form away.
    link.send(write::notification("notifications/cancelled", &json!({"requestId": id}))).await;
    None
}

/// Tells a client what its call is doing: each second, and at each step of a task.
struct Progress {
    /// The client's token, and what the call says of itself. None for a client that gave no token.
    watching: Option<(Value, watch::Receiver<String>)>,
    count: u64,
}

impl Progress {
    async fn report(&mut self, link: &Link) -> Infallible {
        let Some((token, doing)) = &mut self.watching else { return std::future::pending().await };
        loop {
            tokio::select! { () = sleep(PROGRESS_EVERY) => {}, Ok(()) = doing.changed() => {} }
            self.count += 1;
            let params = json!({"progressToken": token, "progress": self.count, "message": *doing.borrow_and_update()});
            link.send(write::notification("notifications/progress", &params)).await;
        }
    }
}
