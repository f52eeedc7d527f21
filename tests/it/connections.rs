//! Which connection a request takes: never a stale one for a write, and no proxy where `NO_PROXY` says so.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Barrier,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    thread,
};

use serde_json::json;

use crate::support::{
    Agent, Answer, Api, GARDEN, GET_BED, Project, assert_contains, assert_lacks,
    desk::{DESK, tools},
    upstream,
};

/// Stands in front of an API whose idle timeout always strikes at the worst moment: a connection that has carried an
/// answer stays open until the next request leaves, and is then closed without passing that request on.
struct IdleCloser {
    url: String,
    dropped: Arc<AtomicUsize>,
}

impl IdleCloser {
    fn before(api: &Api) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let closer = Self { url: format!("http://{}", listener.local_addr().unwrap()), dropped: Arc::default() };
        let (address, dropped) = (api.url().replace("http://", ""), closer.dropped.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (api, dropped) = (TcpStream::connect(&address).unwrap(), dropped.clone());
                thread::spawn(move || relay_once(client, api, &dropped));
            }
        });
        closer
    }

    /// How many requests came on a connection that had been idle.
    fn dropped(&self) -> usize {
        self.dropped.load(Ordering::SeqCst)
    }
}

fn relay_once(mut client: TcpStream, mut api: TcpStream, dropped: &AtomicUsize) -> io::Result<()> {
    let has_answered = Arc::new(AtomicBool::new(false));
    let (mut from_api, mut to_client, answering) = (api.try_clone()?, client.try_clone()?, has_answered.clone());
    thread::spawn(move || {
        from_api.peek(&mut [0])?;
        answering.store(true, Ordering::SeqCst);
        io::copy(&mut from_api, &mut to_client)
    });
    let mut bytes = [0; 4096];
    while let count @ 1.. = client.read(&mut bytes)? {
        if has_answered.load(Ordering::SeqCst) {
            dropped.fetch_add(1, Ordering::SeqCst);
            break;
        }
        api.write_all(&bytes[..count])?;
    }
    client.shutdown(Shutdown::Both)?;
    api.shutdown(Shutdown::Both)
}

#[tokio::test]
async fn write_never_takes_an_idle_connection_whatever_its_method() {
    let touch = "\n  touch: {operation: getTicket, description: Mark a ticket as seen., risk: write_internal}\n";
    for variable in ["API_URL", "HTTP_PROXY"] {
        let api = Api::start();
        let closer = IdleCloser::before(&api);
        let project = Project::new(&api, DESK, &(tools("") + touch)).env(variable, &closer.url);
        let agent = Agent::connect(&project).await;
        agent.call("read", json!({"id": "t1"})).await.data();
        for cost in 1..=3 {
            agent.call("open", json!({"cost": cost})).await.data();
        }
        agent.call("touch", json!({"id": "t1"})).await.data();
        let methods: Vec<_> = api.take().into_iter().map(|request| request.method).collect();
        assert_eq!(methods, ["GET", "POST", "POST", "POST", "GET"], "{variable}");
        assert_eq!(closer.dropped(), 0, "{variable}");
    }
}

#[tokio::test]
async fn read_that_meets_a_stale_connection_is_retried_on_a_new_one() {
    let api = Api::start();
    let closer = IdleCloser::before(&api);
    let project = Project::new(&api, GARDEN, &upstream("retries: 1", GET_BED)).env("API_URL", &closer.url);
    let agent = Agent::connect(&project).await;
    let read = async || agent.call("get_bed", json!({"id": "b1"})).await.data().clone();

    // No read is answered until all three have arrived, which leaves three idle connections.
    let together = Barrier::new(3);
    api.script(move |_| {
        together.wait();
        Answer::json(json!({}))
    });
    tokio::join!(read(), read(), read());
    assert_eq!(api.take().len(), 3);

    api.answer(Answer::json(json!({"label": "a"})));
    assert_eq!(read().await["label"], "a");
    api.take_one();
    assert_eq!(closer.dropped(), 1);
}

#[tokio::test]
async fn token_request_never_takes_an_idle_connection() {
    let (api, endpoint) = (Api::start(), Api::start());
    endpoint.answer(Answer::json(json!({"access_token": "granted", "token_type": "Bearer", "expires_in": 0})));
    let closer = IdleCloser::before(&endpoint);
    let client = json!({"token_url": closer.url, "client_id": "strait", "client_secret": {"env": "SECRET"}});
    let keys = format!("retries: 0\nauth: {}", json!({"client_credentials": client}));
    let agent = Agent::connect(&Project::new(&api, GARDEN, &upstream(&keys, GET_BED)).env("SECRET", "secret")).await;
    for _ in 0..3 {
        agent.call("get_bed", json!({"id": "b1"})).await.data();
        endpoint.take_one();
        assert_eq!(api.take_one().header("authorization"), Some("Bearer granted"));
    }
    assert_eq!(closer.dropped(), 0);
}

#[tokio::test]
async fn no_proxy_sends_reads_and_writes_to_an_ip_address_directly() {
    let (api, proxy) = (Api::start(), Api::start());
    let with_port = api.url().replace("http://", "");
    for (name, list) in [
        ("NO_PROXY", "*"),
        ("no_proxy", " * "),
        ("NO_PROXY", "shop.example, *"),
        ("no_proxy", "shop.example 127.0.0.0/8"),
        ("NO_PROXY", &with_port),
    ] {
        let project = Project::new(&api, DESK, &tools("")).env("http_proxy", &proxy.url());
        let agent = Agent::connect(&project.env("NO_PROXY", "").env(name, list)).await;
        agent.call("read", json!({"id": "t1"})).await.data();
        agent.call("open", json!({"cost": 1})).await.data();
        proxy.assert_untouched();
        assert_eq!(api.take_lines(), ["GET /tickets/t1", "POST /tickets"], "{name}={list}");
    }
}

#[tokio::test]
async fn host_that_no_proxy_does_not_name_goes_to_the_proxy_with_its_password() {
    let (api, proxy) = (Api::start(), Api::start());
    let address = proxy.url().replace("http://", "ann:secret@");
    for (name, value) in [("HTTP_PROXY", format!("http://{address}")), ("all_proxy", address)] {
        let project = Project::new(&api, GARDEN, GET_BED).env(name, &value).env("NO_PROXY", "127.0.0.1:1,127.1.0.0/16");
        Agent::connect(&project).await.call("get_bed", json!({"id": "b1"})).await.data();
        assert_eq!(proxy.take_one().header("proxy-authorization"), Some("Basic YW5uOnNlY3JldA=="));
        api.assert_untouched();
    }
}

#[tokio::test]
async fn proxys_password_may_be_typed_with_an_at_sign_or_a_space() {
    let (api, proxy) = (Api::start(), Api::start());
    for (password, sent) in [("p@ss", "Basic YW5uOnBAc3M="), ("p ss", "Basic YW5uOnAgc3M=")] {
        let address = proxy.url().replace("://", &format!("://ann:{password}@"));
        let project = Project::new(&api, GARDEN, GET_BED).env("ALL_PROXY", &address).env("NO_PROXY", "");
        Agent::connect(&project).await.call("get_bed", json!({"id": "b1"})).await.data();
        assert_eq!(proxy.take_one().header("proxy-authorization"), Some(sent));
        api.assert_untouched();
    }
}

#[tokio::test]
async fn proxy_variable_that_cannot_be_read_is_named_in_a_warning() {
    let api = Api::start();
    for address in ["http://ann:hush#hush@127.0.0.1:1", "ftp://ann:hush@127.0.0.1:1"] {
        let agent = Agent::connect(&Project::new(&api, GARDEN, GET_BED).env("HTTP_PROXY", address)).await;
        agent.call("get_bed", json!({"id": "b1"})).await.data();
        api.take_one();
        assert_contains(&agent.log(), "HTTP_PROXY is not an http or https URL");
        assert_lacks(&agent.log(), "hush");
    }
}

#[tokio::test]
async fn proxys_own_errors_do_not_show_its_password() {
    let (api, proxy) = (Api::start(), Api::start());
    let project =
        Project::new(&api, GARDEN, GET_BED).env("HTTP_PROXY", &proxy.url().replace("://", "://ann:hush-hush@"));
    let agent = Agent::connect(&project).await;
    for (status, advice) in [(407, "the proxy wants another user or password"), (400, "You sent Basic")] {
        proxy.answer(Answer::empty(status).body("You sent Basic YW5uOmh1c2gtaHVzaA==, or ann:hush-hush"));
        let result = agent.call("get_bed", json!({"id": "b1"})).await.without_ids().to_string();
        assert_contains(&result, advice);
        assert_lacks(&result, "YW5uOmh1c2gtaHVzaA");
        assert_lacks(&result, "hush");
        proxy.take_one();
    }
}

#[tokio::test]
async fn no_proxy_holds_for_traces_and_documents() {
    let (api, other, proxy) = (Api::start(), Api::start(), Api::start());
    let direct = |project: Project| project.env("HTTP_PROXY", &proxy.url()).env("NO_PROXY", "*");

    other.answer(Answer::empty(200));
    let project = direct(Project::new(&api, GARDEN, GET_BED)).env("OTEL_EXPORTER_OTLP_ENDPOINT", &other.url());
    let agent = Agent::connect(&project).await;
    agent.call("get_bed", json!({"id": "b1"})).await.data();
    agent.leave().await.wait().await;
    assert_eq!(other.take_lines()[0], "POST /v1/traces");

    other.answer(Answer::empty(200).body(GARDEN));
    direct(Project::empty()).run(&["init", &format!("{}/garden.yaml", other.url())]).exits(0);
    assert_eq!(other.take_lines(), ["GET /garden.yaml"]);
    proxy.assert_untouched();
}
