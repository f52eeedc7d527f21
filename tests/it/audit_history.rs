//! The audit log keeps its history, whatever callers, other processes and the disk do.

use std::{
    fs::{self, File},
    io::Write,
    process::Command,
    time::SystemTime,
};

use futures::future::join_all;
use serde_json::{Value, json};

use crate::support::{
    Agent, Issuer, Project, SELECTION, Server, Store, Way, assert_contains, assert_lacks, column,
    desk::{DESK, Desk, HOUR, tools},
    eventually,
};

const READ: [&str; 4] = ["call", SELECTION, "read", r#"{"id": "t1"}"#];
const FULL: u64 = 64 << 20;

fn desk() -> Desk {
    Desk::new(Store::sqlite(), &tools(""))
}

fn events(lines: &[Value], event: &str) -> Vec<Value> {
    lines.iter().filter(|line| line["event"] == event).cloned().collect()
}

/// Pads the audit file to this length with one line of zeros, which takes no room on the disk.
fn pad(project: &Project, length: u64) {
    let mut file = File::options().create(true).append(true).open(project.path("audit.jsonl")).unwrap();
    file.set_len(length - 1).unwrap();
    file.write_all(b"\n").unwrap();
}

/// The lines of a file that are JSON.
fn whole_lines(project: &Project, file: &str) -> Vec<Value> {
    project.read(file).lines().filter_map(|line| line.parse().ok()).collect()
}

fn write_aged(project: &Project, file: &str, days: u32) {
    project.write(file, "{}\n");
    let file = File::options().write(true).open(project.path(file)).unwrap();
    file.set_modified(SystemTime::now() - HOUR * 24 * days).unwrap();
}

async fn becomes(server: &Server, status: u16) {
    let wait = async {
        while server.get("/readyz").await.0 != status {
            tokio::task::yield_now().await;
        }
    };
    tokio::time::timeout(HOUR / 60, wait).await.unwrap_or_else(|_| panic!("/readyz never became {status}"));
}

#[tokio::test]
async fn no_amount_of_later_calls_displaces_a_write() {
    let desk = desk();
    let agent = desk.agent().await;
    let first = agent.call("open", json!({"cost": 0})).await;
    for cost in 1..=6 {
        pad(&desk.project, FULL);
        agent.call("open", json!({"cost": cost})).await.data();
    }
    assert_eq!(desk.api.take().len(), 7);
    assert_eq!(column(&json!(whole_lines(&desk.project, "audit.jsonl.6")), "write_id"), [first.write_id(); 2]);
}

#[tokio::test]
async fn no_number_of_processes_displaces_a_write_from_the_state_folder() {
    let api = desk().api;
    let project = Project::new(&api, DESK, &tools("")).sharing_state();
    let agent = Agent::connect(&project).await;
    let write = agent.call("open", json!({"cost": 1})).await;
    agent.leave().await.wait().await;
    api.take_one();
    let kept = project.path("state/strait/audit").read_dir().unwrap().next().unwrap().unwrap().path();

    for process in 0..1100 {
        let file = File::create(project.path(&format!("state/strait/audit/1-{process}.jsonl"))).unwrap();
        file.set_len(1 << 20).unwrap();
    }
    write_aged(&project, "state/strait/audit/0-1.jsonl", 91);
    let call = [&READ[..], &["--audit-keep", "90d"]].concat();
    assert_contains(&project.run(&call).exits(0).stderr, "0-1.jsonl");
    assert_contains(&fs::read_to_string(kept).unwrap(), write.write_id());
    assert_eq!(project.path("state/strait/audit").read_dir().unwrap().count(), 1102);
}

#[test]
fn only_age_removes_a_file_and_each_removal_is_logged() {
    let desk = desk();
    let others = ["audit.jsonl.3.gz", "audit.jsonl.20200101", "other.jsonl", "other.jsonl.1"];
    others.iter().for_each(|file| write_aged(&desk.project, file, 400));
    write_aged(&desk.project, "audit.jsonl.1", 89);
    write_aged(&desk.project, "audit.jsonl.2", 91);
    let run = |flags: &[&str]| desk.project.run(&[&READ, flags].concat());

    assert_lacks(&run(&["--audit-keep", "forever"]).exits(0).stderr, "removed");
    assert_contains(&run(&["--audit-keep", "90d"]).exits(0).stderr, "audit.jsonl.2");
    assert!(desk.project.path("audit.jsonl.1").exists());
    run(&["--audit-keep", "0s"]).exits(2);
    run(&["--audit-keep", "30d"]).exits(0);
    assert!(!desk.project.path("audit.jsonl.1").exists());
    assert_eq!(column(&json!(events(&desk.audit(), "file_removed")), "file"), ["audit.jsonl.2", "audit.jsonl.1"]);
    assert!(others.iter().all(|file| desk.project.path(file).exists()));

    let replayed = desk.project.run(&["replay", SELECTION, "audit.jsonl", "--json"]).exits(0).json();
    assert_eq!([&replayed["calls"], &replayed["unreadable_lines"]], [3, 0]);
}

#[tokio::test]
async fn by_default_a_call_removes_nothing_and_a_server_keeps_90_days() {
    let desk = desk();
    write_aged(&desk.project, "audit.jsonl.1", 89);
    write_aged(&desk.project, "audit.jsonl.2", 91);
    desk.project.run(&READ).exits(0);
    assert!(desk.project.path("audit.jsonl.2").exists());

    let _server = Server::start(&desk.project, &[]).await;
    eventually("the removal", || (!desk.project.path("audit.jsonl.2").exists()).then_some(())).await;
    assert!(desk.project.path("audit.jsonl.1").exists());
}

#[tokio::test]
async fn processes_that_share_a_file_rotate_it_once_and_lose_no_line() {
    let desk = desk();
    let agents = [desk.agent().await, desk.agent().await, desk.agent().await];
    for round in 0..3 {
        pad(&desk.project, FULL);
        let calls = agents.iter().zip(round * 3..).map(|(agent, cost)| agent.call("open", json!({"cost": cost})));
        join_all(calls).await;
    }
    assert_eq!(desk.api.take().len(), 9);
    for file in ["audit.jsonl", "audit.jsonl.1", "audit.jsonl.2"] {
        assert_eq!(whole_lines(&desk.project, file).len(), 6, "{file}");
    }
    assert!(!desk.project.path("audit.jsonl.4").exists());
}

#[tokio::test]
async fn file_that_takes_the_name_is_followed_even_if_it_is_longer() {
    let desk = desk();
    let agent = desk.agent().await;
    fs::rename(desk.project.path("audit.jsonl"), desk.project.path("older.jsonl")).unwrap();
    desk.project.run(&READ).exits(0);
    agent.call("open", json!({"cost": 1})).await.data();
    assert_eq!(column(&json!(desk.audit()), "tool"), ["read", "open", "open"]);
}

#[tokio::test]
async fn line_of_a_refused_call_is_small_and_ordinary_arguments_stay() {
    let desk = desk();
    let server = Server::start(&desk.project, &[]).await;
    let long = "\u{1}".repeat(5000);
    let meta =
        json!({"io.modelcontextprotocol/clientInfo": {"name": long, "version": "1"}, "model": long, "step": long});
    let many: Value = (0..190).map(|index| (format!("{index}{}", &long[..20]), 1)).collect();
    let ordinary = json!({"title": "Leak ".repeat(100), "cost": "free"});
    for arguments in [json!({"title": "x".repeat(32_000), "cost": "free"}), json!({&long: 1}), many, ordinary.clone()] {
        let call = json!({"name": "open", "arguments": arguments, "_meta": meta});
        server.post("tools/call", call).send().await.unwrap();
    }
    server.post("tools/call", json!({"name": "x".repeat(2000), "_meta": meta})).send().await.unwrap();
    server.signal("TERM");
    server.ended().await;
    desk.api.assert_untouched();

    let lines = desk.audit();
    assert_eq!(lines.len(), 5);
    lines.iter().for_each(|line| assert!(line.to_string().len() < 2048, "{line}"));
    assert_eq!(lines[0]["arguments"], json!({"title": "[32002 bytes]", "cost": "free"}));
    assert_eq!(lines[0]["masked"], json!(["title"]));
    assert_eq!(lines[1]["arguments_left_out"], 1);
    assert_eq!(lines[3]["arguments"], ordinary);

    // What was cut is not judged as if the client had left it out.
    desk.project.select(&tools("version: 2.0.0"));
    let replayed = desk.project.run(&["replay", SELECTION, "audit.jsonl", "--json"]).exits(0).json();
    assert_eq!([&replayed["not_judged"], &replayed["unchanged"]], [3, 2]);
}

#[tokio::test]
async fn write_keeps_its_long_arguments_and_its_replay_does_not_copy_them() {
    let desk = desk();
    let agent = desk.agent().await;
    let arguments = json!({"title": "x".repeat(3000)});
    let first = agent.call("open", arguments.clone()).await;
    agent.call("open", arguments.clone()).await.assert_replays(&first);
    desk.api.take_one();
    let recorded: Vec<_> = desk.audit().iter().map(|line| line["arguments"].clone()).collect();
    assert_eq!(recorded, [arguments.clone(), arguments, json!({"title": "[3002 bytes]"})]);
}

#[tokio::test]
async fn flood_of_refusals_is_counted_and_hides_nothing_else() {
    let (desk, issuer) = (desk(), Issuer::start());
    let server = issuer.server(&desk.project, &[]).await;
    let ann = issuer.agent(Way::Http, &server, json!({"tenant": "acme"})).await;
    for _ in 0..400 {
        ann.call("open", json!({"cost": "free"})).await.assert_refuses("cost");
        ann.try_call("missing", json!({})).await.unwrap_err();
    }
    for claims in [json!({"sub": "bob"}), json!({"tenant": "globex"})] {
        let other = issuer.agent(Way::Http, &server, claims).await;
        other.call("read", json!({})).await.assert_refuses("id");
    }
    desk.api.assert_untouched();
    let write = ann.call("open", json!({"cost": 1})).await;
    desk.api.take_one();
    assert_eq!(server.metric("strait_calls_total", &[]).await, 803.0);
    server.signal("TERM");
    server.ended().await;

    let (calls, counts) = (events(&desk.audit(), "call"), events(&desk.audit(), "refusals"));
    let counted: u64 = counts.iter().map(|line| line["count"].as_u64().unwrap()).sum();
    assert_ne!(counted, 0);
    assert_eq!(calls.len() as u64 + counted, 803);
    assert!(counts.iter().all(|line| line["caller"]["subject"] == "ann"));
    assert_eq!(counts[0]["tools"], json!({"open": counts[0]["codes"]["invalid_arguments"]}));
    assert_eq!(calls.iter().filter(|line| line["tool"] == "read").count(), 2);
    assert_eq!(calls.last().unwrap()["write_id"], write.write_id());
}

#[tokio::test]
async fn line_after_half_a_line_is_whole() {
    let desk = desk();
    desk.project.write("audit.jsonl", r#"{"audit":1,"eve"#);
    let agent = desk.agent().await;
    agent.call("open", json!({"cost": 1})).await.data();
    // Now another process is cut off, while this one has the file open.
    File::options().append(true).open(desk.project.path("audit.jsonl")).unwrap().write_all(b"{\"aud").unwrap();
    agent.call("open", json!({"cost": 2})).await.data();
    assert_eq!(desk.api.take().len(), 2);
    assert_eq!(whole_lines(&desk.project, "audit.jsonl").len(), 4);
    assert_eq!(desk.project.read("audit.jsonl").lines().count(), 6);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn full_disk_refuses_writes_and_the_server_recovers_by_itself() {
    let desk = desk();
    // The limit holds for every file, so the log is made longer than the store will get.
    let length = 16 << 20;
    pad(&desk.project, length);
    let server = Server::start(&desk.project, &[]).await.into();
    let agent = Agent::join(Way::Http, &server, &[]).await;
    let limit = |bytes: &str| {
        let arguments = [format!("--pid={}", server.id()), format!("--fsize={bytes}:")];
        assert!(Command::new("prlimit").args(arguments).status().unwrap().success());
    };

    limit(&(length + 50).to_string());
    assert_eq!(agent.call("open", json!({"cost": 1})).await.code(), "internal");
    desk.api.assert_untouched();
    assert_eq!(desk.project.path("audit.jsonl").metadata().unwrap().len(), length + 50);
    assert_eq!(server.get("/readyz").await, (503, "the audit log cannot be written\n".into()));

    limit("unlimited");
    becomes(&server, 200).await;
    agent.call("open", json!({"cost": 1})).await.data();
    desk.api.take_one();
    let lines = whole_lines(&desk.project, "audit.jsonl");
    assert_eq!(column(&json!(lines), "event"), ["resumed", "claimed", "call"]);
    assert_eq!(lines[0]["lines_lost"], 2);
}

#[tokio::test]
async fn readiness_follows_the_log_with_no_call_and_only_where_a_tool_writes() {
    let desk = desk();
    let writing = Server::start(&desk.project, &[]).await;
    let reading = Server::start(&desk.project, &["--read-only"]).await;
    let log = desk.project.path("audit.jsonl");
    fs::remove_file(&log).unwrap();
    fs::create_dir(&log).unwrap();
    assert_eq!([writing.get("/readyz").await.0, reading.get("/readyz").await.0], [503, 200]);
    fs::remove_dir(&log).unwrap();
    assert_eq!(writing.get("/readyz").await.0, 200);
}

#[tokio::test]
async fn http_server_audits_to_standard_output() {
    let desk = desk();
    for name in ["-", "/dev/stdout"] {
        let process = desk.project.start(&["serve", SELECTION, "--http", "127.0.0.1:0", "--audit", name]);
        let announced = || Some(process.log().split_once(" at ")?.1.split_once('\n')?.0.to_owned());
        let url = eventually("the server's address", announced).await;
        let call = crate::support::rpc("tools/call", json!({"name": "open", "arguments": {"title": name}}));
        let mut post = crate::support::http_client().post(url).body(call.to_string());
        for (header, value) in [
            ("content-type", "application/json"),
            ("accept", "application/json, text/event-stream"),
            ("mcp-protocol-version", "2026-07-28"),
            ("mcp-method", "tools/call"),
            ("mcp-name", "open"),
        ] {
            post = post.header(header, value);
        }
        post.send().await.unwrap();
        desk.api.take_one();
        process.signal("TERM");
        let lines: Value =
            process.finish("").exits(0).stdout.lines().map(|line| line.parse::<Value>().unwrap()).collect();
        assert_eq!(column(&lines, "event"), ["claimed", "call"]);
    }
    assert!(!desk.project.path("-").exists());
}

#[test]
fn standard_output_is_refused_where_it_has_another_use() {
    let desk = desk();
    std::os::unix::fs::symlink("/dev/stdout", desk.project.path("link")).unwrap();
    for command in [&READ[..], &["serve", SELECTION], &["demo", "--serve"]] {
        for name in ["-", "/dev/stdout", "link"] {
            let ended = desk.project.run(&[command, &["--audit", name]].concat()).exits(1);
            assert_contains(&ended.stderr, "is standard output");
            assert_eq!(ended.stdout, "");
        }
    }
    desk.api.assert_untouched();
    let to_stderr = desk.project.run(&[&READ[..], &["--audit", "/dev/stderr"]].concat()).exits(0);
    assert_contains(&to_stderr.stderr, r#""event":"call""#);
}
