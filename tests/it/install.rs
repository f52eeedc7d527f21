//! `strait install`: the entry that makes a client start the server.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Agent, Api, GARDEN, Project, SELECTION, Way, assert_contains, assert_lacks};

const KEYS: &str = "
    upstream:
      url: ${API_URL}
      auth: {bearer: {env: GARDEN_TOKEN}}
    tools:
      get_bed: {operation: getBed, description: Read one bed., scopes: [beds]}";

const CLIENTS: [(&str, &str); 4] =
    [("vscode", "servers"), ("cursor", "mcpServers"), ("claude-code", "mcpServers"), ("claude-desktop", "mcpServers")];

#[tokio::test]
async fn entry_starts_the_server_from_any_folder_and_holds_no_secret() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, KEYS).env("GARDEN_TOKEN", "hunter2");
    for (client, servers) in CLIENTS {
        let ended = project.run(&["install", SELECTION, "--client", client, "--scope", "beds"]).exits(0);
        assert_contains(&ended.stdout, "GARDEN_TOKEN");
        assert_lacks(&ended.shown(), "hunter2");

        let entry = &ended.json()[servers]["api"];
        let binary = Path::new(env!("CARGO_BIN_EXE_strait")).canonicalize().unwrap();
        assert_eq!(entry["command"], json!(binary), "{client}");
        let arguments: Vec<&str> = entry["args"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
        assert_eq!(arguments[0], "serve");
        let elsewhere = Project::empty().env("API_URL", &api.url()).env("GARDEN_TOKEN", "hunter2");
        let agent = Agent::connect_by(Way::Stdio, &elsewhere, &arguments[1..]).await;
        agent.call("get_bed", json!({"id": "b1"})).await.data();
        assert_eq!(api.take_one().line(), "GET /beds/b1");
    }
}
