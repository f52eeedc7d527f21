//! A path value cannot lead to another operation, however the API's server reads the path.

use serde_json::{Map, Value, json};

use crate::support::{Agent, Api, Project};

const ROUTES: [&str; 14] = [
    "GET /orders",
    "GET /orders/export",
    "GET /orders/{id}",
    "HEAD /orders/{id}",
    "GET /orders/{id}/card",
    "GET /orders/{id}/lines",
    "GET /orders/{id}/files/{path}",
    "POST /orders/{id}/cancel",
    "GET /repos/{repo}/contents/{path}",
    "GET /repos/{repo}/contents/{path}/history",
    "GET /repos/{repo}/issues/{number}",
    "GET /buckets/{bucket}/{tenant}/{key}",
    "GET /people/{name}",
    "GET /people/{team}/{name}",
];

const SELECTION: &str = "
    lookups:
      order: {operation: 'GET /orders/{id}', bind: {path.id: args.like}}
    tools:
      order: {operation: 'GET /orders/{id}', description: Read an order.}
      exists: {operation: 'HEAD /orders/{id}', description: See whether an order exists.}
      lines: {operation: 'GET /orders/{id}/lines', description: List the lines of an order.}
      file: {operation: 'GET /repos/{repo}/contents/{path}', description: Read a file., fixed: {path.repo: acme/web}}
      person: {operation: 'GET /people/{name}', description: Read a person.}
      object:
        operation: GET /buckets/{bucket}/{tenant}/{key}
        description: Read an object.
        fixed: {path.tenant: acme, path.key: readme}
      similar:
        operation: GET /orders
        description: List similar orders.
        input:
          like: {type: string, required: true}
        lookups: [order]
    excluded:
      - {match: 'GET /orders/*/card', reason: Card data stays with people.}";

async fn connect(api: &Api) -> Agent {
    let mut paths = Map::new();
    for route in ROUTES {
        let (method, path) = route.split_once(' ').unwrap();
        let variable = |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
        let parameters: Value = path.split(['{', '}']).skip(1).step_by(2).map(variable).collect();
        let operation = json!({"parameters": parameters, "responses": {"200": {"description": "Found."}}});
        paths.entry(path).or_insert(json!({}))[method.to_lowercase()] = operation;
    }
    let document = json!({"openapi": "3.0.3", "info": {"title": "Routes", "version": "1"}, "paths": paths});
    Agent::connect(&Project::new(api, &document.to_string(), SELECTION)).await
}

#[tokio::test]
async fn value_that_spells_another_route_once_decoded_is_refused() {
    let api = Api::start();
    let agent = connect(&api).await;
    let ids = [
        "1/card",
        "1/CARD",
        "1/card/",
        "/1//card",
        "1/./card",
        "1\\card",
        "1%2Fcard",
        "1%2fcard",
        "1/%63ard",
        "1/card;v=1",
        "1/card?x=1",
        "1/card#top",
        "1/card ",
        "1/card.json",
        "1/2/card",
        "1/files/a/b.txt",
        "1/files/",
        "export",
        "export/",
        "./export",
        "export;x",
        "%65xport",
        "/",
        "%2e%2e/people/ann",
        "..;/people/ann",
    ];
    let others = [
        ("lines", "id", "1/card?"),
        ("lines", "id", "1/files"),
        ("exists", "id", "1/card"),
        ("exists", "id", "export"),
        ("file", "path", "src/main.rs/history"),
        ("person", "name", "admins/ann"),
        ("person", "name", "admins/ann/photo"),
        ("person", "name", "admins/"),
        ("object", "bucket", "docs/globex"),
        ("similar", "like", "1/card"),
    ];
    for (tool, argument, value) in ids.map(|id| ("order", "id", id)).into_iter().chain(others) {
        let outcome = agent.call(tool, json!({argument: value})).await;
        assert_eq!(api.take_lines(), [""; 0], "{tool} with {value}");
        outcome.assert_refuses(argument);
    }
}

#[tokio::test]
async fn value_that_spells_no_route_is_sent_encoded() {
    let api = Api::start();
    let agent = connect(&api).await;
    let cases = [
        ("file", "path", "src/main.rs", "/repos/acme%2Fweb/contents/src%2Fmain.rs"),
        ("file", "path", "docs/issues/1", "/repos/acme%2Fweb/contents/docs%2Fissues%2F1"),
        ("file", "path", "src/history.rs", "/repos/acme%2Fweb/contents/src%2Fhistory.rs"),
        ("file", "path", "history/a.md", "/repos/acme%2Fweb/contents/history%2Fa.md"),
        ("order", "id", "2026/17", "/orders/2026%2F17"),
        ("order", "id", "1/cards", "/orders/1%2Fcards"),
        ("order", "id", "1/cancel", "/orders/1%2Fcancel"),
        ("order", "id", "card", "/orders/card"),
        ("lines", "id", "c#", "/orders/c%23/lines"),
        ("lines", "id", "2026/17", "/orders/2026%2F17/lines"),
        ("object", "bucket", "docs.v2", "/buckets/docs.v2/acme/readme"),
        ("person", "name", "50%2F50", "/people/50%252F50"),
    ];
    for (tool, argument, value, path) in cases {
        agent.call(tool, json!({argument: value})).await.data();
        assert_eq!(api.take_one().target, path);
    }
}
