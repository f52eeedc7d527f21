//! `strait ops` and `strait add`: finding operations, and drafting tools for them.

use serde_json::json;

use crate::support::{Agent, Api, GARDEN, GET_BED, Project, SELECTION, assert_contains, column, dedent, yaml};

const EVERY_OPERATION: [&str; 5] =
    ["GET /beds", "POST /beds", "GET /beds/{id}", "DELETE /beds/{id}", "GET /admin/keys"];

fn garden(keys: &str) -> Project {
    Project::new(&Api::start(), GARDEN, keys)
}

#[test]
fn ops_lists_every_operation_with_a_cautious_risk() {
    let operations = garden("").run(&["ops", SELECTION, "--json"]).exits(0).json();
    assert_eq!(column(&operations, "operation"), EVERY_OPERATION);
    for (key, value) in [("id", json!("listBeds")), ("risk", json!("read_only")), ("unsupported", json!(null))] {
        assert_eq!(operations[0].get(key), Some(&value));
    }
    assert_eq!(operations[1]["risk"], "write_external");
    assert_eq!(operations[3]["risk"], "destructive");
    assert_eq!(operations[4]["id"], json!(null));
}

#[test]
fn ops_finds_by_all_words_in_any_case() {
    let project = garden("");
    let found = |words: &[&str]| project.run(&[&["ops", SELECTION, "--json"], words].concat()).exits(0).json();
    assert_eq!(column(&found(&["SHED"]), "operation"), ["GET /admin/keys"]);
    assert_eq!(column(&found(&["delete", "bed"]), "operation"), ["DELETE /beds/{id}"]);
    assert_eq!(found(&["pond"]), json!([]));
    assert_contains(&project.run(&["ops", SELECTION, "dig"]).exits(0).stdout, "createBed");
}

#[test]
fn drafts_of_every_operation_pass_check() {
    let project = garden("");
    let before = project.read(SELECTION);
    project.run(&[&["add", SELECTION][..], &EVERY_OPERATION].concat()).exits(0);
    // A draft takes its description from the summary, and that alone is left for a person to mend.
    let report = project.run(&["check", SELECTION, "--json"]).exits(0).json();
    assert_eq!(column(&report["diagnostics"], "code"), ["repeated-summary"; EVERY_OPERATION.len()]);
    insta::assert_snapshot!(project.read(SELECTION).strip_prefix(&before).unwrap());
}

#[test]
fn add_keeps_every_line_that_was_there() {
    let (above, below) = (
        dedent(
            "
            # Reviewed by the gardeners.
            tools:   # keep this short
                # The one we began with.
                get_bed:
                    operation: 'getBed'   # not the list
                    description: >-
                        Read one
                        bed.",
        ),
        "\n# Never these.\nexcluded:\n- {match: /admin/**, reason: Keys.}\n",
    );
    let project = garden(&format!("{above}{below}"));
    let before = project.read(SELECTION);
    project.run(&["add", SELECTION, "listBeds"]).exits(0);

    let after = project.read(SELECTION);
    assert!(after.starts_with(before.strip_suffix(below).unwrap()) && after.ends_with(below), "{after}");
    let tools = project.run(&["tools", SELECTION, "--json"]).exits(0).json();
    assert_eq!(column(&tools, "name"), ["get_bed", "list_beds"]);
}

#[test]
fn add_changes_nothing_if_any_operation_is_refused() {
    let project = garden(&format!("{GET_BED}excluded: [{{match: /admin/**, reason: The shed is private.}}]"));
    let before = project.read(SELECTION);
    for (operation, reason) in [("createBet", "createBed"), ("GET /admin/keys", "The shed is private.")] {
        assert_contains(&project.run(&["add", SELECTION, "listBeds", operation]).exits(1).stderr, reason);
        assert_eq!(project.read(SELECTION), before);
    }
}

#[test]
fn add_never_takes_the_name_of_a_tool_that_is_there() {
    let project = garden("tools:\n  get_bed: {operation: listBeds, description: Oddly named.}");
    project.run(&["add", SELECTION, "getBed"]).exits(0);
    let tools = project.run(&["tools", SELECTION, "--json"]).exits(0).json();
    assert_eq!(tools[0]["description"], "Oddly named.");
    assert_eq!(tools[1]["_meta"]["strait/contract"]["operation"], "GET /beds/{id}");
}

#[test]
fn awkward_operation_gets_a_draft_that_works() {
    let document = r#"
        openapi: 3.0.3
        paths:
          /plots/{plot-id}:
            get:
              operationId: plots/get-by-ID
              summary: "Read: a plot # now\nrisk: privileged"
              parameters:
                - {name: plot-id, in: path, required: true, schema: {type: string}}
                - {name: 'view[as]', in: query, required: true, schema: {type: string}}
                - {name: X-Garden, in: header, required: true, schema: {type: string}}
                - {name: "odd\nname", in: query, description: "Two\nlines: here", schema: {type: string}}"#;
    let api = Api::start();
    let project = Project::new(&api, document, "");
    project.run(&["add", SELECTION, "plots/get-by-ID"]).exits(0);

    let selection = yaml(&project.read(SELECTION));
    let (name, tool) = selection["tools"].as_object().unwrap().iter().next().unwrap();
    assert_ne!(tool["risk"], "privileged");
    assert_eq!(tool["input"]["plot_id"]["from"], "path.plot-id");
    project.run(&["call", SELECTION, name, r#"{"plot_id": "p1", "view_as": "map", "x_garden": "g1"}"#]).exits(0);
    let request = api.take_one();
    assert_eq!((request.target.as_str(), request.header("x-garden")), ("/plots/p1?view%5Bas%5D=map", Some("g1")));
}

const BY_ID_OR_NAME: &str = r#"{"openapi": "3.0.3", "paths": {"/finds": {"post": {"operationId": "find", "requestBody": {
    "required": true, "content": {"application/json": {"schema": {
        "properties": {"id": {"type": "integer"}, "name": {"type": "string"}, "deep": {"type": "boolean"}},
        "oneOf": [{"required": ["id"]}, {"required": ["name"]}]}}}}}}}}"#;

#[tokio::test]
async fn draft_offers_the_fields_of_which_one_is_needed() {
    let api = Api::start();
    let project = Project::new(&api, BY_ID_OR_NAME, "");
    project.run(&["add", SELECTION, "find"]).exits(0);
    let agent = Agent::connect(&project).await;
    assert_eq!(agent.call("find", json!({"name": "rake", "deep": true})).await.code(), "invalid_arguments");
    agent.call("find", json!({"name": "rake"})).await.data();
    assert_eq!(api.take_one().json(), json!({"name": "rake"}));
}

#[test]
fn tool_that_can_give_none_of_the_needed_fields_is_warned_of() {
    for (keys, is_warned) in [("input: {deep: }", true), ("input: {id: }", false), ("fixed: {body.name: a}", false)] {
        let tool = format!("tools: {{find_one: {{operation: find, description: Find., risk: read_only, {keys}}}}}");
        let shown = Project::new(&Api::start(), BY_ID_OR_NAME, &tool).run(&["check", SELECTION]).exits(0).shown();
        assert_eq!(shown.contains("warning[unmet-choice]"), is_warned, "{shown}");
        assert_eq!(shown.contains("exactly one of: id; name"), is_warned, "{shown}");
    }
}
