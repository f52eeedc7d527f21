//! `strait test` passes on a sound selection, and is shown to fail without each protection.

use serde_json::Value;

use crate::support::{Api, Project, SELECTION, assert_contains, checked_in, column};

const SEQUENCES: &str = "
- name: a repeated refund is paid once
  tool: refund_order
  scopes: ['refunds:write']
  calls:
    - {args: {order_id: ord_1, amount_usd: 20}, sends: {method: POST}}
    - {args: {order_id: ord_1, amount_usd: 20}, replayed: true}
- name: a refund past the day's limit
  tool: refund_order
  scopes: ['refunds:write']
  confirm: accept
  calls:
    - {args: {order_id: ord_1, amount_usd: 500}, sends: {method: POST}}
    - {args: {order_id: ord_3, amount_usd: 500}, sends: {method: POST}}
    - {args: {order_id: ord_5, amount_usd: 1}, error: policy_denied}
";

fn test(edits: &[(&str, &str)], status: i32) -> (Project, Value) {
    let api = Api::start();
    let project = Project::shop(&api);
    project.write("mcp-fixtures/api.yaml", checked_in("mcp-fixtures/shop.yaml") + SEQUENCES);
    edits.iter().for_each(|(old, new)| project.edit(SELECTION, old, new));
    let results = project.run(&["test", SELECTION, "--json", "--junit", "results.xml"]).exits(status).json();
    api.assert_untouched();
    (project, results["cases"].clone())
}

#[test]
fn demo_passes_a_case_of_each_kind() {
    let (project, cases) = test(&[], 0);
    let passed: Value = cases.as_array().unwrap().iter().filter(|case| case["verdict"] == "passed").cloned().collect();
    let kinds =
        "example boundary unknown missing ill hostile scope tenant confirm repeat cancel time throttl page oversize";
    kinds.split(' ').for_each(|kind| assert_contains(&column(&passed, "kind").join(" "), kind));
    assert_contains(&project.read("results.xml"), r#"failures="0""#);
}

#[test]
fn fixture_fails_without_its_protection() {
    for (fixture, old, new) in [
        (
            "orders come newest first",
            "  bind:\n    header.X-Tenant: caller.claims.tenant",
            "  fixed: {header.X-Tenant: any}",
        ),
        ("orders come newest first", "query.sort: -created", "query.sort: created"),
        ("without the customer's address", "lines.sku,", "lines.sku, customer.email,"),
        ("another tenant's order", "      keep_if: item.tenant_id == caller.claims.tenant\n      #", "      #"),
        (
            "another tenant's user",
            "    output:\n      keep_if: item.tenant_id == caller.claims.tenant\n\nprotect",
            "\nprotect",
        ),
        ("above the selection's limit", ", maximum: 500", ""),
        ("above the order's total", "<= order.total_usd", "<= order.total_usd * 2.0"),
        ("a card number", "protect:\n  - name: card_number", ""),
        ("need their scope", r#"["refunds:write"]"#, "[]"),
        ("a large refund", "confirm: args.amount_usd > 100", ""),
        ("past the day's limit", "1000/day", "9000/day"),
        ("is paid once", "{header: Idempotency-Key}", "{header: Idempotency-Key, window: 1ms}"),
    ] {
        let (project, cases) = test(&[(old, new)], 1);
        let failed = cases.as_array().unwrap().iter().filter(|case| case["verdict"] == "failed");
        assert_contains(&column(&failed.cloned().collect(), "name").join("\n"), fixture);
        assert_contains(&project.read("results.xml"), "<failure");
    }
}

#[test]
fn misspelt_expectation_is_an_error_and_not_a_pass() {
    let project = Project::shop(&Api::start());
    project.write("cases.yaml", "- {name: typo, tool: get_order, args: {order_id: o}, eror: not_found}");
    assert_contains(&project.run(&["test", SELECTION, "cases.yaml"]).exits(1).stderr, "eror");
}
