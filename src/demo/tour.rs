//! A short tour of the shop's tools. Every line that it shows is what a real MCP client got.

use rmcp::{RoleClient, ServiceExt, model::CallToolRequestParams, service::RunningService};
use serde_json::{Value, json};

use super::Shop;
use crate::{contract::Caller, mcp};

type Say<'s> = &'s mut dyn FnMut(String) -> anyhow::Result<()>;

struct Agent {
    client: RunningService<RoleClient, ()>,
    label: String,
}

impl Agent {
    async fn connect(shop: &Shop, subject: &str, tenant: &str, scope: &str) -> anyhow::Result<Self> {
        let caller = Caller::new(
            None,
            Some(subject),
            [scope.into()].into(),
            [("tenant".into(), tenant.into())].into_iter().collect(),
        );
        let (near, far) = tokio::io::duplex(1 << 16);
        let (input, output) = tokio::io::split(far);
        tokio::spawn(mcp::serve_streams(shop.server(caller), input, output));
        Ok(Self { client: ().serve(near).await?, label: format!("{subject}@{tenant}") })
    }

    async fn list(&self, say: Say<'_>) -> anyhow::Result<()> {
        let tools = self.client.list_all_tools().await?;
        say(format!(
            "  {} > tools/list\n  < {}",
            self.label,
            tools.iter().map(|tool| tool.name.as_ref()).collect::<Vec<_>>().join(", ")
        ))
    }

    async fn call(&self, say: Say<'_>, tool: &'static str, arguments: Value) -> anyhow::Result<()> {
        let request =
            CallToolRequestParams::new(tool).with_arguments(arguments.as_object().cloned().unwrap_or_default());
        let envelope = self.client.call_tool(request).await?.structured_content.unwrap_or_default();
        let answer = match envelope.get("error") {
            Some(error) => format!(
                "{}: {}",
                error["code"].as_str().unwrap_or_default(),
                error["message"].as_str().unwrap_or_default()
            ),
            None => envelope["data"].to_string(),
        };
        say(format!("  {} > {tool} {arguments}\n  < {answer}", self.label))
    }
}

pub async fn tour(shop: &Shop, say: Say<'_>) -> anyhow::Result<()> {
    let agent = Agent::connect(shop, "ben", "acme", "refunds:write").await?;
    say(
        "The shop API has eight operations. A support agent sees those that the selection and its scopes allow.".into()
    )?;
    agent.list(say).await?;
    say("\nA result holds the chosen fields, and no email address or staff note.".into())?;
    agent.call(say, "get_order", json!({"order_id": "ord_1"})).await?;
    say("\nA call outside the contract never reaches the API.".into())?;
    agent.call(say, "refund_order", json!({"order_id": "ord_1", "amount_usd": 9000})).await?;
    agent.call(say, "get_order", json!({"order_id": "../tenants/acme"})).await?;
    say("\nA call inside it does, and the API's failures have stable codes.".into())?;
    agent.call(say, "refund_order", json!({"order_id": "ord_1", "amount_usd": 20})).await?;
    agent.call(say, "get_order", json!({"order_id": "ord_999"})).await?;
    say(
        "\nThe API trusts its caller. Through Strait, an agent of the other tenant sees its own orders, and not ord_1."
            .into(),
    )?;
    let other = Agent::connect(shop, "cho", "globex", "refunds:write").await?;
    agent.call(say, "list_orders", json!({"limit": 1})).await?;
    other.call(say, "list_orders", json!({"limit": 1})).await?;
    other.call(say, "get_order", json!({"order_id": "ord_1"})).await?;
    other.call(say, "refund_order", json!({"order_id": "ord_1", "amount_usd": 20})).await?;
    say("\nNext: `strait init YOUR_OPENAPI_DOCUMENT`, or `strait demo --serve` for your own client.".into())
}
