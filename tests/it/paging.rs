//! Following cursors gives each item once, in order and whole, whatever the API's own way of paging.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::support::{
    Agent, Answer, Api, Project, Request, SELECTION, Way, assert_contains, assert_lacks, column, yaml,
};

const DOCUMENT: &str = "
    openapi: 3.0.3
    info: {title: Items, version: '1'}
    paths:
      /items:
        get:
          operationId: list
          parameters:
            - {name: after, in: query, schema: {type: string}}
            - {name: page, in: query, schema: {type: integer}}
            - {name: offset, in: query, schema: {type: integer}}
            - {name: size, in: query, schema: {type: integer}}
            - {name: colour, in: query, schema: {type: string}}
            - {name: tenant, in: query, schema: {type: string}}
          responses:
            '200': {description: A page., content: {application/json: {schema: {type: object}}}}";

const STYLES: &str = "
    cursor: {style: cursor, position: query.after, next: body.next, size: query.size}
    unsized_cursor: {style: cursor, position: query.after, next: header.X-Next}
    page: {style: page, position: query.page, size: query.size}
    page_total: {style: page, position: query.page, size: query.size, total: header.X-Total}
    offset: {style: offset, position: query.offset, size: query.size}
    offset_total: {style: offset, position: query.offset, size: query.size, total: body.total}
    last_id: {style: last_id, position: query.after, next: item.id, size: query.size}
    link: {style: link, size: query.size}
    body_link: {style: link, next: body.link, size: query.size}
    slice: {style: slice}";

const BUDGETS: [usize; 3] = [1_000, 2_500, 24_000];

/// A tool for each style under its name, and again as `STYLE_BUDGET` with a `keep_if`.
fn project(api: &Api) -> Project {
    let mut tools = Map::new();
    for (style, pagination) in yaml(STYLES).as_object().unwrap() {
        let mut tool = yaml("{operation: list, description: List., input: {colour: }, output: {from: body.items}}");
        (tool["pagination"], tool["fixed"]) = (pagination.clone(), json!({"query.tenant": "acme"}));
        tools.insert(style.clone(), tool.clone());
        for budget in BUDGETS {
            (tool["output"]["max_bytes"], tool["output"]["keep_if"]) = (budget.into(), "item.kept".into());
            tools.insert(format!("{style}_{budget}"), tool.clone());
        }
    }
    Project::new(api, DOCUMENT, &format!("rate: 100000/s\ntools: {}", json!(tools)))
}

/// Speaks every style at once, and silently gives no more than `cap` items.
fn page(items: &[Value], cap: usize, request: &Request) -> Answer {
    let number = |name| request.parameter(name).map(|text| text.trim_start_matches("id").parse::<usize>().unwrap());
    let size = number("size").unwrap_or(cap).min(cap);
    let start = number("offset").or(number("page").map(|page| (page - 1) * size));
    let start = start.or(number("after").map(|last| last + 1)).unwrap_or(0).min(items.len());
    let end = items.len().min(start + size);
    let next = (end < items.len()).then(|| items[end - 1]["id"].as_str().unwrap());
    let link = next.map(|_| format!("/items?tenant=acme&size={size}&page={}", start / size + 2));
    let answer = Answer::json(json!({"items": items[start..end], "next": next, "link": link, "total": items.len()}));
    let answer = answer.header("x-total", &items.len().to_string()).header("x-next", next.unwrap_or(""));
    answer.header("link", &link.map_or("</items>; rel=first".into(), |link| format!("<{link}>; rel=\"next\"")))
}

fn serve(api: &Api, items: Vec<Value>, cap: usize) {
    api.script(move |request| page(&items, cap, request));
}

fn plain(count: usize) -> Vec<Value> {
    (0..count).map(|index| json!({"id": format!("id{index}"), "kept": true})).collect()
}

async fn walk(agent: &Agent, api: &Api, style: &str, seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let budget = rng.choice(BUDGETS).unwrap();
    let (longest, share_kept) = (rng.choice([0, 20, budget / 10]).unwrap(), rng.choice([1.0, 1.0, 0.6, 0.05]).unwrap());
    let item = |index| {
        let text: String = (0..rng.usize(..=longest)).map(|_| rng.choice(['a', '"', '水', '\n']).unwrap()).collect();
        json!({"id": format!("id{index}"), "kept": rng.f64() < share_kept, "text": text})
    };
    let items: Vec<_> = (0..Rng::with_seed(!seed).choice([0, 1, 7, 20, 41, 110]).unwrap()).map(item).collect();
    serve(api, items.clone(), if style == "slice" { 1000 } else { rng.choice([1, 3, 10, 50, 1000]).unwrap() });

    let (mut seen, mut cursor, case) = (Vec::new(), Value::Null, format!("{style}, seed {seed}"));
    for _ in 0..=items.len() + 1 {
        let limit = rng.choice([1, 2, 7, 20, 33, 100]).unwrap();
        let outcome = agent.call(&format!("{style}_{budget}"), json!({"limit": limit, "cursor": cursor})).await;
        let given = outcome.data().as_array().unwrap();
        assert!(given.len() <= limit && outcome.envelope.to_string().len() <= budget, "{case}: {}", outcome.envelope);
        assert_eq!(outcome.envelope.get("omitted"), None, "{case}");
        assert!(api.take().len() <= 10, "{case}");
        seen.extend(given.clone());
        cursor = outcome.envelope["next_cursor"].clone();
        let Some(text) = cursor.as_str() else { break };
        assert!(text.len() < 200, "{case}: {text}");
    }
    let kept = Value::from_iter(items.into_iter().filter(|item| item["kept"] == true));
    assert_eq!(column(&json!(seen), "id"), column(&kept, "id"), "{case}");
    assert!(json!(seen) == kept && cursor.is_null(), "{case}");
}

#[tokio::test]
async fn no_item_is_lost_repeated_or_cut_in_any_style() {
    let api = Api::start();
    let agent = Agent::connect(&project(&api)).await;
    for (index, style) in (0..).zip(yaml(STYLES).as_object().unwrap().keys()) {
        for seed in 0..25 {
            walk(&agent, &api, style, 1000 * index + seed).await;
        }
    }
}

async fn first_cursor(agent: &Agent) -> String {
    let outcome = agent.call("cursor", json!({"colour": "red", "limit": 2})).await;
    outcome.envelope["next_cursor"].as_str().unwrap().into()
}

#[tokio::test]
async fn cursor_is_opaque_and_holds_only_unaltered_for_its_tool_and_arguments() {
    let api = Api::start();
    serve(&api, plain(9), 50);
    let agent = Agent::connect(&project(&api)).await;
    let cursor = first_cursor(&agent).await;
    assert_lacks(&String::from_utf8_lossy(&BASE64_URL_SAFE_NO_PAD.decode(&cursor).unwrap()), "\"id1\"");
    api.take();

    let flip =
        |at| format!("{}{}{}", &cursor[..at], if &cursor[at..=at] == "A" { "B" } else { "A" }, &cursor[at + 1..]);
    for altered in (0..cursor.len()).map(flip).chain([cursor[1..].into(), format!("{cursor}A"), "id1".into()]) {
        agent.call("cursor", json!({"colour": "red", "cursor": altered})).await.assert_refuses("cursor");
    }
    for (tool, colour) in [("cursor_1000", json!("red")), ("cursor", json!("blue")), ("cursor", Value::Null)] {
        agent.call(tool, json!({"colour": colour, "cursor": cursor})).await.assert_refuses("cursor");
    }
    api.assert_untouched();

    let next = agent.call("cursor", json!({"cursor": cursor, "limit": 1, "colour": "red"})).await;
    assert_eq!(column(next.data(), "id"), ["id2"]);
}

#[tokio::test]
async fn cursor_outlives_the_process_for_the_same_secret_and_caller() {
    let api = Api::start();
    serve(&api, plain(3), 50);
    let connect = async |secret: &str, subject| {
        let project = project(&api).env("STRAIT_SECRET", &secret.repeat(32));
        Agent::connect_by(Way::Stdio, &project, &["--subject", subject]).await
    };
    let next = json!({"colour": "red", "cursor": first_cursor(&connect("a", "ann").await).await});
    assert_eq!(column(connect("a", "ann").await.call("cursor", next.clone()).await.data(), "id"), ["id2"]);
    connect("b", "ann").await.call("cursor", next.clone()).await.assert_refuses("cursor");
    connect("a", "bob").await.call("cursor", next).await.assert_refuses("cursor");

    let ended = project(&api).env("STRAIT_SECRET", "short").run(&["serve", SELECTION]).exits(1);
    assert_contains(&ended.stderr, "STRAIT_SECRET");
}

#[tokio::test]
async fn next_link_cannot_change_the_host_the_path_or_a_fixed_place() {
    let (api, elsewhere) = (Api::start(), Api::start());
    let link = format!("<{}/admin?page=2&tenant=globex>; rel=next", elsewhere.url());
    api.answers([Answer::json(json!({"items": plain(1)})).header("link", &link), Answer::json(json!({"items": []}))]);
    Agent::connect(&project(&api)).await.call("link", json!({})).await.data();
    let second = &api.take()[1];
    assert_eq!((second.path(), second.parameter("page")), ("/items", Some("2".into())));
    assert_eq!(second.parameter("tenant").unwrap(), "acme");
    assert_lacks(&second.target, "globex");
    elsewhere.assert_untouched();
}

#[tokio::test]
async fn failure_halfway_keeps_what_was_read_and_the_cursor_resumes_there() {
    let api = Api::start();
    api.script(|request| match request.parameter("page").unwrap().as_str() {
        "1" => page(&plain(5), 2, request),
        _ => Answer::empty(403),
    });
    let agent = Agent::connect(&project(&api)).await;
    let first = agent.call("page", json!({})).await;
    assert_eq!(column(first.data(), "id"), ["id0", "id1"]);
    let next = json!({"cursor": first.envelope["next_cursor"]});
    assert_eq!(agent.call("page", next.clone()).await.code(), "forbidden");
    serve(&api, plain(5), 2);
    assert_eq!(column(agent.call("page", next).await.data(), "id"), ["id2", "id3", "id4"]);
}

#[tokio::test]
async fn item_too_large_alone_is_cut_and_the_list_goes_on() {
    let api = Api::start();
    let mut items = plain(3);
    items[1]["text"] = "x".repeat(50_000).into();
    serve(&api, items, 50);
    let agent = Agent::connect(&project(&api)).await;
    let mut cursor = Value::Null;
    for (id, cut) in [("id0", Value::Null), ("id1", json!("data[0].text")), ("id2", Value::Null)] {
        let outcome = agent.call("offset_total_1000", json!({"cursor": cursor})).await;
        assert_eq!((column(outcome.data(), "id"), &outcome.envelope["omitted"][0]["path"]), (vec![id], &cut));
        assert!(outcome.envelope.to_string().len() <= 1000);
        cursor = outcome.envelope["next_cursor"].clone();
    }
    assert_eq!(cursor, Value::Null);
}

#[tokio::test]
async fn api_that_ignores_the_position_does_not_fill_a_result_with_copies() {
    let api = Api::start();
    api.answer(Answer::json(json!({"items": plain(2), "next": "id1"})));
    let agent = Agent::connect(&project(&api)).await;
    for style in ["page", "offset", "cursor", "last_id"] {
        assert_eq!(column(agent.call(style, json!({})).await.data(), "id"), ["id0", "id1"], "{style}");
    }
}
