//! Overlays mend a document without editing it, and are pinned as it is.

use serde_json::json;

use crate::support::{Agent, Answer, Api, GARDEN, Project, SELECTION, assert_contains, dedent, sha256};

const LIST_BEDS: &str = "tools: {list_beds: {operation: listBeds, description: List., other_inputs: expose}}";

/// The garden with an overlay for each list of actions.
fn mended(api: &Api, overlays: &[&str]) -> Project {
    let project = Project::new(api, GARDEN, "");
    let pin = |(index, actions): (usize, &&str)| {
        let overlay = format!("overlay: 1.0.0\ninfo: {{title: Mends, version: '1'}}\nactions:\n{}", dedent(actions));
        project.write(&format!("specs/mend{index}.yaml"), &overlay);
        json!({"path": format!("../specs/mend{index}.yaml"), "sha256": sha256(overlay)})
    };
    let pins: Vec<_> = overlays.iter().enumerate().map(pin).collect();
    project.select(&format!("overlays: {}\n{LIST_BEDS}", json!(pins)));
    project
}

const LOWER_TAKE: &str = "
    - target: $.paths['/beds'].get.parameters[?@.name == 'take'].schema
      update: {maximum: 5}";

#[tokio::test]
async fn overlays_update_append_and_remove_in_order() {
    let second = "
        - target: $.paths['/beds'].get.parameters[?@.name == 'take'].schema
          update: {maximum: 7}
        - target: $.paths['/beds'].get.parameters
          update: {name: sunny, in: query, schema: {type: boolean}}
        - target: $.paths['/beds'].get.parameters[?@.name == 'soil' || @.name == 'all_gardens']
          remove: true
        - target: $.components.schemas.Bed.properties.owner
          update: {writeOnly: true}";
    let api = Api::start();
    api.answer(Answer::json(json!([{"label": "north", "owner": "ann"}])));
    let project = mended(&api, &[LOWER_TAKE, second]);
    let agent = Agent::connect(&project).await;

    agent.call("list_beds", json!({"take": 8})).await.assert_refuses("take");
    agent.call("list_beds", json!({"take": 0})).await.assert_refuses("take");
    agent.call("list_beds", json!({"soil": "clay"})).await.assert_refuses("soil");
    agent.call("list_beds", json!({"all_gardens": true})).await.assert_refuses("all_gardens");
    assert_eq!(*agent.call("list_beds", json!({"take": 7, "sunny": true})).await.data(), json!([{"label": "north"}]));
    assert_eq!(api.take_one().line(), "GET /beds?take=7&sunny=true");
}

#[test]
fn ops_and_add_see_an_operation_that_an_overlay_brings() {
    let project = mended(&Api::start(), &["- {target: $.paths, update: {/ponds: {get: {operationId: listPonds}}}}"]);
    project.edit(SELECTION, LIST_BEDS, "");
    assert_eq!(project.run(&["ops", SELECTION, "ponds", "--json"]).exits(0).json()[0]["id"], "listPonds");
    project.run(&["add", SELECTION, "listPonds"]).exits(0);
    assert_eq!(project.run(&["tools", SELECTION, "--json"]).exits(0).json()[0]["name"], "list_ponds");
}

#[test]
fn changed_overlay_is_refused() {
    let project = mended(&Api::start(), &[LOWER_TAKE]);
    project.run(&["check", SELECTION, "--deny-warnings"]).exits(0);
    project.edit("specs/mend0.yaml", "maximum: 5", "maximum: 9");
    for command in ["check", "serve"] {
        assert_contains(&project.run(&[command, SELECTION]).exits(1).shown(), "hash-mismatch");
    }
}

#[test]
fn action_that_matches_nothing_is_a_warning() {
    let project = mended(&Api::start(), &["- {target: $.paths.ponds, remove: true}"]);
    insta::assert_snapshot!(project.run(&["check", SELECTION]).exits(0).shown());
}

#[test]
fn action_that_cannot_be_read_is_an_error() {
    for action in ["- {target: '$.paths./beds', remove: true}", "- {target: $.paths}", "- {update: {}}"] {
        let shown = mended(&Api::start(), &[action]).run(&["check", SELECTION]).exits(1).shown();
        assert_contains(&shown, "error[invalid-overlay]");
    }
}

#[test]
fn overlay_that_adds_past_the_limit_is_an_error() {
    let many = format!("- {{target: $.info, update: {{x-many: [{}]}}}}", vec!["{}"; 1000].join(", "));
    let large = format!("- {{target: \"$.info['x-many'][*]\", update: {{text: {}}}}}", "a".repeat(70_000));
    let shown = mended(&Api::start(), &[&format!("{many}\n{large}")]).run(&["check", SELECTION]).exits(1).shown();
    assert_contains(&shown, "adding over 64 MiB");
}
