//! The text of a first selection. Nothing is written here, so a command that fails later leaves nothing behind.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{anyhow, ensure};
use url::Url;

use super::{
    auth::{Purpose, auth_block, draft_auth},
    server::server,
};
use crate::{
    author::{
        draft::draft_reads,
        load::SelectionFile,
        pin::{BundledDocument, web_address},
    },
    compile::snake_case,
    contract::Auth,
    selection::{FORMAT_VERSION, append_tools},
    spec::{self, Document, Index},
    yaml::scalar,
};

/// What the user said. All else comes from the document.
pub struct Choices<'c> {
    /// The document's file or URL.
    pub source: &'c str,
    pub name: Option<&'c str>,
    pub url: Option<&'c str>,
    /// The API's certificate authority, as a path from the current folder.
    pub ca: Option<&'c Path>,
    pub credential: Option<&'c Auth>,
    pub purpose: Purpose,
}

/// A selection and its document, with the places where they belong.
pub struct FirstSelection {
    pub path: PathBuf,
    pub text: String,
    pub document_path: String,
    pub document: Vec<u8>,
    pub operations: usize,
    /// Where calls will go.
    pub url: String,
    /// What calls will carry.
    pub auth: Option<Auth>,
}

impl FirstSelection {
    /// A selection with no tools.
    pub fn new(gathered: &BundledDocument, choices: &Choices<'_>) -> anyhow::Result<Self> {
        let json = spec::json_text(&gathered.bytes).map_err(anyhow::Error::msg)?;
        let document = Document::new(&json).map_err(anyhow::Error::msg)?;
        let name = choices.name.map_or_else(|| name_from_title(&document), String::from);
        let is_plain =
            name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        ensure!(is_plain, "--name becomes a file's name; use letters, digits, `-` and `_`");

        let document_path = pinned_path(&name, &gathered.bytes);
        let prefix = variable_prefix(&name);
        let url = choices.url.map_or_else(|| server(&document, gathered, &prefix), String::from);
        let auth = choices.auth_of_calls(&url, draft_auth(&document, &prefix));
        let fetched_with = choices.credential.filter(|_| choices.purpose != Purpose::Api);
        let spec = spec_block(&document_path, &gathered.bytes, web_address(choices.source).as_ref(), fetched_with);
        let upstream = upstream_block(&url, auth.as_ref(), &prefix) + &choices.ca.map(tls_block).unwrap_or_default();
        let heading = format!("strait: {FORMAT_VERSION}\nname: {}\n# owner: your-team", scalar(&name));
        Ok(Self {
            path: Path::new("selections").join(format!("{name}.yaml")),
            text: format!("{heading}\n\n{spec}\n\n{upstream}\n\ntools:\n"),
            document_path,
            document: gathered.bytes.clone(),
            operations: Index::new(&document).entries.len(),
            url,
            auth,
        })
    }

    /// The selection as it will be once it is written.
    pub fn source(&self) -> SelectionFile {
        let unread = |_: &Path| Err(std::io::ErrorKind::NotFound.into());
        SelectionFile::new(&self.path, self.text.clone(), unread).on_trial(self.document.clone())
    }

    /// Drafts a tool for each read. Gives the reads that were left out, each with the reason.
    pub fn add_reads(&mut self) -> anyhow::Result<Vec<(String, String)>> {
        // Without a compiler there are no drafts, and compiling the selection will say why.
        let Some(bulk) = self.source().with_compiler(|mut compiler| draft_reads(&mut compiler)) else {
            return Ok(Vec::new());
        };
        let tools = Vec::from_iter(bulk.drafts.iter().map(|draft| draft.text.as_str())).join("\n");
        self.text = append_tools(&self.text, &tools).map_err(|why| anyhow!("cannot add the reads: {why}"))?;
        Ok(bulk.left_out)
    }

    /// Fails if writing would lose something. The same command may be run again, as for a second client.
    pub fn check_places(&self) -> anyhow::Result<()> {
        let is_free = |path: &Path, own: &[u8]| !path.exists() || fs::read(path).is_ok_and(|bytes| bytes == own);
        let fix = "remove it to start again, or choose another --name";
        ensure!(is_free(&self.path, self.text.as_bytes()), "{} exists already; {fix}", self.path.display());
        let pinned = &self.document_path;
        ensure!(is_free(pinned.as_ref(), &self.document), "{pinned} holds another document; {fix}");
        Ok(())
    }
}

impl Choices<'_> {
    fn auth_of_calls(&self, base_url: &str, documented: Option<Auth>) -> Option<Auth> {
        let origin = |address: &str| web_address(address).map(|url| url.origin());
        let named = self.credential.cloned();
        match self.purpose {
            Purpose::Document => documented.or(named),
            Purpose::Origin if origin(base_url) != origin(self.source) => documented,
            Purpose::Api | Purpose::Origin => named.or(documented),
        }
    }
}

fn name_from_title(document: &Document<'_>) -> String {
    let title = snake_case(document.top_value("info")["title"].as_str().unwrap_or_default());
    let filler = ["", "api", "rest", "http", "openapi", "swagger", "the"];
    let words: Vec<_> = title.split('_').filter(|word| !filler.contains(word)).take(3).collect();
    if words.is_empty() { "api".into() } else { crate::text::shorten(&words.join("-"), 40).replace('…', "") }
}

fn pinned_path(name: &str, document: &[u8]) -> String {
    let is_json = crate::text::decode(document).is_ok_and(|text| text.trim_start().starts_with('{'));
    format!("specs/{name}.{}", if is_json { "json" } else { "yaml" })
}

/// The start of the names of the selection's environment variables, such as `GITEA` in `GITEA_TOKEN`.
fn variable_prefix(name: &str) -> String {
    let prefix = snake_case(name).to_uppercase();
    if prefix.starts_with(char::is_alphabetic) { prefix } else { format!("API_{prefix}") }
}

fn spec_block(pinned: &str, document: &[u8], origin: Option<&Url>, auth: Option<&Auth>) -> String {
    let mut block = format!("spec:\n  path: ../{pinned}\n  sha256: {}", scalar(&crate::text::sha256(document)));
    if let Some(url) = origin {
        block += &format!("\n  url: {}", scalar(without_secret_query(url)));
        if let Some(auth) = auth {
            block += &format!("\n{}", auth_block(auth));
        }
    }
    block
}

/// Drops the whole query if one of its keys is named like a secret.
fn without_secret_query(url: &Url) -> &str {
    const WORDS: [&str; 8] = ["key", "token", "sig", "secret", "pass", "auth", "jwt", "code"];
    let has_secret = url.query_pairs().any(|(key, _)| WORDS.iter().any(|word| key.to_lowercase().contains(word)));
    if has_secret { &url[..url::Position::AfterPath] } else { url.as_str() }
}

fn upstream_block(url: &str, auth: Option<&Auth>, prefix: &str) -> String {
    let url = if url.starts_with("${") && !url.contains([' ', '#']) { url.to_owned() } else { scalar(url) };
    let auth = auth.map_or_else(|| format!("  # auth:\n  #   bearer: {{env: {prefix}_TOKEN}}"), auth_block);
    format!("upstream:\n  url: {url}\n{auth}")
}

/// A selection's paths start from its own folder.
fn tls_block(ca: &Path) -> String {
    format!("\n  tls:\n    ca: {}", scalar(&Path::new("..").join(ca).to_string_lossy()))
}
