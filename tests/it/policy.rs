//! Rules, lookups and protected text. Whatever cannot be decided is refused, and sends nothing.

use serde_json::{Value, json};

use crate::support::{Agent, Answer, Api, GARDEN, Project, SELECTION, Way, assert_contains, assert_lacks, column};

async fn as_ann(api: &Api, selection: &str) -> Agent {
    let flags = ["--subject", "ann", "--claim", "most_rows:=10.5", "--claim", "soil=clay"];
    Agent::connect_by(Way::Stdio, &Project::new(api, GARDEN, selection), &flags).await
}

const COPY_BED: &str = r#"
    upstream:
      url: ${API_URL}
      retries: 0
      bind: {header.Sudo: caller.subject}
    lookups:
      bed:
        operation: getBed
        bind: {path.id: args.like}
        output: {keep_if: item.owner == caller.subject}
    allow:
      - {if: 'args.label != "forbidden"', else: Not that label.}
    tools:
      copy_bed:
        operation: createBed
        description: Dig a bed like another.
        risk: write_internal
        input:
          rows: {required: true}
          like: {type: string, required: true}
        bind: {body.owner: bed.owner}
        lookups: [bed]
        allow:
          - {if: args.rows <= caller.claims.most_rows, else: Too many for you.}
          - {if: args.rows <= bed.rows, else: More than the original.}"#;

fn copy(label: &str, rows: u32) -> Value {
    json!({"label": label, "rows": rows, "like": "b1"})
}

#[tokio::test]
async fn bound_places_are_filled_and_an_input_for_rules_is_not_sent() {
    let api = Api::start();
    api.answer(Answer::json(json!({"owner": "ann", "rows": 10})));
    let agent = as_ann(&api, COPY_BED).await;
    assert_eq!(agent.tool_names(), ["copy_bed"]);
    agent
        .call("copy_bed", json!({"label": "a", "rows": 1, "like": "b1", "owner": "bob"}))
        .await
        .assert_refuses("owner");
    agent.call("copy_bed", copy("north", 10)).await.data();
    let [lookup, write] = &api.take()[..] else { panic!() };
    assert_eq!((lookup.line().as_str(), lookup.header("sudo")), ("GET /beds/b1", Some("ann")));
    assert_eq!(
        (write.json(), write.header("sudo")),
        (json!({"label": "north", "rows": 10, "owner": "ann"}), Some("ann"))
    );
}

#[tokio::test]
async fn rule_refuses_in_its_own_words_and_before_any_request_that_it_does_not_need() {
    let api = Api::start();
    api.answer(Answer::json(json!({"owner": "ann", "rows": 5})));
    let agent = as_ann(&api, COPY_BED).await;
    for (arguments, words, requests) in [
        (copy("forbidden", 1), "Not that label.", 0),
        (copy("north", 11), "Too many for you.", 0),
        (copy("north", 6), "More than the original.", 1),
    ] {
        let refused = agent.call("copy_bed", arguments).await;
        assert_eq!((refused.code(), &refused.envelope["error"]["message"]), ("policy_denied", &json!(words)));
        assert_eq!(api.take_lines(), vec!["GET /beds/b1"; requests]);
    }
}

#[tokio::test]
async fn failed_lookup_or_expression_stops_the_write() {
    let api = Api::start();
    let agent = as_ann(&api, COPY_BED).await;
    for (answer, code) in [
        (Answer::json(json!({"owner": "bob", "rows": 9})), "not_found"),
        (Answer::json(json!({"rows": 9})), "policy_denied"),
        (Answer::json(json!({"owner": "ann"})), "policy_denied"),
        (Answer::json(json!({"owner": "ann", "rows": null})), "policy_denied"),
        (Answer::json(json!({"message": "private words"})).status(403), "forbidden"),
        (Answer::bytes("text/html", "<p>Sign in</p>"), "upstream_contract"),
        (Answer::empty(500), "upstream_unavailable"),
        (Answer::hang_up(), "upstream_unavailable"),
    ] {
        api.answer(answer);
        let refused = agent.call("copy_bed", copy("north", 1)).await;
        assert_eq!(refused.code(), code);
        assert_lacks(&refused.result.to_string(), "private words");
        assert_eq!(api.take_one().method, "GET");
    }
    // No record is no proof of ownership.
    for answer in [Answer::empty(204), Answer::json(Value::Null), Answer::json(json!([]))] {
        api.answer(answer);
        agent.call("copy_bed", copy("north", 1)).await.code();
        assert_eq!(api.take_one().method, "GET");
    }
}

#[tokio::test]
async fn ownership_check_alone_fails_when_the_lookup_finds_no_record() {
    let selection = "
        lookups:
          keys: {operation: GET /admin/keys, output: {keep_if: item.owner == caller.subject}}
        tools:
          dig: {operation: createBed, description: D., risk: write_internal, lookups: [keys]}";
    let api = Api::start();
    let agent = as_ann(&api, selection).await;
    let others = Answer::json(json!({"owner": "bob"}));
    for answer in [Answer::empty(204), Answer::json(Value::Null), Answer::bytes("text/plain", "OK"), others] {
        api.answer(answer);
        let outcome = agent.call("dig", json!({"label": "north"})).await;
        assert_eq!(api.take_lines(), ["GET /admin/keys"], "{}", outcome.envelope);
    }
}

#[tokio::test]
async fn rule_sees_a_looked_up_list_without_the_items_of_others() {
    let selection = "
        lookups:
          keys: {operation: GET /admin/keys, output: {keep_if: item.owner == caller.subject}}
        tools:
          dig:
            operation: createBed
            description: D.
            risk: write_internal
            lookups: [keys]
            allow: [{if: size(keys) > 0}]";
    let api = Api::start();
    let agent = as_ann(&api, selection).await;
    let (bobs, anns) = (json!({"owner": "bob"}), json!({"owner": "ann"}));
    api.answers([json!([bobs]), json!([bobs, anns]), json!({"label": "north"})].map(Answer::json));
    assert_eq!(agent.call("dig", json!({"label": "north"})).await.code(), "policy_denied");
    assert_eq!(api.take_lines(), ["GET /admin/keys"]);
    agent.call("dig", json!({"label": "north"})).await.data();
    assert_eq!(api.take_lines(), ["GET /admin/keys", "POST /beds"]);
}

#[tokio::test]
async fn argument_cannot_steer_a_lookup_to_another_route() {
    let api = Api::start();
    let agent = as_ann(&api, COPY_BED).await;
    for like in ["..", "", "."] {
        agent.call("copy_bed", json!({"label": "a", "rows": 1, "like": like})).await.code();
        api.assert_untouched();
    }
}

#[tokio::test]
async fn keep_if_sees_the_whole_record_and_leaves_no_trace_of_the_others() {
    let selection = "
        tools:
          list:
            operation: listBeds
            description: List the beds.
            bind: {query.soil: caller.claims.soil}
            output: {keep_if: item.owner == caller.subject, fields: [id, rows]}";
    let api = Api::start();
    api.answer(Answer::json(json!([{"id": "b1", "owner": "bob", "rows": "odd"}, {"id": "b2", "owner": "ann"}])));
    let outcome = as_ann(&api, selection).await.call("list", json!({})).await;
    assert_eq!((outcome.data(), outcome.envelope.get("omitted")), (&json!([{"id": "b2"}]), None));
    assert_eq!(api.take_one().target, "/beds?soil=clay");
}

#[tokio::test]
async fn protected_text_goes_neither_out_nor_back() {
    let selection = r"
        protect: [{name: card_number}, {name: private_key}, {name: access_token}]
        tools:
          get_bed:
            operation: getBed
            description: Read one bed.
            protect: [{name: staff_id, pattern: 'EMP-\d{6}'}]";
    let api = Api::start();
    let agent = as_ann(&api, selection).await;
    let token = format!("ghp_{}", "a1".repeat(18));
    for (name, text) in [
        ("card_number", "4242 4242 4242 4242"),
        ("card_number", "378282246310005"),
        ("private_key", "-----BEGIN PRIVATE KEY-----AAAA-----END PRIVATE KEY-----"),
        ("access_token", &token),
        ("staff_id", "EMP-123456"),
    ] {
        let refused = agent.call("get_bed", json!({"id": format!("see {text}")})).await;
        assert_eq!(refused.code(), "policy_denied");
        assert_lacks(&refused.result.to_string(), text);
        api.assert_untouched();

        let said = Answer::json(json!({"message": format!("see {text} now")}));
        api.answers([said.clone(), said.status(400)]);
        let masked = agent.call("get_bed", json!({"id": "b1"})).await;
        assert_eq!(masked.data()["message"], "see [masked] now");
        assert_eq!(masked.envelope["omitted"], json!([{"path": "data.message", "reason": "masked", "what": name}]));
        let refused = agent.call("get_bed", json!({"id": "b1"})).await;
        assert_eq!(refused.envelope["error"]["details"]["upstream_message"], "see [masked] now");
        api.take();
    }
    api.answer(Answer::json(json!({"card": 4242_4242_4242_4242_u64, "EMP-123456": 1, "order": "4242424242424241"})));
    assert_eq!(*agent.call("get_bed", json!({"id": "b1"})).await.data(), json!({"order": "4242424242424241"}));
}

#[test]
fn faults_in_rules() {
    let project = Project::new(&Api::start(), GARDEN, COPY_BED);
    project.run(&["check", SELECTION]).exits(0);
    project.edit(SELECTION, "args.rows <= caller", "args.rowz <= caller");
    project.edit(SELECTION, "<= bed.rows", "<= bedd.rows");
    project.edit(SELECTION, "header.Sudo: caller.subject", "header.Sudo: caller.subjet");
    project.edit(SELECTION, "    lookups: [bed]", "    lookups: [bed, pond]\n    output: {keep_if: item.rows > 1}");
    insta::assert_snapshot!(project.run(&["check", SELECTION]).exits(1).shown());
}

#[test]
fn lints_ask_what_a_reviewer_would_until_they_are_waived() {
    let selection = "
        upstream:
          url: ${API_URL}
          bind: {header.Sudo: caller.subject}
        tools:
          get_bed: {operation: getBed, description: Ask ann@gardens.org first.}
          create_bed:
            operation: createBed
            description: Dig a bed.
            risk: write_internal
            input:
              owner:
              api_key: {from: body.label}
              callback_url: {from: body.rows}";
    let project = Project::new(&Api::start(), GARDEN, selection);
    let codes = || {
        let report = project.run(&["check", SELECTION, "--json"]).exits(0).json();
        let mut codes = column(&report["diagnostics"], "code");
        codes.sort_unstable();
        codes.join(" ")
    };
    assert_eq!(codes(), "credential-argument identity-argument sensitive-text unchecked-record url-argument");
    project.edit(SELECTION, "getBed,", "getBed, waive: {unchecked-record: Beds are public.},");
    assert_lacks(&codes(), "unchecked-record");
    assert_contains(&codes(), "sensitive-text");
}

#[tokio::test]
async fn emptied_list_that_no_rule_reads_is_not_found() {
    let api = Api::start();
    let selection = "
        lookups:
          mine: {operation: listBeds, output: {keep_if: item.owner == caller.subject && item.id == args.id}}
        tools:
          get_bed: {operation: getBed, description: Read a bed., lookups: [mine]}";
    let agent = as_ann(&api, selection).await;
    api.alter("GET /beds", |_| Answer::json(json!([{"id": "b1", "owner": "ann"}, {"id": "b2", "owner": "bob"}])));
    assert_eq!(agent.call("get_bed", json!({"id": "b2"})).await.code(), "not_found");
    agent.call("get_bed", json!({"id": "b1"})).await.data();
    assert_eq!(api.take_lines(), ["GET /beds", "GET /beds", "GET /beds/b1"]);
}

#[tokio::test]
async fn claims_of_any_type_come_from_one_variable() {
    let api = Api::start();
    let rule = r#", allow: [{if: caller.claims.rows == 3 && caller.claims.soil == "clay"}]}"#;
    let project = Project::new(&api, GARDEN, &crate::support::GET_BED.replace('}', rule));
    Agent::connect(&project.env("STRAIT_CLAIM", "soil=clay,rows:=3"))
        .await
        .call("get_bed", json!({"id": "b"}))
        .await
        .data();
}

#[tokio::test]
async fn null_claim_does_not_leave_a_bound_place_out() {
    let api = Api::start();
    let bind = r#", bind: {header.Sudo: 'args.id == "all" ? null : caller.claims.user'}}"#;
    let project = Project::new(&api, GARDEN, &crate::support::GET_BED.replace('}', bind));
    let agent = Agent::connect_by(Way::Stdio, &project, &["--claim", "user:=null"]).await;
    assert_eq!(agent.call("get_bed", json!({"id": "b"})).await.code(), "policy_denied");
    api.assert_untouched();
}
