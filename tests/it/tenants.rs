//! Two tenants on one server, in front of the demo shop, which trusts whoever calls it.

use serde_json::{Value, json};

use crate::support::{Agent, Api, Issuer, Project, SELECTION, Way, assert_contains, column, eventually, http_client};

async fn tenants(shop: &Api, way: Way) -> [Agent; 3] {
    let issuer = Issuer::start();
    let server = issuer.server(&Project::shop(shop), &[]).await;
    let agent = |sub, tenant: Option<&str>| {
        issuer.agent(way, &server, json!({"sub": sub, "tenant": tenant, "scope": "refunds:write"}))
    };
    [agent("ann", Some("acme")).await, agent("cho", Some("globex")).await, agent("eve", None).await]
}

#[tokio::test]
async fn each_pages_through_its_own_orders_only() {
    let shop = Api::shop();
    let [acme, globex, _] = tenants(&shop, Way::Http).await;
    for (agent, other, tenant, newest) in [(&acme, &globex, "acme", 29), (&globex, &acme, "globex", 30)] {
        let first = agent.call("list_orders", json!({"limit": 10})).await;
        let next = json!({"cursor": first.envelope["next_cursor"]});
        other.call("list_orders", next.clone()).await.assert_refuses("cursor");
        let rest = agent.call("list_orders", next).await;
        let ids = [column(first.data(), "id"), column(rest.data(), "id")].concat();
        assert_eq!(ids, Vec::from_iter((0..15).map(|back| format!("ord_{}", newest - 2 * back))));
        assert_eq!(Vec::from_iter(shop.take().iter().map(|request| request.header("x-tenant"))), [Some(tenant); 2]);
    }
}

#[tokio::test]
async fn the_others_order_is_neither_read_nor_written_and_looks_like_a_missing_one() {
    for way in [Way::Http, Way::HttpHandshake] {
        let shop = Api::shop();
        let [acme, globex, _] = tenants(&shop, way).await;
        for (tool, amount) in [("get_order", None), ("refund_order", Some(20))] {
            let arguments = |id| {
                let mut arguments = json!({"order_id": id});
                amount.inspect(|amount| arguments["amount_usd"] = json!(amount));
                arguments
            };
            let (foreign, missing) =
                (acme.call(tool, arguments("ord_2")).await, acme.call(tool, arguments("ord_99")).await);
            assert_eq!(foreign.code(), "not_found");
            assert_eq!(foreign.without_ids(), missing.without_ids());
            assert_eq!(shop.take_lines(), ["GET /orders/ord_2", "GET /orders/ord_99"]);

            globex.call(tool, arguments("ord_2")).await.data();
            let last = shop.take().pop().unwrap();
            assert_eq!((last.method == "POST", last.header("x-tenant")), (amount.is_some(), Some("globex")));
        }
    }
}

#[tokio::test]
async fn caller_with_no_tenant_reaches_nothing() {
    let shop = Api::shop();
    let [.., nobody] = tenants(&shop, Way::Http).await;
    let refund = json!({"order_id": "ord_1", "amount_usd": 1});
    for (tool, arguments) in
        [("list_orders", json!({})), ("get_order", json!({"order_id": "ord_1"})), ("refund_order", refund)]
    {
        assert_eq!(nobody.call(tool, arguments).await.code(), "policy_denied");
    }
    shop.assert_untouched();
}

#[tokio::test]
async fn claim_that_is_no_tenant_is_never_sent() {
    let (shop, issuer) = (Api::shop(), Issuer::start());
    let server = issuer.server(&Project::shop(&shop), &[]).await;
    for tenant in [json!(""), json!(" "), json!([]), json!(["acme", "globex"]), json!({}), json!("acme\r\nX-Admin: 1")]
    {
        let agent = issuer.agent(Way::Http, &server, json!({"tenant": tenant})).await;
        agent.call("list_orders", json!({})).await.envelope.get("error").unwrap_or_else(|| panic!("{tenant} passed"));
        shop.assert_untouched();
    }
}

#[tokio::test]
async fn local_caller_is_told_what_it_lacks_and_read_only_hides_the_writes() {
    let shop = Api::shop();
    let project = Project::shop(&shop);
    assert_contains(&Agent::connect(&project).await.log(), "--claim tenant=");

    let flags = ["--claim", "tenant=globex", "--scope", "refunds:write", "--read-only"];
    let agent = Agent::connect_by(Way::Stdio, &project, &flags).await;
    assert_eq!(agent.tool_names(), ["list_orders", "get_order"]);
    agent.try_call("refund_order", json!({"order_id": "ord_2", "amount_usd": 1})).await.unwrap_err();
    shop.assert_untouched();
    assert_eq!(agent.call("list_orders", json!({"limit": 1})).await.data()[0]["id"], Value::from("ord_30"));
}

#[test]
fn demo_shows_both_tenants() {
    let tour = Project::empty().run(&["demo"]).exits(0).stdout;
    ["acme", "globex", "not_found"].iter().for_each(|part| assert_contains(&tour, part));
}

#[tokio::test]
async fn session_is_not_found_by_its_own_subject_under_another_tenant() {
    let (shop, issuer) = (Api::shop(), Issuer::start());
    let project = Project::shop(&shop);
    let server = issuer.server(&project, &[]).await;
    let bearer = |tenant| format!("Bearer {}", issuer.token(json!({"sub": "ann", "tenant": tenant})));
    let session = server.open_session(&[("authorization", &bearer("acme"))]).await;
    // A session outlives an edit of the claims that are read.
    project.edit(SELECTION, "header.X-Tenant: caller.claims.tenant", "header.X-Tenant: caller.claims.org");
    server.signal("HUP");
    eventually("the reload", || server.log().contains("reloaded").then_some(())).await;
    for (tenant, status) in [("globex", 404), ("acme", 200)] {
        let stream = http_client().get(&server.url).header("accept", "text/event-stream");
        let stream = stream.header("mcp-session-id", &session).header("authorization", bearer(tenant));
        assert_eq!(stream.send().await.unwrap().status(), status, "{tenant}");
    }
}
