//! The checks on the present: the files, the network, the store, and each read tool's examples.

use std::{sync::Arc, time::Duration};

use futures::StreamExt;
use url::Url;

use super::{
    calls::blame,
    check::{Blame, Check, Layer, Status},
};
use crate::{
    author::load::SelectionFile,
    contract::{Arguments, Auth, Caller, Catalog, Dialect, ErrorCode, Pick, Reason, Success, Tool},
    gateway::{Gateway, Incoming, Served, Shared},
    review,
    selection::{Code, Diagnostic, Severity},
    store::{Address, Store, Unmade, Which},
};

const PATIENCE: Duration = Duration::from_secs(10);
const EXAMPLES_AT_ONCE: usize = 4;

fn messages<'d>(found: impl IntoIterator<Item = &'d Diagnostic>) -> String {
    let all: indexmap::IndexSet<_> =
        found.into_iter().map(|each| format!("{} ({})", each.message, each.code)).collect();
    Vec::from_iter(all).join("; ")
}

fn layer_of(code: Code) -> Layer {
    use Code::*;
    match code {
        UnreadableFile | HashMismatch | InvalidDocument | InvalidOverlay => Layer::Spec,
        MissingScopes | ExcludedOperation => Layer::Authorization,
        InvalidName | MissingRisk | InvalidExample => Layer::ToolDesign,
        _ => Layer::SchemaMapping,
    }
}

/// The catalog, if the selection compiles.
pub async fn files(source: &mut SelectionFile, checks: &mut Vec<Check>) -> Option<Catalog> {
    let Some(catalog) = source.compile(Dialect::Mcp) else {
        let errors = || source.diagnostics.0.iter().filter(|each| each.code.severity() == Severity::Error);
        let layer = errors().map(|each| layer_of(each.code)).min()?;
        checks.push(Check::failed("selection", Blame::Only(layer), messages(errors())));
        return None;
    };
    checks.push(Check::passed("selection", "it compiles, and its document is the pinned one"));
    crate::compile::review(&catalog, &mut source.diagnostics);
    let has_url = source.selection().is_some_and(|(selection, _)| selection.spec.url.is_some());
    if has_url {
        review::check_live(source, &catalog).await;
    }
    let found = |code: Code| {
        Some(messages(source.diagnostics.0.iter().filter(|each| each.code == code))).filter(|all| !all.is_empty())
    };
    checks.push(match (found(Code::LiveChange), found(Code::UnreadableFile).or(found(Code::MissingKey))) {
        _ if !has_url => Check::skipped("live_document", "there is no `spec.url`"),
        (Some(changes), _) => Check::failed("live_document", Blame::Only(Layer::Spec), changes),
        (None, Some(fault)) => Check::skipped("live_document", fault),
        (None, None) => Check::passed("live_document", found(Code::LiveDrift).unwrap_or("it equals the pin".into())),
    });
    checks.push(match found(Code::ConfusableTools) {
        Some(twins) => Check::failed("tool_design", Blame::Likely(Layer::ToolDesign, &[]), twins),
        None => Check::passed("tool_design", "no two tools look alike"),
    });
    Some(catalog)
}

/// A store that is not there yet is not made.
pub async fn store(address: anyhow::Result<Address>) -> Check {
    let probe = async {
        let address = address?;
        if let Address::Sqlite(path) = &address
            && !path.exists()
        {
            let path = std::path::absolute(path)?;
            let folder = path.ancestors().find(|folder| folder.exists()).unwrap_or(&path);
            tempfile::tempfile_in(folder)
                .map_err(|error| anyhow::anyhow!("cannot write in {}: {error}", folder.display()))?;
            return Ok("it does not exist yet, and its folder can be written".into());
        }
        let unknown = match Store::open(&address, None).await {
            Err(error) if error.is::<Unmade>() => return Ok(error.to_string()),
            store => store?.writes(Which::Unknown, 1_000).await?.len(),
        };
        anyhow::Ok(format!("it answers; writes with an unknown outcome: {unknown}"))
    };
    Check::of("store", Layer::Store, probe.await.map_err(|error| format!("{error:#}")))
}

async fn within<T, E: ToString>(work: impl Future<Output = Result<T, E>>) -> Result<T, String> {
    tokio::time::timeout(PATIENCE, work)
        .await
        .map_err(|_| "no answer in time".to_owned())?
        .map_err(|error| error.to_string())
}

fn host_and_port(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(0))
}

/// If calls go through a proxy, it is the proxy that this host must reach.
async fn network(gateway: &Gateway, url: &Url) -> Vec<Check> {
    let api = host_and_port(url);
    let proxy = gateway.api.proxy_for(url).as_ref().map(host_and_port);
    let address = proxy.as_ref().unwrap_or(&api);
    let (next_hop, route) = match &proxy {
        Some(proxy) => (format!("the proxy {proxy}"), format!("{api}, through the proxy {proxy}")),
        None => (api.clone(), api.clone()),
    };
    let check = |name, place: &str, outcome: Result<String, String>| {
        Check::of(name, Layer::Upstream, outcome.map_err(|fault| format!("{place}: {fault}")))
    };
    let resolved = within(tokio::net::lookup_host(address)).await.map(|_| format!("{next_hop} resolves"));
    let mut checks = vec![check("dns", &next_hop, resolved)];
    if checks[0].status == Status::Passed {
        let connected = within(tokio::net::TcpStream::connect(address)).await;
        checks.push(check("connection", &next_hop, connected.map(|_| format!("{next_hop} accepts one"))));
    }
    if url.scheme() == "https" && checks.iter().all(|check| check.status == Status::Passed) {
        let greeted = within(gateway.api.greet(url)).await;
        checks.push(check("tls", &route, greeted.map(|()| format!("the certificate of {api} is trusted"))));
    }
    checks
}

/// `lacking` gives the flags without which the caller cannot use a tool.
pub async fn api(
    catalog: Catalog,
    caller: &Arc<Caller>,
    is_for_a_team: bool,
    lacking: impl Fn(&Tool) -> String,
    checks: &mut Vec<Check>,
) -> anyhow::Result<()> {
    let shared = Arc::new(Shared::bare(Dialect::Mcp)?);
    let served = Served::new(vec![Gateway::new(catalog, shared.clone())], shared)?;
    let gateway = &served.gateways[0];
    let earlier = checks.len();
    match gateway.catalog.urls().cloned().collect::<Result<Vec<_>, _>>() {
        Ok(mut urls) => {
            urls.sort();
            urls.dedup_by_key(|url| url.origin());
            for url in &urls {
                checks.extend(network(gateway, url).await);
            }
        }
        Err(why) => checks.push(Check::failed("dns", Blame::Only(Layer::Upstream), why)),
    }
    let auth = &gateway.catalog.upstream.auth;
    let found = if auth.is_some() { "they can be read" } else { "the selection has none" };
    let is_each_ones_own = is_for_a_team && gateway.personal.is_some();
    let readable = if is_each_ones_own { gateway.check_shared_credentials() } else { gateway.check_credentials() };
    checks.push(Check::of("credentials", Layer::Authorization, readable.map(|()| found.into())));
    let is_blocked = checks[earlier..].iter().any(|check| check.status == Status::Failed);
    let mut calls = Vec::new();
    for tool in gateway.catalog.tools.values().filter(|tool| !tool.risk.is_write()) {
        let name = format!("example:{}", tool.name);
        let flags = lacking(tool);
        let examples = examples_of(tool);
        if is_blocked {
            checks.push(Check::skipped(name, "an earlier check failed"));
        } else if matches!(auth, Some(Auth::TokenExchange(_))) {
            checks.push(Check::skipped(name, "`token_exchange` needs a caller's own token"));
        } else if is_each_ones_own {
            checks.push(Check::skipped(name, "it needs a person's own credential"));
        } else if !flags.is_empty() {
            checks.push(Check::skipped(name, format!("it needs {flags}")));
        } else if examples.is_empty() {
            checks.push(Check::skipped(name, "it needs arguments, and has no `examples`"));
        } else {
            calls.extend(examples.into_iter().map(|arguments| example(&served, tool, caller, arguments)));
        }
    }
    checks.extend(futures::stream::iter(calls).buffered(EXAMPLES_AT_ONCE).collect::<Vec<_>>().await);
    Ok(())
}

/// A tool that has no examples is called without arguments, if it takes that.
fn examples_of(tool: &Tool) -> Vec<Arguments> {
    if tool.input.examples.is_empty() && tool.input.accept(&tool.schemas, Arguments::new(), Dialect::Mcp).is_ok() {
        return vec![Arguments::new()];
    }
    tool.input.examples.clone()
}

async fn example(served: &Served, tool: &Tool, caller: &Arc<Caller>, arguments: Arguments) -> Check {
    let name = format!("example:{}", tool.name);
    let Ok(reply) = served.call(&tool.name, caller, arguments, &Incoming::default()).await else {
        return Check::skipped(name, "it was cancelled");
    };
    let status = reply.envelope.meta.status;
    let operation = &tool.plan.main.operation;
    let answered = status.map_or(operation.clone(), |status| format!("{operation} answered {status}"));
    match reply.envelope.outcome {
        Ok(success) => match flaw(tool, &success) {
            Some((blame, flaw)) => Check::failed(name, blame, format!("{answered}, but {flaw}")),
            None => Check::passed(name, answered),
        },
        Err(failure)
            if [ErrorCode::ConfirmationRequired, ErrorCode::Internal].contains(&failure.code)
                && tool.policy.confirm.is_some() =>
        {
            Check::skipped(name, "it needs a confirmation")
        }
        Err(failure) => {
            let first_detail = failure.details.values().next().map(ToString::to_string);
            let more = failure.for_log.clone().or(first_detail).unwrap_or_default();
            let detail = format!("{answered}: {}. {} {more}", failure.code, failure.message);
            Check::failed(name, blame(failure.code, status), detail)
        }
    }
}

/// What is wrong with a result, although the call succeeded.
fn flaw(tool: &Tool, success: &Success) -> Option<(Blame, String)> {
    let output = &tool.plan.main.output;
    let omitted = |reason| success.omitted.iter().find(|each| each.reason == reason).map(|each| &each.path);
    if let Some(path) = omitted(Reason::Contract) {
        if path == "data" {
            return Some((
                Blame::Likely(Layer::SchemaMapping, &[Layer::Spec]),
                "it has nothing at `output.from`".into(),
            ));
        }
        let flaw = format!("`{path}` has another type than the document gives it");
        return Some((blame(ErrorCode::UpstreamContract, Some(200)), flaw));
    }
    if let Some(path) = omitted(Reason::TooLong) {
        return Some((Blame::Only(Layer::OutputDesign), format!("`{path}` was cut to fit {} bytes", output.max_bytes)));
    }
    let data = success.data.to_value();
    let record = data.get(0).unwrap_or(&data).as_object();
    if output.pick != Pick::All && record.is_some_and(|fields| fields.is_empty()) {
        let blame = Blame::Likely(Layer::OutputDesign, &[Layer::Spec, Layer::SchemaMapping]);
        return Some((blame, "it has none of `output.fields`".into()));
    }
    None
}
