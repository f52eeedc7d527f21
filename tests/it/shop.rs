//! The demo: its selection against its API, and the command that shows both.

use rmcp::model::ErrorCode;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::support::{
    Agent, Answer, Api, Project, SELECTION, Way, assert_contains,
    cases::{self, Call},
    checked_in, column,
};

#[derive(Deserialize)]
struct Case {
    name: String,
    tool: String,
    #[serde(default)]
    scopes: Vec<String>,
    #[serde(default)]
    hidden: bool,
    claims: Option<Value>,
    #[serde(flatten)]
    call: Map<String, Value>,
}

async fn holds(mut case: Case) {
    // The shop gives its own answers.
    case.call.retain(|key, _| key != "answer" && key != "lookups");
    let shop = Api::shop();
    let project = Project::shop(&shop);
    let mut flags: Vec<&str> = case.scopes.iter().flat_map(|scope| ["--scope", scope]).collect();
    let tenant = format!("tenant={}", case.claims.as_ref().map_or("acme", |claims| claims["tenant"].as_str().unwrap()));
    flags.extend(["--claim", &tenant]);
    let agent = Agent::connect_by(Way::Stdio, &project, &flags).await;
    let call = Call::deserialize(Value::from(case.call)).unwrap();
    if !case.hidden {
        return call.check(&agent, &case.tool, &shop, "GET").await;
    }
    assert!(!agent.tool_names().contains(&case.tool.as_str()));
    assert_eq!(agent.try_call(&case.tool, call.args).await.unwrap_err().code, ErrorCode::INVALID_PARAMS);
    shop.assert_untouched();
}

#[tokio::test]
async fn client_cases() {
    cases::all(cases::load::<Case>("shop.yaml").into_iter().map(|case| (case.name.clone(), holds(case)))).await;
}

#[test]
fn selection_has_no_warnings() {
    let shop = Api::shop();
    Project::shop(&shop).run(&["check", SELECTION, "--deny-warnings"]).exits(0);
}

#[test]
fn demo_runs_in_an_empty_folder_and_leaves_it_empty() {
    let project = Project::empty();
    let tour = project.run(&["demo"]).exits(0).stdout;
    for part in ["list_orders", "refund_order", "invalid_arguments"] {
        assert_contains(&tour, part);
    }
    assert_eq!(project.folder().read_dir().unwrap().count(), 0);
}

#[test]
fn demo_needs_no_trust_store() {
    let project = Project::empty();
    project.write("none.pem", "");
    assert_contains(&project.env("SSL_CERT_FILE", "none.pem").run(&["demo"]).exits(0).stdout, "list_orders");
}

/// A selection with none of the demo's protections, to show what the API does by itself.
const UNGUARDED: &str = "
    tools:
      orders:
        operation: listOrders
        description: Orders.
        input: {tenant: {from: header.X-Tenant}, after: , limit: }
      refund:
        operation: createRefund
        description: Refund.
        risk: write_external
        input: {key: {from: header.Idempotency-Key}}
      refunds: {operation: listRefunds, description: Refunds.}";

async fn unguarded(shop: &Api) -> (Project, Agent) {
    let project = Project::new(shop, &checked_in("specs/shop.yaml"), UNGUARDED);
    let agent = Agent::connect(&project).await;
    (project, agent)
}

#[tokio::test]
async fn api_pages_through_one_tenants_orders() {
    let shop = Api::shop();
    let (_project, agent) = unguarded(&shop).await;
    let first = agent.call("orders", json!({"tenant": "globex", "limit": 10})).await;
    let rest = agent.call("orders", json!({"tenant": "globex", "after": first.data()["next_cursor"]})).await;
    let ids = [column(&first.data()["data"], "id"), column(&rest.data()["data"], "id")].concat();
    assert_eq!(ids, (1..=15).map(|half| format!("ord_{}", 2 * half)).collect::<Vec<_>>());
    assert_eq!(rest.data()["next_cursor"], Value::Null);
}

#[tokio::test]
async fn api_pays_once_for_each_idempotency_key() {
    let shop = Api::shop();
    let (project, agent) = unguarded(&shop).await;
    let refund = |amount| json!({"order_id": "ord_2", "amount_usd": amount, "key": "k1"});
    let first = agent.call("refund", refund(9000)).await;
    let other = Agent::connect(&project).await;
    assert_eq!(other.call("refund", refund(9000)).await.data(), first.data());
    assert_eq!(other.call("refund", refund(1)).await.code(), "conflict");
    assert_eq!(agent.call("refunds", json!({})).await.data()["data"], json!([first.data()]));
}

#[tokio::test]
async fn refund_whose_reply_is_lost_is_sent_once_and_reported_unknown() {
    let shop = Api::shop();
    shop.alter("POST /orders/ord_1/refunds", |_| Answer::hang_up());
    let (_project, agent) = unguarded(&shop).await;
    // Leaves a pooled connection, on which an HTTP client is most tempted to send again.
    agent.call("refunds", json!({})).await.data();
    let lost = agent.call("refund", json!({"order_id": "ord_1", "amount_usd": 20})).await;
    assert_eq!(lost.code(), "outcome_unknown");
    assert_eq!(lost.envelope["error"]["retryable"], false);
    assert_eq!(column(&agent.call("refunds", json!({})).await.data()["data"], "id"), ["ref_1"]);
}
