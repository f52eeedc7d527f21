//! Which calls are one write, and what becomes of a write that fails.

use serde_json::{Value, json};

use crate::support::{
    Agent, Answer, Api, Way, assert_contains, column,
    desk::{Desk, HOUR, MINUTE, tools},
    eventually, upstream,
};

fn ticket() -> Value {
    json!({"title": "Leak"})
}

fn keyed(key: &str) -> Value {
    json!({"title": "Leak", "idempotency_key": key})
}

/// The serial that the API gave the write.
async fn open(agent: &Agent, arguments: Value) -> Value {
    agent.call("open", arguments).await.data()["serial"].clone()
}

#[tokio::test]
async fn repeat_is_replayed_by_any_process_however_its_arguments_are_spelt() {
    for desk in Desk::each(&tools("")) {
        let agent = desk.agent().await;
        let first = agent.call("open", json!({"title": "Leak", "cost": 5, "labels": {"a": 1, "b": 2}})).await;
        assert_eq!(first.envelope["meta"].get("replayed"), None);
        desk.api.take_one();

        let respelt = json!({"labels": {"b": 2.0, "a": 1}, "cost": 5.0, "state": null, "title": "Leak"});
        agent.call("open", respelt.clone()).await.assert_replays(&first);
        drop(agent);
        desk.agent().await.call("open", respelt).await.assert_replays(&first);
        desk.api.assert_untouched();
        assert_eq!(column(&desk.ledger(), "id"), [first.write_id()]);
    }
}

#[tokio::test]
async fn empty_and_oversized_answers_leave_a_record_too() {
    for desk in Desk::each(&upstream("max_response_bytes: 2000", &tools(""))) {
        let agent = desk.agent().await;
        desk.api.answer(Answer::empty(204));
        let first = agent.call("open", ticket()).await;
        assert_eq!(first.data(), &Value::Null);
        agent.call("open", ticket()).await.assert_replays(&first);
        desk.api.take_one();

        desk.api.answer(Answer::json(json!({"title": "x".repeat(3000)})));
        let first = agent.call("open", json!({"title": "Long"})).await;
        assert_eq!(first.code(), "response_too_large");
        agent.call("open", json!({"title": "Long"})).await.assert_replays(&first);
        desk.api.take_one();
    }
}

#[tokio::test]
async fn key_names_one_write_for_a_day_and_a_new_key_writes_again() {
    for desk in Desk::each(&tools("")) {
        let agent = desk.agent().await;
        let first = agent.call("open", keyed("k1")).await;
        assert_eq!(desk.api.take_one().json(), ticket());
        assert_eq!(open(&agent, keyed("k2")).await, 2);
        desk.api.take_one();

        desk.store.pass(24 * HOUR);
        agent.call("open", keyed("k1")).await.assert_replays(&first);
        let other = json!({"title": "Flood", "idempotency_key": "k1"});
        assert_eq!(agent.call("open", other.clone()).await.code(), "idempotency_conflict");
        let other_tool = json!({"id": "t1", "title": "Leak", "idempotency_key": "k1"});
        assert_eq!(agent.call("edit", other_tool).await.code(), "idempotency_conflict");
        desk.api.assert_untouched();

        desk.store.pass(24 * HOUR);
        assert_eq!(open(&agent, other).await, 3);
    }
}

#[tokio::test]
async fn required_key_has_1_to_255_characters() {
    for desk in Desk::each(&tools("idempotency: {key: required}")) {
        let agent = desk.agent().await;
        for arguments in [ticket(), keyed(""), keyed(&"k".repeat(256))] {
            agent.call("open", arguments).await.assert_refuses("idempotency_key");
        }
        agent.call("read", json!({"id": "t1", "idempotency_key": "k"})).await.assert_refuses("idempotency_key");
        desk.api.assert_untouched();
        assert_eq!(open(&agent, keyed(&"é".repeat(255))).await, 1);
    }
}

#[tokio::test]
async fn without_a_key_a_repeat_is_one_only_within_the_window() {
    for (keys, minutes) in [("", 10), ("idempotency: {window: 2h}", 120)] {
        for desk in Desk::each(&tools(keys)) {
            let agent = desk.agent().await;
            assert_eq!(open(&agent, ticket()).await, 1);
            desk.store.pass((minutes - 2) * MINUTE);
            assert_eq!(open(&agent, ticket()).await, 1);
            desk.store.pass(2 * MINUTE);
            assert_eq!(open(&agent, ticket()).await, 2);
            assert_eq!(open(&agent, ticket()).await, 2);
            assert_eq!(desk.api.take().len(), 2);
        }
    }
}

#[tokio::test]
async fn close_reopen_close_is_three_writes() {
    for desk in Desk::each(&tools("")) {
        let agent = desk.agent().await;
        let set = async |id, state| agent.call("edit", json!({"id": id, "state": state})).await;
        for state in ["closed", "open", "closed"] {
            let first = set("t1", state).await;
            set("t1", state).await.assert_replays(&first);
            assert_eq!(desk.api.take_one().json(), json!({"state": state}));
        }

        // Neither a write to another path, nor another caller's, nor one that was refused comes between.
        set("t2", "open").await.data();
        let reopen = json!({"id": "t1", "state": "open"});
        desk.agent_with(&["--subject", "bob"]).await.call("edit", reopen).await.data();
        desk.api.answer(Answer::empty(409));
        assert_eq!(set("t1", "open").await.code(), "conflict");
        assert_eq!(desk.api.take().len(), 3);
        assert_eq!(set("t1", "closed").await.data()["serial"], 3);
        desk.api.assert_untouched();
    }
}

#[tokio::test]
async fn records_are_apart_for_each_caller_tenant_and_upstream() {
    for desk in Desk::each(&upstream("bind: {header.X-Tenant: caller.claims.tenant}", &tools(""))) {
        let callers = [("ann", "tenant=acme"), ("bob", "tenant=acme"), ("ann", "tenant=globex")];
        for (index, (subject, claim)) in callers.into_iter().enumerate() {
            let agent = desk.agent_with(&["--subject", subject, "--claim", claim]).await;
            assert_eq!(open(&agent, keyed("k1")).await, index + 1);
        }

        let elsewhere = Api::start();
        let project = desk.project.env("API_URL", &elsewhere.url());
        let agent = Agent::connect_by(Way::Stdio, &project, &["--subject", "ann", "--claim", "tenant=acme"]).await;
        agent.call("open", keyed("k1")).await.data();
        elsewhere.take_one();
    }
}

#[tokio::test]
async fn equal_calls_at_once_to_two_processes_are_one_write() {
    for desk in Desk::each(&tools("")) {
        let agents = [desk.agent().await, desk.agent().await];
        for arguments in [ticket(), keyed("k1")] {
            let calls = (0..40).map(|index| agents[index % 2].call("open", arguments.clone()));
            let outcomes = futures::future::join_all(calls).await;
            desk.api.take_one();
            let last = agents[0].call("open", arguments).await;
            for outcome in outcomes {
                assert_eq!(outcome.write_id(), last.write_id());
                match outcome.envelope.get("data") {
                    Some(data) => assert_eq!(data, last.data()),
                    None => assert_eq!(outcome.code(), "in_progress"),
                }
            }
        }
    }
}

#[tokio::test]
async fn refused_write_frees_its_claim_and_its_key() {
    for desk in Desk::each(&tools("")) {
        let agent = desk.agent().await;
        for (status, code) in [(400, "upstream_rejected"), (403, "forbidden"), (409, "conflict"), (429, "rate_limited")]
        {
            desk.api.answer(Answer::empty(status));
            assert_eq!(agent.call("open", keyed("k1")).await.code(), code);
            desk.api.take_one();
        }
        assert_eq!(desk.ledger(), json!([]));
        desk.reset();
        assert_eq!(open(&agent, json!({"title": "Mended", "idempotency_key": "k1"})).await, 1);
    }
}

#[tokio::test]
async fn write_that_finds_no_connection_frees_its_claim() {
    for mut desk in Desk::each(&tools("")) {
        // Bound and not listening: the port refuses connections, and no other test can take it.
        let closed = tokio::net::TcpSocket::new_v4().unwrap();
        closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
        desk.project = desk.project.env("API_URL", &format!("http://{}", closed.local_addr().unwrap()));
        let agent = desk.agent().await;
        for _ in 0..2 {
            let error = &agent.call("open", ticket()).await.envelope["error"];
            assert_eq!((&error["code"], &error["retryable"]), (&json!("upstream_unavailable"), &json!(true)));
        }
        assert_eq!(desk.ledger(), json!([]));
    }
}

#[tokio::test]
async fn write_that_may_have_happened_is_not_sent_again_under_any_key_until_its_record_expires() {
    for desk in Desk::each(&tools("")) {
        let agent = desk.agent().await;
        let cut = Answer::json(json!({"serial": 1})).cut_short();
        let faults = [Answer::hang_up(), Answer::reset(), cut, Answer::empty(500), Answer::empty(503)];
        for (cost, fault) in faults.into_iter().enumerate() {
            desk.api.answer(fault);
            let first = agent.call("open", json!({"cost": cost, "idempotency_key": format!("k{cost}")})).await;
            assert_eq!((first.code(), &first.envelope["error"]["retryable"]), ("outcome_unknown", &json!(false)));
            desk.api.take_one();

            desk.reset();
            open(&agent, json!({"cost": cost, "title": "In between"})).await;
            desk.api.take_one();
            desk.store.pass(HOUR);
            for key in [json!(format!("k{cost}")), json!("new"), Value::Null] {
                let again = agent.call("open", json!({"cost": cost, "idempotency_key": key})).await;
                assert_eq!((again.code(), again.write_id()), ("outcome_unknown", first.write_id()));
            }
            desk.api.assert_untouched();
        }
        desk.store.pass(48 * HOUR);
        open(&agent, json!({"cost": 0})).await;
        desk.api.take_one();
    }
}

#[tokio::test]
async fn write_that_times_out_is_unknown() {
    for desk in Desk::each(&upstream("timeout: 2s", &tools(""))) {
        let agent = desk.agent().await;
        desk.api.answer(Answer::hang());
        for _ in 0..2 {
            assert_eq!(agent.call("open", ticket()).await.code(), "outcome_unknown");
        }
        desk.api.take_one();
    }
}

#[tokio::test]
async fn person_settles_an_unknown_write_either_way() {
    for desk in Desk::each(&tools("")) {
        let agent = desk.agent().await;
        let known = agent.call("open", json!({"title": "Known"})).await;
        desk.api.answer(Answer::hang_up());
        let edit = async |id| agent.call("edit", json!({"id": id, "state": "closed"})).await;
        let (happened, lost) = (edit("t1").await, edit("t2").await);
        desk.reset();
        assert_eq!(desk.api.take().len(), 3);

        let unknown = || desk.project.run(&["ledger", "--unknown", "--json"]).exits(0).json();
        assert_eq!(column(&unknown(), "id"), [lost.write_id(), happened.write_id()]);
        assert_eq!(unknown()[0]["arguments"], json!({"id": "t2", "state": "closed"}));
        assert_contains(&desk.project.run(&["ledger"]).exits(0).stdout, known.write_id());

        let settle = |id, finding| desk.project.run(&["ledger", "--settle", id, "--as", finding]);
        settle(known.write_id(), "not-done").exits(1);
        settle(happened.write_id(), "done").exits(0);
        settle(happened.write_id(), "not-done").exits(1);
        settle(lost.write_id(), "not-done").exits(0);
        assert_eq!(unknown(), json!([]));

        let replay = edit("t1").await;
        assert_eq!((replay.data(), replay.write_id()), (&Value::Null, happened.write_id()));
        edit("t2").await.data();
        assert_eq!(desk.api.take_lines(), ["PATCH /tickets/t2"]);
    }
}

#[tokio::test]
async fn claim_of_a_killed_process_is_in_progress_until_its_deadline_and_then_unknown() {
    for desk in Desk::each(&upstream("timeout: 10m", &tools(""))) {
        let (doomed, other) = (desk.agent().await, desk.agent().await);
        desk.api.answer(Answer::hang());
        let _call = doomed.begin("open", ticket()).await;
        desk.api.next_request().await;
        doomed.kill();

        let early = other.call("open", ticket()).await;
        assert_eq!((early.code(), &early.envelope["error"]["retryable"]), ("in_progress", &json!(true)));
        desk.project.run(&["ledger", "--settle", early.write_id(), "--as", "not-done"]).exits(1);
        desk.store.pass(11 * MINUTE);
        assert_eq!(other.call("open", ticket()).await.code(), "outcome_unknown");
        assert_eq!(desk.states(), ["unknown"]);
        desk.api.assert_untouched();

        let first = &desk.audit()[0];
        assert_eq!((&first["event"], &first["write_id"]), (&json!("claimed"), &json!(early.write_id())));
    }
}

#[tokio::test]
async fn with_an_idempotency_header_a_write_is_retried_under_one_key() {
    for desk in Desk::each(&tools("idempotency: {header: Idempotency-Key}")) {
        let agent = desk.agent().await;
        let keys = || Vec::from_iter(desk.api.take().iter().map(|sent| sent.header("idempotency-key").unwrap().into()));
        desk.api.answers([Answer::hang_up(), Answer::empty(503), Answer::json(json!({"serial": 7}))]);
        assert_eq!(open(&agent, keyed("chosen")).await, 7);
        let first: Vec<String> = keys();
        assert_eq!(first, [first[0].as_str(); 3]);
        assert_ne!(first[0], "chosen", "one caller's key could name another's write at the API");

        // The refusal of a retry says nothing of the try before it.
        desk.api.answers([Answer::hang_up(), Answer::empty(409)]);
        for _ in 0..2 {
            assert_eq!(agent.call("open", keyed("second")).await.code(), "outcome_unknown");
        }
        let second = keys();
        assert_eq!(second, [second[0].as_str(); 2]);
        assert_ne!(second[0], first[0]);
    }
}

#[tokio::test]
async fn write_that_is_out_is_recorded_though_the_client_cancels() {
    for desk in Desk::each(&tools("")) {
        for (index, way) in Way::ALL.into_iter().enumerate() {
            let agent = Agent::connect_by(way, &desk.project, &[]).await;
            let held = desk.hold("POST /tickets");
            let call = agent.begin("open", json!({"cost": index})).await;
            desk.api.next_request().await;
            call.cancel(None).await.unwrap();
            assert_eq!(agent.call("open", json!({"cost": index})).await.code(), "in_progress");

            drop(held);
            eventually("the write's end", || (desk.states()[0] != "running").then_some(())).await;
            assert_eq!(open(&agent, json!({"cost": index})).await, index + 1);
            desk.api.assert_untouched();
        }
    }
}

#[tokio::test]
async fn write_that_is_out_is_recorded_though_the_client_leaves() {
    for desk in Desk::each(&tools("")) {
        let (agent, held) = (desk.agent().await, desk.hold("POST /tickets"));
        let _call = agent.begin("open", ticket()).await;
        desk.api.next_request().await;
        let server = agent.leave().await;
        assert_eq!(desk.states(), ["running"]);
        drop(held);
        server.wait().await;
        assert_eq!(open(&desk.agent().await, ticket()).await, 1);
        desk.api.assert_untouched();
    }
}
