//! A failure says what to do next, and neither retries nor callers can flood the API.

use futures::future::join_all;
use serde_json::{Value, json};

use crate::support::{
    Agent, Answer, Api, GARDEN, GET_BED, Outcome, Project, Server, Way, assert_contains, assert_lacks, eventually,
    upstream,
};

async fn connect(api: &Api, upstream_keys: &str) -> Agent {
    Agent::connect(&Project::new(api, GARDEN, &upstream(upstream_keys, GET_BED))).await
}

async fn get_bed(agent: &Agent) -> Outcome {
    agent.call("get_bed", json!({"id": "b1"})).await
}

async fn error(agent: &Agent) -> Value {
    get_bed(agent).await.envelope["error"].take()
}

#[tokio::test]
async fn only_failures_that_may_pass_are_retryable_and_retried() {
    let api = Api::start();
    let agent = connect(&api, "retries: 1").await;
    let lasting = [302, 400, 401, 403, 404, 409, 410, 412, 422].map(|status| (status, false));
    for (status, may_pass) in lasting.into_iter().chain([429, 500, 503].map(|status| (status, true))) {
        api.answer(Answer::empty(status));
        let outcome = get_bed(&agent).await;
        assert_eq!(outcome.envelope["error"]["retryable"], may_pass, "{status}");
        assert_eq!(outcome.envelope["meta"]["status"], status);
        assert_eq!(api.take().len(), 1 + usize::from(may_pass), "{status}");
    }
}

#[tokio::test]
async fn read_survives_two_failures_by_default() {
    let api = Api::start();
    api.answers([Answer::reset(), Answer::empty(429).header("retry-after", "0"), Answer::json(json!({"label": "a"}))]);
    assert_eq!(get_bed(&connect(&api, "").await).await.data()["label"], "a");
    assert_eq!(api.take().len(), 3);
}

#[tokio::test]
async fn wait_past_the_deadline_is_passed_on_in_whatever_form_it_came() {
    let api = Api::start();
    let agent = connect(&api, "").await;
    // The API's clock says 1,000,000,000 seconds and one hour.
    let failure = |status| Answer::empty(status).header("date", "Sun, 09 Sep 2001 02:46:40 GMT");
    for (status, name, value) in [
        (429, "retry-after", "90"),
        (503, "retry-after", "90"),
        (429, "retry-after", "Sun, 09 Sep 2001 02:48:10 GMT"),
        (429, "retry-after-ms", "90000"),
        (429, "ratelimit-reset", "90"),
        (429, "ratelimit", "\"default\";r=0;t=90"),
        (429, "x-ratelimit-reset", "1000003690"),
        (429, "x-ratelimit-reset", "1000003690000"),
        (429, "x-ratelimit-reset", "2001-09-09T02:48:10Z"),
        (429, "x-ratelimit-reset-after", "90.0"),
    ] {
        api.answer(failure(status).header(name, value));
        assert_eq!(error(&agent).await["retry_after_ms"], 90_000, "{name}: {value}");
        api.take_one();
    }
    let agent = connect(&api, "retries: 0").await;
    let senseless = ["soon", "-5", "NaN", "inf", "1e300"].map(|value| failure(429).header("retry-after", value));
    for answer in senseless.into_iter().chain([failure(500).header("x-ratelimit-reset", "90")]) {
        api.answer(answer);
        let error = error(&agent).await;
        assert_eq!((&error["retryable"], error.get("retry_after_ms")), (&json!(true), None));
    }
}

#[tokio::test]
async fn apis_message_is_bounded_and_kept_apart_and_only_from_a_4xx_in_json() {
    let api = Api::start();
    let agent = connect(&api, "retries: 0").await;
    let said = Answer::json(json!({"error": {"message": format!("No digging. {}", "x".repeat(9000))}}));
    api.answer(said.clone().status(422));
    let refusal = error(&agent).await;
    assert_contains(refusal["details"]["upstream_message"].as_str().unwrap(), "No digging.");
    assert_lacks(refusal["message"].as_str().unwrap(), "No digging.");
    assert!(refusal.to_string().len() < 1000);
    for answer in [said.status(500), Answer::bytes("text/html", "<p>No digging.</p>").status(400)] {
        api.answer(answer);
        assert_lacks(&get_bed(&agent).await.result.to_string(), "No digging.");
    }
}

#[tokio::test]
async fn error_rules_give_stable_codes_and_the_tools_own_come_first() {
    let selection = r#"
        upstream:
          url: ${API_URL}
          retries: 0
          errors:
            - {if: 'has(response.body.error)', code: upstream_rejected}
            - if: response.status == 403 && response.headers["X-Left"] == "0"
              code: rate_limited
        tools:
          get_bed:
            operation: getBed
            description: Read one bed.
            errors:
              - if: has(response.body.error) && response.body.error == "no_bed"
                code: not_found
                message: Use list_beds."#;
    let api = Api::start();
    let agent = Agent::connect(&Project::new(&api, GARDEN, selection)).await;
    let limited = Answer::empty(403).header("x-left", "0").header("x-ratelimit-reset", "60");
    for (answer, code, key, value) in [
        (Answer::json(json!({"error": "no_bed"})), "not_found", "message", json!("Use list_beds.")),
        (Answer::json(json!({"error": "odd"})), "upstream_rejected", "details", json!({"upstream_message": "odd"})),
        (limited, "rate_limited", "retry_after_ms", json!(60_000)),
        (Answer::empty(403), "forbidden", "retryable", json!(false)),
        (Answer::bytes("text/html", "<p>").status(502), "upstream_unavailable", "retryable", json!(true)),
    ] {
        api.answer(answer);
        let error = error(&agent).await;
        assert_eq!((&error["code"], &error[key]), (&json!(code), &value));
    }
    api.answer(Answer::json(json!({"label": "north"})));
    get_bed(&agent).await.data();
}

#[tokio::test]
async fn calls_at_once_to_an_api_that_is_down_do_not_multiply() {
    let api = Api::start();
    api.answer(Answer::empty(503));
    let agent = connect(&api, "").await;
    for outcome in join_all((0..150).map(|_| get_bed(&agent))).await {
        assert_eq!(outcome.code(), "upstream_unavailable");
    }
    let requests = api.take().len();
    assert!((151..=200).contains(&requests), "{requests}");
}

#[tokio::test]
async fn rate_holds_for_a_tool_and_for_all_tools() {
    let selection = "
        rate: 5/day
        tools:
          get_bed: {operation: getBed, description: D., rate: 2/day}
          keys: {operation: GET /admin/keys, description: D.}";
    let api = Api::start();
    let agent = Agent::connect(&Project::new(&api, GARDEN, selection)).await;
    for (tool, arguments, allowed) in [("get_bed", json!({"id": "b1"}), 2), ("keys", json!({}), 3)] {
        for _ in 0..allowed {
            agent.call(tool, arguments.clone()).await.data();
        }
        let refused = agent.call(tool, arguments).await;
        assert_eq!(refused.code(), "rate_limited");
        assert!(refused.envelope["error"]["retry_after_ms"].as_u64().unwrap() > 3_600_000);
        assert_eq!(api.take().len(), allowed);
    }
}

#[tokio::test]
async fn overload_is_refused_at_once_and_passes() {
    let api = Api::start();
    api.alter("GET /beds/slow", |_| Answer::hang());
    let agent = connect(&api, "max_in_flight: 1\ntimeout: 1h").await;
    let slow = agent.begin("get_bed", json!({"id": "slow"})).await;
    api.next_request().await;
    assert_eq!(get_bed(&agent).await.code(), "rate_limited");
    api.assert_untouched();

    slow.cancel(None).await.unwrap();
    api.abandoned(1).await;
    get_bed(&agent).await.data();
}

#[tokio::test]
async fn request_of_many_megabytes_is_refused() {
    let server = Server::start(&Project::new(&Api::start(), GARDEN, GET_BED), &[]).await;
    // The server may hang up before it has been sent all.
    if let Ok(reply) = server.bare_post().body(" ".repeat(5 << 20)).send().await {
        assert_eq!(reply.status(), 413);
    }
}

#[tokio::test]
async fn long_call_reports_progress() {
    let api = Api::start();
    api.answer(Answer::hang());
    let project = Project::new(&api, GARDEN, &upstream("timeout: 1h", GET_BED));
    let hears = async |way| {
        let agent = Agent::connect_by(way, &project, &[]).await;
        let _call = agent.begin("get_bed", json!({"id": "b1"})).await;
        let progress = eventually("progress", || Some(agent.person().progress()).filter(|all| all.len() > 1)).await;
        assert!(progress[0] < progress[1], "{way:?}");
    };
    join_all(Way::ALL.map(hears)).await;
}

#[tokio::test]
async fn proxy_variables_are_honoured() {
    let (api, proxy) = (Api::start(), Api::start());
    let project = Project::new(&api, GARDEN, GET_BED).env("HTTP_PROXY", &proxy.url());
    get_bed(&Agent::connect(&project).await).await.data();
    assert_eq!(proxy.take_one().target, format!("{}/beds/b1", api.url()));
    api.assert_untouched();

    get_bed(&Agent::connect(&project.env("NO_PROXY", "127.0.0.1")).await).await.data();
    api.take_one();
    proxy.assert_untouched();
}
