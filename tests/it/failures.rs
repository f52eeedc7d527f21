//! An API that is slow, gone or cut off gives a stable code, and the server goes on.

use serde_json::json;

use crate::support::{Agent, Answer, Api, GARDEN, GET_BED, Project};

const IMPATIENT: &str = "
    upstream:
      url: ${API_URL}
      timeout: 500ms
    tools:
      get_bed: {operation: getBed, description: Read one bed.}
      create_bed: {operation: createBed, description: Dig a bed., risk: write_internal}";

#[tokio::test]
async fn timeout_covers_the_wait_and_the_body() {
    for answer in [Answer::hang(), Answer::drip()] {
        let api = Api::start();
        api.answer(answer);
        let project = Project::new(&api, GARDEN, IMPATIENT);
        let outcome = Agent::connect(&project).await.call("get_bed", json!({"id": "b1"})).await;
        assert_eq!(outcome.code(), "timeout");
        assert_eq!(outcome.envelope["error"]["retryable"], true);
    }
}

#[tokio::test]
async fn broken_connection_fails_one_read_and_not_the_next() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, GET_BED);
    let agent = Agent::connect(&project).await;
    let bed = Answer::json(json!({"label": "north"}));
    for broken in [Answer::hang_up(), Answer::reset(), bed.clone().cut_short()] {
        api.answer(broken);
        assert_eq!(agent.call("get_bed", json!({"id": "b1"})).await.code(), "upstream_unavailable");
        api.answer(bed.clone());
        assert_eq!(agent.call("get_bed", json!({"id": "b1"})).await.data()["label"], "north");
    }
}

#[tokio::test]
async fn write_with_no_sure_answer_is_unknown_and_sent_once() {
    for answer in [Answer::hang(), Answer::hang_up(), Answer::empty(500)] {
        let api = Api::start();
        api.answer(answer);
        let project = Project::new(&api, GARDEN, IMPATIENT);
        let agent = Agent::connect(&project).await;
        assert_eq!(agent.call("create_bed", json!({"label": "north"})).await.code(), "outcome_unknown");
        assert_eq!(api.next_request().await.json(), json!({"label": "north"}));
        api.assert_untouched();
    }
}

#[tokio::test]
async fn write_that_found_no_server_surely_did_not_happen() {
    // Bound and not listening: connections are refused, and no other test can be given the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let project = Project::new(&Api::start(), GARDEN, &IMPATIENT.replace("500ms", "30s")).env("API_URL", &url);
    let agent = Agent::connect(&project).await;
    assert_eq!(agent.call("create_bed", json!({"label": "north"})).await.code(), "upstream_unavailable");
}

#[tokio::test]
async fn gzip_is_unpacked() {
    let api = Api::start();
    api.answer(Answer::json(json!({"label": "north"})).gzipped());
    let project = Project::new(&api, GARDEN, GET_BED);
    assert_eq!(Agent::connect(&project).await.call("get_bed", json!({"id": "b1"})).await.data()["label"], "north");
}
