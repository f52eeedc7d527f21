//! `strait init`: pinning a document from a file or a URL.

use serde_json::{Value, json};

use crate::support::{Answer, Api, GARDEN, Project, SELECTION, assert_contains, assert_lacks, column, sha256, yaml};

fn selection(project: &Project) -> Value {
    yaml(&project.read(SELECTION))
}

fn pinned(project: &Project) -> String {
    project.read(&format!("selections/{}", selection(project)["spec"]["path"].as_str().unwrap()))
}

/// An API that also serves these files, by their paths.
fn publishing(files: &[(&str, &str)]) -> Api {
    let files: Vec<_> =
        files.iter().map(|(path, text)| (path.to_string(), Answer::bytes("text/yaml", *text))).collect();
    let api = Api::start();
    api.script(move |request| match files.iter().find(|(path, _)| path == request.path()) {
        Some((_, file)) => file.clone(),
        None => Answer::json(json!({})),
    });
    api
}

/// Adds `getBed`, calls it, and returns the target that the API saw.
fn first_call(project: &Project, api: &Api) -> String {
    api.take();
    project.run(&["add", SELECTION, "getBed"]).exits(0);
    project.run(&["call", SELECTION, "get_bed", r#"{"id": "b1"}"#]).exits(0);
    api.take_one().target
}

#[test]
fn file_is_pinned_byte_for_byte_with_no_tools() {
    let (api, project) = (Api::start(), Project::empty());
    let document = format!("\u{feff}{}", GARDEN.replace('\n', "\r\n"));
    project.write("downloads/garden.yaml", &document);
    project.run(&["init", "downloads/garden.yaml", "--name", "api", "--url", &format!("{}/v3", api.url())]).exits(0);

    assert_eq!(pinned(&project), document);
    assert_eq!(selection(&project)["spec"]["sha256"], sha256(&document));
    assert_eq!(project.run(&["tools", SELECTION, "--json"]).exits(0).json(), json!([]));
    assert_eq!(first_call(&project, &api), "/v3/beds/b1");
}

#[test]
fn json_with_a_byte_order_mark_is_pinned_as_json() {
    let (project, document) = (Project::empty(), "\u{feff}{\"openapi\": \"3.1.0\", \"paths\": {}}");
    project.write("download", document);
    project.run(&["init", "download", "--name", "api"]).exits(0);
    assert_eq!(project.read("specs/api.json"), document);
}

#[test]
fn name_comes_from_the_title_and_nothing_is_overwritten() {
    let project = Project::empty();
    project.write("openapi.yaml", GARDEN);
    project.run(&["init", "openapi.yaml"]).exits(0);
    project.run(&["check", "selections/garden.yaml"]).exits(0);

    project.write("selections/garden.yaml", "# Mine.\n");
    project.write("openapi.yaml", GARDEN.replace("small", "large"));
    assert_contains(&project.run(&["init", "openapi.yaml"]).exits(1).stderr, "selections/garden.yaml");
    assert_eq!(project.read("selections/garden.yaml"), "# Mine.\n");
    assert_eq!(project.read("specs/garden.yaml"), GARDEN);
}

#[test]
fn base_url_comes_from_the_document_and_from_where_it_was() {
    let swagger = "swagger: '2.0'
basePath: /api/v1
paths:
  /beds/{id}:
    get: {operationId: getBed, parameters: [{name: id, in: path, required: true, type: string}]}";
    let with_variable = "servers: [{url: '/{stage}', variables: {stage: {default: live}}}]";
    let documents = [
        (GARDEN.to_owned(), "/beds/b1"),
        (format!("{GARDEN}servers: [{{url: v2}}]"), "/docs/v2/beds/b1"),
        (format!("{GARDEN}{with_variable}"), "/live/beds/b1"),
        (swagger.to_owned(), "/api/v1/beds/b1"),
    ];
    for (document, target) in documents {
        let (api, project) = (publishing(&[("/docs/openapi", &document)]), Project::empty());
        let url = format!("{}/docs/openapi", api.url());
        project.run(&["init", &url, "--name", "api"]).exits(0);
        assert_eq!(pinned(&project), document);
        assert_eq!(selection(&project)["spec"]["url"], url);
        assert_eq!(first_call(&project, &api), target);
    }
}

#[test]
fn auth_is_drafted_from_the_security_schemes() {
    let schemes = [
        ("{type: http, scheme: bearer}", "/bearer/env", "API_TOKEN"),
        ("{type: apiKey, in: header, name: X-Key}", "/api_key/in", "header.X-Key"),
        ("{type: http, scheme: basic}", "/basic/password/env", "API_PASSWORD"),
    ];
    for (scheme, pointer, expected) in schemes {
        let project = Project::empty();
        project
            .write("openapi.yaml", format!("{GARDEN}  securitySchemes: {{main: {scheme}}}\nsecurity: [{{main: []}}]"));
        project.run(&["init", "openapi.yaml", "--name", "api"]).exits(0);
        assert_eq!(selection(&project)["upstream"]["auth"].pointer(pointer), Some(&json!(expected)), "{scheme}");
        project.run(&["check", SELECTION]).exits(0);
    }
}

#[test]
fn document_behind_a_credential() {
    let api = Api::start();
    api.script(|request| match request.header("authorization") {
        Some("Bearer hunter2") => Answer::bytes("text/yaml", GARDEN),
        _ => Answer::empty(401),
    });
    let project = Project::empty().env("DOCS_TOKEN", "hunter2");
    let url = format!("{}/openapi.yaml", api.url());
    assert_contains(&project.run(&["init", &url, "--name", "api"]).exits(1).stderr, "--bearer-env");

    let shown = project.run(&["init", &url, "--name", "api", "--bearer-env", "DOCS_TOKEN"]).exits(0).shown();
    assert_eq!(selection(&project)["spec"]["auth"], json!({"bearer": {"env": "DOCS_TOKEN"}}));
    assert_lacks(&(shown + &project.read(SELECTION)), "hunter2");
}

#[test]
fn credential_does_not_follow_a_redirect_to_another_origin() {
    let (api, other) = (Api::start(), publishing(&[("/openapi.yaml", GARDEN)]));
    api.answer(Answer::empty(302).header("location", &format!("{}/openapi.yaml", other.url())));
    let project = Project::empty().env("DOCS_TOKEN", "hunter2");
    project.run(&["init", &api.url(), "--name", "api", "--bearer-env", "DOCS_TOKEN"]).exits(0);
    assert_eq!(api.take_one().header("authorization"), Some("Bearer hunter2"));
    assert_eq!(other.take_one().header("authorization"), None);
}

#[test]
fn failed_download_leaves_nothing_behind() {
    let (api, project) = (Api::start(), Project::empty());
    let answers = [
        (Answer::empty(404), "404"),
        (Answer::bytes("text/html", "<!doctype html><title>Docs</title>"), "web page"),
        (Answer::bytes("text/yaml", GARDEN).cut_short(), "cannot fetch"),
    ];
    for (answer, reason) in answers {
        api.answer(answer);
        assert_contains(&project.run(&["init", &api.url()]).exits(1).stderr, reason);
        assert_eq!(project.folder().read_dir().unwrap().count(), 0);
    }
}

/// References to a whole path item, into a sibling folder, back to the first file, and in a circle.
const SEVERAL_FILES: [(&str, &str); 3] = [
    (
        "/api/openapi.yaml",
        "openapi: 3.0.3
paths: {/beds: {$ref: paths/beds.yaml}}
components: {schemas: {Rows: {type: integer, maximum: 9}}}",
    ),
    (
        "/api/paths/beds.yaml",
        "post:
  operationId: createBed
  requestBody: {required: true, content: {application/json: {schema: {$ref: '../schemas/bed.json#/Bed'}}}}",
    ),
    (
        "/api/schemas/bed.json",
        r##"{"Bed": {"type": "object", "required": ["rows"], "properties": {
            "rows": {"$ref": "../openapi.yaml#/components/schemas/Rows"}, "next": {"$ref": "#/Bed"}}}}"##,
    ),
];

fn assert_gathered(project: &Project, api: &Api) {
    assert_eq!(project.path("specs").read_dir().unwrap().count(), 1);
    api.take();
    project.run(&["add", SELECTION, "createBed"]).exits(0);
    project.run(&["call", SELECTION, "create_bed", r#"{"rows": 10}"#]).exits(1);
    project.run(&["call", SELECTION, "create_bed", r#"{"rows": 9}"#]).exits(0);
    assert_eq!(api.take_one().json(), json!({"rows": 9}));
}

#[test]
fn files_of_a_folder_are_gathered_into_one() {
    let (api, project) = (Api::start(), Project::empty());
    SEVERAL_FILES.iter().for_each(|(path, text)| project.write(&path[1..], text));
    project.run(&["init", "api/openapi.yaml", "--name", "api", "--url", &api.url()]).exits(0);
    std::fs::remove_dir_all(project.path("api")).unwrap();
    assert_gathered(&project, &api);
}

#[test]
fn files_of_an_origin_are_gathered_into_one() {
    let (api, project) = (publishing(&SEVERAL_FILES), Project::empty());
    project.run(&["init", &format!("{}/api/openapi.yaml", api.url()), "--name", "api"]).exits(0);
    assert_eq!(Vec::from_iter(api.take().iter().map(|request| request.path())), SEVERAL_FILES.map(|(path, _)| path));
    assert_gathered(&project, &api);
}

const PRIVATE: &str = "{name: private_word, in: query, schema: {type: string}}";

fn referring_to(reference: &str) -> String {
    format!("openapi: 3.0.3\npaths: {{/beds: {{get: {{parameters: [{{$ref: '{reference}'}}]}}}}}}")
}

/// The reference was left alone: the document is pinned, and its operation says why it cannot be a tool.
#[track_caller]
fn assert_not_gathered(project: &Project) {
    assert_lacks(&pinned(project), "private_word");
    let operations = project.run(&["ops", SELECTION, "--json"]).exits(0).json();
    assert_contains(column(&operations, "unsupported")[0], "$ref");
}

#[test]
fn local_document_cannot_gather_from_outside_its_tree() {
    let (elsewhere, site) = (Project::empty(), publishing(&[("/private.yaml", PRIVATE)]));
    elsewhere.write("private.yaml", PRIVATE);
    let private = elsewhere.path("private.yaml");
    let climbing = format!("../../{}/private.yaml", elsewhere.folder().file_name().unwrap().display());
    for reference in [&climbing, private.to_str().unwrap(), "link.yaml", &format!("{}/private.yaml", site.url())] {
        let project = Project::empty();
        project.write("api/openapi.yaml", referring_to(reference));
        std::os::unix::fs::symlink(&private, project.path("api/link.yaml")).unwrap();
        project.run(&["init", "api/openapi.yaml", "--name", "api"]).exits(0);
        assert_not_gathered(&project);
    }
    site.assert_untouched();
}

#[test]
fn remote_document_cannot_gather_from_a_file_or_another_origin() {
    let other = publishing(&[("/private.yaml", PRIVATE)]);
    for reference in ["file://FOLDER/private.yaml", "OTHER/private.yaml", "moved.yaml"] {
        let project = Project::empty();
        project.write("private.yaml", PRIVATE);
        let reference = reference.replace("FOLDER", project.folder().to_str().unwrap()).replace("OTHER", &other.url());
        let api = publishing(&[("/openapi.yaml", &referring_to(&reference))]);
        let moved = Answer::empty(302).header("location", &format!("{}/private.yaml", other.url()));
        api.alter("GET /moved.yaml", move |_| moved.clone());
        project.run(&["init", &format!("{}/openapi.yaml", api.url()), "--name", "api"]).exits(0);
        other.assert_untouched();
        assert_not_gathered(&project);
    }
}
