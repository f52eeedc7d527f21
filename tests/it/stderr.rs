//! Standard error that is full, closed or not read neither blocks nor ends anything. Standard output does.

#![cfg(target_os = "linux")]

use std::{
    fs::File,
    io::{self, Write},
    os::{fd::OwnedFd, unix::net::UnixStream},
    process::{Command, Stdio},
    time::Duration,
};

use rmcp::{RoleClient, ServiceExt, model::CallToolRequestParams, service::RunningService};
use serde_json::{Value, json};
use tokio::{process::Child, time::timeout};

use crate::support::{
    Api, GARDEN, GET_BED, Project, SELECTION, Store, assert_contains,
    desk::{Desk, MINUTE, tools},
    upstream,
};

/// A stream with no room for one more byte, and the end that nobody reads yet. It holds only empty lines.
fn unread() -> (Stdio, UnixStream) {
    let (mut writer, reader) = UnixStream::pair().unwrap();
    writer.set_nonblocking(true).unwrap();
    while writer.write(&[b'\n'; 4096]).is_ok() {}
    writer.set_nonblocking(false).unwrap();
    (OwnedFd::from(writer).into(), reader)
}

fn full_disk() -> Stdio {
    File::options().write(true).open("/dev/full").unwrap().into()
}

fn closed() -> Stdio {
    io::pipe().unwrap().1.into()
}

/// `strait serve` on stdio, with the test's own standard error.
struct Served {
    child: Child,
    client: RunningService<RoleClient, ()>,
}

impl Served {
    async fn start(desk: &Desk, flags: &[&str], stderr: Stdio) -> Self {
        let mut command = tokio::process::Command::from(desk.project.command(&["serve", SELECTION]));
        command.args(flags).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr).kill_on_drop(true);
        let mut child = command.spawn().unwrap();
        let streams = (child.stdout.take().unwrap(), child.stdin.take().unwrap());
        Self { child, client: ().serve(streams).await.unwrap() }
    }

    async fn call(&self, tool: &'static str, arguments: Value) -> Value {
        let call = CallToolRequestParams::new(tool).with_arguments(serde_json::from_value(arguments).unwrap());
        self.client.call_tool(call).await.unwrap().structured_content.unwrap()
    }

    fn signal(&self, name: &str) {
        let id = self.child.id().unwrap().to_string();
        assert!(Command::new("kill").args(["-s", name, &id]).status().unwrap().success());
    }

    async fn ends_well(mut self) {
        self.client.cancel().await.unwrap();
        assert_eq!(self.child.wait().await.unwrap().code(), Some(0));
    }
}

async fn serves_reloads_and_stops(stderr: Stdio) {
    let desk = Desk::new(Store::sqlite(), &tools(""));
    let served = Served::start(&desk, &["--log", "debug"], stderr).await;
    for name in ["look", "see"] {
        desk.project.select(&tools("").replace("read:", &format!("{name}:")));
        served.signal("HUP");
        while !served.client.list_all_tools().await.unwrap().iter().any(|tool| tool.name == name) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }
    let held = desk.hold("POST /tickets");
    let stopping = async {
        desk.api.next_request().await;
        served.signal("TERM");
        tokio::time::sleep(Duration::from_millis(100)).await;
        drop(held);
    };
    let (written, ()) = tokio::join!(served.call("open", json!({"cost": 1})), stopping);
    assert_eq!(written["data"]["serial"], 1);
    served.ends_well().await;
    assert_eq!(desk.states(), ["done"]);
}

#[tokio::test]
async fn server_serves_reloads_and_stops_whatever_becomes_of_its_log() {
    let (blocked, _reader) = unread();
    let all = futures::future::join_all([blocked, full_disk(), closed()].map(serves_reloads_and_stops));
    timeout(MINUTE, all).await.expect("a server froze");
}

#[tokio::test]
async fn audit_log_that_is_not_read_refuses_writes_and_loses_no_line_once_it_is() {
    let test = async {
        let desk = Desk::new(Store::sqlite(), &upstream("timeout: 1s", &tools("")));
        let (blocked, reader) = unread();
        let served = Served::start(&desk, &["--audit", "/dev/stderr", "--log-format", "json"], blocked).await;
        assert_eq!(served.call("open", json!({"cost": 1})).await["error"]["code"], "internal");
        assert!(served.call("read", json!({"id": "t1"})).await["data"].is_object());
        assert_eq!(desk.api.take_lines(), ["GET /tickets/t1"]);

        let reading = std::thread::spawn(|| io::read_to_string(reader).unwrap());
        let mut written = Value::Null;
        while written["data"].is_null() {
            written = served.call("open", json!({"cost": 1})).await;
        }
        desk.api.take_one();
        served.call("read", json!({"id": "last"})).await;
        served.ends_well().await;

        let text = reading.join().unwrap();
        let lines = Vec::from_iter(text.trim_start().lines().map(|line| line.parse::<Value>().unwrap()));
        assert_contains(lines[0]["message"].as_str().unwrap(), "serving 3 tools");
        let reads = lines.iter().filter(|line| line["event"] == "call" && line["tool"] == "read");
        assert_eq!(Vec::from_iter(reads.map(|line| &line["arguments"]["id"])), ["t1", "last"]);
        assert!(lines.iter().any(|line| line["event"] == "claimed" && line["write_id"] == written["meta"]["write_id"]));
    };
    timeout(MINUTE, test).await.expect("the server froze");
}

#[test]
fn command_keeps_its_result_and_status_on_a_full_disk() {
    let desk = Desk::new(Store::sqlite(), &tools(""));
    for (arguments, status) in [
        (&["ops", SELECTION][..], 0),
        (&["install", SELECTION, "--client", "vscode"], 0),
        (&["call", SELECTION, "open", "{}", "--log", "debug"], 0),
        (&["serve", "missing.yaml"], 1),
    ] {
        let output = desk.project.command(arguments).stderr(full_disk()).output().unwrap();
        assert_eq!((output.status.code(), output.stdout.is_empty()), (Some(status), status == 1), "{arguments:?}");
    }
    desk.api.take_one();
}

#[test]
fn server_that_cannot_start_gives_a_pipe_every_diagnostic() {
    let tool = |index| format!("  tool_{index}: {{operation: missing, description: D.}}\n");
    let desk = Desk::new(Store::sqlite(), &format!("tools:\n{}", String::from_iter((0..400).map(tool))));
    let output = desk.project.command(&["serve", SELECTION]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(String::from_utf8(output.stderr).unwrap().matches("error[unknown-operation]").count(), 400);
}

#[test]
fn responses_that_cannot_be_written_are_an_error_unless_the_client_has_left() {
    let project = Project::new(&Api::start(), GARDEN, GET_BED);
    project.write("ping.json", r#"{"jsonrpc": "2.0", "id": 1, "method": "ping"}"#);
    let serve = |stdout: Stdio| {
        let ping = File::open(project.path("ping.json")).unwrap();
        project.command(&["serve", SELECTION]).stdin(ping).stdout(stdout).stderr(Stdio::piped()).output().unwrap()
    };
    let failed = serve(full_disk());
    assert_eq!(failed.status.code(), Some(1));
    assert_contains(&String::from_utf8_lossy(&failed.stderr), "cannot write a response: No space left");
    assert_eq!(serve(closed()).status.code(), Some(0));
}
