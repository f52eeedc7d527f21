//! Puts a request on the wire, with the API's credential and the call's trace.

use std::pin::pin;

use opentelemetry::{KeyValue, trace::SpanKind};

use super::call::Call;
use crate::{
    contract::{Auth, OAuth, Step},
    credentials::{Credential, CredentialFault, TokenEndpoint},
    observe::Trace,
    shape::errors,
    upstream::{Connection, Fault, Request, Response},
};

pub async fn send(call: &Call<'_>, step: &Step, request: &Request, connection: Connection) -> Result<Response, Fault> {
    let shared = &call.gateway.shared;
    let trace = shared.traces.start(&call.incoming.trace, SpanKind::Client, || {
        let attributes = vec![
            KeyValue::new("http.request.method", request.method.to_string()),
            KeyValue::new("url.template", step.route.template.clone()),
            KeyValue::new("server.address", request.url.host_str().unwrap_or_default().to_owned()),
            KeyValue::new("server.port", i64::from(request.url.port_or_known_default().unwrap_or(0))),
        ];
        (step.operation.clone(), attributes)
    });
    let sending = pin!(send_signed(call, traced(request, &trace), connection));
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

/// A copy with the trace's headers, unless the selection fills them itself.
fn traced(request: &Request, trace: &Trace) -> Request {
    let mut request = request.clone();
    if !request.headers.contains_key("traceparent") {
        request.headers.extend(trace.headers());
    }
    request
}

async fn send_signed(call: &Call<'_>, request: Request, connection: Connection) -> Result<Response, Fault> {
    let Some(auth) = &call.gateway.catalog.upstream.auth else {
        return call.gateway.api.send(request, connection, Default::default(), call.deadline).await;
    };
    match auth.oauth() {
        Some(settings) => Box::pin(send_with_token(call, auth, settings, request, connection)).await,
        None => send_with(call, Credential::read(auth).map_err(Fault::Credential)?, request, connection).await,
    }
}

/// An OAuth token that the API refuses with 401 is renewed once.
async fn send_with_token(
    call: &Call<'_>,
    auth: &Auth,
    settings: &OAuth,
    request: Request,
    connection: Connection,
) -> Result<Response, Fault> {
    let client = call.gateway.api.token_client(&settings.token_url).map_err(Fault::NotSent)?;
    let endpoint = TokenEndpoint::new(settings, client);
    let token = get_token(call, auth, &endpoint, None).await?;
    let response = send_with(call, Credential::new(auth, token.as_str().into()), request.clone(), connection).await?;
    if response.status != http::StatusCode::UNAUTHORIZED {
        return Ok(response);
    }
    let renewed = get_token(call, auth, &endpoint, Some(&token)).await?;
    send_with(call, Credential::new(auth, renewed.into()), request, connection).await
}

async fn get_token(
    call: &Call<'_>,
    auth: &Auth,
    endpoint: &TokenEndpoint,
    refused: Option<&str>,
) -> Result<String, Fault> {
    let token = call.gateway.tokens.token(auth, endpoint, call.caller, refused);
    match tokio::time::timeout_at(call.deadline, token).await {
        Ok(Ok(token)) => Ok(token),
        Ok(Err(CredentialFault::Missing(cause))) => Err(Fault::Credential(cause)),
        Ok(Err(CredentialFault::Unreachable(cause))) => Err(Fault::NotSent(cause)),
        Err(_) => Err(Fault::NotSent("the token endpoint did not answer in time".into())),
    }
}

async fn send_with(
    call: &Call<'_>,
    credential: Credential,
    mut request: Request,
    connection: Connection,
) -> Result<Response, Fault> {
    credential.sign(&mut request.url, &mut request.headers).map_err(|cause| Fault::Credential(cause.into()))?;
    call.gateway.api.send(request, connection, credential.secrets, call.deadline).await
}
