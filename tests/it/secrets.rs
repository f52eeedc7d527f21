//! A credential goes to the API, and nowhere else.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use crate::support::{
    Agent, Answer, Api, GARDEN, GET_BED, Project, Request, SELECTION, Server, Way, assert_contains, assert_lacks,
};

/// Every spelling of the secret, escaped or not, holds this.
const MARK: &str = "hunter2hunter2";
const SECRET: &str = "hunter2hunter2/+=";

const BEARER: &str = "bearer: {env: TOKEN}";
const BASIC: &str = "basic: {username: ann, password: {env: TOKEN}}";
const IN_HEADER: &str = "api_key: {in: header.X-Key, value: {env: TOKEN}}";
const IN_QUERY: &str = "api_key: {in: query.key, value: {env: TOKEN}}";
const IN_COOKIE: &str = "api_key: {in: cookie.key, value: {env: TOKEN}}";
const ALL: [&str; 5] = [BEARER, BASIC, IN_HEADER, IN_QUERY, IN_COOKIE];

fn without_secret(api: &Api, auth: &str) -> Project {
    Project::new(api, GARDEN, &format!("upstream:\n  url: ${{API_URL}}\n  auth:\n    {auth}\n{GET_BED}"))
}

fn project(api: &Api, auth: &str) -> Project {
    without_secret(api, auth).env("TOKEN", SECRET).env("STRAIT_LOG", "trace").env("RUST_LOG", "trace")
}

fn basic() -> String {
    BASE64_STANDARD.encode(format!("ann:{SECRET}"))
}

#[track_caller]
fn assert_clean(text: &str) {
    assert_lacks(text, MARK);
    assert_lacks(text, &basic());
}

fn sent_by(project: &Project, api: &Api) -> Request {
    project.run(&["call", SELECTION, "get_bed", r#"{"id": "b1"}"#]).exits(0);
    api.take_one()
}

#[test]
fn each_kind_of_credential_reaches_the_api() {
    let api = Api::start();
    let sent = |auth| sent_by(&project(&api, auth), &api);
    assert_eq!(sent(BEARER).header("authorization").unwrap(), format!("Bearer {SECRET}"));
    assert_eq!(sent(BASIC).header("authorization").unwrap(), format!("Basic {}", basic()));
    assert_eq!(sent(IN_HEADER).header("x-key").unwrap(), SECRET);
    assert_eq!(sent(IN_QUERY).target, format!("/beds/b1?key={MARK}%2F%2B%3D"));
    assert_eq!(sent(IN_COOKIE).header("cookie").unwrap(), format!("key={SECRET}"));
}

#[test]
fn secret_file_is_relative_to_the_selection_and_loses_its_line_end() {
    let api = Api::start();
    let project = without_secret(&api, "bearer: {file: token.txt}");
    project.write("selections/token.txt", format!("{SECRET}\n"));
    assert_eq!(sent_by(&project, &api).header("authorization").unwrap(), format!("Bearer {SECRET}"));
}

#[tokio::test]
async fn secret_that_the_api_echoes_is_in_no_result_or_log() {
    for auth in ALL {
        let api = Api::start();
        api.script(|request| {
            let echo = format!("{} {:?}", request.target, request.headers);
            match request.path().trim_start_matches("/beds/").parse() {
                Ok(200) => Answer::json(json!({"label": echo})),
                Ok(status) => Answer::json(json!({"message": echo})).status(status).header("location", &request.target),
                Err(_) => Answer::hang_up(),
            }
        });
        let project = project(&api, auth);
        let agent = Agent::connect(&project).await;
        assert_clean(&agent.tools.to_string());
        for id in ["200", "302", "400", "401", "500", "lost"] {
            assert_clean(&agent.call("get_bed", json!({"id": id})).await.result.to_string());
            assert!(!api.take().is_empty());
        }
        assert_clean(&agent.log());
    }
}

#[test]
fn secret_is_in_no_commands_output() {
    let api = Api::start();
    for auth in ALL {
        let project = project(&api, auth);
        let dry_run = project.run(&["call", SELECTION, "get_bed", r#"{"id": "b1"}"#, "--dry-run"]).exits(0);
        assert_contains(&dry_run.stdout, "/beds/b1");
        assert_clean(&dry_run.shown());
        assert_clean(&project.run(&["check", SELECTION]).exits(0).shown());
        assert_clean(&project.run(&["tools", SELECTION, "--json"]).exits(0).shown());
        assert_clean(&project.run(&["install", SELECTION, "--client", "cursor"]).exits(0).shown());
    }
    api.assert_untouched();
}

#[test]
fn secret_pasted_into_the_selection_is_refused_and_not_echoed() {
    let api = Api::start();
    let project = without_secret(&api, &format!("bearer: {SECRET}"));
    assert_clean(&project.run(&["check", SELECTION]).exits(1).shown());
    assert_clean(&project.run(&["check", SELECTION, "--json"]).exits(1).shown());

    project.select(&format!("upstream:\n  url: {}\n{GET_BED}", api.url().replace("//", &format!("//ann:{MARK}@"))));
    assert_clean(&project.run(&["check", SELECTION]).exits(1).shown());
}

#[test]
fn missing_secret_stops_only_what_would_send_it() {
    let api = Api::start();
    let project = without_secret(&api, BEARER);
    project.run(&["check", SELECTION]).exits(0);
    project.run(&["tools", SELECTION]).exits(0);
    assert_contains(&project.run(&["call", SELECTION, "get_bed", r#"{"id": "b1"}"#]).exits(1).shown(), "TOKEN");
    api.assert_untouched();
}

#[tokio::test]
async fn nothing_of_the_clients_request_goes_to_the_api() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, GET_BED);
    let server = Arc::new(Server::start(&project, &[]).await);
    let headers = [("authorization", "Bearer inbound"), ("cookie", "id=inbound"), ("sudo", "inbound")];
    for way in [Way::Http, Way::HttpHandshake] {
        Agent::join(way, &server, &headers).await.call("get_bed", json!({"id": "b1"})).await.data();
        assert_lacks(&format!("{:?}", api.take_one()), "inbound");
    }
}

#[tokio::test]
async fn cookie_that_the_api_sets_is_not_sent_back() {
    let api = Api::start();
    api.answer(Answer::json(json!({})).header("set-cookie", "session=s1"));
    let project = Project::new(&api, GARDEN, GET_BED);
    let agent = Agent::connect(&project).await;
    for _ in 0..2 {
        agent.call("get_bed", json!({"id": "b1"})).await.data();
        assert_eq!(api.take_one().header("cookie"), None);
    }
}
