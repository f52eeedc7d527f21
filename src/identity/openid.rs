//! Strait as an OpenID Connect client: where it sends a person to sign in, and who the issuer says they are.

use std::sync::Arc;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use super::{
    claims::{self, Refusal},
    issuer::{Issuer, of_unknown_algorithm, part},
    keys::{KeySet, Keys, Metadata},
};
use crate::{
    contract::{Caller, ClientAuth, OAuth, Secret},
    credentials::{TokenEndpoint, Tokens},
    net,
};

pub const CLIENT_SECRET: &str = "STRAIT_CLIENT_SECRET";

/// These describe one token, and not its person.
const PROTOCOL_CLAIMS: [&str; 13] =
    ["aud", "azp", "exp", "iat", "nbf", "jti", "nonce", "at_hash", "c_hash", "s_hash", "sid", "amr", "auth_time"];

/// Someone whom the issuer has vouched for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Person {
    issuer: String,
    subject: String,
    claims: Map<String, Value>,
    /// Some issuers' tokens are not good for their own userinfo endpoint. If these were, later ones must be too.
    has_userinfo: bool,
}

impl Person {
    /// They have no scopes but those of a selection's `grants`.
    pub fn caller(&self) -> Caller {
        Caller::new(Some(&self.issuer), Some(&self.subject), Default::default(), self.claims.clone())
    }
}

pub struct OpenId {
    keys: Arc<Keys>,
    client_id: String,
    /// From `--sign-in-param`.
    parameters: Vec<(String, String)>,
}

impl OpenId {
    pub fn new(issuer: &Issuer, client_id: String, parameters: Vec<(String, String)>) -> Self {
        Self { keys: issuer.keys.clone(), client_id, parameters }
    }

    /// The issuer's name, as its own metadata spells it.
    pub fn issuer(&self) -> String {
        self.keys.issuer()
    }

    async fn key_set(&self) -> Result<Arc<KeySet>, Refusal> {
        self.keys.current().await.ok_or(Refusal::Unavailable)
    }

    /// `api_scopes` are asked for too. It is none if the tokens will not be kept.
    pub async fn endpoint(&self, api_scopes: Option<&[String]>) -> Result<TokenEndpoint, Refusal> {
        let metadata = &self.key_set().await?.metadata;
        let (Some(page), Some(token_url)) = (&metadata.authorization, &metadata.token) else {
            return Err(Refusal::unavailable(
                "the issuer names no https `authorization_endpoint` and `token_endpoint`",
            ));
        };
        let takes = |method: &str| metadata.client_auth.iter().any(|named| named == method);
        let only_posts = takes("client_secret_post") && !takes("client_secret_basic");
        let settings = OAuth {
            token_url: token_url.to_string(),
            client_id: self.client_id.clone(),
            client_secret: Some(Secret::Env(CLIENT_SECRET.into())),
            scopes: self.scopes(metadata, api_scopes),
            resource: None,
            audience: None,
            authorization_url: Some(page.to_string()),
            redirect_uri: None,
            client_auth: if only_posts { ClientAuth::Post } else { ClientAuth::Basic },
        };
        Ok(TokenEndpoint::new(&settings, self.keys.client.clone()))
    }

    fn scopes(&self, metadata: &Metadata, api_scopes: Option<&[String]>) -> Vec<String> {
        let mut scopes = IndexSet::from(["openid"]);
        if let Some((_, given)) = self.parameters.iter().find(|(name, _)| name == "scope") {
            scopes.extend(given.split_whitespace());
        } else {
            let wanted = ["profile", "email", "groups"].into_iter().chain(api_scopes.map(|_| "offline_access"));
            scopes.extend(wanted.filter(|scope| metadata.scopes.iter().any(|offered| offered == scope)));
        }
        scopes.extend(api_scopes.into_iter().flatten().map(String::as_str));
        scopes.into_iter().map(String::from).collect()
    }

    /// Adds what OpenID Connect and the operator ask for to the address of the issuer's page.
    pub fn complete(&self, page: &mut Url, nonce: &str) {
        let others = self.parameters.iter().filter(|(name, _)| name != "scope");
        page.query_pairs_mut().append_pair("nonce", nonce).extend_pairs(others);
    }

    /// Who has just signed in.
    pub async fn person(&self, tokens: &Tokens, nonce: &str) -> Result<Person, Refusal> {
        let token = tokens.id.as_ref().ok_or(Refusal::invalid("the issuer gave no ID token"))?;
        let claims = self.read_id_token(token).await?;
        if claims.get("nonce").is_none_or(|named| named != nonce) {
            return Err(Refusal::invalid("the ID token is of another sign-in"));
        }
        self.merge(Some(claims), self.userinfo(tokens).await?)
    }

    /// The same person, as the issuer describes them now. An ID token in `tokens` must be from a refresh just made.
    pub async fn person_now(&self, before: &Person, tokens: &Tokens) -> Result<Person, Refusal> {
        let claims = match &tokens.id {
            Some(token) => Some(self.read_id_token(token).await?),
            None => None,
        };
        let now = self.merge(claims, self.userinfo(tokens).await?)?;
        let is_lost = |(name, claim): (&String, &Value)| claim.is_array() && !now.claims.contains_key(name);
        if tokens.id.is_none() && before.claims.iter().any(is_lost) {
            return Err(Refusal::invalid("the issuer gave no new ID token, so their groups are not known"));
        }
        if now.subject != before.subject || (before.has_userinfo && !now.has_userinfo) {
            return Err(Refusal::invalid("the issuer no longer vouches for this person"));
        }
        Ok(now)
    }

    fn merge(&self, signed: Option<Map<String, Value>>, told: Option<Map<String, Value>>) -> Result<Person, Refusal> {
        let subject_in = |claims: &Map<String, Value>| Some(claims.get("sub")?.as_str()?.to_owned());
        let subjects = IndexSet::<_>::from_iter(signed.iter().chain(&told).map(subject_in));
        let subject = subjects.first().cloned().flatten().filter(|subject| !subject.is_empty() && subjects.len() == 1);
        let subject = subject.ok_or(Refusal::invalid("the issuer does not say who this is"))?;
        let has_userinfo = told.is_some();
        let mut claims = Map::from_iter(told.into_iter().chain(signed).flatten());
        claims.retain(|name, _| !PROTOCOL_CLAIMS.contains(&name.as_str()));
        Ok(Person { issuer: self.issuer(), subject, claims, has_userinfo })
    }

    async fn read_id_token(&self, token: &str) -> Result<Map<String, Value>, Refusal> {
        let unread = || of_unknown_algorithm(token).unwrap_or(Refusal::invalid("the ID token is not a signed JWT"));
        let header = jsonwebtoken::decode_header(token).map_err(|_| unread())?;
        let known = self.key_set().await?;
        let verdict = |set: &KeySet| set.decode(token, &header, std::slice::from_ref(&self.client_id));
        let verdict = match verdict(&known) {
            None => verdict(&*self.keys.rotated(&known).await),
            found => found,
        };
        match verdict {
            Some(Ok(_)) => part(token, 1).ok_or_else(unread),
            Some(Err(refusal)) => Err(refusal),
            None => Err(Refusal::invalid("no key of the issuer has signed the ID token")),
        }
    }

    /// None if the issuer has no such endpoint, or does not take the token there.
    async fn userinfo(&self, tokens: &Tokens) -> Result<Option<Map<String, Value>>, Refusal> {
        let Some(url) = self.key_set().await?.metadata.userinfo.clone() else { return Ok(None) };
        let request = self.keys.client.get(url).bearer_auth(&tokens.access);
        let response = request.send().await.map_err(|error| Refusal::unavailable(net::cause(error)))?;
        let status = response.status();
        if status.as_u16() >= 404 {
            return Err(Refusal::unavailable(format_args!("the issuer's userinfo endpoint answered {status}")));
        }
        let body = net::read_small(response).await.map_err(Refusal::unavailable)?;
        Ok(claims::parse(&body).filter(|_| status.is_success()))
    }

    /// What `doctor` says of the issuer as a place to sign in.
    pub async fn probe(&self, keeps_tokens: bool) -> Result<String, String> {
        let lacking = "the issuer names no https `authorization_endpoint` and `token_endpoint`";
        let endpoint = self.endpoint(keeps_tokens.then_some(&[])).await.map_err(|_| lacking)?;
        endpoint.probe_client().await.map_err(|why| format!("{why}; check --client-id and {CLIENT_SECRET}"))?;
        Ok(format!("the issuer knows the client, and will be asked for: {}", endpoint.settings.scopes.join(" ")))
    }
}
