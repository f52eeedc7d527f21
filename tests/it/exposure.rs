//! Nothing is exposed unless the selection names it, and only the pinned document is believed.

use rmcp::model::ErrorCode;
use serde_json::json;

use crate::support::{
    Agent, Answer, Api, GARDEN, GET_BED, Project, SELECTION, Way, assert_contains, assert_lacks, sha256,
};

const TOOLS: &str = "
    tools:
      list_beds:
        operation: listBeds
        description: List the beds.
        input: {take: {maximum: 10}}
        fixed: {query.soil: clay}
      create_bed: {operation: createBed, description: Dig a bed., risk: write_internal, input: {rows: }}
      get_bed: {operation: getBed, description: Read one bed., enabled: false}
      delete_bed: {operation: deleteBed, description: Remove a bed., risk: destructive, scopes: [beds, admin]}";

#[tokio::test]
async fn only_selected_operations_can_be_reached() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, TOOLS);
    for way in Way::ALL {
        let agent = Agent::connect_by(way, &project, &[]).await;
        assert_eq!(agent.tool_names(), ["list_beds", "create_bed"]);
        for name in ["get_bed", "getBed", "listBeds", "delete_bed", "GET /admin/keys"] {
            let error = agent.try_call(name, json!({"id": "b1"})).await.unwrap_err();
            assert_eq!(error.code, ErrorCode::INVALID_PARAMS, "{name} over {way:?}");
        }
        api.assert_untouched();
    }
}

#[tokio::test]
async fn only_selected_inputs_can_be_reached() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, TOOLS);
    for way in Way::ALL {
        let agent = Agent::connect_by(way, &project, &[]).await;
        let arguments =
            |tool| Vec::from_iter(agent.tool(tool)["inputSchema"]["properties"].as_object().unwrap().keys());
        assert_eq!(arguments("list_beds"), ["take"]);
        assert!(!arguments("create_bed").iter().any(|name| *name == "owner"));

        agent.call("list_beds", json!({"all_gardens": true})).await.assert_refuses("all_gardens");
        agent.call("list_beds", json!({"Sudo": "root"})).await.assert_refuses("Sudo");
        agent.call("list_beds", json!({"soil": "sand"})).await.assert_refuses("soil");
        agent.call("create_bed", json!({"label": "a", "owner": "me"})).await.assert_refuses("owner");
        agent.call("create_bed", json!({"label": "a", "body": {"owner": "me"}})).await.assert_refuses("body");
        api.assert_untouched();
    }
}

#[tokio::test]
async fn argument_out_of_range_sends_nothing() {
    let api = Api::start();
    api.answer(Answer::json(json!([])));
    let project = Project::new(&api, GARDEN, TOOLS);
    let agent = Agent::connect(&project).await;
    agent.call("list_beds", json!({"take": 11})).await.assert_refuses("take");
    agent.call("list_beds", json!({"take": 0})).await.assert_refuses("take");
    api.assert_untouched();

    agent.call("list_beds", json!({"take": 10})).await.data();
    assert_eq!(api.take_one().line(), "GET /beds?soil=clay&take=10");
}

#[tokio::test]
async fn one_refusal_names_every_fault_and_its_mend() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, TOOLS);
    let outcome = Agent::connect(&project).await.call("create_bed", json!({"lable": "a", "rows": 51})).await;
    for argument in ["lable", "label", "rows"] {
        outcome.assert_refuses(argument);
    }
    assert_contains(&outcome.envelope.to_string(), "did you mean `label`");
    assert_contains(&outcome.envelope.to_string(), "at most 50");
    api.assert_untouched();
}

#[tokio::test]
async fn tool_without_all_its_scopes_looks_like_one_that_does_not_exist() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, TOOLS);
    let agent = Agent::connect_by(Way::Stdio, &project, &["--scope", "beds"]).await;
    let hidden = agent.try_call("delete_bed", json!({"id": "b1"})).await.unwrap_err();
    let unknown = agent.try_call("delete_bee", json!({"id": "b1"})).await.unwrap_err();
    assert_eq!(json!(hidden).to_string().replace("delete_bed", "delete_bee"), json!(unknown).to_string());
    api.assert_untouched();
}

#[tokio::test]
async fn destructive_tool_lists_and_is_not_run_unconfirmed() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, TOOLS);
    let agent = Agent::connect_by(Way::Stdio, &project, &["--scope", "beds", "--scope", "admin"]).await;
    assert_eq!(agent.tool("delete_bed")["annotations"]["destructiveHint"], true);
    assert_eq!(agent.call("delete_bed", json!({"id": "b1"})).await.code(), "confirmation_required");
    api.assert_untouched();
}

#[test]
fn every_command_refuses_a_document_with_one_byte_changed() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, GET_BED);
    project.run(&["check", SELECTION]).exits(0);
    let pinned = sha256(project.read("specs/api.yaml"));
    // In a comment, so that only a hash of the very bytes can notice.
    project.edit("specs/api.yaml", "small", "smell");
    let found = sha256(project.read("specs/api.yaml"));

    let commands: [&[&str]; 8] = [
        &["check", SELECTION],
        &["serve", SELECTION],
        &["serve", SELECTION, "--http", "127.0.0.1:0"],
        &["tools", SELECTION],
        &["ops", SELECTION],
        &["add", SELECTION, "listBeds"],
        &["call", SELECTION, "get_bed", r#"{"id": "b1"}"#],
        &["install", SELECTION, "--client", "cursor"],
    ];
    for command in commands {
        let shown = project.run(command).exits(1).shown();
        for part in ["hash-mismatch", &pinned, &found] {
            assert_contains(&shown, part);
        }
    }
    assert_lacks(&project.read(SELECTION), "listBeds");
    api.assert_untouched();
}
