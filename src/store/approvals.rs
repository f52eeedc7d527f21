//! Calls that wait for a person. An approval holds for one call, once.

use std::time::Duration;

use sqlx::{AnyConnection, query, query_as};

use super::{Store, millis, now};

/// How long a question waits for its answer, and then an approval for its call.
pub const APPROVAL_LIFETIME: Duration = Duration::from_secs(15 * 60);
/// Past this a caller's oldest questions are dropped, so that a model cannot fill the store.
const MAX_PENDING: i64 = 100;

pub struct Approval {
    pub id: String,
    pub caller: String,
    pub tool: String,
    pub question: String,
}

#[derive(PartialEq)]
pub enum Standing {
    Pending,
    Approved,
    Declined,
}

pub(super) async fn take(connection: &mut AnyConnection, id: &str) -> sqlx::Result<bool> {
    let taken = query("DELETE FROM strait_approvals WHERE id = $1 AND state <> 'declined' AND expires >= $2")
        .bind(id)
        .bind(now());
    Ok(taken.execute(connection).await?.rows_affected() == 1)
}

async fn request(
    connection: &mut AnyConnection,
    scope: String,
    binding: String,
    new: Approval,
) -> sqlx::Result<(String, Standing)> {
    let known = query_as::<_, (String, String)>(
        "SELECT id, state FROM strait_approvals WHERE scope = $1 AND binding = $2 AND expires >= $3",
    );
    match known.bind(&scope).bind(&binding).bind(now()).fetch_optional(&mut *connection).await? {
        Some((id, state)) if state == "declined" => {
            query("DELETE FROM strait_approvals WHERE id = $1").bind(&id).execute(connection).await?;
            return Ok((id, Standing::Declined));
        }
        Some((id, state)) => return Ok((id, if state == "approved" { Standing::Approved } else { Standing::Pending })),
        None => {}
    }
    const TRIM: &str = "
        DELETE FROM strait_approvals WHERE scope = $1 AND state = 'pending'
        AND id NOT IN (SELECT id FROM strait_approvals WHERE scope = $1 AND state = 'pending' ORDER BY expires DESC LIMIT $2)";
    query(TRIM).bind(&scope).bind(MAX_PENDING - 1).execute(&mut *connection).await?;
    let insert = query("INSERT INTO strait_approvals VALUES ($1, $2, $3, 'pending', $4, $5, $6, $7)")
        .bind(&new.id)
        .bind(scope)
        .bind(binding);
    insert
        .bind(new.caller)
        .bind(new.tool)
        .bind(new.question)
        .bind(now() + millis(APPROVAL_LIFETIME))
        .execute(connection)
        .await?;
    Ok((new.id, Standing::Pending))
}

impl Store {
    /// The approval for this call and where it stands. `new` is kept if there is none. A refusal is reported once.
    pub async fn request_approval(
        &self,
        scope: &str,
        binding: &str,
        new: Approval,
    ) -> sqlx::Result<(String, Standing)> {
        let (owned, binding) = (scope.to_owned(), binding.to_owned());
        self.batches.run(scope, |connection| Box::pin(request(connection, owned, binding, new))).await
    }

    /// False if it has been used, or has expired.
    pub async fn take_approval(&self, id: &str) -> sqlx::Result<bool> {
        take(&mut *self.pool.acquire().await?, id).await
    }

    pub async fn pending_approvals(&self) -> sqlx::Result<Vec<Approval>> {
        let rows = query_as(
            "SELECT id, caller, tool, question FROM strait_approvals WHERE state = 'pending' AND expires >= $1 ORDER BY expires",
        );
        let rows = rows.bind(now()).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(id, caller, tool, question)| Approval { id, caller, tool, question }).collect())
    }

    /// False if it is no longer pending.
    pub async fn answer_approval(&self, id: &str, approved: bool) -> sqlx::Result<bool> {
        let update = query("UPDATE strait_approvals SET state = $2, expires = $4 WHERE id = $1 AND state = 'pending' AND expires >= $3").bind(id);
        let update = update
            .bind(if approved { "approved" } else { "declined" })
            .bind(now())
            .bind(now() + millis(APPROVAL_LIFETIME));
        Ok(update.execute(&self.pool).await?.rows_affected() == 1)
    }
}
