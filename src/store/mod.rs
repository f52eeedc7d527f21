//! The write ledger, approvals and the sealing key, in SQLite or PostgreSQL. The SQL is the same for both.

mod approvals;
mod batch;
mod ledger;

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, bail, ensure};
use sqlx::{AnyPool, Executor, any::AnyPoolOptions, query, query_scalar};

use self::batch::Batches;
pub use self::{approvals::*, ledger::*};
use crate::state;

/// The schema's version is the number of these that were run. One that was released never changes.
const MIGRATIONS: [&str; 1] = [include_str!("schema_1.sql")];
const PATIENCE: Duration = Duration::from_secs(10);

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

    fn url(&self) -> anyhow::Result<String> {
        let path = match self {
            Self::Sqlite(path) => std::path::absolute(path)?,
            Self::Postgres(url) => return Ok(url.clone()),
        };
        // Made here, so that it is private. SQLite gives its journal the same permissions.
        state::make_folder_of(&path)
            .and_then(|()| state::open(&path))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(format!("sqlite://{}", url::Url::from_file_path(&path).ok().context("its path is not valid")?.path()))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("it answers, and a server has yet to make its tables of this format")]
pub struct Unmade;

pub struct Store {
    pool: AnyPool,
    batches: Batches,
    /// The sealing key, for servers that have no `STRAIT_SECRET`.
    pub secret: secrecy::SecretString,
}

fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

fn millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX / 2)
}

impl Store {
    /// `fresh_secret` is kept if the store is new. Without one, a store that is new or older is left so, as [`Unmade`].
    pub async fn open(address: &Address, fresh_secret: Option<&str>) -> anyhow::Result<Self> {
        sqlx::any::install_default_drivers();
        let is_sqlite = matches!(address, Address::Sqlite(_));
        let settings = match is_sqlite {
            true => {
                "PRAGMA busy_timeout = 8000; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = FAST"
            }
            false => {
                "SET synchronous_commit = on; SET idle_in_transaction_session_timeout = '15s'; SET statement_timeout = '8s'; SET default_transaction_isolation = 'read committed'"
            }
        };
        let options = AnyPoolOptions::new()
            .max_connections(if is_sqlite { 3 } else { 12 })
            .acquire_timeout(PATIENCE / 2)
            .test_before_acquire(!is_sqlite);
        let pool = options
            .after_connect(move |connection, _| Box::pin(async move { connection.execute(settings).await.map(drop) }))
            .connect(&address.url()?)
            .await;
        let pool = pool.map_err(|error| {
            if matches!(error, sqlx::Error::PoolTimedOut) {
                anyhow::anyhow!("its server does not answer")
            } else {
                anyhow::anyhow!("{error}")
            }
        })?;
        let setting = async |name: &str| {
            query_scalar::<_, String>("SELECT value FROM strait_settings WHERE name = $1")
                .bind(name.to_owned())
                .fetch_one(&pool)
                .await
        };
        pool.execute(if is_sqlite { "SELECT 1 FROM sqlite_schema" } else { "SELECT 1" })
            .await
            .map_err(|error| anyhow::anyhow!("{error}"))?;
        if setting("version").await.ok() != Some(MIGRATIONS.len().to_string()) {
            migrate(&pool, is_sqlite, fresh_secret.ok_or(Unmade)?).await?;
        }
        Ok(Self { secret: setting("secret").await?.into(), batches: Batches::start(&pool, is_sqlite), pool })
    }

    pub async fn ping(&self) -> sqlx::Result<()> {
        self.pool.execute("SELECT 1 FROM strait_settings").await.map(drop)
    }
}

async fn migrate(pool: &AnyPool, is_sqlite: bool, fresh_secret: &str) -> anyhow::Result<()> {
    // SQLite does not wait for other processes to change the journal's mode, and several may start at once.
    for tries_left in (0..100).rev().filter(|_| is_sqlite) {
        match pool.execute("PRAGMA journal_mode = WAL").await {
            Err(error) if tries_left > 0 && error.to_string().contains("locked") => {
                tokio::time::sleep(PATIENCE / 100).await
            }
            Err(error) => bail!("{error}"),
            Ok(_) => break,
        }
    }
    let mut transaction = batch::begin(pool, is_sqlite, vec![0]).await?;
    transaction
        .execute("CREATE TABLE IF NOT EXISTS strait_settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)")
        .await?;
    query("INSERT INTO strait_settings VALUES ('version', '0'), ('secret', $1) ON CONFLICT DO NOTHING")
        .bind(fresh_secret)
        .execute(&mut *transaction)
        .await?;
    let version: String =
        query_scalar("SELECT value FROM strait_settings WHERE name = 'version'").fetch_one(&mut *transaction).await?;
    let version: usize = version.parse()?;
    ensure!(version <= MIGRATIONS.len(), "it has format {version}, which needs a newer Strait");
    for migration in &MIGRATIONS[version..] {
        transaction.execute(*migration).await?;
    }
    query("UPDATE strait_settings SET value = $1 WHERE name = 'version'")
        .bind(MIGRATIONS.len().to_string())
        .execute(&mut *transaction)
        .await?;
    Ok(transaction.commit().await?)
}
