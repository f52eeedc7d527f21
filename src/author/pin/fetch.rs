//! Downloads one file of a document.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{anyhow, bail};
use http::StatusCode;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use url::Url;

use super::sign_in::{NeedsCredential, asks_for_password, is_web_page, leads_to_sign_in, without_query};
use crate::{
    contract::{Auth, Tls},
    credentials::Credential,
    net::{self, Download, Unread, cause},
    selection::Selection,
    spec,
    upstream::tls::{self, Trust},
    yaml,
};

const MAX_REDIRECTS: usize = 5;

/// What it takes to get a document from its server.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub auth: Option<&'a Auth>,
    /// A PEM file to trust, beside the system's authorities.
    pub ca: Option<&'a Path>,
}

impl<'a> Access<'a> {
    /// A document is often on the API's own server, so the API's certificate authority is trusted for it. That file may
    /// be only where the API is served, and a public document needs none.
    pub fn of(selection: &'a Selection) -> Self {
        let ca = selection.upstream.tls.as_ref().and_then(|tls| tls.ca.as_deref());
        Self { auth: selection.spec.auth.as_ref(), ca: ca.filter(|file| file.exists()) }
    }
}

/// A certificate stopped the download. The text says what to change in a selection.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadCertificate(String);

/// An HTTP client, with the credential for the document's server.
pub struct Fetcher {
    client: reqwest::Client,
    credential: Option<Credential>,
    tls: Tls,
}

impl Fetcher {
    pub fn new(access: Access<'_>) -> anyhow::Result<Self> {
        let credential = access.auth.map(Credential::read).transpose().map_err(anyhow::Error::msg)?;
        let tls = Tls { ca: access.ca.map(Into::into), ..Tls::default() };
        let trust = Trust::new(tls.clone()).config().map_err(anyhow::Error::msg)?;
        let client = net::client()
            .tls_backend_preconfigured(Arc::unwrap_or_clone(trust))
            .connect_timeout(Duration::from_secs(15))
            .read_timeout(Duration::from_secs(30))
            .timeout(Duration::from_secs(300));
        Ok(Self { client: client.build()?, credential, tls })
    }

    /// The address after any redirects, and the bytes. The credential goes only to the origin first asked.
    pub async fn get(&self, first: &Url, same_origin: bool) -> anyhow::Result<(Url, Vec<u8>)> {
        let mut url = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            let mut signed_url = url.clone();
            let mut headers = http::HeaderMap::new();
            if let Some(credential) = self.credential.as_ref().filter(|_| url.origin() == first.origin()) {
                credential.sign(&mut signed_url, &mut headers).map_err(anyhow::Error::msg)?;
            }
            let sent = self
                .client
                .get(signed_url)
                .headers(headers)
                .header("accept", "application/json, application/yaml, */*;q=0.5");
            let response = sent.send().await.map_err(|error| self.explain_failure(error))?;
            let next = response.headers().get("location").and_then(|location| url.join(location.to_str().ok()?).ok());
            match (response.status().as_u16(), next) {
                (200..=299, _) => {
                    let bytes = download(response).await?;
                    if is_web_page(&bytes) {
                        self.explain_page(first, &url, &bytes)?;
                    }
                    return Ok((url, bytes));
                }
                (300..=399, Some(next))
                    if next.origin() == url.origin()
                        || (!same_origin && (next.scheme() == "https" || url.scheme() == "http")) =>
                {
                    url = next
                }
                (_, next) => return Err(self.explain_status(response.status(), first, next.as_ref().unwrap_or(&url))),
            }
        }
        if leads_to_sign_in(first, &url) {
            return Err(self.sent_to_sign_in(&url));
        }
        bail!("the server redirected more than {MAX_REDIRECTS} times")
    }

    fn explain_failure(&self, error: reqwest::Error) -> anyhow::Error {
        if net::is_certificate_refused(&error) {
            return anyhow!("the server wants a client certificate; download the document yourself, and name the file");
        }
        match tls::advice(&error, Some(&self.tls)) {
            Some(advice) => BadCertificate(advice).into(),
            None => anyhow!(cause(error)),
        }
    }

    /// `last` is where the server answered, or where it redirected to.
    fn explain_status(&self, status: StatusCode, first: &Url, last: &Url) -> anyhow::Error {
        let answered = format!("the server answered {status}");
        match status.as_u16() {
            401 | 403 => self.refusal(answered),
            _ if leads_to_sign_in(first, last) => self.sent_to_sign_in(last),
            300..=399 if last != first => anyhow!("{answered}, and {} is not followed", without_query(last)),
            404 if self.credential.is_none() => {
                anyhow!("{answered}; check the address, or give a credential if the document is private")
            }
            _ => anyhow!(answered),
        }
    }

    /// Fails if more can be said of a web page than that it is no document.
    fn explain_page(&self, first: &Url, last: &Url, page: &[u8]) -> anyhow::Result<()> {
        if asks_for_password(page) || leads_to_sign_in(first, last) {
            return Err(self.sent_to_sign_in(last));
        }
        if last != first && self.credential.is_none() {
            let guess = "if you gave the address of the raw JSON or YAML document, that page is a sign-in";
            let doubt = format!("the server redirected to the web page {}; {guess}", without_query(last));
            return Err(NeedsCredential(doubt).into());
        }
        Ok(())
    }

    fn sent_to_sign_in(&self, page: &Url) -> anyhow::Error {
        self.refusal(format!("the server asks for a sign-in at {}", without_query(page)))
    }

    fn refusal(&self, what_happened: String) -> anyhow::Error {
        match self.credential {
            None => NeedsCredential(what_happened).into(),
            Some(_) => anyhow!("{what_happened}, so it did not accept the credential; check its kind and its value"),
        }
    }
}

async fn download(response: reqwest::Response) -> anyhow::Result<Vec<u8>> {
    let style = ProgressStyle::with_template("{spinner} downloading {bytes} ({bytes_per_sec})")?;
    let progress = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
    let mut download = Download::new(response.into(), yaml::MAX_BYTES);
    let reading = async {
        while let Some(size) = download.advance().await? {
            progress.set_position(size as u64);
        }
        download.finish().await
    };
    reading.await.map(Vec::from).map_err(|unread| match unread {
        Unread::TooLarge(limit) => anyhow!(spec::check_size(limit + 1).err().unwrap_or_default()),
        broken => broken.into(),
    })
}
