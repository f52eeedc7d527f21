//! Documents that are odd, broken or hostile: each is read rightly, or refused with its reason.

use serde_json::{Value, json};

use crate::support::{Agent, Answer, Api, GARDEN, GET_BED, Project, SELECTION, assert_contains, assert_lacks, yaml};

const MAKE: &str =
    "tools: {make: {operation: POST /things, description: Make., risk: write_internal, other_inputs: expose}}";

/// A document whose one operation takes the schema `S0`.
fn taking(schemas: impl IntoIterator<Item = Value>) -> String {
    let schemas: Value = schemas.into_iter().enumerate().map(|(index, schema)| (format!("S{index}"), schema)).collect();
    let body = json!({"required": true, "content": {"application/json": {"schema": reference(0)}}});
    let paths = json!({"/things": {"post": {"requestBody": body}}});
    json!({"openapi": "3.0.3", "paths": paths, "components": {"schemas": schemas}}).to_string()
}

fn reference(index: usize) -> Value {
    json!({"$ref": format!("#/components/schemas/S{index}")})
}

/// Both `init` and `check` refuse the document, and say why.
#[track_caller]
fn assert_refused(document: impl AsRef<[u8]>, reason: &str) {
    let project = Project::new(&Api::start(), "", "");
    project.write("specs/api.yaml", document);
    project.select(GET_BED);
    assert_contains(&project.run(&["check", SELECTION]).exits(1).shown(), reason);
    assert_contains(&project.run(&["init", "specs/api.yaml", "--name", "other"]).exits(1).stderr, reason);
    assert!(!project.path("selections/other.yaml").exists());
}

#[test]
fn file_that_is_no_document() {
    assert_refused("", "empty");
    assert_refused("<!doctype html><title>Swagger UI</title>", "web page");
    assert_refused(r#"{"openapi": "3.0.3", "paths": {"#, "not valid JSON");
    assert_refused("openapi: 3.0.3\npaths: [", "not valid YAML");
    assert_refused("name: a package", "not an OpenAPI document");
    assert_refused("openapi: 4.0.0", "4.0.0");
    assert_refused(b"\x89PNG\r\n\x1a\n\xff\xfe", "UTF-8");
}

/// Each `SLIP` can be made a fault of syntax that leaves the brackets paired.
const WITH_SLIPS: &str = r##"{"openapi": "3.0.3",
"servers": [{"url": "/" SLIP}],
"paths": {
  "/things": {"post": {"requestBody": {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Thing"} SLIP}}}}},
  "/unused": {"get": {"operationId": "unused", "tags": ["}]\"" SLIP]}}},
"components": {"schemas": {"Thing": {"properties": {"name": {"type": "string" SLIP}}}}}}"##;

fn slipping_on(line: usize) -> String {
    let each = |(number, text): (usize, &str)| text.replace("SLIP", if number + 1 == line { "," } else { "" }) + "\n";
    WITH_SLIPS.lines().enumerate().map(each).collect()
}

#[test]
fn slip_of_syntax_is_named_by_its_line_in_the_file() {
    for line in [2, 4, 5, 6] {
        assert_refused(slipping_on(line), &format!("at line {line} "));
    }
    for line in [4, 6] {
        let project = Project::new(&Api::start(), &slipping_on(line), MAKE);
        assert_contains(&project.run(&["serve", SELECTION]).exits(1).shown(), &format!("at line {line} "));
    }
}

#[tokio::test]
async fn server_steps_over_what_no_tool_uses() {
    let api = Api::start();
    let project = Project::new(&api, &slipping_on(5), MAKE);
    Agent::connect(&project).await.call("make", json!({"name": "rake"})).await.data();
    assert_eq!(api.take_one().json(), json!({"name": "rake"}));
}

const GET_NOTE: &str = "tools: {get_note: {operation: getNote, description: Read., other_inputs: expose}}";

/// A document with these paths from its second line on, after the route that `GET_NOTE` selects.
fn notes_and(paths: &str) -> String {
    let get = json!({"operationId": "getNote", "parameters": [{"name": "id", "in": "path", "required": true}]});
    format!("{{\"openapi\": \"3.1.0\", \"paths\": {{\"/notes/{{id}}\": {{\"get\": {get}}},\n{paths}}}}}")
}

#[test]
fn fault_that_would_hide_a_route_stops_every_command() {
    for (paths, cause) in [
        (r#""/notes/export": {"get": {}}, "/notes/export": {"post": {}}"#, "`/notes/export` is given twice"),
        (r#""/notes/export": {"get": {}, "get": {"summary": "All"}}"#, "`get` is given twice"),
        (r#""/notes/export": {"get": {}, "\ud83d": 1}"#, "not valid JSON"),
        (
            r#""/a": {"get": {"summary": "5" disk"}}, "/notes/export": {"get": {}}, "/b": {"get": {"summary": "3" disk"}}"#,
            "not valid JSON",
        ),
    ] {
        let project = Project::new(&Api::start(), &notes_and(paths), GET_NOTE);
        for command in ["check", "serve", "ops"] {
            let shown = project.run(&[command, SELECTION]).exits(1).shown();
            assert_contains(&shown, cause);
            assert_contains(&shown, "at line 2 ");
        }
    }
}

#[tokio::test]
async fn repeated_key_that_hides_no_route_is_no_obstacle() {
    for paths in [
        r#""/notes/export": {"get": {}}, "/notes/export": { "get": { } }"#,
        r#""/notes/export": {"get": {"summary": "All", "summary": "Each"}}"#,
    ] {
        let api = Api::start();
        let project = Project::new(&api, &notes_and(paths), GET_NOTE);
        project.run(&["check", SELECTION]).exits(0);
        Agent::connect(&project).await.call("get_note", json!({"id": "export"})).await.assert_refuses("id");
        api.assert_untouched();
    }
}

#[test]
fn reference_past_the_nesting_limit() {
    let deep = r#"{"a": "#.repeat(200) + "{}" + &"}".repeat(200);
    let far = json!({"$ref": format!("#/components/schemas/S1{}", "/a".repeat(200))});
    let project = Project::new(&Api::start(), &taking([far, json!("DEEP")]).replace(r#""DEEP""#, &deep), MAKE);
    assert_contains(&project.run(&["check", SELECTION]).exits(1).shown(), "deeper than 128 levels");
}

#[test]
fn document_past_the_size_limit() {
    let project = Project::empty();
    std::fs::File::create(project.path("large.yaml")).unwrap().set_len((64 << 20) + 1).unwrap();
    assert_contains(&project.run(&["init", "large.yaml"]).exits(1).stderr, "64 MiB");
}

#[test]
fn yaml_nested_past_the_limit() {
    assert_refused(format!("{GARDEN}x-deep: {}{}", "[".repeat(200), "]".repeat(200)), "deep");
}

#[test]
fn json_nested_past_the_limit() {
    let deep = r#"{"items": "#.repeat(50_000) + "{}" + &"}".repeat(50_000);
    let project = Project::new(&Api::start(), &taking([json!("DEEP")]).replace(r#""DEEP""#, &deep), MAKE);
    assert_contains(&project.run(&["check", SELECTION]).exits(1).shown(), "nested deeper");
}

#[test]
fn aliases_that_expand_past_the_limit() {
    let level = |level: usize| format!("x-{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 10].join(", "));
    let levels: String = (1..12).map(level).collect();
    assert_refused(format!("{GARDEN}x-0: &a0 laugh\n{levels}"), "alias");
}

#[track_caller]
fn assert_is_loop(link: fn(Value) -> Value) {
    let project = Project::new(&Api::start(), &taking([link(reference(1)), link(reference(0))]), MAKE);
    assert_contains(&project.run(&["check", SELECTION]).exits(1).shown(), "loop");
}

#[test]
fn loop_of_references() {
    assert_is_loop(|next| next);
}

#[test]
fn loop_of_all_of_that_describes_nothing() {
    assert_is_loop(|next| json!({"allOf": [next]}));
}

#[test]
fn very_long_chain_of_schemas_does_not_overflow_the_stack() {
    let link = |index: usize| json!({"type": "object", "properties": {"next": reference(index + 1)}});
    let project = Project::new(&Api::start(), &taking((0..5_000).map(link).chain([json!({})])), MAKE);
    assert_eq!(project.run(&["ops", SELECTION, "--json"]).exits(0).json()[0]["operation"], "POST /things");
}

#[tokio::test]
async fn schema_that_explodes_when_inlined_has_a_small_definition_and_is_still_enforced() {
    let fields = |index: usize| Value::from_iter((0..10).map(|key| (format!("k{key}"), reference(index + 1))));
    let level = |index| json!({"type": "object", "properties": fields(index)});
    let api = Api::start();
    let project = Project::new(&api, &taking((0..10).map(level).chain([json!({"type": "integer"})])), MAKE);
    let agent = Agent::connect(&project).await;
    assert!(agent.tool("make").to_string().len() < 100_000);

    let nested = |leaf: Value| (0..10).fold(leaf, |inner, _| json!({"k3": inner}));
    agent.call("make", nested(json!("one"))).await.assert_refuses("k3");
    agent.call("make", nested(json!(1))).await.data();
    assert_eq!(api.take_one().json(), nested(json!(1)));
}

#[test]
fn broken_operation_is_no_obstacle_until_it_is_selected() {
    let broken =
        "paths:\n  /ponds: {get: {operationId: listPonds, parameters: [{$ref: '#/gone'}]}, put: 7}\n  /odd: []\n";
    let project = Project::new(&Api::start(), &GARDEN.replace("paths:\n", broken), GET_BED);
    project.run(&["check", SELECTION, "--deny-warnings"]).exits(0);
    let operations = project.run(&["ops", SELECTION, "listPonds", "--json"]).exits(0).json();
    assert_contains(operations[0]["unsupported"].as_str().unwrap(), "#/gone");
    assert_contains(&project.run(&["add", SELECTION, "listPonds"]).exits(1).stderr, "#/gone");

    project.edit(SELECTION, "getBed", "listPonds");
    insta::assert_snapshot!(project.run(&["check", SELECTION]).exits(1).shown());
}

#[tokio::test]
async fn answer_whose_schema_cannot_be_read_is_warned_of_and_still_served() {
    for (owner, output, fault) in [
        (json!({"$ref": "#/gone"}), "{}", Some("#/gone")),
        (json!({"type": "person"}), "{}", Some("`person` is not a JSON type")),
        (json!({"type": "string", "pattern": "("}), "{strict: true}", Some("`(` is not a regular expression")),
        (json!({"type": "string", "pattern": "("}), "{}", None),
    ] {
        let answer = json!({"content": {"application/json": {"schema": {"properties": {"owner": owner}}}}});
        let document = json!({"openapi": "3.1.0", "paths": {"/pond": {"get": {"responses": {"200": answer}}}}});
        let tool = format!("tools: {{get_pond: {{operation: GET /pond, description: D., output: {output}}}}}");
        let api = Api::start();
        api.answer(Answer::json(json!({"owner": "Ada"})));
        let project = Project::new(&api, &document.to_string(), &tool);
        let shown = project.run(&["check", SELECTION]).exits(0).shown();
        assert_eq!(shown.contains("warning[unchecked-answer]"), fault.is_some(), "{shown}");
        fault.iter().for_each(|fault| assert_contains(&shown, fault));
        assert_eq!(Agent::connect(&project).await.call("get_pond", json!({})).await.data()["owner"], "Ada");
    }
}

#[test]
fn no_reference_leads_out_of_the_pinned_bytes() {
    let api = Api::start();
    for outside in ["beside.json".to_owned(), format!("{}/beside.json", api.url())] {
        let project = Project::new(&api, &taking([json!({"$ref": outside})]), MAKE);
        project.write("specs/beside.json", r#"{"type": "object"}"#);
        assert_contains(&project.run(&["check", SELECTION]).exits(1).shown(), "out of the pinned file");
    }
    api.assert_untouched();
}

#[test]
fn yaml_words_keep_their_meaning() {
    let document = GARDEN.replace("[clay, sand]", "[no, Off, y, 007, 1_000, 2026-03-01]").replace("'200':", "200:");
    let project =
        Project::new(&Api::start(), &document, "tools: {t: {operation: listBeds, description: D., input: {soil: }}}");
    let tool = &project.run(&["tools", SELECTION, "--json"]).exits(0).json()[0];
    assert_eq!(
        tool["inputSchema"]["properties"]["soil"]["enum"],
        json!(["no", "Off", "y", "007", "1_000", "2026-03-01"])
    );
    assert_contains(&tool["outputSchema"].to_string(), "label");
}

#[test]
fn every_spelling_of_a_document_gives_the_same_tools() {
    let project = Project::new(&Api::start(), GARDEN, GET_BED);
    let expected = project.run(&["tools", SELECTION, "--json"]).exits(0).json();
    let json = yaml(GARDEN).to_string();
    let spellings = [
        format!("\u{feff}{json}"),
        json.replace("3.0.3", "3.1.1"),
        json.replace("3.0.3", "3.2.0"),
        format!("%YAML 1.2\n---\n{GARDEN}...\n"),
        format!("{{openapi: 3.0.3,{}", json.split_once(',').unwrap().1),
    ];
    for document in spellings {
        project.write("specs/api.yaml", document);
        project.select(GET_BED);
        assert_eq!(project.run(&["tools", SELECTION, "--json"]).exits(0).json(), expected);
    }
}

#[test]
fn documents_text_cannot_drive_the_terminal() {
    let document = GARDEN.replace("Dig a new bed", r#""Dig\e[2J\e]0;title\a a bed""#);
    let listing = Project::new(&Api::start(), &document, "").run(&["ops", SELECTION]).exits(0).stdout;
    assert_contains(&listing, "createBed");
    assert_lacks(&listing, "\x1b");
}
