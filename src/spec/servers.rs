//! Where a document says its API lives, and how it says to sign in.

use openapiv3::{SecurityScheme, Server};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Document, items, members};

pub(super) fn parse(servers: &Value) -> Vec<Server> {
    let server = |raw: &Value| {
        let default = |variable: &Value| crate::text::of_value(&variable["default"]);
        let variables: Value =
            members(&raw["variables"]).map(|(name, variable)| (name, json!({"default": default(variable)}))).collect();
        Server::deserialize(json!({"url": raw["url"], "variables": variables})).ok()
    };
    items(servers).filter_map(server).collect()
}

/// The server's URL with each variable at its default. It may be relative.
pub fn server_url(server: &Server) -> String {
    let variables = server.variables.iter().flatten();
    variables.fold(server.url.clone(), |url, (name, variable)| url.replace(&format!("{{{name}}}"), &variable.default))
}

impl Document<'_> {
    /// The URLs of the document's servers. A missing scheme or host is that of the place the document came from.
    pub fn servers(&self) -> Vec<String> {
        if !self.is_swagger {
            return parse(self.top_value("servers")).iter().map(server_url).collect();
        }
        let path = format!("/{}", self.top_value("basePath").as_str().unwrap_or_default().trim_start_matches('/'));
        let schemes: Vec<_> = items(self.top_value("schemes")).collect();
        let scheme = ["https", "http"].into_iter().find(|scheme| schemes.iter().any(|given| given == scheme));
        vec![match (self.top_value("host").as_str().filter(|host| !host.is_empty()), scheme) {
            (Some(host), Some(scheme)) => format!("{scheme}://{host}{path}"),
            (Some(host), None) => format!("//{host}{path}"),
            (None, _) => path,
        }]
    }

    pub fn security_schemes(&self) -> Vec<SecurityScheme> {
        let node = self.top("securityDefinitions").or_else(|| self.top("components")?.get("securitySchemes"));
        let scheme = |(_, raw): (&str, &Value)| {
            let raw = self.resolve(raw).ok()?;
            // Only what a draft needs is read, so that a fault in a flow's details does not hide the scheme.
            let shape = match raw["type"].as_str()? {
                "basic" => json!({"type": "http", "scheme": "basic"}),
                "oauth2" | "openIdConnect" => json!({"type": "oauth2", "flows": {}}),
                _ => raw.clone(),
            };
            SecurityScheme::deserialize(shape).ok()
        };
        let schemes = node.and_then(|node| node.value().ok()).unwrap_or(&Value::Null);
        members(schemes).filter_map(scheme).collect()
    }
}
