//! Starts the sample API on a free port, and serves the shop's selection in front of it.

use std::{path::Path, sync::Arc};

use anyhow::Context;

use super::shop;
use crate::{
    author::load::SelectionFile,
    contract::{Caller, Dialect},
    gateway::{Gateway, Served, Shared},
    mcp::{Live, Server},
};

const SELECTION: &str = include_str!("../../selections/shop.yaml");
const DOCUMENT: &[u8] = include_bytes!("../../specs/shop.yaml");

/// The running sample API, and its tools.
pub struct Shop {
    pub url: url::Url,
    live: Arc<Live>,
}

impl Shop {
    pub async fn start(shared: Arc<Shared>) -> anyhow::Result<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let url: url::Url = format!("http://{}", listener.local_addr()?).parse()?;
        tokio::spawn(async { axum::serve(listener, shop::router()).await });
        let selection = SELECTION.replace("${SHOP_URL:-http://127.0.0.1:8787}", url.as_str());
        let mut source = SelectionFile::new(Path::new("selections/shop.yaml"), selection, |_| Ok(DOCUMENT.into()));
        let mut catalog = source
            .compile(Dialect::Mcp)
            .with_context(|| format!("the demo does not compile: {:?}", source.diagnostics))?;
        catalog.upstream.direct = true;
        Ok(Self { url, live: Live::new(Served::new(vec![Gateway::new(catalog, shared.clone())], shared)?) })
    }

    pub fn server(&self, caller: Caller) -> Server {
        Server::new(self.live.clone(), caller)
    }
}
