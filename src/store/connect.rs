//! Opens the store, and tells whether it still takes writes.

use anyhow::anyhow;
use sqlx::{AnyConnection, AnyPool, Executor, any::AnyPoolOptions, query, query_scalar};

use super::{
    address::Address,
    batch::{Batches, PATIENCE},
    clock::now,
    files::Files,
    migrate::{FORMAT, migrate},
};

const SQLITE_SETTINGS: &str =
    "PRAGMA busy_timeout = 8000; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = FAST";
const POSTGRES_SETTINGS: &str = "
    SET synchronous_commit = on; SET idle_in_transaction_session_timeout = '15s'; SET statement_timeout = '8s';
    SET default_transaction_isolation = 'read committed'";

#[derive(Debug, thiserror::Error)]
#[error("it answers, and a server has yet to make its tables of this format")]
pub struct Unmade;

pub struct Store {
    pub(super) pool: AnyPool,
    pub(super) batches: Batches,
    /// The sealing key, for servers that have no `STRAIT_SECRET`.
    pub secret: secrecy::SecretString,
}

impl Store {
    /// `fresh_secret` is kept if the store is new. Without one, a store that is new or older is left so, as [`Unmade`].
    pub async fn open(address: &Address, fresh_secret: Option<&str>) -> anyhow::Result<Self> {
        let is_sqlite = matches!(address, Address::Sqlite(_));
        let pool = connect(&address.url()?, is_sqlite).await?;
        if setting(&pool, "version").await.ok() != Some(FORMAT.to_string()) {
            migrate(&pool, is_sqlite, fresh_secret.ok_or(Unmade)?).await?;
        }
        let secret = setting(&pool, "secret").await?.into();
        let files = match address {
            Address::Sqlite(path) => Files::watch(path)?,
            Address::Postgres(_) => Files::NONE,
        };
        Ok(Self { secret, batches: Batches::start(&pool, is_sqlite, files), pool })
    }

    /// Makes a small change the way a claim does. A store that is full, locked or read-only can still be read.
    pub async fn ping(&self) -> sqlx::Result<()> {
        self.batches.run("", |connection| Box::pin(touch(connection))).await
    }
}

async fn touch(connection: &mut AnyConnection) -> sqlx::Result<()> {
    const TOUCH: &str =
        "INSERT INTO strait_settings VALUES ('checked', $1) ON CONFLICT (name) DO UPDATE SET value = $1";
    query("UPDATE strait_writes SET given = given WHERE id = ''").execute(&mut *connection).await?;
    query(TOUCH).bind(now().to_string()).execute(connection).await.map(drop)
}

async fn setting(pool: &AnyPool, name: &str) -> sqlx::Result<String> {
    query_scalar("SELECT value FROM strait_settings WHERE name = $1").bind(name).fetch_one(pool).await
}

/// The errors are rewritten as text, because sqlx's own repeat their causes.
async fn connect(url: &str, is_sqlite: bool) -> anyhow::Result<AnyPool> {
    sqlx::any::install_default_drivers();
    let options = AnyPoolOptions::new().acquire_timeout(PATIENCE / 2);
    let (options, settings) = if is_sqlite {
        // The connections stay open, as `Files` needs.
        (options.max_connections(3).test_before_acquire(false).idle_timeout(None).max_lifetime(None), SQLITE_SETTINGS)
    } else {
        (options.max_connections(12), POSTGRES_SETTINGS)
    };
    let options = options
        .after_connect(move |connection, _| Box::pin(async move { connection.execute(settings).await.map(drop) }));
    let pool = match options.connect(url).await {
        Ok(pool) => pool,
        Err(sqlx::Error::PoolTimedOut) => return Err(anyhow!("its server does not answer")),
        Err(error) => return Err(anyhow!("{error}")),
    };
    let first_read = if is_sqlite { "SELECT 1 FROM sqlite_schema" } else { "SELECT 1" };
    pool.execute(first_read).await.map_err(|error| anyhow!("{error}"))?;
    Ok(pool)
}
