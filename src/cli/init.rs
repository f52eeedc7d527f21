use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, anyhow, bail, ensure};
use openapiv3::{APIKeyLocation, SecurityScheme};
use url::Url;

use super::{Outcome, Shell, block_on, count, print};
use crate::{
    author::pin::{self, Gathered},
    compile::{base_url, snake_case},
    contract::{Auth, Place, Secret},
    selection::FORMAT_VERSION,
    spec::{self, Document, Index},
    text::one_line,
    yaml::scalar,
};

/// Pin an OpenAPI document under specs/, and write a selection with no tools
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  strait init openapi.yaml --url https://api.example.com/v1\n  strait init https://git.example.com/swagger.v1.json --name gitea"
)]
pub struct Init {
    /// A file or a URL
    document: String,
    /// The selection's name [default: from the document's title]
    #[arg(long)]
    name: Option<String>,
    /// The API's whole base URL [default: from the document]
    #[arg(long, value_name = "BASE")]
    url: Option<String>,
    /// The folder that a document of several files may refer into [default: the document's]
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// Fetch with the bearer token in this environment variable
    #[arg(long, value_name = "VAR", group = "credential")]
    bearer_env: Option<String>,
    /// Fetch with Basic authentication, with the password in this environment variable
    #[arg(long, value_name = "VAR", group = "credential", requires = "username")]
    password_env: Option<String>,
    /// The user name for --password-env
    #[arg(long, requires = "password_env")]
    username: Option<String>,
    /// Fetch with the API key in this environment variable
    #[arg(long, value_name = "VAR", group = "credential", requires = "api_key_in")]
    api_key_env: Option<String>,
    /// Where that key goes, such as header.X-Key
    #[arg(long, value_name = "PLACE", requires = "api_key_env")]
    api_key_in: Option<Place>,
}

impl Init {
    pub(super) fn run(self, shell: &Shell) -> Outcome {
        let web = pin::web_address(&self.document);
        ensure!(
            web.as_ref().is_none_or(|url| url.username().is_empty() && url.password().is_none()),
            "the URL holds a credential; use --username and --password-env"
        );
        if let Some((fault, fix)) =
            self.url.as_deref().filter(|url| !url.contains("${")).and_then(|url| base_url(url).err())
        {
            bail!("--url: {fault}; {fix}");
        }
        let auth = self.credential();
        let gathered = block_on(pin::gather(&self.document, self.root.as_deref(), auth.as_ref()))?;
        gathered
            .missing
            .iter()
            .for_each(|file| anstream::eprintln!("warning: a reference was not gathered: {}", one_line(file)));
        ensure!(gathered.missing.is_empty() || !shell.deny_warnings, "nothing was written");
        let json = spec::json_text(&gathered.bytes).map_err(anyhow::Error::msg)?;
        let document = Document::new(&json).map_err(anyhow::Error::msg)?;
        let name = self.name(&document)?;
        let selection = Path::new("selections").join(format!("{name}.yaml"));
        ensure!(!selection.exists(), "{} exists already; choose another --name", selection.display());
        let is_json = crate::text::decode(&gathered.bytes).is_ok_and(|text| text.trim_start().starts_with('{'));
        let pinned = format!("specs/{name}.{}", if is_json { "json" } else { "yaml" });
        ensure!(
            fs::read(&pinned).ok().is_none_or(|bytes| bytes == gathered.bytes),
            "{pinned} holds another document; choose another --name"
        );

        let prefix = snake_case(&name).to_uppercase();
        let prefix = if prefix.starts_with(char::is_alphabetic) { prefix } else { format!("API_{prefix}") };
        let url = self.url.clone().unwrap_or_else(|| server(&document, &gathered, &prefix));
        let mut lines = vec![
            format!("strait: {FORMAT_VERSION}"),
            format!("name: {}", scalar(&name)),
            "# owner: your-team\n\nspec:".into(),
        ];
        lines.extend([
            format!("  path: ../{pinned}"),
            format!("  sha256: {}", scalar(&crate::text::sha256(&gathered.bytes))),
        ]);
        if let Some(url) = &web {
            let may_be_secret = |key: &str| {
                ["key", "token", "sig", "secret", "pass", "auth"].iter().any(|word| key.to_lowercase().contains(word))
            };
            let is_clean = !url.query_pairs().any(|(key, _)| may_be_secret(&key));
            lines.push(format!(
                "  url: {}",
                scalar(if is_clean { url.as_str() } else { &url[..url::Position::AfterPath] })
            ));
            lines.extend(auth.as_ref().map(auth_block));
        }
        lines.push(format!(
            "\nupstream:\n  url: {}",
            if url.starts_with("${") && !url.contains([' ', '#']) { url.clone() } else { scalar(&url) }
        ));
        let drafted = draft_auth(&document, &prefix).or(auth);
        lines.push(
            drafted.as_ref().map_or_else(|| format!("  # auth:\n  #   bearer: {{env: {prefix}_TOKEN}}"), auth_block),
        );
        lines.push("\ntools:\n".into());

        for (path, bytes) in
            [(Path::new(&pinned), gathered.bytes.as_slice()), (&selection, lines.join("\n").as_bytes())]
        {
            path.parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::write(path, bytes))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        let operations = count(Index::new(&document).entries.len(), "operation");
        print(format_args!(
            "pinned {pinned} ({operations} from {})\nwrote {}",
            count(gathered.files, "file"),
            selection.display()
        ))?;
        anstream::eprintln!("calls will go to {}", one_line(&url));
        if let Some(Secret::Env(variable)) = drafted.as_ref().and_then(Auth::secret) {
            anstream::eprintln!("calls will carry the credential in {variable}");
        }
        anstream::eprintln!("next: strait ops {} WORDS", selection.display());
        Ok(())
    }

    fn credential(&self) -> Option<Auth> {
        let secret = |variable: &Option<String>| variable.clone().map(Secret::Env);
        let basic = || Some(Auth::Basic { username: self.username.clone()?, password: secret(&self.password_env)? });
        let key = || {
            Some(Auth::ApiKey {
                place: self.api_key_in.clone()?,
                value: secret(&self.api_key_env)?,
                prefix: String::new(),
            })
        };
        secret(&self.bearer_env).map(Auth::Bearer).or_else(basic).or_else(key)
    }

    fn name(&self, document: &Document<'_>) -> anyhow::Result<String> {
        let title = snake_case(document.top_value("info")["title"].as_str().unwrap_or_default());
        let words: Vec<_> = title
            .split('_')
            .filter(|word| !["", "api", "rest", "http", "openapi", "swagger", "the"].contains(word))
            .take(3)
            .collect();
        let name = self.name.clone().unwrap_or_else(|| {
            if words.is_empty() { "api".into() } else { crate::text::shorten(&words.join("-"), 40).replace('…', "") }
        });
        let is_plain =
            name.starts_with(char::is_alphanumeric) && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        is_plain.then_some(name).ok_or(anyhow!("--name becomes a file's name; use letters, digits, `-` and `_`"))
    }
}

/// The base URL, or a variable for it where neither the document nor its origin says.
fn server(document: &Document<'_>, gathered: &Gathered, prefix: &str) -> String {
    let origin = Some(&gathered.address).filter(|address| address.scheme() != "file");
    let stated = document.servers();
    let resolve = |server: &str| match origin {
        Some(origin) => origin.join(server).ok().filter(|_| !server.contains('{')),
        None if server.starts_with("//") => Url::parse(&format!("https:{server}")).ok(),
        None => Url::parse(server).ok(),
    };
    let mut whole: Vec<_> = stated.iter().filter_map(|server| base_url(resolve(server)?.as_str()).ok()).collect();
    whole.extend(resolve("/").filter(|_| stated.is_empty()));
    // Of several servers, the one that served the document is the one that was meant.
    match whole.iter().find(|url| origin.is_some_and(|origin| origin.origin() == url.origin())).or(whole.first()) {
        Some(url) => url.as_str().trim_end_matches('/').into(),
        None => {
            let path = stated.first().filter(|path| path.starts_with('/') && !path.contains(['{', '?', '#']));
            format!("${{{prefix}_URL}}{}", path.map_or("", |path| path.trim_end_matches('/')))
        }
    }
}

/// The document's most common way to sign in.
fn draft_auth(document: &Document<'_>, prefix: &str) -> Option<Auth> {
    let secret = |suffix: &str| Secret::Env(format!("{prefix}_{suffix}"));
    let draft = |scheme: SecurityScheme| match scheme {
        SecurityScheme::HTTP { scheme, .. } if scheme.eq_ignore_ascii_case("basic") => {
            Some((3, Auth::Basic { username: format!("${{{prefix}_USERNAME}}"), password: secret("PASSWORD") }))
        }
        SecurityScheme::HTTP { scheme, .. } => {
            scheme.eq_ignore_ascii_case("bearer").then(|| (0, Auth::Bearer(secret("TOKEN"))))
        }
        SecurityScheme::APIKey { name, .. } if name.eq_ignore_ascii_case("authorization") => {
            Some((0, Auth::Bearer(secret("TOKEN"))))
        }
        SecurityScheme::APIKey { location, name, .. } => {
            let (rank, location) = match location {
                APIKeyLocation::Header => (2, "header"),
                APIKeyLocation::Query => (4, "query"),
                APIKeyLocation::Cookie => (5, "cookie"),
            };
            http::HeaderName::try_from(&name).ok()?;
            Some((
                rank,
                Auth::ApiKey {
                    place: format!("{location}.{name}").parse().ok()?,
                    value: secret("KEY"),
                    prefix: String::new(),
                },
            ))
        }
        SecurityScheme::OAuth2 { .. } | SecurityScheme::OpenIDConnect { .. } => {
            Some((1, Auth::Bearer(secret("TOKEN"))))
        }
    };
    document.security_schemes().into_iter().filter_map(draft).min_by_key(|(rank, _)| *rank).map(|(_, auth)| auth)
}

fn auth_block(auth: &Auth) -> String {
    let secret = match auth.secret() {
        Some(Secret::Env(name)) => format!("{{env: {name}}}"),
        _ => String::new(),
    };
    let block = match auth {
        Auth::Basic { username, .. } => {
            format!("basic:\n      username: {}\n      password: {secret}", scalar(username))
        }
        Auth::ApiKey { place, .. } => {
            format!("api_key:\n      in: {}\n      value: {secret}", scalar(&place.to_string()))
        }
        _ => format!("bearer: {secret}"),
    };
    format!("  auth:\n    {block}")
}
