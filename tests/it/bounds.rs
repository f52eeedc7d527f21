//! Whatever the API sends, a result fits its budget, and says what was left out.

use std::{io::Write, sync::Arc};

use fastrand::Rng;
use flate2::{Compression, Crc, write::DeflateEncoder};
use serde_json::{Value, json};

use crate::support::{
    Agent, Answer, Api, GARDEN, GET_BED, Outcome, Project, Server, Way, assert_lacks, column, upstream,
};

async fn get_bed(agent: &Agent) -> Outcome {
    agent.call("get_bed", json!({"id": "b1"})).await
}

#[tokio::test]
async fn record_of_900_kb_keeps_its_ids_and_totals() {
    let api = Api::start();
    let (label, plants) = ("é".repeat(300_000), vec![json!({"name": "leek", "row": 1}); 12_500]);
    api.answer(Answer::json(json!({"label": label, "plants": plants, "id": "b1", "rows": 12})));
    let outcome = get_bed(&Agent::connect(&Project::new(&api, GARDEN, GET_BED)).await).await;
    assert!((12_000..=24_000).contains(&outcome.envelope.to_string().len()));
    let data = outcome.data();
    assert_eq!((&data["id"], &data["rows"]), (&json!("b1"), &json!(12)));
    let label = data["label"].as_str().unwrap().strip_suffix('…').unwrap();
    let omitted = json!([
        {"path": "data.label", "reason": "too_long", "count": 300_000 - label.chars().count()},
        {"path": "data.plants", "reason": "too_long", "count": 12_500 - data["plants"].as_array().unwrap().len()},
    ]);
    assert_eq!(outcome.envelope["omitted"], omitted);
}

fn any_value(rng: &mut Rng, depth: usize) -> Value {
    let text = |rng: &mut Rng, lengths: [usize; 4]| {
        String::from(rng.choice(["a", "\"", "🌊", "\u{1}"]).unwrap()).repeat(rng.choice(lengths).unwrap())
    };
    let width = rng.choice([0, 2, 5, if depth == 1 { 120 } else { 9 }]).unwrap();
    match rng.u8(..if depth == 0 { 3 } else { 9 }) {
        0 => rng.i32(..).into(),
        1 | 2 => text(rng, [0, 9, 60, 700]).into(),
        3..6 => (0..width).map(|_| any_value(rng, depth - 1)).collect(),
        _ => (0..width).map(|at| (format!("{}{at}", text(rng, [1, 1, 5, 90])), any_value(rng, depth - 1))).collect(),
    }
}

#[tokio::test]
async fn any_answer_or_refusal_fits_any_budget_and_no_loss_is_silent() {
    let api = Api::start();
    let budgets = [1_000, 1_313, 4_000, 24_000];
    let tool = |budget| json!({"operation": "GET /admin/keys", "description": "D.", "output": {"max_bytes": budget}});
    let tools = Value::from_iter(budgets.map(|budget| (format!("t{budget}"), tool(budget))));
    let agent = Agent::connect(&Project::new(&api, GARDEN, &format!("tools: {tools}"))).await;
    for seed in 0..240 {
        let mut rng = Rng::with_seed(seed);
        let (budget, sent) = (rng.choice(budgets).unwrap(), any_value(&mut rng, 1 + seed as usize % 3));
        let status = if seed % 8 == 0 { 400 } else { 200 };
        api.answer(Answer::json(sent.clone()).status(status));
        let arguments = if seed % 8 == 1 && sent.is_object() { sent.clone() } else { json!({}) };
        let outcome = agent.call(&format!("t{budget}"), arguments.clone()).await;
        assert!(outcome.envelope.to_string().len() <= budget, "seed {seed}: {}", outcome.envelope);
        if status == 200 && arguments == json!({}) {
            assert_eq!(*outcome.data() == sent, outcome.envelope.get("omitted").is_none(), "seed {seed}");
        }
    }
}

/// Valid gzip of this many megabytes of spaces. One megabyte is packed, and its blocks are repeated.
fn packed_spaces(megabytes: usize) -> Vec<u8> {
    let spaces = vec![b' '; 1 << 20];
    let (mut packer, mut one, mut all) = (DeflateEncoder::new(Vec::new(), Compression::best()), Crc::new(), Crc::new());
    packer.write_all(&spaces).and_then(|()| packer.flush()).unwrap();
    one.update(&spaces);
    (0..megabytes).for_each(|_| all.combine(&one));
    let (head, last_block) = ([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff], [3, 0]);
    [&head[..], &packer.get_ref().repeat(megabytes), &last_block, &all.sum().to_le_bytes(), &all.amount().to_le_bytes()]
        .concat()
}

#[tokio::test]
async fn small_gzip_of_300_mb_is_too_large_and_is_never_held() {
    let api = Api::start();
    let server = Arc::new(Server::start(&Project::new(&api, GARDEN, GET_BED), &[]).await);
    let agent = Agent::join(Way::Http, &server, &[]).await;
    let packed = |size| Answer::bytes("application/json", packed_spaces(size)).header("content-encoding", "gzip");
    api.answer(packed(2));
    assert_eq!(*get_bed(&agent).await.data(), Value::Null);
    api.take();

    api.answer(packed(300));
    assert_eq!(get_bed(&agent).await.code(), "response_too_large");
    api.take_one();
    assert!(server.peak_memory().is_none_or(|megabytes| megabytes < 150), "{:?} MB", server.peak_memory());
}

#[tokio::test]
async fn unruly_answers_each_give_a_small_right_result_in_bounded_memory() {
    let (api, elsewhere, token) = (Api::start(), Api::start(), "tok-9c41e07b");
    let cases = [
        ("30s", Answer::json(json!({"label": "x".repeat(900_000)})), "/omitted/0/reason", "too_long"),
        ("1s", Answer::drip(), "/error/code", "timeout"),
        ("30s", Answer::reset(), "/error/code", "upstream_unavailable"),
        ("30s", Answer::empty(307).header("location", &elsewhere.url()), "/error/code", "upstream_contract"),
        ("30s", Answer::json(json!({"message": format!("Bad {token}")})).status(401), "/error/code", "unauthenticated"),
    ];
    for (timeout, answer, pointer, expected) in cases {
        api.answer(answer);
        let selection = upstream(&format!("timeout: {timeout}\nauth: {{bearer: {{env: TOKEN}}}}"), GET_BED);
        let server = Arc::new(Server::start(&Project::new(&api, GARDEN, &selection).env("TOKEN", token), &[]).await);
        let envelope = get_bed(&Agent::join(Way::Http, &server, &[]).await).await.envelope;
        assert_eq!(envelope.pointer(pointer), Some(&json!(expected)), "{envelope}");
        assert!(envelope.to_string().len() <= 24_000, "{expected}");
        assert_lacks(&envelope.to_string(), token);
        assert!(server.peak_memory().is_none_or(|megabytes| megabytes < 150), "{:?} MB", server.peak_memory());
    }
    elsewhere.assert_untouched();
}

#[tokio::test]
async fn read_limit_is_the_selections() {
    let api = Api::start();
    let agent = Agent::connect(&Project::new(&api, GARDEN, &upstream("max_response_bytes: 5000", GET_BED))).await;
    let bed = |bytes: usize| Answer::json(json!({"label": "x".repeat(bytes - r#"{"label":""}"#.len())}));
    api.answers([bed(5000), bed(5001)]);
    get_bed(&agent).await.data();
    assert_eq!(get_bed(&agent).await.code(), "response_too_large");
}

#[tokio::test]
async fn strict_output_refuses_what_tolerant_output_passes() {
    let api = Api::start();
    let selection = format!("{GET_BED}  strict: {{operation: getBed, description: D., output: {{strict: true}}}}");
    let agent = Agent::connect(&Project::new(&api, GARDEN, &selection)).await;
    let good = Answer::json(json!({"id": "b1", "label": "north"}));
    api.answer(good.clone());
    agent.call("strict", json!({"id": "b1"})).await.data();
    let bodies = [json!({}), json!({"label": null}), json!({"label": 5}), json!({"label": "a", "rows": 51})];
    for answer in bodies.map(Answer::json).into_iter().chain([good.status(202), Answer::empty(200)]) {
        api.answer(answer);
        get_bed(&agent).await.data();
        assert_eq!(agent.call("strict", json!({"id": "b1"})).await.code(), "upstream_contract");
    }
}

#[tokio::test]
async fn list_of_omissions_is_itself_capped_and_counts_the_rest() {
    let api = Api::start();
    api.answer(Answer::json(json!(vec![json!({"rows": "many"}); 500])));
    let project = Project::new(&api, GARDEN, "tools: {list: {operation: listBeds, description: D.}}");
    let omitted = Agent::connect(&project).await.call("list", json!({})).await.envelope["omitted"].take();
    let listed = column(&omitted, "reason").len() - 1;
    assert_eq!(omitted[0], json!({"path": "data[0].rows", "reason": "contract"}));
    assert_eq!(omitted[listed], json!({"path": "data", "reason": "more", "count": 500 - listed}));
}
