//! The record of each write: claimed before its first byte is sent, and finished after.
//!
//! Parameters are cast in the queries of every write, because SQLite plans anew on each run if a bare one follows `=`.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, query, query_as, query_scalar};

use super::{Store, approvals, millis, now};
use crate::contract::{Failure, Success};

/// How long a key names its write, and an unknown outcome blocks its arguments.
const KEPT_FOR: Duration = Duration::from_secs(25 * 3600);

/// What makes two calls one write. All are hashes.
pub struct Identity {
    /// The caller and the upstream.
    pub scope: String,
    /// The tool and the arguments.
    pub digest: String,
    pub key: Option<String>,
    pub window: Duration,
}

pub struct Claim {
    pub identity: Arc<Identity>,
    pub id: String,
    /// The path of the request's URL.
    pub path: String,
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

pub enum Earlier {
    Done {
        id: String,
        result: String,
    },
    Running {
        id: String,
    },
    Unknown {
        id: String,
    },
    /// The key names a write with other arguments.
    Conflict,
}

pub enum Refusal {
    Earlier(Earlier),
    /// What is left of the limit.
    Overspent(i64),
    ApprovalGone,
}

pub enum Ending {
    Done(String),
    Unknown,
    /// It surely did not happen.
    Freed,
}

#[derive(Serialize)]
pub struct Listed {
    pub id: String,
    pub state: String,
    pub time: Option<jiff::Timestamp>,
    pub caller: String,
    pub tool: String,
    pub arguments: serde_json::Value,
}

async fn find(connection: &mut AnyConnection, write: &Identity) -> sqlx::Result<Option<Earlier>> {
    const LATEST: &str = "
        SELECT id, digest, key_hash, state, result, created, deadline, sequence,
            (SELECT MAX(sequence) FROM strait_writes later WHERE later.scope = own.scope AND later.path = own.path)
        FROM strait_writes own WHERE id = COALESCE(
            (SELECT id FROM strait_writes
                WHERE scope = CAST($1 AS TEXT) AND key_hash = CAST($3 AS TEXT) AND key_hash <> '' AND expires >= $4 LIMIT 1),
            (SELECT id FROM strait_writes WHERE scope = CAST($1 AS TEXT) AND digest = CAST($2 AS TEXT) AND expires >= $4
                ORDER BY created DESC, sequence DESC LIMIT 1))";
    let now = now();
    let row = query_as(LATEST)
        .bind(&write.scope)
        .bind(&write.digest)
        .bind(write.key.clone().unwrap_or_default())
        .bind(now)
        .fetch_optional(connection)
        .await?;
    let Some::<(String, String, String, String, String, i64, i64, i64, i64)>((
        id,
        digest,
        key,
        state,
        result,
        created,
        deadline,
        sequence,
        last_on_path,
    )) = row
    else {
        return Ok(None);
    };
    // A later write to the same path makes these arguments a new wish: close, reopen, close is three writes.
    let is_repeat = write.key.is_none() && now - created < millis(write.window) && sequence == last_on_path;
    Ok(match state.as_str() {
        _ if digest != write.digest => Some(Earlier::Conflict),
        "running" if now <= deadline => Some(Earlier::Running { id }),
        "done" => (write.key == Some(key) || is_repeat).then_some(Earlier::Done { id, result }),
        _ => Some(Earlier::Unknown { id }),
    })
}

async fn claim(connection: &mut AnyConnection, claim: Claim) -> sqlx::Result<Result<(), Refusal>> {
    let (write, now) = (&claim.identity, now());
    if let Some(earlier) = find(connection, write).await? {
        return Ok(Err(Refusal::Earlier(earlier)));
    }
    if let Some(spend) = &claim.spend {
        const SPENT: &str = "SELECT CAST(COALESCE(SUM(amount), 0) AS BIGINT) FROM strait_writes WHERE scope = $1 AND tool = $2 AND created > $3 AND amount > 0";
        let spent: i64 = query_scalar(SPENT)
            .bind(&write.scope)
            .bind(&claim.tool)
            .bind(now - millis(spend.period))
            .fetch_one(&mut *connection)
            .await?;
        if spend.amount > spend.limit - spent {
            return Ok(Err(Refusal::Overspent((spend.limit - spent).max(0))));
        }
    }
    if let Some(id) = &claim.approval
        && !approvals::take(connection, id).await?
    {
        return Ok(Err(Refusal::ApprovalGone));
    }
    // `created` never runs backwards among equal writes, whatever the servers' clocks say.
    const INSERT: &str = "
        INSERT INTO strait_writes (id, scope, digest, key_hash, path, sequence, state, caller, tool, arguments, amount, result, created, deadline, expires)
        VALUES ($1, $2, $3, $4, $5,
            COALESCE((SELECT MAX(sequence) FROM strait_writes WHERE scope = CAST($2 AS TEXT) AND path = CAST($5 AS TEXT)), 0) + 1,
            'running', $6, $7, $8, $9, '',
            COALESCE((SELECT MAX(created) + 1 FROM strait_writes
                WHERE scope = CAST($2 AS TEXT) AND digest = CAST($3 AS TEXT) AND created >= $10), $10), $11, $12)";
    let deadline = now + millis(claim.time_left);
    let insert = query(INSERT)
        .bind(claim.id)
        .bind(&write.scope)
        .bind(&write.digest)
        .bind(write.key.clone().unwrap_or_default())
        .bind(claim.path);
    let insert = insert
        .bind(claim.caller)
        .bind(claim.tool)
        .bind(claim.arguments)
        .bind(claim.spend.map_or(0, |spend| spend.amount));
    insert
        .bind(now)
        .bind(deadline)
        .bind(deadline + millis(KEPT_FOR.max(write.window)))
        .execute(connection)
        .await
        .map(|_| Ok(()))
}

impl Store {
    pub async fn recall(&self, write: &Identity) -> sqlx::Result<Option<Earlier>> {
        find(&mut *self.pool.acquire().await?, write).await
    }

    /// Checks for a repeat, adds to the caller's spending and uses up the approval, all or nothing.
    pub async fn claim(&self, wanted: Claim) -> sqlx::Result<Result<(), Refusal>> {
        self.batches.run(&wanted.identity.scope.clone(), |connection| Box::pin(claim(connection, wanted))).await
    }

    pub async fn finish(&self, scope: &str, id: &str, ending: &Ending) -> sqlx::Result<()> {
        const UPDATE: &str = "UPDATE strait_writes SET state = $2, result = $3 WHERE id = $1 AND state = 'running'";
        let statement = match ending {
            Ending::Done(result) => query(UPDATE).bind(id.to_owned()).bind("done").bind(result.clone()),
            Ending::Unknown => query(UPDATE).bind(id.to_owned()).bind("unknown").bind(""),
            Ending::Freed => query("DELETE FROM strait_writes WHERE id = $1").bind(id.to_owned()),
        };
        self.batches.run(scope, |connection| Box::pin(async { statement.execute(connection).await.map(drop) })).await
    }

    /// The newest first.
    pub async fn writes(&self, only_unknown: bool, most: u32) -> sqlx::Result<Vec<Listed>> {
        const LIST: &str = "
            SELECT id, CASE WHEN state = 'running' AND deadline < $1 THEN 'unknown' ELSE state END, created, caller, tool, arguments FROM strait_writes
            WHERE expires >= $1 AND ($2 = 0 OR state = 'unknown' OR (state = 'running' AND deadline < $1)) ORDER BY created DESC LIMIT $3";
        let rows = query_as(LIST)
            .bind(now())
            .bind(i64::from(only_unknown))
            .bind(i64::from(most))
            .fetch_all(&self.pool)
            .await?;
        let listed = |(id, state, created, caller, tool, arguments): (_, _, _, _, _, String)| Listed {
            id,
            state,
            time: jiff::Timestamp::from_millisecond(created).ok(),
            caller,
            tool,
            arguments: arguments.parse().unwrap_or_default(),
        };
        Ok(rows.into_iter().map(listed).collect())
    }

    /// Records what a person found out about an unknown write. False if there is no such write.
    pub async fn settle(&self, id: &str, happened: bool) -> sqlx::Result<bool> {
        let statement = match happened {
            true => {
                "UPDATE strait_writes SET state = 'done', created = $2 WHERE id = $1 AND (state = 'unknown' OR (state = 'running' AND deadline < $2))"
            }
            false => {
                "DELETE FROM strait_writes WHERE id = $1 AND (state = 'unknown' OR (state = 'running' AND deadline < $2))"
            }
        };
        Ok(query(statement).bind(id).bind(now()).execute(&self.pool).await?.rows_affected() == 1)
    }
}
