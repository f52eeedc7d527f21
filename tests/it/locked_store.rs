//! While another process holds the store, each call ends by its deadline, and the ledger is right afterwards.

use serde_json::{Value, json};
use sqlx::{AnyConnection, Connection, Executor};

use crate::support::{
    Agent, Outcome, Store, assert_contains, assert_lacks,
    desk::{Desk, tools},
    eventually, upstream,
};

fn desks(keys: &str) -> impl Iterator<Item = Desk> {
    let selection = upstream("timeout: 1s", &tools(keys));
    Store::each().map(move |store| Desk::new(store, &selection))
}

/// Holds the store until what this returns is closed.
async fn lock(store: &Store) -> AnyConnection {
    sqlx::any::install_default_drivers();
    let mut connection = AnyConnection::connect(&store.url).await.unwrap();
    let statement = match store.kind() {
        "SQLite" => "BEGIN IMMEDIATE",
        _ => "BEGIN; LOCK TABLE strait_approvals, strait_writes",
    };
    connection.execute(statement).await.unwrap();
    connection
}

/// Repeats a call for as long as its result says to.
async fn open(agent: &Agent, arguments: &Value) -> Outcome {
    for _ in 0..1000 {
        let outcome = agent.call("open", arguments.clone()).await;
        if outcome.envelope["error"]["code"] != "in_progress" {
            return outcome;
        }
    }
    panic!("the write stayed in progress")
}

/// The store gives up a statement after eight seconds, and logs that. The reply came before.
#[track_caller]
fn assert_replied_first(agent: &Agent) {
    assert_lacks(&agent.log(), "the store failed");
}

#[tokio::test]
async fn write_that_gave_up_on_its_claim_sends_nothing_and_can_be_retried() {
    for desk in desks("spend: {amount: args.cost, limit: 100/day}") {
        let (agent, arguments) = (desk.agent().await, json!({"cost": 100}));
        let locked = lock(&desk.store).await;
        let refused = agent.call("open", arguments.clone()).await;
        assert_eq!((refused.code(), &refused.envelope["error"]["retryable"]), ("internal", &json!(true)));
        assert_contains(&agent.log(), "did not answer within");
        assert_replied_first(&agent);
        locked.close().await.unwrap();
        desk.api.assert_untouched();

        assert_eq!(open(&agent, &arguments).await.data()["serial"], 1);
        desk.api.take_one();
        assert_eq!(desk.states(), ["done"]);
    }
}

#[tokio::test]
async fn calls_that_look_back_or_ask_a_person_give_up_in_time() {
    let asking_read = "read: {confirm: true, operation";
    let selection = upstream("timeout: 300ms", &tools("confirm: true").replace("read: {operation", asking_read));
    for desk in Desk::each(&selection) {
        let agent = desk.agent().await;
        let _locked = lock(&desk.store).await;
        let (write, read) = tokio::join!(agent.call("open", json!({})), agent.call("read", json!({"id": "t1"})));
        assert_eq!([write.code(), read.code()], ["internal"; 2]);
        assert_eq!(agent.log().matches("did not answer within").count(), 2);
        assert_replied_first(&agent);
        desk.api.assert_untouched();
    }
}

#[tokio::test]
async fn answered_write_gives_its_result_in_time_and_its_end_is_recorded_before_the_server_ends() {
    for desk in desks("") {
        let (agent, arguments) = (desk.agent().await, json!({"cost": 1}));
        let held = desk.hold("POST /tickets");
        let locking = async {
            desk.api.next_request().await;
            let locked = lock(&desk.store).await;
            drop(held);
            locked
        };
        let (first, locked) = tokio::join!(agent.call("open", arguments.clone()), locking);
        assert_eq!(first.data()["serial"], 1);
        assert_replied_first(&agent);

        agent.signal("TERM");
        eventually("the stop", || agent.log().contains("stopping").then_some(())).await;
        locked.close().await.unwrap();
        agent.leave().await.wait().await;
        desk.agent().await.call("open", arguments).await.assert_replays(&first);
        desk.api.assert_untouched();
    }
}

#[tokio::test]
async fn result_that_is_cancelled_while_it_is_being_recorded_is_replayed_though_another_write_came_between() {
    for desk in Desk::each(&tools("")) {
        let (agent, held) = (desk.agent().await, desk.hold("POST /tickets"));
        let call = agent.begin("open", json!({"title": "A"})).await;
        desk.api.next_request().await;
        let locked = lock(&desk.store).await;
        drop(held);
        // Each read shows that the server has taken in what came before it: the API's answer, then the cancellation.
        agent.call("read", json!({"id": "t1"})).await.data();
        call.cancel(None).await.unwrap();
        agent.call("read", json!({"id": "t1"})).await.data();
        locked.close().await.unwrap();
        eventually("the write to end", || desk.states().iter().all(|state| state == "done").then_some(())).await;
        agent.call("open", json!({"title": "B"})).await.data();
        assert_eq!(desk.api.take_lines(), ["GET /tickets/t1", "GET /tickets/t1", "POST /tickets"]);

        assert_eq!(agent.call("open", json!({"title": "A"})).await.envelope["meta"]["replayed"], true);
        desk.api.assert_untouched();
    }
}
