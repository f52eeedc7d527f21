//! What an expression means is decided by its syntax tree, and never by the words in its text.

use serde_json::{Value, json};

use crate::support::{Agent, Answer, Api, Project, SELECTION, Way, assert_contains, assert_lacks, column};

const FORGE: &str = "
    openapi: 3.0.3
    info: {title: Forge, version: '1'}
    paths:
      /orders:
        get:
          operationId: listOrders
          parameters: [{name: team, in: query, schema: {}}]
          responses: {'200': {description: Orders.}}
      /order:
        get: {operationId: getOrder, responses: {'200': {description: An order.}}}
        put: {operationId: putOrder, responses: {'200': {description: An order.}}}
        patch:
          operationId: editOrder
          parameters: [{name: notify, in: query, schema: {type: string}}]
          requestBody:
            content: {application/json: {schema: {type: object, properties: {team: {type: string, nullable: true}}}}}
          responses: {'200': {description: An order.}}
      /repos/{repo}:
        get:
          operationId: getRepo
          parameters: [{name: repo, in: path, required: true, schema: {type: string}}]
          responses: {'200': {description: A repository.}}
      /builds:
        post:
          operationId: startBuild
          requestBody:
            content:
              application/json:
                schema: {type: object, properties: {target: {type: object, properties: {repo: {type: string}}}}}
          responses: {'200': {description: A build.}}";

/// The query with which orders are listed under a binding, or none if the call is refused.
async fn listed(binding: &str, order: Value, flags: &[&str]) -> Option<String> {
    let selection = format!(
        "
        lookups:
          order: {{operation: getOrder}}
        tools:
          list: {{operation: listOrders, description: List., lookups: [order], bind: {{query.team: '{binding}'}}}}"
    );
    let api = Api::start();
    api.answer(Answer::json(order));
    let agent = Agent::connect_by(Way::Stdio, &Project::new(&api, FORGE, &selection), flags).await;
    let outcome = agent.call("list", json!({})).await;
    let sent = api.take().into_iter().find(|request| request.path() == "/orders");
    if sent.is_none() {
        assert_eq!(outcome.code(), "policy_denied", "{binding}");
    }
    sent.map(|request| request.query().to_owned())
}

#[tokio::test]
async fn null_that_was_read_never_leaves_a_bound_place_out() {
    let order = json!({"closed_at": null, "team": null, "open": true, "teams": [], "name": "red", "note": ""});
    for (binding, query) in [
        (r#"order.closed_at == null ? order.team : "archive""#, None),
        ("order.open ? order.team : null", None),
        ("has(order.team) ? order.team : null", None),
        (r#"order.name == "null" ? "x" : order.team"#, None),
        ("[order.team]", None),
        ("order.teams", None),
        ("order.note", None),
        ("order.open ? order.name : null", Some("team=red")),
        ("!order.open ? order.team : null", Some("")),
        ("order.open ? (order.team == null ? null : order.team) : order.name", Some("")),
    ] {
        assert_eq!(listed(binding, order.clone(), &[]).await.as_deref(), query, "{binding}");
    }
}

#[tokio::test]
async fn null_claim_leaves_a_place_out_only_where_the_author_asks_for_it() {
    for (binding, query) in [
        ("has(caller.claims.team) ? caller.claims.team : null", None),
        (r#"caller.claims.team == "red" ? "red" : null"#, None),
        ("caller.claims.team == null ? null : caller.claims.team", Some("")),
    ] {
        assert_eq!(listed(binding, json!({}), &["--claim", "team:=null"]).await.as_deref(), query, "{binding}");
    }
}

#[tokio::test]
async fn absent_or_cleared_argument_leaves_its_bound_place_out() {
    let selection = "
        tools:
          edit:
            operation: editOrder
            description: Edit.
            risk: write_internal
            input: {team: }
            bind: {query.notify: 'has(args.team) ? args.team : null'}";
    let api = Api::start();
    let agent = Agent::connect(&Project::new(&api, FORGE, selection)).await;
    for (arguments, query) in
        [(json!({"team": "red"}), "notify=red"), (json!({}), ""), (json!({"clear_fields": ["team"]}), "")]
    {
        agent.call("edit", arguments).await.data();
        assert_eq!(api.take_one().query(), query);
    }
}

#[tokio::test]
async fn words_in_a_string_do_not_excuse_a_null_claim() {
    let selection = r#"
        tools:
          list: {operation: listOrders, description: List., allow: [{if: 'caller.claims.role != "guest?"'}]}"#;
    let api = Api::start();
    let agent = Agent::connect_by(Way::Stdio, &Project::new(&api, FORGE, selection), &["--claim", "role:=null"]).await;
    assert_eq!(agent.call("list", json!({})).await.code(), "policy_denied");
    api.assert_untouched();
}

fn messages(project: &Project, files: &[&str], code: &str) -> Vec<String> {
    let report = project.run(&[&["check", "--json"], files].concat()).exits(0).json();
    let all = report["diagnostics"].as_array().unwrap().iter();
    all.filter(|each| each["code"] == code).map(|each| each["message"].as_str().unwrap().into()).collect()
}

const GUARDED: &str = r#"
    allow:
      - if: '!has(args.repo) || args.repo != "payroll"'
    tools:
      get_repo: {operation: getRepo, description: Read a repository.}
      list_orders: {operation: listOrders, description: List the orders.}"#;

#[test]
fn presence_test_is_found_in_the_tree() {
    let project = Project::new(&Api::start(), FORGE, &GUARDED.replace("has(args.repo)", "has( args.repo )"));
    project.run(&["check", SELECTION]).exits(0);
    project.select(&GUARDED.replace("!has(args.repo)", r#""has(args.repo)" == """#));
    let report = project.run(&["check", SELECTION, "--json"]).exits(1).json();
    assert_eq!(column(&report["diagnostics"], "code"), ["unknown-argument"]);
}

#[test]
fn rule_that_misses_a_tool_is_a_lint() {
    let project = Project::new(&Api::start(), FORGE, GUARDED);
    let void_with = |keys: &str| {
        project.select(&format!("{GUARDED}\n      other_tool: {{description: Another., {keys}}}"));
        messages(&project, &[SELECTION], "void-rule")
    };
    let renamed = "operation: getRepo, input: {project: {from: path.repo}}";
    for keys in [
        renamed,
        "operation: getRepo, input: {project: {type: string, required: true}}, bind: {path.repo: args.project}",
        "operation: startBuild, risk: write_internal, input: {target: {from: body.target}}",
        "operation: startBuild, risk: write_internal, input: {project: {from: body.target.repo}}",
        &format!("{renamed}, allow: [{{if: size(args.project) < 9}}]"),
    ] {
        let [message] = &void_with(keys)[..] else { panic!("{keys}") };
        assert_contains(message, "does not guard `other_tool`");
    }
    for answer in [r#"allow: [{if: 'args.project != "payroll"'}]"#, "waive: {void-rule: Public.}"] {
        assert_eq!(void_with(&format!("{renamed}, {answer}")), [""; 0]);
    }
}

#[test]
fn report_shows_a_rule_only_where_it_guards() {
    let renamed = "\n      get_project: {operation: getRepo, description: A., input: {project: {from: path.repo}}}";
    let project = Project::new(&Api::start(), FORGE, &format!("{GUARDED}{renamed}"));
    let page = project.run(&["report", SELECTION, "--format", "md"]).exits(0).stdout;
    let rules: Vec<_> = page.lines().filter(|line| line.contains("Rules")).collect();
    assert_contains(rules[0], "payroll");
    assert_contains(rules[2], "not guarded");
    assert_lacks(rules[2], "payroll");
}

#[test]
fn lookup_that_may_write_is_a_lint_until_it_is_waived() {
    let selection = "
        lookups:
          order: {operation: putOrder, risk: read_only}
        tools:
          list_orders: {operation: listOrders, description: List the orders., lookups: [order]}";
    let project = Project::new(&Api::start(), FORGE, selection);
    assert_contains(&messages(&project, &[SELECTION], "understated-risk")[0], "the lookup `order` is a PUT");
    for key in ["risk: read_only", "lookups: [order]"] {
        project.select(&selection.replace(key, &format!("{key}, waive: {{understated-risk: It only searches.}}")));
        assert_eq!(messages(&project, &[SELECTION], "understated-risk"), [""; 0]);
        project.run(&["lock", SELECTION, "--allow-breaking"]).exits(0);
        assert_contains(&project.read("selections/api.lock"), "It only searches.");
    }
}

#[test]
fn tool_name_in_two_selections_is_a_warning() {
    let project = Project::new(&Api::start(), FORGE, GUARDED);
    project.write("selections/b.yaml", project.read(SELECTION).replace("list_orders", "find_orders"));
    assert_eq!(
        messages(&project, &[SELECTION, "selections/b.yaml"], "duplicate-tool"),
        ["selections/api.yaml also has a tool `get_repo`, so one server cannot serve both"]
    );
}
