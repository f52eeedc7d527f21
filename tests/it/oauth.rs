//! Credentials for the API that come from a token endpoint, or from a file that changes.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering},
};

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use futures::future::join_all;
use serde_json::{Value, json};
use url::Url;

use crate::support::{
    Agent, Answer, Api, GARDEN, GET_BED, Issuer, Outcome, Project, SELECTION, Way, assert_contains, assert_lacks,
    column, eventually, http_client, sha256, upstream,
};

fn grant(access: String, lifetime: u32) -> Value {
    json!({"access_token": access, "token_type": "Bearer", "expires_in": lifetime})
}

/// Gives `access-token-1`, `access-token-2` and so on.
fn counting_endpoint(lifetime: u32) -> Api {
    let (endpoint, given) = (Api::start(), AtomicUsize::new(1));
    endpoint.script(move |_| {
        Answer::json(grant(format!("access-token-{}", given.fetch_add(1, Ordering::SeqCst)), lifetime))
    });
    endpoint
}

fn project(api: &Api, endpoint: &Api, kind: &str, tools: &str) -> Project {
    let url = endpoint.url();
    let mut settings = json!({"token_url": format!("{url}/token"), "client_id": "strait", "scopes": ["beds", "keys"]});
    settings["resource"] = "urn:garden".into();
    match kind {
        "login" => settings["authorization_url"] = format!("{url}/authorize").into(),
        _ => settings["client_secret"] = json!({"env": "CLIENT_SECRET"}),
    }
    let selection = upstream(&format!("retries: 0\nauth: {}", json!({kind: settings})), tools);
    Project::new(api, GARDEN, &selection).env("CLIENT_SECRET", "client-secret").sharing_state()
}

async fn get_bed(agent: &Agent) -> Outcome {
    agent.call("get_bed", json!({"id": "b1"})).await
}

fn bearers(api: &Api) -> Vec<String> {
    api.take().iter().map(|request| request.header("authorization").unwrap().replace("Bearer ", "")).collect()
}

fn refuse(api: &Api, token: &str) {
    let refused = format!("Bearer {token}");
    api.script(move |request| Answer::empty(if request.header("authorization") == Some(&refused) { 401 } else { 200 }));
}

#[tokio::test]
async fn many_calls_cause_one_token_request_and_one_more_after_a_401() {
    let (api, endpoint) = (Api::start(), counting_endpoint(3600));
    let agent = Agent::connect(&project(&api, &endpoint, "client_credentials", GET_BED)).await;
    let all_succeed = async || join_all((0..20).map(|_| get_bed(&agent))).await.iter().for_each(|each| _ = each.data());
    all_succeed().await;
    assert_eq!(bearers(&api), ["access-token-1"; 20]);
    let asked = endpoint.take_one();
    assert_eq!(asked.text(), "grant_type=client_credentials&scope=beds+keys&resource=urn%3Agarden");
    assert_eq!(
        asked.header("authorization").unwrap(),
        format!("Basic {}", BASE64_STANDARD.encode("strait:client-secret"))
    );

    refuse(&api, "access-token-1");
    all_succeed().await;
    endpoint.take_one();
    api.take();

    api.script(|request| Answer::json(json!({"message": request.header("authorization")})).status(401));
    let refused = get_bed(&agent).await;
    assert_eq!(refused.code(), "unauthenticated");
    assert_eq!(bearers(&api), ["access-token-2", "access-token-3"]);
    assert_lacks(&format!("{}{}", refused.result, agent.log()), "access-token");
}

#[tokio::test]
async fn token_is_renewed_by_its_lifetime_with_no_401() {
    let (api, endpoint) = (Api::start(), counting_endpoint(0));
    let agent = Agent::connect(&project(&api, &endpoint, "client_credentials", GET_BED)).await;
    get_bed(&agent).await.data();
    get_bed(&agent).await.data();
    assert_eq!(bearers(&api), ["access-token-1", "access-token-2"]);
}

#[tokio::test]
async fn token_endpoint_that_fails_gives_a_stable_code_and_none_of_its_words() {
    let (api, endpoint, elsewhere) = (Api::start(), Api::start(), Api::start());
    let project = project(&api, &endpoint, "client_credentials", GET_BED);
    let refusal = Answer::json(json!({"error": "invalid_client", "error_description": "client-secret is wrong"}));
    for (answer, code) in [
        (refusal.status(401), "unauthenticated"),
        (Answer::bytes("text/html", "client-secret"), "unauthenticated"),
        (Answer::empty(307).header("location", &elsewhere.url()), "unauthenticated"),
        (Answer::empty(503), "upstream_unavailable"),
        (Answer::hang_up(), "upstream_unavailable"),
    ] {
        endpoint.answer(answer);
        let agent = Agent::connect(&project).await;
        let outcome = get_bed(&agent).await;
        assert_eq!(outcome.code(), code);
        assert_lacks(&format!("{}{}", outcome.result, agent.log()), "client-secret");
    }
    api.assert_untouched();
    elsewhere.assert_untouched();
}

#[tokio::test]
async fn no_answer_cursor_or_exchanged_token_crosses_between_callers_at_once() {
    let (api, endpoint, issuer) = (Api::start(), Api::start(), Issuer::start());
    endpoint.script(|request| {
        let claims = request
            .parameter("subject_token")
            .unwrap()
            .split('.')
            .nth(1)
            .map(|part| BASE64_URL_SAFE_NO_PAD.decode(part));
        let claims: Value = serde_json::from_slice(&claims.unwrap().unwrap()).unwrap();
        Answer::json(grant(format!("exchanged-for-{}", claims["sub"].as_str().unwrap()), 3600))
    });
    api.script(|request| {
        let owner = request.header("authorization").unwrap().trim_start_matches("Bearer exchanged-for-");
        Answer::json(json!(vec![json!({"owner": owner, "label": request.header("sudo")}); 4]))
    });
    let tools = "
        rate: 6/day
        tools:
          list:
            operation: listBeds
            description: List the beds.
            bind: {header.Sudo: caller.subject}
            pagination: {style: slice}";
    let server = issuer.server(&project(&api, &endpoint, "token_exchange", tools), &[]).await;
    let names = Vec::from_iter((0..16).map(|index| format!("user{index}")));
    let ways = [Way::Http, Way::HttpHandshake].into_iter().cycle();
    let agents =
        join_all(names.iter().zip(ways).map(|(name, way)| issuer.agent(way, &server, json!({"sub": name})))).await;

    let page = async |at: usize, cursor: Value| {
        let mut outcome = agents[at].call("list", json!({"limit": 2, "cursor": cursor})).await;
        assert_eq!([column(outcome.data(), "owner"), column(outcome.data(), "label")], [[&names[at]; 2]; 2]);
        outcome.envelope["next_cursor"].take()
    };
    let cursors = join_all((0..64).map(|call| page(call % 16, Value::Null))).await;
    join_all((0..16).map(async |at| {
        agents[at].call("list", json!({"cursor": cursors[at + 1]})).await.assert_refuses("cursor");
        page(at, cursors[at].clone()).await;
        assert_eq!(agents[at].call("list", json!({})).await.code(), "rate_limited");
    }))
    .await;

    let exchanges = endpoint.take();
    assert_eq!(exchanges.len(), 16);
    assert_eq!(exchanges[0].parameter("grant_type").unwrap(), "urn:ietf:params:oauth:grant-type:token-exchange");
    let sent = api.take();
    assert_eq!(sent.len(), 80);
    assert_lacks(&format!("{sent:?}"), "eyJ");
}

#[tokio::test]
async fn callers_narrower_token_is_exchanged_anew() {
    let (api, endpoint, issuer) = (Api::start(), counting_endpoint(3600), Issuer::start());
    let server = issuer.server(&project(&api, &endpoint, "token_exchange", GET_BED), &[]).await;
    for claims in [json!({"scope": "a b"}), json!({"scope": "a"}), json!({"scope": "a", "tenant": "globex"})] {
        get_bed(&issuer.agent(Way::Http, &server, claims).await).await.data();
    }
    assert_eq!(bearers(&api), ["access-token-1", "access-token-2", "access-token-3"]);
}

/// Each refresh token works once. The lock holds the number of the one that is live.
fn rotating_endpoint() -> (Api, Arc<Mutex<u32>>) {
    let (endpoint, live) = (Api::start(), Arc::new(Mutex::new(0)));
    let shared = live.clone();
    endpoint.script(move |request| {
        let mut live = shared.lock().unwrap();
        if request.parameter("refresh_token").is_some_and(|given| given != format!("refresh-{live}")) {
            return Answer::json(json!({"error": "invalid_grant"})).status(400);
        }
        *live += 1;
        let mut tokens = grant(format!("access-token-{live}"), 3600);
        tokens["refresh_token"] = format!("refresh-{live}").into();
        Answer::json(tokens)
    });
    (endpoint, live)
}

/// Plays the browser, and returns the address that Strait asked it to open.
async fn sign_in(project: &Project) -> Url {
    let login = project.start(&["login", SELECTION]);
    let printed = || {
        login
            .log()
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'))
            .find_map(|line| line.contains("/authorize?").then(|| Url::parse(line.trim()).unwrap()))
    };
    let page = eventually("the sign-in address", printed).await;
    let come_back = async |state: &str| {
        let address = format!("{}?code=the-code&state={state}", parameter(&page, "redirect_uri"));
        http_client().get(address).send().await.map(|reply| reply.status())
    };
    assert_eq!(come_back("another").await.unwrap(), 400);
    assert_eq!(come_back(&parameter(&page, "state")).await.unwrap(), 200);
    assert_lacks(&login.finish("").exits(0).shown(), "access-token");
    page
}

fn parameter(url: &Url, name: &str) -> String {
    url.query_pairs().find(|(key, _)| key == name).unwrap().1.into()
}

#[tokio::test]
async fn login_uses_pkce_and_keeps_its_tokens_private() {
    let (api, (endpoint, _)) = (Api::start(), rotating_endpoint());
    let project = project(&api, &endpoint, "login", GET_BED);
    assert_contains(&project.run(&["serve", SELECTION]).exits(1).stderr, "strait login");

    let page = sign_in(&project).await;
    let redeemed = endpoint.take_one();
    let challenge = BASE64_URL_SAFE_NO_PAD.decode(parameter(&page, "code_challenge")).unwrap();
    assert_eq!(hex::encode(challenge), sha256(redeemed.parameter("code_verifier").unwrap()));
    assert_eq!(redeemed.parameter("code").unwrap(), "the-code");
    assert_eq!(redeemed.parameter("redirect_uri").unwrap(), parameter(&page, "redirect_uri"));
    project.assert_private("state/strait/logins");

    get_bed(&Agent::connect(&project).await).await.data();
    assert_eq!(bearers(&api), ["access-token-1"]);
    endpoint.assert_untouched();
}

#[tokio::test]
async fn processes_never_spend_one_refresh_token_twice() {
    let (api, (endpoint, live)) = (Api::start(), rotating_endpoint());
    let project = project(&api, &endpoint, "login", GET_BED);
    sign_in(&project).await;
    endpoint.take();
    let agents = join_all((0..3).map(|_| Agent::connect(&project))).await;
    for round in 1..=5 {
        refuse(&api, &format!("access-token-{round}"));
        join_all(agents.iter().cycle().take(12).map(get_bed)).await.iter().for_each(|outcome| _ = outcome.data());
        assert_eq!(endpoint.take_one().parameter("refresh_token").unwrap(), format!("refresh-{round}"));
    }

    *live.lock().unwrap() = 99;
    refuse(&api, "access-token-6");
    assert_eq!(get_bed(&agents[0]).await.code(), "unauthenticated");
    assert_contains(&agents[0].log(), "strait login");
}

#[tokio::test]
async fn secret_file_that_changes_is_picked_up() {
    let api = Api::start();
    let project = Project::new(&api, GARDEN, &upstream("auth: {bearer: {file: token}}", GET_BED));
    project.write("selections/token", "first");
    let agent = Agent::connect(&project).await;
    get_bed(&agent).await.data();
    project.write("selections/token", "other");
    get_bed(&agent).await.data();
    assert_eq!(bearers(&api), ["first", "other"]);
}

#[tokio::test]
async fn loopback_endpoint_gets_the_secret_past_any_proxy_and_may_give_its_lifetime_as_text() {
    let (api, endpoint, proxy) = (Api::start(), Api::start(), Api::start());
    endpoint.answer(Answer::json(json!({"access_token": "granted", "token_type": "Bearer", "expires_in": "3599"})));
    let project = project(&api, &endpoint, "client_credentials", GET_BED).env("HTTP_PROXY", &proxy.url());
    get_bed(&Agent::connect(&project).await).await.data();
    endpoint.take_one();
    assert_eq!(bearers(&proxy), ["granted"]);
}
