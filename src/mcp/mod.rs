//! Both transports and both protocol eras. The server's only use of rmcp.

mod client;
mod elicit;
mod handler;
mod http;
mod served;
mod sessions;

use rmcp::ServiceExt;
use tokio::io::{AsyncRead, AsyncWrite};

pub use self::{client::Agent, handler::Server, http::*, served::Served};

/// Serves one client over a pair of streams, until it leaves.
pub async fn serve_streams<R, W>(server: Server, input: R, output: W) -> anyhow::Result<()>
where
    R: AsyncRead + Send + Unpin + 'static,
    W: AsyncWrite + Send + Unpin + 'static,
{
    match server.serve((input, output)).await {
        Ok(running) => drop(running.waiting().await?),
        Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => anyhow::bail!("the client did not start an MCP session: {error}"),
    }
    Ok(())
}
