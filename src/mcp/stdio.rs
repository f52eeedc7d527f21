//! The stdio transport, or any other pair of streams.

use futures::StreamExt;
use rmcp::ServiceExt;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::io::{ReaderStream, StreamReader};

use super::{handler::Server, numbers};

/// Serves one client over a pair of streams, until it leaves or the server stops.
pub async fn serve_streams<R, W>(server: Server, input: R, output: W) -> anyhow::Result<()>
where
    R: AsyncRead + Send + Unpin + 'static,
    W: AsyncWrite + Send + Unpin + 'static,
{
    let live = server.live.clone();
    let (stopping, abandoned) = (live.stopping.clone().cancelled_owned(), live.abandoned.child_token());
    // rmcp gives calls only a few seconds once its input has ended, so a stop holds that end back.
    let hung_up = server.hung_up.clone();
    let calls_end = futures::stream::once(async move {
        if live.stopping.is_cancelled() {
            live.shared.calls.wait().await;
        }
        hung_up.cancel();
        Ok(bytes::Bytes::new())
    });
    let input =
        StreamReader::new(Box::pin(numbers::marked(ReaderStream::new(input)).take_until(stopping).chain(calls_end)));
    match server.serve_with_ct((input, output), abandoned).await {
        Ok(running) => drop(running.waiting().await?),
        Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => {}
        Err(error) => anyhow::bail!("the client did not start an MCP session: {error}"),
    }
    Ok(())
}
