//! `doctor` finds the layer of a planted fault, and names none without evidence.

use serde_json::{Value, json};

use crate::support::{Agent, Answer, Api, GARDEN, Project, SELECTION, assert_contains, assert_lacks, column, upstream};

const TOKEN: &str = "t0ken-of-the-garden";
const TOOLS: &str = "
    tools:
      get_bed: {operation: getBed, description: Read a bed by its id., examples: [{id: b1}], output: {fields: [label]}}
      dig_bed: {operation: createBed, description: Dig a new one., risk: write_internal, examples: [{label: Peas}]}";

fn garden() -> (Api, Project) {
    let api = Api::start();
    api.answer(Answer::json(json!({"label": "Beans"})));
    let project = Project::new(&api, GARDEN, &upstream("auth: {bearer: {env: TOKEN}}\nretries: 0", TOOLS));
    (api, project.env("TOKEN", TOKEN))
}

fn doctor(project: &Project, flags: &[&str], status: i32) -> Value {
    let ended = project.run(&[&["doctor", SELECTION, "--json"], flags].concat()).exits(status);
    assert_lacks(&ended.shown(), TOKEN);
    ended.json()
}

#[track_caller]
fn assert_finds(report: &Value, layer: &str, confidence: &str) {
    let diagnosis = &report["diagnosis"];
    assert_eq!([&diagnosis["layer"], &diagnosis["confidence"]], [layer, confidence], "{report:#}");
    assert!(diagnosis["evidence"][0]["time"].is_string());
}

#[test]
fn healthy_set_up_has_no_fault_and_gets_no_write() {
    let (api, project) = garden();
    let site = Api::start();
    site.answer(Answer::bytes("application/yaml", project.read("specs/api.yaml")));
    project.edit(SELECTION, "spec:", &format!("spec:\n  url: {}/api.yaml", site.url()));
    let report = doctor(&project, &[], 0);
    assert_finds(&report, "none", "high");
    assert_eq!(report["plan"], json!([]));
    assert_eq!(api.take_lines(), ["GET /beds/b1"]);

    site.answer(Answer::bytes("application/yaml", GARDEN.replace("/beds/{id}", "/plots/{id}")));
    assert_finds(&doctor(&project, &[], 1), "spec", "high");
}

#[test]
fn faults_in_the_files_are_found() {
    let twin = "\n  read_bed: {operation: getBed, description: Read a bed by its id.}\n  dig_bed:";
    for (file, old, new, layer, confidence) in [
        ("specs/api.yaml", "Garden", "Yard", "spec", "high"),
        (SELECTION, "examples: [{id", "fixed: {query.depth: 1}, examples: [{id", "schema_mapping", "high"),
        (SELECTION, "\n  dig_bed:", twin, "tool_design", "medium"),
        (SELECTION, "env: TOKEN", "env: UNSET", "authorization", "high"),
    ] {
        let (_api, project) = garden();
        project.edit(file, old, new);
        assert_finds(&doctor(&project, &[], 1), layer, confidence);
    }
}

#[test]
fn faults_in_the_answers_are_found() {
    let (api, project) = garden();
    for (answer, layer, confidence) in [
        (Answer::json(json!({"message": format!("{TOKEN} has expired")})).status(401), "authorization", "high"),
        (Answer::empty(503), "upstream", "high"),
        (Answer::empty(400), "schema_mapping", "medium"),
        (Answer::json(json!({"label": {"en": "Beans"}})), "spec", "medium"),
        (Answer::json(json!({"label": "Beans".repeat(50_000)})), "output_design", "high"),
        (Answer::empty(404), "none", "low"),
    ] {
        api.answer(answer);
        assert_finds(&doctor(&project, &[], 1), layer, confidence);
    }
}

#[test]
fn list_under_another_key_is_no_empty_success() {
    let shop = Api::start();
    shop.answer(Answer::json(json!({"items": [{"id": "ord_1"}], "next_cursor": null})));
    assert_finds(&doctor(&Project::shop(&shop), &["--claim", "tenant=acme"], 1), "schema_mapping", "medium");
}

#[test]
fn broken_store_is_found_and_the_plan_stops_at_the_constraints() {
    let (_api, project) = garden();
    project.write("store.db", "These are notes, and no database. ".repeat(200));
    project.write("case.yaml", "context: Writes fail.\nconstraints: {authority: selection}\nsuccess: [store, example]");
    let report = doctor(&project, &["--store", "store.db", "--case", "case.yaml"], 1);
    assert_finds(&report, "store", "high");
    let plan = report["plan"].as_array().unwrap();
    assert_eq!(plan.len(), 2);
    assert_contains(plan[1]["stop"].as_str().unwrap(), "`operator`");
    let checks = column(&report["verification"], "check").into_iter().zip(column(&report["verification"], "status"));
    let success: Vec<_> = checks.filter(|(name, _)| name.starts_with("success:")).collect();
    assert_eq!(success, [("success:store", "failed"), ("success:example", "passed")]);
}

#[tokio::test]
async fn recorded_calls_count_unless_stale_or_contradicted() {
    let (api, project) = garden();
    let project = project.env("STRAIT_AUDIT", "audit.jsonl");
    let record = async |arguments: Value| {
        project.write("audit.jsonl", "");
        let agent = Agent::connect(&project).await;
        for _ in 0..4 {
            agent.call("get_bed", arguments.clone()).await.code();
        }
        agent.leave().await.wait().await;
    };
    record(json!({"bed": "b1"})).await;
    assert_finds(&doctor(&project, &["--audit", "audit.jsonl"], 1), "tool_design", "medium");

    project.edit(SELECTION, "fields: [label]", "fields: [label, rows]");
    let stale = doctor(&project, &["--audit", "audit.jsonl"], 0);
    assert_finds(&stale, "none", "medium");
    assert_contains(&stale["diagnosis"]["evidence"].to_string(), "4 recorded calls are stale");

    api.answer(Answer::empty(503));
    record(json!({"id": "b1"})).await;
    api.answer(Answer::json(json!({"label": "Beans"})));
    let mended = doctor(&project, &["--audit", "audit.jsonl"], 1);
    assert_finds(&mended, "none", "low");
    assert_contains(mended["diagnosis"]["summary"].as_str().unwrap(), "contradictory");
}
