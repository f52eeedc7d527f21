//! The stdio transport, or any other pair of streams: one message on each line.

use std::{io, sync::Arc, time::Duration};

use anyhow::Context;
use serde_json::json;
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    sync::{Semaphore, mpsc},
};
use tokio_util::sync::CancellationToken;

use super::{
    error::RpcError,
    link::{Carrier, Link, Outbox},
    live::Server,
    message::{self, Message, Request, Unreadable},
    peer::Peer,
    pending::SessionKey,
    respond, write,
};

const MAX_LINE_BYTES: usize = 16 << 20;
/// Past this, no more is read. So a client that does not read its responses cannot fill the memory.
const MAX_OPEN_REQUESTS: usize = 1_024;
/// How many messages may wait to be written, and go out in one write.
const BATCH: usize = 64;
/// A script may close its input and then read. Reads that take longer than this are cancelled.
const TIME_AFTER_INPUT: Duration = Duration::from_secs(5);

/// Serves one client over a pair of streams, until it leaves or the server stops.
pub async fn serve_streams<R, W>(server: Server, input: R, output: W) -> anyhow::Result<()>
where
    R: AsyncRead + Send + Unpin + 'static,
    W: AsyncWrite + Send + Unpin + 'static,
{
    let live = server.live.clone();
    let (outbox, messages) = mpsc::channel(BATCH);
    let connection = Connection {
        server,
        session: SessionKey::random(),
        handshake: None,
        outbox,
        room: Semaphore::new(MAX_OPEN_REQUESTS).into(),
        hung_up: CancellationToken::new(),
    };
    let _leaving = connection.hung_up.clone().drop_guard();
    // Both run on the runtime's workers, beside the calls, which spares each message two changes of thread.
    let reading = tokio::spawn(connection.read(BufReader::with_capacity(1 << 16, input)));
    let written = live.abandoned.run_until_cancelled(tokio::spawn(write_all(messages, output))).await;
    reading.abort();
    match written.transpose()? {
        Some(Err(error)) if !has_left(&error) => Err(error).context("cannot write a response"),
        _ => Ok(()),
    }
}

fn has_left(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset)
}

/// Ends when every request has been answered and no more can come, or when the client stops reading.
async fn write_all(mut messages: mpsc::Receiver<String>, mut output: impl AsyncWrite + Unpin) -> io::Result<()> {
    let mut batch = Vec::new();
    while messages.recv_many(&mut batch, BATCH).await > 0 {
        // An empty last item ends the last line too.
        batch.push(String::new());
        output.write_all(batch.join("\n").as_bytes()).await?;
        batch.clear();
        if messages.is_empty() {
            output.flush().await?;
        }
    }
    output.flush().await
}

struct Connection {
    server: Server,
    session: SessionKey,
    handshake: Option<Peer>,
    outbox: Outbox,
    room: Arc<Semaphore>,
    hung_up: CancellationToken,
}

impl Connection {
    async fn read(mut self, mut input: impl AsyncBufRead + Unpin) {
        let (live, session) = (self.server.live.clone(), self.session);
        let reading = async {
            while let Ok(Some(message)) = next_message(&mut input).await {
                self.take(message).await;
            }
        };
        // When the server stops, the client is still there, and its calls run to their ends.
        if live.stopping.run_until_cancelled(reading).await.is_some() {
            self.hung_up.cancel();
            drop(self);
            tokio::time::sleep(TIME_AFTER_INPUT).await;
            live.requests.take_all(session).iter().for_each(CancellationToken::cancel);
        }
    }

    async fn take(&mut self, message: Result<Message, Unreadable>) {
        let live = &self.server.live;
        match message {
            Ok(Message::Request(request)) => self.start(*request).await,
            Ok(Message::Initialize(handshake)) => {
                self.send(respond::to_handshake(live, &handshake)).await;
                if self.handshake.replace(handshake.peer.clone()).is_none() {
                    tell_of_changes(self.link(handshake.peer));
                }
            }
            Ok(Message::Notification(notification)) => respond::to_notification(live, self.session, notification),
            Ok(Message::Answer { question, choice }) => _ = respond::to_answer(live, self.session, question, choice),
            Err(Unreadable { id, error }) => self.send(write::error(id.as_ref(), &error)).await,
        }
    }

    async fn start(&self, mut request: Request) {
        let peer = match request.meta.peer(self.handshake.clone()) {
            Ok(peer) => peer,
            // A client may ping before its handshake.
            Err(_) if request.method == "ping" => return self.send(write::result(&request.id, "{}")).await,
            Err(error) => return self.send(write::error(Some(&request.id), &error)).await,
        };
        let request = match request.accept(peer.revision) {
            Ok(request) => request,
            Err((id, error)) => return self.send(write::error(Some(&id), &error)).await,
        };
        let place = self.room.clone().acquire_owned().await;
        let (response, outbox) = (Box::pin(respond::to_request(self.link(peer), request)), self.outbox.clone());
        tokio::spawn(async move {
            if let Some(response) = response.await {
                let _ = outbox.send(response).await;
            }
            drop(place);
        });
    }

    async fn send(&self, message: String) {
        let _ = self.outbox.send(message).await;
    }

    fn link(&self, peer: Peer) -> Link {
        Link {
            live: self.server.live.clone(),
            caller: self.server.local.clone(),
            peer,
            carrier: Carrier::Pipe,
            session: Some(self.session),
            outbox: self.outbox.clone(),
            cancel: CancellationToken::new(),
            hung_up: self.hung_up.clone(),
        }
    }
}

/// A handshake-era client is told unasked.
fn tell_of_changes(link: Link) {
    let mut changes = link.live.changes.subscribe();
    tokio::spawn(async move {
        let tell = async {
            while changes.changed().await.is_ok() {
                link.send(write::notification(respond::LIST_CHANGED, &json!({}))).await;
            }
        };
        tokio::select! { () = tell => {}, () = link.closed() => {} }
    });
}

/// None at the end of the input. Blank lines are passed over.
async fn next_message(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Option<Result<Message, Unreadable>>> {
    let mut is_too_long = false;
    loop {
        let mut line = Vec::new();
        let length = input.take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line).await?;
        if length > MAX_LINE_BYTES && !line.ends_with(b"\n") {
            is_too_long = true;
        } else if is_too_long {
            let error = RpcError::invalid_request("a message can be up to 16 MiB");
            return Ok(Some(Err(Unreadable { id: None, error })));
        } else if length == 0 {
            return Ok(None);
        } else if !line.trim_ascii().is_empty() {
            // PowerShell starts what it pipes with a byte order mark.
            return Ok(Some(message::read(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line))));
        }
    }
}
