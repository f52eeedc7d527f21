//! Each person's own credential for an API. The store holds it sealed, and cannot read it.

use std::time::Duration;

use jiff::Timestamp;
use sqlx::{Row, any::AnyRow, query};

use super::{
    clock::{millis, moment, now},
    connect::Store,
    database::Statement,
};

/// Whose credential it is, and for what. Both are hashes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ConnectionKey {
    pub person: String,
    pub api: String,
}

pub struct Connection {
    pub api: String,
    /// What its owner knows it by.
    pub name: String,
    pub sealed: String,
    pub created: Timestamp,
}

impl ConnectionKey {
    /// The statement, with this key as `$1` and `$2`.
    fn statement(&self, sql: &'static str) -> Statement<'_> {
        query(sql).bind(&self.person).bind(&self.api)
    }
}

fn connection(row: &AnyRow) -> sqlx::Result<Connection> {
    Ok(Connection {
        api: row.try_get("api")?,
        name: row.try_get("name")?,
        sealed: row.try_get("sealed")?,
        created: moment(row.try_get("created")?),
    })
}

impl Store {
    pub async fn connection(&self, key: &ConnectionKey) -> sqlx::Result<Option<Connection>> {
        let select = key.statement("SELECT * FROM strait_connections WHERE person = $1 AND api = $2");
        self.database.read(select).await?.first().map(connection).transpose()
    }

    pub async fn connections_of(&self, person: &str) -> sqlx::Result<Vec<Connection>> {
        let select = query("SELECT * FROM strait_connections WHERE person = $1 ORDER BY created").bind(person);
        self.database.read(select).await?.iter().map(connection).collect()
    }

    /// It takes the place of any earlier one.
    pub async fn save_connection(&self, key: &ConnectionKey, name: &str, sealed: &str) -> sqlx::Result<()> {
        const SAVE: &str = "
            INSERT INTO strait_connections (person, api, name, sealed, created, leased_until) VALUES ($1, $2, $3, $4, $5, 0)
            ON CONFLICT (person, api) DO UPDATE SET name = $3, sealed = $4, created = $5, leased_until = 0";
        self.revocations.make(key.statement(SAVE).bind(name).bind(sealed).bind(now())).await.map(drop)
    }

    /// Takes the sole right to spend the refresh token in `sealed`. False if another has it, or has spent it.
    pub async fn lease_connection(&self, key: &ConnectionKey, sealed: &str, time: Duration) -> sqlx::Result<bool> {
        const LEASE: &str = "
            UPDATE strait_connections SET leased_until = $5
            WHERE person = $1 AND api = $2 AND sealed = $3 AND leased_until < $4";
        self.database.change(key.statement(LEASE).bind(sealed).bind(now()).bind(now() + millis(time))).await
    }

    /// False if the connection was revoked or replaced during the lease.
    pub async fn end_lease(&self, key: &ConnectionKey, leased: &str, renewed: &str) -> sqlx::Result<bool> {
        const END: &str = "
            UPDATE strait_connections SET sealed = $4, leased_until = 0 WHERE person = $1 AND api = $2 AND sealed IN ($3, $4)";
        self.database.change(key.statement(END).bind(leased).bind(renewed)).await
    }

    /// Removes a connection that no longer works, unless another has taken its place.
    pub async fn discard_connection(&self, key: &ConnectionKey, sealed: &str) -> sqlx::Result<()> {
        const DISCARD: &str = "DELETE FROM strait_connections WHERE person = $1 AND api = $2 AND sealed = $3";
        self.revocations.make(key.statement(DISCARD).bind(sealed)).await.map(drop)
    }

    pub async fn revoke_connection(&self, key: &ConnectionKey) -> sqlx::Result<()> {
        self.revocations.make(key.statement("DELETE FROM strait_connections WHERE person = $1 AND api = $2")).await?;
        self.revocations.reach_every_server().await;
        Ok(())
    }
}
