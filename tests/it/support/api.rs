//! An HTTP/1.1 server on loopback that records each request and answers as the test says.
//!
//! It has threads of its own, so a test may block on a command that calls it, and a script may block too.

use std::{
    io::{self, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::Duration,
};

use serde_json::json;
use tokio::sync::oneshot;

use super::{
    Answer, Request,
    answer::Delivery,
    eventually,
    request::{read_headers, read_line},
};

type Script = Arc<dyn Fn(&Request) -> Answer + Send + Sync>;

pub struct Api {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

struct State {
    script: Script,
    requests: Vec<Request>,
    abandoned: usize,
    stopped: bool,
}

impl Api {
    /// Answers 200 with `{"ok": true}` until it is told otherwise.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let script = Arc::new(|_: &Request| Answer::json(json!({"ok": true})));
        let state = Arc::new(Mutex::new(State { script, requests: Vec::new(), abandoned: 0, stopped: false }));
        let api = Self { address: listener.local_addr().unwrap(), state: state.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !state.lock().unwrap().stopped) {
                let state = state.clone();
                thread::spawn(move || converse(stream, &state));
            }
        });
        api
    }

    /// Records each request, and passes it to a demo shop of its own.
    pub fn shop() -> Self {
        let (api, shop) = (Self::start(), Backend::start(super::demo::shop::router()));
        api.script(move |request| shop.relay(request));
        api
    }

    /// With no slash at its end.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Gives this answer to every request from now on.
    pub fn answer(&self, answer: Answer) {
        self.script(move |_| answer.clone());
    }

    /// Gives these answers in turn, and then keeps to the last.
    pub fn answers<const N: usize>(&self, answers: [Answer; N]) {
        let given = AtomicUsize::new(0);
        self.script(move |_| answers[given.fetch_add(1, Ordering::SeqCst).min(N - 1)].clone());
    }

    /// Works out the answer to every request from now on.
    pub fn script(&self, script: impl Fn(&Request) -> Answer + Send + Sync + 'static) {
        self.state.lock().unwrap().script = Arc::new(script);
    }

    /// Changes the answers to one route, such as `POST /refunds`. `change` gets the answer that would have been given,
    /// so the request has had its effect: `|_| Answer::hang_up()` is a lost reply.
    pub fn alter(&self, route: &str, change: impl Fn(Answer) -> Answer + Send + Sync + 'static) {
        let (route, earlier) = (route.to_owned(), self.state.lock().unwrap().script.clone());
        self.script(move |request| {
            let answer = earlier(request);
            if format!("{} {}", request.method, request.path()) == route { change(answer) } else { answer }
        });
    }

    /// The requests that came since the last look.
    pub fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }

    /// Those requests, each like `GET /beds?label=a`.
    pub fn take_lines(&self) -> Vec<String> {
        self.take().iter().map(Request::line).collect()
    }

    /// The one request that came since the last look.
    #[track_caller]
    pub fn take_one(&self) -> Request {
        let mut requests = self.take();
        assert_eq!(requests.len(), 1, "expected one request, and got {requests:#?}");
        requests.remove(0)
    }

    /// No request came since the last look.
    #[track_caller]
    pub fn assert_untouched(&self) {
        let requests = self.take();
        assert!(requests.is_empty(), "expected no request, and got {requests:#?}");
    }

    /// Waits for a request, and takes it.
    pub async fn next_request(&self) -> Request {
        let first = || {
            let requests = &mut self.state.lock().unwrap().requests;
            (!requests.is_empty()).then(|| requests.remove(0))
        };
        eventually("a request", first).await
    }

    /// Waits until the other side has left this many hanging or dripping answers.
    pub async fn abandoned(&self, count: usize) {
        eventually("a connection to close", || (self.state.lock().unwrap().abandoned >= count).then_some(())).await;
    }
}

impl Drop for Api {
    fn drop(&mut self) {
        self.state.lock().unwrap().stopped = true;
        // Wakes the listener, which then sees that it is to stop.
        let _ = TcpStream::connect(self.address);
    }
}

fn converse(mut stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream.try_clone()?);
    while let Some(request) = Request::read(&mut reader) {
        let script = {
            let mut state = state.lock().unwrap();
            state.requests.push(request.clone());
            state.script.clone()
        };
        let answer = script(&request);
        let body = if request.method == "HEAD" { &[][..] } else { &answer.body };
        let mut send = |body: &[u8]| stream.write_all(&[answer.head().as_bytes(), body].concat());
        match answer.delivery {
            Delivery::Whole => {
                send(body)?;
                continue;
            }
            Delivery::HangUp => break,
            Delivery::Reset => return tokio::net::TcpSocket::from_std_stream(stream).set_zero_linger(),
            Delivery::Cut => return send(&body[..body.len() / 2]),
            Delivery::Hang => drop(io::copy(&mut reader, &mut io::sink())),
            Delivery::Drip => {
                send(body)?;
                while stream.write_all(b" ").is_ok() {
                    thread::sleep(Duration::from_millis(10));
                }
            }
        }
        state.lock().unwrap().abandoned += 1;
        break;
    }
    Ok(())
}

/// A real server behind the recorder. It stops when this is dropped.
struct Backend {
    address: SocketAddr,
    _running: oneshot::Sender<()>,
}

impl Backend {
    fn start(router: axum::Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let (running, dropped) = oneshot::channel();
        let backend = Self { address: listener.local_addr().unwrap(), _running: running };
        let serve = async {
            let server = axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router);
            server.with_graceful_shutdown(async { dropped.await.unwrap_or_default() }).await
        };
        thread::spawn(|| tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(serve));
        backend
    }

    fn relay(&self, request: &Request) -> Answer {
        let headers: String = request.headers.iter().flat_map(|(name, value)| [name, ": ", value, "\r\n"]).collect();
        let head = format!("{} HTTP/1.1\r\n{headers}connection: close\r\n\r\n", request.line());
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.write_all(&[head.as_bytes(), &request.body].concat()).unwrap();

        let mut reply = BufReader::new(stream);
        let status = read_line(&mut reply).unwrap().split(' ').nth(1).unwrap().parse().unwrap();
        let mut headers = read_headers(&mut reply).unwrap();
        headers.retain(|(name, _)| name != "content-length" && name != "connection");
        let mut body = Vec::new();
        reply.read_to_end(&mut body).unwrap();
        headers.iter().fold(Answer::empty(status).body(body), |answer, (name, value)| answer.header(name, value))
    }
}
