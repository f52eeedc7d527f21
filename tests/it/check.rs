//! `strait check`. Each snapshot is what a person sees; review changes with `cargo insta review`.

use serde_json::json;

use crate::support::{Api, GARDEN, GET_BED, Project, SELECTION, assert_contains, column};

/// All that `check` shows for these keys, given that it exits with `status`.
#[track_caller]
fn check(status: i32, keys: &str) -> String {
    let api = Api::start();
    let shown = Project::new(&api, GARDEN, keys).run(&["check", SELECTION]).exits(status).shown();
    api.assert_untouched();
    shown
}

#[test]
fn good_selection() {
    insta::assert_snapshot!(check(0, GET_BED));
}

#[test]
fn broken_yaml() {
    insta::assert_snapshot!(check(1, "tools:\n  get_bed: {operation: getBed\n  list_beds:"));
}

#[test]
fn faults_of_form() {
    let keys = "
        upstream:
          url: ${API_URL}
          timeout: soon
        tools:
          get_bed:
            operation: getBed
            descripton: Read one bed.
          create_bed:
            operation: createBed
            description: Dig a bed.
            risk: write
            version: two
            input:
              rows: {maximun: 3}
        exclude: []";
    insta::assert_snapshot!(check(1, keys));
}

#[test]
fn faults_of_tools() {
    let keys = "
        tools:
          get_bed:
            operation: getBeds
            description: Read one bed.
          Create-Bed:
            operation: createBed
            description: Dig a bed.
          delete_bed:
            operation: deleteBed
            description: Remove a bed.
            risk: destructive
          list_keys:
            operation: GET /admin/keys
            description: List the keys.
        excluded:
          - match: /admin/**
            reason: The shed is not for models.";
    insta::assert_snapshot!(check(1, keys));
}

#[test]
fn faults_of_inputs() {
    let keys = "
        tools:
          list_beds:
            operation: listBeds
            description: List the beds.
            input:
              soyl:
              take: {maximum: 500}
              everywhere: {from: query.all_garden}
            fixed:
              query.soil: loam
              header.Host: other.example
          create_bed:
            operation: createBed
            description: Dig a bed.
            risk: write_internal
            input:
              label: {maximum: 5}
              rows:
            fixed:
              body.rows: 2";
    insta::assert_snapshot!(check(1, keys));
}

#[test]
fn example_that_the_tool_would_refuse() {
    let keys = "
        tools:
          list_beds:
            operation: listBeds
            description: List the beds.
            input:
              take: {maximum: 10}
            examples:
              - {take: 10}
              - {take: 11}";
    insta::assert_snapshot!(check(1, keys));
}

#[test]
fn warnings() {
    let keys = "
        upstream:
          url: ${GARDEN_URL}
        tools:
          get_bed:
            operation: getBed
            description: Read a bed by its id.
            input:
              trace: {from: header.X-Trace, type: string}
            output:
              fields: [id, lable]
        excluded:
          - match: DELETE /ponds/**
            reason: There are fish in them.";
    insta::assert_snapshot!(check(0, keys));
}

#[test]
fn changed_document() {
    let project = Project::new(&Api::start(), GARDEN, GET_BED);
    project.edit("specs/api.yaml", "maximum: 50", "maximum: 90");
    insta::assert_snapshot!(project.run(&["check", SELECTION]).exits(1).shown());
}

#[test]
fn json_gives_each_fault_its_place_in_every_file() {
    let project = Project::new(&Api::start(), GARDEN, "tools:\n  get_bed: {operation: getBet, description: Read.}");
    project.write("selections/other.yaml", project.read(SELECTION).replace("getBet", "createBed"));
    let report = project.run(&["check", SELECTION, "selections/other.yaml", "--json"]).exits(1).json();
    let faults = &report["diagnostics"];
    assert_eq!(report["ok"], false);
    assert_eq!(column(faults, "code"), ["unknown-operation", "missing-risk"]);
    assert_eq!(column(faults, "file"), [SELECTION, "selections/other.yaml"]);
    assert_eq!(json!([faults[0]["severity"], faults[0]["line"], faults[0]["column"]]), json!(["error", 9, 24]));
    assert_contains(faults[0]["fix"].as_str().unwrap(), "getBed");

    let absent = &project.run(&["check", "absent.yaml", "--json"]).exits(1).json()["diagnostics"][0];
    assert_eq!(json!([absent["code"], absent["file"]]), json!(["unreadable-file", "absent.yaml"]));

    project.select(GET_BED);
    assert_eq!(project.run(&["check", SELECTION, "--json"]).exits(0).json(), json!({"ok": true, "diagnostics": []}));
}

#[test]
fn exclusion_matches_by_id_path_or_method() {
    let tool = "tools: {delete_bed: {operation: deleteBed, description: Remove., risk: write_internal}}";
    let excluding = |pattern| format!("{tool}\nexcluded: [{{match: '{pattern}', reason: Not this.}}]");
    for pattern in ["deleteBed", "/beds/*", "DELETE /**", "* /beds/{id}", "DELETE /beds/{other_name}"] {
        assert_contains(&check(1, &excluding(pattern)), "Not this.");
    }
    for pattern in ["getBed", "/*", "GET /beds/**"] {
        check(0, &excluding(pattern));
    }
}
