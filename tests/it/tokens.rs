//! Strait as an OAuth resource server: whose tokens it takes, and how it keeps the issuer's keys.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use jsonwebtoken::{EncodingKey, Header, get_current_timestamp as now};
use serde_json::{Value, json};

use crate::support::{
    AUDIENCE, Answer, Api, GARDEN, GET_BED, Issuer, Project, SELECTION, Server, Way, assert_contains, assert_lacks,
    http_client,
};

async fn start(issuer: &Issuer) -> (Api, Arc<Server>) {
    let api = Api::start();
    let scoped = "  keys: {operation: GET /admin/keys, description: D., scopes: [shed, keys]}";
    let project = Project::new(&api, GARDEN, &format!("{GET_BED}{scoped}"));
    (api, issuer.server(&project, &["--allow-host", "inner.example"]).await)
}

fn get_bed(server: &Server) -> reqwest::RequestBuilder {
    server.post("tools/call", json!({"name": "get_bed", "arguments": {"id": "b1"}}))
}

async fn status(server: &Server, token: &str) -> u16 {
    get_bed(server).bearer_auth(token).send().await.unwrap().status().as_u16()
}

async fn until_status(server: &Server, token: &str, expected: u16) {
    for _ in 0..600 {
        if status(server, token).await == expected {
            return;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("the status never became {expected}");
}

fn signed_by(issuer: &Issuer, key: &str) -> String {
    Issuer::sign(key, json!({"alg": "EdDSA", "kid": key}), issuer.claims(json!({})))
}

#[tokio::test]
async fn each_kind_of_bad_token_is_refused_and_nothing_is_sent() {
    let issuer = Issuer::start();
    let shared = json!({"kty": "oct", "kid": "shared", "k": BASE64.encode([7; 32])});
    issuer.publish(vec![Issuer::public_key("k1"), shared]);
    let (api, server) = start(&issuer).await;
    let (good, claims) = (issuer.token(json!({})), issuer.claims(json!({})));
    assert_eq!(status(&server, &good).await, 200);
    assert_eq!(api.take_one().header("authorization"), None);

    let changes = json!([
        {"iss": null}, {"aud": null}, {"exp": null}, {"sub": null}, {"sub": ""}, {"sub": 5}, {"exp": "never"},
        {"iss": "https://other.example"}, {"iss": [issuer.url]}, {"aud": "https://mcp.example"}, {"aud": []},
        {"aud": ["https://other.example"]}, {"aud": 5}, {"exp": now() - 1}, {"nbf": now() + 600}, {"nbf": "later"},
        {"padding": "x".repeat(20_000)},
    ]);
    let mut bad: Vec<_> = changes
        .as_array()
        .unwrap()
        .iter()
        .map(|change| (format!("{:.60}", change.to_string()), issuer.token(change.clone())))
        .collect();
    let hmac = |id: &str, secret: &[u8]| {
        let header = Header { kid: Some(id.into()), ..Header::default() };
        jsonwebtoken::encode(&header, &claims, &EncodingKey::from_secret(secret).unwrap()).unwrap()
    };
    let public = BASE64.decode(Issuer::public_key("k1")["x"].as_str().unwrap()).unwrap();
    let [head, body, signature] = good.split('.').collect::<Vec<_>>()[..] else { panic!() };
    let other_body = BASE64.encode(issuer.claims(json!({"sub": "bob"})).to_string());
    let signed = |key, header| Issuer::sign(key, header, claims.clone());
    let forged = [
        ("no JWT", "opaque".into()),
        ("no signature", format!("{head}.{body}.")),
        ("no algorithm", format!("{}.{body}.", BASE64.encode(r#"{"alg":"none"}"#))),
        ("other claims", format!("{head}.{other_body}.{signature}")),
        ("another key under a known id", signed("k2", json!({"alg": "EdDSA", "kid": "k1"}))),
        ("an unknown key", signed_by(&issuer, "k2")),
        ("its own key", signed("k2", json!({"alg": "EdDSA", "jwk": Issuer::public_key("k2")}))),
        ("another algorithm", signed("k1", json!({"alg": "ES256", "kid": "k1"}))),
        ("an unknown critical header", signed("k1", json!({"alg": "EdDSA", "kid": "k1", "crit": ["x"], "x": "1"}))),
        ("the public key as a shared secret", hmac("k1", &public)),
        ("a published shared secret", hmac("shared", &[7; 32])),
    ];
    bad.extend(forged.map(|(what, token)| (what.into(), token)));
    for (what, token) in bad {
        let reply = get_bed(&server).bearer_auth(&token).send().await.unwrap();
        assert_eq!(reply.status(), 401, "{what}");
        assert_contains(reply.headers()["www-authenticate"].to_str().unwrap(), "error=\"invalid_token\"");
    }
    let other_scheme = get_bed(&server).header("authorization", format!("Basic {good}"));
    assert_eq!(other_scheme.send().await.unwrap().status(), 401);
    api.assert_untouched();
    assert_lacks(&server.log(), signature);

    for change in [json!({"aud": ["https://other.example", AUDIENCE]}), json!({"nbf": now() + 5})] {
        assert_eq!(status(&server, &issuer.token(change)).await, 200);
    }
}

#[tokio::test]
async fn token_that_was_taken_is_refused_once_it_expires() {
    let issuer = Issuer::start();
    let (_api, server) = start(&issuer).await;
    until_status(&server, &issuer.token(json!({"exp": now() + 2})), 401).await;
}

#[tokio::test]
async fn challenge_leads_to_the_issuer() {
    let issuer = Issuer::start();
    let (_api, server) = start(&issuer).await;
    let reply = server.post("tools/list", json!({})).send().await.unwrap();
    assert_eq!(reply.status(), 401);
    let path = "/.well-known/oauth-protected-resource/mcp";
    let challenge = format!(r#"Bearer resource_metadata="https://mcp.example{path}", scope="keys shed""#);
    assert_eq!(reply.headers()["www-authenticate"], challenge);

    let reply = http_client().get(server.url.replace("/mcp", path)).send().await.unwrap();
    let metadata: Value = serde_json::from_slice(&reply.bytes().await.unwrap()).unwrap();
    assert_eq!((&metadata["resource"], &metadata["authorization_servers"]), (&json!(AUDIENCE), &json!([issuer.url])));
}

#[tokio::test]
async fn issuer_is_found_by_each_well_known_form() {
    for (path, metadata) in [
        ("", "/.well-known/oauth-authorization-server"),
        ("/", "/.well-known/openid-configuration"),
        ("/realm", "/.well-known/oauth-authorization-server/realm"),
        ("/realm", "/.well-known/openid-configuration/realm"),
        ("/realm/", "/realm/.well-known/openid-configuration"),
    ] {
        let issuer = Issuer::at(path, metadata);
        assert_eq!(status(&start(&issuer).await.1, &issuer.token(json!({}))).await, 200, "{metadata}");
    }
}

#[tokio::test]
async fn metadata_that_names_another_issuer_is_not_trusted() {
    let issuer = Issuer::start();
    let metadata = json!({"issuer": "https://other.example", "jwks_uri": format!("{}/keys", issuer.url)});
    issuer.api.alter("GET /.well-known/openid-configuration", move |_| Answer::json(metadata.clone()));
    let (api, server) = start(&issuer).await;
    assert_eq!(status(&server, &issuer.token(json!({"iss": "https://other.example"}))).await, 503);
    api.assert_untouched();
}

#[tokio::test]
async fn keys_rotate_without_a_restart_and_unknown_ones_do_not_flood_the_issuer() {
    let issuer = Issuer::start();
    let (_api, server) = start(&issuer).await;
    issuer.api.take();
    for stranger in 0..60 {
        assert_eq!(status(&server, &signed_by(&issuer, &format!("unknown{stranger}"))).await, 401);
    }
    assert!(issuer.api.take().len() <= 10);

    let old = signed_by(&issuer, "k1");
    assert_eq!(status(&server, &old).await, 200);
    issuer.publish(vec![Issuer::public_key("k2")]);
    until_status(&server, &signed_by(&issuer, "k2"), 200).await;
    assert_eq!(status(&server, &old).await, 401);
}

#[tokio::test]
async fn outage_of_the_issuer_stops_neither_the_start_nor_known_keys() {
    let issuer = Issuer::start();
    issuer.api.answer(Answer::empty(500));
    let (api, server) = start(&issuer).await;
    assert_eq!(status(&server, &issuer.token(json!({}))).await, 503);
    api.assert_untouched();
    issuer.publish(vec![Issuer::public_key("k1")]);
    until_status(&server, &issuer.token(json!({})), 200).await;

    issuer.api.answer(Answer::empty(500));
    issuer.api.take();
    while issuer.api.take().is_empty() {
        assert_eq!(status(&server, &signed_by(&issuer, "k2")).await, 401);
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    assert_eq!(status(&server, &issuer.token(json!({"sub": "bob"}))).await, 200);
}

#[tokio::test]
async fn list_is_private_and_follows_the_scopes_in_either_claim() {
    let issuer = Issuer::start();
    let (api, server) = start(&issuer).await;
    for way in [Way::Http, Way::HttpHandshake] {
        for claims in [json!({"scope": "keys shed"}), json!({"scp": ["shed", "keys"]}), json!({"scp": "shed keys"})] {
            assert_eq!(issuer.agent(way, &server, claims).await.tool_names(), ["get_bed", "keys"]);
        }
        let agent = issuer.agent(way, &server, json!({"scope": "shed keys:read"})).await;
        assert_eq!(agent.tool_names(), ["get_bed"]);
        agent.try_call("keys", json!({})).await.unwrap_err();
    }
    api.assert_untouched();
    let list = server.post("tools/list", json!({})).bearer_auth(issuer.token(json!({}))).send().await.unwrap();
    assert_contains(&list.text().await.unwrap(), r#""cacheScope":"private""#);
}

#[tokio::test]
async fn session_belongs_to_its_opener_and_each_request_brings_its_own_scopes() {
    let issuer = Issuer::start();
    let (api, server) = start(&issuer).await;
    let post = |claims: Value, mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        server.bare_post().bearer_auth(issuer.token(claims)).body(message.to_string())
    };
    let hello =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    let keeper = json!({"scope": "shed keys"});
    let opened = post(keeper.clone(), json!({"id": 1, "method": "initialize", "params": hello})).send().await.unwrap();
    let session = opened.headers()["mcp-session-id"].clone();
    let send = async |claims, message| post(claims, message).header("mcp-session-id", &session).send().await.unwrap();
    send(keeper.clone(), json!({"method": "notifications/initialized"})).await;

    let call = json!({"id": 2, "method": "tools/call", "params": {"name": "keys"}});
    assert_eq!(send(json!({"sub": "bob", "scope": "shed keys"}), call.clone()).await.status(), 404);
    assert_contains(&send(json!({}), call.clone()).await.text().await.unwrap(), "-32602");
    let close = http_client().delete(&server.url).header("mcp-session-id", &session);
    assert_eq!(close.bearer_auth(issuer.token(json!({"sub": "bob"}))).send().await.unwrap().status(), 404);
    api.assert_untouched();
    assert_contains(&send(keeper, call).await.text().await.unwrap(), "structuredContent");
    api.take_one();
}

#[tokio::test]
async fn host_must_be_the_audiences_or_an_allowed_one() {
    let issuer = Issuer::start();
    let (_api, server) = start(&issuer).await;
    for (host, expected) in [("mcp.example", 200), ("inner.example:8080", 200), ("other.example", 403)] {
        let post = get_bed(&server).bearer_auth(issuer.token(json!({}))).header("host", host);
        assert_eq!(post.send().await.unwrap().status(), expected, "{host}");
    }
}

#[test]
fn issuer_needs_an_audience_and_excludes_a_local_caller() {
    let (issuer, project) = (Issuer::start(), Project::new(&Api::start(), GARDEN, GET_BED));
    let serve = ["serve", SELECTION, "--http", "127.0.0.1:0", "--issuer", &issuer.url];
    project.run(&serve).exits(2);
    project.run(&[&serve[..], &["--audience", AUDIENCE, "--scope", "shed"]].concat()).exits(2);
}
