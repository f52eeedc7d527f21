//! Runs changes to the store in shared transactions, so that many writes cost one sync of the disk.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use sqlx::{Any, AnyConnection, AnyPool, Transaction, query};
use tokio::{
    sync::{Mutex, mpsc, oneshot},
    time::Instant,
};

use super::{clock::now, files::Files};

/// How long one transaction may take.
pub const PATIENCE: Duration = Duration::from_secs(10);
const MAX_BATCH: usize = 128;
const PRUNE_EVERY: Duration = Duration::from_secs(60);
const PRUNE: [&str; 3] = [
    "DELETE FROM strait_writes WHERE expires < $1",
    "DELETE FROM strait_approvals WHERE expires < $1",
    "DELETE FROM strait_claim_sets WHERE expires < $1",
];

/// Gives the caller its answer, once the transaction is on disk.
type Reply = Box<dyn FnOnce() + Send>;
type Work = Box<dyn for<'c> FnOnce(&'c mut AnyConnection) -> BoxFuture<'c, sqlx::Result<Reply>> + Send>;

/// The calls in flight bound the queue.
pub struct Batches(mpsc::UnboundedSender<(i64, Work)>);

impl Batches {
    pub fn start(pool: &AnyPool, is_sqlite: bool, files: Files) -> Self {
        let (sender, queue) = mpsc::unbounded_channel();
        let (queue, files) = (Arc::new(Mutex::new(queue)), Arc::new(files));
        for _ in 0..if is_sqlite { 1 } else { 4 } {
            tokio::spawn(work(pool.clone(), is_sqlite, files.clone(), queue.clone()));
        }
        Self(sender)
    }

    /// No other change with the same `scope` runs meanwhile, in any process.
    pub async fn run<T, F>(&self, scope: &str, change: F) -> sqlx::Result<T>
    where
        T: Send + 'static,
        F: for<'c> FnOnce(&'c mut AnyConnection) -> BoxFuture<'c, sqlx::Result<T>> + Send + 'static,
    {
        let (sender, answer) = oneshot::channel();
        let lock = scope.get(..15).and_then(|start| i64::from_str_radix(start, 16).ok()).unwrap_or(0);
        let work: Work = Box::new(|connection| {
            Box::pin(async {
                let value = change(connection).await?;
                Ok(Box::new(|| drop(sender.send(value))) as Reply)
            })
        });
        let _ = self.0.send((lock, work));
        answer.await.map_err(|_| sqlx::Error::Protocol("the transaction failed".into()))
    }
}

/// Locks are taken in order, so that two servers never wait for each other.
pub async fn begin(pool: &AnyPool, is_sqlite: bool, mut locks: Vec<i64>) -> sqlx::Result<Transaction<'static, Any>> {
    if is_sqlite {
        return pool.begin_with("BEGIN IMMEDIATE").await;
    }
    let mut transaction = pool.begin().await?;
    locks.sort_unstable();
    locks.dedup();
    let locks = locks.iter().map(i64::to_string).collect::<Vec<_>>().join(",");
    query("SELECT count(pg_advisory_xact_lock(CAST(lock AS BIGINT))) FROM unnest(string_to_array($1, ',')) AS lock")
        .bind(locks)
        .execute(&mut *transaction)
        .await?;
    Ok(transaction)
}

async fn work(
    pool: AnyPool,
    is_sqlite: bool,
    files: Arc<Files>,
    queue: Arc<Mutex<mpsc::UnboundedReceiver<(i64, Work)>>>,
) {
    let (mut batch, mut next_pruning) = (Vec::new(), Instant::now());
    loop {
        if queue.lock().await.recv_many(&mut batch, MAX_BATCH).await == 0 {
            return;
        }
        let (locks, changes): (_, Vec<_>) = batch.drain(..).unzip();
        let run = async {
            files.check()?;
            let (mut transaction, mut replies) = (begin(&pool, is_sqlite, locks).await?, Vec::new());
            for change in changes {
                replies.push(change(&mut transaction).await?);
            }
            transaction.commit().await?;
            // Again, because a claim counts only if it is in the files that other processes open.
            files.check()?;
            replies.into_iter().for_each(|reply| reply());
            if Instant::now() >= next_pruning {
                next_pruning = Instant::now() + PRUNE_EVERY;
                for statement in PRUNE {
                    query(statement).bind(now()).execute(&pool).await?;
                }
            }
            Ok(())
        };
        if let Err(cause) = tokio::time::timeout(PATIENCE, run).await.unwrap_or(Err(sqlx::Error::PoolTimedOut)) {
            tracing::error!(%cause, "the store failed");
        }
    }
}
