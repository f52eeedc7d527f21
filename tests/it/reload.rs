//! Reloading and stopping a server while people use it.

#![cfg(unix)]

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use rmcp::model::SubscriptionFilter;
use serde_json::{Value, json};

use crate::support::{
    Agent, Answer, Api, GARDEN, GET_BED, Project, SELECTION, Server, Store, Way, assert_contains, column,
    desk::{Desk, tools},
    eventually,
};

const TWO_TOOLS: &str = "
    tools:
      get_bed: {operation: getBed, description: Read a bed by its id.}
      list_beds: {operation: listBeds, description: List the beds., enabled: true}";

fn desk() -> Desk {
    Desk::new(Store::sqlite(), &tools("rate: 1000000/second").replace("a ticket.}", "a ticket., rate: 1000000/second}"))
}

#[tokio::test]
async fn every_client_is_told_of_a_switched_off_tool_and_of_the_rollback() {
    for way in Way::ALL {
        let api = Api::start();
        let project = Project::new(&api, GARDEN, TWO_TOOLS);
        let mut agent = Agent::connect_by(way, &project, &[]).await;
        let filter = SubscriptionFilter::builder().tools_list_changed().build();
        let mut subscription = match way {
            Way::Stdio | Way::Http => Some(agent.peer().listen(filter).await.unwrap()),
            Way::StdioHandshake | Way::HttpHandshake => None,
        };
        for (told, (old, new, names)) in
            [("true", "false", &["get_bed"][..]), ("false", "true", &["get_bed", "list_beds"])].into_iter().enumerate()
        {
            project.edit(SELECTION, &format!("enabled: {old}"), &format!("enabled: {new}"));
            agent.reload().await;
            match &mut subscription {
                Some(stream) => assert_contains(&json!(stream.next().await.unwrap()).to_string(), "tools/list_changed"),
                None => {
                    let heard = || agent.person().list_changes.load(Ordering::SeqCst);
                    eventually("the notice", || (heard() > told).then_some(())).await;
                }
            }
            agent.refresh().await;
            assert_eq!(agent.tool_names(), names, "{way:?}");
            assert_eq!(agent.try_call("list_beds", json!({})).await.is_ok(), new == "true");
        }
        assert_eq!(api.take_lines(), ["GET /beds"]);
    }
}

#[tokio::test]
async fn watched_file_is_reloaded_and_a_broken_one_changes_nothing() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, GET_BED);
    let mut agent = Agent::connect_by(Way::Stdio, &project, &["--watch"]).await;
    project.edit(SELECTION, "getBed", "getBad");
    eventually("the failure", || agent.log().contains("nothing has changed").then_some(())).await;
    assert_contains(&agent.log(), "unknown-operation");
    agent.call("get_bed", json!({"id": "b1"})).await.data();

    project.select(TWO_TOOLS);
    eventually("the reload", || agent.log().contains("reloaded: 2 tools").then_some(())).await;
    agent.refresh().await;
    assert_eq!(agent.tool_names(), ["get_bed", "list_beds"]);
}

#[tokio::test]
async fn locked_server_refuses_a_reload_that_was_not_locked() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, GET_BED);
    project.run(&["lock", SELECTION]).exits(0);
    let mut agent = Agent::connect_by(Way::Stdio, &project, &["--locked"]).await;
    project.select(TWO_TOOLS);
    for count in [1, 2] {
        agent.reload().await;
        agent.refresh().await;
        assert_eq!(agent.tool_names().len(), count);
        project.run(&["lock", SELECTION]).exits(0);
    }
}

#[tokio::test]
async fn reload_lifts_no_rate() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, &GET_BED.replace('}', ", rate: 1/hour}"));
    let agent = Agent::connect(&project).await;
    agent.call("get_bed", json!({"id": "b1"})).await.data();
    agent.reload().await;
    assert_eq!(agent.call("get_bed", json!({"id": "b1"})).await.code(), "rate_limited");
    api.take_one();
}

#[tokio::test]
async fn call_under_way_outlives_its_tool_and_a_stop() {
    for way in Way::ALL {
        let desk = desk();
        let agent = Agent::connect_by(way, &desk.project, &[]).await;
        let held = desk.hold("POST /tickets");
        let meanwhile = async {
            desk.api.next_request().await;
            desk.project.select(&tools("enabled: false"));
            agent.reload().await;
            agent.signal("TERM");
            eventually("the stop", || agent.log().contains("stopping, with 1 call").then_some(())).await;
            drop(held);
        };
        let (outcome, ()) = tokio::join!(agent.call("open", json!({"title": "Fire"})), meanwhile);
        assert_eq!(outcome.data()["serial"], 1, "{way:?}");
        assert_eq!(column(&desk.audit().into(), "event"), ["claimed", "call"]);
    }
}

#[tokio::test]
async fn stop_gives_up_on_hanging_calls_and_still_answers_and_records_them() {
    for way in Way::ALL {
        let desk = desk();
        desk.api.answer(Answer::hang());
        let agent = Agent::connect_by(way, &desk.project, &["--grace", "50ms"]).await;
        let stop = async {
            desk.api.next_request().await;
            desk.api.next_request().await;
            agent.signal("TERM");
        };
        let (read, write, ()) =
            tokio::join!(agent.call("read", json!({"id": "1"})), agent.call("open", json!({})), stop);
        assert_eq!([read.code(), write.code()], ["timeout", "outcome_unknown"], "{way:?}");
        assert_eq!(desk.states(), ["unknown"]);
        eventually("the lines", || (desk.audit().len() == 3).then_some(())).await;
    }
}

#[tokio::test]
async fn switching_off_the_one_tool_that_reads_a_claim_forgets_no_write() {
    let desk = Desk::new(Store::sqlite(), &tools("bind: {header.X-Team: caller.claims.team}\nenabled: true"));
    let (agent, edit) = (desk.agent_with(&["--claim", "team=red"]).await, json!({"id": "1", "title": "Fire"}));
    let first = agent.call("edit", edit.clone()).await;
    desk.project.edit(SELECTION, "enabled: true", "enabled: false");
    agent.reload().await;
    agent.call("edit", edit).await.assert_replays(&first);
    desk.api.take_one();
}

#[tokio::test]
async fn promoted_shadow_is_enforced() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, GET_BED);
    project.write("selections/next.yaml", project.read(SELECTION).replace("get_bed", "read_bed"));
    let mut agent = Agent::connect_by(Way::Stdio, &project, &["--shadow", "selections/next.yaml"]).await;
    std::fs::rename(project.path("selections/next.yaml"), project.path(SELECTION)).unwrap();
    agent.reload().await;
    agent.refresh().await;
    assert_eq!(agent.tool_names(), ["read_bed"]);
    assert_contains(&agent.log(), "without the shadow");
}

#[tokio::test(flavor = "multi_thread")]
async fn hundred_reloads_and_a_stop_under_load_fail_no_call_and_lose_no_line() {
    let desk = desk();
    let server = Arc::new(Server::start(&desk.project, &[]).await);
    let (operator, is_stopping) = (Agent::join(Way::Http, &server, &[]).await, AtomicBool::new(false));
    let work = async |worker: usize| {
        let agent = Agent::join([Way::Http, Way::HttpHandshake][worker % 2], &server, &[]).await;
        let mut answered = Vec::new();
        loop {
            let name = format!("{worker}-{}", answered.len());
            let (tool, arguments) =
                if worker < 2 { ("open", json!({"title": name})) } else { ("read", json!({"id": name})) };
            let Ok(outcome) = agent.send(tool, arguments).await else {
                assert!(is_stopping.load(Ordering::SeqCst), "a call failed before the stop");
                return answered;
            };
            outcome.data();
            answered.push(outcome.envelope["meta"]["request_id"].as_str().unwrap().to_owned());
        }
    };
    let operate = async {
        for round in 0..100 {
            desk.project.edit(SELECTION, "description: Read", &format!("description: Read {round}"));
            operator.reload().await;
        }
        assert_eq!(server.metric("strait_reloads_total", &["result=\"ok\""]).await, 100.0);
        is_stopping.store(true, Ordering::SeqCst);
        server.signal("TERM");
        assert_eq!(server.ended().await, Some(0));
    };
    let (answered, ()) = tokio::join!(futures::future::join_all((0..8).map(work)), operate);
    assert!(answered.iter().all(|ids| !ids.is_empty()));
    let answered = answered.concat();
    let calls: Value = desk.audit().into_iter().filter(|line| line["event"] == "call").collect();
    assert_eq!(BTreeSet::from_iter(column(&calls, "request_id")), answered.iter().map(String::as_str).collect());
    assert_eq!(desk.api.take().len(), answered.len(), "a call reached the API, and its client got no answer");
}
