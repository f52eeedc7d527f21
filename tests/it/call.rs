//! `strait call` and `strait tools`.

use serde_json::json;

use crate::support::{Answer, Api, GARDEN, Project, SELECTION, assert_contains, assert_lacks, column};

const TOOLS: &str = "
    tools:
      list_beds: {operation: listBeds, description: List the beds.}
      create_bed: {operation: createBed, description: Dig a bed., risk: write_internal, scopes: [dig]}
      get_bed: {operation: getBed, description: Read one bed., enabled: false}";

const NORTH: &str = r#"{"label": "north"}"#;

#[test]
fn call_prints_the_envelope_and_needs_no_arguments() {
    let api = Api::start();
    api.answer(Answer::json(json!([{"label": "north"}])));
    let envelope = Project::new(&api, GARDEN, TOOLS).run(&["call", SELECTION, "list_beds"]).exits(0).json();
    assert_eq!(envelope["data"], json!([{"label": "north"}]));
    assert_eq!(envelope["meta"]["source"], "GET /beds");
    assert_eq!(api.take_one().line(), "GET /beds");
}

#[test]
fn failed_call_prints_its_envelope_and_exits_with_one() {
    let api = Api::start();
    api.answer(Answer::json(json!({"message": "The garden is closed."})).status(403));
    let envelope = Project::new(&api, GARDEN, TOOLS).run(&["call", SELECTION, "list_beds"]).exits(1).json();
    assert_eq!(envelope["error"]["code"], "forbidden");
    assert_contains(&envelope["error"]["details"].to_string(), "The garden is closed.");
}

#[test]
fn call_is_held_to_the_callers_scopes() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, TOOLS);
    assert_contains(&project.run(&["call", SELECTION, "create_bed", NORTH]).exits(1).stderr, "--scope dig");
    project.run(&["call", SELECTION, "get_bed", r#"{"id": "b1"}"#]).exits(1);
    api.assert_untouched();

    project.run(&["call", SELECTION, "create_bed", NORTH, "--scope", "dig"]).exits(0);
    assert_eq!(api.take_one().json(), json!({"label": "north"}));
}

#[test]
fn misspelt_tool_gets_its_near_miss() {
    let api = Api::start();
    let ended = Project::new(&api, GARDEN, TOOLS).run(&["call", SELECTION, "list_bed"]).exits(1);
    assert_contains(&ended.stderr, "list_beds");
    assert_eq!(ended.stdout, "");
}

#[test]
fn arguments_that_are_no_json_object_are_wrong_usage() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, TOOLS);
    for arguments in ["{take: 1}", "[1]"] {
        assert_contains(&project.run(&["call", SELECTION, "list_beds", arguments]).exits(2).stderr, "JSON");
    }
    api.assert_untouched();
}

#[test]
fn dry_run_shows_the_request_and_sends_nothing() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, TOOLS);
    let dry_run = |arguments| project.run(&["call", SELECTION, "create_bed", arguments, "--dry-run", "--scope", "dig"]);
    let shown = dry_run(NORTH).exits(0).stdout;
    for part in ["POST", &format!("{}/beds", api.url()), "application/json", "north"] {
        assert_contains(&shown, part);
    }
    assert_eq!(dry_run("{}").exits(1).json()["error"]["code"], "invalid_arguments");
    api.assert_untouched();
}

#[test]
fn tools_shows_every_enabled_tool_whatever_its_scopes() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, TOOLS);
    let definitions = project.run(&["tools", SELECTION, "--json"]).exits(0).json();
    assert_eq!(column(&definitions, "name"), ["list_beds", "create_bed"]);

    let table = project.run(&["tools", SELECTION]).exits(0).stdout;
    assert_lacks(&table, "get_bed");
    let row = table.lines().find(|line| line.starts_with("create_bed")).unwrap();
    assert_contains(row, "POST /beds");
    assert_contains(row, "write_internal");
    api.assert_untouched();
}
