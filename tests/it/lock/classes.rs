//! The class that `diff` gives an edit, and what `--fail-on` and `lock` make of it.

use super::{DOCUMENT, Draft, LOCK};
use crate::support::{SELECTION, assert_contains, assert_lacks, sha256};

const FREED: &str = "are no longer recognised, so a repeat is sent again";
const RESET: &str = "spending starts from zero";

/// A selection that was locked after the first edits, and then given the second.
fn after(first: &str, second: &str) -> Draft {
    Draft::new().edited(first).locked().edited(second)
}

#[test]
fn another_destination_or_credential_is_a_change_of_authority() {
    for (first, second) in [
        ("upstream.auth: {bearer: {file: /secrets/reader/token}}", "upstream.auth.bearer.file: /secrets/admin/token"),
        ("upstream.tls.certificate: /reader/me.pem", "upstream.tls.certificate: /admin/me.pem"),
        ("{}", "spec.url: https://elsewhere.example.com/api.json"),
        ("spec.url: https://example.com/api.json?ref=main", "spec.url: https://example.com/api.json?ref=mine"),
        ("spec.url: https://example.com/api.json", "spec.auth: {bearer: {env: ADMIN_TOKEN}}"),
    ] {
        let draft = after(first, second);
        draft.assert_change("* authority", "");
        draft.project.run(&["check", SELECTION, "--locked"]).exits(1);
    }
}

#[test]
fn fixed_object_with_a_variable_is_locked_whole() {
    let fixed = |team: &str| format!("upstream.fixed: {{body.origin: {{zone: '${{ZONE:-eu}}', team: {team}}}}}");
    after(&fixed("red"), &fixed("blue")).assert_change("change_thing authority", "blue");
}

#[test]
fn hiding_an_argument_or_silencing_a_lint_is_a_change_of_authority() {
    let draft = after("{}", "tools.change_thing.input.note.sensitive: true");
    assert_eq!(draft.changes(), [r#"change_thing authority: masking in the audit log of "note" is new"#]);
    let draft = after("{}", "tools.change_thing.waive.vague-name: Known.");
    assert_eq!(draft.changes(), [r#"change_thing authority: the waiver of `vague-name` is new: "Known.""#]);
    after("{}", "tools.change_thing.waive: {}").assert_change("change_thing compatible", "free-form-write");
}

#[test]
fn rule_that_loses_its_argument_is_a_change_of_authority() {
    let rule = r#"
        allow: [{if: '!has(args.repo) || args.repo != "payroll"'}]
        tools.scan_things: {operation: list, description: Scan one repository., input: {repo: {}}}"#;
    let renamed = after(rule, "tools.list_gadgets.input: {project: {from: query.repo}}");
    renamed.assert_change(
        "list_gadgets authority",
        "is now void for `repo`: it reads `args.repo`, which is now called `project`",
    );
    let dropped = after(rule, "tools.list_gadgets.input: {}");
    dropped.assert_change(
        "list_gadgets authority",
        "is now void for `repo`: it reads `args.repo`, which the tool no longer takes",
    );
    let narrowed = after(rule, "tools.list_gadgets.input.repo.maxLength: 9");
    assert_lacks(&narrowed.changes().join("\n"), "void");
}

#[test]
fn edit_that_frees_a_tools_stored_writes_is_breaking_and_says_so() {
    for (first, second) in [
        ("{}", "tools.change_thing: null"),
        ("{}", "tools.change_thing.enabled: false"),
        ("{}", "tools.change_thing.operation: changeOther"),
        ("{}", "tools.change_thing.url: https://other.example.com"),
        ("{}", "tools.change_thing.fixed: {query.force: true}"),
        ("tools.change_thing.fixed: {query.force: true}", "tools.change_thing.fixed: {query.force: false}"),
        ("upstream.fixed: {header.X-Mode: fast}", "upstream.fixed: {header.X-Mode: slow}"),
        ("upstream.fixed: {header.X-Mode: fast}", "upstream.fixed: null"),
        ("{}", "tools.change_thing.input.note.default: a"),
        ("tools.change_thing.input.note.default: a", "tools.change_thing.input.note.default: b"),
        ("tools.change_thing.input.note.default: a", "tools.change_thing.input.note.default: null"),
        ("{}", "tools.change_thing.input.note: null"),
        ("{}", "{tools.change_thing.input.note: null, tools.change_thing.input.why: {from: body.note}}"),
        ("tools.change_thing.input.loose.type: integer", "tools.change_thing.input.loose.type: null"),
        ("{}", "tools.change_thing.idempotency.window: 1m"),
        ("{}", "{tools.change_thing.risk: read_only, tools.change_thing.spend: null}"),
    ] {
        after(first, second).assert_change("change_thing breaking", &format!("stored writes of this tool {FREED}"));
    }
    after("{}", "tools.change_thing: null").assert_change("change_thing breaking", RESET);
}

#[test]
fn taking_text_at_any_depth_of_an_argument_is_breaking() {
    for shape in [
        "{type: array, items: {type: TYPE}}",
        "{type: object, properties: {size: {type: TYPE}}}",
        "{type: object, additionalProperties: {type: TYPE}}",
        "{type: array, items: {type: object, properties: {size: {type: TYPE}}}}",
    ] {
        let with_type = |draft: Draft, types: &str| {
            let document = DOCUMENT.replace("{type: [string, integer]}", &shape.replace("TYPE", types));
            draft.project.write("specs/api.yaml", &document);
            draft.edited(&format!("spec.sha256: '{}'", sha256(&document)))
        };
        let draft = with_type(with_type(Draft::new(), "integer").locked(), "[integer, string]");
        let sentence = format!("text given for `loose` is read in another way: stored writes of this tool {FREED}");
        draft.assert_change("change_thing breaking", &sentence);
        assert_lacks(&with_type(draft, "[integer, boolean]").changes().join("\n"), FREED);
    }
}

#[test]
fn lock_notes_a_breaking_change_to_the_whole_selection_and_is_written() {
    let project = after("{}", "upstream.url: https://other.example.com").project;
    let note = "note: a breaking change to the whole selection: `upstream.url` changed";
    assert_contains(&project.run(&["lock", SELECTION, "--deny-warnings"]).exits(0).stderr, note);
    assert_contains(&project.read(LOCK), "other.example.com");
    assert_lacks(&project.run(&["lock", SELECTION]).exits(0).stderr, "note");
}

#[test]
fn another_upstream_or_holder_is_breaking_only_where_there_are_writes() {
    for (first, second) in [
        ("{}", "upstream.url: https://other.example.com"),
        ("{}", "upstream.auth: {bearer: {env: TOKEN}}"),
        ("upstream.auth: {bearer: {env: TOKEN}}", "upstream.auth.bearer.env: OTHER"),
        ("upstream.auth: {bearer: {file: a}}", "upstream.auth.bearer.file: b"),
        ("upstream.auth: {basic: {username: ann, password: {env: P}}}", "upstream.auth.basic.username: bo"),
    ] {
        let draft = after(first, second);
        draft.assert_change("* breaking", FREED);
        draft.assert_change("* breaking", RESET);
        draft.assert_change("* authority", "`upstream.");
        let reads_only = Draft::new().edited("tools.change_thing: null").edited(first).locked().edited(second);
        assert_lacks(&reads_only.changes().join("\n"), "breaking");
    }
}

#[test]
fn edit_that_frees_nothing_is_not_breaking() {
    for (first, second) in [
        ("upstream.auth: {basic: {username: ann, password: {env: P}}}", "upstream.auth.basic.password.env: Q"),
        ("upstream.fixed: {header.X-Api-Key: one}", "upstream.fixed: {header.X-Api-Key: two}"),
        ("upstream.fixed: {header.X-Api-Key: '${ONE}'}", "upstream.fixed: {header.X-Api-Key: '${TWO}'}"),
        ("{}", "tools.change_thing.bind: {header.X-Team: caller.claims.team}"),
        ("{}", "tools.change_thing.input.force: {}"),
        ("{}", "tools.list_gadgets.fixed: {query.take: 5}"),
    ] {
        let changes = after(first, second).changes().join("\n");
        assert_contains(&changes, "authority");
        assert_lacks(&changes, "breaking");
    }
}

#[test]
fn fail_on_exits_1_for_a_named_class_and_still_prints_the_diff() {
    let draft = Draft::new().locked();
    draft.project.run(&["diff", SELECTION, "--fail-on", "authority"]).exits(0);
    let project = draft.edited("tools.list_gadgets.input.repo.maxLength: 60").project;
    project.run(&["diff", SELECTION, "--fail-on", "breaking", "--fail-on", "wording"]).exits(0);
    for format in ["text", "md", "json"] {
        let plain = project.run(&["diff", SELECTION, "--format", format]).exits(0);
        let flags = ["--fail-on", "breaking", "--fail-on", "authority"];
        let failed = project.run(&[&["diff", SELECTION, "--format", format][..], &flags].concat()).exits(1);
        assert_eq!(failed.stdout, plain.stdout);
        assert_contains(&failed.stderr, "1 authority change");
    }
    project.run(&["diff", SELECTION, "--fail-on", "anything"]).exits(2);
}

#[test]
fn lock_warns_of_new_authority_without_a_minor_version() {
    let wider = "tools.list_gadgets.input.repo.maxLength: 60";
    let project = after("{}", wider).project;
    let before = project.read(LOCK);
    let warning = "warning: list_gadgets has a change of authority, and needs `version: 1.1.0`";
    assert_contains(&project.run(&["lock", SELECTION, "--deny-warnings"]).exits(1).stderr, warning);
    assert_eq!(project.read(LOCK), before);
    assert_contains(&project.run(&["lock", SELECTION]).exits(0).stderr, warning);
    project.run(&["check", SELECTION, "--locked"]).exits(0);

    let announced = after("{}", wider).edited("tools.list_gadgets.version: 1.1.0");
    assert_lacks(&announced.project.run(&["lock", SELECTION, "--deny-warnings"]).exits(0).stderr, "warning");
}
