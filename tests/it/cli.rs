//! What all commands share: exit statuses, help, and flags from the environment.

use serde_json::json;

use crate::support::{Agent, Api, GARDEN, GET_BED, Project, SELECTION, Way, assert_contains};

const COMMANDS: [&str; 9] = ["init", "ops", "add", "check", "tools", "call", "serve", "install", "demo"];

#[test]
fn wrong_usage_exits_with_two_and_prints_no_result() {
    let project = Project::empty();
    let usages: [&[&str]; 6] = [
        &[],
        &["plant"],
        &["check"],
        &["check", SELECTION, "--no-such-flag"],
        &["tools", SELECTION, "--dialect", "klingon"],
        &["install", SELECTION, "--client", "notepad"],
    ];
    for usage in usages {
        assert_eq!(project.run(usage).exits(2).stdout, "", "{usage:?}");
    }
}

#[test]
fn missing_selection_is_an_error_that_names_it() {
    let project = Project::empty();
    for command in ["check", "ops", "tools", "serve"] {
        assert_contains(&project.run(&[command, "nowhere.yaml"]).exits(1).shown(), "nowhere.yaml");
    }
}

#[test]
fn help_of_each_command_has_an_example() {
    let project = Project::empty();
    for command in COMMANDS {
        let help = project.run(&[command, "--help"]).exits(0).stdout;
        let (_, examples) = help.split_once("Example").unwrap_or_else(|| panic!("no example in:\n{help}"));
        assert_contains(examples, &format!("strait {command}"));
    }
}

#[test]
fn completions_know_the_commands() {
    let script = Project::empty().run(&["completions", "bash"]).exits(0).stdout;
    COMMANDS.iter().for_each(|command| assert_contains(&script, command));
}

#[test]
fn warnings_fail_only_when_they_are_denied() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, &format!("{GET_BED}excluded: [{{match: /ponds, reason: Deep.}}]"));
    for command in ["check", "tools", "serve"] {
        assert_contains(&project.run(&[command, SELECTION]).exits(0).shown(), "warning[unused-exclusion]");
        project.run(&[command, SELECTION, "--deny-warnings"]).exits(1);
    }
    let project = project.env("STRAIT_DENY_WARNINGS", "1");
    project.run(&["check", SELECTION]).exits(1);
    project.env("STRAIT_DENY_WARNINGS", "false").run(&["check", SELECTION]).exits(0);
}

#[tokio::test]
async fn variables_stand_in_for_flags_and_flags_win() {
    let api = Api::start();
    let selection = "tools: {list_beds: {operation: listBeds, description: List., scopes: [a, b], input: {take: }}}";
    let project = Project::new(&api, GARDEN, selection)
        .env("STRAIT_HTTP", "127.0.0.1:0")
        .env("STRAIT_SCOPE", "a,b")
        .env("STRAIT_DIALECT", "openai");
    let required = |agent: Agent| agent.tool("list_beds")["inputSchema"]["required"].clone();
    assert_eq!(required(Agent::connect_by(Way::Http, &project, &[]).await), json!(["take"]));
    assert_eq!(required(Agent::connect_by(Way::Http, &project, &["--dialect", "mcp"]).await), json!(null));
    assert_eq!(Agent::connect_by(Way::Http, &project, &["--scope", "a"]).await.tools, json!([]));
}

#[test]
fn variable_in_the_selection_falls_back_to_its_default() {
    let api = Api::start();
    let selection = format!("upstream:\n  url: ${{API_URL}}/${{STAGE:-live}}\n{GET_BED}");
    let call = |project: &Project| {
        project.run(&["call", SELECTION, "get_bed", r#"{"id": "b1"}"#]).exits(0);
        api.take_one().target
    };
    let project = Project::new(&api, GARDEN, &selection);
    assert_eq!(call(&project), "/live/beds/b1");
    assert_eq!(call(&project.env("STAGE", "test")), "/test/beds/b1");
}

#[test]
fn unset_variable_stops_only_what_needs_it() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, &format!("upstream:\n  url: ${{GARDEN_URL}}\n{GET_BED}"));
    project.run(&["check", SELECTION]).exits(0);
    project.run(&["tools", SELECTION]).exits(0);
    assert_contains(&project.run(&["serve", SELECTION]).exits(1).stderr, "GARDEN_URL");
    assert_contains(&project.run(&["call", SELECTION, "get_bed", r#"{"id": "b1"}"#]).exits(1).stderr, "GARDEN_URL");
}
