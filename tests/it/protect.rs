//! Protected text is found however it is written, and whatever stands beside it.

use serde_json::json;

use crate::support::{Agent, Answer, Api, GARDEN, GET_BED, Project, Way, assert_contains, assert_lacks};

fn project(api: &Api) -> Project {
    let protect = r"protect: [{name: order, pattern: 'ORD \d{4}'}, {name: card_number}]";
    Project::new(api, GARDEN, &format!("{protect}\n{GET_BED}"))
}

#[tokio::test]
async fn card_is_found_beside_other_digits_and_with_any_separator() {
    let api = Api::start();
    let project = project(&api);
    let agent = Agent::connect_by(Way::Stdio, &project, &["--audit", "audit.jsonl"]).await;
    for (text, masked) in [
        ("order 5001 4111 1111 1111 1111", "order 5001 [masked]"),
        ("5001-4111111111111111 12 27", "5001-[masked] 12 27"),
        ("4111 1111 1111 1111 123", "[masked] 123"),
        ("no4111 1111 1111 111199", "no[masked]99"),
        ("4111.1111.1111.1111", "[masked]"),
        ("4111\u{a0}1111  1111 – 1111", "[masked]"),
        ("3782 8224 6310 005", "[masked]"),
        ("4111111111111111110", "[masked]"),
        ("4111 1111 1111 1111 110", "[masked]"),
        ("ORD 4111 1111 1111 1111", "[masked]"),
    ] {
        assert_eq!(agent.call("get_bed", json!({"id": text})).await.code(), "policy_denied", "{text}");
        api.assert_untouched();
        let said = Answer::json(json!({"message": text}));
        api.answers([said.clone(), said.status(400)]);
        assert_eq!(agent.call("get_bed", json!({"id": "b1"})).await.data()["message"], masked);
        let refused = agent.call("get_bed", json!({"id": "b1"})).await;
        assert_eq!(refused.envelope["error"]["details"]["upstream_message"], masked);
        api.take();
    }
    agent.leave().await.wait().await;
    assert_contains(&project.read("audit.jsonl"), "order 5001 [masked]");
    assert_lacks(&project.read("audit.jsonl"), "1111 1111");
}

#[tokio::test]
async fn ordinary_ids_and_times_are_no_cards() {
    let api = Api::start();
    let agent = Agent::connect(&project(&api)).await;
    // Each last digit is tried, so that one of them is a valid check digit.
    let stems =
        ["176683596123456789", "176683596123", "2026-03-01 10:00:00.12345", "4111.11111111111", "99411111111111111"];
    for stem in stems {
        let texts: Vec<_> = (0..10).map(|last| format!("{stem}{last}")).collect();
        api.answer(Answer::json(json!({"notes": texts})));
        assert_eq!(agent.call("get_bed", json!({"id": texts.join(",")})).await.data()["notes"], json!(texts));
        api.take_one();
    }
}
