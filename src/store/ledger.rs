//! The record of each write: claimed before its first byte is sent, and finished after.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, Row, query, query_scalar};

use super::{
    approvals,
    clock::{millis, now},
    connect::Store,
    owner::{self, Scopes},
    recall::{Earlier, Identity, recall},
    repeat::Target,
};
use crate::contract::{Failure, Success};

/// How long a key names its write, and an unknown outcome blocks its arguments.
const KEPT_FOR: Duration = Duration::from_secs(25 * 3600);

/// A write that is about to be sent.
pub struct Claim {
    pub identity: Arc<Identity>,
    pub id: String,
    pub target: Target,
    pub caller: String,
    pub tool: String,
    /// With sensitive ones masked.
    pub arguments: String,
    pub time_left: Duration,
    pub spend: Option<Spending>,
    pub approval: Option<String>,
}

/// In millionths, so that sums are exact.
pub struct Spending {
    pub amount: i64,
    pub limit: i64,
    pub period: Duration,
}

/// What a finished write gave.
#[derive(Serialize, Deserialize)]
pub struct Recorded {
    pub outcome: Result<Success, Failure>,
    pub status: Option<u16>,
    pub observed_at: Option<jiff::Timestamp>,
}

/// Why a write could not be claimed.
pub enum Refusal {
    Earlier(Earlier),
    /// What is left of the limit.
    Overspent(i64),
    ApprovalGone,
}

pub enum Ending {
    Done {
        result: String,
        /// False if the client has cancelled or left, and so will not see the result.
        is_given: bool,
    },
    Unknown,
    /// It surely did not happen.
    Freed,
}

/// A write as `strait ledger` shows it.
#[derive(Serialize)]
pub struct Listed {
    pub id: String,
    pub state: String,
    pub time: Option<jiff::Timestamp>,
    pub caller: String,
    pub tool: String,
    pub arguments: serde_json::Value,
}

async fn look_back(connection: &mut AnyConnection, identity: Arc<Identity>) -> sqlx::Result<Option<Earlier>> {
    let scopes = identity.owner.scopes(connection, &identity.claims).await?;
    recall(connection, &identity, &scopes).await
}

async fn claim(connection: &mut AnyConnection, claim: Claim) -> sqlx::Result<Result<(), Refusal>> {
    let identity = &claim.identity;
    let scopes = identity.owner.scopes(connection, &identity.claims).await?;
    if let Some(earlier) = recall(connection, identity, &scopes).await? {
        return Ok(Err(Refusal::Earlier(earlier)));
    }
    if let Some(spend) = &claim.spend {
        let left = spend.limit - spent(connection, &scopes, &claim.tool, spend.period).await?;
        if spend.amount > left {
            return Ok(Err(Refusal::Overspent(left.max(0))));
        }
    }
    if let Some(id) = &claim.approval
        && !approvals::take(connection, id).await?
    {
        return Ok(Err(Refusal::ApprovalGone));
    }
    insert(connection, &claim, &scopes.own).await?;
    Ok(Ok(()))
}

async fn spent(connection: &mut AnyConnection, scopes: &Scopes, tool: &str, period: Duration) -> sqlx::Result<i64> {
    const SPENT: &str = "
        SELECT CAST(COALESCE(SUM(amount), 0) AS BIGINT) FROM strait_writes
        WHERE scope = $1 AND tool = $2 AND created > $3 AND amount > 0";
    let mut sum = 0;
    for scope in &scopes.all {
        let in_scope = query_scalar::<_, i64>(SPENT).bind(scope).bind(tool).bind(now() - millis(period));
        sum += in_scope.fetch_one(&mut *connection).await?;
    }
    Ok(sum)
}

async fn insert(connection: &mut AnyConnection, claim: &Claim, scope: &str) -> sqlx::Result<()> {
    // `created` never runs backwards among equal writes, whatever the servers' clocks say.
    const INSERT: &str = "
        INSERT INTO strait_writes (id, scope, digest, key_hash, path, above, is_delete, caller, tool, arguments, amount,
            created, deadline, expires, state, result, began, ended)
        SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11,
            COALESCE((SELECT MAX(created) + 1 FROM strait_writes
                WHERE scope = CAST($2 AS TEXT) AND digest = CAST($3 AS TEXT) AND created >= $12), $12),
            $13, $14, 'running', '', latest + 1, latest + 1
        FROM (SELECT COALESCE(MAX(ended), 0) AS latest FROM strait_writes) AS events";
    let (identity, now) = (&claim.identity, now());
    let deadline = now + millis(claim.time_left);
    let expires = deadline + millis(KEPT_FOR.max(identity.window));
    owner::remember(connection, &identity.claims, expires).await?;
    let insert = query(INSERT)
        .bind(&claim.id)
        .bind(scope)
        .bind(&identity.digest)
        .bind(identity.key.clone().unwrap_or_default())
        .bind(&claim.target.path)
        .bind(claim.target.above.join(" "))
        .bind(i64::from(claim.target.is_delete))
        .bind(&claim.caller)
        .bind(&claim.tool)
        .bind(&claim.arguments)
        .bind(claim.spend.as_ref().map_or(0, |spend| spend.amount))
        .bind(now)
        .bind(deadline)
        .bind(expires);
    insert.execute(connection).await.map(drop)
}

impl Store {
    /// The earlier write that this call repeats, if any.
    pub async fn recall(&self, identity: Arc<Identity>) -> sqlx::Result<Option<Earlier>> {
        self.batches.run(&identity.owner.lock(), |connection| Box::pin(look_back(connection, identity))).await
    }

    /// Checks for a repeat, adds to the caller's spending and uses up the approval, all or nothing.
    pub async fn claim(&self, wanted: Claim) -> sqlx::Result<Result<(), Refusal>> {
        self.batches.run(&wanted.identity.owner.lock(), |connection| Box::pin(claim(connection, wanted))).await
    }

    pub async fn finish(&self, identity: &Identity, id: &str, ending: &Ending) -> sqlx::Result<()> {
        const DONE: &str = "
            UPDATE strait_writes SET state = 'done', result = $2, given = $3, window_start = $4 - created,
                ended = (SELECT MAX(ended) + 1 FROM strait_writes)
            WHERE id = $1 AND state = 'running'";
        const UNKNOWN: &str = "UPDATE strait_writes SET state = 'unknown' WHERE id = $1 AND state = 'running'";
        let id = id.to_owned();
        let statement = match ending {
            Ending::Done { result, is_given } => {
                query(DONE).bind(id).bind(result.clone()).bind(i64::from(*is_given)).bind(now())
            }
            Ending::Unknown => query(UNKNOWN).bind(id),
            Ending::Freed => query("DELETE FROM strait_writes WHERE id = $1").bind(id),
        };
        let lock = identity.owner.lock();
        self.batches.run(&lock, |connection| Box::pin(async { statement.execute(connection).await.map(drop) })).await
    }

    /// The newest first.
    pub async fn writes(&self, only_unknown: bool, most: u32) -> sqlx::Result<Vec<Listed>> {
        const LIST: &str = "
            SELECT id, CASE WHEN state = 'running' AND deadline < $1 THEN 'unknown' ELSE state END AS state,
                created, caller, tool, arguments
            FROM strait_writes
            WHERE expires >= $1 AND ($2 = 0 OR state = 'unknown' OR (state = 'running' AND deadline < $1))
            ORDER BY created DESC LIMIT $3";
        let list = query(LIST).bind(now()).bind(i64::from(only_unknown)).bind(i64::from(most));
        let mut writes = Vec::new();
        for row in list.fetch_all(&self.pool).await? {
            writes.push(Listed {
                id: row.try_get("id")?,
                state: row.try_get("state")?,
                time: jiff::Timestamp::from_millisecond(row.try_get("created")?).ok(),
                caller: row.try_get("caller")?,
                tool: row.try_get("tool")?,
                arguments: row.try_get::<String, _>("arguments")?.parse().unwrap_or_default(),
            });
        }
        Ok(writes)
    }

    /// Records what a person found out about an unknown write. False if there is no such write.
    pub async fn settle(&self, id: &str, happened: bool) -> sqlx::Result<bool> {
        // The caller has yet to hear that it happened, and the window for repeats starts now.
        const HAPPENED: &str = "
            UPDATE strait_writes SET state = 'done', given = 0, window_start = $2 - created
            WHERE id = $1 AND (state = 'unknown' OR (state = 'running' AND deadline < $2))";
        const DID_NOT_HAPPEN: &str =
            "DELETE FROM strait_writes WHERE id = $1 AND (state = 'unknown' OR (state = 'running' AND deadline < $2))";
        let statement = query(if happened { HAPPENED } else { DID_NOT_HAPPEN }).bind(id).bind(now());
        Ok(statement.execute(&self.pool).await?.rows_affected() == 1)
    }
}
