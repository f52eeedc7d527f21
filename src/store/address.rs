//! Where the store is: what `--store` takes, and the URL that the database driver gets for it.

use std::path::PathBuf;

use anyhow::{Context, bail};
use url::Url;

use crate::state;

#[derive(Clone)]
pub enum Address {
    Sqlite(PathBuf),
    Postgres(String),
}

impl Address {
    /// The message never quotes the text, which may hold a password.
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        match text.split_once("://") {
            Some(("sqlite", path)) if !path.is_empty() && !path.starts_with(":memory:") => {
                Ok(Self::Sqlite(path.split('?').next().unwrap_or(path).into()))
            }
            Some(("postgres" | "postgresql", _)) => Ok(Self::Postgres(text.into())),
            _ => bail!("--store must be sqlite://FILE or postgres://USER@HOST/DATABASE"),
        }
    }

    pub(super) fn url(&self) -> anyhow::Result<String> {
        let path = match self {
            Self::Sqlite(path) => std::path::absolute(path)?,
            Self::Postgres(url) => return with_certificate_check(url),
        };
        // Made here, so that it is private. SQLite gives its journal the same permissions.
        state::make_folder_of(&path)
            .and_then(|()| state::open(&path))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(format!("sqlite://{}", Url::from_file_path(&path).ok().context("its path is not valid")?.path()))
    }
}

/// Under `sslmode=require`, libpq checks the server's certificate if it has a root certificate. sqlx never does, so
/// this spells out the mode that libpq would use.
fn with_certificate_check(url: &str) -> anyhow::Result<String> {
    let mut url = Url::parse(url).context("its URL is not valid")?;
    let mode = setting(&url, &["sslmode", "ssl-mode"], "PGSSLMODE").map(|mode| mode.to_lowercase());
    let root = setting(&url, &["sslrootcert", "ssl-root-cert", "ssl-ca"], "PGSSLROOTCERT").or_else(default_root);
    let (Some(mode), Some(root)) = (mode, root) else { return Ok(url.into()) };
    if mode == "require" {
        url.query_pairs_mut().append_pair("sslmode", "verify-ca");
    }
    url.query_pairs_mut().append_pair("sslrootcert", &root);
    Ok(url.into())
}

/// The last value that the URL gives under any of `names`, or else that of the environment variable.
fn setting(url: &Url, names: &[&str], variable: &str) -> Option<String> {
    let in_url = url.query_pairs().filter(|(name, _)| names.contains(&name.as_ref())).last();
    let value = in_url.map(|(_, value)| value.into_owned()).or_else(|| std::env::var(variable).ok());
    value.filter(|value| !value.is_empty())
}

/// The file that libpq reads when no root certificate is named.
fn default_root() -> Option<String> {
    let path = std::env::home_dir()?.join(".postgresql/root.crt");
    path.exists().then(|| path.display().to_string())
}
