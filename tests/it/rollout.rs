//! Trying a change before it counts: shadow, replay, and two versions side by side.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::support::{
    Agent, Api, GARDEN, Project, SELECTION, Server, Way, assert_contains, assert_lacks, column, eventually,
};

const NEXT: &str = "selections/next.yaml";
const CALLER: [&str; 6] = ["--claim", "tenant=acme", "--scope", "refunds:write", "--audit", "audit.jsonl"];

/// The shop, with a copy of its selection that has these edits.
fn with_next(shop: &Api, edits: &[(&str, &str)]) -> Project {
    let project = Project::shop(shop);
    project.write(NEXT, project.read(SELECTION));
    edits.iter().for_each(|(old, new)| project.edit(NEXT, old, new));
    project
}

async fn audit(project: &Project, calls: usize) -> Vec<Value> {
    let read = || {
        let text = project.read("audit.jsonl");
        let lines = text.lines().filter_map(|line| line.parse::<Value>().ok());
        Some(Vec::from_iter(lines.filter(|line| line["event"] == "call"))).filter(|lines| lines.len() == calls)
    };
    eventually("the audit lines", read).await
}

fn refund(amount: u32) -> Value {
    json!({"order_id": "ord_1", "amount_usd": amount})
}

#[tokio::test]
async fn shadow_judges_each_call_and_changes_none() {
    let shop = Api::shop();
    let project = with_next(
        &shop,
        &[
            ("maximum: 500", "maximum: 50"),
            ("<= order.total_usd", "<= order.total_usd / 10.0"),
            ("-created", "created"),
        ],
    );
    let server = Arc::new(Server::start(&project, &[&CALLER[..], &["--shadow", NEXT]].concat()).await);
    let agent = Agent::join(Way::Http, &server, &[]).await;
    for amount in [1, 45, 60] {
        agent.call("refund_order", refund(amount)).await.data();
    }
    assert_eq!(shop.take_lines(), ["GET /orders/ord_1", "POST /orders/ord_1/refunds"].repeat(3));
    agent.call("list_orders", json!({})).await.data();
    assert_contains(&shop.take_one().line(), "sort=-created");

    let lines = audit(&project, 4).await;
    assert!(lines.iter().all(|line| line["verdict"] == "allowed"));
    let shadows =
        lines.iter().map(|line| (line["shadow"]["verdict"].as_str().unwrap(), line["shadow"]["differs"] == true));
    assert_eq!(
        Vec::from_iter(shadows),
        [("allowed", false), ("policy_denied", true), ("invalid_arguments", true), ("allowed", true)]
    );
    assert_eq!(server.metric("strait_shadow_verdicts_total", &["result=\"differs\""]).await, 3.0);
}

#[tokio::test]
async fn shadow_that_needs_another_lookup_does_not_judge() {
    let shop = Api::shop();
    let project = with_next(&shop, &[]);
    project.edit(SELECTION, "lookups: [order]", "");
    project.edit(SELECTION, "order.total_usd", "400");
    let agent = Agent::connect_by(Way::Stdio, &project, &[&CALLER[..], &["--shadow", NEXT]].concat()).await;
    agent.call("refund_order", refund(5)).await.data();
    assert_eq!(shop.take_lines(), ["POST /orders/ord_1/refunds"]);
    assert_eq!(audit(&project, 1).await[0]["shadow"]["verdict"], "not_judged");
}

#[tokio::test]
async fn replay_lists_what_would_change_and_what_it_cannot_judge() {
    let shop = Api::shop();
    let project = with_next(&shop, &[("maximum: 500", "maximum: 50"), ("-created", "created")]);
    let agent = Agent::connect_by(Way::Stdio, &project, &CALLER).await;
    let large = agent.call("refund_order", refund(60)).await;
    agent.call("refund_order", json!({"order_id": "ord_1", "amount_usd": 5, "card_note": "hush"})).await.data();
    agent.call("list_orders", json!({})).await.data();
    agent.call("get_order", json!({"order_id": "ord_1"})).await.data();
    audit(&project, 4).await;
    shop.take();

    assert_eq!(project.run(&["replay", SELECTION, "audit.jsonl", "--json"]).exits(0).json()["changed"], 0);
    let found = project.run(&["replay", NEXT, "audit.jsonl", "--json"]).exits(1).json();
    assert_eq!([&found["changed"], &found["unchanged"], &found["not_judged"]], [2, 1, 1]);
    assert_eq!(column(&found["changes"], "tool"), ["list_orders", "refund_order"]);
    assert_eq!(
        column(&found["changes"], "reason"),
        ["the request would differ", "allowed becomes invalid_arguments (amount_usd)"]
    );
    assert_eq!(found["changes"][1]["request_ids"], json!([large.envelope["meta"]["request_id"]]));
    assert_eq!(column(&found["gaps"], "reason"), ["an argument is masked"]);
    project.run(&["replay", SELECTION, "audit.jsonl", "--deny-warnings"]).exits(1);
    shop.assert_untouched();

    project.write("notes.txt", "not an audit file\n");
    assert_contains(&project.run(&["replay", NEXT, "notes.txt"]).exits(1).stderr, "notes.txt");
}

#[tokio::test]
async fn deprecated_tool_says_so_is_counted_and_fails_check_after_its_day() {
    let api = Api::start();
    let selection = "
        tools:
          get_bed: {operation: getBed, description: Read a bed., deprecated: {use: read_plot, until: 2999-01-01}}
          read_plot: {operation: getBed, description: Show one plot of the garden., version: 2.0.0}";
    let project = Project::new(&api, GARDEN, selection);
    let server = Arc::new(Server::start(&project, &[]).await);
    let agent = Agent::join(Way::Http, &server, &[]).await;
    assert_contains(agent.tool("get_bed")["description"].as_str().unwrap(), "read_plot");
    let old = agent.call("get_bed", json!({"id": "b1"})).await;
    assert_eq!(old.envelope["meta"]["deprecated"], json!({"use": "read_plot", "until": "2999-01-01"}));
    assert_lacks(&agent.call("read_plot", json!({"id": "b1"})).await.envelope.to_string(), "deprecated");
    assert_eq!(server.metric("strait_deprecated_calls_total", &[]).await, 1.0);

    project.run(&["check", SELECTION]).exits(0);
    project.edit(SELECTION, "2999", "2020");
    assert_contains(&project.run(&["check", SELECTION]).exits(1).shown(), "past-deprecation");
    Agent::connect(&project).await.call("get_bed", json!({"id": "b1"})).await.data();
    project.edit(SELECTION, "use: read_plot", "use: read_plots");
    assert_contains(&project.run(&["check", SELECTION]).exits(1).shown(), "unknown-successor");
}
