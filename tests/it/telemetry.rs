//! Health, metrics, trace context and logs.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::support::{
    Agent, Answer, Api, GARDEN, GET_BED, Project, Server, Way, assert_contains, assert_lacks, eventually, http_client,
    upstream,
};

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const PARENT: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";

#[tokio::test]
async fn metrics_count_what_happened_and_name_no_caller() {
    let api = Api::start();
    let project =
        Project::new(&api, GARDEN, &GET_BED.replace('}', ", allow: [{if: args.id != 'shed', else: Not that.}]}"));
    let server = Arc::new(Server::start(&project, &["--subject", "dana"]).await);
    let agent = Agent::join(Way::Http, &server, &[]).await;
    api.answers([Answer::empty(503), Answer::json(json!({"label": "Beans", "rows": {"many": true}}))]);
    agent.call("get_bed", json!({"id": "b1"})).await.data();
    assert_eq!(agent.call("get_bed", json!({"id": "shed"})).await.code(), "policy_denied");
    agent.try_call("made_up_name", json!({})).await.unwrap_err();

    for (name, label) in [
        ("calls_total", "code=\"ok\""),
        ("calls_total", "code=\"policy_denied\""),
        ("retries_total", "version=\"1.0.0\""),
        ("denials_total", ""),
        ("drift_total", ""),
        ("omissions_total", "reason=\"contract\""),
        ("upstream_duration_seconds_count", ""),
    ] {
        assert_eq!(server.metric(&format!("strait_{name}"), &["tool=\"get_bed\"", label]).await, 1.0, "{name}");
    }
    assert_eq!(server.metric("strait_calls_total", &["code=\"unknown_tool\""]).await, 1.0);
    let (_, text) = server.get("/metrics").await;
    ["dana", "made_up_name", "shed"].iter().for_each(|word| assert_lacks(&text, word));
    assert_eq!([server.get("/healthz").await.0, server.get("/readyz").await.0], [200, 200]);
    let rebound = http_client().get(server.url.replace("/mcp", "/metrics")).header("host", "evil.example");
    assert_eq!(rebound.send().await.unwrap().status(), 404);
}

#[tokio::test]
async fn metrics_with_an_address_of_their_own_are_only_there() {
    let project = Project::new(&Api::start(), GARDEN, GET_BED);
    let server = Server::start(&project, &["--metrics", "127.0.0.1:0"]).await;
    assert_eq!(server.get("/metrics").await.0, 404);
    let log = server.log();
    let address = log.split_whitespace().find(|word| word.ends_with("/metrics")).unwrap();
    assert_eq!(http_client().get(address).send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn only_valid_trace_context_reaches_the_api() {
    let api = Api::start();
    let server = Server::start(&Project::new(&api, GARDEN, GET_BED), &[]).await;
    let call =
        |meta: Value| server.post("tools/call", json!({"name": "get_bed", "arguments": {"id": "b1"}, "_meta": meta}));
    let in_meta = call(json!({"traceparent": PARENT, "tracestate": "a=1", "baggage": "user=dana"}));
    let in_headers =
        call(json!({})).header("traceparent", PARENT).header("tracestate", "a=1").header("baggage", "user=dana");
    for request in [in_meta, in_headers] {
        request.send().await.unwrap().error_for_status().unwrap();
        let sent = api.take_one();
        assert_eq!(
            ["traceparent", "tracestate", "baggage"].map(|name| sent.header(name)),
            [Some(PARENT), Some("a=1"), None]
        );
    }
    call(json!({"traceparent": "00-secret-text-01", "tracestate": "a=1"})).send().await.unwrap();
    let sent = api.take_one();
    assert_eq!([sent.header("traceparent"), sent.header("tracestate")], [None, None]);
}

#[cfg(unix)]
#[tokio::test]
async fn spans_are_exported_by_the_end_and_hold_no_argument() {
    let (api, collector) = (Api::start(), Api::start());
    collector.answer(Answer::empty(200));
    let project = Project::new(&api, GARDEN, GET_BED).env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url());
    let server = Server::start(&project, &[]).await;
    let call = json!({"name": "get_bed", "arguments": {"id": "private-id"}, "_meta": {"traceparent": PARENT}});
    server.post("tools/call", call).send().await.unwrap().error_for_status().unwrap();
    let passed_on = api.take_one().header("traceparent").unwrap().to_owned();
    assert!(passed_on.contains(TRACE) && passed_on != PARENT, "{passed_on}");
    server.signal("TERM");
    assert_eq!(server.ended().await, Some(0));

    let export: Vec<u8> = collector.take().into_iter().flat_map(|request| request.body).collect();
    assert_contains(&hex::encode(&export), passed_on.split('-').nth(2).unwrap());
    let text = String::from_utf8_lossy(&export);
    ["tools/call get_bed", "mcp.method.name", "/beds/{id}"].iter().for_each(|part| assert_contains(&text, part));
    assert_lacks(&text, "private-id");
}

#[tokio::test]
async fn json_log_has_only_json_lines() {
    let api = Api::start();
    api.answer(Answer::reset());
    let agent = Agent::connect_by(Way::Stdio, &Project::new(&api, GARDEN, GET_BED), &["--log-format", "json"]).await;
    assert_eq!(agent.call("get_bed", json!({"id": "b1"})).await.code(), "upstream_unavailable");
    let log = eventually("the warning", || Some(agent.log()).filter(|log| log.contains("call failed"))).await;
    assert_contains(&log, "serving 1 tool");
    log.lines().for_each(|line| assert!(line.parse::<Value>().unwrap()["level"].is_string(), "{line}"));
}

#[tokio::test]
async fn debug_log_tells_each_step_and_each_refusal_and_nothing_that_was_said() {
    let selection = "
        lookups:
          bed: {operation: getBed, bind: {path.id: args.id}}
        tools:
          get_bed:
            operation: getBed
            description: Read a bed.
            lookups: [bed]
            allow: [{if: 'args.id.size() < 12', else: That id is too long.}]";
    let api = Api::start();
    api.answer(Answer::json(json!({"label": "said-by-the-api"})));
    let selection = upstream("auth: {bearer: {env: TOKEN}}", selection);
    let project = Project::new(&api, GARDEN, &selection).env("TOKEN", "said-by-the-owner");
    let agent = Agent::connect_by(Way::Stdio, &project, &["--log", "debug"]).await;
    let lines_about = async |arguments: Value| {
        let outcome = agent.call("get_bed", arguments).await;
        let id = outcome.envelope["meta"]["request_id"].as_str().unwrap();
        Vec::from_iter(agent.log().lines().filter(|line| line.contains(id)).map(String::from))
    };

    let [lookup, main, end] = lines_about(json!({"id": "said-by-me"})).await.try_into().unwrap();
    for (line, step) in [(lookup, "bed"), (main, "get_bed")] {
        assert_contains(&line, &format!(r#"step="{step}" operation="GET /beds/{{id}}" status=200 time_ms="#));
    }
    assert_contains(&end, "call ended");
    assert_eq!(api.take().len(), 2);

    let [rule, end] = lines_about(json!({"id": "said-by-me-at-length"})).await.try_into().unwrap();
    assert_contains(&rule, "args.id.size() < 12");
    assert_contains(&end, r#"code=policy_denied why="That id is too long.""#);
    let [end] = lines_about(json!({"id": ["said-by-me"], "said-by-me": 1})).await.try_into().unwrap();
    assert_contains(&end, "code=invalid_arguments");
    assert_contains(&end, "(unknown)");
    api.assert_untouched();
    assert_lacks(&agent.log(), "said-by");
}
