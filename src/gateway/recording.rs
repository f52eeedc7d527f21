//! The answers that a live call got, kept so that a shadow can judge the same call without sending anything.

use sha2::{Digest, Sha256};

use crate::{
    contract::{Place, Route, Upstream},
    upstream::{Request, Response},
};

/// Answers, each under the digest of its request.
#[derive(Default)]
pub struct Recording(Vec<(String, Response)>);

impl Recording {
    pub(super) fn add(&mut self, digest: String, response: Response) {
        self.0.push((digest, response));
    }

    pub(super) fn answer_to(&self, digest: &str) -> Option<Response> {
        self.0.iter().rfind(|(known, _)| known == digest).map(|(_, response)| response.clone())
    }
}

/// A hash of a request, without the base URL and the headers that variables fill. So the same call has the same digest
/// in another deployment. Audit lines hold it, and its method must not change.
pub fn request_digest(upstream: &Upstream, route: &Route, request: &Request) -> String {
    let base = route.base.as_ref().unwrap_or(&upstream.url);
    let base_length = base.as_ref().map_or(0, |base| base.as_str().trim_end_matches('/').len());
    let is_deployments = |name: &str| route.spellings.iter().any(|(place, _)| *place == Some(Place::header(name)));
    let mut headers = Vec::from_iter(request.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())));
    headers.retain(|(name, _)| !is_deployments(name));
    headers.sort_unstable();

    let mut hash = Sha256::new();
    let mut add_line = |bytes: &[u8]| {
        hash.update(bytes);
        hash.update(b"\n");
    };
    add_line(request.method.as_str().as_bytes());
    add_line(request.url.as_str().get(base_length..).unwrap_or_default().as_bytes());
    for (name, value) in headers {
        add_line(name.as_bytes());
        add_line(value);
    }
    if let Some(body) = &request.body {
        add_line(body);
    }
    hex::encode(&hash.finalize()[..16])
}
