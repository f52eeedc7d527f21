//! No number is rounded on its way in or out, and rules compare numbers by their exact values.

use serde_json::{Value, json};

use crate::support::{Agent, Answer, Api, Issuer, Project, SELECTION, Server, Way, assert_contains, rpc};

const BANK: &str = "
    openapi: 3.0.3
    info: {title: Bank, version: '1'}
    paths:
      /account:
        get:
          operationId: getAccount
          responses:
            '200':
              description: An account.
              content:
                application/json:
                  schema: {type: object, properties: {owner: {type: integer}, rate: {type: number}, ref: {type: string}}}
      /entries:
        get:
          operationId: listEntries
          parameters:
            - {name: owner, in: query, schema: {type: integer}}
            - {name: rate, in: query, schema: {type: number}}
          responses: {'200': {description: Entries.}}";

fn raw(json: &str) -> Answer {
    Answer::bytes("application/json", json)
}

const OTHERS: &str = "
    tools:
      others: {operation: listEntries, description: List., output: {keep_if: item.owner != caller.claims.uid, fields: [n]}}";

#[tokio::test]
async fn long_id_equals_itself_and_not_its_neighbour() {
    for (id, neighbour) in [
        ("1234567890123456789", "1234567890123456788"),
        ("-9223372036854775808", "-9223372036854775807"),
        ("18446744073709551615", "18446744073709551614"),
        ("123456789012345678901234567890", "123456789012345678901234567891"),
    ] {
        for claim in [format!("uid:={id}"), format!("uid={id}")] {
            let api = Api::start();
            api.answer(raw(&format!(
                r#"[{{"n":1,"owner":{id}}},{{"n":2,"owner":{neighbour}}},{{"n":3,"owner":"{id}"}}]"#
            )));
            let agent = Agent::connect_by(Way::Stdio, &Project::new(&api, BANK, OTHERS), &["--claim", &claim]).await;
            assert_eq!(*agent.call("others", json!({})).await.data(), json!([{"n": 2}]), "{claim}");
            assert_eq!(api.take_lines(), ["GET /entries"]);
        }
    }
}

#[tokio::test]
async fn long_id_in_a_token_equals_itself() {
    let (api, issuer, id) = (Api::start(), Issuer::start(), 1_234_567_890_123_456_789_u64);
    api.answer(Answer::json(json!([{"n": 1, "owner": id}, {"n": 2, "owner": id + 1}])));
    let project = Project::new(&api, BANK, OTHERS);
    let server = issuer.server(&project, &[]).await;
    let agent = issuer.agent(Way::Http, &server, json!({"uid": id})).await;
    assert_eq!(*agent.call("others", json!({})).await.data(), json!([{"n": 2}]));
}

#[tokio::test]
async fn rules_and_bindings_see_the_exact_number_of_a_lookup() {
    let api = Api::start();
    api.answer(raw(r#"{"owner": 9007199254740993, "rate": 100.00000000000000000001}"#));
    for (rule, is_allowed) in [
        ("account.owner > 9007199254740992.0 && account.owner + 1.0 == 9007199254740994u", true),
        ("18446744073709551615u - account.owner == 18437736874454810622u && account.owner % 2u == 1", true),
        ("account.rate > 100 && account.rate < 100.5", true),
        ("account.owner != 9007199254740993", false),
        ("account.owner in [9007199254740992.0] || [account.owner] == [9007199254740992.0]", false),
        ("account.owner + 0.5 <= account.owner", false),
        ("account.rate <= 100", false),
    ] {
        let selection = format!(
            "
            lookups:
              account: {{operation: getAccount, output: {{fields: [owner, rate]}}}}
            tools:
              list:
                operation: listEntries
                description: List.
                lookups: [account]
                bind: {{query.owner: account.owner}}
                allow: [{{if: '{rule}'}}]"
        );
        Agent::connect(&Project::new(&api, BANK, &selection)).await.call("list", json!({})).await;
        let sent = api.take().get(1).map(|request| request.query().to_owned());
        assert_eq!(sent.as_deref(), is_allowed.then_some("owner=9007199254740993"), "{rule}");
    }
}

#[tokio::test]
async fn answer_gives_a_number_exactly_or_as_text() {
    let api = Api::start();
    let agent =
        Agent::connect(&Project::new(&api, BANK, "tools: {get: {operation: getAccount, description: Get.}}")).await;
    for (field, number, given) in [
        ("rate", "0.30000000000000004", json!(0.300_000_000_000_000_04)),
        ("rate", "1234567.123456789012", json!("1234567.123456789012")),
        ("rate", "1e-400", json!("1e-400")),
        ("owner", "1234567890123456789", json!("1234567890123456789")),
        ("ref", "1234567890123456789", json!("1234567890123456789")),
    ] {
        api.answer(raw(&format!(r#"{{"{field}": {number}}}"#)));
        assert_eq!(agent.call("get", json!({})).await.data()[field], given);
    }
}

const LIST: &str = "tools: {list: {operation: listEntries, description: List., input: {owner: , rate: }}}";
const LONG: [&str; 3] = ["0.1234567890123456789012", "18446744073709551617", "9007199254740993.0"];

#[tokio::test]
async fn argument_is_sent_exactly_or_refused() {
    let api = Api::start();
    let project = Project::new(&api, BANK, LIST);
    for way in Way::ALL {
        let agent = Agent::connect_by(way, &project, &[]).await;
        agent.call("list", json!({"owner": u64::MAX, "rate": 0.1})).await.data();
        assert_eq!(api.take_one().query(), "owner=18446744073709551615&rate=0.1");
        for number in LONG {
            agent.call("list", json!({"rate": number})).await.assert_refuses("rate");
        }
        api.assert_untouched();
    }
}

/// A client library would round these numbers itself, so the messages are written as text.
#[tokio::test]
async fn argument_that_parsing_would_round_is_refused_on_each_transport() {
    let api = Api::start();
    let project = Project::new(&api, BANK, LIST);
    let server = Server::start(&project, &[]).await;
    for number in LONG {
        let params = json!({"name": "list", "arguments": {"rate": "NUMBER"}});
        let message = rpc("tools/call", params.clone()).to_string().replace(r#""NUMBER""#, number);
        let over_http = server.post("tools/call", params).body(message.clone()).send().await.unwrap();
        assert_contains(&over_http.text().await.unwrap(), "too long to be exact");
        assert_contains(
            &project.feed(&["serve", SELECTION], &format!("{message}\n")).exits(0).stdout,
            "too long to be exact",
        );
        let called = project.run(&["call", SELECTION, "list", &format!(r#"{{"rate": {number}}}"#)]).exits(1);
        assert_contains(&called.stdout, "too long to be exact");
    }
    api.assert_untouched();
}

#[tokio::test]
async fn bounds_and_enums_tell_neighbours_apart() {
    let api = Api::start();
    let edge = 1_u64 << 60;
    for limit in [format!("maximum: {edge}"), format!("enum: [{edge}]")] {
        let agent =
            Agent::connect(&Project::new(&api, BANK, &LIST.replace("owner: ", &format!("owner: {{{limit}}}")))).await;
        agent.call("list", json!({"owner": edge + 1})).await.assert_refuses("owner");
        agent.call("list", json!({"owner": edge})).await.data();
        assert_eq!(api.take_one().query(), format!("owner={edge}"));
    }
}

#[test]
fn selection_cannot_hold_a_number_that_would_be_rounded() {
    for keys in [
        "fixed: {query.owner: 18446744073709551617}",
        "input: {rate: {maximum: 0.1234567890123456789012}}",
        "input: {rate: {enum: [1, 9007199254740993.0]}}",
        "input: {rate: }, allow: [{if: 'args.rate != 9007199254740993.0'}]",
        r#"input: {rate: }, allow: [{if: '"éé" != "" && args.rate != -9007199254740993.0'}]"#,
    ] {
        let selection = format!("tools: {{list: {{operation: listEntries, description: List., {keys}}}}}");
        let report: Value =
            Project::new(&Api::start(), BANK, &selection).run(&["check", SELECTION, "--json"]).exits(1).json();
        assert_contains(&report["diagnostics"].to_string(), "would be rounded");
    }
}
