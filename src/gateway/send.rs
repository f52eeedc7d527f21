//! Puts a request on the wire, with the API's credential and the call's trace.

use std::{pin::pin, sync::atomic::Ordering, time::Duration};

use opentelemetry::{KeyValue, trace::SpanKind};

use super::call::{Call, Own};
use crate::{
    contract::{Auth, Step},
    credentials::{Credential, CredentialFault, TokenEndpoint},
    observe::Trace,
    shape::errors,
    upstream::{Connection, Fault, Patience, Request, Response},
};

/// How often a request is sent again at once, if an HTTP/2 server turns it away unprocessed.
const MAX_RESENDS: usize = 2;

pub async fn send(call: &Call<'_>, step: &Step, request: &Request, connection: Connection) -> Result<Response, Fault> {
    let shared = &call.gateway.shared;
    shared.give_way().await;
    let trace = shared.traces.start(&call.incoming.trace, SpanKind::Client, || {
        let attributes = vec![
            KeyValue::new("http.request.method", request.method.to_string()),
            KeyValue::new("url.template", step.route.template.clone()),
            KeyValue::new("server.address", request.url.host_str().unwrap_or_default().to_owned()),
            KeyValue::new("server.port", i64::from(request.url.port_or_known_default().unwrap_or(0))),
        ];
        (step.operation.clone(), attributes)
    });
    let sending = pin!(with_resends(|| send_signed(call, step, traced(request, &trace), connection)));
    let sent = shared.out_of_time.run_until_cancelled(sending).await.unwrap_or(Err(Fault::Timeout));
    shared.traces.end(&trace, || match &sent {
        Ok(response) => {
            let status = response.status.as_u16();
            let error = (status >= 400).then(|| status.to_string());
            (error, vec![KeyValue::new("http.response.status_code", i64::from(status))])
        }
        Err(fault) => (Some(errors::of_fault(fault.clone(), false).code.to_string()), Vec::new()),
    });
    sent
}

async fn with_resends<F: Future<Output = Result<Response, Fault>>>(send: impl Fn() -> F) -> Result<Response, Fault> {
    let mut resends = 0;
    loop {
        match send().await {
            Err(Fault::Unprocessed(_)) if resends < MAX_RESENDS => resends += 1,
            sent => return sent,
        }
    }
}

/// A copy with the trace's headers, unless the selection fills them itself.
fn traced(request: &Request, trace: &Trace) -> Request {
    let mut request = request.clone();
    if !request.headers.contains_key("traceparent") {
        request.headers.extend(trace.headers());
    }
    request
}

/// Fetches what a redirect points at. No credential or trace goes along, and the answer is masked as the first was.
pub async fn follow(call: &Call<'_>, step: &Step, link: Request, redirect: &Response) -> Result<Response, Fault> {
    let sending = with_resends(|| {
        call.gateway.api.send(link.clone(), Connection::Anonymous, redirect.secrets.clone(), patience(call, step))
    });
    call.gateway.shared.out_of_time.run_until_cancelled(sending).await.unwrap_or(Err(Fault::Timeout))
}

/// Only a plain read can use a part of a stream. It stops listening a little early, to have time for its result.
fn patience(call: &Call<'_>, step: &Step) -> Patience {
    let takes_a_part = call.is_main(step) && !step.risk.is_write() && step.paging.is_none();
    let margin = || (call.gateway.catalog.upstream.timeout / 10).min(Duration::from_secs(1));
    Patience { deadline: call.deadline, for_a_stream: takes_a_part.then(|| call.deadline - margin()) }
}

async fn send_signed(
    call: &Call<'_>,
    step: &Step,
    request: Request,
    connection: Connection,
) -> Result<Response, Fault> {
    let mut credential = None;
    let auth = match &call.own {
        Some(Own::Filled(auth)) => Some(&**auth),
        _ => call.gateway.catalog.upstream.auth.as_ref(),
    };
    if let Some(auth) = auth {
        if let Some(url) = auth.token_url() {
            return Box::pin(send_with_token(call, step, auth, url, request, connection)).await;
        }
        credential = Some(Credential::read(auth).map_err(Fault::Credential)?);
    }
    send_with(call, step, credential, request, connection).await
}

/// A token or a session that the API refuses is renewed, and the request sent once more.
async fn send_with_token(
    call: &Call<'_>,
    step: &Step,
    auth: &Auth,
    token_url: &str,
    request: Request,
    connection: Connection,
) -> Result<Response, Fault> {
    let token = get_token(call, auth, token_url, None).await?;
    let credential = Credential::new(auth, token.as_str().into());
    let refused = send_with(call, step, Some(credential), request.clone(), connection).await?;
    let must_renew = match auth {
        // A 403 may also mean just what it says, so a call of many requests signs in no more than once.
        Auth::Session(session) => {
            session.renew_on.contains(&refused.status.as_u16())
                && !call.journal.has_signed_in_again.swap(true, Ordering::Relaxed)
        }
        _ => refused.status == http::StatusCode::UNAUTHORIZED,
    };
    if !must_renew {
        return Ok(refused);
    }
    let mut renewed = Credential::new(auth, get_token(call, auth, token_url, Some(&token)).await?.into());
    renewed.secrets.add_all(&refused.secrets);
    send_with(call, step, Some(renewed), request, connection).await
}

pub async fn get_token(call: &Call<'_>, auth: &Auth, token_url: &str, refused: Option<&str>) -> Result<String, Fault> {
    let client = call.gateway.api.token_client(token_url).map_err(Fault::NotSent)?;
    let token = async {
        match (&call.own, auth) {
            (Some(Own::Tokens(vault, key)), Auth::Login(settings)) => {
                Ok(vault.tokens(key, || TokenEndpoint::new(settings, client), refused).await?.access)
            }
            _ => call.gateway.tokens.token(auth, client, call.caller, refused).await,
        }
    };
    match tokio::time::timeout_at(call.deadline, token).await {
        Ok(Ok(token)) => Ok(token),
        Ok(Err(CredentialFault::Unreachable(cause))) => Err(Fault::NotSent(cause)),
        Ok(Err(fault)) => Err(Fault::Credential(fault.to_string())),
        Err(_) => Err(Fault::NotSent("the token endpoint did not answer in time".into())),
    }
}

async fn send_with(
    call: &Call<'_>,
    step: &Step,
    credential: Option<Credential>,
    mut request: Request,
    connection: Connection,
) -> Result<Response, Fault> {
    if let Some(credential) = &credential {
        credential.sign(&mut request.url, &mut request.headers).map_err(|cause| Fault::Credential(cause.into()))?;
    }
    let secrets = credential.map(|credential| credential.secrets).unwrap_or_default();
    call.gateway.api.send(request, connection, secrets, patience(call, step)).await
}
