//! What the first release stored still opens, and none of its writes is sent again. See `released/README.md`.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{
    Agent, Answer, Api, Project, SELECTION, Store, Way, assert_contains, checked_in, column, desk::HOUR,
};

const FOLDER: &str = "tests/it/released";

/// A read that binds a claim which the released selection does not read.
const REGIONAL_TOOL: &str = "
  read_regional:
    operation: getTicket
    description: Read a ticket of the caller's region.
    bind: {header.X-Region: caller.claims.region}
";

fn released_project() -> Project {
    let project = Project::empty();
    for file in ["specs/api.yaml", SELECTION, "selections/api.lock", "audit.jsonl"] {
        project.write(file, checked_in(&format!("{FOLDER}/{file}")));
    }
    project
}

/// The released files, just after their last call, with today's binary.
struct Upgraded {
    api: Api,
    project: Project,
    store: Store,
}

impl Upgraded {
    fn each() -> impl Iterator<Item = Self> {
        Store::each().map(|store| {
            store.restore(&format!("{FOLDER}/store.db"), &format!("{FOLDER}/store.postgres.sql"));
            let api = Api::start();
            api.answer(Answer::json(json!({"serial": 99})));
            // Records are kept by the API's URL, so that stays as it was, and the mock is reached as a proxy.
            let project = released_project().env("DESK_URL", "http://desk.test").env("HTTP_PROXY", &api.url());
            let project = project.env("DESK_TOKEN", "desk-test-token").env("STRAIT_STORE", &store.url);
            Self { api, project, store }
        })
    }

    async fn agent(&self, subject: &str, tenant: &str) -> Agent {
        let flags = ["--subject", subject, "--claim", &format!("tenant={tenant}"), "--claim", "region=eu"];
        Agent::connect_by(Way::Stdio, &self.project, &flags).await
    }

    async fn assert_nothing_is_sent_again(&self) {
        let ann = self.agent("ann", "acme").await;
        let by_key = ann.call("edit_ticket", closing()).await;
        assert_eq!((by_key.data(), &by_key.envelope["meta"]["replayed"]), (&json!({"serial": 1}), &json!(true)));
        assert_eq!(ann.call("open_ticket", leak()).await.data(), &json!({"serial": 2}));
        for key in [json!("lost"), json!("another"), Value::Null] {
            let lost = json!({"title": "Lost", "cost": 20, "idempotency_key": key});
            assert_eq!(ann.call("open_ticket", lost).await.code(), "outcome_unknown");
        }
        let reused = json!({"title": "Other", "cost": 1, "idempotency_key": "lost"});
        assert_eq!(ann.call("open_ticket", reused).await.code(), "idempotency_conflict");
        self.api.assert_untouched();
    }

    /// Of the limit of 100, the done write took 30 and the unknown one 20.
    async fn assert_50_is_left(&self) {
        let ann = self.agent("ann", "acme").await;
        ann.call("open_ticket", json!({"cost": 35})).await.data();
        assert_eq!(ann.call("open_ticket", json!({"cost": 15.01})).await.code(), "policy_denied");
        ann.call("open_ticket", json!({"cost": 15})).await.data();
        assert_eq!(self.api.take().len(), 2);
    }
}

fn closing() -> Value {
    json!({"id": "t1", "state": "closed", "idempotency_key": "close-t1"})
}

fn leak() -> Value {
    json!({"title": "Leak", "cost": 30, "pin": "1234"})
}

#[test]
fn released_selection_still_fits_its_lock() {
    let project = released_project();
    project.run(&["check", SELECTION, "--locked", "--deny-warnings"]).exits(0);
    assert_eq!(project.run(&["diff", SELECTION, "--json"]).exits(0).json()["changes"], json!([]));
    project.edit(SELECTION, "maximum: 100", "maximum: 101");
    project.run(&["check", SELECTION, "--locked"]).exits(1);
}

#[test]
fn released_audit_log_is_replayed() {
    let project = released_project();
    project.run(&["replay", SELECTION, "audit.jsonl"]).exits(0);
    project.edit(SELECTION, "  read_ticket:", "  get_ticket:");
    assert_contains(&project.run(&["replay", SELECTION, "audit.jsonl"]).exits(1).stdout, "read_ticket");
}

#[tokio::test]
async fn released_writes_are_listed_and_never_sent_again() {
    for upgraded in Upgraded::each() {
        let ledger = upgraded.project.run(&["ledger", "--json"]).exits(0).json();
        assert_eq!(column(&ledger, "state"), ["done", "unknown", "done"]);
        assert_eq!(ledger[0]["arguments"], json!({"title": "Leak", "cost": 30, "pin": "[masked]"}));
        upgraded.assert_nothing_is_sent_again().await;
        upgraded.assert_50_is_left().await;
    }
}

#[tokio::test]
async fn released_writes_are_found_though_the_selection_reads_other_claims_now() {
    for upgraded in Upgraded::each() {
        upgraded.project.write(SELECTION, upgraded.project.read(SELECTION) + REGIONAL_TOOL);
        upgraded.assert_nothing_is_sent_again().await;
        upgraded.assert_50_is_left().await;
    }
    for upgraded in Upgraded::each() {
        upgraded.project.edit(SELECTION, "caller.claims.tenant", "'\"acme\"'");
        upgraded.assert_nothing_is_sent_again().await;
        upgraded.assert_50_is_left().await;
    }
}

#[tokio::test]
async fn released_writes_stay_their_callers_own() {
    for upgraded in Upgraded::each() {
        for (subject, tenant) in [("bob", "acme"), ("ann", "globex")] {
            let other = upgraded.agent(subject, tenant).await;
            assert_eq!(other.call("edit_ticket", closing()).await.data(), &json!({"serial": 99}));
            upgraded.api.take_one();
        }
    }
}

#[tokio::test]
async fn released_writes_can_be_undone_and_settled_and_they_expire() {
    for upgraded in Upgraded::each() {
        let ann = upgraded.agent("ann", "acme").await;
        ann.call("edit_ticket", json!({"id": "t1", "state": "open"})).await.data();
        ann.call("edit_ticket", json!({"id": "t1", "state": "closed"})).await.data();
        assert_eq!(upgraded.api.take().len(), 2);

        let unknown = upgraded.project.run(&["ledger", "--unknown", "--json"]).exits(0).json();
        upgraded.project.run(&["ledger", "--settle", column(&unknown, "id")[0], "--as", "not-done"]).exits(0);
        ann.call("open_ticket", json!({"title": "Lost", "cost": 20, "idempotency_key": "lost"})).await.data();
        upgraded.api.take_one();

        upgraded.store.pass(25 * HOUR + Duration::from_secs(60));
        assert_eq!(ann.call("edit_ticket", closing()).await.data(), &json!({"serial": 99}));
    }
}

#[tokio::test]
async fn released_question_can_be_approved_and_its_call_goes_through_once() {
    for upgraded in Upgraded::each() {
        let (ann, flood) = (upgraded.agent("ann", "acme").await, json!({"title": "Flood", "cost": 40}));
        let waiting = upgraded.project.run(&["approve"]).exits(0).stdout;
        let pending = ann.call("open_ticket", flood.clone()).await;
        assert_contains(&waiting, pending.approval_id());
        let shown = upgraded.project.at_terminal(&["approve", pending.approval_id()], "y\n").exits(0).stdout;
        assert_contains(&shown, "Books 40");

        let first = ann.call("open_ticket", flood.clone()).await;
        ann.call("open_ticket", flood.clone()).await.assert_replays(&first);
        assert_eq!(upgraded.api.take_one().json(), flood);
    }
}
